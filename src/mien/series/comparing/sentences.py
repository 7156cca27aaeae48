"""What a paper says of a comparison: a sentence for its methods, and one for its results."""

from __future__ import annotations

from typing import Any

import pandas as pd

from mien.series.comparing.design import Design
from mien.series.comparing.statistics import CLUSTER_FORMING_P, CONFIDENCE, PERMUTATIONS
from mien.series.comparing.tables import SIGNIFICANT_BELOW
from mien.wording import counted

# More findings than this are left to the table.
_MOST_FINDINGS = 5


def methods_sentence(design: Design, table: pd.DataFrame) -> str:
    """Say how the levels were compared. `table` is the result of `tested`."""
    sizes = [f"{level} (n = {size:,})" for level, size in zip(design.levels, design.is_at.sum(axis=1), strict=True)]
    test = "paired t tests" if design.paired else "Welch's t tests"
    if "start" in table:
        test = (
            f"cluster permutation tests over time (two-sided {test} at each time, clusters formed at "
            f"p < {_decimal(CLUSTER_FORMING_P, 2)}, their summed {'t' if design.paired else 'z'} as the statistic, "
            f"and up to {PERMUTATIONS:,} permutations)"
        )
    else:
        test = f"two-sided {test}"
    n_tests = table.dropna(subset="p")["test"].nunique()
    correction = f", with Holm's correction for {n_tests:,} tests" * (n_tests > 1)
    return (
        f"Each participant's values were averaged at each level of {design.column}, and {', '.join(sizes[:-1])} and "
        f"{sizes[-1]} were compared {'within' if design.paired else 'between'} participants by {test}{correction}."
    )


def results_sentence(table: pd.DataFrame) -> str:
    """Say what was found: the significant rows of `table`, the result of `tested`, or else the one nearest to it."""
    rows = table.dropna(subset="p").sort_values(["p_adjusted", "p"], kind="stable")
    if rows.empty:
        return "No measure could be tested."
    n_tests, significant = rows["test"].nunique(), rows[rows["p_adjusted"] < SIGNIFICANT_BELOW]
    opening = closing = ""
    if n_tests == 1:
        shown = significant if len(significant) else rows[:1]
    elif significant.empty:
        opening, shown = f"None of the {n_tests:,} tests was significant; in the nearest, ", rows[:1]
    else:
        opening, shown = f"In {significant['test'].nunique():,} of {n_tests:,} tests the levels differed: ", significant
    if (more := len(shown) - _MOST_FINDINGS) > 0:
        closing = f"; the table has {counted(more, 'more significant row')}"
    findings = [_finding(row, is_corrected=n_tests > 1) for row in shown[:_MOST_FINDINGS].itertuples()]
    return f"{opening}{'; '.join(findings)}{closing}."


def p_text(p: float) -> str:
    """Return a p as papers print it, such as "p = .012" or "p < .001"."""
    if p < 0.001:
        return "p < .001"
    if p > 0.999:
        return "p > .999"
    # Three decimals would show 0.0497 as .050, which reads as not significant.
    return f"p = {_decimal(p, 4 if p < SIGNIFICANT_BELOW <= round(p, 3) else 3)}"


def _finding(row: Any, *, is_corrected: bool) -> str:
    p = p_text(row.p_adjusted) + " after correction" * is_corrected
    if row.p_adjusted < SIGNIFICANT_BELOW:
        verdict = f"was {'higher' if row.difference > 0 else 'lower'} for {row.second} than for {row.first}"
    else:
        verdict = f"did not differ significantly between {row.first} and {row.second}"
    if not hasattr(row, "start"):
        degrees = f"{round(row.degrees_of_freedom, 1):g}"
        return (
            f"{row.measure} {verdict} (difference {row.difference:.3g}, {CONFIDENCE:.0%} CI {row.low:.3g} to "
            f"{row.high:.3g}, t({degrees}) = {row.t:.2f}, {p}, {'dz' if row.paired else 'd'} = {row.effect_size:.2f})"
        )
    if pd.isna(row.start):
        return f"{row.measure} {verdict} (no cluster)"
    # A cluster was picked for being large, so its interval and effect size are too hopeful to put in a paper.
    return f"{row.measure} {verdict} (a cluster from about {row.start:.2f} to {row.end:.2f} s, {p})"


def _decimal(number: float, places: int) -> str:
    return f"{number:.{places}f}".removeprefix("0")
