"""Fitting the map from votes to probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from mien.arrays import Array
from mien.models.calibration import Calibration

# The pull towards one temperature for all classes, and towards no change at all, as numbers of faces.
_MIXING_PENALTY = 10.0
_SCALE_PENALTY = 0.1


def fit_calibration(
    votes: Array, labels: Array, subjects: Array | None = None, *, balance: float = 0.0, floor: float = 0.01
) -> Calibration:
    """Fit on the (n, n_classes) votes for faces that the voters never saw.

    `labels` is (n,) class numbers. With `balance` 0 the classes are taken to be as frequent as they are here, and
    with 1 equally frequent.
    """
    n_classes = votes.shape[1]
    identity = np.eye(n_classes)
    targets = identity[labels]
    weights = targets * np.maximum(targets.sum(axis=0), 1) ** -balance
    # One subject's faces of a class are right or wrong together, so they are worth one face against the penalties.
    worth = len(votes) if subjects is None else len(set(zip(subjects.tolist(), labels.tolist(), strict=True)))
    weights *= worth / weights.sum()
    # One imagined error keeps a small set that is all read rightly from giving certainty.
    weights += weights.sum(axis=1, keepdims=True) / (len(votes) * n_classes)
    totals = weights.sum(axis=1, keepdims=True)
    logs = np.log(votes.astype(np.float64) + floor)
    centre = logs.mean(axis=0)
    logs -= centre

    def loss(values: Array) -> tuple[float, Array]:
        scale, bias, mixing = values[0], values[1 : n_classes + 1], values[n_classes + 1 :].reshape(identity.shape)
        fitted = log_softmax(logs @ (scale * identity + mixing) + bias, axis=1)
        errors = np.exp(fitted) * totals - weights
        slope = logs.T @ errors
        penalty = (_MIXING_PENALTY * (mixing**2).sum() + _SCALE_PENALTY * (scale - 1) ** 2) / 2
        gradient = np.r_[
            slope.trace() + _SCALE_PENALTY * (scale - 1), errors.sum(axis=0), (slope + _MIXING_PENALTY * mixing).ravel()
        ]
        return penalty - (weights * fitted).sum(), gradient

    best = minimize(loss, np.r_[1.0, np.zeros(n_classes + n_classes**2)], jac=True, method="L-BFGS-B").x
    matrix = best[0] * identity + best[n_classes + 1 :].reshape(identity.shape)
    return Calibration(matrix.astype(np.float32), (best[1 : n_classes + 1] - centre @ matrix).astype(np.float32), floor)


def fit_platt(scores: Array, present: Array, *, pull: float = 0.0) -> tuple[float, float]:
    """Fit Platt scaling: return the slope and the offset that turn (n,) scores into log odds.

    The slope is positive, so the faces keep their order. `pull` draws the two towards 1 and 0, for scores that are log
    odds already.
    """
    n_present = present.sum()
    targets = np.where(present, (n_present + 1) / (n_present + 2), 1 / (len(present) - n_present + 2))

    def loss(values: Array) -> tuple[float, Array]:
        logits = values[0] * scores + values[1]
        errors, moved = expit(logits) - targets, values - [1, 0]
        total = (np.logaddexp(0, logits) - targets * logits).sum() + pull * (moved @ moved) / 2
        return total, np.array([errors @ scores, errors.sum()]) + pull * moved

    slope, offset = minimize(loss, [1.0, 0.0], jac=True, method="L-BFGS-B", bounds=[(0.05, None), (None, None)]).x
    return float(slope), float(offset)
