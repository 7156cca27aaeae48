"""Writing tables as CSV or Parquet, a few rows at a time."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv

from mien.files import AnyPath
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
    """Appends tables with the same columns to one open file. Leaving its `with` block finishes a Parquet file."""

    def __init__(self, file: IO[bytes], suffix: str = ".csv") -> None:
        self._file, self._is_csv = file, suffix.lower() == ".csv"
        self._parquet: Any = None
        self._pending: list[pa.Table] = []
        self._is_started = False
        self.rows = 0

    def __enter__(self) -> TableWriter:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._write_group()
        finally:
            if self._parquet:
                self._parquet.close()

    def write(self, table: pa.Table | pd.DataFrame) -> None:
        """Append these rows. In Parquet, a DataFrame's `attrs`, which hold its schema, are stored too."""
        if not isinstance(table, pa.Table):
            attrs, table = json.dumps(table.attrs, default=str), pa.Table.from_pandas(table, preserve_index=False)
            table = table.replace_schema_metadata({**table.schema.metadata, PARQUET_KEY: attrs})
        if self._is_csv:
            self._file.write(_as_csv(table, header=not self._is_started))
            self._file.flush()
        else:
            self._pending.append(table)
            if sum(map(len, self._pending)) >= _ROWS_IN_A_GROUP:
                self._write_group()
        self._is_started = True
        self.rows += len(table)

    def _write_group(self) -> None:
        if self._pending:
            from pyarrow.parquet import ParquetWriter  # importing it takes 3% of a run on one photo

            table, self._pending = pa.concat_tables(self._pending), []
            self._parquet = self._parquet or ParquetWriter(self._file, table.schema, compression="zstd")
            self._parquet.write_table(table)


def write_table(table: pa.Table | pd.DataFrame, path: AnyPath) -> None:
    """Write a whole table, as CSV or Parquet by the path's suffix."""
    with Path(path).open("wb") as file, TableWriter(file, Path(path).suffix) as writer:
        writer.write(table)


def as_files(table: pa.Table, counts: Iterable[int], suffix: str) -> Iterator[bytes]:
    """Split a table into runs of these numbers of rows, and yield the contents of a file for each run."""
    if suffix.lower() == ".csv":
        # Printing a table takes about 2 ms however few rows it has, a tenth or more of a photo's analysis.
        # So all the rows are printed at once, and then shared out.
        rows = _csv_rows(_as_csv(table, header=True).decode())
        header = next(rows)
        yield from ("".join([header, *islice(rows, count)]).encode() for count in counts)
        return
    for count in counts:
        with TableWriter(file := io.BytesIO(), suffix) as writer:
            writer.write(table[:count])
        table = table[count:]
        yield file.getvalue()


def _csv_rows(text: str) -> Iterator[str]:
    """Yield the text of each row. A row has several lines if a quoted name holds a line break."""
    lines = io.StringIO(text, newline="").readlines()
    reader, start = csv.reader(lines), 0
    for _ in reader:
        yield "".join(lines[start : reader.line_num])
        start = reader.line_num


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
    # With no header and an empty first chunk, Arrow would write memory that it never filled.
    printed = pa.Table.from_arrays(columns, table.column_names).combine_chunks()
    write_csv(printed, text, WriteOptions(include_header=False))
    return text.getvalue()


def _as_printed(field: pa.Field, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a column as CSV shows it: with any fixed decimals, and with no text that would run as a formula."""
    if field.metadata and b"decimals" in field.metadata:
        return column.cast(pa.decimal128(18, int(field.metadata[b"decimals"])))
    if field.type not in (pa.string(), pa.large_string()):
        return column
    if not pc.any(pc.match_substring_regex(pc.unique(column), _FORMULA)).as_py():
        return column
    is_formula = pc.match_substring_regex(column, _FORMULA)
    # "./" keeps a path as text in a spreadsheet, and it is still the path.
    guarded = pc.replace_substring_regex(column, "^(.)", r"./\1" if field.name in _PATH_COLUMNS else r"'\1")
    return pc.if_else(pc.and_not(is_formula, pc.match_substring_regex(column, _NUMBER)), guarded, column)
