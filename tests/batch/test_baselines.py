"""The choices of baseline, from real pictures to everything that a user gets."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import mien
from media_files import head, scene, write_video
from PIL import Image
from pytest import approx

from mien import Analyzer, analyze, read_table, render, summarize
from mien.batch import against_rest
from mien.batch.api import InputWarning
from mien.overlays.overlay import Overlay
from mien.pipeline.scoring import Scorer


def picture(person):
    return scene((head(person), 20, 10), size=(320, 240))


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    for name, person in ("smiling", 0), ("serious", 1):
        write_video(folder / f"{name}.mp4", [picture(person)] * 20, rate=10)
        Image.fromarray(picture(person)).save(folder / f"{name}.png")
    return folder


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_media(media, tmp_path, monkeypatch):
    shutil.copytree(media, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_a_video_is_scored_against_its_rest_and_none_gives_what_an_analyzer_does():
    own = np.vstack([result.faces.values for result in Analyzer().stream("smiling.mp4")])
    plain, usual = analyze("smiling.mp4", baseline="none"), analyze("smiling.mp4")
    np.testing.assert_allclose(plain[list(Analyzer().schema.columns)], own, atol=0.006)
    assert (plain.AU12_intensity > usual.AU12_intensity).all() and (usual.AU12 > 0.5).all()
    pd.testing.assert_frame_equal(analyze("smiling.png"), analyze("smiling.png", baseline=None))


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out/"])
def test_a_saved_table_keeps_its_rest_and_can_be_given_another(output):
    assert mien("analyze", "smiling.mp4", "-o", output)[0] == 0
    plain = analyze("smiling.mp4", baseline=None)
    for table in output, read_table(output.replace("/", "/smiling.csv")):
        assert summarize(table).AU12_rest[0] == approx(1.5, abs=0.01)
        for baseline in "none", (0, 1):
            found, expected = (summarize(one, baseline=baseline).filter(regex="_mean$") for one in (table, plain))
            pd.testing.assert_frame_equal(found, expected, atol=0.01)


def test_the_rows_do_not_depend_on_how_many_wait_at_once(monkeypatch):
    whole = analyze(["serious.mp4", "smiling.png", "smiling.mp4"])
    monkeypatch.setattr(against_rest, "ROWS_AT_ONCE", 3)
    pd.testing.assert_frame_equal(analyze(["serious.mp4", "smiling.png", "smiling.mp4"]), whole)


def test_an_interrupted_video_keeps_its_rows_so_far(monkeypatch):
    def score(scorer, sighted, real=Scorer.__call__, calls=iter(range(99))):  # noqa: B008
        if next(calls) > 1:
            raise KeyboardInterrupt
        return real(scorer, sighted)

    write_video("long.mp4", [picture(0)] * 40)
    monkeypatch.setattr(Scorer, "__call__", score)
    assert mien("analyze", "long.mp4", "-o", "out.csv")[0] == 130
    assert len(pd.read_csv("out.unfinished.csv")) == 1 + 32  # the first frame is scored alone


def test_the_exports_have_the_same_scores():
    usual = analyze("smiling.mp4")
    assert list(analyze("smiling.mp4", format="openface").AU12_r) == approx(list(usual.AU12_intensity), abs=0.006)
    assert list(analyze("smiling.mp4", format="py-feat").AU12) == list(usual.AU12)


@pytest.mark.parametrize("baseline", ["auto", None, (0, 1), "smiling.png"])
def test_a_render_draws_the_tables_scores(baseline, monkeypatch):
    drawn, draw = [], Overlay.__call__
    monkeypatch.setattr(Overlay, "__call__", lambda *given: drawn.append(given[2]["AU12_intensity"][0]) or draw(*given))
    render("smiling.mp4", "out.mp4", baseline=baseline, start=1.5)
    assert drawn == approx(list(analyze("smiling.mp4", baseline=baseline, start=1.5).AU12_intensity), abs=1e-3)


@pytest.mark.parametrize("rest", ["smiling.png", "smiling.mp4", "folder"])
def test_a_photo_a_video_or_a_folder_at_rest_serves_photos_and_videos(rest):
    Path("folder").mkdir()
    shutil.copy("smiling.png", "folder")
    assert mien("analyze", "smiling.png", "smiling.mp4", "--baseline", rest, "-o", "out.csv")[0] == 0
    assert read_table("out.csv").AU12.max() < 0.5
    assert "separate recording at rest" in json.loads(Path("out.csv.json").read_text())["methods"]
    assert summarize(analyze("smiling.mp4"), baseline=rest).AU12_share[0] == 0


def test_a_rerun_notices_another_recording_at_rest():
    run = "analyze", "smiling.mp4", "--baseline", shutil.copy("smiling.png", "rest.png"), "-o", "out/"
    assert (mien(*run)[0], read_table("out/smiling.csv").AU12.max() < 0.5) == (0, True)
    shutil.copy("serious.png", "rest.png")
    assert (mien(*run)[0], read_table("out/smiling.csv").AU12.min() > 0.5) == (0, True)


def test_one_persons_rest_is_not_taken_off_another():
    larger = np.asarray(Image.fromarray(head(0)).resize((300, 300)))
    with pytest.warns(InputWarning, match="rest of the largest face, and not of face 1"):
        table = analyze(scene((larger, 10, 10), (head(1), 380, 40)), baseline="smiling.png")
    assert list(table.AU12.isna()) == [False, True]


def test_a_rest_that_is_missing_or_shows_no_face_is_refused():
    Image.new("RGB", (200, 200)).save("black.png")
    for rest, status, cause in ("gone.png", 2, "there is no file"), ("black.png", 1, "shows no face"):
        found, _, message = mien("analyze", "smiling.mp4", "--baseline", rest, "-o", "out.csv")
        assert (found, cause in message, Path("out.csv").exists()) == (status, True, False)


def test_tables_of_both_kinds_get_the_remedy_and_it_works():
    mien("analyze", "smiling.mp4", "smiling.png", "-o", "out/")
    mien("analyze", "serious.mp4", "--baseline", "none", "-o", "out/")
    status, _, message = mien("summary", "out")
    assert (status, "add --baseline auto" in message) == (1, True)
    alike = summarize(analyze(["serious.mp4", "smiling.mp4", "smiling.png"]))
    pd.testing.assert_frame_equal(summarize("out", baseline="auto"), alike, atol=1e-3)


def test_a_face_that_is_too_small_is_empty_with_the_reason_unless_it_is_a_crop():
    small = np.asarray(Image.fromarray(head(0)).resize((64, 64)))
    write_video("small.mp4", [scene((small, 100, 60), size=(320, 240))] * 5)
    with pytest.warns(InputWarning, match="under .* pixels in 5 frames, which is too small"):
        table = analyze("small.mp4")
    assert table.box_width.notna().all() and table[["AU12", "yaw", "eye_opening_left", "expression"]].isna().all(
        axis=None
    )
    assert analyze(small[12:52, 12:52], cropped=True).AU12.notna().all()
