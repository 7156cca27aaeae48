"""The table of `mien compare`, made from one value or one time course for each person at each level."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import UsageError
from mien.progress import with_progress
from mien.series.comparing.design import Design, some_names
from mien.series.comparing.statistics import Difference, cluster_test, holm, smallest_cluster_p, t_test

SIGNIFICANT_BELOW = 0.05
COLUMNS = ("measure", "first", "second", "difference", "low", "high", "effect_size", "p", "p_adjusted", "people")
STRETCH_COLUMNS = ("start", "end")
# Where a table's `attrs` hold what its plot draws. It is JSON text, which pandas copies far faster than lists.
OBSERVATIONS_KEY = "mien_observations"


@dataclass(frozen=True, eq=False)
class Observations:
    """Each person's mean at each level. It is NaN where they were not at that level, or were not seen."""

    design: Design
    measures: list[str]
    values: Array  # (n_measures, n_levels, n_people), and then n_times for time courses
    times: Array | None = None  # (n_times,) seconds from a trial's start

    def as_json(self) -> str:
        """Return them as text for a table's `attrs`, which `observations_behind` reads."""
        return json.dumps(asdict(replace(self, values=self.values.round(6))), default=np.ndarray.tolist)


def observations_behind(table: pd.DataFrame) -> Observations:
    """Return the people's values from which `mien.compare` made this table."""
    if OBSERVATIONS_KEY not in table.attrs:
        raise UsageError(
            "a saved comparison does not hold each person's values; plot the table that mien.compare returns"
        )
    stored = json.loads(table.attrs[OBSERVATIONS_KEY])
    design = Design(**stored["design"] | {"is_at": np.array(stored["design"]["is_at"])})
    times = stored["times"] and np.array(stored["times"])
    return Observations(design, stored["measures"], np.array(stored["values"]), times)


def tested(observations: Observations, warn: Callable[[str], None]) -> pd.DataFrame:
    """Return a row for each measure and pair of levels or, for time courses, for each stretch in which they differ.

    Besides the columns that users get, it has the `t` and the `degrees_of_freedom` that a paper reports.
    """
    design, times = observations.design, observations.times
    tests = list(product(range(len(observations.measures)), design.pairs))
    rows = []
    for number, (measure, pair) in enumerate(with_progress(tests, "Testing", len(tests))):
        first, second = observations.values[measure, list(pair)]
        names = {"measure": observations.measures[measure], "test": number}
        names |= {"first": design.levels[pair[0]], "second": design.levels[pair[1]]}
        if times is None:
            rows.append(names | t_test(first, second, paired=design.paired)._asdict())
        else:
            rows += [names | stretch for stretch in _stretches(first, second, times, paired=design.paired)]
    table = pd.DataFrame(rows).astype(dict.fromkeys(["measure", "first", "second"], "string"))
    table["p_adjusted"] = holm(table["p"].to_numpy(), table["test"].to_numpy())
    _warn_of_untested(table, warn)
    if times is not None:
        _warn_of_too_few_people(design, table.dropna(subset="p")["test"].nunique(), warn)
    return table.assign(paired=design.paired)


def as_users_see_it(table: pd.DataFrame) -> pd.DataFrame:
    """Return the result of `tested` with the documented columns, in their order, to six significant digits."""
    stretch = [name for name in STRETCH_COLUMNS if name in table]
    table = table[[*COLUMNS[:3], *stretch, *COLUMNS[3:], "paired"]]
    numbers = table.select_dtypes(float).map(lambda number: float(f"{number:.6g}"))
    return table.assign(**numbers)


def _stretches(first: Array, second: Array, times: Array, *, paired: bool) -> Iterator[dict[str, Any]]:
    """Yield a row for each cluster, described by each person's mean over it. With no cluster there is one, with p 1."""

    def over(moments: slice) -> Difference:
        return t_test(_mean_over_time(first[:, moments]), _mean_over_time(second[:, moments]), paired=paired)

    clusters = cluster_test(first, second, paired=paired)
    for start, stop, p in clusters or ():
        yield {"start": times[start], "end": times[stop - 1]} | over(slice(start, stop))._replace(p=p)._asdict()
    if not clusters:
        nothing = Difference(p=math.nan if clusters is None else 1.0, people=over(slice(None)).people)
        yield dict.fromkeys(STRETCH_COLUMNS, math.nan) | nothing._asdict()


def _mean_over_time(courses: Array) -> Array:
    counts = (~np.isnan(courses)).sum(axis=1)
    return np.asarray(np.nansum(courses, axis=1) / np.where(counts > 0, counts, np.nan))


def _warn_of_untested(table: pd.DataFrame, warn: Callable[[str], None]) -> None:
    if len(untested := table["measure"][table["p"].isna()].unique()):
        warn(
            f"there is no p for {some_names(untested)}: a test needs values that vary between people, "
            "and that were seen in two or more at each level"
        )


def _warn_of_too_few_people(design: Design, n_tests: int, warn: Callable[[str], None]) -> None:
    """Say so if no cluster could have been significant, however large the effect, lest that be read as no effect."""

    def smallest(first: Array, second: Array) -> float:
        sizes = [(first & second).sum()] * 2 if design.paired else [first.sum(), second.sum()]
        return smallest_cluster_p(*map(int, sizes), paired=design.paired)

    p = min(smallest(*design.is_at[list(pair)]) for pair in design.pairs)
    if (adjusted := min(p * n_tests, 1)) >= SIGNIFICANT_BELOW:
        remedy = "more people" if p >= SIGNIFICANT_BELOW else "fewer --measures or levels"
        warn(
            f"with {len(design.people):,} people, permutations cannot give a p_adjusted below {adjusted:.2g}, "
            f"however large the effect; that needs {remedy}"
        )
