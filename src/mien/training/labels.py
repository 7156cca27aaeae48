"""A table's labels as numbers, with the checks that come before any long work."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mien import __version__
from mien.arrays import Array
from mien.datasets import LabelledFaces
from mien.datasets.listing import check_trainable
from mien.datasets.names import units_among
from mien.errors import DataError
from mien.facs import EXPRESSIONS
from mien.training.options import Options

UNKNOWN = -1
MAX_CLASSES = 100


def subjects_of(data: LabelledFaces) -> Array:
    """Return the (n,) names of the subjects.

    A face with no known subject is named for its picture, in a way that does not depend on the table or on where the
    files are kept.
    """
    table = data.table.reindex(columns=["subject", "path", "origin", "frame", "has_subject"])
    names = []
    for subject, path, origin, frame, is_named in zip(*(table[column].tolist() for column in table), strict=True):
        if subject in (path, origin):
            subject = "/".join(Path(path).parts[-2:]) + ("" if subject == path else f" {frame:.0f}")
        # A forest knows its subjects by these names, whichever letter case a later table gives them.
        names.append(str(subject).upper() if is_named is True else str(subject))
    return np.array(names, object)


def expression_classes(table: pd.DataFrame) -> tuple[str, ...]:
    """Return the classes to train: the usual ones in their usual order, and then the others."""
    counts = table.expression.value_counts()
    if counts.empty:
        raise DataError(f"{_sources(table)}: no face has an expression; add a column named 'expression'")
    if len(counts) > MAX_CLASSES:
        raise DataError(f"{_sources(table)}: has {len(counts)} classes, over the limit of {MAX_CLASSES}")
    check_trainable(table, "expression")
    return (*(name for name in EXPRESSIONS if name in counts), *sorted(set(counts.index) - set(EXPRESSIONS)))


def class_numbers(table: pd.DataFrame, classes: tuple[str, ...]) -> Array:
    """Return each row's position in `classes`, or UNKNOWN, as (n,) integers."""
    return np.asarray(pd.Index(classes).get_indexer(table.expression), np.int16)


def unit_states(table: pd.DataFrame, units: tuple[str, ...]) -> Array:
    """Return (n, n_units): 1 for present, 0 for absent, or UNKNOWN where the label is blank or exactly borderline."""
    values = table[list(units)].to_numpy(float)
    return np.select([values > 0.5, values < 0.5], [1, 0], UNKNOWN).astype(np.int16)


def trainable_units(table: pd.DataFrame) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return the units that have examples of both kinds, and the reason that each of the others is skipped."""
    units = tuple(units_among(table.columns))
    if not units:
        raise DataError(f"{_sources(table)}: has no action units; add columns named AU01, AU02 and so on")
    check_trainable(table, "action_units")
    skipped = {}
    for unit, states in zip(units, unit_states(table, units).T, strict=True):
        if lacking := [kind for state, kind in ((1, "positive"), (0, "negative")) if state not in states]:
            skipped[unit] = f"no {' or '.join(lacking)} example"
    return tuple(unit for unit in units if unit not in skipped), skipped


def with_expressions(data: LabelledFaces, options: Options) -> tuple[LabelledFaces, tuple[str, ...], dict[str, Any]]:
    """Return the faces that have an expression, the classes, and the `made` of a model that is trained on them."""
    classes, data = expression_classes(data.table), data[data.table.expression.notna().to_numpy()]
    return data, classes, _made(data, options)


def with_units(data: LabelledFaces, options: Options) -> tuple[LabelledFaces, tuple[str, ...], dict[str, Any]]:
    """Like `with_expressions`, for action units. The key "skipped" of `made` names the units that are left out."""
    units, skipped = trainable_units(data.table)
    data = data[data.table[list(units)].notna().any(axis=1).to_numpy()]
    return data, units, _made(data, options) | {"skipped": skipped}


def _made(data: LabelledFaces, options: Options) -> dict[str, Any]:
    return {"mien": __version__, **options.described(), "data": described_data(data.table)}


def described_data(table: pd.DataFrame) -> dict[str, Any]:
    """Return what a model file says of its data: counts, and no paths or subjects' names."""
    faces = {str(name): int(count) for name, count in table.dataset.value_counts().items()}
    return {"faces": faces, "subjects": int(table.subject.nunique())}


def _sources(table: pd.DataFrame) -> str:
    return ", ".join(map(str, table.dataset.unique())) or "the data"
