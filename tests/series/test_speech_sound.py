"""The sound track sharpens the speech that the lips show, and never decides who speaks."""

import numpy as np
import pytest
from results_tables import SCHEMA, at_rest, waving, with_eyes

from mien import find_events
from mien.results.schema import MOUTH_OPENING, Schema
from mien.tables.columns import as_attrs

QUIET = -60.0


def face(seconds=12, fps=30):
    table = with_eyes(at_rest(seconds, fps)).assign(loudness=QUIET)
    table.attrs = as_attrs(Schema((*SCHEMA.outputs, MOUTH_OPENING)).with_loudness())
    return table


def moving_lips(table, start, end, size=0.15):
    return waving(table, "mouth_opening", start, end, 4, size)


def with_voice(table, start, end, hertz=4):
    """Syllables that are loudest where `moving_lips` from a whole second are widest."""
    inside = (table.time >= start) & (table.time < end)
    table.loc[inside, "loudness"] = (-20 - 5 * np.cos(2 * np.pi * hertz * table.time[inside])).round()
    return table


def speech(table):
    return find_events(table).query("kind == 'speech'")[["onset", "offset"]].to_numpy().ravel().tolist()


@pytest.mark.parametrize("fps", [15, 25, 60])
def test_speech_starts_pauses_and_ends_with_the_voice(fps):
    table = moving_lips(face(fps=fps), 2, 8)
    assert speech(table) == pytest.approx([2, 8], abs=0.15)
    assert speech(with_voice(with_voice(table, 2.6, 5), 6, 8.5)) == pytest.approx([2.6, 5, 6, 8.5], abs=0.15)


def test_a_listener_does_not_speak_in_the_other_voice():
    assert speech(with_voice(face(), 2, 8)) == []
    # Nor does a turn run on into the answer that follows it at once.
    assert speech(with_voice(moving_lips(face(), 2, 5), 2, 10)) == pytest.approx([2, 5], abs=0.15)


def test_faint_lips_speak_only_with_a_voice_that_follows_them():
    def faint():
        return moving_lips(face(), 2, 8, size=0.02)

    assert speech(faint()) == []
    assert speech(with_voice(faint(), 2, 8)) == pytest.approx([2, 8], abs=0.15)
    assert speech(with_voice(faint(), 2, 8, hertz=2.9)) == []


@pytest.mark.parametrize("track", ["none", "silence", "music", "dubbed", "brief"])
def test_a_track_that_is_not_this_voice_takes_no_speech_away(track):
    table = moving_lips(face(), 2, 10)
    by_lips = speech(table.drop(columns="loudness"))
    if track == "dubbed":
        table = with_voice(with_voice(table, 1, 5, hertz=2.7), 7, 11, hertz=2.7)
    elif track == "brief":
        table = with_voice(table, 3, 5)
    else:
        music = -15 + np.random.default_rng(0).integers(-3, 4, len(table))
        table["loudness"] = {"none": np.nan, "silence": -90.0, "music": music}[track]
    assert speech(table) == by_lips != []
