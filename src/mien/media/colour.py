"""Converting a video's stored colours to the RGB of an ordinary screen."""

from functools import cache

import numpy as np

from mien.arrays import Array

# The shares of red and of blue in luma, by FFmpeg's number for the matrix: BT.709, SMPTE 240M and BT.2020.
_LUMA_WEIGHTS = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_BT601_WEIGHTS = (0.299, 0.114)  # FFmpeg takes an untagged video for this too


@cache
def yuv_to_rgb_matrix(colour_space: int, is_full_range: bool) -> Array:
    """Return the (3, 4) affine matrix from 8-bit Y, U and V to RGB from 0 to 255."""
    red, blue = _LUMA_WEIGHTS.get(colour_space, _BT601_WEIGHTS)
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    black, levels = ([0, 128, 128], [255, 255, 255]) if is_full_range else ([16, 128, 128], [219, 224, 224])
    to_rgb = np.linalg.inv(to_yuv) * 255 / levels
    return np.column_stack([to_rgb, -to_rgb @ black])
