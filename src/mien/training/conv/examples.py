"""Data augmentation: patches are moved, relit and degraded afresh each time that they are drawn."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from mien.arrays import Array
from mien.geometry.patches import patch_matrices, standardised
from mien.media.picture import Plane

_LEVELS = np.arange(256, dtype=np.float32) / 255


def jittered(patches: Array, rng: Generator, amount: Array | float) -> Array:
    """Move (n, 3) patches at random.

    They shift by about `amount` of their sides, and turn, scale and stretch in proportion.
    """
    x, y, turn, zoom, stretch = rng.normal(0, 1, (5, len(patches))).clip(-2.5, 2.5) * amount
    factor = np.exp(1.4 * zoom + 1.6j * turn)
    centre, across, down = patches.T
    return np.column_stack(
        [centre + x * across + y * down, across * factor * np.exp(stretch / 2), down * factor * np.exp(-stretch / 2)]
    )


def sample_rows(bounds: Array, count: int, rng: Generator) -> Array:
    """Draw `count` row numbers at random. `bounds` is the running total of the rows' weights."""
    return np.asarray(np.searchsorted(bounds, rng.random(count) * bounds[-1]))


def cut_from(pictures: Sequence[Array], rows: Array, patches: Array, size: int) -> Array:
    """Return the pixels of (n, 3) patches, each from the grey picture that `rows` names."""
    matrices = patch_matrices(patches, size)
    return np.array([Plane(pictures[row]).sample(matrix, size) for row, matrix in zip(rows, matrices, strict=True)])


def augmented(pixels: Array, rng: Generator) -> Array:
    """Return a network's inputs for grey patches, as if each had been filmed in another way."""
    return standardised(np.array([_augmented_patch(patch, rng) for patch in pixels]))


def _augmented_patch(patch: Array, rng: Generator) -> Array:
    """Change the tone curve, and sometimes add side light, blur or sharpening, dim noise, or a cut chin."""
    gamma, light, focus, dark, edge = rng.random(5).tolist()
    levels: Array = (_LEVELS ** (1.6 ** (2 * gamma - 1)) * 255)[patch]
    if edge < 0.08:
        row = int(len(patch) * (0.68 + 3 * edge))
        levels[row:] = levels[row]
    if light < 0.4:
        levels *= cv2.resize(0.35 + 0.8 * rng.random((2, 3), np.float32), patch.shape)
    if focus < 0.15:
        side = int(len(patch) * (0.3 + 3 * focus))
        levels = cv2.resize(cv2.resize(levels, (side, side), interpolation=cv2.INTER_AREA), patch.shape)
    elif focus > 0.8:
        levels += (levels - cv2.blur(levels, (3, 3))) * (6 * focus - 4.5)
    if dark < 0.25:
        levels = levels * (0.2 + 3.2 * dark) + rng.standard_normal(patch.shape, np.float32) * (3 * rng.random())
    return levels
