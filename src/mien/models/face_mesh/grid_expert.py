"""The network of `--method conv` in release 0.1.0: one grid gives the LEP map, visibility and local AU evidence."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mien.arrays import Array, sigmoid, softmax
from mien.faces.aligned import AlignedFaces
from mien.geometry.mesh import MEAN_POINTS, N_TRIANGLES, TRIANGLE_CENTRES, TRIANGLE_SIDES
from mien.models.action_units import ActionUnitHead, RawUnitScores
from mien.models.embedding import Graph
from mien.models.face_mesh.crop import mesh_images
from mien.models.stages import LocalPredictions

# The network sees the middle of the aligned face, as 2x2 blocks of pixels, and answers on a grid over it.
_MARGIN, _SIDE = 8, 112
INPUT_SHAPE = (40, 40, 4)
GRID = 10
# The input is whole numbers of this many standard deviations of the face's grey levels.
INPUT_STEP = 1 / 32
# The log odds of an AU at which it is as likely strong as not. That is intensity 3.5, between FACS's C and D.
STRONG_LOG_ODDS = 5.0


def network_input(image: Array) -> Array:
    """Turn an aligned face into the network's (40, 40, 4) int8 input, with its brightness and contrast removed.

    Halving it first leaves a sharp face about as blurred as FER+'s, which are the only ones that show every expression.
    """
    middle = image[_MARGIN : _MARGIN + _SIDE, _MARGIN : _MARGIN + _SIDE]
    small = cv2.resize(middle.astype(np.float32), (_SIDE // 2, _SIDE // 2), interpolation=cv2.INTER_AREA)
    mean, spread = (value.item() for value in cv2.meanStdDev(small[4:52, 8:48]))
    gain = 1 / (INPUT_STEP * (spread + 2))
    large = cv2.resize(small, (2 * INPUT_SHAPE[0], 2 * INPUT_SHAPE[1]))
    levels = cv2.addWeighted(large, gain, large, 0, -mean * gain, dtype=cv2.CV_8S)
    # Each pair of pixels moves as one 16-bit number, which is several times faster.
    pairs = levels.view(np.int16)
    return cv2.merge([pairs[0::2], pairs[1::2]]).view(np.int8)


def _sampler(places: Array) -> Array:
    """Return the (n, GRID * GRID) matrix that interpolates the grid at (n, 2) places of the aligned face."""
    cells = ((places + 0.5 - _MARGIN) * GRID / _SIDE - 0.5).clip(0, GRID - 1)
    nearness = (1 - np.abs(cells[:, :, None] - np.arange(GRID))).clip(min=0)
    return np.asarray((nearness[:, 1, :, None] * nearness[:, 0, None, :]).reshape(len(places), -1), np.float32)


AT_POINTS, AT_TRIANGLES = _sampler(MEAN_POINTS), _sampler(TRIANGLE_CENTRES)


def side_pooling(relevance: Array) -> Array:
    """Return (n_units, 2, GRID * GRID) weights that average each unit's evidence over its triangles on each side."""
    weights = relevance[:, None] * TRIANGLE_SIDES
    return np.asarray(weights / weights.sum(axis=2, keepdims=True) @ AT_TRIANGLES, np.float32)


def intensity_of(log_odds: Array) -> Array:
    """Turn log odds into an intensity: 0 to 1 while an AU is more likely absent, and then rising linearly to 5."""
    return np.where(log_odds < 0, 2 * sigmoid(log_odds), np.minimum(1 + log_odds * (2.5 / STRONG_LOG_ODDS), 5))


@dataclass(frozen=True, eq=False)
class GridExpert(ActionUnitHead):
    """An expert, a confidence and an AU head in one. The grid's channels are visibility, the classes, the units."""

    graph: Graph
    classes: tuple[str, ...]
    triangle_weights: Array  # (79,): the paper's Z
    units: tuple[str, ...]
    relevance: Array  # (n_units, 79)
    sided_units: tuple[str, ...] = ()
    graded_units: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if (self.triangle_weights.shape, self.relevance.shape) != ((N_TRIANGLES,), (len(self.units), N_TRIANGLES)):
            raise ValueError("the network's weights do not match the mesh and its units")

    @cached_property
    def _pooling(self) -> Array:
        return side_pooling(self.relevance)

    def _grids(self, faces: AlignedFaces) -> Array:
        grids = np.empty((len(faces), 1 + len(self.classes) + len(self.units), GRID * GRID), np.float32)
        for grid, image in zip(grids, mesh_images(faces), strict=True):
            (outputs,) = self.graph(network_input(image)[None]).values()
            grid[:] = outputs.reshape(GRID * GRID, -1).T
        return grids

    def point_confidence(self, faces: AlignedFaces) -> Array:
        return sigmoid(faces.derived(self._grids)[:, 0] @ AT_POINTS.T)

    def local_predictions(self, faces: AlignedFaces) -> LocalPredictions:
        logits = faces.derived(self._grids)[:, 1 : 1 + len(self.classes)] @ AT_TRIANGLES.T
        leps = softmax(logits.transpose(0, 2, 1))
        return LocalPredictions(leps, np.broadcast_to(self.triangle_weights, leps.shape[:2]))

    def score(self, faces: AlignedFaces) -> RawUnitScores:
        evidence = faces.derived(self._grids)[:, 1 + len(self.classes) :]
        log_odds = np.einsum("nug,usg->nus", evidence, self._pooling)
        sides = sigmoid(log_odds)
        return RawUnitScores(sides.max(axis=2), sides, intensity_of(log_odds))
