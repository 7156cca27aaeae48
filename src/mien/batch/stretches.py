"""A long video in stretches: each is analysed into a file of its own, anywhere, and the files are then read as one.

A stretch counts its frames from wherever it entered the video. The one before it reads on over the seam, and both
note the first frame there. That gives the true numbers, and shows that the entry was exact.
"""

from __future__ import annotations

import json
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import dropwhile, islice
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np

from mien.arrays import Array
from mien.batch.inputs import Input
from mien.errors import InputError
from mien.media.picture import Frame
from mien.pipeline.analyzer import Analyzer
from mien.pipeline.seams import Handover, IdJoiner, start_of, stretch_at
from mien.pipeline.settings import Settings
from mien.tables.building import ScoredFrame, StoredFaces, StoredFrame
from mien.tables.records import processor

if TYPE_CHECKING:
    from mien.media.video import Video

# Smaller files are not opened to see how long they are: a study may have thousands of short clips.
SMALLEST_BYTES = 1_000_000
# A shorter video is done before a second process could help.
_FEWEST_STRETCHES = 1.5
# A file with less than this for each stretch is wrong about its length.
_BYTES_IN_A_STRETCH = 1000

_Mark = tuple[int, float, int]  # a frame's number, its time, and a checksum of its pixels


@dataclass
class Stretch:
    """The results of about a minute of video: from a seam until the next follower takes over."""

    marks: list[_Mark] = field(default_factory=list)  # of its first frame, and of the first after each later seam
    size: tuple[int, int] = (0, 0)
    frames: list[tuple[int, float, int]] = field(default_factory=list)  # number, time and how many faces
    sides: list[list[tuple[int, float]]] = field(default_factory=list)
    handover: Handover | None = None  # None where the video, or what was asked of it, ends
    damage: str | None = None
    problem: str | None = None  # any other, which only the end of the file shows
    processor: str = field(default_factory=processor)  # the kind that analysed it
    arrays: list[Array] = field(default_factory=list)  # all its faces' ids, values and top classes

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, np.array(json.dumps(vars(self) | {"arrays": []}).encode()), *self.arrays)

    @classmethod
    def load(cls, path: Path) -> Stretch | None:
        try:
            with path.open("rb") as file, np.load(file) as stored:
                notes, *arrays = stored.values()
            stretch = cls(**json.loads(notes.item()) | {"arrays": arrays})
        except (OSError, ValueError, EOFError, BadZipFile):  # as after a power cut
            return None
        stretch.handover = stretch.handover and Handover(*stretch.handover)
        return stretch


def stretches_of(source: Input, settings: Settings) -> dict[int, float]:
    """Return the seconds that are wanted of each stretch, by its number, or nothing for an input that is not split."""
    if not source.is_video or source.bytes < SMALLEST_BYTES or (settings.fps or math.inf) * start_of(1) < 2:
        return {}
    from mien.media.video import Video

    try:
        with Video(Path(source.path)) as video:
            start, end = max(settings.span[0], 0), min(settings.span[1], video.duration)
            if not _FEWEST_STRETCHES <= (end - start) / start_of(1) < source.bytes / _BYTES_IN_A_STRETCH:
                return {}
            # With key frames further apart than this, each stretch would mostly decode those before it.
            if not video.can_enter((start + end) / 2, within=start_of(1)):
                return {}
    except InputError:  # reading it will say why
        return {}
    numbers = range(stretch_at(start), math.ceil(end / start_of(1)))
    return {number: min(start_of(number + 1), end) - max(start_of(number), start) for number in numbers}


def analyse(analyzer: Analyzer, source: Input, number: int, tick: Callable[[], None]) -> Stretch:
    """Analyse the stretch of this number. `tick` is called for each frame, and may raise an error to stop it."""
    from mien.media.video import Video

    stretch, faces = Stretch(), []
    with Video(Path(source.path)) as video:
        try:
            for result, sides, handover in analyzer.followed_frames(
                _frames(video, analyzer.settings, number, stretch.marks)
            ):
                if handover:
                    stretch.handover = handover
                    break
                stretch.size = result.size
                stretch.frames.append((result.frame, result.time, len(result.faces)))
                stretch.sides.append(list(sides.items()) if analyzer.settings.largest else [])
                faces.append((result.faces.ids, result.faces.values, result.faces.top_classes))
                tick()
        except InputError as error:
            stretch.problem = None if str(error) == video.damage else str(error)
        stretch.damage = video.damage
    stretch.arrays = [np.concatenate(arrays) for arrays in zip(*faces, strict=True)]
    return stretch


def results_of(analyzer: Analyzer, source: Input, fetch: Callable[[int], Stretch | None]) -> Iterator[ScoredFrame]:
    """Yield a video's frames as `Analyzer.stream` would. `fetch` gives a stretch, or None if that failed."""
    given = 0
    try:
        for result in _stored_frames(analyzer, source.name, fetch):
            yield result
            given += 1
    except _InexactError:
        # On one thread, as the stretches are: with more, the decoder patches damaged frames up in another way.
        straight_through = Analyzer(threads=1, **asdict(analyzer.settings)).stream(source.path, source.name)
        yield from islice(straight_through, given, None)


class _InexactError(Exception):
    """A stretch does not start with the frame that reading straight through gives there."""


def _frames(video: Video, settings: Settings, number: int, marks: list[_Mark]) -> Iterator[Frame]:
    (start, end), seam = settings.span, start_of(number)
    if number == stretch_at(max(start, 0)):
        frames: Iterator[Frame] = video.frames(start, end, settings.fps)
    else:
        # Whether `fps` keeps a frame depends on those just before it.
        start = max(start, seam - 2 / (settings.fps or math.inf))
        video.enter(start)
        frames = dropwhile(lambda frame: frame.time < seam, video.frames(start, end, settings.fps))
    for frame in frames:
        if not marks or stretch_at(frame.time) != stretch_at(marks[-1][1]):
            marks.append((frame.number, frame.time, zlib.crc32(frame.picture.rgb().tobytes())))
        yield frame


def _stored_frames(analyzer: Analyzer, name: str, fetch: Callable[[int], Stretch | None]) -> Iterator[StoredFrame]:
    """Yield the frames of one stretch after another, with the whole video's ids and frame numbers."""
    stretch, shift, handover, damage = fetch(stretch_at(max(analyzer.settings.span[0], 0))), 0, None, None
    if stretch is None:
        raise _InexactError
    joiner, classes = IdJoiner(analyzer.settings), (*analyzer.schema.classes, None)
    while True:
        stop = 0
        for (number, time, count), sides in zip(stretch.frames, stretch.sides, strict=True):
            start, stop = stop, stop + count
            if handover is None or time >= handover.time:  # the frames before that were the last stretch's
                own_ids, values, top_classes = (array[start:stop] for array in stretch.arrays)
                ids, rows = joiner(own_ids.tolist(), dict(sides), handover)
                faces = StoredFaces(np.array(ids), [classes[top] for top in top_classes[rows].tolist()], values[rows])
                yield StoredFrame(name, number + shift, time, stretch.size, faces)
                handover = None
        damage, handover = damage or stretch.damage, stretch.handover
        if handover is None:
            break
        seam = next(mark for mark in stretch.marks if stretch_at(mark[1]) == handover.stretch)
        stretch = fetch(handover.stretch)
        if stretch is None or not stretch.marks or stretch.marks[0][1:] != seam[1:]:
            raise _InexactError
        shift += seam[0] - stretch.marks[0][0]
    if problem := damage or stretch.problem:
        raise InputError(problem)
