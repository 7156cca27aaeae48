"""Training as scikit-learn estimators.

`X` is a table from `read_labels` or `load_faces`, or a sequence of image paths. Aligned faces are cached on disk, so
the folds of a cross-validation align each picture once.
"""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from mien.arrays import Array
from mien.datasets import LabelledFaces, align_labels
from mien.datasets.names import unit_column, units_among
from mien.errors import DataError
from mien.files import AnyPath
from mien.models.storage import save_model
from mien.results.schema import PRESENT_FROM
from mien.training.labels import UNKNOWN, unit_states
from mien.training.methods import options_for, train_model
from mien.training.options import Options, Task
from mien.training.running import score_faces
from mien.training.runs import model_output


@dataclass(kw_only=True, repr=False, eq=False)
class _FaceEstimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The parameters are the options of `mien train`. None means that an option is not given."""

    _task: ClassVar[Task]

    cropped: bool = False
    method: str | None = None
    seed: int | None = None
    jobs: int | None = None
    epochs: int | None = None
    # The forests:
    trees: int | None = None
    subject_share: float | None = None
    class_ratio: float | None = None
    thresholds: int | None = None
    min_split: int | None = None
    mirror: bool | None = None
    memory: float | None = None
    # The autoencoder:
    autoencoder: str | None = None
    autoencoder_examples: int | None = None
    point_units: int | None = None
    part_units: int | None = None
    window: float | None = None
    masking_noise: float | None = None
    learning_rate: float | None = None
    weight_decay: float | None = None
    false_alarms: float | None = None

    def save(self, path: AnyPath, *, force: bool = False) -> None:
        """Write the file that `mien analyze --model` takes."""
        check_is_fitted(self)
        with model_output(Path(path), self._task, force=force).written() as partial:
            save_model(self.model_, partial)

    def _options(self) -> Options:
        given = {name: value for name, value in self.get_params().items() if value is not None}
        return options_for(
            self._task, **{name: value for name, value in given.items() if name not in ("cropped", "units")}
        )

    def _table(self, X: Any) -> pd.DataFrame:
        table = X.reset_index(drop=True) if isinstance(X, pd.DataFrame) else pd.DataFrame({"path": list(X)})
        if "path" not in table or not all(isinstance(path, str | os.PathLike) for path in table.path):
            raise DataError("X must be image paths, or a table with a 'path' column such as `load_faces(...).table`")
        paths = [str(Path(path).absolute()) for path in table.path]
        defaults = {"origin": paths, "subject": paths, "dataset": "X", "frame": np.nan, "expression": None}
        table = table.assign(**{column: value for column, value in defaults.items() if column not in table})
        subjects = table.subject.astype(object).where(table.subject.notna(), paths)
        return table.assign(path=paths, subject=subjects, cropped=table.get("cropped", False) | self.cropped)

    def _training_faces(self, X: Any, labels: pd.DataFrame, groups: Any) -> LabelledFaces:
        check_consistent_length(X, labels, groups)
        table = self._table(X)
        table = table.drop(columns=[column for column in table if unit_column(str(column))])
        table = table.assign(**labels.reset_index(drop=True), subject=table.subject if groups is None else list(groups))
        data = align_labels(table, jobs=self.jobs)
        if len(data.missed):
            warnings.warn(f"left out of training: {_missed(data)}", stacklevel=3)
        return data

    def _read(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        data = align_labels(self._table(X), jobs=self.jobs)
        if len(data.missed):
            raise DataError(f"{_missed(data)}; `load_faces(...).table` holds only the pictures that have a face")
        return score_faces(self.model_, data)


@dataclass(kw_only=True, repr=False, eq=False)
class ExpressionClassifier(_FaceEstimator):
    """`mien train expression`. Its parameters are that command's options."""

    _task = "expression"

    balance: float | None = None
    locality: float | None = None
    distances: int | None = None
    angles: int | None = None
    histograms: int | None = None

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on the faces of `X`. A missing label is unknown.

        `groups` names each face's subject, where `X` has no `subject` column.
        """
        options, labels = self._options(), pd.Series(list(y))
        data = self._training_faces(X, pd.DataFrame({"expression": labels.map(str, na_action="ignore")}), groups)
        self.model_ = train_model(data, options)
        assert self.model_.expression is not None
        names = self.model_.expression.expert.classes
        self.classes_ = np.array([label for label in sorted(labels.dropna().unique()) if str(label) in names])
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return (n, n_classes) probabilities, in the order of `classes_`."""
        return np.asarray(self._read(X)[list(map(str, self.classes_))])

    def predict(self, X: Any) -> Array:
        top = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[top])


@dataclass(kw_only=True, repr=False, eq=False)
class ActionUnitClassifier(_FaceEstimator):
    """`mien train action-units`, as a multilabel classifier. Its parameters are that command's options.

    `y` is a table with columns such as "AU12", from 0 to 1 or NaN. If it is a bare array, `units` names its columns,
    or else each is found among those of `X`. Predictions have `y`'s columns, whose names are `units_`.
    """

    _task = "action_units"

    units: Sequence[str] | None = None
    candidates: int | None = None
    leps: str | Sequence[str] | None = None
    local: bool | None = None
    tied: bool | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        options, labels = self._options(), _unit_table(X, y, self.units)
        data = self._training_faces(X, labels, groups)
        self.model_ = train_model(data, options)
        self.units_ = [column for column in labels if column in units_among(labels.columns)]
        self.classes_ = np.tile([0, 1], (len(self.units_), 1))
        self._constants = {unit: data.table[unit].mean().round() for unit in self.model_.made["skipped"]}
        for unit, reason in self.model_.made["skipped"].items():
            warnings.warn(f"{unit} is skipped: it has {reason}, so all its predictions are alike", stacklevel=2)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return (n, n_units): the probability that each unit is present, whatever its confidence."""
        return np.asarray(self._read(X).assign(**self._constants)[self.units_])

    def predict(self, X: Any) -> Array:
        return (self.predict_proba(X) >= PRESENT_FROM).astype(int)

    def score(self, X: Any, y: Any) -> float:
        """The mean ROC AUC of the trained units that have both kinds of example in `y`."""
        probabilities, units = self.predict_proba(X), tuple(self.units_)
        labels = unit_states(_unit_table(X, y, units).reindex(columns=units), units)
        areas = [
            roc_auc_score(states[states != UNKNOWN], scores[states != UNKNOWN])
            for unit, states, scores in zip(units, labels.T, probabilities.T, strict=True)
            if 0 in states and 1 in states and unit not in self._constants
        ]
        return float(np.mean(areas)) if areas else np.nan


def _unit_table(X: Any, y: Any, units: Sequence[str] | None) -> pd.DataFrame:
    table = pd.DataFrame(y)
    if isinstance(table.columns, pd.RangeIndex):  # as from `cross_val_predict`, which drops the names
        table.columns = list(units) if units is not None else [_name_in(X, table[column]) for column in table]
    table = table.rename(columns=lambda column: unit_column(str(column)) or "").drop(columns="", errors="ignore")
    presence = table[units_among(table.columns)].astype(float)
    if presence.empty or table.columns.has_duplicates or ((presence < 0) | (presence > 1)).any(axis=None):
        raise DataError("y must be a table with a column for each unit, such as 'AU12', from 0 to 1 or NaN")
    return table.astype(float)


def _name_in(X: Any, labels: pd.Series) -> str:
    units = units_among(map(str, X.columns)) if isinstance(X, pd.DataFrame) else []
    alike = [unit for unit in units if np.array_equal(X[unit], labels, equal_nan=True)]
    if len(alike) != 1:
        raise DataError(
            "y's columns have no names; give them in `units`, as in units=['AU12', 'AU06']. "
            "For `cross_val_predict`, every label must also be 0 or 1"
        )
    return alike[0]


def _missed(data: LabelledFaces) -> str:
    first, others = data.missed.iloc[0], len(data.missed) - 1
    return f"{first.path}: {first.problem}" + f" (and {others} more)" * bool(others)
