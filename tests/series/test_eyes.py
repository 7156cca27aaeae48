"""Blinks, winks and closures from each eye's opening."""

import numpy as np
import pytest
from pytest import approx
from results_tables import absent, at_rest, during, jittered, waving, with_eyes

from mien import find_events, summarize

RIGHT, LEFT = "eye_opening_right", "eye_opening_left"


def eyes_of(table):
    return find_events(table).query("name == 'AU43'")


def lids(table, start, end, opening, **more):
    return during(table, start, end, **{RIGHT: opening, LEFT: opening} | more)


@pytest.mark.parametrize("fps", [15, 30, 60])
@pytest.mark.parametrize("usual", [0.16, 0.4])
def test_blinks_are_found_against_the_persons_own_opening(fps, usual):
    table = with_eyes(at_rest(12, fps), usual)
    for start, eye in [(start, eye) for start in (1, 2.03, 3.5) for eye in (RIGHT, LEFT)]:
        waving(table, eye, start, start + 0.25, 4, -0.9 * usual)
    table = jittered(lids(table, 6, 8, 0.02, AU43=0.9), **{RIGHT: usual / 25, LEFT: usual / 25})
    events = eyes_of(absent(table, 9, 9.2))
    assert list(events.kind) == ["blink"] * 3 + ["closure"]
    assert set(events.side) == {"both"}
    assert list(events.apex[:3]) == approx([1.125, 2.155, 3.625], abs=1 / fps)
    assert (events.onset.iloc[3], events.offset.iloc[3]) == approx((6, 8))


def test_looking_down_is_no_closure_and_a_blink_meanwhile_is_a_blink():
    table = lids(lids(with_eyes(at_rest(20)), 2, 5, 0.1), 8, 12, 0.15)
    events = eyes_of(lids(table, 10, 10.13, 0.02))
    assert events[["kind", "onset"]].to_numpy().tolist() == [["blink", 10]]


def test_eyes_that_are_shut_throughout_are_one_closure():
    assert list(eyes_of(during(with_eyes(at_rest(), 0.02), 0, 10, AU43=0.9)).kind) == ["closure"]


def test_widened_eyes_that_come_back_do_not_blink():
    assert eyes_of(lids(lids(with_eyes(at_rest(), 0.2), 1, 2, 0.5), 2.2, 3, 0.5)).empty


@pytest.mark.parametrize(("shut", "other", "side", "sign"), [(LEFT, RIGHT, "left", 1), (RIGHT, LEFT, "right", -1)])
def test_a_wink_needs_the_other_eye_open_though_it_may_narrow(shut, other, side, sign):
    (wink,) = eyes_of(during(with_eyes(at_rest()), 1, 1.5, **{shut: 0.0, other: 0.2})).itertuples()
    assert (wink.kind, wink.side, wink.asymmetry) == ("wink", side, approx(sign * 0.5))


def test_a_slow_blink_in_which_one_lid_lags_is_no_wink():
    table = during(during(with_eyes(at_rest()), 1, 1.4, **{LEFT: 0.02}), 1.1, 1.3, **{RIGHT: 0.02})
    assert eyes_of(table)[["kind", "side"]].to_numpy().tolist() == [["blink", "both"]]


def test_with_one_eye_hidden_there_is_no_wink_and_no_side():
    table = during(with_eyes(at_rest()), 1, 1.3, **{LEFT: 0.02}).assign(confidence_right_eye=0.1)
    (event,) = eyes_of(table).itertuples()
    assert (event.kind, np.isnan(event.asymmetry), eyes_of(table).side.isna().all()) == ("blink", True, True)


def test_a_dip_that_runs_into_a_gap_is_no_blink():
    assert eyes_of(absent(lids(with_eyes(at_rest()), 1, 1.2, 0.02), 1.2, 3).assign(**{LEFT: np.nan})).empty


def test_an_eye_that_does_not_close_fully_gives_the_persons_asymmetry():
    table = with_eyes(at_rest())
    for start in 1, 4, 7:
        during(table, start, start + 0.15, **{LEFT: 0.0, RIGHT: 0.15})
    assert list(summarize(table).loc[0, ["blink_count", "AU43_asymmetry"]]) == approx([3, 1 / 3], abs=1e-3)
