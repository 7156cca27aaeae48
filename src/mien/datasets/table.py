"""A labels table, as typed or as a spreadsheet saves it."""

import csv
import io
import math
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from mien.datasets.names import plain, unit_column
from mien.errors import DataError

MAX_TABLE_BYTES = 1024**3
_LINES_ABOVE_HEADER = 30
# Each column's own name comes first, and the others stand in for it only where it is missing.
_COLUMNS = {
    "path": ("path", "file", "filename", "filepath", "imagepath", "image"),
    "subject": ("subject", "subjectid", "participant", "participantid", "actor", "person"),
    "expression": ("expression", "emotion", "label", "class"),
    "split": ("split", "usage"),
    "frame": ("frame",),
    "clip": ("clip",),
    "fold": ("fold",),
}
_RESERVED = ("dataset", "origin", "cropped", "has_subject", "may_be_sideways", "problem")
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "\N{EN DASH}", "\N{EM DASH}", "?", "."})
_PRESENCE_WORDS = {"true": 1, "false": 0, "yes": 1, "no": 0}
_INTENSITY_LETTERS = {letter: grade for grade, letter in enumerate("abcde", start=1)}


def read_table(path: Path) -> pd.DataFrame:
    """The rows of a table, with absolute paths, numeric AU columns and each row's `origin`."""
    (_, header), *rows = _rows(path)
    names = _column_names(path, header)
    cells, origins = [], []
    for line, row in rows:
        if any(row[len(names) :]):
            raise DataError(
                f"{path}, row {line}: has {len(row)} cells and the header has {len(names)}; "
                "quote any cell that holds the separator"
            )
        if row != header:  # tables that were pasted together repeat it
            cells.append((row + [""] * len(names))[: len(names)])
            origins.append(f"{path}, row {line}")
    if not cells:
        raise DataError(f"{path}: has a header and no rows")
    table = pd.DataFrame(cells, columns=names, dtype=object).drop(columns="", errors="ignore")
    table = table.mask(table.map(str.lower).isin(_BLANKS)).assign(origin=origins)
    for name in table.columns.intersection(list(_COLUMNS)):
        for origin in table.origin[["\n" in str(cell) for cell in table[name]]].head(1):
            raise DataError(f"{origin}: the {name} runs over several lines; look for an unclosed quote")
    if table.path.isna().any():
        raise DataError(f"{table.origin[table.path.isna()].iloc[0]}: the path is blank")
    folder = path.absolute().parent
    table["path"] = [os.path.normpath(folder / Path(cell.replace("\\", "/")).expanduser()) for cell in table.path]
    for name in table.columns:
        if unit_column(name):
            table[name] = _unit_values(table, name)
        elif name not in _COLUMNS or name == "frame":
            table[name] = _numbers_if_all_are(table[name])
    return table


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The header and the rows under it that are not blank, each with its number as a spreadsheet shows it."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise DataError(f"{path}: is a workbook; save it as CSV UTF-8")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise DataError(f"{path}: over the limit of 1 GiB for a labels table; split it")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from None
    above, separator = _find_header(path, text)
    lines = islice(io.StringIO(text), above, None)
    line = above
    try:
        for line, row in enumerate(
            csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), start=above + 1
        ):
            cells = [cell.strip() for cell in row]
            if any(cells) and not (cells[0].startswith("# ") and not any(cells[1:])):
                yield line, cells
    except csv.Error as error:
        raise DataError(f"{path}, row {line + 1}: {error}; look for an unclosed quote") from None


def _find_header(path: Path, text: str) -> tuple[int, str]:
    """The number of lines above the header, and the separator: those that give the most known columns."""
    known = {spelling for spellings in _COLUMNS.values() for spelling in spellings}
    best, most = None, 0
    for above, line in enumerate(islice(io.StringIO(text), _LINES_ABOVE_HEADER)):
        for separator in ",;\t|":
            cells = [_squeezed(cell) for cell in line.split(separator)]
            count = sum(cell in known or bool(unit_column(cell)) for cell in cells)
            if count > most and set(cells) & set(_COLUMNS["path"]):
                best, most = (above, separator), count
    if best is None:
        start = text.strip().partition("\n")[0][:80]
        raise DataError(f"{path}: no column is named 'path'; " + (f"it starts {start!r}" if start else "it is empty"))
    return best


def _squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _column_names(path: Path, header: list[str]) -> list[str]:
    names = [unit_column(cell) or (f"{cell}_given" if cell in _RESERVED else cell) for cell in header]
    squeezed = [_squeezed(cell) for cell in header]
    for name, spellings in _COLUMNS.items():
        used = next((spelling for spelling in spellings if spelling in squeezed), None)
        names = [name if spelling == used else other for spelling, other in zip(squeezed, names, strict=True)]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise DataError(f"{path}: two columns are named {twice[0]}; remove or rename one")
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


def _numbers_if_all_are(cells: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce")
    return numbers if numbers.count() == cells.count() else cells
