"""The eye and mouth networks' targets, which mix the labels with the teachers' outputs, and how often each is drawn."""

from pathlib import Path

import numpy as np
import pandas as pd

from mien.models.action_units import N_GRADES
from mien.training.conv.layouts import Layout
from recipes.default import labels
from recipes.default.photos import Photos, eye_opening
from recipes.default.teacher import teacher_outputs

LAYOUTS = {"upper": labels.EYE, "lower": labels.MOUTH}
_LABEL_SHARE = 0.4  # of a target that has a label; the teacher has the rest
# The shares of the examples that are left after a stage's own shares.
_DATASET_SHARES = {"fairface": 0.48, "ferplus": 0.4, "genki": 0.03, "pointing": 0.03, "grid": 0.035, "london": 0.025}
_RENDERS_SHARE = 0.3  # of the same, and only for the eyes, whose gaze they teach
_OLDER_WEIGHT = 2  # age lines look like action units, so faces that have them are drawn more often
_FAR_SIDE_WEIGHT = 0.3


def look_targets(table: pd.DataFrame, work: Path) -> np.ndarray:
    """Return (n, size) targets in the layout `LOOK`, for a table from `labels.labelled`. None is NaN."""
    return _mixed(labels.look_targets(table), teacher_outputs("look", work)[: len(table)])


def part_targets(half: str, photos: Photos, work: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n, 2, size) targets of the eye ("upper") or mouth ("lower") network, and each patch's rarity.

    The "points" depend on where a patch is cut, so here they are only 0 if they can be trusted, and otherwise NaN.
    """
    table, known, at = labels.labelled(photos), labels.half_targets(half, photos), LAYOUTS[half].at
    targets, is_fitted, is_far = LAYOUTS[half].unknown(len(table), 2), photos.is_fitted, labels.far_side(photos)
    # These know better than a teacher: tilted resting faces, speech, faint real smiles, and an exact gaze.
    is_controlled = table.dataset.isin(("pointing", "grid", "london", "renders")).to_numpy()
    is_certain = is_controlled[:, None, None] & ~np.isnan(known)
    targets[..., : known.shape[2]] = np.where(is_certain, known, _mixed(known, _half_outputs(half, work)))
    targets[..., at["classes"].start :] = (looks := look_targets(table, work))[:, None]
    targets[..., at["points"]] = np.where(is_fitted, 0, np.nan)[:, None, None]
    if half == "upper":
        shut = targets[..., at["lids"].start]
        opening = eye_opening(photos.landmarks) * np.clip(1.4 - 1.6 * shut, 0, 1) / labels.OPENING_STEP
        targets[..., at["opening"]] = np.where(is_fitted[:, None], opening, np.nan)[..., None]
        targets[..., at["gaze"]][shut > 0.7] = np.nan
        # A blend has two irises in each eye.
        targets[table.dataset.eq("blends").to_numpy(), :, at["contact"].start : at["gaze"].stop] = np.nan
    seen = targets[..., at["visible"]][..., :6].mean(axis=2)
    if half == "lower":
        targets[is_far, at["visible"]] = np.nan
        # A teacher that sees only the mouth still takes some crying for a smile.
        unhappy = labels.unhappiness(looks) * table.dataset.isin(("ferplus", "blends")).to_numpy()
        targets[..., labels.SMILE_GRADES] *= np.square(1 - unhappy)[:, None, None]
    for group, columns in at.items():
        if group != "visible":
            targets[(seen < 0.5) | (is_far & (group != "points")), columns] = np.nan
    return targets, _rarity(LAYOUTS[half], targets, seen)


def sampling_weights(
    half: str, photos: Photos, rarity: np.ndarray, *, blends_share: float, labelled_share: float
) -> np.ndarray:
    """Return how often each side of each face is drawn, as (n, 2). Tuning faces are never drawn.

    `blends_share` of the examples are blends, and `labelled_share` are drawn evenly from the faces whose half was
    labelled. The rest is divided among the data sets, and within each by `rarity`.
    """
    table = labels.labelled(photos)
    is_labelled = table[f"{half}_usable"].eq(1)
    weights = (table.split.eq("train") * np.where(photos.is_older, _OLDER_WEIGHT, 1)).to_numpy()[:, None]
    weights = weights * np.where(labels.far_side(photos), _FAR_SIDE_WEIGHT, 1)
    by_rarity = rarity * (photos.is_fitted | is_labelled | (table.dataset == "ferplus")).to_numpy()[:, None]
    by_rarity *= weights
    totals = pd.Series(by_rarity.sum(axis=1)).groupby(table.dataset).transform("sum")
    rest = 1 - blends_share - labelled_share
    shares = {dataset: rest * share for dataset, share in _DATASET_SHARES.items()} | {"blends": blends_share}
    shares["renders"] = rest * _RENDERS_SHARE * (half == "upper")
    by_dataset = by_rarity * (table.dataset.map(shares) / totals).to_numpy()[:, None]
    by_label = is_labelled.to_numpy()[:, None] * weights
    return by_dataset + by_label * labelled_share / by_label.sum()


def _half_outputs(half: str, work: Path) -> np.ndarray:
    """Return the teachers' outputs for a half. The close-up teacher gives gaze, and half of the lids' values."""
    outputs, at = teacher_outputs(half, work), labels.UPPER.at
    if half == "upper":
        close_up, gaze = teacher_outputs("eyes", work), slice(at["contact"].start, at["gaze"].stop)
        outputs[..., at["lids"]] = (outputs + close_up)[..., at["lids"]] / 2
        outputs[..., gaze] = close_up[..., gaze]
    return outputs


def _mixed(known: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return a weighted mean of labels and a teacher's outputs, or the outputs alone where there is no label."""
    return np.where(np.isnan(known), predicted, _LABEL_SHARE * known + (1 - _LABEL_SHARE) * predicted)


def _rarity(layout: Layout, targets: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Return an (n, 2) weight of 1 or more, which grows with the rarest thing that a patch shows, a cover included."""
    at = layout.at
    shown = [targets[..., at["units"]][..., ::N_GRADES], targets[..., at["classes"]], 1 - seen[..., None]]
    shown = np.nan_to_num(np.concatenate([*shown, *([targets[..., at["lids"]]] if "lids" in at else [])], axis=2))
    return 1 + 0.5 * (shown**2 * np.maximum(shown.mean(axis=(0, 1)), 0.01) ** -0.5).max(axis=2)
