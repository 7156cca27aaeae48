"""A person's rest from a photo, a video or a folder of them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mien.arrays import Array
from mien.errors import InputError
from mien.files import files_below
from mien.media.kinds import is_media
from mien.pipeline.analyzer import Analyzer
from mien.pipeline.settings import Settings
from mien.rest.baseline import median_of

# A median needs no more frames than these, and a long recording then needs little memory.
_FRAMES_A_SECOND = 5


def recorded_rest(path: Path, settings: Settings) -> dict[str, float]:
    """Return the median of each column over the largest face of every frame, leaving out those that were never seen.

    The recording is read with the model and the choices in `settings`, but whole: their times and area are the inputs'.
    """
    whole = replace(settings, start=None, end=None, area=None, largest=True, keep_hidden=False, fps=_FRAMES_A_SECOND)
    analyzer = Analyzer(**vars(whole))
    files = [name for name in files_below(str(path)) if is_media(Path(name))] if path.is_dir() else [str(path)]
    rows: list[Array] = [row for file in files for result in analyzer.stream(file) for row in result.faces.values]
    if not rows:
        raise InputError(f"{path}: shows no face, so it cannot be a baseline")
    medians = zip(analyzer.schema.columns, median_of(np.array(rows, float)).round(4).tolist(), strict=True)
    return {name: median for name, median in medians if not np.isnan(median)}
