"""Train the three small networks that ship: on the labels where there are some, and on the teacher elsewhere."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
import torch

from mien.geometry.patches import (
    EYES,
    HEAD_SIZE,
    MOUTH_HALVES,
    PART_SIZE,
    as_places,
    head_patch,
    in_picture,
    standardised,
)
from mien.models.patch_experts import N_GRADES
from mien.occlusion.cut_outs import load_cut_outs
from mien.training.conv.descent import descend, predict, restore
from mien.training.conv.examples import cut_from
from mien.training.conv.layouts import Layout
from mien.training.conv.network import PatchNetwork
from recipes.default import labels
from recipes.default.head_examples import HEAD, HeadExamples
from recipes.default.part_examples import PartExamples
from recipes.default.pastes import Paster
from recipes.default.photos import Photos, eye_opening, older_people
from recipes.default.studio import Pastes, Studio
from recipes.default.teacher import reporter, taught


class Stage(NamedTuple):
    """The head network uses the first two fields alone."""

    steps: int
    learning_rate: float
    blends_share: float = 0
    by_halves_share: float = 0  # for the faces that were labelled by halves
    steadiness: float = 1  # times the layout's own
    jitter: float = 0.022


BATCH = 256
# Blends and steadiness keep a long run from learning the photos by heart, but blunt it. The second stage mends that.
# The third makes up for what its closer cuts cost: a cover moves the patches, and must not move the scores.
_PART_STAGES = (
    Stage(45_000, 2e-3, 0.37, 0.19, steadiness=2, jitter=0.03),
    Stage(20_000, 1e-3, 0.08, 0.32),
    Stage(3500, 3e-4, 0.08, 0.32, steadiness=1.7, jitter=0.033),
)
STUDENTS = {"head": (Stage(9600, 3e-3),), "eye": _PART_STAGES, "mouth": _PART_STAGES}
LAYOUTS = {"head": HEAD, "eye": labels.EYE, "mouth": labels.MOUTH}
_PARTS = {"eye": (EYES, "upper"), "mouth": (MOUTH_HALVES, "lower")}
_N_PASTES = 12000
_LABEL_SHARE = 0.4  # of a target; the teacher has the rest
# Of what a stage's own shares leave.
_DATASET_SHARES = {"fairface": 0.48, "ferplus": 0.4, "genki": 0.03, "pointing": 0.03, "grid": 0.035, "london": 0.025}
_OLDER_TIMES = 2  # age lines look like action units, so faces with them are drawn more often


def new_network(name: str) -> PatchNetwork:
    return PatchNetwork(HEAD_SIZE if name == "head" else PART_SIZE, LAYOUTS[name].size)


def trained_network(name: str, work: Path) -> PatchNetwork:
    restore(network := new_network(name), _checkpoint(name, len(STUDENTS[name]) - 1, work))
    return network.eval()


def study(name: str, data: Path, large: Path, work: Path) -> None:
    photos = Photos.load(work, "blends")
    studio = studio_for(photos, data, HEAD_SIZE) if name == "head" else part_studio(photos, data, work)
    torch.manual_seed(0)
    network = new_network(name)
    for number, stage in enumerate(STUDENTS[name]):
        if name == "head":
            examples = HeadExamples(photos, studio)
        else:
            examples = part_examples(name, stage, photos, studio, data, large, work)
        descend(
            network,
            replace(LAYOUTS[name], steadiness=stage.steadiness * LAYOUTS[name].steadiness),
            partial(examples.batch, BATCH),
            steps=stage.steps,
            learning_rate=stage.learning_rate,
            seed=number,
            orthogonal=True,
            checkpoint=_checkpoint(name, number, work),
            watch=reporter(name, 1000),
        )


def _checkpoint(name: str, stage: int, work: Path) -> Path:
    return work / f"student-{name}-{stage}.npz"


def studio_for(photos: Photos, data: Path, size: int) -> Studio:
    genki = [photos.pictures[row] for row in np.flatnonzero(photos.table.dataset == "genki")]
    scenery = [corner for photo in genki for corner in (photo[:44, :44], photo[-44:, :44], photo[-44:, -44:])]
    hands, masks = (load_cut_outs(data / "occluders", word) for word in ("hand", "mask"))
    paster = Paster(hands, [cv2.resize(mask, (96, 72), interpolation=cv2.INTER_AREA) for mask in masks], scenery)
    pastes = Pastes.drawn(paster, _N_PASTES, np.random.default_rng(0))
    return Studio(photos.pictures, as_places(photos.landmarks), size, pastes)


def part_studio(photos: Photos, data: Path, work: Path) -> Studio:
    """Its patches are placed by the head network, as they will be in use."""
    studio, head = studio_for(photos, data, PART_SIZE), trained_network("head", work)
    rough = studio.landmarks.copy()
    # Where the mesh failed, the first look starts from a poor place.
    for rows in np.arange(len(rough)), np.flatnonzero(~photos.is_fitted):
        for own in np.array_split(rows, len(rows) // BATCH + 1):
            heads = head_patch(rough[own])
            said = predict(head, HEAD, [standardised(cut_from(photos.pictures, own, heads, HEAD_SIZE))])
            rough[own] = in_picture(heads, said[:, HEAD.at["points"]].reshape(-1, 68, 2) * labels.POINT_STEP)
    return replace(studio, rough=rough)


def part_examples(
    name: str, stage: Stage, photos: Photos, studio: Studio, data: Path, large: Path, work: Path
) -> PartExamples:
    (part, view), layout, table = _PARTS[name], LAYOUTS[name], labels.labelled(photos, data)
    at, known, targets = layout.at, labels.half_targets(view, photos, data), layout.unknown(len(table), 2)
    # The teacher does not know how a resting face is tilted, how speech looks, or how faint a real smile can be.
    is_certain = table.dataset.isin(("pointing", "grid", "london")).to_numpy()[:, None, None] & ~np.isnan(known)
    targets[..., : known.shape[2]] = np.where(is_certain, known, blended(known, _said_of(view, work)))
    targets[..., at["classes"].start :] = blended(labels.look_targets(table), taught("look", work))[:, None]
    is_fitted = photos.is_fitted
    targets[..., at["points"]] = np.where(is_fitted, 0, np.nan)[:, None, None]
    seen = targets[..., at["visible"]][..., :6].mean(axis=2)
    is_far = labels.far_side(photos)
    if name == "eye":
        shut = targets[..., at["lids"].start]
        opening = eye_opening(photos.landmarks) * np.clip(1.4 - 1.6 * shut, 0, 1) / labels.OPENING_STEP
        targets[..., at["opening"]] = np.where(is_fitted[:, None], opening, np.nan)[..., None]
        targets[..., at["gaze"]][shut > 0.7] = np.nan
        # A blend has two irises in each eye.
        targets[table.dataset.eq("blends").to_numpy(), :, at["contact"].start : at["gaze"].stop] = np.nan
    else:
        targets[is_far, at["visible"]] = np.nan
    for group, where in at.items():
        if group != "visible":
            targets[(seen < 0.5) | (is_far & (group != "points")), where] = np.nan
    by_halves = table[f"{view}_usable"].eq(1)
    interest = (
        _interest(layout, targets, seen) * (is_fitted | by_halves | (table.dataset == "ferplus")).to_numpy()[:, None]
    )
    weights = (table.split.eq("train") * np.where(older_people(table, large), _OLDER_TIMES, 1)).to_numpy()[:, None]
    weights = weights * np.where(is_far, 0.3, 1)
    interest *= weights
    totals = pd.Series(interest.sum(axis=1)).groupby(table.dataset).transform("sum")
    rest = 1 - stage.blends_share - stage.by_halves_share
    by_dataset = {dataset: rest * share for dataset, share in _DATASET_SHARES.items()} | {"blends": stage.blends_share}
    shares = interest * (table.dataset.map(by_dataset) / totals).to_numpy()[:, None]
    lesson = by_halves.to_numpy()[:, None] * weights
    return PartExamples(
        studio, part, layout, targets, shares + lesson * stage.by_halves_share / lesson.sum(), stage.jitter
    )


def _said_of(view: str, work: Path) -> np.ndarray:
    """The teacher of the eyes has half the say on the lids, and all of it on gaze."""
    said, at = taught(view, work), labels.UPPER.at
    if view == "upper":
        closer, gaze = taught("eyes", work), slice(at["contact"].start, at["gaze"].stop)
        said[..., at["lids"]], said[..., gaze] = (said + closer)[..., at["lids"]] / 2, closer[..., gaze]
    return said


def blended(known: np.ndarray, said: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(known), said, _LABEL_SHARE * known + (1 - _LABEL_SHARE) * said)


def _interest(layout: Layout, targets: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(n, 2): a patch that shows something rare is drawn more often."""
    at = layout.at
    shown = [targets[..., at["units"]][..., ::N_GRADES], targets[..., at["classes"]], 1 - seen[..., None]]
    shown = np.nan_to_num(np.concatenate([*shown, *([targets[..., at["lids"]]] if "lids" in at else [])], axis=2))
    rarity = np.maximum(shown.mean(axis=(0, 1)), 0.01) ** -0.5
    return 1 + 0.5 * (shown**2 * rarity).max(axis=2)
