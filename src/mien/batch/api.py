"""`mien.analyze`: anything that shows faces, to a DataFrame."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import length_hint
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from PIL.Image import Image

from mien.batch.inputs import find_inputs, inputs_as_they_come
from mien.batch.run import Batch
from mien.files import AnyPath
from mien.media.picture import Picture
from mien.pipeline.settings import Settings
from mien.progress import progress_bar
from mien.rest.choice import AUTO, TypedBaseline, as_setting
from mien.tables.records import Job, Outcome, record_of
from mien.tables.rests import rest_attrs

if TYPE_CHECKING:
    import pandas as pd

    from mien.pipeline.analyzer import Source

_SOURCES = (str, os.PathLike, np.ndarray, Image, Picture)


class InputWarning(UserWarning):
    """An input was unreadable or cut short, or lacks what was asked of it. The other inputs' rows are unaffected."""


def analyze(
    inputs: Source | Iterable[Source],
    model: AnyPath = "default",
    *,
    baseline: TypedBaseline = AUTO,
    format: str = "mien",
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> pd.DataFrame:
    """Analyse photos and videos, and return a DataFrame with a row for each face in each frame.

    A frame with no face gets one row too. A file that cannot be read gets an `unreadable` row and an `InputWarning`.

    Args:
        inputs: The path of an image, a video or a folder, an RGB array or a PIL image, or any number of them.
        model: "default", "large", "forest", or the path of a model file.
        baseline: What each person's face at rest is. "auto" finds it in each video, and leaves photos as they are. It
            may also be a start and an end in seconds, or the path of a photo, video or folder of that person at rest.
            None gives each frame's own scores.
        format: Whose columns to give: "mien", "openface" or "py-feat".
        jobs: The number of cores to use. By default, all are used.
        scheduler: The address of a Dask scheduler, to run on a cluster.
        progress: Whether to show a progress bar.
        **settings: `cropped`, `landmarks`, `keep_hidden`, `mirrored`, `largest`, `area`, `start`, `end` and `fps`,
            which mean the same as the options of `mien analyze`.
    """
    from mien.tables.reading import to_pandas

    job = Job(Settings(model, **settings), format).with_baseline(baseline)
    sources = _each_of(inputs)
    named: list[Source] = []
    for source in sources:
        named.append(source)
        if not isinstance(source, str | os.PathLike):
            break
    tables: list[pa.Table] = []
    with progress_bar("Analysing", shown=progress) as advance:
        batch = Batch(job, jobs, scheduler, advance, _raise_faults)
        if len(paths := [name for name in named if isinstance(name, str | os.PathLike)]) == len(named):
            batch.to_stream(find_inputs(paths), tables.append)
        else:
            count = length_hint(inputs) if _is_many(inputs) else 1
            in_memory = inputs_as_they_come(chain(named, sources), numbered=count != 1)
            batch.from_memory(in_memory, count, tables.append)
    for outcome in batch.outcomes:
        for message in filter(None, (outcome.problem, outcome.warning)):
            warnings.warn(message, InputWarning, stacklevel=2)
    table = to_pandas(pa.concat_tables(tables))
    if job.format == "mien":
        table.attrs |= rest_attrs(record_of({"settings": {"baseline": as_setting(job.baseline)}}, batch.outcomes))
    return table


def _each_of(inputs: Any) -> Iterator[Source]:
    for source in inputs if _is_many(inputs) else [inputs]:
        if not isinstance(source, _SOURCES):
            raise TypeError(f"an input must be a path, an RGB array or a PIL image, got {type(source).__name__}")
        yield source


def _is_many(inputs: Any) -> bool:
    if isinstance(inputs, np.ndarray):
        return inputs.ndim == 4 or inputs.dtype.kind in "OU"
    return isinstance(inputs, Iterable) and not isinstance(inputs, (*_SOURCES, bytes))


def _raise_faults(outcome: Outcome) -> None:
    if outcome.fault:
        raise outcome.fault
