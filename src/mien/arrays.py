"""The array type used in annotations, whose shapes and dtypes docstrings give, and the logistic function."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def sigmoid(log_odds: Array) -> Array:
    """By tanh, which cannot overflow. SciPy has one, but the default path does not import SciPy."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * log_odds))
