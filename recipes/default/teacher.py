"""Fine-tune large pretrained networks on the labelled faces, and have them label every photo and blend.

Each teacher sees one *view*, which is what the labeller saw: the upper half of the face for the upper units, the lower
half for the lower ones, and the whole face for its look (expression, valence and arousal). A fourth sees the eyes close
up, as lids and gaze need every pixel.
"""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from mien.geometry.patches import as_places, face_unit, standardised
from mien.training.conv.descent import predict, train_network
from mien.training.conv.examples import augmented, cut_from, jittered, sample_rows
from mien.training.conv.layouts import Layout
from recipes.default import labels
from recipes.default.convnext import ConvNext
from recipes.default.photos import Photos
from recipes.progress import loss_printer
from recipes.provenance import checkpoint_path, steps_in


class View(NamedTuple):
    """The part of the face that a teacher sees. Lengths are in distances between the outer eye corners."""

    layout: Layout  # the teacher's outputs
    around: list[int]  # the landmarks that it is centred on
    drop: float  # how far below them its centre lies
    width: float
    height: float
    size: int = 96  # pixels a side
    trim: int = 0  # rows of pixels left out at the top and at the bottom


VIEWS = {
    "upper": View(labels.UPPER, around=[39, 42], drop=-0.05, width=1.55, height=1.05),
    "eyes": View(labels.UPPER, around=[39, 42], drop=0, width=1.3, height=1.3, size=128, trim=32),
    "lower": View(labels.LOWER, around=[51], drop=0.1, width=1.3, height=1.1),
    "look": View(labels.LOOK, around=[27, 33, 51], drop=0, width=1.7, height=1.8),
}
_BATCH, _LEARNING_RATE = 64, 3e-4
# Nearly all the strong expressions are in FER+, so the whole face is cut at its resolution. With any more detail, the
# teacher would learn that a sharp face is neutral.
_FER_SIZE = 48
_JOINED_SHARE = 0.25
_LABELLING_BATCH = 32


def train_teacher(view: str, steps: int, work: Path, inputs_digest: str) -> dict:
    """Train the teacher of one view, save its outputs for `teacher_outputs`, and return the steps that it took."""
    photos, layout = Photos.load(work, "blends"), VIEWS[view].layout
    cutter, (targets, sampling_weights) = _ViewCutter(view, photos), _training_targets(view, photos)
    cumulative_weights = np.cumsum(sampling_weights)

    def batch(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        inputs, own_targets = cutter.augmented(sample_rows(cumulative_weights, _BATCH, rng), targets, rng)
        return inputs, own_targets.reshape(-1, layout.size)

    torch.manual_seed(0)
    network, checkpoint = ConvNext(layout.size), checkpoint_path(work, f"teacher-{view}", inputs_digest)
    resumed_at = steps_in(checkpoint)
    options = {"learning_rate": _LEARNING_RATE, "boost": network.boost, "watch": loss_printer(view)}
    train_network(network, layout, batch, steps=steps, checkpoint=checkpoint, **options)
    batches = np.array_split(np.arange(len(targets)), max(len(targets) // _LABELLING_BATCH, 1))
    outputs = predict(network, layout, map(cutter.plain, batches)).reshape(len(targets), 2, -1)
    np.save(work / outputs_name(view), outputs.mean(axis=1) if view == "look" else outputs)
    return {"trained": [{"steps": steps_in(checkpoint), "resumed_at": resumed_at}]}


def outputs_name(view: str) -> str:
    """Return the name of the file that holds a teacher's outputs."""
    return f"teacher-{view}.npy"


def teacher_outputs(view: str, work: Path) -> np.ndarray:
    """Return a trained teacher's outputs for the photos and then the blends: (n, 2, size), or (n, size) for "look"."""
    return np.load(work / outputs_name(view))


class _ViewCutter:
    """Cuts one view out of any of the photos."""

    def __init__(self, name: str, photos: Photos) -> None:
        self._name, self._view, self._pictures = name, VIEWS[name], photos.pictures
        view, places = self._view, as_places(photos.landmarks)
        unit = face_unit(places)
        centres = places[:, view.around].mean(axis=1) + 1j * view.drop * unit
        self._patches = np.column_stack([centres, view.width * unit, 1j * view.height * unit])

    def plain(self, rows: np.ndarray) -> np.ndarray:
        """Return the teacher's inputs for these photos, with no augmentation."""
        return self._resized(standardised(self._cut(rows, self._patches[rows])))

    def augmented(self, rows: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Return augmented inputs for these photos, and their rows of `targets`. Every other one is mirrored."""
        patches, targets = jittered(self._patches[rows], rng, 0.025), targets[rows]
        patches[::2, 1], targets[::2] = -patches[::2, 1], targets[::2, ::-1].copy()
        inputs = self._resized(augmented(self._cut(rows, patches), rng))
        if self._name != "look":
            # Few labelled faces are one-sided, so some get the left half of another.
            count = int(_JOINED_SHARE * len(rows))
            ramp = (np.linspace(-0.5, 0.5, self._view.size) / 0.08 + 0.5).clip(0, 1)
            inputs[:count] += (inputs[-count:] - inputs[:count]) * ramp.astype(np.float32)
            targets[:count, 1] = targets[-count:, 1]
        return inputs, targets

    def _cut(self, rows: np.ndarray, patches: np.ndarray) -> np.ndarray:
        return cut_from(self._pictures, rows, patches, _FER_SIZE if self._name == "look" else self._view.size)

    def _resized(self, inputs: np.ndarray) -> np.ndarray:
        size, trim = self._view.size, self._view.trim
        resized = np.array([cv2.resize(one, (size, size), interpolation=cv2.INTER_CUBIC) for one in inputs])
        return np.ascontiguousarray(resized[:, trim : size - trim])


def _training_targets(view: str, photos: Photos) -> tuple[np.ndarray, np.ndarray]:
    """Return (n, 2, size) targets, and the (n,) weights by which faces are drawn. Tuning faces have no weight."""
    table = labels.labelled(photos)
    if view == "look":
        targets = labels.look_targets(table)[:, None].repeat(2, axis=1)
        classes = np.nan_to_num(targets[:, 0, labels.LOOK.at["classes"]])
        weights = labels.class_weights(classes, 0.3) * (1 + 2 * table.valence.notna().to_numpy())
    else:
        half = "upper" if view == "eyes" else view
        targets = labels.half_targets(half, photos)
        # Faces that were labelled by halves count most. The labels of the others are easier, or rougher.
        others = table.dataset.map({"grid": 0.05, "fairface": 0.1}).fillna(0.2)
        weights = np.where(table[f"{half}_usable"].eq(1), 1, others) * ~np.isnan(targets).all(axis=(1, 2))
        if view == "eyes":
            weights *= 1 + 3 * (table.gaze.notna() | table.right_eye.isin(("shut", "lowered"))).to_numpy()
    return targets, weights * table.split.eq("train").to_numpy()
