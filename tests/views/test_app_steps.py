"""Each step of the app is a command: it gives what that command gives, and can be stopped and taken up again."""

import shlex
import shutil
from contextlib import suppress

import pandas as pd
import psutil
import pytest
from app_pages import running_app
from app_studies import Client, eventually, write_many

import mien
from mien.app import sample
from mien.app.measures import MEASURES
from mien.files import digest_of
from mien.pages.page import data_in
from mien.views.summary_plots import _columns_of


def statuses(app):
    return [recording["status"] for recording in app.ask("state")["recordings"]]


def test_a_study_is_analysed_around_a_bad_file_and_no_recording_changes(app, new_study):
    (new_study / "bad.mp4").write_text("not a video")
    (new_study / "typer.py").write_text("raise SystemExit('a script in the study was imported')")
    before = {path: (digest_of(path), path.stat().st_mtime_ns) for path in new_study.iterdir()}
    assert app.open(new_study).run("analysis")["ending"] == "done"
    assert statuses(app) == ["done"] * 4 + ["unreadable"]
    assert app.ask("state")["recordings"][4]["notes"][0].startswith("bad.mp4: not a video")
    assert [face["id"] for face in app.ask("who?recording=P1_a.mp4")["faces"]] == [0]
    assert app.run("summary", measures=["AU12"])["ending"] == "done"
    # The summary's figure is now in the folder, and must not be taken for a photo.
    assert app.run("analysis")["ending"] == "done" and len(list(new_study.glob("mien-results/**/*.csv"))) == 5
    assert {path: (digest_of(path), path.stat().st_mtime_ns) for path in before} == before


@pytest.mark.parametrize(
    ("step", "choices"),
    [
        ("summary", {"measures": ["AU12", "blink"], "by": "condition", "trials": True}),
        ("courses", {"measures": ["pain"], "by": "group", "start": -0.2, "end": 0.3}),
        ("comparison", {"measures": ["AU12"], "by": "group"}),
        ("events", {}),
    ],
)
def test_the_command_that_is_shown_makes_the_same_table(app, analysed_study, command, monkeypatch, step, choices):
    note = app.open(analysed_study).run(step, **choices)
    assert note["ending"] == "done", note
    outcome = app.ask(f"steps/{step}")
    assert outcome["files"] == note["files"] and outcome["rows"] and "mien 0." in outcome["methods"]
    made = (analysed_study / note["files"][0]).read_bytes()
    assert (
        pd.read_excel(analysed_study / note["files"][1], engine="calamine").shape
        == pd.read_csv(analysed_study / note["files"][0]).shape
    )
    shutil.rmtree(analysed_study / "mien-outputs")
    monkeypatch.chdir(analysed_study)
    assert command(*shlex.split(note["command"])[1:])[0] == 0
    assert (analysed_study / note["files"][0]).read_bytes() == made


def test_every_measure_on_offer_is_one_that_the_commands_know(analysed_study):
    names = [measure.course for measure in MEASURES.values() if measure.course]
    tables, trials = analysed_study / "mien-results", analysed_study / "trials.csv"
    courses = mien.epochs(tables, trials, window=(-0.2, 0.2), measures=names, score=["pain", "expressiveness"])
    assert set(courses["measure"]) == set(names)
    figures = [name for name, measure in MEASURES.items() if not measure.needs_landmarks]
    summary = mien.summarize(tables, measures=figures, score=["pain", "expressiveness"])
    assert len(_columns_of(summary, figures)) == len(figures)


def test_a_result_goes_out_of_date_and_an_edited_file_is_kept(app, analysed_study):
    assert not app.open(analysed_study).run("events")["is_stale"]
    edited = analysed_study / "mien-outputs" / "events.xlsx"
    edited.write_bytes(b"the user's own work")
    app.set_cell(0, "exclude", "yes")
    assert app.ask("state")["steps"]["events"]["is_stale"]
    assert (
        app.run("events")["files"][0] == "mien-outputs/events-2.csv" and edited.read_bytes() == b"the user's own work"
    )
    assert set(pd.read_csv(edited.with_name("events-2.csv"))["participant"]) <= {"P2", "P3", "P4"}


def test_a_replaced_recording_keeps_its_results_until_the_user_says_otherwise(app, new_study):
    app.open(new_study).run("analysis")
    shutil.copy(new_study / "P3_a.mp4", new_study / "P1_a.mp4")
    assert statuses(app) == ["changed", "done", "done", "done"]
    assert "--force" in app.run("analysis")["messages"][0] and statuses(app)[0] == "changed"
    assert app.run("analysis", force=True)["messages"] == [] and statuses(app)[0] == "done"


def test_coders_stay_blind_to_groups_and_their_tables_are_compared(app, analysed_study):
    assert app.open(analysed_study).run("coding", frames=6, measures=["AU12"])["ending"] == "done"
    data = str(data_in((analysed_study / "mien-outputs" / "coding.html").read_text("utf-8")))
    assert "'P3'" in data and "'well'" not in data and "'group'" not in data
    rows = [
        f"{analysed_study / name},{frame},Ann,{code}"
        for name, code in (("P1_a.mp4", 1), ("P3_a.mp4", 0))
        for frame in (2, 5)
    ]
    app.ask("codes?name=..%2Fcodes-Ann.csv", "\n".join(["path,frame,coder,AU12", *rows]).encode())
    assert app.ask("state")["codes"] == ["mien-outputs/codes/codes-Ann.csv"]
    assert app.run("agreement")["ending"] == "done" and "kappa" in (outcome := app.ask("steps/agreement"))["methods"]
    assert [row[:2] for row in outcome["rows"]] == [["Ann and the model", "AU12"]] and outcome["rows"][0][2]


def test_an_analysis_is_stopped_and_killed_and_then_finished_without_redoing_anything(tmp_path, recordings, app):
    folder = write_many(tmp_path / "many", 300, recordings / "P1_a.mp4")

    def tables():
        return {path: path.stat().st_mtime_ns for path in folder.glob("mien-results/*.csv")}

    app.open(folder).ask("steps/analysis/start", {"largest": True})
    eventually(tables)
    app.ask("steps/analysis/stop", {})
    assert app.ending_of("analysis")["ending"] == "stopped" and not list(folder.glob("mien-results/.mien-scratch*"))
    stopped = tables()
    with running_app() as (process, address):
        other = Client(address).open(folder)
        assert other.ask("state")["settings"]["largest"]
        other.ask("steps/analysis/start", {"largest": True})
        eventually(lambda: len(tables()) > len(stopped))
        # On Windows, the process that was started may be a launcher in front of Python.
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        for one in family:
            with suppress(psutil.NoSuchProcess):
                if "--no-browser" in one.cmdline():
                    one.kill()
    eventually(lambda: not any(map(is_alive, family)))
    killed = tables()
    assert len(killed) < 300 and killed.items() >= stopped.items()
    for video in [
        video for video in folder.glob("*.mp4") if folder / "mien-results" / f"{video.stem}.csv" not in killed
    ][1:]:
        video.unlink()
    assert app.run("analysis", largest=True)["ending"] == "done"
    assert set(statuses(app)) == {"done"} and tables().items() > killed.items()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_in_the_sample_people_smile_at_the_jokes_and_one_is_covered(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "_PEOPLE", {name: sample._PEOPLE[name] for name in ("P01", "P08")})
    sample.write_sample(folder := tmp_path / "sample")
    table = mien.summarize(mien.analyze(folder, jobs=1), folder / "trials.csv", study=folder / "study.csv")
    smiles = table.pivot_table("AU12_intensity_mean", "participant", "condition")
    assert (smiles["joke"] > smiles["news"]).all() and smiles["joke"]["P01"] > smiles["joke"]["P08"]
    assert table.groupby("participant")["time_hidden_mouth"].sum().gt(2).tolist() == [False, True]
