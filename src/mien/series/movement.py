"""How far each lip corner and brow is from its place at rest, as a clinician measures a palsy. It needs the landmarks.

The points are seen as from the front and measured against the eyes, so the head's place, size and turn do not count.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mien.arrays import Array
from mien.rest.calm import CalmFrames
from mien.rest.scales import log_odds, log_odds_of_intensity
from mien.results.schema import EYES_SHUT, HIDDEN_BELOW
from mien.series.recordings import Person
from mien.series.signals import gaussian

# Each measure's landmarks.
_POINTS = {
    "lip_corner_movement_right": (48,),
    "lip_corner_movement_left": (54,),
    "brow_movement_right": (18, 19, 20),
    "brow_movement_left": (23, 24, 25),
}
# How far they lie behind the eye corners, over the distance between the outer ones. Fitted on Pointing'04's people
# 1 to 6, the lip corners and the brows came out the same.
DEPTH = -0.06
MOVEMENTS = tuple(_POINTS)
_EYE_CORNERS, _RIGHT_OUTER_CORNER, _LEFT_OUTER_CORNER, _NOSE_BASE = (36, 39, 42, 45), 36, 45, 33
# Faces differ in depth, so a turn cannot be undone exactly. Further than this from the usual pose, nothing is given.
MAX_TURN_DEGREES = 20
# Further than this from the camera, the far side is too foreshortened to be compared with the near one.
MAX_POSE_DEGREES = 35
_SMOOTHING_SECONDS = 0.06


def movement(person: Person, name: str) -> Array:
    """Return (n,) how far one of `MOVEMENTS` is from rest, over the distance between the outer eye corners.

    It is NaN where that part or either eye is hidden, and where the head is turned too far.
    """
    parts = ["right_eye", "left_eye", *["mouth"] * name.startswith("lip")]
    pose = np.column_stack([person["yaw"], person["pitch"]])
    is_seen = np.asarray(np.min([person[f"confidence_{part}"] for part in parts], axis=0) >= HIDDEN_BELOW)
    is_seen &= np.hypot(*pose.T) <= MAX_POSE_DEGREES
    place = np.where(is_seen[:, None], frontal_place(person, _POINTS[name], DEPTH), np.nan)
    place = np.column_stack([gaussian(person, axis, _SMOOTHING_SECONDS) for axis in place.T])
    is_seen = ~np.isnan(place.sum(axis=1))
    if not is_seen.any():
        return np.full(len(place), np.nan)
    is_seen &= np.hypot(*(pose - np.median(pose[is_seen], axis=0)).T) <= MAX_TURN_DEGREES
    return np.where(is_seen, np.hypot(*(place - _at_rest(person, place, is_seen)).T), np.nan)


def frontal_place(person: Person, landmarks: Sequence[int], depth: float) -> Array:
    """Return (n, 2) where the mean of some landmarks would be seen from the front, in widths of the eyes.

    That is across and down from the middle of the eye corners. `depth` is how far the landmarks lie behind those.
    """

    def mean_of(*numbers: int) -> Array:
        return np.asarray(np.mean([person[f"x_{n}"] + 1j * person[f"y_{n}"] for n in numbers], axis=0))

    middle, across = mean_of(*_EYE_CORNERS), mean_of(_LEFT_OUTER_CORNER) - mean_of(_RIGHT_OUTER_CORNER)
    # As complex numbers, dividing by the line through the eyes takes out the face's size and roll at once.
    with np.errstate(all="ignore"):
        point, nose = (mean_of(*landmarks) - middle) / across, (mean_of(_NOSE_BASE) - middle) / across
    # In a mirrored file, the nose then comes out above the eyes.
    down = point.imag * np.sign(nose.imag)
    yaw, pitch = np.radians(person["yaw"]), np.radians(person["pitch"])
    # The head pitches about its own axis and then turns, which shortens the line through the eyes by cos(yaw).
    y = (down * np.cos(yaw) - depth * np.sin(pitch)) / np.cos(pitch)
    x = point.real + np.tan(yaw) * (depth * np.cos(pitch) - y * np.sin(pitch))
    return np.column_stack([x, y])


def _at_rest(person: Person, values: Array, is_seen: Array) -> Array:
    """Return the middle of (n, m) values in the person's calm frames, among those that are seen."""
    if not is_seen.any():
        return np.full(values.shape[1], np.nan)
    units = [output for output in person.schema.of_kind("action") if output.name != EYES_SHUT]
    levels = [
        log_odds_of_intensity(person.seen(f"{one.name}_intensity")) if one.graded else log_odds(person.seen(one.name))
        for one in units
    ]
    calm = CalmFrames(len(units))
    calm.add(person.start[is_seen], np.column_stack([*levels, values, -values])[is_seen])
    # `CalmFrames` gives the lower quartile. That of the negated values is the upper one, and the middle lies between.
    lower, negated_upper = calm.rest()[len(units) :].reshape(2, -1)
    return np.asarray((lower - negated_upper) / 2)
