import os
from pathlib import Path

import pytest
import skimage.data


@pytest.fixture(scope="session")
def data():
    """The research data, for tests marked `shared`."""
    return Path(os.environ.get("MIEN_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def astronaut():
    """A smiling face about 100 pixels wide, in a 512x512 RGB array."""
    pixels = skimage.data.astronaut()
    pixels.flags.writeable = False
    return pixels
