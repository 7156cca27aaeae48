"""The correlation of two series at many lags, and how high its peak gets by chance."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from mien.arrays import Array

CHANCE_QUANTILE = 0.95
# Where a second level must be passed too, it is a little lower, so that both together are passed one time in twenty.
# It was chosen on simulated strangers of 10 s to 4 minutes.
_SECOND_QUANTILE = 0.93
# A critical value from shifts needs this many of them, and this long with both people in view. Both were chosen on
# simulated strangers, whose slow or bursty series passed it too often with less.
MIN_SHIFTS, MIN_CHANCE_SECONDS = 27, 10.0
# With fewer separate surrogates than this, even the highest is passed more than one time in twenty.
MIN_SURROGATES = 19
# A surrogate must rest on this share of the time that the true pair has, or else it would vary far more.
_LEAST_SHARE_SEEN = 0.6
# A series that varies less than this is constant, to the table's precision.
_LEAST_VARIANCE = 1e-9


class Chance(NamedTuple):
    """The highest correlation over the lags that unrelated series reach."""

    mean: float = math.nan
    high: float = math.nan  # passed about one time in twenty; NaN if there are too few surrogates to say


def chance_by_shifts(one: Array, other: Array, reach: int, fewest: float, seconds_seen: float) -> Chance:
    """Return chance from shifting two series far against each other. Both were in view for `seconds_seen`."""
    if not len(peaks := surrogate_peaks(one, other, reach, fewest)):
        return Chance()
    if len(peaks) < MIN_SHIFTS or seconds_seen < MIN_CHANCE_SECONDS:
        return Chance(peaks.mean())
    # Smiles come quickly and fade slowly, so they match worse backwards. The half of the surrogates that run mostly
    # forwards, at both ends of the list, must therefore be passed too.
    quarter = len(peaks) // 4
    forwards = np.append(peaks[:quarter], peaks[-quarter:])
    return Chance(peaks.mean(), max(_critical_value(peaks), _critical_value(forwards, _SECOND_QUANTILE)))


def chance_by_stand_ins(
    one: Array, other: Array, for_one: Array, for_other: Array, reach: int, fewest: float
) -> Chance:
    """Return chance from unrelated series, each of which takes the place of one of the two in turn.

    `for_one` and `for_other` are (n_stand_ins, n). A stand-in counts only where the series that it replaces is known.
    """
    least_seen = _LEAST_SHARE_SEEN * np.isfinite(one + other).sum()
    found = []
    for kept, replaced, stand_ins in (other, one, for_one), (one, other, for_other):
        stand_ins = np.where(np.isnan(replaced), np.nan, stand_ins)
        if len(stand_ins := stand_ins[np.isfinite(stand_ins + kept).sum(axis=1) >= least_seen]):
            found += np.fmax.reduce(lagged_correlations(kept, stand_ins, reach, fewest)[0], axis=1).tolist()
    if not (peaks := [peak for peak in found if not math.isnan(peak)]):
        return Chance()
    return Chance(float(np.mean(peaks)), _critical_value(peaks) if len(peaks) >= MIN_SURROGATES else math.nan)


def lagged_correlations(one: Array, other: Array, reach: int, fewest: float) -> tuple[Array, Array]:
    """Return Pearson's r of `one[t]` and `other[t + lag]`, and the number of times that each r rests on.

    Both are for the lags from `-reach` to `reach`. Times at which either series is NaN are left out, and r is NaN if
    fewer than `fewest` remain. `other` may be (n_series, n), which gives a row for each.
    """
    return _circular_correlations(one, other, len(one) + reach, fewest, np.arange(-reach, reach + 1))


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


def _circular_correlations(
    one: Array, other: Array, length: int, fewest: float, shifts: Array | slice = slice(None)
) -> tuple[Array, Array]:
    """Return r and its count for each shift round a circle of at least `length`, on which the rest is unknown.

    Every sum that r needs is a cross-correlation, so all shifts together cost only six of those.
    """
    size = fft.next_fast_len(length, real=True)

    def spectra_of_powers(values: Array) -> list[Array]:
        known = ~np.isnan(values)
        mean = np.nansum(values, axis=-1, keepdims=True) / known.sum(axis=-1, keepdims=True).clip(1)
        centred = np.where(known, values - mean, 0)
        return [fft.rfft(power, size) for power in (known.astype(float), centred, centred**2)]

    ours, theirs = spectra_of_powers(one), spectra_of_powers(other)
    powers = (0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1)
    counts, *sums = (fft.irfft(ours[own].conj() * theirs[their], size)[..., shifts] for own, their in powers)
    enough = np.where(counts > max(fewest, 2) - 0.5, counts.round(), np.nan)
    x, y, xx, yy, xy = (total / enough for total in sums)
    variances = [np.where(variance > _LEAST_VARIANCE, variance, np.nan) for variance in (xx - x**2, yy - y**2)]
    return ((xy - x * y) / np.sqrt(variances[0] * variances[1])).clip(-1, 1), counts.round()


def _critical_value(surrogates: ArrayLike, quantile: float = CHANCE_QUANTILE) -> float:
    """Return the level that one more value like these stays below with this probability.

    It lies between two of them. The higher of the two would be passed only half as often for some numbers of them.
    """
    return float(np.quantile(np.asarray(surrogates), quantile, method="weibull"))
