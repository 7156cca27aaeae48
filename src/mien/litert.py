"""Running a network on LiteRT, on one thread."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ai_edge_litert.interpreter import Interpreter

from mien.arrays import Array

_STANDARD_OUTPUT, _STANDARD_ERROR = 1, 2
_silencing = threading.RLock()


class Network(threading.local):
    """A `.tflite` graph with one input. Each thread that uses it gets an interpreter of its own."""

    def __init__(self, graph: bytes) -> None:
        with silenced([_STANDARD_ERROR]):
            self._interpreter = interpreter = Interpreter(model_content=graph, num_threads=1)
            interpreter.allocate_tensors()
        (only_input,), outputs = interpreter.get_input_details(), interpreter.get_output_details()
        self._input = only_input["index"]
        self._outputs = {tensor["name"]: tensor["index"] for tensor in outputs}
        if interpreter.get_signature_list():
            named = interpreter.get_signature_runner().get_output_details()
            self._outputs = {name: tensor["index"] for name, tensor in named.items()}
        self.input_shape = tuple(only_input["shape"].tolist())

    def __call__(self, values: Array) -> dict[str, Array]:
        """Run the graph on one input, and return its outputs by name, in the graph's order."""
        if values.shape != self.input_shape:  # only a graph of convolutions can take another shape
            self._interpreter.resize_tensor_input(self._input, values.shape)
            self._interpreter.allocate_tensors()
            self.input_shape = values.shape
        self._interpreter.set_tensor(self._input, values)
        self._interpreter.invoke()
        return {name: self._interpreter.get_tensor(index) for name, index in self._outputs.items()}


@contextmanager
def silenced(descriptors: Sequence[int] = (_STANDARD_OUTPUT, _STANDARD_ERROR)) -> Iterator[None]:
    """Discard what is written to these file descriptors.

    LiteRT announces what it does from C++, and has no setting to stop that.
    """
    with _silencing, open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        kept = [os.dup(descriptor) for descriptor in descriptors]
        for descriptor in descriptors:
            os.dup2(nowhere.fileno(), descriptor)
        try:
            yield
        finally:
            for descriptor, copy in zip(descriptors, kept, strict=True):
                os.dup2(copy, descriptor)
                os.close(copy)
