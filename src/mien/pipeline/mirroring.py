"""`--mirrored`: a mirrored recording is flipped back before anything looks at it, so no later stage has to know."""

import cv2
import numpy as np

from mien.arrays import Array
from mien.geometry.similarity import Similarity
from mien.media.picture import Picture, Size


class FlippedPicture(Picture):
    """A view of a picture with left and right exchanged. Only what is sampled from it is ever flipped."""

    def __init__(self, picture: Picture) -> None:
        self._picture, self.width, self.height = picture, picture.width, picture.height
        self._flip = np.array([[-1.0, 0, self.width - 1], [0, 1, 0], [0, 0, 1]])

    def rgb(self) -> Array:
        return cv2.flip(self._picture.rgb(), 1)

    def sample_rgb(self, to_square: Similarity, size: int, *, black_border: bool = False) -> Array:
        # A similarity cannot flip, so this cuts the square's mirror image, and flips that.
        factor, shift = to_square.factor.conjugate(), to_square.shift.conjugate()
        to_mirror_image = Similarity(factor, size - 1 - factor * (self.width - 1) - shift)
        return cv2.flip(self._picture.sample_rgb(to_mirror_image, size, black_border=black_border), 1)

    def sample_grey(self, to_square: Array, size: Size) -> Array:
        return self._picture.sample_grey(to_square @ self._flip, size)

    def sample_colour(self, to_crop: Array, size: Size) -> Array:
        return self._picture.sample_colour(to_crop @ self._flip, size)

    def sample_redness(self, to_crop: Array, size: Size) -> Array:
        return self._picture.sample_redness(to_crop @ self._flip, size)


def flipped_area(area: tuple[float, float, float, float], picture: Picture) -> tuple[float, float, float, float]:
    """Return where an area of a picture, as x, y, width and height, lies in its `FlippedPicture`."""
    x, y, width, height = area
    return picture.width - 1 - x - width, y, width, height


def flipped_landmarks(landmarks: Array, picture_widths: Array) -> Array:
    """Move (n, 68, 2) landmarks between flipped pictures of these (n,) widths and the files' own pixels."""
    return np.stack([picture_widths[:, None] - 1 - landmarks[..., 0], landmarks[..., 1]], axis=-1, dtype=np.float32)
