"""A model, and what it reads from aligned faces."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.geometry.mesh import N_TRIANGLES, TRIANGLE_SIDES
from mien.models import fusion
from mien.models.calibration import Calibration
from mien.models.stages import ActionUnitHead, Confidence, Expert
from mien.results.schema import HIDDEN_BELOW


@dataclass(frozen=True, eq=False)
class ExpressionReading:
    classes: tuple[str, ...]
    probabilities: Array  # (n, n_classes)
    confidence: Array  # (n,): how much of the evidence for the top class was in view
    leps: Array  # (n, 79, n_classes)


@dataclass(frozen=True, eq=False)
class ActionUnitReading:
    """Scores are given whatever their confidence. NaN marks what the model does not measure."""

    units: tuple[str, ...]
    probability: Array  # (n, n_units)
    confidence: Array  # (n, n_units)
    intensity: Array  # (n, n_units), 0 to 5
    sides: Array  # (n, n_units, 2), right then left
    side_confidence: Array  # (n, n_units, 2)


@dataclass(frozen=True, eq=False)
class Reading:
    point_confidence: Array  # (n, 49)
    expression: ExpressionReading | None
    action_units: ActionUnitReading | None

    def with_rows(self, rows: list[int], other: Reading) -> Reading:
        """A copy in which `other` takes the place of these faces."""

        def merged(old: Any, new: Any) -> Any:
            if isinstance(old, np.ndarray):
                old = old.copy()
                old[rows] = new
            elif old is not None and not isinstance(old, tuple):
                old = replace(old, **{name: merged(value, getattr(new, name)) for name, value in vars(old).items()})
            return old

        return cast(Reading, merged(self, other))


@dataclass(frozen=True, eq=False)
class ExpressionHead:
    expert: Expert
    weighted: bool = True  # Eq. 6 rather than Eq. 4
    calibration: Calibration | None = None

    def read(self, faces: AlignedFaces, triangles: Array) -> ExpressionReading:
        local = faces.derived(self.expert.local_predictions)
        probabilities = fusion.fuse(local, triangles if self.weighted else None)
        if self.calibration is not None:
            probabilities = self.calibration(probabilities)
        confidence = fusion.evidence_in_view(local, triangles, probabilities.argmax(axis=1))
        return ExpressionReading(self.expert.classes, probabilities, confidence, local.leps)


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that its own outputs depend on."""

    confidence: Confidence
    expression: ExpressionHead | None = None
    action_units: ActionUnitHead | None = None
    made: dict[str, Any] = field(default_factory=dict)  # how: the method, its parameters and the data, as JSON values

    def read(self, faces: AlignedFaces) -> Reading:
        points = self.confidence.point_confidence(faces) * faces.in_view
        triangles = fusion.triangle_confidence(points)
        return Reading(
            points,
            None if self.expression is None else self.expression.read(faces, triangles),
            None if self.action_units is None else _read_action_units(self.action_units, faces, triangles),
        )


def _read_action_units(head: ActionUnitHead, faces: AlignedFaces, triangles: Array) -> ActionUnitReading:
    probability, sides, side_intensity = head.score(faces)
    confidence = fusion.action_unit_confidence(triangles, head.relevance)
    side_relevance = (head.relevance[:, None] * TRIANGLE_SIDES).reshape(-1, N_TRIANGLES)
    side_confidence = fusion.action_unit_confidence(triangles, side_relevance).reshape(*confidence.shape, 2)
    intensity = np.full_like(probability, np.nan)
    if sides is None:
        sides = np.full_like(side_confidence, np.nan)
    else:
        # A hidden side has no say, unless both are hidden.
        seen = side_confidence >= HIDDEN_BELOW
        counts = seen | ~seen[..., ::-1]
        probability = (sides * counts).max(axis=2)
        if side_intensity is not None:
            graded = [unit in head.graded_units for unit in head.units]
            intensity = np.where(graded, (side_intensity * counts).max(axis=2), np.nan)
        sides = np.where([[unit in head.sided_units] for unit in head.units], sides, np.nan)
    return ActionUnitReading(head.units, probability, confidence, intensity, sides, side_confidence)
