"""Shift a model's logits so that 0.5 is the best threshold on the labelled tuning faces."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, logit

from mien.faces.aligned import AlignedFaces
from mien.models.action_units import N_GRADES
from mien.models.embedding import Dense
from mien.models.fusion import part_confidence
from mien.models.model import Model
from mien.results.schema import HIDDEN_BELOW
from recipes.default import labels
from recipes.default.photos import Photos
from recipes.default.placing import aligned
from recipes.labels import first_round

_SHIFTS = np.arange(-2, 2.01, 0.05)
_PRIOR_SPREAD = 0.5  # of a Gaussian prior on the shifts, which keeps a rare unit's near 0
_LOWEST_THRESHOLD = 0.3
_MAX_FALSE_ALARMS, _ENOUGH_RECALL = 0.02, 0.99  # for covered parts
_VISIBILITY_SHIFTS = np.arange(0, 1.11, 0.1)


def with_tuned_thresholds(model: Model, photos: Photos) -> Model:
    """Return the model with new biases for visibility, and for the first grade of each action unit."""
    table = labels.labelled(photos)
    rows = np.flatnonzero(table.split.eq("tune") & (table.upper_usable.eq(1) | table.lower_usable.eq(1)))
    # Faces that were mined for being in doubt would overstate the false alarms.
    unmined = first_round().set_index("path").reindex(table.image[rows])
    model = _with_visibility_shifted(model, aligned(photos, rows), unmined)
    head = model.action_units
    eye, mouth = (
        Dense(layer.weights, layer.bias + shifts)
        for layer, shifts in zip((head.layers.eye, head.layers.mouth), first_grade_shifts(model, photos), strict=True)
    )
    return replace(model, action_units=replace(head, layers=replace(head.layers, eye=eye, mouth=mouth)))


def first_grade_shifts(model: Model, photos: Photos) -> list[np.ndarray]:
    """Return what to add to the biases of a head's upper units, and of its lower ones. Only first grades move."""
    table, head, shifts = labels.labelled(photos), model.action_units, []
    for half, own in (("upper", slice(head.n_upper_units)), ("lower", slice(head.n_upper_units, None))):
        rows, units = np.flatnonzero(table.split.eq("tune") & table[f"{half}_usable"].eq(1)), head.units[own]
        scores = logit(model.read(aligned(photos, rows)).action_units.probability[:, own].clip(1e-6, 1 - 1e-6))
        # Whether the lids are shut comes straight after the upper units, as AU43 does.
        sides = labels.half_targets(half, photos)[rows, :, : N_GRADES * len(units) : N_GRADES]
        first = threshold_shifts(scores, np.fmax(sides[:, 0], sides[:, 1]))
        print("Shifts:", dict(zip(units, first.round(2).tolist(), strict=True)))
        shifts.append(np.kron(first, np.eye(N_GRADES)[0]).astype(np.float32))
    return shifts


def threshold_shifts(logits: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return what to add to each unit's logits so that F1 is highest at 0.5, given (n, units) logits and labels."""
    shifts = _calibrating_shifts(logits, present)
    return shifts - logit(_best_thresholds(expit(logits + shifts)))


def _calibrating_shifts(logits: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return the most probable shift of each unit's logits, given (n, units) logits and labels.

    Unlike a search for the best F1, this is not misled by faces that were mined for being in doubt.
    """
    shifted = logits + _SHIFTS[:, None, None]
    likelihood = np.nansum(present * log_expit(shifted) + (1 - present) * log_expit(-shifted), axis=1)
    return _SHIFTS[(likelihood - (_SHIFTS[:, None] / _PRIOR_SPREAD) ** 2 / 2).argmax(axis=0)]


def _best_thresholds(probabilities: np.ndarray) -> np.ndarray:
    """Return each unit's best threshold, from (n, units) calibrated probabilities. It is half of the best F1."""
    ranked = -np.sort(-np.nan_to_num(probabilities), axis=0)
    expected_f1 = 2 * ranked.cumsum(axis=0) / (np.arange(1, len(ranked) + 1)[:, None] + ranked.sum(axis=0))
    return np.maximum(expected_f1.max(axis=0) / 2, _LOWEST_THRESHOLD)


def _with_visibility_shifted(model: Model, faces: AlignedFaces, known: pd.DataFrame) -> Model:
    """Lower the visibility logits until nearly all covered parts are found, or too many clear ones are called hidden.

    A missed cover gives wrong scores, and a false alarm only empty ones, so a few false alarms are allowed.
    """
    eyes = known[["right_eye", "left_eye"]].to_numpy(str)
    # For each network: its columns of `part_confidence`, the faces labelled clear, those labelled covered, and how many
    # of its first landmarks those labels are about. The others lie on the brow or the nose.
    kinds = {
        "eye": (slice(2), np.isin(eyes, ("open", "lowered", "shut")), eyes == "hidden", 6),
        "mouth": (3, known.mouth_cover == 0, known.mouth_cover >= 2, 12),
    }
    for name, (columns, is_clear, is_covered, n_points) in kinds.items():
        if not (is_covered.any() and is_clear.any()):  # as among the few faces of a trial
            continue
        layers = model.confidence.layers
        layer = getattr(layers, name)
        for shift in _VISIBILITY_SHIFTS:
            shifted = Dense(layer.weights, layer.bias - np.float32(shift) * (np.arange(len(layer.bias)) < n_points))
            tried = replace(model, confidence=replace(model.confidence, layers=replace(layers, **{name: shifted})))
            is_hidden = part_confidence(tried.visibility(faces))[:, columns] < HIDDEN_BELOW
            found, alarms = is_hidden[is_covered].mean(), is_hidden[is_clear].mean()
            if alarms > _MAX_FALSE_ALARMS:
                break
            model = tried
            print(f"{name}: a shift of {shift:.1f} finds {found:.0%} of the covered, and {alarms:.1%} of the clear")
            if found >= _ENOUGH_RECALL:
                break
    return model
