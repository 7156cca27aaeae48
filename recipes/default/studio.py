"""Patches of faces on which things are pasted afresh each time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from mien.arrays import Array
from mien.geometry import patches as geometry
from mien.geometry.mesh import FACE_SIZE, MEAN_SHAPE
from mien.media.picture import Plane
from mien.training.conv.examples import cut_from, recorded_anew
from recipes.default.pastes import Paster

_MEAN_HEAD = geometry.head_patch(geometry.as_places(MEAN_SHAPE))
USUAL_CONTRAST = 30  # what brings a standardised patch back to grey levels
_PASTED_SHARE, _SHADOW_SHARE = 0.33, 0.08
_DECOY_SHARE, _NO_FACE_SHARE = 0.12, 0.05


@dataclass(frozen=True, eq=False)
class Pastes:
    """Things to lay on faces, drawn once for the mean shape."""

    layers: Array  # (n, 128, 128, 2) uint8: grey, as for a face whose skin is 128, and opacity
    hides: Array  # (n,) bool; the others only look like covers

    @classmethod
    def drawn(cls, paster: Paster, count: int, rng: Generator) -> "Pastes":
        skin = np.full((FACE_SIZE, FACE_SIZE), 128, np.float32)
        kinds, layers = rng.random(count), []
        for kind in kinds:
            if kind > 1 - _NO_FACE_SHARE:
                grey, opacity = (paster.doodle if rng.random() < 0.6 else paster.texture)(skin, rng), skin / 128
            else:
                grey, opacity = (paster.decoy if kind < _DECOY_SHARE else paster.cover)(skin, MEAN_SHAPE, rng)
            layers.append(np.dstack([grey, opacity * 255]).clip(0, 255).astype(np.uint8))
        return cls(np.array(layers), kinds >= _DECOY_SHARE)


@dataclass(frozen=True, eq=False)
class Studio:
    """Cuts patches out of pictures of faces."""

    pictures: Sequence[Array]  # grey
    landmarks: Array  # (n, 68) places
    size: int
    pastes: Pastes | None = None
    rough: Array | None = None  # (n, 68) places that place the parts, if not the landmarks

    @cached_property
    def parts(self) -> Array:
        return geometry.part_patches(self.landmarks if self.rough is None else self.rough)

    @cached_property
    def heads(self) -> Array:
        return geometry.head_patch(self.landmarks)

    def varied(self, rows: Array, patches: Array, rng: Generator) -> tuple[Array, Array]:
        """The network's inputs, and how far each of the (n, 68) landmarks was covered."""
        pixels, covered = cut_from(self.pictures, rows, patches, self.size), np.zeros((len(rows), 68), np.float32)
        if self.pastes is not None:
            self._paste(self.pastes, pixels, covered, rows, patches, rng)
        return recorded_anew(pixels, rng), covered

    def _paste(
        self, pastes: Pastes, pixels: Array, covered: Array, rows: Array, patches: Array, rng: Generator
    ) -> None:
        heads = self.heads[rows]
        to_mean = _MEAN_HEAD[1] / heads[:, 1:2]
        on_mean = patches * to_mean
        on_mean[:, 0] += _MEAN_HEAD[0] - heads[:, 0] * to_mean[:, 0]
        matrices = geometry.patch_matrices(on_mean, self.size)
        points = (self.landmarks[rows] - heads[:, :1]) * to_mean + _MEAN_HEAD[0]
        x, y = np.rint([points.real, points.imag]).clip(0, FACE_SIZE - 1).astype(int)
        lots = rng.random(len(rows))
        for n in np.flatnonzero(lots < _PASTED_SHARE + _SHADOW_SHARE):
            choice = rng.integers(len(pastes.layers))
            layer = Plane(pastes.layers[choice]).sample(matrices[n], self.size).astype(np.float32)
            grey, opacity = layer[..., 0], layer[..., 1] / 255
            if lots[n] > _PASTED_SHARE:
                grey = pixels[n] * np.float32(rng.uniform(0.4, 1.25))
            else:
                grey *= (cv2.mean(pixels[n])[0] / 128) ** rng.uniform(0.6, 1)
                covered[n] = pastes.layers[choice, y[n], x[n], 1] / 255 * pastes.hides[choice]
            pixels[n] = pixels[n] + (grey.clip(0, 255) - pixels[n]) * opacity
