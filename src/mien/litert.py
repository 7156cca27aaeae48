"""Running a network on LiteRT, on one thread."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ai_edge_litert.interpreter import Interpreter

from mien.arrays import Array

_standard_error_lock = threading.Lock()


class Network(threading.local):
    """A `.tflite` graph. Each thread that uses it gets an interpreter of its own."""

    def __init__(self, graph: bytes) -> None:
        with _standard_error_muted():
            self._interpreter = interpreter = Interpreter(model_content=graph, num_threads=1)
            interpreter.allocate_tensors()
        inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
        self._inputs = [tensor["index"] for tensor in inputs]
        self._outputs = {tensor["name"]: tensor["index"] for tensor in outputs}
        if interpreter.get_signature_list():
            named = interpreter.get_signature_runner().get_output_details()
            self._outputs = {name: tensor["index"] for name, tensor in named.items()}
        self.input_shape = tuple(inputs[0]["shape"].tolist())

    def __call__(self, values: Array) -> dict[str, Array]:
        """The outputs by name, in the graph's order."""
        self._interpreter.set_tensor(self._inputs[0], values)
        self._interpreter.invoke()
        return {name: self._interpreter.get_tensor(index) for name, index in self._outputs.items()}


@contextmanager
def _standard_error_muted() -> Iterator[None]:
    """LiteRT announces its delegate from C++, and has no setting to stop that."""
    with _standard_error_lock, open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        kept = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)
