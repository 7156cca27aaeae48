"""Tables are built from a schema, and whatever reads one gets that schema back."""

import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from results_tables import SCHEMA, absent, apply_baseline, at_rest, during, mouth_hidden, showing

from mien import find_events, read_table, smooth, summarize
from mien.facs import EXPRESSIONS
from mien.results.schema import Output, Schema, action_unit, expression
from mien.tables.building import TableBuilder
from mien.tables.columns import as_attrs, schema_of
from mien.tables.reading import to_pandas
from mien.tables.writing import write_table

PALLOR = Output("pallor", "level", seen_by=("confidence_nose",), smoothing_seconds=0.1, baseline="difference")
WIDER = Schema((*SCHEMA.outputs, action_unit("yawn"), PALLOR))


def result(frame, count, **values):
    row = dict.fromkeys(WIDER.columns, 0.0) | {"neutral": 1} | values
    faces = SimpleNamespace(ids=np.arange(count), values=np.array([list(row.values())] * count, np.float32))
    faces.expressions = ["neutral"] * count
    return SimpleNamespace(source='a "b".mp4', frame=frame, time=frame / 30, faces=faces)


def wider():
    table = at_rest().assign(yawn=0.0, yawn_confidence=1.0, pallor=0.25)
    table.attrs = as_attrs(WIDER)
    return during(table, 2, 4, yawn=0.9, pallor=0.75)


def test_results_become_a_row_for_each_face_and_for_each_frame_with_none():
    builder = TableBuilder(WIDER)
    builder.add(result(0, 2, AU12=0.49999, yaw=-1.236, pallor=np.nan))
    builder.add(result(1, 0))
    builder.add_unreadable("b.mp4")
    assert len(builder) == 4
    table = builder.take()
    assert table.select(["source", "frame", "time", "face", "status", "expression", "AU12", "yaw"]).to_pydict() == {
        "source": ['a "b".mp4'] * 3 + ["b.mp4"],
        "frame": [0, 0, 1, None],
        "time": [0, 0, 0.033333, None],
        "face": [0, 1, None, None],
        "status": ["ok", "ok", "no_face", "unreadable"],
        "expression": ["neutral", "neutral", None, None],
        "AU12": [approx(0.4999)] * 2 + [None] * 2,
        "yaw": [approx(-1.24)] * 2 + [None] * 2,
    }
    assert table["pallor"].null_count == 4
    assert builder.take().equals(table[:0])
    assert schema_of(to_pandas(table)) == WIDER.with_loudness()


def test_building_and_writing_a_table_imports_no_pandas():
    script = (
        "import io, sys; from mien.results.schema import *; from mien.tables import building, writing;"
        "b = building.TableBuilder(Schema((expression('ab'), VISIBILITY))); b.add_unreadable('a');"
        "writing.TableWriter(io.BytesIO()).write(b.take()); sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_schema_comes_back_from_parquet_and_from_a_record(tmp_path):
    write_table(wider(), tmp_path / "ours.parquet")
    wider().to_parquet(tmp_path / "pandas.parquet")
    write_table(wider(), tmp_path / "t.csv")
    record = {"mien": "", "methods": "", "inputs": [], "schema": WIDER.to_json()}
    (tmp_path / "t.csv.json").write_text(json.dumps(record))
    for name in "ours.parquet", "pandas.parquet", "t.csv":
        assert schema_of(read_table(tmp_path / name)) == WIDER


def test_a_new_level_and_a_new_action_need_only_their_declaration():
    table = wider()
    assert find_events(table).query("name == 'yawn'")[["onset", "offset"]].to_numpy().tolist() == [[2, 4]]
    row = summarize(during(table.copy(), 8, 10, confidence_nose=0.1)).iloc[0]
    assert list(row[["pallor_mean", "pallor_time_visible", "yawn_share", "yawn_count"]]) == approx([0.375, 8, 0.2, 1])
    assert 0.3 < smooth(table).pallor[59] < 0.5
    assert list(apply_baseline(table, (0, 1)).pallor[[0, 90]]) == approx([0, 0.5])


def test_columns_that_were_dropped_leave_the_schema():
    found = schema_of(wider().drop(columns=["pallor", "AU12_intensity"]))
    assert "pallor" not in found.by_name
    assert found.by_name["AU12"] == action_unit("AU12", sided=True)


def test_a_table_with_no_schema_shows_it_in_any_order():
    table = at_rest()
    assert schema_of(table) == SCHEMA
    assert set(schema_of(table[sorted(table)]).columns) == set(SCHEMA.columns)


@pytest.mark.parametrize("rating", [4, 0, 0.01, np.linspace(0, 1, 300)])
def test_the_classes_are_the_columns_that_sum_to_one(rating, tmp_path):
    table = at_rest().rename(columns={"disgust": "contempt"})
    table.insert(list(table).index("fear") + 1, "rating", rating)
    table.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    saved = read_table(tmp_path / "t.csv")
    assert set(schema_of(saved).classes) == set(EXPRESSIONS) ^ {"disgust", "contempt"}
    assert list(saved.rating) == approx(list(table.rating))
    assert "rating_mean" not in summarize(saved)
    assert "rating" not in schema_of(absent(table, 0, 10)).classes


def test_a_class_that_a_covered_face_does_not_settle_is_not_named():
    table = mouth_hidden(showing(at_rest(), 2, 8, "happiness", 0.6), 4, 5)
    outputs = [expression(EXPRESSIONS, 0.8) if one.name == "expression" else one for one in SCHEMA.outputs]
    table.attrs = as_attrs(replace(SCHEMA, outputs=tuple(outputs)))
    smiles = find_events(table).query("name == 'happiness'")
    assert smiles[["onset", "offset", "complete"]].to_numpy().tolist() == [[2, 4, False], [5, 8, False]]
    assert pd.isna(apply_baseline(table, (0, 1)).expression[130])
    assert summarize(table).expression_time_visible[0] == approx(9)


def test_a_class_that_wavers_about_its_threshold_under_a_cover_is_one_event_or_none():
    outputs = [expression(EXPRESSIONS, 0.8) if one.name == "expression" else one for one in SCHEMA.outputs]

    def smiles(usual, moment):
        table = showing(at_rest(), 2, 8, "happiness", usual)
        for start in (3, 4, 5):
            table = showing(table, start, start + 0.1, "happiness", moment)
        table = mouth_hidden(table, 2, 8)
        table.attrs = as_attrs(replace(SCHEMA, outputs=tuple(outputs)))
        return find_events(table).query("name == 'happiness'")[["onset", "offset"]].to_numpy().tolist()

    assert smiles(usual=0.9, moment=0.7) == [[2, 8]]
    assert smiles(usual=0.7, moment=0.9) == []
