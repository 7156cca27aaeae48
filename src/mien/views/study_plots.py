"""Figures of a study: mean time courses, and the synchrony and the conversation of two people."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mien.drawing.axes import literal, new_figure
from mien.drawing.colours import HIDDEN
from mien.drawing.labels import unit_label
from mien.errors import UsageError

MAX_PANELS, MAX_LINES = 12, 12
# Of a table that holds many measures, these are drawn: the smile, the frown, and the head.
_USUAL = ("AU12", "AU06", "AU04", "happiness", "valence", "pitch")
# Okabe and Ito's, which colour-blind people can tell apart.
STYLES: list[dict[str, Any]] = [
    {"color": colour, "linestyle": line}
    for line in ("-", "--")
    for colour in ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
]
_PAIR_COLUMNS = ("source", "face", "other_source", "other_face")
# What a conversation's lanes show, in the order in which it is painted.
_STRETCH_COLOURS = {
    "pause": "#e4e4e4",
    "speech": "#0072b2",
    "overlap": "#d55e00",
    "smile": "#f0d078",
    "shared_smile": "#009e73",
}


def plot_epochs(averages: pd.DataFrame, measures: Sequence[str] | None = None, figure: Figure | None = None) -> Figure:
    """Draw the table of `mien.epochs(..., by=...)`: a line for each condition, in a band that is its 95% interval."""
    if "people" not in averages:
        raise UsageError("these are single trials; give `by` to mien.epochs, or by=[] for the mean of all")
    by = list(averages.columns[: averages.columns.get_loc("time")])
    if len(averages.drop_duplicates(by or ["people"])) > MAX_LINES and by:
        raise UsageError(f"{' and '.join(by)} would make more than {MAX_LINES} lines; average by something else")
    is_change = averages.attrs.get("baseline") is not None
    figure = figure or new_figure()
    for ax, rows in panels(averages, measures, figure):
        groups = rows.groupby(by, sort=False, dropna=False) if by else [(("all trials",), rows)]
        for (key, line), style in zip(groups, cycle(STYLES)):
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
    """Draw a table of `mien.synchrony`, with a panel for each measure and a line for each pair, over a band for chance.

    A table made with `all_lags=True` is drawn against the lag, and one made with a `window` against time.
    """
    pair = [name for name in _PAIR_COLUMNS if name in lags]
    if has_windows := "start" in lags:
        lags = lags.sort_values("correlation", ascending=False).drop_duplicates([*pair, "measure", "start"])
        lags = lags.sort_index().assign(middle=lambda rows: (rows["start"] + rows["end"]) / 2)
    elif not lags.duplicated([*pair, "measure"]).any():
        raise UsageError(
            "these rows have one lag each; a plot needs all_lags=True, and a longest lag of a frame or more"
        )
    across, figure = "middle" if has_windows else "lag", figure or new_figure()
    for ax, rows in panels(lags, measures, figure):
        pairs = rows.groupby(pair, sort=False)
        is_crowded = len(pairs) > MAX_LINES
        for (_, line), style in zip(pairs, cycle(STYLES)):
            own = {"color": STYLES[0]["color"], "alpha": 0.3, "linewidth": 0.8} if is_crowded else style
            label = f"each of {len(pairs)} pairs" if is_crowded else literal(f" {_name_of_pair(line.iloc[0])}")
            ax.plot(
                line[across], line["correlation"], label=label, marker="." * (has_windows and not is_crowded), **own
            )
        _draw_chance(ax, rows.dropna(subset="correlation"), has_windows=has_windows, n_pairs=len(pairs))
        if has_windows:
            ax.set(xlim=(rows["start"].min(), rows["end"].max()), ylim=(-1, 1.03))
        else:
            ax.axvline(0, color=HIDDEN, linewidth=0.8)
            ax.set(xlim=(rows["lag"].min(), rows["lag"].max()), ylim=(-1, 1))
    by_lag = "seconds by which the second person follows the first"
    figure.supxlabel("seconds at the middle of the window" if has_windows else by_lag, size="medium")
    figure.supylabel("correlation" + " at the best lag" * has_windows, size="medium")
    legend = {
        label: handle for ax in figure.axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(list(legend.values()), list(legend), loc="outside upper center", ncols=2, frameon=False)
    return figure


def plot_conversation(timeline: pd.DataFrame, figure: Figure | None = None) -> Figure:
    """Draw the table of `mien.conversation(..., timeline=True)`: the speech and smiles of the first pairs."""
    if "kind" not in timeline:
        raise UsageError("these rows sum up whole conversations; a plot needs timeline=True")
    pairs = [rows for _, rows in timeline.groupby([name for name in _PAIR_COLUMNS if name in timeline], sort=False)]
    shown, figure = pairs[:MAX_PANELS] or [timeline], figure or new_figure()
    figure.set(size_inches=(10, 1.4 * len(shown) + 1), layout_engine="constrained")
    for place, rows in enumerate(shown, 1):
        ax = figure.add_subplot(len(shown), 1, place)
        for kind, colour in _STRETCH_COLOURS.items():
            for lane, who in enumerate(("first", "other")):
                own = rows[
                    (rows["kind"] == kind) & ((rows["who"] == who).fillna(False) | (kind not in ("speech", "smile")))
                ]
                top, height = (0.1, 0.25) if "smile" in kind else (-0.5, 1) if kind == "pause" else (-0.35, 0.4)
                ax.broken_barh(_spans(own), (lane + top, height), color=colour, linewidth=0)
        hidden = _spans(rows[rows["kind"] == "hidden"])
        ax.broken_barh(hidden, (-0.5, 2), facecolor="none", edgecolor=HIDDEN, hatch="///", linewidth=0)
        if len(rows):
            ax.set_yticks([0, 1], [literal(_name_of(rows.iloc[0], prefix)) for prefix in ("", "other_")])
            ax.set_title(literal(_place_of(rows.iloc[0])), size="medium", loc="left")
        ax.set_ylim(1.5, -0.5)
        ax.spines[["top", "right"]].set_visible(False)
        ax.margins(x=0.01)
    others = f" (the first {len(shown)} of {len(pairs)} pairs)" * (len(pairs) > len(shown))
    figure.supxlabel(f"seconds{others}", size="medium")
    key = [Patch(color=colour, label=kind.replace("_", " ")) for kind, colour in _STRETCH_COLOURS.items()]
    key.append(Patch(facecolor="none", edgecolor=HIDDEN, hatch="///", label="a mouth not seen"))
    figure.legend(handles=key, loc="outside upper center", ncols=len(key), frameon=False)
    return figure


def _draw_chance(ax: Axes, rows: pd.DataFrame, *, has_windows: bool, n_pairs: int) -> None:
    """Shade what is below `chance_high`, unless some pair has none: the band would be misread for that pair."""
    style: dict[str, Any] = {"color": HIDDEN, "alpha": 0.15, "linewidth": 0}
    if has_windows and n_pairs == 1:
        ax.fill_between(rows["middle"], -1, rows["chance_high"], label="chance, 95%", **style)
    elif not math.isnan(high := rows["chance_high"].max(skipna=False)):
        ax.axhspan(-1, high, label="chance, 95%" + " (highest)" * (n_pairs > 1), **style)


def _spans(stretches: pd.DataFrame) -> list[tuple[float, float]]:
    return list(zip(stretches["start"], stretches["end"] - stretches["start"], strict=True))


def _name_of(row: pd.Series, prefix: str) -> str:
    """Return the participant of a row's first or other person, or else their id, with their video if there are two."""
    if f"{prefix}participant" in row:
        return str(row[f"{prefix}participant"])
    has_two_videos = row.get("other_source", row["source"]) != row["source"]
    return f"{row[f'{prefix}source'] if has_two_videos else ''} #{row[f'{prefix}face']}".strip()


def _place_of(row: pd.Series) -> str:
    return str(row["source"]) if pd.isna(row.get("session")) else f"session {row['session']}"


def _name_of_pair(row: pd.Series) -> str:
    return f"{_place_of(row)}: {_name_of(row, '')} and {_name_of(row, 'other_')}"


def panels(table: pd.DataFrame, measures: Sequence[str] | None, figure: Figure) -> Iterator[tuple[Axes, pd.DataFrame]]:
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
