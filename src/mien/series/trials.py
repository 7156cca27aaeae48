"""The user's table of trials: a source, a start, an end, and any columns of their own."""

from __future__ import annotations

import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pandas as pd

from mien.errors import DataError
from mien.media.kinds import is_media
from mien.spreadsheets import read_rows, squeezed
from mien.typed_times import seconds_in

MAX_MEBIBYTES = 64
# Each column's own name comes first, and the others stand in for it only where it is missing.
_SPELLINGS = {
    "source": ("source", "video", "file", "filename", "path"),
    "start": ("start", "starts", "starttime", "onset"),
    "end": ("end", "ends", "endtime", "stop", "offset"),
    "face": ("face",),
}
_WANTED = "needs the columns source, start and end"


class Trial(NamedTuple):
    origin: str  # for messages
    source: str
    start: float  # seconds
    end: float
    face: int | None  # None for everyone in view
    own: dict[str, Any]  # the user's columns, untouched


def read_trials(trials: pd.DataFrame | str | os.PathLike[str]) -> list[Trial]:
    rows: list[tuple[int, list[Any]]]
    if isinstance(trials, pd.DataFrame):
        what, header, rows = "the trials", list(map(str, trials)), list(enumerate(trials.to_numpy(object).tolist(), 1))
    else:
        what = os.fspath(trials)
        (_, header), *rows = read_rows(Path(trials), _count_known, _WANTED, MAX_MEBIBYTES)
    places = _places([squeezed(name) for name in header])
    if missing := [name for name in ("source", "start", "end") if name not in places]:
        raise DataError(f"{what}: {_WANTED}, and has no {missing[0]}")
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise DataError(f"{what}: two columns are named {twice[0]}; remove or rename one")
    time_places = (places["start"], places["end"])
    if _has_decimal_commas(what, [cell for _, row in rows for n, cell in enumerate(row) if n in time_places]):
        # The user's own numbers are then written that way too, and would not be numbers in our CSV.
        rows = [(n, [_with_a_point(cell) for cell in row]) for n, row in rows]
    # Tables that were pasted together repeat the header.
    found = [_trial(f"{what}, row {n}", header, places, row) for n, row in rows if list(map(str, row)) != header]
    if not found:
        raise DataError(f"{what}: has a header and no trials")
    return found


def match_sources(trials: Sequence[Trial], sources: Iterable[str]) -> dict[str, str | None]:
    """For each source that the trials name, the table's source that it means, if any.

    A name may leave out the suffix or any folders above, or add folders above, as long as that leaves one video.
    """
    by_stem: dict[str, list[str]] = defaultdict(list)
    for source in dict.fromkeys(sources):
        by_stem[_parts(source)[-1]].append(source)
    matches: dict[str, str | None] = {}
    for trial in trials:
        if trial.source not in matches:
            fits = {source: _fit(trial.source, source) for source in by_stem[_parts(trial.source)[-1]]}
            best = [source for source, fit in fits.items() if fit and fit == max(fits.values())]
            if len(best) > 1:
                raise DataError(
                    f"{trial.origin}: {trial.source!r} could be {best[0]} or {best[1]}; give more of its path"
                )
            matches[trial.source] = best[0] if best else None
    return matches


def _fit(typed: str, source: str) -> tuple[bool, ...]:
    """Empty if they name different files. Otherwise, the closer fit compares higher."""
    ours, theirs = _parts(source), _parts(typed)
    depth = min(len(ours), len(theirs))
    suffix = _path(typed).suffix.lower() if is_media(_path(typed)) else None
    if ours[-depth:] != theirs[-depth:] or suffix not in (None, _path(source).suffix.lower()):
        return ()
    return _path(typed) == _path(source), ours == theirs, len(ours) >= len(theirs)


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")))


def _parts(name: str) -> list[str]:
    path = _path(name)
    parts = (path.with_suffix("") if is_media(path) else path).parts
    return [part.casefold() for part in parts if part != ".."] or [""]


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


def _with_a_point(cell: Any) -> Any:
    return cell.replace(",", ".") if isinstance(cell, str) and re.fullmatch(r"[-+]?\d+,\d+", cell) else cell


def _trial(origin: str, header: list[str], places: Mapping[str, int], row: list[Any]) -> Trial:
    if any(row[len(header) :]):
        raise DataError(f"{origin}: has more cells than the header; quote any cell that holds the separator")
    row = [None if pd.isna(cell) or cell == "" else cell for cell in (row + [None] * len(header))[: len(header)]]
    cells = {name: row[place] for name, place in places.items()}
    if cells["source"] is None:
        raise DataError(f"{origin}: the source is blank")
    start, end = (_seconds(origin, name, cells[name]) for name in ("start", "end"))
    if not start < end:
        raise DataError(f"{origin}: ends at {end:g} s, which is not after its start at {start:g} s")
    face = None if cells.get("face") is None else str(cells["face"]).removesuffix(".0")
    if face is not None and not face.isdecimal():
        raise DataError(f"{origin}: face is {face!r}; give an id from the results, or rename a column of your own")
    own = {name: row[place] for place, name in enumerate(header) if name and place not in places.values()}
    return Trial(origin, str(cells["source"]), start, end, None if face is None else int(face), own)


def _seconds(origin: str, name: str, cell: Any) -> float:
    if isinstance(cell, pd.Timedelta):
        return float(cell.total_seconds())
    seconds = seconds_in(str(cell).replace(",", "."))
    if math.isnan(seconds):
        given = "blank" if cell is None else repr(cell)
        raise DataError(f"{origin}: {name} is {given}; give seconds, such as 90.5, or a time such as 1:30.5")
    return seconds
