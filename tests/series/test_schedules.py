"""Trials that name no video: one schedule for all, a participant's or a session's, and BIDS events."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import mien
from pytest import approx
from results_tables import at_rest, during, together, waving, with_eyes

from mien import epochs, find_events, summarize
from mien.errors import DataError
from mien.tables.writing import write_table


def smiling(source, start, face=0, x=100.0):
    """Ten seconds of someone who smiles for the two from `start`."""
    table = at_rest(10, 10, source=source, face=face).assign(box_x=x, box_width=100.0, box_height=100.0)
    return during(table, start, start + 2, AU12=0.9)


# A and B are on two cameras, of which B's started 1 s late. C and D share a picture.
# All but D smile 4 s into their session.
RESULTS = together(smiling("a.mp4", 4), smiling("b.mp4", 3), smiling("cd.mp4", 7), smiling("cd.mp4", 4, 1, x=700.0))
STUDY = pd.DataFrame(
    {
        "source": ["a", "b", "cd", "cd"],
        "participant": list("ABCD"),
        "face": [None, None, "right", "left"],
        "session": [1, 1, 2, 2],
        "offset": [0, 1, None, None],
        "group": list("xyxy"),
    }
)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shares(study=STUDY, **columns):
    rows = summarize(
        RESULTS,
        pd.DataFrame({**columns, "start": [4] * max(map(len, [[0], *columns.values()])), "end": 6}),
        study=study,
    )
    return list(zip(rows.participant, rows.AU12_share, strict=True))


def test_one_schedule_is_for_everybody_on_their_sessions_clock():
    assert shares() == [("A", 1), ("B", 1), ("D", 0), ("C", 1)]
    rows = summarize(RESULTS, pd.DataFrame({"start": [4, 7], "end": [6, 9], "film": ["joke", "news"]}))
    assert list(rows.source) == ["a.mp4"] * 2 + ["b.mp4"] * 2 + ["cd.mp4"] * 4
    assert list(zip(rows.film, rows.AU12_share, strict=True))[:4] == [
        ("joke", 1),
        ("news", 0),
        ("joke", 0.5),
        ("news", 0),
    ]


def test_trials_may_name_a_participant_or_a_session():
    assert shares(participant=["c", "B"]) == [("C", 1), ("B", 1)]
    assert shares(session=[1.0]) == [("A", 1), ("B", 1)]
    assert shares(subject=["D"], session=["2"]) == [("D", 0)]
    assert shares(source=["cd", "b"], participant=["C", "B"]) == [("C", 1), ("B", 0.5)]  # on the video's own clock


def test_the_trials_of_whoever_is_excluded_go_in_silence():
    study = STUDY.assign(exclude=[1, 0, 1, 0])
    assert shares(study, participant=list("ABCD")) == shares(study) == [("B", 1), ("D", 0)]
    assert shares(study, source=["a", "cd", "cd"], participant=list("ACD")) == [("D", 0)]


def test_a_trial_may_name_any_of_a_persons_ids():
    table = together(smiling("a.mp4", 7)[:50], smiling("a.mp4", 7, face=3)[50:])
    trials = pd.DataFrame({"source": ["a"], "start": 7, "end": 9, "face": 3})
    assert summarize(table, trials, study=STUDY[:1])[["face", "AU12_share"]].to_numpy().tolist() == [[0, 1]]


def test_doubtful_trials_are_named():
    with pytest.warns(UserWarning, match="row 2: the study table has no participant Z"):
        assert shares(participant=["A", "Z"]) == [("A", 1)]
    with pytest.warns(UserWarning, match="trials of A are taken from each of their 2 recordings"):
        assert shares(STUDY.assign(participant=list("AACD")), participant=["A"]) == [("A", 1), ("A", 1)]


@pytest.mark.parametrize(
    ("study", "columns", "cause"),
    [
        (None, {"participant": ["A"]}, "needs a study table with a column 'participant'"),
        (STUDY, {"participant": ["Z"]}, "no participant Z, nor any other"),
        (STUDY, {"participant": ["A", None]}, "row 2: the participant is blank"),
        (STUDY, {"source": ["a"], "participant": ["B"]}, "has B in a.mp4, but the study table has A there"),
        (STUDY, {"participant": ["C"], "face": [0]}, "by the study table C is 1"),
        (None, {"clip": ["a.mp4", "b.mp4"]}, "no column 'source', but 'clip' seems to be one"),
        (STUDY, {"who": ["C", "D"]}, "no column 'participant', but 'who' seems to be one"),
    ],
)
def test_trials_that_would_go_to_the_wrong_people_are_refused(study, columns, cause):
    with pytest.raises(DataError, match=cause):
        shares(study, **columns)


def test_bids_events_are_read_as_they_are():
    lines = ["onset\tduration\ttrial_type\tresponse_time", "4\t2\tjoke\t1.25", "1.5\t1\tn/a\tn/a", "3\tn/a\tpress\tn/a"]
    Path("events.tsv").write_text("\n".join(lines))
    with pytest.warns(UserWarning, match="row 4: has no duration"):
        rows = summarize(smiling("a.mp4", 4), "events.tsv")
    expected = [[4, 6, 1.25, 1], [1.5, 2.5, np.nan, 0], [3, 3, np.nan, np.nan]]
    np.testing.assert_allclose(rows[["start", "end", "response_time", "AU12_share"]], expected)
    assert list(rows.trial_type.fillna("")) == ["joke", "", "press"]
    courses = epochs(smiling("a.mp4", 4), "events.tsv", (0, 1.5), measures="AU12", rate=2)
    assert list(courses.query("trial_type == 'press'").value) == approx([0.02, 0.02, 0.9, 0.9])


def test_epochs_average_by_a_column_of_the_study_table_with_each_participant_once():
    schedule = pd.DataFrame({"start": [4, 4]})
    courses = epochs(RESULTS, schedule, (-1, 1), study=STUDY, measures="AU12", rate=1)
    assert list(courses)[:6] == ["source", "face", "participant", "session", "group", "trial"]
    assert set(courses.trial) == {1, 2}
    means = epochs(RESULTS, schedule, (-1, 1), study=STUDY, by="Group", measures="AU12", rate=1).query("time == 1")
    assert means[["group", "value", "people", "trials"]].to_numpy().tolist() == [["x", 0.88, 2, 4], ["y", 0.44, 2, 4]]


def test_epochs_take_scores_combinations_and_blinks():
    table = during(during(with_eyes(at_rest(6)), 2, 4, AU12=0.9, AU04=0.6), 3, 3.2, AU43=1.0)
    table = during(table, 3, 3.2, eye_opening_left=0.0, eye_opening_right=0.0)
    options = {"score": "sum=AU04_intensity+AU12_intensity", "combine": "both=AU04+AU12", "rate": 10}
    trials = pd.DataFrame({"start": [2]})
    usual = set(epochs(table, trials, **options).measure)
    assert {"sum", "both", "AU12"} <= usual and "blink" not in usual
    values = epochs(table, trials, measures="sum,both,blink", **options).pivot(
        index="time", columns="measure", values="value"
    )
    assert values.loc[0.5].to_dict() == approx({"sum": 3.0, "both": 0.58, "blink": 0})
    assert values.blink[1.1] == 1


def test_epochs_without_speech_are_empty_for_the_mouth_while_it_speaks():
    table = waving(with_eyes(at_rest(10)), "mouth_opening", 4, 7, 4, 0.15)
    courses = epochs(table, pd.DataFrame({"start": [2]}), (-1, 4), measures="AU12,AU04", rate=1, without_speech=True)
    assert courses[courses.value.isna()].query("time != 2")[["measure", "time"]].to_numpy().tolist() == [
        ["AU12", 3],
        ["AU12", 4],
    ]


def test_the_commands_carry_the_columns_record_who_was_who_and_spare_the_study_table():
    write_table(RESULTS, "all.csv")
    STUDY.to_csv("study.csv", index=False)
    Path("schedule.csv").write_text("onset,condition\n4,joke\n")
    status, output, _ = mien("events", "all.csv", "--study", "study.csv")
    smiles = pd.read_csv(io.StringIO(output)).query("name == 'AU12'")
    assert (status, list(smiles.participant), list(smiles.group)) == (0, list("ABDC"), list("xyyx"))
    assert list(find_events("all.csv", study="study.csv").query("name == 'AU12'").participant) == list("ABDC")
    command = "epochs", "all.csv", "--study", "study.csv", "--trials", "schedule.csv", "--score", "twice=2*AU12"
    assert mien(*command, "--by", "group", "-o", "means.csv")[0] == 0
    record = json.loads(Path("means.csv.json").read_text())
    assert {"source": "cd.mp4", "face": 1, "ids": [1], "participant": "C"} in record["study"]["people"]
    assert "twice was 2*AU12" in record["methods"]
    assert mien(*command, "-o", "study.csv", "--force")[0] == 2
    assert Path("study.csv").read_text().startswith("source,participant")
