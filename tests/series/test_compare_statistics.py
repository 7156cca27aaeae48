"""The tests behind `mien compare`, against hand-worked cases and a slow reference, and their rates of false alarms."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.ndimage import gaussian_filter1d

from mien.series.comparing import statistics as compare_statistics
from mien.series.comparing.statistics import cluster_test, holm, smallest_cluster_p, t_test, z_of_t

NAN = np.nan


def courses(rng, people, times=30):
    return 3 * gaussian_filter1d(rng.normal(size=(people, times)), 2, mode="wrap")


def test_pairs_by_hand():
    """The whole pairs differ by 1, 2 and 3: a mean of 2, a deviation of 1, and t(2) is 4.303 at 95%."""
    got = t_test(np.array([5, 1, 9, 4.0]), np.array([6, 3, 12, NAN]), paired=True)
    margin = 4.3027 / 3**0.5
    assert_allclose(got[:6], [2, 2 - margin, 2 + margin, 2, 0.07418, 3], atol=1e-4)


def test_groups_by_hand():
    """The variances are 1 and 10, so the squared error is 1/3 + 2, and Welch's degrees of freedom are 98/19."""
    got = t_test(np.array([1, 2, 3, NAN]), np.array([2, 4, 6, 8, 10.0]), paired=False)
    error, degrees = (7 / 3) ** 0.5, 98 / 19
    margin, p = stats.t.ppf(0.975, degrees) * error, 2 * stats.t.sf(4 / error, degrees)
    assert_allclose(got, [4, 4 - margin, 4 + margin, 4 / 5.5**0.5, p, 8, 4 / error, degrees])


@pytest.mark.parametrize("paired", [True, False])
def test_what_never_varies_has_no_p_even_with_errors_of_rounding(paired):
    got = t_test(np.array([0.3, 0.1 + 0.2, 0.3]), np.array([0.3, 0.3, 0.7 - 0.4]), paired=paired)
    assert got.difference == pytest.approx(0)
    assert np.isnan([got.p, got.low, got.effect_size]).all()
    assert cluster_test(np.full((6, 9), 1234.567), np.full((6, 9), 1234.567), paired=paired) is None


def test_a_group_in_which_nothing_happens_is_still_compared():
    got = t_test(np.full(4, 0.02), np.array([1.02, 2.02, 3.02]), paired=False)
    assert got.p == pytest.approx(0.07418, abs=1e-4)


@pytest.mark.parametrize("paired", [True, False])
def test_too_few_values_give_no_test(paired):
    assert np.isnan(t_test(np.array([1, NAN]), np.array([2, 3.0]), paired=paired).p)
    assert np.isnan(t_test(np.array([NAN, NAN]), np.array([2, 3.0]), paired=paired).difference)
    assert cluster_test(np.full((3, 4), NAN), np.eye(3, 4), paired=paired) is None


def test_holm_by_hand():
    assert_allclose(holm(np.array([0.04, NAN, 0.01, 0.03, 0.9])), [0.09, NAN, 0.04, 0.09, 0.9])
    assert_allclose(holm(np.array([0.6, 0.7])), [1, 1])


def test_holm_counts_the_clusters_of_one_course_as_one_test():
    assert_allclose(holm(np.array([0.01, 0.2, 0.015, NAN]), np.array([4, 4, 7, 9])), [0.02, 0.4, 0.02, NAN])


@pytest.mark.parametrize("degrees", [2, 4.5, 10, 200])
def test_z_has_nearly_the_p_of_t(degrees):
    tails = np.array([0.001, 0.025, 0.3, 0.975])
    assert_allclose(
        z_of_t(stats.t.ppf(tails, degrees), degrees), stats.norm.ppf(tails), rtol=0.04 if degrees < 4 else 0.02
    )


def slow_clusters(first, second, paired):
    """Each cluster's start, stop and mass, from one of SciPy's t tests at each moment."""
    signed = []
    for one, other in zip(first.T, second.T, strict=True):
        one, other = compare_statistics.usable(one, other, paired=paired)
        test = stats.ttest_rel(other, one) if paired else stats.ttest_ind(other, one, equal_var=False)
        statistic = test.statistic if paired else z_of_t(test.statistic, test.df)
        signed.append(statistic * (test.pvalue < 0.05 if paired else abs(statistic) > stats.norm.ppf(0.975)))
    runs = [list(run) for sign, run in itertools.groupby(range(len(signed)), lambda n: np.sign(signed[n])) if sign]
    return [(run[0], run[-1] + 1, abs(sum(signed[n] for n in run))) for run in runs]


@pytest.mark.parametrize("paired", [True, False])
def test_clusters_match_a_slow_reference_that_tries_every_permutation(paired):
    rng = np.random.default_rng(1)
    first, second = rng.normal(size=(5 if paired else 3, 7)), rng.normal(size=(5 if paired else 4, 7))
    second += [0, 5, 5, -4, 0, 0, 3]
    second[0, 2] = NAN
    if paired:
        flips = [np.array(flip)[:, None] for flip in itertools.product([False, True], repeat=5)]
        permuted = [(np.where(flip, second, first), np.where(flip, first, second)) for flip in flips]
    else:
        both = np.concatenate([first, second])
        permuted = [(both[list(rows)], np.delete(both, rows, 0)) for rows in itertools.combinations(range(7), 3)]
    heaviest = np.array([max((mass for *_, mass in slow_clusters(*one, paired)), default=0) for one in permuted])
    wanted = [(*run, np.mean(heaviest >= mass - 1e-9)) for *run, mass in slow_clusters(first, second, paired)]
    assert len(wanted) > 1
    assert_allclose(cluster_test(first, second, paired=paired), wanted)
    assert min(p for *_, p in wanted) == pytest.approx(smallest_cluster_p(len(first), len(second), paired=paired))


@pytest.mark.parametrize("paired", [True, False])
def test_a_planted_stretch_is_found_and_its_p_is_the_same_each_time(paired):
    rng = np.random.default_rng(2)
    first, second = courses(rng, 20), courses(rng, 20)
    second[:, 10:20] += 3
    found = cluster_test(first, second, paired=paired)
    best = min(found, key=lambda cluster: cluster.p)
    assert abs(best.start - 10) <= 2
    assert abs(best.stop - 20) <= 2
    assert 1 / 10_000 <= best.p < 0.001
    assert found == cluster_test(first, second, paired=paired)


@pytest.mark.parametrize(("paired", "sizes"), [(True, (15, 15)), (False, (12, 30))])
def test_t_tests_report_one_study_in_twenty_with_no_effect(paired, sizes):
    """The smaller group has the larger spread, where Student's test would report one in five."""
    rng = np.random.default_rng(0)
    p = [t_test(rng.normal(0, 3, sizes[0]), rng.normal(0, 1, sizes[1]), paired=paired).p for _ in range(1000)]
    assert 0.03 <= np.mean(np.less(p, 0.05)) <= 0.065


@pytest.mark.parametrize(("paired", "sizes"), [(True, (15, 15)), (False, (10, 30))])
def test_the_cluster_test_reports_one_study_in_twenty_with_no_effect(paired, sizes, monkeypatch):
    monkeypatch.setattr(compare_statistics, "PERMUTATIONS", 99)
    rng, reported = np.random.default_rng(0), 0
    for _ in range(1000):
        first, second = 3 * courses(rng, sizes[0]), courses(rng, sizes[1])
        first[rng.random(first.shape) < 0.05] = NAN
        reported += any(cluster.p <= 0.05 for cluster in cluster_test(first, second, paired=paired))
    assert 30 <= reported <= 65
