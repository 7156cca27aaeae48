"""Synchrony across cameras, in windows and against strangers."""

import json

import numpy as np
import pandas as pd
import pytest
from commands import mien
from matplotlib.figure import Figure
from results_tables import together
from two_cameras import camera, one_session, talk, wavering

from mien import summarize, synchrony
from mien.errors import DataError, UsageError
from mien.views.study_plots import plot_synchrony


def smiles(seed, lag=0.0):
    wave = wavering(seed, 200, 0.2)
    return lambda times: 0.5 + wave(times - lag) / 10


def filmed(other_sound=None):
    """B follows A by 0.4 s, and B's camera starts 7.3 s later, at another rate."""
    first = camera("a.mp4", 5, 90, 25, AU12=smiles(0), loudness=talk(0))
    return first, camera("b.mp4", 12.3, 80, 30, AU12=smiles(0, 0.4), loudness=other_sound or talk(0))


@pytest.mark.parametrize("offsets", [(0, 7.3), (None, 7.3), (-7.3, 0), ("sound", "sound"), ("sound", 100)])
def test_a_lag_is_found_across_two_cameras(offsets):
    (row,) = synchrony(pd.concat(filmed()[::-1]), study=one_session(*offsets), measures="AU12").itertuples()
    assert (row.participant, row.other_participant, row.session, row.other_source) == ("A", "B", "s1", "b.mp4")
    assert (row.lag, row.correlation, row.other_offset - row.offset) == pytest.approx((0.4, 1, 7.3), abs=0.02)
    assert row.chance_high < 0.5 and row.chance_from == "shifts" and row.time_visible == pytest.approx(80, abs=0.5)


def test_one_schedule_is_put_on_each_camera_by_its_sound():
    schedule = pd.DataFrame({"start": [20], "end": [30]})
    rows = summarize(pd.concat(filmed()), schedule, study=one_session("sound", "sound"))
    assert rows[["start", "end"]].to_numpy() == pytest.approx(np.array([[20, 30], [12.7, 22.7]]), abs=0.02)


def test_the_study_table_says_who_is_first():
    (row,) = synchrony(pd.concat(filmed()), study=one_session(0, 7.3)[::-1], measures="AU12").itertuples()
    assert (row.participant, row.other_participant, row.lag) == ("B", "A", -0.4)


def test_people_are_paired_neither_across_sessions_nor_with_themselves():
    table, study = pd.concat(filmed()), one_session(0, 7.3)
    with pytest.raises(DataError, match="session s1: shows only one person"):
        synchrony(table, study=study.assign(session=["s1", "s2"]))
    with pytest.raises(DataError, match="no two people"):
        synchrony(table, study=study.assign(participant="A"))
    with pytest.raises(DataError, match="name their session in --study"):
        synchrony(table)


def test_a_score_is_a_measure():
    rows = synchrony(pd.concat(filmed()), study=one_session(0, 7.3), score="joy=2*AU12-AU04", measures="joy")
    assert rows[["measure", "lag"]].to_numpy().tolist() == [["joy", 0.4]]


def test_windows_show_the_lead_changing_hands():
    def follower(times):
        return np.where(times < 60, smiles(0, 0.4)(times), smiles(0, -0.6)(times))

    table = together(camera("a.mp4", 0, 120, 10, AU12=smiles(0)), camera("a.mp4", 0, 120, 10, face=1, AU12=follower))
    rows = synchrony(table, window=10, step=10, max_lag=1, measures="AU12")
    assert rows.start.tolist() == list(range(0, 120, 10)) == (rows.end - 10).tolist()
    assert rows.lag.tolist() == [0.4] * 6 + [-0.6] * 6
    assert (rows.correlation > rows.chance_high).all()
    assert plot_synchrony(rows, figure=Figure()).axes[0].lines[0].get_xdata().tolist() == list(range(5, 120, 10))
    with pytest.raises(DataError, match="give a smaller --window"):
        synchrony(table, window=200)
    for wrong in {"window": 3}, {"step": 1}, {"window": 10, "step": 0}:
        with pytest.raises(UsageError, match="window"):
            synchrony(table, **wrong)


def watching_one_film(n_sessions):
    """Everybody smiles with the film, but only in the first session does one follow the other besides."""
    film, tables, rows = wavering(0, 60, 0.2), [], []
    for number in range(2 * n_sessions):
        own = wavering(max(number, 1), 60, 0.2)
        name, start = f"p{number}", number % 3
        tables.append(camera(f"{name}.mp4", start, 40, 10, AU12=lambda t, own=own: 0.5 + (film(t) + own(t)) / 20))
        rows.append((f"{name}.mp4", name, f"s{number // 2}", start))
    return pd.concat(tables), pd.DataFrame(rows, columns=["source", "participant", "session", "offset"])


def test_strangers_give_a_chance_level_that_allows_for_a_shared_film():
    table, study = watching_one_film(12)
    rows = synchrony(table, study=study, max_lag=0.5, measures="AU12")
    assert set(rows.chance_from) == {"strangers"}
    assert rows.chance.mean() == pytest.approx(0.5, abs=0.1)
    is_above = rows.correlation > rows.chance_high
    assert is_above[0] and is_above[1:].sum() <= 2
    # Someone who is in every session has met everybody, so there are no strangers.
    study.loc[::2, "participant"] = "host"
    assert set(synchrony(table, study=study, max_lag=0.5, measures="AU12").chance_from) == {"shifts"}


def test_the_command_goes_on_past_a_session_whose_sound_does_not_match(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    others = [one.assign(source=f"{name}.mp4") for one, name in zip(filmed(talk(1)), "cd", strict=True)]
    pd.concat([*filmed(), *others]).to_parquet("t.parquet")
    one_session(*["sound"] * 4).assign(session=["s1", "s1", "s2", "s2"]).to_csv("study.csv", index=False)
    arguments = "t.parquet --study study.csv --measures AU12 --plot s.png -o s.csv"
    status, _, errors = mien("synchrony", *arguments.split())
    assert status == 1 and "d.mp4: cannot be put on the clock of session s2, as its sound does not match" in errors
    assert pd.read_csv("s.csv")[["participant", "other_participant", "lag"]].to_numpy().tolist() == [["A", "B", 0.4]]
    assert "aligned by the cross-correlation" in json.loads((tmp_path / "s.csv.json").read_text())["methods"]
    assert (tmp_path / "s.png").stat().st_size
