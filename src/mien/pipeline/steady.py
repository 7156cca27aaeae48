from mien.faces.aligned import AlignedFaces
from mien.models.model import Model, Reading


def read_steadily(model: Model, faces: AlignedFaces) -> Reading:
    return model.read(faces)
