"""Reading back the tables that `mien analyze` wrote, also after a spreadsheet has saved them."""

from __future__ import annotations

import csv
import json
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mien.errors import DataError
from mien.facs import EXPRESSIONS
from mien.files import files_below
from mien.outputs import read_record
from mien.results.schema import LANDMARKS, Schema
from mien.spreadsheets import BLANKS, find_header, header_cells, squeezed
from mien.tables.columns import PARQUET_KEY, REQUIRED, SCHEMA_KEY, USUAL_OUTPUTS, check_columns, schema_of
from mien.tables.writing import TABLE_SUFFIXES

_KNOWN = {squeezed(name): name for name in (*REQUIRED, *Schema(USUAL_OUTPUTS).columns, *EXPRESSIONS)}
_AS_IN_PYTHON = str.maketrans(",\N{MINUS SIGN}", ".-")
_TEXTS = ("source", "status", "expression")


def to_pandas(table: pa.Table) -> pd.DataFrame:
    """`frame` and `face` stay whole numbers where some are empty, and the schema goes along in `attrs`."""
    frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get, use_threads=False)
    frame.attrs = json.loads((table.schema.metadata or {}).get(PARQUET_KEY, "{}"))
    return frame


def read_table(path: str | os.PathLike[str], *, landmarks: bool = True) -> pd.DataFrame:
    """A CSV or Parquet table from `mien analyze`, as `mien.analyze` would have returned it."""
    path = Path(path)
    (names, layout), record = _header(path), read_record(path) or {}
    check_columns(names, path)
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise DataError(f"{path}: two columns are named {twice[0]}; remove or rename one")
    wanted = [name for name in names if name and (landmarks or name not in LANDMARKS.members)]
    try:
        if layout is None:
            from pyarrow.parquet import ParquetFile

            with path.open("rb") as file:
                table = to_pandas(ParquetFile(file).read(wanted))
        else:
            table = _read_csv(path, names, *layout)[wanted]
            _check_whole(path, names, layout[1], record)
    except UnicodeDecodeError:
        raise DataError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from None
    except (OSError, ValueError, pd.errors.ParserWarning) as error:
        raise DataError(f"{path}: is damaged ({' '.join(str(error).split())})") from error
    if stated := record.get("schema"):
        table.attrs.setdefault(SCHEMA_KEY, json.dumps(stated))
    return table if layout is None else _with_numbers(table, path, layout[0] + 2)


def find_tables(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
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
        above, separator = find_header(lines, lambda cells: len(_KNOWN.keys() & cells)) or (0, ",")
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


def _own_spelling(name: str) -> str:
    if unit := re.fullmatch(r"au(\d+)(intensity|confidence)?(left|right)?", squeezed(name)):
        return "_".join(filter(None, (f"AU{int(unit[1]):02}", unit[2], unit[3])))
    return _KNOWN.get(squeezed(name), name)


def _read_csv(path: Path, names: list[str], above: int, separator: str) -> pd.DataFrame:
    labels = [name or f" {place}" for place, name in enumerate(names)]
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):  # it would drop cells
        table = pd.read_csv(
            path,
            sep=separator,
            names=labels,
            skiprows=above + 1,
            index_col=False,
            encoding="utf-8-sig",
            dtype=dict.fromkeys(_TEXTS, str),
            keep_default_na=False,
            na_values=BLANKS,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    table = table[[name for name in names if name]].dropna(how="all")
    table = table[table.status != "status"]  # tables that were pasted together repeat the header
    if table.status.isna().any():
        raise DataError(
            f"{path}, row {table.status.isna().idxmax() + above + 2}: has no status, so is no row of results"
        )
    # The writer put "./" before a name that a spreadsheet would take for a formula.
    source = table.source.fillna("").str.replace(r"^\./(\s*[-+=@])", r"\1", regex=True)
    return table.assign(source=source, status=table.status.str.strip(), expression=table.expression.str.strip())


def _with_numbers(table: pd.DataFrame, path: Path, first_row: int) -> pd.DataFrame:
    """What the schema measures must be numbers. A column of the user's own becomes numbers if it all is."""
    columns = dict(table.items())
    for name in table.columns.difference(_TEXTS):
        with suppress(DataError):
            columns[name] = _numbers(table[name], path, first_row)
    numbers = pd.DataFrame(columns, copy=False)
    numbers.attrs = table.attrs
    measures = {*schema_of(numbers, path).columns, *_KNOWN.values()}.intersection(table).difference(_TEXTS)
    types = {"frame": "Int64", "face": "Int64", "time": float}
    columns |= {
        name: _numbers(columns[name], path, first_row).astype(types.get(name, np.float32)) for name in sorted(measures)
    }
    numbers = pd.DataFrame(columns).reset_index(drop=True)
    numbers.attrs = table.attrs
    return numbers


def _numbers(cells: pd.Series, path: Path, first_row: int) -> pd.Series:
    numbers = cells
    if not pd.api.types.is_numeric_dtype(cells):
        numbers = pd.to_numeric(cells.astype(str).str.translate(_AS_IN_PYTHON), errors="coerce")
    wrong = cells.notna() & ~np.isfinite(numbers)
    if cells.name in ("frame", "face"):
        wrong |= numbers % 1 > 0
    if wrong.any():
        row = wrong.idxmax()
        raise DataError(f"{path}, row {row + first_row}: {cells.name} is {str(cells[row])!r}, not a valid number")
    return numbers
