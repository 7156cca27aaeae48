"""Time courses locked to the starts of trials, each against its own baseline, and their means by condition."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError, UsageError
from mien.results.schema import Schema
from mien.series.measures import with_measures
from mien.series.recordings import Person, Recording
from mien.series.rules import Combine, GazeTarget, Rules, Score, Threshold
from mien.series.signals import TICK_SECONDS, sampled
from mien.series.studies.conditions import columns_named, warn_of_look_alikes
from mien.series.studies.matching import overlaps, with_trials
from mien.series.studies.participants import (
    Appearance,
    participant_column,
    people_of,
    shows_several,
    videos_with_several_people,
)
from mien.series.studies.schedule import trials_of
from mien.series.studies.study import Study, Tables
from mien.series.studies.study_table import StudyTable
from mien.series.studies.trials import Trial, Trials, own_columns
from mien.series.windows import Windows, listed_names, measures_in, people_in, why_empty
from mien.wording import counted

# A start and an end, in seconds from the start of a trial.
Interval = tuple[float, float]

MAX_TIMES = 100_000  # in one window
CONFIDENCE = 0.95
_KEY_COLUMNS = ("source", "face", "trial")
_RESULT_COLUMNS = (*_KEY_COLUMNS, "time", "measure", "value", "low", "high", "people", "trials")
_ROWS_IN_A_PIECE = 250_000


def epochs(
    table: Tables,
    trials: Trials,
    window: Interval = (-0.5, 3.0),
    *,
    study: StudyTable = None,
    baseline: Interval | Literal["before"] | None = "before",
    by: str | Sequence[str] | None = None,
    measures: str | Iterable[str] | None = None,
    rate: float | None = None,
    combine: Combine = None,
    score: Score = None,
    gaze_target: GazeTarget = None,
    threshold: Threshold = None,
    without_speech: bool = False,
) -> pd.DataFrame:
    """Return the course of each measure around the start of each trial.

    Args:
        table: A DataFrame from `analyze`, or the path of a saved table or of a folder of them, or a list of those.
        trials: As in `summarize`, but the trials need no `end`.
        window: The first and the last time of a course, in seconds from the trial's start.
        baseline: The stretch of the window whose mean is subtracted from each trial's values. By default it is the part
            before 0. None keeps the values as they were measured.
        by: One or more columns of the trials or of the study table, by which to average. `by=[]` averages all trials.
        measures: Columns of the results, the names of scores and combinations, and events such as "blink".
        rate: The number of times in a second. By default, it is the first video's frame rate.
        without_speech: Whether to leave out what is read from the mouth while a person speaks.
        study, combine, score, gaze_target, threshold: As in `find_events`.

    Returns:
        A DataFrame with a row for each trial, person, measure and time. With `by`, its rows are means over people
        instead, with their 95% intervals.
    """
    rules = Rules.typed(threshold, combine, gaze_target, score=score, without_speech=without_speech)
    results = Study(table, landmarks=rules.needs_landmarks, study=study)
    courses = time_courses(results, trials, window, baseline, measures, rate, rules)
    return pd.concat(courses.pieces(), ignore_index=True) if by is None else courses.averages(by)


@dataclass(frozen=True, eq=False)
class TimeCourses:
    """A study's time courses. There is one for each face in each trial."""

    keys: pd.DataFrame  # for each course: source, face, the study table's columns, trial and the trials' columns
    appearances: list[Appearance]  # for each course
    values: list[Array]  # for each course, (n_measures, n_times)
    measures: list[str]
    times: Array  # (n_times,) seconds from a trial's start
    baseline: Interval | None
    warn: Callable[[str], None]

    def pieces(self) -> Iterator[pd.DataFrame]:
        """Yield the long table a part at a time, as it has thousands of rows for each trial."""
        step = max(_ROWS_IN_A_PIECE // self.values[0].size, 1)
        for first in range(0, len(self.values), step):
            yield self._long(self.keys[first : first + step], value=_rounded(self.values[first : first + step]))

    def averages(self, by: str | Sequence[str]) -> pd.DataFrame:
        """Return the means and their t intervals for each value of the columns `by`.

        Each person's trials are averaged first and then the people, so that each person counts once.
        """
        # SciPy would add more than 3% to a run that gives single trials.
        from scipy.special import stdtrit

        names = columns_named(listed_names(by), self.keys)
        keys, people = self._people()
        warn_of_look_alikes(keys[names].drop(columns="source", errors="ignore"), self.warn)
        groups = keys.groupby(names or np.zeros(len(keys)), sort=False, dropna=False).ngroup().to_numpy()
        values = pd.DataFrame(np.reshape(self.values, (len(self.keys), -1))[keys.index], dtype=float)
        means = values.groupby([groups, people]).mean().groupby(level=0)
        mean, count = means.mean().to_numpy(), means.count().to_numpy()
        margin = stdtrit(count - 1, (1 + CONFIDENCE) / 2) * means.sem().to_numpy()
        conditions = keys.iloc[np.unique(groups, return_index=True)[1]][names]
        value, low, high = map(_rounded, (mean, mean - margin, mean + margin))
        trials = values.groupby(groups).count().to_numpy()
        return self._long(conditions, value=value, low=low, high=high, people=count, trials=trials)

    @property
    def person_columns(self) -> list[str]:
        """The columns that tell people apart: the user's own if there is one, or else the video and perhaps the id."""
        if column := participant_column(self.keys):
            return [column]
        return ["source", "face"] if videos_with_several_people(self.appearances) else ["source"]

    def _people(self) -> tuple[pd.DataFrame, Array]:
        """Return the keys of the courses that are averaged, which leaves out bystanders, and each one's person."""
        keys, people = self.keys, people_of(self.keys, self.appearances, self.warn)
        if column := participant_column(keys):
            # The averages show each participant in one spelling, but numbers stay numbers.
            keys = keys.assign(**{column: keys[column].groupby(people).transform("first")})
        is_averaged = people.notna() | ~np.array([one.is_seen for one in self.appearances])
        return keys[is_averaged], pd.factorize(people[is_averaged])[0]

    def _long(self, keys: pd.DataFrame, **columns: Array) -> pd.DataFrame:
        """Return a row for each row of `keys`, measure and time. Each column has its values in that order."""
        course, measure, time = np.indices((len(keys), len(self.measures), len(self.times))).reshape(3, -1)
        table = keys.iloc[course].reset_index(drop=True)
        table = table.assign(time=self.times[time].round(4), measure=pd.array(self.measures, "string")[measure])
        table.attrs = {"baseline": self.baseline}
        return table.assign(**{name: values.ravel() for name, values in columns.items()})


class _Course(NamedTuple):
    appearance: Appearance
    values: Array  # (n_measures, n_times), less the baseline
    # Why all its values are empty, if they are, as the end of a sentence that starts "in this trial,".
    problem: str | None = None


def time_courses(
    study: Study,
    trials: Trials,
    window: Interval,
    baseline: Interval | Literal["before"] | None,
    measures: str | Iterable[str] | Callable[[Schema], list[str]] | None,
    rate: float | None,
    rules: Rules,
) -> TimeCourses:
    """Cut a study's results into time courses. The arguments are those of `epochs`.

    `measures` may also be a function that picks them from the first recording's schema, with the scores added.
    """
    _check_interval("window", window)
    rest = ((window[0], 0.0) if window[0] < 0 else None) if baseline == "before" else baseline
    if rest is not None:
        _check_interval("baseline", rest)
    listed, own = trials_of(study, trials, needs_end=False)
    courses: list[_Course] = []
    names: list[str] = []
    times, n_cut = np.empty(0), 0
    sources: dict[int, str] = {}
    for recording, its_trials in with_trials(study, listed):
        sources |= {trial.number: recording.source for trial in its_trials}
        if its_trials := [trial for trial in its_trials if overlaps(trial, recording)]:
            measured = with_measures(recording, rules)
            if not names:
                # Events such as blinks are measures only for those who ask.
                measures = measures or [*measures_in(recording.schema), *rules.scores, *rules.combinations]
                names = measures(measured.schema) if callable(measures) else measures_in(measured.schema, measures)
                times = _time_grid(window, rate, recording)
            courses += _courses_in(measured, its_trials, names, times, window, rest)
            first, last = recording.start - TICK_SECONDS - window[0], recording.end + TICK_SECONDS - window[1]
            n_cut += sum(not first <= trial.start <= last for trial in its_trials)
    if not names:
        raise DataError(
            f"{listed[0].origin}: no trial lies within its video; give each start in seconds from its beginning"
        )
    _report_empty_courses(courses, window, study.warn)
    if n_cut:
        study.warn(f"in {counted(n_cut, 'trial')}, the window reaches outside the video, and is empty there")

    # A trial with nobody in it keeps its rows, empty.
    filled, empty = {course.appearance.trial.number for course in courses}, np.full_like(courses[0].values, np.nan)
    for trial in listed:
        if trial.number not in filled:
            source = sources.get(trial.number, trial.source)
            courses.append(_Course(Appearance(trial, source, trial.face, is_seen=False, in_company=False), empty))
    courses.sort(key=lambda course: course.appearance.trial.number)
    appearances = [course.appearance for course in courses]
    keys = pd.DataFrame([(one.source, one.face, one.trial.row + 1) for one in appearances], columns=_KEY_COLUMNS)
    keys = study.with_labels(keys.astype({"source": "string", "face": "Int64"}), _RESULT_COLUMNS)
    keys = keys.join(own_columns(own, [one.trial.number for one in appearances], {*keys, *_RESULT_COLUMNS}))
    return TimeCourses(keys, appearances, [course.values for course in courses], names, times, rest, study.warn)


def _check_interval(name: str, interval: Interval) -> None:
    if isinstance(interval, str) or len(interval) != 2 or not -math.inf < interval[0] < interval[1] < math.inf:
        raise UsageError(f"{name} must be a start and a later end, in seconds from the trial's start, got {interval!r}")


def _time_grid(window: Interval, rate: float | None, recording: Recording) -> Array:
    """Return the times in the window that are whole steps from the trial's start, so that 0 is among them."""
    if rate is None:
        rate = max(round(1 / max(float(np.median(np.diff(recording.edges))), TICK_SECONDS)), 1)
    if not 0 < rate * (window[1] - window[0]) <= MAX_TIMES:
        raise UsageError(f"the rate must be above 0, and give a window at most {MAX_TIMES:,} times; it is {rate:g}")
    steps = np.arange(math.ceil(window[0] * rate - 1e-6), math.floor(window[1] * rate + 1e-6) + 1)
    if not len(steps):
        raise UsageError(
            f"the window from {window[0]:g} to {window[1]:g} s has no frames at {rate:g} a second; widen it"
        )
    return steps / rate


def _courses_in(
    recording: Recording, trials: list[Trial], names: list[str], times: Array, window: Interval, rest: Interval | None
) -> Iterator[_Course]:
    """Yield the course of each face in each of one video's trials."""
    starts, faces = np.array([(trial.start, trial.face) for trial in trials], float).T
    in_company = shows_several(recording, starts[:, None] + window) & np.isnan(faces)
    for person, numbers in people_in(recording, starts[:, None] + window, faces):
        grid = starts[numbers, None] + times
        measured = np.empty((len(numbers), len(names), len(times)), np.float32)
        resting = np.zeros((len(numbers), len(names)))
        baselines = rest and Windows(person, starts[numbers, None] + rest)
        for place, name in enumerate(names):
            values = person.seen(name)
            measured[:, place] = sampled(person, values, grid)
            if baselines:
                resting[:, place] = baselines.mean(values)
        is_seen = np.isfinite(sampled(person, person["frame"], grid)).sum(axis=1) > 0
        for row, number in enumerate(numbers.tolist()):
            trial, change = trials[number], (measured[row] - resting[row, :, None]).astype(np.float32)
            problem = None
            if is_seen[row] and np.isnan(change).all():
                if rest and np.isfinite(measured[row]).any():
                    problem = _problem_in("baseline", rest, trial, person, names)
                else:
                    problem = _problem_in("window", window, trial, person, names)
            appearance = Appearance(trial, recording.source, person.face, bool(is_seen[row]), bool(in_company[number]))
            yield _Course(appearance, change, problem)


def _problem_in(part: str, interval: Interval, trial: Trial, person: Person, names: list[str]) -> str:
    """Say why the measures have no value in one part of a trial: its window or its baseline."""
    when = "the {}, from {:g} to {:g} s,".format(part, *interval)
    cause = why_empty(person, names, trial.start + interval[0], trial.start + interval[1])
    return f"in {when} {cause}" if cause else f"no frame of {when} has a face"


def _report_empty_courses(courses: list[_Course], window: Interval, warn: Callable[[str], None]) -> None:
    """Warn of the trials that show a face and still have no value. Raise a `DataError` if no trial has one."""
    filled = {course.appearance.trial for course in courses if np.isfinite(course.values).any()}
    empty = {course.appearance.trial: course.problem for course in courses if course.appearance.trial not in filled}
    problems = Counter(filter(None, empty.values()))
    if not filled:
        no_face = "no frame of the window, from {:g} to {:g} s, has a face".format(*window)
        cause = problems.most_common(1)[0][0] if problems else no_face
        hint = "; are the trials' starts seconds on their videos' clocks?" if cause.endswith("has a face") else ""
        raise DataError(f"no trial has a value: {cause}{hint}")
    for problem, count in problems.items():
        warn(f"in {counted(count, 'trial')}, {problem}, so the values are empty")


def _rounded(values: Array | list[Array]) -> Array:
    return np.asarray(np.asarray(values, float).round(4) + 0.0)  # adding 0 turns -0 into 0
