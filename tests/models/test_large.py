"""The bundled `large` model: its own action units, and all else from `default`."""

import numpy as np
import pytest
from media_files import head
from pytest import approx

from mien import Analyzer
from mien.facs import LOWER_FACE_UNITS
from mien.models.half_faces import HALVES, standardised_colour


@pytest.fixture(scope="module")
def large():
    return Analyzer("large")


def test_it_has_defaults_columns_and_differs_only_in_its_action_units(large):
    own, default = large(head(0)), Analyzer()(head(0))
    assert own.schema.columns == default.schema.columns
    differing = [name for name in own.schema.columns if not np.array_equal(own[name], default[name], equal_nan=True)]
    assert "AU12_intensity" in differing
    assert all(name.startswith("AU") and "confidence" not in name and name[:4] != "AU43" for name in differing)


def test_it_reads_a_broad_smile_in_colour_and_in_grey(large):
    in_colour, in_grey = (
        large(picture)["AU12_intensity"][0] for picture in (head(0), head(0).mean(axis=2).astype("u1"))
    )
    assert in_grey == approx(in_colour, abs=0.5)
    assert min(in_colour, in_grey) > 2.5 > 1.5 > large(head(1))["AU12_intensity"][0]


def test_a_covered_mouth_is_empty_and_leaves_the_upper_units_alone(large):
    clear, covered = large(head(0)), head(0).copy()
    covered[int(clear.landmarks[0, 33, 1]) + 2 :] = 170, 200, 220
    masked, upper = large(covered), [unit for unit in clear.units if unit not in LOWER_FACE_UNITS]
    assert np.isnan(masked.columns(["AU12", "AU25", "AU17_intensity"])).all()
    assert masked.columns(upper) == approx(clear.columns(upper), abs=0.15)


def test_the_upper_half_ends_above_the_lips(large):
    for person in 0, 1:
        landmarks = large(head(person)).landmarks.astype(float) @ [1, 1j]
        centre, _, down = HALVES["upper"].place(landmarks)[0, 0]
        assert ((landmarks[0, 48:] - centre) / down).real.min() > 0.5


def test_a_half_is_taken_without_its_brightness_and_colour_cast():
    pixels = np.random.default_rng(0).integers(40, 160, (2, 80, 128, 3))
    np.testing.assert_allclose(
        standardised_colour(pixels + np.array([60, 0, -30])), standardised_colour(pixels), atol=1e-3
    )


def test_a_picture_with_no_face_gives_no_row(large):
    assert len(large(np.zeros((64, 64, 3), np.uint8))) == 0
