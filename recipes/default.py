"""Rebuild the bundled `default` model: python -m recipes.default DATA_FOLDER CHECKPOINT_FOLDER

It needs the `train` and `recipes` extras. Stopped and started again, it goes on from its checkpoints.
"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from mien.datasets import LabelledFaces
from mien.faces.aligned import AlignedFaces
from mien.facs import EXPRESSIONS
from mien.models.conv import ConvExpert
from mien.models.model import ExpressionHead, Model
from mien.models.storage import BUNDLED, save_model
from mien.occlusion.cut_outs import load_cut_outs
from mien.training.calibration import fit_calibration
from mien.training.conv.examples import Examples, Labels, class_balancing_shares
from mien.training.conv.loop import BATCH_SIZE, train
from mien.training.conv.network import ExpertNetwork
from mien.training.conv.pastes import Paster
from recipes.backbone import PRETRAINED, pretrained_body
from recipes.corpus import load_corpus
from recipes.default_labels import UNITS, corpus_labels, rendered_labels, taught_by
from recipes.heads import rendered_faces

SEED = 0
N_RENDERED = 5000
# Steps and the peak learning rate. After each round the network labels the AUs of unlabelled faces for the next.
ROUNDS = ((3000, 3e-3), (5000, 2e-3), (4000, 1e-3))
# Only once there is a teacher: it knows the state of the other eye.
BLINK_SHARE = 0.04
CLASS_BALANCE = 0.4
CALIBRATION_BALANCE = 0.15
# Those that pass the checks in benchmarks/accuracy.py.
SIDED_UNITS = ("AU01", "AU02", "AU05", "AU10", "AU12", "AU43")
GRADED_UNITS = tuple(unit for unit in UNITS if unit not in ("AU06", "AU14", "AU23"))


def build(data_folder: Path, checkpoints: Path) -> Model:
    corpus = load_corpus(data_folder)
    data = corpus[(corpus.table.split == "train") & ~(corpus.table.votes_NF >= 5)]
    faces, labels, shares = training_set(data, *rendered_faces(data_folder, N_RENDERED, SEED))
    is_checked = np.r_[data.table.mouth_hidden.notna(), np.ones(len(faces) - len(data), bool)]
    paster = paster_from(data_folder, data)
    torch.manual_seed(SEED)
    network, expert = ExpertNetwork(pretrained_body(), EXPRESSIONS, UNITS), None
    for number, (steps, learning_rate) in enumerate(ROUNDS):
        if expert is None:
            examples = Examples(faces, labels, UNITS, shares, paster)
        else:
            examples = Examples(faces, taught_by(expert, faces, labels, is_checked), UNITS, shares, paster, BLINK_SHARE)
        options = {"learning_rate": learning_rate, "seed": SEED + number}
        expert = train(network, examples, steps=steps, checkpoint=checkpoints / f"round-{number}.npz", **options)
        save_model(finished(expert, corpus), checkpoints / f"round-{number}.mien")
    return finished(expert, corpus)


def training_set(
    data: LabelledFaces, rendered: AlignedFaces, strength: np.ndarray
) -> tuple[AlignedFaces, Labels, np.ndarray]:
    """The faces, their labels, and how often each is drawn: the scarcer a label, the more often."""
    table = data.table
    real = corpus_labels(table, data.faces)
    shares = class_balancing_shares(real.expression, CLASS_BALANCE)
    is_hidden = (table.mouth_hidden == 1) | (table.eyes_hidden == 1)
    shares += 1.0 * table.has_action_units + 1.5 * is_hidden + 3.0 * (table.dataset == "london")
    labels = Labels(*map(np.concatenate, zip(real, rendered_labels(rendered, strength), strict=True)))
    return AlignedFaces.concatenate([data.faces, rendered]), labels, np.r_[shares, np.full(len(rendered), 0.5)]


def paster_from(data_folder: Path, data: LabelledFaces) -> Paster:
    photos = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in data.table.path[data.table.dataset == "genki"]]
    scenery = [corner for photo in photos for corner in (photo[:44, :44], photo[-44:, :44], photo[-44:, -44:])]
    cut_outs = (load_cut_outs(data_folder / "occluders", word) for word in ("hand", "mask"))
    hands, masks = cut_outs
    return Paster(hands, [cv2.resize(mask, (96, 72), interpolation=cv2.INTER_AREA) for mask in masks], scenery)


def finished(expert: ConvExpert, corpus: LabelledFaces) -> Model:
    expert = replace(expert, sided_units=SIDED_UNITS, graded_units=GRADED_UNITS)
    tune = corpus[(corpus.table.split == "tune") & corpus.table.expression.notna()]
    votes = Model(expert, ExpressionHead(expert)).read(tune.faces).expression.probabilities
    classes = np.array([EXPRESSIONS.index(name) for name in tune.table.expression])
    calibration = fit_calibration(votes, classes, balance=CALIBRATION_BALANCE, floor=1e-3)
    made = {
        "method": "conv",
        "recipe": "recipes/default.py",
        "pretrained": PRETRAINED,
        "data": ["FER+ Training", "GENKI-4K", "London Set", "model-labelled AUs and hidden parts", "rendered heads"],
        "rounds": [{"steps": steps, "learning_rate": rate} for steps, rate in ROUNDS],
        "batch_size": BATCH_SIZE,
        "seed": SEED,
    }
    return Model(expert, ExpressionHead(expert, calibration=calibration), expert, made)


if __name__ == "__main__":
    save_model(build(Path(sys.argv[1]), Path(sys.argv[2])), BUNDLED["default"])
