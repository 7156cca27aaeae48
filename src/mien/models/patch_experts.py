"""The stages of `default` that read one patch at a time: visibility, local expression predictions and action units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mien.arrays import Array, sigmoid, softmax
from mien.faces.aligned import AlignedFaces
from mien.geometry.landmarks import MOUTH, POINTS
from mien.geometry.mesh import TRIANGLE_AREAS, TRIANGLE_CENTRES, TRIANGLE_SIDES
from mien.geometry.patches import PATCH_LANDMARKS
from mien.models.action_units import N_GRADES, GradedUnitHead
from mien.models.embedding import PartLayers
from mien.models.stages import LocalPredictions

# Where each point's visibility is among the patches' outputs. A point on the midline is in two patches.
_FIRST, _LAST = np.array([np.flatnonzero(PATCH_LANDMARKS.ravel() == point)[[0, -1]] for point in POINTS]).T
_IS_LIP, _MOUTH_CORNERS = np.isin(POINTS, MOUTH), np.searchsorted(POINTS, [48, 54])
# (79, 4): the share that each patch has in each triangle's prediction. The one between the brows takes both eyes'.
_is_upper = TRIANGLE_CENTRES[:, 1] < 64
TRIANGLE_PATCHES = np.vstack([TRIANGLE_SIDES * _is_upper, TRIANGLE_SIDES * ~_is_upper]).T.astype(np.float32)
TRIANGLE_PATCHES /= TRIANGLE_PATCHES.sum(axis=1, keepdims=True)
# The paper's Z. The patches weigh the same, and the root keeps the small triangles of eyes and lips from vanishing.
_shares = TRIANGLE_PATCHES * np.sqrt(TRIANGLE_AREAS, dtype=np.float32)[:, None]
_TRIANGLE_WEIGHTS = (_shares / _shares.sum(axis=0)).mean(axis=1)


@dataclass(frozen=True, eq=False)
class PatchVisibility:
    """Judges each point from the patch that it lies in."""

    layers: PartLayers  # a logit for each of a patch's landmarks

    def point_confidence(self, faces: AlignedFaces) -> Array:
        logits = np.concatenate(self.layers(faces), axis=1).reshape(len(faces), PATCH_LANDMARKS.size)
        first, last = logits[:, _FIRST], logits[:, _LAST]
        # A cover over either half hides the middle of the lips, and so the mouth. A half that is turned away does not.
        needs_both = _IS_LIP & faces.in_view[:, _MOUTH_CORNERS].all(axis=1, keepdims=True)
        return sigmoid(np.where(needs_both, np.minimum(first, last), np.maximum(first, last)))


@dataclass(frozen=True, eq=False)
class PatchExpert:
    """Gives each triangle the class probabilities of the patch that it lies in."""

    classes: tuple[str, ...]
    layers: PartLayers  # a logit for each class

    def local_predictions(self, faces: AlignedFaces) -> LocalPredictions:
        leps = TRIANGLE_PATCHES @ softmax(np.concatenate(self.layers(faces), axis=1))
        return LocalPredictions(leps, np.broadcast_to(_TRIANGLE_WEIGHTS, leps.shape[:2]))


@dataclass(frozen=True, eq=False)
class PatchUnits(GradedUnitHead):
    """Reads each side of an action unit from that side's patch alone."""

    units: tuple[str, ...]  # the eye layer's, and then the mouth layer's
    layers: PartLayers  # `N_GRADES` logits for each unit
    sided_units: tuple[str, ...] = ()
    graded_units: tuple[str, ...] = ()
    unmeasured_units: tuple[str, ...] = ()
    joined_units: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.layers.eye.bias) + len(self.layers.mouth.bias) != N_GRADES * len(self.units):
            raise ValueError("the layers do not match their action units")

    @property
    def n_upper_units(self) -> int:
        return len(self.layers.eye.bias) // N_GRADES

    def logits(self, faces: AlignedFaces) -> Array:
        return np.concatenate(self.layers(faces), axis=2).reshape(len(faces), 2, len(self.units), N_GRADES)
