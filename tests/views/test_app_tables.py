"""The app's study table and trials are ordinary files, which the commands read and other programs may edit."""

import csv
import io

import pandas as pd
import pytest
from app_studies import STUDY_TABLE

from mien.series.studies.study_table import read_study_table
from mien.series.studies.trials import read_trials


def column(view, name):
    return [row[view["header"].index(name)] for row in view["rows"]]


@pytest.mark.parametrize("text", ["=1+1", "-ve", "@home", 'a,"b"; c', "007", "Łukasz 얼굴", "<b>", "-0.5"])
def test_text_reaches_the_commands_as_it_was_typed_and_is_no_formula(app, new_study, text):
    assert column(app.open(new_study).set_cell(0, "group", text), "group")[0] == text
    assert str(read_study_table(new_study / "study.csv")[1]["group"][0]) == text
    with (new_study / "study.csv").open(encoding="utf-8-sig", newline="") as file:
        saved = next(csv.DictReader(file))["group"]
    assert saved == "-0.5" or saved[0] not in "=+-@"


def test_recordings_with_odd_names_keep_one_row_each(app, new_study):
    for old, new in ("P1_a", "# 1"), ("P2_a", " 2"), ("P3_a", "=3"):
        (new_study / f"{old}.mp4").rename(new_study / f"{new}.mp4")
    view = app.open(new_study).set_cell(3, "group", "x")
    assert view["recordings"] == [" 2.mp4", "# 1.mp4", "=3.mp4", "P4_a.mp4"] and len(view["numbers"]) == 4
    assert view["problems"] == []


def test_a_change_keeps_what_another_window_saved_and_never_overwrites_it(app, new_study):
    app.open(new_study).set_cell(0, "group", "ill")
    assert column(app.set_cell(1, "group", "well"), "group") == ["ill", "well", "", ""]
    assert "changed in another window, so 'well' was not saved" in app.set_cell(0, "group", "well")["error"]
    assert "not removed" in app.ask("tables/study", {"remove": 0, "seen": {"source": "P2_a.mp4"}})["error"]
    assert column(app.ask("tables/study"), "group") == ["ill", "well", "", ""]


def test_a_users_own_table_keeps_its_meaning_and_a_copy_of_its_title(app, new_study):
    own = "My study;;\nVideo;Subject;dose\nP1_a;P1;2,5\nP2_a;P2;3\n"
    (new_study / "study.csv").write_text(own)
    view = app.open(new_study).set_cell(2, "Subject", "P3")
    assert view["recordings"] == ["P1_a.mp4", "P2_a.mp4", "P3_a.mp4", "P4_a.mp4"]
    assert view["problems"] == [
        {"row": 3, "text": "the participant is blank; fill it in, or mark the row under 'exclude'"}
    ]
    assert app.set_cell(3, "exclude", "yes")["left_out"] == [False, False, False, True]
    assert read_study_table(new_study / "study.csv")[1]["dose"][:2].tolist() == [2.5, 3]
    assert [path.read_text() for path in new_study.glob("study.earlier*")] == [own]


def test_a_workbook_in_the_folder_is_read_and_never_changed(app, new_study):
    pd.read_csv(io.StringIO(STUDY_TABLE)).to_excel(new_study / "study.xlsx", index=False)
    before = (new_study / "study.xlsx").read_bytes()
    assert app.open(new_study).ask("tables/study")["file"] == "study.xlsx"
    view = app.set_cell(0, "group", "well", was="ill")
    assert (view["file"], column(view, "group")) == ("study.csv", ["well", "ill", "well", "well"])
    assert (new_study / "study.xlsx").read_bytes() == before


def test_a_table_that_cannot_be_read_is_named_and_left_alone(app, new_study):
    broken = "source,group\nP1_a.mp4,caf\xe9\n".encode("latin-1")
    (new_study / "study.csv").write_bytes(broken)
    assert app.open(new_study).ask("tables/study")["error"].startswith("study.csv: is not UTF-8")
    assert "error" in app.set_cell(0, "group", "x") and (new_study / "study.csv").read_bytes() == broken
    assert len(app.ask("tables/study", {"start_again": True})["rows"]) == 4
    assert (new_study / "study.earlier.csv").read_bytes() == broken


def test_a_loaded_table_replaces_the_old_one_only_if_it_can_be_read(app, analysed_study):
    before = (analysed_study / "trials.csv").read_bytes()
    refusal = app.open(analysed_study).ask("tables/trials?name=notes.csv", b"a,b\n1,2\n")
    assert refusal["error"].startswith("notes.csv: needs the columns start and end")
    assert (analysed_study / "trials.csv").read_bytes() == before
    app.ask("tables/trials?name=events.tsv", b"onset\tduration\ttrial_type\n0.5\t1\tjoke\n")
    assert [(one.start, one.end) for one in read_trials(analysed_study / "trials.csv")[0]] == [(0.5, 1.5)]
    assert (analysed_study / "trials.earlier.csv").read_bytes() == before


def test_a_bad_trial_and_a_missing_file_are_told_beside_their_rows(app, analysed_study):
    (analysed_study / "P2_a.mp4").unlink()
    (problem,) = app.open(analysed_study).ask("tables/study")["problems"]
    assert problem["row"] == 1 and "not in the folder" in problem["text"]
    (problem,) = app.set_cell(1, "end", "soon", was="1.7", table="trials")["problems"]
    assert problem["row"] == 1 and problem["text"].startswith("end is 'soon'")


def test_a_table_that_is_open_in_excel_can_be_saved_later(app, new_study, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "in use")

    with monkeypatch.context() as patch:
        patch.setattr(type(new_study), "replace", locked)
        refusal = app.open(new_study).set_cell(0, "group", "ill")
    assert refusal["may_pass"] and refusal["error"].startswith("study.csv: cannot be saved; close it in Excel")
    assert column(app.set_cell(0, "group", "ill"), "group")[0] == "ill"
