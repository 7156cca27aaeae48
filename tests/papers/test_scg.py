import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from mien.papers.training.scg import minimise


@pytest.mark.parametrize("seed", range(3))
def test_a_quadratic_takes_about_as_many_steps_as_it_has_dimensions(seed):
    rng = np.random.default_rng(seed)
    root, target = rng.normal(size=(12, 8)), rng.normal(size=8)
    matrix = root.T @ root
    found = minimise(lambda x: (x @ matrix @ x / 2 - target @ x, matrix @ x - target), np.zeros(8), iterations=10)
    assert_allclose(found, np.linalg.solve(matrix, target), atol=1e-4)


def test_it_follows_rosenbrocks_valley():
    assert_allclose(minimise(lambda x: (rosen(x), rosen_der(x)), np.array([-1.2, 1]), iterations=300), 1, atol=1e-3)


def test_it_leaves_a_hilltop_and_never_climbs():
    def hills(x):
        return np.cos(x).sum(), -np.sin(x)

    losses = [hills(minimise(hills, np.array([0.1, -0.3]), iterations=n))[0] for n in range(30)]
    assert (np.diff(losses) <= 0).all()
    assert losses[-1] == pytest.approx(-2)


def test_it_stays_at_a_minimum():
    assert_allclose(minimise(lambda x: (x @ x, 2 * x), np.zeros(3), iterations=5), 0)
