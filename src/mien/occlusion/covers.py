"""Covers: where they go on a face, and painting them on a picture or an aligned face."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mien.arrays import Array
from mien.errors import UsageError
from mien.geometry.landmarks import LEFT_BROW, LEFT_EYE, MOUTH, POINTS, RIGHT_BROW, RIGHT_EYE
from mien.geometry.mesh import MEAN_POINTS
from mien.geometry.similarity import Similarity
from mien.occlusion.cut_outs import load_cut_outs
from mien.occlusion.kinds import CUT_OUT_OCCLUSIONS, OCCLUSIONS

# Lengths are pixels of the aligned face, whose eyes are 44 apart.
_MARGIN = 8  # the paper's 20 pixels, on CK+ faces whose eyes are about 110 apart
# R8, R16 and R24 are squares of that many pixels, anywhere on a face cut to 48 by 48. This is that cut.
_FACE_CORNER, _FACE_SIDE, _FACE_SIDE_IN_R = np.array([15.5, 12.0]), 96, 48
_HAND_LENGTHS = (90, 115)
_HAND_TURN = math.radians(50)
_BOXED = {"eyes": np.r_[RIGHT_BROW, LEFT_BROW, RIGHT_EYE, LEFT_EYE], "mouth": MOUTH}


class Cover(NamedTuple):
    """A picture with transparency, and where it goes."""

    rgba: Array  # (height, width, 4) uint8
    matrix: Array  # (2, 3): from the cover's pixels to those of the picture that it goes on

    def then(self, similarity: Similarity) -> Cover:
        """Return the same cover, moved by a transform of the picture."""
        return Cover(self.rgba, similarity.matrix @ np.vstack([self.matrix, (0, 0, 1)]))

    def opacity_at(self, points: Array) -> Array:
        """Return how opaque the cover is, from 0 to 1, at (n, 2) points of the picture."""
        inverse = cv2.invertAffineTransform(self.matrix)
        x, y = np.rint(points @ inverse[:, :2].T + inverse[:, 2]).astype(int).T
        height, width = self.rgba.shape[:2]
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        return np.asarray(inside * self.rgba[y.clip(0, height - 1), x.clip(0, width - 1), 3] / 255)


def box_cover(rgba: Array, corner: Array, size: Array) -> Cover:
    """Stretch `rgba` over an upright box, whose corner and size are given as x then y."""
    scale = size / rgba.shape[1::-1]
    return Cover(rgba, np.column_stack([np.diag(scale), corner + scale / 2]))


def paint(pixels: Array, cover: Cover) -> Array:
    """Return a copy of a grey or RGB uint8 picture with the cover on it."""
    rgba, matrix = _no_finer_than_needed(cv2.cvtColor(cover.rgba, cv2.COLOR_RGBA2mRGBA), cover.matrix)
    height, width = rgba.shape[:2]
    corners = np.array([[-1, -1, 1], [width, -1, 1], [-1, height, 1], [width, height, 1]]) @ matrix.T
    left, top = np.floor(corners.min(axis=0)).clip(0, pixels.shape[1::-1]).astype(int)
    right, bottom = np.ceil(corners.max(axis=0) + 1).clip(0, pixels.shape[1::-1]).astype(int)
    painted = pixels.copy()
    if left < right and top < bottom:
        placed = cv2.warpAffine(rgba, matrix - [[0, 0, left], [0, 0, top]], (right - left, bottom - top))
        clear = 1 - placed[..., 3] * np.float32(1 / 255)
        colour = cv2.cvtColor(placed, cv2.COLOR_RGBA2GRAY) if pixels.ndim == 2 else placed[..., :3]
        under = pixels[top:bottom, left:right] * (clear if pixels.ndim == 2 else clear[..., None])
        painted[top:bottom, left:right] = np.rint(under + colour).clip(0, 255)
    return painted


def _no_finer_than_needed(rgba: Array, matrix: Array) -> tuple[Array, Array]:
    """Shrink a cover that the warp would otherwise alias."""
    size = np.array(rgba.shape[1::-1])
    shrunk = np.ceil(size * np.linalg.norm(matrix[:, :2], axis=0).clip(max=1)).astype(int).clip(min=1)
    x, y = size / shrunk
    back = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return cv2.resize(rgba, shrunk.tolist(), interpolation=cv2.INTER_AREA), matrix @ back


@dataclass(frozen=True, eq=False)
class Occluder:
    """One kind of cover. `paint(image, occluder.cover(landmarks, rng))` covers a face."""

    kind: str
    cut_outs: tuple[Array, ...] = ()

    @classmethod
    def named(cls, kind: str, folder: str | Path | None = None) -> Occluder:
        """Return the occluder for one of `OCCLUSIONS`. Masks and hands come from the cut-outs in `folder`."""
        known = {name.lower(): name for name in OCCLUSIONS}
        if kind.lower() not in known:
            raise UsageError(f"--occlusion must be one of {', '.join(OCCLUSIONS)}, not {kind!r}")
        kind = known[kind.lower()]
        if kind not in CUT_OUT_OCCLUSIONS:
            return cls(kind)
        if folder is None:
            raise UsageError(f"--occlusion {kind} needs --occluders FOLDER, with cut-outs on a transparent background")
        return cls(kind, load_cut_outs(Path(folder), CUT_OUT_OCCLUSIONS[kind]))

    def cover(self, landmarks: Array, rng: np.random.Generator) -> Cover:
        """Draw a cover for the face with these (68, 2) landmarks, in their coordinates."""
        to_face = Similarity.fit(landmarks[POINTS, :2], MEAN_POINTS)
        return self._upright_cover(to_face.apply(landmarks[:, :2]), rng).then(to_face.inverse())

    def _upright_cover(self, landmarks: Array, rng: np.random.Generator) -> Cover:
        if self.kind in _BOXED:
            boxed = landmarks[_BOXED[self.kind]]
            return _noise(boxed.min(axis=0) - _MARGIN, np.ptp(boxed, axis=0) + 2 * _MARGIN, rng)
        if not self.cut_outs:
            side = int(self.kind[1:]) * _FACE_SIDE / _FACE_SIDE_IN_R
            return _noise(_FACE_CORNER + rng.uniform(0, _FACE_SIDE - side, 2), np.full(2, side), rng)
        rgba = self.cut_outs[rng.integers(len(self.cut_outs))]
        rgba = np.ascontiguousarray(rgba[:, ::-1]) if rng.random() < 0.5 else rgba
        if self.kind == "mask":
            return _mask(rgba, landmarks, rng)
        part = MOUTH if self.kind == "hand" else (RIGHT_EYE, LEFT_EYE)[rng.integers(2)]
        return _hand(rgba, landmarks[part].mean(axis=0), part is MOUTH, rng)


def _noise(corner: Array, size: Array, rng: np.random.Generator) -> Cover:
    width, height = np.ceil(size).astype(int)
    grey = rng.integers(0, 256, (height, width), np.uint8)
    return box_cover(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGBA), corner, size)


def _mask(rgba: Array, landmarks: Array, rng: np.random.Generator) -> Cover:
    """Place a mask from the bridge of the nose to under the chin, and from cheek to cheek."""
    left, right = landmarks[:17, 0].min() - 2, landmarks[:17, 0].max() + 2
    top, bottom = landmarks[28, 1] + rng.uniform(-3, 4), landmarks[8, 1] + rng.uniform(2, 8)
    return box_cover(rgba, np.array([left, top]), np.array([right - left, bottom - top]).clip(min=1))


def _hand(rgba: Array, target: Array, lies_across: bool, rng: np.random.Generator) -> Cover:
    """Place an upright hand so that its thickest part, the palm, is on the target."""
    depth = cv2.distanceTransform(np.pad(rgba[..., 3] > 127, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    # Over the mouth the fingers point sideways, so that they leave the eyes in view.
    turn = (
        rng.choice([-1, 1]) * math.pi / 2 + rng.uniform(-0.3, 0.3) if lies_across else rng.uniform(-1, 1) * _HAND_TURN
    )
    factor = cmath.rect(rng.uniform(*_HAND_LENGTHS) / max(rgba.shape[:2]), turn)
    palm = complex(*(target + rng.uniform(-4, 4, 2)))
    return Cover(rgba, Similarity(factor, palm - factor * complex(column, row)).matrix)
