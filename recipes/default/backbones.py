"""The teachers: the first three stages of two pretrained networks, for grey patches."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional


class Teacher(nn.Module):
    """`features` gives a channels-last grid, which is narrowed and flattened, as where a thing lies matters."""

    PRETRAINED: str
    CHANNELS: int

    def __init__(self, size: int, n_outputs: int) -> None:
        super().__init__()
        pretrained = load_file(hf_hub_download(self.PRETRAINED, "model.safetensors"))
        self.build()
        self.load_state_dict({name: self.adapted(name, pretrained[name]) for name in self.state_dict()})
        self.narrow = nn.Sequential(nn.LayerNorm(self.CHANNELS), nn.Linear(self.CHANNELS, 64), nn.GELU())
        self.last = nn.Sequential(nn.Dropout(0.2), nn.Linear(64 * (size // 16) ** 2 + self.CHANNELS, n_outputs))
        nn.init.zeros_(self.last[1].weight)

    def adapted(self, name, weights):
        return weights.sum(dim=1, keepdim=True) if weights.ndim == 4 and weights.shape[1] == 3 else weights

    def embedding(self, patches):
        grid = self.features(patches[..., None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return torch.cat([self.narrow(grid).flatten(1), self.narrow[0](grid).mean(dim=(1, 2))], dim=1)


class _ChannelNorm(nn.LayerNorm):
    def forward(self, grid):
        return super().forward(grid.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class _ConvNextBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(width, width, 7, padding=3, groups=width)
        # Their gradient costs more than the rest of the block, and they suit faces as they are.
        self.conv_dw.requires_grad_(False)
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(width, 4 * width), "fc2": nn.Linear(4 * width, width)})
        self.gamma = nn.Parameter(torch.ones(width))

    def forward(self, grid):
        mixed = self.mlp.fc2(functional.gelu(self.mlp.fc1(self.norm(self.conv_dw(grid).permute(0, 2, 3, 1)))))
        return grid + (mixed * self.gamma.to(mixed.dtype)).permute(0, 3, 1, 2)


class ConvNext(Teacher):
    PRETRAINED, CHANNELS = "timm/convnext_tiny.fb_in22k", 384

    def build(self) -> None:
        self.stem = nn.Sequential(nn.Conv2d(1, 96, 4, 4), _ChannelNorm(96, eps=1e-6))
        self.stages = nn.ModuleList()
        for width, depth in ((96, 3), (192, 3), (384, 9)):
            halving = [_ChannelNorm(width // 2, eps=1e-6), nn.Conv2d(width // 2, width, 2, 2)] if width > 96 else []
            blocks = nn.Sequential(*(_ConvNextBlock(width) for _ in range(depth)))
            self.stages.append(nn.ModuleDict({"downsample": nn.Sequential(*halving), "blocks": blocks}))
        for frozen in (self.stem, self.stages[0]):
            frozen.requires_grad_(False)

    def features(self, grid):
        grid = self.stem(grid)
        for stage in self.stages:
            grid = stage.blocks(stage.downsample(grid))
        return grid


class _ResNetBlock(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(inputs, width, 3, width // inputs, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        halving = [nn.Conv2d(inputs, width, 1, 2, bias=False), nn.BatchNorm2d(width)] if width > inputs else []
        self.downsample = nn.Sequential(*halving)

    def forward(self, grid):
        return (self.downsample(grid) + self.bn2(self.conv2(self.bn1(self.conv1(grid)).relu()))).relu()


class ResNet(Teacher):
    PRETRAINED, CHANNELS = "timm/resnet18.a1_in1k", 256

    def build(self) -> None:
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(_ResNetBlock(inputs, width), _ResNetBlock(width, width))
            for inputs, width in ((64, 64), (64, 128), (128, 256))
        )
        for frozen in (self.conv1, self.bn1):
            frozen.requires_grad_(False)

    def features(self, grid):
        grid = functional.max_pool2d(self.bn1(self.conv1(grid)), 3, 2, 1).relu()
        return self.layer3(self.layer2(self.layer1(grid)))
