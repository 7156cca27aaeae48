"""Keeping NumPy's matrix products on one thread while faces are scored.

The products are too small to gain from threads, and after each one the threads spin on every core for a while.
"""

import threading
from contextlib import ExitStack
from functools import cache
from typing import Any


class _OneThread:
    """A `with` block that several threads may be in at once. The process's own limit returns when the last leaves."""

    def __init__(self) -> None:
        self._lock, self._inside, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit.enter_context(_libraries().limit(limits=1))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.close()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController  # loading it takes 4% of a run on one photo

    return ThreadpoolController().select(user_api="blas")


ONE_BLAS_THREAD = _OneThread()
