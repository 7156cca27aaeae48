"""Following starts afresh every minute of a video, so that the minutes can be analysed apart with the same result.

Each minute is a *stretch*, and the border between two is a *seam*. At a seam a new follower starts beside the old one,
and takes over once it has met everyone whom the old one knows. That is on the first frame, unless someone is away,
can be followed but not found, or may be turning into someone else in a dissolve. Ids pass between the two by where each
sees a face in the same frame, so nothing of anyone's appearance has to leave the process.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mien.faces.people import SETTLED_SECONDS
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
    """Return the number of the stretch that holds this time, in seconds. A still is in stretch 0."""
    return int(time // STRETCH_SECONDS) if math.isfinite(time) else 0


def start_of(stretch: int) -> float:
    """Return the time, in seconds, at which a stretch begins."""
    return stretch * STRETCH_SECONDS


class Handover(NamedTuple):
    """The moment at which a new follower takes over from the old one."""

    stretch: int  # whose follower takes over
    time: float  # of the first frame that is the new follower's
    same: list[tuple[int, int]]  # the new follower's id and the old one's, for each person whom both know
    people: int  # how many ids the old one gave


class FollowedFrame(NamedTuple):
    """A frame's result under its follower's own ids, before `--largest` has chosen."""

    result: FrameResult
    sides: dict[int, float]  # the size of each face in the area, whether or not it was scored
    handover: Handover | None = None  # the one that took place at this frame


class Track:
    """Finds or follows the faces of an input from some frame on, and picks those that are to be scored."""

    def __init__(self, finder: FaceFinder, settings: Settings) -> None:
        self._finder, self._settings = finder, settings
        self.follower = Follower(finder)
        self.faces: dict[int, Sighting] = {}  # these three are of the latest frame
        self.sides: dict[int, float] = {}
        self.to_score: dict[int, Sighting] = {}

    def see(self, frame: Frame) -> None:
        """Take the next frame, and update `faces`, `sides` and `to_score`."""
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
    """Starts a new track at each seam of one input. `track` is the one whose faces count."""

    def __init__(self, new_track: Callable[[], Track]) -> None:
        self._new_track, self.track = new_track, new_track()
        self._stretch: int | None = None
        self._next: Track | None = None
        self._met: set[int] = set()
        self._same: dict[int, int] = {}

    def see(self, frame: Frame) -> Handover | None:
        """Take the next frame. Return a `Handover` if the new track takes over at this frame."""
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
        # The new follower has not seen how people looked before, so only the old one can notice a dissolve.
        if frame.time - start_of(stretch) < SETTLED_SECONDS and not old.follower.people.is_steady:
            return None
        self.track, self._next = new, None
        same = [(one, other) for one, other in self._same.items() if other in known]
        return Handover(stretch, frame.time, same, old.follower.people.count)


def joined(followed: Iterable[FollowedFrame], settings: Settings) -> Iterator[FrameResult]:
    """Turn the followed frames of a whole input into its results.

    Each person gets one id across the seams, and only the largest face is kept if that was asked for.
    """
    joiner = IdJoiner(settings)
    for result, sides, handover in followed:
        own = result.faces.ids.tolist()
        ids, rows = joiner(own, sides, handover)
        if ids == own and rows == sorted(rows):
            yield result
        else:
            yield replace(result, faces=replace(result.faces[rows], ids=np.array(ids, np.int32)))


class IdJoiner:
    """Gives the faces of one input's frames, taken in order, the ids that they have in the whole input."""

    def __init__(self, settings: Settings) -> None:
        self._ids, self._largest = _Ids({}, 0), Largest() if settings.largest else None

    def __call__(
        self, own: list[int], sides: dict[int, float], handover: Handover | None
    ) -> tuple[list[int], list[int]]:
        """Return the ids of the faces that are kept, and their places among the follower's `own` ids."""
        self._ids = ids = self._ids.after(handover) if handover else self._ids
        named = [ids.of(id_) for id_ in own]
        kept = self._largest({ids.of(id_): side for id_, side in sides.items()}) if self._largest else sorted(named)
        return kept, [named.index(id_) for id_ in kept]


class _Ids(NamedTuple):
    """Maps one follower's ids to the video's. People who were not handed over are numbered on from `first_free`."""

    carried: dict[int, int]
    first_free: int

    def of(self, own: int) -> int:
        """Return the video's id for one of the follower's own."""
        if own in self.carried:
            return self.carried[own]
        return self.first_free + own - sum(other < own for other in self.carried)

    def after(self, handover: Handover) -> _Ids:
        """Return the map for the follower that takes over."""
        return _Ids({new: self.of(old) for new, old in handover.same}, self.of(handover.people))


def _pairs(new: dict[int, Sighting], old: dict[int, Sighting]) -> dict[int, int]:
    """Match the new follower's faces to the old one's, nearest first. Return the old id for each new id."""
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
