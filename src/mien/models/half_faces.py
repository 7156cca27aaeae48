"""The action units of `large`: a large network reads each half of the face, in colour, and answers for both sides."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.faces.crops import AffineCrop
from mien.geometry.patches import face_unit
from mien.models.action_units import N_GRADES, GradedUnitHead
from mien.models.embedding import Dense, Graph
from mien.models.patch_experts import PatchUnits


@dataclass(frozen=True)
class HalfFace(AffineCrop):
    """One upright rectangle, placed on the face's midline."""

    around: tuple[int, ...] = ()  # the landmarks in whose middle it is placed
    drop: float = 0.0  # how far below them its centre is, in distances between the outer eye corners
    pixels_in_a_unit: float = 82  # between the outer eye corners

    def place(self, landmarks: Array) -> Array:
        unit = face_unit(landmarks)
        centre = landmarks[:, self.around].mean(axis=1) + 1j * self.drop * unit
        width, height = (pixels * unit / self.pixels_in_a_unit for pixels in self.size)
        return np.column_stack([centre, width, 1j * height])[:, None]


# The upper half ends above the tip of the nose, so that no upper action unit can be read from the mouth.
HALVES = {
    "upper": HalfFace((128, 80), colour=True, around=(39, 42), drop=-0.05),
    "lower": HalfFace((96, 96), colour=True, around=(51,), drop=0.1),
}


def standardised_colour(pixels: Array) -> Array:
    """Return (n, height, width, 3) RGB halves without their brightness, contrast and colour cast, as float32.

    The lowest quarter does not count towards those, as that is where a mask reaches into the upper half.
    """
    levels = pixels.astype(np.float32, order="C")
    for half in levels:
        means, spreads = cv2.meanStdDev(half[: len(half) * 3 // 4])
        scale = 1 / (np.sqrt(np.square(spreads).mean()) + 3)
        cv2.transform(half, np.hstack([np.eye(3), -means]) * scale, dst=half)
    return np.asarray(levels.clip(-4, 4))


@dataclass(frozen=True, eq=False)
class HalfFaceUnits(GradedUnitHead):
    """The large networks' log-odds, mixed with the small networks'. The two err on different faces."""

    units: tuple[str, ...]  # the upper layer's, and then the lower layer's
    graphs: tuple[Graph, Graph]  # for each of `HALVES`: one standardised half to the embeddings of its right and left
    layers: tuple[Dense, Dense]  # an embedding to `N_GRADES` logits for each unit of that half
    small: PatchUnits
    small_share: float
    sided_units: tuple[str, ...] = ()
    graded_units: tuple[str, ...] = ()
    unmeasured_units: tuple[str, ...] = ()
    joined_units: tuple[str, ...] = ()

    @property
    def n_upper_units(self) -> int:
        return len(self.layers[0].bias) // N_GRADES

    def logits(self, faces: AlignedFaces) -> Array:
        halves = []
        for crop, graph, layer in zip(HALVES.values(), self.graphs, self.layers, strict=True):
            embeddings = np.empty((len(faces), 2, len(layer.weights)), np.float32)
            for row, pixels in enumerate(faces.cut(crop)):
                embeddings[row] = graph(standardised_colour(pixels))["sides"]
            halves.append(layer(embeddings))
        large = np.concatenate(halves, axis=2).reshape(len(faces), 2, len(self.units), N_GRADES)
        small = self.small.logits(faces)[:, :, self._places_in_small]
        return np.asarray((1 - self.small_share) * large + self.small_share * small)

    @cached_property
    def _places_in_small(self) -> list[int]:
        return [self.small.units.index(unit) for unit in self.units]
