"""A batch of faces as a model takes it: each stage asks for the crop that it reads."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from mien.arrays import Array
from mien.faces.crops import Crop, LocatedFaces
from mien.geometry.landmarks import POINT_MIRROR, POINTS
from mien.geometry.mesh import MEAN_SHAPE_3D
from mien.results.schema import FAR_SIDE_DEGREES

T = TypeVar("T")

# For each point: -1 on the subject's right, 0 on the midline, 1 on the left.
_SIDE_OF_POINT = np.sign(MEAN_SHAPE_3D[POINTS, 0] - MEAN_SHAPE_3D[27, 0])


class AlignedFaces:
    """Faces whose crops are cut when a stage first asks for them, so a model pays only for the input that it reads.

    `in_view` is (n, 49) bool: whether each point is inside the picture and not turned away. `source` returns a crop
    of all the faces. In analysis it cuts from the pictures, and for labelled faces it reads the cache. `head_angles`
    is (n, 2): the yaw and pitch of each head in degrees, which are 0 if they are not given.
    """

    def __init__(self, in_view: Array, source: Callable[[Crop], Array], head_angles: Array | None = None) -> None:
        self.in_view, self._source = in_view, source
        self.head_angles = np.zeros((len(in_view), 2), np.float32) if head_angles is None else head_angles
        self._known: dict[Hashable, Any] = {}

    @classmethod
    def from_pictures(cls, faces: LocatedFaces, head_angles: Array) -> AlignedFaces:
        """Wrap faces that have been found in pictures."""
        points = faces.landmarks[:, POINTS]
        sizes = np.reshape([(picture.width, picture.height) for picture in faces.pictures], (-1, 1, 2))
        is_inside = ((points >= -1) & (points <= sizes)).all(axis=2)
        return cls(is_inside & facing_the_camera(head_angles[:, :1]), lambda crop: crop.cut(faces), head_angles)

    @classmethod
    def from_arrays(cls, crops: Mapping[Crop, Array], in_view: Array | None = None) -> AlignedFaces:
        """Wrap crops that are cut already. Without `in_view`, every point is in view."""
        count = len(next(iter(crops.values())))
        return cls(np.ones((count, len(POINTS)), bool) if in_view is None else in_view, crops.__getitem__)

    @classmethod
    def concatenate(cls, batches: Sequence[AlignedFaces]) -> AlignedFaces:
        """Join one or more batches."""
        in_view = np.concatenate([batch.in_view for batch in batches])
        head_angles = np.concatenate([batch.head_angles for batch in batches])
        return cls(in_view, lambda crop: np.concatenate([batch.cut(crop) for batch in batches]), head_angles)

    def __len__(self) -> int:
        return len(self.in_view)

    def __getitem__(self, rows: slice | Array | Sequence[int]) -> AlignedFaces:
        return AlignedFaces(self.in_view[rows], lambda crop: self.cut(crop)[rows], self.head_angles[rows])

    def cut(self, crop: Crop) -> Array:
        """Return this crop of every face, with one row for each."""
        return self.derived(lambda _: self._source(crop), key=crop)

    def derived(self, compute: Callable[[AlignedFaces], T], key: Hashable = None) -> T:
        """Return `compute(self)`, which is worked out once however many stages ask for it.

        The result is remembered under `compute` itself, or under `key` if different functions give the same result.
        """
        key = compute if key is None else key
        if key not in self._known:
            self._known[key] = compute(self)
        return cast(T, self._known[key])

    def with_crop(self, crop: Crop, values: Array) -> AlignedFaces:
        """Return the same faces with other values for one crop, as for augmentation."""
        return AlignedFaces(
            self.in_view, lambda wanted: values if wanted == crop else self.cut(wanted), self.head_angles
        )

    def mirrored(self) -> AlignedFaces:
        """Return the faces' mirror images, as for augmentation."""
        head_angles = self.head_angles * np.array([-1, 1], np.float32)
        return AlignedFaces(self.in_view[:, POINT_MIRROR], lambda crop: crop.mirrored(self.cut(crop)), head_angles)


def facing_the_camera(yaw: Array | float) -> Array:
    """Turn (..., 1) yaws in degrees into (..., 49) bool: whether each point is on a side that the camera can read."""
    return np.asarray(_SIDE_OF_POINT * yaw < FAR_SIDE_DEGREES)
