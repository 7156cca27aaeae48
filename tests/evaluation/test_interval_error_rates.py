"""An evaluation's 95% intervals leave out the truth about one time in twenty, on studies whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mien.evaluation import intervals, metrics
from mien.evaluation.agreement import compare_coders
from mien.evaluation.predictions import ROW, Predictions
from mien.evaluation.scoring import score_expressions, score_units

# Each unit is drawn by itself, so one table holds as many studies as it has units.
UNITS = [f"AU{number:02}" for number in range(1, 100)]
STUDIES = pytest.mark.parametrize(("n_subjects", "is_weighted"), [(4, False), (8, True), (30, False), (30, True)])


@pytest.fixture(autouse=True)
def _fewer_samples(monkeypatch):
    monkeypatch.setattr(intervals, "BOOTSTRAP_SAMPLES", 200)


def faces(rng, n_subjects, is_weighted):
    subjects = np.arange(240) % n_subjects
    table = pd.DataFrame({"subject": subjects, "path": subjects, ROW: range(240), "expression": None})
    weights = np.exp(rng.normal(0, 0.8, 240) + rng.normal(0, 0.4, n_subjects)[subjects])
    return table.assign(coder="Ann", weight=weights) if is_weighted else table


def uniform(rng, table):
    """A number from 0 to 1 for each face and unit. One subject's faces are alike."""
    own = rng.normal(0, 0.6, (table.subject.max() + 1, len(UNITS)))[table.subject]
    return pd.DataFrame(stats.norm.cdf(own + rng.normal(0, 0.8, own.shape)), columns=UNITS)


def guesses(rng, table):
    scores = uniform(rng, table)
    return Predictions(scores, 5 * scores, scores * 0 + 1)


def labelled(rng, table):
    """Each unit is present in 30% of faces."""
    present = (uniform(rng, table) < 0.3).astype(float)
    return pd.concat([table, present, (3 * present).add_suffix("_intensity")], axis=1)


def assert_errs_one_time_in_twenty(estimates, truth, at_least=0.02):
    _, low, high = np.array(estimates).T
    assert np.isnan(low).mean() < 0.02
    n_errors = ((low > truth) | (high < truth)).sum()
    assert stats.binom.ppf(0.002, len(low), at_least) <= n_errors <= stats.binom.isf(0.002, len(low), 0.05), truth


@STUDIES
def test_the_intervals_of_a_model_that_guesses(n_subjects, is_weighted):
    rng, units = np.random.default_rng(n_subjects), []
    for _ in range(3):
        table = faces(rng, n_subjects, is_weighted)
        units += score_units(labelled(rng, table), [guesses(rng, table)])["units"].values()
    truths = {"roc_auc": 0.5, "pr_auc": 0.3, "f1": 0.375, "f1_norm": 0.5, "kappa": 0, "icc": 0}
    for name, truth in truths.items():
        assert_errs_one_time_in_twenty([unit[name] for unit in units], truth)


@STUDIES
def test_the_intervals_of_a_model_whose_probabilities_are_true(n_subjects, is_weighted):
    rng, reports = np.random.default_rng(n_subjects), []
    table = faces(rng, n_subjects, is_weighted)
    for _, column in uniform(rng, table).items():
        sure = 0.5 + column / 2
        run = Predictions(pd.DataFrame({"a": sure, "b": 1 - sure}), None, None)
        reports.append(score_expressions(table.assign(expression=np.where(rng.random(240) < sure, "a", "b")), [run]))
    assert_errs_one_time_in_twenty([report["accuracy"] for report in reports], 0.75)
    assert_errs_one_time_in_twenty([report["calibration_error"] for report in reports], 0, at_least=0)


@pytest.mark.parametrize(("n_subjects", "is_weighted"), [(6, False), (20, True)])
def test_the_intervals_of_coders_who_guess(n_subjects, is_weighted):
    rng = np.random.default_rng(n_subjects)
    table = faces(rng, n_subjects, is_weighted)
    coded = pd.concat([labelled(rng, table).assign(coder="Ann"), labelled(rng, table).assign(coder="Bo")[:120]])
    pairs = compare_coders(coded, {"action_units": (table.index, guesses(rng, table))})["pairs"]
    for name in ("kappa", "icc"):
        assert_errs_one_time_in_twenty([pair["labels"][unit][name] for pair in pairs for unit in UNITS], 0)


def test_a_model_that_is_far_too_sure_has_a_calibration_error_above_zero():
    truth, probabilities = np.arange(400) % 2, np.tile([0.9, 0.1], (400, 1))
    found = intervals.bootstrap(
        lambda weights: metrics.expression_metrics(truth, probabilities, weights), np.arange(400)
    )
    assert found["calibration_error"] == pytest.approx((0.4, 0.35, 0.45), abs=0.015)


def test_answers_that_are_all_right_get_no_interval_and_not_one_of_no_width():
    found = intervals.bootstrap(lambda weights: {"accuracy": weights.sum(1) / weights.sum(1)}, np.arange(5))
    np.testing.assert_equal(tuple(found["accuracy"]), (1, np.nan, np.nan))
