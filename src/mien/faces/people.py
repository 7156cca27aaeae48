"""Keeping each id with its person, by position and by coarse cues of appearance that are only ever held in memory."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from mien.arrays import Array
from mien.faces.detector import Square
from mien.geometry.similarity import Similarity
from mien.media.picture import Picture

FORGET_AFTER_SECONDS = 30.0
_THUMBNAIL_SIDE = 24
# In units of `_colour_distance`, which stays under 0.12 for one person in one clip and is about 0.2 between two photos.
_MAX_COST = 0.2
_COST_OF_MOVING = 0.08
# A larger change of colours between two frames suggests that the face is someone else's.
_ABRUPT_COLOUR_CHANGE = 0.08
# A cut may have come if a thumbnail changes by this many grey levels, and this many times as much as it usually does.
_LEAST_CUT_LEVELS, _LEAST_CUT_RATIO = 3.0, 3.0
# In a longer time than this, anyone's look can change as much as at a cut.
_LONGEST_CUT_SECONDS = 0.25
# After a cut, a head is someone else's if both its skin and its pattern differ from theirs by more than this: a turn of
# the head keeps the skin's colour, and a change of light keeps the pattern. They were chosen on pairs of the London
# set's portraits, which share one backdrop and light, against frames of one person some seconds apart in sample clips.
_SAME_SKIN, _SAME_PATTERN = 0.08, 0.25
# `Person.remember` is called three times a second, so this many views span about twenty seconds.
_VIEWS_KEPT = 60


@dataclass(eq=False)
class TrackedPerson:
    """Someone who has been given an id: where and when they were last seen, and how their head looks."""

    id: int
    square: Square
    colours: Array  # a running mean of `head_colours`
    seen_at: float
    last_colours: Array | None = None  # in the frame before
    last_thumbnail: Array | None = None  # in the last frame in which the face was clear
    clear_at: float = -math.inf  # the time of that frame
    usual_change: float | None = None  # a running mean of the thumbnail's change between frames, in grey levels
    thumbnails: deque[Array] = field(default_factory=lambda: deque(maxlen=_VIEWS_KEPT))
    skins: deque[Array] = field(default_factory=lambda: deque(maxlen=_VIEWS_KEPT))
    is_replaced: bool = False  # a cut has put someone else in their place

    def remember(self, picture: Picture) -> None:
        """Update their appearance from a frame in which they are clear and apart from others."""
        self.colours += 0.3 * (head_colours(picture, self.square) - self.colours)
        self.skins.append(_skin_colour(picture, self.square))
        if self.last_thumbnail is not None:
            self.thumbnails.append(self.last_thumbnail)

    def changes_suddenly(self, thumbnail: Array, time: float) -> bool:
        """Return whether the head that was followed into the next frame differs there far more than it usually does."""
        if self.last_thumbnail is None or time - self.clear_at > _LONGEST_CUT_SECONDS:
            return False
        change = cv2.norm(thumbnail, self.last_thumbnail, cv2.NORM_L1) / thumbnail.size
        usual = change if self.usual_change is None else self.usual_change
        self.usual_change = usual + 0.2 * (change - usual)
        return change > max(_LEAST_CUT_LEVELS, _LEAST_CUT_RATIO * usual)

    def resembles(self, picture: Picture, square: Square) -> bool:
        """Return whether the head in this square has the skin colour, or the pattern, that theirs had at some time."""
        skin, thumbnail = _skin_colour(picture, square), head_thumbnail(picture, square)
        if any(np.abs(skin - earlier).max() < _SAME_SKIN for earlier in self.skins):
            return True
        own = [*self.thumbnails, *([] if self.last_thumbnail is None else [self.last_thumbnail])]
        return any(_pattern_distance(earlier, thumbnail) < _SAME_PATTERN for earlier in own)


class People:
    """Everyone who was seen lately in one video."""

    def __init__(self) -> None:
        self._known: list[TrackedPerson] = []
        self.count = 0  # the ids given so far

    @property
    def ids(self) -> set[int]:
        """The ids of those who are not yet forgotten."""
        return {person.id for person in self._known}

    def missing(self, present: Sequence[TrackedPerson], time: float) -> list[TrackedPerson]:
        """Forget those who left long ago, and return the others who are not present."""
        self._known = [person for person in self._known if time - person.seen_at < FORGET_AFTER_SECONDS]
        return [person for person in self._known if person not in present]

    def may_have_swapped(
        self, picture: Picture, squares: Sequence[Square], followed: Sequence[Sequence[TrackedPerson]]
    ) -> bool:
        """Return whether two people led to one face, or a face's colours jumped, as when a call swaps its tiles."""
        has_changed = any(len(people) > 1 for people in followed)
        if len(self._known) > 1:
            for square, (person, *_) in zip(squares, followed, strict=True):
                before = person.colours if person.last_colours is None else person.last_colours
                person.last_colours = head_colours(picture, square)
                has_changed |= _colour_distance(before, person.last_colours) > _ABRUPT_COLOUR_CHANGE
        return has_changed

    def identify(
        self,
        picture: Picture,
        time: float,
        squares: Sequence[Square],
        followed: Sequence[Sequence[TrackedPerson]],
        after_cut: Collection[int] = (),
    ) -> list[TrackedPerson]:
        """Return who is in each square, giving new ids where nobody fits.

        `followed` gives the people whose tracks led to each square; they keep it unless someone fits better. For the
        squares whose indices are in `after_cut`, the place says nothing, so only a person who resembles the head fits.
        """
        colours = [head_colours(picture, square) for square in squares]
        candidates = []
        for index, square in enumerate(squares):
            for person in self._known:
                cost = _cost(person, square, colours[index])
                fits = cost < _MAX_COST or person in followed[index]
                if fits and (index in after_cut or person.is_replaced):
                    fits = person.resembles(picture, square)
                if fits:
                    candidates.append((cost, index, person))
        named: dict[int, TrackedPerson] = {}
        for _, index, person in sorted(candidates, key=lambda candidate: candidate[0]):
            if index not in named and person not in named.values():
                named[index] = person
        for index, square in enumerate(squares):
            if index not in named:
                named[index] = TrackedPerson(self.count, square, colours[index], time)
                named[index].skins.append(_skin_colour(picture, square))
                self._known.append(named[index])
                self.count += 1
        for person in (person for index in after_cut for person in followed[index]):
            person.is_replaced = True
        for person in named.values():
            person.is_replaced = False
        return [named[index] for index in range(len(squares))]


def head_colours(picture: Picture, square: Square) -> Array:
    """Return the head as 6x6 colours, relative to its brightness: enough to tell a few people apart, and no more."""
    head = picture.sample_rgb(_to_thumbnail(square), _THUMBNAIL_SIDE)
    colours = cv2.resize(head.astype(np.float32), (6, 6), interpolation=cv2.INTER_AREA)
    return np.asarray(colours / (colours[1:5, 1:5].mean() + 8))


def head_thumbnail(picture: Picture, square: Square) -> Array:
    """Return the head as a small, upright, grey square."""
    return picture.sample_grey(_to_thumbnail(square).matrix, _THUMBNAIL_SIDE)


def _skin_colour(picture: Picture, square: Square) -> Array:
    """Return the logarithm of the median red, green and blue in the middle of the face."""
    middle = picture.sample_rgb(_to_thumbnail(square), _THUMBNAIL_SIDE)[3:21, 6:18]
    return np.asarray(np.log(np.median(middle.reshape(-1, 3), axis=0) + 8))


def _to_thumbnail(square: Square) -> Similarity:
    return square._replace(side=1.1 * square.side).onto(_THUMBNAIL_SIDE)


def _cost(person: TrackedPerson, square: Square, colours: Array) -> float:
    faces_away = abs(square.centre - person.square.centre) / square.side
    return _colour_distance(person.colours, colours) + _COST_OF_MOVING * min(faces_away / 2, 1)


def _colour_distance(one: Array, other: Array) -> float:
    # The median ignores the background in the corners, and a hand over part of the face.
    return float(np.median(np.abs(one - other).mean(axis=2)))


def _pattern_distance(one: Array, other: Array) -> float:
    """Return how much the local contrast of two thumbnails differs, from 0 to 1. Light and a mask hardly change it."""
    logs = [np.log(thumbnail + np.float32(8)) for thumbnail in (one, other)]
    first, second = (log - cv2.GaussianBlur(log, (0, 0), 2) for log in logs)
    return float(np.median(np.abs(first - second)) / (np.median(np.abs(first) + np.abs(second)) + 1e-6))
