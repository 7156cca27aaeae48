"""What can be drawn on a face. Each function takes one face's (68, 2) landmarks, and the size of the text."""

import math

import cv2
import numpy as np

from mien.arrays import Array
from mien.drawing.colours import SIDE_COLOURS
from mien.drawing.raster import WHITE, darken, line_height, paint_lines, paint_text, text_width
from mien.geometry.landmarks import JAW, LEFT_EYE, POINTS, RIGHT_EYE

_SEEN, _UNSEEN, _GAZE = (90, 255, 160), (255, 90, 90), "#5ff0ff"
_FRACTION_BITS = 4
# In distances between the eyes: a gaze at right angles to the camera.
_GAZE_LENGTH = 2.5
_CHIN, _BRIDGE = JAW[8], 27


def paint_corners(pixels: Array, box: Array, colour: str, size: int) -> None:
    """`box` is left, top, right and bottom."""
    corners = box[[[0, 1], [2, 1], [2, 3], [0, 3]]]
    arms = 0.3 * (corners.mean(axis=0) - corners)
    lines = np.stack([corners + arms * (1, 0), corners, corners + arms * (0, 1)], axis=1)
    paint_lines(pixels, lines, colour, max(size // 9, 1))


def paint_landmarks(pixels: Array, landmarks: Array, hidden_points: Array) -> None:
    """Green dots, and red for those of the 49 points that are hidden."""
    radius = max(np.ptp(landmarks, axis=0).max() / 130, 0.8)
    hidden = set(POINTS[hidden_points].tolist())
    for number, centre in enumerate(np.rint(landmarks * 2**_FRACTION_BITS).astype(int).tolist()):
        colour = _UNSEEN if number in hidden else _SEEN
        cv2.circle(pixels, centre, round(radius * 2**_FRACTION_BITS), colour, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)


def paint_gaze(pixels: Array, landmarks: Array, yaw: float, pitch: float, seen_eyes: Array, size: int) -> None:
    """A line from each eye that is seen, the right and then the left. It has no length for a look into the camera."""
    if math.isnan(yaw + pitch):
        return
    eyes = np.array([landmarks[RIGHT_EYE].mean(axis=0), landmarks[LEFT_EYE].mean(axis=0)])
    across, down = eyes[1] - eyes[0], landmarks[_CHIN] - landmarks[_BRIDGE]
    # With `mirrored`, the landmarks' numbers and the angles are the true face's, and the pixels are its mirror image.
    handedness = np.sign(across[0] * down[1] - across[1] * down[0])
    yaw, pitch = math.radians(yaw), math.radians(pitch)
    way = np.array([handedness * math.sin(yaw) * math.cos(pitch), -math.sin(pitch)])
    ends = eyes + _GAZE_LENGTH * np.linalg.norm(across) * way
    paint_lines(pixels, np.stack([eyes, ends], axis=1)[seen_eyes], _GAZE, max(size // 9, 1))
    for end in np.rint(ends[seen_eyes]).astype(int).tolist():
        cv2.circle(pixels, end, max(size // 6, 2), tuple(bytes.fromhex(_GAZE[1:])), cv2.FILLED, cv2.LINE_AA)


def paint_sides(pixels: Array, landmarks: Array, size: int) -> None:
    """R and L, beside the subject's own right and left cheeks."""
    cheeks = landmarks[JAW[[3, -4]]]
    for (side, colour), cheek, other in zip(SIDE_COLOURS.items(), cheeks, cheeks[::-1], strict=True):
        letter, outward = side[0].upper(), (cheek - other) / max(float(np.linalg.norm(cheek - other)), 1)
        x, y = cheek + size * outward - np.array([text_width(letter, size, True), line_height(size)]) / 2
        darken(pixels, x - 2, y, text_width(letter, size, True) + 4, line_height(size))
        paint_text(pixels, letter, x, y, size, colour, True)


def paint_tie(pixels: Array, card: Array, landmarks: Array, size: int) -> None:
    """The shortest line from a card to its face."""
    on_card = landmarks.clip(card[:2], card[2:])
    nearest = np.linalg.norm(on_card - landmarks, axis=1).argmin()
    paint_lines(pixels, np.array([[on_card[nearest], landmarks[nearest]]]), WHITE, max(size // 12, 1))
