"""Training examples: patches that are moved, covered and recorded afresh each time they are drawn."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from mien.arrays import Array
from mien.geometry import patches as geometry
from mien.geometry.mesh import FACE_SIZE, MEAN_SHAPE
from mien.media.picture import Plane
from mien.training.conv.layouts import POINT_STEP, Layout
from mien.training.conv.pastes import Paster

_MEAN_HEAD = geometry.head_patch(geometry.as_places(MEAN_SHAPE))
_PASTED_SHARE, _SHADOW_SHARE, _JOINED_SHARE = 0.42, 0.08, 0.2
_N_LIP_POINTS = 12
_DECOY_SHARE, _NO_FACE_SHARE = 0.12, 0.05
# A patch is still taught what it shows while this much of its fitted points is in view.
_ENOUGH_IN_VIEW = 0.75
_LEVELS = np.arange(256, dtype=np.float32) / 255


@dataclass(frozen=True, eq=False)
class Pastes:
    """Things to lay on faces, drawn once for the mean shape."""

    layers: Array  # (n, 128, 128, 2) uint8: grey, as for a face whose skin is 128, and opacity
    hides: Array  # (n,) bool; the others only look like covers

    @classmethod
    def drawn(cls, paster: Paster, count: int, rng: Generator) -> Pastes:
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

    @cached_property
    def heads(self) -> Array:
        return geometry.head_patch(self.landmarks)

    def plain(self, rows: Array, patches: Array, batch_size: int = 256) -> Iterator[Array]:
        """These (n, 3) patches as they are, in batches."""
        for start in range(0, len(rows), batch_size):
            yield geometry.standardised(
                self._cut(rows[start : start + batch_size], patches[start : start + batch_size])
            )

    def varied(self, rows: Array, patches: Array, rng: Generator) -> tuple[Array, Array]:
        """The network's inputs, and how far each of the (n, 68) landmarks was covered."""
        pixels, covered = self._cut(rows, patches), np.zeros((len(rows), 68), np.float32)
        if self.pastes is not None:
            self._paste(self.pastes, pixels, covered, rows, patches, rng)
        return geometry.standardised(np.array([_recorded_anew(patch, rng) for patch in pixels])), covered

    def _cut(self, rows: Array, patches: Array) -> Array:
        matrices = geometry.patch_matrices(patches, self.size)
        return np.array([Plane(self.pictures[r]).sample(m, self.size) for r, m in zip(rows, matrices, strict=True)])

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


def jittered(patches: Array, rng: Generator, amount: Array | float) -> Array:
    """(n, 3) patches shifted by about `amount` of their sides, and turned, grown and stretched in proportion."""
    x, y, turn, zoom, stretch = rng.normal(0, 1, (5, len(patches))).clip(-2.5, 2.5) * amount
    factor = np.exp(1.4 * zoom + 1.6j * turn)
    centre, across, down = patches.T
    return np.column_stack(
        [centre + x * across + y * down, across * factor * np.exp(stretch / 2), down * factor * np.exp(-stretch / 2)]
    )


def drawn_by(bounds: Array, count: int, rng: Generator) -> Array:
    """Positions, given the running total of how often each should come."""
    return np.asarray(np.searchsorted(bounds, rng.random(count) * bounds[-1]))


@dataclass(frozen=True, eq=False)
class PartExamples:
    """Both sides of one part of many faces."""

    studio: Studio
    part: slice  # EYES or MOUTH_HALVES
    layout: Layout
    targets: Array  # (n, 2, layout.size); points are 0 where the landmarks can be trusted
    shares: Array  # (n, 2): how often each patch is drawn
    jitter: float = 0.03

    @cached_property
    def patches(self) -> Array:
        return geometry.part_patches(self.studio.landmarks)[:, self.part]

    @cached_property
    def _bounds(self) -> Array:
        return np.cumsum(self.shares, dtype=float)

    def plain(self, rows: Array) -> Iterator[Array]:
        """Each face's right patch, then its left."""
        return self.studio.plain(rows.repeat(2), self.patches[rows].reshape(-1, 3))

    def batch(self, count: int, rng: Generator) -> tuple[Array, Array]:
        rows, sides = np.divmod(drawn_by(self._bounds, count, rng), 2)
        patches, targets = jittered(self.patches[rows, sides], rng, self.jitter), self.targets[rows, sides]
        inputs, covered = self.studio.varied(rows, patches, rng)
        _join_to_others(inputs, rng)
        own = geometry.PATCH_LANDMARKS[self.part][sides]
        covered = np.take_along_axis(covered, own, axis=1)
        # What is hidden teaches nothing but that: the network must not learn to guess it from what is around.
        is_hidden = covered[:, : geometry.N_EYE_FITTED].mean(axis=1) > 1 - _ENOUGH_IN_VIEW
        is_hidden |= covered[:, :6].mean(axis=1) > 1 - _ENOUGH_IN_VIEW
        if self.part == geometry.MOUTH_HALVES:  # as in the labels of real covers, a third hides the lips
            covered[covered[:, :_N_LIP_POINTS].mean(axis=1) > 1 / 3, :_N_LIP_POINTS] = 1
        for name, at in self.layout.at.items():
            if name == "visible":
                targets[:, at] = np.where(covered > 0.6, 0, targets[:, at] * (1 - covered))
            elif name == "points":
                fitted = (at.stop - at.start) // 2
                shares = geometry.within(patches, self.studio.landmarks[rows[:, None], own[:, :fitted]])
                shares[covered[:, :fitted] > 0.5] = np.nan
                targets[:, at] += shares.reshape(count, -1) / POINT_STEP
            else:
                targets[is_hidden, at] = np.nan
        return inputs, targets


def _join_to_others(inputs: Array, rng: Generator) -> None:
    """Give some patches another face beyond the midline. Nearly all real faces do the same on both sides."""
    count, size = int(_JOINED_SHARE * len(inputs)), inputs.shape[2]
    seams, blends = rng.uniform((0.87, 0.04), (1, 0.2), (count, 1, 1, 2)).transpose(3, 0, 1, 2) * size
    inputs[:count] += (inputs[len(inputs) - count :] - inputs[:count]) * (
        (np.arange(size) - seams) / blends + 0.5
    ).clip(0, 1)


def _recorded_anew(patch: Array, rng: Generator) -> Array:
    """Another tone curve, light from one side, a smaller or a sharpened face, a dim room, a cut chin."""
    gamma, light, focus, dark, edge = rng.random(5).tolist()
    levels: Array = (_LEVELS ** (1.6 ** (2 * gamma - 1)) * 255)[patch]
    if edge < 0.08:
        row = int(len(patch) * (0.68 + 3 * edge))
        levels[row:] = levels[row]
    if light < 0.4:
        levels *= cv2.resize(0.35 + 0.8 * rng.random((2, 3), np.float32), patch.shape)
    if focus < 0.15:
        side = int(len(patch) * (0.3 + 3 * focus))
        levels = cv2.resize(cv2.resize(levels, (side, side), interpolation=cv2.INTER_AREA), patch.shape)
    elif focus > 0.8:
        levels += (levels - cv2.blur(levels, (3, 3))) * (6 * focus - 4.5)
    if dark < 0.25:
        levels = levels * (0.2 + 3.2 * dark) + rng.standard_normal(patch.shape, np.float32) * (3 * rng.random())
    return levels
