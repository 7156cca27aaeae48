import sys

import pytest
from chromium import open_chromium
from media_files import head, scene, write_video

from mien.cli import main


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Two seconds at 10 frames a second; the face leaves for the last half second."""
    frames = [scene((head(0), 100 + 3 * number, 60)) for number in range(15)] + [scene()] * 5
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", frames, rate=10)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `mien`, and gives its exit status, what it printed, and its lines on standard error."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mien", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        return stop.value.code, printed.out, printed.err.splitlines()

    return run


@pytest.fixture(scope="session")
def chromium():
    with open_chromium() as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    """Fails the test if the page logged an error."""
    chromium.get_log("browser")
    yield chromium
    errors = [entry["message"] for entry in chromium.get_log("browser") if entry["source"] != "network"]
    chromium.get("about:blank")
    assert not errors
