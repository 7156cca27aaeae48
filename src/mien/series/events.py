"""Events in time: expressions, action units, blinks and hidden stretches. None spans a gap."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.geometry.landmarks import PARTS
from mien.results.schema import HIDDEN_BELOW
from mien.series.baseline import EYES_CLOSED
from mien.series.recordings import Track, recordings_in, runs
from mien.series.smoothing import smooth_probabilities, smooth_unit, steady_expressions

# An event lasts from its first frame at 0.5 to its last, through any dip that stays at or above this.
HOLD_ABOVE = 0.35
MIN_EVENT_SECONDS = 0.1
# Seconds rather than frames: phones lower their frame rate in dim light.
MAX_BLINK_SECONDS = 0.5
# How far a blink's probability must rise, and fall again, in the time that a lid takes to move.
BLINK_RISE = 0.3
_LID_SECONDS = 0.3
# The eyes of a blink may be caught a frame apart; a wink is held.
MIN_WINK_SECONDS = 0.14
# How much one side's mean probability must lead by, for an event to be on that side alone.
SIDE_LEAD = 0.25
_TICK_SECONDS = 1e-3


class Event(NamedTuple):
    kind: str  # expression, action_unit, blink, wink, closure or hidden
    name: str  # the class, the AU or the part
    onset: float  # seconds: the start of its first frame
    apex: float
    offset: float  # the end of its last frame
    duration: float
    peak: float  # the highest probability
    peak_intensity: float
    side: str | None  # left, right or both
    confidence: float  # the mean
    complete: bool  # its onset and its offset were both seen


def find_events(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each event of each person in each video of a results table, by onset."""
    rows = [
        (recording.source, track.face, *event)
        for recording in recordings_in(table)
        for track in recording.tracks
        for event in events_of(track, steady_expressions(track))
    ]
    events = pd.DataFrame(rows, columns=["source", "face", *Event._fields])
    kinds = {"face": int, "complete": bool, **dict.fromkeys(("source", "kind", "name", "side"), "string")}
    return events.astype({name: kinds.get(name, float) for name in events}).round(4)


def events_of(track: Track, expressions: Array) -> list[Event]:
    """`expressions` is from `steady_expressions`."""
    events = [*_expressions(track, expressions), *_hidden_stretches(track)]
    for unit in track.units:
        events += _eye_closures(track) if unit == EYES_CLOSED else _activations(track, unit)
    return sorted(events, key=lambda event: event.onset)


def _expressions(track: Track, path: Array) -> Iterator[Event]:
    probabilities, confidence = smooth_probabilities(track), track["expression_confidence"]
    for number, name in enumerate(track.classes):
        for start, stop in runs(path == number):
            yield _event("expression", name, track, start, stop, probabilities[:, number], confidence)


def _activations(track: Track, unit: str) -> Iterator[Event]:
    values, confidence = smooth_unit(track, unit), track[f"{unit}_confidence"]
    shortest = 0 if unit == EYES_CLOSED else MIN_EVENT_SECONDS
    for start, stop in _stretches(track, values[:, 0], shortest):
        event = _event("action_unit", unit, track, start, stop, values[:, 0], confidence)
        probability, intensity, right, left = values[start:stop].T
        if not np.isnan(intensity).any():
            event = event._replace(apex=track.start[start + _summit(intensity)], peak_intensity=intensity.max())
        yield event._replace(side=_side((left - right)[probability >= 0.5]))


def _eye_closures(track: Track) -> Iterator[Event]:
    closed = track.unit(EYES_CLOSED)[:, 0]
    for event in _activations(track, EYES_CLOSED):
        low, first, stop, high = np.searchsorted(
            track.start, [event.onset - _LID_SECONDS, event.onset, event.offset, event.offset + _LID_SECONDS]
        )
        sides = closed[max(min(low, first - 1), 0) : first], closed[stop : max(high, stop + 1)]
        # Narrowed eyes hover about 0.5; the eyes of a blink are open before it and after it.
        is_between_open_eyes = all((side <= event.peak - BLINK_RISE).any() for side in sides)
        if event.side in ("left", "right") and event.duration >= MIN_WINK_SECONDS:
            yield event._replace(kind="wink")
        elif event.duration > MAX_BLINK_SECONDS + _TICK_SECONDS:
            yield event._replace(kind="closure")
        elif event.complete and is_between_open_eyes:  # one that touches a gap may have been of any length
            yield event._replace(kind="blink")


def _hidden_stretches(track: Track) -> Iterator[Event]:
    for part in PARTS:
        confidence = track[f"confidence_{part}"]
        for start, stop in runs(confidence < HIDDEN_BELOW):
            if track.end[stop - 1] - track.start[start] >= MIN_EVENT_SECONDS - _TICK_SECONDS:
                event = _event("hidden", part, track, start, stop, confidence, confidence)
                yield event._replace(apex=math.nan, peak=math.nan)


def _stretches(track: Track, probability: Array, shortest: float) -> Iterator[tuple[int, int]]:
    for start, stop in runs(probability >= HOLD_ABOVE):
        present = start + np.flatnonzero(probability[start:stop] >= 0.5)
        if len(present) and track.durations[present].sum() >= shortest - _TICK_SECONDS:
            yield int(present[0]), int(present[-1]) + 1


def _event(kind: str, name: str, track: Track, start: int, stop: int, score: Array, confidence: Array) -> Event:
    onset, offset, apex = track.start[start], track.end[stop - 1], track.start[start + _summit(score[start:stop])]
    is_complete = start > 0 and stop < len(score) and not math.isnan(score[start - 1] + score[stop])
    peak, seen = score[start:stop].max(), confidence[start:stop].mean()
    return Event(kind, name, onset, apex, offset, offset - onset, peak, math.nan, None, seen, is_complete)


def _summit(values: Array) -> int:
    """The first frame at the top, to the table's precision."""
    return int(np.argmax(values >= values.max() - 1e-4))


def _side(lead_of_left: Array) -> str | None:
    """None where the sides are not measured, or were not both in view for at least half of the event."""
    known = lead_of_left[~np.isnan(lead_of_left)]
    if 2 * len(known) < len(lead_of_left):
        return None
    lead = known.mean()
    return "both" if abs(lead) < SIDE_LEAD else "left" if lead > 0 else "right"
