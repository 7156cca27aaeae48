"""Keeping each id with its person, by position and a coarse cue of appearance that is only ever held in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mien.arrays import Array
from mien.faces.detector import Square
from mien.media.picture import Picture

FORGET_AFTER_SECONDS = 30.0
# In units of `_unlikeness`, which stays under 0.12 for one person in one clip and is about 0.2 between two photos.
_MAX_COST = 0.2
_COST_OF_MOVING = 0.08
# A larger change of look between two frames suggests that it is someone else's.
_ABRUPT = 0.08


@dataclass(eq=False)
class Person:
    id: int
    square: Square
    look: Array
    seen_at: float
    last_look: Array | None = None  # in the frame before

    def remember(self, picture: Picture) -> None:
        self.look += 0.3 * (look_of(picture, self.square) - self.look)


class People:
    """Everyone seen lately in one video."""

    def __init__(self) -> None:
        self._known: list[Person] = []
        self.count = 0  # the ids given so far

    @property
    def ids(self) -> set[int]:
        """Of those who are not yet forgotten."""
        return {person.id for person in self._known}

    def missing(self, present: Sequence[Person], time: float) -> list[Person]:
        self._known = [person for person in self._known if time - person.seen_at < FORGET_AFTER_SECONDS]
        return [person for person in self._known if person not in present]

    def may_have_swapped(
        self, picture: Picture, squares: Sequence[Square], followed: Sequence[Sequence[Person]]
    ) -> bool:
        """Whether two people led to one face, or a face changed at a stroke, as when a call rearranges its tiles."""
        has_changed = any(len(people) > 1 for people in followed)
        if len(self._known) > 1:
            for square, (person, *_) in zip(squares, followed, strict=True):
                before, person.last_look = person.last_look, look_of(picture, square)
                has_changed |= _unlikeness(person.look if before is None else before, person.last_look) > _ABRUPT
        return has_changed

    def identify(
        self, picture: Picture, time: float, squares: Sequence[Square], followed: Sequence[Sequence[Person]]
    ) -> list[Person]:
        """Who is in each square. `followed` gives the people whose tracks led to it; they keep it if nobody fits."""
        looks = [look_of(picture, square) for square in squares]
        pairs = [
            (_cost(person, square, look), index, person)
            for index, (square, look) in enumerate(zip(squares, looks, strict=True))
            for person in self._known
        ]
        named: dict[int, Person] = {}
        for cost, index, person in sorted(pairs, key=lambda pair: pair[0]):
            if index not in named and person not in named.values() and (cost < _MAX_COST or person in followed[index]):
                named[index] = person
        for index, (square, look) in enumerate(zip(squares, looks, strict=True)):
            if index not in named:
                named[index] = Person(self.count, square, look, time)
                self._known.append(named[index])
                self.count += 1
        return [named[index] for index in range(len(squares))]


def look_of(picture: Picture, square: Square) -> Array:
    """The head as 6x6 colours, relative to its brightness: enough to tell a few people apart, and no more."""
    head = picture.sample_rgb(square._replace(side=1.1 * square.side).onto(24), 24)
    colours = cv2.resize(head.astype(np.float32), (6, 6), interpolation=cv2.INTER_AREA)
    return np.asarray(colours / (colours[1:5, 1:5].mean() + 8))


def _cost(person: Person, square: Square, look: Array) -> float:
    faces_away = abs(square.centre - person.square.centre) / square.side
    return _unlikeness(person.look, look) + _COST_OF_MOVING * min(faces_away / 2, 1)


def _unlikeness(one: Array, other: Array) -> float:
    # The median ignores the background in the corners, and a hand over part of the face.
    return float(np.median(np.abs(one - other).mean(axis=2)))
