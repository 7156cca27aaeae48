"""Where faces may be: MediaPipe's BlazeFace detectors, over a whole picture or its tiles."""

import cmath
import math
import struct
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.geometry.similarity import Similarity
from mien.litert import Network
from mien.media.picture import Picture

NETWORKS = Path(__file__).with_name("networks")
MIN_SCORE = 0.4
# A trimmed input is whole cells of the coarsest layer. Each shape has to be loaded, so there are few.
_STRIDE, _NARROWEST = 32, 128


class Square(NamedTuple):
    """A square in a picture, which may be turned. Its centre is x + iy, in pixels."""

    centre: complex
    side: float
    angle: float = 0.0  # radians, clockwise

    def onto(self, size: int) -> Similarity:
        """Return the map from the picture to an upright image of this square, `size` pixels wide."""
        factor = cmath.rect(size / self.side, -self.angle)
        return Similarity(factor, (size - 1) / 2 * (1 + 1j) - factor * self.centre)

    def holds(self, place: complex) -> bool:
        """Say whether a place, x + iy, is inside the square."""
        offset = (place - self.centre) * cmath.rect(1, -self.angle)
        return max(abs(offset.real), abs(offset.imag)) <= self.side / 2

    def same_face_as(self, other: "Square") -> bool:
        """Say whether two squares are close enough in place and in size to be around one face."""
        small, large = sorted((self.side, other.side))
        return abs(self.centre - other.centre) < 0.35 * large and small > 0.3 * large


class Detection(NamedTuple):
    """A place where a face may be, with a score from 0 to 1."""

    square: Square  # about brow to chin
    score: float


def whole(picture: Picture, margin: float = 1.0) -> Square:
    """Return the square around all of a picture, `margin` times as wide as its longer side."""
    return Square(complex(picture.width - 1, picture.height - 1) / 2, margin * max(picture.width, picture.height))


def tiles(picture: Picture, side: float) -> Iterator[Square]:
    """Yield squares that cover a picture. They overlap by a fifth, so that a small face is whole in one of them."""

    def centres(length: int) -> list[float]:
        count = math.ceil((length - side) / (0.8 * side) - 1e-6) + 1
        return [length / 2] if count <= 1 else list(np.linspace(side / 2, length - side / 2, count))

    return (Square(complex(x - 0.5, y - 0.5), side) for y in centres(picture.height) for x in centres(picture.width))


class Detector:
    """One BlazeFace network, which is loaded when it is first used."""

    def __init__(self, file: str, size: int, grids: tuple[tuple[int, int], ...], *, trims: bool = False) -> None:
        """`file` names the network, and `size` is the side of its square input.

        `grids` gives, for each output layer, its cells to a side and its anchors to a cell. With `trims`, the network
        runs only on the part of the window that shows the picture, and skips the black bars.
        """
        self._file, self.size, self._grids, self._trims = file, size, grids, trims
        self._trimmed = cache(self._load)

    def _load(self, width: int, height: int) -> tuple[Network, Array]:
        """Load the network for an input of this size from the middle of the window. Return it with its anchors."""
        layers = []
        for cells, anchors in self._grids:
            steps = (np.arange(cells) + 0.5) * self.size / cells - 0.5
            x, y = (steps[abs(steps - self.size / 2) < length / 2] for length in (width, height))
            layers.append(np.repeat((x + 1j * y[:, None]).ravel(), anchors))
        graph = (NETWORKS / self._file).read_bytes()
        if min(width, height) < self.size:
            graph = _reshaped(graph, width, height)
        return Network(graph), np.concatenate(layers)

    def __call__(self, picture: Picture, window: Square) -> list[Detection]:
        """Return the faces that the network sees in one window of a picture, best first."""
        to_input = window.onto(self.size)
        # A turned window is rare, and not worth loading another shape for.
        width, height = self._needed(picture, to_input) if self._trims and not window.angle else (self.size, self.size)
        left, top = (self.size - width) // 2, (self.size - height) // 2
        pixels = picture.sample_rgb(to_input, self.size, black_border=True)[top : top + height, left : left + width]
        network, anchors = self._trimmed(width, height)
        boxes, logits = network(pixels[None] * np.float32(1 / 127.5) - 1).values()
        (hits,) = np.nonzero(logits[0, :, 0] > math.log(MIN_SCORE / (1 - MIN_SCORE)))
        if not len(hits):
            return []
        scores = 1 / (1 + np.exp(-logits[0, hits, 0].astype(np.float64)))
        offsets = boxes[0, hits].view(np.complex64)  # centre, size, right eye, left eye, ...
        to_picture = to_input.inverse()
        centres = (offsets[:, 0] + anchors[hits]) * to_picture.factor + to_picture.shift
        sides = np.maximum(offsets[:, 1].real, offsets[:, 1].imag) * to_picture.scale
        return merged(centres, sides, (offsets[:, 3] - offsets[:, 2]) * to_picture.factor, scores)

    def _needed(self, picture: Picture, to_input: Similarity) -> tuple[int, int]:
        """Return the width and the height of the middle of the input that holds all that it shows of the picture."""
        corners = [complex(x, y) for x in (0, picture.width - 1) for y in (0, picture.height - 1)]
        offsets = [corner * to_input.factor + to_input.shift - (self.size - 1) / 2 * (1 + 1j) for corner in corners]
        reaches = max(abs(offset.real) for offset in offsets), max(abs(offset.imag) for offset in offsets)
        width, height = (min(max(_STRIDE * math.ceil(2 * far / _STRIDE), _NARROWEST), self.size) for far in reaches)
        return width, height


def _reshaped(graph: bytes, width: int, height: int) -> bytes:
    """Return the far detector's file for another size of input.

    The network is all convolutions, so only the four shapes that its file states need to change.
    """

    def sizes(width: int, height: int) -> list[bytes]:
        grids = [struct.pack("<3i", 8, height // stride, width // stride) for stride in (16, 8, 4)]
        return [struct.pack("<5i", 4, 1, height, width, 3), *grids]  # each starts with its length

    for old, new in zip(sizes(FAR.size, FAR.size), sizes(width, height), strict=True):
        graph = graph.replace(old, new)
    return graph


def merged(centres: Array, sides: Array, eye_lines: Array, scores: Array) -> list[Detection]:
    """Merge the anchors that fired on one face into their mean, weighted by score. Return the faces, best first.

    The arguments have a value for each anchor. `centres` and `eye_lines` are x + iy.
    """
    detections = []
    left = np.where(sides > 0, scores, 0)
    while left.any():
        best = left.argmax()
        weights = left * (np.abs(centres - centres[best]) < 0.35 * sides[best])
        left = left - weights
        weights /= weights.sum()
        square = Square(complex(weights @ centres), float(weights @ sides), cmath.phase(weights @ eye_lines))
        detections.append(Detection(square, float(scores[best])))
    return detections


# For faces that fill a fifth of the window or more, and for those down to about a twentieth.
NEAR = Detector("face_detection_short_range.tflite", 128, ((16, 2), (8, 6)))
FAR = Detector("face_detection_full_range_sparse.tflite", 192, ((48, 1),), trims=True)
