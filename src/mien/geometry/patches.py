"""Where the head patch and the four part patches lie on a face.

A *place* is a complex number, x + iy, in pixels. A *patch* is three of them: its centre, and the vectors along its
whole width and its whole height. A width that points the other way gives a mirror image.

The part patches are the right eye, the left eye, and the right and left halves of the mouth. The left ones are
mirrored, so that one network serves both sides.
"""

import cv2
import numpy as np

from mien.arrays import Array
from mien.geometry.landmarks import MIRROR

HEAD_SIZE, PART_SIZE = 64, 48  # pixels a side
EYES, MOUTH_HALVES = slice(0, 2), slice(2, 4)
# The four patches are cut in grey. The mouth's are cut again for their redness, which tells lips from skin and teeth.
MOUTH_REDNESS, N_PLANES = slice(4, 6), 6

# The landmarks that lie in the right patches. Each judges whether all of its own are seen, and fits the first few.
EYE_LANDMARKS, N_EYE_FITTED = np.r_[36:42, 17:22, 27:31], 11
MOUTH_LANDMARKS, N_MOUTH_FITTED = np.r_[48:52, 57:63, 66, 67, 31:34], 15
# (4, 15)
PATCH_LANDMARKS = np.array([EYE_LANDMARKS, MIRROR[EYE_LANDMARKS], MOUTH_LANDMARKS, MIRROR[MOUTH_LANDMARKS]])

# Lengths are in units of the face: the distance between the outer eye corners, as it would be from the front.
_HEAD_SIDE = 2.0
_WIDTHS, _HEIGHTS = np.array([0.78, -0.78, 0.55, -0.55]), 1j * np.array([0.96, 0.96, 0.84, 0.84])
# From the middle of the eye's corners, and from the upper lip. A half mouth reaches only 0.03 past the midline.
_OFFSETS = np.array([-0.1j, -0.1j, -0.245 + 0.14j, 0.245 + 0.14j])


def _mean_of(*numbers: int) -> Array:
    """Return the (68,) weights that average these landmarks."""
    return np.bincount(numbers, minlength=68) / len(numbers)


# Weighted sums of the landmarks: the line through the outer eye corners, the vector from it to the nose, the midline,
# the centre of the head, and the anchors of the four part patches.
_SUMS = np.array(
    [
        _mean_of(45) - _mean_of(36),
        _mean_of(33) - _mean_of(36, 45),
        _mean_of(8, 51) - _mean_of(27),
        _mean_of(2, 14, 33, 36, 45, 48, 54),
        *(_mean_of(36, 39), _mean_of(42, 45), _mean_of(51), _mean_of(51)),
    ],
    complex,
).T


def head_patch(landmarks: Array) -> Array:
    """Return the (..., 3) patch around the whole head, for (..., 68) landmarks as places."""
    sums = landmarks @ _SUMS
    across = _HEAD_SIDE * _unit(sums).T
    return np.array([sums.T[3], across, 1j * across]).T


def part_patches(landmarks: Array) -> Array:
    """Return the four part patches, (..., 4, 3), for (..., 68) landmarks as places."""
    sums = landmarks @ _SUMS
    unit = _unit(sums)[..., None]
    return np.stack([sums[..., 4:] + unit * _OFFSETS, unit * _WIDTHS, unit * _HEIGHTS], axis=-1)


def face_unit(landmarks: Array) -> Array:
    """Return the vector from the face's right to its left that is one unit long, for (..., 68) landmarks as places."""
    return _unit(landmarks @ _SUMS)


def _unit(sums: Array) -> Array:
    """Return `face_unit` from the landmarks' sums.

    In a profile the eyes coincide, so the nose and the midline count too.
    """
    # For one face, which is the case in every frame, `.T` gives plain numbers. They are far quicker than arrays.
    eye_line, to_nose, midline = sums.T[:3]
    direction = eye_line - 0.35j * midline
    return np.asarray(direction * (np.maximum(abs(eye_line), 1.6 * abs(to_nose)) / abs(direction))).T


def patch_matrices(patches: Array, size: int | tuple[int, int]) -> Array:
    """Turn (..., 3) patches into (..., 2, 3) affine maps from the picture to their pixels.

    `size` is a square's side in pixels, or a width and a height.
    """
    sides = np.asarray(size, patches.real.dtype)
    rates = sides / patches[..., 1:]
    return np.stack([rates.real, -rates.imag, (sides - 1) / 2 - (rates * patches[..., :1]).real], axis=-1)


def within(patches: Array, places: Array) -> Array:
    """Turn (..., n) places of the picture into (..., n, 2) shares of a patch's width and height, from its centre."""
    return np.asarray(((places - patches[..., :1])[..., None] / patches[..., None, 1:]).real)


def in_picture(patches: Array, shares: Array) -> Array:
    """Turn (..., n, 2) shares of a patch back into places of the picture. This undoes `within`."""
    return np.asarray(patches[..., :1] + (shares @ patches[..., 1:, None])[..., 0])


def as_places(points: Array) -> Array:
    """Turn (..., 2) points, x then y, into places. A third coordinate is ignored."""
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def standardised(pixels: Array) -> Array:
    """Remove the brightness and contrast from (n, size, size) planes of patches, as the networks expect.

    The mean and the spread leave out the lowest quarter, as that is where a mask reaches into an eye's patch.
    """
    levels = np.empty(pixels.shape, np.float32)
    for plane, result in zip(pixels, levels, strict=True):
        mean, spread = cv2.meanStdDev(plane[: len(plane) * 3 // 4])
        gain = 1 / (spread.item() + 3)
        cv2.addWeighted(plane, gain, plane, 0, -gain * mean.item(), result, cv2.CV_32F)  # in one pass
    return levels.clip(-4, 4, out=levels)
