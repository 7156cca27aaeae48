"""Turns, overlaps, pauses and shared smiles, in a conversation that is worked out by hand."""

import io

import numpy as np
import pandas as pd
import pytest
from commands import mien
from matplotlib.figure import Figure
from results_tables import during, mouth_hidden, waving
from two_cameras import camera, one_session

from mien import conversation
from mien.errors import DataError
from mien.views.study_plots import plot_conversation

STUDY = one_session(0, 2)


def person(source, start, fps, speech, smiles=()):
    """`speech` and `smiles` are on the room's clock."""
    table = camera(source, start, 40 - start, fps)
    for begin, end in speech:
        waving(table, "mouth_opening", begin - start, end - start, 4, 0.15)
    for begin, end in smiles:
        during(table, begin - start, end - start, AU12=0.95)
    return table


def two_people():
    """A speaks, pauses and goes on; B answers after a second; A cuts in; B says "mhm" in the midst of that turn."""
    first = person("a.mp4", 0, 30, [(3, 6), (7, 10), (15, 24)], smiles=[(26, 30), (35, 36)])
    return first, person("b.mp4", 2, 25, [(11, 16), (19, 20)], smiles=[(27, 32)])


def test_a_conversation_on_two_cameras():
    row = conversation(pd.concat(two_people()), study=STUDY).iloc[0]
    counts = {"turn": 2, "other_turn": 1, "interruption": 1, "other_interruption": 1, "overlap": 2, "pause": 2}
    counts |= {"shared_smile": 1, "smiled_first": 1, "other_smiled_first": 0}
    assert {name: row[f"{name}_count"] for name in counts} == counts
    seconds = {"start": 2, "end": 40, "time_visible": 38, "speech_time": 15, "other_speech_time": 6, "turn_mean": 8}
    seconds |= {"other_turn_mean": 5, "gap_mean": 0, "overlap_time": 2, "pause_time": 2}
    seconds |= {"smile_time": 5, "other_smile_time": 5, "shared_smile_time": 3}
    # Each stretch of speech takes in a frame or two at either end, and A has three stretches.
    assert row[list(seconds)].to_dict() == pytest.approx(seconds, abs=0.4)


def test_a_third_speaker_makes_no_pause_and_ends_a_turn():
    tables = [person("a.mp4", 0, 30, [(3, 6), (9, 12)]), person("b.mp4", 0, 30, []), person("c.mp4", 0, 30, [(6, 9)])]
    rows = conversation(pd.concat(tables), study=one_session(0, 0, 0))
    assert (rows.participant + rows.other_participant).tolist() == ["AB", "AC", "BC"]
    assert (rows.pause_count.tolist(), rows.turn_count.tolist()) == ([0, 0, 0], [2, 2, 0])


def test_a_hidden_mouth_is_no_pause_and_no_zero():
    first, second = two_people()
    row = conversation(pd.concat([mouth_hidden(first, 10.3, 10.7), second]), study=STUDY).iloc[0]
    assert (row.pause_count, row.time_visible, row.gap_mean) == pytest.approx((1, 37.6, -1), abs=0.15)
    row = conversation(pd.concat([mouth_hidden(first, 0, 40), second]), study=STUDY).iloc[0]
    assert row.time_visible == 0 and row[["turn_count", "other_speech_time", "shared_smile_count"]].isna().all()


def test_one_person_has_no_conversation():
    with pytest.raises(DataError, match="only one person, and a conversation needs two"):
        conversation(two_people()[0])


def test_the_timeline_is_drawn_and_agrees_with_the_summary():
    timeline = conversation(pd.concat(two_people()), study=STUDY, timeline=True)
    turns = timeline[timeline.kind == "turn"]
    assert turns.who.tolist() == ["first", "other", "first"]
    assert turns[["start", "end"]].to_numpy() == pytest.approx(np.array([(3, 10), (11, 16), (15, 24)]), abs=0.1)
    (ax,) = plot_conversation(timeline, Figure()).axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["A", "B"]


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat(two_people()).to_parquet("t.parquet")
    STUDY.assign(role=["parent", "child"]).to_csv("study.csv", index=False)
    status, printed, _ = mien("conversation", "t.parquet", "--study", "study.csv", "--plot", "c.png")
    (row,) = pd.read_csv(io.StringIO(printed)).itertuples()
    assert (status, row.role, row.other_role, row.turn_count) == (0, "parent", "child", 2)
    assert (tmp_path / "c.png").stat().st_size
