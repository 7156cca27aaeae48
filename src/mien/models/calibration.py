"""Calibration turns fused votes into probabilities: of the faces given 0.8 for a class, about 80% should show it."""

from dataclasses import dataclass

import numpy as np

from mien.arrays import Array, softmax


@dataclass(frozen=True, eq=False)
class Calibration:
    """A multinomial logistic regression on the logarithms of the fused votes."""

    matrix: Array  # (n_classes, n_classes), from votes to logits
    bias: Array  # (n_classes,)
    floor: float  # added to each vote, so that a class with none keeps a finite logarithm

    def __call__(self, votes: Array) -> Array:
        """Turn (n, n_classes) votes into probabilities."""
        return softmax(np.log(votes + self.floor) @ self.matrix + self.bias)
