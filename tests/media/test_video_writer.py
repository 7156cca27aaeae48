import av
import numpy as np
import pytest
from media_files import beep_times

from mien.media.video import Video
from mien.media.video_writer import write_video

COLOUR = (200, 90, 40)


def flat(height=48, width=64):
    return np.full((height, width, 3), COLOUR, np.uint8)


def read(path):
    with Video(path) as video:
        return [(frame.time, frame.picture.rgb()) for frame in video.frames()]


def write_beep(path, codec, rate):
    """Two seconds of silence, but for a tone from 1.0 to 1.2 s."""
    times = np.arange(2 * rate) / rate
    wave = (20_000 * np.sin(2 * np.pi * 800 * times) * ((times >= 1) & (times < 1.2))).astype(np.int16)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, layout="mono")
        for start in range(0, len(wave), 400):
            frame = av.AudioFrame.from_ndarray(wave[None, start : start + 400], "s16", "mono")
            frame.sample_rate, frame.pts = rate, start
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_uneven_times_and_colours_are_kept(tmp_path):
    times = np.cumsum([0, *np.random.default_rng(0).uniform(0.01, 0.3, 20)])
    write_video([(time, flat(720, 1280)) for time in times], tmp_path / "out.mp4", rate=8)
    frames = read(tmp_path / "out.mp4")
    np.testing.assert_allclose([time for time, _ in frames], times, atol=1e-4)
    assert np.abs(frames[3][1][100, 100].astype(int) - COLOUR).max() <= 3


def test_odd_sizes_changing_sizes_and_repeated_times_lose_no_frame(tmp_path):
    write_video([(0, flat(47, 63)), (0.1, flat(200, 90)), (0.1, flat()), (0.05, flat())], tmp_path / "out.mp4", rate=10)
    assert [pixels.shape for _, pixels in read(tmp_path / "out.mp4")] == [(48, 64, 3)] * 4


@pytest.mark.parametrize("start", [0, 0.6])
@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [("a.mp4", "aac", 44100), ("a.mkv", "aac", 48000), ("a.wav", "pcm_s16le", 8000), ("a.webm", "libopus", 48000)],
)
def test_sound_stays_in_step(tmp_path, name, codec, rate, start):
    source, out = write_beep(tmp_path / name, codec, rate), tmp_path / "out.mp4"
    write_video([(time, flat()) for time in np.arange(start, 2, 0.04)], out, rate=25, sound_of=source, start=start)
    assert beep_times(out) == pytest.approx([1 - start], abs=0.03)
    assert read(out)[0][0] == 0
