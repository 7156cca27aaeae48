"""Fine-tune a pretrained network on one half of the labelled faces."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator

from mien.facs import SIDES
from mien.geometry.patches import patch_matrices
from mien.media.picture import Plane
from mien.models.action_units import N_GRADES
from mien.models.half_faces import HALVES, standardised_colour
from mien.training.conv.descent import train_network
from mien.training.conv.examples import jittered, sample_rows
from mien.training.conv.layouts import Group, Layout
from recipes.default import labels
from recipes.default.convnext import ConvNext
from recipes.labels import all_passes
from recipes.large import augmentation
from recipes.large.faces import TrainingFaces
from recipes.progress import loss_printer
from recipes.provenance import checkpoint_path, steps_in

UNITS = {"upper": labels.UPPER_UNITS, "lower": labels.LOWER_UNITS}
LAYOUTS = {half: Layout([Group("units", N_GRADES * len(units), "odds", 0.5)]) for half, units in UNITS.items()}
BATCH, LEARNING_RATE = 48, 3e-4
# Faces that nobody labelled by halves, whose units are known from how they were recorded.
_LAB_SHARES = {"london": 0.015, "pointing": 0.02, "grid": 0.01}
_FAR_SIDE_YAW = 45
_JITTER, _JOINED_SHARE = 0.022, 0.17


def targets_of(half: str, faces: TrainingFaces) -> np.ndarray:
    """Return (n, 2, outputs): each grade of each unit on the right and the left, as the mean of all passes."""
    passes = all_passes().query(f"{half}_usable == 1")
    table = faces.table.reset_index(names="face").merge(passes, how="left", left_on="image", right_on="path")
    grades = labels.unit_targets(table, UNITS[half], table[f"{half}_one_sided"])
    if half == "upper":
        grades[(table[[f"{side}_eye" for side in SIDES]] == "hidden").to_numpy()] = np.nan
    else:
        smile = grades[..., UNITS[half].index("AU12") * N_GRADES :][..., :N_GRADES]
        smile[table.dataset == "grid"] = 0
        smile[(table.dataset == "london") & (table.expression_whole == "happiness"), :, 0] = 1
    means = pd.DataFrame(grades.reshape(len(table), -1)).groupby(table.face).mean()
    targets = means.to_numpy(np.float32, copy=True).reshape(len(means), 2, -1)
    targets[np.column_stack([faces.table.yaw < -_FAR_SIDE_YAW, faces.table.yaw > _FAR_SIDE_YAW])] = np.nan
    return targets


def sampling_shares(table: pd.DataFrame, targets: np.ndarray) -> np.ndarray:
    """Return how often each face is drawn. One that shows something rare comes more often."""
    shown = np.nan_to_num(targets[..., ::N_GRADES]).max(axis=1)
    is_used = ~np.isnan(targets).all(axis=(1, 2)) & table.split.eq("train").to_numpy()
    rarity = np.maximum(shown[is_used].mean(axis=0), 0.025) ** -0.5
    shares = (1 + 0.5 * (shown * rarity).max(axis=1)) * is_used * np.where(table.dataset == "ferplus", 0.6, 1)
    total = shares.sum()
    for dataset, share in _LAB_SHARES.items():
        own = table.dataset.eq(dataset).to_numpy() & is_used
        shares[own] = share * total / max(own.sum(), 1)
    return shares


def cut(half: str, faces: TrainingFaces, rows: np.ndarray, rng: Generator | None = None) -> np.ndarray:
    """Return the network's inputs for these faces. With `rng` they are augmented, and every other one is mirrored."""
    view, landmarks = HALVES[half], faces.landmarks[rows]
    patches = view.place(landmarks)[:, 0]
    if rng is not None:
        patches = jittered(patches, rng, _JITTER)
        patches[::2, 1] *= -1
    cuts = []
    for row, matrix, places in zip(rows, patch_matrices(patches, view.size), landmarks, strict=True):
        pixels = Plane(faces.pictures[row]).sample(matrix, view.size)
        points = np.column_stack([places.real, places.imag, np.ones(68)]) @ matrix.T
        cuts.append(pixels if rng is None else _augmented(half, pixels, points, rng))
    return standardised_colour(np.array(cuts))


def _augmented(half: str, pixels: np.ndarray, points: np.ndarray, rng: Generator) -> np.ndarray:
    lot = rng.random()
    if half == "lower" and lot < 0.12:
        pixels = augmentation.with_lipstick(pixels, points, rng)
    elif half == "upper" and lot < 0.1:
        pixels = augmentation.with_glare(pixels, points, rng)
    elif half == "upper" and lot < 0.2:
        pixels = augmentation.with_mask_edge(pixels, rng)
    return augmentation.filmed(pixels, rng)


def weights_name(half: str) -> str:
    return f"{half}.npz"


def train(half: str, steps: int, work: Path, inputs_digest: str) -> dict[str, int]:
    """Train one half's network, going on from its checkpoint, and return how many steps that took."""
    faces = TrainingFaces.load(work)
    known = targets_of(half, faces)
    bounds = np.cumsum(sampling_shares(faces.table, known))

    def batch(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        rows = sample_rows(bounds, BATCH, rng)
        inputs, targets = cut(half, faces, rows, rng), known[rows]
        targets[::2] = targets[::2, ::-1].copy()
        # Few labelled faces are one-sided, so some get the left half of another.
        count, across = int(_JOINED_SHARE * BATCH), np.linspace(-0.5, 0.5, inputs.shape[2], dtype=np.float32)
        inputs[:count] += (inputs[-count:] - inputs[:count]) * (across / 0.08 + 0.5).clip(0, 1)[:, None]
        targets[:count, 1] = targets[-count:, 1]
        return inputs, targets.reshape(2 * BATCH, -1)

    torch.manual_seed(0)
    network = ConvNext(LAYOUTS[half].size)
    options = {"learning_rate": LEARNING_RATE, "boost": network.boost, "watch": loss_printer(half, 100)}
    resumed_at = steps_in(checkpoint := checkpoint_path(work, half, inputs_digest))
    train_network(network, LAYOUTS[half], batch, steps=steps, checkpoint=checkpoint, **options)
    shutil.copyfile(checkpoint, work / weights_name(half))
    return {"steps": steps, "resumed_at": resumed_at}
