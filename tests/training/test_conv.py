"""The patch networks: their 8-bit graph against PyTorch, and fine-tuning."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from labelled_faces import pulled_strangers, pulled_study
from numpy.testing import assert_array_equal

from mien.datasets import align_labels, load_faces, read_labels
from mien.faces.crops import PART_PATCHES
from mien.geometry.patches import EYES, MOUTH_HALVES, PART_SIZE, standardised
from mien.models.storage import load_model, save_model
from mien.training.methods import train_model
from mien.training.options import ActionUnitConvOptions, ExpressionConvOptions

torch = pytest.importorskip("torch")
pytest.importorskip("litert_torch")

from mien.training.conv import fine_tune  # noqa: E402
from mien.training.conv.descent import train_network  # noqa: E402
from mien.training.conv.examples import filmed, standardised_planes  # noqa: E402
from mien.training.conv.layouts import Group, Layout  # noqa: E402
from mien.training.conv.network import PLANES, PatchNetwork  # noqa: E402
from mien.training.conv.weights import bundled_network  # noqa: E402


@pytest.fixture
def strangers(tmp_path):
    (tmp_path / "new.csv").write_text(pd.DataFrame({"path": pulled_strangers(tmp_path)}).to_csv())
    return align_labels(read_labels(tmp_path / "new.csv", cropped=True)).faces


def tuned(options, folder):
    save_model(train_model(load_faces(pulled_study(folder), cropped=True), options), folder / "own.mien")
    return load_model(folder / "own.mien")


def error_in_8_bits(embedder, networks, faces):
    """Beside the size of the embeddings, for the part in which it is largest."""
    inputs, errors = torch.from_numpy(standardised_planes(faces.cut(PART_PATCHES))), []
    for part, planes, network in zip((EYES, MOUTH_HALVES), PLANES.values(), networks, strict=True):
        expected = network.cpu().eval().embedding(inputs[:, planes].flatten(0, 1)).detach().numpy()
        errors.append(
            np.linalg.norm(embedder(faces)[:, part].reshape(expected.shape) - expected) / np.linalg.norm(expected)
        )
    return max(errors)


def test_the_bundled_graph_computes_what_its_weights_do_in_pytorch(strangers):
    networks = [bundled_network(part, 1) for part in ("eye", "mouth")]
    assert error_in_8_bits(load_model().confidence.layers.embedder, networks, strangers) < 0.15


def test_brightness_and_contrast_do_not_change_the_input(strangers):
    patches = strangers.cut(PART_PATCHES)[0]
    assert np.abs(standardised(patches // 2 + 60) - standardised(patches)).mean() < 0.1


def test_filming_changes_every_patch_and_drains_the_colour_of_some(strangers):
    rng, grey = np.random.default_rng(0), strangers.cut(PART_PATCHES)[0, 2]
    copies = np.array([filmed(np.array([grey, 108 + grey // 4]), rng) for _ in range(200)])
    assert np.isfinite(copies).all() and (copies[:, 0] != grey).any(axis=(1, 2)).all()
    assert 0.05 < (copies[:, 1] == 128).all(axis=(1, 2)).mean() < 0.2


def test_a_finished_checkpoint_is_resumed_without_training_again(tmp_path):
    def batch(rng):
        return rng.random((4, 1, PART_SIZE, PART_SIZE), np.float32), np.ones((4, 1), np.float32)

    first, again, layout = PatchNetwork(PART_SIZE, 1), PatchNetwork(PART_SIZE, 1), Layout([Group("a", 1, "odds", 1)])
    options = {"steps": 2, "learning_rate": 0.1, "checkpoint": tmp_path / "checkpoint.npz"}
    train_network(first, layout, batch, **options)
    train_network(again, layout, lambda rng: pytest.fail("it trained again"), **options)
    torch.testing.assert_close(again.state_dict(), first.state_dict(), rtol=0, atol=0)


def test_fine_tuning_learns_new_classes_in_a_graph_that_computes_what_pytorch_does(strangers, tmp_path, monkeypatch):
    networks = []
    monkeypatch.setattr(
        fine_tune, "bundled_network", lambda *one: networks.append(bundled_network(*one)) or networks[-1]
    )
    monkeypatch.setattr("mien.training.heads.expression._ENOUGH_TO_CALIBRATE", 2)
    model = tuned(ExpressionConvOptions(epochs=5), tmp_path)
    # The calibration is forced here, on one person's eight faces, so it is held only to their order.
    assert (np.diff(model.read(strangers).columns()["glum"][1:]) > 0).all()
    reading = replace(model.expression, calibration=None).read(strangers, model.visibility(strangers))
    assert [reading.classes[top] for top in reading.probabilities.argmax(axis=1)] == ["glad", "glad", "glum", "glum"]
    assert error_in_8_bits(model.expression.expert.layers.embedder, networks, strangers) < 0.15
    assert not torch.equal(networks[1].body[0].conv.weight, bundled_network("mouth", 1).body[0].conv.weight)
    assert_array_equal(model.visibility(strangers), load_model().visibility(strangers))
    assert model.expression.calibration is not None


def test_fine_tuning_learns_new_units_and_grades_only_what_has_grades(strangers, tmp_path):
    columns = tuned(ActionUnitConvOptions(epochs=5), tmp_path).read(strangers).columns()
    assert (columns["AU44"] > 0.5).tolist() == [False, True, False, False]
    assert (columns["AU16"] > 0.5).tolist() == [False, False, True, True]
    assert columns["AU16_intensity"][3] > columns["AU16_intensity"][2] and np.isnan(columns["AU44_intensity"]).all()
