"""Fine-tune a large pretrained network on the labelled faces, and let it label all the photos and the blends.

It sees what the labeller saw: the upper half for the upper units, the lower half for the lower ones, and the
whole face for its look.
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
    count: int  # in a batch


VIEWS = {
    "upper": View(labels.UPPER, [39, 42], -0.05, 1.55, 1.05, 24),
    "lower": View(labels.LOWER, [51], 0.1, 1.3, 1.1, 24),
    "look": View(labels.LOOK, [27, 33, 51], 0, 1.7, 1.8, 16),
}
SIZE, STEPS, _LEARNING_RATE = 96, 4000, 3e-4
_ALL = Layout([one._replace(name=f"{name} {one.name}") for name, view in VIEWS.items() for one in view.layout.groups])
_COLUMNS = dict(
    zip(VIEWS, np.split(np.arange(_ALL.size), np.cumsum([v.layout.size for v in VIEWS.values()])), strict=False)
)
# Nearly all the strong expressions are in FER+. If a look were judged at any finer grain, sharp would mean neutral.
_FER_SIZE = 48
_JOINED_SHARE = 0.25
_LABELLING_BATCH = 32


class _Views:
    """One view of every photo."""

    def __init__(self, name: str, photos: Photos) -> None:
        self._name, view, places = name, VIEWS[name], as_places(photos.landmarks)
        self._cut = partial(cut_from, photos.pictures, size=_FER_SIZE if name == "look" else SIZE)
        unit = face_unit(places)
        centres = places[:, view.around].mean(axis=1) + 1j * view.drop * unit
        self._patches = np.column_stack([centres, view.width * unit, 1j * view.height * unit])

    def plain(self, rows: np.ndarray) -> np.ndarray:
        return self._enlarged(standardised(self._cut(rows, self._patches[rows])))

    def varied(self, rows: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        patches, targets = jittered(self._patches[rows], rng, 0.025), targets[rows]
        patches[::2, 1], targets[::2] = -patches[::2, 1], targets[::2, ::-1].copy()
        inputs = self._enlarged(recorded_anew(self._cut(rows, patches), rng))
        if self._name != "look":
            # Few labelled faces are one-sided, so some get the left half of another.
            count, ramp = int(_JOINED_SHARE * len(rows)), (np.linspace(-0.5, 0.5, SIZE) / 0.08 + 0.5).clip(0, 1)
            inputs[:count] += (inputs[-count:] - inputs[:count]) * ramp.astype(np.float32)
            targets[:count, 1] = targets[-count:, 1]
        return inputs, targets

    def _enlarged(self, inputs: np.ndarray) -> np.ndarray:
        if inputs.shape[1] == SIZE:
            return inputs
        return np.array([cv2.resize(one, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC) for one in inputs])


def teach(data: Path, work: Path) -> None:
    photos = Photos.load(work, "blends")
    table, views = labels.labelled(photos, data), {view: _Views(view, photos) for view in VIEWS}
    lessons = {view: _lesson(view, photos, table, data) for view in VIEWS}

    def batch(rng):
        inputs, targets = [], []
        for view, (known, bounds) in lessons.items():
            pictures, own = views[view].varied(drawn_by(bounds, VIEWS[view].count, rng), known, rng)
            inputs.append(pictures)
            targets.append(_ALL.unknown(len(own), 2))
            targets[-1][..., _COLUMNS[view]] = own
        return np.concatenate(inputs), np.concatenate(targets).reshape(-1, _ALL.size)

    torch.manual_seed(0)
    network = ConvNext(_ALL.size)
    options = {"steps": STEPS, "learning_rate": _LEARNING_RATE, "boost": network.boost, "watch": reporter("teacher")}
    descend(network, _ALL, batch, checkpoint=work / "teacher.npz", **options)
    pieces = np.array_split(np.arange(len(table)), len(table) // _LABELLING_BATCH)
    for view, columns in _COLUMNS.items():
        said = predict(network, _ALL, map(views[view].plain, pieces))[:, columns].reshape(len(table), 2, -1)
        np.save(work / f"taught-{view}.npy", said.mean(axis=1) if view == "look" else said)


def _lesson(view: str, photos: Photos, table: pd.DataFrame, data: Path) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2, size) targets, and the running total of how often each face is drawn."""
    if view == "look":
        targets = labels.look_targets(table)[:, None].repeat(2, axis=1)
        classes = np.nan_to_num(targets[:, 0, labels.LOOK.at["classes"]])
        shares = classes @ classes.sum(axis=0) ** -0.3 * (1 + 2 * table.valence.notna().to_numpy())
    else:
        targets = labels.half_targets(view, photos, data)
        # Faces that were labelled by halves are the lesson. The others' labels are easier, or rougher.
        others = table.dataset.map({"grid": 0.05, "fairface": 0.1}).fillna(0.2)
        shares = np.where(table[f"{view}_usable"].eq(1), 1, others) * ~np.isnan(targets).all(axis=(1, 2))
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
