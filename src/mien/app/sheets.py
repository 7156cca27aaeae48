"""The study table and the trials as the page edits them: cells of text, which are kept in an ordinary CSV file."""

import csv
import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mien.errors import OutputError, UsageError
from mien.files import writing, written_atomically
from mien.outputs import spare_name
from mien.series.studies.user_tables import UserTable
from mien.spreadsheets.headers import name_key
from mien.spreadsheets.table import TypedTable

# What a spreadsheet would take for a formula. A tab before it keeps it text there, and mien drops the tab.
_FORMULA = re.compile(r"[=@]|[-+](?![\d.,]*$)")


@dataclass
class Sheet:
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)  # the heading of each column that mien reads, by its usual name
    numbers: list[int] = field(default_factory=list)  # each row's number in the file, as messages give it
    separator: str = ","

    @classmethod
    def read(cls, path: Path, opener: Callable[[Path], UserTable]) -> "Sheet":
        """Read a file as the commands do. One that cannot be read raises a `DataError`."""
        table = opener(path)
        assert isinstance(table.original, TypedTable)
        roles = {role: table.header[position] for role, position in table.positions.items()}
        numbers, rows = [number for number, _ in table.rows], [cells for _, cells in table.rows]
        return cls(table.header, rows, roles, numbers, table.original.separator or ",")

    def write(self, path: Path) -> None:
        """Replace the file in one step. If it had more than these cells can hold, such as a title, keep a copy."""
        if path.exists() and not os.access(path, os.W_OK):
            raise OutputError(f"{path}: is read-only")
        with writing(path):
            if path.exists() and self._lines_in(path) > len(self.numbers) + 1:
                shutil.copy2(path, spare_name(path, "earlier"))
            try:
                # Without the byte-order mark, Excel would garble accents.
                with written_atomically(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
                    lines = ([_kept_as_text(cell) for cell in row] for row in (self.header, *self.rows))
                    csv.writer(file, delimiter=self.separator).writerows(lines)
            except PermissionError as error:
                cause = "close it in Excel, or check that you may write in this folder"
                raise OutputError(f"{path}: cannot be saved; {cause}") from error

    def cell(self, row: Sequence[str], role: str) -> str:
        """Return a row's cell in one of the columns that mien reads, which is blank if there is no such column."""
        return row[self.header.index(self.roles[role])] if role in self.roles else ""

    def add_role(self, role: str) -> None:
        """Add a column that mien reads, unless it is there under some spelling."""
        if role not in self.roles:
            self.add_column(role)
            self.roles[role] = role

    def add_column(self, name: str) -> None:
        if not name_key(name) or "," in name:
            raise UsageError("a column's name needs a letter or a digit, and may have no comma")
        if name_key(name) in map(name_key, self.header):
            raise UsageError(f"there is already a column {name}")
        self.header.append(name)
        for row in self.rows:
            row.append("")

    def insert_row(self, position: int, cells: Mapping[str, str]) -> None:
        self.rows.insert(position, [cells.get(name, "") for name in self.header])

    def edit(self, change: Mapping[str, Any]) -> None:
        """Make one change that the page asks for.

        A change to a row says in `seen` what some of its cells held on the page. If they hold something else by now,
        the table was changed elsewhere, and this raises a `UsageError` rather than overwrite that.
        """
        match change:
            case {"cells": list(cells)}:
                self._set_cells(cells)
            case {"insert": int(position), "values": dict(values)}:
                self.insert_row(position, {name: _one_line(text) for name, text in values.items()})
            case {"remove": int(position), "seen": dict(seen)}:
                if not self._holds(position, seen):
                    raise UsageError("that row was changed in another window, so it was not removed")
                del self.rows[position]
            case {"add_column": str(name)}:
                self.add_column(_one_line(name))
            case {"remove_column": str(name)} if name in self.header:
                position = self.header.index(name)
                if any(row[position] for row in self.rows):
                    raise UsageError(f"the column {name} is not empty, so it was not removed")
                for row in self.header, *self.rows:
                    del row[position]
            case _:
                raise UsageError("the table was changed in another window; try again")

    def _set_cells(self, cells: Sequence[Mapping[str, Any]]) -> None:
        """Set cells, each given by `row`, `column` and `value`. One with no `seen` is in a new row at the end."""
        for cell in cells:
            seen, column, value = cell.get("seen"), cell["column"], _one_line(cell["value"])
            if seen and not any(self._holds(cell["row"], one) for one in (seen, {**seen, column: value})):
                raise UsageError(f"that row was changed in another window, so {value!r} was not saved; type it again")
        added: dict[int, list[str]] = {}
        for cell in cells:
            if cell["column"] not in self.header:
                self.add_column(cell["column"])
            if not cell.get("seen") and cell["row"] not in added:
                self.insert_row(len(self.rows), {})
                added[cell["row"]] = self.rows[-1]
            row = self.rows[cell["row"]] if cell.get("seen") else added[cell["row"]]
            row[self.header.index(cell["column"])] = _one_line(cell["value"])

    def _holds(self, position: int, seen: Mapping[str, str]) -> bool:
        if not 0 <= position < len(self.rows):
            return False
        cells = dict(zip(self.header, self.rows[position], strict=True))
        return all(cells.get(name, "") == text for name, text in seen.items())

    def _lines_in(self, path: Path) -> int:
        """Return how many rows of a text file are not blank."""
        with path.open(encoding="utf-8-sig", newline="") as file:
            return sum(any(map(str.strip, row)) for row in csv.reader(file, delimiter=self.separator))


def _one_line(text: object) -> str:
    return " ".join(str(text).splitlines()).strip()


def _kept_as_text(cell: str) -> str:
    return f"\t{cell}" if _FORMULA.match(cell) else cell
