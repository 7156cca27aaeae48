import numpy as np
import pytest
from labelled_faces import striped_study
from numpy.testing import assert_allclose
from scipy.special import expit

from mien.datasets import load_faces
from mien.geometry.landmarks import PARTS
from mien.models.face_mesh.crop import faces_from_images, mesh_images, mesh_landmarks
from mien.models.fusion import part_confidence
from mien.papers.features.channels import point_descriptors
from mien.papers.models.autoencoder import TiedLayer
from mien.papers.training.autoencoder import train_autoencoder
from mien.papers.training.denoising import LayerFit
from mien.training.options import AutoencoderOptions


@pytest.mark.parametrize("n_hidden", [1, 4, 7])
def test_the_8_bit_layer_agrees_with_matrix_products(n_hidden):
    rng = np.random.default_rng(n_hidden)
    weights, hidden_bias, visible_bias = (
        rng.normal(0, 0.3, shape) for shape in ((2, n_hidden, 9), (2, n_hidden), (2, 9))
    )
    layer, visible = TiedLayer.rounded(weights, hidden_bias, visible_bias), rng.normal(size=(3, 2, 9))
    hidden = expit(np.einsum("nkv,khv->nkh", visible, weights) + hidden_bias)
    assert_allclose(layer.encode(visible), hidden, atol=0.01)
    assert_allclose(layer.decode(hidden), np.einsum("nkh,khv->nkv", hidden, weights) + visible_bias, atol=0.01)


def test_the_gradient_agrees_with_finite_differences():
    rng = np.random.default_rng(0)
    sample = rng.normal(size=(5, 2, 4))
    fit, clean, kept = (
        LayerFit(sample, 3, AutoencoderOptions(), rng),
        sample.swapaxes(0, 1),
        rng.random((2, 5, 4)) < 0.7,
    )
    fit.parameters = weights, hidden_bias, visible_bias = [np.float64(values) for values in fit.parameters]

    def loss():
        codes = expit((clean - sample.mean(axis=0)[:, None]) * kept @ weights.mT + hidden_bias) - 0.5
        return ((codes @ weights + visible_bias - clean) ** 2).sum() / 10

    for values, gradient in zip(fit.parameters, fit.gradients(clean, kept), strict=True):
        for index in np.ndindex(values.shape):
            before = loss()
            values[index] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[index], abs=1e-4)


def test_confidence_falls_where_a_face_is_covered_and_nowhere_else(tmp_path):
    data = load_faces(striped_study(tmp_path, 12, 2), cropped=True)
    plain = data[data.table.expression == "plain"]
    autoencoder = train_autoencoder(
        plain[2:], AutoencoderOptions(autoencoder_examples=1500, point_units=16, part_units=8)
    )
    clear = plain[:2].faces
    covered = faces_from_images(mesh_images(clear), mesh_landmarks(clear))
    mesh_images(covered)[:, 78:, 30:98] = np.random.default_rng(0).integers(256, size=(50, 68))
    assert (part_confidence(autoencoder.point_confidence(clear)) > 0.5).all()
    seen = dict(zip(PARTS, part_confidence(autoencoder.point_confidence(covered)).T > 0.5, strict=True))
    assert not seen["mouth"].any() and seen["left_eye"].all() and seen["right_eye"].all()

    described = point_descriptors(covered, autoencoder.window)
    restored = autoencoder.reconstruct(described)
    missed, *lengths = (np.linalg.norm(values, axis=2) for values in (described - restored, described, restored))
    assert_allclose(autoencoder.raw_confidence(covered), 1 - missed**2 / sum(lengths) ** 2, atol=1e-5)
