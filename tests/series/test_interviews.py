"""Speech, gaze, the head, combinations and sides."""

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from commands import mien
from pytest import approx
from results_tables import absent, at_rest, during, jittered, mouth_hidden, showing, together, waving, with_eyes

from mien import find_events, smooth, summarize
from mien.errors import DataError, UsageError
from mien.tables.writing import write_table


def spans(table, kind, **options):
    return find_events(table, **options).query("kind == @kind")[["onset", "offset"]].to_numpy()


def talking(fps=30):
    return waving(with_eyes(at_rest(10, fps)), "mouth_opening", 2, 6, 4, 0.1)


@pytest.mark.parametrize("fps", [15, 30, 60])
def test_speech_is_the_lips_moving_in_syllables(fps):
    assert spans(jittered(talking(fps), mouth_opening=0.002), "speech") == approx(np.array([[2, 6]]), abs=0.14)


def test_a_yawn_a_grimace_and_a_wavering_open_smile_are_no_speech():
    table = during(waving(with_eyes(at_rest()), "mouth_opening", 0, 2, 0.5, 0.4), 3, 3.4, mouth_opening=0.15)
    assert not len(spans(jittered(during(table, 5, 10, mouth_opening=0.15), mouth_opening=0.004), "speech"))


def test_a_table_with_no_mouth_opening_has_speech_from_its_action_units():
    table = waving(at_rest().assign(AU25=0.5, AU25_intensity=0.0, AU25_confidence=1.0), "AU25_intensity", 2, 6, 4, 3)
    assert spans(table, "speech") == approx(np.array([[2, 6]]), abs=0.1)


def test_an_ee_is_no_smile_but_a_smile_that_is_held_in_speech_is():
    table = talking()
    for start, end in (2.5, 2.85), (4, 5.5), (8, 8.35):
        showing(during(table, start, end, AU12=0.95, AU04=0.95), start, end, "happiness")
    onsets = find_events(table).groupby("name").onset.agg(list)
    assert (onsets["AU12"], onsets["happiness"], onsets["AU04"]) == ([4, 8], [4, 8], [2.5, 4, 8])
    assert smooth(table).expression[80] == "neutral"


def test_a_summary_can_leave_speech_out():
    table = mouth_hidden(during(during(talking(), 3, 5, AU12=0.9), 7, 8, AU12=0.9), 9, 10)
    whole, silent = (summarize(table, without_speech=leave).iloc[0] for leave in (False, True))
    assert (whole.speech_time_visible, whole.speech_share, silent.speech_share) == approx((9, 4 / 9, 4 / 9), abs=0.02)
    assert (whole.AU12_share, whole.AU12_count) == approx((3 / 9, 2), abs=1e-3)
    assert (silent.AU12_share, silent.AU12_count, silent.AU12_time_visible) == approx((1 / 5, 1, 5), rel=0.04)
    with pytest.raises(DataError, match="nothing to tell speech by"):
        summarize(at_rest(), without_speech=True)


def test_a_blink_does_not_end_a_look_at_the_camera_but_hidden_eyes_do():
    table = during(with_eyes(at_rest()), 6, 10, eye_contact=0.05)
    during(table, 1, 1.2, eye_opening_right=0, eye_opening_left=0, eye_contact=0.0, gaze_yaw=np.nan)
    during(table, 3, 3.2, confidence_right_eye=0.1, confidence_left_eye=0.1)
    assert spans(table, "gaze") == approx(np.array([[0, 3], [3.2, 6]]), abs=0.04)
    assert list(summarize(table).loc[0, ["gaze_share", "gaze_time_visible"]]) == approx([5.8 / 9.8, 9.8], abs=0.005)


def test_gaze_at_a_target_and_where_the_person_usually_looks():
    table = during(with_eyes(at_rest()), 0, 4.5, gaze_yaw=25.0, gaze_pitch=-5.0)
    table = jittered(during(during(table, 4.5, 7, gaze_pitch=-40.0), 7, 10, gaze_yaw=-20.0), gaze_yaw=2, gaze_pitch=2)
    assert spans(table, "gaze", gaze_target="usual") == approx(np.array([[0, 4.5]]), abs=0.07)
    assert spans(table, "gaze", gaze_target=(0, -35)) == approx(np.array([[4.5, 7]]), abs=0.1)
    assert summarize(table, gaze_target="-20,0").gaze_share[0] == approx(0.3, abs=0.01)
    assert "gaze_share" not in summarize(at_rest())
    with pytest.raises(DataError, match="no gaze"):
        summarize(at_rest(), gaze_target="usual")


@pytest.mark.parametrize("fps", [15, 30, 60])
def test_planted_nods_and_shakes_are_found_to_a_frame(fps):
    table = waving(waving(at_rest(12, fps), "pitch", 1, 2, 2, -10), "pitch", 4, 4.6, 1 / 0.6, -6)
    table = waving(table, "yaw", 7, 8.2, 2.5, 14)
    assert spans(table, "nod") == approx(np.array([[1, 2], [4, 4.6]]), abs=1.01 / fps)
    assert spans(table, "shake") == approx(np.array([[7, 8.2]]), abs=1.01 / fps)
    assert list(find_events(table).amplitude.dropna()) == approx([10, 6, 14], rel=0.07)
    assert list(summarize(jittered(table, yaw=0.3, pitch=0.3)).loc[0, ["nod_count", "shake_count"]]) == [2, 1]


def test_a_look_down_a_glance_aside_and_a_circling_head_are_no_gestures():
    table = waving(during(at_rest(), 1, 3, pitch=-20.0), "yaw", 4, 4.8, 1.25, 20)
    table = waving(waving(table, "yaw", 6, 8, 2, 10), "pitch", 6, 8, 2, 10)
    assert set(find_events(table).kind) == {"expression"}


@pytest.mark.parametrize("seed", range(3))
def test_a_still_face_gives_no_event(seed):
    noise = {"yaw": 0.5, "pitch": 0.5, "mouth_opening": 0.002, "eye_opening_right": 0.015, "eye_opening_left": 0.015}
    assert list(find_events(jittered(with_eyes(at_rest(60)), seed, **noise)).name) == ["neutral", "camera"]


def test_the_heads_speed_counts_no_gap_and_no_wrap():
    table = at_rest().assign(
        roll=lambda table: (170 + 3 * table.time + 180) % 360 - 180, yaw=lambda table: 4 * table.time
    )
    assert summarize(absent(table, 4, 6)).head_speed_mean[0] == approx(5, rel=0.05)


def test_a_combination_is_where_all_its_units_are_and_none_that_must_be_absent():
    table = mouth_hidden(during(during(at_rest(), 1, 4, AU12=0.9), 3, 6, AU04=0.9), 8, 10)
    combine = ["wry=AU04+AU12", "plain = au12 - 4"]
    events = find_events(table, combine=combine).query("kind == 'combination'")
    assert events[["name", "onset", "offset"]].to_numpy().tolist() == [["plain", 1, 3], ["wry", 3, 4]]
    row = summarize(table, combine={"wry": ["AU04", "AU12"]}).iloc[0]
    assert (row.wry_share, row.wry_count, row.wry_time_visible) == approx((1 / 8, 1, 8))


def test_a_threshold_moves_events_and_shares_alike():
    table = during(during(at_rest(), 1, 3, AU12=0.6), 5, 6, AU12=0.99)
    assert [len(spans(table, "action_unit", threshold=p)) for p in (None, 0.7)] == [2, 1]
    assert summarize(table, threshold=0.7).AU12_share[0] == approx(0.1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"combine": "a=AU06+AU12"}, "has no AU06 for a"),
        ({"combine": "a=AU04&AU12"}, "such as duchenne"),
        ({"combine": "happiness=AU12"}, "cannot be named"),
        ({"combine": "nod=AU12"}, "cannot be named"),
        ({"threshold": 50}, "between 0 and 1"),
        ({"gaze_target": "left"}, "YAW,PITCH"),
    ],
)
def test_wrong_options_get_their_cause(options, cause):
    with pytest.raises((DataError, UsageError), match=cause):
        find_events(at_rest(), **options)


def test_asymmetry_has_a_size_and_a_side_and_a_mirror_turns_it():
    table = at_rest().assign(AU12_intensity_right=0.0, AU12_intensity_left=0.0)
    during(table, 1, 2, AU12=0.99, AU12_intensity_left=3.0, AU12_intensity_right=1.0)
    during(table, 5, 6, AU12=0.99, AU12_intensity_left=2.0, AU12_intensity_right=2.0)
    assert list(find_events(table).query("name == 'AU12'").asymmetry) == approx([0.5, 0])
    mirrored = table.rename(
        columns={"AU12_intensity_left": "AU12_intensity_right", "AU12_intensity_right": "AU12_intensity_left"}
    )
    assert [summarize(one).AU12_asymmetry[0] for one in (table, mirrored)] == approx([0.25, -0.25])
    assert np.isnan(summarize(at_rest()).AU12_asymmetry[0])


def test_a_summary_says_where_each_id_sits():
    table = together(at_rest().assign(box_x=400, box_width=100), at_rest(face=1).assign(box_x=20, box_width=60))
    assert list(summarize(table).position_x) == [450, 50]


def test_a_long_summary_holds_the_wide_ones_figures():
    table, trials = (
        during(at_rest(), 1, 2, AU12=0.9),
        pd.DataFrame({"source": "clip", "start": [0, 4], "end": [4, 8], "value": [7, 9]}),
    )
    wide, long = (summarize(table, trials, long=long) for long in (False, True))
    assert list(long) == ["source", "face", "start", "end", "trial_value", "measure", "statistic", "value"]
    assert list(long.value) == approx(wide.iloc[:, 5:].to_numpy(float, na_value=np.nan).ravel(), nan_ok=True)
    assert list(long.query("measure == 'AU12_intensity' and statistic == 'mean'").value) == approx([0.45, 0])


def test_the_commands_take_the_options_and_elan_has_a_tier_for_each_kind(tmp_path):
    table = waving(during(talking(), 7, 8, AU04=0.9, AU12=0.9), "pitch", 1, 2, 2, -10)
    write_table(table, tmp_path / "t.csv")
    options = tmp_path / "t.csv", "--combine", "wry=AU04+AU12", "--gaze-target", "-5,0", "--threshold", 0.6
    assert mien("events", *options, "-o", tmp_path / "t.eaf")[0] == 0
    tiers = {tier.get("TIER_ID") for tier in ElementTree.parse(tmp_path / "t.eaf").iter("TIER")}
    assert tiers == {f"face0 {name}" for name in ("expression", "AU04", "AU12", "wry", "speech", "gaze", "nod")}
    figures = pd.read_csv(io.StringIO(mien("summary", *options, "--without-speech", "--long")[1]))
    assert figures.set_index(["measure", "statistic"]).value["wry", "share"] == approx(1 / 6, rel=0.04)
