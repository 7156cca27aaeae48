"""Steadier scores over time. Frames count by their confidence, and nothing is carried across a gap."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.facs import SIDES
from mien.rest.scales import on_the_same_side
from mien.results.schema import PART_COLUMNS, PRESENT_FROM, Output
from mien.series.recordings import Person, recordings_from, runs
from mien.series.signals import gaussian, seconds_of
from mien.series.speech import is_of_speech, speaking
from mien.tables.columns import schema_of

# What a change of expression must gain, in log-likelihood times seconds. With the floor, it lets a clear
# expression through from about a quarter of a second, and one that leads by 60 to 40 from about two seconds.
SWITCH_COST = 0.4
_FLOOR = 0.03
_WAVERING_SECONDS = 0.3


def smooth(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with smoothed scores, and the `expression` that `find_events` gives each frame.

    The eyes' closure and opening are left as they are, so that no blink is erased. Stills are unchanged, and what was
    hidden is empty.
    """
    schema = schema_of(table)
    names = [name for output in schema.of_kind("classes", "action", "level") for name in output.scores]
    columns = {name: table[name].to_numpy(np.float32, na_value=np.nan, copy=True) for name in names}
    columns |= {output.name: table[output.name].to_numpy(object, copy=True) for output in schema.of_kind("classes")}
    for person in (person for recording in recordings_from([table]) for person in recording.people):
        found = person.found
        for output in schema.of_kind("classes", "action", "level"):
            for name in output.scores:
                columns[name][person.rows[found]] = smoothed(person, output, name)[found]
            if output.kind == "classes":
                path = steady_classes(person, output, speaking(person))[found]
                columns[output.name][person.rows[found]] = np.array([*output.members, None])[path]
    return table.assign(**columns)


def smoothed(person: Person, output: Output, name: str) -> Array:
    """One of an output's columns. An intensity stays at 1 or more exactly where its action is present."""
    values = person.seen(name)
    if not output.smoothing_seconds or name not in output.scores:
        return values
    values = gaussian(person, values, output.smoothing_seconds, person.confidence(output))
    for side in "", *(f"_{side}" for side in SIDES):
        if output.kind == "action" and name == output.roles.get(f"_intensity{side}"):
            return on_the_same_side(values, 1, smoothed(person, output, output.roles[side]) >= PRESENT_FROM)
    return values


def steady_classes(person: Person, output: Output, speech: Array) -> Array:
    """Each slot's class on the likeliest path, where every change has a cost; -1 where what was seen settles none.

    A class that only a shape of the mouth in `speech` brought gives way to the one before it.
    """
    probabilities = person.probabilities(output)
    is_settled = _is_settled(person, output, probabilities)
    # The tiny term decides for a lone frame, which has no duration.
    weights = np.nan_to_num(person.confidence(output), nan=1) * person.durations + 1e-9
    evidence = np.log(np.add(probabilities, _FLOOR, out=probabilities), out=probabilities)
    evidence *= weights[:, None]
    path = np.full(len(weights), -1)
    for start, stop in runs(is_settled):
        path[start:stop] = _likeliest_path(evidence[start:stop])
    at_rest = output.members.index("neutral") if "neutral" in output.members else None
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(path)) + 1).tolist(), len(path)]):
        before = path[start - 1] if start and path[start - 1] >= 0 else at_rest
        if path[start] >= 0 and before is not None and is_of_speech(person, speech, start, stop):
            path[start:stop] = before
    return path


def _is_settled(person: Person, output: Output, probabilities: Array) -> Array:
    """Under a cover the top probability wavers about its threshold, so a moment on either side of it does not count."""
    is_settled = output.top_class(probabilities, np.column_stack([person[name] for name in PART_COLUMNS])) >= 0
    is_doubtful = ~is_settled & ~np.isnan(probabilities[:, 0])
    for start, stop in runs(is_doubtful):
        is_inside = start > 0 and stop < len(is_settled) and is_settled[start - 1] and is_settled[stop]
        is_settled[start:stop] = is_inside and seconds_of(person, start, stop) < _WAVERING_SECONDS
    for start, stop in runs(is_settled):
        if is_doubtful[max(start - 1, 0) : stop + 1].any() and seconds_of(person, start, stop) < _WAVERING_SECONDS:
            is_settled[start:stop] = False
    return is_settled


def _likeliest_path(evidence: Array) -> list[int]:
    """Viterbi's algorithm over (n, n_classes), with one cost for any change."""
    totals = np.empty_like(evidence)
    total = np.zeros(evidence.shape[1])
    for step, gain in enumerate(evidence):
        total = totals[step] = np.maximum(total, max(total.tolist()) - SWITCH_COST) + gain
    leaders = totals.argmax(axis=1).tolist()
    is_worth_staying = totals >= totals.max(axis=1, keepdims=True) - SWITCH_COST
    path: list[int] = leaders[-1:]
    for step in range(len(evidence) - 2, -1, -1):
        path.append(path[-1] if is_worth_staying[step, path[-1]] else leaders[step])
    return path[::-1]
