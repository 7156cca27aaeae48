"""From a study's summary or its epochs to one value, or one time course, for each person at each level."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError, UsageError
from mien.series.comparing.design import FOR_OTHER_DESIGNS, Design, design_of, some_names
from mien.series.figures import TIME_SEEN, Figure
from mien.series.studies.conditions import columns_named, warn_of_look_alikes
from mien.series.studies.participants import Appearance, people_of
from mien.series.studies.schedule import trials_of
from mien.series.studies.study import Study
from mien.series.studies.trials import Trials
from mien.series.studies.user_tables import name_in
from mien.series.windows import listed_names

# When one person has two ids in a trial, these statistics of the ids add up.
_ADDED_UP = ("count", "time_seen", "time_visible", "time_hidden")


class Factor(NamedTuple):
    """The user's column whose levels are compared. It is in the study table, in the trials, or in both."""

    name: str
    in_study: pd.Series | None  # a level for each row of the study table
    in_trials: pd.Series | None  # a level for each trial


def factor_named(by: str | Sequence[str], study: Study, trials: Trials | None) -> Factor:
    """Find the column that `by` names. This reads no results, so that a slip is refused at once."""
    tables = [study.labels, pd.DataFrame() if trials is None else trials_of(study, trials, needs_end=False)[1]]
    known = list(dict.fromkeys(name for table in tables for name in table))
    typed = [by] if isinstance(by, str) and by in known else listed_names(by)
    if len(typed) != 1:
        raise UsageError(f"compare takes one column at a time; for a crossed design, {FOR_OTHER_DESIGNS}")
    if not known:
        raise UsageError(f"nothing says who is in which {typed[0]}; give --study or --trials with such a column")
    (name,) = columns_named(typed, known)
    return Factor(name, *(_as_levels(table[name]) if name in table else None for table in tables))


def cases_of(
    factor: Factor, study: Study, keys: pd.DataFrame, appearances: Sequence[Appearance]
) -> tuple[Design, pd.DataFrame]:
    """Return the design, and the `person`, `level` and `trial` of each row of a summary or of epochs that counts.

    `keys` and `appearances` describe those rows. The result is indexed by their positions. It lacks the rows that
    show nobody, or a bystander, or that have no level.
    """
    cases = pd.DataFrame(
        {
            "person": people_of(keys, appearances, study.warn).to_numpy(),
            "level": _levels_of(factor, study, keys, appearances).to_numpy(),
            "trial": pd.factorize(pd.Series([(one.source, one.trial.number) for one in appearances]))[0],
        }
    )
    cases = cases[cases["person"].notna() & np.array([one.is_seen for one in appearances], bool)]
    if (is_blank := cases["level"].isna()).any():
        study.warn(f"what has a blank {factor.name} is left out, in {some_names(cases['person'][is_blank].unique())}")
    cases = cases[~is_blank]
    named = pd.concat([factor.in_study, factor.in_trials]).dropna().unique().tolist()
    warn_of_look_alikes(pd.DataFrame({factor.name: named}), study.warn)
    seen = set(cases["level"])
    if unseen := [level for level in named if level not in seen]:
        study.warn(f"nobody was seen in the {factor.name} {some_names(map(repr, unseen))}, which is left out")
    return design_of(factor.name, [level for level in named if level in seen], cases, study.warn), cases


def figures_by_trial(
    summary: pd.DataFrame, figures: Sequence[Figure], cases: pd.DataFrame
) -> tuple[pd.DataFrame, Array]:
    """Return one case for each person in each trial or recording, and its (n_cases, n_figures) values.

    Someone who came back under a new id has two rows. Each counts by the time in which it was seen.
    """
    values = summary[[one.column for one in figures]].iloc[cases.index].astype(float).reset_index(drop=True)
    trials = cases.groupby(["person", "level", "trial"], sort=False).ngroup().to_numpy()
    seconds = summary.reindex(columns=[TIME_SEEN.column]).to_numpy(float)[cases.index, 0]
    weights = values.notna().mul(np.where(seconds > 0, seconds, 1), axis="index")  # a photo has no time
    joined = (values * weights).groupby(trials).sum(min_count=1) / weights.groupby(trials).sum()
    for one in figures:
        if one.statistic in _ADDED_UP:
            joined[one.column] = values[one.column].groupby(trials).sum(min_count=1)
        elif one.statistic == "max":
            joined[one.column] = values[one.column].groupby(trials).max()
    return cases.iloc[np.unique(trials, return_index=True)[1]], joined.to_numpy()


def means_by_person(design: Design, cases: pd.DataFrame, values: Iterable[Array], shape: tuple[int, ...]) -> Array:
    """Average each person's cases at each level, with every case counting alike where it has a value.

    Each of `values` has the `shape` (n_measures,) or (n_measures, n_times). The result is as `Observations` holds it.
    """
    levels, people = pd.Index(design.levels), pd.Index(design.people)
    sums, counts = np.zeros((2, len(levels), len(people), *shape))
    places = zip(levels.get_indexer(cases["level"]), people.get_indexer(cases["person"]), strict=True)
    for place, own in zip(places, values, strict=True):
        is_seen = ~np.isnan(own)
        sums[place] += np.where(is_seen, own, 0)
        counts[place] += is_seen
    return np.asarray(np.moveaxis(sums / np.where(counts > 0, counts, np.nan), 2, 0))


def _as_levels(column: pd.Series) -> pd.Series:
    """Return a column as text, so that numbers, words and truth values are levels alike."""
    texts = [None if pd.isna(cell) else str(name_in(cell)).strip() or None for cell in column.tolist()]
    return pd.Series(texts, dtype="string")


def _levels_of(factor: Factor, study: Study, keys: pd.DataFrame, appearances: Sequence[Appearance]) -> pd.Series:
    """Return the level of each row, from whichever table gives one. If both do, they must agree."""
    of_study = of_trials = pd.Series(pd.NA, range(len(keys)), dtype="string")
    if factor.in_study is not None:
        labels = study.with_labels(keys[["source", "face"]])
        of_study = _as_levels(labels.iloc[:, 2 + study.labels.columns.get_loc(factor.name)])
    if factor.in_trials is not None:
        of_trials = factor.in_trials.iloc[[one.trial.number for one in appearances]].reset_index(drop=True)
    if len(clashes := np.flatnonzero((of_study != of_trials).fillna(False))):
        row = clashes[0]
        raise DataError(
            f"{appearances[row].trial.origin}: the {factor.name} is {of_trials[row]!r}, but the study table has "
            f"{of_study[row]!r} for {appearances[row].source}; mend that, or rename one of the two columns"
        )
    return of_study.fillna(of_trials)
