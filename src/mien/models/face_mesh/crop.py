"""The input of the models that learned from the mesh: the whole face in grey, aligned to the mean shape."""

import cmath
import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.faces.crops import Crop, LocatedFaces
from mien.faces.detector import Square
from mien.faces.fits import Fit, settled
from mien.geometry.landmarks import MIRROR, POINTS
from mien.geometry.mesh import FACE_SIZE, MEAN_POINTS
from mien.geometry.patches import as_places
from mien.geometry.similarity import Similarity
from mien.media.picture import Picture
from mien.models.face_mesh.network import Mesh, square_around

_RECORD = np.dtype(
    [
        ("image", np.uint8, (FACE_SIZE, FACE_SIZE)),
        ("landmarks", np.float32, (68, 2)),  # in pixels of the image
        ("picture_landmarks", np.float32, (68, 2)),  # in pixels of the picture that it was cut from
    ]
)
# The mesh's square takes in the forehead, so it is larger and higher than the square around the 68 rough landmarks.
# These are the medians over 250 GENKI photos: the ratio of the sides, and the rise as a share of the smaller side.
_MESH_PER_LANDMARKS, _MESH_RISE = 1.17, 0.11
# A mesh that is turned away from the head network's fit by more than this cosine (37 degrees) has failed.
_LEAST_ALIGNMENT = 0.8
# The mesh is fitted again until it moves by less than this share of the face.
_TOLERANCE = 0.05
_shared_mesh = cache(Mesh)


@dataclass(frozen=True)
class MeshFace(Crop):
    """Fits the mesh to each face. It gives a record for each: read it with `mesh_images` and `mesh_landmarks`."""

    def cut(self, faces: LocatedFaces) -> Array:
        records = np.empty(len(faces.pictures), _RECORD)
        for row, (picture, rough, detection) in enumerate(zip(*faces, strict=True)):
            landmarks = _fit_mesh(picture, as_places(rough), detection).landmarks[:, :2]
            picture_to_face = Similarity.fit(landmarks[POINTS], MEAN_POINTS)
            image = picture.sample_grey(picture_to_face.matrix, FACE_SIZE)
            records[row] = image, picture_to_face.apply(landmarks), landmarks
        return records

    def mirrored(self, values: Array) -> Array:
        records = np.array(values)
        records["image"], records["landmarks"] = values["image"][:, :, ::-1], values["landmarks"][:, MIRROR]
        records["landmarks"][..., 0] = FACE_SIZE - 1 - records["landmarks"][..., 0]
        return records


MESH_FACE = MeshFace()


def mesh_images(faces: AlignedFaces) -> Array:
    """Return the (n, 128, 128) uint8 images of the whole faces."""
    return faces.cut(MESH_FACE)["image"]


def mesh_landmarks(faces: AlignedFaces) -> Array:
    """Return the mesh's (n, 68, 2) landmarks, x then y, in pixels of `mesh_images`."""
    return faces.cut(MESH_FACE)["landmarks"]


def mesh_landmarks_in_picture(faces: AlignedFaces) -> Array:
    """Return the mesh's (n, 68, 2) landmarks in pixels of the pictures that the faces were cut from."""
    return faces.cut(MESH_FACE)["picture_landmarks"]


def faces_from_images(images: Array, landmarks: Array) -> AlignedFaces:
    """Make faces that are wholly in view from (n, 128, 128) aligned images and their (n, 68, 2) landmarks."""
    if images.shape[1:] != (FACE_SIZE, FACE_SIZE) or landmarks.shape != (len(images), 68, 2):
        raise ValueError(
            f"aligned faces have shapes (n, {FACE_SIZE}, {FACE_SIZE}) and (n, 68, 2), "
            f"got {images.shape} and {landmarks.shape}"
        )
    records = np.empty(len(images), _RECORD)
    records["image"], records["landmarks"], records["picture_landmarks"] = images, landmarks, landmarks
    return AlignedFaces.from_arrays({MESH_FACE: records})


def _fit_mesh(picture: Picture, rough: Array, detection: Square | None) -> Fit:
    """Fit the mesh to the face whose (68,) rough landmarks are given as x + iy.

    Where the mesh starts moves its points a little. Its models were trained on fits that started from the detector's
    box, so that is tried first. A face that is followed through a video has no such box.
    """
    around = square_around(rough)
    rise = cmath.rect(_MESH_RISE * around.side, around.angle) * -1j
    expected = Square(around.centre + rise, _MESH_PER_LANDMARKS * around.side, around.angle)
    if detection is not None:
        fit = settled(_shared_mesh(), picture, detection, tolerance=_TOLERANCE)
        is_aligned = math.cos(fit.square.angle - expected.angle) >= _LEAST_ALIGNMENT
        if fit.presence >= 0 and is_aligned and expected.same_face_as(fit.square):
            return fit
    return settled(_shared_mesh(), picture, expected, tolerance=_TOLERANCE)
