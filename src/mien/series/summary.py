"""A row for each person in each video, or in each trial. Means and rates are over the visible time only."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError
from mien.rest.choice import TypedBaseline
from mien.results.schema import Schema
from mien.series.event import Combine, GazeTarget, Rules
from mien.series.figures import DURATION, TIME_SEEN, Figure, Figures
from mien.series.frame_rates import too_slow_warning
from mien.series.matching import overlaps, with_trials
from mien.series.recordings import Person, Recording
from mien.series.speech import shows_speech
from mien.series.study import Study, Tables
from mien.series.trials import Trial, Trials, own_columns, read_trials
from mien.series.windows import people_in

_LONG_COLUMNS = ("measure", "statistic", "value")


def summarize(
    table: Tables,
    trials: Trials | None = None,
    *,
    combine: Combine = None,
    gaze_target: GazeTarget = None,
    threshold: float | None = None,
    baseline: TypedBaseline = None,
    without_speech: bool = False,
    long: bool = False,
) -> pd.DataFrame:
    """Times, means and rates for each person in each video. `table` is a DataFrame, or saved tables and folders.

    `trials` has the columns `source`, `start` and `end` in seconds, perhaps `face`, and any others, which are carried
    along. With it there is a row for each trial, and for each person if several were seen in it. `without_speech`
    leaves out the time in which a person speaks, and `long` gives a row for each figure. The other options are those
    of `find_events`.
    """
    rules = Rules.typed(threshold, combine, gaze_target)
    return Summary(rules, without_speech=without_speech).of(Study(table, baseline), trials, long=long)


class _Row(NamedTuple):
    source: str
    face: int | None
    trial: Trial
    places: Array  # of its values among the summary's figures
    values: Array


class Summary:
    def __init__(self, rules: Rules, *, without_speech: bool = False) -> None:
        self._rules, self._without_speech = rules, without_speech
        self._figures = {DURATION: 0, TIME_SEEN: 1}  # those of every table so far, and their places
        self._places: dict[Schema, Array] = {}

    def of(self, study: Study, trials: Trials | None = None, *, long: bool = False) -> pd.DataFrame:
        if trials is None:
            wholes = ((one, Trial(0, "", one.source, one.start, one.end, None)) for one in study.recordings())
            rows = [row for recording, whole in wholes for row in self._rows(recording, [whole], study)]
            keys = _keys(rows)[["source", "face"]]
        else:
            listed, own = read_trials(trials)
            found = defaultdict(list)
            for recording, its_trials in with_trials(study, listed):
                for row in self._rows(recording, its_trials, study):
                    found[row.trial.number].append(row)
            # A trial with no video keeps its row, empty.
            rows = [row for trial in listed for row in found.get(trial.number) or [_empty(trial.source, trial)]]
            keys = _keys(rows)
            taken = {*keys, *(_LONG_COLUMNS if long else (figure.column for figure in self._figures))}
            keys = keys.join(own_columns(own, [row.trial.number for row in rows], taken))
        values = np.full((len(rows), len(self._figures)), np.nan)
        for row, own_values in zip(rows, values, strict=True):
            own_values[row.places] = row.values
        values[:, 0] = [row.trial.end - row.trial.start for row in rows]
        return (_as_long if long else _as_wide)(keys, list(self._figures), values.round(4) + 0.0)

    def _rows(self, recording: Recording, trials: Sequence[Trial], study: Study) -> Iterator[_Row]:
        if warning := too_slow_warning(recording):
            study.warn(warning)
        places = self._places_of(recording)
        bounds = np.array([(trial.start, trial.end) for trial in trials]).reshape(-1, 2)
        is_filled = np.zeros(len(trials), bool)
        for person, numbers in people_in(recording, bounds, np.array([trial.face for trial in trials], float)):
            figures = Figures(person, bounds[numbers], self._rules, without_speech=self._without_speech)
            for number, values in zip(
                numbers.tolist(), np.column_stack([values for _, values in figures]), strict=True
            ):
                if overlaps(trials[number], recording):
                    is_filled[number] = True
                    yield _Row(recording.source, person.face, trials[number], places, values)
        for number in np.flatnonzero(~is_filled).tolist():
            yield _empty(recording.source, trials[number], 0 if overlaps(trials[number], recording) else math.nan)

    def _places_of(self, recording: Recording) -> Array:
        """A table's figures are known from its schema, so the columns do not depend on whether anyone was seen."""
        schema = recording.schema
        if schema not in self._places:
            self._rules.check(schema, recording.source)
            if self._without_speech and not shows_speech(schema):
                raise DataError(f"{recording.source}: its results have nothing to tell speech by; analyse it again")
            nobody = Person(0, np.zeros(1), np.full(1, 0.01), np.full(1, -1), {}, schema)
            figures = Figures(nobody, np.zeros((0, 2)), self._rules, without_speech=False)
            self._places[schema] = np.array([self._figures.setdefault(one, len(self._figures)) for one, _ in figures])
        return self._places[schema]


def _empty(source: str, trial: Trial, time_seen: float = math.nan) -> _Row:
    return _Row(source, trial.face, trial, np.array([1]), np.array([time_seen]))


def _keys(rows: Sequence[_Row]) -> pd.DataFrame:
    keys = pd.DataFrame(
        [(*row[:2], row.trial.start, row.trial.end) for row in rows], columns=["source", "face", "start", "end"]
    )
    return keys.astype({"source": "string", "face": "Int64", "start": float, "end": float}).round(4)


def _as_wide(keys: pd.DataFrame, figures: Sequence[Figure], values: Array) -> pd.DataFrame:
    columns = {
        figure.column: pd.array(column, "Int64") if figure.statistic == "count" else column
        for figure, column in zip(figures, values.T, strict=True)
    }
    return pd.concat([keys, pd.DataFrame(columns)], axis=1)


def _as_long(keys: pd.DataFrame, figures: Sequence[Figure], values: Array) -> pd.DataFrame:
    return keys.merge(pd.DataFrame(figures, dtype="string"), how="cross").assign(value=values.ravel())
