"""Time courses locked to the starts of trials, each against its own baseline, and their means by condition."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError, UsageError
from mien.series.matching import overlaps, with_trials
from mien.series.recordings import Person, Recording
from mien.series.signals import sampled
from mien.series.study import Study, Tables
from mien.series.trials import Trial, Trials, own_columns, read_trials
from mien.series.windows import Windows, measures_in, people_in
from mien.spreadsheets.headers import name_key
from mien.wording import counted

Stretch = tuple[float, float]

MAX_TIMES = 100_000  # in one window
CONFIDENCE = 0.95
_PERSON_COLUMNS = ("participant", "participantid", "subject", "subjectid", "person")
_OURS = ("source", "face", "trial", "time", "measure", "value", "low", "high", "people", "trials")
_ROWS_IN_A_PIECE = 250_000


def epochs(
    table: Tables,
    trials: Trials,
    window: Stretch = (-0.5, 3.0),
    *,
    baseline: Stretch | Literal["before"] | None = "before",
    by: str | Sequence[str] | None = None,
    measures: str | Iterable[str] | None = None,
    rate: float | None = None,
) -> pd.DataFrame:
    """A row for each trial, person, measure and time in `window`, which is seconds from the trial's start.

    Each value is less its own mean in `baseline`: by default the part of the window before 0, and with None as it was
    measured. With `by`, the name of one or more of the trials' columns, the rows are means over people instead, with
    their 95% intervals; `by=[]` averages all trials. `rate` is times a second, by default the first video's.
    """
    courses = time_courses(Study(table), trials, window, baseline, measures, rate)
    return pd.concat(courses.pieces(), ignore_index=True) if by is None else courses.averages(by)


@dataclass(frozen=True, eq=False)
class TimeCourses:
    keys: pd.DataFrame  # for each course: source, face, trial and the user's columns
    measures: list[str]
    times: Array
    values: list[Array]  # for each course, (n_measures, n_times)
    baseline: Stretch | None
    has_company: bool  # some video has trials of several people

    def pieces(self) -> Iterator[pd.DataFrame]:
        """The long table, a part at a time: it has thousands of rows for each trial."""
        step = max(_ROWS_IN_A_PIECE // self.values[0].size, 1)
        for first in range(0, len(self.values), step):
            yield self._long(self.keys[first : first + step], value=_rounded(self.values[first : first + step]))

    def averages(self, by: str | Sequence[str]) -> pd.DataFrame:
        """People first: each person's trials are averaged, and then the people, so that each counts once."""
        from scipy.special import stdtrit

        names = self._columns_named(by.split(",") if isinstance(by, str) else by)
        groups = self.keys.groupby(names or np.zeros(len(self.keys)), sort=False, dropna=False).ngroup().to_numpy()
        people = self.keys.groupby(self.person_columns, sort=False, dropna=False).ngroup().to_numpy()
        values = pd.DataFrame(np.reshape(self.values, (len(self.keys), -1)), dtype=float)
        means = values.groupby([groups, people]).mean().groupby(level=0)
        mean, count = means.mean().to_numpy(), means.count().to_numpy()
        margin = stdtrit(count - 1, (1 + CONFIDENCE) / 2) * means.sem().to_numpy()
        keys = self.keys.iloc[np.unique(groups, return_index=True)[1]][names]
        value, low, high = map(_rounded, (mean, mean - margin, mean + margin))
        trials = values.groupby(groups).count().to_numpy()
        return self._long(keys, value=value, low=low, high=high, people=count, trials=trials)

    @property
    def person_columns(self) -> list[str]:
        """What makes a person: the user's column of participants, or else the video; and the id, in company."""
        own = [name for name in self.keys if name_key(name) in _PERSON_COLUMNS and self.keys[name].notna().all()][:1]
        seen = self.keys.dropna(subset="face")
        if own and not seen["trial"].duplicated().any():
            return own
        # Someone who is alone may have come back under a new id.
        return ["source", "face"] if self.has_company else ["source"]

    def _columns_named(self, typed: Sequence[str]) -> list[str]:
        known = {name_key(name): name for name in self.keys} | {name: name for name in self.keys}
        if unknown := [name for name in typed if name not in known and name_key(name) not in known]:
            raise UsageError(
                f"the trials have no column {unknown[0]!r} to average by; give one of {', '.join(self.keys)}"
            )
        return list(dict.fromkeys(known.get(name) or known[name_key(name)] for name in typed))

    def _long(self, keys: pd.DataFrame, **columns: Array) -> pd.DataFrame:
        course, measure, time = np.indices((len(keys), len(self.measures), len(self.times))).reshape(3, -1)
        table = keys.iloc[course].reset_index(drop=True)
        table = table.assign(time=self.times[time].round(4), measure=pd.array(self.measures, "string")[measure])
        table.attrs = {"baseline": self.baseline}
        return table.assign(**{name: values.ravel() for name, values in columns.items()})


def time_courses(
    study: Study,
    trials: Trials,
    window: Stretch,
    baseline: Stretch | Literal["before"] | None,
    measures: str | Iterable[str] | None,
    rate: float | None,
) -> TimeCourses:
    _check("window", window)
    rest = ((window[0], 0.0) if window[0] < 0 else None) if baseline == "before" else baseline
    if rest is not None:
        _check("baseline", rest)
    listed, own = read_trials(trials, needs_end=False)
    found: list[tuple[Trial, str, int | None, Array]] = []
    names: list[str] = []
    times, has_company = np.empty(0), False
    lost: Counter[str] = Counter()
    sources: dict[int, str] = {}
    for recording, its_trials in with_trials(study, listed):
        sources |= {trial.number: recording.source for trial in its_trials}
        if not (its_trials := [trial for trial in its_trials if overlaps(trial, recording)]):
            continue
        if not names:
            names, times = measures_in(recording.schema, measures), _grid(window, rate, recording)
        starts, faces = np.array([(trial.start, trial.face) for trial in its_trials], float).T
        company = Counter[int]()
        for person, numbers in people_in(recording, starts[:, None] + window, faces):
            courses, resting = _courses(person, names, starts[numbers], times, rest)
            company.update(numbers.tolist())
            lost["baseline"] += int((np.isnan(resting).all(axis=1) & ~np.isnan(courses).all(axis=(1, 2))).sum())
            courses -= resting[..., None]
            found += [
                (its_trials[n], recording.source, person.face, one) for n, one in zip(numbers, courses, strict=True)
            ]
        has_company |= max(company.values(), default=0) > 1 or len(set(faces[faces >= 0])) > 1
        lost["cut"] += int(
            ((starts + window[0] < recording.start - 1e-3) | (starts + window[1] > recording.end + 1e-3)).sum()
        )
    if not names:
        raise DataError(
            f"{listed[0].origin}: no trial lies within its video; give each start in seconds from its beginning"
        )
    _report(study, found, lost, window, rest)
    # A trial with nobody in it keeps its rows, empty.
    filled, empty = {one[0].number for one in found}, np.full_like(found[0][3], np.nan)
    found += [
        (trial, sources.get(trial.number, trial.source), trial.face, empty)
        for trial in listed
        if trial.number not in filled
    ]
    found.sort(key=lambda one: one[0].number)
    keys = pd.DataFrame([(source, face, trial.number + 1) for trial, source, face, _ in found], columns=_OURS[:3])
    keys = keys.astype({"source": "string", "face": "Int64"})
    keys = keys.join(own_columns(own, [one[0].number for one in found], _OURS))
    return TimeCourses(keys, names, times, [one[3] for one in found], rest, has_company)


def _check(name: str, stretch: Stretch) -> None:
    if isinstance(stretch, str) or len(stretch) != 2 or not -math.inf < stretch[0] < stretch[1] < math.inf:
        raise UsageError(f"{name} must be a start and a later end, in seconds from the trial's start, got {stretch!r}")


def _grid(window: Stretch, rate: float | None, recording: Recording) -> Array:
    """Whole steps from the trial's start, so that 0 is among them."""
    if rate is None:
        rate = max(round(1 / max(float(np.median(np.diff(recording.edges))), 1e-3)), 1)
    if not 0 < rate * (window[1] - window[0]) <= MAX_TIMES:
        raise UsageError(f"the rate must be above 0, and give a window at most {MAX_TIMES:,} times; it is {rate:g}")
    steps = np.arange(math.ceil(window[0] * rate - 1e-6), math.floor(window[1] * rate + 1e-6) + 1)
    if not len(steps):
        raise UsageError(
            f"the window from {window[0]:g} to {window[1]:g} s has no frames at {rate:g} a second; widen it"
        )
    return steps / rate


def _courses(
    person: Person, names: list[str], starts: Array, times: Array, rest: Stretch | None
) -> tuple[Array, Array]:
    """(n_trials, n_measures, n_times) values, and (n_trials, n_measures) means at rest."""
    courses, resting = np.empty((len(starts), len(names), len(times)), np.float32), np.zeros((len(starts), len(names)))
    windows = rest and Windows(person, starts[:, None] + rest)
    for place, name in enumerate(names):
        values = person.seen(name)
        courses[:, place] = sampled(person, values, starts[:, None] + times)
        if windows:
            resting[:, place] = windows.mean(values)
    return courses, resting


def _report(
    study: Study,
    found: list[tuple[Trial, str, int | None, Array]],
    lost: Counter[str],
    window: Stretch,
    rest: Stretch | None,
) -> None:
    no_baseline = "no frame of the baseline, from {:g} to {:g} s, has a face".format(*rest or window)
    if all(np.isnan(one[3]).all() for one in found):
        cause = (
            no_baseline
            if lost["baseline"]
            else "no frame of the window, from {:g} to {:g} s, has a face".format(*window)
        )
        raise DataError(f"in every trial, {cause}; are the trials' starts seconds on their videos' clocks?")
    if lost["baseline"]:
        study.warn(f"in {counted(lost['baseline'], 'trial')}, {no_baseline}, so the values are empty")
    if lost["cut"]:
        study.warn(f"in {counted(lost['cut'], 'trial')}, the window reaches outside the video, and is empty there")


def _rounded(values: Array | list[Array]) -> Array:
    return np.asarray(np.asarray(values, float).round(4) + 0.0)
