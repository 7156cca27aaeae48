"""Where faces may be: the YuNet detector (Wu, Peng and Yu 2023), run on a scaled or turned view of a picture."""

import cmath
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.arrays import Array, sigmoid
from mien.geometry.similarity import Similarity
from mien.litert import Network
from mien.media.picture import Picture

# `recipes/detector.py` makes this graph. It takes RGB less 128, as int8, in any multiple of the largest cell.
FILE = Path(__file__).with_name("yunet") / "yunet.tflite"
# It gives three grids, whose cells are this many pixels wide. A cell has two logits of a face, and then, in cells,
# the offset to the face's centre, the logarithm of its width and height, and the offsets to five landmarks.
_CELLS = (8, 16, 32)
# The score is the geometric mean of the two probabilities. Its limit was set by `benchmarks/finding.py --tuning`.
_LEAST_SCORE = 0.2
# With either logit below this, no score reaches that limit.
_LEAST_LOGIT = math.log(_LEAST_SCORE**2 / (1 - _LEAST_SCORE**2))
# This scale is enough for faces 24 pixels wide. Its steps of 9/8 pixel are exact, so a mirrored copy is sampled alike.
_LARGEST_SCALE = 8 / 9
_SMALLEST_VIEW = 96  # pixels; only a picture smaller than this is enlarged
# YuNet's box takes in the forehead, so the middle of the face lies this share of its side lower (a median on FairFace).
_FOREHEAD_SHIFT = 0.06


class Square(NamedTuple):
    """A square in a picture, which may be turned. Its centre is x + iy, in pixels."""

    centre: complex
    side: float
    angle: float = 0.0  # radians, clockwise

    def onto(self, size: int) -> Similarity:
        """Return the map from the picture to an upright image of this square, `size` pixels wide."""
        factor = cmath.rect(size / self.side, -self.angle)
        return Similarity(factor, (size - 1) / 2 * (1 + 1j) - factor * self.centre)

    def same_face_as(self, other: "Square") -> bool:
        """Say whether two squares are close enough in place and in size to be around one face."""
        small, large = sorted((self.side, other.side))
        return abs(self.centre - other.centre) < 0.35 * large and small > 0.3 * large


class Detection(NamedTuple):
    """A place where a face may be, with a score from 0 to 1."""

    square: Square  # about brow to chin
    score: float


def whole(picture: Picture) -> Square:
    """Return the square around all of a picture."""
    return Square(complex(picture.width - 1, picture.height - 1) / 2, max(picture.width, picture.height))


class View(NamedTuple):
    """How the detector is shown a whole picture."""

    pixels: int  # along the picture's longer side, at most
    quarter_turns: int = 0  # the faces that it sees upright are turned this far clockwise


def detect(picture: Picture, view: View) -> list[Detection]:
    """Return the places where the detector sees a face in one view of a picture, best first."""
    longer = max(picture.width, picture.height)
    scale = min(view.pixels, max(_LARGEST_SCALE * longer, _SMALLEST_VIEW)) / longer
    lengths = (picture.height, picture.width) if view.quarter_turns % 2 else (picture.width, picture.height)
    width, height = (_CELLS[-1] * math.ceil(length * scale / _CELLS[-1] - 1e-6) for length in lengths)
    factor = scale * (-1j) ** view.quarter_turns
    to_input = Similarity(factor, complex(width - 1, height - 1) / 2 - factor * whole(picture).centre)
    pixels = picture.sample_colour(to_input.matrix, (width, height))
    grids = _network(view, is_wide=width > height)((pixels ^ 128).view(np.int8)[None]).values()
    cells = np.concatenate([_likely_cells(grid[0], size) for grid, size in zip(grids, _CELLS, strict=True)])
    if not len(cells):
        return []
    corners, sizes, logits, offsets, log_sides, right_eye, left_eye, _, right_lip, left_lip = cells.T
    scores = np.sqrt(sigmoid(logits.real) * sigmoid(logits.imag))
    # The graph pads the picture one pixel later than YuNet does, which counts from the first pixel's corner.
    centres = sizes * (corners + offsets) + (0.5 + 0.5j)
    sides = sizes.real * np.exp((log_sides.real + log_sides.imag) / 2)
    # In a profile the eyes coincide, so the line from them down to the mouth counts too.
    directions = (left_eye - right_eye) - 0.5j * (right_lip + left_lip - right_eye - left_eye)
    return _merged((centres - to_input.shift) / factor, sides / scale, directions / factor, scores)


@cache
def _network(_view: View, *, is_wide: bool) -> Network:
    """Return the network that is kept for one view of wide pictures, or of tall ones.

    To change a network's input size takes as long as to run it, and to load another takes three times as long. The
    frames of a video, and the photos of one camera, then need neither.
    """
    return Network(FILE.read_bytes())


def _likely_cells(grid: Array, size: int) -> Array:
    """Return a row for each cell of a grid that may see a face: its corner, its size, and its eight pairs of outputs.

    The corner is in cells. It and each pair are one complex number.
    """
    rows, columns = np.nonzero(np.minimum(grid[..., 0], grid[..., 1]) > _LEAST_LOGIT)
    return np.column_stack([columns + 1j * rows, np.full(len(rows), size), grid[rows, columns].view(np.complex64)])


def _merged(centres: Array, sides: Array, directions: Array, scores: Array) -> list[Detection]:
    """Merge the cells that fired on one face into their mean, weighted by score. Return the faces, best first.

    The arguments have a value for each cell. `centres` and `directions` are x + iy, and an upright face's direction
    is along x.
    """
    detections = []
    left = np.where(scores > _LEAST_SCORE, scores, 0)
    while left.any():
        best = left.argmax()
        weights = left * (np.abs(centres - centres[best]) < 0.35 * sides[best])
        left = left - weights
        weights /= weights.sum()
        side, angle = float(weights @ sides), cmath.phase(weights @ directions)
        centre = complex(weights @ centres) + 1j * cmath.rect(_FOREHEAD_SHIFT * side, angle)
        detections.append(Detection(Square(centre, side, angle), float(scores[best])))
    return detections
