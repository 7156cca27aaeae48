"""Draw synthetic occluders for training faces.

A *cover*, such as a hand or a mask, hides part of the face. A *decoy*, such as a beard or clear glasses, looks like a
cover and hides nothing.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from mien.arrays import Array
from mien.geometry.landmarks import LEFT_EYE, MOUTH, NOSE, RIGHT_EYE
from mien.geometry.mesh import FACE_SIZE
from mien.geometry.similarity import Similarity
from mien.occlusion.covers import Cover, Occluder

_SQUARE = (FACE_SIZE, FACE_SIZE)
_EYES = np.r_[RIGHT_EYE, LEFT_EYE]
_BROWS_AND_EYES = np.r_[17:27, _EYES]
# The landmarks that a plain shape is put on, and how often. None is anywhere.
_TARGETS = (MOUTH, np.r_[NOSE[3:], MOUTH], _BROWS_AND_EYES, _EYES, RIGHT_EYE, LEFT_EYE, None)
_TARGET_SHARES = (0.27, 0.1, 0.22, 0.09, 0.07, 0.07, 0.18)
_GRAIN_SHARE = 0.25  # of the textures


@dataclass(frozen=True, eq=False)
class OccluderPainter:
    """Draws on the scale of an aligned face: `image` is (128, 128) float32 grey levels, and `landmarks` is (68, 2)."""

    hands: Sequence[Array] = ()  # RGBA cut-outs
    masks: Sequence[Array] = ()
    scenery: Sequence[Array] = ()  # grey patches with no face

    def cover(self, image: Array, landmarks: Array, rng: Generator) -> tuple[Array, Array]:
        """Return the grey levels and the opacity (0 to 1) of a random cover, both of the image's size."""
        kinds = [self._shape, self._sunglasses, self._hair, self._frame_edge, self._hand, self._mask]
        shares = np.array([0.46, 0.1, 0.06, 0.06, 0.22 * bool(self.hands), 0.1 * bool(self.masks)])
        pixels, opacity = kinds[rng.choice(len(kinds), p=shares / shares.sum())](image, landmarks, rng)
        return pixels, cv2.GaussianBlur(opacity, (0, 0), rng.uniform(0.3, 1.5))

    def decoy(self, image: Array, landmarks: Array, rng: Generator) -> tuple[Array, Array]:
        """Return the grey levels and the opacity of a random decoy."""
        return (self._clear_glasses, self._beard)[rng.integers(2)](image, landmarks, rng)

    def texture(self, image: Array, rng: Generator) -> Array:
        """Return a flat tone, scenery, stripes, clouds, or a grain such as knitting or anonymising noise."""
        if rng.random() < _GRAIN_SHARE:
            cells = int(FACE_SIZE * rng.uniform(0.2, 1))
            return np.asarray(rng.uniform(60, 200) + rng.uniform(10, 80) * _clouds(rng, cells, cells), np.float32)
        tone = rng.choice(
            [rng.uniform(0, 255), _skin_tone(image) * rng.uniform(0.7, 1.2), 0, 255], p=[0.5, 0.3, 0.15, 0.05]
        )
        kind = rng.random()
        if kind < 0.25:
            return np.full(_SQUARE, tone, np.float32)
        if kind < 0.65 and self.scenery:
            patch = np.rot90(self.scenery[int(rng.integers(len(self.scenery)))], int(rng.integers(4)))
            return cv2.resize(patch.astype(np.float32), _SQUARE, interpolation=cv2.INTER_CUBIC)
        return np.asarray(tone + rng.uniform(3, 60) * _clouds(rng, *rng.integers(2, 40, 2)), np.float32)

    def doodle(self, image: Array, rng: Generator) -> Array:
        """Return thick letters and rings on a texture, which detectors tend to take for faces."""
        canvas = self.texture(image, rng).clip(0, 255).astype(np.uint8)
        for _ in range(rng.integers(2, 8)):
            at, tone, width = rng.integers(0, FACE_SIZE, 2).tolist(), (rng.uniform(0, 255),), int(rng.integers(1, 12))
            if rng.random() < 0.5:
                cv2.putText(canvas, chr(rng.integers(48, 123)), (at[0] - 20, at[1]), 0, rng.uniform(1, 4), tone, width)
            else:
                axes = rng.integers(4, 55, 2).tolist()
                cv2.ellipse(canvas, at, axes, rng.uniform(0, 180), 0, 360, tone, width if rng.random() < 0.5 else -1)
        turn = cv2.getRotationMatrix2D((FACE_SIZE / 2, FACE_SIZE / 2), rng.uniform(0, 360), 1)
        turned = cv2.warpAffine(canvas.astype(np.float32), turn, _SQUARE, borderMode=cv2.BORDER_REFLECT)
        return cv2.GaussianBlur(turned, (0, 0), rng.uniform(0.3, 3))

    def _shape(self, image: Array, landmarks: Array, rng: Generator) -> tuple[Array, Array]:
        """A textured rectangle or blob."""
        target = _TARGETS[rng.choice(len(_TARGETS), p=_TARGET_SHARES)]
        if target is None:
            centre, half = rng.uniform(10, 118, 2), rng.uniform(8, 36, 2)
        else:
            low, high = landmarks[target].min(axis=0), landmarks[target].max(axis=0)
            centre, half = (low + high) / 2 + rng.normal(0, 2, 2), (high - low) / 2 + rng.uniform(4, 18, 2)
        if rng.random() < 0.6:
            outline = np.array([1, -1, -1, 1]) * half[0] + 1j * np.array([1, 1, -1, -1]) * half[1]
        else:
            turns = np.linspace(0, 2 * math.pi, 14, endpoint=False)
            outline = (np.cos(turns) * half[0] + 1j * np.sin(turns) * half[1]) * rng.uniform(1.05, 1.35, 14)
        outline = outline * cmath.rect(1, rng.normal(0, 0.1)) + complex(*centre)
        return self.texture(image, rng), _polygon_mask([outline])

    def _sunglasses(self, image: Array, landmarks: Array, rng: Generator) -> tuple[Array, Array]:
        lenses = _lenses(landmarks, rng)
        pixels = rng.uniform(0, 0.35) * _skin_tone(image) + rng.uniform(0, 30) * _clouds(rng, 10, 10).clip(min=0)
        return pixels, np.maximum(_polygon_mask(lenses), _frames(lenses, rng))

    def _hair(self, image: Array, landmarks: Array, rng: Generator) -> tuple[Array, Array]:
        """Strands that fall from the top, over one eye or both."""
        side = rng.choice([-1, 1])
        roots = FACE_SIZE / 2 + side * rng.uniform(rng.choice([-50, -10, 0]), 55, 110)
        fall = np.linspace(0, 1, 6) * rng.uniform(0.75, 1.1, (len(roots), 1))
        strands = roots[:, None] + side * rng.uniform(0, 20) * fall**2 + 1j * fall * rng.uniform(40, 110)
        pixels = rng.uniform(10, 180) * (1 + 0.25 * _clouds(rng, 40, 3))
        return pixels, _line_mask(list(strands), int(rng.integers(1, 4)))

    def _frame_edge(self, image: Array, landmarks: Array, rng: Generator) -> tuple[Array, Array]:
        """The picture ends across the face, in its own repeated edge or in a flat bar."""
        turns, edge = int(rng.integers(4)), int(rng.integers(30, 70))
        turned, opacity = np.rot90(image, turns), np.zeros(_SQUARE, np.float32)
        opacity[:edge] = 1
        pixels = np.broadcast_to(turned[edge] if rng.random() < 0.5 else np.float32(rng.choice([0, 128, 255])), _SQUARE)
        return np.rot90(pixels, -turns), np.ascontiguousarray(np.rot90(opacity, -turns))

    def _hand(self, image: Array, landmarks: Array, rng: Generator) -> tuple[Array, Array]:
        cover = Occluder(rng.choice(["hand", "hand", "hand-eye"]), tuple(self.hands)).cover(landmarks, rng)
        # Turned, grown and moved about the face's middle, so that fingers cover it as often as the palm.
        factor = cmath.rect(rng.uniform(0.9, 1.5), rng.uniform(-1.6, 1.6))
        pivot = complex(*(cover.matrix @ (cover.rgba.shape[1] / 2, 0.65 * cover.rgba.shape[0], 1)))
        pixels, opacity = _placed(cover.then(Similarity(factor, pivot * (1 - factor) + complex(*rng.normal(0, 8, 2)))))
        tone = (pixels * opacity).sum() / (opacity.sum() + 1) + 1
        skin = _skin_tone(image) * rng.uniform(0.75, 1.2)
        return skin * (1 + rng.uniform(0.8, 2) * (pixels / tone - 1)), opacity

    def _mask(self, image: Array, landmarks: Array, rng: Generator) -> tuple[Array, Array]:
        pixels, opacity = _placed(Occluder("mask", tuple(self.masks)).cover(landmarks, rng))
        return pixels * rng.uniform(0.15, 1.2), opacity

    def _clear_glasses(self, image: Array, landmarks: Array, rng: Generator) -> tuple[Array, Array]:
        return np.full(_SQUARE, rng.uniform(0, 130), np.float32), _frames(_lenses(landmarks, rng), rng)

    def _beard(self, image: Array, landmarks: Array, rng: Generator) -> tuple[Array, Array]:
        points = landmarks[:, 0] + 1j * landmarks[:, 1]
        opacity = _polygon_mask([points[[*range(2, 15), 35, 33, 31]]]) * (1 - _polygon_mask([points[48:60]]))
        pixels = rng.uniform(10, 200) * (1 + 0.2 * _clouds(rng, 50, 25))
        return pixels, cv2.GaussianBlur(opacity, (0, 0), 1.5) * rng.uniform(0.4, 0.9)


def _skin_tone(image: Array) -> float:
    return float(image[52:72, 40:88].mean())


def _clouds(rng: Generator, across: int, down: int) -> Array:
    """Return smooth noise with about this many blobs across and down."""
    return cv2.resize(rng.standard_normal((down, across), np.float32), _SQUARE, interpolation=cv2.INTER_CUBIC)


def _lenses(landmarks: Array, rng: Generator) -> list[Array]:
    """Return the outlines of two lenses around the eyes, as places."""
    turns = np.linspace(0, 2 * math.pi, 21)
    squareness = rng.uniform(0.5, 1)
    x, y = (np.sign(wave) * np.abs(wave) ** squareness for wave in (np.cos(turns), np.sin(turns)))
    outline = x * rng.uniform(15, 21) + 1j * (y * rng.uniform(9, 17) + rng.uniform(0, 4))
    return [outline + complex(*landmarks[eye].mean(axis=0)) for eye in (RIGHT_EYE, LEFT_EYE)]


def _frames(lenses: list[Array], rng: Generator) -> Array:
    """Return the opacity of the rims, bridge and arms of glasses."""
    right, left = lenses
    bars = [[right[19], left[11]], [right[11], right[11] - 10], [left[19], left[19] + 10]]
    return _line_mask([*lenses, *map(np.array, bars)], int(rng.integers(1, 4)))


def _as_pixels(lines: list[Array]) -> list[Array]:
    return [np.rint([line.real, line.imag]).T.astype(np.int32) for line in lines]


def _polygon_mask(outlines: list[Array]) -> Array:
    canvas = np.zeros(_SQUARE, np.float32)
    for outline in _as_pixels(outlines):
        cv2.fillPoly(canvas, [outline], (1,))
    return canvas


def _line_mask(lines: list[Array], thickness: int) -> Array:
    return cv2.polylines(np.zeros(_SQUARE, np.float32), _as_pixels(lines), False, (1,), thickness)


def _placed(cover: Cover) -> tuple[Array, Array]:
    """Return the grey levels and the opacity of a cut-out, where it lies on the face."""
    rgba = cv2.warpAffine(cover.rgba, cover.matrix, _SQUARE)
    return cv2.cvtColor(rgba, cv2.COLOR_RGBA2GRAY).astype(np.float32), rgba[..., 3] / np.float32(255)
