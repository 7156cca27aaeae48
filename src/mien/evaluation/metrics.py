"""Figures of merit, and their intervals by bootstrap over subjects.

Each takes `weights`, (n_samples, n): how often each face is in each bootstrap sample. It gives one value for each
sample, NaN where the figure is undefined. Without weights there is one sample, of every face once.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mien.arrays import Array
from mien.results.schema import PRESENT_FROM

CALIBRATION_BINS = 15
BOOTSTRAP_SAMPLES = 1000
_WEIGHTS_AT_ONCE = 1_000_000

Metrics = dict[Any, Array]


class Estimate(NamedTuple):
    """A value and its 95% interval, which is NaN with a single subject."""

    value: float
    low: float
    high: float


def bootstrap(
    measure: Callable[[Array], Metrics], subjects: Array, *, seed: int = 0, weights: Array | None = None
) -> dict[Any, Estimate]:
    """Percentile intervals. Subjects are drawn, not faces, because one person's faces are right or wrong together.

    `weights`, (n,), says how many faces each one stands for.
    """
    worth = np.ones(len(subjects)) if weights is None else weights
    values = measure(worth[None])
    samples = [measure(counts * worth) for counts in _resampled(subjects, np.random.default_rng(seed))]
    estimates = {}
    for name, (value,) in values.items():
        drawn = np.concatenate([[], *(sample[name] for sample in samples)])
        drawn = drawn[~np.isnan(drawn)]
        if name == "calibration_error" and len(drawn):
            # Resampling adds noise to each bin, and noise can only widen a gap, so the samples are moved back.
            drawn = (drawn - np.median(drawn) + value).clip(min=0)
        low, high = np.percentile(drawn, [2.5, 97.5]) if len(drawn) else (np.nan, np.nan)
        estimates[name] = Estimate(float(value), float(low), float(high))
    return estimates


def _resampled(subjects: Array, rng: np.random.Generator) -> Iterator[Array]:
    names, numbers = np.unique(subjects, return_inverse=True)
    at_once = max(_WEIGHTS_AT_ONCE // len(subjects), 1)
    for done in range(0, BOOTSTRAP_SAMPLES if len(names) > 1 else 0, at_once):
        draws = rng.integers(len(names), size=(min(at_once, BOOTSTRAP_SAMPLES - done), len(names)))
        yield np.array([np.bincount(draw, minlength=len(names)) for draw in draws], float)[:, numbers]


def top_classes(probabilities: Array) -> Array:
    """(n, n_classes) to (n,). A missed face, whose row is NaN, gets `n_classes`, which is never right."""
    return np.asarray(np.where(np.isnan(probabilities[:, 0]), probabilities.shape[1], probabilities.argmax(axis=1)))


def confusion_matrix(truth: Array, probabilities: Array, weights: Array | None = None) -> Array:
    """(n_classes, n_classes + 1) counts: a row for each true class, and a last column for missed faces."""
    counts = np.zeros((probabilities.shape[1], probabilities.shape[1] + 1))
    np.add.at(counts, (truth, top_classes(probabilities)), 1 if weights is None else weights)
    return counts


def calibration_bins(probabilities: Array) -> tuple[Array, Array]:
    """The (n,) top probabilities, and (n, 15) bool: the equal bin that each is in. A missed face is in none."""
    top = probabilities.max(axis=1)
    bins = np.minimum(np.floor(top * CALIBRATION_BINS), CALIBRATION_BINS - 1)
    return np.nan_to_num(top), bins[:, None] == np.arange(CALIBRATION_BINS)


def expression_metrics(truth: Array, probabilities: Array, weights: Array | None = None) -> Metrics:
    """For (n,) class numbers and (n, n_classes) probabilities. The mean is over the classes that a sample has."""
    weights = np.ones((1, len(truth))) if weights is None else weights
    right = top_classes(probabilities) == truth
    of_class = truth[:, None] == np.arange(probabilities.shape[1])
    recall = _ratio(weights @ (of_class & right[:, None]), weights @ of_class)
    top, in_bin = calibration_bins(probabilities)
    gaps = np.abs(weights @ (in_bin * (right - top)[:, None])).sum(axis=1)
    return {
        "accuracy": _ratio(weights @ right, weights.sum(axis=1)),
        "mean_class_accuracy": mean_of_defined(recall),
        "calibration_error": _ratio(gaps, weights @ in_bin.any(axis=1)),
    }


def unit_metrics(present: Array, scores: Array, weights: Array | None = None) -> Metrics:
    """For one action unit: (n,) bool labels and (n,) scores, which are probabilities."""
    weights = np.ones((1, len(present))) if weights is None else weights
    said = scores >= PRESENT_FROM
    hits, misses, alarms, rests = (weights @ (a & b) for a in (present, ~present) for b in (said, ~said))
    positives, negatives = hits + misses, alarms + rests

    # Faces with equal scores are counted together, from the highest score down.
    order = np.argsort(-scores)
    starts = np.flatnonzero(np.diff(scores[order], prepend=np.inf))
    ordered = weights[:, order]
    positive = np.add.reduceat(ordered * present[order], starts, axis=1)
    tied = np.add.reduceat(ordered, starts, axis=1)
    found = positive.cumsum(axis=1)
    roc_auc = _ratio(np.vecdot(tied - positive, found - positive / 2), positives * negatives)
    metrics = {
        "roc_auc": roc_auc,
        "pr_auc": _ratio(np.vecdot(positive, found / np.maximum(tied.cumsum(axis=1), 1e-12)), positives),
        "f1": _ratio(2 * hits, 2 * hits + misses + alarms),
        # Jeni et al.: the F1 that there would be with as many absent faces as present ones.
        "f1_norm": _ratio(2 * hits, 2 * hits + misses + alarms * _ratio(positives, negatives)),
        # The share of present-absent pairs that are ranked rightly, which is the area under the ROC curve.
        "2afc": roc_auc,
        "kappa": cohens_kappa(present, said, weights),
    }
    return {name: np.where(positives * negatives > 0, value, np.nan) for name, value in metrics.items()}


def cohens_kappa(first: Array, second: Array, weights: Array) -> Array:
    """Between two raters' (n,) classes. Undefined where both give one class throughout."""
    classes = np.unique(np.concatenate([first, second]))
    total = weights.sum(axis=1)
    by_chance = np.vecdot(*(weights @ (rater[:, None] == classes) for rater in (first, second)))
    possible = total**2 - by_chance
    return _ratio(total * (weights @ (first == second)) - by_chance, possible * (possible > 1e-12 * total**2))


def intraclass_correlation(coded: Array, measured: Array, weights: Array | None = None) -> Array:
    """ICC(3,1) between two (n,) sets of intensities. Undefined where the coded ones do not vary."""
    weights = np.ones((1, len(coded))) if weights is None else weights
    moments = np.column_stack([coded, measured, coded**2, measured**2, coded * measured])
    x, y, xx, yy, xy = _ratio(weights @ moments, weights.sum(axis=1, keepdims=True)).T
    return np.where(xx - x * x > 1e-9, _ratio(2 * (xy - x * y), xx - x * x + yy - y * y), np.nan)


def mean_of_defined(values: Array) -> Array:
    """The mean along the last axis of what is not NaN."""
    return _ratio(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))


def _ratio(numerator: Array, denominator: Array) -> Array:
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))
