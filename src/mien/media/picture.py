"""An upright picture that small squares can be sampled from, without converting the whole of it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from mien.arrays import Array
from mien.errors import InputError
from mien.geometry.similarity import Similarity

MAX_PIXELS = 200_000_000

Size: TypeAlias = int | tuple[int, int]  # a square's side, or a width and a height


def too_large(path: Path) -> InputError:
    return InputError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down")


class Picture(ABC):
    """A photo or a frame of video. All coordinates are pixels of the picture as it is displayed."""

    width: int
    height: int

    @abstractmethod
    def rgb(self) -> Array:
        """Return the whole picture as (height, width, 3) uint8 RGB. This is slow for video; prefer a sample."""

    @abstractmethod
    def sample_rgb(self, to_square: Similarity, size: int, *, black_border: bool = False) -> Array:
        """Return a (size, size, 3) uint8 RGB square of even size, whose colours may be slightly off.

        Beyond the picture, its edge is repeated, or with `black_border` it is black.
        """

    @abstractmethod
    def sample_grey(self, to_square: Array, size: Size) -> Array:
        """Return a (height, width) uint8 crop, cut by a (2, 3) affine matrix from the picture to the crop.

        The matrix may mirror, and scale each side differently. Beyond the picture, its edge is repeated.
        """

    @abstractmethod
    def sample_colour(self, to_crop: Array, size: Size) -> Array:
        """Return a (height, width, 3) uint8 RGB crop, cut as in `sample_grey`, with the colours of `rgb`."""

    def sample_redness(self, to_crop: Array, size: Size) -> Array:
        """Return a (height, width) uint8 crop of the red difference, Cr, cut as in `sample_grey`. Grey is 128."""
        return cv2.cvtColor(self.sample_colour(to_crop, size), cv2.COLOR_RGB2YCrCb)[..., 1]


class Frame(NamedTuple):
    """A picture with its place in its input."""

    number: int  # from 0
    time: float  # seconds as a player shows them, from 0; NaN for a still
    picture: Picture


class ArrayPicture(Picture):
    """A picture held as (height, width, 3) RGB or (height, width) grey, uint8."""

    def __init__(self, pixels: Array) -> None:
        self.pixels, self._plane = pixels, Plane(pixels)
        self.height, self.width = pixels.shape[:2]

    def rgb(self) -> Array:
        return _as_rgb(self.pixels)

    def sample_rgb(self, to_square: Similarity, size: int, *, black_border: bool = False) -> Array:
        return _as_rgb(self._plane.sample(to_square.matrix, size, 0 if black_border else None))

    def sample_grey(self, to_square: Array, size: Size) -> Array:
        square = self._plane.sample(to_square, size)
        return square if square.ndim == 2 else cv2.cvtColor(square, cv2.COLOR_RGB2GRAY)

    def sample_colour(self, to_crop: Array, size: Size) -> Array:
        return _as_rgb(self._plane.sample(to_crop, size))


class ReducedPicture(Picture):
    """A picture that is sampled from a smaller copy. `read_whole` gives its own pixels, if they are ever wanted."""

    def __init__(self, small: Picture, width: int, height: int, read_whole: Callable[[], Array]) -> None:
        self._small, self.width, self.height, self._read_whole = small, width, height, read_whole
        step = round(max(width, height) / max(small.width, small.height))
        self._from_small = Similarity(step, (step - 1) / 2 * (1 + 1j))
        self._from_small_matrix = np.vstack([self._from_small.matrix, [0, 0, 1]])

    def rgb(self) -> Array:
        return self._read_whole()

    def sample_rgb(self, to_square: Similarity, size: int, *, black_border: bool = False) -> Array:
        return self._small.sample_rgb(self._from_small.then(to_square), size, black_border=black_border)

    def sample_grey(self, to_square: Array, size: Size) -> Array:
        return self._small.sample_grey(to_square @ self._from_small_matrix, size)

    def sample_colour(self, to_crop: Array, size: Size) -> Array:
        return self._small.sample_colour(to_crop @ self._from_small_matrix, size)


def to_eight_bits(pixels: Array) -> Array:
    """Scale uint16 pixels to uint8.

    Cameras put 8, 10, 12 or 14 bits in a 16-bit file without saying so. The brightest pixel tells how many.
    """
    bits = int(pixels.max()).bit_length()
    return np.asarray(pixels >> max(bits + bits % 2 - 8, 0), np.uint8)


def _as_rgb(pixels: Array) -> Array:
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


class Plane:
    """An image pyramid to sample from. Its levels are made when first needed, and kept for the next sample."""

    def __init__(self, pixels: Array) -> None:
        self._levels = {0: pixels}
        self._top_level = min(pixels.shape[:2]).bit_length() - 1

    def sample(self, to_square: Array, size: Size, border: int | None = None) -> Array:
        """Cut a crop by a (2, 3) affine matrix, from the pyramid's level at which no pixels are skipped.

        Beyond the edge the crop has the value `border`, or by default repeats the edge.
        """
        (a, b, x), (c, d, y) = to_square.tolist()
        level, area = 0, abs(a * d - b * c)
        while (area := 4 * area) <= 1 and level < self._top_level:
            level += 1
        if level:
            step = 1 << level
            middle = (step - 1) / 2
            to_square = np.array(
                [[a * step, b * step, x + (a + b) * middle], [c * step, d * step, y + (c + d) * middle]]
            )
        shape = size if isinstance(size, tuple) else (size, size)
        mode = cv2.BORDER_REPLICATE if border is None else cv2.BORDER_CONSTANT
        return cv2.warpAffine(self._halved(level), to_square, shape, borderMode=mode, borderValue=(border or 0,) * 3)

    def _halved(self, times: int) -> Array:
        """Return the pixels with their width and height halved this many times."""
        if times not in self._levels:
            larger = self._halved(times - 1)
            height, width = larger.shape[0] // 2, larger.shape[1] // 2
            even = larger[: 2 * height, : 2 * width]
            self._levels[times] = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
        return self._levels[times]
