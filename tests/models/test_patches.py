"""What may and may not pass between `default`'s patches."""

import numpy as np
import pytest
from media_files import head
from numpy.testing import assert_allclose, assert_array_equal

from mien.faces.crops import PART_PATCHES
from mien.geometry.landmarks import POINTS
from mien.geometry.patches import PATCH_LANDMARKS
from mien.media.picture import ArrayPicture
from mien.models.action_units import drawn_together
from mien.models.patch_fusion import gaze_misses
from mien.models.storage import load_model
from mien.pipeline.finding import FaceFinder

RIGHT_EYE, LEFT_EYE, RIGHT_LIPS, LEFT_LIPS = range(4)
EYE_UNITS = ("AU01", "AU02", "AU04", "AU05", "AU06", "AU07", "AU43")


def readings(patch, seen):
    """Of a face, and of the same with this patch taken from another."""
    one, other = (FaceFinder(load_model()).find(ArrayPicture(head(number)))[0].faces for number in (0, 1))
    patches = one.cut(PART_PATCHES).copy()
    planes = [patch, patch + 2] if patch >= RIGHT_LIPS else [patch]  # the lips have a plane of redness too
    patches[:, planes] = other.cut(PART_PATCHES)[:, planes]
    return [load_model().read(faces, seen[None]).columns() for faces in (one, one.with_crop(PART_PATCHES, patches))]


@pytest.mark.parametrize("patch", [LEFT_EYE, RIGHT_LIPS, LEFT_LIPS])
def test_no_other_patch_reaches_an_eyes_units(patch):
    before, after = readings(patch, np.ones(len(POINTS)))
    for name in (f"{unit}{role}_right" for unit in EYE_UNITS for role in ("", "_intensity")):
        assert before[name] == after[name]
    assert before["happiness"] != after["happiness"]


@pytest.mark.parametrize("patch", [LEFT_EYE, LEFT_LIPS])
def test_a_hidden_patch_reaches_no_joined_unit(patch):
    unit = "AU09" if patch == LEFT_EYE else "AU15_right"
    before, after = readings(patch, np.ones(len(POINTS)))
    assert before[unit] != after[unit]
    own = np.setdiff1d(PATCH_LANDMARKS[patch], PATCH_LANDMARKS[patch - 1])
    before, after = readings(patch, 1.0 - np.isin(POINTS, own))
    assert before[unit] == after[unit]


def test_a_small_gap_between_halves_is_narrowed_and_a_plain_one_is_kept():
    assert_allclose(drawn_together(np.array([[1.5, 0.5], [-8, 4]])), [[1.1, 0.9], [-8, 4]], atol=0.001)


def test_drawing_halves_together_keeps_their_mean_and_their_order():
    logits = np.random.default_rng(0).normal(0, 4, (1000, 2))
    drawn = drawn_together(logits)
    assert_allclose(drawn.mean(axis=1), logits.mean(axis=1))
    assert_array_equal(np.argsort(np.diff(drawn)[:, 0]), np.argsort(np.diff(logits)[:, 0]))
    assert_array_equal(drawn.argmax(axis=1), logits.argmax(axis=1))


def test_a_gaze_that_misses_the_camera_counts_alike_to_either_side_and_less_from_a_turned_head():
    gaze = np.array([[10.0, -5], [-10, 5], [10, -5], [-10, -5]])
    head_angles = np.array([[0.0, 0], [0, 30], [15, 0], [-15, 0]])
    assert_allclose(gaze_misses(gaze, head_angles), [[10, 5], [10, 5], [8, 4], [8, 4]])
    assert_allclose(*gaze_misses(gaze[:2], np.array([[45.0, 0], [-80, 0]])))
