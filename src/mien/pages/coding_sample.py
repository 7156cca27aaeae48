"""Choosing the frames that a coder is shown.

The sample favours short recordings and rare scores. Each frame's chance of being picked is known, so weighting by its
inverse gives unbiased figures for the whole study.
"""

from collections.abc import Sequence

import numpy as np

from mien.arrays import Array

NO_SCORE = -1
_BAND_EDGES = (0.2, 0.5, 0.8)
# The shares of the sample that are spread evenly over frames, over people, and over each unit's bands of scores.
# The first keeps any frame from standing for more than four times the usual number.
_BY_FRAME, _BY_PERSON, _BY_SCORE = 0.25, 0.25, 0.5
# An id with fewer frames than this is often a passer-by, and counts as only part of a person.
_FRAMES_OF_A_PERSON = 25


def score_bands(scores: Array) -> Array:
    """Return each probability's band, from 0 to 3, or `NO_SCORE` for NaN. As bytes, a whole study's fit in memory."""
    return np.where(np.isnan(scores), NO_SCORE, np.digitize(scores, _BAND_EDGES)).astype(np.int8)


def pick_frames(people: Array, bands: Sequence[Array], size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Pick `size` of n frames. Return their indices, in random order, and how many frames each one stands for.

    `people` is (n,): the person in each frame, numbered from 0, with each person's frames together and in order.
    `bands` holds the (n,) `score_bands` of each action unit.
    """
    shares = _BY_FRAME / len(people) + _BY_PERSON * _equal_shares_by_person(people)
    scored = [unit for unit in bands if (unit != NO_SCORE).any()]
    for unit in scored:
        for band in (occupied := np.unique(unit[unit != NO_SCORE])):
            rows = unit == band
            shares[rows] += _BY_SCORE / (len(scored) * len(occupied)) * _equal_shares_by_person(people[rows])
    size = min(size, len(people))
    chances = _inclusion_probabilities(shares, size)
    # Systematic sampling: even steps along the summed chances keep each frame's chance, and seldom take two neighbours.
    ends = chances.cumsum()
    picked = np.unique(np.searchsorted(ends, (np.arange(size) + rng.uniform(1e-6, 1 - 1e-6)) * ends[-1] / size))
    picked = rng.permutation(picked)
    weights = 1 / chances[picked]
    return picked, weights * len(people) / weights.sum()


def _equal_shares_by_person(people: Array) -> Array:
    """Return a share for each frame, such that they sum to 1 and each person's frames get the same total."""
    shares = np.minimum(_FRAMES_OF_A_PERSON / np.bincount(people)[people], 1)
    return np.asarray(shares / shares.sum())


def _inclusion_probabilities(shares: Array, size: int) -> Array:
    """Return each frame's chance of being picked: in proportion to `shares`, summing to `size`, and at most 1."""
    is_certain = np.zeros(len(shares), bool)
    while not is_certain.all():
        chances = np.where(is_certain, 1, shares * (size - is_certain.sum()) / shares[~is_certain].sum())
        if chances.max() <= 1:
            return chances
        is_certain = chances >= 1
    return np.ones(len(shares))
