"""Naming tables in a folder that several runs share. No picture is analysed: a table here holds its input's bytes."""

import os
import random
from pathlib import Path

import pytest

from mien.batch.identity import fingerprint
from mien.batch.inputs import find_inputs
from mien.batch.output_paths import OutputFolder
from mien.outputs import read_record
from mien.tables.records import Outcome

DESCRIPTION = {"mien": "1", "models": {}, "settings": {}, "methods": ""}
FOLDERS = ["", "P01", "P02", "p01", "P01/day 2", "task.csv", "task.csv.json", "얼굴"]
NAMES = ["task.mp4", "task.mov", "TASK.mp4", "task.mp4.mp4", "task.csv.png", "a:b.png", "x" * 240 + ".png"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    os.utime(name, (0, 0))  # as from an archive
    return name


def steps_of_a_run(*names):
    """A run, which pauses after planning and after each table, so that others can come between."""
    folder = OutputFolder(Path("out").absolute(), ".csv", DESCRIPTION)
    settled, planned = folder.plan(find_inputs(names))
    assert all(outcome.skipped for outcome in settled)
    yield len(planned)
    for source, path in planned.items():
        outcome = Outcome(source.name, source.path, source.bytes, source.modified, fingerprint(source), frames=1)
        folder.publish(source, path, Path(make("finished", Path(source.path).read_text())), outcome)
        yield 0


def run(*names):
    """How many inputs it had to do."""
    return sum(steps_of_a_run(*names))


def tables():
    return {path.as_posix(): path.read_text() for path in Path("out").rglob("*.csv") if path.is_file()}


def test_two_jobs_of_an_array_that_plan_one_name_give_two_tables():
    jobs = [steps_of_a_run(make(f"study/{person}/task.mp4", person)) for person in ("P01", "P02")]
    assert [next(job) for job in jobs] == [1, 1]
    assert [list(job) for job in jobs] == [[0], [0]]
    assert tables() == {"out/task.csv": "P01", "out/task.mp4.csv": "P02"}


def test_a_file_of_the_same_name_size_and_time_is_not_taken_for_one_that_moved():
    run(make("P01/task.mp4", "one"))
    Path("P01").rename("archive")
    assert (run(make("P02/task.mp4", "two")), run("archive")) == (1, 0)
    assert tables() == {"out/task.csv": "one", "out/task.mp4.csv": "two"}


def test_a_link_is_its_target_but_two_names_for_one_blob_are_two_inputs():
    make("blobs/1.mp4", "same")
    for name in ("a.mp4", "b.mp4"):
        Path(name).symlink_to("blobs/1.mp4")
    os.link("blobs/1.mp4", "c.mp4")
    assert [source.name for source in find_inputs(["a.mp4", "blobs", "./a.mp4"])] == ["a.mp4"]
    assert [source.name for source in find_inputs(["blobs/1.mp4", "a.mp4"])] == ["blobs/1.mp4"]
    assert len(find_inputs(["a.mp4", "b.mp4", "c.mp4"])) == 3


@pytest.mark.parametrize("seed", range(20))
def test_whatever_the_names_and_the_order_each_input_gets_one_table_and_nothing_is_lost(seed):
    rng = random.Random(seed)
    for number in range(10):
        make(Path("study", rng.choice(FOLDERS), rng.choice(NAMES)), f"input {number}")
    files = sorted(path.relative_to("study") for path in Path("study").rglob("*") if path.is_file())
    own = {make(f"out/{name}", "mine") for name in rng.sample(["task.mp4.csv", "P01/TASK.csv", "P02/task.csv.json"], 2)}
    Path("alias").symlink_to("study")
    roots = [Path("study"), Path("alias"), Path("study").absolute(), Path("out/../study")]
    rng.shuffle(files)
    runs = [steps_of_a_run(*(rng.choice(roots) / file for file in files[job::3])) for job in range(min(3, len(files)))]
    while runs:
        if next(job := rng.choice(runs), None) is None:
            runs.remove(job)
    written = {name: text for name, text in tables().items() if name not in own}
    assert sorted(written.values()) == sorted(Path("study", file).read_text() for file in files)
    assert all(Path(read_record(Path(name))["inputs"][0]["path"]).read_text() == text for name, text in written.items())
    assert all(Path(name).read_text() == "mine" for name in own)
    assert [run(root) for root in roots] == [0] * 4
