"""The sample portrait of `mien demo` and of the app's sample study, and a mask to draw on it."""

import cv2
import numpy as np

from mien.arrays import Array
from mien.drawing.raster import package_file
from mien.geometry.landmarks import POINTS
from mien.geometry.mesh import MEAN_POINTS
from mien.geometry.similarity import Similarity
from mien.media.images import read_image
from mien.occlusion.covers import box_cover, paint

# Where the mask goes on the aligned face: its top left corner and its size, in pixels.
_MASK_CORNER, _MASK_SIZE = np.array([17.0, 54.0]), np.array([93.0, 68.0])


def portrait() -> Array:
    """Return the RGB pixels of the public-domain photo that comes with Matplotlib."""
    return read_image(package_file("matplotlib", "mpl-data/sample_data/grace_hopper.jpg")).rgb()


def with_a_mask(pixels: Array, landmarks: Array) -> Array:
    """Return the pixels with a mask drawn over the mouth of the face that has these (68, 2) landmarks."""
    to_picture = Similarity.fit(MEAN_POINTS, landmarks[POINTS])
    return paint(pixels, box_cover(_mask(), _MASK_CORNER, _MASK_SIZE).then(to_picture))


def _mask() -> Array:
    """Draw a pleated paper mask, as RGBA pixels."""
    y, x = np.mgrid[0:1:240j, -1:1:320j]
    top, bottom = 0.14 * (1 - np.exp(-5 * x**2)), 1 - 0.4 * np.abs(x) ** 2.4
    down = (y - top) / (bottom - top)
    inside = (down > 0) & (down < 1) & (np.abs(x) < 1 - 0.1 * y)
    pleats = np.where((down > 0.22) & (down < 0.82), 0.13 * ((down - 0.22) * 5 % 1 - 0.6), 0)
    light = 1 - 0.25 * x**4 - 0.14 * down + pleats
    colour = np.where(((down < 0.06) | (down > 0.95))[..., None], (236, 241, 245), (168, 208, 232)) * light[..., None]
    return cv2.GaussianBlur(np.dstack([colour, 255 * inside]).clip(0, 255).astype(np.uint8), (0, 0), 1)
