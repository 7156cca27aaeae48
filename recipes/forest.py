"""Rebuild the `forest` model, as WORK/forest.mien.

It goes through the same functions as `mien train`, and needs no extra. The bundled `default` model finds the faces.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mien.datasets import LabelledFaces, align_labels
from mien.evaluation.metrics import unit_metrics
from mien.models.model import Model
from mien.models.stages import Expert
from mien.models.storage import BUNDLED, save_model
from mien.papers.models.autoencoder import Autoencoder
from mien.papers.training.action_units import grow_units, train_action_units
from mien.papers.training.autoencoder import train_autoencoder
from mien.papers.training.expression import grow_expert, train_expression
from mien.training.labels import UNKNOWN, unit_states
from mien.training.options import ActionUnitOptions, AutoencoderOptions, ExpressionOptions
from recipes.corpus import DATASETS, SPLIT_FILE, corpus_table
from recipes.datasets import Folders, add_recipe_options, data_digests, require_match
from recipes.labels import table_files
from recipes.provenance import code_digest, digest, versions

# An action unit is left out of the model if its out-of-bag ROC AUC is below this.
MIN_AUC = 0.8


class Settings(NamedTuple):
    autoencoder: AutoencoderOptions
    expression: ExpressionOptions
    # A second first layer, for the action units alone (the paper's M2): smaller masks, and more rare expressions.
    fine_expression: ExpressionOptions
    units: ActionUnitOptions
    most_faces: int | None = None  # of each data set, with and without action-unit labels


FULL = Settings(
    AutoencoderOptions(),
    # Nothing is downsampled: FER+ has so little disgust that a balanced tree would see a twentieth of the faces.
    ExpressionOptions(trees=1000, locality=0.15, class_ratio=1000, min_split=20, balance=0.35),
    ExpressionOptions(trees=600, locality=0.03, class_ratio=4, min_split=20, seed=1),
    ActionUnitOptions(class_ratio=4, min_split=10),
)
# Goes through the same code, and makes a useless model.
TRIAL = Settings(
    replace(FULL.autoencoder, autoencoder_examples=100),
    replace(FULL.expression, trees=20),
    replace(FULL.fine_expression, trees=10),
    replace(FULL.units, trees=10),
    most_faces=100,
)


def build(folders: Folders, settings: Settings) -> Model:
    """Train the autoencoder, the two forests of expressions and the forests of action units."""
    table = corpus_table(folders.data).query("split != 'test'")
    corpus = align_labels(table.groupby(["dataset", "has_action_units"]).head(settings.most_faces or len(table)))
    training = corpus[corpus.table.split == "train"]
    confidence = clear_face_autoencoder(training, settings.autoencoder)
    model = train_expression(training, settings.expression, confidence=confidence)
    experts = [model.expression.expert, grow_expert(training, settings.fine_expression, model.expression.expert.pool)]
    coded = corpus[corpus.table.has_action_units]
    areas = out_of_bag_areas(coded, experts, settings.units)
    coded = coded.with_table(coded.table.drop(columns=areas.index[areas < MIN_AUC]))
    units = train_action_units(coded, settings.units, experts=experts, confidence=confidence)
    made = model.made | {
        "recipe": "recipes/forest.py",
        "autoencoder": settings.autoencoder.described(),
        "second_first_layer": settings.fine_expression.described(),
        "action_units": units.made | {"labels": "model-labelled", "out_of_bag_auc": areas.round(3).to_dict()},
        "inputs": {
            "data": data_digests(DATASETS, folders),
            "labels": digest(table_files()),
            "split": digest(SPLIT_FILE),
            "code": code_digest("recipes.forest"),
            "face_finder": digest(BUNDLED["default"]),
        },
        "versions": versions(),
    }
    return replace(model, action_units=units.action_units, made=made)


def clear_face_autoencoder(data: LabelledFaces, options: AutoencoderOptions) -> Autoencoder:
    """Train the autoencoder on uncovered faces.

    FER+ has many covered faces, so only those labelled clear are used. Without any of FER+, small faces look hidden.
    """
    table = data.table
    is_covered = (table.mouth_hidden > 0) | (table.eyes_hidden > 0)
    return train_autoencoder(data[((table.dataset != "ferplus") | table.mouth_hidden.notna()) & ~is_covered], options)


def out_of_bag_areas(coded: LabelledFaces, experts: list[Expert], options: ActionUnitOptions) -> pd.Series:
    """Return each action unit's ROC AUC, with each face scored by the trees that saw neither it nor its near copies."""
    head, votes = grow_units(coded, options, experts)
    areas = [
        unit_metrics(states[states != UNKNOWN] == 1, shares[states != UNKNOWN])["roc_auc"][0]
        for states, shares in zip(unit_states(coded.table, head.units).T, votes.T, strict=True)
    ]
    return pd.Series(areas, head.units)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m recipes.forest", description=__doc__)
    for folder in ("data", "work"):
        parser.add_argument(folder, metavar=folder.upper(), type=Path)
    add_recipe_options(parser)
    given = parser.parse_args(arguments)
    require_match(DATASETS, folders := Folders(given.data), accept_differences=given.accept_differences)
    given.work.mkdir(parents=True, exist_ok=True)
    save_model(build(folders, TRIAL if given.trial else FULL), given.work / "forest.mien")
    print(f"Wrote {given.work / 'forest.mien'}")


if __name__ == "__main__":
    main()
