"""A results table as one time series for each person in each video."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError
from mien.media.kinds import is_image
from mien.results.schema import HIDDEN_BELOW, MIN_EXPRESSION_CONFIDENCE
from mien.series.baseline import classes_in, units_in
from mien.tables.layout import LANDMARK_COLUMNS
from mien.tables.reading import check_columns

# A step of this many usual ones is a gap if frames are missing or, as when a camera stalls, if it is this long too.
_STEPS_IN_A_GAP = 2.5
_STALL_SECONDS = 0.5
_EXACT = ("frame", "time", "face")


@dataclass(frozen=True, eq=False)
class Track:
    """One person, from first seen to last, in slots: one for each frame of the video, and one for each gap in it."""

    face: int
    start: Array  # (n,) seconds
    end: Array  # (n,) seconds; the next slot's start
    rows: Array  # (n,) positions in the table; -1 where the person was not found
    columns: Mapping[str, Array]  # the whole table's

    @cached_property
    def classes(self) -> list[str]:
        return classes_in(self.columns)

    @cached_property
    def units(self) -> list[str]:
        return units_in(self.columns)

    @cached_property
    def durations(self) -> Array:
        return np.asarray(self.end - self.start)

    def __getitem__(self, name: str) -> Array:
        """A column, (n,): NaN where the person was not found, and throughout if the table lacks it."""
        if name not in self.columns:
            return np.full(len(self.rows), np.nan)
        return np.where(self.rows >= 0, self.columns[name][self.rows].astype(float), np.nan)

    def unit(self, unit: str, suffixes: tuple[str, ...] = ("",)) -> Array:
        """(n, len(suffixes)) columns of an AU, NaN where it was hidden, even in a table that keeps hidden scores."""
        values = np.column_stack([self[f"{unit}{suffix}"] for suffix in suffixes])
        values[self[f"{unit}_confidence"] < HIDDEN_BELOW] = np.nan
        return values

    def probabilities(self) -> Array:
        """(n, n_classes), NaN where too little was seen."""
        values = np.column_stack([self[name] for name in self.classes])
        values[(self["expression_confidence"] < MIN_EXPRESSION_CONFIDENCE) | np.isnan(values).any(axis=1)] = np.nan
        return values


@dataclass(frozen=True, eq=False)
class Recording:
    source: str
    start: float  # seconds; NaN if it was unreadable
    end: float
    tracks: list[Track]


def recordings_in(table: pd.DataFrame) -> Iterator[Recording]:
    """Each video of a table, in order. Stills have no time, and are passed over."""
    check_columns(table.columns)
    numeric = [name for name in table if name not in LANDMARK_COLUMNS and pd.api.types.is_numeric_dtype(table[name])]
    columns = {name: table[name].to_numpy(float if name in _EXACT else np.float32, na_value=np.nan) for name in numeric}
    if missing := [name for name in (*_EXACT, "expression_confidence", "confidence_right_eye") if name not in columns]:
        raise DataError(f"the table's column {missing[0]!r} does not hold numbers")
    is_unreadable = (table["status"] == "unreadable").to_numpy(bool, na_value=False)
    for source, rows in table.groupby("source", sort=False, dropna=False, observed=True).indices.items():
        timed = rows[~np.isnan(columns["time"][rows] + columns["frame"][rows])]
        if 0 < len(timed) < len(rows):
            raise DataError(f"{source}: some of its rows have no time or no frame; analyse it again")
        if len(timed):
            yield _recording(str(source), timed, columns)
        elif is_unreadable[rows].all() and not is_image(PurePath(str(source))):
            yield Recording(str(source), np.nan, np.nan, [])


def runs(mask: Array) -> list[tuple[int, int]]:
    """The start and stop of each stretch where `mask` holds."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _recording(source: str, rows: Array, columns: Mapping[str, Array]) -> Recording:
    frames, first, which = np.unique(columns["frame"][rows], return_index=True, return_inverse=True)
    # A timestamp that runs backwards takes no time.
    times = np.maximum.accumulate(columns["time"][rows[first]])
    steps = np.diff(times)
    usual = float(np.median(steps)) if len(steps) else 0.0
    is_gap = (steps > _STEPS_IN_A_GAP * usual) & ((np.diff(frames) > 1) | (steps > _STALL_SECONDS))
    after_gaps = np.flatnonzero(is_gap) + 1
    edges = np.append(np.insert(times, after_gaps, times[after_gaps - 1] + usual), times[-1] + usual)
    slots = (np.arange(len(times)) + np.append(0, is_gap.cumsum()))[which]
    faces = columns["face"][rows]
    tracks = []
    for face in np.unique(faces[~np.isnan(faces)]):
        own = faces == face
        low, high = slots[own].min(), slots[own].max() + 1
        places = np.full(high - low, -1)
        places[slots[own] - low] = rows[own]
        if (places >= 0).sum() < own.sum():
            raise DataError(f"{source}: face {face:.0f} has two rows for one frame; was the video analysed twice?")
        tracks.append(Track(int(face), edges[low:high], edges[low + 1 : high + 1], places, columns))
    return Recording(source, float(edges[0]), float(edges[-1]), tracks)
