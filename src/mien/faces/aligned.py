"""The aligned face: the one input of every model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np

from mien.arrays import Array
from mien.faces.pose import facing_the_camera
from mien.geometry.landmarks import MIRROR, POINT_MIRROR, POINTS
from mien.geometry.mesh import FACE_SIZE, MEAN_POINTS
from mien.geometry.similarity import Similarity
from mien.media.picture import Picture

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class AlignedFaces:
    """Faces turned, scaled and shifted onto the mean shape."""

    images: Array  # (n, 128, 128) uint8, grey; the picture's edge is repeated where the crop passes it
    landmarks: Array  # (n, 68, 2) float32, x then y, in pixels of `images`
    in_view: Array  # (n, 49) bool: the point is inside the picture and not turned away
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: slice | Array | Sequence[int]) -> AlignedFaces:
        return AlignedFaces(self.images[rows], self.landmarks[rows], self.in_view[rows])

    @classmethod
    def concatenate(cls, batches: Sequence[AlignedFaces]) -> AlignedFaces:
        if len(batches) == 1:
            return batches[0]
        return cls(
            np.concatenate([np.empty((0, FACE_SIZE, FACE_SIZE), np.uint8), *(batch.images for batch in batches)]),
            np.concatenate([np.empty((0, 68, 2), np.float32), *(batch.landmarks for batch in batches)]),
            np.concatenate([np.empty((0, len(POINTS)), bool), *(batch.in_view for batch in batches)]),
        )

    def derived(self, compute: Callable[[AlignedFaces], T]) -> T:
        """`compute(self)`, worked out once however many stages ask for it."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return cast(T, self._derived[compute])

    def mirrored(self) -> AlignedFaces:
        landmarks = self.landmarks[:, MIRROR]
        landmarks[..., 0] = FACE_SIZE - 1 - landmarks[..., 0]
        images = np.ascontiguousarray(self.images[:, :, ::-1])
        return AlignedFaces(images, np.ascontiguousarray(landmarks), self.in_view[:, POINT_MIRROR])


def align(picture: Picture, landmarks: Array, weights: Array | None = None) -> AlignedFaces:
    """Cut one face out of a picture, given its (68, 3) landmarks and, optionally, a weight for each point."""
    points = landmarks[POINTS, :2]
    picture_to_face = Similarity.fit(points, MEAN_POINTS, weights)
    in_view = picture.contains(points) & facing_the_camera(landmarks)
    image = picture.sample_grey(picture_to_face, FACE_SIZE)
    return AlignedFaces(image[None], picture_to_face.apply(landmarks[None, :, :2]), in_view[None])
