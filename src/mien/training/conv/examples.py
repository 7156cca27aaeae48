"""Data augmentation: patches are moved, relit and degraded afresh each time that they are drawn."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from mien.arrays import Array
from mien.geometry.patches import patch_matrices, standardised
from mien.media.picture import Plane, Size

_LEVELS = np.arange(256, dtype=np.float32) / 255
NO_COLOUR = 128
_GREY_SHARE, _COMPRESSED_SHARE = 0.15, 0.25


def jittered(patches: Array, rng: Generator, amount: Array | float) -> Array:
    """Move (n, 3) patches at random.

    They shift by about `amount` of their sides, and turn, scale and stretch in proportion.
    """
    x, y, turn, zoom, stretch = rng.normal(0, 1, (5, len(patches))).clip(-2.5, 2.5) * amount
    factor = np.exp(1.4 * zoom + 1.6j * turn)
    centre, across, down = patches.T
    return np.column_stack(
        [centre + x * across + y * down, across * factor * np.exp(stretch / 2), down * factor * np.exp(-stretch / 2)]
    )


def sample_rows(bounds: Array, count: int, rng: Generator) -> Array:
    """Draw `count` row numbers at random. `bounds` is the running total of the rows' weights."""
    return np.asarray(np.searchsorted(bounds, rng.random(count) * bounds[-1]))


def cut_from(pictures: Sequence[Array], rows: Array, patches: Array, size: Size) -> Array:
    """Return the pixels of (n, 3) patches, each from the picture that `rows` names, with that picture's channels."""
    matrices = patch_matrices(patches, size)
    return np.array([Plane(pictures[row]).sample(matrix, size) for row, matrix in zip(rows, matrices, strict=True)])


def augmented(planes: Array, rng: Generator) -> Array:
    """Return a network's inputs for (n, n_planes, size, size) patches, as if each had been filmed in another way."""
    return standardised_planes(np.array([filmed(patch, rng) for patch in planes]))


def standardised_planes(planes: Array) -> Array:
    """Standardise each plane of (..., size, size) patches by itself."""
    return standardised(planes.reshape(-1, *planes.shape[-2:])).reshape(planes.shape)


def filmed(planes: Array, rng: Generator) -> Array:
    """Return a patch as another camera might give it, in float32.

    `planes` is (n_planes, height, width) uint8: grey, and then any colour differences, which are 128 for no colour.
    The tone curve and the saturation always change. Some patches also get a cut chin, side light, blur or sharpening,
    dim noise, or compression.
    """
    gamma, light, focus, dark, edge, compression = rng.random(6).tolist()
    levels = np.empty(planes.shape, np.float32)
    levels[0] = cv2.LUT(planes[0], _LEVELS ** (1.6 ** (2 * gamma - 1)) * 255)
    height, width = planes.shape[1:]
    if len(planes) > 1:
        levels[1:] = _recoloured(planes, rng)
    if edge < 0.08:
        row = int(height * (0.68 + 3 * edge))
        levels[:, row:] = levels[:, row, None]
    if light < 0.4:
        levels *= cv2.resize(0.35 + 0.8 * rng.random((2, 3), np.float32), (width, height))
    if focus < 0.25:
        levels[:] = [_blurred(plane, 0.3 + 2.2 * focus) for plane in levels]
    elif focus > 0.8:
        levels[0] += (levels[0] - cv2.blur(levels[0], (3, 3))) * (6 * focus - 4.5)
    if dark < 0.25:
        levels *= 0.2 + 3.2 * dark
        noisy = levels if rng.random() < 0.5 else levels[:1]
        noisy += rng.standard_normal(noisy.shape, np.float32) * (3 * rng.random())
    levels[1:] += NO_COLOUR
    if compression < _COMPRESSED_SHARE and dark > 0.15:  # nothing would be left of the dimmest
        quality = int(20 + 60 * compression / _COMPRESSED_SHARE)
        levels[:] = [_compressed(plane, quality) for plane in levels]
    return levels


def _recoloured(planes: Array, rng: Generator) -> Array:
    """Return a patch's colour differences about 0: weaker or stronger, often coarser, and sometimes gone."""
    lot, amount = rng.random(2).tolist()
    if lot < _GREY_SHARE:  # as in grey or infrared video, which may have a tint
        return np.asarray(planes[0] * np.float32((amount - 0.5) * 0.2 * (lot < _GREY_SHARE / 4)))
    colours = (planes[1:].astype(np.float32) - NO_COLOUR) * np.float32(0.4 + amount)
    return np.array([_blurred(plane, lot - 0.4) for plane in colours]) if lot > 0.6 else colours


def _blurred(plane: Array, scale: float) -> Array:
    """Return a plane with only the detail that a copy of this scale holds."""
    return cv2.resize(cv2.resize(plane, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), plane.shape[::-1])


def _compressed(plane: Array, quality: int) -> Array:
    _, jpeg = cv2.imencode(".jpg", plane.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
