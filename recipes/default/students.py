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

from mien.geometry.patches import HEAD_SIZE, PART_SIZE, as_places
from mien.models.locating import Locator
from mien.models.model import Model
from mien.models.storage import load_model, save_model
from mien.occlusion.cut_outs import load_cut_outs
from mien.training.conv.descent import restore, train_network
from mien.training.conv.export import last_layer, to_graph
from mien.training.conv.network import PLANES, PatchNetwork
from mien.training.conv.weights import bundled_network
from recipes.datasets import Folders, manifest
from recipes.default import distillation, labels
from recipes.default.augmenter import Augmenter, Overlays
from recipes.default.head_examples import ANGLE_STEP, HEAD, HeadExamples
from recipes.default.occluders import OccluderPainter
from recipes.default.part_examples import PartExamples
from recipes.default.photos import Photos
from recipes.default.placing import HEAD_FILE, placed
from recipes.progress import loss_printer
from recipes.provenance import checkpoint_path, steps_in
from recipes.workers import n_workers

LAYOUTS = {"head": HEAD, "eye": labels.EYE, "mouth": labels.MOUTH}
HALF_OF = {"eye": "upper", "mouth": "lower"}
# Taken off the logit of a face. A detector's false finds look more like faces than the negative examples do.
_PRESENCE_SHIFT = 5


class Stage(NamedTuple):
    """One run of training, which goes on from the stage before. The head network uses the first three fields alone."""

    steps: int
    batch_size: int
    learning_rate: float
    blends_share: float = 0  # of the examples
    labelled_share: float = 0  # of the examples, for the faces that were labelled by halves
    consistency: float = 1  # a factor on the loss for disagreement between two cuts of one patch
    jitter: float = 0.022  # how far a patch is shifted, as a share of its side


class _HeadGraph(torch.nn.Module):
    """The head network without its last layer, which stays in floating point."""

    def __init__(self, head: PatchNetwork) -> None:
        super().__init__()
        self.head = head

    def forward(self, patch: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"head": self.head.embedding(patch[..., None].permute(0, 3, 1, 2))}


def train_head(stage: Stage, n_overlays: int, folders: Folders, work: Path, inputs_digest: str) -> dict:
    """Train the head network, save it in 8 bits as a model with only a locator, and return the steps that it took."""
    photos = Photos.load(work)
    examples = HeadExamples(photos, augmenter_of(photos, HEAD_SIZE, n_overlays, folders))
    torch.manual_seed(0)
    network = PatchNetwork(HEAD_SIZE, HEAD.size)
    trained = _train("head", network, examples, stage, 0, checkpoint_path(work, "student-head", inputs_digest))
    outputs = last_layer(network, HEAD, ("points", labels.POINT_STEP), ("pose", ANGLE_STEP), "turn", "presence")
    outputs.bias[-1] -= _PRESENCE_SHIFT
    graph = to_graph(_HeadGraph(network), list(examples.batch(stage.batch_size, np.random.default_rng(0))[0]))
    save_model(Model(locator=Locator(graph, outputs, parts=None)), work / HEAD_FILE)
    return {"trained": [trained]}


def keep_bundled_head(work: Path) -> None:
    """Save the bundled head network in place of one from `train_head`."""
    save_model(Model(locator=replace(load_model().locator, parts=None)), work / HEAD_FILE)


def train_part(
    name: str,
    stages: tuple[Stage, ...],
    n_overlays: int,
    folders: Folders,
    work: Path,
    inputs_digest: str,
    *,
    from_bundled: bool,
) -> dict:
    """Train "eye" or "mouth", save it for `trained_network`, and return the steps that each stage took."""
    photos, half, trained = placed(work, "blends"), HALF_OF[name], []
    augmenter = augmenter_of(photos, PART_SIZE, n_overlays, folders)
    targets, rarity = distillation.part_targets(half, photos, work)
    torch.manual_seed(0)
    network = bundled_network(name, LAYOUTS[name].size) if from_bundled else _new_network(name)
    for number, stage in enumerate(stages):
        weights = distillation.sampling_weights(
            half, photos, rarity, blends_share=stage.blends_share, labelled_share=stage.labelled_share
        )
        examples = PartExamples(augmenter, half, LAYOUTS[name], targets, weights, stage.jitter)
        checkpoint = checkpoint_path(work, f"student-{name}-{number}", inputs_digest)
        trained.append(_train(name, network, examples, stage, number, checkpoint))
    shutil.copyfile(checkpoint, work / weights_name(name))
    return {"trained": trained}


def _train(name: str, network: PatchNetwork, examples, stage: Stage, seed: int, checkpoint: Path) -> dict:
    """Run one stage, going on from its checkpoint, and return the steps that it took."""
    layout, resumed_at = LAYOUTS[name], steps_in(checkpoint)
    train_network(
        network,
        replace(layout, steadiness=stage.consistency * layout.steadiness),
        partial(examples.batch, stage.batch_size),
        steps=stage.steps,
        learning_rate=stage.learning_rate,
        seed=seed,
        orthogonal=True,
        checkpoint=checkpoint,
        watch=loss_printer(name, 1000),
        workers=n_workers(),
    )
    return {"steps": steps_in(checkpoint), "resumed_at": resumed_at}


def weights_name(name: str) -> str:
    """Return the name of the file that holds a finished eye or mouth network."""
    return f"student-{name}.npz"


def trained_network(name: str, work: Path) -> PatchNetwork:
    """Return a finished eye or mouth network, ready to predict."""
    restore(network := _new_network(name), work / weights_name(name))
    return network.eval()


def augmenter_of(photos: Photos, size: int, n_overlays: int, folders: Folders) -> Augmenter:
    """Return an augmenter that pastes hands, masks, and shapes filled with the corners of GENKI's photos."""
    rows = np.flatnonzero(photos.table.dataset == "genki")
    genki = [cv2.cvtColor(photos.pictures[row], cv2.COLOR_RGB2GRAY) for row in rows]
    scenery = [corner for photo in genki for corner in (photo[:44, :44], photo[-44:, :44], photo[-44:, -44:])]
    hands, masks = (load_cut_outs(manifest()[f"{word}s"].location(folders), word) for word in ("hand", "mask"))
    masks = [cv2.resize(mask, (96, 72), interpolation=cv2.INTER_AREA) for mask in masks]
    overlays = Overlays.drawn(OccluderPainter(hands, masks, scenery), n_overlays, np.random.default_rng(0))
    return Augmenter(photos.pictures, as_places(photos.landmarks), size, overlays, photos.rough_landmarks)


def _new_network(name: str) -> PatchNetwork:
    return PatchNetwork(PART_SIZE, LAYOUTS[name].size, len(PLANES[name][0]))
