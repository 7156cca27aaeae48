"""What a report takes from a recording: facts to play it by and, if asked, each person's face or a small copy."""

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
from mien.results.schema import BOX
from mien.series.recordings import Person

_PORTRAIT_PIXELS = 96
_COPY_PIXELS, _COPY_QUALITY = 480, 30


def portraits(path: Path, people: list[Person]) -> dict[int, str]:
    """A data URL for each person, from a frame in which much of the face was seen."""
    pictures, photo = {}, read_image(path) if is_image(path) else None
    for person in people:
        slot = int(np.nan_to_num(person["expression_confidence"].round(1), nan=-1).argmax())
        box = np.array([person[name][slot] for name in BOX.members])
        if box[2] > 0 and (picture := photo or _frame_at(path, person.start[slot])):
            pictures[person.face] = data_url(face_picture(picture, box, _PORTRAIT_PIXELS))
    return pictures


def size_of(path: Path) -> tuple[int, int] | None:
    """The width and height in which a table's boxes are given."""
    picture = read_image(path) if is_image(path) else _frame_at(path, -math.inf)
    return (picture.width, picture.height) if picture else None


def stored_starts(path: Path) -> dict[str, float] | None:
    """A video's own timestamps at mien's time 0, and where its first and last tracks start, for the browser."""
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
    """The media type and the bytes of a photo, or of a video up to `end` seconds with its sound and its times."""
    if is_image(path):
        return "image/jpeg", jpeg(_shrunk(read_image(path)))
    with Video(path, threads=0) as video, tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "copy.mp4"
        write_video(_small_frames(video, end), copy, rate=video.rate, sound_of=path, quality=_COPY_QUALITY)
        if not copy.exists():
            raise InputError(f"{path}: holds no readable frame")
        return "video/mp4", copy.read_bytes()


def _frame_at(path: Path, time: float) -> Picture | None:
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
