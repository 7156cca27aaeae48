"""A labels table, as typed or as a spreadsheet saves it."""

import math
import os
import unicodedata
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from mien.datasets.layouts import warsaw
from mien.datasets.names import plain, unit_column
from mien.datasets.pictures import is_still
from mien.errors import DataError
from mien.results.schema import BOX
from mien.spreadsheets.cells import EITHER_MARK, AmbiguousNumberError, Marks, as_carried_column, marks_shown, number_in
from mien.spreadsheets.headers import name_key, refuse_duplicate_columns
from mien.spreadsheets.table import open_table

MAX_TABLE_MEBIBYTES = 1024
# Each column's own name comes first, and the others stand in for it only where it is missing.
_COLUMNS = {
    "path": ("path", "file", "filename", "filepath", "imagepath", "image"),
    "subject": ("subject", "subjectid", "participant", "participantid", "actor", "person"),
    "expression": ("expression", "emotion", "label", "class"),
    "facs": ("facs", "facscode", "facscodes"),
    "split": ("split", "usage"),
    "frame": ("frame",),
    "clip": ("clip",),
    "fold": ("fold",),
    "coder": ("coder",),
    "weight": ("weight",),
    "box_x": ("boxx",),
    "box_y": ("boxy",),
    "box_width": ("boxwidth", "boxw"),
    "box_height": ("boxheight", "boxh"),
}
# mien adds columns of these names, so the user's get `_given` after theirs.
_RESERVED = ("dataset", "origin", "cropped", "has_subject", "may_be_sideways", "problem")
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "\N{EN DASH}", "\N{EM DASH}", "?", "."})
_PRESENCE_WORDS = {"true": 1, "false": 0, "yes": 1, "no": 0}
_INTENSITY_LETTERS = {letter: grade for grade, letter in enumerate("abcde", start=1)}


def read_labels_table(path: Path) -> pd.DataFrame:
    """Return a table's rows, with absolute paths, numbers in the AU columns, and each row's `origin` for messages."""
    typed = open_table(path, _header_score, "no column is named 'path'", MAX_TABLE_MEBIBYTES)
    if warsaw.header_score(list(map(name_key, typed.header))):
        return warsaw.read_norms(path, typed)
    names = _column_names(path, typed.header)
    if not (rows := list(typed.rows)):
        raise DataError(f"{path}: has a header and no rows")
    cells = pd.DataFrame([row for _, row in rows], columns=names, dtype=object).drop(columns="", errors="ignore")
    is_blank = cells.map(str.lower).isin(_BLANKS)
    if "coder" in cells:
        is_blank["coder"] &= ~cells.coder.str.isalpha()  # NA and Nan are people
    table = cells.mask(is_blank).assign(origin=[f"{path}, row {number}" for number, _ in rows])
    _check_text(table)
    table["path"] = [_absolute(path.absolute().parent, cell) for cell in table.path]

    measured = [name for name in names if name in BOX.members or (name == "weight" and "coder" in table)]
    marks = typed.marks(rows, map(names.index, measured))
    for name in cells.columns:
        if unit_column(name):
            table[name] = _unit_values(table, name)
        elif name in measured:
            table[name] = _measurements(table, name, marks)
        elif name == "frame":
            table[name] = _frames(table)
        elif name not in _COLUMNS or name == "weight":
            table[name] = _carried(table[name], marks)
    _check_boxes(table)
    return table


def is_read_as_a_label(name: str) -> bool:
    """Say whether a column of this name has a meaning in a labels table, and so is not simply carried along."""
    return bool(unit_column(name)) or any(name_key(name) in spellings for spellings in _COLUMNS.values())


def _header_score(keys: list[str]) -> int:
    known = {spelling for spellings in _COLUMNS.values() for spelling in spellings}
    has_path = not set(keys).isdisjoint(_COLUMNS["path"])
    return has_path * sum(key in known or bool(unit_column(key)) for key in keys) or warsaw.header_score(keys)


def _column_names(path: Path, header: list[str]) -> list[str]:
    """Return the header with mien's own name for each column that it knows."""
    names = [unit_column(cell) or (f"{cell}_given" if cell in _RESERVED else cell) for cell in header]
    keys = [name_key(cell) for cell in header]
    for name, spellings in _COLUMNS.items():
        used = next((spelling for spelling in spellings if spelling in keys), None)
        names = [name if key == used else other for key, other in zip(keys, names, strict=True)]
    refuse_duplicate_columns(path, names)
    if "path" not in names:
        raise DataError(f"{path}: no column is named 'path'; its header is {header}")
    return names


def _check_text(table: pd.DataFrame) -> None:
    for name in table.columns.intersection(list(_COLUMNS)):
        for origin in table.origin[["\n" in str(cell) for cell in table[name]]].head(1):
            raise DataError(f"{origin}: the {name} runs over several lines; look for an unclosed quote")
    for origin in table.origin[table.path.isna()].head(1):
        raise DataError(f"{origin}: the path is blank")
    if "coder" in table and table.coder.notna().any():
        for origin in table.origin[table.coder.isna()].head(1):
            raise DataError(
                f"{origin}: the coder is blank, though other rows name {table.coder.dropna().iloc[0]}; "
                "give the coder in every row"
            )


def _check_boxes(table: pd.DataFrame) -> None:
    """Refuse part of a box. Without its box, a row would be about the largest face, who may be someone else."""
    is_given = table.reindex(columns=BOX.members).notna()
    for row, given in is_given[is_given.any(axis=1) & ~is_given.all(axis=1)].head(1).iterrows():
        raise DataError(
            f"{table.origin[row]}: has a {given.idxmax()} and no {given.idxmin()}; "
            f"a box needs all of {', '.join(BOX.members)}"
        )


def _absolute(folder: Path, typed: str) -> str:
    path = Path(typed.replace("\\", "/"))
    whole = os.path.normpath(path.expanduser() if path.parts[:1] == ("~",) else folder / path)
    if typed.isascii():
        return whole
    # macOS stores an accent apart from its letter, and other systems take the two spellings for two names.
    spellings = whole, unicodedata.normalize("NFC", whole), unicodedata.normalize("NFD", whole)
    return next(filter(os.path.exists, spellings), whole)


def _numbers(table: pd.DataFrame, name: str, marks: Marks, words: Mapping[str, int] | None = None) -> pd.Series:
    """Return a column as numbers, with NaN for each cell that is neither a number nor one of the `words`."""
    values: dict[str, float] = {}
    for cell in table[name].dropna().unique():
        try:
            values[cell] = words[plain(cell)] if words and plain(cell) in words else number_in(cell, marks)
        except AmbiguousNumberError as error:
            raise DataError(f"{table.origin[table[name] == cell].iloc[0]}: {name} {error}") from None
    return table[name].map(values).astype(float)


def _unit_values(table: pd.DataFrame, name: str) -> pd.Series:
    is_intensity = name.endswith("_intensity")
    words, highest = (_INTENSITY_LETTERS, 5) if is_intensity else (_PRESENCE_WORDS, 1)
    values = _numbers(table, name, EITHER_MARK, words)
    for row in table.index[table[name].notna() & ~values.between(0, highest)][:1]:
        may_be_intensity = not is_intensity and values[row] <= 5
        raise DataError(
            f"{table.origin[row]}: {name} is {table[name][row]!r}; give a number from 0 to {highest}, or leave it "
            "blank if unknown"
            + (f" (name the column {name}_intensity if it holds intensities)" * int(may_be_intensity))
        )
    return values


def _measurements(table: pd.DataFrame, name: str, marks: Marks) -> pd.Series:
    """Return a weight or a part of a box. Only a box's corner may be 0 or less."""
    values = _numbers(table, name, marks)
    lowest = -math.inf if name in ("box_x", "box_y") else 0
    for _, row in table[table[name].notna() & ~values.between(lowest, math.inf, "neither")].head(1).iterrows():
        raise DataError(f"{row.origin}: {name} is {row[name]!r}; give a number" + " above 0" * (lowest == 0))
    return values


def _frames(table: pd.DataFrame) -> pd.Series:
    """Return the frames as numbers. If one is no number they stay text, so that a later message can quote it."""
    # A photo's frame is not used, so nothing in it is refused.
    marks = EITHER_MARK if table.path.map(is_still).all() else marks_shown(table.frame.dropna(), are_whole=True)
    values = _numbers(table, "frame", marks)
    if values.count() < table.frame.count():
        return table.frame
    return values.astype("int64") if ((values % 1 == 0) & (values.abs() < 2**31)).all() else values


def _carried(cells: pd.Series, marks: Marks) -> pd.Series:
    """Return a column of the user's own, with NumPy's NaN for its blanks, as in the table's other columns."""
    column = as_carried_column(cells.fillna("").tolist(), marks)
    if not pd.api.types.is_numeric_dtype(column):
        return cells
    return column.astype(float if column.hasnans else column.dtype.type)
