"""One rest for each participant, and the study table's column `rest`."""

import itertools
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from resting_faces import FROWNING, RESTING, SCHEMA, SMILING, automatic, recording

from mien.errors import DataError, UsageError
from mien.rest.calm import CalmFrames, PooledCalmFrames
from mien.series.studies import shared_rest
from mien.series.studies import study as study_module
from mien.series.studies.study import Study
from mien.tables.rests import rests_in_attrs
from mien.tables.writing import write_table

SLIGHT_SMILE = RESTING | {"AU12": 2.6}
NEWS = recording((8, RESTING), (2, SLIGHT_SMILE), noise=0.1)
JOKES = recording((8, SLIGHT_SMILE), (2, SMILING), noise=0.1, seed=1)  # they never stop smiling


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, own, baseline="auto"):
    """Save a table with its record, as `mien analyze NAME.mp4 --baseline ...` would."""
    source, path = f"{name}.mp4", Path(f"{name}.parquet")
    table = own.assign(source=source)
    table = automatic(table) if baseline == "auto" else table
    rests = rests_in_attrs(table.attrs).by_source.get(source, [])
    write_table(table, path)
    entry = {"source": source, "frames": len(own), "duration": own.time.max(), "rest": rests}
    record = {"mien": "0.3.0", "methods": "", "inputs": [entry], "schema": SCHEMA.to_json()}
    record |= {"settings": {"format": "mien", "baseline": baseline}, "output_bytes": path.stat().st_size}
    Path(f"{path}.json").write_text(json.dumps(record))
    return path


def scores(tables, baseline=None, warn=pytest.fail, **columns):
    """Return each recording's first person as a table, by the recording's stem."""
    study = Study(tables, baseline, warn, study=pd.DataFrame(columns) if columns else None)
    return {
        Path(one.source).stem: pd.DataFrame({name: one.people[0][name] for name in SCHEMA.columns})
        for one in study.recordings()
    }


def assert_same(found, expected, tolerance=0.01):
    np.testing.assert_allclose(found[list(SCHEMA.columns)], expected[list(SCHEMA.columns)], atol=tolerance)


def one_after_the_other(first, second, face=0):
    later = second.assign(frame=second.frame + len(first), time=second.time + len(first) / 10, face=face)
    whole = pd.concat([first, later], ignore_index=True)
    whole.attrs = first.attrs
    return whole


def test_two_recordings_read_as_they_would_in_one_video():
    tables = [save("news", NEWS), save("jokes", JOKES)]
    apart = scores(tables)
    assert apart["news"].AU12[80:].mean() - apart["jokes"].AU12[:80].mean() > 0.15  # the same smile
    shared = scores(tables, source=["news", "jokes"], participant=["P1", "p1"])
    assert_same(pd.concat([shared["news"], shared["jokes"]]), automatic(one_after_the_other(NEWS, JOKES)))
    assert shared["news"].AU12[80:].mean() == approx(shared["jokes"].AU12[:80].mean(), abs=0.01)


def test_different_participants_keep_exactly_what_their_tables_hold():
    tables = [save("news", NEWS), save("jokes", JOKES)]
    for name, found in scores(tables, source=["news", "jokes"], participant=["P1", "P2"]).items():
        assert_same(found, scores(tables)[name], 0)


@pytest.mark.parametrize("held", [1, 8])
def test_the_order_of_tables_and_of_rows_does_not_matter(held, monkeypatch):
    tables = {"news": NEWS, "jokes": JOKES, "maths": recording((5, FROWNING), (1, RESTING), seed=2)}
    paths = {name: save(name, table) for name, table in tables.items()}
    expected = scores(paths.values(), source=list(paths), participant="P1")
    monkeypatch.setattr(study_module, "_TABLES_HELD", held)
    for order in list(itertools.permutations(paths))[1::2]:
        found = scores([paths[name] for name in reversed(order)], source=order, participant="P1")
        assert tuple(found) == order
        for name in paths:
            assert_same(found[name], expected[name], 0)


def test_someone_who_came_back_under_another_id_has_one_rest():
    table = save("both", one_after_the_other(NEWS, JOKES, face=1))
    assert_same(scores(table, source=["both"], participant="P1")["both"], automatic(one_after_the_other(NEWS, JOKES)))


@pytest.mark.parametrize("has_record", [True, False])
def test_tables_with_no_automatic_rest_stay_as_they_are(has_record):
    tables = [save("news", NEWS, None), save("jokes", JOKES, None)]
    for table in () if has_record else tables:
        Path(f"{table}.json").unlink()
    found = scores(tables, source=["news", "jokes"], participant="P1")
    assert_same(pd.concat(found.values()), pd.concat([NEWS, JOKES]), 1e-6)
    asked = scores(tables, "auto", source=["news", "jokes"], participant="P1")
    assert_same(pd.concat(asked.values()), automatic(one_after_the_other(NEWS, JOKES)))


def test_a_table_that_cannot_share_the_rest_is_named():
    tables, said = [save("news", NEWS), save("jokes", JOKES, None)], []
    Path("jokes.parquet.json").unlink()
    found = scores(tables, warn=said.append, source=["news", "jokes"], participant="P1")
    assert_same(found["jokes"], JOKES, 1e-6)
    assert len(said) == 1 and "jokes.mp4: its table has no automatic rest on record" in said[0]


@pytest.mark.parametrize(("cell", "baseline"), [("None", "none"), ("0:2", (0, 2)), ("0,5 : 2", (0.5, 2))])
def test_rest_is_as_the_option(cell, baseline):
    table = save("news", NEWS)
    expected = scores(table, baseline)["news"]
    assert_same(scores(table, source=["news"], rest=cell)["news"], expected, 1e-3)
    assert_same(scores(table, baseline, source=["news"])["news"], expected, 1e-3)


def test_a_blank_rest_follows_the_participants_other_row():
    tables = [save("jokes", JOKES), save("news", NEWS)]
    found = scores(tables, source=["jokes", "news"], participant="P1", rest=[None, "0:5"])
    expected = scores(one_after_the_other(NEWS, JOKES), (0, 5))["clip"]
    assert_same(pd.concat([found["news"], found["jokes"]]), expected)


def test_a_file_at_rest_is_found_beside_the_study_table_and_analysed_once(monkeypatch):
    Path("plan/rests").mkdir(parents=True)
    Path("plan/rests/P1.jpg").touch()
    Path("plan/study.csv").write_text("source,participant,rest\nnews,P1,rests\\P1.jpg\njokes,P1,\n")
    asked = []
    at_rest = NEWS[list(SCHEMA.columns)][:50].median().to_dict()
    monkeypatch.setattr(shared_rest, "rest_in_file", lambda path, _: asked.append(path) or at_rest)
    _, jokes = Study([save("news", NEWS), save("jokes", JOKES)], None, pytest.fail, study="plan/study.csv").recordings()
    assert asked == [Path("plan/rests/P1.jpg")]
    expected = scores(one_after_the_other(NEWS, JOKES), (0, 5))["clip"]
    assert jokes.people[0]["AU12_intensity"] == approx(expected.AU12_intensity[100:].to_numpy(), abs=0.01)


def test_a_rest_that_was_not_seen_leaves_scores_empty_and_says_so():
    said = []
    found = scores(save("news", NEWS), warn=said.append, source=["news"], participant="P1", rest="50:60")["news"]
    assert found.AU12.isna().all() and found.yaw.notna().all()
    assert "P1 was not wholly seen in their rest, from 50 to 60 s" in said[0]


def test_rests_of_different_kinds_are_named():
    tables, said = [save("news", NEWS), save("jokes", JOKES)], []
    scores(tables, warn=said.append, source=["news", "jokes"], participant=["P1", "P2"], rest=["0:2", None])
    assert "news is scored against a given rest and jokes with the automatic baseline" in said[0]


@pytest.mark.parametrize(
    ("made_with", "cell", "error", "cause"),
    [
        ([0, 1], "0:2", UsageError, "must not be applied twice"),
        ("auto", "5:2", DataError, "row 1: rest is '5:2'"),
        ("auto", "lost.jpg", DataError, "there is no file 'lost.jpg'"),
    ],
)
def test_a_rest_that_cannot_be_used_is_refused(made_with, cell, error, cause):
    with pytest.raises(error, match=cause):
        scores(save("news", NEWS, made_with), source=["news"], rest=cell)


def test_long_recordings_are_pooled_by_their_length_in_any_order():
    rng, recordings = np.random.default_rng(0), []
    for samples, level in (30_000, -2.0), (500, -2.5), (9000, -2.2):
        recordings.append(calm := CalmFrames(2))
        calm.add(np.arange(samples) / 10, rng.normal(level, 0.3, (samples, 2)))

    def pooled(order):
        pool = PooledCalmFrames(2)
        for calm in order:
            pool.add(calm)
        return tuple(pool.rest())

    (rest,) = set(map(pooled, itertools.permutations(recordings)))
    assert rest == approx((-2.27, -2.27), abs=0.03)  # the lower quartile of all 39,500
    assert pooled(recordings[:1]) == tuple(recordings[0].rest())


def test_each_table_is_read_once_and_memory_does_not_grow_with_the_participants(monkeypatch):
    long = recording((100, RESTING))
    tables = [save(f"{task}{number}", long) for task in "ab" for number in range(10)]
    rows = pd.DataFrame({"source": [table.stem for table in tables], "participant": list(range(10)) * 2})
    read, read_pieces = [], study_module.read_pieces
    monkeypatch.setattr(study_module, "read_pieces", lambda path, **_: read.append(path) or read_pieces(path))
    tracemalloc.start()
    held = [tracemalloc.get_traced_memory()[0] for _ in Study(tables, study=rows).recordings()]
    tracemalloc.stop()
    assert sorted(read) == sorted(tables)
    assert held[-2] - held[2] < 2 * long.memory_usage().sum()
