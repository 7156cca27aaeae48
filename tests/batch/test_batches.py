"""Folders of tables, reruns, workers, and what survives an interruption."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from commands import mien
from media_files import head, scene, write_video
from PIL import Image
from systems import needs_links, posix_only

from mien import read_table
from mien.batch import run as batch
from mien.batch import worker
from mien.batch.parts import Assignment
from mien.tables.writing import TableWriter


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    for person, name in enumerate("ab"):
        (folder / "in" / name).mkdir(parents=True)
        Image.fromarray(head(person)).save(folder / "in" / name / "face.png")
    frames = [scene((head(0), 20 + n % 20, 10), size=(320, 240)) for n in range(150)]
    write_video(folder / "long.mp4", frames)
    write_video(folder / "in" / "clip.mp4", frames[:8])
    return folder


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_media(media, tmp_path, monkeypatch):
    shutil.copytree(media, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pool_always(monkeypatch):
    monkeypatch.setattr(batch, "EFFORT_PER_WORKER", 1e-9)
    monkeypatch.setattr(batch, "EFFORT_PER_PART", 0)


def tables(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in sorted(Path(folder).rglob("*.csv"))}


def written_by(*arguments, folder="out"):
    """The tables that a run writes or writes again."""

    def stamps():
        return {name: (Path(folder) / name).stat().st_mtime_ns for name in tables(folder)}

    before = stamps()
    assert mien("analyze", *arguments, "-o", folder)[0] == 0
    return [name for name, stamp in stamps().items() if before.get(name) != stamp]


def long_videos(count):
    Path("videos").mkdir()
    for number in range(count):
        shutil.copy("long.mp4", f"videos/{number}.mp4")
    return "videos"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def started(stack, *command):
    """A process that is ended, with its children, when the stack closes."""
    process = subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE, text=True, start_new_session=True)
    stack.enter_context(process)
    stack.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
    return process


def is_writing_a_table(process):
    return any(".mien-scratch" in file.path for file in process.open_files())


def test_a_rerun_skips_what_is_done_and_redoes_what_changed():
    everything = ["a/face.csv", "b/face.csv", "clip.csv"]
    assert written_by("in") == everything
    assert written_by("in") == []
    shutil.copy("in/a/face.png", "in/b/face.png")
    status, _, messages = mien("analyze", "in", "-o", "out")
    assert (status, "another recording" in messages) == (1, True)
    assert written_by("in", "--force") == ["b/face.csv"]
    os.truncate("out/clip.csv", 2000)
    Path("out/a/face.csv.json").unlink()
    changed = tables("out")
    status, _, messages = mien("analyze", "in", "-o", "out")
    assert (status, messages.count("--force redoes it"), "2 not redone" in messages) == (1, 2, True)
    assert tables("out") == changed
    assert written_by("in", "--force") == ["a/face.csv", "clip.csv"]
    assert written_by("in", "--mirrored") == everything
    assert sorted(path.name for path in Path("out").iterdir()) == ["a", "b", "clip.csv", "clip.csv.json"]


def test_a_study_that_was_moved_is_not_done_again():
    written_by("in")
    Path("in").rename("moved")
    assert written_by("moved") == []


@needs_links
def test_a_rerun_still_reports_problems_and_an_unplugged_input_keeps_its_table():
    Path("in/empty.jpg").touch()
    for _ in range(2):
        status, _, messages = mien("analyze", "in", "-o", "out")
        assert (status, "in/empty.jpg: the file is empty" in messages) == (1, True)
    before = tables("out")
    assert list(read_table("out/empty.csv").status) == ["unreadable"]
    Path("in/clip.mp4").unlink()
    Path("in/clip.mp4").symlink_to("unplugged/clip.mp4")
    assert mien("analyze", "in", "-o", "out")[0] == 1
    assert tables("out") == before


def test_no_output_overwrites_another_or_the_users_own():
    shutil.copy("in/a/face.png", "in/a/face.jpg")
    Path("out").mkdir()
    Path("out/clip.csv").write_text("trial,start\n")
    assert written_by("in") == ["a/face.csv", "a/face.png.csv", "b/face.csv", "clip.mp4.csv"]
    assert written_by("in") == []
    # Two runs, each of one file of the same name.
    assert written_by("in/a/face.png", folder="flat") == ["face.csv"]
    Path("in/a/face.png").unlink()
    assert written_by("in/b/face.png", folder="flat") == ["face.png.csv"]


@needs_links
def test_an_input_is_done_once_however_its_path_is_spelt():
    assert written_by("in/a") == ["face.csv"]
    Path("alias").symlink_to("in")
    assert written_by(Path("alias").absolute()) == ["b/face.csv", "clip.csv"]
    assert written_by("in/b/../a/face.png", "in/b") == []


def test_a_run_leaves_alone_the_tables_of_another_in_a_folder_below():
    written_by("in/clip.mp4", "--mirrored", folder="out/mirrored")
    assert written_by("in/clip.mp4") == ["clip.csv"]


def test_a_folder_can_hold_parquet():
    assert mien("analyze", "in", "-o", "out", "--parquet")[0] == 0
    assert len(read_table("out/clip.parquet")) == 8
    assert list(read_table("out/b/face.parquet").source) == [str(Path("in/b/face.png"))]


@posix_only
def test_each_photo_of_a_folder_gets_the_table_that_it_gets_alone():
    Image.fromarray(scene((head(0), 20, 20), (head(1), 300, 20))).save('in/a/"two"\nfaces.png')
    written_by("in")
    for photo in Path("in").rglob("*.png"):
        assert Path("out", *photo.parts[1:]).with_suffix(".csv").read_text() == mien("analyze", photo)[1]


def test_a_full_disk_keeps_finished_tables_and_leaves_no_other(monkeypatch):
    def write(writer, table, real=TableWriter.write):
        real(writer, table)
        if len(table) > 1:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(TableWriter, "write", write)
        patch.setattr(batch, "EFFORT_PER_PART", 0)
        status, _, message = mien("analyze", "in", "-o", "out")
    assert (status, message.count("\n"), "No space left" in message) == (1, 1, True)
    assert sorted(path.name for path in Path("out").iterdir()) == ["a", "b"]
    assert written_by("in") == ["clip.csv"]


def test_an_interrupted_table_keeps_its_rows_under_another_name(monkeypatch):
    def outcome_of(source, real=worker.outcome_of):
        if source.is_video:
            raise KeyboardInterrupt
        return real(source)

    monkeypatch.setattr(worker, "outcome_of", outcome_of)
    status, _, message = mien("analyze", "in", "-o", "out.csv")
    assert (status, "out.unfinished.csv" in message, Path("out.csv").exists()) == (130, True, False)
    assert list(read_table("out.unfinished.csv").source) == [str(Path("in", one, "face.png")) for one in "ab"]


@pytest.mark.usefixtures("pool_always")
def test_two_workers_give_what_one_does():
    Path("in/a/empty.jpg").touch()
    arguments = ["analyze", "long.mp4", "in", "--end", "1"]
    assert mien(*arguments, "--jobs", 2) == mien(*arguments, "--jobs", 1)


def test_an_input_that_kills_every_worker_stops_no_other_even_in_its_own_part(monkeypatch):
    class Deadly(Assignment):
        def perform(self, part):
            return os._exit(1) if any(source.is_video for source in part.inputs) else super().perform(part)

    monkeypatch.setattr(batch, "EFFORT_PER_WORKER", 1e-9)
    monkeypatch.setattr(batch, "Assignment", Deadly)
    status, _, message = mien("analyze", "in", "-o", "out.csv", "--jobs", 2)
    assert (status, list(read_table("out.csv").status)) == (1, ["ok", "ok", "unreadable"])
    assert f"{Path('in/clip.mp4')}: each worker that read it died" in message


@posix_only
def test_ctrl_c_and_a_killed_worker_lose_nothing_and_leave_nothing_unfinished():
    # A test run that was started in the background passes on an ignored SIGINT.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += "import mien.cli, mien.batch.run as b; b.EFFORT_PER_WORKER = b.EFFORT_PER_PART = 1e-9; mien.cli.main()"
    command = ["-c", script, "analyze", long_videos(6), "-o", "out", "--jobs", "2"]
    with ExitStack() as stack:
        run = started(stack, *command)
        wait_for(lambda: list(Path("out").glob("*.csv")))
        os.killpg(run.pid, signal.SIGINT)
        message = run.communicate(timeout=60)[1]
        assert (run.returncode, message.count("\n")) == (130, 1), message
        assert 1 <= len(tables("out")) == len(list(Path("out").iterdir())) / 2 < 5
        run = started(stack, *command)
        wait_for(lambda: list(filter(is_writing_a_table, psutil.Process(run.pid).children())))[0].kill()
        message = run.communicate(timeout=120)[1]
    assert (run.returncode, message.count("\n"), "done before" in message) == (0, 1, True), message
    assert [text.count(b"\n") for text in tables("out").values()] == [151] * 6
    assert len(list(Path("out").iterdir())) == 12


@posix_only
def test_workers_end_with_a_run_that_is_killed_outright():
    script = "import mien.cli, mien.batch.run as b; b.EFFORT_PER_WORKER = b.EFFORT_PER_PART = 1e-9; mien.cli.main()"
    with ExitStack() as stack:
        run = started(stack, "-c", script, "analyze", long_videos(4), "-o", "out", "--jobs", "2")
        busy = wait_for(lambda: list(filter(is_writing_a_table, psutil.Process(run.pid).children())))
        # Its tables will keep the rights of the folder that they are made in, on Windows.
        assert [path.stat().st_mode for path in Path("out").glob(".mien-scratch-*")] == [Path("out").stat().st_mode]
        run.kill()
        run.wait()
        run.communicate(timeout=60)  # standard error closes only when every worker has gone
        wait_for(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in busy))


@posix_only
def test_a_cluster_that_loses_a_worker_gives_the_local_tables():
    pytest.importorskip("distributed")
    dask, loopback = ["-m", "dask"], ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    inputs = [long_videos(3), "in"]
    with ExitStack() as stack:
        scheduler = started(stack, *dask, "scheduler", *loopback, "--port", "0", "--scheduler-file", "scheduler.json")
        text = wait_for(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text())
        address = json.loads(text)["address"]
        options = [*loopback, "--nthreads", "1", "--no-nanny", "--local-directory", "dask"]
        workers = [started(stack, *dask, "worker", address, *options) for _ in range(2)]
        run = started(stack, "-m", "mien", "analyze", *inputs, "-o", "cluster", "--scheduler", address)
        wait_for(lambda: [each for each in workers if is_writing_a_table(psutil.Process(each.pid))])[0].kill()
        message = run.communicate(timeout=120)[1]
        assert run.returncode == 0, message
        run = started(stack, "-m", "mien", "analyze", *inputs, "-o", "again", "--scheduler", address)
        wait_for(
            lambda: [each for each in workers if each.poll() is None and is_writing_a_table(psutil.Process(each.pid))]
        )
        scheduler.kill()
        message = run.communicate(timeout=120)[1]
        assert (run.returncode, "the scheduler went away" in message.splitlines()[-1]) == (1, True), message
    assert len(written_by(*inputs, "--jobs", 1)) == 6
    assert tables("cluster") == tables("out")
