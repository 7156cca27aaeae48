"""Reading a results table that a spreadsheet, R or a person has saved again, or that has lost its record."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mien.arrays import Array
from mien.errors import DataError
from mien.facs import EXPRESSIONS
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
_WANTED = "is not a table from `mien analyze`, as it has no column 'source'"
# Cells take far more memory as Python's strings, so only this many rows are held that way.
_ROWS_AS_STRINGS = 512


def edited_pieces(
    path: Path, record: Mapping[str, Any], *, landmarks: bool, rows: int | None
) -> Iterator[pd.DataFrame]:
    """Yield the table in pieces of at most `rows` rows, with mien's own names and types for its columns."""

    def text_pieces() -> Iterator[pd.DataFrame]:
        return _text_pieces(path, record, landmarks, rows)

    schema = None
    for cells in text_pieces():
        if schema is None:
            # Only rows with an expression show which columns are classes.
            candidates = chain([cells], () if rows is None or "schema" in record else text_pieces())
            schema = _schema(next((one for one in candidates if one["expression"].notna().any()), cells), record, path)
        piece = _with_types(cells, schema, path)
        piece.attrs = as_attrs(schema)
        yield piece


def _text_pieces(path: Path, record: Mapping[str, Any], landmarks: bool, rows: int | None) -> Iterator[pd.DataFrame]:
    """Yield at least one piece of text, indexed by the rows' numbers in a spreadsheet. Blank cells are missing."""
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
            columns = list(zip(*(cells for _, cells in batch), strict=True))
            for name, at in wanted.items():
                chunks[name].append(pa.array(columns[at], pa.string()))
        if not numbers and not is_first:
            return
        is_first = False
        cells = pd.DataFrame({name: _without_blanks(own) for name, own in chunks.items()}, index=numbers)
        if cells.status.isna().any():
            raise DataError(f"{path}, row {cells.status.isna().idxmax()}: has no status, so is no row of results")
        yield cells


def _without_blanks(chunks: list[pa.Array]) -> pd.arrays.ArrowExtensionArray:
    cells = pd.arrays.ArrowExtensionArray(pa.chunked_array(chunks, pa.string()))
    cells[cells.isin(BLANKS)] = None
    return cells


@cache
def _own_spelling(name: str) -> str:
    if unit := re.fullmatch(r"au(\d+)(intensity|confidence)?(left|right)?", name_key(name)):
        return "_".join(filter(None, (f"AU{int(unit[1]):02}", unit[2], unit[3])))
    return _KNOWN.get(name_key(name), name)


def _check_not_cut_short(path: Path, names: list[str], separator: str, record: Mapping[str, Any]) -> None:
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


def _schema(cells: pd.DataFrame, record: Mapping[str, Any], path: Path) -> Schema:
    """Return the schema that the record states or, failing that, the one that the columns of numbers show."""
    columns = dict(cells.items())
    for name in cells.columns.difference([*TEXT_COLUMNS, *LANDMARKS.members]):
        numbers = _as_numbers(cells[name], EITHER_MARK)
        if np.isfinite(numbers).sum() == cells[name].count():
            columns[name] = numbers
    table = pd.DataFrame(columns)
    table.attrs = {SCHEMA_KEY: json.dumps(record.get("schema", []))}
    return schema_of(table, path)


def _with_types(cells: pd.DataFrame, schema: Schema, path: Path) -> pd.DataFrame:
    """Give each column the type that `mien analyze` gave it. What mien measured must be numbers."""
    measured = {*schema.columns, *_KNOWN.values()}
    marks = marks_shown(pd.concat([cells.time, cells.expression_confidence]).dropna().unique())
    marks = marks if marks.decimal else EITHER_MARK
    columns: dict[str, Any] = {}
    for name, column in cells.items():
        if name in TEXT_COLUMNS:
            columns[name] = pa.array(column).to_pandas()
        elif name in _WHOLE_NUMBERS:
            own_marks = marks_shown(column.dropna().unique(), are_whole=True)
            columns[name] = pd.array(_checked_numbers(column, own_marks, path), "Int64")
        elif name in measured:
            columns[name] = _checked_numbers(column, marks, path).astype(float if name == "time" else np.float32)
        else:
            columns[name] = as_carried_column(column.fillna("").tolist(), marks)
    return pd.DataFrame(columns)


def _checked_numbers(cells: pd.Series, marks: Marks, path: Path) -> Array:
    """Return a column's numbers, or raise a `DataError` that names its first cell which is neither that nor blank."""
    numbers = _as_numbers(cells, marks)
    is_wrong = cells.notna().to_numpy() & ~np.isfinite(numbers)
    if cells.name in _WHOLE_NUMBERS and not is_wrong.any():
        is_wrong = (numbers % 1 > 0) | (np.abs(numbers) >= 2**53)
    for row, cell in cells[is_wrong].head(1).items():
        try:
            number_in(cell, marks)
        except AmbiguousNumberError as error:
            raise DataError(f"{path}, row {row}: {cells.name} {error}") from None
        raise DataError(f"{path}, row {row}: {cells.name} is {cell!r}, not a valid number")
    return numbers


def _as_numbers(cells: pd.Series, marks: Marks) -> Array:
    """Return (n,) numbers, with NaN for each cell that is blank, ambiguous or no number."""
    if "." in marks.decimal:
        # Most columns are spelt as Python spells numbers, and Arrow reads those far faster.
        with suppress(pa.ArrowInvalid):
            return np.asarray(pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False))
    codes, distinct = pd.factorize(cells)
    return np.take([*(_number_or_nan(cell, marks) for cell in distinct.tolist()), np.nan], np.asarray(codes))


# A score has four decimals, so a long table repeats the same few thousand cells.
@lru_cache(2**16)
def _number_or_nan(cell: str, marks: Marks) -> float:
    try:
        return number_in(cell, marks)
    except AmbiguousNumberError:
        return np.nan
