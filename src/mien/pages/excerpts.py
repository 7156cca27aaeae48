"""What the report reads from a recording's own file: its size and timestamps and, if asked, portraits or a copy."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from mien.arrays import Array
from mien.drawing.raster import data_url, face_picture, jpeg, scaled
from mien.errors import InputError
from mien.media.clock import Clock
from mien.media.container import open_container
from mien.media.images import read_image
from mien.media.kinds import is_image
from mien.media.picture import Picture
from mien.media.video import Video
from mien.media.video_writer import write_video
from mien.pages.originals import picture_roll
from mien.results.schema import BOX
from mien.series.recordings import Person

_PORTRAIT_PIXELS = 96
# An embedded copy's longer side, and its H.264 constant rate factor.
_COPY_PIXELS, _COPY_QUALITY = 480, 30


def portraits(path: Path, people: list[Person], is_mirrored: bool) -> dict[int, str]:
    """Return a small picture of each person as a data URL, by id. It is from a frame that shows most of the face."""
    pictures, photo = {}, read_image(path) if is_image(path) else None
    for person in people:
        in_view = np.nan_to_num(person["expression_confidence"].round(1), nan=-1)
        best = np.flatnonzero(in_view == in_view.max())
        slot = int(best[len(best) // 2])  # the first of them is often in a fade
        box = np.array([person[name][slot] for name in BOX.members])
        if box[2] > 0 and (picture := photo or frame_at(path, person.start[slot])):
            roll = picture_roll(person, is_mirrored)[slot]
            pictures[person.face] = data_url(face_picture(picture, box, _PORTRAIT_PIXELS, roll))
    return pictures


def picture_size(path: Path) -> tuple[int, int] | None:
    """Return the width and height as displayed, in which a table's boxes are given, or None if it has no frame."""
    picture = read_image(path) if is_image(path) else frame_at(path, -math.inf)
    return (picture.width, picture.height) if picture else None


def track_starts(path: Path) -> dict[str, float] | None:
    """Return the timestamps that the page needs to line a browser's clock up with mien's, or None if it is unreadable.

    In seconds, `zero` is the file's timestamp at mien's time 0, and `first` and `last` are where its tracks start.
    """
    with suppress(InputError), open_container(path) as container:
        clock = Clock(container)
        starts = [
            track.start_time * track.time_base
            for track in (clock.picture, clock.sound)
            if track and track.start_time is not None
        ]
        first, last = (max(float(end(starts, default=0)), 0) for end in (min, max))
        return {"zero": clock.origin, "first": first, "last": last}
    return None


def small_copy(path: Path, end: float) -> tuple[str, bytes]:
    """Return the media type and the bytes of a small copy that every browser can show.

    A video is copied up to `end` seconds, and keeps its sound and its frames' times.
    """
    if is_image(path):
        return "image/jpeg", jpeg(_shrunk(read_image(path)))
    with Video(path, threads=0) as video, tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "copy.mp4"
        write_video(_small_frames(video, end), copy, rate=video.rate, sound_of=path, quality=_COPY_QUALITY)
        if not copy.exists():
            raise InputError(f"{path}: holds no readable frame")
        return "video/mp4", copy.read_bytes()


def frame_at(path: Path, time: float) -> Picture | None:
    """Return a video's first picture from this second on, or None if it has none."""
    with Video(path) as video:
        return next((frame.picture for frame in video.frames(start=time - 1e-3)), None)


def _small_frames(video: Video, end: float) -> Iterator[tuple[float, Array]]:
    with suppress(InputError):  # the report says that it was cut short
        for count, frame in enumerate(video.frames(end=end)):
            pixels = _shrunk(frame.picture)
            if not count and frame.time > 0:  # Firefox misplaces pictures that start after the sound
                yield 0, pixels
            yield frame.time, pixels


def _shrunk(picture: Picture) -> Array:
    return scaled(picture.rgb(), min(_COPY_PIXELS / max(picture.width, picture.height), 1))
