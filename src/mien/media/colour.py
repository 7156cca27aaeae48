"""Converting a video's stored colours to the RGB of an ordinary screen."""

from functools import cache

import cv2
import numpy as np

from mien.arrays import Array

# The shares of red and of blue in luma, by FFmpeg's number for the matrix: BT.709, SMPTE 240M and BT.2020.
_LUMA_WEIGHTS = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_BT601_WEIGHTS = (0.299, 0.114)  # FFmpeg takes an untagged video for this too

# FFmpeg's numbers for the two transfer curves of HDR, and for the primaries of ordinary video.
_PQ, _HLG, _BT709 = 16, 18, 1
HDR_TRANSFERS = (_PQ, _HLG)
# Diffuse white by ITU-R BT.2408, and the light above which nothing more is told apart.
_WHITE_NITS, _PEAK_NITS = 203, 1000
# Light up to this share of diffuse white is left as it is, which includes well-exposed skin.
_KNEE = 0.7
_SCREEN_GAMMA = 2.4
_TOP = 2**16 - 1
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593], np.float32)
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


@cache
def yuv_to_rgb_matrix(colour_space: int, is_full_range: bool) -> Array:
    """Return the (3, 4) affine matrix from 8-bit Y, U and V to RGB from 0 to 255."""
    red, blue = _LUMA_WEIGHTS.get(colour_space, _BT601_WEIGHTS)
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    black, levels = ([0, 128, 128], [255, 255, 255]) if is_full_range else ([16, 128, 128], [219, 224, 224])
    to_rgb = np.linalg.inv(to_yuv) * 255 / levels
    return np.column_stack([to_rgb, -to_rgb @ black])


def hdr_to_rgb(yuv: Array, transfer: int, colour_space: int, primaries: int, *, is_full_range: bool) -> Array:
    """Convert (height, width, 3) 16-bit Y, U and V of HDR video to 8-bit RGB, as a player does for an ordinary screen.

    `transfer` is one of `HDR_TRANSFERS`. Diffuse white becomes nearly white, and brighter highlights are compressed.
    """
    matrix = yuv_to_rgb_matrix(colour_space, is_full_range) * [1 / 256, 1 / 256, 1 / 256, 1] * _TOP / 255
    signal: Array = cv2.transform(yuv, matrix)
    light = _decoding_table(transfer)[signal]
    if transfer == _HLG:  # it holds the scene's light, which a screen of 1,000 nits shows with a gamma of 1.2
        light *= cv2.pow(light @ _BT2020_LUMA, 0.2)[..., None]
    light = cv2.transform(light, np.eye(3) if primaries == _BT709 else _BT2020_TO_BT709)
    return np.asarray(_encoding_table()[(np.sqrt(light.clip(0, 1)) * _TOP).astype(np.uint16)])


@cache
def _decoding_table(transfer: int) -> Array:
    """Return the light of each 16-bit signal, by the formulas of ITU-R BT.2100, with 1 for `_PEAK_NITS`."""
    signal = np.linspace(0, 1, _TOP + 1)
    if transfer == _HLG:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    else:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
        light = nits / _PEAK_NITS
    return np.asarray(light, np.float32)


@cache
def _encoding_table() -> Array:
    """Return the 8-bit level for each light. The index is the light's square root, which keeps dark levels apart."""
    light = np.linspace(0, 1, _TOP + 1) ** 2 * _PEAK_NITS / _WHITE_NITS
    above = (light - _KNEE).clip(0)
    compressed = np.minimum(light, _KNEE) + above / (1 + above / (1 - _KNEE))
    return np.asarray(np.rint(255 * compressed ** (1 / _SCREEN_GAMMA)), np.uint8)
