"""`--method heads` for action units: each is read from the patches of its own part of the face."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mien.arrays import Array, sigmoid
from mien.datasets import LabelledFaces
from mien.errors import DataError
from mien.geometry.anatomy import LOWER, UPPER, WHOLE, unit_zones
from mien.geometry.patches import EYES, MOUTH_HALVES
from mien.models.action_units import N_GRADES
from mien.models.embedding import Dense
from mien.models.model import Model
from mien.models.patch_experts import PatchUnits
from mien.progress import with_progress
from mien.training.calibration import fit_platt
from mien.training.heads.embedded import EmbeddedFaces, embed
from mien.training.heads.ridge import Correction, added, correct, deal_folds, worth_of_a_face, zero_layer
from mien.training.labels import subjects_of, with_units
from mien.training.options import Options

# The lower units that FACS codes by side and `default` lacks. Every upper unit has sides.
_OTHER_SIDED_UNITS = ("AU11", "AU13")
# A side that `default` gives less than this probability is not told from one that it gives none.
_FAINT = 0.05
# How many faces' worth of evidence it takes to move the calibration.
_CALIBRATION_PULL = 2.0


@dataclass(frozen=True, eq=False)
class UnitExamples:
    """The training set of one unit."""

    unit: str
    part: slice  # EYES or MOUTH_HALVES
    targets: Array  # (n, N_GRADES), NaN for unknown; the higher grades are known only where it is present
    weights: Array  # (n, 2): how much each side's patch counts


def train_action_units(data: LabelledFaces, options: Options) -> Model:
    """Train a model of new action-unit heads, which keeps the lender's visibility."""
    data, faces, per_unit, made = unit_examples(data, options)
    head = fit_units(faces, per_unit, subjects_of(data), options.seed)
    return Model(data.models.lender.confidence, action_units=head, made=made)


def unit_examples(
    data: LabelledFaces, options: Options
) -> tuple[LabelledFaces, EmbeddedFaces, list[UnitExamples], dict[str, Any]]:
    """Return the labelled faces, their embeddings, each learnable unit's examples, and the model's `made`.

    The upper units come first. A unit that cannot be learned is named in `made["skipped"]`.
    """
    data, units, made = with_units(data, options)
    faces, zones, skipped, per_unit = embed(data, options.jobs), unit_zones(units), made["skipped"], []
    for unit in np.array(units)[zones == WHOLE].tolist():
        skipped[unit] = "no place around the eyes or the mouth, so it needs --method lep-mo"
    for zone, part in ((UPPER, EYES), (LOWER, MOUTH_HALVES)):
        for unit in np.array(units)[zones == zone].tolist():
            examples = _examples_of(unit, part, data, faces)
            seen = examples.targets[examples.weights.any(axis=1), 0]
            if (seen > 0.5).any() and (seen < 0.5).any():
                per_unit.append(examples)
            else:
                skipped[unit] = f"no {'negative' if (seen > 0.5).any() else 'positive'} example whose part is in view"
    if not per_unit:
        raise DataError(f"{data.table.dataset.iloc[0]}: no unit can be learned; {units[0]} has {skipped[units[0]]}")
    return data, faces, per_unit, made


def fit_units(faces: EmbeddedFaces, per_unit: list[UnitExamples], subjects: Array, seed: int) -> PatchUnits:
    """Fit every unit's layers, and gather them into one head."""
    known = _known_units(faces)
    with threadpool_limits(1):
        layers = [_fit(one, faces, subjects, seed) for one in with_progress(per_unit, "Fitting heads", len(per_unit))]
    eye, mouth = (
        _side_by_side(
            [layer for one, own in zip(per_unit, layers, strict=True) if one.part == part for layer in own], known
        )
        for part in (EYES, MOUTH_HALVES)
    )
    sided = [one.unit for one in per_unit if one.part == EYES or one.unit in (*known.sided_units, *_OTHER_SIDED_UNITS)]
    measured = set(known.graded_units) - set(known.unmeasured_units)
    graded = [one.unit for one in per_unit if one.unit in measured or _has_grades(one)]
    units = tuple(one.unit for one in per_unit)
    return PatchUnits(units, replace(known.layers, eye=eye, mouth=mouth), tuple(sided), tuple(graded))


def face_logits(sides: Array, patch_weights: Array) -> Array:
    """Turn the (n, 2) logits of the sides into those of the face: the stronger side in view, as in an analysis."""
    return np.asarray(np.where(patch_weights > 0, sides, sides.min(axis=1, keepdims=True)).max(axis=1))


def calibration_of(logits: Array, present: Array, subjects: Array) -> tuple[float, float]:
    """Return the slope and the offset that calibrate logits of left-out subjects. `present` is from 0 to 1."""
    logits, subjects, present = (values[present != 0.5] for values in (logits, subjects, present > 0.5))
    if present.all() or not present.any():
        return 1.0, 0.0
    return fit_platt(logits, present, pull=_CALIBRATION_PULL / worth_of_a_face(subjects, present))


def _examples_of(unit: str, part: slice, data: LabelledFaces, faces: EmbeddedFaces) -> UnitExamples:
    present, intensity = data.table.reindex(columns=[unit, f"{unit}_intensity"]).to_numpy(np.float32).T
    # The inverse of `intensity_of`, for a unit that is present.
    grades = np.where((intensity >= 1)[:, None], ((intensity[:, None] - [1.5, 3]) / [1.5, 2]).clip(0, 1), np.nan)
    patch_weights = faces.patch_weights[:, part] * ~np.isnan(present)[:, None]
    # A label is for the stronger side. One that `default` finds far weaker is not taught that it shows the unit.
    shown = (sigmoid(_start(unit, _known_units(faces))[0](faces.embeddings[:, part])[..., 0]) + _FAINT) * (
        patch_weights > 0
    )
    shares = np.where(present[:, None] > 0.5, shown / shown.max(axis=1, keepdims=True).clip(_FAINT), 1)
    return UnitExamples(unit, part, np.column_stack([present, grades]).astype(np.float32), patch_weights * shares)


def _fit(examples: UnitExamples, faces: EmbeddedFaces, subjects: Array, seed: int) -> list[Dense]:
    """Fit one unit, and return a layer with one output for each grade."""
    rows, layers = examples.weights.any(axis=1), _start(examples.unit, _known_units(faces))
    features, subjects = faces.embeddings[rows, examples.part].reshape(2 * rows.sum(), -1), subjects[rows]
    states = (examples.targets[rows, 0] > 0.5).astype(int)
    folds = deal_folds(subjects, states, seed).repeat(2)
    weights = examples.weights[rows] * worth_of_a_face(subjects, states) / 2

    def corrected(grade: int) -> Correction:
        """Absent and present are two classes, whose logits differ by the log odds."""
        wanted = examples.targets[rows, grade, None].repeat(2, axis=0)
        own, wanted = weights.ravel() * ~np.isnan(wanted[:, 0]), np.nan_to_num(wanted)
        logits, targets = np.pad(layers[grade](features), ((0, 0), (1, 0))), np.hstack([1 - wanted, wanted])
        fit = correct(features, logits, targets, own, folds, is_new=examples.unit not in _known_units(faces).units)
        layers[grade] = added(layers[grade], Dense(np.diff(fit.layer.weights), np.diff(fit.layer.bias)))
        return fit

    presence, *_ = [corrected(grade) for grade in range(N_GRADES)]
    logits = face_logits(np.diff(presence.logits).reshape(-1, 2), weights)
    scored = presence.is_left_out.reshape(-1, 2).any(axis=1)
    slope, offset = calibration_of(logits[scored], examples.targets[rows, 0][scored], subjects[scored])
    return [Dense(layers[0].weights * slope, layers[0].bias * slope + offset), *layers[1:]]


def _has_grades(examples: UnitExamples) -> bool:
    return bool((~np.isnan(examples.targets[examples.weights.any(axis=1), 1])).any())


def _known_units(faces: EmbeddedFaces) -> PatchUnits:
    head = faces.base.action_units
    assert isinstance(head, PatchUnits)
    return head


def _start(unit: str, known: PatchUnits) -> list[Dense]:
    """Return the base model's layer for each grade of a unit, or zeros if it lacks the unit."""
    if unit not in known.units:
        return [zero_layer(known.layers.embedder.size, 1)] * N_GRADES
    both, first = _side_by_side([known.layers.eye, known.layers.mouth], known), N_GRADES * known.units.index(unit)
    return [Dense(both.weights[:, [column]], both.bias[[column]]) for column in range(first, first + N_GRADES)]


def _side_by_side(layers: list[Dense], known: PatchUnits) -> Dense:
    layers = [zero_layer(known.layers.embedder.size, 0), *layers]
    return Dense(np.hstack([layer.weights for layer in layers]), np.hstack([layer.bias for layer in layers]))
