"""A made-up model with a colour input of its own, and no other stage, works wherever a model is taken."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from labelled_faces import own_cache, save, write  # noqa: F401
from media_files import head, write_video
from numpy.testing import assert_allclose, assert_array_equal

import mien
from mien.datasets import load_faces
from mien.errors import ModelError
from mien.evaluation.evaluate import evaluate_model
from mien.evaluation.predictions import ROW, predict
from mien.faces.crops import AffineCrop
from mien.geometry.patches import face_unit
from mien.models import storage
from mien.models.action_units import N_GRADES, GradedUnitHead
from mien.models.face_mesh.network import Mesh
from mien.models.model import ExpressionHead, Model
from mien.models.patch_experts import PatchExpert


@dataclass(frozen=True)
class Forehead(AffineCrop):
    """One wide rectangle above the brows."""

    def place(self, landmarks):
        unit = face_unit(landmarks)
        return np.stack([landmarks[:, 27] - 0.45j * unit, 0.8 * unit, 0.15j * unit], axis=-1)[:, None]


@dataclass(frozen=True, eq=False)
class GreenPaint(GradedUnitHead):
    """AU02 is "present" on the side on which the forehead is painted green."""

    units = sided_units = graded_units = ("AU02",)
    n_upper_units = 1

    def logits(self, faces):
        pixels = faces.cut(Forehead((32, 6), colour=True)).astype(np.float32)
        greenness = (pixels[..., 1] - pixels[..., 0]).reshape(len(faces), 6, 2, 16).mean(axis=(1, 3))
        return np.repeat(greenness[..., None, None] / 10, N_GRADES, axis=3)


MODEL = Model(action_units=GreenPaint())


def painted():
    """Green on the subject's right, which is the picture's left."""
    pixels = head(0).copy()
    pixels[52:72, 75:108] = (60, 190, 60)
    return pixels


@pytest.fixture
def bundled(tmp_path, monkeypatch):
    """All that it takes to bundle a model: a file, and a line in `STAGES`."""
    storage.save_model(MODEL, tmp_path / "paint.mien")
    monkeypatch.setitem(storage.BUNDLED, "paint", tmp_path / "paint.mien")
    monkeypatch.setitem(storage.STAGES, "GreenPaint", __name__)
    usual = storage.resolve_name  # a test's module cannot be imported by its name
    monkeypatch.setattr(storage, "resolve_name", lambda name: GreenPaint if "GreenPaint" in name else usual(name))
    return "paint"


def test_it_gives_its_own_unit_and_borrows_all_else():
    own, default = mien.Analyzer(MODEL)(painted()), mien.Analyzer()(painted())
    assert own["AU02_right"] > 0.9 > 0.1 > own["AU02_left"]
    assert own.schema.columns == default.schema.columns
    others = [name for name in default.schema.columns if not name.startswith("AU02")]
    assert_array_equal(own.columns(others), default.columns(others))


def test_its_unit_is_hidden_by_the_lenders_visibility():
    pixels = painted()
    pixels[72:105, 65:155] = (70, 120, 190)
    assert np.isnan(mien.Analyzer(MODEL)(pixels)["AU02"]).tolist() == [True]
    assert mien.Analyzer(MODEL, keep_hidden=True)(pixels)["AU02_confidence"] < 0.5


def test_it_reads_a_mirrored_video_by_its_name(bundled, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [painted()[:, ::-1]] * 3)
    table = next(mien.Analyzer(bundled, mirrored=True).stream(clip)).faces
    assert table["AU02_right"] > 0.9 > 0.1 > table["AU02_left"]
    assert (mien.analyze(save(painted(), tmp_path / "a.png"), model=bundled, jobs=1).AU02 > 0.9).all()


def test_evaluation_scores_as_analysis_does_and_fits_no_mesh(bundled, tmp_path, monkeypatch):
    monkeypatch.setattr(Mesh, "__call__", lambda *_: pytest.fail("the mesh was fitted"))
    files = [save(pixels, tmp_path / f"{n}.png") for n, pixels in enumerate([painted(), head(0), head(1)])]
    labels = write(tmp_path / "labels.csv", "path,AU02\n0.png,1\n1.png,0\n2.png,0\n")
    data = load_faces(labels)
    data = data.with_table(data.table.assign(**{ROW: range(3)}))
    for model in (MODEL, mien.load_model()):
        predicted = predict(model, data)["action_units"]
        analysed = [mien.Analyzer(model, keep_hidden=True)(file) for file in files]
        for table, suffix in ((predicted.scores, ""), (predicted.intensity, "_intensity")):
            expected = [face.columns([unit + suffix for unit in table])[0] for face in analysed]
            assert_allclose(table, expected, atol=1e-4)
    assert_array_equal(data.picture_landmarks, [face.landmarks[0] for face in analysed])
    assert (evaluate_model(labels, bundled).faces.AU02 > 0.5).tolist() == [True, False, False]


@pytest.mark.parametrize("name", storage.BUNDLED)
def test_a_bundled_model_gives_the_same_table_by_its_name_and_by_its_path(name):
    by_name, by_path = (mien.analyze(head(0), model=model) for model in (name, Path(storage.BUNDLED[name])))
    pd.testing.assert_frame_equal(by_name, by_path)
    assert by_name[["gaze_yaw", "valence", "AU24"]].notna().all(axis=None)


def test_a_stored_class_that_would_overwrite_a_column_is_refused():
    expert = mien.load_model().expression.expert
    clashing = Model(expression=ExpressionHead(PatchExpert(("yaw", *expert.classes[1:]), expert.layers)))
    with pytest.raises(ModelError, match="'yaw', which is also one of mien's own columns"):
        mien.Analyzer(clashing)
