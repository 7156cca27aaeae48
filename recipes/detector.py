"""Rebuild the face detector, by converting YuNet's published weights to an 8-bit graph. Nothing is trained.

    python -m recipes.detector DATA WEIGHTS

WEIGHTS is `weights/yunet_n.pth` of github.com/ShiqiYu/libfacedetection.train, at commit 0047ac2. GENKI's training
photos in DATA show what range each layer's 8 bits must span. The result replaces the bundled detector.

The graph is written here, not by PyTorch's converter, because the converter's graphs take only one size of picture.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from torch.nn import functional

from mien.arrays import Array
from mien.faces.detector import FILE
from mien.media.images import read_image
from mien.models.graph_writer import GraphWriter, Tensor
from recipes.corpus import read_split

_SIDE = 192
_PHOTOS_ACROSS = (1, 1, 2, 3, 4, 6) * 4  # in each typical picture, so that faces of every size occur
_CLIPPED_SHARE = 1e-5  # of a layer's values, at each end
_LOGIT_LIMIT = 8  # a score is as good as 0 or 1 beyond this


class Layer(NamedTuple):
    """A tensor of the graph, with its (n, channels, height, width) values for the typical pictures."""

    tensor: Tensor
    values: torch.Tensor


class Converter:
    """Runs YuNet's layers on typical pictures in floating point, and writes each as 8-bit operators."""

    def __init__(self, weights: dict[str, torch.Tensor]) -> None:
        self._weights, self._writer = weights, GraphWriter()

    def graph(self, pictures: Array) -> bytes:
        """Return the `.tflite` file, given (n, height, width, 3) typical RGB pictures. See `mien.faces.detector`."""
        values = torch.from_numpy(pictures).permute(0, 3, 1, 2).float()
        pixels = Layer(self._writer.value(_shape(values), step=1, zero=-128), values)
        weights, bias = self._folded("backbone.model0.conv1", "backbone.model0.bn1")
        layer = self._convolved(pixels, weights.flip(1), bias, stride=2, relu=True)  # YuNet takes blue first
        layer = self._unit(layer, "backbone.model0.conv2")
        stages = []
        for number in range(1, 6):
            layer = layer if number == 2 else self._halved(layer)
            layer = self._unit(self._unit(layer, f"backbone.model{number}.conv1"), f"backbone.model{number}.conv2")
            stages.append(layer)
        outputs = []
        for level in (2, 1, 0):
            layer = self._sum(stages[level + 2], self._doubled(layer)) if outputs else layer
            layer = self._unit(layer, f"neck.lateral_convs.{level}")
            outputs.append(self._head(self._unit(layer, f"bbox_head.multi_level_share_convs.{level}.0"), level))
        return self._writer.packed(pixels.tensor, outputs[::-1])

    def _folded(self, name: str, norm: str | None = None) -> tuple[torch.Tensor, torch.Tensor]:
        """Return a convolution's weights and bias, with the batch normalisation after it folded in."""
        weights, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        if norm is None:
            return weights, bias
        gain, shift, mean, variance = (
            self._weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / (variance + 1e-5).sqrt()
        return weights * gain[:, None, None, None], (bias - mean) * gain + shift

    def _unit(self, layer: Layer, name: str) -> Layer:
        pointwise, depthwise = self._folded(f"{name}.conv1"), self._folded(f"{name}.conv2", f"{name}.bn")
        return self._separable(layer, *pointwise, *depthwise, relu=True)

    def _head(self, layer: Layer, level: int) -> Tensor:
        """Join YuNet's four output branches into one."""
        names = [f"bbox_head.multi_level_{branch}.{level}" for branch in ("cls", "obj", "bbox", "kps")]
        branches = [(*self._folded(f"{name}.conv1"), *self._folded(f"{name}.conv2")) for name in names]
        joined = (torch.cat(parts) for parts in zip(*branches, strict=True))
        cells = self._separable(layer, *joined, relu=False).tensor
        return self._writer.run("DEQUANTIZE", [cells], self._writer.value(cells.shape))

    def _separable(self, layer: Layer, *parameters: torch.Tensor, relu: bool) -> Layer:
        """Add a 1x1 convolution and then a depthwise one, given the weights and the bias of each."""
        weights, bias, depthwise_weights, depthwise_bias = parameters
        # The channels between the two differ widely in range. Scaling them alike lets each use all 8 bits.
        ranges = functional.conv2d(layer.values, weights, bias).abs().amax((0, 2, 3)).clamp(min=1e-6)
        between = self._convolved(layer, weights / ranges[:, None, None, None], bias / ranges)
        limits = None if relu else (-_LOGIT_LIMIT, _LOGIT_LIMIT)
        scaled = depthwise_weights * ranges[:, None, None, None]
        return self._convolved(between, scaled, depthwise_bias, relu=relu, limits=limits)

    def _convolved(
        self,
        layer: Layer,
        weights: torch.Tensor,
        bias: torch.Tensor,
        *,
        stride: int = 1,
        relu: bool = False,
        limits: tuple[float, float] | None = None,
    ) -> Layer:
        is_depthwise = weights.shape[1] == 1
        # LiteRT pads a layer with a stride after the picture, and YuNet before it. `mien.faces.detector` allows for it.
        padding = weights.shape[2] - stride
        padded = functional.pad(layer.values, (padding // 2, padding - padding // 2) * 2)
        values = functional.conv2d(padded, weights, bias, stride, groups=len(bias) if is_depthwise else 1)
        output = self._new(values.relu() if relu else values, limits)
        # A channel with hardly any weights must not have so small a step that its bias overflows 32 bits.
        steps = torch.maximum(weights.abs().amax((1, 2, 3)) / 127, bias.abs() / layer.tensor.step / 2**24).clamp(1e-9)
        whole = (weights / steps[:, None, None, None]).round().to(torch.int8)
        bias_steps = steps * layer.tensor.step
        options = {"strideW": stride, "strideH": stride, "fusedActivationFunction": int(relu)}
        if is_depthwise:
            stored = self._writer.constant(whole.permute(1, 2, 3, 0).numpy(), steps.numpy(), axis=3)
            operation, options = "DEPTHWISE_CONV_2D", schema.DepthwiseConv2DOptionsT(depthMultiplier=1, **options)
        else:
            stored = self._writer.constant(whole.permute(0, 2, 3, 1).numpy(), steps.numpy())
            operation, options = "CONV_2D", schema.Conv2DOptionsT(**options)
        stored_bias = self._writer.constant((bias / bias_steps).round().int().numpy(), bias_steps.numpy())
        self._writer.run(operation, [layer.tensor, stored, stored_bias], output.tensor, options)
        return output

    def _halved(self, layer: Layer) -> Layer:
        values = functional.max_pool2d(layer.values, 2)
        options = schema.Pool2DOptionsT(schema.Padding.VALID, strideW=2, strideH=2, filterWidth=2, filterHeight=2)
        output = self._writer.like(layer.tensor, _shape(values))
        return Layer(self._writer.run("MAX_POOL_2D", [layer.tensor], output, options), values)

    def _doubled(self, layer: Layer) -> Layer:
        """Repeat each cell as 2x2. LiteRT's own operator for this needs the size of the result in advance."""
        values = functional.interpolate(layer.values, scale_factor=2)
        copies = self._writer.like(layer.tensor, (*layer.tensor.shape[:3], 4 * layer.tensor.shape[3]))
        self._writer.run("CONCATENATION", [layer.tensor] * 4, copies, schema.ConcatenationOptionsT(axis=3))
        output = self._writer.like(layer.tensor, _shape(values))
        return Layer(self._writer.run("DEPTH_TO_SPACE", [copies], output, schema.DepthToSpaceOptionsT(2)), values)

    def _sum(self, one: Layer, other: Layer) -> Layer:
        output = self._new(one.values + other.values)
        self._writer.run("ADD", [one.tensor, other.tensor], output.tensor, schema.AddOptionsT())
        return output

    def _new(self, values: torch.Tensor, limits: tuple[float, float] | None = None) -> Layer:
        limits = limits or tuple(np.quantile(values.numpy(), [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE]).tolist())
        return Layer(self._writer.spanning(_shape(values), limits), values)


def _shape(values: torch.Tensor) -> tuple[int, ...]:
    """Return the shape that the graph has for one picture's values."""
    return (1, *values.shape[2:], values.shape[1])


def typical_pictures(data: Path) -> Array:
    """Return square RGB pictures, each a grid of GENKI's training photos."""
    names = iter(read_split().query("dataset == 'genki' and split == 'train'").image)

    def photo(side: int) -> Array:
        return cv2.resize(read_image(data / "genki" / next(names)).rgb(), (side, side), interpolation=cv2.INTER_AREA)

    return np.array(
        [np.vstack([np.hstack([photo(_SIDE // n) for _ in range(n)]) for _ in range(n)]) for n in _PHOTOS_ACROSS]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("weights", metavar="WEIGHTS", type=Path)
    given = parser.parse_args()
    weights = torch.load(given.weights, map_location="cpu", weights_only=True)["state_dict"]
    FILE.write_bytes(Converter(weights).graph(typical_pictures(given.data)))


if __name__ == "__main__":
    main()
