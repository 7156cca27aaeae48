import io
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from commands import mien
from labelled_faces import crop, save, striped_study, write
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_val_predict, cross_val_score

from mien import analyze, load_model
from mien.datasets import load_faces
from mien.datasets.listing import check_trainable
from mien.errors import DataError, UsageError
from mien.facs import ACTION_UNITS, EXPRESSIONS
from mien.papers.models.autoencoder import Autoencoder
from mien.papers.training.expression import train_expression
from mien.training.estimators import ActionUnitClassifier, ExpressionClassifier
from mien.training.options import ExpressionOptions


@pytest.fixture
def study(tmp_path):
    return striped_study(tmp_path / "study")


def strangers_by(model, folder):
    paths = [save(crop(99, striped=striped), folder / f"stranger-{striped}.png") for striped in (False, True)]
    status, output, _ = mien("analyze", *paths, "--cropped", "--keep-hidden", "--model", model)
    assert status == 0
    return pd.read_csv(io.StringIO(output))


@pytest.mark.parametrize("method", ["wls-rf", "ls-rf", "rs-rf"])
def test_an_expression_model_has_its_own_classes_and_borrows_the_units(study, tmp_path, method):
    model = tmp_path / "own.mien"
    assert mien("train", "expression", study, "-o", model, "--cropped", "--trees", 40, "--method", method)[0] == 0
    table = strangers_by(model, tmp_path)
    assert table.expression.tolist() == ["plain", "striped"]
    assert set(ACTION_UNITS) <= set(table) and "happiness" not in table


@pytest.mark.parametrize("method", ["lep-mo", "lep-so"])
def test_a_unit_model_holds_its_first_layer_and_skips_a_unit_with_no_example(study, tmp_path, method):
    first, model = tmp_path / "first.mien", tmp_path / "units.mien"
    mien("train", "expression", study, "-o", first, "--cropped", "--trees", 60)
    status, _, errors = mien(
        "train", "action-units", study, "-o", model, "--cropped", "--leps", first, "--method", method
    )
    assert status == 0 and "Skipped AU01: it has no positive example" in errors
    first.unlink()
    table = strangers_by(model, tmp_path)
    assert table.AU12[0] < 0.5 < table.AU12[1]
    assert set(EXPRESSIONS) <= set(table)


def test_the_papers_stages_can_borrow_from_default(study, tmp_path):
    units, room = tmp_path / "units.mien", tmp_path / "room.mien"
    borrowed = ("--leps", "default", "--autoencoder", "default", "--trees", 10)
    assert mien("train", "action-units", study, "-o", units, "--cropped", *borrowed)[0] == 0
    table = strangers_by(units, tmp_path)
    assert load_model(units).made["method"] == "lep-mo" and table.AU12[0] < table.AU12[1]
    arguments = ("train", "autoencoder", study, "-o", room, "--cropped", "--model", "default")
    assert mien(*arguments, "--autoencoder-examples", 64)[0] == 0
    assert set(EXPRESSIONS) <= set(strangers_by(room, tmp_path)) and isinstance(
        load_model(room).confidence, Autoencoder
    )
    status, _, errors = mien(*arguments, "--tune")
    assert status == 2 and "default has no autoencoder" in errors


def test_the_autoencoder_is_tuned_to_unlabelled_pictures_and_the_trees_stay(tmp_path):
    for take in range(12):
        save(crop(0, take), tmp_path / "one person" / f"{take}.png")
    arguments = (tmp_path / "one person", "-o", tmp_path / "tuned.mien", "--tune", "--cropped")
    assert mien("train", "autoencoder", *arguments, "--autoencoder-examples", 640)[0] == 0
    tuned, bundled = load_model(tmp_path / "tuned.mien"), load_model("forest")
    table = pd.DataFrame({"path": [save(crop(0, 50), tmp_path / "new.png")]})
    faces = load_faces(write(tmp_path / "new.csv", table.to_csv()), cropped=True).faces
    assert tuned.confidence.raw_confidence(faces).mean() > bundled.confidence.raw_confidence(faces).mean()
    assert np.array_equal(tuned.expression.expert.forest.votes, bundled.expression.expert.forest.votes)


@pytest.mark.parametrize("memory", [2, 0.01])
def test_one_seed_gives_one_forest_whatever_the_threads(study, memory):
    data = load_faces(study, cropped=True)
    data = data[np.tile(np.arange(len(data)), 12)]
    runs = [(0, 1), (0, 3), (1, 1)]
    options = [ExpressionOptions(method="ls-rf", trees=9, memory=memory, seed=seed, jobs=jobs) for seed, jobs in runs]
    one, threaded, other = (train_expression(data, each).expression.expert.forest.feature for each in options)
    assert np.array_equal(one, threaded) and not np.array_equal(one, other)


def test_a_model_file_names_no_subject_and_no_path(study, tmp_path):
    mien("train", "expression", study, "-o", tmp_path / "own.mien", "--cropped", "--trees", 4)
    description = zipfile.Path(tmp_path / "own.mien", "description.npy").read_bytes()
    assert b'"subjects": 4' in description and b"P0" not in description and bytes(tmp_path) not in description


def test_an_interrupted_run_keeps_the_old_model(study, tmp_path, monkeypatch):
    def interrupted(file, **_):
        file.write(b"half")
        raise KeyboardInterrupt

    model = write(tmp_path / "models" / "own.mien", "old")
    monkeypatch.setattr(np, "savez_compressed", interrupted)
    assert mien("train", "expression", study, "-o", model, "--cropped", "--trees", 4, "--force")[0] == 130
    assert [file.read_text() for file in model.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--trees", 0], "--trees must be"),
        (["--method", "heads", "--trees", 5], "--trees does not go with --method heads"),
        (["--method", "svm"], "--method must be"),
        (["-o", "LABELS"], "is also an input"),
    ],
)
def test_a_wrong_call_is_refused(study, tmp_path, options, message):
    options = [study if option == "LABELS" else option for option in options]
    status, _, errors = mien("train", "expression", study, "-o", tmp_path / "own.mien", *options)
    assert status == 2 and message in errors


def test_only_an_unchanged_model_of_miens_is_replaced_and_never_an_input(study, tmp_path):
    def train(output, *options):
        return mien("train", "expression", study.parent, "-o", output, "--cropped", "--trees", 2, *options)[0]

    model = write(tmp_path / "own.mien", "a colleague's")
    assert train(model) == 2 and model.read_text() == "a colleague's"
    assert (train(model, "--force"), train(model)) == (0, 0)
    for file in (study, study.with_name("0-plain-0.png")):
        before = file.read_bytes()
        assert train(file, "--force") == 2 and file.read_bytes() == before


def test_a_model_for_one_task_does_not_replace_a_model_for_the_other(study, tmp_path):
    def train(task, *options):
        return mien("train", task, study, "-o", tmp_path / "lab.mien", "--cropped", "-j", 1, *options)

    assert train("expression")[0] == 0
    status, _, errors = train("action-units")
    assert status == 2 and "expression model" in errors
    with pytest.raises(UsageError, match="expression model"):
        table = load_faces(study, cropped=True).table
        ActionUnitClassifier().fit(table, table[["AU12"]].assign(AU06=1 - table.AU12)).save(tmp_path / "lab.mien")
    assert load_model(tmp_path / "lab.mien").action_units is None
    assert train("action-units", "--force")[0] == 0


def test_a_class_may_not_have_the_name_of_any_other_column(study, tmp_path):
    table = pd.read_csv(study).assign(origin="row", dataset="study")
    for name in set(analyze(crop(), landmarks=True)) - set(EXPRESSIONS):
        with pytest.raises(DataError, match="has the name of a column"):
            check_trainable(table.replace("plain", name), "expression")
    study.write_text(study.read_text().replace(",plain,", ",Valence,"))
    status, _, errors = mien("train", "expression", study, "-o", tmp_path / "own.mien")
    assert status == 1 and "row 2: the class" in errors and "Aligning" not in errors


def test_conv_without_pytorch_says_what_to_install(study, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    status, _, errors = mien("train", "expression", study, "-o", tmp_path / "own.mien", "--method", "conv")
    assert status == 2 and ".[train]" in errors


def test_a_class_with_one_example_is_named_by_its_row(study, tmp_path):
    study.write_text(study.read_text().replace(",plain,", ",plian,", 1))
    status, _, errors = mien("train", "expression", study, "-o", tmp_path / "own.mien")
    assert status == 1 and "row 2: the only example of 'plian'" in errors


def test_the_estimators_work_in_cross_validation(study):
    table = load_faces(study, cropped=True).table
    folds = {"groups": table.subject, "cv": GroupKFold(2), "error_score": "raise"}
    expressions = clone(ExpressionClassifier(trees=5)).set_params(trees=40)
    assert cross_val_score(expressions, table, table.expression, **folds).min() > 0.9
    assert cross_val_score(ActionUnitClassifier(method="region-net"), table, table[["AU12"]], **folds).min() > 0.9


def test_an_estimator_takes_paths_and_keeps_the_type_of_its_labels(study):
    table = pd.read_csv(study)
    paths, labels = [study.parent / name for name in table.path], 10 - 8 * table.AU12
    fitted = ExpressionClassifier(trees=30, cropped=True).fit(paths, labels, groups=table.subject)
    assert fitted.classes_.tolist() == [2, 10]
    assert fitted.predict(paths).tolist() == labels.tolist()


@pytest.mark.parametrize("units", [["AU12", "AU06"], ["AU12"]])
def test_units_are_predicted_in_the_order_of_their_labels_as_scikit_learn_expects(study, units):
    table = load_faces(study, cropped=True).table.eval("AU06 = 1 - AU12")
    labels, folds = table[units], {"groups": table.subject, "cv": GroupKFold(2)}
    estimator = ActionUnitClassifier(method="region-vote")
    assert cross_val_score(estimator, table, labels, scoring="roc_auc", error_score="raise", **folds).min() > 0.9
    assert (cross_val_predict(estimator, table, labels, **folds) == labels).mean(axis=None) > 0.9
    probabilities = cross_val_predict(estimator, table, labels, method="predict_proba", **folds)
    assert ((probabilities >= 0.5) == labels).mean(axis=None) > 0.9


def test_an_array_of_labels_is_named_by_units_and_a_skipped_unit_keeps_its_column(study):
    table = load_faces(study, cropped=True).table
    paths, labels = table.path.tolist(), table[["AU12", "AU01"]].to_numpy()
    estimator = ActionUnitClassifier(method="region-vote", cropped=True)
    with pytest.raises(DataError, match="give them in `units`"):
        estimator.fit(paths, labels)
    with pytest.warns(UserWarning, match="AU01 is skipped"):
        estimator.set_params(units=["au12", "au1"]).fit(paths, labels, groups=table.subject)
    assert estimator.units_ == ["AU12", "AU01"]
    assert np.array_equal(estimator.predict(paths), labels) and estimator.score(paths, labels) == 1
