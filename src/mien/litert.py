"""Running a network on LiteRT, on one thread."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ai_edge_litert.interpreter import Interpreter

from mien.arrays import Array

_standard_error_lock = threading.Lock()


class Network:
    """A network with one input. An instance serves one thread at a time."""

    def __init__(self, flatbuffer: bytes) -> None:
        with _standard_error_muted():
            self._interpreter = Interpreter(model_content=flatbuffer, num_threads=1)
            self._interpreter.allocate_tensors()
        # Calling it gives a view of the input, to be filled in place and let go of before `run`.
        self.input = self._interpreter.tensor(self._interpreter.get_input_details()[0]["index"])
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def run(self) -> list[Array]:
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._outputs]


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
