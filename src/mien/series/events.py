"""Events in time: expressions, action units, blinks and hidden stretches. None spans a gap."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.geometry.landmarks import PARTS
from mien.results.schema import EYES_SHUT, HIDDEN_BELOW, PART_COLUMNS, PRESENT_FROM, Output
from mien.series.recordings import Person, runs
from mien.series.smoothing import smoothed, steady_classes
from mien.series.study import Study, Tables

# An event lasts from its first frame at the threshold to its last, through any dip that stays at or above this.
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


def find_events(table: Tables) -> pd.DataFrame:
    """A row for each event of each person in each video, by onset. `table` is a DataFrame, or tables and folders."""
    return events_in(Study(table))


def events_in(study: Study) -> pd.DataFrame:
    rows = [
        (recording.source, person.face, *event)
        for recording in study.recordings()
        for person in recording.people
        for event in events_of(person)
    ]
    events = pd.DataFrame(rows, columns=["source", "face", *Event._fields])
    kinds = {"face": int, "complete": bool, **dict.fromkeys(("source", "kind", "name", "side"), "string")}
    return events.astype({name: kinds.get(name, float) for name in events}).round(4)


def events_of(person: Person) -> list[Event]:
    events = [event for output in person.schema.of_kind("classes") for event in _classes(person, output)]
    events += _hidden_stretches(person)
    for output in person.schema.of_kind("action"):
        events += _eye_closures(person, output) if output.name == EYES_SHUT else _activations(person, output)
    return sorted(events, key=lambda event: event.onset)


def _classes(person: Person, output: Output) -> Iterator[Event]:
    path, confidence = steady_classes(person, output), person.confidence(output)
    for number in np.unique(path[path >= 0]):
        name = output.members[number]
        probability = np.where(path >= 0, smoothed(person, output, name), np.nan)
        for start, stop in runs(path == number):
            yield _event(output.name, name, person, start, stop, probability, confidence)


def _activations(person: Person, output: Output, shortest: float = MIN_EVENT_SECONDS) -> Iterator[Event]:
    unit, confidence = output.name, person.confidence(output)
    probability, intensity, right, left = (
        smoothed(person, output, unit + role) for role in ("", "_intensity", "_right", "_left")
    )
    for start, stop in _stretches(person, probability, shortest):
        event, own = _event("action_unit", unit, person, start, stop, probability, confidence), slice(start, stop)
        if not np.isnan(intensity[own]).any():
            event = event._replace(
                apex=person.start[start + _summit(intensity[own])], peak_intensity=intensity[own].max()
            )
        yield event._replace(side=_side((left[own] - right[own])[probability[own] >= PRESENT_FROM]))


def _eye_closures(person: Person, output: Output) -> Iterator[Event]:
    closed = person.seen(output.name)
    for event in _activations(person, output, shortest=0):
        low, first, stop, high = np.searchsorted(
            person.start, [event.onset - _LID_SECONDS, event.onset, event.offset, event.offset + _LID_SECONDS]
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


def _hidden_stretches(person: Person) -> Iterator[Event]:
    for part, column in zip(PARTS, PART_COLUMNS, strict=True):
        confidence = person[column]
        for start, stop in runs(confidence < HIDDEN_BELOW):
            if person.end[stop - 1] - person.start[start] >= MIN_EVENT_SECONDS - _TICK_SECONDS:
                event = _event("hidden", part, person, start, stop, confidence, confidence)
                yield event._replace(apex=math.nan, peak=math.nan)


def _stretches(person: Person, probability: Array, shortest: float) -> Iterator[tuple[int, int]]:
    for start, stop in runs(probability >= HOLD_ABOVE):
        present = start + np.flatnonzero(probability[start:stop] >= PRESENT_FROM)
        if len(present) and person.durations[present].sum() >= shortest - _TICK_SECONDS:
            yield int(present[0]), int(present[-1]) + 1


def _event(kind: str, name: str, person: Person, start: int, stop: int, score: Array, confidence: Array) -> Event:
    onset, offset, apex = person.start[start], person.end[stop - 1], person.start[start + _summit(score[start:stop])]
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
