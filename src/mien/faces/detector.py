"""Where faces may be: MediaPipe's BlazeFace detectors, over a whole picture or its tiles."""

import cmath
import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.geometry.similarity import Similarity
from mien.litert import Network
from mien.media.picture import Picture

NETWORKS = Path(__file__).with_name("networks")
MIN_SCORE = 0.4


class Square(NamedTuple):
    """A turned square of a picture; the centre is x + iy."""

    centre: complex
    side: float
    angle: float = 0.0  # radians, clockwise

    def onto(self, size: int) -> Similarity:
        """The map from the picture to an upright image of this square, `size` pixels wide."""
        factor = cmath.rect(size / self.side, -self.angle)
        return Similarity(factor, (size - 1) / 2 * (1 + 1j) - factor * self.centre)

    def same_face_as(self, other: "Square") -> bool:
        small, large = sorted((self.side, other.side))
        return abs(self.centre - other.centre) < 0.35 * large and small > 0.3 * large


class Detection(NamedTuple):
    square: Square  # about brow to chin
    score: float


def whole(picture: Picture, margin: float = 1.0) -> Square:
    """The square around all of a picture, `margin` times as wide as its longer side."""
    return Square(complex(picture.width - 1, picture.height - 1) / 2, margin * max(picture.width, picture.height))


def tiles(picture: Picture, side: float) -> Iterator[Square]:
    """Squares that cover a picture, overlapping by a fifth so that a small face is whole in one of them."""

    def centres(length: int) -> list[float]:
        count = math.ceil((length - side) / (0.8 * side) - 1e-6) + 1
        return [length / 2] if count <= 1 else list(np.linspace(side / 2, length - side / 2, count))

    return (Square(complex(x - 0.5, y - 0.5), side) for y in centres(picture.height) for x in centres(picture.width))


class Detector:
    def __init__(self, file: str, size: int, grids: tuple[tuple[int, int], ...]) -> None:
        """`grids` gives each output layer's cells a side and anchors a cell."""
        self._file, self.size, self._grids = file, size, grids

    @cached_property
    def _network(self) -> Network:
        return Network((NETWORKS / self._file).read_bytes())

    @cached_property
    def _anchors(self) -> Array:
        layers = []
        for cells, anchors in self._grids:
            steps = (np.arange(cells) + 0.5) * self.size / cells - 0.5
            layers.append(np.repeat((steps[None, :] + 1j * steps[:, None]).ravel(), anchors))
        return np.concatenate(layers)

    def __call__(self, picture: Picture, window: Square) -> list[Detection]:
        to_input = window.onto(self.size)
        pixels = picture.sample_rgb(to_input, self.size, black_border=True)
        boxes, logits = self._network(pixels[None] * np.float32(1 / 127.5) - 1).values()
        (hits,) = np.nonzero(logits[0, :, 0] > math.log(MIN_SCORE / (1 - MIN_SCORE)))
        if not len(hits):
            return []
        scores = 1 / (1 + np.exp(-logits[0, hits, 0].astype(np.float64)))
        offsets = boxes[0, hits].view(np.complex64)  # centre, size, right eye, left eye, ...
        to_picture = to_input.inverse()
        centres = (offsets[:, 0] + self._anchors[hits]) * to_picture.factor + to_picture.shift
        sides = np.maximum(offsets[:, 1].real, offsets[:, 1].imag) * to_picture.scale
        return _merged(centres, sides, (offsets[:, 3] - offsets[:, 2]) * to_picture.factor, scores)


def _merged(centres: Array, sides: Array, eye_lines: Array, scores: Array) -> list[Detection]:
    """One detection for each face, best first: the mean of the anchors that fired on it, weighted by score."""
    detections = []
    left = np.where(sides > 0, scores, 0)
    while left[best := left.argmax()] > 0:
        weights = left * (np.abs(centres - centres[best]) < 0.35 * sides[best])
        left = left - weights
        weights /= weights.sum()
        square = Square(complex(weights @ centres), float(weights @ sides), cmath.phase(weights @ eye_lines))
        detections.append(Detection(square, float(scores[best])))
    return detections


# For faces that fill a fifth of the window or more, and for those down to about a twentieth.
NEAR = Detector("face_detection_short_range.tflite", 128, ((16, 2), (8, 6)))
FAR = Detector("face_detection_full_range_sparse.tflite", 192, ((48, 1),))
