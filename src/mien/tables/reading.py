"""Reading back the tables that `mien analyze` wrote, also after a spreadsheet has saved them."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from mien.batch.inputs import files_below
from mien.errors import DataError
from mien.facs import EXPRESSIONS
from mien.series.baseline import classes_in
from mien.spreadsheets import find_header, squeezed
from mien.tables.layout import BOX_COLUMNS, LANDMARK_COLUMNS, PART_COLUMNS, POSE_COLUMNS
from mien.tables.records import read_record
from mien.tables.writing import TABLE_SUFFIXES

_REQUIRED = ("source", "frame", "time", "face", "status", "expression", "expression_confidence", *PART_COLUMNS)
_KNOWN = {squeezed(name): name for name in (*_REQUIRED, *BOX_COLUMNS, *POSE_COLUMNS, *EXPRESSIONS)}
_BLANKS = ("", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null")


def to_pandas(table: pa.Table) -> pd.DataFrame:
    """`frame` and `face` stay whole numbers where some are empty."""
    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get, use_threads=False)


def read_table(path: str | os.PathLike[str], *, landmarks: bool = True) -> pd.DataFrame:
    """A CSV or Parquet table from `mien analyze`, as `mien.analyze` would have returned it."""
    path = Path(path)
    names, layout = _header(path)
    check_columns(names, path)
    try:
        if layout is None:
            from pyarrow.parquet import ParquetFile

            wanted = [name for name in names if landmarks or name not in LANDMARK_COLUMNS]
            with path.open("rb") as file:
                return to_pandas(ParquetFile(file).read(wanted))
        table = _read_csv(path, names, *layout)
        return table if landmarks else table.drop(columns=list(LANDMARK_COLUMNS), errors="ignore")
    except UnicodeDecodeError:
        raise DataError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from None
    except (OSError, ValueError, pd.errors.ParserWarning) as error:
        raise DataError(f"{path}: is damaged ({' '.join(str(error).split())})") from error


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


def check_columns(names: Iterable[str], what: object = "the table") -> None:
    names = list(names)
    if missing := [name for name in _REQUIRED if name not in names]:
        if {"timestamp", "success"} <= set(map(squeezed, names)) or "FaceRectX" in names:
            raise DataError(f"{what}: is in OpenFace's or py-feat's format; run `mien analyze` without --format")
        raise DataError(f"{what}: is not a table from `mien analyze`, as it has no column {missing[0]!r}")
    if not classes_in(names):
        raise DataError(f"{what}: has lost its expression columns")


def _is_results(path: Path) -> bool:
    if path.suffix.lower() not in TABLE_SUFFIXES or re.search(r"\.unfinished(-\d+)?$", path.stem):
        return False
    # The record comes first: one of ours that is damaged must be reported, and not dropped from a study in silence.
    if record := read_record(path):
        return bool(record.get("settings", {}).get("format") == "mien")
    try:
        return set(_REQUIRED) <= set(_header(path)[0])
    except DataError:
        return False


def _header(path: Path) -> tuple[list[str], tuple[int, str] | None]:
    """The columns and, for text, the lines above the header and the separator."""
    try:
        if path.suffix.lower() == ".parquet":
            from pyarrow.parquet import read_schema

            with path.open("rb") as file:
                return list(read_schema(file).names), None
        with path.open(encoding="utf-8-sig") as text:
            lines = text.read(2**18).split("\n")
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or error}") from error
    except UnicodeDecodeError:
        raise DataError(f"{path}: is not a table from `mien analyze`, as it is not UTF-8 text") from None
    except ValueError:
        raise DataError(f"{path}: is damaged, or not a Parquet file") from None
    above, separator = find_header(lines, lambda cells: len(_KNOWN.keys() & cells)) or (0, ",")
    names = [cell.strip().strip('"').strip() for cell in lines[above].split(separator)]
    return [_own_spelling(name) for name in names], (above, separator)


def _own_spelling(name: str) -> str:
    if unit := re.fullmatch(r"au(\d+)(intensity|confidence|left|right)?", squeezed(name)):
        return "_".join(filter(None, (f"AU{int(unit[1]):02}", unit[2])))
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
            dtype=dict.fromkeys(("source", "status", "expression"), str),
            keep_default_na=False,
            na_values=_BLANKS,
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
    columns = {name: table[name] for name in table}
    measures = {*_KNOWN.values(), *LANDMARK_COLUMNS, *classes_in(names)} - {"source", "status", "expression"}
    for name in table:
        if name in measures or re.match(r"AU\d", name):
            numbers = _numbers(table[name], path, above + 2)
            columns[name] = numbers.astype(
                "Int64" if name in ("frame", "face") else float if name == "time" else np.float32
            )
    columns |= {name: table[name].str.strip() for name in ("status", "expression")}
    # The writer put "./" before a name that a spreadsheet would take for a formula.
    columns["source"] = table.source.fillna("").str.replace(r"^\./(\s*[-+=@])", r"\1", regex=True)
    return pd.DataFrame(columns).reset_index(drop=True)


def _numbers(cells: pd.Series, path: Path, first_row: int) -> pd.Series:
    numbers = cells
    if not pd.api.types.is_numeric_dtype(cells):
        numbers = pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce")
    wrong = cells.notna() & ~np.isfinite(numbers)
    if cells.name in ("frame", "face"):
        wrong |= numbers % 1 > 0
    if wrong.any():
        row = wrong.idxmax()
        raise DataError(f"{path}, row {row + first_row}: {cells.name} is {str(cells[row])!r}, not a valid number")
    return numbers
