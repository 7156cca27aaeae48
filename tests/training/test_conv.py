"""The convolutional expert: its 8-bit program against PyTorch, and fine-tuning."""

import numpy as np
import pytest
from media_files import head
from mien.faces.finder import FaceFinder
from mien.models.conv import network_input
from numpy.testing import assert_allclose, assert_array_equal

from mien.faces.aligned import AlignedFaces, align
from mien.media.picture import ArrayPicture
from mien.models.storage import load_model, save_model

torch = pytest.importorskip("torch")

from mien.training.conv import loop  # noqa: E402
from mien.training.conv.examples import Examples, Labels  # noqa: E402
from mien.training.conv.fine_tune import fine_tune_action_units, fine_tune_expression  # noqa: E402
from mien.training.conv.network import ExpertNetwork, Layer  # noqa: E402
from mien.training.conv.pastes import Paster  # noqa: E402


@pytest.fixture(scope="module")
def faces():
    finder, pictures = FaceFinder(), [ArrayPicture(head(person)) for person in (0, 1)]
    return AlignedFaces.concatenate([align(picture, finder.main_face(picture).landmarks) for picture in pictures])


def inputs_of(faces):
    return torch.from_numpy(np.stack([network_input(image) for image in faces.images]))


def tiny_network():
    torch.manual_seed(0)
    body = [
        Layer((4, 8, 3), 0, zoom=0.5),
        Layer((8, 8, 3), 1, stride=2),
        Layer((8, 8, 3), 2, stride=2, relu=False, zoom=2),
        Layer((8, 8, 1), 2, skip=3),
    ]
    return ExpertNetwork(body, ("a", "b"), ("AU12",))


def test_the_8_bit_program_computes_what_pytorch_does(faces):
    network = tiny_network()
    for _ in range(30):  # moves the batch statistics, so that folding them in is tested
        network(inputs_of(faces))
    expert = network.to_expert(inputs_of(faces))
    with torch.no_grad():
        expected = network(inputs_of(faces))
    assert_allclose(expert.point_confidence(faces), expected.visibility.sigmoid(), atol=0.02)
    assert_allclose(expert.local_predictions(faces).leps, expected.leps.softmax(2), atol=0.02)
    assert_allclose(expert.side_log_odds(faces), expected.sides, atol=0.05)


def test_the_bundled_network_opens_in_pytorch_with_its_outputs_in_any_order(faces):
    expert = load_model().confidence
    with torch.no_grad():
        sides = ExpertNetwork.from_expert(expert, (), expert.units[::-1])(inputs_of(faces)).sides
    assert_allclose(sides.flip(1), expert.side_log_odds(faces), atol=0.6)


def test_brightness_and_contrast_do_not_change_the_input(faces):
    image = faces.images[0]
    assert np.abs(network_input(image // 2 + 60) - network_input(image).astype(int)).mean() < 2


def test_a_side_label_follows_its_side_through_mirroring_and_joining(faces):
    images = np.zeros_like(faces.images)
    images[:, :, :64] = 200  # the subject's right is bright
    labels = Labels.unknown(faces, 0, 1)
    labels.present[:] = (1, 0)
    examples = Examples(AlignedFaces(images, faces.landmarks, faces.in_view), labels, ["AU12"], np.ones(2), Paster())
    batch = examples.batch(100, np.random.default_rng(0))
    is_right_brighter = batch.inputs[:, 25:, :20].mean(axis=(1, 2, 3)) > batch.inputs[:, 25:, 20:].mean(axis=(1, 2, 3))
    right, left = batch.labels.present[:, 0].T
    is_plain = (right + left == 1) & (batch.labels.visible == 1).all(axis=1)
    assert 10 < is_right_brighter[is_plain].sum() < is_plain.sum() - 10
    assert_array_equal(is_right_brighter[is_plain], right[is_plain] == 1)


def test_a_finished_checkpoint_is_resumed_without_training_again(faces, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "BATCH_SIZE", 4)
    examples = Examples(faces, Labels.unknown(faces, 2, 1), ["AU12"], np.ones(2), Paster())
    options = {"steps": 3, "seed": 0, "checkpoint": tmp_path / "checkpoint.npz"}
    first = loop.train(tiny_network(), examples, learning_rate=0.1, **options)
    again = loop.train(tiny_network(), examples, learning_rate=0, **options)
    assert_array_equal(again.layers[0].weights, first.layers[0].weights)


def test_fine_tuning_learns_new_classes_and_is_stored_whole(faces, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "BATCH_SIZE", 8)
    model = fine_tune_expression(faces, np.array(["warm", "stern"]), np.array(["x", "y"]), epochs=12, seed=0)
    save_model(model, tmp_path / "m.mien")
    reading = load_model(tmp_path / "m.mien").read(faces).expression
    assert [reading.classes[top] for top in reading.probabilities.argmax(axis=1)] == ["warm", "stern"]


def test_fine_tuning_learns_a_new_unit_and_grades_only_what_has_grades(faces, monkeypatch):
    monkeypatch.setattr(loop, "BATCH_SIZE", 8)
    labels, intensity = np.array([[1.0, 0], [0, 1]]), np.array([[4, np.nan], [0, np.nan]])
    model = fine_tune_action_units(faces, labels, ("AU12", "AU24"), intensity=intensity, epochs=12, seed=0)
    reading = model.read(faces).action_units
    assert reading.probability.argmax(axis=0).tolist() == [0, 1]
    assert np.isnan(reading.intensity).tolist() == [[False, True]] * 2
