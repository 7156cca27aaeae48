"""The models of one run, each in its role. Analysis, training and evaluation all score faces through this."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.files import AnyPath
from mien.models.model import Model
from mien.models.stages import Confidence
from mien.models.storage import DEFAULT, load_model
from mien.results.schema import Output


class FaceScores(NamedTuple):
    """Every score of a batch of faces, hidden or not."""

    columns: dict[str, Array]  # an (n,) array for each column of the results table that the models give
    visibility: Array  # (n, 49): each point's confidence
    leps: Array  # (n, 79, n_classes): each triangle's own class probabilities


@dataclass(frozen=True, eq=False)
class ModelSet:
    """Which model finds the faces, which one the user chose, and which one lends what the chosen one lacks."""

    finder: Model  # finds and follows faces, and gives their landmarks and pose
    chosen: Model
    lender: Model  # new heads are trained on its networks, too

    @cached_property
    def outputs(self) -> tuple[Output, ...]:
        """The chosen model's outputs, followed by the borrowed ones."""
        return (*self.chosen.outputs, *(output for output in self.lender.outputs if self._is_borrowed(output)))

    @property
    def confidence(self) -> Confidence:
        """The stage that judges what is hidden."""
        confidence = self.chosen.confidence or self.lender.confidence
        assert confidence is not None
        return confidence

    def score(self, faces: AlignedFaces) -> FaceScores:
        """Score every output. One model judges what is hidden for all of them: the chosen one, if it can."""
        visibility = (self.lender if self.chosen.confidence is None else self.chosen).visibility(faces)
        own = self.chosen.read(faces, visibility)
        columns, expression = own.columns(), own.expression
        if self._borrowed.outputs:
            borrowed = self._borrowed.read(faces, visibility)
            columns, expression = borrowed.columns() | columns, expression or borrowed.expression
        assert expression is not None
        return FaceScores(columns, visibility, expression.leps)

    def with_chosen(self, model: Model) -> ModelSet:
        return replace(self, chosen=model)

    @cached_property
    def _borrowed(self) -> Model:
        """The lender, cut down to the stages that add an output."""
        units = self.lender.action_units
        return Model(
            expression=self.lender.expression if self.chosen.expression is None else None,
            action_units=units if units and any(map(self._is_borrowed, units.outputs)) else None,
            measures=tuple(stage for stage in self.lender.measures if any(map(self._is_borrowed, stage.outputs))),
        )

    def _is_borrowed(self, output: Output) -> bool:
        return all(output.name != own.name for own in self.chosen.outputs)


def load_models(chosen: AnyPath | Model = DEFAULT) -> ModelSet:
    """Give the chosen model, a bundled model's name, a path or a `Model`, the company of `default` in the other roles.

    As `default` always finds the faces, every model scores the same ones and reports the same landmarks.
    """
    default = load_model(DEFAULT)
    return ModelSet(finder=default, chosen=chosen if isinstance(chosen, Model) else load_model(chosen), lender=default)
