"""Ridge logistic regression that adds a correction to given logits.

Cross-validation by subject chooses the strength of the penalty, so a small data set changes a model only a little.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from mien.arrays import Array, softmax
from mien.models.embedding import Dense

N_FOLDS = 4
# The standard deviations that are tried for the prior on a correction, in logits.
_SPREADS = (0.7, 2.0, 6.0, 18.0, 54.0)
# With nobody to leave out: for logits that already mean something, and for those that start from nothing.
_KNOWN_SPREAD, _NEW_SPREAD = 2.0, 18.0
# Each wider prior must gain this much log likelihood, so that a handful of faces cannot choose it by luck.
_PRICE = 0.5
# Calibration will mend too much certainty, so a fit is judged at the best of these factors.
_SOFTENINGS = (0.5, 0.7, 1.0)
_BIAS_PENALTY = 0.5
_MAX_STEPS, _TOLERANCE = 100, 1e-5


class Correction(NamedTuple):
    layer: Dense  # what to add to the logits
    logits: Array  # (n, k), corrected: by a fit that never saw the row's subject, where `is_left_out`
    is_left_out: Array  # (n,) bool


def deal_folds(subjects: Array, classes: Array, seed: int) -> Array:
    """Return (n,) fold numbers. Subjects are dealt in the order of their rarest class, to spread it over the folds."""
    rng, numbers = np.random.default_rng(seed), pd.factorize(subjects)[0]
    rarity = np.bincount(classes)[classes] + classes / (classes.max() + 1)
    rarest = pd.Series(rarity).groupby(numbers).min().to_numpy()
    return np.asarray(np.lexsort([rng.random(len(rarest)), rarest]).argsort()[numbers] % N_FOLDS)


def worth_of_a_face(subjects: Array, classes: Array) -> float:
    """Return one face's weight. One subject's faces of a class are much alike, so a hundred count as ten."""
    return float(np.sqrt(len(set(zip(subjects.tolist(), classes.tolist(), strict=True))) / len(classes)))


def correct(
    features: Array, logits: Array, targets: Array, weights: Array, folds: Array, *, is_new: bool
) -> Correction:
    """Fit a layer on (n, d) `features` that moves the (n, k) `logits` towards the (n, k) probabilities `targets`.

    A row of weight 0 has no effect at all. `is_new` says that the logits mean nothing yet, and so may move further.
    """
    taught = weights > 0
    if not taught.any():
        return Correction(zero_layer(features.shape[1], logits.shape[1]), logits, taught)
    problem = _Problem(features[taught], logits[taught], targets[taught], weights[taught].astype(np.float32))
    folds, classes = folds[taught], problem.targets.argmax(axis=1)
    # A class that a fold never saw would only be ruled out there.
    scored = {fold: (folds == fold) & np.isin(classes, classes[folds != fold]) for fold in np.unique(folds)}
    scored = {fold: rows for fold, rows in scored.items() if len(set(classes[folds != fold])) > 1 and rows.any()}
    is_left_out = np.isin(np.arange(len(folds)), [row for rows in scored.values() for row in np.flatnonzero(rows)])
    spread, left_out = _NEW_SPREAD if is_new else _KNOWN_SPREAD, problem.logits
    if scored:
        spread, left_out = _best_spread(problem, folds, scored, is_left_out)
    layer = problem.layer(problem.solve(np.ones(len(folds), bool), spread))
    corrected, rows = logits + layer(features), np.flatnonzero(taught)[is_left_out]
    corrected[rows] = left_out[is_left_out]
    return Correction(layer, corrected, np.isin(np.arange(len(taught)), rows))


def zero_layer(n_inputs: int, n_outputs: int) -> Dense:
    return Dense(np.zeros((n_inputs, n_outputs), np.float32), np.zeros(n_outputs, np.float32))


def added(layer: Dense, other: Dense, factor: float = 1.0) -> Dense:
    return Dense(layer.weights + other.weights * np.float32(factor), layer.bias + other.bias * np.float32(factor))


def _best_spread(problem: _Problem, folds: Array, scored: dict[int, Array], is_scored: Array) -> tuple[float, Array]:
    """Try wider priors until one does worse. Return the best spread, with its logits for the left-out rows."""
    tried: list[tuple[float, Array]] = []
    losses: list[float] = []
    solutions: dict[int, Array] = {}
    wanted = problem.targets[is_scored] * problem.weights[is_scored, None]
    for spread in _SPREADS:
        logits = problem.logits.copy()
        for fold, rows in scored.items():
            solutions[fold] = problem.solve(folds != fold, spread, solutions.get(fold))
            logits[rows] += problem.axes[rows] @ solutions[fold]
        tried.append((spread, logits))
        losses.append(min(_log_loss(softmax(factor * logits[is_scored]), wanted) for factor in _SOFTENINGS))
        if losses[-1] > min(losses) + _PRICE:
            break
    return tried[np.argmin(losses + _PRICE * np.arange(len(losses)))]


def _log_loss(probabilities: Array, wanted: Array) -> float:
    return -float((wanted * np.log(probabilities + 1e-30)).sum(dtype=float))


@dataclass(frozen=True, eq=False)
class _Problem:
    features: Array
    logits: Array
    targets: Array
    weights: Array

    @cached_property
    def _turn(self) -> tuple[Array, Array]:
        """The features' mean, and the map onto their principal axes, on which the search takes few steps."""
        shares = self.weights / self.weights.sum()
        mean = shares @ self.features
        centred = (self.features - mean) * np.sqrt(shares)[:, None]
        # The scale is that of whole embeddings: by their variance, a few faces that are alike would be blown up.
        size = np.sqrt(shares @ np.vecdot(self.features, self.features)) + np.float32(1e-6)
        return mean, np.linalg.eigh(centred.T @ centred)[1] / size

    @cached_property
    def axes(self) -> Array:
        """(n, d + 1): the last column is for the bias."""
        mean, turn = self._turn
        return np.column_stack([(self.features - mean) @ turn, np.ones(len(self.features), np.float32)])

    def layer(self, solution: Array) -> Dense:
        mean, turn = self._turn
        weights = turn @ solution[:-1]
        return Dense(weights, solution[-1] - mean @ weights)

    def solve(self, rows: Array, spread: float, start: Array | None = None) -> Array:
        """Return the most probable correction for these rows, as (d + 1, k) weights on `axes`."""
        axes, logits, weights = self.axes[rows], self.logits[rows], self.weights[rows, None]
        wanted, shape = self.targets[rows] * weights, (axes.shape[1], logits.shape[1])
        penalties = np.r_[np.full(shape[0] - 1, spread**-2), _BIAS_PENALTY][:, None]
        steps = (penalties + np.einsum("ij,ij,ik->jk", axes, axes, weights) / (2 * shape[1])) ** -0.5

        def loss(values: Array) -> tuple[float, Array]:
            solution = values.reshape(shape) * steps
            probabilities = softmax(logits + axes @ solution.astype(np.float32))
            slope = axes.T @ (probabilities * weights - wanted) + penalties * solution
            return _log_loss(probabilities, wanted) + (penalties * solution**2).sum() / 2, (slope * steps).ravel()

        first = np.zeros(shape) if start is None else start / steps
        options = {"maxiter": _MAX_STEPS, "ftol": _TOLERANCE}
        best = minimize(loss, first.ravel(), jac=True, method="L-BFGS-B", options=options).x
        return np.asarray(best.reshape(shape) * steps, np.float32)
