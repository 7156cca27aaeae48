import av
import numpy as np
import pytest
from media_files import beep_times, count_in, counting, write_talkie, write_video
from numpy.testing import assert_allclose

from mien.media.container import is_entry_point
from mien.media.kinds import is_media
from mien.media.video import Video
from mien.media.video_writer import write_video as write_copy

# (name, picture codec, sound codec, the sound's rate)
TALKIES = [
    ("a.mp4", "libx264", "aac", 48000),
    ("a.mkv", "libx264", "aac", 44100),
    ("a.flv", "libx264", "aac", 44100),
    ("a.mts", "libx264", "ac3", 48000),
    ("a.ts", "libx264", "aac", 48000),
    ("a.m2t", "mpeg2video", "mp2", 44100),
    ("a.mpg", "mpeg2video", "mp2", 44100),
    ("a.asf", "wmv2", "pcm_s16le", 16000),
]
EVERY_CODING = [(name, codec) for name, codec, *_ in TALKIES if name != "a.m2t"]
EVERY_CODING += [("a.avi", "libx264"), ("a.avi", "mpeg4"), ("a.asf", "libx264"), ("a.asf", "mpeg4")]
EVERY_CODING += [("a.h264", "libx264"), ("a.hevc", "libx265"), ("a.m2v", "mpeg2video")]


def read(path, **options):
    """(number, time, the number that the picture shows) of each frame."""
    with Video(path) as video:
        return [(frame.number, frame.time, count_in(frame.picture)) for frame in video.frames(**options)]


def expected(numbers, rate):
    return [(number, number / rate, number) for number in numbers]


def copy_of(path, start=0.0):
    with Video(path) as video:
        frames = ((frame.time, frame.picture.rgb()) for frame in video.frames(start))
        write_copy(frames, path.with_name("copy.mp4"), rate=video.rate, sound_of=path, start=start)
    return path.with_name("copy.mp4")


@pytest.mark.parametrize(("name", "codec"), EVERY_CODING)
def test_time_rises_from_zero_at_the_true_rate_wherever_reading_starts(tmp_path, name, codec):
    path = write_video(tmp_path / name, counting(45), rate=30, codec=codec)
    assert is_media(path)
    with Video(path) as video:
        assert video.rate == pytest.approx(30, rel=0.02)
    assert read(path)[0][1] == 0
    assert_allclose(read(path), expected(range(45), 30), atol=1.1e-3)
    for first in (1, 10, 11, 12, 23, 27, 28, 29, 44):
        assert_allclose(read(path, start=(first - 0.5) / 30), expected(range(first, 45), 30), atol=1.1e-3)


@pytest.mark.parametrize(("name", "codec"), EVERY_CODING)
def test_a_reader_that_is_late_jumps_to_a_key_frame(tmp_path, name, codec):
    path, seen = write_video(tmp_path / name, counting(45), rate=30, codec=codec), []
    with Video(path) as video:
        for frame in video.frames(due=lambda: 1.25 if len(seen) >= 3 else 0):
            seen.append((frame.number, frame.time, count_in(frame.picture)))
    numbers = [number for number, *_ in seen]
    assert numbers[:3] == [0, 1, 2] and 18 <= numbers[3] <= 37 and numbers[3:] == list(range(numbers[3], 45))
    assert_allclose(seen, expected(numbers, 30), atol=1.1e-3)


@pytest.mark.parametrize(("name", "codec"), EVERY_CODING)
def test_frames_are_fetched_by_number(tmp_path, name, codec):
    path = write_video(tmp_path / name, counting(60), rate=30, codec=codec)
    for numbers in ([], [0], [58, 2, 2, 70], *np.random.default_rng(0).integers(0, 60, (6, 3)).tolist()):
        with Video(path) as video:
            seen = [(frame.number, frame.time, count_in(frame.picture)) for frame in video.numbered(numbers)]
        assert_allclose(seen, expected(sorted(set(numbers) - {70}), 30), atol=1.1e-3)


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_broadcast_caught_between_key_frames_has_the_same_numbers_however_it_is_read(tmp_path, codec):
    path = write_video(tmp_path / "whole.ts", counting(60), codec=codec)
    with av.open(str(path)) as whole, av.open(str(tmp_path / "a.ts"), "w") as caught:
        track = caught.add_stream_from_template(whole.streams.video[0])
        for packet in list(whole.demux(video=0))[4:-1]:
            packet.stream = track
            caught.mux(packet)
    frames = read(tmp_path / "a.ts")
    assert frames[0][0] == 0 and frames[0][2] > 4
    assert read(tmp_path / "a.ts", start=frames[40][1]) == frames[40:]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
def test_no_frame_is_missed_where_key_frames_only_start_a_refresh(tmp_path, name):
    def refresh(stream):
        stream.codec_context.options = {"crf": "12", "x264-params": "intra-refresh=1:keyint=10:scenecut=0"}

    path = write_video(tmp_path / name, counting(60), prepare=refresh)
    for first in range(8, 60, 3):
        assert_allclose(read(path, start=(first - 0.5) / 25), expected(range(first, 60), 25), atol=1.1e-3)
        with Video(path) as video:
            assert [(frame.number, count_in(frame.picture)) for frame in video.numbered([first])] == [(first, first)]
    with Video(path) as video:
        assert not video.can_enter(1.5, within=1)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_the_intra_frames_of_an_open_group_of_pictures_are_entry_points(tmp_path, name):
    def open_groups(stream):
        stream.codec_context.options = {"x264-params": "open-gop=1:keyint=10:scenecut=0:b-adapt=0"}

    with av.open(str(write_video(tmp_path / name, counting(40), prepare=open_groups))) as container:
        assert sum(is_entry_point(packet) for packet in container.demux(video=0) if packet.size) == 4


def test_a_dv_file_has_its_true_rate(tmp_path):
    with Video(write_video(tmp_path / "a.dv", [np.zeros((576, 720, 3), np.uint8)] * 3, codec="dvvideo")) as video:
        assert (video.rate, [frame.time for frame in video.frames()]) == (25, [0, 0.04, 0.08])


def test_frames_that_an_avi_dropped_keep_their_time(tmp_path):
    times = np.array([0, 1, 2, 6, 7, 12]) / 25
    path = write_video(tmp_path / "a.avi", counting(6), times=times, codec="mjpeg", pixels="yuvj420p")
    assert_allclose([time for _, time, _ in read(path)], times, atol=1e-3)


def test_a_repeated_stamp_still_rises(tmp_path):
    with av.open(str(path := tmp_path / "a.mkv"), "w") as container:
        track = container.add_stream("ffv1", 25, width=96, height=64)
        for picture, stamp in zip(counting(4), [0, 1, 1, 3], strict=True):
            (packet,) = track.encode(av.VideoFrame.from_ndarray(picture, format="rgb24"))
            packet.pts = packet.dts = stamp
            container.mux(packet)
    assert_allclose([time for _, time, _ in read(path)], [0, 0.04, 0.041, 0.12])


@pytest.mark.parametrize(("name", "codec", "sound", "rate"), TALKIES)
def test_a_file_that_starts_late_is_read_and_copied_from_zero(tmp_path, name, codec, sound, rate):
    path = write_talkie(tmp_path / name, codec=codec, sound=sound, sound_rate=rate, starts=(1.48, 1.48))
    assert_allclose(read(path), expected(range(50), 25), atol=1e-3)
    with Video(path) as video:
        assert video.duration == pytest.approx(2, abs=0.15)
    assert beep_times(copy_of(path)) == pytest.approx([1], abs=0.03)
    assert beep_times(copy_of(path, start=0.6)) == pytest.approx([0.4], abs=0.03)


@pytest.mark.parametrize(("name", "codec", "sound", "rate"), [TALKIES[0], TALKIES[1], TALKIES[5], TALKIES[7]])
@pytest.mark.parametrize(("starts", "first_time"), [((2, 1.6), 0.4), ((2, 2.4), 0)])
def test_the_clock_starts_with_whichever_track_is_first(tmp_path, name, codec, sound, rate, starts, first_time):
    path = write_talkie(tmp_path / name, codec=codec, sound=sound, sound_rate=rate, starts=starts)
    times, copy = [time for _, time, _ in read(path)], copy_of(path)
    assert times[0] == pytest.approx(first_time, abs=0.03)
    assert beep_times(copy) == pytest.approx([times[25]], abs=0.03)
    assert_allclose([time for _, time, _ in read(copy)], times, atol=0.03)


@pytest.mark.parametrize(("second_start", "layout"), [(1, "mono"), (500, "mono"), (1, "stereo")])
def test_joined_recordings_play_one_after_the_other(tmp_path, second_start, layout):
    first = write_talkie(tmp_path / "1.ts", sound="mp2", starts=(1, 1))
    second = write_talkie(tmp_path / "2.ts", sound="mp2", layout=layout, starts=(second_start,) * 2)
    (path := tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    numbers, times, shown = zip(*read(path), strict=True)
    assert (numbers, shown) == (tuple(range(100)), tuple(range(50)) * 2)
    assert_allclose(times, np.arange(100) / 25, atol=0.1)
    assert read(path, start=times[70] - 0.01)[0] == (70, times[70], 20)
    assert beep_times(copy_of(path)) == pytest.approx([times[25], times[75]], abs=0.03)
