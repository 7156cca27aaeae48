"""Tables with coders, weights and boxes, as `mien code` saves them."""

import json

import numpy as np
import pandas as pd
import pytest
from commands import mien
from labelled_faces import save, write
from media_files import head, scene
from sklearn.metrics import cohen_kappa_score, f1_score

from mien.datasets import load_faces, read_labels
from mien.errors import DataError
from mien.evaluation.evaluate import evaluate_model
from mien.evaluation.metrics import cohens_kappa
from mien.evaluation.report import Report

# The astronaut smiles, and the other person does not.
SMILES = np.array([1, 1, 1, 1, 0, 0, 0, 0])
ANN, BO = np.array([3, 4, 2, 0, 0, 0, 0, 1]), np.array([3, 3, 0, 0, 0, 0, np.nan, 2])
WEIGHTS = np.array([1, 2, 3, 10, 20, 5, 1, 4])


@pytest.fixture
def coded(tmp_path):
    """Writes a coder's table of AU12 on eight photos."""
    paths = [save(head(1 - smiles), tmp_path / f"{number}.png") for number, smiles in enumerate(SMILES)]

    def table(coder, grades, **others):
        columns = {"path": paths, "coder": coder, "weight": WEIGHTS, "AU12_intensity": grades, **others}
        return write(tmp_path / f"{coder}.csv", pd.DataFrame(columns).to_csv(index=False))

    return table


@pytest.mark.parametrize("seed", range(5))
def test_kappa_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    (first, second), weights = rng.integers(3, size=(2, 30)), rng.uniform(1, 50, (1, 30))
    assert cohens_kappa(first, second, weights) == pytest.approx(
        cohen_kappa_score(first, second, sample_weight=weights[0])
    )
    assert np.isnan(cohens_kappa(first * 0, second * 0, weights))


def test_each_frame_counts_by_its_weight(coded):
    report = evaluate_model(coded("Ann", ANN))
    assert (report.faces.AU12 >= 0.5).tolist() == SMILES.tolist()
    f1 = report.figures["action_units"]["units"]["AU12"]["f1"].value
    assert f1 == pytest.approx(f1_score(ANN > 0, SMILES, sample_weight=WEIGHTS)) != f1_score(ANN > 0, SMILES)
    kappa = cohen_kappa_score(ANN > 0, SMILES, sample_weight=WEIGHTS)
    assert (
        "1 coder on 8 frames" in report.figures["methods"]
        and f"presence of AU12 was {kappa:.2f}" in report.figures["methods"]
    )


def test_a_weight_with_no_coder_may_be_the_persons_and_is_not_used(coded):
    labels = coded("Ann", ANN)
    pd.read_csv(labels).drop(columns="coder").to_csv(labels, index=False)
    report = evaluate_model(labels).figures
    assert report["action_units"]["units"]["AU12"]["f1"].value == pytest.approx(f1_score(ANN > 0, SMILES))
    assert "'weight' is not used" in report["notes"][0] and "agreement" not in report


def test_two_coders_are_compared_with_each_other_and_with_the_model(coded, tmp_path):
    tables = coded("Ann", ANN, AU38=SMILES), coded("Bo", BO, AU38=SMILES)
    status, output, _ = mien("evaluate", *tables, "-o", tmp_path / "out")
    assert status == 0 and "with Bo" in output and "between the coders" in " ".join(output.split())
    report = json.loads((tmp_path / "out" / "report.json").read_bytes())
    pairs = {tuple(pair["raters"]): pair["labels"] for pair in report["agreement"]["pairs"]}
    both = ~np.isnan(BO)
    for pair, first, second, rows in [
        (("Ann", "Bo"), ANN, BO, both),
        (("Ann", "the model"), ANN, SMILES, slice(None)),
        (("Bo", "the model"), BO, SMILES, both),
    ]:
        kappa = cohen_kappa_score(first[rows] > 0, second[rows] > 0, sample_weight=WEIGHTS[rows])
        assert pairs[pair]["AU12"]["kappa"]["value"] == pytest.approx(kappa, abs=1e-5)
    # ICC(3,1) by its analysis of variance, with each frame repeated by its weight.
    grades = np.column_stack([ANN, BO])[both].repeat(WEIGHTS[both], axis=0)
    between, error = 2 * grades.mean(axis=1).var(ddof=1), np.diff(grades).var(ddof=1) / 2
    assert pairs["Ann", "Bo"]["AU12"]["icc"]["value"] == pytest.approx((between - error) / (between + error), abs=1e-5)
    assert pairs["Ann", "Bo"]["AU38"]["kappa"]["value"] == 1 and pairs["Ann", "the model"]["AU38"]["kappa"] is None
    # Both coders deny one smile, and see one that the model does not. On photo 2 they are tied.
    worst = pd.read_csv(tmp_path / "out" / "disagreements.csv")
    assert sorted(path[-5:] for path in worst.path) == ["3.png", "7.png"]
    assert (tmp_path / "out" / "disagreements.png").read_bytes().startswith(b"\x89PNG")


def test_the_methods_sentence_counts_the_frames_that_were_compared(coded):
    second = np.array([3, np.nan, np.nan, 2, 0, np.nan, np.nan, np.nan])  # "cannot tell" in five of eight
    report = evaluate_model([coded("Ann", ANN), coded("Bo", second)]).figures
    ann = cohen_kappa_score(ANN > 0, SMILES, sample_weight=WEIGHTS)
    assert report["agreement"]["with_model"]["kappa"].value == pytest.approx((8 * ann + 3 * 1) / 11)
    for words in (
        "2 coders, who between them coded 8 frames from 8 recordings, 3 of them twice",
        "between mien and the coders on 8 frames",
        "between the coders on 3 frames",
    ):
        assert words in report["methods"]
    assert "1 coder on 3 frames from 3 recordings" in evaluate_model(coded("Bo", second)).figures["methods"]


def test_a_report_is_saved_even_if_it_cannot_be_printed(coded, tmp_path, monkeypatch):
    def closed(_):
        raise BrokenPipeError

    monkeypatch.setattr(Report, "__str__", closed)
    assert mien("evaluate", coded("Łukasz", ANN), "-o", tmp_path / "out")[0] == 1
    assert json.loads((tmp_path / "out" / "report.json").read_bytes())["agreement"]["coders"] == ["Łukasz"]


def test_facs_notation_is_scored_as_columns_are(coded, tmp_path):
    in_columns = pd.read_csv(coded("Ann", ANN))
    codes = [f"12{' ABCD'[grade]}" if grade else "0" for grade in in_columns.pop("AU12_intensity")]
    in_columns.assign(facs=codes).to_csv(tmp_path / "facs.csv", index=False)
    first, second = (evaluate_model(tmp_path / name).figures for name in ("Ann.csv", "facs.csv"))
    np.testing.assert_equal(second["action_units"]["units"], first["action_units"]["units"])
    assert second["methods"] == first["methods"]


def test_training_gets_what_the_coders_agree_on_and_each_face_once(coded):
    tables = coded("Ann", ANN, expression=[*"aaaabbbb"]), coded("Bo", BO, expression=[*"aaaabbba"], subject="P1")
    table = read_labels(tables)
    assert table.AU12.tolist() == [1, 1, 0.5, 0, 0, 0, 0, 1]
    assert table.AU12_intensity.tolist() == [3, 3.5, 1, 0, 0, 0, 0, 1.5]
    assert table.expression.fillna("?").tolist() == [*"aaaabbb?"] and set(table.subject) == {"P1"}
    assert len(read_labels(tables, by_coder=True)) == 16
    assert evaluate_model(tables).figures["agreement"]["pairs"][0]["labels"]["expression"]["kappa"].value < 1


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("path,coder,AU12\n0.png,ANN,0", "gives 0.png the AU12 0.0, and .*Ann.csv, row 2 gives it 1.0"),
        ("path,coder,weight,AU12\n0.png,Bo,0,1", "row 2: weight is '0'; give a number above 0"),
        ("path,box_x,AU12\n0.png,left,1", "row 2: box_x is 'left'"),
        ("path,AU12\nother.png,1", "row 2: lacks the coder or the weight"),
    ],
)
def test_what_cannot_be_right_is_refused_with_its_row(coded, tmp_path, second, message):
    with pytest.raises(DataError, match=message):
        evaluate_model([coded("Ann", ANN), write(tmp_path / "second.csv", second)])


def test_a_box_says_which_face_a_row_is_about(tmp_path):
    save(scene((head(0), 0, 0), (head(1), 300, 0)), tmp_path / "two.png")
    rows = [f"two.png,{x},70,100,100,{number % 2}" for number, x in enumerate((360, 60, 530))]
    data = load_faces(write(tmp_path / "labels.csv", "\n".join(["path,box_x,box_y,box_width,box_height,AU12", *rows])))
    np.testing.assert_allclose(data.picture_landmarks[:, 30, 0], [410, 110], atol=20)
    assert data.missed.box_x.tolist() == [530]
