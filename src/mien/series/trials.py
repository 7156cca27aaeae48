"""The user's table of trials: a source, a start, an end, and any columns of their own."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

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
from mien.spreadsheets.table import open_table
from mien.typed_times import seconds_in

MAX_MEBIBYTES = 64
Trials: TypeAlias = "pd.DataFrame | AnyPath"

_TIMES = {"start": ("start", "starttime", "onset"), "end": ("end", "endtime", "stop", "offset")}
_UNITS = {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3}
# Each column's own name comes first, and the others stand in for it only where it is missing.
_SPELLINGS = {
    "source": ("source", "video", "file", "filename", "path"),
    **{name: tuple(word + unit for unit in _UNITS for word in words) for name, words in _TIMES.items()},
    "face": ("face",),
}
_UNIT_SECONDS = {word + unit: size for words in _TIMES.values() for word in words for unit, size in _UNITS.items()}
_WANTED = "needs the columns source, start and end"


class Trial(NamedTuple):
    number: int  # from 0, in the table's order
    origin: str  # the file and row, for messages
    source: str  # the video's name, as it was typed
    start: float  # seconds
    end: float
    face: int | None  # None for everyone in view


class _TimeColumn(NamedTuple):
    name: str  # "start" or "end"
    unit_seconds: float
    marks: Marks


def read_trials(trials: Trials, *, needs_end: bool = True) -> tuple[list[Trial], pd.DataFrame]:
    """Read a table of trials. Return the trials, and the user's own columns with a row for each trial.

    With no column of ends, which `needs_end` allows, each trial ends where it starts.
    """
    rows: list[tuple[int, list[Any]]]
    if isinstance(trials, pd.DataFrame):
        name, header, table = "the trials", list(map(str, trials)), None
        rows = list(enumerate(trials.to_numpy(object).tolist(), 1))
    else:
        table = open_table(Path(trials), _header_score, _WANTED, MAX_MEBIBYTES)
        name, header, rows = os.fspath(trials), table.header, list(table.rows)
    positions = _column_positions([name_key(cell) for cell in header])
    if missing := [column for column in ("source", "start", "end")[: 2 + needs_end] if column not in positions]:
        raise DataError(f"{name}: {_WANTED}, and has no {missing[0]}")
    refuse_duplicate_columns(name, header)
    if not rows:
        raise DataError(f"{name}: has a header and no trials")

    time_positions = {column: positions[column] for column in _TIMES if column in positions}
    time_marks = marks_shown(str(row[position]) for _, row in rows for position in time_positions.values())
    marks = (
        table.marks(rows, time_positions.values()) if table else time_marks._replace(decimal=time_marks.decimal or ".")
    )
    times = []
    for column, position in time_positions.items():
        unit_seconds = _UNIT_SECONDS[name_key(header[position])]
        # Milliseconds are mostly whole, so only another time can show that the mark in 2.500 is a decimal one.
        times.append(_TimeColumn(column, unit_seconds, marks if unit_seconds == 1 else time_marks))
    found = [_trial(number, f"{name}, row {n}", row, positions, times) for number, (n, row) in enumerate(rows)]

    own = [position for position, cell in enumerate(header) if cell and position not in positions.values()]
    if isinstance(trials, pd.DataFrame):
        return found, trials.iloc[:, own].rename(columns=str).reset_index(drop=True)
    columns = {header[position]: as_carried_column([row[position] for _, row in rows], marks) for position in own}
    return found, pd.DataFrame(columns, index=range(len(rows)))


def own_columns(own: pd.DataFrame, numbers: Sequence[int], taken: Collection[str]) -> pd.DataFrame:
    """Return the rows `numbers` of the user's columns, with `trial_` before each name that is already `taken`."""

    def free(name: str) -> str:
        return name if name not in taken and name not in own else free(f"trial_{name}")

    return own.iloc[numbers].rename(columns={name: free(name) for name in own if name in taken}).reset_index(drop=True)


def _column_positions(keys: list[str]) -> dict[str, int]:
    """Say where source, start, end and face are in a header, for those that it has."""
    found = {name: [keys.index(word) for word in words if word in keys] for name, words in _SPELLINGS.items()}
    return {name: positions[0] for name, positions in found.items() if positions}


def _header_score(keys: list[str]) -> int:
    count = len(_column_positions(keys))
    return count if count > 1 else 0


def _trial(
    number: int, origin: str, row: list[Any], positions: Mapping[str, int], times: Sequence[_TimeColumn]
) -> Trial:
    cells = {name: row[at] for name, at in positions.items() if pd.notna(row[at]) and row[at] not in BLANKS}
    if "source" not in cells:
        raise DataError(f"{origin}: the source is blank")
    seconds = [_seconds(origin, cells.get(column.name), column) for column in times]
    start, end = seconds[0], seconds[-1]
    if not start < end and "end" in positions:
        raise DataError(f"{origin}: ends at {end:g} s, which is not after its start at {start:g} s")
    face = re.sub(r"[.,]0+$", "", str(cells["face"])) if "face" in cells else None
    if face is not None and not face.isdecimal():
        raise DataError(f"{origin}: face is {face!r}; give an id from the results, or rename a column of your own")
    return Trial(number, origin, str(cells["source"]), start, end, None if face is None else int(face))


def _seconds(origin: str, cell: Any, column: _TimeColumn) -> float:
    if isinstance(cell, pd.Timedelta):
        return float(cell.total_seconds())
    try:
        text = with_decimal_point(cell, column.marks) if isinstance(cell, str) else str(cell)
    except AmbiguousNumberError as error:
        raise DataError(f"{origin}: {column.name} {error}") from None
    seconds = seconds_in(text)
    if math.isnan(seconds):
        given = "blank" if cell is None else repr(cell)
        raise DataError(f"{origin}: {column.name} is {given}; give seconds, such as 90.5, or a time such as 1:30.5")
    states_its_unit = re.search("[:s]", text, re.IGNORECASE)
    return seconds if states_its_unit else round(seconds * column.unit_seconds, 9)
