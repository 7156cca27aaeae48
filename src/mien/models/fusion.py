"""From points and triangles to the whole face: Eq. 4, 6 and 7 of the first paper."""

import numpy as np

from mien.arrays import Array
from mien.geometry.landmarks import PARTS, POINTS
from mien.models.stages import LocalPredictions

# Keeps a weighted mean defined where every weight is zero.
_TINY = 1e-12
_PART_MEANS = np.array([np.isin(np.arange(len(POINTS)), points) / len(points) for points in PARTS.values()], np.float32)


def part_confidence(point_confidence: Array) -> Array:
    """Average the (n, 49) confidence of the points over each part, giving (n, 4) in the order of `PARTS`."""
    return np.asarray(point_confidence @ _PART_MEANS.T)


def fuse(local: LocalPredictions, triangles: Array | None = None) -> Array:
    """Average the local predictions into (n, n_classes) probabilities for the whole face.

    With the (n, 79) confidence of the `triangles`, each counts by how well it is seen (Eq. 6). Without, this is Eq. 4.
    """
    weights = local.weights if triangles is None else local.weights * (triangles + _TINY)
    return np.asarray((weights[:, None] @ local.leps)[:, 0] / weights.sum(axis=1, keepdims=True))


def evidence_in_view(local: LocalPredictions, triangles: Array, top_class: Array) -> Array:
    """Return (n,): the share of the local votes for each face's top class that come from triangles in view."""
    votes = local.weights * local.leps[np.arange(len(top_class)), :, top_class] + _TINY
    return np.asarray((votes * triangles).sum(axis=1) / votes.sum(axis=1))


def action_unit_confidence(triangles: Array, relevance: Array) -> Array:
    """Average the (n, 79) confidence of the triangles by each unit's (n_units, 79) relevance (Eq. 7).

    The result is (n, n_units).
    """
    return np.asarray(triangles @ relevance.T / (relevance.sum(axis=1) + _TINY))
