"""Epochs and synchrony, with their commands and figures."""

import io

import numpy as np
import pandas as pd
import pytest
from commands import mien
from matplotlib.figure import Figure
from PIL import Image
from pytest import approx
from results_tables import absent, at_rest, during, mouth_hidden, together, waving
from scipy import stats
from scipy.ndimage import gaussian_filter1d

from mien import epochs, synchrony
from mien.errors import DataError, UsageError
from mien.series.synchrony import lagged_correlations
from mien.tables.writing import write_table
from mien.views.study_plots import plot_epochs, plot_synchrony


def trials_at(*starts, source="clip", **own):
    return pd.DataFrame({"source": source, "start": starts, **own})


def test_a_planted_delay_is_found_to_a_frame_at_any_frame_rate():
    videos = [waving(at_rest(10, fps, source=f"{fps}.mp4"), "AU12", 2.51, 3.51, 1, 0.8) for fps in (30, 25)]
    rows = epochs(together(*videos), trials_at(2.11, 2.11, source=["25", "30"]), (-0.5, 2), measures="au12", rate=30)
    assert list(rows) == ["source", "face", "trial", "time", "measure", "value"]
    for _, course in rows.groupby("trial"):
        assert list(course.time) == approx(np.arange(-15, 61) / 30, abs=1e-4)
        assert (course.time[course.value.idxmax()], course.value.max()) == approx((0.9, 0.8), abs=0.02)


def test_each_trial_is_against_its_own_baseline_so_that_relaxing_shows():
    table = during(during(at_rest(), 0, 2, AU04=0.9), 4, 10, AU04=0.4)
    rows, raw = (epochs(table, trials_at(2, 6), (-1, 1), baseline=rest, measures=["AU04"]) for rest in ("before", None))
    assert list(rows.query("time == 0.5").value) == approx([-0.88, 0])
    assert list(raw.query("time == 0.5").value) == approx([0.02, 0.4])


def test_what_was_hidden_is_empty_and_so_is_a_trial_with_no_baseline():
    table = absent(mouth_hidden(during(at_rest(), 0, 10, AU12=0.3), 2.5, 3), 5, 6)
    with pytest.warns(UserWarning, match="in 1 trial, no frame of the baseline"):
        rows = epochs(table, trials_at(2, 6), (-1, 2), measures="AU12")
    first = rows[rows.trial == 1]
    assert list(first.value.isna()) == list(first.time.between(0.5, 0.99))
    assert rows[rows.trial == 2].value.isna().all()


def test_means_are_over_people_first_with_a_t_interval():
    sizes = {"a": [0.1, 0.2, 0.3], "b": [0.5], "c": [0.8]}
    videos, trials = [], []
    for name, own in sizes.items():
        videos.append(at_rest(source=f"{name}.mp4"))
        for start, size in zip((1, 3, 5), own, strict=False):
            during(videos[-1], start, start + 1, AU12=0.02 + size)
            trials.append((name, start, "joke"))
        trials.append((name, 8, "control"))
    trials = pd.DataFrame(trials, columns=["source", "start", "condition"])
    means = epochs(together(*videos), trials, (-0.5, 1), by="condition", measures="AU12")
    joke, control = means.query("time == 0.5").itertuples()
    assert (joke.condition, joke.value, joke.people, joke.trials, control.value) == ("joke", approx(0.5), 3, 5, 0)
    assert (joke.low, joke.high) == approx(stats.ttest_1samp([0.2, 0.5, 0.8], 0).confidence_interval(), abs=1e-4)
    (ax,) = plot_epochs(means, figure=Figure()).axes
    assert [line.get_ydata().max() for line in ax.lines[:2]] == approx([0.5, 0])
    # Two videos of one participant are one person.
    trials["participant"] = trials.source.replace("c", "b")
    both = epochs(together(*videos), trials, (-0.5, 1), by="condition", measures="AU12").query("time == 0.5").iloc[0]
    assert (both.value, both.people) == (approx((0.2 + 0.65) / 2), 2)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("starts", "options", "cause"),
    [
        ((15,), {}, "no trial lies within"),
        ((2000, 6000), {}, "milliseconds"),
        ((2,), {"window": (20, 21)}, "no frame of the window"),
        ((2,), {"window": (0.001, 0.002)}, "has no frames"),
        ((2,), {"window": (-500, 30000)}, "at most 100,000"),
        ((0,), {}, "no frame of the baseline"),
        ((2,), {"window": (3, 1)}, "a later end"),
        ((2,), {"by": "condition"}, "no column 'condition'"),
        ((2,), {"measures": "AU99"}, "no measure 'AU99'"),
    ],
)
def test_epochs_that_cannot_be_had_get_their_cause(starts, options, cause):
    with pytest.raises((DataError, UsageError), match=cause):
        epochs(at_rest(), trials_at(*starts), **options)


def pair(lag_frames, seed=0, seconds=60):
    """The second smiles as the first does, later. Their frowns have nothing to do with each other."""
    waves = gaussian_filter1d(np.random.default_rng(seed).normal(size=(3, 30 * seconds + 200)), 6)
    smile, frown, other = 0.5 + waves / 2
    first = at_rest(seconds).assign(AU12=smile[100:-100], AU04=frown[100:-100])
    return first, at_rest(seconds, face=1).assign(
        AU12=smile[100 - lag_frames : -100 - lag_frames], AU04=other[100:-100]
    )


@pytest.mark.parametrize("frames", [12, -7, 0])
def test_a_planted_lag_is_found_and_stands_above_chance(frames):
    first, second = pair(frames)
    # What was hidden holds wild values, as with --keep-hidden.
    during(second, 20, 30, AU12=1.0, AU12_confidence=0.1)
    rows = synchrony(together(first, second[60:])).set_index("measure")
    smile = rows.loc["AU12"]
    assert (smile.face, smile.other_face, smile.lag, smile.correlation) == approx((0, 1, frames / 30, 1), abs=1e-3)
    assert 0 < smile.chance < smile.chance_high < 0.5
    assert smile.time_visible == approx(48, abs=0.5)
    assert rows.loc["yaw", ["lag", "correlation"]].isna().all()  # it never moves


def test_strangers_pass_chance_about_one_time_in_twenty():
    tables = [together(*pair(0, seed)).assign(source=f"{seed}.mp4") for seed in range(30)]
    rows = synchrony(pd.concat(tables), max_lag=1, measures="AU04")
    assert (rows.correlation > rows.chance_high).mean() < 0.2
    assert rows.correlation.mean() == approx(rows.chance.mean(), abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_lagged_correlations_are_those_of_pandas(seed):
    rng = np.random.default_rng(seed)
    one, other = pd.DataFrame(np.where(rng.random((53, 2)) < 0.2, np.nan, rng.normal(5, 1, (53, 2)))).T.to_numpy()
    near, _, shifted = lagged_correlations(one, other, 4, 5)
    assert near == approx([pd.Series(one).corr(pd.Series(other).shift(-lag)) for lag in range(-4, 5)])
    assert shifted == approx([pd.Series(one).corr(pd.Series(np.roll(other, -shift))) for shift in range(53)])


def test_synchrony_needs_two_people_together():
    with pytest.raises(DataError, match="only one person"):
        synchrony(at_rest())
    with pytest.raises(DataError, match="no two people together for 4 s"):
        synchrony(together(at_rest()[:160], at_rest(face=1)[140:]))
    with pytest.warns(UserWarning, match="z.mp4: shows only one"):
        lags = synchrony(together(*pair(6, seconds=10), at_rest(source="z.mp4")), all_lags=True, measures="AU12")
    x, y = plot_synchrony(lags, figure=Figure()).axes[0].lines[0].get_data()
    assert (len(x), x[y.argmax()]) == (121, approx(0.2))


def test_the_commands_write_tables_and_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(together(*pair(6, seconds=10)), "t.csv")
    trials_at(2, 5, condition=["=a", "$b_"]).to_csv("trials.csv", index=False)
    command = "epochs", "t.csv", "--trials", "trials.csv", "--window=-0.5:1", "--measures", "AU12"
    single = pd.read_csv(io.StringIO(mien(*command)[1]))
    assert (len(single), set(single.condition)) == (2 * 2 * 46, {"'=a", "$b_"})
    assert mien(*command, "--by", "condition", "-o", "e.parquet", "--plot", "e.png")[0] == 0
    assert set(pd.read_parquet("e.parquet").people) == {2}
    assert Image.open("e.png").width > 600
    assert mien("synchrony", "t.csv", "--max-lag", 1, "-o", "s.csv")[0] == 0
    assert pd.read_csv("s.csv").set_index("measure").lag["AU12"] == 0.2
    assert mien("synchrony", "t.csv", "-o", "e.parquet")[0] == 2  # another kind of output
