"""Rebuild the bundled `forest` model: python -m recipes.forest DATA_FOLDER

It goes through the same functions as `mien train`, on a plain install.
"""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mien.datasets import LabelledFaces
from mien.evaluation.metrics import unit_metrics
from mien.models.model import Model
from mien.models.stages import Expert
from mien.models.storage import BUNDLED, save_model
from mien.papers.forest.grower import UNKNOWN
from mien.papers.models.autoencoder import Autoencoder
from mien.papers.training.action_units import grow_units, train_action_units
from mien.papers.training.autoencoder import train_autoencoder
from mien.papers.training.expression import grow_expert, train_expression
from mien.training.labels import unit_states
from mien.training.options import ActionUnitOptions, AutoencoderOptions, ExpressionOptions
from recipes.corpus import load_corpus

AUTOENCODER = AutoencoderOptions()
# Nothing is downsampled: FER+ has so little disgust that a balanced tree would see a twentieth of the faces.
EXPRESSION = ExpressionOptions(trees=1000, locality=0.15, class_ratio=1000, min_split=20, balance=0.35)
# A second first layer, for the action units alone (the paper's M2): smaller masks, and more of the rare expressions.
FINE_EXPRESSION = ExpressionOptions(trees=600, locality=0.03, class_ratio=4, min_split=20, seed=1)
UNITS = ActionUnitOptions(class_ratio=4, min_split=10)
MIN_AUC = 0.8


def build(data_folder: Path) -> Model:
    corpus = load_corpus(data_folder)
    data = corpus[corpus.table.split == "train"]
    confidence = clear_face_autoencoder(data)
    model = train_expression(data, EXPRESSION, confidence=confidence)
    experts = [model.expression.expert, grow_expert(data, FINE_EXPRESSION, model.expression.expert.pool)]
    coded = corpus[corpus.table.has_action_units & (corpus.table.split != "test")]
    areas = out_of_bag_areas(coded, experts)
    coded = coded.with_table(coded.table.drop(columns=areas.index[areas < MIN_AUC]))
    units = train_action_units(coded, UNITS, experts=experts, confidence=confidence)
    made = model.made | {
        "recipe": "recipes/forest.py",
        "autoencoder": AUTOENCODER.described(),
        "second_first_layer": FINE_EXPRESSION.described(),
        "action_units": units.made | {"labels": "model-labelled", "out_of_bag_auc": areas.round(3).to_dict()},
    }
    return replace(model, action_units=units.action_units, made=made)


def clear_face_autoencoder(data: LabelledFaces) -> Autoencoder:
    """FER+ has many covered faces, so only those labelled clear are used. Without any, small faces look hidden."""
    table = data.table
    is_covered = (table.mouth_hidden > 0) | (table.eyes_hidden > 0)
    return train_autoencoder(
        data[((table.dataset != "ferplus") | table.mouth_hidden.notna()) & ~is_covered], AUTOENCODER
    )


def out_of_bag_areas(coded: LabelledFaces, experts: list[Expert]) -> pd.Series:
    """Each unit's ROC AUC, by the trees that never saw a face or its near copies."""
    head, votes = grow_units(coded, UNITS, experts)
    areas = [
        unit_metrics(states[states != UNKNOWN] == 1, shares[states != UNKNOWN])["roc_auc"][0]
        for states, shares in zip(unit_states(coded.table, head.units).T, votes.T, strict=True)
    ]
    return pd.Series(areas, head.units)


if __name__ == "__main__":
    save_model(build(Path(sys.argv[1])), BUNDLED["forest"])
