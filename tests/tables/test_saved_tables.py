"""Writing tables, reading them back, and the commands that start from them."""

import json
import random

import pandas as pd
import pytest
from commands import mien
from pytest import approx
from results_tables import SCHEMA, absent, at_rest, during

from mien import read_table
from mien.errors import DataError
from mien.outputs import RESULTS, OutputFile
from mien.tables import reading
from mien.tables.reading import read_pieces
from mien.tables.writing import write_table


@pytest.fixture
def table():
    return absent(during(at_rest(4, source="données/얼굴 1.mp4"), 1, 2, AU12=0.9), 3, 3.5)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one, other, check_dtype=False, atol=1e-6)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("source", ["données/얼굴 1.mp4", "=1+1.mp4", 'a,"b"\nc.mp4'])
def test_a_table_is_read_back_as_it_was(table, tmp_path, name, source):
    write_table(table.assign(source=source), tmp_path / name)
    assert_same(read_table(tmp_path / name), table.assign(source=source))


@pytest.mark.parametrize("rows", [0, 120])
@pytest.mark.parametrize("source", ["données/얼굴 1.mp4", "=1+1.mp4", "./a.mp4", 'a,"b"\nc.mp4', ""])
def test_an_unchanged_table_is_read_quickly_and_as_any_other(table, tmp_path, monkeypatch, source, rows):
    path, record = tmp_path / "t.csv", {"mien": "", "methods": "", "inputs": [], "schema": SCHEMA.to_json()}
    write_table(table.assign(source=source)[:rows], path)
    careful = read_table(path)
    with OutputFile(path, RESULTS, force=True).written(record) as partial:
        partial.write_bytes(path.read_bytes())
    with monkeypatch.context() as patch:
        patch.delattr(reading, "edited_pieces")
        quick, pieces = read_table(path), list(read_pieces(path, rows=50))
    assert list(map(len, pieces)) == ([50, 50, 20] if rows else [0])
    for one in quick, pd.concat(pieces, ignore_index=True):
        pd.testing.assert_frame_equal(one, careful, check_exact=True, check_dtype=bool(rows))
    # An edit that keeps the size is still an edit.
    path.write_bytes(path.read_bytes().replace(b",0.9,", b",bad,", 1))
    if rows:
        with pytest.raises(DataError, match="row 29: time is 'bad'"):
            read_table(path)


def test_text_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    own = ["=1+1", "+cmd", "-1.5", "@x", "-", "plain"]
    write_table(pd.DataFrame({"source": "=a.jpg", "=own": own}), tmp_path / "t.csv")
    saved = pd.read_csv(tmp_path / "t.csv")
    assert set(saved.source) == {"./=a.jpg"}
    assert list(saved["'=own"]) == ["'=1+1", "'+cmd", "-1.5", "'@x", "-", "plain"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda table: "\ufeff" + table.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
        lambda table: "Results\n\n" + table.to_csv(index=False, sep="\t") + "\t\t\n",
        lambda table: table.to_csv(na_rep="NA", quoting=1),  # R's write.csv
        lambda table: table[sorted(table)].rename(columns=str.upper).to_csv(index=False),
    ],
)
def test_a_table_that_another_program_saved_gives_the_same(table, tmp_path, saved):
    (tmp_path / "t.csv").write_text(saved(table), encoding="utf-8", newline="")
    assert_same(read_table(tmp_path / "t.csv")[list(table)], table)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"a,b\n1,2\n", "no column 'source'"),
        ("t.csv", b"", "not a table from"),
        ("t.csv", b"frame, timestamp, confidence, success\n", "OpenFace"),
        ("t.mp4", b"\0\0\0\xff\xfe", "not a table from"),
        ("t.parquet", b"text", "not a Parquet file"),
    ],
)
def test_a_table_that_is_not_ours_gets_one_line(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    status, _, message = mien("events", tmp_path / name)
    assert (status, message.count("\n")) == (1, 1)
    assert cause in message
    assert name in message


def test_a_cell_that_is_no_number_is_named(table, tmp_path):
    table.astype({"AU12": object}).replace({"AU12": {0.9: "high"}}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(DataError, match="row 32: AU12 is 'high'"):
        read_table(tmp_path / "t.csv")


def test_the_commands_take_a_folder_and_one_bad_table_stops_nothing(table, tmp_path):
    folder = tmp_path / "results"
    (folder / "deep").mkdir(parents=True)
    write_table(table, folder / "a.csv")
    write_table(table.assign(source="b.mp4"), folder / "deep" / "b.parquet")
    (folder / "trials.csv").write_text("source,start,end,note\nb,0.5,2.5,=A1\n")
    assert mien("events", folder, "-o", folder / "events.csv")[0] == 0
    assert list(pd.read_csv(folder / "events.csv").query("name == 'AU12'").onset) == [1, 1]
    assert "blinks" in json.loads((folder / "events.csv.json").read_text())["methods"]
    assert mien("events", folder, "-o", tmp_path / "e.eaf")[0] == 0
    assert {path.name for path in tmp_path.glob("*.eaf")} == {"e-b.eaf", "e-données-얼굴 1.eaf"}
    status, _, _ = mien(
        "summary", folder, tmp_path / "gone.csv", "--trials", folder / "trials.csv", "-o", tmp_path / "s.csv"
    )
    (row,) = pd.read_csv(tmp_path / "s.csv").itertuples()
    assert (status, row.source, row.note, row.AU12_share) == (1, "b.mp4", "'=A1", approx(0.5))


@pytest.mark.parametrize("output", ["t.csv", "trials.csv", "s.docx"])
def test_an_output_that_is_an_input_or_no_table_is_refused(table, tmp_path, output):
    write_table(table, tmp_path / "t.csv")
    (tmp_path / "trials.csv").write_text("source,start,end\n얼굴 1,0,1\n", encoding="utf-8")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert mien("summary", tmp_path / "t.csv", "--trials", tmp_path / "trials.csv", "-o", tmp_path / output)[0] == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_elan_file_that_somebody_has_annotated_is_not_overwritten(table, tmp_path):
    write_table(table, tmp_path / "t.csv")
    command = ["events", tmp_path / "t.csv", "-o", tmp_path / "t.eaf"]
    assert [mien(*command)[0], mien(*command)[0]] == [0, 0]
    annotated = (tmp_path / "t.eaf").read_bytes().replace(b">AU12<", b">polite smile<")
    (tmp_path / "t.eaf").write_bytes(annotated)
    assert (mien(*command)[0], (tmp_path / "t.eaf").read_bytes()) == (2, annotated)


def test_stills_have_no_events(table, tmp_path):
    write_table(table[:1].assign(time=float("nan")), tmp_path / "t.csv")
    status, _, message = mien("events", tmp_path / "t.csv")
    assert (status, "stills have no time" in message) == (1, True)


def as_r_writes(table, separator):
    """`write.table`: text in quotes, NA, and row numbers that have no name in the header."""
    cells = table.astype(object).map(lambda x: "NA" if pd.isna(x) else f'"{x}"' if isinstance(x, str) else str(x))
    rows = [[f'"{name}"' for name in table], *([f'"{n}"', *row] for n, row in enumerate(cells.to_numpy(), 1))]
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_a_table_that_r_wrote_back_gives_the_same(table, tmp_path, separator):
    (tmp_path / "t.txt").write_text(as_r_writes(table, separator), encoding="utf-8")
    assert_same(read_table(tmp_path / "t.txt"), table)


@pytest.mark.parametrize("seed", range(8))
def test_however_a_table_is_saved_it_gives_the_same(table, tmp_path, seed):
    rng = random.Random(seed)
    table = table.assign(AU04=[round(rng.random(), 4) for _ in table.index], rating=rng.choice([3.5, "good, mostly"]))
    separator = rng.choice(",;\t")
    spelt = table[rng.sample(list(table), table.shape[1])].rename(columns=rng.choice([str, str.upper, str.lower]))
    text = spelt.to_csv(
        index=rng.random() < 0.5,
        sep=separator,
        decimal="." if separator == "," else rng.choice(".,"),
        na_rep=rng.choice(["", "NA", "NaN", "#N/A"]),
        quoting=rng.choice([0, 1]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    text = rng.choice(["", "\ufeff", "Pilot\n\n"]) + rng.choice([text, text.rstrip("\r\n"), text + "\n\n"])
    (tmp_path / "t.csv").write_text(text, encoding="utf-8", newline="")
    assert_same(read_table(tmp_path / "t.csv").rename(columns={"RATING": "rating"})[list(table)], table)


def test_a_table_that_was_saved_as_a_workbook_gives_the_same(table, tmp_path):
    table.assign(participant="007").to_excel(tmp_path / "t.xlsx", index=False)
    assert_same(read_table(tmp_path / "t.xlsx"), table.assign(participant="007"))


def test_marks_for_thousands_do_not_shrink_frames_or_times(table, tmp_path):
    late = table.assign(frame=table.frame + 1000, time=table.time + 1200)
    typed = late.assign(frame=late.frame.map("{:,}".format), time=late.time.map("{:,.6f}".format))
    text = typed.to_csv(index=False, sep=";").translate(str.maketrans(",.", ".,")).replace(",mp4", ".mp4")
    (tmp_path / "t.csv").write_text(text, encoding="utf-8", newline="")
    assert_same(read_table(tmp_path / "t.csv"), late)
