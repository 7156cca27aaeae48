"""Where tasks run: in processes on this machine, or on a Dask cluster. Both are `concurrent.futures` executors."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from mien.errors import MienError, UsageError
from mien.wording import say

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_CONNECT_SECONDS = 15


class Workers(NamedTuple):
    executor: Executor
    died: type[Exception]  # what a task raises when its worker was lost


def usable_cores() -> int:
    """The cores that this process may use, within a container's or a batch system's share."""
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    pool = _LocalPool(count)
    try:
        yield Workers(pool, BrokenExecutor)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UsageError('a scheduler needs Dask: in the folder of mien, pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise MienError(f"{address}: no Dask scheduler answers there ({error})") from error
    with client:
        if not client.nthreads():  # type: ignore[no-untyped-call]
            say(f"{address}: has no workers yet; waiting for them")
        yield Workers(client.get_executor(pure=False), KilledWorker)  # type: ignore[no-untyped-call]


class _LocalPool(ThreadPoolExecutor):
    """Each thread drives a process of its own. In a shared pool, one death would fail every task in progress."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._processes: dict[int, Executor] = {}

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._in_a_process, fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        for process in self._processes.values():
            process.shutdown(wait=False)

    def _in_a_process(self, fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        # Unlike the standard pool, loky does not run the user's script again in each worker.
        from joblib.externals.loky import ProcessPoolExecutor

        thread = threading.get_ident()
        if thread not in self._processes:
            if hasattr(signal, "pthread_sigmask"):
                # The process inherits this, so Ctrl-C prints no traceback even while it is starting.
                signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            self._processes[thread] = ProcessPoolExecutor(
                1, initializer=_start, initargs=(os.getpid(),), env=ONE_THREAD
            )
        try:
            return self._processes[thread].submit(fn, *args, **kwargs).result()
        except BrokenExecutor:
            self._processes.pop(thread).shutdown(wait=False)
            raise


def _start(parent: int) -> None:
    import psutil

    def end_with_the_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_the_parent, daemon=True).start()
