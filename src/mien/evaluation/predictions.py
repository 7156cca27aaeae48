"""What a model says of each labelled face."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from mien.arrays import Array
from mien.datasets import LabelledFaces
from mien.datasets.listing import Task
from mien.models.model import Model
from mien.progress import with_progress
from mien.training.running import batches

# The column that numbers the labelled rows, through alignment, covering and any choice of rows.
ROW = "row of all the labels"


@dataclass(frozen=True, eq=False)
class Predictions:
    """Tables indexed by `ROW`. A row that is absent is a missed face."""

    scores: pd.DataFrame  # a probability for each class or unit
    intensity: pd.DataFrame  # for the units that are graded
    confidence: pd.DataFrame  # for each unit

    @classmethod
    def of(cls, data: LabelledFaces, names: Sequence[str], *arrays: Array) -> Predictions:
        """From the (n, n_names) scores and, if there are any, intensity and confidence."""
        rows = pd.Index(data.table[ROW])
        tables = [pd.DataFrame(values, rows, list(names), float) for values in arrays]
        return cls(*tables, *[pd.DataFrame(index=rows)] * (3 - len(tables)))

    @classmethod
    def joined(cls, parts: Sequence[Predictions]) -> Predictions:
        return cls(
            *(pd.concat([getattr(part, name) for part in parts]) for name in ("scores", "intensity", "confidence"))
        )


def numbered(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**{ROW: table.index})


def predict(model: Model, data: LabelledFaces) -> dict[Task, Predictions]:
    """What `mien analyze --keep-hidden` would give, for each kind of output that the model has."""
    parts: dict[Task, list[Predictions]] = {}
    steps = batches(len(data)) or [slice(0)]
    for rows in with_progress(steps, "Reading faces", len(steps)):
        batch = data[rows]
        reading = model.read(batch.faces)
        if (read := reading.expression) is not None:
            parts.setdefault("expression", []).append(Predictions.of(batch, read.classes, read.probabilities))
        if (units := reading.action_units) is not None:
            arrays = units.probability, units.intensity, units.confidence
            parts.setdefault("action_units", []).append(Predictions.of(batch, units.units, *arrays))
    return {task: Predictions.joined(found) for task, found in parts.items()}
