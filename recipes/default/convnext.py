"""The teachers' network: the first three stages of a pretrained ConvNeXt-Tiny (Liu et al. 2022), with a new head.

The layers are named as in timm, so that its weights load without that library.
"""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

PRETRAINED = "timm/convnext_tiny.fb_in22k"
_CHANNELS, _EMBEDDING_SIZE = 384, 256
_DROPPED_BLOCKS = 0.1  # the share of examples that skip each residual block in training (stochastic depth)


def pretrained_file() -> Path:
    """Return the file of the pretrained weights, which is downloaded from Hugging Face the first time."""
    return Path(hf_hub_download(PRETRAINED, "model.safetensors"))


class _ChannelNorm(nn.LayerNorm):
    """Layer normalisation over the channels of an (n, channels, height, width) grid."""

    def forward(self, grid):
        return super().forward(grid.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class _Block(nn.Module):
    """One residual ConvNeXt block."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(width, 4 * width), "fc2": nn.Linear(4 * width, width)})
        self.gamma = nn.Parameter(torch.ones(width))

    def forward(self, grid):
        mixed = self.mlp.fc2(functional.gelu(self.mlp.fc1(self.norm(self.conv_dw(grid).permute(0, 2, 3, 1)))))
        if self.training:
            mixed = mixed * functional.dropout(mixed.new_ones(len(grid), 1, 1, 1), _DROPPED_BLOCKS)
        return grid + (mixed * self.gamma.to(mixed.dtype)).permute(0, 3, 1, 2)


class ConvNext(nn.Module):
    """Sees both sides of a face at once, and gives `n_outputs` values for each side."""

    def __init__(self, n_outputs: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 96, 4, 4), _ChannelNorm(96, eps=1e-6))
        self.stages = nn.ModuleList()
        for width, depth in ((96, 3), (192, 3), (_CHANNELS, 9)):
            halving = [_ChannelNorm(width // 2, eps=1e-6), nn.Conv2d(width // 2, width, 2, 2)] if width > 96 else []
            blocks = nn.Sequential(*(_Block(width) for _ in range(depth)))
            self.stages.append(nn.ModuleDict({"downsample": nn.Sequential(*halving), "blocks": blocks}))
        pretrained = load_file(pretrained_file())
        self.load_state_dict({name: pretrained[name] for name in self.state_dict()})
        self.sides = nn.Sequential(
            nn.LayerNorm(2 * _CHANNELS), nn.Dropout(0.1), nn.Linear(2 * _CHANNELS, 2 * _EMBEDDING_SIZE), nn.GELU()
        )
        self.last = nn.Linear(_EMBEDDING_SIZE, n_outputs)
        nn.init.zeros_(self.last.weight)

    def embedding(self, views):
        """Return two embeddings for each view, as (2n, 256): the face's right side, then its left.

        `views` are standardised RGB pictures, (n, height, width, 3).
        """
        grid = self.stem(views.permute(0, 3, 1, 2))
        for stage in self.stages:
            grid = stage.blocks(stage.downsample(grid))
        grid = functional.layer_norm(grid.permute(0, 2, 3, 1), [_CHANNELS])
        halves = torch.cat([half.mean(dim=(1, 2)) for half in grid.chunk(2, dim=2)], dim=1)
        return self.sides(halves).reshape(-1, _EMBEDDING_SIZE)

    def boost(self, name: str) -> float:
        """Return the factor on the learning rate for the parameter of this name. The new layers learn faster."""
        return 5 if name.startswith(("sides.", "last.")) else 1
