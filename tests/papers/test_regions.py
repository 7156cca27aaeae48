from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from mien.arrays import sigmoid
from mien.errors import DataError, UsageError
from mien.faces.aligned import AlignedFaces
from mien.geometry.mesh import MEAN_POINTS, MEAN_SHAPE, TRIANGLE_CENTRES
from mien.geometry.regions import REGION_MIRROR, REGIONS
from mien.models import storage
from mien.models.face_mesh.crop import faces_from_images
from mien.models.model import Model
from mien.papers.features.lbp import region_histograms, root_shares
from mien.papers.training.regions import PENALTIES, Architecture, Examples, SquaredError, train_region_head

UNITS = ("AU01", "AU12")
# Where each unit draws stripes on the subject's right: the brow, and the cheek by the mouth.
PATCHES = np.s_[22:36, 36:54], np.s_[60:86, 34:50]
KINDS = [("region-net", False), ("region-net", True), ("dense-net", False), ("region-vote", False)]


def striped(right, left, seed):
    rng = np.random.default_rng(seed)
    images = rng.integers(80, 160, (len(right), 128, 128), np.uint8)
    stripes = np.broadcast_to(np.uint8(np.arange(128)[:, None] // 2 % 2 * 70), (128, 128))
    for side, states in ((images, right), (images[:, :, ::-1], left)):
        for unit, patch in enumerate(PATCHES):
            side[(states[:, unit] == 1, *patch)] += stripes[patch]
    landmarks = np.float32(MEAN_SHAPE + rng.normal(0, 0.2, (len(images), 68, 2)))
    return faces_from_images(images, landmarks)


def sample(n, seed):
    labels = (np.random.default_rng(seed).random((n, 2)) < [0.2, 0.5]).astype(float)
    return striped(labels, labels, seed), labels


def trained(method="region-net", tied=False, **options):
    faces, labels = sample(150, 0)
    return train_region_head(faces, labels, UNITS, np.arange(150) // 3, method=method, tied=tied, **options)


@dataclass(frozen=True)
class HiddenLeft:
    def point_confidence(self, faces):
        return np.tile(np.float32(MEAN_POINTS[:, 0] < 70), (len(faces), 1))


@pytest.mark.parametrize(("method", "tied"), KINDS)
def test_each_method_learns_calibrated_local_units(method, tied):
    head, (faces, labels) = trained(method, tied), sample(100, 1)
    probability = head.score(faces).probability
    assert roc_auc_score(labels, probability) > 0.98
    assert_allclose(probability.mean(axis=0), labels.mean(axis=0), atol=0.06)
    assert_allclose(head.relevance.sum(axis=1), 1, atol=1e-5)
    upper_share = head.relevance[:, TRIANGLE_CENTRES[:, 1] < 45].sum(axis=1)
    assert upper_share[0] > 0.75 > 0.25 > upper_share[1]
    assert "inner brow" in REGIONS[head.importance[0].argmax()]
    assert head.score(faces[:0]).probability.shape == (0, 2)


@pytest.mark.parametrize(("method", "tied"), KINDS)
def test_the_gradient_is_the_slope_of_the_loss(method, tied):
    faces, labels = sample(30, 2)
    loss = SquaredError(
        Examples(region_histograms(faces), labels[:, 0] == 1, np.arange(30)), Architecture(method, tied)
    )
    rng = np.random.default_rng(0)
    point, direction = (loss.start(rng).astype(float) * 3 for _ in range(2))
    direction[-55:] += 0.1  # the biases, which start at zero
    slope = (loss(point + 1e-5 * direction)[0] - loss(point - 1e-5 * direction)[0]) / 2e-5
    assert loss(point)[1] @ direction == pytest.approx(slope, rel=1e-5)


@pytest.mark.parametrize("method", ["region-net", "dense-net"])
def test_the_stored_network_has_the_loss_that_was_minimised(method):
    faces, labels = sample(30, 2)
    examples = Examples(region_histograms(faces), labels[:, 0] == 1, np.arange(30))
    loss = SquaredError(examples, Architecture(method))
    vector = loss.start(np.random.default_rng(0)) * 5
    errors = sigmoid(loss.network(vector).logits(root_shares(examples.counts)))[:, 0] - examples.present
    expected = (examples.weights @ errors**2 + loss.penalty * vector[:-1] @ vector[:-1]) / 2
    assert loss(vector)[0] == pytest.approx(expected, rel=1e-4)
    assert examples.weights[examples.present].sum() == pytest.approx(examples.weights[~examples.present].sum())


def test_a_tied_network_finds_a_unit_on_either_side():
    tied, untied = trained(tied=True), trained()
    on, off = np.ones((20, 2)), np.zeros((20, 2))
    assert_allclose(tied.layers.output, tied.layers.output[REGION_MIRROR], atol=1e-5)
    for side, faces in enumerate([striped(on, off, 3), striped(off, on, 3)]):
        probability, sides, _ = tied.score(faces)
        assert (sides[..., side] > sides[..., 1 - side]).all()
        assert probability.mean() > 0.85 > 0.65 > untied.score(faces).probability.mean()
        assert_allclose(tied.score(faces.mirrored()).sides, sides[..., ::-1], atol=0.02)


def test_a_tied_network_does_not_read_a_hidden_side():
    on, off = np.ones((10, 2)), np.zeros((10, 2))
    model = Model(HiddenLeft(), action_units=trained(tied=True))
    assert model.read(striped(off, on, 3)).action_units.probability.mean() < 0.2
    assert model.read(striped(on, off, 3)).action_units.probability.mean() > 0.8


def test_blank_and_borderline_labels_teach_nothing():
    faces, labels = sample(150, 0)
    extra = striped(np.ones((40, 2)), np.ones((40, 2)), 5)
    unknown = np.tile([[np.nan, 0.5], [0.5, np.nan]], (20, 1))
    head = train_region_head(
        AlignedFaces.concatenate([faces, extra]), np.r_[labels, unknown], UNITS, np.arange(190) // 3
    )
    assert_array_equal(head.layers.weights, trained().layers.weights)


def test_the_seed_alone_decides_the_weights():
    assert_array_equal(trained(jobs=1).layers.weights, trained(jobs=2).layers.weights)
    assert (trained(seed=1).layers.weights != trained().layers.weights).any()


@pytest.mark.parametrize("method", PENALTIES)
@pytest.mark.parametrize("subjects", ["aaaaaa", "aabbcc", "abcdef"])
def test_one_positive_or_one_subject_is_enough(method, subjects):
    labels = np.float64([[1, 1], [0, 1], [0, 0], [0, 0], [0, 0], [0, 0]])
    faces = striped(labels, labels, 0)
    head = train_region_head(faces, labels, UNITS, np.array(list(subjects), object), method=method)
    assert roc_auc_score(labels, head.score(faces).probability) == 1


def test_what_cannot_be_trained_is_refused():
    with pytest.raises(DataError, match="AU12 needs faces with it"):
        train_region_head(sample(2, 0)[0], np.float64([[0, 0], [1, np.nan]]), UNITS, np.arange(2))
    with pytest.raises(UsageError, match="--tied goes with"):
        trained("dense-net", tied=True)


@pytest.mark.parametrize(("method", "tied"), KINDS)
def test_a_saved_head_gives_the_same_scores(method, tied, tmp_path):
    head, faces = trained(method, tied), sample(5, 1)[0]
    storage.save_model(Model(None, action_units=head), tmp_path / "units.mien")
    loaded = storage.load_model(tmp_path / "units.mien").action_units
    assert_array_equal(loaded.score(faces).probability, head.score(faces).probability)
    with pytest.raises(ValueError, match="weights must be"):
        replace(head, units=("AU01",))
