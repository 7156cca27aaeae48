"""Figures of merit for expressions, action units, and the agreement of two raters.

Each function takes `weights`, (n_samples, n): how much each face counts in each bootstrap sample. It returns one value
for each sample, NaN where the figure is undefined. Without weights there is one sample, of every face once.
"""

import numpy as np

from mien.arrays import Array
from mien.evaluation.intervals import Metrics
from mien.results.schema import PRESENT_FROM

CALIBRATION_BINS = 15


def top_classes(probabilities: Array) -> Array:
    """Return each face's likeliest class. A missed face, whose row is NaN, gets `n_classes`, which is never right."""
    return np.asarray(np.where(np.isnan(probabilities[:, 0]), probabilities.shape[1], probabilities.argmax(axis=1)))


def confusion_matrix(truth: Array, probabilities: Array, weights: Array | None = None) -> Array:
    """Return (n_classes, n_classes + 1) counts: a row for each true class, and a last column for missed faces."""
    counts = np.zeros((probabilities.shape[1], probabilities.shape[1] + 1))
    np.add.at(counts, (truth, top_classes(probabilities)), 1 if weights is None else weights)
    return counts


def calibration_bins(probabilities: Array) -> tuple[Array, Array]:
    """Return the (n,) top probabilities, and an (n, 15) mask of the bin that each is in. A missed face is in none."""
    top = probabilities.max(axis=1)
    bins = np.minimum(np.floor(top * CALIBRATION_BINS), CALIBRATION_BINS - 1)
    return np.nan_to_num(top), bins[:, None] == np.arange(CALIBRATION_BINS)


def expression_metrics(truth: Array, probabilities: Array, weights: Array | None = None) -> Metrics:
    """Score (n, n_classes) probabilities against (n,) class numbers.

    The mean accuracy is over the classes that a sample has. The calibration error comes as each bin's signed part of
    it, (n_samples, 15), and `bootstrap` adds up their sizes.
    """
    weights = np.ones((1, len(truth))) if weights is None else weights
    right = top_classes(probabilities) == truth
    of_class = truth[:, None] == np.arange(probabilities.shape[1])
    recall = _ratio(weights @ (of_class & right[:, None]), weights @ of_class)
    top, in_bin = calibration_bins(probabilities)
    gaps = weights @ (in_bin * (right - top)[:, None])
    return {
        "accuracy": _ratio(weights @ right, weights.sum(axis=1)),
        "mean_class_accuracy": mean_of_defined(recall),
        "calibration_error": _ratio(gaps, (weights @ in_bin.any(axis=1))[:, None]),
    }


def unit_metrics(present: Array, scores: Array, weights: Array | None = None) -> Metrics:
    """Score one action unit's (n,) probabilities against its (n,) true-or-false labels."""
    weights = np.ones((1, len(present))) if weights is None else weights
    predicted = scores >= PRESENT_FROM
    hits, misses, false_alarms, rejections = (
        weights @ (a & b) for a in (present, ~present) for b in (predicted, ~predicted)
    )
    positives, negatives = hits + misses, false_alarms + rejections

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
        "f1": _ratio(2 * hits, 2 * hits + misses + false_alarms),
        # Jeni et al.: the F1 that there would be with as many absent faces as present ones.
        "f1_norm": _ratio(2 * hits, 2 * hits + misses + false_alarms * _ratio(positives, negatives)),
        # The share of present-absent pairs that are ranked rightly, which is the area under the ROC curve.
        "2afc": roc_auc,
        "kappa": cohens_kappa(present, predicted, weights),
    }
    return {name: np.where(positives * negatives > 0, value, np.nan) for name, value in metrics.items()}


def cohens_kappa(first: Array, second: Array, weights: Array) -> Array:
    """Return Cohen's kappa between two raters' (n,) classes. It is undefined where both give one class throughout."""
    classes = np.unique(np.concatenate([first, second]))
    total = weights.sum(axis=1)
    by_chance = np.vecdot(*(weights @ (rater[:, None] == classes) for rater in (first, second)))
    possible = total**2 - by_chance
    return _ratio(total * (weights @ (first == second)) - by_chance, possible * (possible > 1e-12 * total**2))


def intraclass_correlation(coded: Array, measured: Array, weights: Array | None = None) -> Array:
    """Return ICC(3,1) between two (n,) sets of intensities. It is undefined where the coded ones do not vary."""
    weights = np.ones((1, len(coded))) if weights is None else weights
    moments = np.column_stack([coded, measured, coded**2, measured**2, coded * measured])
    x, y, xx, yy, xy = _ratio(weights @ moments, weights.sum(axis=1, keepdims=True)).T
    return np.where(xx - x * x > 1e-9, _ratio(2 * (xy - x * y), xx - x * x + yy - y * y), np.nan)


def mean_of_defined(values: Array) -> Array:
    """Return the mean along the last axis of the values that are not NaN."""
    return _ratio(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))


def _ratio(numerator: Array, denominator: Array) -> Array:
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))
