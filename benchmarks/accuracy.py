"""A bundled model's figures, on faces it was not trained on: python -m benchmarks.accuracy DATA_FOLDER [MODEL]

With PEER set to the Python of an environment that holds fer, and PEER_SCRIPT to its runner, fer is scored beside it.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from mien.datasets import LabelledFaces, load_faces
from mien.datasets.pictures import map_pictures
from mien.evaluation.evaluate import evaluate_model
from mien.evaluation.report import shown
from mien.faces.aligned import AlignedFaces
from mien.facs import EXPRESSIONS
from mien.models.fusion import part_confidence
from mien.models.model import Model
from mien.models.storage import load_model
from mien.occlusion.covers import Occluder, paint
from mien.occlusion.refit import occlude
from mien.pipeline.steady import read_steadily
from mien.results.schema import HIDDEN_BELOW
from recipes.corpus import load_corpus
from recipes.heads import MIDLINE_UNITS, Heads, strength_of

RENDERED_HEADS = range(1_000_000, 1_000_016)  # seeds that training does not use


def expressions(folder: Path, model: Model) -> None:
    for name, data, kind in [
        *(("FER+", folder / "ferplus", kind) for kind in (None, "eyes", "mouth")),
        ("RAVDESS", folder / "ravdess" / "labels.csv", None),
    ]:
        occluder = kind and Occluder.named(kind)
        report = evaluate_model(data, model, task="expression", cropped=True, occluder=occluder, tell=lambda _: None)
        figures = report.figures["expression"]
        shares = (shown(figures[metric]) for metric in ("accuracy", "mean_class_accuracy", "calibration_error"))
        recall = [f"{row[at] / sum(row):.0%}" for at, row in enumerate(figures["confusion"])]
        print(f"{name}, {kind or 'clear'}, {figures['faces']} faces:", *shares, "by class:", *recall)


def fer_beside(folder: Path) -> None:
    data = load_faces(folder / "ferplus", split="validation")
    data = data[data.table.expression.isin(EXPRESSIONS)]
    landmarks = data.picture_landmarks
    for kind in (None, "eyes", "mouth"):
        with tempfile.TemporaryDirectory() as scratch:
            (crops := Path(scratch, "crops")).mkdir()
            for row, pixels in map_pictures(data.table, lambda _, __, picture: picture.rgb(), task="Reading", jobs=1):
                cover = kind and Occluder.named(kind).cover(landmarks[row], np.random.default_rng(row))
                cv2.imwrite(str(crops / f"{row:05}.png"), paint(pixels, cover) if cover else pixels)
            command = [os.environ["PEER"], os.environ["PEER_SCRIPT"], "crops", "fer", crops, f"{scratch}/fer.csv"]
            subprocess.run(command, check=True, capture_output=True)
            is_right = pd.read_csv(f"{scratch}/fer.csv").expression == data.table.expression
        by_class = is_right.groupby(data.table.expression).mean().mean()
        print(f"fer on FER+, {kind or 'clear'}: {is_right.mean():.1%}, mean over classes {by_class:.1%}")


def action_units(folder: Path, model: Model, test: LabelledFaces) -> None:
    labels = folder / "action-units" / "validation" / "labels.csv"
    print(evaluate_model(labels, model, task="action_units", cropped=True, tell=lambda _: None))
    genki = test[test.table.dataset == "genki"]
    units = read_steadily(model, genki.faces).action_units
    area = roc_auc_score(genki.table.smile, units.probability[:, units.units.index("AU12")])
    print(f"AU12 against the smile labels of {len(genki)} GENKI photos: AUC {area:.3f}")


def really_hidden(model: Model, test: LabelledFaces) -> None:
    parts = part_confidence(read_steadily(model, test.faces).point_confidence)
    for column, seen in (("mouth_hidden", parts[:, 3]), ("eyes_hidden", parts[:, :2].min(axis=1))):
        hidden, visible = seen[test.table[column] == 1], seen[test.table[column] == 0]
        area = roc_auc_score(np.r_[hidden * 0, visible * 0 + 1], np.r_[hidden, visible])
        caught, alarms = ((values < HIDDEN_BELOW).mean() for values in (hidden, visible))
        print(f"{column}: AUC {area:.3f}; called hidden: {caught:.1%} of {len(hidden)}, {alarms:.1%} of {len(visible)}")


def pasted_covers(folder: Path, model: Model, lab: dict[str, LabelledFaces]) -> None:
    """Whether the covered part is called hidden, and how far the AUs still in view move from their clear scores."""
    local = [model.action_units.units.index(unit) for unit in ("AU04", "AU12")]
    for name, data in lab.items():
        clear = read_steadily(model, data.faces).action_units.probability
        for kind, parts in (("eyes", [0, 1]), ("mouth", [3]), ("mask", [3]), ("hand", [3])):
            covered = occlude(
                data.with_table(data.table.assign(row=range(len(data)))), Occluder.named(kind, folder / "occluders")
            )
            readings = read_steadily(model, covered.faces), model.read(covered.faces)
            caught = (part_confidence(readings[0].point_confidence)[:, parts] < HIDDEN_BELOW).all(axis=1).mean()
            seen = readings[0].action_units.confidence >= HIDDEN_BELOW
            drift = [np.abs(r.action_units.probability - clear[covered.table.row])[seen].mean() for r in readings]
            print(f"{name}, {kind}: {caught:.1%} hidden; other AUs move {drift[0]:.3f} ({drift[1]:.3f} unsteadied)")
            print("  confidence of AU04 and AU12:", readings[0].action_units.confidence[:, local].mean(axis=0).round(2))


def false_alarms(folder: Path, model: Model, test: LabelledFaces, lab: dict[str, LabelledFaces]) -> None:
    validation = load_faces(folder / "action-units" / "validation" / "labels.csv", cropped=True)
    fer = test[(test.table.dataset == "ferplus") & (test.table.mouth_hidden == 0) & (test.table.eyes_hidden == 0)]
    ravdess, london = lab["RAVDESS"], lab["London"].faces
    is_man = ravdess.table.subject.astype(int) % 2 == 1
    noise = np.random.default_rng(0).normal(0, 2, ravdess.faces.images.shape)
    dim = np.rint(ravdess.faces.images * 0.12 + noise).clip(0, 255).astype(np.uint8)
    groups = {
        "London": london,
        "RAVDESS": ravdess.faces,
        "RAVDESS, men": ravdess[is_man].faces,
        "RAVDESS, women": ravdess[~is_man].faces,
        "RAVDESS at 12% of the light, with noise": AlignedFaces(dim, ravdess.faces.landmarks, ravdess.faces.in_view),
        "AU validation": validation.faces,
        "AU validation, jaw dropped": validation[validation.table.AU26 == 1].faces,
        "AU validation, eyes closed": validation[validation.table.AU43 == 1].faces,
        "FER+ hard cases labelled clear": fer.faces,
    }
    genki = test[test.table.dataset == "genki"]
    looks = pd.read_csv(Path(__file__).with_name("genki_looks.csv"))
    for look, images in looks.groupby("look").image:
        groups[f"GENKI, {look} (model-labelled)"] = genki[genki.table.image.isin(images)].faces
    for name, faces in groups.items():
        reading = read_steadily(model, faces)
        loses = reading.action_units.confidence.min(axis=1) < HIDDEN_BELOW
        parts = (part_confidence(reading.point_confidence) < HIDDEN_BELOW).any(axis=1)
        print(f"{name}, {len(faces)} clear faces: {loses.mean():.1%} lose an AU, and {parts.mean():.1%} a part")


def grades(model: Model, unseen: LabelledFaces) -> None:
    """Whether intensity puts the faces labelled strong above the others on which the unit is present."""
    coded, expert = unseen[unseen.table.has_action_units], model.action_units
    for unit, intensity in zip(expert.units, expert.score(coded.faces).side_intensity.max(axis=2).T, strict=True):
        present = (coded.table[unit] == 1).to_numpy()
        strong = coded.table.strong.str.contains(unit)[present]
        if strong.nunique() == 2:
            area = roc_auc_score(strong, intensity[present])
            print(f"{unit}: {strong.sum()} strong of {len(strong)} present, AUC {area:.2f}")


def rendered(folder: Path, model: Model) -> None:
    """Ramps and one-sided actions on unseen rendered heads, whose strength and side are known."""
    heads, expert, steps = Heads(folder), model.action_units, (0, 0.25, 0.5, 0.75, 1)

    def score(unit: str, seed: int, strengths: list) -> tuple[np.ndarray, np.ndarray] | None:
        faces = [heads.aligned(strength_of(**{unit: strength}), seed) for strength in strengths]
        if any(face is None for face in faces):
            return None
        scores = expert.score(AlignedFaces.concatenate(faces))
        return scores.side_intensity[:, expert.units.index(unit)].max(axis=1), scores.sides[:, expert.units.index(unit)]

    for unit in expert.units:
        sided = [] if unit in MIDLINE_UNITS else [(0.9, 0), (0, 0.9)]
        runs = [run for seed in RENDERED_HEADS if (run := score(unit, seed, [*steps, *sided]))]
        ramps = np.array([intensity[: len(steps)] for intensity, _ in runs])
        order = spearmanr(np.tile(steps, len(ramps)), ramps.ravel()).statistic
        line = f"{unit}: intensity {ramps.mean(axis=0).round(1)}, Spearman {order:.2f}"
        if sided:
            pairs = np.array([[sides[-2], sides[-1][::-1]] for _, sides in runs]).reshape(-1, 2)
            line += (
                f"; active side higher {(pairs[:, 0] > pairs[:, 1]).mean():.0%}, means {pairs.mean(axis=0).round(2)}"
            )
        print(line)


def main(folder: Path, model: Model) -> None:
    corpus = load_corpus(folder)
    test = corpus[corpus.table.split == "test"]
    ravdess = load_faces(folder / "ravdess" / "labels.csv", cropped=True)
    lab = {"London": test[test.table.dataset == "london"], "RAVDESS": ravdess[::8]}
    expressions(folder, model)
    action_units(folder, model, test)
    really_hidden(model, test)
    pasted_covers(folder, model, lab)
    false_alarms(folder, model, test, lab)
    if model.action_units.graded_units:
        grades(model, corpus[corpus.table.split != "train"])
        rendered(folder, model)
    if "PEER" in os.environ:
        fer_beside(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), load_model(sys.argv[2] if len(sys.argv) > 2 else "default"))
