"""On data with no effect, chance levels and intervals err as often as they say."""

import numpy as np
import pandas as pd
import pytest
from results_tables import at_rest
from scipy import stats
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from mien import epochs, synchrony
from mien.tables.columns import REQUIRED

FPS = 10


def smooth(seconds):
    return lambda rng, shape: gaussian_filter1d(rng.normal(size=(shape[0], shape[1] + 200)), seconds * FPS)[:, 100:-100]


def bursts(rng, shape):
    """Smiles that come quickly and fade slowly, about one in ten seconds."""
    onsets = (rng.random(shape) < 0.1 / FPS) * rng.uniform(0.5, 3, shape)
    return np.tanh(lfilter([1], [1, -np.exp(-1 / FPS)], onsets)) + rng.normal(0, 0.02, shape)


def drift(rng, shape):
    return rng.normal(0, 0.01, shape).cumsum(axis=1)


SERIES = {"quick": smooth(0.2), "slow": smooth(1.5), "bursts": bursts, "drift": drift}


def face_with(series, **keys):
    """A table of one face, with each of the (n_units, n_frames) series as an action unit."""
    table = at_rest(series.shape[1] / FPS, FPS, **keys)[[*REQUIRED, "neutral"]]
    return table.join(pd.DataFrame(series.T, columns=[f"AU{100 + number}" for number in range(len(series))]))


def assert_errs_one_time_in_twenty(errors, at_least=0.05):
    """The count is within what chance allows, which it would leave once in 500 seeds on either side."""
    assert stats.binom.ppf(0.002, len(errors), at_least) <= errors.sum() <= stats.binom.isf(0.002, len(errors), 0.05)


def strangers(kind, seconds, max_lag, hidden=False):
    rng = np.random.default_rng(seconds)
    one, other = (SERIES[kind](rng, (300, seconds * FPS)) for _ in range(2))
    if hidden:  # in turns, so that they share far less time than either is seen for
        one[:, 15 * FPS : seconds * FPS // 2], other[:, seconds * FPS // 2 : -15 * FPS] = np.nan, np.nan
    rows = synchrony(pd.concat([face_with(one), face_with(other, face=1)]), max_lag=max_lag)
    return rows[rows.measure != "neutral"]


@pytest.mark.parametrize("kind", SERIES)
@pytest.mark.parametrize(("seconds", "max_lag"), [(10, 0), (20, 0.5), (60, 2), (180, 2)])
def test_strangers_pass_chance_high_one_time_in_twenty(kind, seconds, max_lag):
    rows = strangers(kind, seconds, max_lag)
    assert rows.chance_high.notna().all()
    # A slow series of ten seconds has hardly any shifts that differ, so there the level errs on the safe side.
    assert_errs_one_time_in_twenty(rows.correlation > rows.chance_high, at_least=0.03 if seconds > 10 else 0)
    assert rows.correlation.mean() == pytest.approx(rows.chance.mean(), abs=0.08)


@pytest.mark.parametrize("window", [None, 10])
def test_pairs_pass_the_level_of_people_who_never_met_one_time_in_twenty(window):
    """All respond to one task, so that shifting would find an effect in most pairs."""
    rng, shape = np.random.default_rng(0), (25, 15 * FPS)
    task, names = SERIES["quick"](rng, shape), [f"{number}.mp4" for number in range(24)]
    tables = [face_with(task + SERIES["quick"](rng, shape), source=name) for name in names]
    study = pd.DataFrame({"source": names, "session": np.arange(24) // 2, "offset": 0})
    rows = synchrony(pd.concat(tables), study=study, max_lag=0.5, window=window).query("measure != 'neutral'")
    assert set(rows.chance_from) == {"strangers"}
    assert_errs_one_time_in_twenty(rows.correlation > rows.chance_high)


def test_strangers_who_are_hidden_in_turns_pass_chance_high_no_more_often():
    rows = strangers("quick", 120, 0.5, hidden=True)
    assert rows.chance_high.notna().all()
    assert_errs_one_time_in_twenty(rows.correlation > rows.chance_high, at_least=0)


@pytest.mark.parametrize(("seconds", "max_lag"), [(5, 0), (10, 2), (20, 2), (50, 2)])
def test_a_recording_that_is_too_short_has_no_chance_high(seconds, max_lag):
    with pytest.warns(UserWarning, match="chance_high is empty for 300 correlations"):
        assert strangers("quick", seconds, max_lag).chance_high.isna().all()


@pytest.mark.parametrize("n_people", [2, 6])
@pytest.mark.parametrize("kind", ["slow", "drift"])
def test_the_interval_of_an_epoch_leaves_out_zero_one_time_in_twenty(kind, n_people):
    """Each person has a response of their own, in all of their videos, but on average people have none."""
    rng, tables, trials = np.random.default_rng(n_people), [], []
    is_responding = np.arange(8 * FPS) % (4 * FPS) >= 2 * FPS
    for person in range(n_people):
        response = rng.normal(0, 0.3, (400, 1)) * is_responding
        for video in range(1 + person % 3):
            tables.append(face_with(SERIES[kind](rng, response.shape) + response, source=f"{person}-{video}.mp4"))
            trials += [(f"{person}-{video}", start, f"{'Pp'[video % 2]}{person}") for start in (2, 6)]
    trials = pd.DataFrame(trials, columns=["source", "start", "participant"])
    rows = epochs(pd.concat(tables), trials, (-0.5, 1), by=[], rate=1).query("time == 1 and measure != 'neutral'")
    assert set(rows.people) == {n_people}
    assert_errs_one_time_in_twenty((rows.low > 0) | (rows.high < 0))
