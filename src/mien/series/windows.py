"""A person's series summed over windows of time, at a cost that grows with frames plus windows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from mien.arrays import Array
from mien.errors import UsageError
from mien.results.schema import Schema
from mien.series.recordings import Person, Recording
from mien.spreadsheets.headers import name_key

NOTHING_SEEN = 1e-5  # seconds


class Windows:
    """Each frame counts by how much of it lies in a window. `bounds` is (n, 2) seconds."""

    def __init__(self, person: Person, bounds: Array) -> None:
        self._durations, self._bounds = person.durations, bounds.T
        self._edges = np.append(person.start, person.end[-1])

    def total(self, values: Array) -> Array:
        """The integral over each window: for a mask, its seconds."""
        so_far = np.zeros(len(self._edges))
        np.multiply(values, self._durations, out=so_far[1:])
        at_bounds = np.interp(self._bounds, self._edges, so_far.cumsum(out=so_far))
        return np.asarray(at_bounds[1] - at_bounds[0])

    def mean(self, values: Array, visible: Array | bool = True) -> Array:
        visible = visible & ~np.isnan(values)
        return per_second(self.total(np.where(visible, values, 0)), self.total(visible))

    def sum_at(self, times: Array, values: Array) -> Array:
        """The sum of the values whose rising `times` are in each window."""
        starts, ends = np.append(0, values.cumsum())[times.searchsorted(self._bounds)]
        return np.asarray(ends - starts)


def per_second(total: Array, seconds: Array) -> Array:
    return np.asarray(total / np.where(seconds > NOTHING_SEEN, seconds, np.nan))


def people_in(recording: Recording, bounds: Array, faces: Array) -> Iterator[tuple[Person, Array]]:
    """Each person, with the numbers of the windows that they were seen in, or that can mean nobody else.

    `faces` gives the id that each window is for, or NaN for everyone in view.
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
    """The columns that were asked for or, if none were, every score but those of one side."""
    outputs = schema.of_kind("classes", "action", "level")
    if not asked:
        return [name for one in outputs for name in one.members or one.scores[: 1 + one.graded]]
    known = {name_key(name): name for output in outputs for name in output.scores}
    names = asked.split(",") if isinstance(asked, str) else list(asked)
    if unknown := [name for name in names if name_key(name) not in known]:
        raise UsageError(f"the results have no measure {unknown[0]!r}; they have {', '.join(measures_in(schema))}")
    return list(dict.fromkeys(known[name_key(name)] for name in names))
