"""One input's baseline: learn each person's rest from its rows, and then give those rows against it."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from mien.arrays import Array
from mien.record import Rest
from mien.rest.calm import CalmFrames
from mien.rest.choice import AUTO, BaselineChoice
from mien.rest.scales import intensity_at
from mien.rest.shifting import HIGHEST_REST, Shifter
from mien.results.schema import BOX


class Baseline:
    """Give `observe` all the rows of one input, in order and in any pieces. `apply` then gives them against the rest.

    Rows are three arrays: (n,) seconds, which are NaN for a still; (n,) ids, which are negative or NaN for no face; and
    (n, len(schema.columns)) scores. `recorded_rest` holds the scores that go with a path as the `choice`.
    """

    def __init__(
        self, shifter: Shifter, choice: BaselineChoice, recorded_rest: Mapping[str, float] | None = None
    ) -> None:
        self._shifter, self._choice, self._recorded_rest = shifter, choice, recorded_rest
        self._calm: dict[int, CalmFrames] = defaultdict(lambda: CalmFrames(len(shifter.units)))
        self._in_stretch: dict[int, list[Array]] = defaultdict(list)
        self._lead: Counter[int] = Counter()  # frames as the largest face, less those as a smaller one
        self._rests: dict[int, Array] = {}  # resting levels if automatic, and otherwise rows of scores
        self._lacking: set[int] = set()  # the faces that lost a score for want of a rest

    def observe(self, times: Array, faces: Array, values: Array) -> None:
        if isinstance(self._choice, Path):
            self._count_largest(times, faces, values)
        for face, rows in self._people(times, faces):
            if isinstance(self._choice, tuple):
                start, end = self._choice
                if len(at_rest := rows[(start <= times[rows]) & (times[rows] < end)]):
                    self._in_stretch[face].append(values[at_rest])
            elif self._choice == AUTO:
                self._calm[face].add(times[rows], self._shifter.levels(values[rows]))

    def update(self) -> None:
        """Let what has been observed since `apply` was first called count too, as a live view must."""
        self._rests.clear()

    def apply(self, times: Array, faces: Array, values: Array) -> Array:
        """Return the scores against each person's rest. With a given rest, one that it lacks becomes empty."""
        result = values.astype(np.float32)
        for face, rows in self._people(times, faces):
            if self._choice == AUTO:
                result[rows] = self._shifter.shifted(values[rows], self._shifter.shifts(self._rest_of(face)))
            else:
                is_video = not np.isnan(times[rows[0]])
                result[rows] = self._shifter.less_given_rest(values[rows], self._rest_of(face), is_video=is_video)
                if (np.isnan(result[rows]) & ~np.isnan(values[rows])).any():
                    self._lacking.add(face)
        return result

    def rests(self) -> list[Rest]:
        """Return the rest of each person who has one."""
        shifter, rests = self._shifter, []
        for face in sorted({*self._calm, *self._in_stretch, *+self._lead}):
            rest, shifts = self._rest_of(face), {}
            if self._choice == AUTO:
                shifts = dict(zip(shifter.names, shifter.shifts(rest).tolist(), strict=True))
            else:
                rest = shifter.levels(rest[None])[0]
            seen = resting_intensities(shifter, rest, is_automatic=self._choice == AUTO)
            rests.append(Rest(face=face, intensity=seen, shift=shifts))
        return rests

    def warning(self, source: str) -> str | None:
        """Return a line that says which people lost scores and why, once every row has been through `apply`."""
        if not self._lacking:
            return None
        lacking = f"face {', '.join(map(str, sorted(self._lacking)))}"
        if isinstance(self._choice, tuple):
            cause = f"{lacking} was not wholly seen in the baseline stretch"
            cause += "" if self._in_stretch else " (no frame from {:g} to {:g} s has a face)".format(*self._choice)
        elif others := sorted(self._lacking - set(+self._lead)):
            cause = f"{self._choice} is the rest of the largest face, and not of face {', '.join(map(str, others))}"
            cause += " (--area picks a person)"
        else:
            cause = f"the face in {self._choice} was not wholly seen"
        return f"{source}: {cause}, so scores with no baseline are empty"

    def _people(self, times: Array, faces: Array) -> Iterator[tuple[int, Array]]:
        """Yield each id that has a baseline, with its rows. Stills have one only in a separate recording."""
        has_baseline = (faces >= 0) & (isinstance(self._choice, Path) | ~np.isnan(times))
        if self._choice is not None:
            for face in np.unique(faces[has_baseline]):
                yield int(face), np.flatnonzero(has_baseline & (faces == face))

    def _rest_of(self, face: int) -> Array:
        if face not in self._rests:
            if self._choice == AUTO:
                self._rests[face] = self._calm[face].rest()
            elif face in self._in_stretch:
                self._rests[face] = median_of(np.vstack(self._in_stretch[face]))
            else:
                known = self._recorded_rest if self._lead[face] > 0 and self._recorded_rest else {}
                self._rests[face] = np.array([known.get(name, np.nan) for name in self._shifter.schema.columns])
        return self._rests[face]

    def _count_largest(self, times: Array, faces: Array, values: Array) -> None:
        """A recording at rest is of one person. mien recognises nobody, so it takes that to be the largest face."""
        found = np.flatnonzero(faces >= 0)
        heights = values[found, self._shifter.schema.places[BOX.members[3]]]
        moments, which = np.unique(np.nan_to_num(times[found]), return_inverse=True)
        np.maximum.at(largest := np.zeros(len(moments)), which, heights)
        for face, is_largest in zip(faces[found].tolist(), (heights >= largest[which]).tolist(), strict=True):
            self._lead[int(face)] += 1 if is_largest else -1


def resting_intensities(shifter: Shifter, levels: Array, *, is_automatic: bool) -> dict[str, float]:
    """Return the intensity that is taken for rest, given the resting levels, for each action unit that has one."""
    if is_automatic:
        levels = np.where(shifter.has_automatic_rest, np.minimum(levels, HIGHEST_REST), np.nan)
    intensities = zip(shifter.units, intensity_at(levels).round(4).tolist(), strict=False)
    return {unit.name: intensity for unit, intensity in intensities if not np.isnan(intensity)}


def median_of(values: Array) -> Array:
    """Return the median of each column, passing over what is empty."""
    with warnings.catch_warnings(action="ignore"):  # about columns that are all NaN
        return np.asarray(np.nanmedian(values, axis=0))


def restored(shifter: Shifter, rests: list[Rest], faces: Array, values: Array) -> Array:
    """Return each frame's own scores, given rows from which these automatic rests were taken off."""
    result = values.astype(np.float32)
    for rest in rests:
        if (rows := faces == rest["face"]).any():
            result[rows] = shifter.shifted(values[rows], -np.array([rest["shift"][name] for name in shifter.names]))
    return result
