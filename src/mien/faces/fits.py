"""Landmarks fitted to a face from a rough start, by any network."""

import cmath
from collections.abc import Callable
from typing import NamedTuple

from mien.arrays import Array
from mien.faces.detector import Square
from mien.geometry.patches import head_patch
from mien.media.picture import Picture


class Fit(NamedTuple):
    """What a landmark network makes of one square of a picture."""

    landmarks: Array  # (68, 2) in pixels of the picture; the mesh adds depth
    square: Square  # around the face: where to fit next
    presence: float  # the network's logit that it was shown a face
    pose: tuple[float, float, float] = (0, 0, 0)  # yaw, pitch and roll in degrees, if the network gives them


def head_square(landmarks: Array) -> Square:
    """Return the square of the head patch around (68,) landmarks, which are given as x + iy."""
    centre, width, _ = head_patch(landmarks).tolist()
    return Square(centre, max(abs(width), 1.0), cmath.phase(width))


def settled(
    fit_at: Callable[[Picture, Square], Fit], picture: Picture, square: Square, passes: int = 3, tolerance: float = 0.05
) -> Fit:
    """Fit at `square`, and again from each result, at most `passes` times, and return the last fit.

    It stops early once the square moves by less than the share `tolerance` of its side, and hardly turns.
    """
    fit = fit_at(picture, square)
    for _ in range(passes - 1):
        before, after = square, fit.square
        moved = abs(after.centre - before.centre) + abs(after.side - before.side) / 2
        turned = abs(cmath.phase(cmath.rect(1, after.angle - before.angle)))
        if moved < tolerance * after.side and turned < 2 * tolerance:
            break
        square, fit = after, fit_at(picture, after)
    return fit
