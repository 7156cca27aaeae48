"""What the analysis gives: arrays with one row per face."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

from mien.arrays import Array
from mien.geometry.landmarks import POINTS
from mien.media.picture import Picture
from mien.models.fusion import triangle_confidence
from mien.results.schema import HIDDEN_BELOW

if TYPE_CHECKING:
    from collections.abc import Sequence


@dataclass(frozen=True, eq=False, repr=False)
class Faces:
    """No face is length zero. NaN marks what was hidden, and what the model does not measure."""

    ids: Array  # (n,), stable within a video
    boxes: Array  # (n, 4): x, y, width, height, in pixels
    landmarks: Array  # (n, 68, 2), x then y, in pixels
    pose: Array  # (n, 3): yaw, pitch, roll, in degrees
    point_confidence: Array  # (n, 49), for `points`
    part_confidence: Array  # (n, 4): right eye, left eye, nose, mouth
    classes: tuple[str, ...]
    probabilities: Array  # (n, n_classes)
    expression_confidence: Array  # (n,)
    leps: Array  # (n, 79, n_classes): each triangle's own probabilities
    units: tuple[str, ...]
    au_probability: Array  # (n, n_units)
    au_confidence: Array  # (n, n_units)
    au_intensity: Array  # (n, n_units), 0 to 5
    au_sides: Array  # (n, n_units, 2): the probability on the right, then the left

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | Array | Sequence[int]) -> Faces:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{name: value[rows] for name, value in values.items() if not isinstance(value, tuple)})

    @property
    def expressions(self) -> list[str | None]:
        """Each face's top class; None where too little was seen."""
        return [self.classes[row.argmax()] if row[0] >= 0 else None for row in self.probabilities]

    @property
    def points(self) -> Array:
        """(n, 49, 2): the landmarks that the mesh joins."""
        return self.landmarks[:, POINTS]

    @property
    def hidden_triangles(self) -> Array:
        """(n, 79) bool."""
        return triangle_confidence(self.point_confidence) < HIDDEN_BELOW

    def _repr_html_(self) -> str:
        from mien.results.notebook import faces_html

        return faces_html(self)

    def __repr__(self) -> str:
        faces = zip(self.ids, self.expressions, self.expression_confidence, strict=True)
        return f"Faces({', '.join(f'{id_}: {name} (confidence {seen:.2f})' for id_, name, seen in faces)})"


@dataclass(frozen=True, eq=False)
class FrameResult:
    source: str
    frame: int  # from 0
    time: float  # seconds; NaN for a still
    faces: Faces
    picture: Picture  # `picture.rgb()` gives the pixels

    def _repr_html_(self) -> str:
        from mien.results.notebook import frame_html

        return frame_html(self)
