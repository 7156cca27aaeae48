"""The teacher of the landmarks: the 478-point mesh of MediaPipe's Face Landmarker, which is too slow to ship."""

import zipfile

from mien.faces.detector import View, detect, whole
from mien.faces.fits import Fit, settled
from mien.media.picture import Picture
from mien.models.face_mesh.network import Mesh
from recipes.datasets import Folders, manifest


class MeshTeacher:
    """Fits landmarks to training pictures with YuNet and MediaPipe's meshes, so that no bundled model is needed."""

    def __init__(self, folders: Folders) -> None:
        with zipfile.ZipFile(manifest()["face_landmarker"].location(folders) / "face_landmarker.task") as task:
            self.mesh = Mesh(task.read("face_landmarks_detector.tflite"))
        self._quick_mesh = Mesh()

    def main_face(self, picture: Picture) -> Fit:
        """Return the landmarks of the most certain face. If none is detected, the face is taken to fill the picture."""
        found = detect(picture, View(128))
        fit = self._quick_mesh(picture, found[0].square if found else whole(picture))
        # The quick mesh shrinks on a profile, where the detector's square is the better start.
        return settled(self.mesh, picture, found[0].square if found and fit.presence < 5 else fit.square)
