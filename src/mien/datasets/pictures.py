"""Reading the picture of each row of a table, and working on it in threads. Each video is decoded once."""

import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed

from mien.arrays import Array
from mien.datasets.layouts import fer
from mien.errors import InputError
from mien.faces.detector import Square
from mien.media.images import read_image
from mien.media.kinds import IMAGE_SUFFIXES
from mien.media.picture import ArrayPicture, Picture
from mien.media.video import Video
from mien.models.model import Model
from mien.models.model_set import load_models
from mien.pipeline.finding import FaceFinder
from mien.progress import with_progress
from mien.results.schema import BOX

T = TypeVar("T")


def is_still(path: str) -> bool:
    """Say whether a file is one picture. Other files hold many, and a row's `frame` says which it means."""
    return os.path.splitext(path)[1].lower() in IMAGE_SUFFIXES  # noqa: PTH122 - several times faster


def face_boxes(table: pd.DataFrame) -> Array:
    """Return (n, 4): x, y, width and height of the face that each row is about, or NaN where it does not say."""
    return np.asarray(table.reindex(columns=BOX.members), float)


def square_of_box(box: Array) -> Square:
    """Return the square around a box that is given as x, y, width and height."""
    x, y, width, height = box.tolist()
    return Square(complex(x + width / 2, y + height / 2), max(width, height))


def map_pictures(
    table: pd.DataFrame,
    work: Callable[[int, Picture], T],
    *,
    task: str,
    jobs: int | None = None,
    finder: Model | None = None,
) -> Iterator[tuple[int, T | InputError]]:
    """Yield each row's position, with `work(position, picture)` or the reason that it has no picture.

    `finder` tells which way up the videos of some databases are. Without it, that of `load_models()` does.
    """

    def run(position: int, found: Path | Picture | InputError) -> tuple[int, T | InputError]:
        try:
            found = read_image(found) if isinstance(found, Path) else found
        except InputError as error:
            found = error
        return position, found if isinstance(found, InputError) else work(position, found)

    threads = Parallel(jobs or cpu_count(), backend="threading", return_as="generator")
    results = threads(delayed(run)(*request) for request in _requests(table, finder))
    yield from with_progress(results, task, len(table))


def _requests(table: pd.DataFrame, finder: Model | None) -> Iterator[tuple[int, Path | Picture | InputError]]:
    """Yield each row's position with its picture or its error. For a still, yield its path, for a thread to read."""
    may_be_sideways = table.reindex(columns=["may_be_sideways"]).eq(True).to_numpy()[:, 0]
    for path, positions in table.groupby("path", sort=False).indices.items():
        if is_still(path):
            yield from ((position, Path(path)) for position in positions.tolist())
            continue
        waiting: dict[int, list[int]] = {}
        for position, frame in zip(positions.tolist(), table.frame.iloc[positions], strict=True):
            waiting.setdefault(int(frame), []).append(position)
        failure = None
        try:
            frames = _frames(path, set(waiting))
            if may_be_sideways[positions[0]]:
                frames = _stood_upright(frames, FaceFinder(finder or load_models().finder))
            for frame, picture in frames:
                yield from ((position, picture) for position in waiting.pop(frame))
        except InputError as error:
            failure = error
        for frame, positions_left in waiting.items():
            reason = failure or InputError(f"{path}: has no readable frame {frame}")
            yield from ((position, reason) for position in positions_left)


def _frames(path: str, wanted: set[int]) -> Iterator[tuple[int, Picture]]:
    """Yield the wanted frames of a video or of FER2013's file, each with its number."""
    if fer.is_fer_file(path):
        pictures = fer.fer_pictures(Path(path))
        yield from ((number, ArrayPicture(pictures[number])) for number in sorted(wanted) if number < len(pictures))
        return
    with Video(Path(path)) as video:
        yield from ((frame.number, frame.picture) for frame in video.numbered(wanted))


def _stood_upright(frames: Iterator[tuple[int, Picture]], finder: FaceFinder) -> Iterator[tuple[int, Picture]]:
    """Turn a video's frames a quarter clockwise, if the face in its first frame is more upright that way."""
    on_its_side = None

    def uprightness(picture: Picture) -> float:
        face = finder.main_face(picture)
        return -math.inf if face is None else face.presence * max(math.cos(face.square.angle), 0)

    def turned(picture: Picture) -> Picture:
        return ArrayPicture(np.ascontiguousarray(np.rot90(picture.rgb(), -1)))

    for number, picture in frames:
        if on_its_side is None:
            on_its_side = uprightness(turned(picture)) > uprightness(picture)
        yield number, turned(picture) if on_its_side else picture
