"""Paint on an RGB cut of a face what must not change its action units: lipstick, glare, and the edge of a mask.

`points` are the face's (68, 2) landmarks in the pixels of the cut.
"""

import cv2
import numpy as np
from numpy.random import Generator

_OUTER_LIPS, _INNER_LIPS = slice(48, 60), slice(60, 68)
_EYES = slice(36, 42), slice(42, 48)
_LIPSTICK_SHARE, _GLARE_SHARE = 0.14, 0.1


def sometimes_painted(half: str, pixels: np.ndarray, matrix: np.ndarray, places: np.ndarray, rng) -> np.ndarray:
    """Return a cut of the "upper" or "lower" half, now and then with glare or lipstick.

    `matrix` is the affine map from the picture to the cut, and `places` are the 68 landmarks in the picture.
    """
    paint, share = (with_glare, _GLARE_SHARE) if half == "upper" else (with_lipstick, _LIPSTICK_SHARE)
    if rng.random() >= share:
        return pixels
    return paint(pixels, np.column_stack([places.real, places.imag, np.ones(68)]) @ matrix.T, rng)


def with_lipstick(pixels: np.ndarray, points: np.ndarray, rng: Generator) -> np.ndarray:
    """Tint the lips, from bright red to nearly black."""
    lips, inner = _filled(pixels, points[_OUTER_LIPS]), points[_INNER_LIPS]
    # A line of bare skin between shut lips would look like teeth.
    if np.linalg.norm(inner[6] - inner[2]) > 0.06 * np.linalg.norm(inner[4] - inner[0]):
        lips *= 1 - _filled(pixels, inner)
    red = rng.uniform(0.15, 1.05)
    tint = np.array([red, red * rng.uniform(0.3, 0.75), red * rng.uniform(0.4, 1)], np.float32)
    lips = cv2.GaussianBlur(lips, (0, 0), rng.uniform(0.3, 1))[..., None]
    return (pixels * (1 + (tint - 1) * lips)).clip(0, 255).astype(np.uint8)


def with_glare(pixels: np.ndarray, points: np.ndarray, rng: Generator) -> np.ndarray:
    """Reflect a screen on both eyes: a glint on the cornea, or a wide pale patch on glasses."""
    width = max(np.ptp(points[eye, 0]) for eye in _EYES)
    shift, reach = rng.uniform(-0.4, 0.4, 2) * width, rng.uniform(0.05, 0.45) * rng.uniform(0.7, 1.3, 2) * width
    corners = shift + reach * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    glare = np.maximum(*(_filled(pixels, points[eye].mean(axis=0) + corners) for eye in _EYES))
    # A wide patch leaves the eye faintly visible, so that its labels still hold.
    opacity = rng.uniform(0.3, 1 - 0.5 * reach.max() / (width + 1))
    glare = cv2.GaussianBlur(glare, (0, 0), 0.6)[..., None] * np.float32(opacity)
    light = rng.uniform((170, 200, 220), 255).astype(np.float32)
    return (pixels + (light - pixels) * glare).astype(np.uint8)


def with_mask_edge(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """Paint out the bottom of a cut of the upper face, as a mask does."""
    painted = pixels.copy()
    painted[int(len(pixels) * rng.uniform(0.85, 0.98)) :] = rng.integers(0, 256, 3)
    return painted


def _filled(pixels: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """Return a float mask of the cut's size, which is 1 inside the outline."""
    return cv2.fillPoly(np.zeros(pixels.shape[:2], np.float32), [np.rint(8 * outline).astype(np.int32)], 1, shift=3)
