"""How closely two people in one video move together, and who follows, beside what chance gives."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from mien.arrays import Array
from mien.errors import DataError, UsageError
from mien.series.recordings import Person, Recording
from mien.series.signals import TICK_SECONDS, sampled
from mien.series.study import Study, Tables
from mien.series.windows import measures_in, why_empty
from mien.wording import counted

# A correlation needs both people in view for this long, and for twice the longest lag.
MIN_SECONDS = 2.0
CHANCE_QUANTILE = 0.95
# `chance_high` needs this many surrogates, and this long with both in view. Both were chosen on simulated strangers,
# whose slow or bursty series passed it too often with less.
MIN_SURROGATES = 27
MIN_CHANCE_SECONDS = 10.0
# A series that varies less than this is constant, to the table's precision.
_LEAST_VARIANCE = 1e-9
_KEYS = ("source", "face", "other_face", "measure")
_FIGURES = ("lag", "correlation", "chance", "chance_high", "time_visible")


class _Pair(NamedTuple):
    one: Person
    other: Person
    times: Array  # even times, over the stretch that both ids span
    step: float  # seconds between them
    seconds_together: float


def synchrony(
    table: Tables, *, max_lag: float = 2.0, all_lags: bool = False, measures: str | Iterable[str] | None = None
) -> pd.DataFrame:
    """Return, for each two people in a video and each measure, the lag with the highest correlation, or `all_lags`.

    `lag` is the seconds by which `other_face` follows `face`. `chance` is the highest correlation that unrelated people
    would reach on average, and `chance_high` is one that they pass about one time in twenty at most. It is empty for
    too short a recording.
    """
    return synchrony_in(Study(table), max_lag, measures)[all_lags]


def synchrony_in(
    study: Study, max_lag: float, measures: str | Iterable[str] | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return two tables for a study: the rows at the best lags, and those at all lags."""
    if not 0 <= max_lag < math.inf:
        raise UsageError(f"the longest lag must be 0 seconds or more, got {max_lag:g}")
    shortest = max(MIN_SECONDS, 2 * max_lag)
    keys, best, every, without_pairs, unseen = [], [], [], [], []
    for recording in study.recordings():
        names, pairs = measures_in(recording.schema, measures), list(_pairs(recording))
        long_enough = [pair for pair in pairs if pair.seconds_together >= shortest - pair.step]
        if not long_enough:
            without_pairs.append(f"{recording.source}: {_why_no_pair(recording, pairs, shortest)}")
        for one, other, times, step, _ in long_enough:
            for name in names:
                ours, theirs = (sampled(person, person.seen(name), times) for person in (one, other))
                peak, curve = _figures(ours, theirs, step, max_lag, shortest)
                keys.append((recording.source, one.face, other.face, name))
                best.append(peak)
                every.append(curve)
                for person, values in (one, ours), (other, theirs):
                    if np.isnan(values).all():
                        cause = why_empty(person, names, times[0], times[-1])
                        unseen.append(f"{recording.source}: for face {person.face}, {cause}")
                        break
    if not keys:
        raise DataError(without_pairs[0] + _hint_at_settings(study))
    if len(unseen) == len(keys):
        raise DataError(unseen[0])
    for message in without_pairs:
        study.warn(f"{message}; it has no rows")
    named = pd.DataFrame(keys, columns=_KEYS).astype({"source": "string", "measure": "string"})

    def joined(rows: list[Array]) -> pd.DataFrame:
        table = named.iloc[np.repeat(range(len(rows)), list(map(len, rows)))].reset_index(drop=True)
        return table.join(pd.DataFrame(np.vstack(rows).round(4) + 0.0, columns=_FIGURES))

    peaks = joined(best)
    if n_short := int((peaks["correlation"].notna() & peaks["chance_high"].isna()).sum()):
        needed = max(MIN_CHANCE_SECONDS, (MIN_SURROGATES + 2) * max_lag)
        study.warn(
            f"chance_high is empty for {counted(n_short, 'correlation')}, as lags of up to {max_lag:g} s need about "
            f"{needed:g} s with both people in view"
            + "; a smaller --max-lag needs less"
            * (needed > MIN_CHANCE_SECONDS)
        )
    return peaks, joined(every)


def _why_no_pair(recording: Recording, pairs: list[_Pair], shortest: float) -> str:
    if len(recording.people) < 2:
        return f"shows {'only one person' if recording.people else 'nobody'}, and synchrony needs two in one video"
    cause = f"shows no two people together for {shortest:g} s"
    longest = max((pair.seconds_together for pair in pairs), default=0)
    if longest < MIN_SECONDS:
        return cause
    return f"{cause}, which is twice the longest lag; they share {longest:.1f} s, so give a smaller --max-lag"


def _hint_at_settings(study: Study) -> str:
    """Name an option of `mien analyze` that left people out, but only if the tables were made with it."""
    settings = [record.get("settings", {}) for record in study.records.values()]
    used = [name for name in ("largest", "area") if any(one.get(name) for one in settings)]
    return f"; the results were made with --{used[0]}, which leaves people out" if used else ""


def lagged_correlations(one: Array, other: Array, reach: int, fewest: float) -> tuple[Array, Array]:
    """Return Pearson's r of `one[t]` and `other[t + lag]`, and the number of times that each r rests on.

    Both are for the lags from `-reach` to `reach`. Times at which either series is NaN are left out, and r is NaN if
    fewer than `fewest` remain.
    """
    correlations, counts = _circular_correlations(one, other, len(one) + reach, fewest)
    lags = np.arange(-reach, reach + 1)
    return correlations[lags], counts[lags]


def surrogate_peaks(one: Array, other: Array, reach: int, fewest: float) -> Array:
    """Return the highest correlations that two series reach by chance, when `other` is shifted far against `one`.

    The best of many lags is higher than any one of them, so each value is the best of as many shifts. These runs of
    shifts do not overlap, since that would make the values look like more evidence than they are.
    """
    # A shift must not rest on more of the series than the true alignment does, or it would vary less.
    one, other = np.where(np.isnan(one + other), np.nan, [one, other])
    # Shifted round a circle, a series that drifts would jump where its end meets its start. Only the true alignment
    # would have no jump, and so it would stand out. Going forwards and then backwards closes the circle smoothly.
    correlations, _ = _circular_correlations(one, np.concatenate([other, other[::-1]]), 2 * len(other), fewest)
    far = correlations[reach + 1 : len(correlations) - reach]
    if len(far) <= 2 * reach:
        return np.empty(0)
    # Each run of shifts starts where the last one ends, which is at the same second whatever the frame rate.
    peaks = np.fmax.reduce(sliding_window_view(far, 2 * reach + 1)[:: max(2 * reach, 1)], axis=1)
    return np.asarray(peaks[~np.isnan(peaks)])


def _circular_correlations(one: Array, other: Array, length: int, fewest: float) -> tuple[Array, Array]:
    """Return r and its count for every shift round a circle of at least `length`, on which the rest is unknown.

    Every sum that r needs is a cross-correlation, so all shifts together cost only six of those.
    """
    size = fft.next_fast_len(length, real=True)

    def spectra_of_powers(values: Array) -> list[Array]:
        known = ~np.isnan(values)
        centred = np.where(known, values - values[known].mean(), 0) if known.any() else np.zeros(len(values))
        return [fft.rfft(power, size) for power in (known.astype(float), centred, centred**2)]

    ours, theirs = spectra_of_powers(one), spectra_of_powers(other)
    powers = (0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1)
    counts, *sums = (fft.irfft(ours[own].conj() * theirs[their], size) for own, their in powers)
    enough = np.where(counts > max(fewest, 2) - 0.5, counts.round(), np.nan)
    x, y, xx, yy, xy = (total / enough for total in sums)
    variances = [np.where(variance > _LEAST_VARIANCE, variance, np.nan) for variance in (xx - x**2, yy - y**2)]
    return ((xy - x * y) / np.sqrt(variances[0] * variances[1])).clip(-1, 1), counts.round()


def _figures(one: Array, other: Array, step: float, max_lag: float, shortest: float) -> tuple[Array, Array]:
    """Return the `_FIGURES` of two series at the best lag, (1, 5), and at every lag, (n_lags, 5)."""
    reach, fewest = min(math.floor(max_lag / step + 0.01), len(one) - 1), shortest / 2 / step
    correlations, counts = lagged_correlations(one, other, reach, fewest)
    chance = chance_high = math.nan
    if not np.isnan(correlations).all() and len(peaks := surrogate_peaks(one, other, reach, fewest)):
        chance = peaks.mean()
        if len(peaks) >= MIN_SURROGATES and (counts[reach] + 1) * step >= MIN_CHANCE_SECONDS:
            # Smiles come quickly and fade slowly, so they match worse backwards. The half of the surrogates that run
            # mostly forwards, at both ends of the list, must therefore be passed too.
            quarter = len(peaks) // 4
            chance_high = max(_critical_value(peaks), _critical_value(np.append(peaks[:quarter], peaks[-quarter:])))
    lags = np.arange(-reach, reach + 1) * step
    curve = np.column_stack(np.broadcast_arrays(lags, correlations, chance, chance_high, counts * step))
    if np.isnan(correlations).all():
        return np.array([[np.nan] * 4 + [counts[reach] * step]]), curve
    return curve[[np.nanargmax(correlations)]], curve


def _critical_value(surrogates: Array) -> float:
    """Return the lowest of these values that one more like them passes at most one time in twenty, or the highest."""
    rank = math.ceil(CHANCE_QUANTILE * (len(surrogates) + 1))
    return float(np.sort(surrogates)[min(rank, len(surrogates)) - 1])


def _pairs(recording: Recording) -> Iterator[_Pair]:
    """Yield each two people whose ids span the same `MIN_SECONDS` or more."""
    least = MIN_SECONDS - TICK_SECONDS
    people = [person for person in recording.people if person.end[-1] - person.start[0] >= least]
    for one, other in combinations(people, 2):
        start, end = max(one.start[0], other.start[0]), min(one.end[-1], other.end[-1])
        if end - start >= least:
            # Times are rounded, so their usual step would drift from the frames; the mean of the usual ones does not.
            step = max(one.durations[np.abs(one.durations / one.frame_seconds - 1) <= 0.5].mean(), TICK_SECONDS)
            times = start + step * np.arange(round((end - start) / step))
            both = sampled(one, one["frame"], times) + sampled(other, other["frame"], times)
            yield _Pair(one, other, times, step, np.isfinite(both).sum() * step)
