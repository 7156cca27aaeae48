"""Reading faces so that a covered part does not drag the alignment of the others."""


from mien.faces.aligned import AlignedFaces
from mien.models.model import Model, Reading


def read_steadily(model: Model, faces: AlignedFaces) -> Reading:
    """What analysis and evaluation read from aligned faces."""
    return model.read(faces)
