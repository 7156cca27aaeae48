import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from commands import mien
from labelled_faces import pulled_strangers, pulled_study, write
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

from mien import load_model
from mien.arrays import softmax
from mien.datasets import load_faces
from mien.evaluation.evaluate import evaluate_method
from mien.faces.crops import PART_PATCHES
from mien.geometry.landmarks import MOUTH, POINTS
from mien.geometry.patches import EYES, MOUTH_HALVES
from mien.training.estimators import ExpressionClassifier
from mien.training.heads import ridge, units
from mien.training.heads.embedded import embed
from mien.training.heads.expression import ExpressionExamples, fit_head
from mien.training.methods import train_model
from mien.training.options import ActionUnitHeadOptions, ExpressionHeadOptions


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    """One for all these tests, so that the study is aligned once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return pulled_study(tmp_path_factory.mktemp("study"))


@pytest.fixture
def data(study):
    return load_faces(study, cropped=True)


def trained_and_used(kind, study, folder):
    status, _, errors = mien("train", kind, study, "-o", folder / "own.mien", "--cropped")
    assert status == 0, errors
    model = load_model(folder / "own.mien")
    assert model.made["method"] == "heads" and model.locator is None
    output = mien("analyze", *pulled_strangers(folder), "--cropped", "--model", folder / "own.mien")[1]
    return pd.read_csv(io.StringIO(output)), errors


def test_heads_are_the_default_and_learn_new_classes(study, tmp_path):
    table, _ = trained_and_used("expression", study, tmp_path)
    assert table.expression.tolist() == ["glad", "glad", "glum", "glum"]


def test_new_units_have_grades_and_sides_where_they_should_and_one_with_no_place_is_skipped(study, tmp_path):
    labels = write(study.with_name("more.csv"), pd.read_csv(study).eval("AU51 = AU44").to_csv(index=False))
    table, errors = trained_and_used("action-units", labels, tmp_path)
    assert (table.AU44 > 0.5).tolist() == [False, True, False, False]
    assert (table.AU16 > 0.5).tolist() == [False, False, True, True]
    assert table.AU16_intensity[2:].tolist() == pytest.approx([3, 5], abs=0.9)
    assert "AU44_left" in table and not {"AU44_intensity", "AU16_left", "AU51"} & set(table)
    assert "Skipped AU51: it has no place" in errors


def test_a_table_of_only_units_with_no_place_is_refused(study, tmp_path):
    labels = write(study.with_name("turns.csv"), pd.read_csv(study).eval("AU51 = AU44")[["path", "AU51"]].to_csv())
    status, _, errors = mien("train", "action-units", labels, "-o", tmp_path / "own.mien", "--cropped")
    assert status == 1 and "--method lep-mo" in errors


def test_a_unit_reads_only_its_own_part_even_if_the_other_would_tell(data):
    data = data.with_table(data.table.eval("AU06 = AU16").eval("AU24 = AU44"))
    model, faces = train_model(data, ActionUnitHeadOptions()), data.faces
    before = pd.DataFrame(model.read(faces).columns())
    for part, unmoved in ((MOUTH_HALVES, ["AU06_left", "AU44_right"]), (EYES, ["AU16", "AU24", "AU24_intensity"])):
        patches = faces.cut(PART_PATCHES).copy()
        patches[:, part] = patches[::-1, part]
        after = pd.DataFrame(model.read(faces.with_crop(PART_PATCHES, patches), model.visibility(faces)).columns())
        assert_array_equal(after[unmoved], before[unmoved])
        assert not after.equals(before)


def test_a_hidden_mouth_teaches_nothing_and_has_no_weight(data, monkeypatch):
    clear, is_masked = embed(data, 1), np.arange(len(data)) % 3 == 0
    clear.visibility[is_masked] *= ~np.isin(POINTS, MOUTH)
    other = replace(clear, embeddings=clear.embeddings.copy())
    other.embeddings[is_masked, MOUTH_HALVES] = clear.embeddings[::-1][is_masked, MOUTH_HALVES]
    read = []
    for faces in clear, other:
        head = fit_head(ExpressionExamples.of(data, ("glad", "glum"), faces, ExpressionHeadOptions()))
        monkeypatch.setattr(units, "embed", lambda *_, faces=faces: faces)
        scores = units.train_action_units(data, ActionUnitHeadOptions()).action_units.score(data.faces)
        read.append(np.hstack([head.read(data.faces, clear.visibility).probabilities, scores.probability]))
    assert_allclose(*read, atol=0.01)
    patches = data.faces.cut(PART_PATCHES).copy()
    patches[:, MOUTH_HALVES] = patches[::-1, MOUTH_HALVES]
    exchanged = head.read(data.faces.with_crop(PART_PATCHES, patches), clear.visibility).probabilities
    assert_allclose(exchanged[is_masked], read[1][is_masked, :2], atol=1e-3)


def test_a_few_faces_with_arbitrary_labels_do_not_wreck_a_known_unit(data):
    few = data[[0, 1, 8, 9]]
    few = few.with_table(few.table.drop(columns=["AU16", "AU44"]).assign(AU12=[0, 1, 1, 0]))
    own, known = (
        pd.DataFrame(one.read(data.faces).columns())
        for one in (train_model(few, ActionUnitHeadOptions()), load_model())
    )
    assert own.AU12.corr(known.AU12, method="spearman") > 0.95
    assert "AU12_intensity_left" in own and own.AU12_intensity.notna().all()


def test_the_correction_is_scikit_learns_ridge_and_leaves_subjects_out(monkeypatch):
    rng, spread = np.random.default_rng(0), 2.0
    features, labels = rng.random((120, 5), np.float32), rng.integers(3, size=120)
    features[:, 0] += labels
    folds, start = np.arange(120) % 2, np.zeros((120, 3), np.float32)
    monkeypatch.setattr(ridge, "_SPREADS", (spread,))
    monkeypatch.setattr(ridge, "_BIAS_PENALTY", 0)
    fit = ridge.correct(features, start, np.eye(3, dtype=np.float32)[labels], np.ones(120), folds, is_new=True)
    reference = LogisticRegression(C=spread**2 / (features**2).sum(axis=1).mean(), tol=1e-8)
    assert_allclose(softmax(fit.layer(features)), reference.fit(features, labels).predict_proba(features), atol=0.01)
    expected = reference.fit(features[1::2], labels[1::2]).predict_proba(features[::2])
    assert_allclose(softmax(fit.logits[::2]), expected, atol=0.01)


def test_folds_keep_a_subject_together_and_spread_a_rare_class():
    subjects, classes = np.arange(12).repeat(3), np.zeros(36, int)
    classes[[0, 12, 24]] = 1
    for seed in range(5):
        folds = ridge.deal_folds(subjects, classes, seed)
        assert (folds.reshape(12, 3).std(axis=1) == 0).all() and len(set(folds[classes == 1])) == 3


def test_one_person_is_enough_and_evaluation_takes_the_method(study, data):
    one = data[data.table.subject == "P0"].table
    assert ExpressionClassifier().fit(one, one.expression).score(one, one.expression) == 1
    figures = evaluate_method(study, ExpressionHeadOptions(), folds=2, cropped=True).figures
    assert figures["method"] == "heads" and figures["expression"]["accuracy"].value > 0.9
