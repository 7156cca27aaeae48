"""Formulas, the built-in scores, single thresholds, and the measures that every command shares."""

import numpy as np
import pandas as pd
import pytest
from results_tables import absent, at_rest, during, mouth_hidden, waving, with_eyes

from mien import find_events, summarize
from mien.errors import DataError, UsageError
from mien.series.formulas import Formula
from mien.series.measures import with_measures
from mien.series.rules import Rules
from mien.series.studies.study import Study
from mien.series.windows import measures_in

NAN = np.nan


def with_units(table, **intensities):
    for unit, intensity in intensities.items():
        columns = {unit: 0.9 if intensity >= 1 else 0.02, f"{unit}_intensity": intensity, f"{unit}_confidence": 1.0}
        table = table.assign(**columns)
    return table


def in_pain():
    """Four seconds of 2 + max(1, 3) + max(0.5, 0), with the eyes shut in the last."""
    table = with_units(at_rest(4), AU04=2.0, AU06=1.0, AU07=3.0, AU09=0.5, AU10=0.0, AU25=4.0, AU26=4.0)
    return during(table, 3, 4, AU43=0.9)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a + 2 * b - 1", [0, 5, NAN]),
        ("-(a - b) / 2", [-0.5, 0, NAN]),
        ("a / b", [NAN, 1, NAN]),
        ("1 / (1 / b)", [NAN, 2, NAN]),
        ("MAX(a, b, 1.5) + min(a, b)", [1.5, 4, NAN]),
        ("abs(b \N{MINUS SIGN} a)", [1, 0, NAN]),
        ("(a > b) + (a == b) * 10", [1, 10, NAN]),
        ("0 < b <= 2", [0, 1, NAN]),
        ("0 * b", [0, 0, NAN]),
        ("3", [3, 3, 3]),
    ],
)
def test_a_formula_against_values_worked_by_hand(text, expected):
    columns = {"a": np.array([1.0, 2, 3]), "b": np.array([0, 2, NAN])}
    np.testing.assert_array_equal(Formula(text).evaluate(columns, 3), expected)


@pytest.mark.parametrize(
    "text",
    [
        *("", "a +", "a b", "0,5 * a", "a ** 2", "a ^ 2", "a.real", "a[0]", "print(a)", "max(a)", "a # b", "a\0"),
        *("a if b else 1", "a and b", "lambda: 1", "a is b", "max(*a, b)", "1j", "1e999", "9" * 400, "f'{a}'"),
        *("(" * 400 + "a" + ")" * 400, "-" * 900 + "a", "a+" * 200 + "a", "a" * 1001),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_anything_else_is_refused(text):
    with pytest.raises(UsageError, match="formula"):
        Formula(text)


def test_pain_and_expressiveness():
    row = summarize(in_pain(), score=["pain", "expressiveness"]).iloc[0]
    assert (row.pain_mean, row.pain_max, row.pain_sd) == pytest.approx((5.75, 6.5, np.sqrt(3 / 16)), abs=1e-4)
    assert (row.expressiveness_mean, row.expressiveness_sd) == (6.5, 0)


def test_expressiveness_passes_over_a_unit_that_the_model_does_not_give_but_not_a_hidden_one():
    table = in_pain().assign(AU14=NAN, AU14_intensity=NAN, AU14_confidence=NAN)
    assert summarize(table, score="expressiveness").expressiveness_mean[0] == 6.5
    assert summarize(table.assign(AU14_confidence=0.1), score="expressiveness").expressiveness_mean.isna().all()


def test_a_score_is_empty_where_a_term_is_hidden_even_if_the_table_keeps_it():
    table = during(in_pain(), 0, 1, AU06_confidence=0.1)  # AU07 is the greater, and is still in view
    row = summarize(absent(table, 1, 2), score="pain").iloc[0]
    assert (row.pain_time_visible, row.pain_mean) == (2, 6)


def test_a_score_has_events_from_its_threshold_and_a_blink_makes_none():
    table = with_units(with_eyes(at_rest(6)), AU06=0.0, AU07=0.0, AU09=0.0, AU10=0.0)
    during(table, 1, 1.2, AU43=0.9, AU07_intensity=2.0, eye_opening_left=0.02, eye_opening_right=0.02)
    during(table, 3, 4, AU04=0.9, AU04_intensity=2.0)
    events = find_events(table, score="pain").query("kind == 'score'")
    np.testing.assert_allclose(events[["onset", "offset", "peak"]], [[3, 4, 2]], atol=0.04)
    assert find_events(table, score="pain", threshold={"pain": 3}).query("kind == 'score'").empty
    assert summarize(table, score="pain").pain_share[0] == pytest.approx(1 / 6, abs=1e-3)


def test_a_formula_names_added_columns_earlier_scores_and_any_spelling(tmp_path):
    table = during(at_rest(2), 0, 1, AU12=0.7).assign(**{"Pulse (bpm)": 60, "note": "calm"})
    table.to_csv(tmp_path / "saved.csv", index=False)
    scores = {"a": "au12 >= 0.7", "b": "a * pulse_bpm + au4_intensity", "c": "'Pulse (bpm)' / 2"}
    for results in table, tmp_path / "saved.csv":
        assert summarize(results, score=scores)[["a_mean", "b_mean", "c_mean"]].iloc[0].tolist() == [0.5, 30, 30]


@pytest.mark.parametrize(
    ("score", "cause"),
    [
        ("x=hapiness", "'hapiness', which is no column of the table; do you mean 'happiness'"),
        ("pain", "pain needs AU06_intensity, which the table lacks; it has AU04, AU12, AU43"),
        ("x=note", "'note' holds 'calm'"),
        ("x=expression", "holds text"),
        ("x=x_48", "--landmarks"),
        (["x=y", "y=1"], "must be given before it"),
        ("AU12+AU04", "a name of one word and its formula"),
        ("AU12=1", "cannot be named AU12"),
        ("blink=1", "cannot be named blink"),
    ],
)
def test_a_wrong_score_gets_its_cause(score, cause):
    with pytest.raises((DataError, UsageError), match=cause):
        summarize(at_rest(1).assign(note="calm"), score=score)


@pytest.mark.parametrize("threshold", [{"AU12": 0.7}, "au12=0.7", ["0.5", "12=0.7"], "AU04=0.6, AU12=0.7"])
def test_one_unit_may_have_a_threshold_of_its_own(threshold):
    table = during(during(at_rest(4), 1, 2, AU04=0.6, AU12=0.6), 2, 3, AU04=0.6, AU12=0.7)
    row = summarize(table, threshold=threshold, combine="both=AU04+AU12").iloc[0]
    assert (row.AU04_share, row.AU12_share, row.both_share, row.both_count) == (0.5, 0.25, 0.25, 1)


@pytest.mark.parametrize("threshold", ["0,7", "AU12=7", "AU99=0.5", "pain=2", ["0.6", "0.7"], NAN])
def test_a_wrong_threshold_is_refused(threshold):
    with pytest.raises((DataError, UsageError), match="threshold"):
        summarize(at_rest(1), threshold=threshold)


def test_a_recording_with_measures_agrees_with_its_summary():
    table = waving(with_eyes(at_rest(10)), "mouth_opening", 1, 3, 3, 0.15)
    mouth_hidden(during(during(table, 2, 6, AU12=0.9), 5, 7, AU04=0.8), 8, 9)
    during(table, 4, 4.2, eye_opening_left=0.02, eye_opening_right=0.02)
    options = {"score": ["smile=2*AU12_intensity", "brow=AU04"], "combine": "both=AU04+AU12", "without_speech": True}
    recording = with_measures(next(Study(table).recordings()), Rules.typed(**options))
    names = ["smile", "brow", "both", "blink", "speech", "AU12", "AU04"]
    series = pd.DataFrame({name: recording.people[0].seen(name) for name in measures_in(recording.schema, names)})
    row = summarize(table, **options).iloc[0]
    assert series.loc[45:75, ["smile", "both", "AU12"]].isna().all(axis=None)
    assert series[["brow", "AU04", "blink"]].notna().all(axis=None)
    expected = [row.smile_mean, row.brow_mean, row.AU12_mean, row.speech_share, 0.02]
    np.testing.assert_allclose(series[["smile", "brow", "AU12", "speech", "blink"]].mean(), expected, atol=1e-4)
    assert series.both[165] == pytest.approx(0.8)
    assert {"smile", "both", "blink"} & {*measures_in(recording.schema)} == {"smile", "both"}
