"""Reading a results table that a spreadsheet, R or a person has saved again, or that has lost its record."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mien.arrays import Array
from mien.errors import DataError
from mien.facs import EXPRESSIONS
from mien.record import Record
from mien.results.schema import LANDMARKS, Schema
from mien.spreadsheets.cells import (
    BLANKS,
    EITHER_MARK,
    AmbiguousNumberError,
    Marks,
    as_carried_column,
    marks_shown,
    number_in,
)
from mien.spreadsheets.headers import name_key, refuse_duplicate_columns
from mien.spreadsheets.table import open_table
from mien.tables.columns import REQUIRED, SCHEMA_KEY, USUAL_OUTPUTS, as_attrs, check_columns, schema_of

TEXT_COLUMNS = ("source", "status", "expression")
_WHOLE_NUMBERS = ("frame", "face")
_KNOWN = {name_key(name): name for name in (*REQUIRED, *Schema(USUAL_OUTPUTS).columns, *EXPRESSIONS)}
_NO_CLASSES = {*_KNOWN.values(), *LANDMARKS.members}.difference(EXPRESSIONS)
_WANTED = "is not a table from `mien analyze`, as it has no column 'source'"
# Cells take far more memory as Python's strings, so only this many rows are held that way.
_ROWS_AS_STRINGS = 512
# This many cells of a column are enough to show its decimal mark.
_CELLS_FOR_MARKS = 200


class _Cells(NamedTuple):
    """A piece of a table, as text."""

    row_numbers: list[int]  # as a spreadsheet shows them
    columns: dict[str, pa.ChunkedArray]  # a blank cell is null


def edited_pieces(path: Path, record: Record, *, landmarks: bool, rows: int | None) -> Iterator[pd.DataFrame]:
    """Yield the table in pieces of at most `rows` rows, with mien's own names and types for its columns."""

    def text_pieces() -> Iterator[_Cells]:
        return _text_pieces(path, record, landmarks, rows)

    schema = None
    for cells in text_pieces():
        if schema is None:
            # Only rows with an expression show which columns are classes.
            candidates = chain([cells], () if rows is None or "schema" in record else text_pieces())
            with_faces = (one for one in candidates if len(one.columns["expression"].drop_null()))
            schema = _schema(next(with_faces, cells), record, path)
        piece = _with_types(cells, schema, path)
        piece.attrs = as_attrs(schema)
        yield piece


def _text_pieces(path: Path, record: Record, landmarks: bool, rows: int | None) -> Iterator[_Cells]:
    """Yield the table's cells in at least one piece."""
    table = open_table(path, lambda keys: len(_KNOWN.keys() & keys), _WANTED)
    names = [_own_spelling(name) for name in table.header]
    check_columns(names, path)
    refuse_duplicate_columns(path, names)
    if table.separator:
        _check_not_cut_short(path, names, table.separator, record)
    wanted = {name: at for at, name in enumerate(names) if name and (landmarks or name not in LANDMARKS.members)}
    is_first = True
    while True:
        numbers: list[int] = []
        chunks: dict[str, list[pa.Array]] = {name: [] for name in wanted}
        remaining = islice(table.rows, rows)
        while batch := list(islice(remaining, _ROWS_AS_STRINGS)):
            numbers += [number for number, _ in batch]
            by_column = _by_column([cells for _, cells in batch])
            for name, at in wanted.items():
                chunks[name].append(by_column.slice(at * len(batch), len(batch)))
        if not numbers and not is_first:
            return
        is_first = False
        cells = _Cells(numbers, {name: pa.chunked_array(own, pa.string()) for name, own in chunks.items()})
        if cells.columns["status"].null_count:
            row = numbers[cells.columns["status"].to_pylist().index(None)]
            raise DataError(f"{path}, row {row}: has no status, so is no row of results")
        yield cells


def _by_column(rows: list[list[str]]) -> pa.Array:
    """Return all the cells in one array, column after column, with null for a blank. Arrow reorders them quickest."""
    cells = pa.array(rows, pa.list_(pa.string())).flatten()
    order = np.arange(len(cells)).reshape(len(rows), -1).T.ravel()
    is_blank = pc.is_in(cells, pa.array(BLANKS)).to_numpy(zero_copy_only=False)
    return cells.take(pa.array(order, mask=is_blank[order]))


@cache
def _own_spelling(name: str) -> str:
    if unit := re.fullmatch(r"au(\d+)(intensity|confidence)?(left|right)?", name_key(name)):
        return "_".join(filter(None, (f"AU{int(unit[1]):02}", unit[2], unit[3])))
    return _KNOWN.get(name_key(name), name)


def _check_not_cut_short(path: Path, names: list[str], separator: str, record: Record) -> None:
    """Refuse a copy that stopped half-way: it ends inside a row, or before the last frame that its record counts."""
    with path.open("rb") as file:
        starts_as_ours = file.read(7) == b"source,"
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 2**16, 0))
        tail = file.read().decode(errors="replace")
    last = tail.rstrip("\r\n").rpartition("\n")[2]
    is_cut = not tail.endswith(("\n", "\r")) and last.count(separator) < len(list(filter(None, names))) - 1
    # Rows may have been removed on purpose; but then another program saved the table, and quoted it in its own way.
    if starts_as_ours and size < record.get("output_bytes", 0) and record["inputs"] and "interrupted" not in record:
        known = record["inputs"][-1]
        if last.startswith("source,"):
            is_cut = True
        elif row := re.match(r'"(?:\./)?(.*?)",\d*,([-\d.e]*),\d*,"', last):
            is_last_input = known["source"].endswith(row[1].replace('""', '"'))
            is_cut |= tail[-1] != "\n" or not is_last_input or float(row[2] or 0) < (known.get("duration") or 0) - 1e-3
    if is_cut:
        raise DataError(f"{path}: is cut short; copy it again, or analyse its video again")


def _schema(cells: _Cells, record: Record, path: Path) -> Schema:
    """Return the schema that the record states or, failing that, the one that the columns of numbers show."""
    columns = {}
    for name, column in cells.columns.items():
        # Only the columns that may be classes need their values.
        if name == "expression":
            columns[name] = column.to_pandas()
        elif name in _NO_CLASSES or re.match(r"AU\d", name):
            columns[name] = np.full(len(column), np.nan)
        elif np.isfinite(numbers := _as_numbers(column, EITHER_MARK)).sum() == len(column) - column.null_count:
            columns[name] = numbers
    table = pd.DataFrame(columns)
    table.attrs = {SCHEMA_KEY: json.dumps(record.get("schema", []))}
    return schema_of(table, path)


def _with_types(cells: _Cells, schema: Schema, path: Path) -> pd.DataFrame:
    """Give each column the type that `mien analyze` gave it. What mien measured must be numbers."""

    def first_cells(name: str) -> list[str]:
        return list(cells.columns[name].drop_null()[:_CELLS_FOR_MARKS].to_pylist())

    measured = {*schema.columns, *_KNOWN.values()}
    marks = marks_shown(first_cells("time") + first_cells("expression_confidence"))
    marks = marks if marks.decimal else EITHER_MARK
    columns: dict[str, Any] = {}
    for name, column in cells.columns.items():
        if name in TEXT_COLUMNS:
            columns[name] = column.to_pandas()
        elif name in _WHOLE_NUMBERS:
            with_marks = column.filter(pc.match_substring_regex(column, "[.,]")).unique().to_pylist()
            own_marks = marks_shown(with_marks, are_whole=True) if with_marks else EITHER_MARK
            columns[name] = pd.array(_checked_numbers(cells, name, own_marks, path), "Int64")
        elif name in measured:
            columns[name] = _checked_numbers(cells, name, marks, path).astype(float if name == "time" else np.float32)
        else:
            columns[name] = as_carried_column(column.fill_null("").to_pylist(), marks)
    return pd.DataFrame(columns)


def _checked_numbers(cells: _Cells, name: str, marks: Marks, path: Path) -> Array:
    """Return a column's numbers, or raise a `DataError` that names its first cell which is neither that nor blank."""
    column = cells.columns[name]
    numbers = _as_numbers(column, marks)
    is_wrong = column.is_valid().to_numpy() & ~np.isfinite(numbers)
    if name in _WHOLE_NUMBERS and not is_wrong.any():
        is_wrong = (numbers % 1 > 0) | (np.abs(numbers) >= 2**53)
    for position in np.flatnonzero(is_wrong)[:1].tolist():
        origin, cell = f"{path}, row {cells.row_numbers[position]}", column[position].as_py()
        try:
            number_in(cell, marks)
        except AmbiguousNumberError as error:
            raise DataError(f"{origin}: {name} {error}") from None
        raise DataError(f"{origin}: {name} is {cell!r}, not a valid number")
    return numbers


def _as_numbers(column: pa.ChunkedArray, marks: Marks) -> Array:
    """Return (n,) numbers, with NaN for each cell that is blank, ambiguous or no number."""
    # Most columns have nothing but digits and the table's decimal mark, and Arrow reads those far faster.
    for mark, other in ".,", ",.":
        if mark in marks.decimal and not pc.any(pc.match_substring(column, other)).as_py():
            with suppress(pa.ArrowInvalid):
                return np.asarray(pc.replace_substring(column, mark, ".").cast(pa.float64()).to_numpy())
    return np.array([_number_or_nan(cell, marks) for cell in column.fill_null("").to_pylist()], float)


def _number_or_nan(cell: str, marks: Marks) -> float:
    try:
        return number_in(cell, marks)
    except AmbiguousNumberError:
        return np.nan
