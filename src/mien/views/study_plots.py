"""Figures of a study: mean time courses, and the synchrony of two people. Each has a panel for each measure."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mien.drawing.axes import literal, new_figure
from mien.drawing.colours import HIDDEN
from mien.drawing.labels import unit_label
from mien.errors import UsageError

MAX_PANELS, MAX_LINES = 12, 12
# Of a table that holds many measures, these are drawn: the smile, the frown, and the head.
_USUAL = ("AU12", "AU06", "AU04", "happiness", "valence", "pitch")
# Okabe and Ito's, which colour-blind people can tell apart.
_STYLES: list[dict[str, Any]] = [
    {"color": colour, "linestyle": line}
    for line in ("-", "--")
    for colour in ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
]


def plot_epochs(averages: pd.DataFrame, measures: Sequence[str] | None = None, figure: Figure | None = None) -> Figure:
    """Draw the table of `mien.epochs(..., by=...)`: a line for each condition, in a band that is its 95% interval."""
    if "people" not in averages:
        raise UsageError("these are single trials; give `by` to mien.epochs, or by=[] for the mean of all")
    by = list(averages.columns[: averages.columns.get_loc("time")])
    if len(averages.drop_duplicates(by or ["people"])) > MAX_LINES and by:
        raise UsageError(f"{' and '.join(by)} would make more than {MAX_LINES} lines; average by something else")
    is_change = averages.attrs.get("baseline") is not None
    figure = figure or new_figure()
    for ax, rows in _panels(averages, measures, figure):
        groups = rows.groupby(by, sort=False, dropna=False) if by else [(("all trials",), rows)]
        for (key, line), style in zip(groups, cycle(_STYLES)):
            people = line["people"].max()
            label = f"{', '.join(map(str, key))} ({people} {'person' if people == 1 else 'people'})"
            # Matplotlib leaves a label that starts with an underscore out of the legend.
            ax.plot(line["time"], line["value"], label=f" {literal(label)}", **style)
            ax.fill_between(line["time"], line["low"], line["high"], color=style["color"], alpha=0.2, linewidth=0)
        ax.axvline(0, color=HIDDEN, linewidth=0.8)
        if is_change:
            ax.axhline(0, color=HIDDEN, linewidth=0.8)
    figure.supxlabel("seconds from the trial's start", size="medium")
    figure.supylabel(f"{'change from baseline' if is_change else 'mean'}, with its 95% interval", size="medium")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def plot_synchrony(lags: pd.DataFrame, measures: Sequence[str] | None = None, figure: Figure | None = None) -> Figure:
    """Draw the table of `mien.synchrony(..., all_lags=True)`: a line for each pair, over a band for chance."""
    pair = ["source", "face", "other_face"]
    if not lags.duplicated([*pair, "measure"]).any():
        raise UsageError(
            "these rows have one lag each; a plot needs all_lags=True, and a longest lag of a frame or more"
        )
    figure = figure or new_figure()
    for ax, rows in _panels(lags, measures, figure):
        pairs = rows.groupby(pair, sort=False)
        is_crowded = len(pairs) > MAX_LINES
        for ((source, face, other), line), style in zip(pairs, cycle(_STYLES)):
            own = {"color": _STYLES[0]["color"], "alpha": 0.3} if is_crowded else style
            label = None if is_crowded else literal(f" {source} #{face} and #{other}")
            ax.plot(line["lag"], line["correlation"], label=label, **own)
        # The band would be misread for a pair whose recording is too short to have one.
        if not math.isnan(high := rows.dropna(subset="correlation")["chance_high"].max(skipna=False)):
            ax.axhspan(
                -1, high, color=HIDDEN, alpha=0.15, linewidth=0, label="chance, 95%" + " (highest)" * (len(pairs) > 1)
            )
        ax.axvline(0, color=HIDDEN, linewidth=0.8)
        ax.set(xlim=(rows["lag"].min(), rows["lag"].max()), ylim=(-1, 1))
    figure.supxlabel("seconds by which the second person follows the first", size="medium")
    figure.supylabel("correlation", size="medium")
    legend = {
        label: handle for ax in figure.axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(list(legend.values()), list(legend), loc="outside upper center", ncols=2, frameon=False)
    return figure


def _panels(table: pd.DataFrame, measures: Sequence[str] | None, figure: Figure) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """Lay out a panel for each measure, and yield it with that measure's rows."""
    known = list(table["measure"].unique())
    if measures is None:
        usual = [f"{name}_intensity" if f"{name}_intensity" in known else name for name in _USUAL if name in known]
        measures = known if len(known) <= MAX_PANELS else usual or known[:MAX_PANELS]
    if unknown := [name for name in measures if name not in known]:
        raise UsageError(f"the table has no measure {unknown[0]!r}; it has {', '.join(known)}")
    across = min(len(measures), 2 if len(measures) == 4 else 3)
    down = math.ceil(len(measures) / across)
    figure.set(size_inches=(max(3.6 * across, 7), 2.7 * down + 1.2), layout_engine="constrained")
    for place, name in enumerate(measures, 1):
        ax = figure.add_subplot(down, across, place)
        unit, _, rest = name.partition("_")
        ax.set_title(literal(f"{unit_label(unit)} {rest.replace('_', ' ')}".strip()), size="medium")
        ax.spines[["top", "right"]].set_visible(False)
        ax.margins(x=0)
        yield ax, table[table["measure"] == name]
