"""The statistical tests of `mien compare`, on bare arrays.

Every test takes `first` and `second`, which have a row for each person and NaN for what was not seen. If they are
`paired`, the same row is the same person in both.
"""

from __future__ import annotations

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from mien.arrays import Array
from mien.series.recordings import runs

CONFIDENCE = 0.95
# A moment belongs to a cluster if its own two-sided t test has a p below this.
CLUSTER_FORMING_P = 0.05
PERMUTATIONS = 9_999
SEED = 0
# Tables have four decimals, so values that spread less than this differ only by errors of rounding.
_NO_SPREAD = 1e-6
# Permutations are tried in batches of about this many values, which bounds the memory.
_VALUES_IN_A_BATCH = 50_000


class Difference(NamedTuple):
    """The second level less the first, with its interval and its test. What cannot be known is NaN."""

    difference: float = math.nan
    low: float = math.nan
    high: float = math.nan
    effect_size: float = math.nan
    p: float = math.nan
    people: int = 0
    t: float = math.nan
    degrees_of_freedom: float = math.nan


class Cluster(NamedTuple):
    """A run of moments at which two levels differ in one direction."""

    start: int
    stop: int  # one past its last moment
    p: float


def usable(first: Array, second: Array, *, paired: bool) -> tuple[Array, Array]:
    """Return the values that a test can use: those that were seen, and only whole pairs if they are `paired`."""
    if paired:
        is_whole = ~np.isnan(first + second)
        return first[is_whole], second[is_whole]
    return first[~np.isnan(first)], second[~np.isnan(second)]


def t_test(first: Array, second: Array, *, paired: bool) -> Difference:
    """Compare one value for each person, by the paired t test or by Welch's.

    The effect size is Cohen's d. For pairs, its unit is the standard deviation of their differences. For groups, it is
    the root of the mean of the two variances, which like Welch's test does not take them to be equal.
    """
    first, second = usable(first, second, paired=paired)
    people = len(first) if paired else len(first) + len(second)
    if not len(first) or not len(second):
        return Difference(people=people)
    difference = float(second.mean() - first.mean())
    if min(len(first), len(second)) < 2:
        return Difference(difference, people=people)
    variance = (second - first).var(ddof=1) if paired else (first.var(ddof=1) + second.var(ddof=1)) / 2
    if (spread := math.sqrt(variance)) < _NO_SPREAD:
        return Difference(difference, people=people)
    with warnings.catch_warnings():
        # SciPy warns if one group's values are all alike, which is usual for a rare action and does no harm here.
        warnings.filterwarnings("ignore", "Precision loss", RuntimeWarning)
        test = stats.ttest_rel(second, first) if paired else stats.ttest_ind(second, first, equal_var=False)
    low, high = map(float, test.confidence_interval(CONFIDENCE))
    return Difference(
        difference, low, high, difference / spread, float(test.pvalue), people, float(test.statistic), float(test.df)
    )


def mean_with_margin(values: Array) -> tuple[Array, Array]:
    """Return the mean over people, who are the first axis, and half the width of its t interval."""
    counts = (~np.isnan(values)).sum(axis=0)
    mean, variance = _mean_and_its_variance(np.nansum(values, axis=0), np.nansum(values**2, axis=0), counts)
    return mean, special.stdtrit(counts - 1, (1 + CONFIDENCE) / 2) * np.sqrt(np.maximum(variance, 0))


def holm(p: Array, families: Array | None = None) -> Array:
    """Return p values as Holm's method corrects them. One that is NaN stays so, and does not count as a test.

    Values with the same number in `families` are the clusters of one time course, and are already corrected for each
    other. They count as one test, which is ranked by its smallest p, and all of them get its factor.
    """
    numbers = np.arange(len(p)) if families is None else np.unique(families, return_inverse=True)[1]
    smallest = np.full(numbers.max(initial=-1) + 1, np.nan)
    np.fmin.at(smallest, numbers, p)
    ranked = np.argsort(smallest, kind="stable")  # NaN comes last
    factors, floors = np.empty((2, len(smallest)))
    factors[ranked] = np.count_nonzero(~np.isnan(smallest)) - np.arange(len(smallest))
    floors[ranked] = np.maximum.accumulate((smallest * factors)[ranked])
    return np.asarray(np.minimum(np.maximum(p * factors[numbers], floors[numbers]), 1))


def cluster_test(first: Array, second: Array, *, paired: bool) -> list[Cluster] | None:
    """Find the runs of moments at which two levels' time courses, (n_people, n_times) each, differ.

    A cluster's mass is the sum of its moments' statistics. Its p is the share of permutations whose heaviest cluster,
    in either direction, is at least as heavy. Return None if no moment can be tested, as when nothing varies.
    """
    moments = _PairedMoments(second - first) if paired else _GroupMoments(first, second)
    observed = moments.statistics(*(sample[None] for sample in moments.samples))
    if np.isnan(observed).all():
        return None
    passing = np.where(np.abs(observed[0]) > moments.threshold, observed[0], 0)
    found = sorted([*runs(passing > 0), *runs(passing < 0)])
    if not found:
        return []

    def heaviest(*samples: Array, axis: int) -> Array:
        masses = _heaviest_cluster(moments.statistics(*map(np.atleast_2d, samples)), moments.threshold)
        return masses.reshape(samples[0].shape[:-1])

    # SciPy permutes signs or row numbers, and not the courses, so that a whole batch is one product of matrices.
    by_chance = stats.permutation_test(
        moments.samples,
        heaviest,
        permutation_type="samples" if paired else "independent",
        vectorized=True,
        n_resamples=PERMUTATIONS,
        batch=max(_VALUES_IN_A_BATCH // observed.size, 1),
        alternative="greater",
        random_state=np.random.default_rng(SEED),
    ).null_distribution
    # Where there are few permutations SciPy tries them all. Otherwise the observed one is added to those drawn.
    added = int(moments.n_permutations > PERMUTATIONS)
    clusters = []
    for start, stop in found:
        as_heavy = np.count_nonzero(by_chance >= abs(passing[start:stop].sum()) * (1 - 1e-6))
        clusters.append(Cluster(start, stop, (as_heavy + added) / (len(by_chance) + added)))
    return clusters


def smallest_cluster_p(n_first: int, n_second: int, *, paired: bool) -> float:
    """Return the smallest p that the cluster test can give with this many people at each level."""
    permutations = 2**n_first if paired else math.comb(n_first + n_second, n_first)
    # Exchanging two levels of one size gives the same clusters, in the other direction.
    return max((1 + (n_first == n_second)) / permutations, 1 / (PERMUTATIONS + 1))


class _PairedMoments:
    """The paired t at each moment, for any signs of the people's differences."""

    def __init__(self, differences: Array) -> None:
        differences = _seen_people(differences)
        self._values, self._counts = np.nan_to_num(differences), (~np.isnan(differences)).sum(axis=0)
        self._squares = (self._values**2).sum(axis=0)
        self.samples: tuple[Array, ...] = (np.ones(len(differences)),)
        self.n_permutations = 2 ** len(differences)
        self.threshold = special.stdtrit(np.maximum(self._counts - 1, 1), 1 - CLUSTER_FORMING_P / 2)

    def statistics(self, signs: Array) -> Array:
        """Turn (n_permutations, n_people) signs into (n_permutations, n_times) t values."""
        return _t(*_mean_and_its_variance(signs @ self._values, self._squares, self._counts))


class _GroupMoments:
    """Welch's t at each moment, as the z that has the same p, for any division of the people into two groups.

    When the smaller group varies more, its t has fewer degrees of freedom than the t of shuffled groups. Summing t
    itself then gave false alarms in 9.5% of simulated studies of 10 and 30 people, and summing z in 5.6%.
    """

    def __init__(self, first: Array, second: Array) -> None:
        first, second = _seen_people(first), _seen_people(second)
        both = np.concatenate([first, second])
        is_seen = ~np.isnan(both)
        # Taking off the mean keeps the sums of squares exact for values that are far from 0.
        values = np.nan_to_num(both - np.nansum(both, axis=0) / np.maximum(is_seen.sum(axis=0), 1))
        self._terms = np.stack([values, values**2, is_seen])
        self._totals = self._terms.sum(axis=1, keepdims=True)
        self.samples = tuple(np.split(np.arange(len(both)), [len(first)]))
        self.n_permutations = math.comb(len(both), len(first))
        self.threshold = special.ndtri(1 - CLUSTER_FORMING_P / 2)

    def statistics(self, first_rows: Array, second_rows: Array) -> Array:
        """Turn each group's rows, (n_permutations, its size), into (n_permutations, n_times) z values."""
        is_first = np.zeros((len(first_rows), self._terms.shape[1]))
        np.put_along_axis(is_first, first_rows.astype(int), 1, axis=1)
        first = is_first @ self._terms
        second = self._totals - first
        first_mean, first_variance = _mean_and_its_variance(*first)
        second_mean, second_variance = _mean_and_its_variance(*second)
        t = _t(second_mean - first_mean, variance := first_variance + second_variance)
        with np.errstate(invalid="ignore", divide="ignore"):  # only where t is NaN already
            degrees = variance**2 / (first_variance**2 / (first[2] - 1) + second_variance**2 / (second[2] - 1))
        return z_of_t(t, degrees)


def z_of_t(t: Array, degrees_of_freedom: Array) -> Array:
    """Return the z that has the same p as this t, by Wallace's approximation. The exact one is far too slow here."""
    factor = (8 * degrees_of_freedom + 1) / (8 * degrees_of_freedom + 3)
    return np.asarray(np.sign(t) * factor * np.sqrt(degrees_of_freedom * np.log1p(t**2 / degrees_of_freedom)))


def _seen_people(courses: Array) -> Array:
    return np.asarray(courses[~np.isnan(courses).all(axis=1)], float)


def _mean_and_its_variance(sums: Array, squares: Array, counts: Array) -> tuple[Array, Array]:
    """Return the mean and the square of its standard error, from sums. Both are NaN for fewer than two values."""
    counts = np.where(counts > 1, counts, np.nan)
    mean = sums / counts
    return mean, (squares - sums * mean) / (counts * (counts - 1))


def _t(difference: Array, variance: Array) -> Array:
    return np.asarray(difference / np.sqrt(np.where(variance > _NO_SPREAD**2, variance, np.nan)))


def _heaviest_cluster(statistics: Array, threshold: Array) -> Array:
    """Return the mass of the heaviest cluster in each row of statistics, or 0 for a row that has none."""
    directions = (statistics > threshold).astype(np.int8) - (statistics < -threshold)
    so_far = np.where(directions, np.abs(statistics), 0).cumsum(axis=1)
    # A cluster's mass is what has been added since the direction last changed.
    before = np.zeros_like(so_far)
    before[:, 1:] = np.where(directions[:, 1:] != directions[:, :-1], so_far[:, :-1], 0)
    return np.asarray((so_far - np.maximum.accumulate(before, axis=1)).max(axis=1))
