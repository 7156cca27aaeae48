"""A face cut out of its picture: the one input of every model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np

from mien.arrays import Array
from mien.faces.fits import Fit
from mien.geometry.landmarks import MIRROR, POINT_MIRROR, POINTS
from mien.geometry.mesh import FACE_SIZE, MEAN_POINTS, MEAN_SHAPE_3D
from mien.geometry.patches import PART_SIZE, as_places, part_patches, patch_matrices
from mien.geometry.similarity import Similarity
from mien.media.picture import Picture

T = TypeVar("T")
_SHAPES = {
    "images": ((FACE_SIZE, FACE_SIZE), np.uint8),
    "landmarks": ((68, 2), np.float32),
    "in_view": ((len(POINTS),), bool),
    "patches": ((4, PART_SIZE, PART_SIZE), np.uint8),
}
# Past this yaw the far side is too foreshortened to read, and then it is out of sight.
_FAR_SIDE_YAW = 55
_OFF_THE_MIDLINE = np.sign(MEAN_SHAPE_3D[POINTS, 0] - MEAN_SHAPE_3D[27, 0])


@dataclass(frozen=True, eq=False)
class AlignedFaces:
    """Grey pixels, upright and of one size. The picture's edge is repeated where a cut passes it.

    `images` and `landmarks` come from the mesh, and are filled only for models that read them.
    """

    images: Array  # (n, 128, 128) uint8: the whole face, brought onto the mean shape
    landmarks: Array  # (n, 68, 2) float32, x then y, in pixels of `images`
    in_view: Array  # (n, 49) bool: the point is inside the picture and not turned away
    patches: Array  # (n, 4, 48, 48) uint8: see `mien.geometry.patches`
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.in_view)

    def __getitem__(self, rows: slice | Array | Sequence[int]) -> AlignedFaces:
        return AlignedFaces(*(getattr(self, name)[rows] for name in _SHAPES))

    @classmethod
    def concatenate(cls, batches: Sequence[AlignedFaces]) -> AlignedFaces:
        if not batches:
            return cls(*(np.empty((0, *shape), kind) for shape, kind in _SHAPES.values()))
        return cls(*(np.concatenate([getattr(batch, name) for batch in batches]) for name in _SHAPES))

    def derived(self, compute: Callable[[AlignedFaces], T]) -> T:
        """`compute(self)`, worked out once however many stages ask for it."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return cast(T, self._derived[compute])

    def mirrored(self) -> AlignedFaces:
        landmarks = np.ascontiguousarray(self.landmarks[:, MIRROR])
        landmarks[..., 0] = FACE_SIZE - 1 - landmarks[..., 0]
        images = np.ascontiguousarray(self.images[:, :, ::-1])
        return AlignedFaces(images, landmarks, self.in_view[:, POINT_MIRROR], self.patches[:, [1, 0, 3, 2]])


def cut_patches(picture: Picture, fit: Fit) -> AlignedFaces:
    """One face, without its whole image."""
    return cut_together([picture], fit.landmarks[None, :, :2], np.array([fit.pose[0]]))


def cut_together(pictures: Sequence[Picture], landmarks: Array, yaws: Array) -> AlignedFaces:
    """A face from each picture, by its (68, 2) landmarks. Placing many costs hardly more than placing one."""
    count, matrices = len(pictures), patch_matrices(part_patches(as_places(landmarks)), PART_SIZE)
    patches = [
        one.sample_grey(matrix, PART_SIZE) for one, own in zip(pictures, matrices, strict=True) for matrix in own
    ]
    points, sizes = landmarks[:, POINTS], np.reshape([(one.width, one.height) for one in pictures], (-1, 1, 2))
    return AlignedFaces(
        np.empty((count, 0, 0), np.uint8),
        np.zeros((count, 68, 2), np.float32),
        ((points >= -1) & (points <= sizes)).all(axis=2) & facing_the_camera(yaws[:, None]),
        np.array(patches, np.uint8).reshape(count, 4, PART_SIZE, PART_SIZE),
    )


def facing_the_camera(yaw: Array | float) -> Array:
    """(..., 1) to (..., 49): whether each point is on the near side of the head."""
    return np.asarray(_OFF_THE_MIDLINE * yaw < _FAR_SIDE_YAW)


def with_image(face: AlignedFaces, picture: Picture, landmarks: Array) -> AlignedFaces:
    """Add the whole image, given the mesh's (68, 2) landmarks."""
    picture_to_face = Similarity.fit(landmarks[POINTS], MEAN_POINTS)
    image = picture.sample_grey(picture_to_face.matrix, FACE_SIZE)
    return AlignedFaces(image[None], picture_to_face.apply(landmarks[None]), face.in_view, face.patches)
