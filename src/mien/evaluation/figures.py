"""The plots of an evaluation: its confusion matrix, its calibration, and bars for its action units."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mien.arrays import Array
from mien.drawing.axes import literal
from mien.drawing.colours import class_colours
from mien.evaluation.intervals import Estimate

_BLUE = "#0a66d0"


def report_figures(report: dict[str, Any]) -> dict[str, Figure]:
    """Return the plots that a report has results for, under the names of their files."""
    figures = {}
    if expression := report.get("expression"):
        figures["confusion.png"] = confusion_figure(np.array(expression["confusion"]), expression["classes"])
        figures["calibration.png"] = _calibration_figure(expression)
    if units := report.get("action_units", {}).get("units"):
        series = {"ROC AUC": "roc_auc", "PR AUC": "pr_auc", "F1": "f1"}
        bars = {title: [entry[name] for entry in units.values()] for title, name in series.items()}
        figures["action-units.png"] = bar_figure(list(units), bars, "score, with 95% interval")
    return figures


def confusion_figure(counts: Array, classes: list[str]) -> Figure:
    """Draw the counts of `metrics.confusion_matrix` as percentages of each true class."""
    rows = counts.sum(axis=1) > 0
    columns = [*map(literal, classes), *["missed"] * bool(counts[:, -1].any())]
    percent = 100 * counts[rows, : len(columns)] / counts[rows].sum(axis=1, keepdims=True)
    figure = Figure((1.8 + 0.5 * len(columns), 1.5 + 0.5 * rows.sum()), layout="constrained")
    ax = figure.subplots()
    ax.imshow(percent, cmap="Blues", vmin=0, vmax=100)
    for (row, column), value in np.ndenumerate(percent):
        ax.text(column, row, f"{value:.1f}", ha="center", va="center", size=8, color="white" if value > 55 else "black")
    ax.set_xticks(range(len(columns)), columns, rotation=45, ha="right")
    ax.set_yticks(range(rows.sum()), [columns[row] for row in np.flatnonzero(rows)])
    ax.set(xlabel="read as (%)", ylabel="label")
    return figure


def bar_figure(groups: list[str], series: dict[str, list[Estimate]], label: str) -> Figure:
    """Draw a bar with its interval for each series in each group. `label` names the vertical axis."""
    figure = Figure((max(2 + 0.22 * len(groups) * len(series), 5), 3.4), layout="constrained")
    ax, width = figure.subplots(), 0.8 / len(series)
    for number, ((name, estimates), colour) in enumerate(zip(series.items(), class_colours(list(series)), strict=True)):
        values, low, high = np.array(estimates).T
        places = np.arange(len(groups)) + (number + 0.5) * width - 0.4
        ax.bar(places, values, width, color=colour, label=literal(name))
        ax.vlines(places, low, high, color="black", linewidth=0.7)
    ax.set_xticks(range(len(groups)), groups)
    ax.set(ylabel=label, ylim=(0, 1), xlim=(-0.6, len(groups) - 0.4))
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=min(len(series), 3), frameon=False, fontsize="small")
    return figure


def _calibration_figure(report: dict[str, Any]) -> Figure:
    probability, right, faces = (
        np.array([entry[name] for entry in report["reliability"]]) for name in ("probability", "accuracy", "faces")
    )
    figure = Figure((4, 4.2), layout="constrained")
    ax = figure.subplots()
    ax.plot([0, 1], [0, 1], color="grey", linestyle="--", linewidth=0.8)
    ax.plot(probability, right, color=_BLUE, linewidth=1)
    ax.scatter(probability, right, 8 + 150 * faces / faces.max(initial=1), _BLUE, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", xlabel="top probability (area: faces)", ylabel="share right")
    ax.set_title(f"calibration error {report['calibration_error'].value:.1%}", size="medium")
    return figure
