"""Running a batch's parts in local processes or on a Dask cluster, and carrying on when a worker dies.

loky and psutil are imported only when workers are started: that takes 3% of a run on one photo, which starts none.
"""

from __future__ import annotations

import logging
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, TypeAlias

from mien.errors import MienError, UsageError
from mien.wording import print_message

if TYPE_CHECKING:
    from mien.batch.parts import Part
    from mien.batch.worker import Done

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_CONNECT_SECONDS = 15
_WAKE_SECONDS = 0.25

# A function that has a part performed elsewhere, and the error that its futures raise when a worker dies.
_Pool: TypeAlias = "tuple[Callable[[Callable[[Part], Done], Part], Future[Done]], type[Exception]]"


def run_parts(
    perform: Callable[[Part], Done],
    parts: Sequence[Part],
    workers: int | str,
    waiting: Callable[[], None],
    perform_here: Callable[[Part], Done] | None = None,
) -> Generator[tuple[Part, Done | None]]:
    """Yield each part with its result, as they finish. The result is None for an input that keeps killing workers.

    `workers` is a number of processes, or a scheduler's address. `waiting` is called regularly while no result comes.
    With `perform_here`, this process is one of that number, and takes the next part whenever it would otherwise wait.
    """
    while parts:
        unfinished = dict(enumerate(parts))
        elsewhere = 0 if isinstance(workers, str) else workers - bool(perform_here)
        with _cluster(workers) if isinstance(workers, str) else _processes(elsewhere) as (submit, worker_died):
            ended: SimpleQueue[Future[Done]] = SimpleQueue()
            futures = {}
            with suppress(worker_died):
                for number, part in enumerate(parts):
                    futures[future := submit(perform, part)] = number
                    future.add_done_callback(ended.put)
            while futures:
                if perform_here and ended.empty():
                    any(future.cancel() for future in islice(futures, elsewhere, None))  # the first that has not begun
                try:
                    number = futures.pop(future := ended.get(timeout=_WAKE_SECONDS))
                except Empty:
                    waiting()
                    continue
                with suppress(worker_died):
                    done = perform_here(parts[number]) if perform_here and future.cancelled() else future.result()
                    yield unfinished.pop(number), done
        # On a cluster, only the parts that kill workers fail, after Dask's own retries. Locally, one dead worker fails
        # every unfinished part. The first of those were running, and are tried again, an input at a time, on half as
        # many workers. That also helps if memory ran out.
        lost = list(unfinished.values())
        running, fewer = (len(lost), workers) if isinstance(workers, str) else (workers, max(workers // 2, 1))
        suspects, parts, perform_here = lost[:running], lost[running:], None  # what killed a worker must not run here
        fatal = [part for part in suspects if len(part.inputs) == 1 and fewer == workers]
        yield from ((part, None) for part in fatal)
        singles = [single for part in suspects if part not in fatal for single in part.split()]
        yield from run_parts(perform, singles, fewer, waiting)


def usable_cores() -> int:
    """Return how many cores this process may use, within a container's or a batch system's share."""
    from loky import cpu_count

    return int(cpu_count())


@contextmanager
def _processes(count: int) -> Iterator[_Pool]:
    """Yield a pool of local processes. A part can be cancelled until a process is free for it."""
    # Unlike the standard pool, loky does not run the user's script again in each worker.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(count, initializer=_start_worker, initargs=(os.getpid(),), env=ONE_THREAD)
    # The pool itself would take several parts ahead for each process, so a thread hands them over one at a time.
    feeders = ThreadPoolExecutor(count)
    try:
        if hasattr(signal, "pthread_sigmask"):
            # The first task starts the processes, which inherit this. So Ctrl-C prints nothing even while they start.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            try:
                pool.submit(int)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, before)
        yield partial(feeders.submit, lambda *task: pool.submit(*task).result()), BrokenExecutor
    finally:
        feeders.shutdown(wait=False, cancel_futures=True)
        pool.shutdown(kill_workers=True)


@contextmanager
def _cluster(address: str) -> Iterator[_Pool]:
    """Yield a pool on a Dask cluster."""
    try:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise UsageError('a scheduler needs Dask: in the folder of mien, pip install ".[cluster]"') from None
    with _silenced("distributed"), _silenced("distributed.client"):
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise MienError(f"{address}: no Dask scheduler answers there ({error})") from error
        try:
            with client:
                if not client.nthreads():  # type: ignore[no-untyped-call]
                    print_message(f"{address}: has no workers yet; waiting for them")
                yield client.get_executor(pure=False).submit, KilledWorker  # type: ignore[no-untyped-call]
        except (CancelledError, ClosedClientError, CommClosedError):
            raise MienError("the scheduler went away, or cancelled the work; run the command again") from None


@contextmanager
def _silenced(logger_name: str) -> Iterator[None]:
    """Dask logs a traceback for each lost connection, where mien reports the cause in one line."""
    logger = logging.getLogger(logger_name)
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent process, and end this one if the parent is killed."""
    import psutil

    def end_with_the_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_the_parent, daemon=True).start()
