"""The figure of a summary: a panel for each measure, with a bar for each participant, recording or condition."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mien.drawing.axes import literal, new_figure
from mien.errors import UsageError
from mien.series.score_terms import spelling_key
from mien.views.study_plots import MAX_PANELS, STYLES, panels

_USUAL = ("AU12", "AU06", "AU04", "happiness", "valence", "blink")
# A measure such as AU12 has many columns. The first of these that the summary has is the one that is drawn.
_ENDINGS = ("", "_intensity_mean", "_share", "_mean", "_per_minute")
# With more values than this, their names could not be read, and the panels are histograms.
_MOST_BARS = 24
_BAR_INCHES, _PANEL_INCHES = 0.22, 2.2
_LABEL_LETTERS = 24
_COLOUR = STYLES[0]["color"]


def plot_summary(
    table: pd.DataFrame, measures: Sequence[str] | None = None, by: str | None = None, figure: Figure | None = None
) -> Figure:
    """Draw the table of `mien.summarize`: a dot for each row, and a bar for the mean of each value of the column `by`.

    `by` is usually `participant`, or else `source`. Each participant counts once in a bar, however many rows they have.
    The first twelve `measures` are drawn. They are columns, or names such as "AU12" for that measure's usual column.
    """
    by = by or ("participant" if "participant" in table else "source")
    if by not in table:
        raise UsageError(f"the summary has no column {by!r} to plot by")
    columns = _columns_of(table, measures or _USUAL)[:MAX_PANELS]
    if not columns:
        raise UsageError("the summary has none of the measures to plot; name some of its columns")
    rows = table[columns].astype(float).assign(level=table[by].astype("string").fillna("(blank)"))
    rows["person"] = table["participant" if "participant" in table else "source"].astype("string").fillna("")
    levels = rows["level"].unique().tolist()
    has_bars = len(levels) <= _MOST_BARS
    figure = figure or new_figure()
    for ax, own in panels(rows.melt(["level", "person"], var_name="measure"), columns, figure):
        means = own.groupby(["level", "person"])["value"].mean().groupby("level").mean().reindex(levels)
        if has_bars:
            _draw_bars(ax, own, means)
        else:
            ax.hist(means.dropna(), bins=20, color=_COLOUR, alpha=0.6)
    if has_bars:
        down = figure.axes[0].get_gridspec().nrows  # type: ignore[union-attr]
        figure.set_figheight(down * max(_PANEL_INCHES, 0.8 + _BAR_INCHES * len(levels)) + 0.5)
        figure.supxlabel("dots are the rows of the summary, and bars are means", size="medium")
    else:
        figure.supxlabel(literal(f"the mean of each {by}"), size="medium")
    figure.supylabel(literal(by if has_bars else f"how many of {len(levels)}"), size="medium")
    return figure


def _columns_of(table: pd.DataFrame, measures: Sequence[str]) -> list[str]:
    """Return the column that stands for each measure. One that has none, such as `eye`, gets all its means."""
    known = {spelling_key(name): name for name in table.select_dtypes("number")}
    columns = []
    for measure in measures:
        usual = [known[key] for ending in _ENDINGS if (key := spelling_key(measure + ending)) in known]
        means = [
            name for key, name in known.items() if key.startswith(spelling_key(measure)) and name.endswith("_mean")
        ]
        columns += usual[:1] or means
    return list(dict.fromkeys(columns))


def _draw_bars(ax: Axes, rows: pd.DataFrame, means: pd.Series) -> None:
    places = np.arange(len(means))
    ax.barh(places, means, height=0.7, color=_COLOUR, alpha=0.25)
    # The dots are spread across their bar, so that equal values do not hide each other.
    groups = rows.groupby("level")
    spread = 0.5 * ((groups.cumcount() + 0.5) / groups["value"].transform("size") - 0.5)
    heights = means.index.get_indexer(rows["level"]) + spread
    ax.scatter(rows["value"], heights, s=12, color=_COLOUR, alpha=0.8, linewidths=0, clip_on=False)
    for place in places[means.isna()]:  # an absent bar would otherwise look like zero
        ax.text(0.02, place, "not seen", transform=ax.get_yaxis_transform(), va="center", size="small", color="grey")
    names = [name if len(name) <= _LABEL_LETTERS else f"…{name[1 - _LABEL_LETTERS :]}" for name in means.index]
    ax.set_yticks(places, map(literal, names), size="small")
    ax.tick_params(labelleft=ax.get_subplotspec().is_first_col())  # type: ignore[union-attr]
    ax.set_ylim(len(means) - 0.5, -0.5)
    ax.margins(x=0.05)
    if not rows["value"].any():  # an action that nobody showed
        ax.set_xlim(0, 1)
