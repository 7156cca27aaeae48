"""Tables to CSV and Parquet, a few rows at a time."""

from __future__ import annotations

import csv
import io
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv

from mien.errors import OutputError, UsageError
from mien.files import written_atomically
from mien.tables.columns import PARQUET_KEY

if TYPE_CHECKING:
    import pandas as pd

TABLE_SUFFIXES = (".csv", ".parquet")
_ROWS_IN_A_GROUP = 4096
_PATH_COLUMNS = ("source", "input")
# What a spreadsheet would take for a formula. A number is none, and nor is a lone sign.
_FORMULA = r"^\s*([=@]|[-+].)"
_NUMBER = r"^\s*[-+][\d.,]+([eE][-+]?\d+)?%?$"


class TableWriter:
    """Writes tables with the same columns to one open file."""

    def __init__(self, file: IO[bytes], suffix: str = ".csv") -> None:
        self._file, self._is_csv = file, suffix.lower() == ".csv"
        self._parquet: Any = None
        self._held: list[pa.Table] = []
        self._is_started = False
        self.rows = 0

    def __enter__(self) -> TableWriter:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_csv and self._is_started:
            try:
                self._write_group()
            finally:
                if self._parquet:
                    self._parquet.close()

    def write(self, table: pa.Table) -> None:
        if self._is_csv:
            self._file.write(_as_csv(table, header=not self._is_started))
            self._file.flush()
        else:
            self._held.append(table)
            if sum(map(len, self._held)) >= _ROWS_IN_A_GROUP:
                self._write_group()
        self._is_started = True
        self.rows += len(table)

    def _write_group(self) -> None:
        from pyarrow.parquet import ParquetWriter

        if self._held:
            table, self._held = pa.concat_tables(self._held), []
            self._parquet = self._parquet or ParquetWriter(self._file, table.schema, compression="zstd")
            self._parquet.write_table(table)


@contextmanager
def table_writer(path: Path) -> Iterator[Callable[[pa.Table], None]]:
    """Yield a function that adds rows. The file appears, whole, when the block succeeds."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise UsageError(f"{path}: a table's name must end in .csv or .parquet")
    with writing(path), written_atomically(path) as partial, partial.open("wb") as file:  # noqa: SIM117
        with TableWriter(file, path.suffix) as writer:
            yield writer.write


def write_table(table: pa.Table | pd.DataFrame, path: str | os.PathLike[str]) -> None:
    with table_writer(Path(path)) as write:
        write(as_arrow(table))


def as_files(table: pa.Table, counts: Sequence[int], suffix: str) -> Iterator[bytes]:
    """The contents of a file for each run of consecutive rows, whose lengths are `counts`."""
    bounds = list(pairwise(accumulate(counts, initial=0)))
    if suffix.lower() == ".csv":
        text = _as_csv(table, header=True)
        codes = np.frombuffer(text, np.uint8)
        is_quoted = np.logical_xor.accumulate(codes == ord('"'))
        ends = np.flatnonzero((codes == ord("\n")) & ~is_quoted) + 1
        yield from (text[: ends[0]] + text[ends[start] : ends[stop]] for start, stop in bounds)
        return
    for start, stop in bounds:
        file = io.BytesIO()
        with TableWriter(file, suffix) as writer:
            writer.write(table[start:stop])
        yield file.getvalue()


def as_arrow(table: pa.Table | pd.DataFrame) -> pa.Table:
    """A DataFrame keeps its `attrs`, and so its schema."""
    if isinstance(table, pa.Table):
        return table
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    return arrow.replace_schema_metadata({**arrow.schema.metadata, PARQUET_KEY: json.dumps(table.attrs, default=str)})


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Report what the system refuses as one line about `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror or error}") from error


def _as_csv(table: pa.Table, *, header: bool) -> bytes:
    text = io.BytesIO()
    if header:
        # Arrow would quote every name, which scripts that split lines do not expect.
        names = io.StringIO()
        csv.writer(names, lineterminator="\n").writerow(
            "'" * name.startswith(tuple("=@+-")) + name for name in table.column_names
        )
        text.write(names.getvalue().encode())
    columns = [_as_printed(field, column) for field, column in zip(table.schema, table.columns, strict=True)]
    write_csv(pa.Table.from_arrays(columns, table.column_names), text, WriteOptions(include_header=False))
    return text.getvalue()


def _as_printed(field: pa.Field, column: pa.ChunkedArray) -> pa.ChunkedArray:
    if field.metadata and b"decimals" in field.metadata:
        return column.cast(pa.decimal128(18, int(field.metadata[b"decimals"])))
    if field.type not in (pa.string(), pa.large_string()):
        return column
    is_formula = pc.match_substring_regex(column, _FORMULA)
    if not pc.any(is_formula).as_py():
        return column
    # "./" keeps a path as text in a spreadsheet, and it is still the path.
    guarded = pc.replace_substring_regex(column, "^(.)", r"./\1" if field.name in _PATH_COLUMNS else r"'\1")
    return pc.if_else(pc.and_not(is_formula, pc.match_substring_regex(column, _NUMBER)), guarded, column)
