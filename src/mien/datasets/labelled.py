"""Labelled faces: a table, and the aligned face of each of its rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets.cache import FaceCache, StoredFaces, as_record, digest, file_stamp
from mien.datasets.names import split_name, units_among
from mien.datasets.pictures import face_boxes, is_still, map_pictures
from mien.datasets.reading import Paths, read_labels
from mien.errors import InputError, UsageError
from mien.faces.aligned import AlignedFaces
from mien.faces.detector import Square
from mien.media.picture import Picture
from mien.pipeline.finding import FaceFinder, Sighting

NO_FACE, MISSING_FILE = "no face found", "no such file"


@dataclass(frozen=True, eq=False)
class LabelledFaces:
    """`data[rows]` chooses faces by mask, positions or slice, and reads no pixels until `faces` is asked for."""

    table: pd.DataFrame  # a row per face, indexed from 0, with the columns of `read_labels`; NaN is unknown
    missed: pd.DataFrame  # the rows that gave no face, each with its `problem`; empty after choosing rows
    stored: StoredFaces

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice | Array | pd.Series | Sequence[int]) -> LabelledFaces:
        positions = np.arange(len(self))[rows]
        table = self.table.iloc[positions].reset_index(drop=True)
        return LabelledFaces(table, self.missed.iloc[:0], self.stored[positions])

    @cached_property
    def faces(self) -> AlignedFaces:
        """Memory-mapped, when they are many."""
        return self.stored.aligned()

    @property
    def picture_landmarks(self) -> Array:
        """(n, 68, 2), in pixels of the pictures that the faces were cut from."""
        return self.stored.field("picture_landmarks")

    @property
    def units(self) -> list[str]:
        """The action units that have a column."""
        return units_among(self.table.columns)

    def with_table(self, table: pd.DataFrame) -> LabelledFaces:
        """The same faces under other labels."""
        if len(table) != len(self):
            raise ValueError(f"the table must have a row for each of {len(self)} faces, got {len(table)}")
        return replace(self, table=table.reset_index(drop=True))


def load_faces(
    paths: Paths, *, cropped: bool = False, split: str | Sequence[str] | None = None, jobs: int | None = None
) -> LabelledFaces:
    """Read labelled data and align its faces, or those of the named splits."""
    table = read_labels(paths, cropped=cropped)
    return align_labels(table if split is None else rows_of_split(table, split), jobs=jobs)


def rows_of_split(table: pd.DataFrame, split: str | Sequence[str]) -> pd.DataFrame:
    wanted = [split_name(name) for name in ([split] if isinstance(split, str) else split)]
    present = sorted(table.split.dropna().unique())
    if unknown := [name for name in wanted if name not in present]:
        raise UsageError(f"the data has no split {unknown[0]!r}; it has {', '.join(present) or 'no splits'}")
    return table[table.split.isin(wanted)]


def align_labels(
    table: pd.DataFrame,
    *,
    jobs: int | None = None,
    alter: Callable[[int, Picture], Picture] | None = None,
    alteration_ids: Sequence[str] | None = None,
) -> LabelledFaces:
    """Find and align the face of each row of a table from `read_labels`, unless the cache has it.

    `alter(position, picture)` changes each picture first; `alteration_ids` then tells the cache how, row by row.
    """
    table = table.reset_index(drop=True)
    keys = _keys(table, alteration_ids or [""] * len(table))
    problems = np.array([NO_FACE if key else MISSING_FILE for key in keys], object)
    finder, is_cropped, boxes = FaceFinder(), table.cropped.to_numpy(bool), face_boxes(table)
    with closing(FaceCache()) as faces:
        pending = [position for position, key in enumerate(keys) if key and key not in faces]

        def find(number: int, picture: Picture) -> Array | None:
            picture = picture if alter is None else alter(pending[number], picture)
            face = _labelled_face(finder, picture, is_cropped[pending[number]], boxes[pending[number]])
            return None if face is None else as_record(face)

        for number, outcome in map_pictures(table.iloc[pending], find, task="Aligning faces", jobs=jobs):
            if isinstance(outcome, InputError):
                problems[pending[number]] = str(outcome).removeprefix(f"{table.path[pending[number]]}: ")
            else:
                faces.add(keys[pending[number]], outcome)
    found = np.array([faces.has_face(key) for key in keys], bool)
    stored = faces.stored([key for key in keys if faces.has_face(key)])
    return LabelledFaces(table[found].reset_index(drop=True), table.assign(problem=problems)[~found], stored)


def _labelled_face(finder: FaceFinder, picture: Picture, cropped: bool, box: Array) -> Sighting | None:
    if cropped or np.isnan(box).any():
        return finder.main_face(picture, cropped=cropped)
    x, y, width, height = box
    place = Square(complex(x + width / 2, y + height / 2), max(width, height))
    if there := [face for face in finder.find(picture) if face.is_at([place])]:
        return min(there, key=lambda face: abs(face.square.centre - place.centre)).on_mesh()
    # In a video, a face is followed through frames in which the detector would not find it.
    face = finder.look(picture, place)
    return face.on_mesh() if face.is_at([place]) and face.shows(1) else None


def _keys(table: pd.DataFrame, alteration_ids: Sequence[str]) -> list[bytes]:
    """What each row's face depends on; empty where the file is missing."""
    stamp = cache(file_stamp)
    boxes = ["" if np.isnan(box[0]) else f" {box.tolist()}" for box in face_boxes(table)]
    return [
        digest(f"{file} {0 if is_still(path) else int(frame)} {cropped:d} {how}{box}") if (file := stamp(path)) else b""
        for path, frame, cropped, how, box in zip(
            table.path, table.frame, table.cropped.tolist(), alteration_ids, boxes, strict=True
        )
    ]
