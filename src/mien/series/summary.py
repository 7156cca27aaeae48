"""A row for each person in each video, or in each trial. Means and rates are over the visible time only."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.geometry.landmarks import PARTS
from mien.results.schema import EYES_SHUT, HIDDEN_BELOW, PART_COLUMNS, PRESENT_FROM, Output, Schema
from mien.series.events import events_of
from mien.series.matching import overlaps, with_trials
from mien.series.recordings import Person, Recording
from mien.series.smoothing import steady_classes
from mien.series.study import Study, Tables
from mien.series.trials import Trial, Trials, own_columns, read_trials

_EYE_EVENTS = ("blink", "wink", "closure")
_NOTHING_SEEN = 1e-6  # seconds


def summarize(table: Tables, trials: Trials | None = None) -> pd.DataFrame:
    """Times, means and rates for each person in each video. `table` is a DataFrame, or saved tables and folders.

    `trials` has the columns `source`, `start` and `end` in seconds, perhaps `face`, and any others, which are carried
    along. With it there is a row for each trial, and for each person if several were seen in it.
    """
    return summary_of(Study(table), trials)


def summary_of(study: Study, trials: Trials | None) -> pd.DataFrame:
    return _by_video(study) if trials is None else _by_trial(study, *read_trials(trials))


def _by_video(study: Study) -> pd.DataFrame:
    rows, names = [], dict.fromkeys(("source", "face", "duration"))
    for recording in study.recordings():
        names |= _names(recording.schema)
        people = [_Windows(person, [(recording.start, recording.end)]).rows()[0] for person in recording.people]
        whole = {"source": recording.source, "duration": recording.end - recording.start}
        rows += [whole | person for person in people or [_nobody(recording)]]
    return _as_frame(rows, names)


def _by_trial(study: Study, trials: Sequence[Trial], own: pd.DataFrame) -> pd.DataFrame:
    """A trial with no video keeps its row, empty."""
    names = dict.fromkeys(("source", "face", "start", "end", "duration"))
    found: dict[int, list[dict[str, Any]]] = {}
    for recording, its_trials in with_trials(study, trials):
        names |= _names(recording.schema)
        for trial, people in _in_trials(its_trials, recording) if its_trials else ():
            found[trial.number] = [{"source": recording.source, **person} for person in people]
    rows, numbers = [], []
    for trial in trials:
        for row in found.get(trial.number, [{}]):
            rows.append(trial._asdict() | {"duration": trial.end - trial.start} | row)
            numbers.append(trial.number)
    summary = _as_frame(rows, names)
    return pd.concat([summary.iloc[:, :4], own_columns(own, numbers, names), summary.iloc[:, 4:]], axis=1)


class _Windows:
    """One person's figures in any number of windows of time. Each series is summed once, for all of them."""

    def __init__(self, person: Person, windows: Sequence[tuple[float, float]]) -> None:
        self._person, self._windows = person, np.array(windows).T
        self._edges = np.append(person.start, person.end[-1])
        self._onsets = defaultdict(list)
        for event in events_of(person):
            self._onsets[event.kind if event.kind in _EYE_EVENTS else event.name].append(event.onset)

    def rows(self) -> list[dict[str, Any]]:
        person = self._person
        figures = {"time_seen": self._total(person.rows >= 0)}
        for part, column in zip(PARTS, PART_COLUMNS, strict=True):
            figures[f"time_hidden_{part}"] = self._total(person[column] < HIDDEN_BELOW)
        for output in person.schema.of_kind("level", "classes", "action"):
            figures |= self._figures(output)
        values = np.column_stack(list(figures.values())).tolist()
        return [{"face": person.face, **dict(zip(figures, row, strict=True))} for row in values]

    def _figures(self, output: Output) -> Iterator[tuple[str, Array]]:
        person, name = self._person, output.name
        path = steady_classes(person, output) if output.kind == "classes" else None
        visible = ~np.isnan(person.seen(name)) if path is None else path >= 0
        seconds = self._total(visible)
        if output.seen_by:
            yield f"{name}_time_visible", seconds
        for number, score in enumerate(output.members or [name]):
            values = person.seen(score)
            yield f"{score}_mean", self._mean(values, visible)
            if output.graded:
                yield f"{score}_intensity_mean", self._mean(person.seen(output.roles["_intensity"]), visible)
            if output.kind != "level":
                yield f"{score}_share", self._mean(values >= PRESENT_FROM if path is None else path == number, visible)
        if output.kind != "level":
            for counted in _EYE_EVENTS if name == EYES_SHUT else output.members or [name]:
                count = np.diff(np.searchsorted(self._onsets[counted], self._windows), axis=0)[0]
                yield f"{counted}_count", np.where(seconds > _NOTHING_SEEN, count, np.nan)
                yield f"{counted}_per_minute", _ratio(60 * count, seconds)

    def _total(self, values: Array) -> Array:
        """The integral over each window."""
        so_far = np.append(0, np.cumsum(values * self._person.durations))
        return np.asarray(np.diff(np.interp(self._windows, self._edges, so_far), axis=0)[0])

    def _mean(self, values: Array, visible: Array) -> Array:
        visible = visible & ~np.isnan(values)
        return _ratio(self._total(np.where(visible, values, 0)), self._total(visible))


def _ratio(total: Array, seconds: Array) -> Array:
    return np.asarray(total / np.where(seconds > _NOTHING_SEEN, seconds, np.nan))


@lru_cache(maxsize=8)
def _names(schema: Schema) -> dict[str, None]:
    """The columns of a summary, which do not depend on whether anyone was seen."""
    nobody = Person(0, np.zeros(1), np.ones(1), np.full(1, -1), {}, schema)
    return dict.fromkeys(_Windows(nobody, [(0, 1)]).rows()[0])


def _in_trials(trials: Sequence[Trial], recording: Recording) -> Iterator[tuple[Trial, list[dict[str, Any]]]]:
    people = [_Windows(person, [(trial.start, trial.end) for trial in trials]).rows() for person in recording.people]
    for number, trial in enumerate(trials):
        rows = [person[number] for person in people]
        if trial.face is not None:
            rows = [row for row in rows if row["face"] == trial.face]
        elif len(rows) > 1:
            rows = [row for row in rows if row["time_seen"] > _NOTHING_SEEN]
        yield trial, (rows or [_nobody(recording)]) if overlaps(trial, recording) else [{}]


def _nobody(recording: Recording) -> dict[str, Any]:
    return {} if math.isnan(recording.start) else {"time_seen": 0.0}


def _as_frame(rows: list[dict[str, Any]], names: Iterable[str]) -> pd.DataFrame:
    kinds = {name: "Int64" if name == "face" or name.endswith("_count") else float for name in names}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds | {"source": "string"}).round(4).copy()
