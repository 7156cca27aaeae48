import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier

from mien.papers.forest.grower import Candidates, Tree, _x_log_x, grow_tree
from mien.papers.forest.predictor import Ballot, Forest
from mien.training.labels import UNKNOWN


def grow(values, labels, seed=0, columns=None, draws=40, **options):
    labels = labels.reshape(len(values), -1)
    candidates = [Candidates(np.arange(values.shape[1]) if columns is None else columns, draws)]
    rng = np.random.default_rng(seed)
    return grow_tree(values, labels, np.arange(len(values)), candidates, rng, n_classes=labels.max() + 1, **options)


def walk(tree, row):
    node = 0
    while tree.child[node]:
        node = tree.child[node] + (row[tree.feature[node]] > tree.threshold[node])
    return tree.shares[node]


def random_table(seed, n=200, n_features=12):
    rng = np.random.default_rng(seed)
    values = rng.integers(256, size=(n, n_features), dtype=np.uint8)
    return values, np.digitize(values[:, 3] + rng.normal(0, 30, n), [80, 170])


def test_a_tree_built_by_hand():
    shares = np.uint8([[[128, 127]], [[255, 0]], [[51, 204]]])
    forest = Forest.from_trees([Tree(np.array([1, 0, 0]), np.uint16([1, 0, 0]), np.uint8([9, 0, 0]), shares)], 2)
    sums, weights = forest.tally(np.uint8([[200, 9], [0, 10]]), Ballot.of(np.array([[0.5, 0]])))
    assert_allclose(sums, [[[0.5, 0], [0, 0]], [[0.1, 0.4], [0, 0]]], atol=1e-6)
    assert_allclose(weights, [[0.5, 0]] * 2)


@pytest.mark.parametrize("seed", range(4))
def test_the_packed_forest_votes_as_its_trees_do(seed):
    rng, (values, labels), (unseen, _) = np.random.default_rng(seed), random_table(seed), random_table(seed + 9, 20)
    trees = [grow(values, labels, number, min_split=10) for number in range(7)]
    ballot, voting = rng.random((7, 4)) * (rng.random((7, 4)) < 0.6), rng.random((20, 7)) < 0.7
    sums, weights = Forest.from_trees(trees, 12).tally(unseen, Ballot.of(ballot), voting)
    leaves = np.array([[walk(tree, row)[0] / 255 for tree in trees] for row in unseen])
    assert_allclose(sums, np.einsum("nt,tg,ntc->ngc", voting, ballot, leaves), atol=1e-5)
    assert_allclose(weights, voting @ ballot, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_root_is_the_split_that_scikit_learn_finds(seed):
    values, labels = random_table(seed)
    tree = grow(values, labels, seed, draws=300, n_thresholds=255)
    theirs = DecisionTreeClassifier(criterion="entropy", max_depth=1).fit(values, labels).tree_
    assert_array_equal(
        values[:, tree.feature[0]] > tree.threshold[0], values[:, theirs.feature[0]] > theirs.threshold[0]
    )


def test_leaves_are_pure_and_use_only_the_allowed_columns():
    values, labels = random_table(0)
    tree = grow(values, labels, columns=np.array([1, 5, 7, 8]))
    assert set(tree.feature[tree.child > 0]) <= {1, 5, 7, 8}
    assert_array_equal([walk(tree, row)[0] for row in values], 255 * np.eye(3)[labels])


def test_a_multi_output_tree_learns_each_task_and_takes_a_blank_for_unknown():
    values, _ = random_table(1, 400)
    truth = (values[:, [2, 9]] > 128).astype(int)
    tree = grow(values, np.where(np.arange(400)[:, None] % 3 == [0, 1], UNKNOWN, truth), root_task=1)
    assert tree.feature[0] == 9
    assert np.mean([walk(tree, row).argmax(axis=1) for row in values] == truth) > 0.97


def test_faces_that_cannot_be_told_apart_share_a_leaf():
    tree = grow(np.full((4, 3), 7, np.uint8), np.array([0, 0, 0, 1]))
    assert tree.shares.tolist() == [[[191, 64]]]


def test_the_fast_entropy_term():
    counts = np.arange(1, 1025, dtype=np.float32)
    assert_allclose([_x_log_x(count) / count for count in counts], np.log2(counts), atol=3e-5)


def test_nodes_that_loop_are_refused():
    with pytest.raises(ValueError, match="do not form trees"):
        Forest(np.array([False, True, False]), np.uint16([0]), np.uint8([0]), np.zeros((2, 1), np.uint8), 1)
