"""Reading the user's study table, which has a row for each recording or for each person in one."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import pandas as pd

from mien.errors import DataError, UsageError
from mien.files import AnyPath
from mien.rest.choice import AUTO, NONE, BaselineChoice, checked_baseline
from mien.series.studies.user_tables import NAME_SPELLINGS, UserTable, name_in, read_user_table, seconds_in_cell
from mien.spreadsheets.cells import Marks, person_name

StudyTable: TypeAlias = "pd.DataFrame | AnyPath | None"
Side: TypeAlias = Literal["left", "right"]
# The second on a session's clock at which a recording starts, "sound" if that is to be found, or None if not given.
Offset: TypeAlias = 'float | Literal["sound"] | None'

_OFFSET_UNITS = {"offset": 1.0, "offsets": 1.0, "offsetsec": 1.0, "offsetseconds": 1.0, "offsetms": 1e-3}
_SPELLINGS = {
    **NAME_SPELLINGS,
    "offset": tuple(_OFFSET_UNITS),
    "rest": ("rest",),
    "exclude": ("exclude", "excluded"),
}
_SIDES: dict[str, Side] = {"left": "left", "l": "left", "right": "right", "r": "right"}
_YES = ("yes", "y", "true", "t", "1", "x", "exclude", "excluded")
_NO = ("no", "n", "false", "f", "0", "-", "include", "included", "keep")
_WANTED = "needs a column source, which names each recording"


class StudyRow(NamedTuple):
    number: int  # from 0, in the table's order
    origin: str  # the file and row, for messages
    source: str  # the recording's name, as it was typed
    participant: str | None  # in the spelling that comes first in the table
    face: int | Side | None
    session: str | None
    offset: Offset
    has_rest: bool  # False where the cell is blank, since a `rest` of None means "none"
    rest: BaselineChoice
    is_excluded: bool


def open_study_table(study: pd.DataFrame | AnyPath) -> UserTable:
    """Return a study table's cells as they were typed, and where each of mien's columns is."""
    return read_user_table(study, "the study table", _SPELLINGS, _WANTED, needed=("source",))


def says_exclude(cell: str) -> bool:
    """Return whether this cell of the column `exclude` leaves its row out."""
    return name_key_of(cell) in _YES


def read_study_table(study: pd.DataFrame | AnyPath) -> tuple[list[StudyRow], pd.DataFrame]:
    """Return a study table's rows, and the columns that outputs carry, with one row for each.

    Those columns are `participant` and `session`, if the table has them, and then the user's own.
    """
    table = open_study_table(study)
    if "source" not in table.positions:
        raise DataError(f"{table.name}: {_WANTED}")
    if not table.rows:
        raise DataError(f"{table.name}: has a header and no recordings")
    folder = Path() if isinstance(study, pd.DataFrame) else Path(study).parent
    unit_seconds = _OFFSET_UNITS[table.key_of("offset")] if "offset" in table.positions else 1.0
    marks = table.marks(["offset"], are_seconds=unit_seconds == 1)
    rows = [
        _row(number, origin, cells, folder, unit_seconds, marks) for number, (origin, cells) in enumerate(table.cells())
    ]
    rows = _in_first_spelling(_in_first_spelling(rows, "participant"), "session")
    _refuse_blank_participants(rows)
    return rows, _carried_columns(table, rows, marks)


def name_key_of(name: str) -> str:
    """Return what two spellings of one participant or session share, as p01 and P01 do, or 007 and 7."""
    return person_name(name).casefold()


def _row(number: int, origin: str, cells: Mapping[str, Any], folder: Path, unit: float, marks: Marks) -> StudyRow:
    is_excluded = _is_excluded(origin, cells.get("exclude"))
    if "source" not in cells and not is_excluded:
        raise DataError(f"{origin}: the source is blank; name the recording, or mark the row under 'exclude'")
    has_rest = "rest" in cells and not is_excluded
    return StudyRow(
        number=number,
        origin=origin,
        source=str(cells.get("source", "")),
        participant=name_in(cells.get("participant")),
        face=_face(origin, name_in(cells.get("face"))),
        session=name_in(cells.get("session")),
        offset=_offset(origin, cells.get("offset"), unit, marks),
        has_rest=has_rest,
        rest=_rest(origin, cells["rest"], folder) if has_rest else None,
        is_excluded=is_excluded,
    )


def _is_excluded(origin: str, cell: Any) -> bool:
    answer = "no" if cell is None else str(cell)
    if name_key_of(answer) not in _YES + _NO:
        raise DataError(f"{origin}: exclude is {cell!r}; write yes or no, and give a reason in a column of its own")
    return says_exclude(answer)


def _face(origin: str, text: str | None) -> int | Side | None:
    if text is None:
        return None
    key = name_key_of(text)
    if key not in _SIDES and not key.isdecimal():
        raise DataError(f"{origin}: face is {text!r}; give left, right or an id from the results")
    return _SIDES.get(key) or int(key)


def _offset(origin: str, cell: Any, unit_seconds: float, marks: Marks) -> Offset:
    if cell is None:
        return None
    if name_key_of(str(cell)) == "sound":
        return "sound"
    seconds = seconds_in_cell(cell, unit_seconds, marks, f"{origin}: offset")
    if math.isnan(seconds):
        raise DataError(f"{origin}: offset is {cell!r}; give seconds, such as 2.5, a time such as 1:30.5, or sound")
    return seconds


def _rest(origin: str, cell: Any, folder: Path) -> BaselineChoice:
    """Read a cell as `--baseline` is read. A path starts from the study table's folder, or else the current one."""
    given = cell
    if not isinstance(cell, tuple | list):
        given = text = str(cell)
        if stretch := re.fullmatch(r"(-?\d+(?:\.\d+)?)\s*:\s*(\d+(?:\.\d+)?)", text.replace(",", ".")):
            given = float(stretch[1]), float(stretch[2])
        elif text.lower() not in (AUTO, NONE):
            places = [folder / text, folder / text.replace("\\", "/")]
            given = next(filter(os.path.exists, places), text)
    try:
        return checked_baseline(given)
    except UsageError as error:
        raise DataError(f"{origin}: rest is {cell!r}; a {error}") from None


def _in_first_spelling(rows: list[StudyRow], column: str) -> list[StudyRow]:
    spellings: dict[str, str] = {}

    def respelt(row: StudyRow) -> StudyRow:
        name = getattr(row, column)
        changes: dict[str, Any] = {column: name and spellings.setdefault(name_key_of(name), name)}
        return row._replace(**changes)

    return list(map(respelt, rows))


def _refuse_blank_participants(rows: list[StudyRow]) -> None:
    """A blank may mean "as above". Taken for another person, it would count one participant twice."""
    blank = [row for row in rows if row.participant is None and not row.is_excluded]
    if blank and any(row.participant for row in rows):
        raise DataError(f"{blank[0].origin}: the participant is blank; fill it in, or mark the row under 'exclude'")


def _carried_columns(table: UserTable, rows: list[StudyRow], marks: Marks) -> pd.DataFrame:
    names = pd.DataFrame([(row.participant, row.session) for row in rows], columns=["participant", "session"])
    return names.astype("string").dropna(axis="columns", how="all").join(table.own_columns(marks))
