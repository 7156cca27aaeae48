"""Which levels `mien compare` sets against each other, and whether they are within people or between them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError

_NAMES_SHOWN = 5
FOR_OTHER_DESIGNS = "`mien summary --long` gives the table for a mixed model in R"


@dataclass(frozen=True, eq=False)
class Design:
    """The levels of one column, such as `condition` or `group`, and the people who are at each."""

    column: str
    levels: list[str]  # in the order in which the user's table first names them
    people: list[str]
    is_at: Array  # (n_levels, n_people) whether each person has a trial or a recording at each level
    paired: bool  # True for conditions within people, and False for groups between them

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Every two levels, by their positions, with the earlier one first."""
        return list(combinations(range(len(self.levels)), 2))


def design_of(column: str, levels: Sequence[str], cases: pd.DataFrame, warn: Callable[[str], None]) -> Design:
    """Work out the design from `cases`, which has the `level` and the `person` of each trial or recording.

    The levels are groups if nobody is at two of them. They are conditions if, for every two, most of the people who
    are at either are at both; the rest are taken to have missed a condition. Anything else raises a `DataError`.
    """
    if len(levels) < 2:
        has = f"only the level {levels[0]!r}" if levels else "no value"
        raise DataError(f"{column} has {has} among the people who were analysed, so there is nothing to compare")
    numbers, people = pd.factorize(cases["person"])
    is_at = np.zeros((len(levels), len(people)), bool)
    is_at[pd.Index(levels).get_indexer(cases["level"]), numbers] = True
    design = Design(column, list(levels), list(people), is_at, paired=bool((is_at.sum(axis=0) > 1).any()))
    _check_sizes(design)
    if design.paired:
        _check_pairs(design, warn)
    return design


def some_names(names: Iterable[str]) -> str:
    """Return the first few of these names for a message, and how many more there are."""
    names = list(names)
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _named(design: Design, is_meant: Array) -> str:
    return some_names(design.people[number] for number in np.flatnonzero(is_meant))


def _check_sizes(design: Design) -> None:
    for level, is_at in zip(design.levels, design.is_at, strict=True):
        if is_at.sum() < 2:
            raise DataError(
                f"{design.column} {level!r} has only one person, {_named(design, is_at)}, and a test needs two or more "
                f"at each level; the levels are {some_names(map(repr, design.levels))}"
            )


def _check_pairs(design: Design, warn: Callable[[str], None]) -> None:
    """Refuse a mixed design, and name the people who missed a condition."""
    for first, second in design.pairs:
        at_both, at_one = design.is_at[first] & design.is_at[second], design.is_at[first] ^ design.is_at[second]
        if at_both.sum() <= at_one.sum():
            repeated = at_both if at_both.any() else design.is_at.sum(axis=0) > 1
            raise DataError(
                f"{design.column} is neither within people nor between them: {_named(design, repeated)} had more than "
                f"one level, but {_named(design, at_one)} had only one of {design.levels[first]!r} and "
                f"{design.levels[second]!r}; if this mixed design is meant, {FOR_OTHER_DESIGNS}"
            )
    for level, is_at in zip(design.levels, design.is_at, strict=True):
        if not is_at.all():
            warn(f"{design.column} {level!r} lacks {_named(design, ~is_at)}, so its comparisons leave them out")
