import json

import pandas as pd
import pytest
from commands import mien
from labelled_faces import striped_study

from mien.errors import DataError
from mien.papers.reruns.expression import rerun_expression

SMALL = "--cropped --trees 30 --sweep 0.5 --autoencoder-examples 64 --point-units 4 --part-units 2 --jobs 1"


def test_the_rerun_writes_every_table_and_figure(tmp_path):
    status, _, errors = mien(
        "reproduce", "expression", striped_study(tmp_path / "study"), "-o", tmp_path / "out", *SMALL.split()
    )
    assert status == 0, errors
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert list(report["scores"]) == ["none", "eyes", "mouth", "R8", "R16", "R24"]
    accuracy = {method: found["accuracy"]["value"] for method, found in report["scores"]["none"].items()}
    assert accuracy["RS-RF"] > 0.9 and accuracy["LS-RF"] > 0.9
    # With nothing covered, perfect weights are no weights.
    assert accuracy["WLS-RF, true cover"] == accuracy["LS-RF"] == report["locality"]["0.1"]["none"]["LS-RF"]
    assert report["gains"]["clear"]["LS-RF - RS-RF"]["value"] == pytest.approx(
        accuracy["LS-RF"] - accuracy["RS-RF"], abs=1e-5
    )
    assert report["confidence"]["eyes"]["WLS-RF, other data"]["roc_auc"] > 0.7
    assert "Accuracy per clip" in (tmp_path / "out" / "report.md").read_text()
    assert len(list((tmp_path / "out").glob("*.png"))) == 7


def test_the_rerun_needs_subjects(tmp_path):
    labels = striped_study(tmp_path, 2, 1)
    pd.read_csv(labels).drop(columns="subject").to_csv(labels, index=False)
    with pytest.raises(DataError, match="row 2: names no subject"):
        rerun_expression(labels)
