"""`mien analyze` and `mien.analyze` in one process: inputs, outputs and exit statuses."""

import io
import json
import os
import shutil
import subprocess
import sys
import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import mien
from media_files import head, scene, write_video
from PIL import Image
from pytest import approx
from results_tables import apply_baseline
from systems import IS_WINDOWS, needs_links

from mien import Analyzer, MienError, analyze, read_table
from mien.batch.api import InputWarning
from mien.facs import EXPRESSIONS
from mien.models.storage import load_model, save_model
from mien.pipeline.scoring import Scorer
from mien.results.schema import Schema


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    Image.fromarray(head(0)).save(folder / "a.png")
    Image.fromarray(head(1)).save(folder / "b.png")
    frames = [scene((head(0), 20 + n, 10), size=(320, 240)) for n in range(30)]
    write_video(folder / "clip.mp4", frames, rate=10, options={"movflags": "faststart"})
    return folder


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_media(media, tmp_path, monkeypatch):
    shutil.copytree(media, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def copy(source, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, name)


def files(folder="."):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def test_paths_arrays_and_pil_images_give_the_same_values_alone_and_together():
    alone = analyze("a.png").drop(columns="source")
    assert list(alone.expression) == ["happiness"]
    together = analyze(["b.png", "clip.mp4", head(0), Image.open("a.png"), Path("a.png")])
    assert list(together.source[-3:]) == ["image 2", "image 3", "a.png"]
    for row in range(-3, 0):
        pd.testing.assert_frame_equal(together.iloc[[row], 1:].reset_index(drop=True), alone, check_exact=True)
    assert len(analyze(np.stack([head(0), head(1)]))) == 2
    assert list(analyze([])) == list(together)


def test_a_generator_may_reuse_one_array_and_is_not_held():
    def reused():
        frame = np.empty_like(head(0))
        for person in (0, 1, 0):
            frame[:] = head(person)
            yield frame

    def counted():
        for _ in range(6):
            assert sum(frame() is not None for frame in given) <= 3
            given.append(weakref.ref(frame := head(0).copy()))
            yield frame

    given = []
    pd.testing.assert_frame_equal(analyze(reused()), analyze([head(0), head(1), head(0)]))
    assert len(analyze(counted())) == 6


def test_an_area_that_is_changed_between_calls_counts():
    pair, area = scene((head(0), 20, 20), (head(1), 340, 20)), [0, 0, 320, 360]
    assert analyze(pair, area=area).box_x.item() < 320
    area[0] = 320
    assert analyze(pair, area=area).box_x.item() > 320


def test_wrong_arguments_say_what_was_wanted():
    with pytest.raises(TypeError, match="a path, an RGB array or a PIL image, got int"):
        analyze(3)
    with pytest.raises(ValueError, match="shape"):
        analyze(np.zeros((4, 4, 7), np.uint8))
    with pytest.raises(MienError, match=r"gone\.jpg: no such file"):
        analyze("gone.jpg")


def test_a_file_a_pipe_parquet_and_python_agree():
    status, piped, _ = mien("analyze", "clip.mp4", "a.png")
    assert (status, piped[:31]) == (0, "source,frame,time,face,status,b")
    for name in ("out.csv", "out.parquet"):
        assert mien("analyze", "clip.mp4", "a.png", "-o", name)[:2] == (0, "")
        pd.testing.assert_frame_equal(read_table(name), analyze(["clip.mp4", "a.png"]))
    assert Path("out.csv").read_text() == piped


def test_a_terminal_gets_a_summary_in_which_names_stay_text():
    status, shown, _ = mien("analyze", copy("a.png", "[red][b].png"), "clip.mp4", terminal=True)
    assert status == 0
    assert all(text in shown for text in ("[red][b].png", "happiness", "AU12 lip corner puller", "30 frames"))


def test_a_folder_gives_its_media_in_any_letter_case_and_nothing_else():
    for name in ("P01.PNG", "données/얼굴 1.png", "._x.png", ".DS_Store", "notes.txt", ".git/x.png", "__MACOSX/x.png"):
        copy("a.png", f"in/{name}")
    if not IS_WINDOWS:
        Path("in/données/up").symlink_to("..")
    assert list(analyze(["in", "in/P01.PNG"]).source) == [
        str(Path("in", name)) for name in ("P01.PNG", "données/얼굴 1.png")
    ]


@needs_links
def test_a_link_to_itself_and_endless_folders_get_one_line_each():
    copy("a.png", "in/a.png")
    for name in ("in/loop", "in/loop.png"):
        Path(name).symlink_to(Path(name).name)
    status, piped, message = mien("analyze", "in")
    assert (status, list(pd.read_csv(io.StringIO(piped)).status), message.count("\n")) == (1, ["ok", "unreadable"], 1)
    Path("in", *"d" * 110).mkdir(parents=True)
    assert mien("analyze", "in") == (2, "", "mien: in: holds folders more than 100 deep; name one further down\n")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode names")
def test_names_in_latin_1_stay_apart():
    for name in ("Müller.png", "Möller.png"):
        copy("a.png", os.fsdecode(f"in/{name}".encode("latin-1")))
    assert mien("analyze", "in", "-o", "out")[0] == 0
    assert "2 done before" in mien("analyze", "in", "-o", "out")[2]
    assert list(analyze("in").source) == ["in/M%F6ller.png", "in/M%FCller.png"]


def test_a_table_is_replaced_only_by_one_of_the_same_inputs():
    copy("a.png", "in/a.png"), copy("b.png", "in/b.png")
    assert mien("analyze", "in", "-o", "out.csv")[0] == 0
    assert mien("analyze", Path("in/b.png").absolute(), "./in/a.png", "--landmarks", "-o", "out.csv")[0] == 0
    Path("in").rename("moved")
    assert mien("analyze", "moved", "-o", "out.csv")[0] == 0
    for others in (["b.png"], ["moved/a.png"], ["moved", "b.png"]):
        status, _, message = mien("analyze", *others, "-o", "out.csv")
        assert (status, "results of other inputs" in message, len(read_table("out.csv"))) == (2, True, 2)
    assert mien("analyze", "b.png", "-o", "out.csv", "--force")[0] == 0
    assert list(read_table("out.csv").source) == ["b.png"]


def test_a_name_like_a_formula_stays_text_and_stays_the_path():
    _, piped, _ = mien("analyze", copy("a.png", "=1+1.png"))
    assert list(pd.read_csv(io.StringIO(piped)).source) == ["./=1+1.png"]


def test_bad_files_get_a_row_and_a_line_and_stop_nothing():
    Path("empty.jpg").touch()
    Path("text.jpg").write_text("notes")
    Path("unclosed.mp4").write_bytes(b"\0\0\0\x18ftypisom" + bytes(500))
    Image.new("RGB", (1, 1)).save("dot.png")
    names = ["empty.jpg", "text.jpg", "unclosed.mp4", "gone.jpg", "dot.png", "a.png"]
    status, _, messages = mien("analyze", *names, "-o", "out.csv")
    table = read_table("out.csv")
    assert (status, list(table.status)) == (1, ["unreadable"] * 4 + ["no_face", "ok"])
    assert table.iloc[:5, 5:].isna().all(axis=None)
    assert [line.split(": ")[1] for line in messages.splitlines()] == [*names[:4], "out.csv"]
    with pytest.warns(InputWarning, match=r"empty\.jpg: the file is empty"):
        assert len(analyze(["empty.jpg", "a.png"])) == 2
    assert mien("analyze", "dot.png")[0] == 0


@pytest.mark.parametrize("options", [[], ["--baseline", "0:0.2"]])
def test_a_video_cut_in_half_keeps_its_frames_and_its_record_says_so(options):
    os.truncate("clip.mp4", Path("clip.mp4").stat().st_size // 2)
    status, _, messages = mien("analyze", "clip.mp4", "-o", "out.csv", "--mirrored", *options)
    record = json.loads(Path("out.csv.json").read_text())
    (known,) = record["inputs"]
    assert (status, known["width"], known["height"], record["settings"]["mirrored"]) == (1, 320, 240, True)
    assert 5 < len(read_table("out.csv")) == known["frames"] < 30
    assert known["problem"].startswith("clip.mp4: cut short")
    assert known["problem"] in messages
    assert f"mien {record['mien']}" in record["methods"]
    assert Schema.from_json(record["schema"]) == Analyzer().schema.with_loudness()


@pytest.mark.parametrize(
    "arguments",
    [
        "a.png -o a.png",
        "a.png -o link.csv",
        ". -o link.csv",
        ". -o .",
        "a.png -o out.xlsx",
        "a.png -o mine.csv",
        "a.png --format excel",
        "a.png --baseline 0:1",
        "a.png --parquet",
        "a.png -o trials.csv",
        "a.png -o link.csv --force",
        "clip.mp4 --baseline=-0.5:0",
        "clip.mp4 --baseline 5",
        "clip.mp4 --baseline 2:1",
        "clip.mp4 --start 2 --end 1",
        "clip.mp4 --start soon",
        "clip.mp4 --area 1,2,3",
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_written(arguments):
    Path("link.csv").hardlink_to("a.png")
    Path("trials.csv").write_text("trial,start\n")
    Path("mine.csv.json").write_text('{"notes": "mine"}')
    before = {name: Path(name).read_bytes() for name in files()}
    status, _, message = mien("analyze", *arguments.split())
    assert (status, message.count("\n")) == (2, 1)
    assert {name: Path(name).read_bytes() for name in files()} == before


@pytest.mark.parametrize("arguments", ["typo.png", "a.png --model a.png", "a.png --model gone.mien"])
def test_a_run_that_cannot_start_leaves_the_last_table_alone(arguments):
    Path("out.csv").write_text("yesterday's")
    status, _, message = mien("analyze", *arguments.split(), "-o", "out.csv", "--force")
    assert (status, message.count("\n"), Path("out.csv").read_text()) == (1, 1, "yesterday's")


def test_an_error_inside_a_stage_surfaces_once_the_other_inputs_are_done(monkeypatch):
    def score(scorer, sighted, real=Scorer.__call__):
        return 1 / 0 if len(sighted) > 1 else real(scorer, sighted)

    monkeypatch.setattr(Scorer, "__call__", score)
    with pytest.raises(ZeroDivisionError):
        analyze("clip.mp4")
    with pytest.raises(ZeroDivisionError):
        mien("analyze", "clip.mp4", "a.png", "-o", "out")
    assert files("out") == ["a.csv", "a.csv.json"]


def test_a_smile_throughout_stays_high_unless_it_is_given_as_the_rest():
    assert analyze("clip.mp4").AU12.min() > 0.5
    plain, adjusted = analyze("clip.mp4", baseline=None), analyze("clip.mp4", baseline=(2, 3))
    assert plain.AU12.min() > 0.5 > adjusted.AU12.max()
    pd.testing.assert_frame_equal(adjusted, apply_baseline(plain, (2, 3)), atol=2e-4)
    early = analyze("clip.mp4", baseline=(2, 3), end=1)
    pd.testing.assert_frame_equal(early, adjusted[:10])


def test_a_baseline_leaves_unsettled_classes_named_if_hidden_scores_are_kept():
    face = head(0)
    mouth = Analyzer()(face).landmarks[0, 48:]
    (left, top), (right, bottom) = (mouth.min(axis=0) - 12).astype(int), (mouth.max(axis=0) + 12).astype(int)
    covered = face.copy()
    covered[top:bottom, left:right] = np.random.default_rng(0).integers(256, size=(bottom - top, right - left, 1))
    write_video("cover.mp4", [scene((one, 20, 10), size=(320, 240)) for one in [face] * 5 + [covered] * 5], rate=10)
    default = load_model()
    save_model(replace(default, expression=replace(default.expression, settled_from=1.0)), Path("doubting.mien"))
    usual, kept = (analyze("cover.mp4", "doubting.mien", baseline=(0, 0.5), keep_hidden=keep) for keep in (False, True))
    assert list(usual.expression.isna()) == [False] * 5 + [True] * 5
    assert list(kept.expression) == list(kept[list(EXPRESSIONS)].idxmax(axis=1))


def test_photos_among_videos_are_scored_with_no_baseline():
    together = analyze(["clip.mp4", "a.png"], baseline=(0, 0.3), end=0.5)
    pd.testing.assert_frame_equal(together[-1:].reset_index(drop=True), analyze("a.png"))
    with pytest.raises(MienError, match="no input is a video"):
        analyze(head(0), baseline=(0, 1))


def test_time_options_reach_the_analysis():
    _, piped, _ = mien("analyze", "clip.mp4", "--start", "0:01", "--end", "2", "--fps", "2", "--landmarks")
    table = pd.read_csv(io.StringIO(piped))
    assert (list(table.time), table.columns[-1]) == (approx([1, 1.5]), "y_67")
    status, piped, message = mien("analyze", "clip.mp4", "--start", "60")
    assert (status, piped.count("\n"), "no frame between" in message) == (0, 1, True)


def test_a_handful_of_photos_starts_no_pool(monkeypatch):
    monkeypatch.delattr("mien.batch.sharing.run_parts")
    assert len(analyze([copy("a.png", f"{n}.png") for n in range(5)], jobs=4)) == 5


def test_one_photo_needs_no_heavy_library_and_no_home_folder(tmp_path):
    (tmp_path / "home").mkdir(mode=0o500)
    command = [sys.executable, "-X", "importtime", "-m", "mien", "analyze", "a.png", "-o", "out.csv"]
    environment = os.environ | dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(tmp_path / "home"))
    run = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "pyarrow" in imported
    assert not imported & {"pandas", "numba", "scipy", "sklearn", "matplotlib", "torch", "joblib", "loky", "av"}
    assert not files(tmp_path / "home")
