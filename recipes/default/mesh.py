"""The teacher of points: the 478-point mesh of MediaPipe's Face Landmarker. It is too slow to ship."""

import zipfile
from pathlib import Path

from mien.faces.detector import NEAR, whole
from mien.faces.fits import Fit, settled
from mien.faces.mesh import Mesh
from mien.media.picture import Picture


class MeshTeacher:
    def __init__(self, data_folder: Path) -> None:
        with zipfile.ZipFile(data_folder / "models/face_landmarker.task") as task:
            self.mesh = Mesh(task.read("face_landmarks_detector.tflite"))
        self._quick_mesh = Mesh()

    def main_face(self, picture: Picture) -> Fit:
        """The face that fills a photo, or the most certain one."""
        found = NEAR(picture, whole(picture, margin=1.5 if picture.width <= 224 else 1))
        fit = self._quick_mesh(picture, found[0].square if found else whole(picture))
        # The quick mesh shrinks on a profile, where the detector's square is the better start.
        return settled(self.mesh, picture, found[0].square if found and fit.presence < 5 else fit.square)
