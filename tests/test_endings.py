"""How a command ends when it is stopped, or cannot print."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from systems import needs_cluster, posix_only

from mien.cli.endings import stopping_cleanly
from mien.errors import OutputError
from mien.outputs import OutputFile


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_request_to_stop_removes_the_partial_file_and_a_repeat_spares_the_cleanup(tmp_path, name):
    if signal.getsignal(stop := getattr(signal, name, signal.SIGTERM)) is signal.SIG_IGN:
        pytest.skip("the tests were started with this signal ignored")
    before, saved = signal.getsignal(stop), []
    with pytest.raises(KeyboardInterrupt), stopping_cleanly(), OutputFile(tmp_path / "a.mp4", "x").written() as partial:
        partial.write_text("half")
        try:
            signal.raise_signal(stop)
        finally:
            signal.raise_signal(stop)
            saved.append("the rows so far")
    assert (list(tmp_path.iterdir()), saved, signal.getsignal(stop)) == ([], ["the rows so far"], before)


def test_a_signal_that_was_ignored_stays_ignored():
    before = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        with stopping_cleanly():
            assert signal.getsignal(signal.SIGTERM) is signal.SIG_IGN
    finally:
        signal.signal(signal.SIGTERM, before)


def test_any_name_is_printed_to_a_file_whatever_the_code_page():
    program = """
import sys, mien.cli
mien.cli.app = lambda: [print("\\u0141ukasz \\udcff", file=stream) for stream in (sys.stdout, sys.stderr)]
mien.cli.main()
"""
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, encoding="utf-8", env=environment)
    assert (run.returncode, run.stdout, run.stderr) == (0, "Łukasz \\udcff\n", "Łukasz \\udcff\n")


@posix_only
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("buffering", [[], ["-u"]])
def test_standard_output_on_a_full_disk_is_one_line(buffering):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, *buffering, "-m", "mien", "--version"]
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (run.returncode, run.stderr.count("\n"), "No space left" in run.stderr) == (1, 1, True)


@posix_only
def test_a_pdf_that_does_not_fit_on_the_disk_is_one_line(tmp_path):
    import resource

    figure, limits = Figure(), resource.getrlimit(resource.RLIMIT_FSIZE)
    figure.subplots().plot(np.random.default_rng(0).random(2000))
    with pytest.raises(OutputError, match=r"p\.pdf: cannot be written"):  # noqa: SIM117
        with OutputFile(tmp_path / "p.pdf", "plot").written() as partial:
            resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
            try:
                figure.savefig(partial)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


@needs_cluster
def test_a_scheduler_that_dies_is_one_line(tmp_path):
    pytest.importorskip("distributed")
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    loopback = ["--host", "127.0.0.1", "--port", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", "scheduler", *loopback, "--scheduler-file", (file := tmp_path / "at.json")]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as scheduler:
        try:
            while not (file.exists() and file.read_text().endswith("}")):
                assert scheduler.poll() is None
                time.sleep(0.05)
            address = json.loads(file.read_text())["address"]
            command = [sys.executable, "-m", "mien", "analyze", "a.png", "-o", "out", "--scheduler", address]
            run = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
            assert "no workers yet" in run.stderr.readline()
        finally:
            scheduler.kill()
    with run:
        said = run.stderr.read()
    assert (run.returncode, said.count("\n"), "the scheduler went away" in said) == (1, 1, True), said
