import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from mien.training.calibration import fit_calibration, fit_platt


def timid_votes(priors):
    rng = np.random.default_rng(0)
    truth = softmax(rng.normal(0, 2, (6000, 3)) + np.log(priors), axis=1)
    return softmax(np.log(truth) / 3, axis=1), truth, rng.multinomial(1, truth).argmax(axis=1)


def test_timid_votes_become_the_true_probabilities():
    votes, truth, labels = timid_votes([1, 1, 1])
    assert np.abs(fit_calibration(votes, labels)(votes) - truth).mean() < 0.02


def test_balance_makes_the_classes_equally_likely():
    votes, _, labels = timid_votes([20, 5, 1])
    probabilities = fit_calibration(votes, labels, balance=1)(votes)
    assert_allclose(
        np.mean([probabilities[labels == label].mean(axis=0) for label in range(3)], axis=0), 1 / 3, atol=0.01
    )


def test_more_frames_of_the_same_subjects_teach_nothing_more():
    votes, _, labels = (values[:60] for values in timid_votes([1, 1, 1]))
    frames = np.arange(60).repeat(50)
    once, repeated = fit_calibration(votes, labels), fit_calibration(votes[frames], labels[frames], frames)
    assert_allclose(repeated(votes), once(votes), atol=0.05)


def test_platt_finds_a_known_slope_and_offset():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=20_000)
    assert fit_platt(scores, rng.random(20_000) < expit(2 * scores - 1)) == pytest.approx((2, -1), abs=0.08)
