"""Head pose from the depth of a mesh's landmarks, which gives the head network's targets."""

import numpy as np

from mien.arrays import Array
from mien.geometry.mesh import MEAN_SHAPE_3D

# The upper jaw line, the nose and the eye corners: expressions move these least.
_RIGID = np.array([0, 1, 2, 14, 15, 16, 27, 28, 29, 30, 31, 33, 35, 36, 39, 42, 45])
_RIGID_SHAPE = MEAN_SHAPE_3D[_RIGID] - MEAN_SHAPE_3D[_RIGID].mean(axis=0)


def head_pose(landmarks: Array) -> Array:
    """Return (n, 3) yaw, pitch and roll in degrees, from the rotation that best fits (n, 68, 3) landmarks.

    Positive is the nose towards the picture's right, the nose up, and the head leaning clockwise.
    """
    u, _, vt = np.linalg.svd(landmarks[:, _RIGID].transpose(0, 2, 1) @ _RIGID_SHAPE)
    u[:, :, 2] *= np.linalg.det(u @ vt)[:, None]
    rotation = u @ vt
    yaw = np.arcsin(rotation[:, 2, 0].clip(-1, 1))
    pitch = -np.arctan2(rotation[:, 2, 1], rotation[:, 2, 2])
    roll = np.arctan2(rotation[:, 1, 0], rotation[:, 0, 0])
    return np.asarray(np.degrees(np.stack([yaw, pitch, roll], axis=1)))
