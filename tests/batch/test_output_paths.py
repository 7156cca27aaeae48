"""Naming tables in a folder that several runs share. No picture is analysed: a table here holds its input's bytes."""

import os
import random
from pathlib import Path

import pytest
from systems import IS_WINDOWS, needs_links

from mien.batch.identity import KnownInputs, change_during_run
from mien.batch.inputs import find_inputs
from mien.batch.output_paths import OutputFolder
from mien.identity import fingerprint
from mien.outputs import read_record
from mien.tables.records import Outcome

DESCRIPTION = {"mien": "1", "models": {}, "settings": {}, "methods": ""}
FOLDERS = ["", "P01", "P02", "p01", "P01/day 2", "task.csv", "task.csv.json", "얼굴"]
ODD_NAMES = ["a:b.png", "x" * 240 + ".png"]
NAMES = ["task.mp4", "task.mov", "TASK.mp4", "task.mp4.mp4", "task.csv.png", *([] if IS_WINDOWS else ODD_NAMES)]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    os.utime(name, (0, 0))  # as from an archive
    return name


def steps_of_a_run(*names, force=False, **settings):
    """A run, which pauses after planning and after each table, so that others can come between."""
    folder = OutputFolder(Path("out").absolute(), ".csv", DESCRIPTION | {"settings": settings}, force)
    settled, planned = folder.plan(find_inputs(names))
    assert all(outcome.skipped for outcome in settled)
    yield len(planned)
    for source, path in planned.items():
        outcome = Outcome(source.name, source.path, source.bytes, source.modified, fingerprint(source.path), frames=1)
        outcome.duration = min(settings.get("end", 10), 10) - 0.04
        folder.publish(source, path, Path(make("finished", Path(source.path).read_text())), outcome)
        yield 0


def run(*names, **options):
    """How many inputs it had to do."""
    return sum(steps_of_a_run(*names, **options))


def refusals(*names, **settings):
    folder = OutputFolder(Path("out").absolute(), ".csv", DESCRIPTION | {"settings": settings})
    return [outcome.problem for outcome in folder.plan(find_inputs(names))[0] if outcome.kept]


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


@pytest.mark.parametrize("second", ["two", "another size"])
def test_the_next_camera_card_at_the_same_path_replaces_no_table(second):
    run(make("card/clip.mp4", "one"))
    make("archive/clip.mp4", "one"), make("card/clip.mp4", second)
    (refusal,) = refusals("card")
    assert "another recording" in refusal and "--force" in refusal
    assert not KnownInputs(find_inputs(["card"])).are_those_of(read_record(Path("out/clip.csv")))
    # Once the first card's copy is named too, the table is known to be the copy's.
    assert run("archive", "card") == 1
    assert tables() == {"out/clip.csv": "one", "out/card/clip.csv": second}


def test_a_recording_that_is_replaced_in_a_moved_study_gets_no_second_table(monkeypatch):
    Path("study").mkdir()
    monkeypatch.chdir("study")
    run(make("clip.mp4", "one"))
    monkeypatch.chdir("..")
    monkeypatch.chdir(Path("study").rename("moved"))
    (refusal,) = refusals(make("clip.mp4", "two"))
    assert "another recording" in refusal and tables() == {"out/clip.csv": "one"}
    assert (run("clip.mp4", force=True), tables()) == (1, {"out/clip.csv": "two"})


def test_force_replaces_the_table_of_another_recording():
    run(make("clip.mp4", "one"))
    assert (run(make("clip.mp4", "two"), force=True), tables()) == (1, {"out/clip.csv": "two"})


def test_a_file_that_was_touched_or_has_finished_copying_is_redone():
    run(make("clip.mp4", "a" * 100_000))
    os.utime("clip.mp4")
    assert run("clip.mp4") == 1
    assert run(make("clip.mp4", whole := "a" * 100_000 + "b" * 100_000)) == 1
    assert tables() == {"out/clip.csv": whole}


@pytest.mark.parametrize(
    ("first", "second", "is_refused"),
    [
        ({}, {"end": 0.2}, True),
        ({}, {"start": 1}, True),
        ({"start": 2, "end": 4}, {"start": 4, "end": 8}, True),
        ({"end": 0.2}, {}, False),
        ({"start": 2, "end": 4}, {"start": 2, "end": 4, "mirrored": True}, False),
        ({}, {"start": 0, "end": 60}, False),
    ],
)
def test_a_table_is_replaced_only_by_one_that_spans_it(first, second, is_refused):
    run(make("clip.mp4", "one"), **first)
    assert len(refusals("clip.mp4", **second)) == is_refused
    one_table = KnownInputs(find_inputs(["clip.mp4"]))
    assert bool(one_table.reason_to_keep(read_record(Path("out/clip.csv")), {"settings": second})) == is_refused


def test_a_video_that_is_replaced_during_the_run_is_noticed():
    (source,) = find_inputs([make("clip.mp4", "one")])
    first = fingerprint(source.path)
    assert change_during_run(source, first) is None
    make("clip.mp4", "two")
    assert "replaced during the run" in change_during_run(source, first)


@needs_links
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
    if not IS_WINDOWS:
        Path("alias").symlink_to("study")
    roots = [Path("study"), Path("STUDY" if IS_WINDOWS else "alias"), Path("study").absolute(), Path("out/../study")]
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
