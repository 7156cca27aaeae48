"""The scout: a small network of mien's own that marks where small faces may be, much faster than a detector."""

import math
from functools import cache
from pathlib import Path

import numpy as np

from mien.arrays import Array, sigmoid
from mien.faces.detector import Detection, merged
from mien.geometry.similarity import Similarity
from mien.litert import Network
from mien.media.picture import Picture

FILE = Path(__file__).with_name("scout.tflite")
# Each cell of this many pixels a side gives the logit of a face, the offset to its centre, and its size.
CELL = 16
# That size is 0 for a head patch of this side, and this much more for each doubling.
MIDDLE_SIDE, OCTAVE = 20, 8
_BLOCK = 4
_PIXELS_ACROSS_A_TILE = 179.2  # 448 across a picture, in which faces of 9 to 72 pixels are learned
_LEAST_LOGIT = -3.5  # set on faces pasted into training photos: each step lower finds fewer, and costs more


@cache
def _network() -> Network:
    return Network(FILE.read_bytes())


def hints(picture: Picture, tile_side: float) -> list[Detection]:
    """Return the head patches of what may be small faces, best first. Many of them are not faces.

    `tile_side` is the side of the detector's tiles, in pixels. The scout looks for the faces that those are sized for.
    """
    scale = _PIXELS_ACROSS_A_TILE / tile_side
    to_input = Similarity(scale, (scale - 1) / 2 * (1 + 1j))
    width, height = (CELL * math.ceil(length * scale / CELL - 1e-6) for length in (picture.width, picture.height))
    cells = _network()(in_blocks(picture.sample_grey(to_input.matrix, (width, height))))["cells"][0]
    rows, columns = np.nonzero(cells[..., 0] > _LEAST_LOGIT)
    logits, right, down, sizes = cells[rows, columns].T.astype(float)
    centres = (CELL * (columns + 0.5) + right + 1j * (CELL * (rows + 0.5) + down)) / scale - (0.5 + 0.5j)
    return merged(centres, MIDDLE_SIDE * 2 ** (sizes / OCTAVE) / scale, np.ones(len(rows)), sigmoid(logits))


def in_blocks(pixels: Array) -> Array:
    """Turn a (height, width) grey picture into the scout's input, (1, height / 4, width / 4, 16).

    Each 4x4 block of pixels becomes 16 channels, because a layer with few channels runs slowly.
    """
    height, width = pixels.shape
    # The four pixels of a block's row are moved as one number.
    rows = pixels.view(np.uint32).reshape(height // _BLOCK, _BLOCK, width // _BLOCK)
    blocks = np.ascontiguousarray(rows.transpose(0, 2, 1)).view(np.uint8)
    return np.asarray(blocks[None] * np.float32(1 / 64) - 2)
