"""Labelled faces: a table, and the aligned face of each of its rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets.names import split_name, units_among
from mien.datasets.reading import Paths, read_labels
from mien.datasets.store import NO_FACE as NO_FACE
from mien.datasets.store import Alteration, FaceStore, StoredFaces
from mien.errors import UsageError
from mien.faces.aligned import AlignedFaces
from mien.faces.crops import Crop
from mien.models.model_set import ModelSet, load_models


@dataclass(frozen=True, eq=False)
class LabelledFaces:
    """`data[rows]` chooses faces by mask, positions or slice. No pixels are read until a model asks for a crop."""

    table: pd.DataFrame  # a row per face, indexed from 0, with the columns of `read_labels`; NaN is unknown
    missed: pd.DataFrame  # the rows that gave no face, each with its `problem`; empty after choosing rows
    stored: StoredFaces
    models: ModelSet  # its finder found these faces, and training builds on its lender

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice | Array | pd.Series | Sequence[int]) -> LabelledFaces:
        positions = np.arange(len(self))[rows]
        table = self.table.iloc[positions].reset_index(drop=True)
        return LabelledFaces(table, self.missed.iloc[:0], self.stored[positions], self.models)

    @cached_property
    def faces(self) -> AlignedFaces:
        """The faces as any model takes them. Their crops are memory-mapped when they are many."""
        return self.stored.aligned()

    @property
    def picture_landmarks(self) -> Array:
        """The (n, 68, 2) landmarks that an analysis would report, in pixels of the pictures."""
        return self.stored.landmarks()

    @property
    def units(self) -> list[str]:
        """The action units that have a column."""
        return units_among(self.table.columns)

    def prepare(self, crop: Crop) -> None:
        """Cut a crop of all the faces now. Left to a worker thread, that long step could not be interrupted."""
        self.stored.store.crop(crop, self.stored.positions[:0])

    def with_table(self, table: pd.DataFrame) -> LabelledFaces:
        """Return the same faces under other labels."""
        if len(table) != len(self):
            raise ValueError(f"the table must have a row for each of {len(self)} faces, got {len(table)}")
        return replace(self, table=table.reset_index(drop=True))


def load_faces(
    paths: Paths, *, cropped: bool = False, split: str | Sequence[str] | None = None, jobs: int | None = None
) -> LabelledFaces:
    """Read labelled data and align its faces, or only those of the named splits."""
    table = read_labels(paths, cropped=cropped)
    return align_labels(table if split is None else rows_of_split(table, split), jobs=jobs)


def rows_of_split(table: pd.DataFrame, split: str | Sequence[str]) -> pd.DataFrame:
    """Return the rows of one or more splits, each of which must exist."""
    wanted = [split_name(name) for name in ([split] if isinstance(split, str) else split)]
    present = sorted(table.split.dropna().unique())
    if unknown := [name for name in wanted if name not in present]:
        raise UsageError(f"the data has no split {unknown[0]!r}; it has {', '.join(present) or 'no splits'}")
    return table[table.split.isin(wanted)]


def align_labels(
    table: pd.DataFrame,
    *,
    models: ModelSet | None = None,
    jobs: int | None = None,
    alter: Alteration | None = None,
    alteration_ids: Sequence[str] | None = None,
) -> LabelledFaces:
    """Find the face of each row of a table from `read_labels`, with `models` or else with `load_models()`.

    `alter(position, picture)` changes each picture first; `alteration_ids` then tells the cache how, row by row.
    """
    table, models = table.reset_index(drop=True), models or load_models()
    store = FaceStore(table, models.finder, jobs=jobs, alter=alter, alteration_ids=alteration_ids)
    problems = pd.Series(store.find_faces(), dtype=object)
    found = problems.isna().to_numpy()
    missed = table.assign(problem=problems)[~found]
    return LabelledFaces(table[found].reset_index(drop=True), missed, StoredFaces(store, np.flatnonzero(found)), models)
