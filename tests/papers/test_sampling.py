import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from mien.geometry.mesh import NEIGHBOURS, TRIANGLE_AREAS
from mien.papers.forest.sampling import Bags, balanced, random_masks, subject_keys


@pytest.mark.parametrize("area", [0.05, 0.1, 0.5])
def test_masks_are_connected_and_just_reach_their_area(area):
    for mask in random_masks(40, area, np.random.default_rng(0)):
        assert connected_components(NEIGHBOURS[mask][:, mask])[0] == 1
        assert area <= TRIANGLE_AREAS[mask].sum() < area + TRIANGLE_AREAS[mask].max()


def test_classes_are_downsampled_to_a_multiple_of_the_rarest():
    labels, rng = np.repeat([0, 1, 2], [50, 80, 400]), np.random.default_rng(0)
    counts = [np.bincount(labels[balanced(np.arange(530), labels, ratio, rng)]).tolist() for ratio in (1, 2)]
    assert counts == [[50, 50, 50], [50, 80, 100]]


def test_each_tree_gets_its_share_of_whole_subjects_and_never_a_stranger():
    keys = subject_keys(np.repeat(np.arange(30), 2))
    bags = Bags.draw(keys, 50, 2 / 3, np.random.default_rng(0))
    in_bag = np.array([bags.in_bag(keys, tree) for tree in range(50)])
    assert (in_bag.sum(axis=1) == 40).all() and (in_bag[:, ::2] == in_bag[:, 1::2]).all()
    assert (bags.out_of_bag(keys) == ~in_bag.T).all()
    assert bags.out_of_bag(subject_keys(["stranger"])).all()
