"""Quality checks for the report: what is wrong with a recording, and where to look first."""

from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.series.coverage import count_frames, is_hidden, is_too_small
from mien.series.recordings import Person, Recording, runs

# A recording is flagged once a problem affects this share of its frames.
FLAGGED_SHARE = 0.05
# Someone seen for less than this share of the most-seen person's frames is a passer-by, and is not checked.
_PASSER_BY_SHARE = 0.25
# How much each grave flag adds to a recording's `concern`. Every other flag adds 1 at most, so these sort first.
_GRAVE_FLAGS = {"unreadable": 60, "file replaced": 25, "cut short or damaged": 20, "no face": 10}


class Checks(NamedTuple):
    """One recording's row in the report. Each figure is of the person for whom it is worst, or None with nobody."""

    flags: list[tuple[str, bool]]  # each flag's words, and whether it is grave
    concern: float  # the higher, the sooner it needs a look
    lost: float | None = None  # the share of the frames without the person
    mouth: float | None = None  # the share of the person's frames in which the mouth was hidden
    eyes: float | None = None  # the same, for either eye
    width: float | None = None  # the face's median width, in pixels
    opening_face: int | None = None  # the id with the worst problem or, if there is none, the one that is seen most
    opening_time: float | None = None  # where the longest stretch of that problem begins


class _Problem(NamedTuple):
    share: float  # of the frames, from 0 to 1
    person: Person
    slots: Array  # (n,) bool: where it is, over the whole recording


def check_recording(recording: Recording, *, is_damaged: bool = False, is_replaced: bool = False) -> Checks:
    """Return a recording's flags and figures. `is_damaged` and `is_replaced` are what is known about its file."""
    is_readable = recording.n_frames > 0
    applies = (not is_readable, is_replaced, is_readable and is_damaged, is_readable and not recording.people)
    grave = [name for name, is_raised in zip(_GRAVE_FLAGS, applies, strict=True) if is_raised]
    flags, concern = [(name, True) for name in grave], sum(_GRAVE_FLAGS[name] for name in grave)
    if not recording.people:
        return Checks(flags, concern, lost=1.0 if is_readable else None)
    main = max(recording.people, key=count_frames)
    people = [person for person in recording.people if count_frames(person) >= _PASSER_BY_SHARE * count_frames(main)]
    by_person = [_problems(recording, person) for person in people]
    worst = {name: max((own[name] for own in by_person), key=lambda one: one.share) for name in by_person[0]}
    flagged = {name: problem for name, problem in worst.items() if round(problem.share, 6) >= FLAGGED_SHARE}
    opening = max(flagged.values(), key=lambda one: one.share, default=_Problem(0, main, np.zeros(0, bool)))
    start, _ = max(runs(opening.slots), key=lambda run: run[1] - run[0], default=(0, 0))
    return Checks(
        flags + [(name, False) for name in flagged],
        concern + sum(problem.share for problem in flagged.values()),
        lost=worst["face lost"].share,
        mouth=worst["mouth hidden"].share,
        eyes=worst["eyes hidden"].share,
        width=min(filter(None, map(_median_width, people)), default=None),
        opening_face=opening.person.face,
        opening_time=float(recording.edges[start]) if len(recording.frames) else None,
    )


def _problems(recording: Recording, person: Person) -> dict[str, _Problem]:
    """Return each problem that can be flagged, by the flag's words, however little of it this person has."""

    def over_recording(own: Array) -> Array:
        return np.pad(own, (person.first, max(len(recording.frames) - person.first - len(own), 0)))

    affected = {
        "mouth hidden": is_hidden(person, "mouth"),
        "eyes hidden": is_hidden(person, "right_eye", "left_eye"),
        "face too small": is_too_small(person),
    }
    is_lost = ~over_recording(person.found) & (recording.frames >= 0)
    return {"face lost": _Problem(1 - count_frames(person) / recording.n_frames, person, is_lost)} | {
        name: _Problem(float(slots[person.found].mean()), person, over_recording(slots))
        for name, slots in affected.items()
    }


def _median_width(person: Person) -> float | None:
    widths = person["box_width"]
    return float(np.median(widths[widths >= 0])) if (widths >= 0).any() else None
