"""Reading back the tables that `mien analyze` wrote, also after a spreadsheet has saved them."""

from __future__ import annotations

import csv
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, open_csv

from mien.errors import DataError
from mien.facs import EXPRESSIONS
from mien.files import AnyPath, digest_of, files_below
from mien.outputs import read_record
from mien.results.schema import LANDMARKS, Schema
from mien.spreadsheets import BLANKS, find_header, header_cells, refuse_twin_columns, squeezed
from mien.tables.columns import (
    KEYS,
    NUMBER_TYPES,
    PARQUET_KEY,
    REQUIRED,
    SCHEMA_KEY,
    USUAL_OUTPUTS,
    as_attrs,
    check_columns,
    parsed_schema,
    schema_of,
)
from mien.tables.writing import TABLE_SUFFIXES

ROWS_IN_A_PIECE = 16_384
_KNOWN = {squeezed(name): name for name in (*REQUIRED, *Schema(USUAL_OUTPUTS).columns, *EXPRESSIONS)}
_AS_IN_PYTHON = str.maketrans(",\N{MINUS SIGN}", ".-")
_TEXTS = ("source", "status", "expression")


def to_pandas(table: pa.Table) -> pd.DataFrame:
    """`frame` and `face` stay whole numbers where some are empty, and the schema goes along in `attrs`."""
    frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get, use_threads=False)
    frame.attrs = json.loads((table.schema.metadata or {}).get(PARQUET_KEY, "{}"))
    return frame


def read_table(path: AnyPath, *, landmarks: bool = True) -> pd.DataFrame:
    """A CSV or Parquet table from `mien analyze`, as `mien.analyze` would have returned it."""
    (table,) = read_pieces(Path(path), landmarks=landmarks, rows=None)
    return table


def read_pieces(path: Path, *, landmarks: bool = False, rows: int | None = ROWS_IN_A_PIECE) -> Iterator[pd.DataFrame]:
    """A table of any length as one DataFrame at least, each of which states the same schema."""
    (names, layout), record = _header(path), read_record(path) or {}
    check_columns(names, path)
    refuse_twin_columns(path, names)
    wanted = [name for name in names if name and (landmarks or name not in LANDMARKS.members)]

    def pieces() -> Iterator[pd.DataFrame]:
        if layout is None:
            found = _parquet_pieces(path, wanted, rows)
        elif is_as_written:
            found = _own_pieces(path, wanted, parsed_schema(json.dumps(record["schema"]), path), rows)
        else:
            found = _csv_pieces(path, names, wanted, *layout, rows)
        for piece in found:
            if "schema" in record:
                piece.attrs.setdefault(SCHEMA_KEY, json.dumps(record["schema"]))
            yield piece

    try:
        # A CSV file that is exactly as mien wrote it needs none of the care that a spreadsheet's does.
        is_as_written = layout is None or ("schema" in record and digest_of(path) == record.get("output_sha256"))
        schema = None
        for piece in pieces():
            if schema is None:
                if layout is not None and not is_as_written:
                    _check_whole(path, names, layout[1], record)
                # Only rows with an expression show which columns are classes.
                candidates = chain([piece], () if rows is None or SCHEMA_KEY in piece.attrs else pieces())
                schema = schema_of(next((one for one in candidates if one["expression"].notna().any()), piece), path)
            typed = piece if is_as_written else _with_types(piece, schema, path)
            typed.attrs = piece.attrs | as_attrs(schema)
            yield typed
    except UnicodeDecodeError:
        raise DataError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from None
    except (OSError, ValueError, pd.errors.ParserWarning) as error:
        raise DataError(f"{path}: is damaged ({' '.join(str(error).split())})") from error


def find_tables(paths: Iterable[AnyPath]) -> list[Path]:
    """The named files, each once. A folder gives the results tables in it, and its other files are passed over."""
    tables: dict[Path, Path] = {}
    for path in map(Path, paths):
        found = [file for file in map(Path, files_below(str(path))) if _is_results(file)] if path.is_dir() else [path]
        if not found:
            raise DataError(f"{path}: holds no table from `mien analyze` in mien's own format")
        for file in found:
            tables.setdefault(file.resolve(), file)
    return list(tables.values())


def _is_results(path: Path) -> bool:
    if path.suffix.lower() not in TABLE_SUFFIXES or re.search(r"\.unfinished(-\d+)?$", path.stem):
        return False
    # The record comes first: one of ours that is damaged must be reported, and not dropped from a study in silence.
    if record := read_record(path):
        return bool(record.get("settings", {}).get("format") == "mien")
    try:
        return set(REQUIRED) <= set(_header(path)[0])
    except DataError:  # what cannot be opened may be ours
        return True


def _header(path: Path) -> tuple[list[str], tuple[int, str] | None]:
    """The columns and, for text, the lines above the header and the separator."""
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".parquet":
                from pyarrow.parquet import read_schema

                return list(read_schema(file).names), None
            # The names are ASCII, so a table in another encoding is still known for ours, and then refused by name.
            lines = [*file.read(2**18).replace(b"\0", b"").decode("utf-8-sig", "ignore").splitlines(), "", ""]
        top = lines[:1] if lines[0].startswith(",".join(KEYS)) else lines
        above, separator = find_header(top, lambda cells: len(_KNOWN.keys() & cells)) or (0, ",")
        names = list(map(_own_spelling, header_cells(lines[above], lines[above + 1], separator)))
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or error}") from error
    except csv.Error:
        return [], None
    except ValueError:
        raise DataError(f"{path}: is damaged or cut short, or is not a Parquet file") from None
    return names, (above, separator)


def _check_whole(path: Path, names: list[str], separator: str, record: Mapping[str, Any]) -> None:
    """A copy that stopped half-way ends inside a row, or before the last frame that its record counts."""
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


@cache
def _own_spelling(name: str) -> str:
    if unit := re.fullmatch(r"au(\d+)(intensity|confidence)?(left|right)?", squeezed(name)):
        return "_".join(filter(None, (f"AU{int(unit[1]):02}", unit[2], unit[3])))
    return _KNOWN.get(squeezed(name), name)


def _parquet_pieces(path: Path, wanted: list[str], rows: int | None) -> Iterator[pd.DataFrame]:
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as file:
        parquet = ParquetFile(file, pre_buffer=False, buffer_size=2**16)
        if rows is None or parquet.metadata.num_rows <= rows:
            yield to_pandas(parquet.read(wanted))
        else:
            for batch in parquet.iter_batches(rows, columns=wanted, use_threads=False):
                yield to_pandas(pa.Table.from_batches([batch]))


def _own_pieces(path: Path, wanted: list[str], schema: Schema, rows: int | None) -> Iterator[pd.DataFrame]:
    texts = {*_TEXTS, *(output.name for output in schema.of_kind("classes"))}
    types = {name: pa.string() if name in texts else NUMBER_TYPES.get(name, pa.float32()) for name in wanted}
    conversion = ConvertOptions(column_types=types, include_columns=wanted, null_values=[""], strings_can_be_null=True)
    with path.open("rb") as file:
        reader = open_csv(file, ReadOptions(use_threads=False), ParseOptions(newlines_in_values=True), conversion)
        held = reader.schema.empty_table()
        for batch in reader:
            held = pa.concat_tables([held, pa.table(batch)])
            while rows and len(held) > rows:
                yield _with_sources(to_pandas(held[:rows]))
                held = held[rows:]
    yield _with_sources(to_pandas(held))


def _with_sources(piece: pd.DataFrame) -> pd.DataFrame:
    """The writer put "./" before a name that a spreadsheet would take for a formula."""
    sources = piece.source.fillna("")
    guarded = [name for name in sources.unique() if re.match(r"\./\s*[-+=@]", name)]
    piece["source"] = sources.mask(sources.isin(guarded), sources.str[2:]) if guarded else sources
    return piece


def _csv_pieces(
    path: Path, names: list[str], wanted: list[str], above: int, separator: str, rows: int | None
) -> Iterator[pd.DataFrame]:
    """Each is indexed by its rows' numbers in a spreadsheet. A column is numbers if it all is."""
    with (
        pd.read_csv(
            path,
            sep=separator,
            names=[name or f" {place}" for place, name in enumerate(names)],
            skiprows=above + 1,
            index_col=False,
            encoding="utf-8-sig",
            dtype=dict.fromkeys(_TEXTS, str),
            keep_default_na=False,
            na_values=BLANKS,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            iterator=True,
        ) as reader,
        suppress(StopIteration),
    ):
        while True:
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):  # it would drop cells
                piece = reader.read(rows).copy()[wanted].dropna(how="all")  # a copy joins its columns in blocks
            piece = piece[piece.status != "status"]  # tables that were pasted together repeat the header
            piece.index += above + 2
            if piece.status.isna().any():
                raise DataError(f"{path}, row {piece.status.isna().idxmax()}: has no status, so is no row of results")
            columns = {name: piece[name].str.strip() for name in ("status", "expression")}
            for name in piece.select_dtypes(exclude=["number", "bool"]).columns.difference(_TEXTS):
                if (numbers := _as_numbers(piece[name])).count() == piece[name].count():
                    columns[name] = numbers
            yield _with_sources(piece.assign(**columns))


def _with_types(piece: pd.DataFrame, schema: Schema, path: Path) -> pd.DataFrame:
    """What is measured must be numbers, and gets the types that mien gave it."""
    columns, measures = dict(piece.items()), {*schema.columns, *_KNOWN.values()}.difference(_TEXTS)
    for name, cells in columns.items():
        if name in measures:
            is_text = not pd.api.types.is_numeric_dtype(cells)
            numbers = (_as_numbers(cells) if is_text else cells).to_numpy(float)
            wrong = cells.notna().to_numpy() & ~np.isfinite(numbers) if is_text else np.isinf(numbers)
            is_whole = name in ("frame", "face")
            if wrong.any() or (is_whole and (wrong := numbers % 1 > 0).any()):
                row = cells.index[wrong.argmax()]
                raise DataError(f"{path}, row {row}: {name} is {str(cells[row])!r}, not a valid number")
            columns[name] = (
                pd.array(numbers, "Int64") if is_whole else numbers.astype(float if name == "time" else np.float32)
            )
        else:
            columns[name] = cells.reset_index(drop=True)
    return pd.DataFrame(columns)


def _as_numbers(cells: pd.Series) -> pd.Series:
    return pd.to_numeric(cells.astype(str).str.translate(_AS_IN_PYTHON), errors="coerce")
