"""The mean shape in the aligned face, and the triangle mesh over its 49 points.

Both are fixed and mirror-symmetric, so that the local predictions of any two models line up.
"""

import numpy as np

from mien.arrays import Array
from mien.geometry.landmarks import MIRROR, POINT_MIRROR, POINTS

# The side of the aligned face, in pixels. The eyes sit high, to leave room for a dropped jaw.
FACE_SIZE = 128
_BETWEEN_THE_EYES = ((FACE_SIZE - 1) / 2, 40.0, 0.0)

# The right half and the midline of the London Set's mean face: x, y and depth in pixels, eyes 44 apart.
_HALF_SHAPE = {
    0: (-47.4, 5.0, 38.0), 1: (-46.8, 15.2, 40.9), 2: (-46.0, 25.3, 40.9), 3: (-44.4, 36.1, 38.8),
    4: (-41.4, 47.1, 34.4), 5: (-32.3, 61.8, 19.5), 6: (-26.0, 67.3, 13.1), 7: (-15.0, 74.4, 2.9),
    8: (0.0, 77.4, -1.8), 17: (-39.0, -9.6, 4.6), 18: (-34.8, -13.8, -1.1), 19: (-27.9, -16.2, -5.7),
    20: (-19.2, -15.9, -9.8), 21: (-9.7, -15.0, -11.9), 27: (0.0, -3.7, -11.3), 28: (0.0, 5.7, -17.9),
    29: (0.0, 14.7, -25.8), 30: (0.0, 20.6, -27.5), 31: (-11.4, 28.6, -10.1), 32: (-4.9, 30.0, -14.5),
    33: (0.0, 30.1, -15.6), 36: (-30.9, 0.2, 3.9), 37: (-26.1, -2.7, -0.8), 38: (-19.1, -3.2, -2.0),
    39: (-12.0, 0.9, 0.2), 40: (-18.4, 2.5, -1.3), 41: (-25.5, 2.3, 0.0), 48: (-18.2, 44.3, -2.1),
    49: (-14.3, 41.6, -9.3), 50: (-5.3, 38.7, -15.2), 51: (0.0, 39.4, -15.7), 57: (0.0, 52.7, -12.5),
    58: (-5.2, 52.3, -12.1), 59: (-13.6, 48.4, -7.7), 60: (-15.8, 44.1, -3.3), 61: (-7.9, 43.2, -9.9),
    62: (0.0, 43.5, -12.2), 66: (0.0, 46.2, -11.6), 67: (-8.2, 45.6, -9.3),
}  # fmt: skip

# The right half of that shape's Delaunay triangulation, in landmark numbers, without the slivers above the brows.
_HALF_TRIANGLES = (
    (17, 18, 36), (17, 36, 48), (18, 19, 37), (18, 36, 37), (19, 20, 37), (20, 21, 38), (20, 37, 38), (21, 27, 39),
    (21, 38, 39), (27, 28, 39), (28, 29, 39), (29, 30, 31), (29, 31, 40), (29, 39, 40), (30, 31, 32), (30, 32, 33),
    (31, 32, 50), (31, 36, 41), (31, 36, 48), (31, 40, 41), (31, 48, 49), (31, 49, 50), (32, 33, 50), (33, 50, 51),
    (36, 37, 41), (37, 38, 41), (38, 39, 40), (38, 40, 41), (48, 49, 59), (49, 50, 61), (49, 59, 67), (49, 61, 67),
    (50, 51, 62), (50, 61, 62), (57, 58, 66), (58, 59, 67), (58, 66, 67), (61, 62, 66), (61, 66, 67),
)  # fmt: skip
_BETWEEN_THE_BROWS = (21, 22, 27)


def _whole_shape() -> Array:
    shape = np.empty((68, 3))
    numbers, half = list(_HALF_SHAPE), np.array(list(_HALF_SHAPE.values()))
    shape[MIRROR[numbers]] = half * (-1, 1, 1)
    shape[numbers] = half
    return shape + _BETWEEN_THE_EYES


MEAN_SHAPE_3D = _whole_shape()
MEAN_SHAPE = np.ascontiguousarray(MEAN_SHAPE_3D[:, :2])  # (68, 2)
MEAN_POINTS = MEAN_SHAPE[POINTS]  # (49, 2)

# (79, 3) indices into the 49 points: the right half, then the left half in the same order, then the middle one.
_right = np.searchsorted(POINTS, _HALF_TRIANGLES)
TRIANGLES = np.vstack([_right, POINT_MIRROR[_right], np.searchsorted(POINTS, _BETWEEN_THE_BROWS)])
N_TRIANGLES = len(TRIANGLES)
TRIANGLE_MIRROR = np.r_[len(_right) : 2 * len(_right), : len(_right), N_TRIANGLES - 1]
# (2, 79): whether a triangle is on the right, and on the left. The middle one is on both.
TRIANGLE_SIDES = np.array([np.arange(N_TRIANGLES) <= TRIANGLE_MIRROR, np.arange(N_TRIANGLES) >= TRIANGLE_MIRROR])
TRIANGLE_CENTRES = MEAN_POINTS[TRIANGLES].mean(axis=1)

_areas = np.abs(np.linalg.det(MEAN_POINTS[TRIANGLES[:, 1:]] - MEAN_POINTS[TRIANGLES[:, :1]]))
TRIANGLE_AREAS = _areas / _areas.sum()  # shares of the mesh's surface

# (79, 79): whether two triangles share an edge.
NEIGHBOURS = (TRIANGLES[:, None, :, None] == TRIANGLES[None, :, None, :]).sum(axis=(2, 3)) == 2


def triangle_confidence(point_confidence: Array) -> Array:
    """Give each triangle the confidence of its worst corner (Eq. 9 of the first paper): (n, 49) to (n, 79)."""
    return np.asarray(point_confidence[:, TRIANGLES.T].min(axis=1))
