"""Keeping each id with its person: by where they were, and by how they have looked so far in this video.

A head keeps an id until it is unlike that person. `TrackedPerson.excess` is the one measure of that, whether the head
was followed from the last frame, has come back, or was brought by a cut.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence

import cv2
import numpy as np

from mien.faces.appearance import Head, change_of_scene, unlikeness

FORGET_AFTER_SECONDS = 30.0
_MOMENT_SECONDS = 0.5  # in this time a head can turn away, or one person give way to another
# A head's appearance is checked and remembered once a second, and every moment while only a few are known.
_CHECK_EVERY, _FEW_APPEARANCES, _APPEARANCES_KEPT = 1.0, 8, 80
_FRAME_SECONDS = 0.04  # frames that come faster than this count for less each

# The other numbers were set on `benchmarks/ids.py --tuning`.
# A head is also checked whenever its thumbnail changes by this share between two frames.
_ABRUPT_CHANGE = 0.075
# An appearance is settled once it is this old. By then a dissolve that it was part of is over.
SETTLED_SECONDS = 3.0
_STEADY = 0.03  # a gradual change below this is not even the start of a dissolve
# The limit on `unlikeness`, and what is added to it for a slow change.
_MOST_UNLIKE, _MORE_IF_GRADUAL = 0.29, 0.4
# These count against a head that is two widths or more from the person's place, and against someone who was replaced.
_COST_OF_MOVING, _COST_OF_RETURNING = 0.04, 0.05
# The excess adds up over frames, and an id ends at this sum. So a plain cut ends it at once, and an odd frame does not.
_MOST_DOUBT = 0.15


class TrackedPerson:
    """Someone who has been given an id: where and when they were last seen, and how they have looked."""

    def __init__(self, id_: int, head: Head, time: float) -> None:
        self.id, self.square, self.seen_at = id_, head.square, time
        self.doubt = 0.0  # the evidence so far that the head under this id is someone else's
        self.is_replaced = False  # someone else has come in their stead, as at a cut
        self._last_head = head  # in the last frame in which there was no doubt
        self._appearances, self._times = head.appearance[None], [time]  # oldest first

    @property
    def is_steady(self) -> bool:
        """Whether they plainly look as they did some seconds ago, so that no dissolve can be under way."""
        return not self.doubt and self._gradual_change(self._last_head, self.seen_at) < _STEADY

    def plainly_has(self, head: Head, time: float) -> bool:
        """Return whether a head in the next frame can be taken for theirs without a check."""
        return not self.doubt and not self._is_due(time) and self._runs_on_as(head)

    def excess(self, head: Head, time: float) -> float:
        """Return how much more a head differs from them than their own may. For their own, it is below 0.

        It must never be far from their settled appearances. After an abrupt change it must also be near one of all.
        """
        by_look = self._gradual_change(head, time) - _MORE_IF_GRADUAL
        if not self._runs_on_as(head):
            known = np.append(self._appearances, self._last_head.appearance)
            by_look = max(by_look, unlikeness(head.appearance, known))
        widths_away = abs(head.square.centre - self.square.centre) / head.square.side
        by_place = _COST_OF_MOVING * min(widths_away / 2, 1) + _COST_OF_RETURNING * self.is_replaced
        return by_look + by_place - _MOST_UNLIKE

    def doubt_after(self, excess: float, time: float) -> float:
        """Return what their doubt would be if a head with this `excess` were taken for theirs."""
        return max(self.doubt + excess * min(abs(time - self.seen_at) / _FRAME_SECONDS, 1), 0)

    def see(self, head: Head, time: float) -> None:
        """Take a head for theirs, and remember how it looks if that is due and there is no doubt."""
        # A doubtful fit shrinks and turns from frame to frame, so only its centre counts.
        if head.presence > 0:
            self.square = head.square
        else:
            self.square = self.square._replace(centre=(self.square.centre + head.square.centre) / 2)
        self.seen_at, self.is_replaced = time, False
        if not self.doubt:
            self._last_head = head
            if self._is_due(time):
                self._appearances = np.append(self._appearances, head.appearance)[-_APPEARANCES_KEPT:]
                self._times = [*self._times, time][-_APPEARANCES_KEPT:]

    def _is_due(self, time: float) -> bool:
        interval = _MOMENT_SECONDS if len(self._times) < _FEW_APPEARANCES else _CHECK_EVERY
        return abs(time - self._times[-1]) >= interval

    def _runs_on_as(self, head: Head) -> bool:
        """Return whether a head is where theirs last was, with no abrupt change."""
        if self.is_replaced or not self.square.same_face_as(head.square):
            return False
        return cv2.norm(head.thumbnail, self._last_head.thumbnail, cv2.NORM_L1 | cv2.NORM_RELATIVE) < _ABRUPT_CHANGE

    def _gradual_change(self, head: Head, time: float) -> float:
        """Return how unlike a head is to their settled appearances, or to their first if none has settled yet.

        In a few seconds anyone's face can change much, so this counts only as far as the scene has changed too.
        """
        settled = self._appearances[: max(bisect(self._times, time - SETTLED_SECONDS), 1)]
        return unlikeness(head.appearance, settled) * change_of_scene(head.appearance, settled)


class People:
    """Everyone who was seen lately in one video."""

    def __init__(self) -> None:
        self.known: list[TrackedPerson] = []  # all who are not yet forgotten
        self.present: list[TrackedPerson] = []  # those in the last frame
        self.count = 0  # the ids given so far

    @property
    def ids(self) -> set[int]:
        """The ids of those who are not yet forgotten."""
        return {person.id for person in self.known}

    @property
    def is_steady(self) -> bool:
        """Whether everyone in the last frame is plainly who their id says."""
        return all(person.is_steady for person in self.present)

    def identify(self, heads: Sequence[Head], time: float) -> list[int]:
        """Take the heads of the next frame, and return the id of each. One that fits nobody gets a new id."""
        self.known = [one for one in self.known if one in self.present or time - one.seen_at < FORGET_AFTER_SECONDS]
        named: dict[Head, TrackedPerson] = {}
        for head in heads:
            for person in self.present:
                if person.plainly_has(head, time) and person not in named.values():
                    named[head] = person
        if len(named) < len(heads):
            self._name_by_appearance([head for head in heads if head not in named], named, time)
        arrived = [head for head in heads if named[head] not in self.present]
        self.present = [named[head] for head in heads]
        if arrived:
            self._mark_replaced(arrived, time)
        for head, person in named.items():
            person.see(head, time)
        return [person.id for person in self.present]

    def _name_by_appearance(self, heads: Sequence[Head], named: dict[Head, TrackedPerson], time: float) -> None:
        """Add these heads to `named`, the best fits first. Someone who was replaced gets no benefit of the doubt."""
        free = [person for person in self.known if person not in named.values()]
        fits = [(person.excess(head, time), head, person) for head in heads for person in free]
        for excess, head, person in sorted(fits, key=lambda fit: fit[0]):
            doubt, most_doubt = person.doubt_after(excess, time), 0 if person.is_replaced else _MOST_DOUBT
            if doubt <= most_doubt and head not in named and person not in named.values():
                named[head], person.doubt = person, doubt
        for head in heads:
            if head not in named:
                named[head] = TrackedPerson(self.count, head, time)
                self.known.append(named[head])
                self.count += 1

    def _mark_replaced(self, arrived: Sequence[Head], time: float) -> None:
        """Mark those who are gone just as these heads arrive, or whose place one of them has taken."""
        for person in self.known:
            has_just_left = time - person.seen_at < _MOMENT_SECONDS
            is_displaced = any(person.square.same_face_as(head.square) for head in arrived)
            if person not in self.present and (has_just_left or is_displaced):
                person.is_replaced, person.doubt = True, 0
