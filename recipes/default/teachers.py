"""Fine-tune large pretrained networks on the labelled patches, and let them label all the others."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mien.geometry.patches import EYES, MOUTH_HALVES, as_places
from mien.training.conv.descent import descend, predict
from mien.training.conv.examples import PartExamples, Studio, drawn_by, jittered
from recipes.default import labels
from recipes.default.backbones import ConvNext, ResNet
from recipes.default.photos import Photos

SIZE, BATCH = 64, 48
# Each teacher's network, its steps and its learning rate. The students learn from the mean of a part's teachers.
TEACHERS = {
    "eye-convnext": (ConvNext, 1900, 2.5e-4),
    "mouth-convnext": (ConvNext, 1900, 2.5e-4),
    "look-convnext": (ConvNext, 2400, 2.5e-4),
    "mouth-resnet": (ResNet, 2000, 1.2e-3),
}
PARTS = {"eye": (EYES, labels.EYE, labels.eye_targets), "mouth": (MOUTH_HALVES, labels.MOUTH, labels.mouth_targets)}
_LOOK_ZOOM = 0.85


def teach(name: str, data: Path, work: Path) -> None:
    photos = Photos.load(work)
    table, studio = labels.labelled(photos, data), Studio(photos.pictures, as_places(photos.landmarks), SIZE)
    is_trained_on = table.split.eq("train").to_numpy()
    part, (kind, steps, rate) = name.partition("-")[0], TEACHERS[name]
    rows = np.arange(len(table))
    if part == "look":
        layout, targets = labels.LOOK, labels.look_targets(table)
        classes = np.nan_to_num(targets[:, :-2])
        shares = classes @ classes.sum(axis=0) ** -0.3 * (1 + 4 * table.valence.notna().to_numpy())
        bounds, patches = np.cumsum(shares * is_trained_on), studio.heads * [1, _LOOK_ZOOM, _LOOK_ZOOM]

        def batch(rng):
            rows = drawn_by(bounds, BATCH, rng)
            moved = jittered(patches[rows], rng, 0.025)
            moved[::2, 1] *= -1
            return studio.varied(rows, moved, rng)[0], targets[rows]

        inputs = studio.plain(rows, patches)
    else:
        which, layout, known = PARTS[part]
        examples = PartExamples(studio, which, layout, targets := known(photos, table), np.zeros((len(table), 2)))
        # Faces that were labelled by halves are the lesson. The others' labels are easier, or rougher.
        by_halves = table["upper_usable" if part == "eye" else "lower_usable"].eq(1).to_numpy()
        weight = np.where(by_halves, 1, table.dataset.map({"grid": 0.05, "fairface": 0.08}).fillna(0.15))
        examples.shares[:] = (weight * is_trained_on)[:, None] * ~np.isnan(targets).all(axis=2)
        inputs = examples.plain(rows)

        def batch(rng):
            return examples.batch(BATCH, rng)

    network = kind(SIZE, layout.size)
    options = {"steps": steps, "learning_rate": rate, "last_boost": 1e-3 / rate, "watch": reporter(name)}
    descend(network, layout, batch, checkpoint=work / f"teacher-{name}.npz", **options)
    np.save(work / f"taught-{name}.npy", predict(network, layout, inputs).reshape(targets.shape))


def taught(part: str, work: Path) -> np.ndarray:
    return np.mean([np.load(file) for file in sorted(work.glob(f"taught-{part}-*.npy"))], axis=0)


def reporter(name: str, every: int = 200) -> Callable[[int, float], None]:
    losses = []

    def report(step: int, loss: float) -> None:
        losses.append(loss)
        if (step + 1) % every == 0:
            print(
                f"{name}: step {step + 1}, loss {np.mean(losses[-every:]):.3f}, {time.process_time():.0f} s", flush=True
            )

    return report
