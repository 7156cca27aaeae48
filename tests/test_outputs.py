"""The rule for what an output may replace."""

import json
import os
from pathlib import Path

import pytest
from systems import posix_only

from mien.errors import OutputError, UsageError
from mien.files import digest_of
from mien.outputs import ELAN, EVENTS, LIST_NAME, LIVE, RESULTS, SUMMARY, OutputFile, read_record

RECORD = {"mien": "0.1.0", "methods": "", "inputs": []}
with_and_without_a_record = pytest.mark.parametrize("record", [RECORD, None], ids=["recorded", "listed"])


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def write(path, text, kind="picture", record=None, **options):
    with OutputFile(path, kind, recorded=bool(record), **options).written(record) as partial:
        partial.write_text(text)


@with_and_without_a_record
def test_only_an_unchanged_output_of_the_same_kind_is_replaced(tmp_path, record):
    path = tmp_path / "new" / "out.x"
    write(path, "one", record=record)
    write(path, "two", record=record)
    assert names_in(path.parent) == {"out.x", "out.x.json" if record else LIST_NAME}
    with pytest.raises(UsageError, match="is mien's picture, and would become its page"):
        write(path, "three", "page", record)
    path.write_text("owt")
    with pytest.raises(UsageError, match=r"was changed.*--force"):
        write(path, "three", record=record)
    assert path.read_text() == "owt"
    write(path, "three", "page", record, force=True)
    write(path, "four", "page", record)
    assert path.read_text() == "four"


def test_a_users_file_a_read_only_one_and_a_live_recording_need_force(tmp_path):
    own, locked, live, empty = (tmp_path / name for name in ("own", "locked", "live", "empty"))
    own.write_text("mine")
    write(locked, "mine", LIVE)
    locked.chmod(0o444)
    write(live, "mine", LIVE, RECORD)
    for path, cause in ((own, "no note"), (locked, "read-only"), (live, "cannot be made again")):
        with pytest.raises(UsageError, match=cause):
            write(path, "new", LIVE)
        assert path.read_text() == "mine"
        write(path, "new", LIVE, force=True)
        assert path.read_text() == "new"
    empty.touch()  # as from mktemp
    write(empty, "new")
    assert empty.read_text() == "new"


def test_force_replaces_no_input_no_folder_and_no_json_of_the_users(tmp_path):
    source = tmp_path / "in.png"
    write(source, "pixels")
    os.link(source, tmp_path / "alias.png")
    (tmp_path / "t.csv.json").write_text('{"age": 31}')
    for name, cause in (("alias.png", "also an input"), (".", "a folder"), ("t.csv", "not mien's")):
        with pytest.raises(UsageError, match=cause):
            OutputFile(tmp_path / name, "picture", inputs=[source], force=True, recorded=True)


@posix_only
@with_and_without_a_record
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_a_replaced_output_keeps_its_mode_even_while_it_is_written(tmp_path, record, mode):
    write(path := tmp_path / "out.x", "one", record=record)
    files = [path, *tmp_path.glob("*.json")]
    for file in files:
        file.chmod(mode)
    with OutputFile(path, "picture").written(record) as partial:
        partial.write_text("two")
        assert partial.stat().st_mode & 0o777 == mode
    assert [file.stat().st_mode & 0o777 for file in files] == [mode] * len(files)
    (finished := tmp_path / "made elsewhere").write_text("three")
    OutputFile(path, "picture").publish(finished, record)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("three", mode)


def test_a_failure_leaves_the_earlier_output_and_nothing_else(tmp_path):
    write(tmp_path / "out", "one", record=RECORD)
    with pytest.raises(KeyboardInterrupt), OutputFile(tmp_path / "out", "picture").written(RECORD) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert names_in(tmp_path) == {"out", "out.json"} and (tmp_path / "out").read_text() == "one"


def test_a_file_that_appears_during_the_work_is_kept_and_so_is_the_work(tmp_path):
    path = tmp_path / "out.csv"
    with pytest.raises(OutputError, match=r"out\.new\.csv"), OutputFile(path, RESULTS).written(RECORD) as partial:
        partial.write_text("rows")
        path.write_text("mine")
    assert (path.read_text(), (tmp_path / "out.new.csv").read_text()) == ("mine", "rows")


@with_and_without_a_record
def test_an_output_that_excel_holds_open_is_kept_and_so_is_the_work(tmp_path, monkeypatch, record):
    path = tmp_path / "out.csv"
    write(path, "old", record=record)

    def as_on_windows(action):
        def act(*paths, **options):
            if path in paths:
                raise PermissionError(13, "The file is being used by another process")
            return action(*paths, **options)

        return act

    with monkeypatch.context() as patch:
        for name in ("unlink", "replace"):
            patch.setattr(Path, name, as_on_windows(getattr(Path, name)))
        with pytest.raises(OutputError, match=r"has it open; the new picture is in .*out\.new\.csv"):
            write(path, "new", record=record)
    assert (path.read_text(), (tmp_path / "out.new.csv").read_text()) == ("old", "new")
    write(path, "once it is closed", record=record)
    assert bool(read_record(tmp_path / "out.new.csv")) == bool(record)


@pytest.mark.parametrize(
    ("text", "keys", "kind"),
    [
        ("source,frame\n", {"output_bytes": 13}, RESULTS),
        ("source,face,time_seen\n", {"analyses": []}, SUMMARY),
        ("source,face,kind\n", {"analyses": []}, EVENTS),
    ],
)
def test_tables_that_the_first_release_recorded_are_miens_own(tmp_path, text, keys, kind):
    path = tmp_path / "out.csv"
    path.write_bytes(text.encode())
    (tmp_path / "out.csv.json").write_text(json.dumps(RECORD | keys))
    OutputFile(path, kind)
    with pytest.raises(UsageError, match=f"is mien's {kind}"):
        OutputFile(path, "page")
    os.utime(path, (0, path.stat().st_mtime + 60))
    with pytest.raises(UsageError, match="was changed"):
        OutputFile(path, kind)


def test_the_first_releases_live_recordings_and_elan_files_are_known(tmp_path):
    live, elan = tmp_path / "live.csv", tmp_path / "out-P01.eaf"
    live.write_text("rows")
    elan.write_text("tiers")
    (tmp_path / "live.csv.json").write_text(json.dumps(RECORD))
    (tmp_path / "out.eaf.json").write_text(json.dumps(RECORD | {"written": {elan.name: digest_of(elan)}}))
    with pytest.raises(UsageError, match="live recording"):
        OutputFile(live, RESULTS)
    OutputFile(elan, ELAN)
    elan.write_text("tiers, and my own")
    with pytest.raises(UsageError, match="was changed"):
        OutputFile(elan, ELAN)
