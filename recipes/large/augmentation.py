"""Changes to a cut of a face that must not change its action units: make-up, glare, light, blur and compression."""

import cv2
import numpy as np
from numpy.random import Generator

_LEVELS = np.arange(256, dtype=np.float32) / 255
_OUTER_LIPS, _INNER_LIPS = slice(48, 60), slice(60, 68)
_EYES = slice(36, 42), slice(42, 48)
_GREY_SHARE, _COMPRESSED_SHARE, _SMALL_SHARE = 0.15, 0.3, 0.3


def with_lipstick(pixels: np.ndarray, points: np.ndarray, rng: Generator) -> np.ndarray:
    """Tint the lips of an RGB cut, from bright red to nearly black. `points` are its (68, 2) landmarks."""
    lips = np.zeros(pixels.shape[:2], np.float32)
    cv2.fillPoly(lips, [np.rint(points[_OUTER_LIPS]).astype(np.int32)], 1)
    inner = points[_INNER_LIPS]
    if np.linalg.norm(inner[6] - inner[2]) > 2:  # a line of bare skin between shut lips would look like teeth
        cv2.fillPoly(lips, [np.rint(inner).astype(np.int32)], 0)
    red = rng.uniform(0.25, 1.1)
    tint = np.array([red, red * rng.uniform(0.3, 0.7), red * rng.uniform(0.4, 1)], np.float32)
    lips = cv2.GaussianBlur(lips, (0, 0), rng.uniform(0.5, 1.2))[..., None]
    return (pixels * (1 + (tint - 1) * lips)).clip(0, 255).astype(np.uint8)


def with_glare(pixels: np.ndarray, points: np.ndarray, rng: Generator) -> np.ndarray:
    """Reflect a screen in both eyes of an RGB cut."""
    glare = np.zeros(pixels.shape[:2], np.float32)
    shift, reach = rng.uniform(-3, 3, 2), rng.uniform(0.5, 3.5, 2)
    for eye in _EYES:
        corners = np.rint(points[eye].mean(axis=0) + shift + [-reach, reach]).astype(int).tolist()
        cv2.rectangle(glare, *corners, rng.uniform(0.5, 1), cv2.FILLED)
    glare = cv2.GaussianBlur(glare, (0, 0), 0.6)[..., None]
    return (pixels + (255 - pixels) * glare).astype(np.uint8)


def with_mask_edge(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """Paint out the bottom of an RGB cut of the upper face, as a mask does."""
    painted = pixels.copy()
    painted[int(len(pixels) * rng.uniform(0.85, 0.98)) :] = rng.integers(0, 256, 3)
    return painted


def filmed(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    """An RGB cut as another camera might give it: in other light, smaller, noisy, compressed or without colour."""
    height, width = pixels.shape[:2]
    levels = (_LEVELS ** (1.6 ** rng.uniform(-1, 1)) * 255)[pixels]
    grey = levels.mean(axis=2, keepdims=True)
    saturation = 0 if rng.random() < _GREY_SHARE else rng.uniform(0.6, 1.3)
    levels = grey + (levels - grey) * np.float32(saturation)
    if rng.random() < 0.4:  # light from one side
        levels *= cv2.resize(0.45 + 0.7 * rng.random((2, 3), np.float32), (width, height))[..., None]
    if rng.random() < _SMALL_SHARE:
        scale = rng.uniform(0.4, 0.9)
        levels = cv2.resize(levels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.2:  # a dim room
        noise = rng.standard_normal((*levels.shape[:2], 1), np.float32) * rng.uniform(0, 5)
        levels = levels * rng.uniform(0.3, 1) + noise
    recorded = levels.clip(0, 255).astype(np.uint8)
    if rng.random() < _COMPRESSED_SHARE:
        _, jpeg = cv2.imencode(".jpg", recorded, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80))])
        recorded = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
    return cv2.resize(recorded, (width, height))
