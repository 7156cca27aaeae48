"""Action units from local expression predictions, by a second forest: section 4.4 of the first paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien.arrays import Array, sigmoid
from mien.faces.aligned import AlignedFaces
from mien.geometry.mesh import N_TRIANGLES
from mien.models.action_units import ActionUnitHead, RawUnitScores
from mien.models.stages import Expert, LocalPredictions
from mien.papers.features.checks import check_array, check_names
from mien.papers.forest.predictor import Ballot, Forest

# Added to a share of the votes, so that a unanimous vote has finite odds.
_FLOOR = 0.01


def lep_values(predictions: Sequence[LocalPredictions]) -> Array:
    """Turn the experts' local predictions into the second forest's features, (n, 79 * all their classes) uint8.

    The experts stand side by side (the paper's M2), triangle by triangle.
    """
    leps = np.concatenate([local.leps for local in predictions], axis=2)
    return np.asarray(np.minimum(leps * 256, 255).astype(np.uint8).reshape(len(leps), N_TRIANGLES * leps.shape[2]))


def log_odds(votes: Array) -> Array:
    return np.asarray(np.log((votes + _FLOOR) / (1 - votes + _FLOOR)))


@dataclass(frozen=True, eq=False)
class LepUnits(ActionUnitHead):
    """Each unit has an equal run of the trees, whose roots split for it.

    A tree votes for the units of that one's group: for it alone, if the trees are single-output.
    """

    units: tuple[str, ...]
    experts: tuple[Expert, ...]
    forest: Forest
    groups: Array  # (n_units,) uint8
    platt: Array  # (n_units, 2) float32: the slope and offset that calibrate the log odds of the votes

    def __post_init__(self) -> None:
        check_names("units", self.units)
        check_array("platt", self.platt, np.float32, (len(self.units), 2))
        check_array("groups", self.groups, np.uint8, (len(self.units),))
        if not (
            isinstance(self.forest, Forest)
            and self.units
            and self.forest.n_trees % len(self.units) == 0
            and self.forest.votes.shape[1] in (1, len(self.units))
            and all(hasattr(expert, "local_predictions") for expert in self.experts)
            and self.forest.n_features == N_TRIANGLES * sum(len(expert.classes) for expert in self.experts) > 0
        ):
            raise ValueError("the trees do not fit their action units and experts")

    @cached_property
    def root_counts(self) -> Array:
        """(n_units, 79, all the experts' classes): how often each LEP splits a root, the N of the paper's figure 4."""
        roots = self.forest.root_features.reshape(len(self.units), -1)
        counts = [np.bincount(features[features >= 0], minlength=self.forest.n_features) for features in roots]
        return np.array(counts, np.float32).reshape(len(self.units), N_TRIANGLES, -1)

    @cached_property
    def relevance(self) -> Array:
        return np.asarray(self.root_counts.sum(axis=2))

    @cached_property
    def _ballot(self) -> Ballot:
        of_trees = self.groups.repeat(self.forest.n_trees // len(self.units))
        return Ballot.of(np.eye(int(self.groups.max()) + 1)[of_trees])

    def votes(self, values: Array, voting: Array | None = None) -> Array:
        """Return (n, n_units): the share of the votes for "present", given `lep_values`. NaN where no tree votes."""
        sums, weights = self.forest.tally(values, self._ballot, voting)
        outputs = np.arange(len(self.units)) % self.forest.votes.shape[1]
        with np.errstate(invalid="ignore"):
            return np.asarray(sums[:, self.groups, outputs] / weights[:, self.groups])

    def probability(self, votes: Array) -> Array:
        return sigmoid(log_odds(votes) * self.platt[:, 0] + self.platt[:, 1])

    def score(self, faces: AlignedFaces) -> RawUnitScores:
        values = lep_values([faces.derived(expert.local_predictions) for expert in self.experts])
        return RawUnitScores(self.probability(self.votes(values)))
