"""How closely two people in one video move together, and who follows, beside what chance gives."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import fft
from scipy.ndimage import maximum_filter1d

from mien.arrays import Array
from mien.errors import DataError, UsageError
from mien.series.recordings import Person, Recording
from mien.series.signals import TICK_SECONDS, sampled
from mien.series.study import Study, Tables
from mien.series.windows import measures_in

# A correlation needs both people in view for this long, and for twice the longest lag.
MIN_SECONDS = 2.0
# Chance is taken from shifts that are further than the longest lag, by this much, from the true alignment.
CHANCE_MARGIN_SECONDS = 1.0
CHANCE_QUANTILE = 0.95
# A series that varies less than this is constant, to the table's precision.
_LEAST_VARIANCE = 1e-9
_FIGURES = ("lag", "correlation", "chance", "chance_high", "time_visible")


def synchrony(
    table: Tables, *, max_lag: float = 2.0, all_lags: bool = False, measures: str | Iterable[str] | None = None
) -> pd.DataFrame:
    """For each two people in a video and each measure: the lag of the highest correlation or, with `all_lags`, all.

    `lag` is the seconds by which `other_face` follows `face`. `chance` is the mean of the highest correlation when one
    series is shifted far against the other, and `chance_high` is what 95% of such shifts stay below.
    """
    return synchrony_in(Study(table), max_lag, measures)[all_lags]


def synchrony_in(
    study: Study, max_lag: float, measures: str | Iterable[str] | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows at the best lags, and those at all lags."""
    if not 0 <= max_lag < math.inf:
        raise UsageError(f"the longest lag must be 0 seconds or more, got {max_lag:g}")
    shortest = max(MIN_SECONDS, 2 * max_lag)
    keys, best, every, lonely = [], [], [], []
    for recording in study.recordings():
        names, pairs = measures_in(recording.schema, measures), list(_pairs(recording, shortest))
        if not pairs:
            people = ("nobody", "only one person", f"no two people together for {shortest:g} s")
            lonely.append(f"{recording.source}: shows {people[min(len(recording.people), 2)]}")
        for one, other, times, step in pairs:
            for name in names:
                ours, theirs = (sampled(person, person.seen(name), times) for person in (one, other))
                peak, curve = _figures(ours, theirs, step, max_lag, shortest)
                keys.append((recording.source, one.face, other.face, name))
                best.append(peak)
                every.append(curve)
    if not keys:
        raise DataError(f"{lonely[0]}, and synchrony needs two in one video; analyse without --largest or --area")
    for message in lonely:
        study.warn(f"{message}, so it has no rows")
    named = pd.DataFrame(keys, columns=["source", "face", "other_face", "measure"]).astype(
        {"source": "string", "measure": "string"}
    )

    def joined(rows: list[Array]) -> pd.DataFrame:
        table = named.iloc[np.repeat(range(len(rows)), list(map(len, rows)))].reset_index(drop=True)
        return table.join(pd.DataFrame(np.vstack(rows).round(4) + 0.0, columns=_FIGURES))

    return joined(best), joined(every)


def lagged_correlations(one: Array, other: Array, reach: int, fewest: float) -> tuple[Array, Array, Array]:
    """Pearson's r of `one[t]` and `other[t + lag]` over the times where both are known; NaN with under `fewest`.

    Gives r and the number of those times for each lag from `-reach` to `reach`, and then r for each of the n shifts
    of `other` round a circle. Every sum that r needs is a cross-correlation, so all lags together cost six of those.
    """
    count, size = len(one), fft.next_fast_len(2 * len(one), real=True)

    def spectra(values: Array) -> list[Array]:
        known = ~np.isnan(values)
        centred = np.where(known, values - values[known].mean(), 0) if known.any() else np.zeros(count)
        return [fft.rfft(power, size) for power in (known.astype(float), centred, centred**2)]

    ours, theirs = spectra(one), spectra(other)
    near, circular = [], []
    for own, their in (0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1):
        sums = fft.irfft(ours[own].conj() * theirs[their], size)
        near.append(sums[np.arange(-reach, reach + 1)])
        circular.append(sums[:count] + sums[size - count :])
    return _pearson(near, fewest), near[0].round(), _pearson(circular, fewest)


def _pearson(sums: list[Array], fewest: float) -> Array:
    count = np.where(sums[0] > max(fewest, 2) - 0.5, sums[0].round(), np.nan)
    x, y, xx, yy, xy = (total / count for total in sums[1:])
    variances = [np.where(variance > _LEAST_VARIANCE, variance, np.nan) for variance in (xx - x**2, yy - y**2)]
    return np.asarray(((xy - x * y) / np.sqrt(variances[0] * variances[1])).clip(-1, 1))


def _figures(one: Array, other: Array, step: float, max_lag: float, shortest: float) -> tuple[Array, Array]:
    """`_FIGURES` at the best lag, (1, 5), and at every lag."""
    reach = min(math.floor(max_lag / step + 0.01), len(one) - 1)
    near, counts, shifted = lagged_correlations(one, other, reach, shortest / 2 / step)
    # The best of many lags is higher than any one, so its chance is the best of as many, around each far shift.
    peaks = maximum_filter1d(np.nan_to_num(shifted, nan=-np.inf), 2 * reach + 1, mode="wrap")
    chance = _chance(peaks, 2 * reach + math.ceil(CHANCE_MARGIN_SECONDS / step))
    curve = np.column_stack(np.broadcast_arrays(np.arange(-reach, reach + 1) * step, near, *chance, counts * step))
    if np.isnan(near).all():
        return np.array([[np.nan] * 4 + [counts[reach] * step]]), curve
    return curve[[np.nanargmax(near)]], curve


def _chance(by_shift: Array, nearest: int) -> tuple[float, float]:
    values = by_shift[nearest : max(len(by_shift) - nearest + 1, 0)]
    values = values[np.isfinite(values)]
    return (values.mean(), np.quantile(values, CHANCE_QUANTILE)) if len(values) else (math.nan, math.nan)


def _pairs(recording: Recording, shortest: float) -> Iterator[tuple[Person, Person, Array, float]]:
    """Each two who share enough time, with even times over it and their step."""
    people = [person for person in recording.people if person.end[-1] - person.start[0] >= shortest - TICK_SECONDS]
    for one, other in combinations(people, 2):
        start, end = max(one.start[0], other.start[0]), min(one.end[-1], other.end[-1])
        if end - start >= shortest - TICK_SECONDS:
            # Times are rounded, so their usual step would drift from the frames; the mean of the usual ones does not.
            step = max(one.durations[np.abs(one.durations / one.frame_seconds - 1) <= 0.5].mean(), TICK_SECONDS)
            times = start + step * np.arange(round((end - start) / step))
            both = sampled(one, one["frame"], times) + sampled(other, other["frame"], times)
            if np.isfinite(both).sum() * step >= shortest - step:
                yield one, other, times, step
