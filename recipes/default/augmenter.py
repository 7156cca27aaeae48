"""Data augmentation for the students: cut patches from faces, paste occluders and shadows, and vary the recording."""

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
from mien.training.conv.examples import NO_COLOUR, augmented, cut_from
from recipes.default.occluders import OccluderPainter
from recipes.default.paint import sometimes_painted

_MEAN_HEAD = geometry.head_patch(geometry.as_places(MEAN_SHAPE))
USUAL_CONTRAST = 30  # the factor that brings a standardised patch back to about its grey levels
# The shares of patches that get an overlay, and that get only the shadow of one.
_PASTED_SHARE, _SHADOW_SHARE = 0.33, 0.08
# The shares of overlays that are decoys, and that hide the whole face. The others are covers.
_DECOY_SHARE, _NO_FACE_SHARE = 0.12, 0.05


@dataclass(frozen=True, eq=False)
class Overlays:
    """A stock of covers and decoys. They are slow to draw, so they are drawn once, to fit the mean face."""

    layers: Array  # (n, 128, 128, 2) uint8: the grey level, as for a face whose skin is 128, and the opacity
    hides: Array  # (n,) bool; False for a decoy

    @classmethod
    def drawn(cls, painter: OccluderPainter, count: int, rng: Generator) -> "Overlays":
        """Return `count` random overlays."""
        skin = np.full((FACE_SIZE, FACE_SIZE), 128, np.float32)
        kinds, layers = rng.random(count), []
        for kind in kinds:
            if kind > 1 - _NO_FACE_SHARE:
                grey, opacity = (painter.doodle if rng.random() < 0.6 else painter.texture)(skin, rng), skin / 128
            else:
                grey, opacity = (painter.decoy if kind < _DECOY_SHARE else painter.cover)(skin, MEAN_SHAPE, rng)
            layers.append(np.dstack([grey, opacity * 255]).clip(0, 255).astype(np.uint8))
        return cls(np.array(layers), kinds >= _DECOY_SHARE)


@dataclass(frozen=True, eq=False)
class Augmenter:
    """Cuts patches out of pictures of faces, and augments them differently each time."""

    pictures: Sequence[Array]  # RGB
    landmarks: Array  # (n, 68) places
    size: int  # pixels a side of a patch
    overlays: Overlays
    rough_landmarks: Array | None = None  # (n, 68) places that position the part patches, in place of `landmarks`

    @cached_property
    def parts(self) -> Array:
        """(n, 4, 3): where each face's eye and mouth patches lie."""
        return geometry.part_patches(self.landmarks if self.rough_landmarks is None else self.rough_landmarks)

    @cached_property
    def heads(self) -> Array:
        """(n, 3): where each face's head patch lies."""
        return geometry.head_patch(self.landmarks)

    def cut(self, rows: Array, patches: Array, half: str | None, rng: Generator | None = None) -> Array:
        """Cut (n, 3) patches from the pictures of these rows, as (n, n_planes, size, size) uint8.

        `half` is "upper" for eyes, "lower" for the mouth, which also has a plane of redness, or None for heads. With
        `rng`, some eyes get glare and some mouths lipstick.
        """
        pixels = cut_from(self.pictures, rows, patches, self.size)
        if half and rng is not None:
            for n, matrix in enumerate(geometry.patch_matrices(patches, self.size)):
                pixels[n] = sometimes_painted(half, pixels[n], matrix, self.landmarks[rows[n]], rng)
        planes = cv2.cvtColor(np.vstack(pixels), cv2.COLOR_RGB2YCrCb).reshape(pixels.shape)
        return np.moveaxis(planes, 3, 1)[:, : 1 + (half == "lower")].copy()

    def augmented(
        self, rows: Array, patches: Array, half: str | None, rng: Generator, covers: Generator | None = None
    ) -> tuple[Array, Array]:
        """Cut patches as `cut` does, and augment them. `covers` draws the overlays, if `rng` should not.

        Return the standardised inputs, and how far each of the (n, 68) landmarks was covered, from 0 to 1.
        """
        planes = self.cut(rows, patches, half, rng)
        covered = self._paste_overlays(planes, rows, patches, covers or rng)
        return augmented(planes, rng), covered

    def _paste_overlays(self, planes: Array, rows: Array, patches: Array, rng: Generator) -> Array:
        """Paste overlays and shadows on some of the patches, in place, and return how far each landmark is covered."""
        # The overlays fit the mean face, so find where the patches and landmarks would lie on that.
        heads = self.heads[rows]
        to_mean = _MEAN_HEAD[1] / heads[:, 1:2]
        on_mean = patches * to_mean
        on_mean[:, 0] += _MEAN_HEAD[0] - heads[:, 0] * to_mean[:, 0]
        matrices = geometry.patch_matrices(on_mean, self.size)
        points = (self.landmarks[rows] - heads[:, :1]) * to_mean + _MEAN_HEAD[0]
        x, y = np.rint([points.real, points.imag]).clip(0, FACE_SIZE - 1).astype(int)

        overlays, draws, covered = self.overlays, rng.random(len(rows)), np.zeros((len(rows), 68), np.float32)
        for n in np.flatnonzero(draws < _PASTED_SHARE + _SHADOW_SHARE):
            choice = rng.integers(len(overlays.layers))
            layer = Plane(overlays.layers[choice]).sample(matrices[n], self.size).astype(np.float32)
            grey, opacity = layer[..., 0], layer[..., 1] / 255
            if draws[n] > _PASTED_SHARE:  # a shadow, which teaches that an edge is not a cover
                no_light = np.float32([0, NO_COLOUR])[: planes.shape[1], None, None]
                pasted = no_light + (planes[n] - no_light) * np.float32(rng.uniform(0.4, 1.25))
            else:
                grey *= (cv2.mean(planes[n, 0])[0] / 128) ** rng.uniform(0.6, 1)
                pasted = np.array([grey, *(_redness_of_overlay(grey, plane, rng) for plane in planes[n, 1:])])
                covered[n] = overlays.layers[choice, y[n], x[n], 1] / 255 * overlays.hides[choice]
            planes[n] = planes[n] + (pasted.clip(0, 255) - planes[n]) * opacity
        return covered


def _redness_of_overlay(grey: Array, redness: Array, rng: Generator) -> Array:
    """Return the redness of an overlay with these grey levels: about that of the skin, as of a hand, or any other."""
    skin, (lot, level, slope) = cv2.mean(redness)[0] - NO_COLOUR, rng.random(3).tolist()
    # A grey picture has grey covers.
    mean = skin * (0.6 + 0.7 * level) if lot < 0.5 or abs(skin) < 1 else 70 * (level - 0.45) * (lot < 0.8)
    return NO_COLOUR + mean * (1 + (1.5 * slope - 0.5) * (grey / (cv2.mean(grey)[0] + 1) - 1))
