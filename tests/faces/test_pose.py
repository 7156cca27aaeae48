import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mien.faces.aligned import facing_the_camera
from mien.geometry.landmarks import PARTS
from mien.geometry.mesh import MEAN_SHAPE_3D
from recipes.pose import head_pose

NOSE_TIP, CHIN = 30, 8
CENTRED = MEAN_SHAPE_3D - MEAN_SHAPE_3D.mean(axis=0)


def turned(yaw=0, pitch=0, roll=0):
    return Rotation.from_euler("xyz", [-pitch, -yaw, roll], degrees=True).apply(CENTRED)


def test_the_signs_are_as_documented():
    assert turned(yaw=20)[NOSE_TIP, 0] > CENTRED[NOSE_TIP, 0]
    assert turned(pitch=20)[NOSE_TIP, 1] < CENTRED[NOSE_TIP, 1]
    assert turned(roll=20)[CHIN, 0] < CENTRED[CHIN, 0]


@pytest.mark.parametrize("seed", range(5))
def test_a_known_turn_is_recovered_at_any_size_and_place(seed):
    angles = np.random.default_rng(seed).uniform(-60, 60, 3)
    assert_allclose(head_pose(turned(*angles)[None] * 3 + 200)[0], angles, atol=1e-6)


def test_a_turned_head_hides_its_far_eye():
    assert facing_the_camera(20).all()
    seen = facing_the_camera(65)
    assert seen[PARTS["right_eye"]].all()
    assert seen[PARTS["left_eye"]].mean() < 0.5
