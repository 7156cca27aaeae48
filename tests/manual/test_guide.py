"""The guide's commands are run as they are printed, and give what the guide says."""

from pathlib import Path

import pandas as pd
import pytest
from commands import mien
from manual_pages import commands, table
from media_files import head, scene, write_video

from benchmarks.palsy import VOLUNTEER, Smile
from mien.app.sample import write_sample


def workbook(name, **options):
    return pd.read_excel(name, engine="calamine", **options)


def follow(page):
    for arguments in commands(page):
        status, _, errors = mien(*arguments)
        assert status == 0, f"mien {' '.join(arguments)}\n{errors}"


@pytest.mark.guide
def test_the_chapters_on_the_sample_study(tmp_path, monkeypatch):
    write_sample(tmp_path / "sample")
    monkeypatch.chdir(tmp_path / "sample")
    assert table("docs/guide/study.md", "start").equals(pd.read_csv("trials.csv", dtype=str))
    follow("docs/guide/terminal.md")
    follow("docs/guide/study.md")
    people = workbook("people.xlsx", index_col="participant")
    assert len(people) == 8 and people["AU12_time_visible"].idxmin() == "P08"
    (conditions,) = workbook("conditions.xlsx").itertuples()
    assert (conditions.second, conditions.paired) == ("news", True) and conditions.difference < 0
    assert not workbook("groups.xlsx")["paired"].any()

    for coder in "AB":
        codes = {"path": "P01.mp4", "frame": [0, 50, 90, 140], "AU12": [0, 1, 0, 1], "coder": coder}
        pd.DataFrame(codes).to_csv(f"codes-{coder}.csv", index=False)
    follow("docs/guide/checking.md")
    assert Path("mien-outputs/agreement/report.json").exists()


@pytest.mark.guide
def test_the_chapter_on_conversations(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("videos").mkdir()
    frames = [scene((head(1), step % 3, 0), (head(0), 220, step % 5), size=(440, 220)) for step in range(60)]
    write_video("videos/call01.mp4", frames, rate=10)
    table("docs/guide/conversations.md", "source").to_excel("pairs.xlsx", index=False)
    follow("docs/guide/conversations.md")
    assert workbook("people.xlsx", index_col="role")["AU12_share"].to_dict() == {"therapist": 0, "client": 1}
    assert len(workbook("conversations.xlsx")) == 1


@pytest.mark.shared
def test_the_clinical_example_shows_the_left_side_recovering(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("exams").mkdir()
    Smile(data, VOLUNTEER).record_visits(Path("exams"))
    follow("docs/guide/palsy.md")
    visits = workbook("visits.xlsx")
    assert list(visits["AU12_count"]) == [3, 3, 3]
    assert visits["AU12_asymmetry"][0] < -0.5 and visits["AU12_asymmetry"].is_monotonic_increasing
    assert visits["lip_corner_movement_left_max"].is_monotonic_increasing
