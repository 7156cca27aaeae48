"""Turn the trained students into a model: quantise them to 8 bits, train the fusion, and set the thresholds."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from mien.facs import EXPRESSIONS
from mien.geometry.patches import PART_SIZE
from mien.models.action_units import N_GRADES
from mien.models.embedding import Dense, Embedder, PartLayers
from mien.models.model import ExpressionHead, Model
from mien.models.patch_experts import PatchExpert, PatchUnits, PatchVisibility
from mien.models.patch_fusion import Affect
from mien.models.storage import load_model, save_model
from mien.training.conv.export import PartsGraph, last_layer, to_graph
from mien.training.conv.network import EMBEDDING_SIZE
from mien.training.conv.weights import save_weights
from recipes.datasets import Folders
from recipes.default import distillation, fusion, gaze, labels, students, thresholds
from recipes.default.augmenter import Augmenter
from recipes.default.convnext import PRETRAINED
from recipes.default.labels import EYE, MOUTH, POINT_STEP
from recipes.default.photos import Photos
from recipes.default.placing import HEAD_FILE, placed

FILES = MODEL_FILE, WEIGHTS_FILE = "default.mien", "default-weights.npz"
# These units get a score for each side.
SIDED_UNITS = ("AU01", "AU02", "AU04", "AU05", "AU06", "AU07", "AU43", "AU10", "AU12", "AU14", "AU15", "AU20")
# These units are read from the patches of both sides together. The eyes' units are not, so that one eye cannot sway the
# other. Nor is the smile, as a faint one-sided one would be lost.
JOINED_UNITS = ("AU09", *(unit for unit in labels.LOWER_UNITS if unit != "AU12"))
# Two passes of labels agree on these too little for any score to be trusted.
UNMEASURED_UNITS = ("AU14", "AU23")


class AssemblySettings(NamedTuple):
    quantisation_examples: int  # faces from which the ranges of the 8-bit values are set
    fusion_examples: int
    fusion_steps: int


def write_model(settings: AssemblySettings, n_overlays: int, folders: Folders, work: Path, records: dict) -> None:
    """Write default.mien into `work`, and default-weights.npz, from which fine-tuning starts.

    `records` tell what each step was made from, and are kept in the model's `made`.
    """
    photos = placed(work)
    made = {
        "method": "patches",
        "recipe": "recipes/default",
        "teacher": PRETRAINED,
        "data": sorted(photos.table.dataset.unique()),
        "steps": records,
    }
    model = assemble(photos, students.augmenter_of(photos, PART_SIZE, n_overlays, folders), settings, work)
    save_model(replace(model, made=made), work / MODEL_FILE)
    save_weights(*(students.trained_network(name, work) for name in ("eye", "mouth")), work / WEIGHTS_FILE)
    print(f"Wrote {work / MODEL_FILE}")


def assemble(photos: Photos, augmenter: Augmenter, settings: AssemblySettings, work: Path) -> Model:
    """Return the model that the trained students in `work` make."""
    table, rng, count = labels.labelled(photos), np.random.default_rng(0), settings.quantisation_examples
    eye, mouth = (students.trained_network(name, work) for name in ("eye", "mouth"))
    typical_rows = rng.choice(np.flatnonzero(table.split == "train"), count)
    typical_parts = fusion.part_planes(augmenter, typical_rows, rng, augment=True)
    embedder = Embedder(to_graph(PartsGraph(eye, mouth), list(typical_parts)), EMBEDDING_SIZE)

    def layers(*groups: str | tuple[str, float]) -> PartLayers:
        """Return the last layers of the eye and mouth networks for these groups of outputs."""
        return PartLayers(embedder, last_layer(eye, EYE, *groups), last_layer(mouth, MOUTH, *groups))

    locator = replace(load_model(work / HEAD_FILE).locator, parts=layers(("points", POINT_STEP)))

    upper = _with_shut_eyes(last_layer(eye, EYE, "units"), last_layer(eye, EYE, "lids"))
    names = (*labels.UPPER_UNITS, "AU43", *labels.LOWER_UNITS)
    units = PatchUnits(names, replace(layers("units"), eye=upper), SIDED_UNITS, names, UNMEASURED_UNITS, JOINED_UNITS)
    visibility, expert = PatchVisibility(layers("visible")), PatchExpert(EXPRESSIONS, layers("classes"))
    tuned = thresholds.with_tuned_thresholds(Model(visibility, action_units=units), photos)

    eyes = gaze.eye_measures(eye, tuned, photos)

    torch.manual_seed(0)
    looks = distillation.look_targets(table, work)
    amounts = {"n_examples": settings.fusion_examples, "steps": settings.fusion_steps}
    refinement, affect = fusion.train_fusion(tuned.confidence, expert, augmenter, table, looks, rng, **amounts)
    expression = ExpressionHead(expert, refinement=refinement)
    expression = fusion.calibrated(expression, tuned.confidence, augmenter, table, rng)
    return replace(tuned, expression=expression, measures=(eyes, Affect(affect)), locator=locator)


def _with_shut_eyes(units: Dense, lids: Dense) -> Dense:
    """Return the units' layer with AU43 added. It has no graded labels, so its grades only follow how sure it is."""
    shut = np.zeros(N_GRADES, int)
    bias = np.append(units.bias, lids.bias[shut] - np.arange(N_GRADES, dtype=np.float32))
    return Dense(np.hstack([units.weights, lids.weights[:, shut]]), bias)
