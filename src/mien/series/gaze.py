"""Whether a person looks at the camera, in a given direction, or where they usually do."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from mien.arrays import Array
from mien.results.schema import GAZE, PRESENT_FROM
from mien.series.event import Event
from mien.series.eyes import MIN_CLOSURE_SECONDS
from mien.series.recordings import Person, runs
from mien.series.signals import TICK_SECONDS, gaussian, seconds_of

YAW, PITCH, EYE_CONTACT = GAZE
# A look is on a target within this angle, which is a little more than the gaze's own error.
TARGET_DEGREES = 10.0
MIN_LOOK_SECONDS = 0.2
_CELL_DEGREES = 2


def looking(person: Person, target: str | tuple[float, float], blinks: Iterable[Event]) -> Array:
    """(n,) a score that is at `PRESENT_FROM` or above while the person looks at the target; NaN where unknown.

    A blink does not end a look: the score is carried across it.
    """
    confidence, is_blinking = person.confidence(YAW), np.zeros(len(person.rows), bool)
    for blink in blinks:
        is_blinking[slice(*np.searchsorted(person.start, [blink.onset, blink.offset]))] = True

    def steady(name: str) -> Array:
        values = np.where(is_blinking, np.nan, person.seen(name))
        return gaussian(person, values, EYE_CONTACT.smoothing_seconds, confidence)

    if target == "camera":
        score = steady(EYE_CONTACT.name)
    else:
        directions = np.array([steady(YAW.name), steady(PITCH.name)])
        apart = _degrees_between(directions, _usual(directions) if isinstance(target, str) else np.array(target))
        score = PRESENT_FROM ** ((apart / TARGET_DEGREES) ** 2)
    for start, stop in runs(np.isnan(score)):
        is_brief = (
            seconds_of(person, start, stop) <= MIN_CLOSURE_SECONDS + 2 * TICK_SECONDS or is_blinking[start:stop].all()
        )
        if start > 0 and stop < len(score) and is_brief and (confidence[start:stop] >= YAW.seen_from).all():
            score[start:stop] = np.linspace(score[start - 1], score[stop], stop - start + 2)[1:-1]
    return score


def _usual(directions: Array) -> Array:
    """The middle of the densest cluster. A mean or a median would lie between a partner and a notepad."""
    from scipy.ndimage import gaussian_filter

    known = directions[:, ~np.isnan(directions).any(axis=0)].clip(-90, 90)
    if not known.size:
        return np.full(2, np.nan)
    edges = np.arange(-90, 91, _CELL_DEGREES)
    density = gaussian_filter(np.histogram2d(known[0], known[1], [edges, edges])[0], TARGET_DEGREES / 2 / _CELL_DEGREES)
    top = edges[np.array(np.unravel_index(density.argmax(), density.shape))] + _CELL_DEGREES / 2
    apart = _degrees_between(known, top)
    return np.asarray(np.median(known[:, apart <= max(TARGET_DEGREES, apart.min())], axis=1))


def _degrees_between(directions: Array, target: Array) -> Array:
    (yaw, pitch), (target_yaw, target_pitch) = np.radians(directions), np.radians(target)
    cosine = np.sin(pitch) * np.sin(target_pitch) + np.cos(pitch) * np.cos(target_pitch) * np.cos(yaw - target_yaw)
    return np.asarray(np.degrees(np.arccos(cosine.clip(-1, 1))))
