"""Visibility, local expression predictions and action units, each from its own patch of the face."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from mien.arrays import Array, sigmoid, softmax
from mien.faces.aligned import AlignedFaces
from mien.geometry.anatomy import LOWER, UPPER, ZONES, unit_relevance
from mien.geometry.landmarks import MOUTH, PARTS, POINTS
from mien.geometry.mesh import TRIANGLE_AREAS, TRIANGLE_CENTRES, TRIANGLE_SIDES
from mien.geometry.patches import PATCH_LANDMARKS
from mien.models.embedding import PartLayers
from mien.models.fusion import part_confidence
from mien.models.stages import ActionUnitScores, LocalPredictions
from mien.results.schema import PRESENT_FROM

# An action unit is three logits: at least slight, at least clear, and strong.
N_GRADES = 3
# On the tuning faces, the logits of two halves are this far apart once in a hundred.
_PLAIN_GAP, _NOISE_SHARE = 6, 0.8
# Where each point's visibility is among the patches' outputs. One on the midline is in two patches.
_FIRST, _LAST = np.array([np.flatnonzero(PATCH_LANDMARKS.ravel() == point)[[0, -1]] for point in POINTS]).T
_IS_LIP, _MOUTH_CORNERS = np.isin(POINTS, MOUTH), np.searchsorted(POINTS, [48, 54])
# (79, 4): the patch that speaks for each triangle. The one between the brows takes both eyes'.
_is_upper = TRIANGLE_CENTRES[:, 1] < 64
TRIANGLE_PATCHES = np.vstack([TRIANGLE_SIDES * _is_upper, TRIANGLE_SIDES * ~_is_upper]).T.astype(np.float32)
TRIANGLE_PATCHES /= TRIANGLE_PATCHES.sum(axis=1, keepdims=True)
# The paper's Z. Each patch has an equal say; the root gives the small triangles of eyes and lips theirs.
_shares = TRIANGLE_PATCHES * np.sqrt(TRIANGLE_AREAS, dtype=np.float32)[:, None]
_TRIANGLE_WEIGHTS = (_shares / _shares.sum(axis=0)).mean(axis=1)


@dataclass(frozen=True, eq=False)
class PatchVisibility:
    reads_patches: ClassVar[bool] = True
    layers: PartLayers  # a logit for each of a patch's landmarks

    def point_confidence(self, faces: AlignedFaces) -> Array:
        logits = np.concatenate(self.layers(faces), axis=1).reshape(len(faces), PATCH_LANDMARKS.size)
        first, last = logits[:, _FIRST], logits[:, _LAST]
        # A cover over either half hides the middle of the lips, and so the mouth. A half that is turned away does not.
        needs_both = _IS_LIP & faces.in_view[:, _MOUTH_CORNERS].all(axis=1, keepdims=True)
        return sigmoid(np.where(needs_both, np.minimum(first, last), np.maximum(first, last)))


@dataclass(frozen=True, eq=False)
class PatchExpert:
    reads_patches: ClassVar[bool] = True
    classes: tuple[str, ...]
    layers: PartLayers  # a logit for each class

    def local_predictions(self, faces: AlignedFaces) -> LocalPredictions:
        leps = TRIANGLE_PATCHES @ softmax(np.concatenate(self.layers(faces), axis=1))
        return LocalPredictions(leps, np.broadcast_to(_TRIANGLE_WEIGHTS, leps.shape[:2]))


@dataclass(frozen=True, eq=False)
class PatchUnits:
    """`units` are the eye layer's and then the mouth layer's, with `N_GRADES` logits each."""

    reads_patches: ClassVar[bool] = True
    units: tuple[str, ...]
    layers: PartLayers
    sided_units: tuple[str, ...] = ()
    graded_units: tuple[str, ...] = ()
    unmeasured_units: tuple[str, ...] = ()  # they have columns, which stay empty
    joined_units: tuple[str, ...] = ()  # one part makes them, the mouth or the nose, and two patches each see half

    def __post_init__(self) -> None:
        if len(self.layers.eye.bias) + len(self.layers.mouth.bias) != N_GRADES * len(self.units):
            raise ValueError("the layers do not match their action units")

    @cached_property
    def _is_upper(self) -> Array:
        return np.arange(len(self.units)) < len(self.layers.eye.bias) // N_GRADES

    @cached_property
    def _is_joined(self) -> Array:
        return np.isin(self.units, self.joined_units)

    @cached_property
    def _blanks(self) -> Array:
        return np.where(np.isin(self.units, self.unmeasured_units), np.float32("nan"), np.float32(0))

    @cached_property
    def relevance(self) -> Array:
        zones = ZONES[np.where(self._is_upper, UPPER, LOWER)]
        own = unit_relevance(self.units) * zones
        return np.where(own.any(axis=1, keepdims=True), own, zones)

    def unit_confidence(self, visibility: Array, side_confidence: Array) -> Array:
        """One eye in view is enough for an upper unit. A lower one is hidden exactly when the mouth is."""
        mouth = part_confidence(visibility)[:, list(PARTS).index("mouth"), None]
        return np.asarray(np.where(self._is_upper, side_confidence.max(axis=2), mouth) + self._blanks)

    def score(self, faces: AlignedFaces, both_count: Array | bool = False) -> ActionUnitScores:
        logits = np.concatenate(self.layers(faces), axis=2).reshape(len(faces), 2, len(self.units), N_GRADES)
        is_joined = self._is_joined & both_count
        logits = np.where(is_joined[..., None, :, None], drawn_together(logits), logits)
        slight, clear, strong = (sigmoid(logits) + self._blanks[:, None]).transpose(3, 0, 2, 1)
        return ActionUnitScores(slight.max(axis=2), slight, intensity_of(slight, clear, strong))


def drawn_together(logits: Array) -> Array:
    """(n, 2, ...): a small gap between two halves is mostly noise, and is narrowed. A plain one is left as it is."""
    from_mean = logits - logits.mean(axis=1, keepdims=True)
    return np.asarray(logits - _NOISE_SHARE * from_mean * np.exp(-np.square(np.square(2 * from_mean / _PLAIN_GAP))))


def intensity_of(slight: Array, clear: Array, strong: Array) -> Array:
    """0 to 5 from the probability of each grade: 1.5 is slight and 3 clear. It reaches 1 where the unit is present."""
    above = slight - PRESENT_FROM
    further = (1.5 * clear + 2 * strong) * np.minimum(4 * above, 1)
    # Squared, as a small chance of a unit mostly means none of it.
    return np.where(above < 0, (slight / PRESENT_FROM) ** 2, 1 + above + further)
