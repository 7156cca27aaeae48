"""What needs a look first in a recording, and where."""

from functools import cache
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.facs import ACTION_UNITS
from mien.geometry.anatomy import unit_relevance
from mien.geometry.landmarks import PARTS
from mien.geometry.mesh import TRIANGLES
from mien.results.schema import HIDDEN_BELOW
from mien.series.recordings import Person, Recording, runs

# A recording is flagged from this share of its frames, and under this width of face.
FLAGGED_SHARE = 0.05
SMALL_FACE_PIXELS = 40
# Someone seen for less than this share of the most-seen person's frames is a passer-by, and is not checked.
_PASSER_BY_SHARE = 0.25
# These come before any sum of the other concerns, which are 1 at most each.
_UNREADABLE, _CUT_SHORT, _NO_FACE = 30, 20, 10


class Checks(NamedTuple):
    """Each figure is that of the person for whom it is worst; None where nobody was seen."""

    flags: list[tuple[str, bool]]  # the words, and whether it is grave
    concern: float  # higher needs a look sooner
    lost: float | None = None  # the share of the frames without the person
    mouth: float | None = None  # the share of the person's frames in which it was hidden
    eyes: float | None = None
    width: float | None = None  # the median, in pixels
    opening_face: int | None = None  # who has the worst trouble or, with none, who is seen most
    opening_time: float | None = None  # where the longest stretch of that trouble begins


class _Trouble(NamedTuple):
    amount: float  # 0 to 1
    person: Person
    slots: Array  # (n,) bool, over the whole recording


def frames_with(person: Person) -> int:
    return int(person.found.sum())


def measured_units(person: Person) -> list[str]:
    """A model leaves the units that it cannot measure without even a confidence."""
    units = person.schema.units
    return [unit for unit in units if not np.isnan(np.fmax(person[unit], person[f"{unit}_confidence"])).all()]


def check(recording: Recording, problem: str | None) -> Checks:
    """`problem` is what was wrong with the file."""
    if not recording.n_frames:
        return Checks([("unreadable", True)], _UNREADABLE)
    flags, concern = ([("cut short or damaged", True)], float(_CUT_SHORT)) if problem else ([], 0.0)
    if not recording.people:
        return Checks([*flags, ("no face", True)], concern + _NO_FACE, lost=1.0)
    main = max(recording.people, key=frames_with)
    people = [person for person in recording.people if frames_with(person) >= _PASSER_BY_SHARE * frames_with(main)]
    each = [_troubles(recording, person) for person in people]
    worst = {name: max((troubles[name] for troubles in each), key=lambda one: one.amount) for name in each[0]}
    flagged = {name: trouble for name, trouble in worst.items() if round(trouble.amount, 6) >= FLAGGED_SHARE}
    opening = max(flagged.values(), key=lambda one: one.amount, default=_Trouble(0, main, np.zeros(0, bool)))
    start, _ = max(runs(opening.slots), key=lambda run: run[1] - run[0], default=(0, 0))
    return Checks(
        flags + [(name, False) for name in flagged],
        concern + sum(trouble.amount for trouble in flagged.values()),
        lost=worst["face lost"].amount,
        mouth=worst["mouth hidden"].amount,
        eyes=worst["eyes hidden"].amount,
        width=min(filter(None, map(_width, people)), default=None),
        opening_face=opening.person.face,
        opening_time=float(recording.edges[start]) if len(recording.frames) else None,
    )


def _troubles(recording: Recording, person: Person) -> dict[str, _Trouble]:
    def placed(own: Array) -> Array:
        return np.pad(own, (person.first, max(len(recording.frames) - person.first - len(own), 0)))

    found, width = person.found, _width(person) or SMALL_FACE_PIXELS
    mouth, eyes = is_hidden(person, "mouth"), is_hidden(person, "right_eye", "left_eye")
    smallness = 1 - width / SMALL_FACE_PIXELS / 2 if width < SMALL_FACE_PIXELS else 0
    lost = 1 - frames_with(person) / recording.n_frames
    return {
        "face lost": _Trouble(lost, person, ~placed(found) & (recording.frames >= 0)),
        "mouth hidden": _Trouble(float(mouth[found].mean()), person, placed(mouth)),
        "eyes hidden": _Trouble(float(eyes[found].mean()), person, placed(eyes)),
        "face too small": _Trouble(smallness, person, placed(found)),
    }


def _width(person: Person) -> float | None:
    widths = person["box_width"]
    return float(np.median(widths[widths >= 0])) if (widths >= 0).any() else None


def is_hidden(person: Person, *parts: str) -> Array:
    """Some models lose a part's action units sooner than the part, and the figure must not understate that loss."""
    columns = [*(f"confidence_{part}" for part in parts), *(f"{unit}_confidence" for unit in _units_within(parts))]
    return np.asarray(np.any([person[column] < HIDDEN_BELOW for column in columns], axis=0))


@cache
def _units_within(parts: tuple[str, ...]) -> list[str]:
    outside = ~np.isin(TRIANGLES, np.concatenate([PARTS[part] for part in parts])).all(axis=1)
    return [unit for unit in ACTION_UNITS if not unit_relevance([unit])[0, outside].any()]
