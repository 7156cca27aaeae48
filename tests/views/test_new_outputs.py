"""The views follow the schema: an output that none of them has heard of appears in each."""

import numpy as np
from made_up_results import made_up_faces, made_up_rows, made_up_table
from matplotlib.figure import Figure
from rich.console import Console

from mien.cli.overview import Overview
from mien.overlays.cards import card_lines, level_lines
from mien.results.lanes import lane_groups
from mien.results.schema import Output, action_unit
from mien.views import plots

NEW = {
    "more": (Output("pulse", "level", range=(0, 200)), action_unit("yawn")),
    "pulse": 72,
    "yawn": 0.8,
    "yawn_confidence": 1,
}
UNMEASURED = dict.fromkeys(("AU14", "AU14_confidence"), np.nan)


def test_on_the_card():
    faces = made_up_faces([(0, 0, 99)], **NEW, **UNMEASURED)
    assert [line.text for line in card_lines(faces, 0)[0][2:]] == ["AU12 lip corner puller", "yawn"]
    assert [line.text for line in level_lines(faces, 0)] == ["pulse 72"]


def test_in_the_lanes_of_the_pages():
    groups = lane_groups(made_up_faces([], **NEW).schema)
    assert (groups["Levels"][-1].label, groups["Levels"][-1].range) == ("pulse", (0, 200))
    assert (groups["Action units"][-1].label, groups["Action units"][-1].present_from) == ("yawn", 0.5)


def test_in_the_terminal():
    overview, console = Overview(made_up_faces([], **NEW).schema), Console(record=True, width=120)
    overview.add(made_up_rows("a.mp4", "ss..", **NEW))
    console.print(overview)
    printed = console.export_text()
    assert "yawn 100%" in printed and "pulse 72" in printed


def test_in_the_plots():
    table = made_up_table("a.mp4", "s.s", **NEW, **UNMEASURED)
    labels = [label.get_text() for label in plots.plot_action_units(table, Figure().subplots()).get_yticklabels()]
    assert labels[-1] == "yawn" and "AU14 dimpler" not in labels
    (line,) = plots.plot_levels(table, Figure().subplots(), levels=["pulse"]).lines
    np.testing.assert_array_equal(line.get_ydata(), [72, np.nan, 72])
