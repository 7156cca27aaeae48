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
from mien.spreadsheets import BLANKS, fitted_rows, read_rows, refuse_twin_columns, squeezed, with_decimal_points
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
_SECONDS_IN = {word + unit: seconds for words in _TIMES.values() for word in words for unit, seconds in _UNITS.items()}
_WANTED = "needs the columns source, start and end"
# Leading zeros, or more digits than a number holds, make an id.
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,14})?(\.\d+)?(?<=\d)([eE][-+]\d{1,2})?")
# Thousands that the other mark, or a space, shows to be that: 1,250.5, 1.250,5 or 1 250.
_GROUPED = re.compile(r"\d{1,3}([.,\s'])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+|(?<![.,]\d{3}))")


class Trial(NamedTuple):
    number: int  # from 0, in the table's order
    origin: str  # for messages
    source: str
    start: float  # seconds
    end: float
    face: int | None  # None for everyone in view


def read_trials(trials: Trials, *, needs_end: bool = True) -> tuple[list[Trial], pd.DataFrame]:
    """The trials, and the user's own columns with a row for each. With no column of ends, a trial is a moment."""
    rows: list[tuple[int, list[Any]]]
    if isinstance(trials, pd.DataFrame):
        what, header, rows = "the trials", list(map(str, trials)), list(enumerate(trials.to_numpy(object).tolist(), 1))
    else:
        what = os.fspath(trials)
        (_, header), *rows = read_rows(Path(trials), _count_known, _WANTED, MAX_MEBIBYTES)
    places = _places([squeezed(name) for name in header])
    if missing := [name for name in ("source", "start", "end")[: 2 + needs_end] if name not in places]:
        raise DataError(f"{what}: {_WANTED}, and has no {missing[0]}")
    refuse_twin_columns(what, header)
    if not (rows := fitted_rows(what, header, rows)):
        raise DataError(f"{what}: has a header and no trials")
    has_commas = _has_decimal_commas(what, [row[places[name]] for _, row in rows for name in _TIMES if name in places])
    found = [_trial(number, f"{what}, row {n}", header, places, row) for number, (n, row) in enumerate(rows)]
    own = [place for place, name in enumerate(header) if name and place not in places.values()]
    if isinstance(trials, pd.DataFrame):
        return found, trials.iloc[[n - 1 for n, _ in rows], own].rename(columns=str).reset_index(drop=True)
    # The user's own numbers are written as the times are.
    rows = with_decimal_points(rows) if has_commas else rows
    columns = {header[place]: _own_column([row[place] for _, row in rows]) for place in own}
    return found, pd.DataFrame(columns, index=range(len(rows)))


def own_columns(own: pd.DataFrame, numbers: Sequence[int], taken: Collection[str]) -> pd.DataFrame:
    """The user's columns for these trials. One that has the name of one of ours gets `trial_` before it."""

    def free(name: str) -> str:
        return name if name not in taken and name not in own else free(f"trial_{name}")

    return own.iloc[numbers].rename(columns={name: free(name) for name in own if name in taken}).reset_index(drop=True)


def _places(header: list[str]) -> dict[str, int]:
    found = {name: [header.index(word) for word in words if word in header] for name, words in _SPELLINGS.items()}
    return {name: places[0] for name, places in found.items() if places}


def _count_known(header: list[str]) -> int:
    return count if (count := len(_places(header))) > 1 else 0


def _has_decimal_commas(what: str, times: list[Any]) -> bool:
    """1,500 may be 1.5 or 1500, unless another time such as 2,5 shows that the comma is the decimal mark."""
    with_commas = [time for time in times if isinstance(time, str) and "," in time]
    if with_commas and all(re.fullmatch(r"[1-9]\d{0,2},\d{3}", time) for time in with_commas):
        raise DataError(
            f"{what}: the comma in {with_commas[0]!r} may be a decimal mark or for thousands; write 1.5 or 1500"
        )
    return bool(with_commas)


def _own_column(cells: list[str]) -> pd.Series:
    """Numbers if they all are, unless that would make one of two, as of the items 1.1 and 1.10."""
    filled = set(cells).difference(BLANKS)
    if filled and all(map(_NUMBER.fullmatch, filled)) and len(set(map(float, filled))) == len(filled):
        numbers = pd.Series([float(cell) if cell in filled else math.nan for cell in cells])
        return numbers.astype("Int64") if all(cell.lstrip("-+").isdecimal() for cell in filled) else numbers
    # An accent can be stored in two ways, which would make two conditions of one.
    return pd.Series([None if cell in ("", "NA") else cell for cell in cells], dtype="string").str.normalize("NFC")


def _trial(number: int, origin: str, header: list[str], places: Mapping[str, int], row: list[Any]) -> Trial:
    cells = {name: row[place] for name, place in places.items() if pd.notna(row[place]) and row[place] not in BLANKS}
    if "source" not in cells:
        raise DataError(f"{origin}: the source is blank")
    times = [
        _seconds(origin, name, cells.get(name), _SECONDS_IN[squeezed(header[places[name]])])
        for name in _TIMES
        if name in places
    ]
    start, end = times[0], times[-1]
    if not start < end and "end" in places:
        raise DataError(f"{origin}: ends at {end:g} s, which is not after its start at {start:g} s")
    face = re.sub(r"[.,]0+$", "", str(cells["face"])) if "face" in cells else None
    if face is not None and not face.isdecimal():
        raise DataError(f"{origin}: face is {face!r}; give an id from the results, or rename a column of your own")
    return Trial(number, origin, str(cells["source"]), start, end, None if face is None else int(face))


def _seconds(origin: str, name: str, cell: Any, unit: float) -> float:
    if isinstance(cell, pd.Timedelta):
        return float(cell.total_seconds())
    text = str(cell)
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    seconds = seconds_in(text.replace(",", "."))
    if math.isnan(seconds):
        given = "blank" if cell is None else repr(cell)
        raise DataError(f"{origin}: {name} is {given}; give seconds, such as 90.5, or a time such as 1:30.5")
    return seconds if re.search("[:s]", str(cell), re.IGNORECASE) else round(seconds * unit, 9)
