"""The usual 68 landmarks and, among them, the papers' 49 inner ones, which mien calls points.

Sides are the subject's own, as in FACS: the right eye is on the picture's left.
"""

import numpy as np

from mien.arrays import Array

JAW = np.arange(0, 17)
RIGHT_BROW = np.arange(17, 22)
LEFT_BROW = np.arange(22, 27)
NOSE = np.arange(27, 36)
RIGHT_EYE = np.arange(36, 42)
LEFT_EYE = np.arange(42, 48)
MOUTH = np.arange(48, 68)

# `landmarks[..., POINTS, :]` gives the 49 points: no jaw line and no inner mouth corners.
POINTS = np.r_[17:60, 61:64, 65:68]

# The landmark that each one becomes in a mirror.
MIRROR = np.array(
    [
        *range(16, -1, -1), *range(26, 16, -1), 27, 28, 29, 30, *range(35, 30, -1),
        45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,
        *range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), 67, 66, 65,
    ]
)  # fmt: skip


def as_points(landmark_numbers: Array) -> Array:
    """Renumber landmarks as indices into the 49 points, dropping those that are not points."""
    return np.searchsorted(POINTS, landmark_numbers[np.isin(landmark_numbers, POINTS)])


POINT_MIRROR = as_points(MIRROR[POINTS])

# The parts that get a confidence column, as indices into the 49 points.
PARTS = {
    "right_eye": as_points(RIGHT_EYE),
    "left_eye": as_points(LEFT_EYE),
    "nose": as_points(NOSE),
    "mouth": as_points(MOUTH),
}


def eye_distance(landmarks: Array) -> Array:
    """Return the distance between the centres of the eyes, for (..., 68, 2) landmarks."""
    right, left = landmarks[..., RIGHT_EYE, :].mean(axis=-2), landmarks[..., LEFT_EYE, :].mean(axis=-2)
    return np.asarray(np.linalg.norm(left - right, axis=-1))
