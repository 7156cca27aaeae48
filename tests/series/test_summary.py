import numpy as np
import pandas as pd
import pytest
from pytest import approx
from results_tables import absent, at_rest, during, mouth_hidden, showing, together

from mien import summarize
from mien.errors import DataError


@pytest.fixture
def minute():
    """Seen for 50 s, 10 of them with the mouth hidden; smiling for 10; five blinks."""
    table = showing(during(at_rest(60, source="study/P01.mp4"), 5, 15, AU12=0.9), 5, 15, "happiness")
    for start in range(20, 25):
        during(table, start, start + 0.2, AU43=0.9)
    return absent(mouth_hidden(table, 30, 40), 45, 55)


def trials_file(tmp_path, text):
    (tmp_path / "trials.csv").write_text(text, encoding="utf-8")
    return tmp_path / "trials.csv"


def test_means_and_rates_are_over_the_visible_time(minute):
    (row,) = summarize(minute).to_dict("records")
    expected = {
        "duration": 60,
        "time_seen": 50,
        "time_hidden_mouth": 10,
        "time_hidden_nose": 0,
        "AU12_time_visible": 40,
        "AU12_mean": (10 * 0.9 + 30 * 0.02) / 40,
        "AU12_intensity_mean": 10 * 1.8 / 40,
        "AU12_share": 0.25,
        "AU12_count": 1,
        "AU12_per_minute": 1.5,
        "happiness_share": 0.2,
        "blink_count": 5,
        "blink_per_minute": 6,
    }
    assert {name: row[name] for name in expected} == approx(expected, abs=1e-3)


def test_frames_count_by_how_long_they_last():
    table = during(at_rest(10), 5, 10, AU12=0.9)
    slow_while_smiling = table[(table.time < 5) | (table.frame % 2 == 0)].assign(frame=range(225))
    assert summarize(slow_while_smiling).AU12_share[0] == approx(0.5, abs=0.005)


def test_each_person_has_a_row_and_so_has_a_video_with_nobody():
    summary = summarize(together(at_rest(), at_rest(5, face=1), absent(at_rest(source="empty.mp4"), 0, 10)))
    assert list(summary.face) == [0, 1, pd.NA]
    assert list(summary.time_seen) == approx([10, 5, 0])
    assert summary.iloc[2][["AU12_mean", "blink_count"]].isna().all()
    assert list(summarize(absent(at_rest(), 0, 10))) == list(summary)


def test_a_row_for_each_trial_with_the_users_columns(minute):
    times = {"start": [10, 31, 0, 46], "end": [20, 39, 10, 50]}
    summary = summarize(minute, pd.DataFrame({"source": "P01", **times, "item": [4, 3, 2, 1], "duration": "long"}))
    assert list(summary)[:7] == ["source", "face", "start", "end", "item", "trial_duration", "duration"]
    assert list(summary["item"]) == [4, 3, 2, 1]
    assert list(summary.time_seen) == approx([10, 8, 10, 0])
    assert list(summary.AU12_share) == approx([0.5, np.nan, 0.5, np.nan], nan_ok=True)
    assert list(summary.AU12_count) == [0, pd.NA, 1, pd.NA]


def test_trials_that_tile_a_video_add_up_to_it(minute):
    edges = np.sort([0, 60, *np.random.default_rng(0).uniform(0, 60, 12)])
    parts = summarize(minute, pd.DataFrame({"source": "P01.mp4", "start": edges[:-1], "end": edges[1:]}))
    additive = ["time_seen", "time_hidden_mouth", "AU12_time_visible", "AU12_count", "blink_count"]
    assert list(parts[additive].sum()) == approx(list(summarize(minute)[additive].iloc[0]), abs=1e-2)


def test_a_trial_has_a_row_for_everyone_in_it_unless_it_names_a_face():
    table = together(at_rest(), at_rest(5, face=1))
    trials = pd.DataFrame({"source": "clip.mp4", "start": [0, 6, 0], "end": [4, 9, 4], "face": [None, None, 1]})
    assert summarize(table, trials)[["start", "face"]].to_numpy().tolist() == [[0, 0], [0, 1], [6, 0], [0, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffSource;Start;End;id\r\nstudy\\P01.MP4;2,5;10;007\r\n;;;\r\n",
        "Trials of the pilot\n\nid\tvideo\tonset\toffset\n007\tP01\t0:02.5\t00:00:10\n",
        'source, start (s), end (s), id,\n"C:\\data\\study\\p01.mp4", 2.5 s, 1e1, 007,\n',
    ],
)
def test_trials_as_people_save_them_give_the_same_rows(minute, tmp_path, text):
    clean = summarize(minute, trials_file(tmp_path, "source,start,end,id\nstudy/P01.mp4,2.5,10,007\n"))
    assert clean.id[0] == "007"
    pd.testing.assert_frame_equal(summarize(minute, trials_file(tmp_path, text)), clean)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("source,start\nP01,1\n", "has no end"),
        ("a,b\n1,2\n", "needs the columns start and end"),
        ("source,start,end\n", "no trials"),
        ("source,start,end\nP01,soon,2\n", "row 2: start is 'soon'"),
        ("source,start,end\nP01,1,\n", "row 2: end is blank"),
        ("source,start,end\nP01,3,2\n", "not after its start"),
        ("source,start,end\nP01,1,5,2,5\n", "more cells"),
        ('source,start,end\nP01,"1,500","2,500"\n', "decimal mark or"),
        ("source,start,end,face\nP01,1,2,angry\n", "rename a column"),
        ("source,start,end\nP02,1,2\n", "not in the results"),
    ],
)
def test_wrong_trials_get_their_cause(minute, tmp_path, text, cause):
    with pytest.raises(DataError, match=cause):
        summarize(minute, trials_file(tmp_path, text))


def test_decimal_commas_in_the_users_own_columns_become_numbers(minute, tmp_path):
    summary = summarize(minute, trials_file(tmp_path, "source;start;end;rating;note\nP01;0,5;2;3,25;yes, twice\n"))
    assert (summary.rating[0], summary.note[0]) == (3.25, "yes, twice")


def test_a_name_that_fits_two_videos_is_refused():
    table = together(at_rest(source="a/clip.mp4"), at_rest(5, source="b/clip.mp4"))
    with pytest.raises(DataError, match=r"could be a/clip\.mp4 or b/clip\.mp4"):
        summarize(table, pd.DataFrame({"source": ["clip.mp4"], "start": 0, "end": 9}))
    assert summarize(table, pd.DataFrame({"source": ["b/clip"], "start": 0, "end": 5.2})).time_seen[0] == approx(5)


def test_a_trial_with_no_video_keeps_an_empty_row(minute):
    with pytest.warns(UserWarning, match="P02"):
        summary = summarize(minute, pd.DataFrame({"source": ["P02", "P01"], "start": 0, "end": 5}))
    assert list(summary.time_seen) == approx([np.nan, 5], nan_ok=True)
