"""A model: the stages that score aligned faces, and the scores that they give."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.geometry.mesh import triangle_confidence
from mien.models import fusion
from mien.models.action_units import ActionUnitHead, ActionUnitScores
from mien.models.calibration import Calibration
from mien.models.locating import Locator
from mien.models.patch_fusion import PatchFusion
from mien.models.stages import Confidence, Expert, Measure
from mien.results.schema import PART_COLUMNS, Output, expression


@dataclass(frozen=True, eq=False)
class ExpressionScores:
    classes: tuple[str, ...]
    probabilities: Array  # (n, n_classes)
    confidence: Array  # (n,): how much of the evidence for the top class was in view
    leps: Array  # (n, 79, n_classes): each triangle's own probabilities


@dataclass(frozen=True, eq=False)
class ModelScores:
    """All that one model makes of a batch of faces, hidden or not."""

    point_confidence: Array  # (n, 49)
    expression: ExpressionScores | None
    action_units: ActionUnitScores | None
    measures: dict[str, Array]

    def columns(self) -> dict[str, Array]:
        """Return every score as an (n,) array, by the name of its column."""
        columns = dict(zip(PART_COLUMNS, fusion.part_confidence(self.point_confidence).T, strict=True))
        if (expression := self.expression) is not None:
            columns["expression_confidence"] = expression.confidence
            columns |= zip(expression.classes, expression.probabilities.T, strict=True)
        if self.action_units is not None:
            columns |= self.action_units.columns()
        return columns | self.measures


@dataclass(frozen=True, eq=False)
class ExpressionHead:
    """Joins an expert's local predictions into the expression of the whole face."""

    expert: Expert
    weighted: bool = True  # weight each triangle by how well it is seen (Eq. 6), rather than all alike (Eq. 4)
    calibration: Calibration | None = None
    refinement: PatchFusion | None = None
    settled_from: float = 0.0  # the probability from which a partly hidden face's class is named

    def read(self, faces: AlignedFaces, visibility: Array) -> ExpressionScores:
        """Score the expression, given the (n, 49) confidence of the points."""
        local, triangles = faces.derived(self.expert.local_predictions), triangle_confidence(visibility)
        if self.refinement is None:
            probabilities, leps = fusion.fuse(local, triangles if self.weighted else None), local.leps
        else:
            probabilities, leps = self.refinement.refined(faces, local, visibility)
        if self.calibration is not None:
            probabilities = self.calibration(probabilities)
        confidence = fusion.evidence_in_view(local, triangles, probabilities.argmax(axis=1))
        return ExpressionScores(self.expert.classes, probabilities, confidence, leps)


@dataclass(frozen=True, eq=False)
class Model:
    """The contents of a model file. Any stage may be missing: a `ModelSet` fills the gaps from another model."""

    confidence: Confidence | None = None
    expression: ExpressionHead | None = None
    action_units: ActionUnitHead | None = None
    made: dict[str, Any] = field(default_factory=dict)  # the training method, its options and the data, as JSON values
    measures: tuple[Measure, ...] = ()
    locator: Locator | None = None  # only a model that finds faces has one
    # By the name of an output: its `video_threshold` and `rest_weight`, which are fitted on people in video.
    video_calibration: dict[str, list[float]] = field(default_factory=dict)

    @cached_property
    def outputs(self) -> tuple[Output, ...]:
        """The declarations of what the model's own stages score."""
        head = self.expression
        outputs = (
            *([] if head is None else [expression(head.expert.classes, head.settled_from)]),
            *([] if self.action_units is None else self.action_units.outputs),
            *(output for stage in self.measures for output in stage.outputs),
        )
        return tuple(map(self._with_video_calibration, outputs))

    def _with_video_calibration(self, output: Output) -> Output:
        if output.name not in self.video_calibration:
            return output
        threshold, weight = self.video_calibration[output.name]
        return replace(output, video_threshold=threshold, rest_weight=weight)

    def visibility(self, faces: AlignedFaces) -> Array:
        """Return each point's confidence, (n, 49). It is 0 for a point that is outside the picture or turned away."""
        if self.confidence is None:
            raise ValueError("this model does not judge what is hidden; score with `load_models(model)`")
        return np.asarray(faces.derived(self.confidence.point_confidence) * faces.in_view)

    def read(self, faces: AlignedFaces, visibility: Array | None = None) -> ModelScores:
        """Run the model's own stages. They go by its own visibility, unless another model's is given."""
        points = self.visibility(faces) if visibility is None else visibility
        return ModelScores(
            points,
            None if self.expression is None else self.expression.read(faces, points),
            None if self.action_units is None else self.action_units.read(faces, points),
            {name: values for stage in self.measures for name, values in stage.measure(faces, points).items()},
        )
