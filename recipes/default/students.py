"""Train the three small networks that ship: on the labels where there are some, and on the teachers elsewhere."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch

from mien.geometry.patches import HEAD_SIZE, PART_SIZE, as_places
from mien.models.patch_experts import N_GRADES
from mien.occlusion.cut_outs import load_cut_outs
from mien.training.conv.descent import descend, restore
from mien.training.conv.examples import PartExamples, Pastes, Studio
from mien.training.conv.layouts import Layout
from mien.training.conv.network import PatchNetwork
from mien.training.conv.pastes import Paster
from recipes.default import labels
from recipes.default.head_examples import HEAD, HeadExamples
from recipes.default.photos import Photos, eye_opening
from recipes.default.teachers import PARTS, reporter, taught

BATCH = 256
# The steps and learning rate of each round. A round starts from the one before, so more can be added.
ROUNDS = {
    "head": [(4600, 3e-3), (1400, 1e-3), (3600, 1.5e-3)],
    "eye": [(7500, 3e-3), (7000, 2e-3)],
    "mouth": [(7500, 3e-3), (7000, 2e-3)],
}
LAYOUTS = {"head": HEAD, "eye": labels.EYE, "mouth": labels.MOUTH}
_N_PASTES = 6000
_LABEL_SHARE = 0.6  # of a target; the teachers have the rest
_DATASET_SHARES = {"fairface": 0.36, "ferplus": 0.36, "genki": 0.015, "pointing": 0.02, "grid": 0.025, "london": 0.005}
_BY_HALVES_SHARE = 0.18


def new_network(name: str) -> PatchNetwork:
    return PatchNetwork(HEAD_SIZE if name == "head" else PART_SIZE, LAYOUTS[name].size)


def trained_network(name: str, work: Path) -> PatchNetwork:
    restore(network := new_network(name), work / f"student-{name}-{len(ROUNDS[name]) - 1}.npz")
    return network.eval()


def study(name: str, data: Path, work: Path) -> None:
    photos = Photos.load(work)
    if name == "head":
        examples = HeadExamples(photos, studio_for(photos, data, HEAD_SIZE))
    else:
        examples = part_examples(name, photos, studio_for(photos, data, PART_SIZE), data, work)
    torch.manual_seed(0)
    network = new_network(name)
    for number, (steps, rate) in enumerate(ROUNDS[name]):
        options = {
            "steps": steps,
            "learning_rate": rate,
            "seed": number,
            "orthogonal": True,
            "watch": reporter(name, 500),
        }
        checkpoint = work / f"student-{name}-{number}.npz"
        descend(network, LAYOUTS[name], partial(examples.batch, BATCH), checkpoint=checkpoint, **options)


def studio_for(photos: Photos, data: Path, size: int) -> Studio:
    genki = [photos.pictures[row] for row in np.flatnonzero(photos.table.dataset == "genki")]
    scenery = [corner for photo in genki for corner in (photo[:44, :44], photo[-44:, :44], photo[-44:, -44:])]
    hands, masks = (load_cut_outs(data / "occluders", word) for word in ("hand", "mask"))
    paster = Paster(hands, [cv2.resize(mask, (96, 72), interpolation=cv2.INTER_AREA) for mask in masks], scenery)
    pastes = Pastes.drawn(paster, _N_PASTES, np.random.default_rng(0))
    return Studio(photos.pictures, as_places(photos.landmarks), size, pastes)


def part_examples(name: str, photos: Photos, studio: Studio, data: Path, work: Path) -> PartExamples:
    (part, layout, known_targets), table = PARTS[name], labels.labelled(photos, data)
    at, known, said = layout.at, known_targets(photos, table), taught(name, work)
    looks = slice(at["classes"].start, None)
    known[..., looks], said[..., looks] = labels.look_targets(table)[:, None], taught("look", work)[:, None]
    targets = blended(known, said)
    # No teacher knows how a resting face is tilted or how speech looks.
    is_certain = table.dataset.isin(("pointing", "grid")).to_numpy()[:, None, None] & ~np.isnan(known)
    targets[is_certain] = known[is_certain]
    is_fitted = photos.is_fitted
    targets[..., at["points"]] = np.where(is_fitted, 0, np.nan)[:, None, None]
    seen = targets[..., at["visible"]][..., :6].mean(axis=2)
    is_far = labels.far_side(photos)
    if name == "eye":
        shut = targets[..., at["lids"].start]
        opening = eye_opening(photos.landmarks) * np.clip(1.4 - 1.6 * shut, 0, 1) / labels.OPENING_STEP
        targets[..., at["opening"]] = np.where(is_fitted[:, None], opening, np.nan)[..., None]
        targets[..., at["gaze"]][shut > 0.7] = np.nan
    else:
        targets[is_far, at["visible"]] = np.nan
    for group, where in at.items():
        if group != "visible":
            targets[(seen < 0.5) | (is_far & (group != "points")), where] = np.nan
    by_halves = table["upper_usable" if name == "eye" else "lower_usable"].eq(1)
    interest = (
        _interest(layout, targets, seen) * (is_fitted | by_halves | (table.dataset == "ferplus")).to_numpy()[:, None]
    )
    interest *= table.split.eq("train").to_numpy()[:, None] * np.where(is_far, 0.3, 1)
    totals = pd.Series(interest.sum(axis=1)).groupby(table.dataset).transform("sum")
    shares = interest * (table.dataset.map(_DATASET_SHARES) / totals).to_numpy()[:, None]
    lesson = (by_halves & table.split.eq("train")).to_numpy()[:, None] * np.where(is_far, 0.3, 1)
    return PartExamples(studio, part, layout, targets, shares + lesson * _BY_HALVES_SHARE / lesson.sum())


def blended(known: np.ndarray, said: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(known), said, _LABEL_SHARE * known + (1 - _LABEL_SHARE) * said)


def _interest(layout: Layout, targets: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(n, 2): a patch that shows something rare is drawn more often."""
    at = layout.at
    shown = [targets[..., at["units"]][..., ::N_GRADES], targets[..., at["classes"]], 1 - seen[..., None]]
    shown = np.nan_to_num(np.concatenate([*shown, *([targets[..., at["lids"]]] if "lids" in at else [])], axis=2))
    rarity = np.maximum(shown.mean(axis=(0, 1)), 0.01) ** -0.5
    return 1 + 0.5 * (shown**2 * rarity).max(axis=2)
