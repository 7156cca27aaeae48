"""A row for each person in each video, or in each trial. Means and rates are over the visible time only."""

from __future__ import annotations

import math
import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mien.errors import DataError
from mien.geometry.landmarks import PARTS
from mien.results.schema import HIDDEN_BELOW
from mien.series.baseline import EYES_CLOSED, classes_in, units_in
from mien.series.events import events_of
from mien.series.recordings import Recording, Track, recordings_in
from mien.series.smoothing import steady_expressions
from mien.series.trials import Trial, match_sources, read_trials
from mien.tables.layout import POSE_COLUMNS

_EYE_EVENTS = ("blink", "wink", "closure")
_NOTHING_SEEN = 1e-6  # seconds


def summarize(table: pd.DataFrame, trials: pd.DataFrame | str | os.PathLike[str] | None = None) -> pd.DataFrame:
    """Times, means and rates for each person in each video of a results table.

    `trials` has the columns `source`, `start` and `end` in seconds, perhaps `face`, and any others, which are carried
    along. With it there is a row for each trial, and for each person if several were seen in it.
    """
    if trials is None:
        return summarize_videos([table])
    return summarize_trials([table], table["source"].unique(), read_trials(trials), warnings.warn)


def summarize_videos(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    rows, names = [], dict.fromkeys(("source", "face", "duration"))
    for recording in _recordings(tables, names):
        people = [_Person(track).over(recording.start, recording.end) for track in recording.tracks]
        whole = {"source": recording.source, "duration": recording.end - recording.start}
        rows += [whole | person for person in people or [_nobody(recording)]]
    return _as_frame(rows, names)


def summarize_trials(
    tables: Iterable[pd.DataFrame], sources: Iterable[str], trials: Sequence[Trial], warn: Callable[[str], None]
) -> pd.DataFrame:
    """`sources` are those of all the tables. A trial with no video keeps its row, empty."""
    matches = match_sources(trials, sources)
    if not any(matches.values()):
        raise DataError(f"{trials[0].origin}: {trials[0].source!r} is not in the results, and nor is any other source")
    numbers = defaultdict(list)
    for number, trial in enumerate(trials):
        numbers[matches[trial.source]].append(number)
    names = dict.fromkeys(("source", "face", "start", "end", "duration"))
    found: dict[int, list[dict[str, Any]]] = {}
    for recording in _recordings(tables, names):
        people = [_Person(track) for track in recording.tracks] if recording.source in numbers else []
        found |= {number: _in_trial(trials[number], recording, people) for number in numbers.get(recording.source, ())}
        if late := [trials[n] for n in numbers.get(recording.source, ()) if trials[n].start >= recording.end]:
            warn(f"{late[0].origin}: starts at {late[0].start:g} s, but {recording.source} ends at {recording.end:g} s")
    for source, trial in {trial.source: trial for number, trial in enumerate(trials) if number not in found}.items():
        warn(f"{trial.origin}: no video in the results is {source!r}, so its trials are empty")
    rows, own = [], []
    for number, trial in enumerate(trials):
        times = {"start": trial.start, "end": trial.end, "duration": trial.end - trial.start}
        for row in found.get(number, [{}]):
            rows.append({"source": matches[trial.source] or trial.source, "face": trial.face, **times, **row})
            own.append({f"trial_{name}" if name in names else name: value for name, value in trial.own.items()})
    summary = _as_frame(rows, names)
    return pd.concat([summary.iloc[:, :4], pd.DataFrame(own), summary.iloc[:, 4:]], axis=1)


class _Person:
    """A track as series that are NaN where they were not seen, ready to be summed over any stretch."""

    def __init__(self, track: Track) -> None:
        self._track = track
        expressions = steady_expressions(track)
        events = events_of(track, expressions)
        self._onsets = np.array([event.onset for event in events])
        self._events = [event.kind if event.kind in _EYE_EVENTS else event.name for event in events]
        times = {"time_seen": track.rows >= 0, "expression_time_visible": expressions >= 0}
        times |= {f"time_hidden_{part}": track[f"confidence_{part}"] < HIDDEN_BELOW for part in PARTS}
        means = {f"{angle}_mean": track[angle] for angle in POSE_COLUMNS}
        for number, (name, probability) in enumerate(zip(track.classes, track.probabilities().T, strict=True)):
            means[f"{name}_mean"] = probability
            means[f"{name}_share"] = np.where(expressions >= 0, expressions == number, np.nan)
        for unit in track.units:
            probability, intensity = track.unit(unit, ("", "_intensity")).T
            times[f"{unit}_time_visible"] = ~np.isnan(probability)
            means[f"{unit}_mean"], means[f"{unit}_intensity_mean"] = probability, intensity
            means[f"{unit}_share"] = np.where(np.isnan(probability), np.nan, probability >= 0.5)
        self._time_names, self._times = list(times), np.array(list(times.values()))
        self._mean_names, self._series = list(means), np.array(list(means.values()), np.float32)

    def over(self, start: float, end: float) -> dict[str, Any]:
        track = self._track
        slots = slice(np.searchsorted(track.end, start, "right"), np.searchsorted(track.start, end))
        seconds = np.minimum(track.end[slots], end) - np.maximum(track.start[slots], start)
        series = self._series[:, slots]
        visible = ~np.isnan(series) @ seconds
        means = np.nan_to_num(series) @ seconds / np.where(visible > _NOTHING_SEEN, visible, np.nan)
        row = dict(zip(self._time_names + self._mean_names, [*self._times[:, slots] @ seconds, *means], strict=True))
        counts = Counter(self._events[slice(*np.searchsorted(self._onsets, [start, end]))])
        for name, basis in _counted(track.classes, track.units):
            if (seen := row[f"{basis}_time_visible"]) > _NOTHING_SEEN:
                row[f"{name}_count"], row[f"{name}_per_minute"] = counts[name], 60 * counts[name] / seen
        return {"face": track.face, **row}


def _counted(classes: Sequence[str], units: Sequence[str]) -> Iterator[tuple[str, str]]:
    """What is counted, each with what must be visible for it to be noticed."""
    yield from ((name, "expression") for name in classes)
    for unit in units:
        yield from ((name, unit) for name in (_EYE_EVENTS if unit == EYES_CLOSED else [unit]))


def _recordings(tables: Iterable[pd.DataFrame], names: dict[str, None]) -> Iterator[Recording]:
    """Also adds the tables' summary columns to `names`, so that they do not depend on whether anyone was seen."""
    for table in tables:
        yield from recordings_in(table)
        columns = ["time_seen", *(f"time_hidden_{part}" for part in PARTS), *(f"{a}_mean" for a in POSE_COLUMNS)]
        classes, units = classes_in(table), units_in(table)
        for basis in ("expression", *units):
            columns.append(f"{basis}_time_visible")
            for name in classes if basis == "expression" else [basis]:
                columns += [
                    f"{name}_mean",
                    *[f"{name}_intensity_mean"] * (f"{name}_intensity" in table),
                    f"{name}_share",
                ]
            counted = [name for name, needs in _counted(classes, units) if needs == basis]
            columns += [f"{name}_{figure}" for name in counted for figure in ("count", "per_minute")]
        names |= dict.fromkeys(columns)


def _in_trial(trial: Trial, recording: Recording, people: Sequence[_Person]) -> list[dict[str, Any]]:
    rows = [person.over(trial.start, trial.end) for person in people]
    if trial.face is not None:
        rows = [row for row in rows if row["face"] == trial.face]
    elif len(rows) > 1:
        rows = [row for row in rows if row["time_seen"] > _NOTHING_SEEN]
    return rows or [_nobody(recording)]


def _nobody(recording: Recording) -> dict[str, Any]:
    return {} if math.isnan(recording.start) else {"time_seen": 0.0}


def _as_frame(rows: list[dict[str, Any]], names: Iterable[str]) -> pd.DataFrame:
    kinds = {name: "Int64" if name == "face" or name.endswith("_count") else float for name in names}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds | {"source": "string"}).round(4).copy()
