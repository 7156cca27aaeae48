"""Epochs and synchrony, with their commands and figures."""

import errno
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import mien
from matplotlib.figure import Figure
from PIL import Image
from pytest import approx
from results_tables import absent, at_rest, during, mouth_hidden, together, waving, with_eyes
from scipy import stats
from scipy.ndimage import gaussian_filter1d

from mien import epochs, synchrony
from mien.errors import DataError, UsageError
from mien.series.pairs.correlations import lagged_correlations, surrogate_peaks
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


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (at_rest().assign(AU12=np.nan, AU12_confidence=np.nan), "AU12 is not scored"),
        (mouth_hidden(at_rest(), 0, 10), "in the window, from -0.5 to 3 s, AU12 is hidden$"),
        (mouth_hidden(at_rest(), 0, 2), "in the baseline, from -0.5 to 0 s, AU12 is hidden$"),
    ],
)
def test_a_measure_with_no_value_is_not_blamed_on_a_missing_face(table, cause):
    with pytest.raises(DataError, match=cause):
        epochs(table, trials_at(2), measures="AU12")


def two_participants(*others):
    """Each has two videos of two trials. The first smiles by 0.1 in all of them, and the second by 0.5."""
    videos = [
        during(during(at_rest(source=f"{name}.mp4"), 2, 3, AU12=0.02 + size), 6, 7, AU12=0.02 + size)
        for name, size in zip("abcd", (0.1, 0.1, 0.5, 0.5), strict=True)
    ]
    trials = pd.DataFrame({"source": [*"aabbccdd"], "start": [2, 6] * 4, "participant": ["P1"] * 4 + ["P2"] * 4})
    return together(*videos, *others), trials


def mean_of(table, trials, by=()):
    return epochs(table, trials, (-0.5, 1), by=by, measures="AU12").query("time == 0.5")


@pytest.mark.parametrize("second_trial", ["P1", "p1", " P1", None])
def test_a_participant_is_one_person_however_the_name_is_typed(second_trial):
    table, trials = two_participants()
    trials.loc[1, "participant"] = second_trial
    (row,) = mean_of(table, trials).itertuples()
    assert (row.value, row.people, row.trials) == (approx(0.3), 2, 8) and row.low < 0
    assert mean_of(table, trials, "participant").participant.tolist() == ["P1", "P2"]


def test_a_passer_by_is_left_out_and_a_new_id_is_the_same_participant():
    table, trials = two_participants(during(at_rest(source="a.mp4", face=1), 2, 3, AU12=0.9)[30:120])
    table.loc[(table.source == "b.mp4") & (table.time > 2.8), "face"] = 5
    with pytest.warns(UserWarning) as warned:
        (row,) = mean_of(table, trials).itertuples()
    assert (row.value, row.people, row.trials) == (approx(0.3), 2, 8)
    assert [str(one.message)[:43] for one in warned] == ["in 1 trial, someone besides the participant"]


def test_conditions_that_look_alike_are_kept_apart_and_named():
    table, trials = two_participants()
    with pytest.warns(UserWarning, match="condition has both 'joke' and 'Joke'"):
        means = mean_of(table, trials.assign(condition=["joke"] * 7 + ["Joke"]), "condition")
    assert means.trials.tolist() == [7, 1]


def test_who_is_a_person_is_not_guessed_at():
    table, trials = two_participants()
    with pytest.raises(DataError, match="row 3: the participant is blank"):
        mean_of(table, trials.assign(participant=trials.participant.mask(trials.source == "b")))
    table, _ = two_participants(at_rest(source="a.mp4", face=1))
    with pytest.raises(DataError, match="row 1: shows the faces 0 and 1, and nothing says which is P1"):
        mean_of(table, trials)
    assert mean_of(table, trials.assign(face=0)).people.tolist() == [2]
    assert mean_of(table, trials.drop(columns="participant")).people.tolist() == [5]
    table, _ = two_participants(at_rest(source="a.mp4", face=1)[30:120])
    with pytest.raises(DataError, match=r"face 1, which is in only 1 of the 2 trials of a\.mp4 and may be a passer-by"):
        mean_of(table, trials.drop(columns="participant"))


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
    near, _ = lagged_correlations(one, other, 4, 5)
    assert near == approx([pd.Series(one).corr(pd.Series(other).shift(-lag)) for lag in range(-4, 5)])
    # Surrogates are the best of each nine shifts along the other series, as it runs forwards and then backwards.
    one, other = np.where(np.isnan(one + other), np.nan, [one, other])[:, :50]
    circle = np.concatenate([other, other[::-1]])
    shifted = [pd.Series(one).corr(pd.Series(np.roll(circle, -shift))) for shift in range(5, 96)]
    assert surrogate_peaks(one, other, 4, 5) == approx([max(shifted[first : first + 9]) for first in range(0, 83, 8)])


def test_a_short_recording_has_no_chance_level_and_says_what_would_give_one():
    table = together(*pair(6, seconds=20))
    with pytest.warns(UserWarning, match="lags of up to 2 s need about 58 s.*smaller --max-lag"):
        (row,) = synchrony(table, measures="AU12").itertuples()
    assert np.isnan(row.chance_high) and row.chance < row.correlation == approx(1)
    assert synchrony(table, max_lag=0.5, measures="AU12").chance_high[0] < 0.9


def test_synchrony_names_the_true_cause():
    table = together(*pair(6, seconds=10))
    with pytest.raises(DataError, match=r"twice the longest lag; they share 10\.0 s, so give a smaller --max-lag"):
        synchrony(table, max_lag=500)
    with pytest.raises(DataError, match=r"only one person, and synchrony needs two in one video$"):
        synchrony(at_rest())
    with pytest.raises(DataError, match="for face 0, AU12 is hidden"):
        synchrony(mouth_hidden(table, 0, 10), measures="AU12")


def test_a_side_that_was_covered_is_empty_though_the_table_keeps_its_scores():
    covered = {"confidence_left_eye": 0.1, "AU43_left": 0.9, "AU43_right": 0.3}
    rows = epochs(during(with_eyes(at_rest()), 3, 4, **covered), trials_at(2), (0, 3), measures="AU43_left,AU43_right")
    left, right = (rows[rows.measure == f"AU43_{side}"] for side in ("left", "right"))
    assert list(left.value.isna()) == list(left.time.between(1, 1.99)) and right.value.notna().all()
    people = [with_eyes(one).assign(AU43_left=one.AU12, AU43_right=one.AU12) for one in pair(0)]
    during(people[1], 20, 30, confidence_left_eye=0.1, AU43_left=1.0)
    left, right = synchrony(together(*people), max_lag=1, measures="AU43_left,AU43_right").itertuples()
    assert (left.correlation, left.time_visible, right.time_visible) == approx((1, 50, 60), abs=0.01)


def test_synchrony_needs_two_people_together():
    with pytest.raises(DataError, match="only one person"):
        synchrony(at_rest())
    with pytest.raises(DataError, match="no two people together for 4 s"):
        synchrony(together(at_rest()[:160], at_rest(face=1)[140:]))
    with pytest.warns(UserWarning, match="z.mp4: shows only one"):
        lags = synchrony(together(*pair(6), at_rest(source="z.mp4")), all_lags=True, measures="AU12")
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


@pytest.fixture
def saved_pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(together(*pair(6, seconds=10)), "t.csv")
    trials_at(2, 5, condition=["a", "b"], block=1).to_csv("trials.csv", index=False)
    return {"t.csv", "trials.csv"}


def test_options_that_take_lists_may_be_repeated(saved_pair):
    measures = "--measures", "AU12", "--measures", "AU04,yaw"
    by = "--by", "condition", "--by", "block"
    means = pd.read_csv(io.StringIO(mien("epochs", "t.csv", "--trials", "trials.csv", *measures, *by)[1]))
    lags = pd.read_csv(io.StringIO(mien("synchrony", "t.csv", *measures)[1]))
    assert list(means)[:2] == ["condition", "block"]
    assert list(means.measure.unique()) == list(lags.measure) == ["AU12", "AU04", "yaw"]


@pytest.mark.parametrize("max_lag", [0, 0.001])
def test_a_plot_that_cannot_be_drawn_is_refused_before_anything_is_written(saved_pair, tmp_path, max_lag):
    assert mien("synchrony", "t.csv", "--max-lag", max_lag, "--plot", "s.png", "-o", "s.csv")[0] == 2
    assert {path.name for path in tmp_path.iterdir()} == saved_pair


def test_a_plot_on_a_full_disk_gets_one_line(saved_pair, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    status, _, errors = mien("synchrony", "t.csv", "--max-lag", 0.2, "--measures", "AU12", "--plot", "p.PDF")
    assert (status, errors) == (1, "mien: p.PDF: cannot be written: No space left on device\n")
