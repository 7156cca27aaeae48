"""Scores as log-odds and back. A person's rest is taken off on that scale, where it can be put back again."""

import numpy as np

from mien.arrays import Array, sigmoid

STEP = 1e-4  # the precision of a table's scores
_HIGHEST_INTENSITY = 5
# With this, intensities 2 and 3 stand at log-odds of 2.0 and 4.4, as they typically do in `default`'s own scores.
_INTENSITY_SCALE = 8


def log_odds(probability: Array | float) -> Array:
    """Return the log-odds of a probability. A table's 0 and 1 give large numbers, not infinite ones."""
    probability = np.clip(probability, STEP / 10, 1 - STEP / 10, dtype=float)
    return np.asarray(np.log(probability / (1 - probability)))


def intensity_at(odds: Array) -> Array:
    """Return the intensity, 0 to 5, that goes with these log-odds. It is 1 at 0, where an action unit is present."""
    above = 1 + (_HIGHEST_INTENSITY - 1) * np.tanh(odds / _INTENSITY_SCALE)
    return np.asarray(np.where(odds < 0, np.square(2 * sigmoid(odds)), above))


def log_odds_of_intensity(intensity: Array) -> Array:
    """Return the log-odds that go with an intensity. This is the inverse of `intensity_at`."""
    share_above = ((intensity - 1.0) / (_HIGHEST_INTENSITY - 1)).clip(0, 1 - STEP / 1000)
    return np.where(intensity < 1, log_odds(np.sqrt(intensity.clip(0)) / 2), _INTENSITY_SCALE * np.arctanh(share_above))


def on_the_same_side(values: Array, threshold: float, above: Array) -> Array:
    """Move values just far enough to be at least `threshold` exactly where `above` holds."""
    return np.where(above, np.maximum(values, threshold), np.minimum(values, threshold - STEP))
