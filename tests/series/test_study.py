"""Saved tables as one study: each video once, no two taken for one, and none lost in silence."""

import io
import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from commands import mien
from pytest import approx
from results_tables import absent, at_rest, during, together

from mien import find_events, summarize
from mien.series.rules import Rules
from mien.series.studies import study
from mien.series.studies.study import Study
from mien.series.summary import Summary
from mien.tables.reading import read_pieces
from mien.tables.writing import write_table


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save(tmp_path):
    def save(name, source, video=None, smile=0.9, **settings):
        """A table of two seconds with its record, as if made of `video`."""
        table = tmp_path / name
        table.parent.mkdir(parents=True, exist_ok=True)
        write_table(during(at_rest(2, source=source), 0, 2, AU12=smile), table)
        known = {"source": source, "path": str(tmp_path / (video or source)), "frames": 60, "duration": 59 / 30}
        record = {"mien": "0.1.0", "methods": "", "inputs": [known], "settings": {"format": "mien", **settings}}
        table.with_name(f"{table.name}.json").write_text(json.dumps(record | {"output_bytes": table.stat().st_size}))
        return table

    return save


def summary(*arguments):
    status, output, errors = mien("summary", *arguments)
    return status, pd.read_csv(io.StringIO(output)) if output else None, errors


def test_python_takes_a_path_a_folder_or_a_list(save):
    table = save("r/a.csv", "a.mp4")
    assert [summarize(name).AU12_share[0] for name in ("r/a.csv", table.parent, [table])] == [1, 1, 1]
    assert "AU12" in set(find_events("r/a.csv").name)


def test_a_table_made_inside_one_participants_folder_is_not_anothers(save):
    save("t.csv", "task.mp4", "study/P01/task.mp4")
    trials = pd.DataFrame({"source": ["P01/task.mp4", "P02/task.mp4"], "start": 0, "end": 1})
    with pytest.warns(UserWarning, match="P02/task.mp4"):
        assert list(summarize("t.csv", trials).AU12_share) == approx([1, float("nan")], nan_ok=True)


def test_folders_further_up_tell_two_names_apart(save):
    save("t.csv", "day1/task.mp4", "P02/day1/task.mp4")
    trials = pd.DataFrame({"source": ["P01/day1/task", "P02/day1/task", "task"], "start": 0, "end": 1})
    with pytest.warns(UserWarning, match="P01/day1/task"):
        assert list(summarize("t.csv", trials).time_seen.notna()) == [False, True, True]


def test_two_videos_of_one_name_are_two(save):
    save("r/1.csv", "task.mp4", "P01/task.mp4")
    save("r/2.csv", "task.mp4", "P02/task.mp4", smile=0.1)
    assert summarize("r")[["source", "AU12_share"]].to_numpy().tolist() == [["P01/task.mp4", 1], ["P02/task.mp4", 0]]
    assert summarize("r", pd.DataFrame({"source": ["P02/task"], "start": 0, "end": 1})).AU12_share[0] == 0


def test_one_video_under_two_names_is_counted_once(save, tmp_path):
    save("r/1.csv", "study/P01.mp4")
    save("r/2.csv", str(tmp_path / "study/P01.mp4"))
    status, rows, errors = summary("r")
    assert (status, list(rows.source), "counted once" in errors) == (0, ["study/P01.mp4"], True)
    save("r/2.csv", "P01.mp4", "study/P01.mp4", area=[0, 0, 9, 9])
    assert "not made alike" in summary("r")[2]


@pytest.mark.parametrize("setting", [{"baseline": [0, 1]}, {"mirrored": True}])
def test_tables_that_were_not_made_alike_are_not_pooled(save, setting):
    save("r/a.csv", "a.mp4")
    save("r/b.csv", "b.mp4", **setting)
    status, rows, errors = summary("r")
    assert (status, rows) == (1, None)
    assert f"b.csv was made with --{next(iter(setting))} and" in errors


@pytest.mark.parametrize(
    ("name", "damaged", "has_record", "cause"),
    [
        ("b.csv", lambda data: data.decode().encode("cp1252"), False, "not UTF-8"),
        ("b.csv", lambda data: data.decode().encode("utf-16"), False, "not UTF-8"),
        ("b.csv", lambda data: data[:-40], False, "cut short"),
        ("b.csv", lambda data: b"".join(data.splitlines(True)[:30]), True, "cut short"),
        ("b.csv", lambda data: data[:-2], True, "cut short"),
        ("b.parquet", lambda data: data[:-40], False, "cut short"),
    ],
)
def test_a_damaged_table_in_a_folder_is_named(save, name, damaged, has_record, cause):
    save("r/a.csv", "a.mp4")
    table = save(f"r/{name}", "é.mp4")
    table.write_bytes(damaged(table.read_bytes()))
    if not has_record:
        table.with_name(f"{name}.json").unlink()
    status, rows, errors = summary("r")
    assert (status, list(rows.source), name in errors, cause in errors) == (1, ["a.mp4"], True, True)


def test_rows_that_a_user_removed_are_no_damage(save):
    table = save("a.csv", "a.mp4")
    pd.read_csv(table)[:30].to_csv(table, index=False)
    assert summarize(table).time_seen[0] == approx(1)


def test_a_baseline_outside_the_video_is_named(save):
    save("a.csv", "a.mp4")
    status, _, errors = summary("a.csv", "--baseline=-0.5:0")
    assert (status, "clock starts at 0" in errors) == (2, True)
    assert "no frame from 500 to 900 s" in summary("a.csv", "--baseline=500:900")[2]


@pytest.mark.parametrize(("command", "name"), [("events", "o.csv"), ("events", "o.eaf"), ("summary", "o.parquet")])
def test_a_users_file_is_replaced_only_by_force_and_our_own_freely(save, tmp_path, command, name):
    save("a.csv", "a.mp4")
    (tmp_path / name).write_text("mine")
    assert (mien(command, "a.csv", "-o", name)[0], (tmp_path / name).read_text()) == (2, "mine")
    assert [mien(command, "a.csv", "-o", name, *force)[0] for force in (["--force"], [])] == [0, 0]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("baseline", [None, (8, 9)])
def test_a_table_that_is_read_in_pieces_gives_what_it_gives_whole(name, baseline, monkeypatch):
    first = absent(during(at_rest(), 4, 6, AU12=0.9), 0, 3)
    table = together(first, during(at_rest(face=1), 5, 9, AU04=0.8)[150:], at_rest(1, source="z.mp4"))
    table = table.rename(columns={"fear": "contempt"})  # which the first piece, with no face, cannot show
    write_table(table.assign(rating=np.where(table.frame > 100, 3, np.nan)), name)
    whole = Summary(Rules()).of(Study(table, baseline, print))
    monkeypatch.setattr(study, "read_pieces", partial(read_pieces, rows=70))
    pd.testing.assert_frame_equal(Summary(Rules()).of(Study(name, baseline, print)), whole)
    assert whole.contempt_mean[0] == approx(0.02)
