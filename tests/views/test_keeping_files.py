"""No view loses a file of the user's, and a live recording survives whatever ends it."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from media_files import write_video
from systems import posix_only

import mien
from mien.errors import OutputError
from mien.media.picture import ArrayPicture, Frame
from mien.outputs import LIVE, OutputFile, read_record
from mien.streaming import recorder
from mien.tables.records import Job, Outcome

BLANK = np.zeros((32, 32, 3), np.uint8)


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("short") / "short.mp4", [BLANK] * 2)


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("long") / "long.mp4", [BLANK] * 1500)


@pytest.mark.parametrize(
    ("name", "output"), [("render", "a.png"), ("render", "a.mp4"), ("report", "a.html"), ("live", "a.parquet")]
)
def test_a_file_of_the_users_is_replaced_only_by_force(tmp_path, monkeypatch, short, command, name, output):
    monkeypatch.setattr("mien.streaming.live._BROWSER_SECONDS", 0)
    monkeypatch.setattr("webbrowser.open", lambda _: True)
    source, output = short, tmp_path / output
    if name == "report":
        source = tmp_path / "table.csv"
        assert command("analyze", short, "-o", source)[0] == 0
    output.write_text("mine")
    status, _, (line,) = command(name, source, "-o", output)
    assert (status, output.read_text()) == (2, "mine") and "--force" in line
    assert command(name, source, "-o", output, "--force")[0] == 0
    assert output.read_bytes() != b"mine"
    # Its own may be made again, but not a live recording.
    assert command(name, source, "-o", output)[0] == (2 if name == "live" else 0)


def test_the_demo_leaves_a_picture_of_the_users_alone(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (picture := tmp_path / "mien-demo.png").write_text("mine")
    status, printed, _ = command("demo")
    assert (status, picture.read_text()) == (0, "mine") and str(next(tmp_path.glob("*/mien-demo.png"))) in printed
    assert command("demo", "--force")[0] == 0 and picture.read_bytes().startswith(b"\x89PNG")


def started(*arguments, until):
    """`mien` in a process of its own, once `until()` holds. Its browser is one that does nothing."""
    program = "from mien import cli; from mien.streaming import live; live._BROWSER_SECONDS = 0; cli.main()"
    process = subprocess.Popen(
        [sys.executable, "-c", program, *map(str, arguments)],
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "BROWSER": "true"},
        preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGHUP)],
    )
    while not until():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    return process


@posix_only
@pytest.mark.parametrize("signal_name", ["SIGHUP", "SIGINT", "SIGKILL"])
def test_a_live_recording_survives_a_signal(tmp_path, long, signal_name):
    def has_rows():
        rows = tmp_path / "s.unfinished.csv"
        return rows.exists() and rows.read_bytes().count(b"\n") > 2

    with started("live", long, "-o", tmp_path / "s.parquet", until=has_rows) as process:
        process.send_signal(getattr(signal, signal_name))
        said = process.stderr.read()
    kept = tmp_path / ("s.unfinished.csv" if signal_name == "SIGKILL" else "s.parquet")
    assert sorted(tmp_path.iterdir()) == [kept, kept.with_name(f"{kept.name}.json")]
    table, (known,) = mien.read_table(kept), read_record(kept)["inputs"]
    assert len(table) > 1 and table.frame.is_unique
    if signal_name == "SIGKILL":
        assert "was not closed" in known["problem"]
    else:
        assert known["frames"] == len(table) and f"{len(table)} frames recorded" in said and "Traceback" not in said


@posix_only
@pytest.mark.parametrize("name", ["s.csv", "s.parquet"])
def test_a_full_disk_keeps_the_rows_so_far_and_counts_them_truly(tmp_path, capsys, name):
    import resource

    analyzer, output = mien.Analyzer(), OutputFile(tmp_path / name, LIVE, recorded=True)
    frames = (Frame(number, number / 25, ArrayPicture(BLANK)) for number in range(1000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OutputError, match="cannot be written"):  # noqa: SIM117
        with recorder.Recorder(output, Job(), analyzer.schema, Outcome("x" * 3000), force=False) as recording:
            resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
            try:
                for result in analyzer.follow(frames, "x" * 3000):
                    recording.add(result)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    (kept,) = tmp_path.glob("*.csv")
    table = mien.read_table(kept)
    assert 10 < len(table) < 17 and table.frame.tolist() == list(range(len(table)))
    assert read_record(kept)["inputs"][0]["frames"] == len(table)
    assert f"{kept}: {len(table)} frames recorded" in capsys.readouterr().err


def test_ctrl_c_in_the_midst_of_a_write_leaves_the_table_and_its_record_agreed(tmp_path, monkeypatch):
    def write(writer, table, real=recorder.TableWriter.write):
        real(writer, table)
        if writer.rows == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(recorder.TableWriter, "write", write)
    analyzer, output = mien.Analyzer(), OutputFile(tmp_path / "s.parquet", LIVE, recorded=True)
    with (
        pytest.raises(KeyboardInterrupt),
        recorder.Recorder(output, Job(), analyzer.schema, Outcome("a"), force=False) as recording,
    ):
        for result in analyzer.follow(Frame(number, number / 25, ArrayPicture(BLANK)) for number in range(5)):
            recording.add(result)
    assert mien.read_table(output.path).frame.tolist() == [0, 1]
    assert read_record(output.path)["inputs"][0]["frames"] == 2


@posix_only
def test_a_render_that_is_told_to_stop_leaves_no_file(tmp_path, long):
    with started("render", long, "-o", tmp_path / "out.mp4", until=lambda: any(tmp_path.iterdir())) as process:
        process.terminate()
        assert process.wait() and "Traceback" not in process.stderr.read()
    assert not list(tmp_path.iterdir())
