"""Which faces train and which are scored. No subject is ever on both sides."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mien.arrays import Array
from mien.datasets import LabelledFaces
from mien.datasets.copies import near_copy_groups
from mien.datasets.labelled import rows_of_split
from mien.datasets.names import HELD_OUT_SPLITS
from mien.errors import DataError, UsageError


class Fold(NamedTuple):
    """Which faces train a model, and which it is scored on."""

    train: Array  # (n,) bool
    test: Array  # (n,) bool


def held_out_rows(table: pd.DataFrame, split: list[str] | None = None) -> Array:
    """Return (n,) bool: the rows of `split`, or else each data set's test split, its validation split, or all of it."""
    if split:
        return np.asarray(table.index.isin(rows_of_split(table, split).index))
    if "fold" in table and table.fold.nunique() > 1:
        return np.asarray(table.fold.notna())
    rank = table.split.map({name: rank for rank, name in enumerate(HELD_OUT_SPLITS)}).astype(float).fillna(np.inf)
    return np.asarray(rank == rank.groupby(table.dataset).transform("min"))


def has_own_folds(table: pd.DataFrame) -> bool:
    """Say whether the data comes divided into splits or folds."""
    return bool(table.split.nunique() > 1 or ("fold" in table and table.fold.nunique() > 1))


def own_folds(table: pd.DataFrame, split: list[str] | None = None) -> list[Fold]:
    """The data's own: train against held-out rows, or each value of `fold` (or of `split`) against the others.

    A subject that the data itself puts on both sides is still on both; see `without_shared_subjects`.
    """
    if not has_own_folds(table):
        raise UsageError("--protocol split needs a 'split' or 'fold' column with two values; try --protocol kfold")
    scored = held_out_rows(table, split)
    has_folds = "fold" in table and table.fold.nunique() > 1
    if not has_folds and (split or table.split.isin(HELD_OUT_SPLITS).any()):
        held_out = table.split.isin(HELD_OUT_SPLITS).to_numpy()
        # Rows with no split, as from a second data set, train unless they were asked for.
        scored = scored if split else scored & held_out
        train = ~scored & ~held_out
        return [Fold(train if train.any() else ~scored, scored)]
    names = table.fold if has_folds else table.split
    tests = [(names == name).to_numpy() for name in sorted(names[scored].dropna().unique())]
    return [Fold(~test, test & scored) for test in tests]


def without_shared_subjects(fold: Fold, subjects: Array) -> Fold:
    """Return the fold without the training faces of anyone who is also scored."""
    return Fold(fold.train & ~pd.Series(subjects).isin(subjects[fold.test]).to_numpy(), fold.test)


def subject_folds(subjects: Array, n_folds: int | None, *, seed: int = 0) -> list[Fold]:
    """Deal the subjects at random into `n_folds` folds. With None, each subject is a fold."""
    names, numbers = np.unique(subjects, return_inverse=True)
    if len(names) < 2:
        raise DataError(f"every face is of one subject, {names[0]}; a method is judged on subjects that it never saw")
    n_folds = min(n_folds or len(names), len(names))
    folds = np.random.default_rng(seed).permutation(len(names))[numbers] % n_folds
    return [Fold(folds != fold, folds == fold) for fold in range(n_folds)]


def with_copies_joined(data: LabelledFaces, scored: Array) -> LabelledFaces:
    """Where no subject is named, make one subject of each `scored` face, (n,) bool, and its near copies."""
    unnamed = np.flatnonzero(~data.table.has_subject.to_numpy(bool))
    if not len(unnamed):
        return data
    unnamed = unnamed[np.argsort(~scored[unnamed], kind="stable")]
    copies = near_copy_groups(data[unnamed].faces, of_first=int(scored[unnamed].sum()))
    numbers, names = pd.factorize(data.table.subject)
    size = len(names) + len(copies)
    links = coo_array((np.ones(len(copies)), (numbers[unnamed], len(names) + copies)), shape=(size, size))
    joined = connected_components(links, directed=False)[1][numbers]
    return data.with_table(data.table.assign(subject=data.table.subject.groupby(joined).transform("first")))
