"""The stages of `default` that read several patches together. A hidden patch has no weight in any of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mien.arrays import Array, sigmoid, softmax
from mien.faces.aligned import AlignedFaces
from mien.geometry.landmarks import MIRROR, MOUTH, POINTS, RIGHT_EYE
from mien.geometry.mesh import triangle_confidence
from mien.geometry.patches import EYES, MOUTH_HALVES
from mien.models.embedding import Dense, Embedder
from mien.models.fusion import fuse
from mien.models.patch_experts import TRIANGLE_PATCHES
from mien.models.stages import LocalPredictions
from mien.results.schema import AFFECT, EYE_OPENING, GAZE, HIDDEN_BELOW, PRESENT_FROM, Output

_RIGHT_LIPS = np.array([48, 49, 50, 58, 59, 61, 67])
_cores = np.array(
    [np.isin(POINTS, own) for own in (RIGHT_EYE, MIRROR[RIGHT_EYE], _RIGHT_LIPS, MIRROR[_RIGHT_LIPS], MOUTH)]
)
_CORE_MEANS = (_cores / _cores.sum(axis=1, keepdims=True)).T.astype(np.float32)
# A patch's weight grows over this much confidence, so that scores do not jump as a hand comes and goes.
_FADE = 0.2
_TINY = 1e-6
_DOUBTFUL_TURN = 20  # degrees of yaw; chosen on the tuning faces
_FURTHEST_TURN = 45  # the eyes cannot make up for more, so a further turn adds no doubt


def weigh_patches(visibility: Array) -> Array:
    """Turn the (n, 49) confidence of the points into a weight for each patch, (n, 4).

    The weight is 1 for a clear patch, and 0 for one that is hidden or is half of a hidden mouth.
    """
    seen = visibility @ _CORE_MEANS
    seen[:, MOUTH_HALVES] = np.minimum(seen[:, MOUTH_HALVES], seen[:, 4:])
    return np.asarray(((seen[:, :4] - HIDDEN_BELOW) / _FADE).clip(0, 1))


def pooled(embeddings: Array, patch_weights: Array) -> Array:
    """Pool (n, 4, size) embeddings into (n, 2 * size + 2) features.

    They are the weighted mean of the eyes, that of the mouth's halves, and how well each of the two is seen.
    """
    pairs = patch_weights.reshape(-1, 2, 1, 2)
    seen = pairs.max(axis=3)
    means = (pairs / (pairs.sum(axis=3, keepdims=True) + _TINY)) @ embeddings.reshape(
        len(patch_weights), 2, 2, embeddings.shape[2]
    )
    return np.hstack([means[:, 0, 0] * seen[:, 0], means[:, 1, 0] * seen[:, 1], seen[..., 0]])


def local_votes(local: LocalPredictions, visibility: Array, patch_weights: Array) -> Array:
    """Return the (n, n_classes) logarithm of Eq. 6 over the patches in view. It is 0 where none is in view."""
    votes = fuse(local, triangle_confidence(visibility) * (patch_weights @ TRIANGLE_PATCHES.T))
    return np.asarray(np.log(votes + 1e-3) * patch_weights.max(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class PatchFusion:
    """A small network over the pooled embeddings, with a ReLU between each two layers."""

    embedder: Embedder
    layers: tuple[Dense, ...]

    def __call__(self, faces: AlignedFaces, patch_weights: Array) -> Array:
        values = self.layers[0](pooled(self.embedder(faces), patch_weights))
        for layer in self.layers[1:]:
            values = layer(np.maximum(values, 0))
        return values

    def refined(self, faces: AlignedFaces, local: LocalPredictions, visibility: Array) -> tuple[Array, Array]:
        """Return the class probabilities, and the local predictions with NaN for those of hidden patches.

        The probabilities are those of Eq. 6, corrected by what the parts show together.
        """
        patch_weights = weigh_patches(visibility)
        # A triangle in view, as by a nostril above a mask, may belong to a hidden patch.
        leps = np.where((patch_weights @ TRIANGLE_PATCHES.T > 0)[..., None], local.leps, np.float32("nan"))
        return softmax(local_votes(local, visibility, patch_weights) + self(faces, patch_weights)), leps


@dataclass(frozen=True, eq=False)
class Affect:
    """Measures valence and arousal from all the patches in view."""

    outputs: ClassVar[tuple[Output, ...]] = AFFECT
    fusion: PatchFusion

    def measure(self, faces: AlignedFaces, visibility: Array) -> Mapping[str, Array]:
        values = self.fusion(faces, weigh_patches(visibility)).clip(-1, 1)
        return {output.name: column for output, column in zip(self.outputs, values.T, strict=True)}


def gaze_misses(gaze: Array, head_angles: Array) -> Array:
    """Return how far each gaze misses the camera, sideways and up or down. All three arrays are (n, 2), in degrees.

    The gaze of a turned head is measured less well, so its miss counts for less.
    """
    turns = np.minimum(abs(head_angles[:, :1]), _FURTHEST_TURN)
    return np.asarray(abs(gaze) / np.hypot(1, turns / _DOUBTFUL_TURN))


@dataclass(frozen=True, eq=False)
class EyeMeasures:
    """Measures each eye's opening, and the gaze and eye contact from the eyes that are open and in view."""

    outputs: ClassVar[tuple[Output, ...]] = (*EYE_OPENING, *GAZE)
    embedder: Embedder
    layer: Dense  # opening, the gaze's yaw and pitch in degrees, and the logits of eye contact and of a shut eye
    # An eye's patch cannot tell how the head is turned, so the layer gives the eye's angles in the head, and the head's
    # yaw and pitch are added with these factors. In a model of format 2 the layer gives the whole gaze.
    head_factors: tuple[float, float] = (0.0, 0.0)
    # What the logit of eye contact loses for each unit of `gaze_misses`: sideways, and up or down.
    contact_falloffs: tuple[float, float] = (0.0, 0.0)

    def measure(self, faces: AlignedFaces, visibility: Array) -> Mapping[str, Array]:
        opening, yaw, pitch, contact, shut = self.layer(self.embedder(faces)[:, EYES]).transpose(2, 0, 1)
        patch_weights, is_open = weigh_patches(visibility)[:, EYES] + _TINY, 1 - sigmoid(shut)
        weights = patch_weights * (is_open + _TINY)
        weights /= weights.sum(axis=1, keepdims=True)
        most_open = np.where(patch_weights >= patch_weights.max(axis=1, keepdims=True) / 100, is_open, 0).max(axis=1)
        # The left patch is a mirror image.
        angles = np.array([yaw * [1, -1] * weights, pitch * weights]).sum(axis=2)
        angles = (angles + (faces.head_angles * self.head_factors).T).clip(-90, 90)
        contact = (contact * weights).sum(axis=1) - gaze_misses(angles.T, faces.head_angles) @ self.contact_falloffs
        angles[:, most_open <= 1 - PRESENT_FROM] = np.nan
        values = [*opening.clip(0, 1).T, *angles, sigmoid(contact) * most_open]
        return {output.name: column for output, column in zip(self.outputs, values, strict=True)}
