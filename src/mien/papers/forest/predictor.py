"""Finished trees, laid out to be small on disk and quick to walk together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mien.arrays import Array
from mien.papers.features.checks import check_array
from mien.papers.features.kernel import kernel

if TYPE_CHECKING:
    from mien.papers.forest.grower import Tree


class Ballot(NamedTuple):
    """Which groups (triangles, or action units) each tree votes in, and with what weight: a sparse matrix's rows."""

    starts: Array
    groups: Array
    weights: Array
    n_groups: int

    @classmethod
    def of(cls, weights: Array) -> Ballot:
        """Build a ballot from the (n_trees, n_groups) weight that each tree has in each group."""
        trees, groups = np.nonzero(weights)
        starts = np.searchsorted(trees, np.arange(len(weights) + 1)).astype(np.uint32)
        return cls(starts, groups.astype(np.uint32), weights[trees, groups].astype(np.float32), weights.shape[1])


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees, level by level. The roots come first; split k has children n_trees + 2k and the next."""

    is_split: Array  # (n_nodes,) bool
    feature: Array  # (n_splits,) uint16
    threshold: Array  # (n_splits,) uint8
    votes: Array  # (n_leaves, n_outputs) uint8, out of 255
    n_features: int
    _nodes: Array = field(init=False, repr=False)

    def __post_init__(self) -> None:
        check_array("is_split", self.is_split, bool, (None,))
        n_splits = int(np.count_nonzero(self.is_split))
        check_array("feature", self.feature, np.uint16, (n_splits,), below=self.n_features)
        check_array("threshold", self.threshold, np.uint8, (n_splits,))
        check_array("votes", self.votes, np.uint8, (len(self.is_split) - n_splits, None))
        nodes = np.zeros(len(self.is_split), _NODE)
        if self.n_trees < 1 or not _pack(self.is_split, self.feature, self.threshold, self.n_trees, nodes):
            raise ValueError("the nodes do not form trees")
        object.__setattr__(self, "_nodes", nodes)

    @property
    def n_trees(self) -> int:
        return len(self.is_split) - 2 * len(self.feature)

    @property
    def root_features(self) -> Array:
        """(n_trees,): the feature at each root, or -1 where a tree is one leaf."""
        roots = np.full(self.n_trees, -1)
        splits = self.is_split[: self.n_trees]
        roots[splits] = self.feature[: np.count_nonzero(splits)]
        return roots

    @classmethod
    def from_trees(cls, trees: Sequence[Tree], n_features: int) -> Forest:
        """Join trees. A leaf's outputs are its `shares`, flattened."""
        sizes = np.array([len(tree.child) for tree in trees])
        roots = sizes.cumsum() - sizes
        child, feature, threshold, shares = map(np.concatenate, zip(*trees, strict=True))
        is_split, child = child > 0, child + roots.repeat(sizes)
        levels = [roots]
        while len(levels[-1]):
            parents = levels[-1][is_split[levels[-1]]]
            levels.append((child[parents, None] + (0, 1)).ravel())
        order = np.concatenate(levels)
        splits, leaves = order[is_split[order]], order[~is_split[order]]
        votes = shares[leaves].reshape(len(leaves), -1)
        return cls(is_split[order], feature[splits], threshold[splits], votes, n_features)

    def tally(self, values: Array, ballot: Ballot, voting: Array | None = None) -> tuple[Array, Array]:
        """Send (n, n_features) uint8 rows down the trees: all, or those that an (n, n_trees) `voting` marks.

        Gives each group's (n, n_groups, n_outputs) weighted sum of votes from 0 to 1, and (n, n_groups) sum of weights.
        """
        check_array("values", values, np.uint8, (None, self.n_features))
        if voting is None:
            voting = np.ones((len(values), self.n_trees), bool)
        check_array("voting", voting, bool, (len(values), self.n_trees))
        check_array("the ballot", ballot.starts, np.uint32, (self.n_trees + 1,))
        sums = np.zeros((len(values), ballot.n_groups, self.votes.shape[1]), np.float32)
        weights = np.zeros(sums.shape[:2], np.float32)
        _tally(np.ascontiguousarray(values), self._nodes, self.votes, voting, *ballot[:3], sums, weights)
        return sums, weights


# One word for each node, so that a step down reads memory once. `link` is its first child, or its number as a leaf.
_NODE = np.dtype([("link", np.uint32), ("feature", np.uint16), ("threshold", np.uint8), ("is_split", np.uint8)])


@kernel
def _pack(is_split: Array, feature: Array, threshold: Array, n_trees: int, nodes: Array) -> bool:
    """Fill `nodes`. Return False if a child does not come after its parent, since a walk might then never end."""
    n_splits = 0
    for node, own in enumerate(nodes):
        if is_split[node]:
            child = n_trees + 2 * n_splits
            if child <= node or n_splits == len(feature):
                return False
            own.link, own.feature, own.threshold, own.is_split = child, feature[n_splits], threshold[n_splits], 1
            n_splits += 1
        else:
            own.link = node - n_splits
    return True


@kernel
def _tally(
    values: Array,
    nodes: Array,
    votes: Array,
    voting: Array,
    starts: Array,
    groups: Array,
    shares: Array,
    sums: Array,
    weights: Array,
) -> None:
    n_trees, n_outputs = voting.shape[1], votes.shape[1]
    at, walking = np.empty(n_trees, np.uint32), np.empty(n_trees, np.uint32)
    reached = np.empty((n_trees, n_outputs), np.float32)
    for face in range(len(values)):
        n_walking = 0
        for tree in range(n_trees):
            at[tree], walking[n_walking] = tree, tree
            n_walking += voting[face, tree]
        # All trees take one step at a time, with no branch, so that their reads from memory overlap.
        while n_walking:
            n_left = np.uint64(0)
            for i in range(n_walking):
                tree = walking[i]
                node = nodes[at[tree]]
                at[tree] = node.link + ((values[face, node.feature] > node.threshold) & node.is_split)
                walking[n_left] = tree
                n_left += node.is_split
            n_walking = int(np.int64(n_left))
        for tree in range(n_trees):
            if voting[face, tree]:
                for output in range(n_outputs):
                    reached[tree, output] = np.float32(votes[at[tree], output]) / np.float32(255)
        for tree in range(n_trees):
            if voting[face, tree]:
                for i in range(starts[tree], starts[tree + 1]):
                    group, share = groups[i], shares[i]
                    weights[face, group] += share
                    for output in range(n_outputs):
                        sums[face, group, output] += share * reached[tree, output]
