import cv2
import numpy as np
import pytest
from matplotlib.path import Path
from numpy.testing import assert_allclose, assert_array_equal
from skimage.feature import local_binary_pattern

from mien.geometry.landmarks import MOUTH
from mien.geometry.mesh import MEAN_POINTS, MEAN_SHAPE, TRIANGLES
from mien.geometry.regions import REGION_MIRROR, REGION_OF_TRIANGLE, REGIONS, STABLE_POINTS
from mien.geometry.similarity import Similarity
from mien.models.face_mesh.crop import faces_from_images
from mien.papers.features.lbp import BIN_MIRROR, region_histograms, register, root_shares, uniform_patterns


def noise(seed=0):
    return np.random.default_rng(seed).integers(0, 256, (128, 128), np.uint8)


def face(image, landmarks):
    return faces_from_images(image[None], np.float32(landmarks)[None])


def jittered(seed):
    return MEAN_SHAPE + np.random.default_rng(seed).normal(0, 0.2, (68, 2))


@pytest.mark.parametrize("radius", [1, 2, 3])
def test_patterns_are_scikit_images(radius):
    inner = np.s_[radius:-radius, radius:-radius]  # scikit-image pads with black
    expected = local_binary_pattern(noise(), 8, radius, "nri_uniform")
    assert_array_equal(uniform_patterns(noise(), radius)[inner], expected[inner])


def test_patterns_of_a_photo_are_scikit_images_but_for_rounded_ties(astronaut):
    grey = cv2.cvtColor(astronaut[60:190, 160:290], cv2.COLOR_RGB2GRAY)
    assert (uniform_patterns(grey) == local_binary_pattern(grey, 8, 2, "nri_uniform"))[2:-2, 2:-2].mean() > 0.99


def test_a_flat_patch_has_one_pattern_at_any_brightness():
    assert {int(code) for level in range(256) for code in uniform_patterns(np.full((5, 5), level, np.uint8)).flat} == {
        57
    }


def test_histograms_match_a_slow_count():
    landmarks = np.float32(jittered(1))
    image, points = register(noise(), landmarks)
    bins, pixels = uniform_patterns(image).ravel(), np.indices((128, 128))[::-1].reshape(2, -1).T
    expected = np.zeros((27, 59), int)
    for corners, region in zip(points[TRIANGLES], REGION_OF_TRIANGLE, strict=True):
        expected[region] += np.bincount(bins[Path(corners).contains_points(pixels)], minlength=59)
    assert_array_equal(region_histograms(face(noise(), landmarks))[0], expected)


@pytest.mark.parametrize("seed", range(3))
def test_a_mirror_exchanges_regions_and_bins(seed):
    faces = face(noise(seed), jittered(seed))
    counts = region_histograms(faces)[0].astype(int)
    assert np.abs(region_histograms(faces.mirrored())[0] - counts[REGION_MIRROR][:, BIN_MIRROR]).sum() < 20


def test_registration_undoes_a_turn_and_ignores_the_mouth():
    shape = MEAN_SHAPE.copy()
    shape[MOUTH] += (3, 12)
    _, points = register(noise(), Similarity(1.1 + 0.1j, 2 - 9j).apply(shape))
    assert_allclose(points[STABLE_POINTS], MEAN_POINTS[STABLE_POINTS], atol=1e-3)


def test_a_shut_mouth_has_an_empty_opening():
    shape = MEAN_SHAPE.copy()
    shape[[67, 66, 65]] = shape[[61, 62, 63]]
    lengths = np.linalg.norm(root_shares(region_histograms(face(noise(), shape)))[0], axis=1)
    assert_allclose(lengths, [name != "mouth opening" for name in REGIONS], atol=1e-5)


def test_landmarks_far_outside_the_face_count_only_its_pixels():
    shape = MEAN_SHAPE.copy()
    shape[[48, 54, 17]] = (-900, 900), (900, 900), (-900, -900)
    assert region_histograms(face(noise(), shape))[0].sum(axis=1).max() <= 128 * 128
