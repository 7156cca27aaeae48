"""Following starts afresh every minute of a video, so that its stretches can be analysed apart, with the same result.

At a seam a new follower starts beside the old one, and takes over once it has met everyone whom the old one knows.
That is on the first frame, unless someone is away or can be followed but not found. Ids pass between the two by where
each sees a face in the same frame, so nothing of anyone's appearance has to leave the process.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mien.media.picture import Frame
from mien.pipeline.choosing import Largest, contenders, sides_in_area
from mien.pipeline.finding import FaceFinder, Sighting
from mien.pipeline.following import Follower
from mien.pipeline.mirroring import FlippedPicture, flipped_area
from mien.pipeline.settings import Settings
from mien.results.faces import FrameResult

# Twice the time for which a person is remembered, so that a wait for one who has left ends within the stretch.
STRETCH_SECONDS = 60.0


def stretch_at(time: float) -> int:
    return int(time // STRETCH_SECONDS) if math.isfinite(time) else 0


def start_of(stretch: int) -> float:
    return stretch * STRETCH_SECONDS


class Handover(NamedTuple):
    stretch: int  # whose follower takes over
    time: float  # of the first frame that is the new follower's
    same: list[tuple[int, int]]  # the new follower's id and the old one's, for each person whom both know
    people: int  # how many ids the old one gave


class Reading(NamedTuple):
    """A frame's result under its follower's own ids, before `--largest` has chosen."""

    result: FrameResult
    sides: dict[int, float]  # the size of each face in the area, whether or not it was scored
    handover: Handover | None = None  # the one that took place at this frame


class Track:
    """The faces of an input's frames, from some frame on."""

    def __init__(self, finder: FaceFinder, settings: Settings) -> None:
        self._finder, self._settings = finder, settings
        self.follower = Follower(finder)
        self.faces: dict[int, Sighting] = {}  # these three are of the latest frame
        self.sides: dict[int, float] = {}
        self.to_score: dict[int, Sighting] = {}

    def see(self, frame: Frame) -> None:
        picture, area = frame.picture, self._settings.area
        if self._settings.mirrored:
            picture, area = FlippedPicture(picture), area and flipped_area(area, picture)
        if self._settings.cropped:
            self.faces = dict(enumerate(self._finder.find_in_crop(picture)))
        elif math.isnan(frame.time):
            self.faces = dict(enumerate(self._finder.find(picture)))
        else:
            self.faces = self.follower.update(picture, frame.time)
        self.sides = sides_in_area(self.faces, area)
        wanted = contenders(self.sides) if self._settings.largest else list(self.sides)
        self.to_score = {id_: self.faces[id_] for id_ in wanted}


class Relay:
    """One input's tracks, each taking over from the last. `track` is the one whose faces count."""

    def __init__(self, new_track: Callable[[], Track]) -> None:
        self._new_track, self.track = new_track, new_track()
        self._stretch: int | None = None
        self._next: Track | None = None
        self._met: set[int] = set()
        self._same: dict[int, int] = {}

    def see(self, frame: Frame) -> Handover | None:
        stretch = stretch_at(frame.time)
        if self._stretch not in (None, stretch):
            self._next, self._met, self._same = self._new_track(), set(), {}
        self._stretch, old, new = stretch, self.track, self._next
        old.see(frame)
        if new is None:
            return None
        new.see(frame)
        pairs = _pairs(new.faces, old.faces)
        self._met.update(pairs.values())
        self._same = {one: other for one, other in self._same.items() if other not in pairs.values()} | pairs
        known = old.follower.people.ids
        if len(pairs) < len(old.faces) or not self._met.issuperset(known):
            return None
        self.track, self._next = new, None
        same = [(one, other) for one, other in self._same.items() if other in known]
        return Handover(stretch, frame.time, same, old.follower.people.count)


def joined(readings: Iterable[Reading], settings: Settings) -> Iterator[FrameResult]:
    """The results of a whole input: each person under one id, and only the largest if that was asked for."""
    ids, largest = _Ids({}, 0), Largest()
    for result, sides, handover in readings:
        ids = ids.after(handover) if handover else ids
        own = result.faces.ids.tolist()
        named = [ids.of(id_) for id_ in own]
        wanted = largest({ids.of(id_): side for id_, side in sides.items()}) if settings.largest else sorted(named)
        if named == wanted == own:
            yield result
        else:
            faces = replace(result.faces, ids=np.array(named, np.int32))
            yield replace(result, faces=faces[[named.index(id_) for id_ in wanted]])


class _Ids(NamedTuple):
    """From one follower's ids to the video's. Those who were not handed over are numbered on from `first_free`."""

    carried: dict[int, int]
    first_free: int

    def of(self, own: int) -> int:
        if own in self.carried:
            return self.carried[own]
        return self.first_free + own - sum(other < own for other in self.carried)

    def after(self, handover: Handover) -> _Ids:
        return _Ids({new: self.of(old) for new, old in handover.same}, self.of(handover.people))


def _pairs(new: dict[int, Sighting], old: dict[int, Sighting]) -> dict[int, int]:
    """Which of the old faces each new one is, the nearest first."""
    close = [
        (abs(face.square.centre - twin.square.centre), one, other)
        for one, face in new.items()
        for other, twin in old.items()
        if face.is_at([twin.square])
    ]
    pairs: dict[int, int] = {}
    for _, one, other in sorted(close):
        if one not in pairs and other not in pairs.values():
            pairs[one] = other
    return pairs
