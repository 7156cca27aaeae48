import json

import numpy as np
import pandas as pd
import pytest
from commands import mien
from labelled_faces import crop, save, striped_study, write
from media_files import head

from mien import analyze
from mien.evaluation import predictions
from mien.evaluation.evaluate import evaluate_method, evaluate_model
from mien.facs import EXPRESSIONS
from mien.papers import out_of_bag
from mien.papers.training import autoencoder
from mien.training.options import ActionUnitOptions, ExpressionOptions, RegionOptions

SMALL = {"trees": 30, "jobs": 1, "autoencoder_examples": 64, "point_units": 4, "part_units": 2}
FOREST = ExpressionOptions(method="ls-rf", **SMALL)


@pytest.fixture
def study(tmp_path):
    return striped_study(tmp_path / "study")


def relabel(labels, change):
    change(pd.read_csv(labels)).to_csv(labels, index=False)
    return labels


@pytest.mark.parametrize("protocol", ["oob", "kfold", "loso"])
def test_a_method_finds_what_is_there(study, protocol):
    report = evaluate_method(study, FOREST, protocol=protocol, folds=2, cropped=True).figures
    assert report["folds"] == {"oob": None, "kfold": 2, "loso": 4}[protocol]
    assert (report["expression"]["faces"], report["expression"]["per_clip"]["clips"]) == (24, 8)
    assert report["expression"]["accuracy"].value > 0.9


@pytest.mark.parametrize("protocol", ["oob", "kfold"])
def test_labels_that_only_the_subject_gives_away_cannot_be_learned(tmp_path, protocol):
    study = relabel(striped_study(tmp_path, 8, 2), lambda t: t.assign(expression=t.subject.str[1].astype(int) % 4))
    report = evaluate_method(study, FOREST, protocol=protocol, folds=4, cropped=True)
    assert report.figures["expression"]["accuracy"].value < 0.6


@pytest.mark.parametrize("protocol", ["oob", "kfold"])
def test_a_retrained_autoencoder_never_judges_its_own_subjects(study, monkeypatch, protocol):
    learned, judged = {}, []
    train, vote, predict = autoencoder.train_autoencoder, out_of_bag.out_of_bag_votes, predictions.predict

    def training(data, options):
        learned[trained := train(data, options)] = set(data.table.subject)
        return trained

    def note(confidence, data):
        judged.append(learned[confidence] & set(data.table.subject))

    monkeypatch.setattr(autoencoder, "train_autoencoder", training)
    monkeypatch.setattr(out_of_bag, "out_of_bag_votes", lambda e, d, c, jobs: note(c, d) or vote(e, d, c, jobs=jobs))
    monkeypatch.setattr(
        predictions, "predict", lambda model, data: note(model.confidence, data) or predict(model, data)
    )
    evaluate_method(study, ExpressionOptions(autoencoder="retrain", **SMALL), protocol=protocol, folds=2, cropped=True)
    assert judged == [set(), set()]


def test_a_subject_that_the_data_puts_on_both_sides_does_not_train(study):
    relabel(study, lambda t: t.assign(split=np.where(t.path.str.match(r"0-|1-.*-0"), "test", "train")))
    told = []
    report = evaluate_method(study, FOREST, cropped=True, tell=told.append).figures
    assert report["protocol"] == "split"
    assert "Fold 1 of 1: training on 12 faces, scoring 8" in told
    assert "Left out of training: 4 faces" in report["notes"][0]


def test_without_subjects_near_copies_stay_together(study):
    relabel(study, lambda table: table.drop(columns=["subject", "clip"]))
    # The study is all of one photograph, so another person takes the place of the striped faces.
    for path in study.parent.glob("*-striped-*.png"):
        save(head(1), path)
    faces = evaluate_method(study, FOREST, protocol="oob", cropped=True).faces
    assert faces.groupby("subject").true_expression.nunique().max() == 1
    plain = faces[faces.true_expression == "plain"]
    assert (plain.groupby(plain.path.str[:-6]).subject.nunique() == 1).all()


@pytest.mark.parametrize(("method", "protocol"), [("lep-mo", "oob"), ("region-net", "kfold")])
def test_action_unit_methods(study, method, protocol):
    options = ActionUnitOptions(trees=20, jobs=1) if method == "lep-mo" else RegionOptions(jobs=1)
    report = evaluate_method(study, options, protocol=protocol, folds=2, repeats=2, cropped=True).figures
    assert report["action_units"]["units"]["AU12"]["roc_auc"].value > 0.8
    assert report["action_units"]["skipped"] == {"AU01": "no positive example"}


def test_a_model_is_scored_on_the_classes_that_it_has_and_a_missed_face_is_an_error(tmp_path, astronaut):
    save(astronaut, tmp_path / "Happy" / "a.png")
    save(np.zeros((64, 64), np.uint8), tmp_path / "Happy" / "black.png")
    save(astronaut, tmp_path / "contempt" / "b.png")
    report = evaluate_model(tmp_path).figures
    assert (report["expression"]["accuracy"].value, report["expression"]["missed"]) == (0.5, 1)
    assert "1 faces of contempt" in report["notes"][0]


@pytest.mark.parametrize("model", ["default", "forest"])
@pytest.mark.parametrize("cropped", [False, True])
def test_a_face_is_found_and_scored_as_analysis_does(tmp_path, model, cropped):
    masked = crop()
    masked[75:] = 200
    pictures = {"clear": crop(), "masked": masked, "blank": np.zeros((130, 130), np.uint8)}
    paths = [save(pixels, tmp_path / "happy" / f"{name}.png") for name, pixels in sorted(pictures.items())]
    scored = evaluate_model(tmp_path, model, cropped=cropped).faces
    analysed = analyze(paths, model=model, cropped=cropped, keep_hidden=True, jobs=1)
    assert analysed.status.tolist()[:2] == ["no_face", "ok"]
    np.testing.assert_allclose(scored[list(EXPRESSIONS)], analysed[list(EXPRESSIONS)], atol=1e-3)


def test_labels_that_the_model_lacks_are_named_when_only_the_other_kind_is_scored(study):
    status, _, errors = mien("evaluate", study, "--cropped")
    assert status == 0 and "24 faces of plain, striped, which the model has no class for. It has neutral" in errors
    relabel(study, lambda table: table[["path"]].assign(expression="happy", AU38=table.AU12))
    assert "Left out: AU38" in evaluate_model(study, cropped=True).figures["notes"][0]


def test_a_unit_that_the_model_leaves_empty_is_one_that_it_lacks(study):
    relabel(study, lambda table: table[:6].eval("AU14 = AU12"))
    report = evaluate_model(study, cropped=True).figures["action_units"]
    assert list(report["units"]) == ["AU12"] and report["skipped"]["AU14"] == "the model was not trained for it"
    relabel(study, lambda table: table[["path"]].assign(expression="happy", AU23=table.AU12))
    assert "Left out: AU23" in evaluate_model(study, cropped=True).figures["notes"][0]


def test_the_command_writes_its_report_and_says_that_a_file_was_missing(study, tmp_path):
    (study.parent / "0-plain-0.png").unlink()
    relabel(study, lambda table: table.replace({"plain": "neutral", "striped": "happy"}))
    status, output, errors = mien(
        "evaluate", study, "--cropped", "--model", "forest", "--occlusion", "mouth", "-o", tmp_path / "out"
    )
    assert status == 1 and "Missing files: 1" in errors
    assert "mean over classes" in output and "AU01 is skipped" in output
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    faces = pd.read_csv(tmp_path / "out" / "faces.csv")
    right = faces[report["expression"]["classes"]].idxmax(axis=1) == faces.true_expression
    assert report["expression"]["accuracy"]["value"] == pytest.approx(right.mean(), abs=1e-6)
    assert len(faces) == 23 and report["action_units"]["units"]["AU12"]["positives"] == 12
    assert {file.stem for file in (tmp_path / "out").glob("*.png")} == {"confusion", "calibration", "action-units"}


@pytest.mark.parametrize(("output", "faces"), [("out", "out/faces.csv"), ("out.json", "out-faces.csv")])
def test_a_report_replaces_only_its_own_files_and_leaves_no_old_figure(study, tmp_path, output, faces):
    def evaluate(*options):
        return mien("evaluate", study, "--cropped", "-o", tmp_path / output, *options)[0]

    relabel(study, lambda table: table[::4].replace({"plain": "neutral", "striped": "happy"}))
    own = write(tmp_path / faces, "my own")
    assert evaluate() == 2 and own.read_text() == "my own" and not list(tmp_path.rglob("*.json"))
    assert evaluate("--force", "--task", "action-units") == 0 and list(tmp_path.rglob("*action-units.png"))
    assert evaluate("--task", "expression") == 0 and not list(tmp_path.rglob("*action-units.png"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("--model forest --method ls-rf", "not both"),
        ("--trees 5", "--trees goes with --method"),
        ("--method forest", "must be one of"),
        ("--method region-net --protocol oob", "no forest"),
        ("--method ls-rf --protocol loso --folds 3", "--folds goes with"),
        ("--occlusion mask", "needs --occluders"),
        ("-o {study}", "is also an input"),
    ],
)
def test_a_wrong_call_is_refused_in_one_line(study, call, message):
    status, _, errors = mien("evaluate", study, *(word.format(study=study) for word in call.split()))
    assert status == 2 and message in errors and errors.count("\n") == 1
