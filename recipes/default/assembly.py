"""From the trained students to the model: 8-bit graphs, the fusion over parts, and thresholds from the tuning faces."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from mien.facs import EXPRESSIONS
from mien.geometry.patches import HEAD_SIZE
from mien.models.embedding import Dense, Embedder, PartLayers
from mien.models.locating import Locator
from mien.models.model import ExpressionHead, Model
from mien.models.patch_experts import N_GRADES, PatchExpert, PatchUnits, PatchVisibility
from mien.models.patch_fusion import Affect, EyeMeasures
from mien.training.conv.export import PartsGraph, last_layer, to_graph
from mien.training.conv.network import EMBEDDING_SIZE, PatchNetwork
from recipes.default import fusion, labels, students, teacher, thresholds
from recipes.default.convnext import PRETRAINED
from recipes.default.head_examples import ANGLE_STEP, HEAD, HeadExamples
from recipes.default.labels import EYE, MOUTH, POINT_STEP
from recipes.default.photos import Photos

SIDED_UNITS = ("AU01", "AU02", "AU04", "AU05", "AU06", "AU07", "AU43", "AU10", "AU12", "AU14", "AU15", "AU20")
# One eye never speaks for the other. Nor do the halves of a smile: a faint one-sided one would be lost.
JOINED_UNITS = ("AU09", *(unit for unit in labels.LOWER_UNITS if unit != "AU12"))
# Two passes of labels agree on these too little for any score to be trusted.
UNMEASURED_UNITS = ("AU14", "AU23")
_N_TYPICAL = 300
# What fools a detector is more like a face than the scraps that the head network is taught to refuse.
_PRESENCE_OF_DECOYS = 5


class _HeadGraph(torch.nn.Module):
    def __init__(self, head: PatchNetwork) -> None:
        super().__init__()
        self.head = head

    def forward(self, patch: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"head": self.head.embedding(patch)}


def assemble(data: Path, work: Path) -> Model:
    photos, rng = Photos.load(work, "blends"), np.random.default_rng(0)
    table, studio = labels.labelled(photos, data), students.part_studio(photos, data, work)
    head, eye, mouth = (students.trained_network(name, work) for name in ("head", "eye", "mouth"))
    heads = HeadExamples(photos, replace(studio, size=HEAD_SIZE)).batch(_N_TYPICAL, rng)[0]
    typical = fusion.varied_patches(studio, rng.choice(np.flatnonzero(table.split == "train"), _N_TYPICAL), rng)
    embedder = Embedder(to_graph(PartsGraph(eye, mouth), list(typical)), EMBEDDING_SIZE)

    def layers(*groups: str | tuple[str, float]) -> PartLayers:
        return PartLayers(embedder, last_layer(eye, EYE, *groups), last_layer(mouth, MOUTH, *groups))

    head_outputs = last_layer(head, HEAD, ("points", POINT_STEP), ("pose", ANGLE_STEP), "turn", "presence")
    head_outputs.bias[-1] -= _PRESENCE_OF_DECOYS
    locator = Locator(to_graph(_HeadGraph(head), list(heads[:, None])), head_outputs, layers(("points", POINT_STEP)))
    eye_outputs = last_layer(eye, EYE, ("opening", labels.OPENING_STEP), ("gaze", labels.GAZE_STEP), "contact", "lids")
    upper = _with_shut_eyes(last_layer(eye, EYE, "units"), last_layer(eye, EYE, "lids"))
    names = (*labels.UPPER_UNITS, "AU43", *labels.LOWER_UNITS)
    units = PatchUnits(names, replace(layers("units"), eye=upper), SIDED_UNITS, names, UNMEASURED_UNITS, JOINED_UNITS)
    visibility, expert = PatchVisibility(layers("visible")), PatchExpert(EXPRESSIONS, layers("classes"))
    tuned = thresholds.tuned(Model(visibility, action_units=units), photos, data)
    shut = tuned.action_units.layers.eye.bias[-N_GRADES]
    eyes = EyeMeasures(embedder, Dense(eye_outputs.weights[:, :-1].copy(), np.append(eye_outputs.bias[:-2], shut)))
    torch.manual_seed(0)
    looks = students.blended(labels.look_targets(table), teacher.taught("look", work))
    refinement, affect = fusion.learn(tuned.confidence, expert, studio, table, looks, rng)
    expression = fusion.calibrated(ExpressionHead(expert, refinement=refinement), tuned.confidence, studio, table, rng)
    made = {
        "method": "patches",
        "recipe": "recipes/default",
        "teacher": PRETRAINED,
        "data": sorted(table.dataset.unique()),
        "students": students.STUDENTS,
    }
    return replace(tuned, expression=expression, measures=(eyes, Affect(affect)), locator=locator, made=made)


def _with_shut_eyes(units: Dense, lids: Dense) -> Dense:
    """Add AU43. Lids are shut or not, so its grades only follow how sure that is."""
    shut = np.zeros(N_GRADES, int)
    bias = np.append(units.bias, lids.bias[shut] - np.arange(N_GRADES, dtype=np.float32))
    return Dense(np.hstack([units.weights, lids.weights[:, shut]]), bias)
