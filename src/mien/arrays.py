"""The array type used in annotations, and two ways from logits to probabilities.

Docstrings and comments give each array's shape and type.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def sigmoid(log_odds: Array) -> Array:
    """Turn log odds into probabilities.

    It uses tanh, which cannot overflow. SciPy has this function, but the default path does not import SciPy.
    """
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * log_odds))


def softmax(logits: Array) -> Array:
    """Turn logits into probabilities that sum to 1 along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
