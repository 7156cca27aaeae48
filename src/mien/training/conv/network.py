"""The network that reads one patch, in PyTorch."""

from __future__ import annotations

import numpy as np
from torch import Tensor, nn

from mien.geometry.patches import EYES, MOUTH_HALVES, MOUTH_REDNESS

EMBEDDING_SIZE = 160
# Which of a face's planes each network reads, as (2, n_planes): for the right patch, and for the left.
PLANES = {"eye": np.c_[EYES], "mouth": np.c_[MOUTH_HALVES, MOUTH_REDNESS]}
# Each stage halves the grid: its channels, and how many residual layers follow.
_STAGES = ((24, 0), (48, 1), (96, 2), (128, 1))


class Convolution(nn.Module):
    """Plain 3x3 layers, which run fastest in 8 bits. One that keeps its input's shape is residual."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.is_residual = stride == 1
        nn.init.constant_(self.norm.weight, 0.3 if self.is_residual else 1)

    def forward(self, values: Tensor) -> Tensor:
        convolved: Tensor = self.norm(self.conv(values))
        return (convolved + values if self.is_residual else convolved).relu()


class PatchNetwork(nn.Module):
    def __init__(self, size: int, n_outputs: int, n_planes: int = 1) -> None:
        super().__init__()
        layers, channels = [], n_planes
        for width, n_residual in _STAGES:
            layers += [Convolution(channels, width, 2), *(Convolution(width, width, 1) for _ in range(n_residual))]
            channels = width
        self.body = nn.Sequential(*layers)
        cells = (size >> len(_STAGES)) ** 2
        self.dense = nn.Sequential(
            nn.Linear(channels * cells, EMBEDDING_SIZE, bias=False), nn.BatchNorm1d(EMBEDDING_SIZE), nn.ReLU()
        )
        self.last = nn.Linear(EMBEDDING_SIZE, n_outputs)

    def embedding(self, patches: Tensor) -> Tensor:
        """Turn (n, n_planes, size, size) standardised patches into (n, 160) embeddings."""
        grid = self.body(patches)
        embedding: Tensor = self.dense(grid.permute(0, 2, 3, 1).flatten(1))
        return embedding
