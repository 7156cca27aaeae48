"""The loudness of a sound track, and its column in a table."""

import numpy as np
import pandas as pd
import pytest
from media_files import counting, write_talkie, write_video
from PIL import Image

import mien
from mien.media.loudness import LoudnessMeter

# The beep of `write_talkie` is a sine of 20,000 in 32,768 from 1 to 1.2 s.
BEEP_DECIBELS = 10 * np.log10((20_000 / 32_768) ** 2 / 2)


def analysed(inputs, **options):
    return mien.analyze(inputs, **{"jobs": 1, "progress": False} | options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.mkv", {"sound": "pcm_s16le", "sound_rate": 8000}),
        ("a.mkv", {"sound": "flac", "starts": (3, 3)}),
        ("a.mov", {"sound": "pcm_s24le", "sound_rate": 44100, "starts": (0, 0.5)}),
        ("a.ts", {"starts": (2, 2)}),
    ],
)
def test_a_beep_has_its_true_level_in_its_own_frames(tmp_path, name, options):
    meter = LoudnessMeter(write_talkie(tmp_path / name, **options))
    meter.read_until(10)
    decibels = meter.decibels(np.arange(50) / 25)
    assert decibels[25:30] == pytest.approx(BEEP_DECIBELS, abs=0.6)
    assert decibels[[15, 23, 31, 45]].max() < -50
    assert np.isnan(decibels[:12]).all() == (options.get("starts") == (0, 0.5))
    assert np.isnan(meter.decibels(np.array([5, np.nan]))).all()


@pytest.mark.parametrize("baseline", ["auto", None])
def test_each_video_of_a_run_gets_its_own_loudness(tmp_path, baseline):
    talkie, mute = write_talkie(tmp_path / "a.mp4"), write_video(tmp_path / "c.mp4", counting(30))
    Image.new("RGB", (64, 64)).save(tmp_path / "b.png")
    table = analysed([talkie, tmp_path / "b.png", mute, write_talkie(tmp_path / "d.mp4")], baseline=baseline)
    loud = table[table.loudness > -10]
    assert loud.frame.tolist() == [25, 26, 27, 28, 29] * 2
    assert table.groupby("source").loudness.count().tolist() == [50, 0, 0, 50]


def test_a_frames_loudness_does_not_depend_on_which_frames_are_analysed(tmp_path):
    talkie = write_talkie(tmp_path / "a.mp4")
    whole = analysed(talkie).set_index("frame").loudness
    for options in {"fps": 5}, {"start": 1.1, "end": 1.5}:
        part = analysed(talkie, **options).set_index("frame").loudness
        assert part.max() > -10
        pd.testing.assert_series_equal(part, whole[part.index])
