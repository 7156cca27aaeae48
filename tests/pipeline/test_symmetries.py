"""A mirrored, shifted, rescaled or re-timed copy gives the matching result, in every column."""

import cv2
import numpy as np
import pandas as pd
import pytest
from media_files import head, scene, write_video
from numpy.testing import assert_allclose, assert_array_equal

import mien
from mien.geometry.similarity import Similarity
from mien.media.picture import ArrayPicture, Frame
from mien.pipeline.mirroring import FlippedPicture

SIZE = (512, 320)
SEEDS = range(4)


def tilted_head(seed):
    """One of two people, tilted at random. From the third seed on, one eye is covered, so that the sides differ."""
    pixels, rng = head(seed % 2).copy(), np.random.default_rng(seed)
    if seed >= 2:
        x, y = mien.Analyzer()(pixels).landmarks[0, 36:42].mean(axis=0).astype(int)
        pixels[y - 18 : y + 14, x - 22 : x + 16] = (70, 120, 190)
    turn = cv2.getRotationMatrix2D((110, 110), rng.uniform(-15, 15), 1)
    return cv2.warpAffine(pixels, turn, (220, 220), borderMode=cv2.BORDER_REPLICATE)


def photo(seed, x=100, y=40):
    return scene((tilted_head(seed), x, y), size=SIZE)


def analysed(source, **settings):
    return mien.analyze(source, landmarks=True, baseline=None, jobs=1, **settings).drop(columns="source")


def moved(table, *, scale=1, x=0, y=0):
    """The table of a picture that is resized and then shifted. Whole coordinates are the centres of pixels."""
    table = table.copy()
    for axis, shift in (("x", x), ("y", y)):
        places = [f"box_{axis}", *(f"{axis}_{number}" for number in range(68))]
        table[places] = (table[places] + 0.5) * scale - 0.5 + shift
    table[["box_width", "box_height"]] *= scale
    return table


def flipped(table, width):
    """The table of a mirrored copy under `--mirrored`: only the pixels' places change."""
    table, across = table.copy(), [f"x_{number}" for number in range(68)]
    table[across] = width - 1 - table[across]
    return table.assign(box_x=width - 1 - table.box_x - table.box_width)


def assert_matching(table, expected, *, score, degrees, pixels):
    """Text and empty cells are the same, and each number is within the limit for its unit."""
    assert list(table) == list(expected) and len(table) == len(expected) and (table.status == "ok").any()
    for named, (_, row) in zip(table.expression, expected.iterrows(), strict=True):
        # Either of two classes that are all but tied may come first.
        assert str(named) == str(row.expression) or row[row.expression] - row[named] < 0.01
    for name in table.columns.drop("expression"):
        if not pd.api.types.is_float_dtype(table[name]):
            assert table[name].astype(str).tolist() == expected[name].astype(str).tolist(), name
            continue
        limit = 0 if name == "time" else 5 * score if "_intensity" in name else score
        limit = degrees if name.endswith(("yaw", "pitch", "roll")) else limit
        limit = pixels if name.startswith(("box_", "x_", "y_")) else limit
        assert_allclose(table[name], expected[name], rtol=0, atol=limit, err_msg=name)


# A mirrored copy has the same pixels. Only rounding differs, which 8-bit networks and trees turn into small steps.
SAME_PIXELS = {"score": 0.08, "degrees": 1, "pixels": 1}
# The detector starts a moved face elsewhere, so its patches are cut a fraction of a pixel apart.
RESAMPLED = {"score": 0.15, "degrees": 4, "pixels": 3}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("model", ["default", "forest"])
def test_a_mirrored_photo_with_mirrored_gives_the_originals_columns(seed, model):
    original = analysed(photo(seed), model=model)
    copy = analysed(photo(seed)[:, ::-1], model=model, mirrored=True)
    assert_matching(copy, flipped(original, SIZE[0]), **SAME_PIXELS)


def test_a_mirrored_video_keeps_its_ids_its_open_mouth_and_its_area(tmp_path):
    frames = [scene((tilted_head(0), 10 + 4 * n, 40), (tilted_head(3), 280, 20 + 2 * n), size=SIZE) for n in range(6)]
    original = write_video(tmp_path / "original.mkv", frames, codec="ffv1")
    copy = write_video(tmp_path / "copy.mkv", [frame[:, ::-1] for frame in frames], codec="ffv1")
    expected = flipped(analysed(original), SIZE[0])
    assert expected.face.nunique() == 2 and expected.mouth_opening.max() > 0.05
    assert_matching(analysed(copy, mirrored=True), expected, **SAME_PIXELS)
    # The area is in the file's own pixels, where the first person is on the right.
    on_the_right = analysed(copy, mirrored=True, area=(SIZE[0] / 2, 0, SIZE[0] / 2, SIZE[1]))
    assert len(on_the_right) == len(frames) and (on_the_right.box_x > SIZE[0] / 2).all()


def test_a_flipped_picture_is_sampled_as_the_flipped_pixels_are():
    rng, pixels = np.random.default_rng(0), head(0)[:, :200]
    view, reference = FlippedPicture(ArrayPicture(pixels)), ArrayPicture(np.ascontiguousarray(pixels[:, ::-1]))
    assert_array_equal(view.rgb(), reference.rgb())
    for _ in range(10):
        to_square = Similarity(
            np.exp(complex(rng.uniform(-1.5, 0.5), rng.uniform(-1, 1))), complex(*rng.normal(0, 9, 2))
        )
        for sample, where, size in (
            ("sample_rgb", to_square, 32),
            ("sample_grey", to_square.matrix, (40, 24)),
            ("sample_colour", to_square.matrix, (40, 24)),
            ("sample_redness", to_square.matrix, (40, 24)),
        ):
            got, expected = (getattr(picture, sample)(where, size).astype(int) for picture in (view, reference))
            assert np.abs(got - expected).mean() < 0.5


@pytest.mark.parametrize("seed", SEEDS)
def test_a_shifted_photo_gives_shifted_places_and_the_same_scores(seed):
    x, y = np.random.default_rng(seed).integers([-90, -35], [180, 55])
    assert_matching(analysed(photo(seed, 100 + x, 40 + y)), moved(analysed(photo(seed)), x=x, y=y), **RESAMPLED)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_rescaled_photo_gives_rescaled_places_and_the_same_scores(seed):
    scale = (0.875, 1.25, 2, 3.5)[seed]
    copy = cv2.resize(photo(seed), None, fx=scale, fy=scale, interpolation=cv2.INTER_LANCZOS4)
    assert_matching(moved(analysed(copy), scale=1 / scale), analysed(photo(seed)), **RESAMPLED)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_retimed_video_gives_its_own_times_and_the_same_scores(seed):
    rng, analyzer, face = np.random.default_rng(seed), mien.Analyzer(landmarks=True), tilted_head(seed)
    pictures = [ArrayPicture(scene((face, 100 + 3 * n, 40 + n), size=SIZE)) for n in range(12)]
    steady = np.arange(len(pictures)) / 25
    uneven = rng.uniform(0, 50) + np.cumsum(rng.uniform(1 / 120, 1 / 8, len(pictures)))
    original, copy = (list(analyzer.follow(map(Frame, range(12), times, pictures))) for times in (steady, uneven))
    assert [result.time for result in copy] == uneven.tolist()
    for one, other in zip(original, copy, strict=True):
        assert one.faces.ids.tolist() == other.faces.ids.tolist() == [0]
        assert_array_equal(one.faces.values, other.faces.values)
