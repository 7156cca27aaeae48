"""Comparing conditions within people, or groups between them. The participant is the unit of every test."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from mien.errors import UsageError
from mien.record import Record
from mien.series.comparing.design import some_names
from mien.series.comparing.measures import chosen_figures, default_course_measures, rests_behind
from mien.series.comparing.people import Factor, cases_of, factor_named, figures_by_trial, means_by_person
from mien.series.comparing.sentences import methods_sentence, results_sentence
from mien.series.comparing.statistics import PERMUTATIONS, SEED
from mien.series.comparing.tables import OBSERVATIONS_KEY, SIGNIFICANT_BELOW, Observations, as_users_see_it, tested
from mien.series.epochs import Interval, time_courses
from mien.series.figure_choice import FigureChoice
from mien.series.figures import Figure
from mien.series.methods import record_of_epochs, record_of_events
from mien.series.rules import Combine, GazeTarget, Rules, Score, Threshold
from mien.series.studies.study import Study, Tables
from mien.series.studies.study_table import StudyTable
from mien.series.studies.trials import Trials
from mien.series.summary import Summary


def compare(
    table: Tables,
    by: str,
    *,
    study: StudyTable = None,
    trials: Trials | None = None,
    measures: str | Iterable[str] | None = None,
    window: Interval | None = None,
    score: Score = None,
    combine: Combine = None,
    gaze_target: GazeTarget = None,
    threshold: Threshold = None,
    without_speech: bool = False,
) -> pd.DataFrame:
    """Test whether conditions differ within people, or groups between them.

    The test is paired if the same people are at each level.

    Args:
        table: A DataFrame from `analyze`, or the path of a saved table or of a folder of them, or a list of those.
        by: A column of the study table or of the trials. Its levels are compared two at a time.
        measures: The columns of a summary to test or, with a `window`, an epoch's measures.
        window: A start and an end, in seconds from each trial's start. With it, time courses are compared by a cluster
            permutation test, and each row is a stretch of time.
        trials, without_speech: As in `summarize`.
        study, combine, score, gaze_target, threshold: As in `find_events`.

    Returns:
        A DataFrame with a row for each measure and pair of levels: the difference (second less first), its 95%
        interval, an effect size, and p before and after Holm's correction. Its `attrs["sentence"]` holds the words for
        a paper, and `mien.views.comparison_plots.plot_comparison` draws it.
    """
    rules = Rules.typed(threshold, combine, gaze_target, score=score, without_speech=without_speech)
    choice = FigureChoice(measures)
    results = Study(
        table, study=study, stills=trials is None, landmarks=rules.needs_landmarks or choice.needs_landmarks
    )
    return comparison_of(results, by, trials, choice.names, window, rules).for_python()


@dataclass(frozen=True, eq=False)
class Comparison:
    table: pd.DataFrame
    observations: Observations
    sentence: str  # for a paper: the method, and then the result
    record: Record

    def for_python(self) -> pd.DataFrame:
        """Return the table with the sentence, and with what its plot draws, in its `attrs`."""
        table = self.table.copy()
        table.attrs = {"sentence": self.sentence, OBSERVATIONS_KEY: self.observations.as_json()}
        return table


def comparison_of(
    study: Study,
    by: str | Sequence[str],
    trials: Trials | None,
    asked: list[str],
    window: Interval | None,
    rules: Rules,
) -> Comparison:
    """Read a study's results and compare them. `asked` names the measures, and the rest is as for `compare`."""
    if window is not None and trials is None:
        raise UsageError("a window is seconds from the start of each trial, so it needs --trials")
    factor = factor_named(by, study, trials)
    if window is None or trials is None:
        observations, record = _summaries(study, factor, trials, asked, rules), record_of_events(study, rules)
    else:
        observations, record = _time_courses(study, factor, trials, asked, window, rules)
    design, table = observations.design, tested(observations, study.warn)
    method = methods_sentence(design, table)
    sentence = f"{method} {results_sentence(table)}"
    settings = {
        "by": design.column,
        "levels": design.levels,
        "paired": design.paired,
        "measures": observations.measures,
    }
    record |= {"settings": record["settings"] | settings, "methods": f"{record['methods']} {method}"}
    return Comparison(as_users_see_it(table), observations, sentence, {**record, "sentence": sentence})


def _time_courses(
    study: Study, factor: Factor, trials: Trials, asked: list[str], window: Interval, rules: Rules
) -> tuple[Observations, Record]:
    """Return each person's mean epochs, and the record of how those were cut."""
    measures = asked or partial(default_course_measures, rules=rules)
    courses = time_courses(study, trials, window, "before", measures, None, rules)
    design, cases = cases_of(factor, study, courses.keys, courses.appearances)
    means = means_by_person(design, cases, (courses.values[row] for row in cases.index), courses.values[0].shape)
    record = record_of_epochs(study, courses, None, rules)
    record["settings"] |= {"permutations": PERMUTATIONS, "seed": SEED}
    return Observations(design, courses.measures, means, courses.times.round(4)), record


def _summaries(study: Study, factor: Factor, trials: Trials | None, asked: list[str], rules: Rules) -> Observations:
    """Return each person's mean figures. Between groups, the default ones include the resting levels."""
    figures: list[Figure] = []
    rests: list[Figure] = []

    def choose(available: Sequence[Figure]) -> list[Figure]:
        """The first table settles the measures. A later one, made by another model, gives those that it has."""
        if not figures:
            figures.extend(chosen_figures(available, rules, asked))
            rests.extend(rests_behind(figures, available))
        return [one for one in (*figures, *rests) if one in available]

    summary = Summary(rules, choose)
    table = summary.of(study, trials)
    # A summary of photos lacks whatever takes time.
    if asked and (lacking := [one.column for one in figures if one not in summary.figures]):
        raise UsageError(f"photos have no {lacking[0]}, which needs video; give a mean, such as AU12_intensity_mean")
    figures, rests = ([one for one in some if one in summary.figures] for some in (figures, rests))
    design, cases = cases_of(factor, study, table, summary.appearances)
    # Tables that were made with no baseline have no resting levels, and hide none.
    rests = [one for one in rests if not design.paired and table[one.column].notna().any()]
    cases, values = figures_by_trial(table, [*figures, *rests], cases)
    means = means_by_person(design, cases, values, values.shape[1:])
    everything = Observations(design, [one.column for one in (*figures, *rests)], means)
    if not asked or not rests:
        return everything
    _warn_of_rests(_some_of(everything, slice(len(figures), None)), study)
    return _some_of(everything, slice(len(figures)))


def _some_of(observations: Observations, measures: slice) -> Observations:
    return replace(observations, measures=observations.measures[measures], values=observations.values[measures])


def _warn_of_rests(rests: Observations, study: Study) -> None:
    """Name the resting levels that differ between groups and were not asked for."""
    table = tested(rests, warn=lambda message: None)
    if len(differing := table["measure"][table["p_adjusted"] < SIGNIFICANT_BELOW].unique()):
        study.warn(
            f"the groups differ at rest, in {some_names(differing)}, and the scores are relative to each person's "
            "rest, which hides that; add it to --measures"
        )
