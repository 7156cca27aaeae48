"""Migrating model format 1, whose network was arrays. It becomes the 8-bit graph that 0.1.0 made of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from mien.arrays import Array
from mien.models.embedding import Graph
from mien.models.face_mesh.grid_expert import INPUT_SHAPE, INPUT_STEP, GridExpert
from mien.models.graph_writer import GraphWriter, Tensor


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


def grid_expert(layers: Sequence[ConvLayer], **others: Any) -> GridExpert:
    """Build a `GridExpert` from the fields that format 1 stored for a `ConvExpert`."""
    return GridExpert(Graph(np.frombuffer(_to_flatbuffer(layers), np.uint8)), **others)


def _to_flatbuffer(layers: Sequence[ConvLayer]) -> bytes:
    """Write the layers as a `.tflite` file. The last one computes in floating point, so its outputs are not coarse."""
    writer = GraphWriter()
    values = [writer.value((1, *INPUT_SHAPE), INPUT_STEP, 0)]
    for layer in layers[:-1]:
        skip = None if layer.skip is None else values[layer.skip]
        values.append(_resized(writer, _convolved(writer, layer, values[layer.source], skip), layer.zoom))
    last, source = layers[-1], values[layers[-1].source]
    features = writer.run("DEQUANTIZE", [source], writer.value(source.shape))
    weights = writer.constant(last.weights * last.weight_steps[:, None, None, None])
    output = writer.value((*source.shape[:3], len(last.bias)))
    writer.run("CONV_2D", [features, weights, writer.constant(last.bias)], output, _convolution(1, relu=False))
    return writer.packed(values[0], [output])


def _convolved(writer: GraphWriter, layer: ConvLayer, source: Tensor, skip: Tensor | None) -> Tensor:
    _, height, width, channels = source.shape
    shape = (1, -(-height // layer.stride), -(-width // layer.stride), len(layer.bias))
    if margin := layer.weights.shape[1] // 2:
        margins = writer.constant(np.array([[0, 0], [margin] * 2, [margin] * 2, [0, 0]], np.int32))
        padded = writer.like(source, (1, height + 2 * margin, width + 2 * margin, channels))
        source = writer.run("PAD", [source, margins], padded)
    bias_steps = layer.weight_steps * np.float32(source.step)
    bias = writer.constant(np.rint(layer.bias / bias_steps).astype(np.int32), bias_steps)
    inputs = [source, writer.constant(layer.weights, layer.weight_steps), bias]
    output = writer.spanning(shape, layer.output_range)
    if skip is None:
        return writer.run("CONV_2D", inputs, output, _convolution(layer.stride, layer.relu))
    convolved = writer.spanning(shape, layer.convolved_range)
    writer.run("CONV_2D", inputs, convolved, _convolution(layer.stride, relu=False))
    return writer.run("ADD", [convolved, skip], output, schema.AddOptionsT(fusedActivationFunction=int(layer.relu)))


def _resized(writer: GraphWriter, source: Tensor, zoom: float) -> Tensor:
    if zoom == 1:
        return source
    _, height, width, channels = source.shape
    size = (int(height * zoom), int(width * zoom))
    output = writer.like(source, (1, *size, channels))
    if zoom < 1:
        pool = schema.Pool2DOptionsT(padding=schema.Padding.VALID, strideW=2, strideH=2, filterWidth=2, filterHeight=2)
        return writer.run("MAX_POOL_2D", [source], output, pool)
    inputs = [source, writer.constant(np.array(size, np.int32))]
    return writer.run("RESIZE_BILINEAR", inputs, output, schema.ResizeBilinearOptionsT(halfPixelCenters=True))


def _convolution(stride: int, relu: bool) -> Any:
    valid = schema.Padding.VALID
    return schema.Conv2DOptionsT(padding=valid, strideW=stride, strideH=stride, fusedActivationFunction=int(relu))
