"""The automatic rest: it takes off what a face shows at rest, and neither invents nor erases an effect."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from resting_faces import FROWNING, RESTING, SCHEMA, SMILING, UNITS, automatic, recording
from results_tables import during, mouth_hidden, together
from scipy.special import logit

from mien import find_events, summarize
from mien.errors import DataError
from mien.rest.baseline import Baseline, restored
from mien.rest.calm import CalmFrames
from mien.rest.scales import log_odds_of_intensity
from mien.rest.shifting import Shifter
from mien.results.schema import Schema
from mien.series.baseline import TableBaseline


def test_a_slight_frown_at_rest_is_taken_off_and_the_summary_gives_it():
    own = recording((8, RESTING), (2, FROWNING), noise=0.05)
    assert summarize(own).AU04_share[0] == 1
    row = summarize(automatic(own)).iloc[0]
    assert (row.AU04_share, row.AU04_count, row.AU04_rest) == approx((0.2, 1, 1.15), abs=0.03)
    assert np.isnan(summarize(own).AU04_rest[0])


@pytest.mark.parametrize("unit", UNITS)
def test_an_action_that_is_held_throughout_at_intensity_three_stays_present(unit):
    table = automatic(recording((30, RESTING | {unit: float(log_odds_of_intensity(np.array(3.0)))})))
    assert (table[unit] >= 0.5).all() and (table[f"{unit}_intensity"] >= 1).all()
    assert summarize(table)[f"{unit}_rest"][0] <= 1.5


@pytest.mark.parametrize("seed", range(3))
def test_a_moment_reads_the_same_whatever_else_the_recording_holds(seed):
    # Each unit passes through its threshold, where an intensity is at its most sensitive.
    moments = [(0.1, dict.fromkeys(UNITS, level)) for level in (-1.5, -0.5, 0, 0.5, 1, 2, 2.5, 4)]
    others = [
        [(30, RESTING)],
        [(3, RESTING), (27, SMILING)],
        [(27, FROWNING), (3, RESTING)],
        [(1800, SMILING), (30, RESTING), (1770, FROWNING)],
        [(3600, RESTING)],
    ]
    read = [automatic(recording(*moments, *parts, seed=seed))[:8].filter(regex=r"_intensity$") for parts in others]
    assert np.ptp(read, axis=0).max() < 0.2


def test_a_face_that_rests_near_a_smile_gets_an_event_for_each_smile_with_its_side():
    rest = RESTING | {"AU12": logit(0.7)}
    smiles = [{"AU12": (5, 0.8)}, {"AU12": (0.8, 5)}, {"AU12": 5}] * 3
    table = recording(*[part for smile in smiles for part in ((0.5, rest), (0.5, rest | smile))], fps=30, noise=0.15)
    assert (find_events(table).name == "AU12").sum() < len(smiles)
    assert list(find_events(automatic(table)).query("name == 'AU12'").side) == ["right", "left", "both"] * 3


def test_both_sides_share_one_shift_so_a_palsy_is_not_taken_for_rest():
    own = recording((5, RESTING | {"AU12": (0.5, -4)}), (5, RESTING | {"AU12": (5, -1)}))
    table = automatic(own)
    gaps = [logit(one.AU12_right) - logit(one.AU12_left) for one in (own, table)]
    assert gaps[1].to_numpy() == approx(gaps[0].to_numpy(), abs=0.2)
    assert summarize(table).AU12_asymmetry[0] < -0.9


@pytest.mark.parametrize("seed", range(4))
def test_the_shift_can_be_undone_and_never_contradicts(seed):
    rng = np.random.default_rng(seed)
    parts = [(1, {unit: tuple(rng.uniform(-7, 7, 2)) for unit in UNITS}) for _ in range(20)]
    own = recording((3, {unit: rng.uniform(-8, 1) for unit in UNITS}), *parts, seed=seed)
    own[list(SCHEMA.classes)] = rng.dirichlet(np.ones(7), len(own)).round(4)
    values, rows = own[list(SCHEMA.columns)].to_numpy(np.float32), (own.time.to_numpy(), np.zeros(len(own)))
    baseline = Baseline(shifter := Shifter(SCHEMA), "auto")
    baseline.observe(*rows, values)
    shifted = baseline.apply(*rows, values)
    stored = json.loads(json.dumps(baseline.rests()))
    assert np.abs(shifted - values).max() > 0.5
    np.testing.assert_allclose(restored(shifter, stored, rows[1], shifted), values, atol=0.02)
    table = pd.DataFrame(shifted, columns=SCHEMA.columns)
    for name in "AU04", "AU12", "AU12_left":
        assert (table[name] >= 0.5).equals(table[name[:4] + "_intensity" + name[4:]] >= 1)
    assert table.AU12.equals(np.maximum(table.AU12_left, table.AU12_right))
    assert table[list(SCHEMA.classes)].sum(axis=1).to_numpy() == approx(1, abs=1e-3)


@pytest.mark.parametrize("baseline", ["none", (0, 2)])
def test_another_baseline_takes_the_place_of_the_automatic_one(baseline):
    own = recording((4, RESTING), (3, SMILING), (3, FROWNING))
    expected, found = (summarize(table, baseline=baseline) for table in (own, automatic(own)))
    pd.testing.assert_frame_equal(found, expected, atol=2e-3)


def test_a_rest_that_is_not_on_record_cannot_be_replaced():
    table = automatic(recording((4, RESTING))).assign(source="renamed.mp4")
    with pytest.raises(DataError, match="not on record"):
        summarize(table, baseline="none")


def test_each_person_has_their_own_rest_and_a_hand_over_a_smile_is_no_rest():
    first = mouth_hidden(recording((3, RESTING), (27, SMILING)), 10, 25)
    second = recording((30, RESTING | {"AU04": -5.0})).assign(face=1)
    table = together(first, second)
    table.attrs = first.attrs
    assert list(summarize(automatic(table)).AU04_rest) == approx([1.05, 0], abs=0.1)


def test_a_unit_that_was_never_seen_stays_empty_and_a_photo_keeps_its_scores():
    table = during(recording((5, RESTING)), 0, 5, AU17=np.nan, AU17_intensity=np.nan, AU17_confidence=0.1)
    assert automatic(table).AU17.isna().all()
    photo = recording((0.1, RESTING)).assign(time=np.nan)
    pd.testing.assert_frame_equal(automatic(photo), photo, check_dtype=False)


def test_a_model_with_no_fitted_numbers_changes_only_what_shows_at_rest():
    outputs = [replace(output, video_threshold=0.0, rest_weight=0.0) for output in SCHEMA.outputs]
    own = recording((5, RESTING), (5, SMILING), noise=0.05)
    table = TableBaseline(Schema(tuple(outputs)), "auto", [own]).apply(own)
    assert table.AU04[:50].max() < 0.5 < own.AU04[:50].min()
    np.testing.assert_allclose(table[["AU12", "AU12_intensity"]], own[["AU12", "AU12_intensity"]], atol=2e-4)


def test_the_rest_does_not_depend_on_the_pieces_and_memory_stays_flat():
    rng = np.random.default_rng(0)
    times, levels = np.arange(300_000) / 25, rng.normal(-2, 2, (300_000, 4))
    rests, held = [], []
    for size in 1000, 777:
        tracemalloc.start()
        calm = CalmFrames(4)
        for first in range(0, len(times), size):
            calm.add(times[first : first + size], levels[first : first + size])
        held.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        rests.append(calm.rest())
    assert list(rests[0]) == list(rests[1])
    assert max(held) < levels.nbytes / 20
