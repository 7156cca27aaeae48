import datetime
import random

import pandas as pd
import pytest
from openpyxl import Workbook
from pytest import approx
from results_tables import at_rest, together

from mien import summarize
from mien.errors import DataError
from mien.series.studies.trials import read_trials


def read(tmp_path, text):
    (tmp_path / "trials.csv").write_text(text, encoding="utf-8", newline="")
    trials, own = read_trials(tmp_path / "trials.csv")
    return [trial[2:6] for trial in trials], own.to_dict("list")


def test_a_workbook_is_read_from_the_sheet_that_holds_the_trials(tmp_path):
    book = Workbook()
    book.active.append(["Notes on the pilot"])
    sheet = book.create_sheet()
    for row in (
        ["Pilot"],
        [],
        ["video", "start", "end", "id", "item"],
        [1, 0.1 + 0.2, datetime.time(0, 1, 30), "007", 4],
    ):
        sheet.append(row)
    book.save(tmp_path / "trials.xlsx")
    (trial,), own = read_trials(tmp_path / "trials.xlsx")
    assert (trial.origin[-5:], *trial[2:6]) == ("row 4", "1", 0.3, 90, None)
    assert own.to_dict("list") == {"id": ["007"], "item": [4]}
    (tmp_path / "text.xlsx").write_text("source,start,end")
    with pytest.raises(DataError, match="no workbook"):
        read_trials(tmp_path / "text.xlsx")


@pytest.mark.parametrize(
    "text",
    [
        '"","source","start","end","face","rating"\n"1","a b",1,2,NA,3.5\n"2","a b",2,3,0,NA\n',
        '"source" "start" "end" "face" "rating"\n"1" "a b" 1 2 NA 3.5\n"2" "a b" 2 3 0 NA\n',
        "source\tstart\tend\tface\trating\n1\ta b\t1\t2\tNA\t3.5\n2\ta b\t2\t3\t0\tNA\n",
        "source;start;end;face;rating\na b;1;2;;3,5\na b;2;3;0;\n",
        "source,start_ms,End (ms),face,rating\na b,1000,2000,,3.5\na b,2000,3000,0,\n",
    ],
)
def test_trials_from_r_with_decimal_commas_or_in_named_milliseconds(tmp_path, text):
    trials, own = read(tmp_path, text)
    assert trials == [("a b", 1, 2, None), ("a b", 2, 3, 0)]
    assert own["rating"] == approx([3.5, float("nan")], nan_ok=True)


def test_ids_that_look_like_numbers_stay_as_they_were_typed(tmp_path):
    _, own = read(tmp_path, 'source,start,end,item,id,units\na,1,2,1.1,01,"6,12"\na,1,2,1.10,2,"1,2"\n')
    assert own == {"item": ["1.1", "1.10"], "id": ["01", "2"], "units": ["6,12", "1,2"]}


@pytest.mark.parametrize("seed", range(30))
def test_however_trials_are_saved_they_are_the_same(tmp_path, seed):
    rng = random.Random(seed)
    starts = [rng.randrange(4000) / 4 + 0.25 for _ in range(rng.randint(1, 6))]
    table = pd.DataFrame({"source": rng.choice(["P 01.mp4", "é/얼굴", "7"]), "start": starts})
    table = table.assign(end=table.start + 1.5, note=rng.choice(['a "b"', "x;y,z", "=1"]), rating=table.start / 2)
    separator = rng.choice(",;\t")
    names = {"source": rng.choice(["Source", "video"]), "start": rng.choice(["START", "onset", "start (s)"])}
    text = (
        table[rng.sample(list(table), 5)]
        .rename(columns=names)
        .to_csv(
            index=rng.random() < 0.5,
            sep=separator,
            decimal="." if separator == "," else rng.choice(".,"),
            quoting=rng.choice([0, 1]),
            lineterminator=rng.choice(["\n", "\r\n"]),
        )
    )
    above = rng.choice(["", "\ufeff", "Each source with its start and end\n\n"])
    trials, own = read(tmp_path, above + text + rng.choice(["", "\n", separator * 4]))
    assert trials == [(row.source, row.start, row.end, None) for row in table.itertuples()]
    assert own == table[["note", "rating"]].to_dict("list")


@pytest.mark.parametrize(
    ("trials", "cause"),
    [
        ({"start": [0, 4000], "end": [2000, 6000]}, "milliseconds"),
        ({"start": [0], "end": [5000]}, "milliseconds"),
        ({"start": 0, "end": 2, "face": [0, 1, 2, 3]}, "numbers your stimuli"),
        ({"start": 0, "end": 2, "source": ["P01/clip.mp4", "P02/clip.mp4"]}, "both fit clip.mp4"),
    ],
)
def test_trials_that_cannot_mean_this_video_are_refused(trials, cause):
    with pytest.raises(DataError, match=cause):
        summarize(at_rest(), pd.DataFrame({"source": "clip.mp4"} | trials))


def test_a_trial_past_the_end_is_named_and_has_only_what_is_inside():
    with pytest.warns(UserWarning, match="row 2: runs from 8 to 14 s, but the results of clip.mp4 run from 0 to 10"):
        summary = summarize(at_rest(), pd.DataFrame({"source": "clip", "start": [0, 8, 20], "end": [2, 14, 22]}))
    assert list(summary.time_seen) == approx([2, 2, float("nan")], nan_ok=True)


def test_a_partner_who_was_never_found_has_an_empty_row():
    trials = pd.DataFrame({"source": ["clip", "clip", "z", "z"], "start": 0, "end": 2, "face": [0, 1, 0, 1]})
    with pytest.warns(UserWarning, match="row 4: face is 1, but nobody in z has that id"):
        summary = summarize(together(at_rest(), at_rest(face=1), at_rest(source="z.mp4")), trials)
    assert list(summary.time_seen) == approx([2, 2, 2, 0])


@pytest.mark.parametrize("start", ["1,250.5", "1.250,5", "1\N{NO-BREAK SPACE}250,5", "1250.500", "20:50,5"])
def test_thousands_are_read_where_they_can_be_nothing_else(tmp_path, start):
    assert read(tmp_path, f"source;start;end\na;{start};1 300\nb;1.25;2\n")[0] == [
        ("a", 1250.5, 1300, None),
        ("b", 1.25, 2, None),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "source;start_ms;end_ms\na;2.500;4.000\n",
        "source,start_ms,end_ms\na,2.500,4.000\n",
        "source;start;end\na;2.500;4.000\na;0,5;2\n",
    ],
)
def test_a_point_that_may_mark_thousands_is_not_guessed_at(tmp_path, text):
    with pytest.raises(DataError, match=r"row 2: start 2\.500 may or may not be in thousands.*write 2500"):
        read(tmp_path, text)


def test_other_times_show_that_a_point_is_decimal(tmp_path):
    assert read(tmp_path, "source;start_ms;end_ms\na;2.500;4000.25\n")[0] == [("a", 0.0025, 4.00025, None)]
    assert read(tmp_path, "source;start;end\na;2.500;4.000\n")[0] == [("a", 2.5, 4, None)]


@pytest.mark.parametrize("times", ["1,250.5;1,300", "1.250,5;1.300", "1250\N{FULLWIDTH FULL STOP}5;1300"])
def test_one_time_with_both_marks_shows_what_they_mean_in_the_others(tmp_path, times):
    assert read(tmp_path, f"source;start;end\na;{times}\n")[0] == [("a", 1250.5, 1300, None)]


def workbook(**sheets):
    """Each sheet has the header of a table of trials, and then these rows."""
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in (["source", "start", "end", "condition"], *rows):
            sheet.append(row)
    return book


def read_workbook(tmp_path, book):
    book.save(tmp_path / "trials.xlsx")
    trials, own = read_trials(tmp_path / "trials.xlsx")
    return [(*trial[2:5], condition) for trial, condition in zip(trials, own.condition, strict=True)]


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    book = workbook(trials=[["a", 1, 2, "joke"], [None, 3, 4, None], [None, 5, 6, "control"]])
    book["trials"].merge_cells("A2:A4")
    book["trials"].merge_cells("D2:D3")
    assert read_workbook(tmp_path, book) == [("a", 1, 2, "joke"), ("a", 3, 4, "joke"), ("a", 5, 6, "control")]


def test_a_hidden_sheet_is_passed_over_and_two_visible_ones_are_named(tmp_path):
    book = workbook(pilot=[["old", 1, 2, "x"]], study=[["new", 3, 4, "y"]])
    with pytest.raises(DataError, match="the sheets 'pilot' and 'study' each hold such a table"):
        read_workbook(tmp_path, book)
    book.active = 1
    book["pilot"].sheet_state = "hidden"
    assert read_workbook(tmp_path, book) == [("new", 3, 4, "y")]


@pytest.mark.parametrize(
    ("stored", "shown_as", "seconds"),
    [
        (datetime.time(0, 25), "h:mm", 25),  # typed as 0:25
        (datetime.time(12, 5), "hh:mm", 725),
        (datetime.timedelta(hours=25, minutes=30), "[h]:mm", 1530),
        (datetime.time(0, 25), "h:mm:ss", 1500),  # typed as 0:25:00
        (datetime.time(0, 25), "mm:ss", 1500),
        (datetime.time(0, 0, 31, 500_000), "mm:ss.0", 31.5),  # typed as 0:31.5
    ],
)
def test_a_time_in_a_workbook_is_what_its_cell_shows(tmp_path, stored, shown_as, seconds):
    book = workbook(trials=[["a", 0, stored, "x"]])
    book["trials"]["C2"].number_format = shown_as
    assert read_workbook(tmp_path, book) == [("a", 0, seconds, "x")]
