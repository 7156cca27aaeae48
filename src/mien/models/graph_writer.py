"""Writing an 8-bit network as a `.tflite` file, one operator at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from mien.arrays import Array


class Tensor(NamedTuple):
    """A tensor of the graph. An 8-bit value `n` in it stands for `step * (n - zero)`."""

    number: int
    shape: tuple[int, ...]
    step: float
    zero: int


class GraphWriter:
    """Collects tensors and operators in LiteRT's schema."""

    def __init__(self) -> None:
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._codes: list[Any] = []
        self._buffers = [schema.BufferT()]

    def value(self, shape: tuple[int, ...], step: float = 0, zero: int = 0) -> Tensor:
        """Add a tensor that is computed at run time. It has 8 bits if it has a `step`, and is floating point if not."""
        scaling = schema.QuantizationParametersT(scale=[step], zeroPoint=[zero]) if step else None
        return self._add(shape, "INT8" if step else "FLOAT32", scaling, 0)._replace(step=step, zero=zero)

    def like(self, other: Tensor, shape: tuple[int, ...]) -> Tensor:
        """Add a tensor of this shape, with the step and the zero of another."""
        return self.value(shape, other.step, other.zero)

    def spanning(self, shape: tuple[int, ...], limits: tuple[float, float]) -> Tensor:
        """Add an 8-bit tensor that can hold zero and everything between the two limits."""
        low, high = min(limits[0], 0), max(limits[1], 1e-3)
        step = (high - low) / 255
        return self.value(shape, step, round(-128 - low / step))

    def constant(self, values: Array, steps: Array | None = None, axis: int = 0) -> Tensor:
        """Add stored values. `steps` says what 1 is worth at each index along `axis`."""
        scaling = None
        if steps is not None:
            zeros = np.zeros(len(steps), np.int64)
            scaling = schema.QuantizationParametersT(scale=steps, zeroPoint=zeros, quantizedDimension=axis)
        self._buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return self._add(values.shape, values.dtype.name.upper(), scaling, len(self._buffers) - 1)

    def run(self, operation: str, inputs: Sequence[Tensor], output: Tensor, options: Any = None) -> Tensor:
        """Add one of LiteRT's built-in operators, and return its output."""
        code = getattr(schema.BuiltinOperator, operation)
        self._codes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        operator = schema.OperatorT(len(self._codes) - 1, [tensor.number for tensor in inputs], [output.number])
        if options is not None:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
            operator.builtinOptions = options
        self._operators.append(operator)
        return output

    def packed(self, only_input: Tensor, outputs: Sequence[Tensor]) -> bytes:
        """Return the graph as the bytes of a `.tflite` file."""
        numbers = [output.number for output in outputs]
        graph = schema.SubGraphT(self._tensors, [only_input.number], numbers, self._operators)
        model = schema.ModelT(version=3, operatorCodes=self._codes, subgraphs=[graph], buffers=self._buffers)
        builder = flatbuffers.Builder(sum(len(buffer.data) for buffer in self._buffers[1:]) + 2**18)
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _add(self, shape: tuple[int, ...], kind: str, scaling: Any, buffer: int) -> Tensor:
        number = len(self._tensors)
        self._tensors.append(
            schema.TensorT(list(shape), getattr(schema.TensorType, kind), buffer, str(number), scaling)
        )
        return Tensor(number, shape, 0, 0)
