"""From the pipeline's results to an Arrow table."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.json import ParseOptions, ReadOptions, read_json

from mien.arrays import Array
from mien.results.schema import LOUDNESS, Schema
from mien.tables.columns import NUMBER_TYPES, PARQUET_KEY, as_attrs, table_columns
from mien.wording import as_text

if TYPE_CHECKING:
    from mien.results.faces import FrameResult


NOBODY = -1  # in place of an id, in the row of a frame with no face
# Takes the times of a video's frames, and gives the loudness of its sound at each.
LoudnessAt = Callable[[Array], Array]


class StoredFaces(NamedTuple):
    """What a table takes from one frame's `Faces`."""

    ids: Array
    expressions: list[str | None]
    values: Array


class StoredFrame(NamedTuple):
    """What a table takes from a `FrameResult`. Another process can leave this much in a file."""

    source: str
    frame: int
    time: float
    size: tuple[int, int]
    faces: StoredFaces


ScoredFrame: TypeAlias = "FrameResult | StoredFrame"


class Rows(NamedTuple):
    """Some rows of a results table, as arrays."""

    sources: list[str]
    frames: Array  # (n,); -1 for an input that was unreadable
    times: Array  # (n,) seconds; NaN for a still
    faces: Array  # (n,) ids, or `NOBODY`
    expressions: list[str | None] | None  # None names them afresh from the scores
    values: Array  # (n, len(schema.columns)) float32, already cut to the table's decimals


class TableBuilder:
    """Collects a row for each face of each frame, and one for each frame with none. It keeps no picture."""

    def __init__(self, schema: Schema, *, keep_hidden: bool = False) -> None:
        self._schema, self._keep_hidden = schema, keep_hidden
        self._metadata = {PARQUET_KEY: json.dumps(as_attrs(schema.with_loudness()))}
        self._no_face = NOBODY, None, np.full(len(schema.columns), np.nan, np.float32)
        self._rows: list[tuple[Any, ...]] = []  # each has the fields of `Rows`

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, result: ScoredFrame) -> None:
        where, faces = (result.source, result.frame, round(result.time, 6)), result.faces
        each = zip(faces.ids.tolist(), faces.expressions, faces.values, strict=True)
        self._rows += [(*where, *face) for face in each] or [(*where, *self._no_face)]

    def add_unreadable(self, source: str) -> None:
        self._rows.append((source, -1, math.nan, *self._no_face))

    def take(self, loudness_at: LoudnessAt | None = None) -> pa.Table:
        """Return the rows held as a table, and forget them."""
        return self.as_table(self.take_rows(), loudness_at)

    def take_rows(self) -> Rows:
        """Return the rows held as arrays, and forget them."""
        rows, self._rows = self._rows, []
        sources, frames, times, faces, expressions, values = ([row[field] for row in rows] for field in range(6))
        scores = np.array(values, np.float32).reshape(-1, len(self._schema.columns))
        numbers = np.array(frames, int), np.array(times, float), np.array(faces, int)
        return Rows(sources, *numbers, expressions, self._schema.cut_to_decimals(scores))

    def as_table(self, rows: Rows, loudness_at: LoudnessAt | None = None) -> pa.Table:
        """Return the rows with nulls for what is empty. A thousand rows cost about as much as one.

        `loudness_at` is for rows that are all of one video. Without it, the loudness is empty.
        """
        schema, frames, faces = self._schema, rows.frames.tolist(), rows.faces.tolist()
        keys: dict[str, Sequence[Any]] = {
            "source": list(map(cache(as_text), rows.sources)),
            "frame": [None if frame < 0 else frame for frame in frames],
            "time": [None if math.isnan(time) else time for time in rows.times.tolist()],
            "face": [None if face == NOBODY else face for face in faces],
            "status": np.select([rows.frames < 0, rows.faces == NOBODY], ["unreadable", "no_face"], "ok").tolist(),
        }
        for output in schema.of_kind("classes"):
            if output is schema.expression and rows.expressions is not None:
                keys[output.name] = rows.expressions
            else:
                tops = schema.top_classes(output, rows.values, keep_hidden=self._keep_hidden)
                keys[output.name] = [(*output.members, None)[top] for top in tops.tolist()]
        loudness = loudness_at(rows.times) if loudness_at else np.full(len(frames), np.nan, np.float32)
        numbers = _from_matrix(np.column_stack([rows.values, loudness]))
        columns = _from_lists(keys) | dict(zip((*schema.columns, LOUDNESS.name), numbers, strict=True))
        names = table_columns(schema.with_loudness())
        return pa.Table.from_arrays([columns[name] for name in names], names, metadata=self._metadata)


# `pa.array` imports pandas, which takes longer than analysing a photo. These two ways into Arrow do not.


def _from_lists(lists: Mapping[str, Sequence[Any]]) -> dict[str, pa.Array]:
    types = pa.schema({name: pa.list_(NUMBER_TYPES.get(name, pa.string())) for name in lists})
    text = json.dumps(lists).encode()
    options = ReadOptions(use_threads=False, block_size=len(text) + 1), ParseOptions(explicit_schema=types)
    table = read_json(pa.BufferReader(text), *options)
    return {name: table[name][0].values for name in lists}


def _from_matrix(values: Array) -> list[pa.Array]:
    flat = pa.Array.from_buffers(pa.float32(), values.size, [None, pa.py_buffer(values.tobytes("F"))])
    flat = pc.if_else(pc.is_nan(flat), pa.nulls(values.size, pa.float32()), flat)
    return [flat.slice(place * len(values), len(values)) for place in range(values.shape[1])]
