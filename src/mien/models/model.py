"""A model, and what it reads from aligned faces."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.facs import SIDES
from mien.geometry.mesh import N_TRIANGLES, TRIANGLE_SIDES, triangle_confidence
from mien.models import fusion
from mien.models.calibration import Calibration
from mien.models.locating import Locator
from mien.models.patch_experts import PatchUnits
from mien.models.patch_fusion import PatchFusion
from mien.models.stages import ActionUnitHead, Confidence, Expert, Measure
from mien.results.schema import HIDDEN_BELOW, PART_COLUMNS, Output, action_unit, expression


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
    side_intensity: Array  # (n, n_units, 2)
    side_confidence: Array  # (n, n_units, 2)


@dataclass(frozen=True, eq=False)
class Reading:
    point_confidence: Array  # (n, 49)
    expression: ExpressionReading | None
    action_units: ActionUnitReading | None
    measures: dict[str, Array]

    def columns(self) -> dict[str, Array]:
        """Every output by the name of its column, with each side's confidence."""
        columns = dict(zip(PART_COLUMNS, fusion.part_confidence(self.point_confidence).T, strict=True))
        if (expression := self.expression) is not None:
            columns["expression_confidence"] = expression.confidence
            columns |= zip(expression.classes, expression.probabilities.T, strict=True)
        if (units := self.action_units) is not None:
            named = {"": units.probability, "_intensity": units.intensity, "_confidence": units.confidence}
            for number, side in enumerate(SIDES):
                named[f"_{side}"] = units.sides[..., number]
                named[f"_intensity_{side}"] = units.side_intensity[..., number]
                named[f"_{side}_confidence"] = units.side_confidence[..., number]
            for suffix, values in named.items():
                columns |= zip([unit + suffix for unit in units.units], values.T, strict=True)
        return columns | self.measures


@dataclass(frozen=True, eq=False)
class ExpressionHead:
    expert: Expert
    weighted: bool = True  # Eq. 6 rather than Eq. 4
    calibration: Calibration | None = None
    refinement: PatchFusion | None = None
    settled_from: float = 0.0  # the probability from which a partly hidden face's class is named

    def read(self, faces: AlignedFaces, visibility: Array) -> ExpressionReading:
        local, triangles = faces.derived(self.expert.local_predictions), triangle_confidence(visibility)
        if self.refinement is None:
            probabilities, leps = fusion.fuse(local, triangles if self.weighted else None), local.leps
        else:
            probabilities, leps = self.refinement.refined(faces, local, visibility)
        if self.calibration is not None:
            probabilities = self.calibration(probabilities)
        confidence = fusion.evidence_in_view(local, triangles, probabilities.argmax(axis=1))
        return ExpressionReading(self.expert.classes, probabilities, confidence, leps)


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that its own outputs depend on."""

    confidence: Confidence
    expression: ExpressionHead | None = None
    action_units: ActionUnitHead | None = None
    made: dict[str, Any] = field(default_factory=dict)  # how: the method, its parameters and the data, as JSON values
    measures: tuple[Measure, ...] = ()
    locator: Locator | None = None  # only `default` has one: it finds and follows faces for every model

    @cached_property
    def needs_mesh(self) -> bool:
        stages = self.confidence, self.expression and self.expression.expert, self.action_units, *self.measures
        return not all(stage is None or getattr(stage, "reads_patches", False) for stage in stages)

    @cached_property
    def outputs(self) -> tuple[Output, ...]:
        classes = self.expression
        outputs = [] if classes is None else [expression(classes.expert.classes, classes.settled_from)]
        if (head := self.action_units) is not None:
            for unit in head.units:
                is_graded, is_sided = unit in head.graded_units, unit in head.sided_units
                outputs.append(action_unit(unit, graded=is_graded, sided=is_sided, graded_sides=is_graded and is_sided))
        return (*outputs, *(output for stage in self.measures for output in stage.outputs))

    def visibility(self, faces: AlignedFaces) -> Array:
        """(n, 49): each point's confidence."""
        return np.asarray(faces.derived(self.confidence.point_confidence) * faces.in_view)

    def read(self, faces: AlignedFaces, visibility: Array | None = None) -> Reading:
        """Every output, hidden or not, by this model's own visibility unless another's is given."""
        points = self.visibility(faces) if visibility is None else visibility
        return Reading(
            points,
            None if self.expression is None else self.expression.read(faces, points),
            None if self.action_units is None else _read_action_units(self.action_units, faces, points),
            {name: values for stage in self.measures for name, values in stage.measure(faces, points).items()},
        )


def _read_action_units(head: ActionUnitHead, faces: AlignedFaces, visibility: Array) -> ActionUnitReading:
    triangles = triangle_confidence(visibility)
    side_relevance = (head.relevance[:, None] * TRIANGLE_SIDES).reshape(-1, N_TRIANGLES)
    side_confidence = fusion.action_unit_confidence(triangles, side_relevance).reshape(len(faces), len(head.units), 2)
    # A hidden side has no say, unless both are hidden.
    seen = side_confidence >= HIDDEN_BELOW
    counts = seen | ~seen[..., ::-1]
    if isinstance(head, PatchUnits):
        scores = head.score(faces, counts[..., 0] & counts[..., 1])
        confidence = head.unit_confidence(visibility, side_confidence)
    else:
        scores, confidence = head.score(faces), fusion.action_unit_confidence(triangles, head.relevance)
    probability, sides, side_intensity = scores
    if sides is not None:
        probability = (sides * counts).max(axis=2)
    sides, side_intensity = (
        np.where([[unit in reported] for unit in head.units], np.nan * counts if values is None else values, np.nan)
        for values, reported in ((sides, head.sided_units), (side_intensity, head.graded_units))
    )
    intensity = (side_intensity * counts).max(axis=2)
    return ActionUnitReading(head.units, probability, confidence, intensity, sides, side_intensity, side_confidence)
