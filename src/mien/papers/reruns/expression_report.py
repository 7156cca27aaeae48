"""The tables and figures of the expression rerun, numbered as in the first paper."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mien.drawing.axes import literal
from mien.drawing.colours import class_colours
from mien.drawing.mesh import draw_lep_map, draw_mesh_values, draw_point_confidence
from mien.evaluation.figures import bar_figure, confusion_figure
from mien.evaluation.predictions import ROW
from mien.evaluation.report import markdown_table, shown
from mien.geometry.landmarks import MOUTH, POINTS, as_points
from mien.geometry.mesh import TRIANGLES, triangle_confidence
from mien.models.face_mesh.crop import mesh_images, mesh_landmarks
from mien.occlusion.kinds import PAPER_OCCLUSIONS
from mien.papers.reruns.expression import CLEAR, LS, RS, SWEPT_COVERS, WLS, WLS_OTHER, Rerun
from mien.results.schema import HIDDEN_BELOW
from mien.training.labels import subjects_of

EXPRESSION_FIGURES = ("masks", "root-features", "confusion", "occlusions", "locality", "point-confidence", "lep-maps")
_METHODS = (RS, LS, WLS, WLS_OTHER)
# Table 7: WLS-RF on CK+.
_PAPER = {CLEAR: 94.3, "eyes": 87.9, "mouth": 72.7, "R8": 92.2, "R16": 86.4, "R24": 74.8}
_TOUCHES_THE_MOUTH = np.isin(TRIANGLES, as_points(MOUTH)).any(axis=1)


def expression_figures(rerun: Rerun) -> dict[str, Figure]:
    results = rerun.results
    clear = results["scores"][CLEAR][WLS]
    bars = {method: [scores[method]["accuracy"] for scores in results["scores"].values()] for method in _METHODS}
    return {
        "masks": _masks_figure(rerun),
        "root-features": _roots_figure(results),
        "confusion": confusion_figure(np.array(clear["confusion"]), clear["classes"]),
        "occlusions": bar_figure(list(results["scores"]), bars, "accuracy, with 95% interval"),
        "locality": _locality_figure(results),
        "point-confidence": _confidence_figure(rerun),
        "lep-maps": _lep_figure(rerun),
    }


def expression_tables(results: dict[str, Any]) -> str:
    """The results as Markdown."""
    options, scores = results["options"], results["scores"]
    lines = [
        f"{' + '.join(results['data'])}: {results['faces']:,} faces of {results['subjects']} subjects, out of bag; "
        f"{options['trees']} trees, R = {options['locality']}, seed {options['seed']}. "
        f"The second autoencoder is from: {results['other_data']}.",
    ]
    header, papers = ["", *scores, "mean of five"], _accuracy_row("paper's WLS-RF, on CK+", _PAPER, scores)
    lines += markdown_table("Accuracy per frame (%)", header, [*_accuracy_rows(scores, None), papers])
    if "per_clip" in scores[CLEAR][RS]:
        lines += markdown_table("Accuracy per clip (%)", header, list(_accuracy_rows(scores, "per_clip")))
    gains, title = results["gains"], "Differences in accuracy per frame, with 95% intervals over subjects"
    rows = [[pair, *(shown(gains[kind][pair], "+.1%") for kind in gains)] for pair in gains["clear"]]
    lines += markdown_table(title, ["", "clear", "five covers"], rows)
    rows = [
        [share, *(f"{100 * found[kind][LS]:.1f} / {100 * found[kind][WLS]:.1f}" for kind in SWEPT_COVERS)]
        for share, found in results["locality"].items()
    ]
    lines += markdown_table("Accuracy against R (%): LS-RF / WLS-RF", ["R", *SWEPT_COVERS], rows)
    separation = {kind: found for kind, found in results["confidence"].items() if found}
    cell = "{roc_auc:.2f} ({in_view:.2f}, {covered:.2f})".format_map
    methods = next(iter(separation.values()), ())
    rows = [[method, *(cell(found[method]) for found in separation.values())] for method in methods]
    lines += markdown_table("Point confidence: ROC AUC (mean in view, mean covered)", ["", *separation], rows)
    shares = {name: np.sum(roots, where=_TOUCHES_THE_MOUTH) for name, roots in results["root_features"].items()}
    lines.append(f"\nRoot features on triangles that touch the mouth: {RS} {shares[RS]:.0%}, {LS} {shares[LS]:.0%}.")
    return "\n".join(lines)


def _accuracy_rows(scores: dict[str, Any], part: str | None) -> Iterator[list[str]]:
    for method in scores[CLEAR]:
        found = {kind: scores[kind][method][part] if part else scores[kind][method] for kind in scores}
        yield _accuracy_row(method, {kind: 100 * entry["accuracy"].value for kind, entry in found.items()}, scores)


def _accuracy_row(method: str, percent: dict[str, float], kinds: Iterable[str]) -> list[str]:
    covered = np.mean([percent[kind] for kind in PAPER_OCCLUSIONS])
    return [method, *(f"{percent[kind]:.1f}" if kind in percent else "" for kind in kinds), f"{covered:.1f}"]


def _masks_figure(rerun: Rerun) -> Figure:
    figure = Figure((9, 4), layout="constrained")
    masks = rerun.forest.masks
    for ax, mask in zip(figure.subplots(2, 5).flat, np.resize(masks, (10, masks.shape[1])), strict=True):
        draw_mesh_values(0.15 + 0.7 * mask, ax, limits=(0, 1), cmap="Blues")
    figure.suptitle(f"What the first trees see, at R = {rerun.results['options']['locality']}")
    return figure


def _roots_figure(results: dict[str, Any]) -> Figure:
    figure = Figure((7.5, 3.4), layout="constrained")
    highest = 100 * np.max(list(results["root_features"].values()))
    for ax, (name, roots) in zip(figure.subplots(1, 2), results["root_features"].items(), strict=True):
        label = "% of root features" if name == LS else None
        draw_mesh_values(100 * np.array(roots), ax, limits=(0, highest), colorbar=label).set_title(name)
    return figure


def _locality_figure(results: dict[str, Any]) -> Figure:
    figure = Figure((10, 3.4), layout="constrained")
    curve, colours = results["locality"], dict(zip(_METHODS, class_colours(_METHODS), strict=True))
    for ax, kind in zip(figure.subplots(1, 3, sharey=True), SWEPT_COVERS, strict=True):
        ax.axhline(100 * results["scores"][kind][RS]["accuracy"].value, color=colours[RS], linestyle="--", label=RS)
        for method, marker in zip(_METHODS[1:], "os^", strict=True):
            accuracy = [100 * kinds[kind][method] for kinds in curve.values()]
            ax.plot(list(map(float, curve)), accuracy, marker=marker, color=colours[method], label=method)
        ax.set(title="clear" if kind == CLEAR else f"{kind} covered", xlabel="R, each tree's share of the face")
        ax.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("accuracy (%)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def _examples(rerun: Rerun) -> dict[str, int]:
    """For each class, a `ROW` drawn at random, from the faces that were found under every cover if there are any."""
    table = rerun.conditions[CLEAR].data.table.sample(frac=1, random_state=rerun.results["options"]["seed"])
    lost = sum(~table[ROW].isin(condition.data.table[ROW]) for condition in rerun.conditions.values())
    first = table.assign(lost=lost).sort_values("lost", kind="stable").groupby("expression")[ROW].first()
    return {name: int(first[name]) for name in rerun.forest.classes[:8]}


def _panels(rerun: Rerun, figure: Figure, rows: list[int], kinds: Sequence[str]) -> Iterator[tuple[Any, str, int]]:
    """The axes of a grid, with each one's kind of cover and its face's position there."""
    for axes, kind in zip(figure.subplots(len(kinds), len(rows), squeeze=False), kinds, strict=True):
        for ax, row in zip(axes, rows, strict=True):
            ax.set_axis_off()
            for position in np.flatnonzero(rerun.conditions[kind].data.table[ROW] == row):
                yield ax, kind, int(position)


def _confidence_figure(rerun: Rerun) -> Figure:
    rows, kinds = list(_examples(rerun).values())[:4], list(rerun.conditions)
    figure = Figure((2.4 * len(rows) + 0.8, 2.5 * len(kinds)), layout="constrained")
    for ax, kind, position in _panels(rerun, figure, rows, kinds):
        data, confidence = rerun.conditions[kind]
        face, points = data[[position]].faces, confidence[WLS][position]
        where = {"points": mesh_landmarks(face)[0, POINTS], "image": mesh_images(face)[0]}
        draw_point_confidence(points, ax, hidden=points < HIDDEN_BELOW, colorbar=None, **where).set_title(kind)
    dots = next(found for found in figure.axes[0].collections if found.get_array() is not None)
    figure.colorbar(dots, ax=figure.axes, shrink=0.3, label="confidence (crossed: hidden)")
    return figure


def _lep_figure(rerun: Rerun) -> Figure:
    rows, classes = list(_examples(rerun).values()), rerun.forest.classes
    figure = Figure((max(1.9 * len(rows), 5), 6.8), layout="constrained")
    for ax, kind, position in _panels(rerun, figure, rows, SWEPT_COVERS):
        data, confidence = rerun.conditions[kind]
        one = data[[position]]
        leps = rerun.forest.out_of_bag(one.faces, subjects_of(one)).leps[0]
        hidden = triangle_confidence(confidence[WLS][[position]])[0] < HIDDEN_BELOW
        where = {"points": mesh_landmarks(one.faces)[0, POINTS], "image": mesh_images(one.faces)[0]}
        draw_lep_map(leps, classes, ax, hidden=hidden, legend=False, **where)
        ax.set_title(literal(one.table.expression[0]) if kind == CLEAR else "")
    keys = [
        Patch(color=colour, label=literal(name)) for name, colour in zip(classes, class_colours(classes), strict=True)
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=min(len(keys), 8), frameon=False)
    return figure
