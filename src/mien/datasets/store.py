"""The faces of a labels table in the cache: where each one was found, and the crops that models have asked for."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np
import pandas as pd

from mien import __version__
from mien.arrays import Array
from mien.datasets.cache import RowCache, cache_folder, digest, file_stamp
from mien.datasets.pictures import face_boxes, is_still, map_pictures, square_of_box
from mien.errors import DataError, InputError
from mien.faces.aligned import AlignedFaces
from mien.faces.crops import PART_PATCHES, Crop, LocatedFaces
from mien.faces.detector import Square
from mien.geometry.landmarks import POINTS
from mien.media.picture import ArrayPicture, Picture
from mien.models.model import Model
from mien.models.storage import model_digest
from mien.pipeline.finding import FaceFinder, Sighting, refined_landmarks

T = TypeVar("T")

NO_FACE, MISSING_FILE = "no face found", "no such file"
# Takes a row's position in the table and its picture, and returns the picture to use in its place.
Alteration = Callable[[int, Picture], Picture]

_LOCATION = np.dtype(
    [
        ("rough_landmarks", np.float64, (68, 2)),  # these place the crops
        ("landmarks", np.float32, (68, 2)),  # these are what an analysis reports
        ("detection", np.float64, (4,)),  # x, y, side and angle; NaN if the detector did not find the face
        ("in_view", bool, (len(POINTS),)),
        ("head_angles", np.float32, (2,)),
    ]
)


class FaceStore:
    """Finds the face of each row of a table, and cuts any crop of those faces, unless the cache has it already.

    `alter` changes each picture first, and `alteration_ids` tells the cache how, with a text for each row.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        finder: Model,
        *,
        jobs: int | None = None,
        alter: Alteration | None = None,
        alteration_ids: Sequence[str] | None = None,
    ) -> None:
        self._table, self._finder, self._jobs, self._alter = table, finder, jobs, alter
        self.keys = _keys(table, alteration_ids or [""] * len(table))
        self._folder = cache_folder() / _finder_id(finder)
        self._locations = RowCache(self._folder, np.empty(0, _LOCATION))
        self._crops: dict[Crop, RowCache] = {}
        self._lock = threading.Lock()

    def find_faces(self) -> list[str | None]:
        """Find the faces, and return for each row None, or the reason that it has no face."""
        finder, boxes = FaceFinder(self._finder), face_boxes(self._table)
        is_cropped = self._table.cropped.to_numpy(bool)

        def find(position: int, picture: Picture) -> tuple[Array, Array] | tuple[None, None]:
            face = _labelled_face(finder, picture, is_cropped[position], boxes[position])
            return (None, None) if face is None else (_location(self._finder, face), face.faces.cut(PART_PATCHES))

        # Finding a face cuts its part patches anyway. Keeping them spares most models a second pass over the pictures.
        patches, unreadable = self._open(PART_PATCHES), {}
        pending = [position for position, key in enumerate(self.keys) if key and key not in self._locations]
        try:
            for position, outcome in self._map(pending, find, "Aligning faces"):
                if isinstance(outcome, InputError):
                    unreadable[position] = str(outcome).removeprefix(f"{self._table.path[position]}: ")
                else:
                    patches.add(self.keys[position], outcome[1])
                    self._locations.add(self.keys[position], outcome[0])
        finally:
            patches.save()
            self._locations.save()
        return [
            None if self._locations.has_row(key) else unreadable.get(position, NO_FACE if key else MISSING_FILE)
            for position, key in enumerate(self.keys)
        ]

    def locations(self, positions: Array) -> Array:
        """Return a record of `_LOCATION` for each of these rows."""
        return self._locations.read([self.keys[position] for position in positions])

    def crop(self, crop: Crop, positions: Array) -> Array:
        """Return a crop of these rows' faces. The first call cuts it for all rows, so that a video is decoded once."""
        with self._lock:
            if crop not in self._crops:
                self._crops[crop] = self._cut_missing(crop)
        return self._crops[crop].read([self.keys[position] for position in positions])

    def _cut_missing(self, crop: Crop) -> RowCache:
        rows, has_face = self._open(crop), self._locations.has_row
        pending = [position for position, key in enumerate(self.keys) if has_face(key) and not rows.has_row(key)]
        locations = dict(zip(pending, self.locations(np.array(pending)), strict=True))

        def cut(position: int, picture: Picture) -> Array:
            x, y, side, angle = locations[position]["detection"].tolist()
            detection = None if np.isnan(side) else Square(complex(x, y), side, angle)
            return crop.cut(LocatedFaces([picture], locations[position]["rough_landmarks"][None], [detection]))

        try:
            for position, outcome in self._map(pending, cut, "Cutting faces"):
                if isinstance(outcome, InputError):
                    raise DataError(f"{outcome} (it could be read earlier in this run)")
                rows.add(self.keys[position], outcome)
        finally:
            rows.save()
        return rows

    def _open(self, crop: Crop) -> RowCache:
        """Open a crop's folder. Its name changes with anything that changes the crop of a test pattern."""
        example = _test_pattern(self._finder).faces.cut(crop)
        return RowCache(self._folder / digest(f"{crop!r} {example.tobytes().hex()}").decode()[:16], example)

    def _map(
        self, positions: list[int], work: Callable[[int, Picture], T], task: str
    ) -> Iterator[tuple[int, T | InputError]]:
        """Yield each position, with `work(position, picture)` or the reason that it has no picture."""

        def altered(number: int, picture: Picture) -> T:
            position = positions[number]
            return work(position, picture if self._alter is None else self._alter(position, picture))

        outcomes = map_pictures(self._table.iloc[positions], altered, task=task, jobs=self._jobs, finder=self._finder)
        return ((positions[number], outcome) for number, outcome in outcomes)


@dataclass(frozen=True, eq=False)
class StoredFaces:
    """Some of the faces of a store. Choosing rows reads nothing."""

    store: FaceStore
    positions: Array  # (n,) rows of the store's table

    def __getitem__(self, rows: Array) -> StoredFaces:
        return StoredFaces(self.store, self.positions[rows])

    @property
    def keys(self) -> list[bytes]:
        """For each face, a digest of its file, frame and box."""
        return [self.store.keys[position] for position in self.positions]

    def landmarks(self) -> Array:
        """Read the (n, 68, 2) landmarks, in pixels of the pictures."""
        return np.array(self.store.locations(self.positions)["landmarks"])

    def aligned(self) -> AlignedFaces:
        locations = self.store.locations(self.positions)
        in_view, head_angles = np.array(locations["in_view"]), np.array(locations["head_angles"])
        return AlignedFaces(in_view, lambda crop: self.store.crop(crop, self.positions), head_angles)


def _labelled_face(finder: FaceFinder, picture: Picture, cropped: bool, box: Array) -> Sighting | None:
    """Find the face that a row is about: the one at its box if it has one, or else the picture's main face."""
    if cropped or np.isnan(box).any():
        return finder.main_face(picture, cropped=cropped)
    place = square_of_box(box)
    if there := [face for face in finder.find(picture) if face.is_at([place])]:
        return min(there, key=lambda face: abs(face.square.centre - place.centre))
    # In a video, a face is followed through frames in which the detector would not find it.
    face = finder.look(picture, place)
    return face if face.is_at([place]) and face.shows(1) else None


def _location(finder: Model, face: Sighting) -> Array:
    box = face.detection
    detection = [np.nan] * 4 if box is None else [box.centre.real, box.centre.imag, box.side, box.angle]
    landmarks = refined_landmarks(finder, [face], face.faces)[0]
    return np.array([(face.landmarks, landmarks, detection, face.faces.in_view[0], face.pose[:2])], _LOCATION)


def _keys(table: pd.DataFrame, alteration_ids: Sequence[str]) -> list[bytes]:
    """Return a digest of all that each row's face depends on. It is empty where the file is missing."""
    stamp = cache(file_stamp)
    boxes = ["" if np.isnan(box[0]) else f" {box.tolist()}" for box in face_boxes(table)]
    return [
        digest(f"{file} {0 if is_still(path) else int(frame)} {cropped:d} {how}{box}") if (file := stamp(path)) else b""
        for path, frame, cropped, how, box in zip(
            table.path, table.frame, table.cropped.tolist(), alteration_ids, boxes, strict=True
        )
    ]


@cache
def _finder_id(finder: Model) -> str:
    """Return a name that changes with the release, the model, and anything that moves a test pattern's fit."""
    fit = np.rint(_test_pattern(finder).landmarks).tolist()
    return digest(repr((__version__, _LOCATION.descr, fit, model_digest(finder)))).decode()[:16]


def _test_pattern(finder: Model) -> Sighting:
    y, x = np.mgrid[:96, :96]
    return FaceFinder(finder).fit_crop(ArrayPicture((128 + 100 * np.sin(x / 7) * np.cos(y / 11)).astype(np.uint8)))
