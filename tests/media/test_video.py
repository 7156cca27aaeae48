import gc
import socket
import struct
import weakref
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from media_files import count_in, counting, head, write_video
from numpy.testing import assert_allclose
from PIL import Image

from mien.errors import InputError
from mien.geometry.similarity import Similarity
from mien.media.picture import ArrayPicture
from mien.media.video import Video

UPRIGHT = head(0)[:, :180]


def frames_of(path, **options):
    with Video(path) as video:
        return list(video.frames(**options))


def assert_shows(picture, expected):
    assert (picture.height, picture.width) == expected.shape[:2]
    to_square = Similarity(0.6 + 0.1j, 5 - 20j)
    for sample in (
        lambda p: p.rgb(),
        lambda p: p.sample_rgb(to_square, 96),
        lambda p: p.sample_grey(to_square.matrix, 96),
        lambda p: p.sample_colour(to_square.matrix, (95, 61)),
        lambda p: p.sample_redness(to_square.matrix, 96),
    ):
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
    # Given fewer frames than it reorders, x265 now and then gives timestamps that MP4 refuses.
    path = write_video(tmp_path / name, [UPRIGHT] * 5, codec=codec, pixels=pixels)
    assert_shows(frames_of(path)[0].picture, UPRIGHT)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
@pytest.mark.parametrize("colour_range", [1, 2], ids=["video range", "full range"])
@pytest.mark.parametrize("matrix", [1, 2, 6, 9], ids=["BT.709", "untagged", "BT.601", "BT.2020"])
def test_colour_crops_have_the_colours_of_the_whole_picture(tmp_path, matrix, colour_range, pixels):
    def tag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, colour_range

    bars = np.random.default_rng(0).integers(0, 256, (1, 8, 3), np.uint8).repeat(32, axis=0).repeat(32, axis=1)
    picture = frames_of(write_video(tmp_path / "a.mp4", [bars], pixels=pixels, prepare=tag))[0].picture
    assert_allclose(picture.sample_colour(np.eye(2, 3), (255, 31))[16, 16::32], picture.rgb()[16, 16::32], atol=3)


def as_hdr(rgb, curve):
    """The 10-bit Y, U and V planes that show an ordinary picture at 203 nits, by ITU-R BT.2100 and BT.2087."""
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits, weights = 203 * (rgb / 255) ** 2.4 @ to_bt2020.T + 1e-6, [0.2627, 0.6780, 0.0593]
    if curve == "PQ":
        power = (nits / 10_000) ** (2610 / 16384)
        signal = ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    else:
        scene = nits / 1000 * (nits @ weights / 1000)[..., None] ** (-0.2 / 1.2)
        bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-6)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    luma = signal @ weights
    blue, red = (signal[..., 2] - luma) / 1.8814, (signal[..., 0] - luma) / 1.4746
    return np.rint([64 + 876 * luma, 512 + 896 * blue, 512 + 896 * red]).astype(np.uint16)


@pytest.mark.parametrize(("curve", "number"), [("PQ", 16), ("HLG", 18)])
def test_hdr_looks_as_on_an_ordinary_screen(tmp_path, curve, number):
    with av.open(str(path := tmp_path / "a.mkv"), "w") as container:
        track = container.add_stream("ffv1", 25, width=180, height=220, pix_fmt="yuv444p10le")
        frame = av.VideoFrame(180, 220, "yuv444p10le")
        for plane, values in zip(frame.planes, as_hdr(UPRIGHT, curve), strict=True):
            plane.update(np.pad(values, [(0, 0), (0, plane.line_size // 2 - 180)]))
        for tagged in track.codec_context, frame:
            tagged.color_trc, tagged.color_primaries, tagged.colorspace, tagged.color_range = number, 9, 9, 1
        container.mux([*track.encode(frame), *track.encode()])
    assert_shows(frames_of(path)[0].picture, UPRIGHT)


@pytest.mark.parametrize("degrees", [0, 90])
def test_the_margins_that_a_mov_hides_are_cut_off(tmp_path, degrees):
    shown = np.rot90(UPRIGHT, -degrees // 90)
    stored = np.pad(shown, [(10, 30), (48, 8), (0, 0)], constant_values=255)
    path = write_video(tmp_path / "a.mov", [stored], prepare=lambda stream: stream.set_display_rotation(degrees))
    # The clean aperture's width, height and offset from the centre, as fractions, go into the track's description.
    clap = struct.pack(">I4s8i", 40, b"clap", shown.shape[1], 1, shown.shape[0], 1, 20, 1, -10, 1)
    content = bytearray(path.read_bytes())
    start = content.rindex(b"moov")
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        start = content.index(name, start)
        struct.pack_into(">I", content, start - 4, struct.unpack_from(">I", content, start - 4)[0] + len(clap))
    place = content.index(b"avcC", start) - 4
    path.write_bytes(content[:place] + clap + content[place:])
    assert_shows(frames_of(path)[0].picture, UPRIGHT)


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


def test_a_video_that_was_read_in_part_is_freed_without_the_garbage_collector(tmp_path):
    path = write_video(tmp_path / "a.mp4", [head(0)] * 30)
    gc.disable()
    try:
        with Video(path) as video:
            next(video.frames())
            clock = weakref.ref(video._clock)
        del video
        assert clock() is None
    finally:
        gc.enable()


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


def test_a_late_starting_mp4_that_is_cut_says_so_by_the_players_clock(tmp_path):
    times = 5 + np.arange(60) / 25
    path = write_video(tmp_path / "a.mp4", counting(60), times=times, options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"cut short; it ends at 1\.\d\d s of 2\.[34]"):
        frames_of(path)


@pytest.mark.parametrize("is_tagged", [True, False])
def test_cover_art_before_the_video_is_passed_over(tmp_path, is_tagged):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        cover = container.add_stream("mjpeg", 25, width=32, height=32, pix_fmt="yuvj420p")
        if is_tagged:
            cover.disposition = av.stream.Disposition.attached_pic
        film = container.add_stream("libx264", 25, width=96, height=64)
        for track, pictures in [(cover, [UPRIGHT]), (film, counting(5))]:
            for frame in [*(av.VideoFrame.from_ndarray(picture.copy(), format="rgb24") for picture in pictures), None]:
                container.mux(track.encode(frame))
    if is_tagged:  # FFmpeg writes the tags after the tracks, and other programs before them
        content = (tmp_path / "a.mp4").read_bytes()
        track, tags = content.index(b"trak", content.rindex(b"moov")) - 4, content.rindex(b"udta") - 4
        (tmp_path / "a.mp4").write_bytes(content[:track] + content[tags:] + content[track:tags])
    with av.open(str(tmp_path / "a.mp4")) as container:
        assert container.streams.video[0].codec_context.name == "mjpeg"
    assert [count_in(frame.picture) for frame in frames_of(tmp_path / "a.mp4")] == [0, 1, 2, 3, 4]


def test_a_video_that_changes_size_keeps_the_first_sizes_pixels(tmp_path):
    smooth = cv2.GaussianBlur(UPRIGHT, None, 2)
    parts = [smooth, cv2.resize(smooth, (90, 110)), cv2.resize(smooth, (360, 440)), smooth[:, 40:140]]
    contents = [write_video(tmp_path / "part.h264", [part] * 12).read_bytes() for part in parts]
    (path := tmp_path / "a.h264").write_bytes(b"".join(contents))
    frames = frames_of(path)
    for picture in (frames[0].picture, frames[12].picture, frames[24].picture, frames_of(path, start=0.6)[0].picture):
        assert_shows(picture, smooth)
    narrow = frames[36].picture.rgb()
    assert np.abs(narrow[:, 40:140].astype(int) - smooth[:, 40:140]).mean() < 4 and not narrow[:, :39].any()


def test_ten_bits_in_a_sixteen_bit_video_fill_the_range(tmp_path):
    grey = UPRIGHT[..., 1]
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        track = container.add_stream("ffv1", 25, width=180, height=220, pix_fmt="gray16le")
        for frame in (av.VideoFrame.from_ndarray(grey.astype(np.uint16) * 4, format="gray16le"), None):
            container.mux(track.encode(frame))
    assert np.array_equal(frames_of(tmp_path / "a.mkv")[0].picture.rgb()[..., 0], grey)


def test_over_200_megapixels_is_refused_from_the_header(tmp_path):
    Image.new("P", (1, 1)).save(tmp_path / "a.gif")
    content = bytearray((tmp_path / "a.gif").read_bytes())
    content[6:10] = struct.pack("<HH", 16_000, 16_000)
    (tmp_path / "a.gif").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.gif: over the limit of 200 megapixels"):
        Video(tmp_path / "a.gif")


def test_a_playlist_does_not_reach_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n")
        with pytest.raises(InputError, match="not a video"):
            Video(tmp_path / "a.m3u8")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
