"""Nods, shakes, and how fast the head moves."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from mien.arrays import Array
from mien.results.schema import PART_COLUMNS, POSE
from mien.series.event import Event, event_over
from mien.series.frame_rates import can_show
from mien.series.recordings import Person
from mien.series.signals import TICK_SECONDS, bouts, gaussian, strokes, turns_in

# Each gesture's angle, the other angle, and the turns of direction that it needs. A glance aside and back has one.
GESTURES = {"nod": ("pitch", "yaw", 1), "shake": ("yaw", "pitch", 2)}
SMOOTHING_SECONDS = 0.025
SLOWEST_DEGREES_A_SECOND, SMALLEST_DEGREES, LONGEST_SECONDS = 6.0, 3.0, 0.7  # of one swing
PAUSE_SECONDS, STILL_DEGREES_A_SECOND = 0.2, 2.0
# The head must travel this many times as far about the gesture's axis as about the other.
AXIS_LEAD = 1.5
# Speed is taken after more smoothing, or the landmarks' jitter would pass for movement.
SPEED_SMOOTHING_SECONDS = 0.08


def gestures(person: Person) -> Iterator[Event]:
    angles = {name: gaussian(person, _angle(person, name), SMOOTHING_SECONDS) for name in ("yaw", "pitch")}
    confidence = np.mean([person[name] for name in PART_COLUMNS], axis=0)
    for kind, (axis, other, turns) in GESTURES.items():
        if not can_show(person, kind):
            continue
        angle, raw = angles[axis], _angle(person, axis)
        moves = strokes(
            person, angle, slowest=SLOWEST_DEGREES_A_SECOND, smallest=SMALLEST_DEGREES, longest=LONGEST_SECONDS
        )
        for bout in bouts(person, angle, moves, PAUSE_SECONDS):
            along, across = (
                sum(abs(one[move.last] - one[move.first]) for move in bout) for one in (angle, angles[other])
            )
            if turns_in(bout) >= turns and along >= AXIS_LEAD * across:
                start, stop = _without_blur(
                    raw, bout[0].first, bout[-1].last, STILL_DEGREES_A_SECOND * person.frame_seconds
                )
                apex = person.start[start + np.abs(angle[start:stop] - angle[start]).argmax()]
                event = event_over(kind, kind, person, start, stop, angle, confidence)
                yield event._replace(apex=apex, peak=math.nan, amplitude=np.ptp(raw[start : stop + 1]))


def head_speed(person: Person) -> Array:
    """(n,) degrees a second, over all three angles, from each slot to the next."""
    steps = [
        np.diff(gaussian(person, _angle(person, angle.name), SPEED_SMOOTHING_SECONDS), append=np.nan) for angle in POSE
    ]
    return np.asarray(np.linalg.norm(steps, axis=0) / np.maximum(person.durations, TICK_SECONDS))


def _angle(person: Person, name: str) -> Array:
    """With no jump where a head that is upside down passes 180 degrees."""
    angle = person[name]
    known = ~np.isnan(angle)
    angle[known] = np.unwrap(angle[known], period=360)
    return angle


def _without_blur(angle: Array, first: int, last: int, still: float) -> tuple[int, int]:
    """Smoothing spreads a movement into the frames around it, in which the head was in truth still."""
    moving = np.flatnonzero(np.abs(np.diff(angle[first : last + 1])) > still)
    return (first + int(moving[0]), first + int(moving[-1]) + 1) if len(moving) else (first, last)
