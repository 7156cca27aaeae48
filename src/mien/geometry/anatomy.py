"""Where on the mesh each action unit shows. Evidence for a unit is taken there, so that a cover elsewhere spares it."""

from collections.abc import Sequence

import numpy as np

from mien.arrays import Array
from mien.geometry.landmarks import MIRROR, MOUTH, POINTS, RIGHT_EYE
from mien.geometry.mesh import TRIANGLES

# The landmarks, on the right side, that enclose the triangles of each group of units.
_PLACES = {
    (1,): (19, 20, 21, 22, 27, 37, 38, 39),
    (2,): (17, 18, 19, 20, 36, 37),
    (4,): (20, 21, 22, 27, 37, 38, 39),
    (5, 7, 41, 42, 43, 44, 45, 46): tuple(RIGHT_EYE),
    (6,): (31, 36, 37, 38, 39, 40, 41),
    (9,): (21, 27, 28, 29, 30, 31, 39, 40),
    (10, 11): (31, 48, 49, 50, 51, 61, 62),
    (12, 13, 14, 15, 20): (48, 49, 59, 61, 67),
    (16, 17): (57, 58, 59, 66, 67),
    (38, 39): (29, 30, 31, 32, 33),
    (8, 18, 19, *range(21, 38)): tuple(MOUTH),
}
# The triangles of the brows, eyes and bridge of the nose; of the mouth and nostrils; and of the whole face.
UPPER, LOWER, WHOLE = range(3)
ZONES = np.array(
    [np.isin(POINTS[TRIANGLES], zone).all(axis=1) for zone in (np.r_[17:30, 36:48], np.r_[31:36, MOUTH], POINTS)]
)


def unit_zones(units: Sequence[str]) -> Array:
    """Return (n_units,): for each unit, the row of `ZONES` that shares most with its own triangles."""
    relevance = unit_relevance(units)
    return np.where(relevance.all(axis=1), WHOLE, (relevance @ ZONES[:WHOLE].T).argmax(axis=1))


def unit_relevance(units: Sequence[str]) -> Array:
    """Return (n_units, 79), with 1 on each unit's own triangles.

    A code with no place on the face, such as a head movement, gets all the triangles.
    """
    relevance = np.ones((len(units), len(TRIANGLES)), np.float32)
    for row, unit in zip(relevance, units, strict=True):
        for numbers, landmarks in _PLACES.items():
            if int(unit[2:]) in numbers:
                row[:] = np.isin(POINTS[TRIANGLES], np.r_[landmarks, MIRROR[np.array(landmarks)]]).all(axis=1)
    return relevance
