"""A table that is mirrored, shifted in time or made at another frame rate gives the matching result in every column."""

import numpy as np
import pandas as pd
import pytest
from results_tables import absent, at_rest, during, mouth_hidden, showing, together, waving, with_eyes

from mien import epochs, find_events, summarize, synchrony

SECONDS, WIDTH = 30, 640
SIGNED = ("yaw", "roll", "gaze_yaw", "asymmetry")
TRIALS = pd.DataFrame({"source": "clip", "start": [1.5, 9.5, 17.5], "end": [8.5, 16.5, 28.5], "condition": [*"aba"]})
COMBINE = ["grin=AU12+AU04"]


def person(fps, face):
    """Someone who does one of everything. All changes are at multiples of 0.1 s, and the second person lags by 0.2."""
    table = with_eyes(at_rest(SECONDS + 1, fps, face=face))
    table = table.assign(box_x=50.0 + 300 * face, box_y=40.0, box_width=120.0, box_height=140.0)
    table = table.assign(AU12_intensity_left=0.0, AU12_intensity_right=0.0)
    rng = np.random.default_rng(face)
    for name, size in {"yaw": 2, "pitch": 1, "roll": 3, "gaze_yaw": 4, "gaze_pitch": 2, "AU04": 0.005}.items():
        hertz, phases = rng.uniform(0.02, 0.2, 4), rng.uniform(0, 6, 4)
        table[name] += size * np.sin(2 * np.pi * np.outer(table.time, hertz) + phases).mean(axis=1)
    for start, left, right in (2, 0.9, 0.9), (10, 0.9, 0.2), (18, 0.5, 0.95):
        during(table, start, start + 2, AU12=0.2, AU12_left=left, AU12_right=right)
        during(table, start, start + 2, AU12_intensity_left=3 * left, AU12_intensity_right=3 * right)
        for name, size in ("AU12", 0.75), ("AU12_intensity", 3):
            waving(table, name, start, start + 2, 0.5, size)
    showing(table, 2, 4, "happiness")
    waving(table, "AU04", 2, 5, 1 / 3, 0.9)
    for name in "eye_opening_left", "eye_opening_right":
        waving(table, name, 5, 5.4, 2.5, -0.28)  # a blink
    during(table, 7, 7.5, eye_opening_left=0.03, AU43=0.6, AU43_right=0.05)  # a wink
    during(table, 13, 14, eye_opening_left=0.02, eye_opening_right=0.05, AU43=0.9)
    waving(table, "pitch", 15, 16, 2, 8)
    waving(table, "yaw", 21, 22.5, 2, 12)
    waving(table, "mouth_opening", 23, 25, 3, 0.15)
    during(table, 11, 13, gaze_yaw=25.0, eye_contact=0.1)
    during(table, 20, 20.5, confidence_right_eye=0.1, eye_opening_right=np.nan, AU43_right=np.nan)
    absent(mouth_hidden(table, 26, 27), 28, 28.5)
    table = table[round((1 - 0.2 * face) * fps) :][: SECONDS * fps]
    return table.assign(frame=pd.array(range(len(table)), "Int64"), time=(np.arange(len(table)) / fps).round(6))


def scene(fps=30):
    return together(person(fps, 0), person(fps, 1))


def other_side(text):
    return text.replace("left", "\0").replace("right", "left").replace("\0", "right")


def mirrored(table):
    """Exchange the sides in a results table, or in any table that is made from one."""
    table = table.rename(columns=other_side)
    for name in table.columns.intersection(["name", "side", "measure"]):
        table[name] = table[name].map(other_side, na_action="ignore").astype(table[name].dtype)
    for name in table:
        if name.removesuffix("_mean") in SIGNED or name.endswith("_asymmetry"):
            table[name] = -table[name]
    if "box_x" in table:
        table["box_x"] = WIDTH - table.box_x - table.box_width
    if "position_x" in table:
        table["position_x"] = WIDTH - table.position_x
    if "value" in table:
        is_signed = table.measure.isin(SIGNED)
        for name, source in {"value": "value", "low": "high", "high": "low"}.items():
            if name in table:
                table[f"new_{name}"] = table[name].mask(is_signed, -table[source])
        table = table.assign(**{name[4:]: table.pop(name) for name in table.filter(like="new_")})
    return table


def results(table, shift=0, gaze_yaw=25):
    """What each command makes of a table, with all times counted from `shift`."""
    trials = TRIALS.assign(start=TRIALS.start + shift, end=TRIALS.end + shift)
    sides = [name for name in table if name.endswith(("_left", "_right"))]
    measures = [*sides, "AU12", "AU12_intensity", "AU04", "happiness", "yaw", "pitch", "roll", "gaze_yaw"]
    found = {
        "events": find_events(table, combine=COMBINE),
        "looks": find_events(table, gaze_target=(gaze_yaw, 0)).query("kind == 'gaze'"),
        "summary": summarize(table, combine=COMBINE, gaze_target="usual", baseline=(shift, shift + 0.6)),
        "trials": summarize(table, trials, without_speech=True),
        "epochs": epochs(table, trials, (-0.4, 3), measures=measures, rate=10),
        "means": epochs(table, trials, (-0.4, 3), by="condition", measures=measures, rate=10),
        "synchrony": synchrony(table, max_lag=0.5, measures=measures),
    }
    for result in found.values():
        # The peak of a mirrored angle is the lowest value of the original, which no column gives.
        for name in result.columns.intersection([f"{angle}_max" for angle in SIGNED]):
            del result[name]
        for name in result.columns.intersection(["onset", "offset", "apex", "start", "end"]):
            result[name] -= shift
    return found


def differences(found, expected, tolerance):
    """Each column that differs by more than `tolerance(command, column)`, with the first such pair of values."""
    keys = ["face", "other_face", "trial", "condition", "kind", "name", "measure", "time", "onset", "start"]
    for command in expected:
        one, other = (
            table[sorted(table)].sort_values([key for key in keys if key in table]).reset_index(drop=True)
            for table in (found[command], expected[command])
        )
        assert (list(one), len(one)) == (list(other), len(other)), command
        for name in one:
            if pd.api.types.is_float_dtype(one[name]):
                is_same = np.isclose(one[name], other[name], rtol=0, atol=tolerance(command, name), equal_nan=True)
            else:
                is_same = one[name].astype(object).fillna("") == other[name].astype(object).fillna("")
            for row in np.flatnonzero(~is_same)[:1]:
                yield command, name, one.filter(keys).iloc[row].tolist(), one[name][row], other[name][row]


@pytest.fixture(scope="module")
def original():
    return results(scene())


def test_the_scene_has_every_kind_of_event_and_figure(original):
    kinds = "expression action_unit combination blink wink closure speech gaze nod shake hidden"
    assert set(original["events"].kind) == set(kinds.split())
    assert set(original["events"].side.dropna()) == {"left", "right", "both"}
    for command in "events", "summary", "epochs", "means", "synchrony":
        table = original[command]
        # Events that never happen, or that are never seen whole, have no length and no speed.
        empty = [name for name in table if table[name].isna().all() and not name.endswith(("_duration", "_speed"))]
        assert empty == [], command
    assert original["summary"].filter(regex="(AU12|blink)_(mean_duration|onset_speed)").notna().all(axis=None)


def test_a_mirrored_table(original):
    expected = {command: mirrored(table) for command, table in original.items()}
    assert not list(differences(results(mirrored(scene()), gaze_yaw=-25), expected, lambda *_: 2e-4))


@pytest.mark.parametrize("shift", [0.5, 7200.25])
def test_a_table_that_starts_later(original, shift):
    table = scene()
    later = table.assign(time=table.time + shift, frame=table.frame + round(30 * shift))
    assert not list(differences(results(later, shift), original, lambda *_: 2e-4))


def within_a_frame(command, column):
    """How far a figure may move when each edge in the scene moves by a frame of the slowest rate."""
    if column in ("onset", "offset", "apex", "lag", "duration"):
        return 0.1 if column == "duration" else 0.051
    if column.endswith("_mean_duration"):
        return 0.1
    # The scene's eyes shut from one frame to the next, which is as fast as the frames come.
    if column.endswith("onset_speed"):
        return 0.5 if column.startswith(("AU", "grin", "happiness")) else 100
    if column in ("head_speed_max", "head_speed_sd"):
        return 1
    if column == "pitch_max":  # a frame may miss the top of a quick nod
        return 0.15
    if "time_" in column or column.endswith("_per_minute"):
        return 0.11
    # With two people, an interval is 13 standard errors wide on each side.
    return {"head_speed_mean": 0.15, "amplitude": 0.3, "low": 0.3, "high": 0.3}.get(column, 0.05)


@pytest.mark.parametrize("fps", [20, 50, 120])
def test_a_table_at_another_frame_rate(original, fps):
    assert list(differences(results(scene(fps)), original, within_a_frame)) == []
