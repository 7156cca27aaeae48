"""The network in PyTorch, and its way to and from the 8-bit layers of a `ConvExpert`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.geometry.anatomy import unit_relevance
from mien.geometry.mesh import TRIANGLE_AREAS
from mien.models.conv import AT_POINTS, AT_TRIANGLES, ConvExpert, side_pooling
from mien.models.conv_graph import INPUT_STEP, ConvLayer

# The rarest values are clipped, so that 8 bits are spent on the usual ones.
_CLIPPED_SHARE = 1e-5


class Layer(nn.Module):
    """A trainable `ConvLayer`. With `normalise` it has batch normalisation, which is folded in when it is stored."""

    def __init__(
        self,
        shape: Sequence[int],
        source: int,
        *,
        skip: int | None = None,
        stride: int = 1,
        relu: bool = True,
        zoom: float = 1,
        normalise: bool = True,
    ) -> None:
        """`shape` is inputs, outputs, kernel size."""
        super().__init__()
        inputs, outputs, size = shape
        self.conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=not normalise)
        self.norm = nn.BatchNorm2d(outputs) if normalise else nn.Identity()
        self.source, self.skip, self.stride, self.relu, self.zoom = source, skip, stride, relu, zoom

    @classmethod
    def restored(cls, stored: ConvLayer) -> Layer:
        outputs, size, _, inputs = stored.weights.shape
        wiring = {name: getattr(stored, name) for name in ("skip", "stride", "relu", "zoom")}
        layer = cls((inputs, outputs, size), stored.source, normalise=False, **wiring)
        weights = torch.tensor(stored.weights * stored.weight_steps[:, None, None, None]).permute(0, 3, 1, 2)
        layer.conv.load_state_dict({"weight": weights, "bias": torch.tensor(stored.bias)})
        return layer

    def forward(self, values: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The convolution alone, and the layer's output."""
        output = convolved = self.norm(self.conv(values[self.source]))
        if self.skip is not None:
            output = output + values[self.skip]
        if self.zoom < 1:
            output = functional.max_pool2d(output, 2)
        if self.relu:
            output = functional.relu(output, inplace=self.training)
        if self.zoom > 1:
            output = functional.interpolate(output, scale_factor=2, mode="bilinear")
        return convolved, output

    def stored(self, convolved: Tensor, output: Tensor) -> ConvLayer:
        """This layer in 8 bits, given what it computed for typical faces."""
        conv = nn.utils.fuse_conv_bn_eval(self.conv, self.norm) if isinstance(self.norm, nn.BatchNorm2d) else self.conv
        assert conv.bias is not None
        weights, bias = conv.weight.detach().permute(0, 2, 3, 1).numpy(), conv.bias.detach().numpy().copy()
        # The floor keeps the bias of a channel that training has switched off within 32 bits.
        steps = np.maximum(np.abs(weights).max(axis=(1, 2, 3)) / 127, 1e-5)
        rounded = np.ascontiguousarray(np.rint(weights / steps[:, None, None, None]), np.int8)
        wiring = (self.source, self.skip, self.stride, self.relu, self.zoom)
        return ConvLayer(rounded, steps, bias, *wiring, _usual_range(convolved), _usual_range(output))


def _usual_range(values: Tensor) -> tuple[float, float]:
    low, high = np.quantile(values.numpy().ravel(order="K"), [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE])
    return float(low), float(high)


class Outputs(NamedTuple):
    """Logits."""

    visibility: Tensor  # (n, 49)
    leps: Tensor  # (n, 79, n_classes)
    sides: Tensor  # (n, n_units, 2)


class ExpertNetwork(nn.Module):
    def __init__(self, body: Sequence[Layer], classes: Sequence[str], units: Sequence[str]) -> None:
        super().__init__()
        self.classes, self.units = tuple(classes), tuple(units)
        shape = (body[-1].conv.out_channels, 1 + len(classes) + len(units), 1)
        self.layers = [*body, Layer(shape, len(body), relu=False, normalise=False)]
        self._registered = nn.ModuleList(self.layers)
        # The square root gives the small triangles of the eyes and lips a say beside the cheeks.
        self.log_triangle_weights = nn.Parameter(torch.tensor(TRIANGLE_AREAS, dtype=torch.float32).log() / 2)
        self._relevance = unit_relevance(units)
        self._pooling = torch.tensor(side_pooling(self._relevance))

    @classmethod
    def from_expert(cls, expert: ConvExpert, classes: Sequence[str], units: Sequence[str]) -> ExpertNetwork:
        """`expert` with other outputs. Those that it already has start as they are."""
        *body, old_head = (Layer.restored(layer) for layer in expert.layers)
        network = cls(body, classes, units)
        known = {name: row for row, name in enumerate(("", *expert.classes, *expert.units))}
        with torch.no_grad():
            network.log_triangle_weights[:] = torch.tensor(expert.triangle_weights).log()
            for new, old in zip(network.layers[-1].parameters(), old_head.parameters(), strict=True):
                for row, name in enumerate(("", *classes, *units)):
                    new[row] = old[known[name]] if name in known else 0
        return network

    def _activations(self, inputs: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        values = [inputs.permute(0, 3, 1, 2) * INPUT_STEP]
        for layer in self.layers:
            convolved, output = layer(values)
            values.append(output)
            yield convolved, output

    def forward(self, inputs: Tensor) -> Outputs:
        """`inputs` is (n, 40, 40, 4) int8, from `network_input`."""
        # Without hardware for bfloat16 it is far slower than float32.
        is_fast = inputs.is_cuda or torch.cpu._is_avx512_bf16_supported()
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=is_fast):
            *_, (_, output) = self._activations(inputs)
        visibility, classes, units = torch.split(output.float().flatten(2), [1, len(self.classes), len(self.units)], 1)
        return Outputs(
            visibility[:, 0] @ visibility.new_tensor(AT_POINTS.T),
            (classes @ classes.new_tensor(AT_TRIANGLES.T)).transpose(1, 2),
            torch.einsum("nug,usg->nus", units, self._pooling.to(units.device)),
        )

    def to_expert(self, typical_inputs: Tensor) -> ConvExpert:
        self.cpu().eval()
        with torch.no_grad():
            activations = self._activations(typical_inputs)
            layers = tuple(layer.stored(*values) for layer, values in zip(self.layers, activations, strict=True))
            weights = self.log_triangle_weights.softmax(0).numpy()
        return ConvExpert(layers, self.classes, weights, self.units, self._relevance)
