"""A recording's scores, made small for the report. pages/report.js unpacks them.

The bytes are gzip of: a uint32 length, that much JSON, and then for each person n + 1 int32 steps in milliseconds
between the edges of their n samples, 4 by n uint16 for the box, and a row of n uint8 for each class, unit and part.
"""

import gzip
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mien.arrays import Array
from mien.drawing.labels import unit_label
from mien.results.schema import HIDDEN_BELOW
from mien.series.events import events_of
from mien.series.recordings import Recording, Track
from mien.series.smoothing import steady_expressions
from mien.tables.layout import BOX_COLUMNS, PART_COLUMNS
from mien.views.checks import frames_with

# Scores are hundredths. These two codes are above them.
HIDDEN, ABSENT = 254, 255


def pack(recording: Recording, frames: int, max_samples: int, pictures: Mapping[int, str]) -> bytes:
    """Frames are averaged in groups if there would be over `max_samples`. Events keep their exact times."""
    group = max(math.ceil(sum(len(track.rows) for track in recording.tracks) / max_samples), 1)
    people, arrays = [], []
    for track in recording.tracks:
        steps, boxes, codes = _samples(track, group)
        about = {"id": track.face, "found": frames_with(track) / frames, "picture": pictures.get(track.face)}
        people.append({**about, "samples": codes.shape[1], "events": _events(track) if frames > 1 else []})
        arrays += [steps, boxes, codes]
    whole = np.nan_to_num([recording.start, recording.end]).round(3).tolist()
    header = json.dumps({"whole": whole, "people": people}, separators=(",", ":")).encode()
    parts = [len(header).to_bytes(4, "little"), header, *(array.tobytes() for array in arrays)]
    return gzip.compress(b"".join(parts), compresslevel=4, mtime=0)


def _samples(track: Track, group: int) -> Sequence[Array]:
    parts = np.array([track[name] for name in PART_COLUMNS])
    parts[parts < HIDDEN_BELOW] = np.nan
    scores = np.vstack([track.probabilities().T, *(track.unit(unit).T for unit in track.units), parts])
    firsts = np.arange(0, len(track.rows), group)
    seconds = np.maximum(track.durations, 1e-6)  # a photo has no duration

    def total(values: Array) -> Array:
        return np.add.reduceat(values * seconds, firsts, axis=-1)

    def mean(values: Array) -> Array:
        return np.asarray(total(np.nan_to_num(values)) / np.maximum(total(~np.isnan(values)), 1e-12))

    found = total(track.rows >= 0)
    # Rounded down, so that no score is carried over 0.5. The margin is for float32's error.
    codes = np.floor(mean(scores).clip(0, 1) * 100 + 1e-3).astype(np.uint8)
    codes[2 * total(~np.isnan(scores)) <= found] = HIDDEN
    codes[:, found <= total(track.rows < 0)] = ABSENT
    boxes = mean(np.array([track[name] for name in BOX_COLUMNS])).round().clip(0, 2**16 - 1).astype("<u2")
    milliseconds = np.rint(1000 * np.append(track.start[firsts], track.end[-1]))
    return np.diff(milliseconds, prepend=0).astype("<i4"), boxes, codes


def _events(track: Track) -> list[list[Any]]:
    events = []
    for event in events_of(track, steady_expressions(track)):
        names = {
            "expression": event.name,
            "action_unit": unit_label(event.name),
            "hidden": event.name.replace("_", " "),
        }
        numbers = [
            None if math.isnan(x) else round(float(x), 3) for x in (event.onset, event.apex, event.offset, event.peak)
        ]
        events.append([event.kind, names.get(event.kind, event.kind), event.side, *numbers])
    return events
