"""The hierarchical autoencoder, and confidence from its reconstruction error: section 5 of the first paper."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mien.arrays import Array, sigmoid
from mien.faces.aligned import AlignedFaces
from mien.geometry.landmarks import MOUTH, NOSE, POINT_MIRROR, POINTS, RIGHT_BROW, RIGHT_EYE, as_points
from mien.geometry.mesh import FACE_SIZE, MEAN_POINTS, MEAN_SHAPE
from mien.papers.features.channels import DESCRIPTOR_SIZE, point_descriptors
from mien.papers.features.checks import check_array
from mien.papers.features.kernel import kernel

_right_eye = as_points(np.r_[RIGHT_BROW, NOSE[:1], RIGHT_EYE])
_right_mouth = as_points(MOUTH[MEAN_SHAPE[MOUTH, 0] < FACE_SIZE / 2])
# The second layer's five parts, of 12, 12, 8, 11 and 11 points. Points on the midline are in two.
GROUPS = (_right_eye, POINT_MIRROR[_right_eye], as_points(NOSE[1:]), _right_mouth, POINT_MIRROR[_right_mouth])

_GROUPS_PER_POINT = np.bincount(np.concatenate(GROUPS)).astype(np.float32)[:, None]
_FACES_AT_ONCE = 32

# A cover is larger than a descriptor, so neighbours' errors are evidence too.
_NEIGHBOURHOOD_PIXELS = 10
_POOLING = np.exp(-0.5 * (np.linalg.norm(MEAN_POINTS[:, None] - MEAN_POINTS, axis=2) / _NEIGHBOURHOOD_PIXELS) ** 2)
_POOLING = (_POOLING / _POOLING.sum(axis=0)).astype(np.float32)
# A poor picture raises every error. Only part of that is forgiven, so that a face covered all over is still hidden.
_FORGIVEN, _CLEAREST_POINTS = 0.6, 10


def excess(deviations: Array) -> Array:
    """Pool (n, 49) deviations from the usual log error around each point, and set them against the clearest points."""
    pooled = (deviations[:, None] @ _POOLING)[:, 0]
    return np.asarray(pooled - _FORGIVEN * np.sort(pooled, axis=1)[:, _CLEAREST_POINTS - 1, None])


@dataclass(frozen=True, eq=False)
class TiedLayer:
    """Autoencoders side by side, each a sigmoid encoder and an affine decoder with the same weights."""

    weights: Array  # (n_autoencoders, n_hidden, n_visible) int8: a quarter of the size, and quicker to read
    scales: Array  # (n_autoencoders, n_hidden) float32: what one step of each unit's weights is worth
    hidden_bias: Array  # (n_autoencoders, n_hidden) float32
    visible_bias: Array  # (n_autoencoders, n_visible) float32

    def __post_init__(self) -> None:
        check_array("weights", self.weights, np.int8, (None, None, None))
        check_array("scales", self.scales, np.float32, self.weights.shape[:2])
        check_array("hidden_bias", self.hidden_bias, np.float32, self.weights.shape[:2])
        check_array("visible_bias", self.visible_bias, np.float32, self.weights.shape[::2])

    @classmethod
    def rounded(cls, weights: Array, hidden_bias: Array, visible_bias: Array) -> TiedLayer:
        scales = (np.abs(weights).max(axis=2) / 127 + 1e-12).astype(np.float32)
        steps = np.rint(weights / scales[..., None]).astype(np.int8)
        return cls(steps, scales, hidden_bias.astype(np.float32), visible_bias.astype(np.float32))

    def encode(self, visible: Array) -> Array:
        """Encode (n, n_autoencoders, n_visible) inputs as (n, n_autoencoders, n_hidden)."""
        visible = np.ascontiguousarray(visible, np.float32).reshape(len(visible), *self.visible_bias.shape)
        sums = np.empty((len(visible), *self.scales.shape), np.float32)
        _project(self.weights, visible, sums)
        return sigmoid(sums * self.scales + self.hidden_bias)

    def decode(self, hidden: Array) -> Array:
        amounts = np.ascontiguousarray(hidden.reshape(len(hidden), *self.scales.shape) * self.scales, np.float32)
        visible = np.repeat(self.visible_bias[None], len(hidden), axis=0)
        _combine(self.weights, amounts, visible)
        return visible


@dataclass(frozen=True, eq=False)
class Autoencoder:
    window: float  # a descriptor's side, in eye distances
    points: TiedLayer
    parts: tuple[TiedLayer, ...]  # one for each of GROUPS
    # Calibration, on clear faces. Each is (49,) float32.
    usual: Array  # the mean of `log_errors`
    limits: Array  # the `excess` at which confidence is 0.5
    slopes: Array  # the log odds of confidence lost with each unit of `excess`

    def __post_init__(self) -> None:
        if not 0 < self.window < 10 or not all(isinstance(layer, TiedLayer) for layer in (self.points, *self.parts)):
            raise ValueError("an autoencoder is made of a window and tied layers")
        check_array("the first layer", self.points.weights, np.int8, (len(POINTS), None, DESCRIPTOR_SIZE))
        for group, part in zip(GROUPS, self.parts, strict=True):
            check_array("a part", part.weights, np.int8, (1, None, len(group) * self.points.weights.shape[1]))
        for name in ("usual", "limits", "slopes"):
            check_array(name, getattr(self, name), np.float32, (len(POINTS),))

    def point_confidence(self, faces: AlignedFaces) -> Array:
        """Return the (n, 49) calibrated confidence of the points.

        It is below 0.5 where the errors at and around a point are too large for a clear face.
        """
        logits = self.slopes * (self.limits - excess(self.log_errors(faces) - self.usual))
        return sigmoid(logits)

    def raw_confidence(self, faces: AlignedFaces) -> Array:
        """Return Eq. 8 as it is printed, (n, 49). It ranks points well, but is near 1 even where they are covered."""
        return np.asarray(1 - faces.derived(self._errors))

    def log_errors(self, faces: AlignedFaces) -> Array:
        return np.asarray(np.log(faces.derived(self._errors) + np.float32(1e-6)))

    def reconstruct(self, descriptors: Array) -> Array:
        """Pass (n, 49, 225) descriptors through both layers and back."""
        codes = self.points.encode(descriptors)
        restored = np.zeros_like(codes)
        for group, part in zip(GROUPS, self.parts, strict=True):
            restored[:, group] += part.decode(part.encode(codes[:, group])).reshape(len(codes), len(group), -1)
        return self.points.decode(restored / _GROUPS_PER_POINT)

    def _errors(self, faces: AlignedFaces) -> Array:
        errors = np.empty((len(faces), len(POINTS)), np.float32)
        for start in range(0, len(faces), _FACES_AT_ONCE):
            rows = slice(start, start + _FACES_AT_ONCE)
            seen = point_descriptors(faces[rows], self.window)
            restored = self.reconstruct(seen)
            missed, *lengths = (np.sqrt(np.vecdot(vector, vector)) for vector in (seen - restored, seen, restored))
            errors[rows] = (missed / (lengths[0] + lengths[1] + 1e-12)) ** 2
        return errors


# Both kernels take four units at a time, which quarters the reads and writes of the visible vector.


@kernel
def _project(weights: Array, visible: Array, sums: Array) -> None:
    n_autoencoders, n_hidden, n_visible = weights.shape
    last = n_hidden - 1
    for k in range(n_autoencoders):
        for face in range(len(visible)):
            for a in range(0, n_hidden, 4):
                b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
                sum_a = sum_b = sum_c = sum_d = np.float32(0)
                for i in range(n_visible):
                    value = visible[face, k, i]
                    sum_a += np.float32(weights[k, a, i]) * value
                    sum_b += np.float32(weights[k, b, i]) * value
                    sum_c += np.float32(weights[k, c, i]) * value
                    sum_d += np.float32(weights[k, d, i]) * value
                sums[face, k, d], sums[face, k, c], sums[face, k, b], sums[face, k, a] = sum_d, sum_c, sum_b, sum_a


@kernel
def _combine(weights: Array, amounts: Array, visible: Array) -> None:
    n_autoencoders, n_hidden, n_visible = weights.shape
    for k in range(n_autoencoders):
        for face in range(len(visible)):
            for unit in range(0, n_hidden - 3, 4):
                a, b = amounts[face, k, unit], amounts[face, k, unit + 1]
                c, d = amounts[face, k, unit + 2], amounts[face, k, unit + 3]
                for i in range(n_visible):
                    visible[face, k, i] += (
                        a * np.float32(weights[k, unit, i])
                        + b * np.float32(weights[k, unit + 1, i])
                        + c * np.float32(weights[k, unit + 2, i])
                        + d * np.float32(weights[k, unit + 3, i])
                    )
            for unit in range(n_hidden - n_hidden % 4, n_hidden):
                a = amounts[face, k, unit]
                for i in range(n_visible):
                    visible[face, k, i] += a * np.float32(weights[k, unit, i])
