from fractions import Fraction

import cv2
import numpy as np
import pytest
from media_files import head, write_video
from numpy.testing import assert_allclose

from mien.errors import InputError
from mien.geometry.similarity import Similarity
from mien.media.picture import ArrayPicture
from mien.media.video import Video

UPRIGHT = head(0)[:, :180]


def frames_of(path, **options):
    with Video(path) as video:
        return list(video.frames(**options))


def counting(count):
    """Each frame's grey level is four times its number, beside a strip of noise that gives it a steady size."""
    noise = np.random.default_rng(0).integers(0, 256, (count, 64, 32, 3), np.uint8)
    return [np.hstack([np.full((64, 64, 3), 4 * number, np.uint8), noise[number]]) for number in range(count)]


def assert_shows(picture, expected):
    assert (picture.height, picture.width) == expected.shape[:2]
    to_square = Similarity(0.6 + 0.1j, 5 - 20j)
    for sample in (lambda p: p.rgb(), lambda p: p.sample_rgb(to_square, 96), lambda p: p.sample_grey(to_square, 96)):
        assert np.abs(sample(picture).astype(int) - sample(ArrayPicture(expected.copy()))).mean() < 4.5


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_rotation_tag_is_followed(tmp_path, degrees):
    stored = np.rot90(UPRIGHT, -degrees // 90)
    path = write_video(tmp_path / "a.mp4", [stored], prepare=lambda stream: stream.set_display_rotation(degrees))
    assert_shows(frames_of(path)[0].picture, UPRIGHT)


def test_pixels_that_are_not_square_are_stretched(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    path = write_video(tmp_path / "a.mp4", [cv2.resize(UPRIGHT, (120, 220))], prepare=widen)
    assert_shows(frames_of(path)[0].picture, UPRIGHT)


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [("a.mp4", "libx265", "yuv420p10le"), ("a.mp4", "libx264", "yuvj422p"), ("a.mov", "png", "rgb24")],
)
def test_other_pixel_formats_look_the_same(tmp_path, name, codec, pixels):
    assert_shows(frames_of(write_video(tmp_path / name, [UPRIGHT], codec=codec, pixels=pixels))[0].picture, UPRIGHT)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_times_are_the_containers_at_a_variable_rate(tmp_path, name):
    times = [0, 0.033, 0.1, 0.117, 0.5, 0.52]
    frames = frames_of(write_video(tmp_path / name, counting(6), times=times))
    assert_allclose([frame.time for frame in frames], times, atol=1e-3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_range_and_a_rate_keep_the_frames_numbers(tmp_path, name):
    path = write_video(tmp_path / name, counting(60))
    frames = frames_of(path, start=1.0, end=2.0, fps=5)
    assert [frame.number for frame in frames] == [25, 30, 35, 40, 45]
    assert [round(frame.picture.rgb()[9, 9, 1] / 4) for frame in frames] == [25, 30, 35, 40, 45]
    assert frames_of(path, start=100) == []


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})])
def test_a_video_cut_in_half_gives_its_frames_and_says_where_it_ends(tmp_path, name, options):
    path = write_video(tmp_path / name, counting(60), options=options)
    assert len(frames_of(path)) == 60
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    numbers = []
    with pytest.raises(InputError, match=r"cut short; it ends at 1\.\d\d s of 2\.4"), Video(path) as video:
        numbers.extend(frame.number for frame in video.frames())
    assert numbers[:25] == list(range(25))


def test_a_video_with_no_index_is_named_with_the_cause(tmp_path):
    path = write_video(tmp_path / "a.mp4", counting(10))
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match=r"a\.mp4: .*no index"):
        Video(path)


def test_a_title_that_is_not_utf8_does_not_stop_a_video(tmp_path):
    path = write_video(tmp_path / "a.mp4", counting(3), prepare=lambda s: s.container.metadata.update(title="Mueller"))
    assert b"Mueller" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Mueller", b"M\xfcller "))
    assert len(frames_of(path)) == 3
