"""Steadier scores over time. Frames count by their confidence, and nothing is carried across a gap."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.batch.job import check_stretch
from mien.series.baseline import EYES_CLOSED, Baseline, classes_in, lacking_message, on_the_same_side, units_in
from mien.series.recordings import Track, recordings_in, runs

# Standard deviations of a Gaussian window.
UNIT_SECONDS = 0.06
EXPRESSION_SECONDS = 0.15
# What a change of expression must gain, in log-likelihood times seconds. With the floor, it lets a clear
# expression through from about a quarter of a second, and one that leads by 60 to 40 from about two seconds.
SWITCH_COST = 0.4
_FLOOR = 0.03
UNIT_SUFFIXES = ("", "_intensity", "_right", "_left")


def smooth(table: pd.DataFrame) -> pd.DataFrame:
    """The table with smoothed scores, and the `expression` that `find_events` gives each frame.

    Eye closure is left as it is, so that no blink is erased. Stills are unchanged, and what was hidden is empty.
    """
    scores = [*classes_in(table), *(unit + suffix for unit in units_in(table) for suffix in UNIT_SUFFIXES)]
    columns = {name: table[name].to_numpy(np.float32, copy=True) for name in scores if name in table}
    expressions = table["expression"].to_numpy(object, copy=True)
    for recording in recordings_in(table):
        for track in recording.tracks:
            found = track.rows >= 0
            smoothed = dict(zip(track.classes, smooth_probabilities(track).T, strict=True))
            for unit in track.units:
                smoothed |= zip((unit + suffix for suffix in UNIT_SUFFIXES), smooth_unit(track, unit).T, strict=True)
            for name in columns:
                columns[name][track.rows[found]] = smoothed[name][found]
            expressions[track.rows[found]] = np.array([*track.classes, None])[steady_expressions(track)[found]]
    return table.assign(**columns, expression=expressions)


def apply_baseline(
    table: pd.DataFrame, stretch: tuple[float, float], warn: Callable[[str], None] = warnings.warn
) -> pd.DataFrame:
    """What `mien analyze --baseline` gives, from a table that was made without it."""
    check_stretch(stretch)
    names = list(table.select_dtypes("number"))
    values = table[names].to_numpy(np.float32, na_value=np.nan, copy=True)
    times, faces = table["time"].to_numpy(float), table["face"].to_numpy(int, na_value=-1)
    for source, rows in table.groupby("source", sort=False).indices.items():
        at_rest = rows[(times[rows] >= stretch[0]) & (times[rows] < stretch[1])]
        baseline = Baseline(names, faces[at_rest], values[at_rest])
        values[rows] = baseline(faces[rows], values[rows])
        if baseline.lacking:
            warn(lacking_message(str(source), baseline.lacking))
    classes = classes_in(names)
    scores = {*classes, *(unit + suffix for unit in units_in(names) for suffix in UNIT_SUFFIXES)}
    table = table.assign(**{name: values[:, place] for place, name in enumerate(names) if name in scores})
    return table.assign(expression=table[classes].dropna().idxmax(axis=1))


def smooth_probabilities(track: Track) -> Array:
    return _smoothed(track, track.probabilities(), track["expression_confidence"], EXPRESSION_SECONDS)


def smooth_unit(track: Track, unit: str) -> Array:
    """(n, 4): the probability, the intensity, and the probabilities on the right and the left."""
    values = track.unit(unit, UNIT_SUFFIXES)
    if unit != EYES_CLOSED:
        values = _smoothed(track, values, track[f"{unit}_confidence"], UNIT_SECONDS)
        values[:, 1] = on_the_same_side(values[:, 1], 1, values[:, 0] >= 0.5)
    return values


def steady_expressions(track: Track) -> Array:
    """Each slot's class on the likeliest path, where every change has a cost; -1 where too little was seen."""
    probabilities = track.probabilities()
    evidence = (
        np.log(probabilities + _FLOOR) * (np.nan_to_num(track["expression_confidence"]) * track.durations)[:, None]
    )
    path = np.full(len(evidence), -1)
    for start, stop in runs(~np.isnan(probabilities[:, 0])):
        # The tiny term decides for a lone frame, which has no duration.
        path[start:stop] = _likeliest_path(evidence[start:stop] + 1e-9 * probabilities[start:stop])
    return path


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


def _smoothed(track: Track, values: Array, confidence: Array, seconds: float) -> Array:
    """(n, m) values under a Gaussian window that stops wherever the first column is NaN."""
    stretch = np.isnan(values[:, 0]).cumsum()
    known = ~np.isnan(values)
    weights = known * np.nan_to_num(confidence, nan=1).clip(1e-3)[:, None]
    # Weighted sums and their weights side by side, with time along the rows, which is quickest.
    own = np.hstack([np.nan_to_num(values) * weights, weights]).T.copy()
    sums = own.copy()
    reach = math.floor(3 * seconds / max(float(np.median(track.durations)), 1e-3))
    for lag in range(1, min(reach + 1, len(values))):
        apart = (track.start[lag:] - track.start[:-lag]) / seconds
        window = np.exp(-0.5 * apart**2) * (stretch[lag:] == stretch[:-lag])
        sums[:, lag:] += window * own[:, :-lag]
        sums[:, :-lag] += window * own[:, lag:]
    totals, weights = np.split(sums.T, 2, axis=1)
    return np.asarray(np.divide(totals, weights, out=np.full_like(values, np.nan), where=known))
