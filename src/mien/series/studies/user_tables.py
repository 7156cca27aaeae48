"""What the two tables that users write have in common: the trials, and the study table.

Each is a file or a DataFrame, with some columns that mien reads and any others, which it carries into its outputs.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from mien.errors import DataError
from mien.files import AnyPath
from mien.spreadsheets.cells import (
    BLANKS,
    AmbiguousNumberError,
    Marks,
    as_carried_column,
    marks_shown,
    with_decimal_point,
)
from mien.spreadsheets.headers import name_key, refuse_duplicate_columns
from mien.spreadsheets.table import TypedTable, open_table
from mien.typed_times import seconds_in

MAX_MEBIBYTES = 64
# Each column's own name comes first, and the others stand in for it only where it is missing.
NAME_SPELLINGS = {
    "source": ("source", "video", "file", "filename", "path"),
    "participant": ("participant", "participantid", "subject", "subjectid", "person"),
    "session": ("session", "sessionid"),
    "face": ("face",),
}


@dataclass(frozen=True)
class UserTable:
    name: str  # for messages
    header: list[str]
    rows: list[tuple[int, list[Any]]]  # each row's number as the user sees it, and its cells
    positions: Mapping[str, int]  # where in the header the columns are that mien reads
    original: pd.DataFrame | TypedTable

    def key_of(self, column: str) -> str:
        """Return the spelling under which the table has one of mien's columns, such as "startms" for "start"."""
        return name_key(self.header[self.positions[column]])

    def cells(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield the name of each row for messages, and its cells in mien's columns, without the blank ones."""
        for number, row in self.rows:
            cells = {column: row[position] for column, position in self.positions.items()}
            yield f"{self.name}, row {number}", {column: cell for column, cell in cells.items() if not _is_blank(cell)}

    def marks(self, time_columns: Iterable[str], *, are_seconds: bool = True) -> Marks:
        """Return what the point and the comma mean in the table's numbers, given which of its columns hold times.

        Milliseconds are mostly whole, so there only another time can show that the mark in 2.500 is a decimal one.
        """
        positions = [self.positions[column] for column in time_columns if column in self.positions]
        if are_seconds and isinstance(self.original, TypedTable):
            return self.original.marks(self.rows, positions)
        shown = marks_shown(str(row[position]) for _, row in self.rows for position in positions)
        return shown._replace(decimal=shown.decimal or ".") if are_seconds else shown

    def own_columns(self, marks: Marks, also: Collection[str] = ()) -> pd.DataFrame:
        """Return the user's own columns, and `also` these of mien's, under the names that the user gave them."""
        read = [position for column, position in self.positions.items() if column not in also]
        own = [position for position, name in enumerate(self.header) if name and position not in read]
        if isinstance(self.original, pd.DataFrame):
            return self.original.iloc[:, own].rename(columns=str).reset_index(drop=True)
        columns = {self.header[at]: as_carried_column([row[at] for _, row in self.rows], marks) for at in own}
        return pd.DataFrame(columns, index=range(len(self.rows)))


def read_user_table(
    given: pd.DataFrame | AnyPath,
    name: str,
    spellings: Mapping[str, tuple[str, ...]],
    wanted: str,
    needed: Collection[str],
) -> UserTable:
    """Read a table, and find in it the columns of `spellings`. `name` is what messages call a DataFrame.

    A file's header is the row that names most of those columns, among them one that is `needed`, or any two. If there
    is no such row, this raises a `DataError` that says what was `wanted`.
    """

    def positions_in(keys: list[str]) -> dict[str, int]:
        found = {column: [keys.index(word) for word in words if word in keys] for column, words in spellings.items()}
        return {column: positions[0] for column, positions in found.items() if positions}

    def header_score(keys: list[str]) -> int:
        columns = positions_in(keys)
        return len(columns) if len(columns) > 1 or any(column in needed for column in columns) else 0

    original: pd.DataFrame | TypedTable
    if isinstance(given, pd.DataFrame):
        original, header, rows = given, list(map(str, given)), list(enumerate(given.to_numpy(object).tolist(), 1))
    else:
        original = open_table(Path(given), header_score, wanted, MAX_MEBIBYTES)
        name, header, rows = os.fspath(given), original.header, list(original.rows)
    refuse_duplicate_columns(name, header)
    return UserTable(name, header, rows, positions_in([name_key(cell) for cell in header]), original)


def renamed_apart(own: pd.DataFrame, taken: Collection[str], prefix: str) -> pd.DataFrame:
    """Return the user's columns, with `prefix` before each name that an output has already `taken`."""

    def free(name: str) -> str:
        return name if name not in taken and name not in own else free(prefix + name)

    return own.rename(columns={name: free(name) for name in own if name in taken})


def name_in(cell: Any) -> str | None:
    """Return a cell that names someone as text. A DataFrame holds 7 as 7.0 in a column that has blanks."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return None if cell is None else str(cell)


def plain_value(cell: Any) -> str | int | float:
    """Return a cell of the user's own columns as a page can hold it: a number, or text, which is empty for a blank."""
    if pd.isna(cell) is True:
        return ""
    if type(cell) is float and math.isfinite(cell):
        return int(cell) if cell.is_integer() else cell
    return cell if type(cell) is int else str(cell)


def seconds_in_cell(cell: Any, unit_seconds: float, marks: Marks, place: str) -> float:
    """Return the time in a cell, or NaN if it holds none. A bare number counts in units of `unit_seconds`.

    A number such as 1,500 may be ambiguous, and then raises a `DataError` that starts with `place`.
    """
    if isinstance(cell, pd.Timedelta):
        return float(cell.total_seconds())
    try:
        text = with_decimal_point(cell, marks) if isinstance(cell, str) else str(cell)
    except AmbiguousNumberError as error:
        raise DataError(f"{place} {error}") from None
    seconds, states_its_unit = seconds_in(text), re.search("[:s]", text, re.IGNORECASE)
    return seconds if states_its_unit else round(seconds * unit_seconds, 9)


def _is_blank(cell: Any) -> bool:
    return cell in BLANKS if isinstance(cell, str) else pd.isna(cell) is True
