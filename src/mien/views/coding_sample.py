"""Which frames a coder is shown: a random sample in which each frame's chance is known, so that it can be undone."""

from collections.abc import Sequence

import numpy as np

from mien.arrays import Array

HIDDEN = -1
_BAND_EDGES = (0.2, 0.5, 0.8)
# The shares of the sample that are spread evenly over frames, over people, and over each unit's bands of scores.
# The first keeps any frame from standing for more than four times the usual number.
_BY_FRAME, _BY_PERSON, _BY_SCORE = 0.25, 0.25, 0.5
# An id with fewer frames than this is often a passer-by, and counts as only part of a person.
_FRAMES_OF_A_PERSON = 25


def score_bands(scores: Array) -> Array:
    """Probabilities as small numbers, so that a whole study fits in memory."""
    return np.where(np.isnan(scores), HIDDEN, np.digitize(scores, _BAND_EDGES)).astype(np.int8)


def pick(people: Array, bands: Sequence[Array], size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Positions in random order, and how many frames each stands for.

    `people` is (n,) numbers from 0, with each person's frames together and in order. `bands` has (n,) for each unit.
    """
    shares = _BY_FRAME / len(people) + _BY_PERSON * _evenly_by_person(people)
    scored = [unit for unit in bands if (unit != HIDDEN).any()]
    for unit in scored:
        for band in (occupied := np.unique(unit[unit != HIDDEN])):
            rows = unit == band
            shares[rows] += _BY_SCORE / (len(scored) * len(occupied)) * _evenly_by_person(people[rows])
    size = min(size, len(people))
    chances = _chances(shares, size)
    # Even steps along the summed chances keep each frame's own, and seldom take two neighbours.
    ends = chances.cumsum()
    picked = np.unique(np.searchsorted(ends, (np.arange(size) + rng.uniform(1e-6, 1 - 1e-6)) * ends[-1] / size))
    picked = rng.permutation(picked)
    weights = 1 / chances[picked]
    return picked, weights * len(people) / weights.sum()


def _evenly_by_person(people: Array) -> Array:
    shares = np.minimum(_FRAMES_OF_A_PERSON / np.bincount(people)[people], 1)
    return np.asarray(shares / shares.sum())


def _chances(shares: Array, size: int) -> Array:
    """In proportion to the shares and summing to `size`, but none above 1."""
    is_certain = np.zeros(len(shares), bool)
    while not is_certain.all():
        chances = np.where(is_certain, 1, shares * (size - is_certain.sum()) / shares[~is_certain].sum())
        if chances.max() <= 1:
            return chances
        is_certain = chances >= 1
    return np.ones(len(shares))
