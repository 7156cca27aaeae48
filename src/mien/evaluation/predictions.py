"""A model's scores for labelled faces, in the form that the figures of merit are computed from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from mien.arrays import Array
from mien.datasets import LabelledFaces
from mien.datasets.listing import Task
from mien.models.model import Model
from mien.training.running import score_faces

# The column that numbers the labelled rows, through alignment, covering and any choice of rows.
ROW = "row of all the labels"


@dataclass(frozen=True, eq=False)
class Predictions:
    """The scores for one task, as tables that are indexed by `ROW`. A row that is absent is a missed face."""

    scores: pd.DataFrame  # a probability for each class or unit
    intensity: pd.DataFrame  # for each unit; NaN if it is not graded
    confidence: pd.DataFrame  # for each unit

    @classmethod
    def of(cls, data: LabelledFaces, names: Sequence[str], *arrays: Array) -> Predictions:
        """Build them from the (n, n_names) scores of `data`, and its intensity and confidence if there are any."""
        rows = pd.Index(data.table[ROW])
        tables = [pd.DataFrame(values, rows, list(names), float) for values in arrays]
        return cls(*tables, *[pd.DataFrame(index=rows)] * (3 - len(tables)))

    @classmethod
    def joined(cls, parts: Sequence[Predictions]) -> Predictions:
        """Join the predictions for different rows."""
        return cls(
            *(pd.concat([getattr(part, name) for part in parts]) for name in ("scores", "intensity", "confidence"))
        )


def numbered(table: pd.DataFrame) -> pd.DataFrame:
    """Copy a labels table's index into the column `ROW`."""
    return table.assign(**{ROW: table.index})


def predict(model: Model, data: LabelledFaces) -> dict[Task, Predictions]:
    """Score labelled faces, each as a photo and at any size, as `mien analyze --keep-hidden` would."""
    return predictions_from(own_scores(model, data), model)


def own_scores(model: Model, data: LabelledFaces) -> pd.DataFrame:
    """Return every score of each face, from its picture alone, indexed by `ROW`."""
    return score_faces(model, data).set_axis(pd.Index(data.table[ROW]))


def predictions_from(results: pd.DataFrame, model: Model) -> dict[Task, Predictions]:
    """Pick the model's own outputs, for each task that it has, out of a table of results.

    `results` has the columns of `mien analyze --keep-hidden`, and is indexed by `ROW`.
    """

    def columns(names: Sequence[str], suffix: str = "") -> pd.DataFrame:
        return results.reindex(columns=[name + suffix for name in names]).set_axis(list(names), axis=1).astype(float)

    predictions: dict[Task, Predictions] = {}
    if model.expression is not None:
        predictions["expression"] = Predictions(columns(model.expression.expert.classes), columns([]), columns([]))
    if model.action_units is not None:
        units = model.action_units.units
        predictions["action_units"] = Predictions(
            columns(units), columns(units, "_intensity"), columns(units, "_confidence")
        )
    return predictions
