"""Reading faces so that a covered part does not drag the alignment of the others."""

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.geometry.landmarks import POINTS
from mien.geometry.mesh import FACE_SIZE, MEAN_POINTS
from mien.geometry.similarity import Similarity
from mien.media.picture import ArrayPicture
from mien.models.fusion import part_confidence
from mien.models.model import Model, Reading
from mien.results.schema import HIDDEN_BELOW

# Hidden points keep a little weight: a mouth alone would take a wide smile for a large face.
_HIDDEN_WEIGHT = 0.15
# A second reading is not worth its time for less than this many pixels of the aligned face.
_MIN_MOVE = 1.0


def read_steadily(model: Model, faces: AlignedFaces) -> Reading:
    """Read the faces. Where a part is hidden, align again on the points that are seen, and read that."""
    reading = model.read(faces)
    has_hidden_part = part_confidence(reading.point_confidence).min(axis=1) < HIDDEN_BELOW
    covered = np.flatnonzero(has_hidden_part).tolist()
    moves = {row: _move(faces.landmarks[row], reading.point_confidence[row]) for row in covered}
    rows = [row for row, move in moves.items() if np.abs(move.apply(MEAN_POINTS) - MEAN_POINTS).max() > _MIN_MOVE]
    if not rows:
        return reading
    images = np.stack([ArrayPicture(faces.images[row]).sample_grey(moves[row], FACE_SIZE) for row in rows])
    landmarks = np.stack([moves[row].apply(faces.landmarks[row]) for row in rows])
    return reading.with_rows(rows, model.read(AlignedFaces(images, landmarks, faces.in_view[rows])))


def _move(landmarks: Array, confidence: Array) -> Similarity:
    return Similarity.fit(landmarks[POINTS], MEAN_POINTS, confidence.astype(np.float64) + _HIDDEN_WEIGHT)
