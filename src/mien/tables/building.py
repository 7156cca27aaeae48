"""From the pipeline's results to an Arrow table."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.json import ParseOptions, ReadOptions, read_json

from mien.arrays import Array
from mien.results.schema import PART_COLUMNS, Schema
from mien.tables.columns import KEYS, NUMBER_TYPES, PARQUET_KEY, as_attrs, table_columns
from mien.wording import as_text

if TYPE_CHECKING:
    from mien.results.faces import FrameResult


class TableBuilder:
    """Collects a row for each face of each frame, and one for each frame with none. It keeps no picture."""

    def __init__(self, schema: Schema, *, keep_hidden: bool = False) -> None:
        self._schema, self._keep_hidden = schema, keep_hidden
        self._metadata = {PARQUET_KEY: json.dumps(as_attrs(schema))}
        self._no_values = np.full(len(schema.columns), np.nan, np.float32)
        self._rows: list[tuple[Any, ...]] = []  # the keys, the expression and the values

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, result: FrameResult) -> None:
        where = result.source, int(result.frame), None if math.isnan(result.time) else round(result.time, 6)
        faces = zip(result.faces.ids.tolist(), result.faces.expressions, result.faces.values, strict=True)
        rows = [(*where, face, "ok", name, values) for face, name, values in faces]
        self._rows += rows or [(*where, None, "no_face", None, self._no_values)]

    def add_unreadable(self, source: str) -> None:
        self._rows.append((source, None, None, None, "unreadable", None, self._no_values))

    def take(self) -> pa.Table:
        """The rows held, with nulls for what is empty. A thousand rows cost about as much as one."""
        schema, rows, self._rows = self._schema, self._rows, []
        values = np.array([row[-1] for row in rows], np.float32).reshape(-1, len(schema.columns))
        keys = {name: [row[place] for row in rows] for place, name in enumerate((*KEYS, "expression"))}
        keys["source"] = list(map(as_text, keys["source"]))
        for output in (one for one in schema.of_kind("classes") if one.name not in keys):
            scores, parts = (
                values[:, [schema.places[name] for name in names]] for names in (output.members, PART_COLUMNS)
            )
            tops = output.top_class(scores, parts, keep_hidden=self._keep_hidden)
            keys[output.name] = [(*output.members, None)[top] for top in tops.tolist()]
        columns = _from_lists(keys) | dict(zip(schema.columns, _from_matrix(_cut(values, schema)), strict=True))
        names = table_columns(schema)
        return pa.Table.from_arrays([columns[name] for name in names], names, metadata=self._metadata)


def _cut(values: Array, schema: Schema) -> Array:
    """To each output's decimals. Scores are rounded down, so that none is carried over a threshold."""
    outputs = {name: output for output in schema.outputs for name in output.columns}
    scales = np.array([10.0 ** outputs[name].decimals for name in schema.columns])
    is_score = [outputs[name].range == (0, 1) for name in schema.columns]
    return np.asarray(
        np.where(is_score, np.floor(values * scales), np.rint(values * scales)) / scales + 0.0, np.float32
    )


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
