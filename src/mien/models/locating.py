"""Landmarks and pose by mien's own networks.

The head network sees the whole face, so it only places the part patches: none of its features reach a score.
"""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.faces.detector import Square
from mien.faces.fits import Fit, head_square
from mien.geometry import patches
from mien.geometry.landmarks import POINTS
from mien.media.picture import Picture
from mien.models.embedding import Dense, Graph, PartLayers

# A face that is turned further than this in the patch, in radians, is looked at again, upright.
_FAR_FROM_UPRIGHT = 0.8
# The head's rough point counts this much beside a part's, which counts by how well it is seen.
_ROUGH_WEIGHT = 0.04
_FITTED = np.concatenate(
    [
        patches.PATCH_LANDMARKS[patches.EYES, : patches.N_EYE_FITTED].ravel(),
        patches.PATCH_LANDMARKS[patches.MOUTH_HALVES, : patches.N_MOUTH_FITTED].ravel(),
    ]
)
_TO_LANDMARKS = np.eye(68)[_FITTED]
# The inner corners of the mouth are not points, and are seen where the outer ones are.
_FITTED_POINTS = np.searchsorted(POINTS, np.select([_FITTED == 60, _FITTED == 64], [48, 54], _FITTED))


@dataclass(frozen=True, eq=False)
class Locator:
    """Fits rough landmarks and the pose with the head network, and refines the landmarks with the part patches."""

    graph: Graph
    # 68 times x and y in shares of the patch; yaw, pitch and roll in degrees; the face's direction; presence.
    head: Dense
    parts: PartLayers  # x and y of each patch's fitted landmarks, in shares of it

    def __call__(self, picture: Picture, square: Square) -> Fit:
        """Run the head network once on `square`, and return its rough fit of the face there."""
        pixels = picture.sample_grey(square.onto(patches.HEAD_SIZE).matrix, patches.HEAD_SIZE)
        outputs = self.head(self.graph(patches.standardised(pixels[None]))["head"][0])
        places = outputs[:136].view(np.complex64) * np.complex128(cmath.rect(square.side, square.angle)) + square.centre
        yaw, pitch, roll, along, across, presence = outputs[136:].tolist()
        if abs(turn := math.atan2(across, along)) > _FAR_FROM_UPRIGHT:
            # Its points mean nothing yet, so this is no fit to stop at.
            next_square, presence = square._replace(angle=square.angle + turn), -math.inf
        else:
            next_square = head_square(places)
        pose = min(max(yaw, -90), 90), min(max(pitch, -90), 90), (roll + math.degrees(square.angle) + 180) % 360 - 180
        return Fit(places[:, None].view(float), next_square, presence, pose)

    def refined(self, faces: AlignedFaces, rough: Array, visibility: Array) -> Array:
        """Correct the (n, 68, 2) rough landmarks by what the part patches see, and return the new ones.

        Each correction counts by its point's (n, 49) `visibility`, so a hidden point stays where the head network put
        it.
        """
        places = patches.as_places(rough)
        where = patches.part_patches(places)
        fitted = [
            patches.in_picture(where[:, part], shares.reshape(len(rough), 2, shares.shape[2] // 2, 2))
            for part, shares in zip((patches.EYES, patches.MOUTH_HALVES), self.parts(faces), strict=True)
        ]
        weights = (2 * visibility[:, _FITTED_POINTS] - 0.6).clip(0, 1)
        sums = (np.hstack([np.hstack([one[:, 0], one[:, 1]]) for one in fitted]) * weights) @ _TO_LANDMARKS
        places = (sums + _ROUGH_WEIGHT * places) / (weights @ _TO_LANDMARKS + _ROUGH_WEIGHT)
        return np.stack([places.real, places.imag], axis=-1, dtype=np.float32)
