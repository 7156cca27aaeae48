"""Recordings of one session go on one clock, to a frame, or a message says why they cannot."""

import numpy as np
import pandas as pd
import pytest
from results_tables import absent
from two_cameras import camera, one_session, talk

from mien.errors import DataError
from mien.series.pairs.sessions import session_starts, sessions_in
from mien.series.studies.study import Study

ROOM = talk(0, 700)


def starts(tables, *offsets):
    return list(session_starts(Study(pd.concat(tables), study=one_session(*offsets))).values())


@pytest.mark.parametrize(("fps", "other_fps"), [(25, 25), (30, 25), (29.97, 60), (10, 50)])
@pytest.mark.parametrize("offset", [0, 7.31, -12.013])
def test_sound_finds_the_offset_to_a_frame(fps, other_fps, offset):
    tables = camera("a.mp4", 20, 60, fps, loudness=ROOM), camera("b.mp4", 20 + offset, 50, other_fps, loudness=ROOM)
    assert starts(tables, "sound", "sound") == pytest.approx([0, offset], abs=1 / max(fps, other_fps))


def test_sound_counts_where_nobody_is_in_view_and_from_any_start():
    first, second = camera("a.mp4", 0, 60, 25, loudness=ROOM), camera("b.mp4", 3, 60, 30, loudness=ROOM)
    loudness = second.loudness.copy()
    second = absent(second, 0, 58).assign(loudness=loudness)
    assert starts([first[250:], second[600:]], 100, "sound") == pytest.approx([100, 103], abs=0.03)


def test_a_third_camera_need_only_overlap_the_second():
    tables = [
        camera(f"{name}.mp4", start, 60, 25, loudness=ROOM) for name, start in zip("abc", (0, 70, 35), strict=True)
    ]
    found = session_starts(Study(pd.concat(tables), study=one_session(None, "sound", "sound")))
    assert found == pytest.approx({"a.mp4": 0, "b.mp4": 70, "c.mp4": 35}, abs=0.04)


def test_a_clock_that_runs_faster_is_followed_from_start_to_end():
    tables = camera("a.mp4", 0, 600, 25, loudness=ROOM), camera("b.mp4", 5, 600, 30, speed=1.0003, loudness=ROOM)
    (session,) = sessions_in(Study(pd.concat(tables), study=one_session(0, "sound")))
    assert session.placements["b.mp4"].on_clock(np.array([0, 600])) == pytest.approx([5, 605.18], abs=0.03)


def beat(times):
    return ROOM(times % 2)


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        (ROOM, talk(1), "does not match"),
        (ROOM, lambda times: times * np.nan, "b.mp4 has no sound"),
        (beat, beat, "several offsets"),
        (ROOM, lambda times: ROOM(times + 3 * (times > 50)), "cut or paused"),
        (ROOM, lambda times: ROOM(times + 0.2 * (times > 50)), "cut or paused"),
        (ROOM, lambda times: np.where(times < 25, ROOM(times), talk(1)(times)), "only a part"),
        (
            lambda times: -60 + 50 * (abs(times - 9) < 0.1),
            lambda times: -60 + 50 * (abs(times - 30) < 0.1),
            "not match",
        ),
    ],
)
def test_sound_that_does_not_match_gives_no_number(ours, theirs, cause):
    tables = camera("a.mp4", 0, 64, 25, loudness=ours), camera("b.mp4", 0, 64, 30, loudness=theirs)
    with pytest.raises(DataError, match=f"b.mp4: cannot be put on the clock of session s1, as .*{cause}"):
        starts(tables, 0, "sound")


def test_a_table_from_before_loudness_must_be_analysed_again():
    tables = [camera(name, 0, 5, 25).drop(columns="loudness") for name in ("a.mp4", "b.mp4")]
    with pytest.raises(DataError, match="no column loudness"):
        starts(tables, 0, "sound")


@pytest.mark.parametrize("read", [session_starts, lambda study: list(sessions_in(study))])
def test_two_blank_offsets_are_not_taken_for_the_same_start(read):
    study = Study(pd.concat([camera("a.mp4", 0, 5, 25), camera("b.mp4", 0, 5, 25)]), study=one_session(None, None))
    with pytest.raises(DataError, match=r"neither a\.mp4 nor b\.mp4 has an offset"):
        read(study)
