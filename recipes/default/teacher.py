"""Fine-tune a large pretrained network on each view of the labelled faces, and have it label every photo and blend."""

import shutil
from pathlib import Path

import numpy as np
import torch

from mien.models.action_units import N_GRADES
from recipes.default import labels
from recipes.default.convnext import ConvNext
from recipes.default.photos import Photos
from recipes.default.placing import placed
from recipes.default.views import VIEWS, ViewCutter
from recipes.provenance import checkpoint_path

# Faces that were labelled by halves weigh 1. The labels of the others are easier, or rougher.
_OTHERS_WEIGHTS = {"grid": 0.1, "fairface": 0.05, "pointing": 0.5, "london": 3, "renders": 0.1}
_OTHERS_WEIGHT = 0.15
_EYES_WEIGHTS = {"fairface": 0.6, "renders": 1.3, "pointing": 1}  # where the gaze is known, for the close-up view


def train_teacher(view: str, steps: int, batch_size: int, work: Path, inputs_digest: str) -> dict:
    """Train the teacher of one view, save its weights and its outputs, and return the steps that it took."""
    photos, (outputs_file, weights_file) = placed(work, "blends"), file_names(view)
    cutter, checkpoint = ViewCutter(view, photos, batch_size), checkpoint_path(work, f"teacher-{view}", inputs_digest)
    torch.manual_seed(0)
    network = ConvNext(VIEWS[view].layout.size)
    facts = cutter.train(network, *_training_targets(view, photos), steps, checkpoint)
    outputs = cutter.outputs(network, np.arange(len(photos.table)))
    np.save(work / outputs_file, outputs.mean(axis=1) if view == "look" else outputs)
    shutil.copyfile(checkpoint, work / weights_file)
    return facts


def file_names(view: str) -> tuple[str, str]:
    """Return the names of the files that hold a teacher's outputs, and its weights."""
    return f"teacher-{view}.npy", f"teacher-{view}.npz"


def teacher_outputs(view: str, work: Path) -> np.ndarray:
    """Return a trained teacher's outputs for the photos and then the blends: (n, 2, size), or (n, size) for "look"."""
    return np.load(work / file_names(view)[0])


def _training_targets(view: str, photos: Photos) -> tuple[np.ndarray, np.ndarray]:
    """Return (n, 2, size) targets, and the (n,) weights by which faces are drawn. Tuning faces have no weight."""
    table, (layout, _, half) = labels.labelled(photos), VIEWS[view]
    if half is None:
        targets = labels.look_targets(table)[:, None].repeat(2, axis=1)
        classes = np.nan_to_num(targets[:, 0, layout.at["classes"]])
        weights = labels.class_weights(classes, 0.3) * (1 + 2 * table.valence.notna().to_numpy())
    else:
        targets, is_labelled = labels.half_targets(half, photos), table[f"{half}_usable"].eq(1)
        weights = np.where(is_labelled, 1, table.dataset.map(_OTHERS_WEIGHTS).fillna(_OTHERS_WEIGHT))
        if view == "eyes":
            has_gaze = ~np.isnan(targets[..., layout.at["gaze"]]).all(axis=(1, 2))
            weights = np.maximum(weights, table.dataset.map(_EYES_WEIGHTS).fillna(0) * has_gaze)
            weights *= 1 + table.right_eye.isin(("shut", "lowered"))
        else:
            shown = np.nan_to_num(targets[..., layout.at["units"]][..., ::N_GRADES]).max(axis=1)
            rarity = np.maximum(shown[is_labelled].mean(axis=0), 0.025) ** -0.5
            weights *= (1 + 0.3 * (shown * rarity).max(axis=1)) * np.where(table.dataset == "ferplus", 0.7, 1)
        weights = weights * np.where(photos.is_older, 1.5, 1) * ~np.isnan(targets).all(axis=(1, 2))
    return targets, np.asarray(weights * table.split.eq("train").to_numpy())
