"""Reading faces so that a covered part does not drag the alignment of the others."""

import numpy as np

from mien.faces.aligned import AlignedFaces
from mien.geometry.landmarks import POINTS
from mien.geometry.mesh import FACE_SIZE, MEAN_POINTS
from mien.geometry.similarity import Similarity
from mien.media.picture import ArrayPicture
from mien.models.model import Model, Reading


def read_steadily(model: Model, faces: AlignedFaces) -> Reading:
    """What analysis and evaluation read from aligned faces."""
    return model.read(faces)
