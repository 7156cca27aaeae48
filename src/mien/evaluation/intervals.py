"""95% intervals for figures of merit, by bootstrap over subjects.

Subjects are drawn, and not faces, because one person's faces are right or wrong together. The percentiles of the
samples alone are too narrow with few subjects or uneven weights, so they are widened by Student's t.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from mien.arrays import Array

BOOTSTRAP_SAMPLES = 1000
# The figures that are shares, between 0 and 1. All others lie between -1 and 1.
SHARES = frozenset({"accuracy", "mean_class_accuracy", "roc_auc", "pr_auc", "f1", "f1_norm", "2afc"})
_TAIL = 0.025
_NORMAL_QUANTILE = float(ndtri(1 - _TAIL))
_WEIGHTS_AT_ONCE = 1_000_000

# Each figure's value in each sample, (n_samples,). A key is the figure's name, or a tuple that ends with it.
# A figure that is the total size of several signed errors gives those errors instead, (n_samples, n_errors).
Metrics = dict[Any, Array]


class Estimate(NamedTuple):
    """A value and its 95% interval, which is NaN where the subjects are too few or too alike to give one."""

    value: float
    low: float
    high: float


def bootstrap(
    measure: Callable[[Array], Metrics], subjects: Array, *, seed: int = 0, weights: Array | None = None
) -> dict[Any, Estimate]:
    """Return an estimate of each figure that `measure` gives.

    `measure` takes (n_samples, n_faces) weights, which say how much each face counts in each sample. `subjects` is
    (n_faces,), and so is `weights`, which says how many faces each one stands for.
    """
    weights = np.ones(len(subjects)) if weights is None else weights
    _, subject_numbers = np.unique(subjects, return_inverse=True)
    totals = np.bincount(subject_numbers, weights)
    samples = [measure(counts * weights) for counts in _resampled(subject_numbers, np.random.default_rng(seed))]
    estimates = {}
    for key, (observed,) in measure(weights[None]).items():
        drawn = np.concatenate([np.empty((0, *observed.shape)), *(sample[key] for sample in samples)])
        value, values = (np.abs(observed).sum(), np.abs(drawn).sum(axis=1)) if observed.ndim else (observed, drawn)
        is_defined = ~np.isnan(values)
        low = high = math.nan
        # Samples that are all alike, as when every answer is right, say nothing of how far off the figure may be.
        if is_defined.any() and np.ptp(values[is_defined]) > 1e-9:
            widening = _widening(totals, 1 - is_defined.mean())
            if observed.ndim:
                low, high = _interval_of_total_error(observed, drawn[is_defined], widening)
            else:
                is_share = (key[-1] if isinstance(key, tuple) else key) in SHARES
                low, high = (_interval_of_share if is_share else _interval)(value, drawn[is_defined], widening)
        estimates[key] = Estimate(float(value), float(low), float(high))
    return estimates


def _resampled(subject_numbers: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Yield how often each face is in each sample, as (n_samples, n_faces) in batches. One subject gives none."""
    n_subjects, at_once = subject_numbers.max() + 1, max(_WEIGHTS_AT_ONCE // len(subject_numbers), 1)
    for done in range(0, BOOTSTRAP_SAMPLES if n_subjects > 1 else 0, at_once):
        draws = rng.integers(n_subjects, size=(min(at_once, BOOTSTRAP_SAMPLES - done), n_subjects))
        yield np.array([np.bincount(draw, minlength=n_subjects) for draw in draws], float)[:, subject_numbers]


def _widening(totals: Array, undefined_share: float) -> float:
    """Return the factor by which an interval must be wider than the samples' spread, given each subject's weight."""
    # Kish's effective sample size: a subject who weighs little counts for less than one.
    n_subjects = totals.sum() ** 2 / (totals**2).sum()
    # A figure may rest on a few subjects, such as those who show a rare unit. It is undefined in the samples that
    # miss them all, and how often that happens tells how few they are.
    if undefined_share:
        n_subjects = min(n_subjects, math.log(undefined_share) / math.log(1 - 1 / len(totals)))
    if n_subjects < 1.5:
        return math.nan
    return float(stdtrit(n_subjects - 1, 1 - _TAIL)) / _NORMAL_QUANTILE * math.sqrt(n_subjects / (n_subjects - 1))


def _interval(value: float, drawn: Array, widening: float) -> tuple[float, float]:
    below, above = np.quantile(drawn, [_TAIL, 1 - _TAIL]) - value
    low, high = np.clip(value + widening * np.array([min(below, 0), max(above, 0)]), -1, 1)
    return low, high


def _interval_of_share(value: float, drawn: Array, widening: float) -> tuple[float, float]:
    """Also cover Wilson's interval, for as many independent trials as would give the samples' variance.

    A share that is near 0 or 1 by luck also varies too little in its samples, and Wilson's interval allows for that.
    """
    low, high = _interval(value, drawn, widening)
    if 0 < value < 1:
        spread = (_NORMAL_QUANTILE * widening) ** 2 * drawn.var() / (value * (1 - value))  # z squared over n
        centre, margin = value + spread / 2, math.sqrt(spread * value * (1 - value) + spread**2 / 4)
        low, high = (
            np.minimum(low, (centre - margin) / (1 + spread)),
            np.maximum(high, (centre + margin) / (1 + spread)),
        )
    return np.maximum(low, 0), high


def _interval_of_total_error(errors: Array, drawn: Array, widening: float) -> tuple[float, float]:
    """Noise in each error adds to their total size, so the truth may lie below it by as much as all of the noise."""
    total, totals = np.abs(errors).sum(), np.abs(drawn).sum(axis=1)
    noise = np.quantile(np.abs(drawn - errors).sum(axis=1), 1 - _TAIL)
    above = np.quantile(totals, 1 - _TAIL) - np.median(totals)
    low, high = np.clip(total + widening * np.array([-noise, above]), 0, 1)
    return low, high
