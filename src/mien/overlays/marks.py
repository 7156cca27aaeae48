"""The marks that can be painted on a face, in place.

`landmarks` are one face's, (68, 2). `size` is the font size in pixels, which sets the thickness of lines too.
"""

import math

import cv2
import numpy as np

from mien.arrays import Array
from mien.drawing.colours import SIDE_COLOURS
from mien.drawing.raster import FRACTION_BITS, WHITE, darken, line_height, paint_lines, paint_text, text_width
from mien.geometry.landmarks import JAW, LEFT_EYE, POINTS, RIGHT_EYE

_SEEN, _UNSEEN, _GAZE = (90, 255, 160), (255, 90, 90), "#5ff0ff"
# The length of the line for a gaze at right angles to the camera, in distances between the eyes.
_GAZE_LENGTH = 2.5
_CHIN, _BRIDGE = JAW[8], 27


def paint_corners(pixels: Array, box: Array, colour: str, size: int) -> None:
    """Paint the four corners of a box that is given as left, top, right and bottom."""
    corners = box[[[0, 1], [2, 1], [2, 3], [0, 3]]]
    arms = 0.3 * (corners.mean(axis=0) - corners)
    lines = np.stack([corners + arms * (1, 0), corners, corners + arms * (0, 1)], axis=1)
    paint_lines(pixels, lines, colour, max(size // 9, 1))


def paint_landmarks(pixels: Array, landmarks: Array, hidden_points: Array) -> None:
    """Paint each landmark as a green dot, or a red one if it is among the `hidden_points`, (49,) bool."""
    radius = max(np.ptp(landmarks, axis=0).max() / 130, 0.8)
    hidden = set(POINTS[hidden_points].tolist())
    for number, centre in enumerate(np.rint(landmarks * 2**FRACTION_BITS).astype(int).tolist()):
        colour = _UNSEEN if number in hidden else _SEEN
        cv2.circle(pixels, centre, round(radius * 2**FRACTION_BITS), colour, cv2.FILLED, cv2.LINE_AA, FRACTION_BITS)


def paint_gaze(pixels: Array, landmarks: Array, yaw: float, pitch: float, seen_eyes: Array, size: int) -> None:
    """Paint the gaze as a line from each eye. It shrinks to a dot for a look into the camera.

    `yaw` and `pitch` are in degrees, and `seen_eyes` says whether the right and the left eye are in view.
    """
    if math.isnan(yaw + pitch):
        return
    eyes = np.array([landmarks[RIGHT_EYE].mean(axis=0), landmarks[LEFT_EYE].mean(axis=0)])
    # The angles are in the face's own axes, which may lean, lie on their side or be mirrored in the picture.
    leftward = eyes[1] - eyes[0]
    upward = np.array([leftward[1], -leftward[0]])
    upward *= np.sign(upward @ (landmarks[_BRIDGE] - landmarks[_CHIN]))
    yaw, pitch = math.radians(yaw), math.radians(pitch)
    ends = eyes + _GAZE_LENGTH * (leftward * math.sin(yaw) * math.cos(pitch) + upward * math.sin(pitch))
    paint_lines(pixels, np.stack([eyes, ends], axis=1)[seen_eyes], _GAZE, max(size // 9, 1))
    for end in np.rint(ends[seen_eyes]).astype(int).tolist():
        cv2.circle(pixels, end, max(size // 6, 2), tuple(bytes.fromhex(_GAZE[1:])), cv2.FILLED, cv2.LINE_AA)


def paint_sides(pixels: Array, landmarks: Array, size: int) -> None:
    """Paint R and L beside the person's own right and left cheeks."""
    cheeks = landmarks[JAW[[3, -4]]]
    for (side, colour), cheek, other in zip(SIDE_COLOURS.items(), cheeks, cheeks[::-1], strict=True):
        letter, outward = side[0].upper(), (cheek - other) / max(float(np.linalg.norm(cheek - other)), 1)
        x, y = cheek + size * outward - np.array([text_width(letter, size, True), line_height(size)]) / 2
        darken(pixels, x - 2, y, text_width(letter, size, True) + 4, line_height(size))
        paint_text(pixels, letter, x, y, size, colour, True)


def paint_leader_line(pixels: Array, card: Array, landmarks: Array, size: int) -> None:
    """Paint the shortest line from a card, given as left, top, right and bottom, to its face."""
    on_card = landmarks.clip(card[:2], card[2:])
    nearest = np.linalg.norm(on_card - landmarks, axis=1).argmin()
    paint_lines(pixels, np.array([[on_card[nearest], landmarks[nearest]]]), WHITE, max(size // 12, 1))
