"""Fused votes to probabilities that mean what they say."""

from dataclasses import dataclass

import numpy as np

from mien.arrays import Array


@dataclass(frozen=True, eq=False)
class Calibration:
    """A multinomial logistic regression on the logarithms of the fused votes."""

    matrix: Array  # (n_classes, n_classes), from votes to logits
    bias: Array  # (n_classes,)
    floor: float  # added to each vote, so that a class with none keeps a finite logarithm

    def __call__(self, votes: Array) -> Array:
        logits = np.log(votes + self.floor) @ self.matrix + self.bias
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))
