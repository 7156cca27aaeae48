"""The examples and the loss of the network that tells the people of a video apart."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from mien.faces.appearance import SIZE  # noqa: E402
from mien.geometry.mesh import FACE_SIZE, MEAN_SHAPE  # noqa: E402
from recipes import likeness  # noqa: E402


def test_a_batch_holds_two_different_copies_of_each_face(monkeypatch):
    monkeypatch.setattr(likeness, "_PAIRS", 3)
    rng, count = np.random.default_rng(0), 30
    landmarks = np.column_stack([MEAN_SHAPE * 72 / FACE_SIZE, np.zeros(68)]).astype(np.float32)
    pixels, cover = rng.integers(0, 256, (count, 72, 72, 3), np.uint8), np.full((32, 32, 4), 255, np.uint8)
    stock = likeness.Stock(pixels, np.array([landmarks] * count), rng.random((count, 6)), np.zeros(count), [cover])
    rows, real = [], likeness.Stock._altered
    monkeypatch.setattr(likeness.Stock, "_altered", lambda self, row, rng: rows.append(row) or real(self, row, rng))
    for _ in range(10):
        rows.clear()
        inputs, twins = stock.batch(rng)
        assert inputs.shape == (6, 3, SIZE, SIZE) and np.isfinite(inputs).all()
        assert len(set(rows)) == 3 and np.array(rows)[twins].tolist() == rows
        assert all((inputs[own] != inputs[twin]).any() for own, twin in enumerate(twins))


def test_the_loss_is_nil_for_twins_that_are_alike_and_said_to_be_clear():
    outputs = torch.tensor([[1.0, 0, 20], [0, 1, 20]] * 2)
    assert likeness.Pairing().loss(outputs, torch.tensor([2, 3, 0, 1])) < 1e-4
    assert likeness.Pairing().loss(outputs, torch.tensor([1, 0, 3, 2])) > 10
