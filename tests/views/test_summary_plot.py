import numpy as np
import pandas as pd
import pytest

from mien.errors import UsageError
from mien.views.summary_plots import plot_summary

SUMMARY = pd.DataFrame(
    {
        "source": ["a.mp4", "b.mp4", "c.mp4", "d.mp4"],
        "participant": ["P1", "P1", "P2", "P3"],
        "group": ["$ill$", "$ill$", "$ill$", "well"],
        "AU12_share": [0.1, 0.2, 0.3, np.nan],
        "AU12_intensity_mean": [1.0, 2.0, 4.5, np.nan],
    }
)


def test_each_participant_counts_once_in_a_bar_and_what_was_not_seen_says_so():
    (ax,) = plot_summary(SUMMARY, ["au12"], by="group").axes
    assert "intensity mean" in ax.get_title() and ax.patches[0].get_width() == (1.5 + 4.5) / 2
    assert [(text.get_text(), text.get_position()[1]) for text in ax.texts] == [("not seen", 1)]
    assert ax.get_yticklabels()[0].get_text() == r"\$ill\$"


def test_many_people_make_a_histogram():
    many = pd.DataFrame({"source": [f"{number}.mp4" for number in range(100)], "AU12_share": np.linspace(0, 1, 100)})
    assert [bar.get_height() for bar in plot_summary(many).axes[0].patches] == [5] * 20


def test_an_unknown_column_is_named():
    with pytest.raises(UsageError, match="no column 'task'"):
        plot_summary(SUMMARY, by="task")


def test_skip_may_not_leave_nothing(command, new_study):
    status, _, (message,) = command("analyze", new_study, "--skip", new_study)
    assert status == 2 and "--skip leaves no image or video" in message
