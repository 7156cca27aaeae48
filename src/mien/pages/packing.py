"""A recording's scores, packed into few bytes for the report. web/report/scores.js unpacks them.

The bytes are gzip of: a uint32 length, and that much JSON; for the n slots, n + 1 float64 steps between their edges in
microseconds, and n int32 steps between their frame numbers; and for each person a row of int16 codes for each column.
"""

import gzip
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mien.arrays import Array
from mien.drawing.colours import person_colour
from mien.drawing.labels import unit_label
from mien.results.lanes import decimals_for, lanes_of, words_for
from mien.results.schema import BOX, PART_COLUMNS, Schema
from mien.series.coverage import count_frames, is_hidden, is_too_small, measured_units
from mien.series.event import Event
from mien.series.events import events_of
from mien.series.measures import with_measures
from mien.series.recordings import Person, Recording
from mien.series.rules import Rules
from mien.series.studies.user_tables import plain_value

# A code is a score times a power of ten. These four are below any score's, and say why there is none.
# NOT_SCORED is for a part that was in view: the eyes were shut, say, or the person has no baseline.
NOT_SCORED, TOO_SMALL, HIDDEN, ABSENT = -32765, -32766, -32767, -32768
_USUAL_RULES = Rules()


def with_shown_measures(recording: Recording, rules: Rules) -> Recording:
    """Return the recording with the user's scores and combinations. Blinks and the like are shown as events only."""
    measured = with_measures(recording, rules)
    added = [measured.schema.by_name[name] for name in (*rules.scores, *rules.combinations)]
    schema = Schema((*recording.schema.outputs, *added))
    return replace(measured, people=[replace(person, schema=schema) for person in measured.people], schema=schema)


def describe_person(person: Person) -> str:
    """Return who someone is by the study table, as in "P01, group: pain, age: 41". Without one, it is empty."""
    values = {name: value for name, cell in person.labels.items() if (value := plain_value(cell)) != ""}
    return ", ".join(str(value) if name == "participant" else f"{name}: {value}" for name, value in values.items())


def pack(recording: Recording, max_samples: int, pictures: Mapping[int, str], rules: Rules = _USUAL_RULES) -> bytes:
    """Return a recording's scores and events in the format above. `pictures` holds a portrait's data URL by id.

    If there would be over `max_samples` of each score, they are averaged over groups of frames. Times stay exact.
    """
    shown = with_shown_measures(recording, rules) if recording.people else recording
    group = max(math.ceil(sum(len(person.rows) for person in recording.people) / max_samples), 1)
    decimals = _decimals(shown) if recording.people else {}
    is_video = len(recording.frames) > 0
    edges, numbers = (recording.edges, recording.frames) if is_video else (np.zeros(2), np.zeros(1))
    people = [
        {
            "id": person.face,
            "who": describe_person(person),
            "colour": person_colour(person.face),
            "found": count_frames(person) / recording.n_frames,
            "picture": pictures.get(person.face),
            "units": measured_units(person),
            "first": person.first,
            "slots": len(person.rows),
            "events": list(map(_event_as_json, events_of(person, rules))) if recording.n_frames > 1 else [],
        }
        for person in recording.people
    ]
    contents = {"slots": len(numbers), "group": group, "decimals": list(decimals.items()), "people": people}
    header = json.dumps(contents, separators=(",", ":")).encode()
    arrays = [np.diff(np.rint(1e6 * edges), prepend=0).astype("<f8"), np.diff(numbers, prepend=0).astype("<i4")]
    arrays += [codes for person in shown.people for codes in _codes(person, decimals, group)]
    parts = [len(header).to_bytes(4, "little"), header, *(array.tobytes() for array in arrays)]
    return gzip.compress(b"".join(parts), compresslevel=4, mtime=0)


def columns_packed(schema: Schema) -> list[str]:
    """Return the columns that the page gets, in the order of packing."""
    roles = [name for lane in lanes_of(schema) for name in (lane.column, lane.intensity, *lane.sides) if name]
    return [*BOX.members, *roles]


def _decimals(recording: Recording) -> dict[str, int]:
    """Return how many decimals each column keeps, in the order of packing."""
    decimals = dict.fromkeys(columns_packed(recording.schema), 2) | dict.fromkeys(BOX.members, 0)
    for lane in lanes_of(recording.schema):
        if lane.intensity:
            decimals[lane.intensity] = 1
        if lane.kind == "level":
            extremes = [np.fmax.reduce(np.abs(person[lane.column]), initial=0) for person in recording.people]
            decimals[lane.column] = decimals_for(max(*extremes, *map(abs, lane.range or (0,))))
    return decimals


def _codes(person: Person, decimals: Mapping[str, int], group: int) -> Iterator[Array]:
    """Yield each column's int16 codes: one for every `group` slots, from their mean weighted by time."""
    firsts = np.arange(0, len(person.rows), group)
    seconds = np.maximum(person.durations, 1e-6)  # a photo has no duration

    def total(amounts: Array) -> Array:
        return np.asarray(amounts * seconds) if group == 1 else np.add.reduceat(amounts * seconds, firsts)

    found, away = total(person.found), total(~person.found)
    is_small = 2 * total(is_too_small(person)) >= found
    # An action's or a class's score is rounded down, so as not to cross a threshold. The margin is for float32's error.
    rounded = {*BOX.members, *(level.name for level in person.schema.of_kind("level"))}
    outputs = {column: output for output in person.schema.outputs for column in output.columns}
    for column, places in decimals.items():
        values = person.seen(column)
        if column in PART_COLUMNS:
            values[is_hidden(person, column.removeprefix("confidence_"))] = np.nan
        seen = total(is_seen := ~np.isnan(values))
        means = total(np.where(is_seen, values, 0)) / np.maximum(seen, 1e-12) * 10.0**places
        codes = np.floor(means + (0.5 if column in rounded else 1e-3)).clip(NOT_SCORED + 1, -NOT_SCORED).astype("<i2")
        is_empty = 2 * seen <= found
        codes[is_empty] = HIDDEN
        if column not in PART_COLUMNS and is_empty.any():  # how much of a part is in view is known at any size
            is_in_view = person.confidence(outputs[column]) >= outputs[column].seen_from
            codes[is_empty & (2 * total(is_in_view & ~is_seen) > found - seen)] = NOT_SCORED
            codes[is_empty & is_small] = TOO_SMALL
        codes[found <= away] = ABSENT
        yield codes


def _event_as_json(event: Event) -> dict[str, Any]:
    labels = {"action_unit": unit_label(event.name), "hidden": f"hidden: {words_for(event.name)}"}
    # A blink's name, such as AU43, says where it was read from, which the reviewer need not know.
    is_named_by_kind = event.kind in ("blink", "wink", "closure") or event.kind == event.name
    kinds_with_plain_names = ("expression", "combination", "score")
    plain = event.name if event.kind in kinds_with_plain_names else f"{words_for(event.kind)}: {event.name}"
    numbers = {name: float(getattr(event, name)) for name in ("onset", "apex", "offset", "peak")}
    return {
        "kind": event.kind,
        "name": event.name,
        "label": words_for(event.kind) if is_named_by_kind else labels.get(event.kind, plain),
        "side": event.side,
        **{name: None if math.isnan(number) else round(number, 4) for name, number in numbers.items()},
    }
