"""Readings over time that once went wrong: lids, sides, noise that looks like speech, and low frame rates."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from results_tables import at_rest, during, jittered, mouth_hidden, waving, with_eyes

from mien import find_events, summarize

SHUT = {"eye_opening_right": 0.02, "eye_opening_left": 0.02}


def with_cheeks(table):
    return with_eyes(table).assign(AU06=0.02, AU06_intensity=0.0, AU06_confidence=1.0)


def with_graded_sides(table):
    return table.assign(AU12_intensity_right=0.0, AU12_intensity_left=0.0)


def smiling(table, start, end, right, left):
    """Set each side's intensity, and a probability that goes with it."""
    chances = {
        side: 0.99 if grade >= 2 else 0.7 if grade >= 1 else 0.1 for side, grade in [("right", right), ("left", left)]
    }
    sides = {f"AU12_{side}": chance for side, chance in chances.items()}
    grades = {"AU12_intensity": max(right, left), "AU12_intensity_right": right, "AU12_intensity_left": left}
    return during(table, start, end, AU12=max(chances.values()), **sides, **grades)


def events_named(table, name, **options):
    return find_events(table, **options).query("name == @name")


@pytest.mark.parametrize("lids", [SHUT, {"eye_opening_left": 0.02}, {"eye_opening_left": 0.15}])
def test_a_blink_a_wink_or_a_one_sided_grimace_makes_no_duchenne_smile(lids):
    table = during(during(with_cheeks(at_rest()), 0, 10, AU12=0.9), 4, 4.3, **lids)
    during(table, 3.95, 4.35, AU06=0.97, AU06_intensity=3.0)
    names = set(find_events(table, combine="duchenne=AU06+AU12").name)
    assert names.isdisjoint({"AU06", "duchenne"})
    assert list(summarize(table, combine="duchenne=AU06+AU12").loc[0, ["AU06_share", "duchenne_share"]]) == [0, 0]


def test_a_blink_does_not_end_raised_cheeks():
    table = during(with_cheeks(at_rest()), 2, 6, AU06=0.9, AU06_intensity=2.0)
    during(table, 4, 4.3, AU06=0.05, AU06_intensity=0.01, **SHUT)
    assert events_named(table, "AU06")[["onset", "offset"]].to_numpy() == approx(np.array([[2, 6]]), abs=0.04)


def test_eyes_that_are_squeezed_shut_for_long_keep_their_raised_cheeks():
    table = during(with_cheeks(at_rest()), 4, 6, AU06=0.9, AU06_intensity=2.0, AU43=0.9, **SHUT)
    assert len(events_named(table, "AU06")) == 1


def test_an_eye_that_stays_shut_is_one_closure_and_the_other_still_blinks():
    table = with_eyes(at_rest(5)).assign(eye_opening_right=0.002)
    for start in 0.8, 2.5, 4.2:
        during(table, start, start + 0.13, eye_opening_left=0.01)
    events = events_named(table, "AU43")
    assert list(events.kind) == ["closure", "blink", "blink", "blink"]
    assert list(events.iloc[0][["side", "complete", "duration"]]) == ["right", False, 5]
    assert summarize(table).AU43_asymmetry[0] == approx(-1, abs=0.05)


@pytest.mark.parametrize(("yaw", "winks"), [(0.0, 1), (52.0, 0), (-52.0, 0)])
def test_the_far_eye_of_a_turned_head_makes_no_wink(yaw, winks):
    table = during(with_eyes(at_rest()).assign(yaw=yaw), 2, 3, eye_opening_right=0.07, eye_opening_left=0.21)
    assert (find_events(table).kind == "wink").sum() == winks


def test_only_a_clear_action_has_an_asymmetry():
    table = smiling(smiling(with_graded_sides(at_rest()), 1, 3, 0.1, 1.3), 6, 7, 1, 3)
    assert list(events_named(table, "AU12").asymmetry) == approx([np.nan, 0.5], nan_ok=True)


def test_a_smirk_that_runs_into_an_even_smile_is_an_event_of_its_own():
    table = smiling(smiling(with_graded_sides(at_rest()), 2, 3, 0.1, 2.5), 3, 6, 4, 4)
    events = events_named(table, "AU12")
    assert list(events.side) == ["left", "both"]
    assert events[["onset", "offset"]].to_numpy() == approx(np.array([[2, 3], [3, 6]]), abs=0.1)


def test_a_smile_whose_one_side_starts_a_moment_sooner_is_one_event():
    table = smiling(smiling(with_graded_sides(at_rest()), 2, 2.15, 0.1, 2.5), 2.15, 6, 4, 4)
    assert list(events_named(table, "AU12").side) == ["both"]


def test_a_brief_smile_in_speech_counts_if_it_is_strong_or_one_sided():
    table = waving(with_graded_sides(with_eyes(at_rest())), "mouth_opening", 0, 9, 4, 0.1)
    for start, grades in (1, (1.5, 1.5)), (3, (3.5, 3.5)), (5, (2.1, 0.1)):
        smiling(table, start, start + 0.4, *grades)
    assert list(events_named(table, "AU12").onset) == approx([3, 5], abs=0.04)


@pytest.mark.parametrize("seed", range(8))
def test_noise_in_the_lips_gap_is_no_speech(seed):
    table = jittered(with_eyes(at_rest(20)).assign(mouth_opening=0.06), seed, mouth_opening=0.015)
    assert summarize(table).speech_share[0] == 0


def test_lips_that_stay_shut_do_not_speak_however_their_landmarks_move():
    table = waving(with_eyes(at_rest()), "mouth_opening", 2, 6, 4, 0.1).assign(AU25=0.1, AU25_confidence=1.0)
    assert [summarize(table.assign(AU25=parted)).speech_share[0] > 0 for parted in (0.1, 0.9)] == [False, True]


def test_what_the_frame_rate_cannot_show_is_empty_with_the_reason():
    table = during(during(with_eyes(at_rest(20, fps=5)), 4, 4.2, **SHUT), 8, 10, AU12=0.9)
    with pytest.warns(UserWarning, match="5 frames a second, which is too few .*blink.*speech") as caught:
        row = summarize(table).iloc[0]
    assert len(caught) == 1
    assert row[["blink_count", "blink_per_minute", "speech_share", "speech_count", "nod_per_minute"]].isna().all()
    assert (row.AU12_count, row.AU12_share) == (1, approx(0.1))
    with pytest.warns(UserWarning, match="too few"):
        assert "blink" not in set(find_events(table).kind)
    with pytest.warns(UserWarning, match="too few"):
        assert pd.isna(summarize(table, without_speech=True).AU12_share[0])


def test_leaving_speech_out_changes_only_what_is_read_from_the_mouth():
    table = waving(waving(with_eyes(at_rest()), "mouth_opening", 2, 6, 4, 0.1), "pitch", 3, 4, 2, -10)
    during(during(table, 4.5, 4.7, **SHUT), 3, 5, AU12=0.9, AU04=0.9)
    whole, silent = (summarize(table, without_speech=leave).iloc[0] for leave in (False, True))
    same = whole.filter(regex="^(blink|nod|head|AU04|AU43|gaze|eye|yaw|pitch|speech)").index
    pd.testing.assert_series_equal(whole[same], silent[same])
    assert (silent.blink_count, silent.nod_count, silent.AU04_count, silent.AU12_count) == (1, 1, 1, 0)


def test_a_combination_named_as_a_part_has_only_its_own_events():
    table = mouth_hidden(mouth_hidden(during(at_rest(), 1, 2, AU12=0.9), 4, 5), 7, 8)
    assert summarize(table, combine="mouth=AU12").mouth_count[0] == 1


def test_a_long_summary_names_the_time_seen_as_the_manual_does():
    figures = summarize(at_rest(), long=True)
    assert list(figures.query("measure == 'time'").statistic) == ["duration", "time_seen"]
