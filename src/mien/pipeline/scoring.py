"""From located faces to results: the chosen model, with the bundled one for what it was not trained for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces, align
from mien.faces.fitter import Fit
from mien.faces.pose import head_pose
from mien.geometry.landmarks import MIRROR
from mien.media.picture import Picture
from mien.models.fusion import part_confidence
from mien.models.model import Model
from mien.models.storage import BUNDLED, load_model
from mien.pipeline.steady import read_steadily
from mien.results.faces import Faces
from mien.results.schema import HIDDEN_BELOW, MIN_EXPRESSION_CONFIDENCE

_MIRRORED_POSE = np.array([-1, 1, -1], np.float32)


class Located(NamedTuple):
    """One face, cut out and ready to be read."""

    id: int
    landmarks: Array  # (68, 3), in the picture
    picture_size: tuple[int, int]
    aligned: AlignedFaces


class Reader:
    def __init__(self, model: str | os.PathLike[str], *, keep_hidden: bool, mirrored: bool) -> None:
        self._keep_hidden, self._mirrored = keep_hidden, mirrored
        self._name = model
        self.models = [load_model(model)]  # the chosen one first
        if model not in BUNDLED and _has_outputs_beyond(self._default, self.models[0]):
            self.models.append(self._default)
        self.classes = next(model.expression.expert.classes for model in self.models if model.expression)
        heads = [model.action_units for model in self.models if model.action_units]
        # For each unit, the first head that has it, and its place among all the heads' units.
        owners = [(unit, head) for head in heads for unit in head.units]
        names = [unit for unit, _ in owners]
        self.units = tuple(sorted(set(names)))
        self._unit_places = np.array([names.index(unit) for unit in self.units])
        chosen = [owners[place] for place in self._unit_places]
        self.graded_units = tuple(unit for unit, head in chosen if unit in head.graded_units)
        self.sided_units = tuple(unit for unit, head in chosen if unit in head.sided_units)

    @cached_property
    def _default(self) -> Model:
        return self.models[0] if self._name == "default" else load_model("default")

    def parts_seen(self, picture: Picture, fit: Fit) -> int:
        """The default model judges this whichever is chosen, so that all models find the same faces."""
        face = align(picture, fit.landmarks)
        parts = part_confidence(self._default.confidence.point_confidence(face) * face.in_view)
        return int((parts >= HIDDEN_BELOW).sum())

    def read(self, located: Sequence[Located]) -> Faces:
        aligned = AlignedFaces.concatenate([face.aligned for face in located])
        landmarks = np.array([face.landmarks for face in located], np.float32).reshape(-1, 68, 3)
        pose = head_pose(landmarks)
        if self._mirrored:
            aligned, landmarks, pose = aligned.mirrored(), landmarks[:, MIRROR], pose * _MIRRORED_POSE
        readings = [read_steadily(model, aligned) for model in self.models]
        expression = next(reading.expression for reading in readings if reading.expression)

        def of_units(name: str) -> Array:
            values = [getattr(reading.action_units, name) for reading in readings if reading.action_units]
            return np.concatenate(values, axis=1)[:, self._unit_places] if values else np.empty((len(aligned), 0))

        confidence = of_units("confidence")
        return Faces(
            ids=np.array([face.id for face in located], np.int32),
            boxes=_boxes(landmarks, np.array([face.picture_size for face in located]).reshape(-1, 2)),
            landmarks=landmarks[..., :2],
            pose=pose,
            point_confidence=readings[0].point_confidence,
            part_confidence=part_confidence(readings[0].point_confidence),
            classes=self.classes,
            probabilities=self._if(
                expression.confidence[:, None] >= MIN_EXPRESSION_CONFIDENCE, expression.probabilities
            ),
            expression_confidence=expression.confidence,
            leps=expression.leps,
            units=self.units,
            au_probability=self._if(confidence >= HIDDEN_BELOW, of_units("probability")),
            au_confidence=confidence,
            au_intensity=self._if(confidence >= HIDDEN_BELOW, of_units("intensity")),
            au_sides=self._if(of_units("side_confidence") >= HIDDEN_BELOW, of_units("sides")),
        )

    def _if(self, seen: Array, values: Array) -> Array:
        return values if self._keep_hidden else np.where(seen, values, np.float32("nan"))


def _has_outputs_beyond(bundled: Model, own: Model) -> bool:
    units = [set(model.action_units.units if model.action_units else ()) for model in (bundled, own)]
    return own.expression is None or not units[0] <= units[1]


def _boxes(landmarks: Array, picture_sizes: Array) -> Array:
    """Brows to chin and cheek to cheek, as far as that is in the picture."""
    low = landmarks[..., :2].min(axis=1).clip(0, picture_sizes)
    high = landmarks[..., :2].max(axis=1).clip(0, picture_sizes)
    return np.hstack([low, high - low]).astype(np.float32)
