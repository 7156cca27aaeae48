"""One event, and what is measured of it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.series.recordings import Person

# The speed of an onset is taken between these shares of its rise, as its two ends are slow and blurred by smoothing.
_RISE_FROM, _RISE_TO = 0.2, 0.8


class Event(NamedTuple):
    """Something that a person did, or that hid them, from one moment to another. It is one row of `find_events`."""

    kind: str
    name: str  # the class, the AU, the part, the combination, the score or the gaze's target; or the kind again
    onset: float  # seconds: the start of its first frame
    apex: float
    offset: float  # the end of its last frame
    duration: float
    peak: float  # the highest score
    peak_intensity: float
    side: str | None  # left, right or both
    confidence: float  # the mean
    complete: bool  # its onset and its offset were both seen
    asymmetry: float = math.nan  # -1 for the right side alone, 1 for the left alone
    amplitude: float = math.nan  # degrees
    onset_speed: float = math.nan  # how much the intensity, or else the score, rose in a second


def event_over(kind: str, name: str, person: Person, start: int, stop: int, score: Array, confidence: Array) -> Event:
    """Return the event in the slots from `start` to `stop`. `score` is NaN wherever it could not have been seen."""
    onset, offset, apex = person.start[start], person.end[stop - 1], person.start[start + summit(score[start:stop])]
    is_complete = start > 0 and stop < len(score) and not math.isnan(score[start - 1] + score[stop])
    peak, seen = score[start:stop].max(), confidence[start:stop].mean()
    return Event(kind, name, onset, apex, offset, offset - onset, peak, math.nan, None, seen, is_complete)


def summit(values: Array) -> int:
    """Return the position of the first value that is the highest, to the table's precision."""
    return int(np.argmax(values >= values.max() - 1e-4))


def asymmetry(right: Array, left: Array) -> float:
    """Return (left - right) / (left + right) over an event, or NaN unless both sides were in view for half of it."""
    known = ~np.isnan(right + left)
    total = (left + right)[known].sum()
    return float((left - right)[known].sum() / total) if total > 0 and 2 * known.sum() >= len(known) else math.nan


def onset_speed(person: Person, score: Array, start: int, stop: int) -> float:
    """Return how much a score rose in a second, on its way to the peak of the event in these slots.

    The rise begins at the last low point before the event. The result is NaN if the event's start was not seen.
    """
    foot = start
    while foot > 0 and score[foot - 1] < score[foot]:
        foot -= 1
    rise = score[foot:stop] - score[foot]
    if start == 0 or math.isnan(score[start - 1]) or not (height := rise.max()) > 0:
        return math.nan

    def time_at(share: float, before: int) -> float:
        """Return when the rise passed this share of its height, between the frame `before` and the next."""
        return float(np.interp(share * height, rise[before : before + 2], person.start[foot + before :][:2]))

    high = int(np.argmax(rise >= _RISE_TO * height)) - 1
    low = int(np.flatnonzero(rise[: high + 1] < _RISE_FROM * height)[-1])
    seconds = time_at(_RISE_TO, high) - time_at(_RISE_FROM, low)
    return float((_RISE_TO - _RISE_FROM) * height / seconds) if seconds > 0 else math.nan
