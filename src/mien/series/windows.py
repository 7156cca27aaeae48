"""Sums over windows of time, who is in each, and the choice of measures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mien.arrays import Array
from mien.errors import UsageError
from mien.facs import SIDES
from mien.results.schema import Schema
from mien.series.recordings import Person, Recording
from mien.series.rules import EVENT_MEASURES
from mien.spreadsheets.headers import name_key

# Less visible time than this, in seconds, is only an error of rounding.
NOTHING_SEEN = 1e-5


class Windows:
    """Sums and means of one person's series over windows of time, whose `bounds` are (n_windows, 2) seconds.

    Each frame counts by how much of it lies in a window. The cost grows with frames plus windows, not their product.
    """

    def __init__(self, person: Person, bounds: Array) -> None:
        self._durations, self._bounds = person.durations, bounds.T
        self._edges = np.append(person.start, person.end[-1])

    def total(self, values: Array) -> Array:
        """Return the integral of the values over each window. For a mask, that is the seconds in which it holds."""
        so_far = np.zeros(len(self._edges))
        np.multiply(values, self._durations, out=so_far[1:])
        at_bounds = np.interp(self._bounds, self._edges, so_far.cumsum(out=so_far))
        return np.asarray(at_bounds[1] - at_bounds[0])

    def mean(self, values: Array, visible: Array | bool = True) -> Array:
        """Return each window's mean over the frames that are `visible` and not NaN, or NaN if it has none."""
        visible = visible & ~np.isnan(values)
        return per_second(self.total(np.where(visible, values, 0)), self.total(visible))

    def sum_at(self, times: Array, values: Array) -> Array:
        """Return, for each window, the sum of the values whose `times` lie in it. The times must be sorted."""
        starts, ends = np.append(0, values.cumsum())[times.searchsorted(self._bounds)]
        return np.asarray(ends - starts)


def per_second(total: Array, seconds: Array) -> Array:
    """Divide by visible time, with NaN where there was none."""
    return np.asarray(total / np.where(seconds > NOTHING_SEEN, seconds, np.nan))


def people_in(recording: Recording, bounds: Array, faces: Array) -> Iterator[tuple[Person, Array]]:
    """Yield each person with the numbers of their windows: those that name them, or in which they were seen.

    `faces` gives the id that each window is for, or NaN for everyone in view. A video's only person gets all of those.
    """
    for person in recording.people:
        is_theirs = faces == person.face
        is_open = np.isnan(faces)
        if len(recording.people) > 1:
            is_open &= (bounds[:, 0] < person.end[-1]) & (bounds[:, 1] > person.start[0])
            is_open[is_open] = Windows(person, bounds[is_open]).total(person.found) > NOTHING_SEEN
        if len(numbers := np.flatnonzero(is_theirs | is_open)):
            yield person, numbers


def measures_in(schema: Schema, asked: str | Iterable[str] | None = None) -> list[str]:
    """Return the columns that were `asked` for, in any spelling.

    By default they are all scores but the sides', and none of the `EVENT_MEASURES`.
    """
    outputs = schema.of_kind("classes", "action", "level")
    if not asked:
        usual = [one for one in outputs if one.name not in EVENT_MEASURES]
        return [name for one in usual for name in one.members or one.scores[: 1 + one.graded]]
    exact = [name for output in outputs for name in output.scores]
    known = {name_key(name): name for name in reversed(exact)}
    names = listed_names(asked)
    if unknown := [name for name in names if name_key(name) not in known]:
        offered = [*measures_in(schema), *(name for name in EVENT_MEASURES if name in schema.by_name)]
        raise UsageError(f"the results have no measure {unknown[0]!r}; they have {', '.join(offered)}")
    return list(dict.fromkeys(name if name in exact else known[name_key(name)] for name in names))


def listed_names(names: str | Iterable[str]) -> list[str]:
    """Return names that were given either as a list or as one text with commas between them."""
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)


def why_empty(person: Person, names: Sequence[str], start: float, end: float) -> str | None:
    """Say why these measures have no value from `start` to `end` seconds. None means that the person was not there."""
    frames = person.found & (person.end > start + NOTHING_SEEN) & (person.start < end - NOTHING_SEEN)
    if not frames.any():
        return None
    what = f"{names[0]} is" if len(names) == 1 else "the measures are"
    for output in person.schema.outputs:
        for name in set(output.scores).intersection(names):
            confidence = person.confidence(output)[frames]
            is_one_side = name.endswith(SIDES) and np.isfinite(person[output.name][frames]).any()
            if (confidence < output.seen_from).any() or is_one_side:
                return f"{what} hidden"
    if any(one.name in names and one.kind == "level" and one.range is None for one in person.schema.outputs):
        return f"{what} empty: a term of the formula is hidden or empty, or it divides by zero"
    return f"{what} not scored: either the model gives no such score, or the face is too small"
