"""Running long work in threads, with progress."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import cpu_count

from mien.progress import with_progress

T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], items: Sequence[T], *, task: str, jobs: int) -> list[R]:
    """`work` on each item, in order. An error or an interrupt drops the items that have not started."""
    threads = ThreadPoolExecutor(jobs or cpu_count())
    try:
        return list(with_progress(threads.map(work, items), task, len(items)))
    finally:
        threads.shutdown(cancel_futures=True)


def batches(length: int, size: int = 256) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
