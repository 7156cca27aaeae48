import struct
import warnings
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from media_files import head
from numpy.testing import assert_array_equal
from PIL import Image

from mien.errors import InputError
from mien.geometry.similarity import Similarity
from mien.media.images import picture_from_array, read_image
from mien.media.picture import ArrayPicture, ReducedPicture

Turn = Image.Transpose
# How a camera stores an upright scene under each orientation tag.
STORED = [None, Turn.FLIP_LEFT_RIGHT, Turn.ROTATE_180, Turn.FLIP_TOP_BOTTOM]
STORED += [Turn.TRANSPOSE, Turn.ROTATE_90, Turn.TRANSVERSE, Turn.ROTATE_270]


def difference(one, other):
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_read_upright(tmp_path, orientation, suffix):
    upright, exif = Image.fromarray(head(0)[:, :200]), Image.Exif()
    exif[0x0112] = orientation
    stored = upright if orientation == 1 else upright.transpose(STORED[orientation - 1])
    stored.save(tmp_path / f"face{suffix}", exif=exif)
    assert difference(read_image(tmp_path / f"face{suffix}").rgb(), np.asarray(upright)) < 5


@pytest.mark.parametrize(
    ("mode", "name"),
    [("RGBA", "a.png"), ("P", "a.png"), ("CMYK", "a.jpg"), ("RGB", "a.webp"), ("RGB", "a.tiff"), ("RGB", "a.heic")],
)
def test_other_modes_and_formats_read_as_plain_rgb(tmp_path, mode, name):
    pillow_heif.register_heif_opener()
    Image.fromarray(head(0)).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, quality=95)
    assert difference(read_image(tmp_path / name).rgb(), head(0)) < 4


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
def test_sixteen_bits_are_scaled_not_clipped(tmp_path, name):
    grey = head(0)[..., 1]
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / name)
    assert_array_equal(read_image(tmp_path / name).pixels, grey)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"some notes", "not an image"), (None, "No such file")]
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.jpg: .*{cause}"):
        read_image(tmp_path / "bad.jpg")


def test_a_truncated_photo_is_refused(tmp_path):
    Image.fromarray(head(0)).save(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:3000])
    with pytest.raises(InputError, match="truncated"):
        read_image(tmp_path / "a.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [14_200, 60_000])
def test_over_200_megapixels_is_refused_from_the_header(tmp_path, side):
    Image.new("L", (1, 1)).save(tmp_path / "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="200 megapixels"):
        read_image(tmp_path / "a.png")


def test_arrays_are_converted_or_refused():
    assert_array_equal(picture_from_array(head(0) / 255).rgb(), head(0))
    with pytest.raises(ValueError, match="floats from 0 to 1"):
        picture_from_array(head(0).astype(float))
    with pytest.raises(ValueError, match="shape"):
        picture_from_array(head(0).transpose(2, 0, 1))


@pytest.mark.parametrize("seed", range(8))
def test_sampling_lands_where_the_transform_says_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    rows, columns = np.mgrid[:1001, :1003]
    ramps = ArrayPicture(np.dstack([columns, rows, rows]).astype(np.float32))
    factor = np.exp(rng.uniform(-3, 0.5) + 1j * rng.uniform(-3, 3))
    to_square = Similarity(factor, 16 + 16j - factor * complex(*rng.uniform(480, 520, 2)))
    places = to_square.inverse().apply(np.dstack(np.mgrid[:32, :32][::-1]))
    assert np.abs(ramps.sample_rgb(to_square, 32)[..., :2] - places).max() < 0.3


@pytest.mark.parametrize("seed", range(8))
def test_a_matrix_may_mirror_and_scale_each_side_differently(seed):
    rng = np.random.default_rng(seed)
    linear = (
        np.diag([(-1) ** seed, 0.7]) @ Similarity(np.exp(rng.uniform(-2.5, 0.5) + 3j * rng.normal()), 0).matrix[:, :2]
    )
    shift = 16 - linear @ rng.uniform(480, 520, 2)
    places = (np.dstack(np.mgrid[:32, :32][::-1]) - shift) @ np.linalg.inv(linear).T
    for axis, ramp in enumerate(np.mgrid[:1001, :1003][::-1].astype(np.float32)):
        half = ArrayPicture(ramp[:1000:2, :1002:2] + 0.5)
        for picture in (ArrayPicture(ramp), ReducedPicture(half, 1002, 1000, None)):
            assert np.abs(picture.sample_grey(np.column_stack([linear, shift]), 32) - places[..., axis]).max() < 0.3


def test_shrinking_averages_fine_detail():
    noise = np.random.default_rng(0).integers(0, 256, (1024, 1024), np.uint8)
    assert ArrayPicture(noise).sample_grey(Similarity(1 / 16, 0).matrix, 64).std() < noise.std() / 10


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_large_jpeg_is_sampled_as_its_whole_pixels_are(tmp_path, astronaut, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(astronaut).resize((4104, 1200)).save(tmp_path / "a.jpg", exif=exif, quality=95)
    reduced, whole = read_image(tmp_path / "a.jpg"), read_image(tmp_path / "a.jpg", reduce=False)
    assert isinstance(reduced, ReducedPicture) and (reduced.width, reduced.height) == (whole.width, whole.height)
    assert np.array_equal(reduced.rgb(), whole.rgb())
    squares = [
        picture.sample_grey(Similarity(0.25, -100 - 90j).matrix, 128).astype(int) for picture in (reduced, whole)
    ]
    assert np.abs(squares[0] - squares[1]).mean() < 1


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_fewer_bits_in_a_sixteen_bit_picture_fill_the_range(tmp_path, suffix, bits):
    deep = head(0).astype(np.uint16) << (bits - 8)
    assert_array_equal(picture_from_array(deep).pixels, head(0))
    for stored, shown in [(deep[..., 1], head(0)[..., 1]), (deep[..., ::-1], head(0))]:
        cv2.imwrite(tmp_path / f"a{suffix}", stored)
        assert_array_equal(read_image(tmp_path / f"a{suffix}").pixels, shown)


def test_sixteen_bit_colour_is_read_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    content = cv2.imencode(".png", np.rot90(head(0)[:, :200, ::-1]).astype(np.uint16) * 257)[1].tobytes()
    chunk = b"eXIf" + exif.tobytes()[6:]
    chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    (tmp_path / "a.png").write_bytes(content[:33] + chunk + content[33:])
    assert_array_equal(read_image(tmp_path / "a.png").rgb(), head(0)[:, :200])


def test_reading_gives_no_warning_and_silences_nobody_elses(tmp_path, monkeypatch):
    Image.fromarray(head(0)).convert("P").save(tmp_path / "a.png", transparency=bytes([0, 128]))
    opened = Image.open

    def open_while_another_thread_warns(path):
        warnings.warn("the user's own", stacklevel=1)
        return opened(path)

    monkeypatch.setattr(Image, "open", open_while_another_thread_warns)
    with pytest.warns(UserWarning) as caught:
        read_image(tmp_path / "a.png")
    assert [str(warning.message) for warning in caught] == ["the user's own"]


def test_avif_is_read(tmp_path):
    Image.fromarray(head(0)).save(tmp_path / "a.avif", quality=95, speed=10)
    assert difference(read_image(tmp_path / "a.avif").rgb(), head(0)) < 4
