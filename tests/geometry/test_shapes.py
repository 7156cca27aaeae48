import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from skimage.transform import SimilarityTransform

from mien.geometry import landmarks, mesh
from mien.geometry.similarity import Similarity


@pytest.mark.parametrize("seed", range(5))
def test_fit_agrees_with_scikit_image(seed):
    source, target = np.random.default_rng(seed).normal(size=(2, 12, 2))
    expected = SimilarityTransform.from_estimate(source, target).params[:2]
    assert_allclose(Similarity.fit(source, target).matrix, expected, atol=1e-9)


def test_inverse_and_composition():
    turn, shift = Similarity(1j, 0), Similarity(1, 5)
    assert_allclose(turn.then(shift).apply(np.array([[1, 0]])), [[5, 1]])
    assert_allclose(turn.then(shift).inverse().apply(np.array([[5, 1]])), [[1, 0]])


def test_the_mean_shape_and_its_mesh_are_mirror_symmetric():
    flip = np.array([-1, 1])
    assert_allclose(mesh.MEAN_SHAPE[landmarks.MIRROR] * flip + (127, 0), mesh.MEAN_SHAPE)
    assert_allclose(mesh.TRIANGLE_CENTRES[mesh.TRIANGLE_MIRROR] * flip + (127, 0), mesh.TRIANGLE_CENTRES)
    assert (mesh.TRIANGLE_CENTRES[mesh.TRIANGLE_SIDES[0], 0] <= 63.5).all()
    assert landmarks.eye_distance(mesh.MEAN_SHAPE) == pytest.approx(44, abs=0.1)


def test_the_mesh_is_one_sheet_without_holes_over_all_49_points():
    edges = {tuple(sorted(pair)) for a, b, c in mesh.TRIANGLES for pair in ((a, b), (b, c), (a, c))}
    assert_array_equal(np.unique(mesh.TRIANGLES), np.arange(49))
    assert connected_components(mesh.NEIGHBOURS)[0] == 1
    assert 49 - len(edges) + mesh.N_TRIANGLES == 1  # Euler's formula for a disc
