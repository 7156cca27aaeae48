"""The ways in which a model cuts its input from a picture, given the face's rough landmarks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.faces.detector import Square
from mien.geometry.patches import (
    MOUTH_HALVES,
    MOUTH_REDNESS,
    N_PLANES,
    PART_SIZE,
    as_places,
    part_patches,
    patch_matrices,
)
from mien.media.picture import Picture


class LocatedFaces(NamedTuple):
    """Faces that have been found, each with its picture. Several may share one picture."""

    pictures: Sequence[Picture]
    landmarks: Array  # (n, 68, 2): the head network's rough landmarks, x then y, in pixels
    detections: Sequence[Square | None]  # the detector's box for each; None for a face followed from the last frame


class Crop(ABC):
    """One kind of input to a model, which a stage asks for with `faces.cut(crop)`.

    A subclass is a frozen dataclass. Equal crops are cut only once, and the cache of labelled faces knows a crop by
    its `repr`.
    """

    @abstractmethod
    def cut(self, faces: LocatedFaces) -> Array:
        """Return an array with one row for each face. There may be no faces."""

    def mirrored(self, values: Array) -> Array:
        """Turn what `cut` gave into what it would give for the faces' mirror images.

        Only training on mirror images needs this. `--mirrored` flips the picture before anything is cut.
        """
        raise NotImplementedError(f"{self} cannot be mirrored")


@dataclass(frozen=True)
class AffineCrop(Crop):
    """Rectangles of the picture, each resampled to `size`. A subclass says where they lie.

    `cut` gives (n, n_rectangles, height, width) uint8, with a last axis of red, green and blue if `colour` is set.
    Where a rectangle passes the picture's edge, the edge is repeated.
    """

    size: tuple[int, int]  # width and height, in pixels
    colour: bool = False

    @abstractmethod
    def place(self, landmarks: Array) -> Array:
        """Turn (n, 68) landmarks into (n, n_rectangles, 3) patches, all as x + iy. See `mien.geometry.patches`."""

    def cut(self, faces: LocatedFaces) -> Array:
        matrices = patch_matrices(self.place(as_places(faces.landmarks)), self.size)
        pixels = np.empty((*matrices.shape[:2], *self.size[::-1], *[3] * self.colour), np.uint8)
        for row, picture in enumerate(faces.pictures):
            sample = picture.sample_colour if self.colour else picture.sample_grey
            for number, matrix in enumerate(matrices[row]):
                pixels[row, number] = sample(matrix, self.size)
        return pixels


@dataclass(frozen=True)
class PartPatches(Crop):
    """The input of `default`, as (n, 6, 48, 48) uint8.

    The planes are the right eye, the left eye, and the right and left halves of the mouth in grey, and then the redness
    of those two halves.
    """

    def cut(self, faces: LocatedFaces) -> Array:
        matrices = patch_matrices(part_patches(as_places(faces.landmarks)), PART_SIZE)
        planes = np.empty((len(matrices), N_PLANES, PART_SIZE, PART_SIZE), np.uint8)
        for own, picture, to_patches in zip(planes, faces.pictures, matrices, strict=True):
            for number, matrix in enumerate(to_patches):
                own[number] = picture.sample_grey(matrix, PART_SIZE)
            for number, matrix in enumerate(to_patches[MOUTH_HALVES], MOUTH_REDNESS.start):
                own[number] = picture.sample_redness(matrix, PART_SIZE)
        return planes

    def mirrored(self, values: Array) -> Array:
        # The left patches are cut as mirror images already, so the sides only change places.
        return values[:, [1, 0, 3, 2, 5, 4]]


PART_PATCHES = PartPatches()
