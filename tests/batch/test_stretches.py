"""A long video in stretches gives the table of reading it straight through, and its seams do not show."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from commands import mien
from media_files import counting, head, scene, write_talkie, write_video
from numpy.testing import assert_allclose
from systems import needs_cluster

from mien import Analyzer, analyze
from mien.batch import run, stretches
from mien.batch.parts import Assignment
from mien.faces import people
from mien.media.video import Video
from mien.pipeline import seams

RATE, SECONDS, MEMORY = 10, 1.0, 0.75


@pytest.fixture(autouse=True)
def _short_stretches(monkeypatch, tmp_path):
    class Short(Assignment):
        def perform(self, part):
            from mien.faces import people
            from mien.pipeline import seams

            seams.STRETCH_SECONDS, people.FORGET_AFTER_SECONDS = SECONDS, MEMORY
            return super().perform(part)

    monkeypatch.setattr(seams, "STRETCH_SECONDS", SECONDS)
    monkeypatch.setattr(people, "FORGET_AFTER_SECONDS", MEMORY)
    monkeypatch.setattr(stretches, "SMALLEST_BYTES", 0)
    monkeypatch.setattr(run, "Assignment", Short)
    monkeypatch.setattr(run, "EFFORT_PER_WORKER", 1e9)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def done_here(monkeypatch):
    """The stretches that this process analyses, and "whole" whenever it reads a video straight through."""
    done = []

    def stretch(self, part, real=Assignment.stretch):
        done.append(part.stretch)
        return real(self, part)

    def stream(self, *arguments, real=Analyzer.stream):
        done.append("whole")
        return real(self, *arguments)

    monkeypatch.setattr(Assignment, "stretch", stretch)
    monkeypatch.setattr(Analyzer, "stream", stream)
    return done


@pytest.fixture(scope="module")
def meeting(tmp_path_factory):
    """Person 0 starts alone and is away over the second seam. Person 1 joins, a little larger, and leaves for good."""
    larger = cv2.resize(head(1), None, fx=1.2, fy=1.2)
    frames = [
        scene(
            *[(head(0), 10 + n // 2, 20)] * (n not in range(18, 23)),
            *[(larger, 250, 0)] * (3 <= n < 37),
            size=(520, 270),
        )
        for n in range(50)
    ]
    return write_video(tmp_path_factory.mktemp("media") / "meeting.mp4", frames, rate=RATE)


def straight(path, *options):
    return mien("analyze", path, "--jobs", 1, *options)


def in_stretches(path, *options):
    """The same three things, by way of a folder."""
    status, _, messages = mien("analyze", path, "-o", "out", *options)
    assert [entry.name for entry in Path("out").iterdir() if entry.name.startswith(".")] == []
    return status, Path("out", f"{Path(path).stem}.csv").read_text(), "".join(messages.splitlines(True)[:-1])


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--largest",
        "--area 250,0,270,270 --format openface",
        "--start 1.25 --end 4.15 --fps 3.7",
        "--start 2 --baseline 0.5:1.5",
        "--model forest --end 2",
    ],
)
def test_stretches_give_the_table_of_reading_straight_through(meeting, done_here, options):
    table = in_stretches(meeting, *options.split())
    assert len(done_here) > 1 and "whole" not in done_here
    assert table == straight(meeting, *options.split())


@pytest.mark.parametrize("options", [{}, {"largest": True}])
def test_seams_change_no_id_and_make_no_gap_or_jump(meeting, monkeypatch, options):
    table = analyze(meeting, jobs=1, **options)
    monkeypatch.setattr(seams, "STRETCH_SECONDS", 60)
    seamless = analyze(meeting, jobs=1, **options)
    assert table[["frame", "face"]].equals(seamless[["frame", "face"]])
    assert table.face[table.box_x < 200].tolist() == [0] * 45
    assert_allclose(table.box_x, seamless.box_x, atol=3)
    assert_allclose(table.AU12, seamless.AU12, atol=0.15)


def test_a_face_that_can_be_followed_but_not_found_is_kept_over_seams(monkeypatch, done_here):
    def search(self, picture, *arguments, real=seams.FaceFinder.search):
        return [] if picture.rgb()[0, 0, 0] < 50 else real(self, picture, *arguments)

    frames = [scene((head(0), 40, 10), size=(320, 240)) for _ in range(40)]
    for frame in frames[5:24]:
        frame[:8, :8] = 0
    monkeypatch.setattr(seams.FaceFinder, "search", search)
    path = write_video("a.mp4", frames, rate=RATE)
    table = in_stretches(path)
    assert done_here == [0, 2, 3]
    assert table == straight(path)
    assert analyze(path, jobs=1).face.tolist() == [0] * 40


def test_frames_from_anywhere_have_the_same_seams(meeting):
    analyzer = Analyzer()
    with Video(meeting) as video:
        for one, other in zip(analyzer.follow(video.frames()), analyzer.stream(meeting), strict=True):
            assert one.faces.ids.tolist() == other.faces.ids.tolist()
            assert_allclose(one.faces.values, other.faces.values, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "codec", "is_split"),
    [
        ("a.mp4", "libx264", True),
        ("a.mov", "libx265", True),
        ("a.mkv", "mpeg4", True),
        ("a.avi", "libx264", True),
        ("a.avi", "mpeg4", True),
        ("a.ts", "libx264", False),
        ("a.h264", "libx264", False),
    ],
)
def test_every_container_keeps_its_numbers_and_times(done_here, name, codec, is_split):
    path = write_video(name, counting(60), rate=14, codec=codec)
    table = in_stretches(path, "--cropped")
    assert done_here == ([0, 1, 2, 3, 4] if is_split else ["whole"])
    assert table == straight(path, "--cropped")


def test_an_uneven_rate_with_a_stall_and_a_late_start(done_here):
    times = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.1, 60)) + 1.5 * (np.arange(60) > 50)
    for path in write_video("a.mkv", counting(60), times=times), write_talkie("b.mp4", starts=(2, 1.6)):
        done_here.clear()
        table = in_stretches(path, "--fps", 7)
        assert len(done_here) > 2 and "whole" not in done_here
        assert table == straight(path, "--fps", 7)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_or_cut_file_loses_and_doubles_no_frame(name, seed):
    random, options = np.random.default_rng(seed), {"movflags": "faststart"} if name == "a.mp4" else None
    data = bytearray(write_video(Path(name), counting(60), rate=14, options=options).read_bytes())
    place = int(random.uniform(0.2, 0.9) * len(data))
    data[place : place + 9000] = random.bytes(9000)
    Path(name).write_bytes(data[: int(0.8 * len(data))] if seed % 2 else data)
    assert in_stretches(name, "--cropped") == straight(name, "--cropped")


def test_an_entry_that_lands_elsewhere_is_noticed(meeting, monkeypatch, done_here):
    monkeypatch.setattr(Video, "enter", lambda video, time, real=Video.enter: real(video, time + 9 * (time > 2)))
    table = in_stretches(meeting)
    assert done_here == [0, 1, 2, 3, "whole"]
    assert table == straight(meeting)


def test_a_stretch_does_not_read_the_file_before_it(monkeypatch):
    path, read = write_video(Path("a.mp4"), counting(60) * 10), []
    with Video(path) as video:
        packets = video._clock.packets
        monkeypatch.setattr(video._clock, "packets", lambda track: (read.append(one) or one for one in packets(track)))
        video.enter(20)
        assert next(video.frames(20)).time == 20
    assert len(read) < 50


def test_a_stopped_run_resumes_within_a_video_unless_a_setting_changed(meeting, monkeypatch, done_here):
    def stretch(self, part, real=Assignment.stretch):
        if part.stretch == 3:
            raise KeyboardInterrupt
        return real(self, part)

    with monkeypatch.context() as patch:
        patch.setattr(Assignment, "stretch", stretch)
        assert mien("analyze", meeting, "-o", "out", "--mirrored")[0] == 130
        assert mien("analyze", meeting, "-o", "out")[0] == 130
    assert done_here == [0, 1, 2] * 2
    for file in Path("out").glob(".mien-stretches-*/1"):
        os.truncate(file, 100)
    done_here.clear()
    table = in_stretches(meeting)
    assert done_here == [1, 3, 4]
    assert table == straight(meeting)


def test_workers_share_a_video_among_other_inputs(meeting, monkeypatch, done_here):
    monkeypatch.setattr(run, "EFFORT_PER_WORKER", 1e-9)
    for name in "a.png", "b.png":
        cv2.imwrite(name, head(0))
    inputs = "a.png", meeting, "b.png"
    together = mien("analyze", *inputs, "--jobs", 2)
    assert mien("analyze", *inputs, "--jobs", 2, "-o", "two")[0] == 0
    assert done_here == []
    assert together == mien("analyze", *inputs, "--jobs", 1)
    assert next(Path("two").rglob("meeting.csv")).read_text() == straight(meeting)[1]
    assert len(list(Path("two").rglob("*.csv"))) == 3


def test_this_process_takes_stretches_beside_its_worker(meeting, monkeypatch, done_here):
    monkeypatch.setattr(run, "EFFORT_PER_WORKER", 1e-9)
    together = mien("analyze", meeting, "--jobs", 2)
    assert done_here and {0, "whole"}.isdisjoint(done_here) and len(set(done_here)) == len(done_here)
    assert together == straight(meeting)


def test_a_stretch_that_kills_its_workers_leaves_no_table(meeting, monkeypatch):
    class Deadly(run.Assignment):
        def perform(self, part):
            return os._exit(1) if part.stretch == 0 else super().perform(part)

    monkeypatch.setattr(run, "EFFORT_PER_WORKER", 1e-9)
    monkeypatch.setattr(run, "Assignment", Deadly)
    status, _, message = mien("analyze", meeting, "--end", 2, "-o", "out", "--jobs", 2)
    assert (status, "each worker that read it died" in message, list(Path("out").glob("*.csv"))) == (1, True, [])


@needs_cluster
def test_a_cluster_shares_a_video(meeting):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "local_directory": "dask"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **options) as cluster:
        table = in_stretches(meeting, "--scheduler", cluster.scheduler_address)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 4
    assert table[:2] == straight(meeting)[:2]
