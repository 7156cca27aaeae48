"""A row for each person in each video, trial or photo. Means and rates are over the visible time only."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.rest.choice import TypedBaseline
from mien.results.schema import LANDMARKS, Schema
from mien.series.behaviour import Behaviour
from mien.series.figure_choice import FigureChoice
from mien.series.figures import DURATION, TIME_SEEN, Figure, Figures, figures_in
from mien.series.frame_rates import too_slow_warning
from mien.series.movement import MOVEMENTS
from mien.series.recordings import Recording
from mien.series.rules import Combine, GazeTarget, Rules, Score, Threshold
from mien.series.studies.matching import overlaps, with_trials
from mien.series.studies.participants import Appearance, shows_several
from mien.series.studies.schedule import trials_of
from mien.series.studies.study import Study, Tables
from mien.series.studies.study_table import StudyTable
from mien.series.studies.trials import Trial, Trials, own_columns
from mien.series.windows import NOTHING_SEEN, people_in
from mien.wording import counted

_LONG_COLUMNS = ("measure", "statistic", "value")


def summarize(
    table: Tables,
    trials: Trials | None = None,
    *,
    study: StudyTable = None,
    measures: str | Iterable[str] | None = None,
    combine: Combine = None,
    score: Score = None,
    gaze_target: GazeTarget = None,
    threshold: Threshold = None,
    baseline: TypedBaseline = None,
    without_speech: bool = False,
    long: bool = False,
) -> pd.DataFrame:
    """Return a DataFrame of times, means, peaks and rates, with a row for each person in each video or photo.

    Args:
        table: A DataFrame from `analyze`, or the path of a saved table or of a folder of them, or a list of those.
        trials: A path or a DataFrame with the columns `source`, `start` and `end` in seconds, perhaps `face`, and any
            others, which are carried along. With it, there is a row for each person in each trial.
        measures: The columns to give, as in "AU12,blink_per_minute". By default, all are given.
        without_speech: Whether to leave out what is read from the mouth while a person speaks.
        long: Whether to give each figure a row of its own.
        study, combine, score, gaze_target, threshold, baseline: As in `find_events`.
    """
    rules = Rules.typed(threshold, combine, gaze_target, score=score, without_speech=without_speech)
    choice = FigureChoice(measures)
    landmarks = rules.needs_landmarks or choice.needs_landmarks
    results = Study(table, baseline, stills=trials is None, landmarks=landmarks, study=study)
    return Summary(rules, choice).of(results, trials, long=long)


class _Row(NamedTuple):
    appearance: Appearance
    figures: Sequence[Figure]  # those that it has; the others are empty
    values: Array


class Summary:
    """Sums up a study. `choose` takes the figures that a table can give, and returns those that are wanted.

    After `of`, `figures` are the summary's columns, and `appearances` say who is in each row of its wide form.
    """

    def __init__(self, rules: Rules, choose: Callable[[Sequence[Figure]], Sequence[Figure]] = list) -> None:
        self._rules, self._choose = rules, choose
        self._chosen: dict[Schema, list[Figure]] = {}
        self._without_landmarks: list[str] = []
        self.figures: list[Figure] = []
        self.appearances: list[Appearance] = []

    def of(self, study: Study, trials: Trials | None = None, *, long: bool = False) -> pd.DataFrame:
        """Return the summary, with a row for each person in each recording or trial or, if `long`, for each figure."""
        if trials is None:
            rows, own = [row for recording in study.recordings() for row in self._whole(recording, study)], None
        else:
            listed, own = trials_of(study, trials)
            found = defaultdict(list)
            for recording, its_trials in with_trials(study, listed):
                for row in self._rows(recording, its_trials, study):
                    found[row.appearance.trial.number].append(row)
            # A trial with no video keeps its row, empty.
            rows = [row for trial in listed for row in found.get(trial.number) or [_empty(trial.source, trial)]]
        self.appearances = [row.appearance for row in rows]
        self.figures = list(dict.fromkeys(one for figures in self._chosen.values() for one in figures))
        if own is None and all(math.isnan(one.trial.start) for one in self.appearances):
            self.figures = [one for one in self.figures if one.is_timeless]
        if self._without_landmarks and any(one.measure in MOVEMENTS for one in self.figures):
            first, *others = self._without_landmarks
            sources = first + f" and {counted(len(others), 'other video')}" * bool(others)
            study.warn(
                f"the movement of the lip corners and brows is empty for {sources}, "
                "as it needs the landmarks; analyse again with --landmarks"
            )
        taken = _LONG_COLUMNS if long else [figure.column for figure in self.figures]
        keys = _keys(self.appearances)
        keys = study.with_labels(keys[["source", "face"]] if own is None else keys, taken)
        if own is not None:
            keys = keys.join(own_columns(own, [one.trial.number for one in self.appearances], {*keys, *taken}))
        return (_as_long if long else _as_wide)(keys, self.figures, _values(rows, self.figures).round(4) + 0.0)

    def _whole(self, recording: Recording, study: Study) -> Iterator[_Row]:
        whole = Trial(0, "", recording.source, recording.start, recording.end, None)
        is_photo = bool(recording.people) and not len(recording.frames)
        return self._photo_rows(recording, whole) if is_photo else self._rows(recording, [whole], study)

    def _photo_rows(self, recording: Recording, whole: Trial) -> Iterator[_Row]:
        """Yield a row for each face in a photo, with the figures that need no time."""
        figures = [one for one in self._figures_of(recording) if one.is_timeless]
        # Nobody speaks in a photo. Its one frame may last any time, as none of these figures depends on how long.
        rules, bounds = replace(self._rules, without_speech=False), np.array([[0.0, 1.0]])
        for person in recording.people:
            behaviour = Behaviour(replace(person, start=bounds[:, 0], end=bounds[:, 1]), rules, recording.source)
            appearance = Appearance(whole, recording.source, person.face, True, len(recording.people) > 1)
            yield _Row(appearance, figures, Figures(behaviour, bounds).table(figures)[0])

    def _rows(self, recording: Recording, trials: Sequence[Trial], study: Study) -> Iterator[_Row]:
        figures = self._figures_of(recording)
        if warning := too_slow_warning(recording):
            study.warn(warning)
        if recording.people and LANDMARKS.name not in recording.schema.by_name:
            self._without_landmarks.append(recording.source)
        bounds = np.array([(trial.start, trial.end) for trial in trials]).reshape(-1, 2)
        faces = np.array([trial.face for trial in trials], float)
        in_company = np.isnan(faces) & (len(recording.people) > 1 and shows_several(recording, bounds))
        is_filled = np.zeros(len(trials), bool)
        for person, numbers in people_in(recording, bounds, faces):
            table = Figures(Behaviour(person, self._rules, recording.source), bounds[numbers]).table(figures)
            for number, values in zip(numbers.tolist(), table, strict=True):
                if overlaps(trial := trials[number], recording):
                    is_filled[number], is_seen = True, bool(values[figures.index(TIME_SEEN)] > NOTHING_SEEN)
                    appearance = Appearance(trial, recording.source, person.face, is_seen, bool(in_company[number]))
                    yield _Row(appearance, figures, values)
        for number in np.flatnonzero(~is_filled).tolist():
            yield _empty(recording.source, trials[number], 0 if overlaps(trials[number], recording) else math.nan)

    def _figures_of(self, recording: Recording) -> list[Figure]:
        """A table's figures are known from its schema, so the columns do not depend on whether anyone was seen."""
        if (schema := recording.schema) not in self._chosen:
            self._rules.check(schema, recording.source)
            wanted = self._choose(figures_in(schema, self._rules))
            self._chosen[schema] = list(dict.fromkeys([DURATION, TIME_SEEN, *wanted]))
        return self._chosen[schema]


def _empty(source: str, trial: Trial, time_seen: float = math.nan) -> _Row:
    appearance = Appearance(trial, source, trial.face, is_seen=False, in_company=False)
    return _Row(appearance, [DURATION, TIME_SEEN], np.array([trial.end - trial.start, time_seen]))


def _keys(appearances: Sequence[Appearance]) -> pd.DataFrame:
    types = {"source": "string", "face": "Int64", "start": float, "end": float}
    rows = [(one.source, one.face, one.trial.start, one.trial.end) for one in appearances]
    return pd.DataFrame(rows, columns=list(types)).astype(types).round(4)


def _values(rows: Sequence[_Row], figures: Sequence[Figure]) -> Array:
    """Return (n_rows, n_figures), with NaN for each figure that a row lacks."""
    places = {figure: place for place, figure in enumerate(figures)}
    # A last column takes the figures that are not wanted, and is dropped.
    values = np.full((len(rows), len(figures) + 1), np.nan)
    for row, own in zip(rows, values, strict=True):
        own[[places.get(figure, -1) for figure in row.figures]] = row.values
    return values[:, :-1]


def _as_wide(keys: pd.DataFrame, figures: Sequence[Figure], values: Array) -> pd.DataFrame:
    columns = {
        figure.column: pd.array(column, "Int64") if figure.statistic == "count" else column
        for figure, column in zip(figures, values.T, strict=True)
    }
    return pd.concat([keys, pd.DataFrame(columns)], axis=1)


def _as_long(keys: pd.DataFrame, figures: Sequence[Figure], values: Array) -> pd.DataFrame:
    names = pd.DataFrame(figures, columns=Figure._fields, dtype="string")
    return keys.merge(names, how="cross").assign(value=values.ravel())
