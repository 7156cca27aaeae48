"""Who is who in a picture: which of a recording's ids each row of the study table means.

mien recognises nobody, so this goes only by where and when the faces were seen. The limits here were chosen by
reasoning, and not tuned on data.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from mien.errors import DataError
from mien.results.schema import BOX
from mien.series.recordings import Person, Recording
from mien.series.studies.study_table import StudyRow

# Ids are in one place if their usual centres are within this many face widths.
_SAME_PLACE_WIDTHS = 1.5
# Two ids may be one person if they share no more than this much of the briefer one's frames.
MOST_SHARED = 0.1
# Someone who is seen for less than this share of the most seen person's frames is taken for a passer-by.
_PASSER_BY_SHARE = 0.25


class Seat:
    """The ids that are taken to be one person. The first is the one that the others joined."""

    def __init__(self, person: Person) -> None:
        self.people = [person]
        self.slots = person.first + np.flatnonzero(person.found)  # those of the recording in which it is taken
        x, y, width, height = (person[name][person.found] for name in BOX.members)
        self.centre = complex(np.median(x + width / 2), np.median(y + height / 2))
        self.face_width = float(np.median(width))

    @property
    def face(self) -> int:
        return self.people[0].face

    def join(self, other: Seat) -> None:
        self.people += other.people
        self.slots = np.union1d(self.slots, other.slots)

    def frames_shared_with(self, other: Seat) -> int:
        if self.slots[0] > other.slots[-1] or other.slots[0] > self.slots[-1]:
            return 0
        return len(np.intersect1d(self.slots, other.slots, assume_unique=True))

    def is_never_beside(self, other: Seat) -> bool:
        return self.frames_shared_with(other) <= MOST_SHARED * min(len(self.slots), len(other.slots))

    def follows_or_precedes(self, other: Seat) -> bool:
        """Say whether one ends before the other begins. Ids that take turns, as in a call's speaker view, do not."""
        first, last = other.slots[[0, -1]]
        spans = [(one.first, one.first + len(one.rows) - 1) for one in self.people]
        overlap = sum(max(min(end, last) - max(start, first) + 1, 0) for start, end in spans)
        return bool(overlap <= MOST_SHARED * min(len(self.slots), len(other.slots)))

    def is_near(self, other: Seat, reach: float = 0.0) -> bool:
        return abs(self.centre - other.centre) <= max(reach, _SAME_PLACE_WIDTHS * self.face_width)


def ids_of_rows(
    recording: Recording, rows: Sequence[StudyRow], picture_width: float | None
) -> dict[StudyRow, list[Person]]:
    """Return the ids that each of a recording's rows means, which are none if that person was never seen.

    A row with no `face` gets whoever the other rows leave. If it names a participant, that must be one person.
    """
    if len(rows) == 1 and rows[0].face is None and (len(recording.people) < 2 or not _is_one_person(rows[0])):
        return {rows[0]: recording.people}
    free = sorted(map(Seat, recording.people), key=lambda seat: -len(seat.slots))
    named = {row: seat for row in rows for seat in free if seat.face == row.face}
    if sides := [row for row in rows if isinstance(row.face, str)]:
        taken = _seats_at_sides(recording, sides, picture_width)
        for row, seat in taken.items():
            _refuse_two_rows_for_one(row, seat, named)
        at_sides = {person.face for seat in taken.values() for person in seat.people}
        free = [seat for seat in free if seat.face not in at_sides]
    else:
        taken = {}
    free = [seat for seat in free if seat not in named.values()]
    free = _join(
        free, list(named.values()), lambda seat, other: seat.is_near(other) and seat.follows_or_precedes(other)
    )
    found = {row: seat.people for row, seat in (taken | named).items()}
    for row in rows:
        if row.face is None and free:
            seats = [_main_seat(recording, row, free)] if _is_one_person(row) else free
            found[row] = [person for seat in seats for person in seat.people]
    return {row: found.get(row, []) for row in rows}


def joined(people: Sequence[Person], recording: Recording) -> Person:
    """Return several ids as one person, under the id that was seen first."""
    if len(people) == 1:
        return people[0]
    first, stop = min(one.first for one in people), max(one.first + len(one.rows) for one in people)
    rows = np.full(stop - first, -1)
    by_frames_seen = sorted(people, key=lambda one: (one.found.sum(), one.face))
    for one in by_frames_seen:  # a frame that has two of the ids goes to the one that is seen more
        rows[one.first - first + np.flatnonzero(one.found)] = one.rows[one.found]
    face = min(people, key=lambda one: (one.first, one.face)).face
    start, end = recording.edges[first:stop], recording.edges[first + 1 : stop + 1]
    return replace(by_frames_seen[-1], face=face, start=start, end=end, rows=rows, first=first)


def _is_one_person(row: StudyRow) -> bool:
    return row.participant is not None and not row.is_excluded


def _join(free: list[Seat], seats: list[Seat], may_join: Callable[[Seat, Seat], bool]) -> list[Seat]:
    """Join each of the `free` ids to the nearest seat that it may join, and return those that found none."""
    left_over = []
    for other in free:
        if open_seats := [seat for seat in seats if may_join(seat, other)]:
            min(open_seats, key=lambda seat: abs(seat.centre - other.centre)).join(other)
        else:
            left_over.append(other)
    return left_over


def _main_seat(recording: Recording, row: StudyRow, free: list[Seat]) -> Seat:
    """Return the most seen person, with the ids before and after. Anyone else must be a mere passer-by."""
    main = free[0]
    others = _join(free[1:], [main], Seat.follows_or_precedes)
    if others and len(others[0].slots) >= _PASSER_BY_SHARE * len(main.slots):
        raise DataError(
            f"{row.origin}: {recording.source} shows the faces {main.face} and {others[0].face}, and nothing says "
            f"which is {row.participant}; give left, right or an id in a column 'face'"
        )
    return main


def _seats_at_sides(recording: Recording, rows: list[StudyRow], picture_width: float | None) -> dict[StudyRow, Seat]:
    """Return the seat of each row that says left or right: the outermost ones, passers-by aside."""
    seats = _seats_by_place(recording, rows[0])
    if not seats:
        return {}
    main = [seat for seat in seats if len(seat.slots) >= _PASSER_BY_SHARE * len(seats[0].slots)]
    at_side: dict[object, Seat]
    if len(main) == 1 and picture_width:
        # With no partner to compare with, a side is a half of the picture.
        at_side = {"left" if seat.centre.real < picture_width / 2 else "right": seat for seat in reversed(seats)}
    elif len(main) == 1 and len(rows) == 1:
        at_side = {rows[0].face: main[0]}
    elif len(seats) == 1:
        raise DataError(
            f"{rows[0].origin}: {recording.source} shows one person, and its table has no record to say which side "
            f"of the picture that is; give the id {main[0].face} under 'face'"
        )
    else:
        left, *_, right = sorted(seats[: max(len(main), 2)], key=lambda seat: seat.centre.real)
        if right.centre.real - left.centre.real < left.face_width / 2:
            raise DataError(
                f"{rows[0].origin}: the faces {left.face} and {right.face} of {recording.source} are not side by "
                "side; give an id under 'face'"
            )
        at_side = {"left": left, "right": right}
    return {row: at_side[row.face] for row in rows if row.face in at_side}


def _seats_by_place(recording: Recording, row: StudyRow) -> list[Seat]:
    """Return a seat for each place in which somebody was seen, the most seen first."""
    ids = sorted(map(Seat, recording.people), key=lambda seat: -len(seat.slots))
    if any(np.isnan(seat.centre) for seat in ids):
        raise DataError(f"{row.origin}: face is {row.face}, but the table of {recording.source} has lost its boxes")
    # Someone who comes back may sit anywhere in their own half of the space between the two who are most together.
    pair = max(combinations(ids[:8], 2), key=lambda pair: pair[0].frames_shared_with(pair[1]), default=None)
    reach = abs(pair[0].centre - pair[1].centre) / 2 if pair and not pair[0].is_never_beside(pair[1]) else 0.0
    seats: list[Seat] = []
    for other in ids:
        seats += _join([other], seats, lambda seat, one: seat.is_near(one, reach) and seat.is_never_beside(one))
    return sorted(seats, key=lambda seat: -len(seat.slots))


def _refuse_two_rows_for_one(row: StudyRow, seat: Seat, named: dict[StudyRow, Seat]) -> None:
    """An id that has a row of its own leaves the seat at a side, unless it is that seat's main id."""
    for other_row, other in named.items():
        if other.face == seat.face:
            raise DataError(f"{row.origin}: the face at the {row.face} is {seat.face}, which {other_row.origin} names")
        seat.people = [person for person in seat.people if person.face != other.face]
