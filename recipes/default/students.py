"""Train the three small networks that ship.

The head network learns from the mesh's landmarks. It then places the patches from which the eye and mouth networks
learn the labels and the teachers' outputs.
"""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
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
from mien.occlusion.cut_outs import load_cut_outs
from mien.training.conv.descent import predict, restore, train_network
from mien.training.conv.examples import cut_from
from mien.training.conv.network import PatchNetwork
from recipes.datasets import Folders, manifest
from recipes.default import distillation, labels
from recipes.default.augmenter import Augmenter, Overlays
from recipes.default.head_examples import HEAD, HeadExamples
from recipes.default.occluders import OccluderPainter
from recipes.default.part_examples import PartExamples
from recipes.default.photos import Photos
from recipes.progress import loss_printer
from recipes.provenance import checkpoint_path, steps_in

BATCH = 256
LAYOUTS = {"head": HEAD, "eye": labels.EYE, "mouth": labels.MOUTH}
# The views whose teachers each student learns from.
TEACHERS = {"head": (), "eye": ("upper", "eyes", "look"), "mouth": ("lower", "look")}
_PARTS = {"eye": (EYES, "upper"), "mouth": (MOUTH_HALVES, "lower")}


class Stage(NamedTuple):
    """One run of training, which goes on from the stage before. The head network uses the first two fields alone."""

    steps: int
    learning_rate: float
    blends_share: float = 0  # of the examples
    labelled_share: float = 0  # of the examples, for the faces that were labelled by halves
    consistency: float = 1  # a factor on the loss for disagreement between two cuts of one patch
    jitter: float = 0.022  # how far a patch is shifted, as a share of its side


def train_student(
    name: str, stages: tuple[Stage, ...], n_overlays: int, folders: Folders, work: Path, inputs_digest: str
) -> dict:
    """Train "head", "eye" or "mouth", save it for `trained_network`, and return the steps that each stage took."""
    photos, layout, trained = Photos.load(work, "blends"), LAYOUTS[name], []
    if name == "head":
        augmenter = _augmenter(photos, HEAD_SIZE, n_overlays, folders)
    else:
        augmenter = part_augmenter(photos, n_overlays, folders, work)
    torch.manual_seed(0)
    network = _new_network(name)
    for number, stage in enumerate(stages):
        if name == "head":
            examples = HeadExamples(photos, augmenter)
        else:
            examples = _part_examples(name, stage, photos, augmenter, work)
        checkpoint = checkpoint_path(work, f"student-{name}-{number}", inputs_digest)
        resumed_at = steps_in(checkpoint)
        train_network(
            network,
            replace(layout, steadiness=stage.consistency * layout.steadiness),
            partial(examples.batch, BATCH),
            steps=stage.steps,
            learning_rate=stage.learning_rate,
            seed=number,
            orthogonal=True,
            checkpoint=checkpoint,
            watch=loss_printer(name, 1000),
        )
        trained.append({"steps": steps_in(checkpoint), "resumed_at": resumed_at})
    shutil.copyfile(checkpoint, work / weights_name(name))
    return {"trained": trained}


def weights_name(name: str) -> str:
    """Return the name of the file that holds a finished student."""
    return f"student-{name}.npz"


def trained_network(name: str, work: Path) -> PatchNetwork:
    """Return a finished student, ready to predict."""
    restore(network := _new_network(name), work / weights_name(name))
    return network.eval()


def part_augmenter(photos: Photos, n_overlays: int, folders: Folders, work: Path) -> Augmenter:
    """Return an augmenter whose eye and mouth patches are placed by the trained head network, as they are in use."""
    augmenter, head = _augmenter(photos, PART_SIZE, n_overlays, folders), trained_network("head", work)
    rough = augmenter.landmarks.copy()
    # Where the mesh failed, the first pass starts from a poor place, so those faces get a second.
    for rows in np.arange(len(rough)), np.flatnonzero(~photos.is_fitted):
        for own in np.array_split(rows, len(rows) // BATCH + 1) if len(rows) else ():
            heads = head_patch(rough[own])
            outputs = predict(head, HEAD, [standardised(cut_from(photos.pictures, own, heads, HEAD_SIZE))])
            rough[own] = in_picture(heads, outputs[:, HEAD.at["points"]].reshape(-1, 68, 2) * labels.POINT_STEP)
    return replace(augmenter, rough_landmarks=rough)


def _augmenter(photos: Photos, size: int, n_overlays: int, folders: Folders) -> Augmenter:
    """Return an augmenter that pastes hands, masks, and shapes filled with the corners of GENKI's photos."""
    genki = [photos.pictures[row] for row in np.flatnonzero(photos.table.dataset == "genki")]
    scenery = [corner for photo in genki for corner in (photo[:44, :44], photo[-44:, :44], photo[-44:, -44:])]
    hands, masks = (load_cut_outs(manifest()[f"{word}s"].location(folders), word) for word in ("hand", "mask"))
    masks = [cv2.resize(mask, (96, 72), interpolation=cv2.INTER_AREA) for mask in masks]
    overlays = Overlays.drawn(OccluderPainter(hands, masks, scenery), n_overlays, np.random.default_rng(0))
    return Augmenter(photos.pictures, as_places(photos.landmarks), size, overlays)


def _new_network(name: str) -> PatchNetwork:
    return PatchNetwork(HEAD_SIZE if name == "head" else PART_SIZE, LAYOUTS[name].size)


def _part_examples(name: str, stage: Stage, photos: Photos, augmenter: Augmenter, work: Path) -> PartExamples:
    part, half = _PARTS[name]
    targets, rarity = distillation.part_targets(half, photos, work)
    weights = distillation.sampling_weights(
        half, photos, rarity, blends_share=stage.blends_share, labelled_share=stage.labelled_share
    )
    return PartExamples(augmenter, part, LAYOUTS[name], targets, weights, stage.jitter)
