import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mien
from mien.geometry.landmarks import LEFT_EYE, RIGHT_EYE
from mien.models.face_mesh.crop import mesh_images
from recipes import raster
from recipes.heads import MIDLINE_UNITS, RIVALS, UNITS, Heads, random_strength, rendered_faces, strength_of, with_doubts


@pytest.fixture(scope="module")
def heads(data):
    return Heads(data)


def test_the_nearer_triangle_is_drawn_whichever_comes_first():
    screen = np.float32([[0, 0, 1], [4, 0, 1], [0, 4, 1], [0, 0, 0], [20, 0, 0], [0, 20, 0]])
    tints, white = np.float32([[1, 0, 0]] * 3 + [[0, 1, 0]] * 3), np.full((2, 2, 4), 255, np.uint8)
    for triangles in ([[0, 1, 2], [3, 4, 5]], [[3, 4, 5], [0, 1, 2]]):
        canvas = raster.new_canvas(6)
        raster.draw(canvas, screen, screen, tints, np.int32(triangles), np.zeros((2, 3, 2), np.float32), white, False)
        assert_array_equal(canvas[..., 0] > 0.5, np.indices((6, 6)).sum(axis=0) <= 4)


def test_random_faces_have_up_to_three_units_that_go_together():
    rng = np.random.default_rng(0)
    strengths = np.array([random_strength(rng) for _ in range(500)])
    active, one_sided = strengths.any(axis=2), strengths[..., 0] != strengths[..., 1]
    assert set(active.sum(axis=1)) == {0, 1, 2, 3}
    assert all(active[:, np.isin(UNITS, list(rivals))].sum(axis=1).max() == 1 for rivals in RIVALS)
    midline = np.isin(UNITS, MIDLINE_UNITS)
    assert not one_sided[:, midline].any()
    assert one_sided.sum() / active[:, ~midline].sum() == pytest.approx(0.4, abs=0.06)


def test_doubt_falls_on_the_side_of_its_cause():
    labels = dict(zip(UNITS, with_doubts(strength_of(AU43=(1, 0), AU26=0.3)), strict=True))
    assert_array_equal([labels[unit] for unit in ("AU07", "AU25", "AU43")], [[np.nan, 0], [np.nan, np.nan], [1, 0]])


@pytest.mark.shared
@pytest.mark.parametrize("unit", [unit for unit in UNITS if unit not in MIDLINE_UNITS])
def test_a_unit_on_the_right_changes_the_pictures_left(heads, unit):
    rest, moved = (heads.render(strength_of(**{unit: (right, 0)}), 3, frontal=True).astype(int) for right in (0, 1))
    changed = np.abs(moved - rest).max(axis=2) > 12
    assert changed[:, :128].sum() > max(30, 2 * changed[:, 128:].sum())


@pytest.mark.shared
def test_a_wink_closes_the_landmarks_of_that_eye(heads):
    landmarks = mien.Analyzer()(heads.render(strength_of(AU43=(0, 1)), 3, frontal=True)).landmarks[0]
    assert 2 * np.ptp(landmarks[LEFT_EYE, 1]) < np.ptp(landmarks[RIGHT_EYE, 1])


@pytest.mark.shared
def test_a_seed_fixes_the_faces(data):
    (faces, strength), (again, _) = rendered_faces(data, 3, 7), rendered_faces(data, 3, 7)
    assert strength.shape == (3, 17, 2)
    assert_array_equal(mesh_images(faces), mesh_images(again))
