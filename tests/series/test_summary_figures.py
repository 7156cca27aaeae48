"""Spread, peaks, the length and speed of events, movement from rest, photos, the choice of measures, and workbooks."""

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from results_tables import absent, at_rest, during, showing, together
from scipy.spatial.transform import Rotation

from mien import find_events, summarize
from mien.errors import UsageError
from mien.series import behaviour, movement
from mien.tables import workbook
from mien.tables.writing import write_table


def test_spread_and_peaks_are_those_of_each_trials_frames():
    table = absent(at_rest(6).assign(AU12_intensity=np.random.default_rng(0).uniform(0, 5, 180)), 2, 3)
    trials = pd.DataFrame({"source": "clip", "start": [4, 0, 1, 2], "end": [5, 6, 2.5, 3]})
    frames = [table.AU12_intensity[round(30 * one.start) : round(30 * one.end)] for one in trials.itertuples()]
    found = summarize(table, trials)[["AU12_intensity_sd", "AU12_intensity_max"]]
    np.testing.assert_allclose(found, [(one.std(ddof=0), one.max()) for one in frames], atol=1e-4)


@pytest.mark.parametrize("fps", [15, 60])
def test_the_length_and_onset_speed_of_events_that_were_seen_to_begin_and_end(fps):
    table = at_rest(12, fps)
    # A smile from the first frame, one that rises by 3 in a second and is held, and one that rises by 1.5.
    intensity = np.interp(table.time, [0, 1, 1.01, 2, 3, 5, 5.01, 7, 9, 9.01], [3, 3, 0, 0, 3, 3, 0, 0, 3, 0])
    table = table.assign(AU12_intensity=intensity, AU12=(intensity / 2).clip(0, 1))
    events = find_events(table).query("name == 'AU12'")
    np.testing.assert_allclose(events.onset_speed, [np.nan, 3, 1.5], rtol=0.06)
    row = summarize(table).iloc[0]
    assert row.AU12_mean_duration == pytest.approx(events.duration[1:].mean(), abs=1e-3)
    assert row.AU12_onset_speed == pytest.approx(2.25, rel=0.06)
    assert np.isnan(row.AU04_mean_duration)


def test_a_smirk_does_not_take_its_peak_from_the_smile_that_follows():
    table = during(at_rest(6), 1, 2, AU12=0.9, AU12_right=0.02, AU12_intensity=2.0)
    events = find_events(during(table, 2, 4, AU12=0.99, AU12_intensity=4.0)).query("name == 'AU12'")
    assert (events.side.tolist(), events.peak_intensity.round(1).tolist()) == (["left", "both"], [2, 4])
    assert events.apex.iloc[0] < 1.9


def moving_head(*, mirrored=False):
    """A head that turns, nods, leans and comes closer. From 6 to 9 s, its left lip corner moves by 0.1 eye widths."""
    table = during(at_rest(10), 6, 9, AU12=0.9, AU12_intensity=3.0)
    shape = np.zeros((len(table), 68, 3))
    shape[:, [36, 39, 42, 45], 0], shape[:, 33] = [-0.5, -0.2, 0.2, 0.5], [0, 0.5, -0.2]
    shape[:, [48, 54]] = [[side, 0.8, movement.DEPTH] for side in (-0.3, 0.3)]
    shape[:, 17:27] = [[x, -0.25, movement.DEPTH] for x in np.linspace(-0.6, 0.6, 10)]
    shape[180:270, 54] += [0.06, -0.08, 0]
    yaw, pitch, roll = (size * np.sin(table.time.to_numpy() * pace) for size, pace in ((9, 3), (6, 4), (40, 1)))
    turns = Rotation.from_euler("ZYX", np.column_stack([roll, -yaw, -pitch]), degrees=True).as_matrix()
    pixels = np.einsum("nij,nkj->ink", turns, shape)[:2] * np.linspace(80, 160, len(table))[:, None] + 300
    x, y = (640 - pixels[0] if mirrored else pixels[0]), pixels[1]
    points = pd.DataFrame(np.hstack([x, y]), columns=[f"{axis}_{n}" for axis in "xy" for n in range(68)])
    return table.assign(yaw=yaw, pitch=pitch, roll=roll).join(points)


@pytest.mark.parametrize("mirrored", [False, True])
def test_only_the_lip_corner_that_moves_has_moved_whatever_the_head_does(mirrored):
    row = summarize(moving_head(mirrored=mirrored)).iloc[0]
    np.testing.assert_allclose(row[[f"{name}_max" for name in movement.MOVEMENTS]].tolist(), [0, 0.1, 0, 0], atol=2e-4)
    assert row.lip_corner_movement_left_mean == pytest.approx(0.03, abs=1e-3)


def test_movement_is_empty_while_it_is_hidden_or_the_head_is_turned_far():
    row = summarize(during(during(moving_head(), 1, 2, confidence_mouth=0.1), 3, 5, yaw=30.0)).iloc[0]
    assert (row.lip_corner_movement_left_time_visible, row.brow_movement_left_time_visible) == (7, 8)


def test_movement_without_landmarks_is_empty_with_the_reason():
    assert summarize(at_rest(1)).filter(like="movement").empty
    with pytest.warns(UserWarning, match=r"empty for .*clip\.mp4.*--landmarks"):
        summary = summarize(at_rest(1), measures="lip_corner")
    assert summary[["lip_corner_movement_left_max", "lip_corner_movement_right_mean"]].isna().all(axis=None)


def test_measures_pick_columns_and_skip_the_other_work(monkeypatch):
    table = during(at_rest(3), 1, 2, AU12=0.9)
    whole = summarize(table)
    monkeypatch.delattr(behaviour, "steady_classes")
    some = summarize(table, measures="blink_count, au12")
    assert list(some) == ["source", "face", "duration", "time_seen", "blink_count", *whole.filter(regex="^AU12")]
    pd.testing.assert_frame_equal(some, whole[list(some)])
    for name, cause in {"AU12_shar": "do you mean AU12_share", "pain": "add --score pain"}.items():
        with pytest.raises(UsageError, match=cause):
            summarize(table, measures=name)


def test_each_face_in_a_photo_has_a_row_with_the_figures_that_need_no_time():
    smiling = showing(during(at_rest(1, 1, source="a.jpg"), 0, 1, AU12=0.9), 0, 1, "happiness")
    photos = together(smiling, at_rest(1, 1, source="a.jpg", face=1), absent(at_rest(1, 1, source="b.jpg"), 0, 1))
    photos = photos.assign(time=np.nan, mouth_opening=0.01)
    summary = summarize(photos, score="twice=2*AU12_intensity", without_speech=True)
    found = summary[["AU12_share", "happiness_share", "twice_mean"]]
    np.testing.assert_array_equal(found, [[1, 1, 3.6], [0, 0, 0], [np.nan] * 3])
    assert summary.filter(regex="time|duration|count|_sd").empty
    mixed = summarize(together(photos, at_rest(2)))
    assert mixed.AU12_count.isna().tolist() == mixed.duration.isna().tolist() == [True, True, True, False]


def test_a_study_table_gives_its_columns_to_summaries_and_events():
    study = pd.DataFrame({"source": ["clip"], "participant": ["007"], "group": ["a"]})
    for table in summarize(at_rest(1), study=study), find_events(at_rest(1), study=study):
        assert table.iloc[0, :4].tolist() == ["clip.mp4", 0, "007", "a"]


def test_text_stays_text_in_a_workbook(tmp_path, monkeypatch):
    texts = ["007", "=1+1", "#N/A", "1-2", "TRUE", "Zo\u00eb"]
    table = pd.DataFrame({"=id": texts, "count": pd.array([1, None] * 3, "Int64"), "mean": np.float32(0.7)})
    with (tmp_path / "out.xlsx").open("wb") as file:
        assert workbook.write_workbook([table[:2], table[2:].assign(**{"=id": [*texts[2:5], "\x07"]})], file) == 6
        monkeypatch.setattr(workbook, "MAX_ROWS", 5)
        with pytest.raises(UsageError, match="a workbook holds 5 rows"):
            workbook.write_workbook([table], file)
    ids, counts, means = openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns
    assert [(cell.value, cell.data_type) for cell in ids[:6]] == [(text, "s") for text in ["=id", *texts[:5]]]
    assert ([cell.value for cell in counts[1:3]], means[1].value) == ([1, None], 0.7)


def test_a_table_that_begins_with_an_empty_chunk_is_written_whole_and_alone(tmp_path):
    table = pa.table({"a": [1, 2]})
    write_table(pa.concat_tables([table.slice(0, 0), table]), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == b"a\n1\n2\n"
