"""Scores over time on Matplotlib axes. Each function draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mien.arrays import Array
from mien.drawing.axes import axes_or_new, literal
from mien.drawing.colours import HIDDEN, class_colours


def draw_timeline(
    times: Array, values: Array, names: Sequence[str], ax: Axes | None = None, *, hidden: Array | None = None
) -> Axes:
    """Draw a line for each column of the (n, n_names) values, broken at NaN. The `hidden` rows, (n,), are shaded."""
    ax = axes_or_new(ax, (9, 3))
    columns = zip(values.T, class_colours(names), strict=True)
    keys = [ax.plot(times, column, color=colour, linewidth=1.4)[0] for column, colour in columns]
    labels = [literal(name) for name in names]
    if hidden is not None and hidden.any():
        keys.append(_shade(ax, stretches(times, hidden), (0, 1), transform=ax.get_xaxis_transform()))
        labels.append("hidden")
    ax.legend(keys, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    ax.margins(x=0)
    ax.set_xlabel("time (s)")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def draw_lanes(times: Array, values: Array, names: Sequence[str], ax: Axes | None = None, *, top: float = 1) -> Axes:
    """Draw a lane for each column of the (n, n_names) values, which run from 0 to `top`. NaN is shaded as hidden."""
    ax = axes_or_new(ax, (9, 0.8 + 0.3 * len(names)))
    for lane, column in enumerate(values.T):
        floor = len(names) - 1 - lane
        ax.fill_between(times, floor, floor + 0.9 * column / top, color="#0a66d0", linewidth=0.4)
        _shade(ax, stretches(times, np.isnan(column)), (floor, 0.9))
    ax.set_yticks(np.arange(len(names))[::-1] + 0.45, [literal(name) for name in names], fontsize="small")
    ax.tick_params(axis="y", length=0)
    ax.margins(x=0)
    ax.set(xlabel="time (s)", ylim=(0, len(names)))
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax


def stretches(times: Array, flagged: Array) -> Array:
    """Return the (n_runs, 2) start and end times of the runs of flagged rows. A row lasts until the next one."""
    last_step = times[-1] - times[-2] if len(times) > 1 else 0
    edges = np.append(times, times[-1:] + last_step)
    return edges[np.flatnonzero(np.diff(flagged, prepend=False, append=False)).reshape(-1, 2)]


def _shade(ax: Axes, spans: Array, height: tuple[float, float], **options: Any) -> Any:
    """Hatch the (n, 2) spans of time. `height` is the bottom of the band and its height."""
    ranges = [(start, end - start) for start, end in spans]
    return ax.broken_barh(
        ranges, height, facecolor=f"{HIDDEN}30", edgecolor=f"{HIDDEN}70", hatch="////", lw=0, **options
    )
