"""A damaged video says so, and none of its frames gets a wrong time. An intact one is never called damaged."""

import threading
from fractions import Fraction

import av
import numpy as np
import pytest
from media_files import write_talkie, write_video
from numbered_frames import number_in

from mien import Analyzer
from mien.errors import InputError
from mien.media.video import Video

COUNT, RATE = 250, 25
CODINGS = [
    ("a.avi", "libx264", "yuv420p"),
    ("a.avi", "mpeg4", "yuv420p"),
    ("a.avi", "mjpeg", "yuvj420p"),
    ("a.mkv", "libx264", "yuv420p"),
    ("a.mkv", "mjpeg", "yuvj420p"),
    ("a.mp4", "libx264", "yuv420p"),
    ("a.flv", "libx264", "yuv420p"),
    ("a.ts", "libx264", "yuv420p"),
    ("a.wmv", "wmv2", "yuv420p"),
    ("a.wmv", "libx264", "yuv420p"),
]


@pytest.fixture(scope="module")
def pictures():
    """Each shows its number along the top, above noise that gives it a steady size."""
    frames = np.random.default_rng(0).integers(0, 256, (COUNT, 72, 128, 3), np.uint8)
    bits = np.arange(COUNT)[:, None] >> np.arange(8) & 1
    frames[:, :32] = 255 * np.repeat(bits, 16, axis=1)[:, None, :, None]
    return list(frames)


def zeroed(path, *, kept=1.0):
    """Zero 5% of the file from its middle, and keep this share of its length."""
    content = bytearray(path.read_bytes())
    middle, length = len(content) // 2, len(content) // 20
    content[middle : middle + length] = bytes(length)
    path.write_bytes(content[: int(kept * len(content))])
    return path


def shown_in(path, threads=1):
    """The numbers that a damaged file's frames show, once it is checked that each is at its own time."""
    frames = []
    with pytest.raises(InputError, match=r"damaged at [45]\.\d\d s"), Video(path, threads=threads) as video:
        frames.extend((round(frame.time * RATE), number_in(frame.picture.rgb())) for frame in video.frames())
    assert [(slot, shown) for slot, shown in frames if slot != shown] == []
    return [shown for _, shown in frames]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("name", "codec", "pixels"), CODINGS)
def test_the_frames_on_both_sides_of_damage_keep_their_times(tmp_path, pictures, name, codec, pixels, threads):
    shown = shown_in(zeroed(write_video(tmp_path / name, pictures, codec=codec, pixels=pixels)), threads)
    assert {*range(110), *range(175, COUNT)} <= set(shown)


@pytest.mark.parametrize(("name", "kept"), [("a.avi", 0.8), ("a.h264", 1)])
def test_reading_stops_at_damage_after_which_nothing_tells_the_time(tmp_path, pictures, name, kept):
    assert 110 < len(shown_in(zeroed(write_video(tmp_path / name, pictures), kept=kept))) < 130


@pytest.mark.parametrize(("name", "codec"), [("a.wmv", "wmv2"), ("a.ogv", "libvpx")])
def test_no_frame_is_lost_from_a_file_of_pages_without_a_word(tmp_path, pictures, name, codec):
    """The pictures hardly change, so a page holds many, and one bad sector of a disk can take some from its middle."""
    calm = [np.vstack([picture[:32], pictures[0][32:] // 8]) for picture in pictures[:100]]
    intact = write_video(path := tmp_path / name, calm, codec=codec).read_bytes()
    n_lossy = 0
    for start in np.random.default_rng(0).integers(len(intact) // 3, len(intact) - 1000, 40):
        path.write_bytes(intact[:start] + bytes(512) + intact[start + 512 :])
        times = []
        try:
            with Video(path) as video:
                times.extend(round(frame.time * RATE) for frame in video.frames())
        except InputError:
            n_lossy += 1
        else:
            assert times == list(range(100))
    assert n_lossy >= 10


def test_pauses_transparency_and_sound_are_no_damage(tmp_path, pictures):
    with av.open(str(clear := tmp_path / "a.webm"), "w") as container:
        track = container.add_stream("libvpx", RATE, width=128, height=72, pix_fmt="yuva420p")
        track.codec_context.options = {"auto-alt-ref": "0"}
        for number in range(50):
            frame = av.VideoFrame.from_ndarray(np.dstack([pictures[number], pictures[number][..., 0]]), format="rgba")
            frame.pts, frame.time_base = number**2, Fraction(1, RATE)
            container.mux(track.encode(frame))
        container.mux(track.encode())
    paused = [
        write_video(tmp_path / name, pictures[:50], times=np.arange(50) ** 2 / RATE, codec=codec)
        for name, codec in [("b.avi", "libx264"), ("b.mkv", "libx264"), ("b.wmv", "wmv2")]
    ]
    talkies = [write_talkie(tmp_path / name, sound="pcm_s16le") for name in ("c.avi", "c.mkv", "c.wmv")]
    talkies.append(write_talkie(tmp_path / "c.ogv", codec="libvpx", sound="libopus"))
    for path in clear, *paused, *talkies:
        with Video(path) as video:
            assert sum(1 for _ in video.frames()) == 50


def test_decoding_beside_the_analysis_gives_the_same_frames_and_damage(tmp_path, pictures):
    path, outcomes = zeroed(write_video(tmp_path / "a.mp4", pictures)), []
    for threads in 1, 2:
        results = []
        with pytest.raises(InputError, match="damaged") as damage:
            results.extend(Analyzer(threads=threads, cropped=True).stream(path))
        outcomes.append((str(damage.value), [(one.frame, one.time, number_in(one.picture.rgb())) for one in results]))
    assert outcomes[0] == outcomes[1] and len(results) > 200


def test_a_stream_that_is_left_early_stops_decoding(tmp_path, pictures):
    before = set(threading.enumerate())
    stream = Analyzer(threads=2, cropped=True).stream(write_video(tmp_path / "a.mp4", pictures))
    next(stream)
    assert set(threading.enumerate()) > before
    stream.close()
    assert set(threading.enumerate()) <= before
