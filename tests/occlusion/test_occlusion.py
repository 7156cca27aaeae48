import numpy as np
import pytest
from labelled_faces import save, striped_study
from numpy.testing import assert_allclose, assert_array_equal

from mien.datasets import load_faces
from mien.errors import DataError, UsageError
from mien.faces.crops import PART_PATCHES
from mien.geometry.landmarks import LEFT_BROW, LEFT_EYE, MOUTH, PARTS, RIGHT_BROW, RIGHT_EYE
from mien.geometry.mesh import MEAN_SHAPE
from mien.geometry.similarity import Similarity
from mien.occlusion.covers import Occluder, box_cover, paint
from mien.occlusion.refit import covered_points, occlude

EYES = np.r_[RIGHT_BROW, LEFT_BROW, RIGHT_EYE, LEFT_EYE]


@pytest.fixture
def cut_outs(tmp_path):
    folder = tmp_path / "masks and hands"
    rgba = np.zeros((60, 60, 4), np.uint8)
    rgba[5:55, 18:42] = (200, 150, 120, 255)
    save(rgba, folder / "masks" / "cloth.png")
    save(rgba, folder / "masks" / "cloth_left.png")
    np.savez(folder / "hands.npz", rgba=np.stack([rgba, rgba]))
    return folder


def test_painting_blends_by_opacity_and_leaves_the_rest():
    grey = np.full((8, 8), 100, np.uint8)
    cover = box_cover(np.full((2, 3, 4), (200, 200, 200, 128), np.uint8), np.array([1.5, 2.5]), np.array([3.0, 2.0]))
    expected = grey.copy()
    expected[3:5, 2:5] = 150
    assert_array_equal(paint(grey, cover), expected)
    assert_array_equal(paint(np.dstack([grey] * 3), cover), np.dstack([expected] * 3))
    assert_array_equal(paint(grey, cover.then(Similarity(1, 50))), grey)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("kind", "hidden", "seen"),
    [("eyes", EYES, MOUTH), ("mouth", MOUTH, EYES), ("mask", MOUTH, EYES), ("hand", [62, 66], EYES)],
)
def test_a_cover_hides_its_part_however_the_face_lies(cut_outs, kind, hidden, seen, seed):
    rng = np.random.default_rng(seed)
    landmarks = Similarity(complex(*rng.normal(0, 2, 2)), complex(*rng.normal(0, 99, 2))).apply(MEAN_SHAPE)
    opacity = Occluder.named(kind, cut_outs).cover(landmarks, rng).opacity_at(landmarks)
    assert opacity[hidden].min() == 1 and opacity[seen].max() == 0


@pytest.mark.parametrize("side", [8, 16, 24])
def test_random_squares_have_their_share_of_a_48_pixel_face(side):
    rng, black = np.random.default_rng(0), np.zeros((128, 128), np.uint8)
    painted = [paint(black, Occluder.named(f"r{side}").cover(MEAN_SHAPE, rng)) > 0 for _ in range(8)]
    assert_allclose(np.sqrt(np.sum(painted, axis=(1, 2))), 2 * side, atol=1.1)
    assert len({image.tobytes() for image in painted}) == 8


def test_covered_faces_are_fitted_again_and_do_not_depend_on_the_other_rows(tmp_path, monkeypatch):
    clear, mouth = load_faces(striped_study(tmp_path, 2, 1), cropped=True), Occluder.named("mouth")
    covered = occlude(clear, mouth)
    assert np.abs(covered.picture_landmarks - clear.picture_landmarks)[:, MOUTH].mean() > 0.3
    opacity = covered_points(clear, covered.picture_landmarks, mouth)
    assert opacity[:, PARTS["mouth"]].mean() > 0.8 and opacity[:, PARTS["left_eye"]].max() == 0
    assert (occlude(clear, mouth, seed=1).faces.cut(PART_PATCHES) != covered.faces.cut(PART_PATCHES)).any()
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path / "second"))
    assert_array_equal(occlude(clear[[2]], mouth).faces.cut(PART_PATCHES)[0], covered.faces.cut(PART_PATCHES)[2])


def test_cut_outs_are_chosen_by_name(cut_outs):
    assert [rgba.shape for rgba in Occluder.named("mask", cut_outs).cut_outs] == [(50, 24, 4)]
    assert len(Occluder.named("hand-eye", cut_outs).cut_outs) == 2
    assert len(Occluder.named("mask", cut_outs / "masks").cut_outs) == 1
    with pytest.raises(DataError, match="'hand' in its file or folder name"):
        Occluder.named("hand", cut_outs / "masks")
    with pytest.raises(UsageError, match="needs --occluders"):
        Occluder.named("mask")
    with pytest.raises(UsageError, match="one of eyes, mouth"):
        Occluder.named("hat")
