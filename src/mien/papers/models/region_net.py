"""The second paper's networks over regional LBP histograms, one for each action unit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien.arrays import Array, sigmoid
from mien.faces.aligned import AlignedFaces
from mien.geometry.mesh import TRIANGLE_AREAS
from mien.geometry.regions import N_REGIONS, REGION_OF_TRIANGLE, REGION_SIDES
from mien.models.action_units import ActionUnitHead, RawUnitScores
from mien.papers.features.checks import check_array, check_names
from mien.papers.features.lbp import N_BINS, region_histograms, root_shares

# (27, 79): each triangle's share of a region's surface.
_TRIANGLE_SHARES = (np.arange(N_REGIONS)[:, None] == REGION_OF_TRIANGLE) * TRIANGLE_AREAS
_TRIANGLE_SHARES /= _TRIANGLE_SHARES.sum(axis=1, keepdims=True)
# (2, 27): how often each region counts in a face made of one half and its mirror image.
_HALF_FACES = (REGION_SIDES * (2 - REGION_SIDES[::-1])).astype(np.float32)


@dataclass(frozen=True, eq=False)
class RegionLayers:
    """Networks with one hidden layer, side by side along each array's last axis."""

    weights: Array  # (27, 59, n_units) with a hidden unit per region; (27, 59, n_hidden, n_units) if fully connected
    hidden_bias: Array  # (n_hidden, n_units)
    output: Array  # (n_hidden, n_units)
    bias: Array  # (n_units,)

    @classmethod
    def concatenate(cls, networks: Sequence[RegionLayers]) -> RegionLayers:
        arrays = [(network.weights, network.hidden_bias, network.output, network.bias) for network in networks]
        return cls(*(np.concatenate(same, axis=-1, dtype=np.float32) for same in zip(*arrays, strict=True)))

    def hidden(self, features: Array) -> Array:
        """Return the (n, n_hidden, n_units) hidden activations for (n, 27, 59) features."""
        if self.weights.ndim == 3:
            sums = (features.swapaxes(0, 1) @ self.weights).swapaxes(0, 1)
        else:
            sums = np.tensordot(features, self.weights, 2)
        return sigmoid(sums + self.hidden_bias)

    def logits(self, features: Array) -> Array:
        """Return each unit's log odds, (n, n_units), for (n, 27, 59) features."""
        return np.asarray((self.hidden(features) * self.output).sum(axis=1) + self.bias)

    def side_logits(self, features: Array) -> Array:
        """Return tied networks' (n, 2, n_units) log odds for each half of the face, as if the other mirrored it."""
        return np.asarray(_HALF_FACES @ (self.hidden(features) * self.output) + self.bias)


@dataclass(frozen=True, eq=False)
class RegionHead(ActionUnitHead):
    units: tuple[str, ...]
    layers: RegionLayers
    importance: Array  # (n_units, 27): each region's share in telling faces with a unit from those without
    tied: bool = False  # mirrored regions share their weights, and a unit is present if either half shows it

    def __post_init__(self) -> None:
        check_names("units", self.units)
        if not isinstance(self.layers, RegionLayers):
            raise ValueError("a region head needs its layers")
        n_units, dense = len(self.units), np.ndim(self.layers.weights) == 4 and not self.tied
        n_hidden = self.layers.weights.shape[2] if dense else N_REGIONS
        check_array("weights", self.layers.weights, np.float32, (N_REGIONS, N_BINS, *[n_hidden] * dense, n_units))
        check_array("hidden_bias", self.layers.hidden_bias, np.float32, (n_hidden, n_units))
        check_array("output", self.layers.output, np.float32, (n_hidden, n_units))
        check_array("bias", self.layers.bias, np.float32, (n_units,))
        check_array("importance", self.importance, np.float32, (n_units, N_REGIONS))

    @cached_property
    def relevance(self) -> Array:
        return np.asarray(self.importance @ _TRIANGLE_SHARES, np.float32)

    def score(self, faces: AlignedFaces) -> RawUnitScores:
        features = root_shares(faces.derived(region_histograms))
        if not self.tied:
            return RawUnitScores(sigmoid(self.layers.logits(features)))
        sides = sigmoid(self.layers.side_logits(features)).swapaxes(1, 2)
        return RawUnitScores(sides.max(axis=2), sides)
