import itertools
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from results_tables import absent, at_rest, during, mouth_hidden, showing, together

from mien import find_events, smooth
from mien.errors import DataError
from mien.series.smoothing import SWITCH_COST, _likeliest_path
from mien.tables.elan import write_elan


def of(table, kind):
    return find_events(table).query("kind == @kind")


@pytest.mark.parametrize("fps", [15, 30, 60])
def test_three_short_closures_are_blinks_a_long_one_is_a_closure_and_a_gap_is_no_event(fps):
    table = at_rest(12, fps)
    for start, end in [(1, 1.15), (2, 2.15), (3, 3.15), (5, 7)]:
        during(table, start, end, AU43=0.95)
    events = find_events(absent(table, 9, 9.15)).query("kind != 'expression'")
    assert list(events.kind) == ["blink", "blink", "blink", "closure"]
    assert list(events.onset) == approx([1, 2, 3, 5])
    assert list(events.duration) == approx([0.15, 0.15, 0.15, 2], abs=1 / fps)


def test_smoothing_erases_no_blink_even_of_one_frame():
    table = during(at_rest(), 1, 1.03, AU43=0.6)
    assert smooth(table).AU43.max() == approx(0.6)
    assert len(of(table, "blink")) == 1


def test_a_closure_that_runs_into_a_gap_is_not_taken_for_a_blink():
    assert of(absent(during(at_rest(), 1, 1.2, AU43=0.9), 1.2, 3), "blink").empty


def test_narrowed_eyes_that_waver_do_not_blink():
    assert of(during(during(at_rest(), 0, 10, AU43=0.33), 1, 1.1, AU43=0.55), "blink").empty


def test_a_wink_is_no_blink_and_has_its_side():
    events = find_events(during(at_rest(), 1, 1.3, AU43=0.9, AU43_right=0.1)).query("name == 'AU43'")
    assert events[["kind", "side"]].to_numpy().tolist() == [["wink", "left"]]


def test_a_ramp_has_its_onset_apex_offset_and_peak():
    table = at_rest()
    table["AU12_intensity"] = np.interp(table.time, [1, 4, 7], [0, 3, 0])
    table["AU12"] = table["AU12_left"] = table["AU12_right"] = (table.AU12_intensity / 2).clip(0, 1)
    (event,) = of(table, "action_unit").itertuples()
    assert (event.onset, event.apex, event.offset) == approx((2, 4, 6), abs=0.04)
    assert (event.peak, event.peak_intensity) == approx((1, 3), abs=0.06)
    assert (event.name, event.side, event.complete) == ("AU12", "both", True)


@pytest.mark.parametrize(("quiet", "side"), [("AU12_right", "left"), ("AU12_left", "right")])
def test_a_one_sided_smile_has_its_side(quiet, side):
    assert list(of(during(at_rest(), 1, 2, AU12=0.9, **{quiet: 0.2}), "action_unit").side) == [side]


def test_no_side_is_claimed_when_the_other_is_hidden():
    assert of(during(at_rest(), 1, 2, AU12=0.9, AU12_right=np.nan), "action_unit").side.isna().all()


def test_a_flicker_is_no_event_and_a_shallow_dip_splits_none():
    table = during(during(during(at_rest(), 1, 1.03, AU12=1), 3, 6, AU12=0.9), 4, 4.5, AU12=0.45)
    assert of(table, "action_unit")[["onset", "offset"]].to_numpy() == approx(np.array([[3, 6]]), abs=0.04)


@pytest.mark.parametrize(
    "gap",
    [
        lambda table: absent(table, 4, 5),
        lambda table: mouth_hidden(table, 4, 5),
        lambda table: during(table, 4, 5, AU12_confidence=0.1),  # as with --keep-hidden
        lambda table: table[(table.time < 4) | (table.time >= 5)],  # rows that the user filtered out
        lambda table: table[(table.time < 4) | (table.time >= 5)].assign(frame=range(270)),  # the camera stalled
    ],
)
def test_no_event_spans_a_gap(gap):
    events = of(gap(during(at_rest(), 2, 8, AU12=0.9)), "action_unit")
    assert events[["onset", "offset"]].to_numpy() == approx(np.array([[2, 4], [5, 8]]), abs=0.001)
    assert not events.complete.any()


def test_a_hidden_stretch_is_an_event():
    events = of(mouth_hidden(at_rest(), 4, 5), "hidden")
    assert events[["name", "onset", "offset"]].to_numpy().tolist() == [["mouth", 4, 5]]


def test_a_near_tie_does_not_flip_the_expression_and_a_brief_clear_one_is_kept():
    table = showing(at_rest(), 8, 8.4, "surprise")
    for start in np.arange(1, 6, 0.4):
        showing(table, start, start + 0.2, "sadness", 0.5)
    events = of(table, "expression")
    assert list(events.name) == ["neutral", "surprise", "neutral"]
    assert list(events.onset) == approx([0, 8, 8.4])
    assert set(smooth(table).expression) == {"neutral", "surprise"}


def test_doubtful_frames_count_for_less():
    sure, doubtful = (during(at_rest(), 1, 1.03, AU12=0.9, AU12_confidence=seen) for seen in (1, 0.5))
    assert smooth(doubtful).AU12.max() < 0.7 * smooth(sure).AU12.max()
    brief = showing(at_rest(), 1, 1.4, "fear")
    assert list(of(during(brief, 1, 1.4, expression_confidence=0.2), "expression").name) == ["neutral"]


def test_the_likeliest_path_is_that_of_an_exhaustive_search():
    def worth(path):
        return evidence[range(6), path].sum() - SWITCH_COST * np.count_nonzero(np.diff(path))

    for seed in range(8):
        evidence = np.random.default_rng(seed).normal(0, 0.3, (6, 3))
        assert worth(_likeliest_path(evidence)) == approx(max(map(worth, itertools.product(range(3), repeat=6))))


@pytest.mark.parametrize("seed", range(3))
def test_on_noise_events_stay_in_seen_time_and_presence_agrees_with_intensity(seed):
    rng = np.random.default_rng(seed)
    table = at_rest(20)
    table["AU12"] = np.repeat(rng.random(200), 3)
    table["AU12_intensity"] = np.where(table.AU12 >= 0.5, 1 + 4 * rng.random(600), rng.random(600))
    for start in rng.uniform(0, 20, 6):
        absent(table, start, start + rng.uniform(0.04, 1))
    gone = table.time[table.status != "ok"]
    events = find_events(table)
    assert len(events) > 10
    for event in events.itertuples():
        assert event.onset <= event.apex < event.offset
        assert not gone.between(event.onset - 1e-3, event.offset - 1e-3).any()
    smoothed = smooth(table)
    assert (smoothed.AU12 >= 0.5).equals(smoothed.AU12_intensity >= 1)
    assert smoothed.AU12.isna().equals(table.AU12.isna())
    pd.testing.assert_frame_equal(find_events(table.sample(frac=1, random_state=seed)), events)


def test_people_and_videos_are_kept_apart():
    table = together(
        at_rest(), during(at_rest(face=1), 1, 2, AU12=0.9), during(at_rest(source="z.mp4"), 2, 3, AU12=0.9)
    )
    events = of(table, "action_unit")
    assert events[["source", "face", "onset"]].to_numpy().tolist() == [["clip.mp4", 1, 1], ["z.mp4", 0, 2]]


def test_a_video_that_is_there_twice_is_refused():
    with pytest.raises(DataError, match="two rows for one frame"):
        find_events(together(at_rest(), at_rest()))


def test_no_face_gives_no_events_and_the_usual_columns():
    events = find_events(absent(at_rest(), 0, 10))
    assert events.empty
    assert events.dtypes.equals(find_events(at_rest()).dtypes)


def test_elan_tiers_follow_the_schema(tmp_path):
    table = mouth_hidden(during(during(at_rest(), 1, 2, AU12=0.9, AU12_right=0.1), 3, 3.2, AU43=0.9), 5, 6)
    write_elan(find_events(table), tmp_path / "out.eaf", tmp_path / "a <b>.mp4")
    root = ElementTree.parse(tmp_path / "out.eaf").getroot()
    assert [child.tag for child in root] == ["HEADER", "TIME_ORDER", *["TIER"] * 4, "LINGUISTIC_TYPE"]
    assert root.find("HEADER/MEDIA_DESCRIPTOR").get("RELATIVE_MEDIA_URL") == "./a <b>.mp4"
    times = {slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) for slot in root.iter("TIME_SLOT")}
    assert list(times.values()) == sorted(times.values())
    assert {
        (tier.get("TIER_ID"), note[0].text, times[note.get("TIME_SLOT_REF1")], times[note.get("TIME_SLOT_REF2")])
        for tier in root.iter("TIER")
        for note in tier.iter("ALIGNABLE_ANNOTATION")
    } == {
        ("face0 expression", "neutral", 0, 10000),
        ("face0 AU12", "AU12 left", 1000, 2000),
        ("face0 eyes", "blink", 3000, 3200),
        ("face0 hidden mouth", "hidden", 5000, 6000),
    }


@pytest.mark.parametrize(
    ("name", "link", "kind"),
    [("take [1].mp4", "./take %5B1%5D.mp4", "video/mp4"), ("50% é.MTS", "./50%25 é.MTS", "video/*")],
)
def test_elan_links_are_urls_of_a_type_that_it_plays(tmp_path, name, link, kind):
    write_elan(find_events(at_rest()), tmp_path / "out.eaf", tmp_path / name)
    media = ElementTree.parse(tmp_path / "out.eaf").find("HEADER/MEDIA_DESCRIPTOR")
    assert (media.get("RELATIVE_MEDIA_URL"), media.get("MIME_TYPE")) == (link, kind)
