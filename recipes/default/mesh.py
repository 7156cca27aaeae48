"""The teacher of the landmarks: the 478-point mesh of MediaPipe's Face Landmarker, which is too slow to ship."""

import zipfile

import numpy as np

from mien.faces.detector import Square, View, detect, whole
from mien.faces.fits import Fit, settled
from mien.litert import Network
from mien.media.picture import Picture
from mien.models.face_mesh.network import Mesh
from recipes.datasets import Folders, manifest

# The vertices that the Face Landmarker's blend-shape network reads, in its order.
_BLEND_SHAPE_VERTICES = [
    0, 1, 4, 5, 6, 7, 8, 10, 13, 14, 17, 21, 33, 37, 39, 40, 46, 52, 53, 54, 55, 58, 61, 63, 65, 66, 67, 70, 78, 80, 81,
    82, 84, 87, 88, 91, 93, 95, 103, 105, 107, 109, 127, 132, 133, 136, 144, 145, 146, 148, 149, 150, 152, 153, 154,
    155, 157, 158, 159, 160, 161, 162, 163, 168, 172, 173, 176, 178, 181, 185, 191, 195, 197, 234, 246, 249, 251, 263,
    267, 269, 270, 276, 282, 283, 284, 285, 288, 291, 293, 295, 296, 297, 300, 308, 310, 311, 312, 314, 317, 318, 321,
    323, 324, 332, 334, 336, 338, 356, 361, 362, 365, 373, 374, 375, 377, 378, 379, 380, 381, 382, 384, 385, 386, 387,
    388, 389, 390, 397, 398, 400, 402, 405, 409, 415, 454, 466, *range(468, 478),
]  # fmt: skip
_EYE_LOOK_SHAPES = slice(11, 19)


class _RememberingMesh(Mesh):
    """Keeps all the vertices of its last fit, of which a `Fit` holds only 68."""

    def vertices(self, picture: Picture, square: Square) -> tuple[np.ndarray, float]:
        self.last_vertices, presence = super().vertices(picture, square)
        return self.last_vertices, presence


class MeshTeacher:
    """Fits landmarks to training pictures, and says where their eyes look."""

    def __init__(self, folders: Folders) -> None:
        with zipfile.ZipFile(manifest()["face_landmarker"].location(folders) / "face_landmarker.task") as task:
            self.mesh = _RememberingMesh(task.read("face_landmarks_detector.tflite"))
            self._blend_shapes = Network(task.read("face_blendshapes.tflite"))
        self._quick_mesh = Mesh()

    def main_face(self, picture: Picture) -> Fit:
        """Return the landmarks of the most certain face. If none is detected, the face is taken to fill the picture."""
        found = detect(picture, View(128))
        fit = self._quick_mesh(picture, found[0].square if found else whole(picture))
        # The quick mesh shrinks on a profile, where the detector's square is the better start.
        return settled(self.mesh, picture, found[0].square if found and fit.presence < 5 else fit.square)

    def eye_look(self) -> dict[str, float]:
        """Return how far the eyes of the last fitted face look to the picture's right, and up, from -1 to 1."""
        (shapes,) = self._blend_shapes(self.mesh.last_vertices[None, _BLEND_SHAPE_VERTICES, :2].copy()).values()
        down, inwards, outwards, up = shapes.ravel()[_EYE_LOOK_SHAPES].reshape(4, 2)
        left, right = outwards - inwards
        return {"look_right": float(left - right) / 2, "look_up": float((up - down).mean())}
