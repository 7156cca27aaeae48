"""Rebuild the scout, the small network that says where a picture may hold small faces.

    python -m recipes.scout DATA WORK

WORK holds the photos that the `photos-` steps of `recipes.default` prepare. It needs the `train` extra, and takes
about 20 minutes of one core.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from mien.faces.detector import Square
from mien.faces.scout import CELL, FILE, MIDDLE_SIDE, OCTAVE, in_blocks
from mien.geometry.patches import as_places, head_patch
from mien.media.picture import ArrayPicture, Plane
from mien.models.storage import load_model
from mien.occlusion.covers import Occluder, paint
from mien.pipeline.finding import FaceFinder
from mien.training.conv.descent import train_network
from mien.training.conv.export import to_graph
from mien.training.conv.network import Convolution
from recipes.default.occluders import OccluderPainter
from recipes.default.photos import Photos
from recipes.provenance import checkpoint_path, code_digest

STEPS, BATCH, SCENE = 22_000, 20, 160
FACE_SIDES = 9, 72  # pixels; most are drawn from the lower half of these octaves
_SHARES = {"fairface": 0.65, "genki": 0.2, "pointing": 0.07, "ferplus": 0.07, "london": 0.01}
_N_FACES, _N_DOODLES, _N_CLUTTERS, _COVERED_SHARE = 150_000, 400, 2000, 0.18
_N_DECOYS, _N_TRIES = 5, 8  # pastes in a scene
_LEAST_PRESENCE = -1.0
_CELLS = np.arange(CELL / 2 - 0.5, SCENE, CELL)
_CELLS = _CELLS + 1j * _CELLS[:, None]


class Scout(nn.Module):
    """Each cell gives the logit of a face, the way to its centre in pixels, and its size."""

    def __init__(self) -> None:
        super().__init__()
        layers = (16, 32, 1), (32, 48, 2), (48, 48, 1), (48, 48, 1), (48, 80, 2), (80, 80, 1), (80, 80, 1)
        self.body = nn.Sequential(*(Convolution(*layer) for layer in layers))
        self.body[0].is_residual = False  # it changes the number of channels
        nn.init.ones_(self.body[0].norm.weight)
        self.last = nn.Linear(80, 4)

    def embedding(self, blocks: Tensor) -> Tensor:
        return self.body(blocks.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

    def forward(self, blocks: Tensor) -> dict[str, Tensor]:
        # As a convolution, the last layer takes a picture of any shape.
        cells = nn.functional.conv2d(self.body(blocks.permute(0, 3, 1, 2)), self.last.weight[..., None, None])
        return {"cells": (cells + self.last.bias[:, None, None]).permute(0, 2, 3, 1)}

    @staticmethod
    def loss(outputs: Tensor, targets: Tensor) -> Tensor:
        """NaN marks what a cell is not taught."""
        is_known = ~targets.isnan()
        targets = targets.nan_to_num()
        odds = nn.functional.binary_cross_entropy_with_logits(outputs[..., 0], targets[..., 0], reduction="none")
        places = nn.functional.smooth_l1_loss(outputs[..., 1:], targets[..., 1:], reduction="none")
        return ((odds * is_known[..., 0]).sum() + 0.08 * (places * is_known[..., 1:]).sum()) / len(targets)


class Sprite(NamedTuple):
    """Something to paste, at its final size."""

    pixels: np.ndarray  # (size, size) uint8
    opacity: np.ndarray  # the same
    side: float  # of the head patch, which is in its middle


class Scenes:
    """Small faces among scraps of photos. Scraps are pasted as the faces are, so that no seam gives a face away."""

    def __init__(self, photos: Photos, data: Path) -> None:
        rng, table, finder = np.random.default_rng(0), photos.table, FaceFinder(load_model())
        centres, across, _ = head_patch(as_places(photos.landmarks)).T
        self._photos, is_usable = photos, photos.is_fitted & table.split.eq("train")
        self._heads = [Square(centre, abs(width)) for centre, width in zip(centres, across, strict=True)]
        self._is_tight = table.dataset.isin(["fairface", "ferplus"]).to_numpy()
        self._occluders = [Occluder.named(kind, data / "occluders") for kind in ("mask", "mask", "hand")]
        # Anyone in the background would be taught as no face.
        genki = np.flatnonzero(is_usable & table.dataset.eq("genki"))
        self._loose = [row for row in genki if len(finder.find(ArrayPicture(photos.pictures[row]))) == 1]
        self._close_ups = [photos.pictures[row] for row in np.flatnonzero(is_usable & table.dataset.eq("fairface"))]
        self._scenery = [_faceless(photos.pictures[row], self._heads[row], rng) for row in self._loose]
        paster = OccluderPainter(scenery=self._scenery)
        self._scenery += [paster.doodle(np.full((128, 128), 128.0), rng).astype(np.uint8) for _ in range(_N_DOODLES)]
        shares = is_usable / is_usable.groupby(table.dataset).transform("sum") * table.dataset.map(_SHARES)
        rows = rng.choice(len(table), _N_FACES, p=shares.fillna(0) / shares.sum())
        self._decoys = [self._decoy(row, rng) for row in rows]
        self._scenery += [self._clutter(rng) for _ in range(_N_CLUTTERS)]
        # Faces too blurred or covered to be confirmed would teach it to report every blob.
        self._faces = [face for row in rows if _is_plausible(face := self._face(row, rng))]

    def batch(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        pixels, targets = zip(*(self._scene(rng) for _ in range(BATCH)), strict=True)
        return np.concatenate([in_blocks(scene) for scene in pixels]), np.array(targets, np.float32)

    def _scene(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        canvas, faces = self._scrap(SCENE, rng).astype(np.float32), []
        for number, (x, y) in enumerate(rng.integers(3, SCENE - 3, (_N_DECOYS + _N_TRIES, 2)).tolist()):
            pool = self._decoys if number < _N_DECOYS else self._faces
            sprite, centre = pool[rng.integers(len(pool))], complex(x, y)
            if all(abs(centre - other.centre) > 0.45 * (len(sprite.pixels) + other.side) for other in faces):
                _paste(canvas, sprite, centre, rng)
                faces += [Square(centre - (0.5 + 0.5j), sprite.side)] * (pool is self._faces)
        return _as_photographed(canvas, rng), _targets(faces)

    def _face(self, row: int, rng: Generator) -> Sprite:
        pixels, head = self._photos.pictures[row], self._heads[row]
        if rng.random() < _COVERED_SHARE:
            pixels = paint(pixels, self._occluders[rng.integers(3)].cover(self._photos.landmarks[row], rng))
        if self._is_tight[row] and rng.random() < 0.7:
            # On the hair and shoulders of someone else.
            host = rng.choice(self._loose)
            canvas, onto = self._photos.pictures[host].astype(np.float32), self._heads[host]
            face = _cut_out(pixels, head, onto.side, 1.3, rng)
            _paste(canvas, face, onto.centre, rng, blend=True)
            pixels, head = canvas.clip(0, 255).astype(np.uint8), onto
        return _cut_out(pixels, head._replace(angle=rng.normal(0, 0.15)), _any_side(rng), rng.uniform(1.8, 3.5), rng)

    def _decoy(self, row: int, rng: Generator) -> Sprite:
        """A face upside down, an eye or a mouth alone, or a scrap."""
        pixels, head, kind = self._photos.pictures[row], self._heads[row], rng.random()
        if kind < 0.15:
            head = head._replace(angle=np.pi + rng.normal(0, 0.4))
        elif kind < 0.3:
            point = complex(*self._photos.landmarks[row, rng.integers(68), :2])
            head = Square(point, head.side * rng.uniform(0.15, 0.3), rng.uniform(-np.pi, np.pi))
        else:
            pixels, head = self._scrap(96, rng), Square(48 + 48j, rng.uniform(30, 90))
        return _cut_out(pixels, head, _any_side(rng), rng.uniform(0.7, 3), rng)

    def _clutter(self, rng: Generator) -> np.ndarray:
        """A portrait's background is calm. Streets and foliage are more like scraps of all sizes, heaped up."""
        canvas = self._scrap(400, rng).astype(np.float32)
        kinds = rng.integers(len(self._decoys), size=int(2 ** rng.uniform(2, 9)))
        for number in rng.choice(kinds, rng.integers(30, 600)):
            _paste(canvas, self._decoys[number], complex(*rng.uniform(0, 400, 2)), rng)
        pixels, stretch = canvas.clip(0, 255).astype(np.uint8), np.exp(rng.normal(0, 0.2))
        return cv2.resize(pixels, None, fx=0.7 * stretch, fy=0.7 / stretch, interpolation=cv2.INTER_AREA)

    def _scrap(self, size: int, rng: Generator) -> np.ndarray:
        is_close_up = rng.random() < 0.1
        pool = self._close_ups if is_close_up else self._scenery
        pixels, scale = pool[rng.integers(len(pool))], 2 ** rng.uniform(*(-0.3, 0.7) if is_close_up else (-1.8, 0.3))
        if scale < 0.5:
            pixels, scale = cv2.pyrDown(pixels), 2 * scale
        angle = np.pi / 2 * rng.integers(4) + rng.normal(0, 0.3) * (rng.random() < 0.4)
        window = Square(complex(*rng.uniform(0, pixels.shape[::-1])), size / scale, angle)
        scrap = cv2.warpAffine(pixels, window.onto(size).matrix, (size, size), borderMode=cv2.BORDER_REFLECT)
        return ~scrap if rng.random() < 0.25 else scrap


def _any_side(rng: Generator) -> float:
    return FACE_SIDES[0] * (FACE_SIDES[1] / FACE_SIDES[0]) ** rng.random() ** 1.6


def _cut_out(pixels: np.ndarray, head: Square, side: float, margin: float, rng: Generator) -> Sprite:
    """`head` at `side` pixels, with `margin` times as much of the photo, and perhaps mirrored."""
    size = 2 * round(side * margin / 2)
    matrix = head._replace(side=head.side * size / side).onto(size).matrix
    outline = cv2.warpAffine(cv2.resize(_blob(24, rng), pixels.shape[::-1]), matrix, (size, size))
    layers = Plane(pixels).sample(matrix, size), (255 * np.minimum(outline, _blob(size, rng))).astype(np.uint8)
    return Sprite(*((cv2.flip(layer, 1) for layer in layers) if rng.random() < 0.5 else layers), side)


def _is_plausible(face: Sprite) -> bool:
    middle = (len(face.pixels) - 1) / 2 * (1 + 1j)
    return load_model().locator(ArrayPicture(face.pixels), Square(middle, face.side)).presence > _LEAST_PRESENCE


def _faceless(pixels: np.ndarray, head: Square, rng: Generator) -> np.ndarray:
    """With the bottom of the photo over its face."""
    canvas, size = pixels.astype(np.float32), round(1.2 * head.side)
    bottom = cv2.resize(pixels[-len(pixels) // 4 :], (size, size))
    _paste(canvas, Sprite(bottom, 255 * _blob(size, rng), size), head.centre, rng)
    return canvas.clip(0, 255).astype(np.uint8)


def _blob(size: int, rng: Generator) -> np.ndarray:
    """The opacity of something between a disc and a square, with an edge between sharp and soft."""
    steps = np.abs(np.linspace(-1, 1, size, dtype=np.float32)) ** rng.uniform(2, 5)
    return ((1 - steps - steps[:, None]) * rng.uniform(2, 12)).clip(0, 1)


def _paste(canvas: np.ndarray, sprite: Sprite, centre: complex, rng: Generator, *, blend: bool = False) -> None:
    """In another light, which `blend` takes half from what is under it."""
    size = len(sprite.pixels)
    left, top = round(centre.real - size / 2), round(centre.imag - size / 2)
    under = canvas[max(top, 0) : top + size, max(left, 0) : left + size]
    shown = np.s_[max(-top, 0) : max(-top, 0) + under.shape[0], max(-left, 0) : max(-left, 0) + under.shape[1]]
    gain = (under.mean() / (sprite.pixels.mean() + 1)) ** 0.5 if blend else 0.45 + 0.75 * rng.random()
    lit = sprite.pixels[shown] * np.float32(gain) + (0 if blend else 140 * rng.random() * (1 - gain))
    under += sprite.opacity[shown] * np.float32(1 / 255) * (lit - under)


def _as_photographed(canvas: np.ndarray, rng: Generator) -> np.ndarray:
    if rng.random() < 0.3:
        canvas = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.3, 0.8))
    elif rng.random() < 0.5:  # sharpened, as most cameras do
        canvas += rng.uniform(0, 1.2) * (canvas - cv2.blur(canvas, (3, 3)))
    canvas += (rng.random(canvas.shape, np.float32) - 0.5) * rng.exponential(6)
    tones = np.linspace(0, 1, 256) ** 2 ** rng.uniform(-0.6, 0.6) * 255 * min(rng.uniform(0.35, 2.5), 1.15)
    return cv2.LUT(canvas.clip(0, 255).astype(np.uint8), tones.clip(0, 255).astype(np.uint8))


def _targets(faces: list[Square]) -> np.ndarray:
    """The nearest cell must answer for a face. Those around it may, and must then say where it is."""
    targets = np.full((*_CELLS.shape, 4), [0, np.nan, np.nan, np.nan])
    for face in faces:
        ways = face.centre - _CELLS
        distances, size = np.maximum(abs(ways.real), abs(ways.imag)), OCTAVE * np.log2(face.side / MIDDLE_SIDE)
        near = (distances < max(0.8 * CELL, 0.3 * face.side)) & (targets[..., 0] != 1)
        is_own = np.where(distances[near] <= CELL / 2, 1, np.nan)
        targets[near] = np.column_stack([is_own, ways[near].real, ways[near].imag, np.full(near.sum(), size)])
    return targets


def main(data: Path, work: Path) -> None:
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    scenes, scout = Scenes(Photos.load(work), data), Scout()

    def watch(step: int, loss: float) -> None:
        if step % 1000 == 0:
            print(f"step {step} of {STEPS}: loss {loss:.2f}", flush=True)

    checkpoint = checkpoint_path(work, "scout", sorted(work.glob("photos-*")), code_digest("recipes.scout"))
    options = {"learning_rate": 4e-3, "orthogonal": True, "checkpoint": checkpoint, "watch": watch}
    train_network(scout, scout, scenes.batch, steps=STEPS, **options)
    typical = scenes.batch(np.random.default_rng(1))[0], scenes.batch(np.random.default_rng(2))[0]
    FILE.write_bytes(to_graph(scout, np.concatenate(typical)[:, None]).tflite.tobytes())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
