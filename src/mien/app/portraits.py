"""Small pictures that show who is in a recording. They are made when the page asks, and never stored."""

import math
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mien.app.folder import Recording, is_unchanged, version_of
from mien.drawing.raster import data_url, scaled
from mien.errors import InputError, MienError
from mien.media.images import read_image
from mien.media.kinds import is_image
from mien.media.picture import Picture
from mien.pages.excerpts import frame_at, portraits
from mien.series.coverage import count_frames
from mien.series.recordings import recordings_from
from mien.tables.reading import read_pieces

_FRAME_PIXELS = 192
# A camera's first frames are often black.
_FRAME_SECONDS = 1.0
_MOST_FACES = 3


def who_is_in(recording: Recording) -> dict[str, Any]:
    """Return a `frame` of the recording and, once it has been analysed, the most seen `faces` from left to right.

    Each face has its `id` and its `picture`, and `others` counts the ids that are not shown. A file that cannot be read
    gets a `problem` instead.
    """
    result = recording.result if is_unchanged(recording) else None
    is_mirrored = bool(result and result.settings.get("mirrored"))
    versions = version_of(recording.path), result and result.version
    return _pictures(recording.path, result.table if result else None, is_mirrored, versions)


@lru_cache(2000)
def _pictures(path: Path, table: Path | None, is_mirrored: bool, versions: object) -> dict[str, Any]:
    try:
        picture = read_image(path) if is_image(path) else _early_frame(path)
    except InputError as error:
        return {"problem": str(error).removeprefix(f"{path}: ")}
    shown = {"frame": data_url(scaled(picture.rgb(), min(_FRAME_PIXELS / max(picture.width, picture.height), 1)))}
    if table:
        with suppress(MienError):  # the review names a table that cannot be used
            return shown | _faces(path, table, is_mirrored)
    return shown


def _early_frame(path: Path) -> Picture:
    with suppress(InputError):  # it may be shorter than that, or damaged there
        if picture := frame_at(path, _FRAME_SECONDS):
            return picture
    if picture := frame_at(path, -math.inf):
        return picture
    raise InputError(f"{path}: holds no readable frame")


def _faces(path: Path, table: Path, is_mirrored: bool) -> dict[str, Any]:
    people = [person for one in recordings_from(read_pieces(table), stills=True) for person in one.people]
    most_seen = sorted(people, key=count_frames, reverse=True)[:_MOST_FACES]
    most_seen.sort(key=lambda person: float(np.nanmedian(person["box_x"])))
    faces = [{"id": face, "picture": picture} for face, picture in portraits(path, most_seen, is_mirrored).items()]
    return {"faces": faces, "others": len(people) - len(faces)}
