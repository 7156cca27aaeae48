"""Train a large network on one *view* of the faces, and run it on them.

A view is what the labeller saw: the upper half of the face for the upper units, the lower half for the lower ones, and
the whole face for its look (expression, valence and arousal). A fourth is of the eyes close up, as lids and gaze need
every pixel.
"""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mien.geometry.patches import as_places, patch_matrices
from mien.models.half_faces import HALVES, HalfFace, standardised_colour
from mien.training.conv.descent import made_ahead, predict, train_network
from mien.training.conv.examples import cut_from, filmed, jittered, sample_rows
from mien.training.conv.layouts import Layout
from recipes.default import labels, paint
from recipes.default.photos import Photos
from recipes.progress import loss_printer
from recipes.provenance import steps_in
from recipes.workers import n_workers


class View(NamedTuple):
    layout: Layout  # the outputs of a network for it
    crop: HalfFace
    half: str | None  # the half of the face whose labels it has


VIEWS = {
    "upper": View(labels.UPPER, HALVES["upper"], "upper"),
    "eyes": View(labels.UPPER, HalfFace((160, 64), around=(39, 42), pixels_in_a_unit=120), "upper"),
    "lower": View(labels.LOWER, HALVES["lower"], "lower"),
    # Nearly all the strong expressions are in FER+, so the whole face is cut at its resolution, and turned grey. With
    # any more, a teacher would learn that a sharp or coloured face is neutral.
    "look": View(labels.LOOK, HalfFace((48, 48), around=(27, 33, 51), pixels_in_a_unit=27.5), None),
}
_LEARNING_RATE = 3e-4
_LOOK_SIZE = 96, 96  # to which that cut is enlarged
_JITTER, _JOINED_SHARE, _MASK_EDGE_SHARE = 0.022, 0.17, 0.1


class ViewCutter:
    """Cuts one view out of placed photos, `batch_size` at a time."""

    def __init__(self, name: str, photos: Photos, batch_size: int) -> None:
        self._name, self._view, self._batch_size = name, VIEWS[name], batch_size
        self._pictures, self._landmarks = photos.pictures, as_places(photos.landmarks)
        self._patches = self._view.crop.place(photos.rough_landmarks)[:, 0]

    def train(self, network, targets: np.ndarray, weights: np.ndarray, steps: int, checkpoint: Path) -> dict:
        """Train a network on (n, 2, size) targets, drawing faces by their (n,) weights. Return the steps it took."""
        bounds, resumed_at = np.cumsum(weights), steps_in(checkpoint)
        train_network(
            network,
            self._view.layout,
            lambda rng: self.augmented(sample_rows(bounds, self._batch_size, rng), targets, rng),
            steps=steps,
            learning_rate=_LEARNING_RATE,
            boost=network.boost,
            checkpoint=checkpoint,
            watch=loss_printer(self._name),
            workers=n_workers(),
        )
        return {"trained": [{"steps": steps_in(checkpoint), "resumed_at": resumed_at}]}

    def outputs(self, network, rows: np.ndarray) -> np.ndarray:
        """Return a network's (n, 2, size) outputs for these photos."""
        batches = made_ahead(self.plain, np.array_split(rows, len(rows) // self._batch_size + 1), n_workers())
        return predict(network, self._view.layout, batches).reshape(len(rows), 2, -1)

    def plain(self, rows: np.ndarray) -> np.ndarray:
        """Return a network's inputs for these photos, with no augmentation."""
        return self._as_inputs(cut_from(self._pictures, rows, self._patches[rows], self._view.crop.size))

    def augmented(self, rows: np.ndarray, targets: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return augmented inputs for these photos, and the targets of both their sides. Every other is mirrored."""
        size, patches, targets = self._view.crop.size, jittered(self._patches[rows], rng, _JITTER), targets[rows]
        patches[::2, 1], targets[::2] = -patches[::2, 1], targets[::2, ::-1].copy()
        cuts = cut_from(self._pictures, rows, patches, size)
        for cut, matrix, row in zip(cuts, patch_matrices(patches, size), rows, strict=True):
            if half := self._view.half:
                cut[:] = paint.sometimes_painted(half, cut, matrix, self._landmarks[row], rng)
            if self._name == "upper" and rng.random() < _MASK_EDGE_SHARE:
                cut[:] = paint.with_mask_edge(cut, rng)
            planes = filmed(np.array(cv2.split(cv2.cvtColor(cut, cv2.COLOR_RGB2YCrCb))), rng)
            cut[:] = cv2.cvtColor(cv2.merge(list(planes.clip(0, 255).astype(np.uint8))), cv2.COLOR_YCrCb2RGB)
        inputs = self._as_inputs(cuts)
        if self._view.half:
            # Few labelled faces are one-sided, so some get the left half of another.
            count, across = int(_JOINED_SHARE * len(rows)), np.linspace(-0.5, 0.5, size[0], dtype=np.float32)
            others = slice(len(rows) - count, None)
            inputs[:count] += (inputs[others] - inputs[:count]) * (across / 0.08 + 0.5).clip(0, 1)[:, None]
            targets[:count, 1] = targets[others, 1]
        return inputs, targets.reshape(2 * len(rows), -1)

    def _as_inputs(self, cuts: np.ndarray) -> np.ndarray:
        if self._name == "look":
            greys = (cv2.cvtColor(cut, cv2.COLOR_RGB2GRAY) for cut in cuts)
            cuts = np.array(
                [cv2.merge([cv2.resize(one, _LOOK_SIZE, interpolation=cv2.INTER_CUBIC)] * 3) for one in greys]
            )
        return standardised_colour(cuts)
