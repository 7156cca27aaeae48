"""A labels table, as typed or as a spreadsheet saves it."""

import math
import os
from pathlib import Path

import pandas as pd

from mien.datasets.names import plain, unit_column
from mien.datasets.pictures import is_still
from mien.errors import DataError
from mien.results.schema import BOX
from mien.spreadsheets import fitted_rows, read_rows, refuse_twin_columns, squeezed

MAX_TABLE_MEBIBYTES = 1024
# Each column's own name comes first, and the others stand in for it only where it is missing.
_COLUMNS = {
    "path": ("path", "file", "filename", "filepath", "imagepath", "image"),
    "subject": ("subject", "subjectid", "participant", "participantid", "actor", "person"),
    "expression": ("expression", "emotion", "label", "class"),
    "split": ("split", "usage"),
    "frame": ("frame",),
    "clip": ("clip",),
    "fold": ("fold",),
    "coder": ("coder",),
    "weight": ("weight",),
}
_RESERVED = ("dataset", "origin", "cropped", "has_subject", "may_be_sideways", "problem")
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "\N{EN DASH}", "\N{EM DASH}", "?", "."})
_PRESENCE_WORDS = {"true": 1, "false": 0, "yes": 1, "no": 0}
_INTENSITY_LETTERS = {letter: grade for grade, letter in enumerate("abcde", start=1)}


def read_labels_table(path: Path) -> pd.DataFrame:
    """The rows of a table, with absolute paths, numeric AU columns and each row's `origin`."""
    (_, header), *rows = read_rows(path, _header_score, "no column is named 'path'", MAX_TABLE_MEBIBYTES)
    names = _column_names(path, header)
    if not (rows := fitted_rows(path, header, rows)):
        raise DataError(f"{path}: has a header and no rows")
    origins = [f"{path}, row {number}" for number, _ in rows]
    table = pd.DataFrame([cells for _, cells in rows], columns=names, dtype=object).drop(columns="", errors="ignore")
    table = table.mask(table.map(str.lower).isin(_BLANKS)).assign(origin=origins)
    for name in table.columns.intersection(list(_COLUMNS)):
        for origin in table.origin[["\n" in str(cell) for cell in table[name]]].head(1):
            raise DataError(f"{origin}: the {name} runs over several lines; look for an unclosed quote")
    if table.path.isna().any():
        raise DataError(f"{table.origin[table.path.isna()].iloc[0]}: the path is blank")
    if "frame" in table:
        for row in table[table.frame.fillna("").str.fullmatch(r"[1-9]\d{0,2}\.\d{3}")].head(1).itertuples():
            if not is_still(row.path):
                raise DataError(f"{row.origin}: frame {row.frame} may or may not be in thousands; give digits only")
    folder = path.absolute().parent
    table["path"] = [_absolute(folder, cell) for cell in table.path]
    for name in table.columns:
        if unit_column(name):
            table[name] = _unit_values(table, name)
        elif name in BOX.members or (name == "weight" and "coder" in table):
            table[name] = _measures(table, name)
        elif name not in _COLUMNS or name in ("frame", "weight"):
            table[name] = _numbers_if_all_are(table[name])
    return table


def _absolute(folder: Path, typed: str) -> str:
    path = Path(typed.replace("\\", "/"))
    return os.path.normpath(path.expanduser() if path.parts[:1] == ("~",) else folder / path)


def _header_score(cells: list[str]) -> int:
    known = {spelling for spellings in _COLUMNS.values() for spelling in spellings}
    has_path = not set(cells).isdisjoint(_COLUMNS["path"])
    return has_path * sum(cell in known or bool(unit_column(cell)) for cell in cells)


def _column_names(path: Path, header: list[str]) -> list[str]:
    names = [unit_column(cell) or (f"{cell}_given" if cell in _RESERVED else cell) for cell in header]
    typed = [squeezed(cell) for cell in header]
    for name, spellings in _COLUMNS.items():
        used = next((spelling for spelling in spellings if spelling in typed), None)
        names = [name if spelling == used else other for spelling, other in zip(typed, names, strict=True)]
    refuse_twin_columns(path, names)
    if "path" not in names:
        raise DataError(f"{path}: no column is named 'path'; its header is {header}")
    return names


def _unit_values(table: pd.DataFrame, name: str) -> pd.Series:
    graded = name.endswith("_intensity")
    words, highest = (_INTENSITY_LETTERS, 5) if graded else (_PRESENCE_WORDS, 1)
    values = {}
    for cell in table[name].dropna().unique():
        try:
            values[cell] = float(words.get(plain(cell), cell.replace(",", ".")))
        except ValueError:
            values[cell] = math.nan
        if not 0 <= values[cell] <= highest:
            hint = f" (name the column {name}_intensity if it holds intensities)" * (not graded and values[cell] <= 5)
            raise DataError(
                f"{table.origin[table[name] == cell].iloc[0]}: {name} is {cell!r}; "
                f"give a number from 0 to {highest}, or leave it blank if unknown{hint}"
            )
    return table[name].map(values).astype(float)


def _measures(table: pd.DataFrame, name: str) -> pd.Series:
    values = pd.to_numeric(table[name].replace(",", ".", regex=True), errors="coerce").astype(float)
    lowest = -math.inf if name in ("box_x", "box_y") else 0
    for _, row in table[table[name].notna() & ~values.between(lowest, math.inf, "neither")].head(1).iterrows():
        raise DataError(f"{row.origin}: {name} is {row[name]!r}; give a number" + " above 0" * (lowest == 0))
    return values


def _numbers_if_all_are(cells: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce")
    return numbers if numbers.count() == cells.count() else cells
