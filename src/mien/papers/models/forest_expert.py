"""The local-subspace random forest: section 4 of the first paper."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.geometry.mesh import N_TRIANGLES
from mien.models.stages import LocalPredictions
from mien.papers.features.checks import check_array, check_names
from mien.papers.features.templates import FeaturePool
from mien.papers.forest.predictor import Ballot, Forest
from mien.papers.forest.sampling import Bags, subject_keys


@dataclass(frozen=True, eq=False)
class ForestExpert:
    classes: tuple[str, ...]
    pool: FeaturePool
    forest: Forest
    masks: Array  # (n_trees, 79) bool
    bags: Bags

    def __post_init__(self) -> None:
        check_names("classes", self.classes)
        if not (isinstance(self.pool, FeaturePool) and isinstance(self.forest, Forest) and isinstance(self.bags, Bags)):
            raise ValueError("a forest expert is made of a pool, a forest and bags")
        check_array("masks", self.masks, bool, (self.forest.n_trees, N_TRIANGLES))
        check_array("votes", self.forest.votes, np.uint8, (None, len(self.classes)))
        check_array("salts", self.bags.salts, np.uint64, (self.forest.n_trees,))
        if self.forest.n_features != len(self.pool) or not self.masks.any(axis=1).all():
            raise ValueError("the trees do not fit their features and masks")

    @cached_property
    def _ballot(self) -> Ballot:
        return Ballot.of(self.masks / self.masks.sum(axis=1, keepdims=True))

    def local_predictions(self, faces: AlignedFaces) -> LocalPredictions:
        """Average the votes of the trees that cover each triangle (Eq. 5).

        A triangle that no tree covers has no weight, and equal probabilities.
        """
        return self._predict(faces, None)

    def out_of_bag(self, faces: AlignedFaces, subjects: Iterable[object]) -> LocalPredictions:
        """Like `local_predictions`, with only the trees that never saw each face's subject."""
        keys = subject_keys(subjects)
        check_array("subjects", keys, np.uint64, (len(faces),))
        return self._predict(faces, keys)

    def root_triangles(self) -> Array:
        """Return (79,): the share of the trees' first splits on each triangle, as in the paper's figure 6."""
        roots = self.forest.root_features
        places = self.pool.places(roots[roots >= 0]) & self.masks[roots >= 0]
        return np.asarray((places / places.sum(axis=1, keepdims=True)).sum(axis=0) / max(len(places), 1))

    def _predict(self, faces: AlignedFaces, keys: Array | None) -> LocalPredictions:
        voting = None if keys is None else self.bags.out_of_bag(keys)
        sums, weights = self.forest.tally(faces.derived(self.pool.values), self._ballot, voting)
        sums += 1e-12
        return LocalPredictions(sums / sums.sum(axis=2, keepdims=True), weights)
