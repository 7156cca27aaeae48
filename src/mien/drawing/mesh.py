"""The triangle mesh on Matplotlib axes.

Each function draws on `ax`, or on a new figure, and returns the axes. `points` is (49, 2), the mean shape unless given,
and `image` is a grey or RGB picture to draw over, in whose pixels the points are.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from mien.arrays import Array
from mien.drawing.axes import axes_or_new, literal
from mien.drawing.colours import HIDDEN, class_colours, lep_colours
from mien.geometry.mesh import MEAN_POINTS, TRIANGLES

_HIDDEN_STYLE = {"facecolor": f"{HIDDEN}c0", "edgecolor": "#ffffffb0", "hatch": "////", "linewidth": 0.4}


def draw_mesh_values(
    values: Array,
    ax: Axes | None = None,
    *,
    points: Array = MEAN_POINTS,
    image: Array | None = None,
    limits: tuple[float, float] | None = None,
    cmap: str = "cividis",
    colorbar: str | None = None,
) -> Axes:
    """Draw a heat map of (79,) values, one for each triangle.

    The colours run from 0 to the highest value, unless `limits` gives their range. `colorbar` is the label of a colour
    bar; without it there is none.
    """
    ax = _face_axes(ax, points, image)
    mesh = PolyCollection(list(points[TRIANGLES]), array=values, cmap=cmap, edgecolors="white", linewidths=0.4)
    mesh.set_clim(*(limits or (0, np.nanmax(values, initial=0) or 1)))
    mesh.set_alpha(1 if image is None else 0.7)
    ax.add_collection(mesh, autolim=False)
    if colorbar is not None:
        ax.figure.colorbar(mesh, ax=ax, shrink=0.7, label=colorbar)
    return ax


def draw_lep_map(
    leps: Array,
    classes: Sequence[str],
    ax: Axes | None = None,
    *,
    hidden: Array | None = None,
    points: Array = MEAN_POINTS,
    image: Array | None = None,
    legend: bool = True,
) -> Axes:
    """Draw (79, n_classes) local expression predictions: each triangle in its top class's colour, paler if unsure.

    The triangles that are `hidden`, (79,) bool, are hatched. The legend names the classes that are drawn.
    """
    ax = _face_axes(ax, points, image)
    seen = np.ones(len(TRIANGLES), bool) if hidden is None else ~hidden
    colours, lead = lep_colours(leps[seen], classes)
    opacity = (0.55 + 0.45 * lead) * (1 if image is None else 0.7)
    fills = np.column_stack([colours / 255, opacity])
    corners = points[TRIANGLES]
    ax.add_collection(PolyCollection(list(corners[seen]), facecolors=fills, edgecolors="w", lw=0.4), autolim=False)
    ax.add_collection(PolyCollection(list(corners[~seen]), **_HIDDEN_STYLE), autolim=False)  # type: ignore[arg-type]
    if legend:
        palette = class_colours(classes)
        keys = [Patch(color=palette[top], label=literal(classes[top])) for top in np.unique(leps[seen].argmax(axis=1))]
        keys += [] if seen.all() else [Patch(label="hidden", **_HIDDEN_STYLE)]  # type: ignore[arg-type]
        ax.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, fontsize="small")
    return ax


def draw_point_confidence(
    confidence: Array,
    ax: Axes | None = None,
    *,
    hidden: Array | None = None,
    points: Array = MEAN_POINTS,
    image: Array | None = None,
    colorbar: str | None = "confidence",
) -> Axes:
    """Draw (49,) confidences from 0 to 1 as dots, with a cross on the points that are `hidden`, (49,) bool."""
    ax = _face_axes(ax, points, image)
    lines = "#00000030" if image is None else "#ffffff70"
    ax.add_collection(PolyCollection(list(points[TRIANGLES]), facecolors="none", edgecolors=lines, lw=0.4), False)
    x, y = points.T
    dots = ax.scatter(x, y, c=confidence, s=36, cmap="cividis", vmin=0, vmax=1, edgecolors="white", linewidths=0.5)
    if hidden is not None:
        ax.scatter(x[hidden], y[hidden], marker="x", s=12, color="white", linewidths=0.8)
    if colorbar is not None:
        ax.figure.colorbar(dots, ax=ax, shrink=0.7, label=colorbar)
    return ax


def _face_axes(ax: Axes | None, points: Array, image: Array | None) -> Axes:
    """Return axes that frame the points, with y downwards and the image, if there is one, behind them."""
    ax = axes_or_new(ax, (4, 4))
    low, high = points.min(axis=0), points.max(axis=0)
    margin = (high - low).max() * (0.05 if image is None else 0.4)
    low, high = low - margin, high + margin
    if image is not None:
        ax.imshow(image, cmap="gray", vmin=0, vmax=255)
        low, high = np.maximum(low, -0.5), np.minimum(high, np.array(image.shape[1::-1]) - 0.5)
    ax.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal")
    ax.set_axis_off()
    return ax
