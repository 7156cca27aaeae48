"""From the two trained networks to the model: 8-bit graphs, and thresholds from the tuning faces."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import logit

import mien
from mien.models.action_units import N_GRADES
from mien.models.embedding import Dense
from mien.models.half_faces import HALVES, HalfFaceUnits
from mien.models.model import Model
from mien.models.storage import load_model, save_model
from mien.training.conv.descent import restore
from mien.training.conv.export import last_layer, to_graph
from recipes.default.convnext import PRETRAINED, ConvNext
from recipes.default.thresholds import threshold_shifts
from recipes.large import training
from recipes.large.faces import TrainingFaces

# The share of `default`'s log-odds in the mixture. It was chosen on the tuning faces.
SMALL_SHARE = 0.4


class _SidesGraph(torch.nn.Module):
    def __init__(self, network: ConvNext) -> None:
        super().__init__()
        self.network = network

    def forward(self, half: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"sides": self.network.embedding(half)}


def write_model(work: Path, records: dict[str, Any]) -> None:
    """Write WORK/large.mien. `records` say how each step was run."""
    faces = TrainingFaces.load(work)
    made = {
        "method": "half faces",
        "recipe": "recipes/large",
        "pretrained": PRETRAINED,
        "data": sorted(faces.table.dataset.unique()),
        "steps": records,
    }
    save_model(
        Model(action_units=with_tuned_thresholds(untuned_head(faces, work), faces), made=made), work / "large.mien"
    )


def untuned_head(faces: TrainingFaces, work: Path) -> HalfFaceUnits:
    graphs, layers = [], []
    for half in HALVES:
        layout = training.LAYOUTS[half]
        restore(network := ConvNext(layout.size), work / training.weights_name(half))
        graphs.append(to_graph(_SidesGraph(network), [training.cut(half, faces, np.arange(1))], weights_only=True))
        layers.append(last_layer(network, layout, "units"))
    small, units = load_model().action_units, (*training.UNITS["upper"], *training.UNITS["lower"])
    # Its units have the same sides, grades and gaps as `default`'s, so that the tables of both have the same columns.
    kinds = ("sided_units", "graded_units", "unmeasured_units", "joined_units")
    as_in_small = {kind: tuple(unit for unit in getattr(small, kind) if unit in units) for kind in kinds}
    return HalfFaceUnits(units, tuple(graphs), tuple(layers), small, SMALL_SHARE, **as_in_small)


def with_tuned_thresholds(head: HalfFaceUnits, faces: TrainingFaces) -> HalfFaceUnits:
    """Return the head with new biases for the first grade of each unit."""
    rows = np.flatnonzero(faces.table.split == "tune")
    analyzer = mien.Analyzer(Model(action_units=head), cropped=True, keep_hidden=True)
    found = {row: face for row in rows if len(face := analyzer(faces.pictures[row]))}
    layers = []
    for (half, units), layer in zip(training.UNITS.items(), head.layers, strict=True):
        scores = logit(np.array([face.columns(units)[0] for face in found.values()]).clip(1e-6, 1 - 1e-6))
        sides = training.targets_of(half, faces)[list(found), :, ::N_GRADES]
        is_labelled = ~np.isnan(sides).all(axis=(1, 2))
        shifts = threshold_shifts(scores[is_labelled], np.fmax(sides[:, 0], sides[:, 1])[is_labelled])
        print("Shifts:", dict(zip(units, shifts.round(2).tolist(), strict=True)))
        # Only the large network's share of the mixture moves.
        moved = np.kron(shifts / (1 - head.small_share), np.eye(N_GRADES)[0])
        layers.append(Dense(layer.weights, layer.bias + moved.astype(np.float32)))
    return replace(head, layers=tuple(layers))
