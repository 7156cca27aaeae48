"""Reading back the tables that `mien analyze` wrote."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, open_csv

from mien.errors import DataError
from mien.files import AnyPath, digest_of, files_below
from mien.media.kinds import is_media
from mien.outputs import read_record
from mien.record import Record
from mien.results.schema import LANDMARKS
from mien.spreadsheets.headers import name_key, refuse_duplicate_columns
from mien.tables.columns import (
    NUMBER_TYPES,
    PARQUET_KEY,
    REQUIRED,
    SCHEMA_KEY,
    as_attrs,
    check_columns,
    parsed_schema,
    schema_of,
)
from mien.tables.edited import TEXT_COLUMNS, edited_pieces
from mien.tables.rests import rest_attrs
from mien.tables.writing import TABLE_SUFFIXES

ROWS_IN_A_PIECE = 16_384
# The header of a results table, and any titles above it, lie within this many bytes.
_HEADER_BYTES = 2**15


def to_pandas(table: pa.Table) -> pd.DataFrame:
    """Convert an Arrow table. `frame` and `face` stay whole where some are empty, and `attrs` has the schema."""
    frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get, use_threads=False)
    frame.attrs = json.loads((table.schema.metadata or {}).get(PARQUET_KEY, "{}"))
    return frame


def read_table(path: AnyPath, *, landmarks: bool = True) -> pd.DataFrame:
    """Read a table that `mien analyze` wrote, also after a spreadsheet has saved it, as `mien.analyze` returns it.

    With `landmarks=False`, the columns of the 68 landmarks are left out, which saves memory.
    """
    (table,) = read_pieces(Path(path), landmarks=landmarks, rows=None)
    return table


def read_pieces(path: Path, *, landmarks: bool = False, rows: int | None = ROWS_IN_A_PIECE) -> Iterator[pd.DataFrame]:
    """Yield a table of any length in pieces of at most `rows` rows. There is at least one, and all have one schema."""
    if is_media(path):
        raise DataError(f"{path}: is a picture or video, and not a table from `mien analyze`; analyse it first")
    record = read_record(path) or {}
    rests = rest_attrs(record)
    try:
        if path.suffix.lower() == ".parquet":
            pieces = _parquet_pieces(path, record, landmarks, rows)
        elif "schema" in record and digest_of(path) == record.get("output_sha256"):
            # A CSV file that is exactly as mien wrote it needs none of the care that an edited one does.
            pieces = map(_with_true_sources, _unchanged_csv_pieces(path, record, landmarks, rows))
        else:
            pieces = map(_with_true_sources, edited_pieces(path, record, landmarks=landmarks, rows=rows))
        for piece in pieces:
            piece.attrs = rests | piece.attrs
            yield piece
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or f'is damaged ({_in_one_line(error)})'}") from error
    except ValueError as error:
        raise DataError(f"{path}: is damaged ({_in_one_line(error)})") from error


def find_tables(paths: Iterable[AnyPath]) -> list[Path]:
    """Return the named files, each once. A folder gives the results tables in it, and none of its other files."""
    tables: dict[Path, Path] = {}
    for path in map(Path, paths):
        found = [file for file in map(Path, files_below(str(path))) if _is_results(file)] if path.is_dir() else [path]
        if not found:
            raise DataError(f"{path}: holds no table from `mien analyze` in mien's own format")
        for file in found:
            tables.setdefault(file.resolve(), file)
    return list(tables.values())


def _is_results(path: Path) -> bool:
    """Say whether a file is, or may be, a results table. A damaged one must be reported, and not silently dropped."""
    if path.suffix.lower() not in TABLE_SUFFIXES or re.search(r"\.unfinished(-\d+)?$", path.stem):
        return False
    if record := read_record(path):
        return bool(record.get("settings", {}).get("format") == "mien")
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".parquet":
                return set(REQUIRED) <= set(_open_parquet(file).schema_arrow.names)
            # The names are ASCII, so this also knows a table in the wrong encoding, which is then refused by name.
            top = name_key(file.read(_HEADER_BYTES).decode("ascii", "ignore"))
    except (OSError, ValueError):
        return True
    return all(name_key(name) in top for name in REQUIRED)


def _open_parquet(file: IO[bytes]) -> Any:
    # This import would add 3% to a short run on CSV files.
    from pyarrow.parquet import ParquetFile

    return ParquetFile(file, pre_buffer=False, buffer_size=2**16)


def _wanted_columns(path: Path, names: list[str], landmarks: bool) -> list[str]:
    check_columns(names, path)
    refuse_duplicate_columns(path, names)
    return [name for name in names if name and (landmarks or name not in LANDMARKS.members)]


def _parquet_pieces(path: Path, record: Record, landmarks: bool, rows: int | None) -> Iterator[pd.DataFrame]:
    with path.open("rb") as file:
        try:
            parquet = _open_parquet(file)
        except ValueError:
            raise DataError(f"{path}: is damaged or cut short, or is not a Parquet file") from None
        wanted = _wanted_columns(path, parquet.schema_arrow.names, landmarks)

        def pieces() -> Iterator[pd.DataFrame]:
            if rows is None or parquet.metadata.num_rows <= rows:
                yield to_pandas(parquet.read(wanted))
            else:
                for batch in parquet.iter_batches(rows, columns=wanted, use_threads=False):
                    yield to_pandas(pa.Table.from_batches([batch]))

        yield from _with_one_schema(pieces, record, path)


def _unchanged_csv_pieces(path: Path, record: Record, landmarks: bool, rows: int | None) -> Iterator[pd.DataFrame]:
    with path.open(encoding="utf-8-sig", newline="") as text:
        wanted = _wanted_columns(path, next(csv.reader(text), []), landmarks)
    classes = parsed_schema(json.dumps(record["schema"]), path).of_kind("classes")
    texts = {*TEXT_COLUMNS, *(output.name for output in classes)}
    types = {name: pa.string() if name in texts else NUMBER_TYPES.get(name, pa.float32()) for name in wanted}
    conversion = ConvertOptions(column_types=types, include_columns=wanted, null_values=[""], strings_can_be_null=True)

    def pieces() -> Iterator[pd.DataFrame]:
        with path.open("rb") as file:
            reader = open_csv(file, ReadOptions(use_threads=False), ParseOptions(newlines_in_values=True), conversion)
            held: list[pa.RecordBatch] = []
            for batch in reader:
                held.append(batch)
                while rows and sum(map(len, held)) > rows:
                    table = pa.Table.from_batches(held)
                    yield to_pandas(table[:rows])
                    held = table[rows:].to_batches()
        yield to_pandas(pa.Table.from_batches(held, reader.schema))

    return _with_one_schema(pieces, record, path)


def _with_one_schema(
    pieces: Callable[[], Iterator[pd.DataFrame]], record: Record, path: Path
) -> Iterator[pd.DataFrame]:
    """Yield the `pieces()`, each stating the table's schema: its own, its record's, or the one that its rows show."""
    schema = None
    for piece in pieces():
        if schema is None:
            if "schema" in record:
                piece.attrs.setdefault(SCHEMA_KEY, json.dumps(record["schema"]))
            # Only rows with an expression show which columns are classes.
            candidates = chain([piece], () if SCHEMA_KEY in piece.attrs else pieces())
            schema = schema_of(next((one for one in candidates if one["expression"].notna().any()), piece), path)
        piece.attrs = piece.attrs | as_attrs(schema)
        yield piece


def _with_true_sources(piece: pd.DataFrame) -> pd.DataFrame:
    """Take off the "./" that the writer put before any name that a spreadsheet would take for a formula."""
    sources = piece.source.fillna("")
    guarded = [name for name in sources.unique() if re.match(r"\./\s*[-+=@]", name)]
    piece["source"] = sources.mask(sources.isin(guarded), sources.str[2:]) if guarded else sources
    return piece


def _in_one_line(error: Exception) -> str:
    return " ".join(str(error).split())
