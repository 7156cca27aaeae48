"""From the two trained networks to the model: 8-bit graphs, and thresholds from the tuning faces."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mien.models.embedding import Dense
from mien.models.half_faces import HALVES, HalfFaceUnits
from mien.models.model import Model
from mien.models.patch_experts import PatchUnits
from mien.models.storage import load_model, save_model
from mien.training.conv.descent import restore
from mien.training.conv.export import last_layer, to_graph
from recipes.default import labels
from recipes.default.assembly import MODEL_FILE
from recipes.default.convnext import PRETRAINED, ConvNext
from recipes.default.photos import Photos
from recipes.default.placing import placed
from recipes.default.thresholds import first_grade_shifts
from recipes.default.views import VIEWS, ViewCutter
from recipes.large import training

# The share of `default`'s log-odds in the mixture. It was chosen on the tuning faces.
SMALL_SHARE = 0.25


class _SidesGraph(torch.nn.Module):
    def __init__(self, network: ConvNext) -> None:
        super().__init__()
        self.network = network

    def forward(self, half: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"sides": self.network.embedding(half)}


def write_model(work: Path, records: dict[str, Any]) -> None:
    """Write WORK/large.mien. `records` say how each step was run."""
    photos, default = placed(work), load_model(work / MODEL_FILE)
    made = {"method": "half faces", "recipe": "recipes/large", "pretrained": PRETRAINED, "steps": records}
    head = untuned_head(photos, default.action_units, work)
    shifts = first_grade_shifts(Model(default.confidence, action_units=head), photos)
    # Only the large networks' share of the mixture moves.
    layers = [
        Dense(layer.weights, layer.bias + shift / np.float32(1 - head.small_share))
        for layer, shift in zip(head.layers, shifts, strict=True)
    ]
    model = Model(action_units=replace(head, layers=tuple(layers)), made=made | {"data": default.made["data"]})
    save_model(model, work / "large.mien")


def untuned_head(photos: Photos, small: PatchUnits, work: Path) -> HalfFaceUnits:
    """Return the trained networks in `work`, mixed with `default`'s units."""
    graphs, layers = [], []
    for half in HALVES:
        layout, example = VIEWS[half].layout, ViewCutter(half, photos, 1).plain(np.arange(1))
        restore(network := ConvNext(layout.size), work / training.weights_name(half))
        graphs.append(to_graph(_SidesGraph(network), [example], weights_only=True))
        layers.append(last_layer(network, layout, "units"))
    units = (*labels.UPPER_UNITS, *labels.LOWER_UNITS)
    # Its units have the same sides, grades and gaps as `default`'s, so that the tables of both have the same columns.
    kinds = ("sided_units", "graded_units", "unmeasured_units", "joined_units")
    as_in_small = {kind: tuple(unit for unit in getattr(small, kind) if unit in units) for kind in kinds}
    return HalfFaceUnits(units, tuple(graphs), tuple(layers), small, SMALL_SHARE, **as_in_small)
