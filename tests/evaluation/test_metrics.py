import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics as reference

from mien.evaluation import metrics
from mien.evaluation.intervals import bootstrap
from mien.evaluation.predictions import Predictions
from mien.evaluation.scoring import score_expressions, score_units

NAN = np.nan


@pytest.mark.parametrize("seed", range(4))
def test_unit_metrics_agree_with_scikit_learn_on_tied_and_weighted_scores(seed):
    rng = np.random.default_rng(seed)
    present, weights = rng.random(80) < 0.25, rng.integers(0, 4, 80).astype(float)
    scores = (0.3 * present + 0.7 * rng.random(80)).round(1)
    found = {name: value[0] for name, value in metrics.unit_metrics(present, scores, weights[None]).items()}
    present, scores = present.repeat(weights.astype(int)), scores.repeat(weights.astype(int))
    balancing = np.where(present, 1, present.sum() / (~present).sum())
    assert found == approx(
        {
            "roc_auc": reference.roc_auc_score(present, scores),
            "pr_auc": reference.average_precision_score(present, scores),
            "f1": reference.f1_score(present, scores >= 0.5),
            "f1_norm": reference.f1_score(present, scores >= 0.5, sample_weight=balancing),
            "2afc": np.mean(np.sign(scores[present, None] - scores[~present]) + 1) / 2,
            "kappa": reference.cohen_kappa_score(present, scores >= 0.5),
        }
    )


def test_icc_agrees_with_the_analysis_of_variance():
    ratings = np.random.default_rng(0).random((30, 2)) + np.arange(30)[:, None] % 3 + [0, 1]
    between = 2 * ratings.mean(axis=1).var(ddof=1)
    residuals = ratings - ratings.mean(axis=0) - ratings.mean(axis=1, keepdims=True) + ratings.mean()
    error = (residuals**2).sum() / 29
    assert metrics.intraclass_correlation(*ratings.T)[0] == approx((between - error) / (between + error))
    assert np.isnan(metrics.intraclass_correlation(np.zeros(3), np.arange(3.0))[0])


def test_intervals_have_the_width_of_the_subjects_and_not_of_their_frames():
    right = np.arange(100) < 70

    def interval(frames):
        values = right.repeat(frames)
        estimate = bootstrap(lambda w: {"a": w @ values / w.sum(axis=1)}, np.arange(100).repeat(frames))["a"]
        return tuple(estimate)

    margin = 1.96 * np.sqrt(0.7 * 0.3 / 100)
    assert interval(1) == approx((0.7, 0.7 - margin, 0.7 + margin), abs=0.015)
    assert interval(30) == approx(interval(1))


def run(scores, **intensity):
    table = pd.DataFrame(scores)
    return Predictions(table, pd.DataFrame(intensity, index=table.index), 1 - table)


def test_expressions_by_hand_with_a_missed_face():
    table = pd.DataFrame({"expression": [*"aaab"], "subject": "S", "dataset": "d", "clip": [1, 1, 1, 2]})
    report = score_expressions(table, [run({"a": [0.9, 0.9, 0.3], "b": [0.1, 0.1, 0.7]})])
    assert report["confusion"] == [[2, 1, 0], [0, 0, 1]]
    assert report["accuracy"].value == 0.5 and np.isnan(report["accuracy"].low)
    assert report["mean_class_accuracy"].value == approx(1 / 3)
    assert report["calibration_error"].value == approx((2 * 0.1 + 0.7) / 3)
    assert (report["missed"], report["per_clip"]["clips"], report["per_clip"]["mean_class_accuracy"].value) == (
        1,
        2,
        0.5,
    )


def test_blank_labels_are_left_out_and_one_sided_units_are_skipped():
    table = pd.DataFrame({"subject": "S", "AU01": [1, 0, NAN, 0.5], "AU02": [0, 0, NAN, 0], "AU04": [1, 0, 1, 0]})
    table["AU01_intensity"] = [3, 0, NAN, 1]
    report = score_units(table, [run({"AU01": [0.6, 0.1, 1, 1], "AU02": 0.0}, AU01=[4, 1, 5, 2])])
    unit = report["units"]["AU01"]
    assert (unit["positives"], unit["negatives"], unit["roc_auc"].value, unit["icc"].value) == (1, 1, 1, approx(1))
    assert unit["hidden"] == 0.5
    assert report["skipped"] == {"AU02": "no positive example", "AU04": "the model was not trained for it"}


def test_a_missed_face_is_wrong_for_every_unit_and_runs_give_their_median():
    table = pd.DataFrame({"subject": "S", "AU01": [1, 0, 1]})
    assert score_units(table, [run({"AU01": [0.9, 0.1]})])["units"]["AU01"]["roc_auc"].value == 0.5
    runs = [run({"AU01": scores}) for scores in ([1, 0, 1.0], [0, 1, 0.0], [1, 0, 0.9])]
    assert score_units(table, runs)["mean"]["roc_auc"].value == 1
