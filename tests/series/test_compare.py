"""`mien compare` on studies made by hand, in which every person's value is known."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import mien
from mien.errors import DataError, UsageError
from mien.series.comparing.sentences import p_text
from mien.tables.rests import REST_KEY
from mien.tables.writing import write_table
from mien.views.comparison_plots import plot_comparison
from tests import commands
from tests.results_tables import at_rest, during, together

SMILE = "AU12_intensity_mean"
COLUMNS = ["measure", "first", "second", "difference", "low", "high", "effect_size", "p", "p_adjusted", "people"]
PATIENTS, CONTROLS = [0.5, 1.0, 0.75], [1.5, 3.0, 2.0, 2.5]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def smiling(source, *intensities, face=0):
    """A recording in which the smile has each of these intensities for a second."""
    table = at_rest(len(intensities), 10, source=source, face=face)
    return table.assign(AU12_intensity=np.repeat(intensities, 10).astype(float))


def study_of(*rows, column="group"):
    """The results and the study table, from a participant, a level and a smile's intensity for each recording."""
    results = together(*(smiling(f"v{n}.mp4", value) for n, (*_, value) in enumerate(rows)))
    cells = [(f"v{n}.mp4", who, level) for n, (who, level, _) in enumerate(rows)]
    return results, pd.DataFrame(cells, columns=["source", "participant", column])


def two_groups(*more):
    patients = [(f"P{n}", "patient", value) for n, value in enumerate(PATIENTS)]
    return study_of(*patients, *((f"C{n}", "control", value) for n, value in enumerate(CONTROLS)), *more)


def compared(results, study, by="group", measures=SMILE, **options):
    return mien.compare(results, by, study=study, measures=measures, **options)


def test_groups_get_welchs_test_in_the_order_of_the_users_table():
    table = compared(*two_groups())
    test = stats.ttest_ind(CONTROLS, PATIENTS, equal_var=False)
    assert list(table) == [*COLUMNS, "paired"]
    assert table[["measure", "first", "second", "people", "paired"]].to_numpy().tolist() == [
        [SMILE, "patient", "control", 7, False]
    ]
    size = 1.5 / np.sqrt((0.0625 + 5 / 12) / 2)
    wanted = [1.5, *test.confidence_interval(), size, test.pvalue, test.pvalue]
    assert_allclose(table[COLUMNS[3:9]].iloc[0], wanted, rtol=1e-5)


def test_turning_the_study_table_over_turns_the_difference():
    results, study = two_groups()
    table = compared(results, study[::-1])
    assert (table["first"][0], table["difference"][0]) == ("control", -1.5)


def test_several_recordings_of_one_participant_count_once():
    results, study = two_groups(("p0", "patient", 0.25), ("P0", "patient", 0.75))
    pd.testing.assert_frame_equal(compared(results, study), compared(*two_groups()))


def test_without_participants_each_recording_is_a_person():
    results, study = two_groups()
    assert compared(results, study.drop(columns="participant")).equals(compared(results, study))


@pytest.mark.filterwarnings("ignore:there is no p")
def test_photos_are_compared_in_what_needs_no_time():
    results, study = two_groups()
    photos = results[results["frame"] == 0].assign(time=np.nan).replace({"source": {"mp4": "jpg"}}, regex=True)
    study["source"] = study["source"].str.replace("mp4", "jpg")
    assert compared(photos, study).equals(compared(*two_groups()))
    assert SMILE in set(compared(photos, study, measures=None)["measure"])
    with pytest.raises(UsageError, match="photos have no blink_per_minute"):
        compared(photos, study, measures="blink")


def test_conditions_in_the_study_table_are_paired_and_who_missed_one_is_named():
    before, after = [1, 3, 2, 0.5], [1.5, 4, 2.25, 2]
    rows = [(f"P{n}", 2, value) for n, value in enumerate(before)] + [("late", 1, 5)]
    rows += [(f"P{n}", 1, after[n]) for n in (3, 1, 0, 2)]
    with pytest.warns(UserWarning, match="visit '2' lacks late"):
        (row,) = compared(*study_of(*rows, column="visit"), by="Visit").itertuples()
    assert (row.first, row.second, row.people, row.paired) == ("2", "1", 4, True)
    assert row.p == pytest.approx(stats.ttest_rel(after, before).pvalue, rel=1e-5)


def three_conditions():
    """Five people, each with two trials of a second in each of three conditions."""
    values = np.random.default_rng(0).integers(0, 8, (5, 2, 3)) / 4 + [0, 2, 0.5]
    results = together(*(smiling(f"v{n}.mp4", *own.ravel()) for n, own in enumerate(values)))
    rows = [(f"v{n}", s, s + 1, ("news", "joke", "advert")[s % 3]) for n in range(5) for s in range(6)]
    return results, pd.DataFrame(rows, columns=["source", "start", "end", "condition"]), values.mean(axis=1)


def test_three_conditions_give_every_pair_with_holms_correction():
    results, trials, means = three_conditions()
    table = mien.compare(results, "condition", trials=trials, measures=SMILE)
    assert table[["first", "second"]].to_numpy().tolist() == [["news", "joke"], ["news", "advert"], ["joke", "advert"]]
    p = np.array([stats.ttest_rel(means[:, b], means[:, a]).pvalue for a, b in [(0, 1), (0, 2), (1, 2)]])
    assert_allclose(table["p"], p, rtol=1e-5)
    assert_allclose(table["p_adjusted"].sort_values(), np.maximum.accumulate(np.sort(p) * [3, 2, 1]), rtol=1e-5)
    assert set(table["people"]) == {5}


def test_a_column_of_the_trials_is_between_people_if_each_has_one_level():
    results, study = two_groups()
    trials = study.rename(columns={"group": "duration of illness"}).assign(start=0, end=1)
    assert mien.compare(results, "duration of illness", trials=trials, measures=SMILE).equals(compared(results, study))


def test_a_column_in_both_tables_must_agree():
    results, study = two_groups()
    trials = study[["source", "group"]].assign(start=0, end=1)
    assert compared(results, study, trials=trials).equals(compared(results, study))
    with pytest.raises(DataError, match="the group is 'control', but the study table has 'patient'"):
        compared(results, study, trials=trials.assign(group="control"))


def test_ids_of_one_person_count_by_their_time_and_their_events_add_up():
    results, study = two_groups()
    back = during(during(smiling("v0.mp4", 0.25, 0.25, 0.25, 1.25), 1, 1.5, AU04=0.9), 3.2, 3.7, AU04=0.9)
    back.loc[back["time"] >= 3, "face"] = 1
    results = together(results[results["source"] != "v0.mp4"], back)
    table = compared(results, study.drop(columns="participant"), measures=[SMILE, "AU04_count"])
    assert_allclose(table["difference"], [1.5, -2 / 3], rtol=1e-5)


def test_a_passer_by_is_not_taken_for_a_participant():
    results, trials, _ = three_conditions()
    trials["participant"] = trials["source"]
    wanted = mien.compare(results, "condition", trials=trials, measures=SMILE)
    with pytest.warns(UserWarning, match="someone besides the participant"):
        table = mien.compare(
            together(results, smiling("v0.mp4", 5, face=1)), "condition", trials=trials, measures=SMILE
        )
    assert table.equals(wanted)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("P0", "control", 1)], "neither within people nor between them: P0 had more than one level"),
        ([("X", "relative", 1), ("X", "relative", 2)], "group 'relative' has only one person, X"),
    ],
)
def test_a_mixed_design_and_a_group_of_one_are_refused_with_the_cause(rows, cause):
    with pytest.raises(DataError, match=cause):
        compared(*two_groups(*rows))


def test_patients_seen_twice_beside_controls_seen_once_are_a_mixed_design():
    rows = [(f"P{n}", visit, n) for n in range(5) for visit in ("pre", "post")] + [("A", "well", 1), ("B", "well", 2)]
    with pytest.raises(DataError, match=r"neither within .*'pre' and 'well'.*summary --long"):
        compared(*study_of(*rows))


def test_one_level_is_nothing_to_compare():
    with pytest.raises(DataError, match="only the level 'a'"):
        compared(*study_of(("P", "a", 1), ("Q", "a", 2)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "group,participant"}, "crossed design.*--long"),
        ({"by": "grop"}, "'grop'.*participant, group"),
        ({"study": None}, "give --study or --trials"),
        ({"window": (0, 1)}, "needs --trials"),
        ({"measures": "AU12_shares"}, "column 'AU12_shares'.*AU12_share"),
    ],
)
def test_a_slip_in_the_options_is_named(options, cause):
    results, study = two_groups()
    with pytest.raises(UsageError, match=cause):
        compared(**{"results": results, "study": study} | options)


def test_who_is_in_no_table_or_has_no_level_is_named_and_left_out():
    results, study = two_groups(("unsure", None, 4), ("lost", "patient", 4))
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        table = compared(results[results["source"] != "v8.mp4"], study)
    assert table.equals(compared(*two_groups()))
    assert "lost is left out" in str(said[0].message)
    assert "blank group is left out, in unsure" in str(said[1].message)


def test_a_measure_that_never_varies_has_an_empty_p_and_costs_the_others_nothing():
    with pytest.warns(UserWarning, match="no p for AU04_share"):
        table = compared(*two_groups(), measures="AU04_share, au12")
    assert table["measure"].tolist() == ["AU04_share", SMILE]
    assert table["difference"][0] == 0
    assert table[["p", "p_adjusted", "effect_size"]].iloc[0].isna().all()
    assert table["p_adjusted"][1] == table["p"][1]


@pytest.mark.filterwarnings("ignore:there is no p")
def test_the_default_is_one_figure_for_each_thing_with_the_users_scores_first():
    table = compared(*two_groups(), measures=None, score="twice=2*AU12_intensity", combine="both=AU04+AU12")
    classes = [f"{name}_share" for name in mien.facs.EXPRESSIONS]
    assert table["measure"].tolist() == ["twice_mean", "both_share", *classes, "AU04_intensity_mean", SMILE]
    assert table["difference"][0] == 3


def with_rests(results, frowns):
    """Note, as `mien.analyze` does, that each recording's person rested with a frown of this intensity."""
    rests = {f"v{n}.mp4": [{"face": 0, "intensity": {"AU04": one}, "shift": {}}] for n, one in enumerate(frowns)}
    results.attrs[REST_KEY] = json.dumps({"baseline": "auto", "by_source": rests})
    return results


@pytest.mark.filterwarnings("ignore:there is no p")
def test_groups_are_compared_at_rest_too():
    results, study = two_groups()
    results = with_rests(results, [1.0, 1.1, 1.2, 0.0, 0.1, 0.1, 0.2])
    table = compared(results, study, measures=None).set_index("measure")
    assert [name for name in table.index if name.endswith("_rest")] == ["AU04_rest"]
    assert table["difference"]["AU04_rest"] == pytest.approx(-1)
    with pytest.warns(UserWarning, match="the groups differ at rest, in AU04_rest"):
        assert len(compared(results, study, measures="AU04_share")) == 1
    assert compared(results, study, measures="AU04_rest")["p"][0] == table["p"]["AU04_rest"]


def responses(people=10):
    """Each person has two trials of news and two of jokes. A joke lifts the smile from 0.5 to 1.2 s after its start."""
    rng, tables = np.random.default_rng(0), []
    starts = {1: "news", 4: "joke", 7: "news", 10: "joke"}
    for n in range(people):
        table = at_rest(13, 10, source=f"v{n}.mp4")
        is_smiling = table["time"].between(4.45, 5.25) | table["time"].between(10.45, 11.25)
        tables.append(table.assign(AU12_intensity=1 + n / 10 + is_smiling + rng.normal(0, 0.1, len(table))))
    rows = [(f"v{n}", start, condition) for n in range(people) for start, condition in starts.items()]
    return together(*tables), pd.DataFrame(rows, columns=["source", "start", "condition"])


def over_time(results, trials, measures="AU12_intensity"):
    return mien.compare(results, "condition", trials=trials, window=(-0.5, 2), measures=measures)


def test_a_window_gives_the_stretch_in_which_conditions_differ():
    results, trials = responses()
    with pytest.warns(UserWarning, match="no p for AU04_intensity"):
        table = over_time(results, trials, measures=None)
    assert list(table) == [*COLUMNS[:3], "start", "end", *COLUMNS[3:], "paired"]
    (row,) = table[table["p_adjusted"] < 0.05].itertuples()
    assert (row.measure, row.first, row.start, row.end, row.people) == ("AU12_intensity", "news", 0.5, 1.2, 10)
    assert row.p == pytest.approx(2 / 2**10, rel=1e-5)
    epochs = mien.epochs(results, trials, (-0.5, 2), measures="AU12_intensity")
    means = epochs[epochs["time"].between(0.5, 1.2)].pivot_table("value", "source", "condition")
    assert row.difference == pytest.approx((means["joke"] - means["news"]).mean(), abs=1e-3)
    assert "higher for joke than for news (a cluster from about 0.50 to 1.20 s, p = .002)" in table.attrs["sentence"]
    assert table[table["measure"] == "AU04_intensity"][["start", "p"]].isna().to_numpy().tolist() == [[True, True]]


def test_groups_over_time_and_a_course_with_no_cluster():
    results, trials = responses(12)
    is_first_half = trials["source"].isin([f"v{n}" for n in range(6)])
    table = over_time(results, trials[is_first_half == (trials["condition"] == "news")])
    (row,) = table[table["p"] < 0.05].itertuples()
    assert (row.start, row.end, row.paired) == (0.5, 1.2, False)
    # Half of the people respond to one condition and half to the other, in exactly the same way.
    results["AU12_intensity"] = np.tile(results["AU12_intensity"][:130], 12)
    exchanged = trials["condition"].where(is_first_half, trials["condition"].map({"news": "joke", "joke": "news"}))
    (row,) = over_time(results, trials.assign(condition=exchanged)).itertuples()
    assert (np.isnan(row.start), row.p, row.people) == (True, 1, 12)


def test_too_few_people_for_any_cluster_to_be_significant_are_pointed_out():
    with pytest.warns(UserWarning, match=r"with 4 people, permutations cannot give a p_adjusted below 0\.12"):
        over_time(*responses(4))


def test_the_sentence_has_the_method_and_the_figures():
    assert compared(*two_groups()).attrs["sentence"] == (
        "Each participant's values were averaged at each level of group, and patient (n = 3) and control (n = 4) were "
        "compared between participants by two-sided Welch's t tests. AU12_intensity_mean was higher for control than "
        "for patient (difference 1.5, 95% CI 0.526 to 2.47, t(4.1) = 4.24, p = .013, d = 3.06)."
    )


@pytest.mark.parametrize(("p", "text"), [(0.0009, "p < .001"), (0.0497, "p = .0497"), (1, "p > .999")])
def test_p_is_printed_as_in_a_paper(p, text):
    assert p_text(p) == text


def test_the_plot_has_a_point_for_each_person_and_a_line_for_each_course():
    (ax,) = plot_comparison(compared(*two_groups()), figure=Figure()).axes
    points = [np.ma.compressed(one.get_offsets()[:, 1]).tolist() for one in ax.collections if hasattr(one, "get_sizes")]
    assert points == [PATIENTS, CONTROLS]
    (ax,) = plot_comparison(over_time(*responses()), figure=Figure()).axes
    assert sum(len(line.get_xdata()) == 26 for line in ax.lines) == 2 * (10 + 1)
    assert [text.get_text() for text in ax.texts] == ["p = .002"]


def test_the_command_writes_the_table_the_plot_and_the_sentence(tmp_path):
    results, study = two_groups()
    write_table(results, "results.csv")
    study["group"] = study["group"].replace("patient", "$x_$ é")
    study.to_csv("study.csv", index=False, sep=";")
    command = ["compare", "results.csv", "--study", "study.csv", "--by", "group", "--measures", SMILE]
    status, _, errors = commands.mien(*command, "--plot", "plot.svg", "-o", "out.parquet")
    wanted = compared(results, study)
    record = json.loads((tmp_path / "out.parquet.json").read_text(encoding="utf-8"))
    assert status == 0
    assert_allclose(pd.read_parquet("out.parquet")[COLUMNS[3:]], wanted[COLUMNS[3:]])
    assert record["sentence"] == wanted.attrs["sentence"]
    assert record["sentence"] in errors
    assert "Welch" in record["methods"]
    assert "<svg" in (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert list(pd.read_csv(io.StringIO(commands.mien(*command)[1]))) == [*COLUMNS, "paired"]
    assert commands.mien(*command, "-o", "study.csv", "--force")[0] != 0
    assert pd.read_csv("study.csv", sep=";").shape == study.shape
