import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mien.geometry.landmarks import POINTS, eye_distance
from mien.geometry.mesh import MEAN_SHAPE
from mien.models.face_mesh.crop import faces_from_images, mesh_images, mesh_landmarks
from mien.papers.features.channels import GRADIENT_UNIT, N_CHANNELS, empty_channels, integrate, point_descriptors
from mien.papers.features.templates import FeaturePool
from mien.papers.forest.sampling import random_masks


def faces_of(images, seed=0):
    landmarks = MEAN_SHAPE + np.random.default_rng(seed).normal(0, 1, (len(images), 68, 2))
    return faces_from_images(np.uint8(images), np.float32(landmarks))


def ramp(eighth):
    """Brighter towards that many eighths of a turn, by whole grey levels."""
    y, x = np.mgrid[-64:64, -64:64]
    across, down = np.rint([np.cos(eighth * np.pi / 4), np.sin(eighth * np.pi / 4)])
    return (128 + across * x + down * y).clip(0, 255).astype(np.uint8), np.hypot(across, down)


@pytest.fixture(scope="module")
def drawn():
    rng = np.random.default_rng(0)
    faces, masks = faces_of(rng.integers(256, size=(6, 128, 128))), random_masks(20, 0.1, rng)
    return FeaturePool.draw(masks, faces, rng), faces, masks


@pytest.mark.parametrize("eighth", range(8))
def test_a_ramp_fills_its_own_orientation(eighth):
    (image, slope), channels = ramp(eighth), empty_channels()
    integrate(image, channels)
    sums = channels.reshape(129, 129, 8)
    mean = (sums[80, 80] - sums[80, 50] - sums[50, 80] + sums[50, 50]) / 30**2
    assert_allclose(mean, np.eye(8)[eighth] * slope * GRADIENT_UNIT, rtol=0.02)


def test_distances_and_angles_agree_with_a_slow_reference(drawn):
    pool, faces, _ = drawn
    points = mesh_landmarks(faces)[0, POINTS] @ [1, 1j]
    distances = [abs(a - b) / eye_distance(mesh_landmarks(faces))[0] for a, b in itertools.combinations(points, 2)]
    angles = [np.angle((c - b) / (a - b)) for a, b, c in points[pool.corners]]
    expected = np.r_[distances, np.c_[np.cos(angles), np.sin(angles)].ravel()]
    assert_allclose(pool.measure(faces)[0, : len(expected)], expected, atol=1e-3)


def test_a_windows_histogram_is_the_share_of_each_orientation(drawn):
    pool = drawn[0]
    windows = pool.measure(faces_of([ramp(2)[0]]))[0, -N_CHANNELS * len(pool.triangles) :].reshape(-1, N_CHANNELS)
    # A slope of 1 beside the 0.25 that counts as flat.
    assert_allclose(np.median(windows[:, 1:], axis=0), 0.8 * np.eye(8)[2], atol=0.01)


def test_every_feature_of_a_mask_lies_on_it(drawn):
    pool, _, masks = drawn
    for mask in masks:
        kinds = pool.within(mask)
        assert all(map(len, kinds)) and pool.places(np.concatenate(kinds))[:, mask].any(axis=1).all()


def test_bytes_keep_the_order_of_the_faces(drawn):
    pool, faces, _ = drawn
    ranked = np.take_along_axis(pool.values(faces), pool.measure(faces).argsort(axis=0, kind="stable"), axis=0)
    assert (np.diff(ranked.astype(int), axis=0) >= 0).all()


def test_descriptors_ignore_brightness(drawn):
    images = mesh_images(drawn[1]) // 2
    assert_allclose(point_descriptors(faces_of(images + 60), 0.5), point_descriptors(faces_of(images), 0.5))


def test_wild_landmarks_read_nothing_outside_the_face(drawn):
    pool, faces, _ = drawn
    wild = faces_from_images(mesh_images(faces), mesh_landmarks(faces) * np.float32(1e6))
    assert np.isfinite(point_descriptors(wild, 0.5)).all()
    assert pool.values(wild).shape == (6, len(pool))
