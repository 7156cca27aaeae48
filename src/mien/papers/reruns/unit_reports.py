"""The tables and figures of the two action-unit reruns, numbered as in their papers."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from mien.arrays import Array
from mien.drawing.axes import literal
from mien.drawing.mesh import draw_mesh_values
from mien.evaluation.figures import bar_figure
from mien.evaluation.intervals import Estimate
from mien.evaluation.report import METRIC_TITLES, markdown_table
from mien.geometry.mesh import MEAN_POINTS, NEIGHBOURS, TRIANGLE_AREAS, TRIANGLE_CENTRES, TRIANGLES
from mien.geometry.regions import N_REGIONS, REGION_MIRROR, REGION_OF_TRIANGLE, REGIONS
from mien.papers.reruns.unit_comparison import comparison_tables, heading

ACTION_UNIT_FIGURES = ("sources", "outputs", "relevance", "confidence")
REGION_FIGURES = ("connections", "fusion", "weights", "importance", "regions")

_MAPS_IN_A_ROW = 6
# Each region without its side.
_PLACES = np.array([name.removeprefix("right ").removeprefix("left ") for name in REGIONS])


def action_unit_tables(results: dict[str, Any]) -> str:
    """The first paper's results as Markdown."""
    options, fullest, covers = results["options"], results["fullest_source"], results["confidence"]
    first_layers = f"{results['lep_trees']} trees in each first layer, " if results["lep_trees"] else ""
    roots, confidence = [], []
    for unit, by_expression in results["roots"].items():
        totals = {name: sum(counts) for name, counts in by_expression.items()}
        on_triangles = np.sum(list(by_expression.values()), axis=0)
        roots.append([unit, _leaders(totals), _leaders(_by_place(np.bincount(REGION_OF_TRIANGLE, on_triangles)))])
        cells = (f"{cover['mean'][unit]:.2f} ({cover['hidden'][unit]:.0%})" for cover in covers.values())
        confidence.append([unit, *cells])
    confidence.append(["faces", *(str(cover["faces"]) for cover in covers.values())])
    figure_10 = f"Figure 10: mean confidence (share of faces hidden), on {' + '.join(results['covered_data'])}"
    lines = [
        *heading(results),
        f"Out of bag; {first_layers}{options['trees']} trees for each unit, seed {options['seed']}.",
        *comparison_tables("Table 8: single-output forests, by the source of their LEPs", results["sources"]),
        *comparison_tables(f"Table 9: single-output and multi-output forests, LEPs from {fullest}", results["outputs"]),
        *markdown_table("Figure 4: what the roots split on", ["", "expressions", "regions"], roots),
        *markdown_table(figure_10, ["cover", *covers], confidence),
    ]
    return "\n".join(lines)


def action_unit_figures(results: dict[str, Any]) -> dict[str, Figure]:
    relevance = {}
    for unit, by_expression in results["roots"].items():
        top = max(by_expression, key=lambda name: sum(by_expression[name]))
        relevance[f"{unit}: {literal(top)}"] = np.sum(list(by_expression.values()), axis=0)
    bars = {
        kind: [Estimate(value, math.nan, math.nan) for value in cover["mean"].values()]
        for kind, cover in results["confidence"].items()
        if kind in ("none", "eyes", "mouth")
    }
    return {
        "sources": _comparison_figure(results["sources"]),
        "outputs": _comparison_figure(results["outputs"]),
        "relevance": _maps_figure(relevance, "roots, as a share of the most")[0],
        "confidence": bar_figure(list(results["roots"]), bars, "mean confidence, by cover"),
    }


def region_tables(results: dict[str, Any]) -> str:
    """The second paper's results as Markdown."""
    lines = [*heading(results), f"Seed {results['options']['seed']}."]
    for title, name in (("Table I: connections", "connections"), ("Table II: fusion", "fusion")):
        lines += comparison_tables(f"{title}, in {results[name]['folds']} folds by subject", results[name])
        lines.append("\nMedian of: " + "; ".join(f"{n} for {method}" for method, n in results[name]["runs"].items()))
    rows = []
    for unit, maps in results["regions"].items():
        weights, importance = (np.array(list(maps[name].values())) for name in ("weights", "importance"))
        rows.append([unit, _leaders(_by_place(importance)), f"{stronger_side_share(weights):.0%}"])
    lines += markdown_table("Figure 4: regions", ["", "importance", "weight on each pair's heavier side"], rows)
    return "\n".join(lines)


def stronger_side_share(weights: Array) -> float:
    """The share of the paired regions' (27,) weights on the heavier of each pair: 0.5 if even, 1 if one-sided."""
    pairs = np.array([weights, weights[REGION_MIRROR]])[:, np.arange(N_REGIONS) < REGION_MIRROR]
    return float(pairs.max(axis=0).sum() / pairs.sum())


def region_figures(results: dict[str, Any]) -> dict[str, Figure]:
    figures = {name: _comparison_figure(results[name]) for name in ("connections", "fusion")}
    for name, label in (("weights", "output weight"), ("importance", "importance")):
        maps = {unit: np.array([*both[name].values()])[REGION_OF_TRIANGLE] for unit, both in results["regions"].items()}
        figures[name], axes = _maps_figure(maps, f"{label}, as a share of the most")
        for ax in axes:
            _outline_regions(ax, "white", 0.6)
    return figures | {"regions": _numbered_regions()}


def _numbered_regions() -> Figure:
    """The 27 regions on the mean shape, numbered."""
    figure = Figure((6.4, 4.2), layout="constrained")
    places = list(dict.fromkeys(_PLACES))
    numbers = np.array([places.index(place) for place in _PLACES])
    ax, beside = figure.subplots(1, 2, width_ratios=(4, 1.3))
    draw_mesh_values(numbers[REGION_OF_TRIANGLE], ax, limits=(-0.5, 19.5), cmap="tab20")
    ax.collections[0].set_alpha(0.6)
    _outline_regions(ax, "black", 0.9)
    for region, number in enumerate(numbers):
        centre = np.average(TRIANGLE_CENTRES, 0, TRIANGLE_AREAS * (region == REGION_OF_TRIANGLE))
        ax.text(centre[0], centre[1], str(number + 1), ha="center", va="center", size=8)
    key = "\n".join(f"{number}  {place}" for number, place in enumerate(places, start=1))
    beside.text(0, 0.5, key, va="center", size=9, linespacing=1.6)
    beside.set_axis_off()
    for side, x in (("subject's right", 0.12), ("subject's left", 0.88)):
        ax.text(x, 0.08, side, transform=ax.transAxes, ha="center", size=8)
    return figure


def _by_place(values: Array) -> dict[str, float]:
    return {place: float(values[place == _PLACES].sum()) for place in dict.fromkeys(_PLACES.tolist())}


def _leaders(amounts: dict[str, float]) -> str:
    """The two largest, with their shares."""
    names = sorted((name for name in amounts if amounts[name] > 0), key=lambda name: -amounts[name])
    return ", ".join(f"{name} {amounts[name] / sum(amounts.values()):.0%}" for name in names[:2])


def _comparison_figure(comparison: dict[str, Any]) -> Figure:
    metric, methods = next(iter(comparison["scores"].items()))
    bars = {method: list(scores.values()) for method, scores in methods.items()}
    return bar_figure([*comparison["positives"], "mean"], bars, f"{METRIC_TITLES[metric]}, with 95% interval")


def _maps_figure(maps: dict[str, Array], label: str) -> tuple[Figure, list[Axes]]:
    """A face for each (79,) map, scaled to its own highest value."""
    columns, rows = min(len(maps), _MAPS_IN_A_ROW), math.ceil(len(maps) / _MAPS_IN_A_ROW)
    figure = Figure((1.6 * columns + 1, max(1.7 * rows, 3)), layout="constrained")
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(len(maps))]
    for ax, (title, values) in zip(axes, maps.items(), strict=True):
        draw_mesh_values(values / (values.max() or 1), ax, limits=(0, 1)).set_title(title, size="medium")
    figure.colorbar(axes[0].collections[0], ax=axes, shrink=0.7, label=label)
    return figure, axes


def _outline_regions(ax: Axes, colour: str, width: float) -> None:
    """Replace the triangles' edges by those between regions."""
    ax.collections[0].set_edgecolor("face")
    between = np.triu(NEIGHBOURS & (REGION_OF_TRIANGLE[:, None] != REGION_OF_TRIANGLE))
    edges = [MEAN_POINTS[np.intersect1d(*TRIANGLES[pair])] for pair in np.argwhere(between)]
    ax.add_collection(LineCollection(edges, colors=colour, linewidths=width), autolim=False)
