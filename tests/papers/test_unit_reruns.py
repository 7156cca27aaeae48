import json

import numpy as np
import pandas as pd
import pytest
from commands import mien
from labelled_faces import striped_study, write
from sklearn.metrics import roc_auc_score

from mien.errors import DataError
from mien.geometry.regions import REGION_SIDES
from mien.papers.reruns import regions
from mien.papers.reruns.unit_comparison import compare
from mien.papers.reruns.unit_reports import stronger_side_share


def rerun(paper, labels, output, options, *more):
    status, text, errors = mien("reproduce", paper, labels, "-o", output, "--cropped", *options.split(), *more)
    assert status == 0, errors
    assert (output / "report.md").read_text("utf-8").splitlines() == text.splitlines()
    assert "AU01 is skipped: no positive example" in text
    return json.loads((output / "report.json").read_text()), {path.stem for path in output.glob("*.png")}


def test_a_comparison_is_the_median_over_runs_on_faces_that_every_method_scored():
    rng = np.random.default_rng(0)
    labels = rng.choice([0, 1, 0.5, np.nan], (80, 1))
    table = pd.DataFrame({"AU12": labels[:, 0], "AU14": 0.0, "subject": np.arange(80) // 2})
    runs = {"good": [labels + rng.normal(0, 0.5, (80, 2)) for _ in range(3)], "chance": [rng.random((80, 2))]}
    runs["chance"][0][:10] = np.nan
    found = compare(table, ["AU12", "AU14"], runs, ["roc_auc"], [("good", "chance")])
    known = np.isin(labels[:, 0], (0, 1)) & (np.arange(80) >= 10)
    good, chance = (np.median([roc_auc_score(labels[known], run[known, 0]) for run in each]) for each in runs.values())
    assert found["scores"]["roc_auc"]["good"]["mean"].value == pytest.approx(good)
    difference = found["differences"]["roc_auc"]["good - chance"]
    assert 0 < difference["mean"].low < difference["mean"].value == pytest.approx(good - chance)
    assert (difference["units_ahead"], found["unscored"]) == (1, ["AU14"])
    with pytest.raises(DataError, match="no action unit could be scored"):
        compare(table, ["AU14"], {"chance": [rng.random((80, 1))]}, ["roc_auc"], [])


def test_the_share_on_the_stronger_side():
    assert stronger_side_share(np.ones(27)) == 0.5
    assert stronger_side_share(REGION_SIDES[1] * 1.0) == 1


def test_the_second_papers_rerun_writes_its_tables_and_never_trains_on_a_scored_subject(tmp_path, monkeypatch):
    fit, score = regions.fit_network, regions.unit_scores
    subject_of, trained_on, sides = {}, [], []

    def fitting(examples, *others):
        subject_of.update(zip(map(np.ndarray.tobytes, examples.counts), examples.subjects, strict=True))
        trained_on.append({*examples.subjects})
        return fit(examples, *others)

    def scoring(network, counts, tied):
        sides.append((trained_on[-1], {subject_of[face.tobytes()] for face in counts}))
        return score(network, counts, tied)

    monkeypatch.setattr(regions, "fit_network", fitting)
    monkeypatch.setattr(regions, "unit_scores", scoring)
    options = "--initialisations 2 --wide-units 40 --wide-initialisations 1 --jobs 1"
    report, figures = rerun("regions", striped_study(tmp_path / "study"), tmp_path / "out", options)
    assert figures == {"connections", "fusion", "weights", "importance", "regions"}
    assert report["connections"]["runs"] == {
        "dense-net, 27": 2,
        "dense-net, 40": 1,
        "region-net": 2,
        "region-net, tied": 2,
    }
    assert (report["connections"]["folds"], report["fusion"]["folds"]) == (3, 4)
    assert all(method["AU12"]["value"] > 0.95 for method in report["fusion"]["scores"]["2afc"].values())
    assert sum(len(subjects) == 4 for subjects in trained_on) == 1  # the network that is drawn, and not scored
    assert len(sides) == len(trained_on) - 1
    assert all(scored and trained.isdisjoint(scored) for trained, scored in sides)


def test_the_first_papers_rerun_compares_sources_and_outputs(tmp_path):
    labels, other = striped_study(tmp_path / "study"), striped_study(tmp_path / "other", 3, 2)
    sources = ["--expression-data", labels, "--expression-data", other]
    report, figures = rerun("action-units", labels, tmp_path / "out", "--trees 20 --lep-trees 40", *sources)
    assert figures == {"sources", "outputs", "relevance", "confidence"}
    assert list(report["sources"]["scores"]["roc_auc"]) == ["study", "other", "M1", "M2"]
    assert report["outputs"]["scores"]["roc_auc"]["MO"]["AU12"]["value"] > 0.9
    assert np.sum(list(report["roots"]["AU12"].values())) == 20
    assert report["confidence"]["R24"]["mean"]["AU12"] < report["confidence"]["none"]["mean"]["AU12"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("action-units --method lep-so", 2, "No such option"),
        ("action-units --leps forest --expression-data elsewhere", 2, "not both"),
        ("action-units --leps forest --leps forest", 2, "needs its own name"),
        ("action-units", 1, "has one subject"),
        ("regions", 1, "has one subject"),
    ],
)
def test_what_cannot_be_rerun_is_refused(tmp_path, arguments, status, message):
    found, _, errors = mien("reproduce", *arguments.split(), striped_study(tmp_path, 1, 1), "-o", tmp_path / "out")
    assert (found, message in errors, (tmp_path / "out").exists()) == (status, True, False)


@pytest.mark.parametrize("name", ["expression", "action-units", "regions"])
def test_a_rerun_keeps_the_users_own_report(tmp_path, name):
    notes = write(tmp_path / "out" / "report.md", "my notes")
    status, _, errors = mien("reproduce", name, tmp_path / "labels.csv", "-o", notes.parent)
    assert (status, "--force" in errors, notes.read_text()) == (2, True, "my notes")
