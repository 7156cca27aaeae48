"""`mien.analyze`: anything that shows faces, to a DataFrame."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from mien.batch.inputs import find_inputs
from mien.batch.job import Job, Outcome
from mien.batch.run import Batch
from mien.pipeline.settings import Settings
from mien.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd

    from mien.pipeline.analyzer import Source


class InputWarning(UserWarning):
    """An input was unreadable or cut short, or lacks what was asked of it. The other inputs' rows are unaffected."""


def analyze(
    inputs: Source | Iterable[Source],
    model: str | os.PathLike[str] = "default",
    *,
    baseline: tuple[float, float] | None = None,
    format: str = "mien",
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> pd.DataFrame:
    """One row for each face of each frame, and one for each frame with no face.

    `inputs` is an image, a video, a folder, an RGB array or a PIL image, or any number of them. `settings` are
    `cropped`, `landmarks`, `keep_hidden`, `mirrored`, `largest`, `area`, `start`, `end` and `fps`. `baseline` is the
    seconds between which each face is at rest. `jobs` is the number of cores, all by default, and `scheduler` is the
    address of a Dask scheduler. An unreadable file gets an `unreadable` row and an `InputWarning`.
    """
    from mien.tables.reading import to_pandas

    job = Job(Settings(model, **settings), format, baseline)
    tables: list[pa.Table] = []
    with progress_bar("Analysing", shown=progress) as advance:
        batch = Batch(job, find_inputs(_listed(inputs)), jobs, scheduler, advance, _raise_faults)
        batch.to_stream(tables.append)
    for outcome in batch.outcomes:
        for message in filter(None, (outcome.problem, outcome.warning)):
            warnings.warn(message, InputWarning, stacklevel=2)
    return to_pandas(pa.concat_tables(tables))


def _listed(inputs: Any) -> list[Source]:
    from PIL.Image import Image

    from mien.media.picture import Picture

    kinds = (str, os.PathLike, np.ndarray, Image, Picture)
    is_stack = isinstance(inputs, np.ndarray) and (inputs.ndim == 4 or inputs.dtype.kind in "OU")
    is_many = is_stack or (isinstance(inputs, Iterable) and not isinstance(inputs, (*kinds, bytes)))
    sources = list(inputs) if is_many else [inputs]
    for source in sources:
        if not isinstance(source, kinds):
            raise TypeError(f"an input must be a path, an RGB array or a PIL image, got {type(source).__name__}")
    return sources


def _raise_faults(outcome: Outcome) -> None:
    if outcome.fault:
        raise outcome.fault
