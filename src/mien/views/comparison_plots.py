"""The figure of a comparison: each person's points or time courses, with a panel for each measure."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mien.arrays import Array
from mien.drawing.axes import literal, new_figure
from mien.drawing.colours import HIDDEN
from mien.errors import UsageError
from mien.series.comparing.sentences import p_text
from mien.series.comparing.statistics import mean_with_margin
from mien.series.comparing.tables import SIGNIFICANT_BELOW, Observations, observations_behind
from mien.views.study_plots import MAX_LINES, MAX_PANELS, STYLES, panels

# Of a table with more than `MAX_PANELS` measures, this many are drawn: those with the smallest p.
_PANELS_OF_MANY = 6
# With more levels than this, only the significant pairs are marked.
_LEVELS_ALL_MARKED = 3
_MOST_MARKS = 6
_LETTERS_ACROSS = 36  # about as many as fit under a panel
_MARK_HEIGHT = 0.1  # as a share of a panel's height


def plot_comparison(table: pd.DataFrame, measures: Sequence[str] | None = None, figure: Figure | None = None) -> Figure:
    """Draw the table of `mien.compare`, or some of its rows: each person, each level's mean, and the corrected p."""
    observations = observations_behind(table)
    design = observations.design
    if len(design.levels) > MAX_LINES:
        raise UsageError(f"{design.column} has {len(design.levels)} levels, and a plot has room for {MAX_LINES}")
    figure = figure or new_figure()
    by_p = table.sort_values(["p_adjusted", "p"], kind="stable")["measure"].unique().tolist()
    note = "p is corrected by Holm's method"
    if measures is None and len(by_p) > MAX_PANELS:
        measures = by_p[:_PANELS_OF_MANY]
        note = f"the {_PANELS_OF_MANY} of {len(by_p)} measures with the smallest p, as Holm's method corrects it"
    for ax, rows in panels(table, measures, figure):
        values = observations.values[observations.measures.index(rows["measure"].iloc[0])]
        if observations.times is None:
            _draw_points(ax, observations, values, rows)
        else:
            _draw_courses(ax, observations, values, rows)
    across = literal(design.column) if observations.times is None else "seconds from the trial's start"
    figure.supxlabel(f"{across}\n{note}", size="medium")
    figure.supylabel("each person, and the mean\nwith its 95% interval", size="medium", ma="center")
    if observations.times is not None:
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def _draw_points(ax: Axes, observations: Observations, values: Array, rows: pd.DataFrame) -> None:
    """Draw one measure's (n_levels, n_people) values. A line joins one person's points."""
    design = observations.design
    # Each person keeps one offset, so that equal values do not hide each other.
    offsets = np.random.default_rng(0).permutation(np.linspace(-0.13, 0.13, values.shape[1]))
    places = np.arange(len(values))[:, None] + offsets
    faintness = min(1.0, (30 / design.is_at.sum(axis=1).max()) ** 0.5)
    if design.paired:
        ax.plot(places, values, color=HIDDEN, alpha=0.3 * faintness, linewidth=0.7, zorder=1)
    for level, (own, style) in enumerate(zip(values, STYLES, strict=False)):
        ax.scatter(places[level], own, s=16, color=style["color"], alpha=0.8 * faintness, linewidths=0, zorder=2)
        mean, margin = mean_with_margin(own)
        ax.errorbar(level + (0.27 if level else -0.27), mean, margin, fmt="D", markersize=4, color="black")
    labels = [
        f"{literal(name)}\nn = {count}"
        for name, count in zip(design.levels, np.isfinite(values).sum(axis=1), strict=True)
    ]
    if len(labels) * max(5, *map(len, design.levels)) > _LETTERS_ACROSS:
        ax.set_xticks(range(len(labels)), labels, rotation=60, ha="right", size="small")
    else:
        ax.set_xticks(range(len(labels)), labels)
    ax.set_xlim(-0.6, len(labels) - 0.4)
    if len(labels) > _LEVELS_ALL_MARKED:
        rows = rows[rows["p_adjusted"] < SIGNIFICANT_BELOW].nsmallest(_MOST_MARKS, "p").sort_index()
    marks = [
        (design.levels.index(row.first), design.levels.index(row.second), _p_label(row.p_adjusted))
        for row in rows.itertuples()
    ]
    _mark(ax, marks)


def _draw_courses(ax: Axes, observations: Observations, values: Array, rows: pd.DataFrame) -> None:
    """Draw one measure's (n_levels, n_people, n_times) values, with a bar over each significant stretch."""
    design, times = observations.design, observations.times
    assert times is not None
    for name, is_at, own, style in zip(design.levels, design.is_at, values, STYLES, strict=False):
        colour, faintness = style["color"], min(1.0, (10 / is_at.sum()) ** 0.5)
        ax.plot(times, own[is_at].T, color=colour, alpha=0.3 * faintness, linewidth=0.5, zorder=1)
        mean, margin = mean_with_margin(own)
        ax.fill_between(times, mean - margin, mean + margin, color=colour, alpha=0.25, linewidth=0, zorder=2)
        # Matplotlib leaves a label that starts with an underscore out of the legend.
        ax.plot(times, mean, label=f" {literal(name)} (n = {is_at.sum()})", zorder=3, **style)
    if times[0] < 0 < times[-1]:
        ax.axvline(0, color=HIDDEN, linewidth=0.8, zorder=0)
    marks = []
    for row in rows[rows["p_adjusted"] < SIGNIFICANT_BELOW].nsmallest(_MOST_MARKS, "p").itertuples():
        pair = f"{row.first} and {row.second}: " * (len(design.levels) > 2)
        marks.append((row.start, row.end, literal(pair) + _p_label(row.p_adjusted)))
    _mark(ax, marks)


def _p_label(p: float) -> str:
    return "no test" if np.isnan(p) else p_text(p)


def _mark(ax: Axes, marks: Sequence[tuple[float, float, str]]) -> None:
    """Make room above the data, and draw there a labelled bar from each start to its end."""
    low, high = ax.get_ylim()
    ax.set_ylim(low, low + (high - low) / (1 - _MARK_HEIGHT * len(marks)))
    left, right = ax.get_xlim()
    for number, (start, end, label) in enumerate(marks, 1):
        height, place = 1 - _MARK_HEIGHT * number + 0.02, ax.get_xaxis_transform()
        ax.plot([start, end], [height, height], color="black", linewidth=1, marker="|", markersize=4, transform=place)
        # A label near an edge grows inwards.
        third = min(int(3 * ((start + end) / 2 - left) / (right - left)), 2)
        x, alignment = ((start, "left"), ((start + end) / 2, "center"), (end, "right"))[third]
        ax.text(x, height + 0.005, label, ha=alignment, va="bottom", size="small", transform=place)
