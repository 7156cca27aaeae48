"""Reading the user's table of trials: when each starts and ends, whom it is for, and any columns of their own."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from mien.errors import DataError
from mien.files import AnyPath
from mien.series.studies.user_tables import (
    NAME_SPELLINGS,
    UserTable,
    name_in,
    read_user_table,
    renamed_apart,
    seconds_in_cell,
)
from mien.spreadsheets.cells import Marks, person_name

Trials: TypeAlias = "pd.DataFrame | AnyPath"

_TIMES = {
    "start": ("start", "starttime", "onset"),
    "end": ("end", "endtime", "stop", "offset"),
    "duration": ("duration",),
}
_UNITS = {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3}
_SPELLINGS = NAME_SPELLINGS | {
    name: tuple(word + unit for unit in _UNITS for word in words) for name, words in _TIMES.items()
}
_UNIT_SECONDS = {word + unit: size for words in _TIMES.values() for word in words for unit, size in _UNITS.items()}
_WANTED = "needs the columns start and end, or onset and duration"


class Trial(NamedTuple):
    number: int  # from 0, among all the trials of a study
    origin: str  # the file and row, for messages
    source: str  # the video's name; empty until a trial that names none is given its recordings
    start: float  # seconds
    end: float
    face: int | None  # None for everyone in view
    participant: str | None = None
    session: str | None = None
    row: int = 0  # from 0, in the user's table; a row of a shared schedule gives many trials


class _TimeColumn(NamedTuple):
    unit_seconds: float
    marks: Marks


def open_trials(trials: Trials) -> UserTable:
    """Return the cells of a table of trials as they were typed, and where each of mien's columns is."""
    return read_user_table(trials, "the trials", _SPELLINGS, _WANTED, needed=("start",))


def read_trials(trials: Trials, *, needs_end: bool = True) -> tuple[list[Trial], pd.DataFrame]:
    """Read a table of trials. Return the trials, and the user's own columns with a row for each trial.

    With no column of ends, which `needs_end` allows, each trial ends where it starts. The columns `participant` and
    `session` are both read and counted among the user's own.
    """
    table = open_trials(trials)
    ending = ["end"] if "end" in table.positions else ["duration"] if needs_end else []
    if missing := [column for column in ("start", *ending) if column not in table.positions]:
        raise DataError(f"{table.name}: {_WANTED}, and has no {'start' if 'start' in missing else 'end'}")
    if not table.rows:
        raise DataError(f"{table.name}: has a header and no trials")
    units = {column: _UNIT_SECONDS[table.key_of(column)] for column in ("start", *ending)}
    times = {column: _TimeColumn(unit, table.marks(units, are_seconds=unit == 1)) for column, unit in units.items()}
    # Each row needs the source, if the table has that column, and otherwise whichever stand in for it.
    names = [column for column in ("source", "participant", "session") if column in table.positions]
    names = names[:1] if "source" in names else names
    found = [_trial(number, origin, cells, names, times) for number, (origin, cells) in enumerate(table.cells())]
    own = table.own_columns(table.marks(units), also={"participant", "session", "duration"} - set(ending))
    is_bids = table.key_of("start") == "onset" and "duration" in table.positions
    return found, own.mask(own.isin(["n/a"])) if is_bids else own


def own_columns(own: pd.DataFrame, numbers: Sequence[int], taken: Collection[str]) -> pd.DataFrame:
    """Return the rows `numbers` of the user's columns, with `trial_` before each name that is already `taken`."""
    return renamed_apart(own.iloc[numbers], taken, "trial_").reset_index(drop=True)


def _trial(
    number: int, origin: str, cells: Mapping[str, Any], names: Sequence[str], times: Mapping[str, _TimeColumn]
) -> Trial:
    if blank := [column for column in names if column not in cells]:
        raise DataError(f"{origin}: the {blank[0]} is blank")
    start = end = _seconds(origin, "start", cells, times)
    if "end" in times:
        end = _seconds(origin, "end", cells, times)
        if not start < end:
            raise DataError(f"{origin}: ends at {end:g} s, which is not after its start at {start:g} s")
    elif "duration" in times and "duration" in cells:  # BIDS gives a key press a duration of 0, or of n/a
        if (duration := _seconds(origin, "duration", cells, times)) < 0:
            raise DataError(f"{origin}: the duration is {duration:g} s, which is less than 0")
        end = round(start + duration, 9)
    face = person_name(str(cells["face"])) if "face" in cells else None
    if face is not None and not face.isdecimal():
        raise DataError(f"{origin}: face is {face!r}; give an id from the results, or rename a column of your own")
    who = name_in(cells.get("participant")), name_in(cells.get("session"))
    return Trial(number, origin, str(cells.get("source", "")), start, end, int(face) if face else None, *who, number)


def _seconds(origin: str, column: str, cells: Mapping[str, Any], times: Mapping[str, _TimeColumn]) -> float:
    seconds = seconds_in_cell(cells.get(column), *times[column], f"{origin}: {column}")
    if math.isnan(seconds):
        given = repr(cells[column]) if column in cells else "blank"
        raise DataError(f"{origin}: {column} is {given}; give seconds, such as 90.5, or a time such as 1:30.5")
    return seconds
