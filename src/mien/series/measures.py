"""A recording with the user's scores, combinations and events as further columns, for whatever reads time series."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from mien.arrays import Array
from mien.results.schema import Output, Schema
from mien.series.behaviour import Behaviour, event_measures
from mien.series.recordings import Person, Recording
from mien.series.rules import Rules


def with_measures(recording: Recording, rules: Rules) -> Recording:
    """Return the recording with a column, and an output of the kind `level`, for each further measure.

    | Measure | Value in a frame |
    |---|---|
    | a score | its formula |
    | a combination | the probability of its weakest unit |
    | `blink`, `speech` and the other `EVENT_MEASURES` | 1 during the event, and 0 at other times |

    Each is NaN where it was hidden, and is worked out only when it is read. With `rules.without_speech`, whatever is
    read from the mouth is NaN too while the person speaks. Events are found from the recording as it was given, so
    pass that one to `events_of`. Rules that the recording cannot answer raise an error that names it.
    """
    rules.check(recording.schema, recording.source)
    added = [Output(name, "level", range=None) for name in rules.scores]
    added += [Output(name, "level") for name in (*rules.combinations, *event_measures(recording.schema, rules))]
    schema = Schema((*recording.schema.outputs, *added))

    def measured(person: Person) -> Person:
        behaviour = Behaviour(person, rules, recording.source)
        names = [output.name for output in added]
        if rules.without_speech:
            names += [name for name in person.schema.columns if name in behaviour.disturbed_by_speech]
        columns = {name: partial(_in_found_frames, behaviour, name) for name in names}
        return replace(person, columns={**person.columns, **columns}, schema=schema)

    return replace(recording, people=list(map(measured, recording.people)), schema=schema)


def _in_found_frames(behaviour: Behaviour, name: str, _rows: Array) -> Array:
    """Read a measure as a `Person` reads a column: always for the rows in which that person was found."""
    return np.asarray(behaviour.values(name)[behaviour.person.found])
