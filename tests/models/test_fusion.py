import numpy as np
import pytest
from numpy.testing import assert_allclose

from mien.geometry.landmarks import PARTS
from mien.geometry.mesh import TRIANGLES, triangle_confidence
from mien.models import fusion
from mien.models.stages import LocalPredictions

# Two triangles: the first, of weight 3, votes for class 0, and the second, of weight 1, for class 1.
LOCAL = LocalPredictions(np.eye(2)[None], np.array([[3.0, 1.0]]))


def test_equations_4_and_6_by_hand():
    assert_allclose(fusion.fuse(LOCAL), [[0.75, 0.25]])
    assert_allclose(fusion.fuse(LOCAL, np.array([[1 / 6, 1]])), [[1 / 3, 2 / 3]])
    assert_allclose(fusion.fuse(LOCAL, np.zeros((1, 2))), [[0.75, 0.25]])


def test_equation_7_by_hand():
    assert_allclose(fusion.action_unit_confidence(np.array([[0.2, 1.0]]), np.array([[3, 1], [0, 2]])), [[0.4, 1.0]])


def test_evidence_in_view_follows_the_triangles_that_voted_for_the_class():
    triangles = np.array([[0.2, 0.9]])
    assert fusion.evidence_in_view(LOCAL, triangles, np.array([0])) == pytest.approx(0.2)
    assert fusion.evidence_in_view(LOCAL, triangles, np.array([1])) == pytest.approx(0.9)


def test_one_hidden_point_hides_its_own_triangles_and_lowers_its_own_part():
    points, corner = np.ones((1, 49)), PARTS["left_eye"][0]
    points[0, corner] = 0.4
    assert_allclose(triangle_confidence(points)[0], np.where((corner == TRIANGLES).any(axis=1), 0.4, 1))
    assert_allclose(fusion.part_confidence(points), [[1, 0.9, 1, 1]], atol=1e-6)
