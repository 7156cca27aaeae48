"""Fine-tune large pretrained networks on the labelled faces, and let them label all the photos and the blends.

Each sees what the labeller saw: the upper half for the upper units, the lower half for the lower ones, and the
whole face for its look. One more sees the eyes close up, as lids and gaze need every pixel.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
import torch

from mien.geometry.patches import as_places, face_unit, standardised
from mien.training.conv.descent import descend, predict
from mien.training.conv.examples import cut_from, drawn_by, jittered, recorded_anew
from mien.training.conv.layouts import Layout
from recipes.default import labels
from recipes.default.convnext import ConvNext
from recipes.default.photos import Photos


class View(NamedTuple):
    """Lengths are in the face's units."""

    layout: Layout
    around: list[int]  # landmarks on the midline
    drop: float
    width: float
    height: float
    steps: int
    size: int = 96  # pixels a side
    trim: int = 0  # rows left out at the top and at the bottom


VIEWS = {
    "upper": View(labels.UPPER, [39, 42], -0.05, 1.55, 1.05, 1500),
    "eyes": View(labels.UPPER, [39, 42], 0, 1.3, 1.3, 1000, size=128, trim=32),
    "lower": View(labels.LOWER, [51], 0.1, 1.3, 1.1, 1500),
    "look": View(labels.LOOK, [27, 33, 51], 0, 1.7, 1.8, 3000),
}
_BATCH, _LEARNING_RATE = 64, 3e-4
# Nearly all the strong expressions are in FER+. If a look were judged at any finer grain, sharp would mean neutral.
_FER_SIZE = 48
_JOINED_SHARE = 0.25
_LABELLING_BATCH = 32


class _Views:
    """One view of every photo."""

    def __init__(self, name: str, photos: Photos) -> None:
        self._name, view, places = name, VIEWS[name], as_places(photos.landmarks)
        self._size, self._kept = view.size, slice(view.trim, view.size - view.trim)
        self._cut = partial(cut_from, photos.pictures, size=_FER_SIZE if name == "look" else view.size)
        unit = face_unit(places)
        centres = places[:, view.around].mean(axis=1) + 1j * view.drop * unit
        self._patches = np.column_stack([centres, view.width * unit, 1j * view.height * unit])

    def plain(self, rows: np.ndarray) -> np.ndarray:
        return self._fitted(standardised(self._cut(rows, self._patches[rows])))

    def varied(self, rows: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        patches, targets = jittered(self._patches[rows], rng, 0.025), targets[rows]
        patches[::2, 1], targets[::2] = -patches[::2, 1], targets[::2, ::-1].copy()
        inputs = self._fitted(recorded_anew(self._cut(rows, patches), rng))
        if self._name != "look":
            # Few labelled faces are one-sided, so some get the left half of another.
            count, ramp = int(_JOINED_SHARE * len(rows)), (np.linspace(-0.5, 0.5, self._size) / 0.08 + 0.5).clip(0, 1)
            inputs[:count] += (inputs[-count:] - inputs[:count]) * ramp.astype(np.float32)
            targets[:count, 1] = targets[-count:, 1]
        return inputs, targets

    def _fitted(self, inputs: np.ndarray) -> np.ndarray:
        shape = self._size, self._size
        return np.array([cv2.resize(one, shape, interpolation=cv2.INTER_CUBIC)[self._kept] for one in inputs])


def teach(view: str, data: Path, work: Path) -> None:
    photos, layout = Photos.load(work, "blends"), VIEWS[view].layout
    views, (known, bounds) = _Views(view, photos), _lesson(view, photos, labels.labelled(photos, data), data)

    def batch(rng):
        inputs, targets = views.varied(drawn_by(bounds, _BATCH, rng), known, rng)
        return inputs, targets.reshape(-1, layout.size)

    torch.manual_seed(0)
    network = ConvNext(layout.size)
    options = {"learning_rate": _LEARNING_RATE, "boost": network.boost, "watch": reporter(view)}
    descend(network, layout, batch, steps=VIEWS[view].steps, checkpoint=work / f"teacher-{view}.npz", **options)
    pieces = np.array_split(np.arange(len(known)), len(known) // _LABELLING_BATCH)
    said = predict(network, layout, map(views.plain, pieces)).reshape(len(known), 2, -1)
    np.save(work / f"taught-{view}.npy", said.mean(axis=1) if view == "look" else said)


def _lesson(view: str, photos: Photos, table: pd.DataFrame, data: Path) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2, size) targets, and the running total of how often each face is drawn."""
    if view == "look":
        targets = labels.look_targets(table)[:, None].repeat(2, axis=1)
        classes = np.nan_to_num(targets[:, 0, labels.LOOK.at["classes"]])
        shares = classes @ classes.sum(axis=0) ** -0.3 * (1 + 2 * table.valence.notna().to_numpy())
    else:
        half = "upper" if view == "eyes" else view
        targets = labels.half_targets(half, photos, data)
        # Faces that were labelled by halves are the lesson. The others' labels are easier, or rougher.
        others = table.dataset.map({"grid": 0.05, "fairface": 0.1}).fillna(0.2)
        shares = np.where(table[f"{half}_usable"].eq(1), 1, others) * ~np.isnan(targets).all(axis=(1, 2))
        if view == "eyes":
            shares *= 1 + 3 * (table.gaze.notna() | table.right_eye.isin(("shut", "lowered"))).to_numpy()
    return targets, np.cumsum(shares * table.split.eq("train").to_numpy())


def taught(view: str, work: Path) -> np.ndarray:
    """For the photos and then the blends."""
    return np.load(work / f"taught-{view}.npy")


def reporter(name: str, every: int = 250) -> Callable[[int, float], None]:
    losses, start = [], time.monotonic()

    def report(step: int, loss: float) -> None:
        losses.append(loss)
        if (step + 1) % every == 0:
            print(
                f"{name}: step {step + 1}, loss {sum(losses) / len(losses):.3f}, {time.monotonic() - start:.0f} s",
                flush=True,
            )
            losses.clear()

    return report
