"""Head pose from the landmarks' depth, and the points that it turns out of view."""

import math

import numpy as np

from mien.arrays import Array
from mien.geometry.landmarks import POINTS
from mien.geometry.mesh import MEAN_SHAPE_3D

# The upper jaw line, the nose and the eye corners: expressions move these least.
_RIGID = np.array([0, 1, 2, 14, 15, 16, 27, 28, 29, 30, 31, 33, 35, 36, 39, 42, 45])
_RIGID_SHAPE = MEAN_SHAPE_3D[_RIGID] - MEAN_SHAPE_3D[_RIGID].mean(axis=0)

# Which way the skin faces at each point, taking the head for an upright cylinder of this radius in aligned pixels.
_HEAD_RADIUS = 44.0
_BEARINGS = np.arcsin((MEAN_SHAPE_3D[POINTS, 0] - MEAN_SHAPE_3D[27, 0]) / _HEAD_RADIUS)
_MAX_BEARING = math.radians(85)


def head_pose(landmarks: Array) -> Array:
    """Yaw, pitch and roll in degrees: (n, 68, 3) to (n, 3).

    Positive is the nose towards the picture's right, the nose up, and the head leaning clockwise.
    """
    u, _, vt = np.linalg.svd(landmarks[:, _RIGID].transpose(0, 2, 1) @ _RIGID_SHAPE)
    u[:, :, 2] *= np.linalg.det(u @ vt)[:, None]
    rotation = u @ vt
    yaw = np.arcsin(rotation[:, 2, 0].clip(-1, 1))
    pitch = -np.arctan2(rotation[:, 2, 1], rotation[:, 2, 2])
    roll = np.arctan2(rotation[:, 1, 0], rotation[:, 0, 0])
    return np.asarray(np.degrees(np.stack([yaw, pitch, roll], axis=1)))


def facing_the_camera(landmarks: Array) -> Array:
    """Whether each point of one face is on the near side of the head: (68, 3) to (49,)."""
    x, y, depth = (landmarks[45] - landmarks[36] + landmarks[15] - landmarks[1]).tolist()
    return np.asarray(np.abs(_BEARINGS + math.atan2(depth, math.hypot(x, y))) < _MAX_BEARING)
