"""What the analysis gives: arrays with one row per face."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

import numpy as np

from mien.arrays import Array
from mien.facs import SIDES
from mien.geometry.landmarks import POINTS
from mien.geometry.mesh import triangle_confidence
from mien.media.picture import Picture
from mien.results.schema import BOX, HIDDEN_BELOW, MIN_FACE_PIXELS, PART_COLUMNS, POSE, Schema

if TYPE_CHECKING:
    from mien.results.notebook import FaceRow


@dataclass(frozen=True, eq=False, repr=False)
class Faces:
    """The faces of one picture, as arrays with one row for each of the n faces. With no face, n is 0.

    NaN marks a score that was hidden, that the face is too small for, or that the model does not measure.
    `faces["AU12"]` is a column of the table, and `faces[0]` or `faces[mask]` selects some of the faces.
    """

    schema: Schema
    ids: Array  #: (n,), stable within a video
    values: Array  #: (n, len(schema.columns)) float32
    top_classes: Array  #: (n,) indices into `classes`; -1 where the parts in view do not settle it
    landmarks: Array  #: (n, 68, 2), x then y, in pixels
    point_confidence: Array  #: (n, 49): how sure it is that each of `points` is in view
    #: (n, 79, n_classes): the local expression predictions, which are each triangle's own class probabilities.
    #: They are NaN for a triangle that lies in a hidden patch.
    leps: Array

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, key: str) -> Array: ...
    @overload
    def __getitem__(self, key: int | slice | Array | list[int]) -> Faces: ...
    def __getitem__(self, key: str | int | slice | Array | list[int]) -> Array | Faces:
        if isinstance(key, str):
            return self.values[:, self.schema.places[key]]
        rows = [key] if isinstance(key, int | np.integer) else key
        arrays = self.ids, self.values, self.top_classes, self.landmarks, self.point_confidence, self.leps
        return Faces(self.schema, *(array[rows] for array in arrays))

    def __iter__(self) -> Iterator[Faces]:
        return (self[row] for row in range(len(self)))

    def columns(self, names: Sequence[str]) -> Array:
        """Return (n, len(names)) values, with NaN for a column that the model does not have."""
        places = np.array([self.schema.places.get(name, -1) for name in names], int)
        return np.where(places >= 0, self.values[:, places], np.float32("nan"))

    @property
    def boxes(self) -> Array:
        """(n, 4): x, y, width and height, in pixels."""
        return self.columns(BOX.columns)

    @property
    def pose(self) -> Array:
        """(n, 3): yaw, pitch and roll, in degrees."""
        return self.columns([angle.name for angle in POSE])

    @property
    def part_confidence(self) -> Array:
        """(n, 4): how sure it is that the right eye, the left eye, the nose and the mouth are in view."""
        return self.columns(PART_COLUMNS)

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the model's expressions."""
        return self.schema.classes

    @property
    def probabilities(self) -> Array:
        """(n, n_classes): the probability of each of `classes`."""
        return self.columns(self.classes)

    @property
    def expressions(self) -> list[str | None]:
        """Each face's top class; None where too little was seen."""
        return [None if number < 0 else self.classes[number] for number in self.top_classes]

    @property
    def expression_confidence(self) -> Array:
        """(n,): the share of the expression's evidence that is in view."""
        return self["expression_confidence"]

    @property
    def units(self) -> tuple[str, ...]:
        """The names of the action units."""
        return self.schema.units

    @property
    def au_probability(self) -> Array:
        """(n, n_units): the probability that each of `units` is present."""
        return self.columns(self.units)

    @property
    def au_confidence(self) -> Array:
        """(n, n_units): how well the region of each of `units` was seen, from 0 to 1."""
        return self.columns([f"{unit}_confidence" for unit in self.units])

    @property
    def au_intensity(self) -> Array:
        """(n, n_units): the FACS intensity of each of `units`, from 0 to 5."""
        return self.columns([f"{unit}_intensity" for unit in self.units])

    @property
    def au_sides(self) -> Array:
        """(n, n_units, 2): the probability on the right, then the left."""
        return np.stack([self.columns([f"{unit}_{side}" for unit in self.units]) for side in SIDES], axis=2)

    @property
    def points(self) -> Array:
        """(n, 49, 2): the landmarks that the mesh joins."""
        return self.landmarks[:, POINTS]

    @property
    def hidden_triangles(self) -> Array:
        """(n, 79) bool: which of the mesh's triangles are hidden."""
        return np.asarray((triangle_confidence(self.point_confidence) < HIDDEN_BELOW) | np.isnan(self.leps[..., 0]))

    @property
    def is_too_small(self) -> Array:
        """(n,) bool: the faces that were left unscored because of their size."""
        return np.asarray((self.boxes[:, 2:].mean(axis=1) < MIN_FACE_PIXELS) & np.isnan(self.probabilities[:, 0]))

    def _repr_html_(self) -> str:
        from mien.results.notebook import faces_html  # only now, as it loads Pillow's drawing and fonts

        return faces_html(self._notebook_rows())

    def _notebook_rows(self) -> list[FaceRow]:
        from mien.results.notebook import FaceRow

        return [
            FaceRow(
                id=int(face.ids[0]),
                classes=dict(zip(self.classes, face.probabilities[0].tolist(), strict=True)),
                units=dict(zip(self.units, face.au_probability[0].tolist(), strict=True)),
                hidden_parts=(face.part_confidence[0] < HIDDEN_BELOW).tolist(),
                is_too_small=bool(face.is_too_small[0]),
                points=face.points[0],
                leps=face.leps[0],
                hidden_triangles=face.hidden_triangles[0],
            )
            for face in self
        ]

    def __repr__(self) -> str:
        faces = zip(self.ids, self.expressions, self.expression_confidence, strict=True)
        return f"Faces({', '.join(f'{id_}: {name} (confidence {seen:.2f})' for id_, name, seen in faces)})"


@dataclass(frozen=True, eq=False)
class FrameResult:
    """One analysed photo or video frame: where it comes from, its faces, and its picture."""

    source: str
    frame: int  #: from 0
    time: float  #: seconds; NaN for a still
    faces: Faces
    picture: Picture  #: `picture.rgb()` gives the pixels

    @property
    def size(self) -> tuple[int, int]:
        """The picture's width and height."""
        return self.picture.width, self.picture.height

    def _repr_html_(self) -> str:
        from mien.results.notebook import frame_html

        moment = "" if math.isnan(self.time) else f"frame {self.frame}, {self.time:.2f} s"
        return frame_html(f"{self.source} {moment}", self.picture, self.faces._notebook_rows())
