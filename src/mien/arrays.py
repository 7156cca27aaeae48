"""The array type used in annotations, whose shapes and dtypes docstrings give, and logits to probabilities."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def sigmoid(log_odds: Array) -> Array:
    """By tanh, which cannot overflow. SciPy has one, but the default path does not import SciPy."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * log_odds))


def softmax(logits: Array) -> Array:
    """Along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
