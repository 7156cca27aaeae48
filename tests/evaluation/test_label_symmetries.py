"""The same faces and codes give the same evaluation, whichever side, frame or row they come in."""

import json

import numpy as np
import pandas as pd
import pytest
from media_files import head, write_video
from pytest import approx

from mien.evaluation.evaluate import evaluate_model

# The astronaut smiles, and the other person does not.
PEOPLE = [0, 1, 0, 1]
CODES = {"Ann": ["L12C+25", "0", "R4A", "R12A"], "Bo": ["L12B+R12D+25B", "L4B", "0", "0"]}


def evaluated(folder, *, first_frame=0, repeats=1, fps=10, weight=1, is_mirrored=False, is_reversed=False):
    """Two coders' codes of two videos, in which each picture is shown `repeats` times."""
    folder.mkdir()
    pictures = [head(person)[:, :: -1 if is_mirrored else 1] for person in [1] * first_frame + PEOPLE]
    rows = []
    for video in "ab":
        write_video(
            folder / f"{video}.mp4", [np.ascontiguousarray(one) for one in pictures for _ in range(repeats)], rate=fps
        )
        for coder, codes in CODES.items():
            for number, code in enumerate(codes if video == "a" else ["12D", "0", codes[0], codes[1]]):
                code = code.translate(str.maketrans("LR", "RL")) if is_mirrored else code
                rows.append((f"{video}.mp4", (first_frame + number) * repeats, coder, weight * (1 + number), code))
    table = pd.DataFrame(rows, columns=["path", "frame", "coder", "weight", "facs"])
    table = (
        table.sort_values("coder", kind="stable")
        if not is_reversed
        else table[::-1].sort_values("coder", kind="stable")
    )
    table.to_csv(folder / "labels.csv", index=False)
    report = json.loads(evaluate_model(folder).to_json())
    agreement = report["agreement"]
    agreement["pairs"] = {" ".join(pair.pop("raters")): pair for pair in agreement["pairs"]}
    # The model's scores of these pictures differ a little with the side and the compression. Only those of AU12 are
    # far enough from the threshold and from each other for that to change no figure but the ICC.
    figures = {"units": report["action_units"]["units"]["AU12"], "compared": agreement["faces_compared"]}
    figures |= {name: pair["labels"]["AU12"] for name, pair in agreement["pairs"].items()}
    for name in "roc_auc", "pr_auc", "2afc":  # they rank the equal pictures by their noise
        del figures["units"][name]
    return pd.json_normalize(figures).iloc[0].to_dict()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return evaluated(tmp_path_factory.mktemp("original") / "study")


@pytest.mark.parametrize(
    "change",
    [{"is_mirrored": True}, {"first_frame": 3}, {"repeats": 3, "fps": 30}, {"weight": 250}, {"is_reversed": True}],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_copy_of_a_study_gives_the_same_figures(original, tmp_path, change):
    found = evaluated(tmp_path / "study", **change)
    assert list(found) == list(original) and 0 < original["units.kappa.value"] < 1
    for name, value in original.items():
        assert found[name] == approx(value, abs=0.1 if ".icc." in name else 1e-5), name
