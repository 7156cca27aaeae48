"""From PyTorch to what a model file holds: 8-bit `.tflite` graphs, and last layers that stay in floats."""

from __future__ import annotations

import io
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mien.arrays import Array
from mien.geometry.patches import EYES, MOUTH_HALVES
from mien.litert import silenced
from mien.models.embedding import Dense, Graph
from mien.training.conv.layouts import Layout
from mien.training.conv.network import PatchNetwork

_ENDS = {"min": 0.01, "max": 0.99}


class PartsGraph(nn.Module):
    """The eye and mouth networks as one module, from a face's six planes to their embeddings."""

    def __init__(self, eye: PatchNetwork, mouth: PatchNetwork) -> None:
        super().__init__()
        self.eye, self.mouth = eye, mouth

    def forward(self, planes: Tensor) -> dict[str, Tensor]:
        # LiteRT keeps channels last. It transposes two planes to there more quickly than it joins them.
        eyes = planes[EYES, :, :, None]
        mouth = torch.unflatten(planes[MOUTH_HALVES.start :], 0, (2, 2)).permute(1, 2, 3, 0)  # side, row, column, plane
        return {
            "eyes": self.eye.embedding(eyes.permute(0, 3, 1, 2)),
            "mouth_halves": self.mouth.embedding(mouth.permute(0, 3, 1, 2)),
        }


def to_graph(module: nn.Module, typical_inputs: Sequence[Array], *, weights_only: bool = False) -> Graph:
    """Convert a module with one input and a dictionary of outputs into an 8-bit graph.

    The range of each 8-bit tensor covers what nearly all of the `typical_inputs` give. With `weights_only`, the
    values between the layers stay in floats, which a network with layer normalisation needs.
    """
    # The converter and the quantizer print every step.
    with (
        tempfile.TemporaryDirectory() as folder,
        silenced(),
        redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        import litert_torch
        from ai_edge_quantizer import Quantizer, recipe

        path = Path(folder, "floats.tflite")
        # Given two networks in the layout that they were trained in, the converter silently gets the second wrong.
        module.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        litert_torch.convert(module.cpu().eval(), (torch.from_numpy(typical_inputs[0]),)).export(str(path))
        if weights_only:
            return _as_graph(Quantizer(path.read_bytes(), recipe.dynamic_wi8_afp32()).quantize())
        quantizer = Quantizer(path.read_bytes(), recipe.static_wi8_ai8())
        for edge in ("INPUT", "OUTPUT"):
            quantizer.update_quantization_recipe(".*", edge, algorithm_key="no_quantize")
        # Given them together, it would take the mean of their ranges, and so clip every strong expression.
        each = [quantizer.calibrate({"serving_default": [{"args_0": one}]}, num_threads=1) for one in typical_inputs]
        ranges = {
            name: known | {end: _quantile([one[name][end] for one in each], share) for end, share in _ENDS.items()}
            for name, known in each[0].items()
            if "min" in known
        }
        return _as_graph(quantizer.quantize(each[0] | ranges))


def last_layer(network: PatchNetwork, layout: Layout, *groups: str | tuple[str, float]) -> Dense:
    """Return a network's last layer for some groups of outputs. A group that is given with a factor is scaled by it."""
    named = [(group, 1.0) if isinstance(group, str) else group for group in groups]
    weights, bias = (
        np.concatenate([values.detach().cpu().numpy()[layout.at[name]] * np.float32(factor) for name, factor in named])
        for values in (network.last.weight, network.last.bias)
    )
    return Dense(np.ascontiguousarray(weights.T), bias)


def _as_graph(quantized: Any) -> Graph:
    return Graph(np.frombuffer(bytes(quantized.quantized_model), np.uint8))


def _quantile(values: list[Array], share: float) -> Array:
    return np.asarray(np.quantile(values, share, axis=0), np.float32)
