"""Møller's scaled conjugate gradient (Neural Networks 6, 1993): second-order steps with no line search."""

from collections.abc import Callable

import numpy as np

from mien.arrays import Array

# Møller's sigma is 1e-4; single precision needs a longer probe.
_PROBE_LENGTH = 1e-2
_FIRST_DAMPING = 1e-6
_LEAST_DAMPING, _MOST_DAMPING = 1e-15, 1e15


def minimise(
    objective: Callable[[Array], tuple[float, Array]], start: Array, *, iterations: int, tolerance: float = 1e-6
) -> Array:
    """Minimise `objective`, which returns a loss and its gradient, until the gradient is shorter than `tolerance`."""
    weights = start
    loss, gradient = objective(weights)
    direction = -gradient
    damping, moved, n_steps = _FIRST_DAMPING, True, 0
    for _ in range(iterations):
        if np.linalg.norm(gradient) <= tolerance or damping > _MOST_DAMPING:
            break
        if moved:
            if direction @ gradient >= 0:
                direction = -gradient
            descent, length_squared = -float(direction @ gradient), float(direction @ direction)
            probe = _PROBE_LENGTH / length_squared**0.5
            curvature = float(direction @ (objective(weights + probe * direction)[1] - gradient)) / probe
        if curvature + damping * length_squared <= 0:
            damping = -2 * curvature / length_squared
        damped = curvature + damping * length_squared
        step = descent / damped
        trial = weights + step * direction
        trial_loss, trial_gradient = objective(trial)
        # The fall in the loss, as a share of what the quadratic model promised.
        agreement = 2 * (loss - trial_loss) / (step * descent)
        moved = agreement >= 0
        if moved:
            n_steps += 1
            carried = float(trial_gradient @ (trial_gradient - gradient)) / descent if n_steps % len(weights) else 0
            weights, loss, gradient = trial, trial_loss, trial_gradient
            direction = carried * direction - gradient
        if agreement >= 0.75:
            damping = max(damping / 4, _LEAST_DAMPING)
        elif agreement < 0.25:
            damping += damped * (1 - agreement) / length_squared
    return weights
