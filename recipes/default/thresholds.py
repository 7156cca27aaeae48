"""Move the model's logits so that 0.5 is the best threshold on the labelled tuning faces."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit

from mien.faces.aligned import AlignedFaces, cut_patches
from mien.faces.fits import Fit
from mien.media.picture import ArrayPicture
from mien.models.embedding import Dense
from mien.models.fusion import part_confidence
from mien.models.model import Model
from mien.models.patch_experts import N_GRADES
from recipes.default.head_examples import true_pose
from recipes.default.photos import Photos

_SHIFTS = np.arange(-1, 1.51, 0.1)
_ENOUGH_POSITIVES = 10
_FALSE_ALARMS, _STRICTEST = 0.012, 0.75


def tuned(model: Model, photos: Photos, table: pd.DataFrame) -> Model:
    """One shift serves all the units of a part, as the tuning faces are too few for one each."""
    rows = np.flatnonzero(table.split.eq("tune") & (table.upper_usable.eq(1) | table.lower_usable.eq(1)))
    pose, known = true_pose(photos), table.iloc[rows]
    fits = [Fit(photos.landmarks[row, :, :2], None, 0, pose[row]) for row in rows]
    faces = [cut_patches(ArrayPicture(photos.pictures[row]), fit) for row, fit in zip(rows, fits, strict=True)]
    faces = AlignedFaces.concatenate(faces)
    model = _with_visibility_shifted(model, faces, known)
    head, reading = model.action_units, model.read(faces).action_units
    eyes = known[["right_eye", "left_eye"]]
    is_shut = eyes.eq("shut").any(axis=1).where(eyes.isin(("open", "lowered", "shut")).any(axis=1))
    present = known.assign(AU43=is_shut)[list(head.units)].to_numpy(float)
    scores, n_upper = logit(reading.probability.clip(1e-6, 1 - 1e-6)), len(head.layers.eye.bias) // N_GRADES
    layers = {}
    for name, own in (("eye", slice(n_upper)), ("mouth", slice(n_upper, None))):
        layer, f1 = (
            getattr(head.layers, name),
            np.array([_f1(scores[:, own] + shift, present[:, own]) for shift in _SHIFTS]),
        )
        # The top of a parabola is steadier than the best single step.
        best = np.polyval(np.polyfit(_SHIFTS, np.nanmean(f1, axis=1), 2), _SHIFTS).argmax()
        print(
            f"{name}: shift {_SHIFTS[best]:.1f}, F1",
            dict(zip(head.units[own], f1[best].round(2).tolist(), strict=True)),
        )
        layers[name] = Dense(
            layer.weights, layer.bias + np.float32(_SHIFTS[best]) * (np.arange(len(layer.bias)) % N_GRADES == 0)
        )
    return replace(model, action_units=replace(head, layers=replace(head.layers, **layers)))


def _with_visibility_shifted(model: Model, faces: AlignedFaces, known: pd.DataFrame) -> Model:
    """A missed cover gives wrong scores, and a false alarm only empty ones, so a few of those are allowed."""
    parts, eyes = part_confidence(model.visibility(faces)), known[["right_eye", "left_eye"]].to_numpy(str)
    kinds = {
        "eye": (parts[:, :2][np.isin(eyes, ("open", "lowered", "shut"))], parts[:, :2][eyes == "hidden"]),
        "mouth": (parts[known.mouth_cover == 0, 3], parts[known.mouth_cover >= 2, 3]),
    }
    layers = {}
    for name, (clear, covered) in kinds.items():
        layer, limit = getattr(model.confidence.layers, name), np.quantile(clear, _FALSE_ALARMS).clip(0.5, _STRICTEST)
        found, alarms = ((values < limit).mean() for values in (covered, clear))
        print(f"{name}: hidden below {limit:.2f} finds {found:.0%} of the covered, and {alarms:.1%} of the clear")
        # The brows and the nose were not labelled, and keep their own threshold.
        is_labelled = np.arange(len(layer.bias)) < (6 if name == "eye" else 12)
        layers[name] = Dense(layer.weights, layer.bias - np.float32(logit(limit)) * is_labelled)
    return replace(model, confidence=replace(model.confidence, layers=replace(model.confidence.layers, **layers)))


def _f1(logits: np.ndarray, present: np.ndarray) -> np.ndarray:
    found, positives = (logits >= 0) & ~np.isnan(present), present == 1
    f1 = 2 * (found & positives).sum(axis=0) / np.maximum(found.sum(axis=0) + positives.sum(axis=0), 1)
    return np.where((positives.sum(axis=0) >= _ENOUGH_POSITIVES) & ~np.isnan(logits[0]), f1, np.nan)
