"""The bundled models' accuracy on small fixed samples. Each floor is a little under what the model scores there."""

import pandas as pd
import pytest

from mien.datasets import read_labels
from mien.evaluation.evaluate import evaluate_model

pytestmark = pytest.mark.shared


def scores_on(sample, folder, task, models):
    sample.to_csv(folder / "sample.csv", index=False)
    reports = {model: evaluate_model(folder / "sample.csv", model, task=task, cropped=True) for model in models}
    return {model: report.figures[task] for model, report in reports.items()}


def test_expressions_of_every_tenth_public_test_face_of_fer_plus(data, tmp_path):
    floors = {"default": 0.84, "forest": 0.76}
    labels = read_labels(data / "ferplus").query("split == 'validation'").dropna(subset="expression")
    for model, scores in scores_on(
        labels[["path", "frame", "expression"]][::10], tmp_path, "expression", floors
    ).items():
        assert scores["faces"] == 312
        assert scores["accuracy"].value > floors[model], model


def test_action_units_of_every_fourth_candid_face(data, tmp_path):
    floors = {"default": {"f1": 0.75, "roc_auc": 0.96}, "forest": {"f1": 0.45, "roc_auc": 0.83}}
    labels = pd.read_csv(data / "parts" / "validation.csv")[::4]
    sample = labels.assign(path=[data.resolve() / "parts" / path for path in labels.path])
    for model, scores in scores_on(sample, tmp_path, "action_units", floors).items():
        means = scores["mean_of_common"]
        assert {"AU01", "AU04", "AU06", "AU12", "AU25"} <= set(means["units"])
        assert all(means[name].value > floor for name, floor in floors[model].items()), (model, means)
