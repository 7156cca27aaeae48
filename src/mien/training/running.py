"""Running long work on labelled faces in batches and threads, with progress."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pandas as pd
from joblib import cpu_count

from mien.datasets import LabelledFaces
from mien.models.model import Model
from mien.progress import with_progress

T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], items: Sequence[T], *, task: str, jobs: int) -> list[R]:
    """Return `work(item)` for each item, in order. An error or an interrupt drops the items that have not started."""
    threads = ThreadPoolExecutor(jobs or cpu_count())
    try:
        return list(with_progress(threads.map(work, items), task, len(items)))
    finally:
        threads.shutdown(cancel_futures=True)


def score_faces(model: Model, data: LabelledFaces) -> pd.DataFrame:
    """Score labelled faces by the code that an analysis runs. Return a row for each, with hidden scores kept."""
    models, steps = data.models.with_chosen(model), batches(len(data)) or [slice(0)]
    parts = [pd.DataFrame(models.score(data[steps[0]].faces).columns)]
    # The first batch has cut the model's crops, which has a progress bar of its own.
    for rows in with_progress(steps[1:], "Scoring faces", len(steps) - 1):
        parts.append(pd.DataFrame(models.score(data[rows].faces).columns))
    return pd.concat(parts, ignore_index=True)


def batches(length: int, size: int = 256) -> list[slice]:
    """Divide `length` rows into slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
