"""A bundled model's figures, on faces it was not trained on: python -m benchmarks.accuracy DATA_FOLDER [MODEL]

With PEERS set to the Python of the environment that benchmarks/peers.py describes, fer is scored beside it.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from mien.datasets import LabelledFaces, load_faces
from mien.datasets.pictures import map_pictures
from mien.evaluation.evaluate import evaluate_model
from mien.evaluation.report import shown
from mien.faces.crops import PART_PATCHES
from mien.facs import EXPRESSIONS
from mien.geometry.landmarks import PARTS
from mien.models.face_mesh.crop import MESH_FACE, faces_from_images, mesh_images, mesh_landmarks
from mien.models.fusion import part_confidence
from mien.models.model import Model
from mien.models.storage import load_model
from mien.occlusion.covers import Occluder, paint
from mien.occlusion.refit import occlude
from mien.results.schema import HIDDEN_BELOW, MIN_EXPRESSION_CONFIDENCE
from recipes.corpus import load_corpus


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


def named_under_covers(folder: Path, model: Model) -> None:
    """How often a covered face's expression is given at all, and how often it is then right."""
    data = load_faces(folder / "ferplus", split="validation")
    data = data[data.table.expression.isin(EXPRESSIONS)]
    for kind in ("eyes", "mouth"):
        covered = occlude(data, Occluder.named(kind))
        reading = model.read(covered.faces)
        top = model.outputs[0].top_class(reading.expression.probabilities, part_confidence(reading.point_confidence))
        top[reading.expression.confidence < MIN_EXPRESSION_CONFIDENCE] = -1
        is_right = (np.array(EXPRESSIONS)[top] == covered.table.expression)[top >= 0]
        print(f"FER+, {kind} covered: {len(is_right) / len(data):.1%} are named, {is_right.mean():.1%} of them rightly")


def fer_beside(folder: Path) -> None:
    data = load_faces(folder / "ferplus", split="validation")
    data = data[data.table.expression.isin(EXPRESSIONS)]
    landmarks = data.picture_landmarks
    for kind in (None, "eyes", "mouth"):
        with tempfile.TemporaryDirectory() as scratch:
            (crops := Path(scratch, "crops")).mkdir()
            for row, pixels in map_pictures(data.table, lambda _, picture: picture.rgb(), task="Reading", jobs=1):
                cover = kind and Occluder.named(kind).cover(landmarks[row], np.random.default_rng(row))
                cv2.imwrite(str(crops / f"{row:05}.png"), paint(pixels, cover) if cover else pixels)
            command = [os.environ["PEERS"], Path(__file__).with_name("peers.py"), "crops", crops, f"{scratch}/fer.csv"]
            subprocess.run(command, check=True, capture_output=True)
            is_right = pd.read_csv(f"{scratch}/fer.csv").expression == data.table.expression
        by_class = is_right.groupby(data.table.expression).mean().mean()
        print(f"fer on FER+, {kind or 'clear'}: {is_right.mean():.1%}, mean over classes {by_class:.1%}")


def action_units(folder: Path, model: Model, test: LabelledFaces) -> None:
    labels = folder / "action-units" / "validation" / "labels.csv"
    print(evaluate_model(labels, model, task="action_units", cropped=True, tell=lambda _: None))
    genki = test[test.table.dataset == "genki"]
    units = model.read(genki.faces).action_units
    area = roc_auc_score(genki.table.smile, units.probability[:, units.units.index("AU12")])
    print(f"AU12 against the smile labels of {len(genki)} GENKI photos: AUC {area:.3f}")


def really_hidden(name: str, model: Model, test: LabelledFaces) -> None:
    parts = part_confidence(model.read(test.faces).point_confidence)
    for column, seen in (("mouth_hidden", parts[:, 3]), ("eyes_hidden", parts[:, :2].min(axis=1))):
        hidden, visible = seen[test.table[column] == 1], seen[test.table[column] == 0]
        area = roc_auc_score(np.r_[hidden * 0, visible * 0 + 1], np.r_[hidden, visible])
        caught, alarms = ((values < HIDDEN_BELOW).mean() for values in (hidden, visible))
        print(f"{name}, {column}: AUC {area:.3f}; {caught:.1%} of {len(hidden)}, and {alarms:.1%} of {len(visible)}")


def pasted_covers(folder: Path, model: Model, lab: dict[str, LabelledFaces]) -> None:
    """Whether the covered part is called hidden, and how far the AUs still in view move from their clear scores."""
    local = [model.action_units.units.index(unit) for unit in ("AU04", "AU12")]
    for name, data in lab.items():
        clear = model.read(data.faces).action_units.probability
        for kind, parts in (("eyes", [0, 1]), ("mouth", [3]), ("mask", [3]), ("hand", [3])):
            covered = occlude(
                data.with_table(data.table.assign(row=range(len(data)))), Occluder.named(kind, folder / "occluders")
            )
            reading = model.read(covered.faces)
            caught, units = part_confidence(reading.point_confidence)[:, parts] < HIDDEN_BELOW, reading.action_units
            drift = np.abs(units.probability - clear[covered.table.row])[units.confidence >= HIDDEN_BELOW].mean()
            print(
                f"{name}, {kind}: {caught.all(axis=1).mean():.1%} of {len(covered)} hidden; other AUs move {drift:.3f}"
            )
            print("  confidence of AU04 and AU12:", units.confidence[:, local].mean(axis=0).round(2))


def false_alarms(folder: Path, model: Model, test: LabelledFaces, lab: dict[str, LabelledFaces]) -> None:
    validation = load_faces(folder / "action-units" / "validation" / "labels.csv", cropped=True)
    fer = test[(test.table.dataset == "ferplus") & (test.table.mouth_hidden == 0) & (test.table.eyes_hidden == 0)]
    ravdess, london = lab["RAVDESS"], lab["London"].faces
    is_man = ravdess.table.subject.astype(int) % 2 == 1
    rng = np.random.default_rng(0)

    def dimmed(pixels: np.ndarray) -> np.ndarray:
        return np.rint(pixels * 0.12 + rng.normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)

    whole = faces_from_images(dimmed(mesh_images(ravdess.faces)), mesh_landmarks(ravdess.faces)).cut(MESH_FACE)
    dim = ravdess.faces.with_crop(MESH_FACE, whole).with_crop(PART_PATCHES, dimmed(ravdess.faces.cut(PART_PATCHES)))
    groups = {
        "London": london,
        "RAVDESS": ravdess.faces,
        "RAVDESS, men": ravdess[is_man].faces,
        "RAVDESS, women": ravdess[~is_man].faces,
        "RAVDESS at 12% of the light, with noise": dim,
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
        reading = model.read(faces)
        loses = (reading.action_units.confidence < HIDDEN_BELOW).any(axis=1)
        parts = (part_confidence(reading.point_confidence) < HIDDEN_BELOW).any(axis=1)
        print(f"{name}, {len(faces)} clear faces: {loses.mean():.1%} lose an AU, and {parts.mean():.1%} a part")


def main(folder: Path, model: Model) -> None:
    corpus = load_corpus(folder)
    test = corpus[corpus.table.split == "test"]
    ravdess = load_faces(folder / "ravdess" / "labels.csv", cropped=True)
    lab = {"London": test[test.table.dataset == "london"], "RAVDESS": ravdess[::8]}
    expressions(folder, model)
    named_under_covers(folder, model)
    action_units(folder, model, test)
    really_hidden("All", model, test)
    # These labels call the far side of a profile seen.
    has_both_eyes = test.faces.in_view[:, np.r_[PARTS["right_eye"], PARTS["left_eye"]]].all(axis=1)
    really_hidden("With both eyes towards the camera", model, test[has_both_eyes])
    pasted_covers(folder, model, lab)
    false_alarms(folder, model, test, lab)
    if "PEERS" in os.environ:
        fer_beside(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), load_model(sys.argv[2] if len(sys.argv) > 2 else "default"))
