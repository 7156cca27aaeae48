"""What the rules share: smoothing one series, its stretches above a threshold, and its quick movements."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.series.recordings import Person, run_edges, runs

# A stretch lasts from its first frame at the threshold to its last, through any dip that keeps this share of it.
HOLD_SHARE = 0.7
# Times are rounded, so that three frames at 30 a second may fall short of 0.1 s by this much.
TICK_SECONDS = 1e-3


class Stroke(NamedTuple):
    """A movement in one direction, from one slot to a later one."""

    first: int
    last: int
    size: float  # signed


def gaussian(person: Person, values: Array, seconds: float, confidence: Array | float = 1.0) -> Array:
    """(n,) values under a Gaussian window that stops wherever they are NaN."""
    known = ~np.isnan(values)
    stretch = (~known).cumsum()
    weights = known * np.where(np.isnan(confidence), 1, np.maximum(confidence, 1e-3))
    own = np.array([np.where(known, values, 0) * weights, weights])
    sums, times = own.copy(), person.start
    reach = math.floor(3 * seconds / max(person.frame_seconds, TICK_SECONDS))
    for lag in range(1, min(reach + 1, len(values))):
        window = np.exp(np.square(times[lag:] - times[:-lag]) * (-0.5 / seconds**2))
        if stretch[-1]:
            window *= stretch[lag:] == stretch[:-lag]
        sums[:, lag:] += window * own[:, :-lag]
        sums[:, :-lag] += window * own[:, lag:]
    return np.asarray(np.divide(sums[0], sums[1], out=np.full_like(values, np.nan), where=known))


def seconds_of(person: Person, start: int, stop: int) -> float:
    """How long some slots last, and a tick."""
    return float(person.end[stop - 1] - person.start[start] + TICK_SECONDS)


def stretches(person: Person, score: Array, threshold: float, shortest: float) -> Iterator[tuple[int, int]]:
    """The start and stop of each stretch in which a score is at the threshold for `shortest` seconds in all."""
    for start, stop in runs(score >= threshold - (1 - HOLD_SHARE) * abs(threshold)):
        present = start + np.flatnonzero(score[start:stop] >= threshold)
        if len(present) and person.durations[present].sum() >= shortest - TICK_SECONDS:
            yield int(present[0]), int(present[-1]) + 1


def strokes(person: Person, values: Array, *, slowest: float, smallest: float, longest: float) -> list[Stroke]:
    """Each run of steps one way, at `slowest` a second or faster, that goes `smallest` within `longest` seconds."""
    speed = np.diff(values) / np.maximum(person.durations[:-1], TICK_SECONDS)
    found: list[Stroke] = []
    for is_moving in speed >= slowest, speed <= -slowest:
        first, last = run_edges(is_moving).reshape(-1, 2).T
        size = values[last] - values[first]
        kept = (np.abs(size) >= smallest) & (person.start[last] - person.start[first] <= longest)
        found += map(Stroke, first[kept].tolist(), last[kept].tolist(), size[kept].tolist())
    return sorted(found)


def bouts(person: Person, values: Array, moves: list[Stroke], pause: float) -> list[list[Stroke]]:
    """Strokes that follow each other within `pause` seconds, with no gap between."""
    groups: list[list[Stroke]] = []
    gaps_before = np.append(0, np.isnan(values).cumsum())
    for move in moves:
        rest = groups[-1][-1].last if groups else 0
        is_soon = person.start[move.first] - person.start[rest] <= pause + TICK_SECONDS
        if groups and is_soon and gaps_before[move.first] <= gaps_before[rest]:
            groups[-1].append(move)
        else:
            groups.append([move])
    return groups


def turns_in(moves: list[Stroke]) -> int:
    return sum(one.size * other.size < 0 for one, other in pairwise(moves))


def sampled(person: Person, values: Array, times: Array) -> Array:
    """A series at any times, on a straight line between frames. NaN within a frame that is NaN, or outside all."""
    slots = np.searchsorted(person.start, times + TICK_SECONDS / 10, "right") - 1
    here, ahead = slots.clip(0), (slots + 1).clip(0, len(values) - 1)
    is_inside = (slots >= 0) & (times + TICK_SECONDS / 10 < person.end[here])
    part = ((times - person.start[here]) / np.maximum(person.durations[here], TICK_SECONDS)).clip(0, 1)
    return np.where(is_inside, values[here] + part * np.nan_to_num(values[ahead] - values[here]), np.nan)
