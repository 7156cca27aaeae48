"""Head pose from the landmarks' depth, and the points that it turns out of view."""

import numpy as np

from mien.arrays import Array
from mien.geometry.landmarks import POINTS
from mien.geometry.mesh import MEAN_SHAPE_3D

# The upper jaw line, the nose and the eye corners: expressions move these least.
_RIGID = np.array([0, 1, 2, 14, 15, 16, 27, 28, 29, 30, 31, 33, 35, 36, 39, 42, 45])
_RIGID_SHAPE = MEAN_SHAPE_3D[_RIGID] - MEAN_SHAPE_3D[_RIGID].mean(axis=0)

# Past this yaw the far side is too foreshortened to read, and then it is out of sight.
_FAR_SIDE_YAW = 55
_OFF_THE_MIDLINE = np.sign(MEAN_SHAPE_3D[POINTS, 0] - MEAN_SHAPE_3D[27, 0])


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


def facing_the_camera(yaw: Array | float) -> Array:
    """(..., 1) to (..., 49): whether each point is on the near side of the head."""
    return np.asarray(_OFF_THE_MIDLINE * yaw < _FAR_SIDE_YAW)
