"""Shutting the eyes of a real face. Photos seldom catch a blink or a wink, and video is full of them."""

import cv2
import numpy as np
from numpy.random import Generator

from mien.arrays import Array
from mien.geometry.mesh import FACE_SIZE

_ROWS, _COLUMNS = np.mgrid[:FACE_SIZE, :FACE_SIZE].astype(np.float32)


def with_eye_shut(image: Array, eye: Array, rng: Generator) -> Array:
    """Draw the upper lid's skin down to the lower lid, and darken the lashes. `eye` is its (6, 2) landmarks."""
    columns, reach = _COLUMNS[0], np.array([[-3, 0], [0, 0], [0, 0], [3, 0]])
    upper, lower = (np.interp(columns, *(eye[lid] + reach).T) for lid in ([0, 1, 2, 3], [0, 5, 4, 3]))
    # The fold above an open eye is dark, so the skin is taken from a little higher.
    top, edge, lashes = upper - 6.5, upper - 3.5, lower - rng.uniform(0, 1.5)
    along = (_ROWS - top) / np.maximum(lashes - top, 1)
    stretched = cv2.remap(image, _COLUMNS, (top + along * (edge - top)).astype(np.float32), cv2.INTER_LINEAR)
    cheek = np.interp(columns, columns, image[min(max(int(lower.max()) + 8, 0), FACE_SIZE - 1)])
    lid = stretched + (0.9 * cheek - stretched) * rng.uniform(0, 0.6) * along.clip(0, 1)
    lid *= 1 - rng.uniform(0.15, 0.55) * np.exp(-(((_ROWS - lashes) / rng.uniform(1.4, 2.4)) ** 2))
    across = (np.minimum(columns - eye[0, 0], eye[3, 0] - columns) / 3 + 1).clip(0, 1)
    opacity = across * (top < _ROWS) * ((lashes + 3.5 - _ROWS) / 2).clip(0, 1)
    return np.asarray(image + (lid - image) * opacity, np.float32)
