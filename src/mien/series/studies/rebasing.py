"""One person's scores against another rest. Each output is worked out only when one of its columns is asked for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from mien.arrays import Array
from mien.rest.shifting import Shifter
from mien.results.schema import Output, Schema
from mien.series.recordings import Person

# The log-odds that are taken off each score, by its name.
Shifts = Mapping[str, float]
# Outputs are kept for reuse until they hold this many rows together, which is about 50 MB.
_ROWS_KEPT = 2_000_000


def rebased(
    person: Person, stored: Mapping[int, Shifts], new: Shifts, given_rest: Mapping[str, float] | None = None
) -> Person:
    """Return the person with each id's `stored` shifts put back, and the `new` ones taken off.

    A `given_rest`, which is a score for each column, is then taken off as `--baseline START:END` does.
    """
    own_rows = person.rows[person.found]

    def scores_at(output: Output, rows: Array) -> dict[str, Array]:
        shifter = shifter_of(person.schema, output)
        values = shifted_rows(person, shifter, rows, stored, new)
        if given_rest is not None:
            rest = np.array([given_rest.get(name, np.nan) for name in shifter.schema.columns])
            values = shifter.less_given_rest(values, rest, is_video=not np.isnan(person["time"]).all())
        return {name: values[:, shifter.schema.places[name]].copy() for name in output.scores}

    own_scores = lru_cache(max(_ROWS_KEPT // len(own_rows), 2))(partial(scores_at, rows=own_rows))

    def read(output: Output, name: str, rows: Array) -> Array:
        return (own_scores(output) if np.array_equal(rows, own_rows) else scores_at(output, rows))[name]

    readers = {
        name: partial(read, output, name)
        for output in person.schema.outputs
        if output.baseline or output.video_threshold
        for name in output.scores
        if name in person.columns
    }
    return replace(person, columns={**person.columns, **readers})


def shifted_rows(person: Person, shifter: Shifter, rows: Array, stored: Mapping[int, Shifts], new: Shifts) -> Array:
    """Return the shifter's columns at these rows of the person's table, with `new` shifts in place of `stored` ones."""
    values = np.full((len(rows), len(shifter.schema.columns)), np.nan, np.float32, order="F")
    for place, name in enumerate(shifter.schema.columns):
        if name in person.columns:
            values[:, place] = person.columns[name](rows)
    faces = person.columns["face"](rows)
    for face in np.unique(faces).tolist():
        old = stored.get(int(face), {})
        # One step for both shifts rounds the scores once, and costs half as much as two.
        change = np.array([new.get(name, 0) - old.get(name, 0) for name in shifter.names])
        if change.any():
            is_own = slice(None) if (faces == face).all() else faces == face
            values[is_own] = shifter.shifted(values[is_own], change)
    return values


@lru_cache(256)
def shifter_of(schema: Schema, only: Output | None = None) -> Shifter:
    """Return a shifter for all of a schema's scores or `only` for one output, with what says where they are hidden."""
    scores = (only,) if only else schema.of_kind("classes", "action", "level")
    needed = {name for output in scores for name in output.seen_by}
    return Shifter(Schema((*scores, *(one for one in schema.of_kind("visibility") if needed & set(one.columns)))))
