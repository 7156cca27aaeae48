"""A results table as one time series for each person in each video."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from pathlib import PurePath
from typing import Any, Literal

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError
from mien.facs import LOWER_FACE_UNITS, SIDES
from mien.media.kinds import is_image
from mien.record import Rest
from mien.results.schema import FAR_SIDE_DEGREES, HIDDEN_BELOW, LANDMARKS, LOUDNESS, Output, Schema
from mien.series.store import ColumnReader, ColumnStore
from mien.tables.columns import schema_of, table_columns

# A step of this many usual ones is a gap if frames are missing or, as when a camera stalls, if it is this long too.
_STEPS_IN_A_GAP = 2.5
_STALL_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Person:
    """One person's time series, from when they are first seen to when they are last seen.

    Time is divided into n *slots*: one for each frame of the video, and one for each gap between frames.
    """

    face: int
    start: Array  # (n,) seconds
    end: Array  # (n,) seconds; the next slot's start
    rows: Array  # (n,) positions in the table; -1 where the person was not found
    columns: Mapping[str, ColumnReader]  # the whole table's
    schema: Schema
    first: int = 0  # where its slots begin among the recording's
    resting: Mapping[str, float] = field(default_factory=dict)  # each action unit's intensity at rest, if it is known
    participant: str | None = None  # None unless a study table names them
    # Their row of the study table, as outputs carry it: participant, session and the user's own columns.
    labels: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def found(self) -> Array:
        return np.asarray(self.rows >= 0)

    @cached_property
    def ids(self) -> list[int]:
        """The person's ids in the table. There are several only where a study table has joined them."""
        return [int(face) for face in np.unique(self["face"][self.found])]

    @cached_property
    def durations(self) -> Array:
        return np.asarray(self.end - self.start)

    @cached_property
    def frame_seconds(self) -> float:
        return float(np.median(self.durations))

    @cached_property
    def frames_a_second(self) -> float:
        """The mean rate outside gaps. It is infinite for a single frame, which has none."""
        steps = self.durations[self.durations <= _STEPS_IN_A_GAP * self.frame_seconds]
        return len(steps) / float(steps.sum()) if steps.any() else math.inf

    @cached_property
    def _found_rows(self) -> Array:
        return np.asarray(self.rows[self.found])

    @cached_property
    def _outputs_that_hide(self) -> dict[str, Output]:
        return {name: output for output in self.schema.outputs if output.seen_by for name in output.scores}

    def __getitem__(self, name: str) -> Array:
        """Return a column, (n,). It is NaN where the person was not found, and throughout if the table lacks it."""
        if name in self.columns and len(self._found_rows) == len(self.rows):  # the usual case, and twice as quick
            return self.columns[name](self.rows).astype(float)
        values = np.full(len(self.rows), np.nan)
        if name in self.columns:
            values[self.found] = self.columns[name](self._found_rows)
        return values

    def confidence(self, output: Output) -> Array:
        """Return (n,) the confidence of the best seen part that an output rests on, or NaN if it rests on none."""
        return reduce(np.fmax, [self[name] for name in output.seen_by or ("",)])

    def seen(self, name: str) -> Array:
        """Return a column with NaN also where it was hidden, even in a table that keeps hidden scores."""
        values = self[name]
        if output := self._outputs_that_hide.get(name):
            values[self.confidence(output) < output.seen_from] = np.nan
            if output.sided and (side := name.rpartition("_")[2]) in SIDES:
                values[self._is_kept_though_hidden(output, side)] = np.nan
        return values

    def is_turned_away(self, side: str, degrees: float) -> Array:
        """Return (n,) whether the head is turned so far that this side of it is the far one."""
        return np.asarray(self["yaw"] * (1 if side == "left" else -1) >= degrees)

    def _is_kept_though_hidden(self, output: Output, side: str) -> Array:
        """A side has no confidence of its own in a table, so it goes by the eye on that side.

        Only a table that keeps hidden scores has an opening for an eye that is hidden.
        """
        is_kept = (self[f"confidence_{side}_eye"] < HIDDEN_BELOW) & ~np.isnan(self[f"eye_opening_{side}"])
        is_far = self.is_turned_away(side, FAR_SIDE_DEGREES)
        return np.asarray(is_kept & (is_far | (output.name not in LOWER_FACE_UNITS)))

    def probabilities(self, output: Output) -> Array:
        """Return (n, n_classes) probabilities of an output's classes, with NaN where too little was seen."""
        values = np.column_stack([self.seen(name) for name in output.members])
        values[np.isnan(values).any(axis=1)] = np.nan
        return values


@dataclass(frozen=True, eq=False)
class Recording:
    """One video or photo of a results table, with the people in it. Its slots are as in `Person`."""

    source: str
    edges: Array  # (n + 1,) seconds between the slots; one NaN for a still, and for a video that was unreadable
    frames: Array  # (n,) each slot's frame; -1 for a gap
    people: list[Person]
    schema: Schema
    n_frames: int = 0  # those in the table: 1 for a still, and 0 for what was unreadable
    session: str | None = None  # shared by recordings that were made at the same time
    # The second on the session's clock at which it starts, "sound" if that is to be found, or None if not given.
    offset: float | Literal["sound"] | None = None
    loudness: Array | None = None  # (n,) each slot's decibels, or NaN; None if the table has no such column

    @property
    def start(self) -> float:
        return float(self.edges[0])

    @property
    def end(self) -> float:
        return float(self.edges[-1])


def recordings_from(
    pieces: Iterable[pd.DataFrame],
    rests: Mapping[str, list[Rest]] | None = None,
    *,
    stills: bool = False,
    landmarks: bool = False,
) -> Iterator[Recording]:
    """Yield each video of a table, in order. The table comes as one piece or more, and may be larger than memory.

    `rests` are those that were taken off the people of each source. Stills have no time: if asked for, each is a
    recording of one moment. The columns of the `landmarks` are kept only if asked for, and the user's own always.
    """
    store, schema, keys = ColumnStore(), None, []
    sources: dict[str, list[Array]] = defaultdict(list)
    added: dict[str, list[Array]] = defaultdict(list)  # the user's own columns, which need not be numbers
    for piece in pieces:
        schema = schema or schema_of(piece)
        for source, rows in piece.groupby("source", sort=False, dropna=False, observed=True).indices.items():
            sources[str(source)].append(rows + store.rows)
        is_unreadable = (piece["status"] == "unreadable").to_numpy(bool, na_value=False)
        keys.append([is_unreadable, *numbers_of(piece, ["frame", "time", "face"]).T])
        present = set(piece.columns.tolist()).difference(() if landmarks else LANDMARKS.members)
        names = [name for name in schema.columns if name in present]
        store.add(dict(zip(names, numbers_of(piece, names, np.float32).T, strict=True)))
        ours = {*table_columns(schema), *LANDMARKS.members}
        for name in (name for name in piece.columns.tolist() if name not in ours):
            # The loudness is mien's own, also where the schema is the model's and does not list it.
            column = pd.to_numeric(piece[name], errors="coerce").astype(float) if name == LOUDNESS.name else piece[name]
            added[str(name)].append(column.to_numpy(copy=True))  # a view could keep the whole piece in memory
    assert schema is not None
    is_unreadable, frames, times, faces = map(np.concatenate, zip(*keys, strict=True))
    columns: dict[str, ColumnReader] = {"frame": frames.take, "time": times.take, "face": faces.take, **store.columns()}
    columns = {name: np.concatenate(parts).take for name, parts in added.items()} | columns
    del keys, added
    for source in list(sources):
        rows = np.concatenate(sources.pop(source))
        is_timed = ~np.isnan(times[rows] + frames[rows])
        if is_timed.all():
            yield _recording(source, rows, columns, schema, (rests or {}).get(source, []))
        elif is_timed.any():
            raise DataError(f"{source}: some of its rows have no time or no frame; analyse it again")
        elif stills or (is_unreadable[rows].all() and not is_image(PurePath(source))):
            now = np.zeros(1)
            people = [
                Person(int(faces[row]), now, now, np.array([row]), columns, schema) for row in rows[faces[rows] >= 0]
            ]
            yield Recording(
                source, np.full(1, np.nan), np.empty(0, int), people, schema, int(not is_unreadable[rows].all())
            )


def runs(mask: Array) -> list[tuple[int, int]]:
    """Return the start and stop of each stretch where `mask` holds."""
    edges = run_edges(mask).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def run_edges(mask: Array) -> Array:
    """Return the starts and stops of `runs` in turn, as one array."""
    padded = np.zeros(len(mask) + 2, bool)  # on a short mask, `np.diff` takes five times as long to pad it
    padded[1:-1] = mask
    return np.flatnonzero(padded[1:] != padded[:-1])


def numbers_of(table: pd.DataFrame, names: Iterable[str], kind: type = float) -> Array:
    """Return these columns as an (n, len(names)) array, with NaN for what is empty."""
    columns = table[list(names)]
    try:
        return np.asfortranarray(columns.to_numpy(kind, na_value=np.nan))
    except (TypeError, ValueError):
        name = columns.select_dtypes(exclude="number").columns[0]
        raise DataError(f"the table's column {name!r} does not hold numbers") from None


def _recording(
    source: str, rows: Array, columns: Mapping[str, ColumnReader], schema: Schema, rests: list[Rest]
) -> Recording:
    frames, first, which = np.unique(columns["frame"](rows), return_index=True, return_inverse=True)
    # A timestamp that runs backwards takes no time.
    times = np.maximum.accumulate(columns["time"](rows[first]))
    steps = np.diff(times)
    usual = float(np.median(steps)) if len(steps) else 0.0
    is_gap = (steps > _STEPS_IN_A_GAP * usual) & ((np.diff(frames) > 1) | (steps > _STALL_SECONDS))
    after_gaps = np.flatnonzero(is_gap) + 1
    edges = np.append(np.insert(times, after_gaps, times[after_gaps - 1] + usual), times[-1] + usual)
    slots = (np.arange(len(times)) + np.append(0, is_gap.cumsum()))[which]
    people, resting = [], {rest["face"]: rest["intensity"] for rest in rests}
    for face, own in sorted(pd.Series(rows).groupby(columns["face"](rows)).indices.items()):
        low, high = slots[own].min(), slots[own].max() + 1
        places = np.full(high - low, -1)
        places[slots[own] - low] = rows[own]
        if (places >= 0).sum() < len(own):
            raise DataError(f"{source}: face {face:.0f} has two rows for one frame; was the video analysed twice?")
        start, end = edges[low:high], edges[low + 1 : high + 1]
        people.append(Person(int(face), start, end, places, columns, schema, int(low), resting.get(int(face), {})))
    loudness = None
    if LOUDNESS.name in columns:
        loudness = np.insert(columns[LOUDNESS.name](rows[first]).astype(float), after_gaps, np.nan)
    frames_of_slots = np.insert(frames.astype(int), after_gaps, -1)
    return Recording(source, edges, frames_of_slots, people, schema, len(frames), loudness=loudness)
