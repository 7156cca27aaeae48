"""A baseline for results that are drawn or shown frame by frame, and never become a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from mien.arrays import Array
from mien.rest.baseline import Baseline
from mien.results.faces import FrameResult

# How often a live view's rest takes in the latest frames.
_UPDATE_SECONDS = 0.5


def observe(baseline: Baseline, result: FrameResult) -> None:
    baseline.observe(*_rows(result))


def against_rest(baseline: Baseline, result: FrameResult, *, keep_hidden: bool) -> FrameResult:
    """Return the result with the scores, and the expressions, that a table would have."""
    values, schema = baseline.apply(*_rows(result)), result.faces.schema
    top_classes = schema.top_classes(schema.expression, values, keep_hidden=keep_hidden)
    return replace(result, faces=replace(result.faces, values=values, top_classes=top_classes))


def against_rest_so_far(
    baseline: Baseline, results: Iterable[FrameResult], *, keep_hidden: bool
) -> Iterator[tuple[FrameResult, FrameResult]]:
    """Yield each result as it comes, and beside it the same against the rest that the frames up to it show."""
    updated_at = -np.inf
    for result in results:
        observe(baseline, result)
        if result.time - updated_at >= _UPDATE_SECONDS:
            baseline.update()
            updated_at = result.time
        yield result, against_rest(baseline, result, keep_hidden=keep_hidden)


def _rows(result: FrameResult) -> tuple[Array, Array, Array]:
    faces = result.faces
    return np.full(len(faces), round(result.time, 6)), faces.ids, faces.schema.cut_to_decimals(faces.values)
