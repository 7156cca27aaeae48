"""Migrating model format 1, whose network was arrays. It becomes the 8-bit graph that 0.1.0 made of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from mien.arrays import Array
from mien.models.embedding import Graph
from mien.models.face_mesh.grid_expert import INPUT_SHAPE, INPUT_STEP, GridExpert


@dataclass(frozen=True, eq=False)
class ConvLayer:
    """`relu(convolve(source) + skip)`, then resized. Value 0 is the network's input, and value i is layer i - 1's."""

    weights: Array  # (outputs, size, size, inputs) int8
    weight_steps: Array  # (outputs,) float32: what 1 is worth in each output's weights
    bias: Array  # (outputs,) float32
    source: int
    skip: int | None
    stride: int
    relu: bool
    zoom: float  # 0.5 takes the maximum of each 2x2 block, 2 interpolates
    convolved_range: tuple[float, float]  # the values that 8 bits must span, before the skip is added
    output_range: tuple[float, float]

    def __post_init__(self) -> None:
        if self.weights.ndim != 4 or not self.weights.shape[:1] == self.weight_steps.shape == self.bias.shape:
            raise ValueError("a layer's weights and bias do not match")


class _Tensor(NamedTuple):
    number: int
    shape: tuple[int, ...]
    step: float
    zero: int


def grid_expert(layers: Sequence[ConvLayer], **others: Any) -> GridExpert:
    """Build a `GridExpert` from the fields that format 1 stored for a `ConvExpert`."""
    return GridExpert(Graph(np.frombuffer(_to_flatbuffer(layers), np.uint8)), **others)


def _to_flatbuffer(layers: Sequence[ConvLayer]) -> bytes:
    """Write the layers as a `.tflite` file. The last one computes in floating point, so its outputs are not coarse."""
    program = _Program()
    values = [program.value((1, *INPUT_SHAPE), INPUT_STEP, 0)]
    for layer in layers[:-1]:
        skip = None if layer.skip is None else values[layer.skip]
        values.append(_resized(program, _convolved(program, layer, values[layer.source], skip), layer.zoom))
    last, source = layers[-1], values[layers[-1].source]
    features = program.run("DEQUANTIZE", [source], program.value(source.shape))
    weights = program.constant(last.weights * last.weight_steps[:, None, None, None])
    output = program.value((*source.shape[:3], len(last.bias)))
    program.run("CONV_2D", [features, weights, program.constant(last.bias)], output, _convolution(1, relu=False))
    return program.packed(values[0], output)


def _convolved(program: _Program, layer: ConvLayer, source: _Tensor, skip: _Tensor | None) -> _Tensor:
    _, height, width, channels = source.shape
    shape = (1, -(-height // layer.stride), -(-width // layer.stride), len(layer.bias))
    if margin := layer.weights.shape[1] // 2:
        margins = program.constant(np.array([[0, 0], [margin] * 2, [margin] * 2, [0, 0]], np.int32))
        padded = program.like(source, (1, height + 2 * margin, width + 2 * margin, channels))
        source = program.run("PAD", [source, margins], padded)
    bias_steps = layer.weight_steps * np.float32(source.step)
    bias = program.constant(np.rint(layer.bias / bias_steps).astype(np.int32), bias_steps)
    inputs = [source, program.constant(layer.weights, layer.weight_steps), bias]
    output = program.spanning(shape, layer.output_range)
    if skip is None:
        return program.run("CONV_2D", inputs, output, _convolution(layer.stride, layer.relu))
    convolved = program.spanning(shape, layer.convolved_range)
    program.run("CONV_2D", inputs, convolved, _convolution(layer.stride, relu=False))
    return program.run("ADD", [convolved, skip], output, schema.AddOptionsT(fusedActivationFunction=int(layer.relu)))


def _resized(program: _Program, source: _Tensor, zoom: float) -> _Tensor:
    if zoom == 1:
        return source
    _, height, width, channels = source.shape
    size = (int(height * zoom), int(width * zoom))
    output = program.like(source, (1, *size, channels))
    if zoom < 1:
        pool = schema.Pool2DOptionsT(padding=schema.Padding.VALID, strideW=2, strideH=2, filterWidth=2, filterHeight=2)
        return program.run("MAX_POOL_2D", [source], output, pool)
    inputs = [source, program.constant(np.array(size, np.int32))]
    return program.run("RESIZE_BILINEAR", inputs, output, schema.ResizeBilinearOptionsT(halfPixelCenters=True))


def _convolution(stride: int, relu: bool) -> Any:
    valid = schema.Padding.VALID
    return schema.Conv2DOptionsT(padding=valid, strideW=stride, strideH=stride, fusedActivationFunction=int(relu))


class _Program:
    """Tensors and operators in LiteRT's schema."""

    def __init__(self) -> None:
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._codes: list[Any] = []
        self._buffers = [schema.BufferT()]

    def value(self, shape: tuple[int, ...], step: float = 0, zero: int = 0) -> _Tensor:
        """8-bit with a `step`, and floating point without."""
        scaling = schema.QuantizationParametersT(scale=[step], zeroPoint=[zero]) if step else None
        return self._add(shape, "INT8" if step else "FLOAT32", scaling, 0)._replace(step=step, zero=zero)

    def like(self, other: _Tensor, shape: tuple[int, ...]) -> _Tensor:
        return self.value(shape, other.step, other.zero)

    def spanning(self, shape: tuple[int, ...], limits: tuple[float, float]) -> _Tensor:
        low, high = min(limits[0], 0), max(limits[1], 1e-3)
        step = (high - low) / 255
        return self.value(shape, step, round(-128 - low / step))

    def constant(self, values: Array, steps: Array | None = None) -> _Tensor:
        scaling = None
        if steps is not None:
            scaling = schema.QuantizationParametersT(scale=steps, zeroPoint=np.zeros(len(steps), np.int64))
        self._buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return self._add(values.shape, values.dtype.name.upper(), scaling, len(self._buffers) - 1)

    def run(self, operation: str, inputs: Sequence[_Tensor], output: _Tensor, options: Any = None) -> _Tensor:
        code = getattr(schema.BuiltinOperator, operation)
        self._codes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        operator = schema.OperatorT(len(self._codes) - 1, [tensor.number for tensor in inputs], [output.number])
        if options is not None:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
            operator.builtinOptions = options
        self._operators.append(operator)
        return output

    def packed(self, first: _Tensor, last: _Tensor) -> bytes:
        graph = schema.SubGraphT(self._tensors, [first.number], [last.number], self._operators)
        model = schema.ModelT(version=3, operatorCodes=self._codes, subgraphs=[graph], buffers=self._buffers)
        builder = flatbuffers.Builder(sum(len(buffer.data) for buffer in self._buffers[1:]) + 2**18)
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _add(self, shape: tuple[int, ...], kind: str, scaling: Any, buffer: int) -> _Tensor:
        number = len(self._tensors)
        self._tensors.append(
            schema.TensorT(list(shape), getattr(schema.TensorType, kind), buffer, str(number), scaling)
        )
        return _Tensor(number, shape, 0, 0)
