"""Keeping each id with its person, by position and by coarse cues of appearance that are only ever held in memory."""

from __future__ import annotations

import cmath
import itertools
import math
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mien.arrays import Array
from mien.faces.detector import Square
from mien.media.picture import Picture

FORGET_AFTER_SECONDS = 30.0
_THUMBNAIL_SIDE = 24
# In units of `_colour_distance`, which stays under 0.12 for one person in one clip and is about 0.2 between two photos.
_MAX_COST = 0.2
_COST_OF_MOVING = 0.08
# A larger change of colours between two frames suggests that the face is someone else's.
_ABRUPT_COLOUR_CHANGE = 0.08
# A cut may have come if a head's pattern changes by this much, and by this many times as much as it usually does.
_LEAST_CUT_CHANGE, _LEAST_CUT_RATIO = 0.05, 3.0
# It must also change by this much in the square where the head was.
_LEAST_CUT_IN_PLACE = 0.12
# It is no cut if the face's details match this well. See `_match_of_details`. Frames of the sample clips that are a
# twelfth of a second apart reach 0.947 or more, and pairs of 40 people of the London Set 0.924 at most.
_SAME_DETAILS = 0.93
_DETAIL_SIDE, _BLOCK_SIDE, _BLOCK_REACH = 64, 16, 8  # pixels
# In a longer time than this, anyone's look can change as much as at a cut.
_LONGEST_CUT_SECONDS = 0.25
# After a cut, a head is someone's only if it is this near to one of their `Appearance`s. Two people under one id would
# share a resting face, so the limit is strict. It is about the distance of the closest two people in the London Set,
# and also in RAVDESS, each of which has one backdrop and one light.
_SAME_APPEARANCE = 0.3
# Colours weigh more than the pattern, which a quick turn of the head changes. But a change of light may change them
# completely, so their part of the distance is capped.
_COLOUR_WEIGHT, _MOST_FROM_COLOURS = 2, 0.2
# `TrackedPerson.remember` is called every two thirds of a second, so this many appearances span forty seconds.
_APPEARANCES_KEPT = 60

_LOG_OF_LEVEL = np.log(np.arange(256, dtype=np.float32) + 8)
# Multiplying a thumbnail by this matrix blurs its columns. That is much quicker than a filter, on so few pixels.
_BLUR = cv2.GaussianBlur(np.eye(_THUMBNAIL_SIDE, dtype=np.float32), (1, 17), 2)


class Appearance(NamedTuple):
    """How a head looks in one frame: enough to tell a few people apart in one video, and no more."""

    pattern: Array  # see `_head_pattern`
    colours: Array  # see `head_colours`
    skin: Array  # the logarithm of the median red, green and blue in the middle of the face

    @classmethod
    def of(cls, picture: Picture, square: Square) -> Appearance:
        """Return the appearance of the head in a square of a picture."""
        head = picture.sample_colour(_to_thumbnail(square), _THUMBNAIL_SIDE)
        skin = _LOG_OF_LEVEL[_median(head[3:21, 6:18].reshape(-1, 3))]
        return cls(_head_pattern(picture, square), _coarse_colours(head), skin)

    def distance_to(self, other: Appearance) -> float:
        """Return how much two appearances differ. It is 0 for the same picture."""
        by_colours = _colour_distance(self.colours, other.colours) + float(np.abs(self.skin - other.skin).max())
        by_pattern = sum(_pattern_distances(self.pattern, other.pattern)) / 2
        return by_pattern + min(_COLOUR_WEIGHT * by_colours, _MOST_FROM_COLOURS)


class ClearHead(NamedTuple):
    """A head in a frame in which it is plain to see, and apart from others."""

    picture: Picture
    square: Square
    pattern: Array  # see `_head_pattern`

    @classmethod
    def of(cls, picture: Picture, square: Square) -> ClearHead:
        """Return the head in a square of a picture."""
        return cls(picture, square, _head_pattern(picture, square))


@dataclass(eq=False)
class TrackedPerson:
    """Someone who has been given an id: where and when they were last seen, and how their head looks."""

    id: int
    square: Square
    colours: Array  # a running mean of `head_colours`
    seen_at: float
    appearances: deque[Appearance]  # never empty
    last_colours: Array | None = None  # in the frame before
    last_clear: ClearHead | None = None  # in the last frame in which the face was clear
    clear_at: float = -math.inf  # the time of that frame
    usual_change: float | None = None  # a running mean of the pattern's change between frames
    is_replaced: bool = False  # a cut has put someone else in their place

    def remember(self, picture: Picture) -> None:
        """Update their appearance from a frame in which they are clear and apart from others."""
        self.appearances.append(appearance := Appearance.of(picture, self.square))
        self.colours += 0.3 * (appearance.colours - self.colours)

    def was_just_clear(self, time: float) -> bool:
        """Return whether their face was clear so shortly before this time that a cut would show in its pattern."""
        return time - self.clear_at <= _LONGEST_CUT_SECONDS

    def changes_suddenly(self, head: ClearHead) -> bool:
        """Return whether the head that was followed into the next frame may be another's.

        A cut changes both halves of the head far more than they usually change. A hand or a yawn changes only one.
        """
        assert self.last_clear is not None
        change = min(_pattern_distances(head.pattern, self.last_clear.pattern))
        usual = change if self.usual_change is None else self.usual_change
        limit = max(_LEAST_CUT_CHANGE, _LEAST_CUT_RATIO * usual)
        self.usual_change = usual + 0.2 * (min(change, limit) - usual)
        return change > limit and _is_another_shot(self.last_clear, head)

    def resembles(self, head: Appearance) -> bool:
        """Return whether a head looks very much as theirs did at some time."""
        last = [] if self.last_clear is None else [Appearance.of(self.last_clear.picture, self.last_clear.square)]
        return any(head.distance_to(own) < _SAME_APPEARANCE for own in (*last, *self.appearances))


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

    def may_have_swapped(self, picture: Picture, square: Square, person: TrackedPerson) -> bool:
        """Return whether the colours of a followed face jumped since the last frame, as when a call swaps its tiles."""
        if len(self._known) == 1:
            return False
        before = person.colours if person.last_colours is None else person.last_colours
        person.last_colours = head_colours(picture, square)
        return _colour_distance(before, person.last_colours) > _ABRUPT_COLOUR_CHANGE

    def identify(
        self,
        picture: Picture,
        time: float,
        squares: Sequence[Square],
        followed: Sequence[Sequence[TrackedPerson]],
        after_cut: Collection[int] = (),
    ) -> list[TrackedPerson]:
        """Return who is in each square, giving new ids where nobody fits.

        `followed` gives the people whose tracks led to each square; they keep it unless someone fits better. Across a
        cut, place and colours say too little, so the head must also resemble the person. That goes for the squares
        whose indices are in `after_cut`, and for people who were taken away by a cut.
        """
        heads = [Appearance.of(picture, square) for square in squares]
        # A clear face seldom vanishes in an instant, unless a cut takes it away.
        vanished = set(self._known).difference(*followed)
        cut_away = {one for one in self._known if one.is_replaced or (one in vanished and one.clear_at == one.seen_at)}
        candidates = []
        for index, (square, head) in enumerate(zip(squares, heads, strict=True)):
            for person in self._known:
                cost = _cost(person, square, head.colours)
                fits = cost < _MAX_COST or person in followed[index]
                if fits and (index in after_cut or person in cut_away):
                    fits = person.resembles(head)
                if fits:
                    candidates.append((cost, index, person))
        named: dict[int, TrackedPerson] = {}
        for _, index, person in sorted(candidates, key=lambda candidate: candidate[0]):
            if index not in named and person not in named.values():
                named[index] = person
        for index, (square, head) in enumerate(zip(squares, heads, strict=True)):
            if index not in named:
                appearances = deque([head], maxlen=_APPEARANCES_KEPT)
                named[index] = TrackedPerson(self.count, square, head.colours.copy(), time, appearances)
                self._known.append(named[index])
                self.count += 1
        for person in (person for index in after_cut for person in followed[index]):
            person.is_replaced = True
        for person in named.values():
            person.is_replaced = False
        return [named[index] for index in range(len(squares))]


def head_colours(picture: Picture, square: Square) -> Array:
    """Return the head in a square as 6x6 colours, relative to its brightness."""
    return _coarse_colours(picture.sample_colour(_to_thumbnail(square), _THUMBNAIL_SIDE))


def _head_pattern(picture: Picture, square: Square) -> Array:
    """Return the local contrast of the head's upper and lower half, as two unit vectors. Light hardly changes it."""
    # This square is larger and higher than the face's, because the hair helps to tell people apart.
    centre = square.centre - 1j * cmath.rect(0.15 * square.side, square.angle)
    to_thumbnail = Square(centre, 1.3 * square.side, square.angle).onto(_THUMBNAIL_SIDE).matrix
    logs = _LOG_OF_LEVEL.take(picture.sample_grey(to_thumbnail, _THUMBNAIL_SIDE))
    halves = (logs - _BLUR @ logs @ _BLUR.T).reshape(2, -1)
    return np.asarray(halves / np.sqrt(np.vecdot(halves, halves) + 1e-9)[:, None])


def _is_another_shot(before: ClearHead, after: ClearHead) -> bool:
    """Return whether a sudden change between two frames is more than a jolt of the fit or a quick move of the head."""
    in_place = min(_pattern_distances(_head_pattern(after.picture, before.square), before.pattern))
    return in_place > _LEAST_CUT_IN_PLACE and _match_of_details(before, after) < _SAME_DETAILS


def _match_of_details(before: ClearHead, after: ClearHead) -> float:
    """Return how well a face matches the one in a later frame, up to 1.

    Each of nine blocks of the face is sought near its place in the later one. The result is the median of their best
    correlations, which movement, a change of light or a cover over a few blocks hardly lowers.
    """
    first, second = (
        picture.sample_grey(square._replace(side=1.2 * square.side).onto(_DETAIL_SIDE).matrix, _DETAIL_SIDE)
        for picture, square, _ in (before, after)
    )
    matches = []
    for top, left in itertools.product(range(0, 3 * _BLOCK_SIDE, _BLOCK_SIDE), repeat=2):
        around = np.s_[top : top + _BLOCK_SIDE + 2 * _BLOCK_REACH, left : left + _BLOCK_SIDE + 2 * _BLOCK_REACH]
        block = first[around][_BLOCK_REACH:-_BLOCK_REACH, _BLOCK_REACH:-_BLOCK_REACH]
        matches.append(cv2.matchTemplate(second[around], block, cv2.TM_CCOEFF_NORMED).max())
    return float(np.median(matches))


def _to_thumbnail(square: Square) -> Array:
    return Square(square.centre, 1.1 * square.side, square.angle).onto(_THUMBNAIL_SIDE).matrix


def _coarse_colours(thumbnail: Array) -> Array:
    colours = cv2.resize(thumbnail.astype(np.float32), (6, 6), interpolation=cv2.INTER_AREA)
    return np.asarray(colours / (colours[1:5, 1:5].mean() + 8))


def _cost(person: TrackedPerson, square: Square, colours: Array) -> float:
    faces_away = abs(square.centre - person.square.centre) / square.side
    return _colour_distance(person.colours, colours) + _COST_OF_MOVING * min(faces_away / 2, 1)


def _colour_distance(one: Array, other: Array) -> float:
    # The median ignores the background in the corners, and a hand over part of the face.
    return float(_median(np.abs(one - other).sum(axis=2).ravel())) / 3


def _pattern_distances(one: Array, other: Array) -> list[float]:
    """Return 1 less the correlation of two patterns, for the upper and for the lower half of the head."""
    return [1 - correlation for correlation in np.vecdot(one, other).tolist()]


def _median(values: Array) -> Array:
    """Return the middle value along the first axis. On so few values, `np.median` takes ten times as long."""
    return np.asarray(np.sort(values, axis=0)[len(values) // 2])
