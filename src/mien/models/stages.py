"""The interfaces of the stages that a model is built from.

A stage is a frozen dataclass of arrays and other stages, and is listed in `mien.models.storage.STAGES`. It gets its
input by `faces.cut(crop)`. The interface of an action-unit head is in `mien.models.action_units`.
"""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.results.schema import Output


class LocalPredictions(NamedTuple):
    """The first paper's local expression predictions (LEPs): one for each triangle of the face."""

    leps: Array  # (n, 79, n_classes): each triangle's class probabilities, Eq. 5
    weights: Array  # (n, 79): each triangle's weight in the mean, the paper's Z


class Expert(Protocol):
    """Predicts the expression from each triangle of the face."""

    @property
    def classes(self) -> tuple[str, ...]: ...

    def local_predictions(self, faces: AlignedFaces) -> LocalPredictions: ...


class Confidence(Protocol):
    """Judges which points of a face are covered."""

    def point_confidence(self, faces: AlignedFaces) -> Array:
        """Return (n, 49) values from 0 to 1. A point below 0.5 is hidden."""
        ...


class Measure(Protocol):
    """Gives any further outputs. The table, smoothing, events, summaries and the report follow from `outputs`."""

    @property
    def outputs(self) -> tuple[Output, ...]: ...

    def measure(self, faces: AlignedFaces, visibility: Array) -> Mapping[str, Array]:
        """Return an (n,) array for each column, hidden or not. `visibility` is each point's confidence, (n, 49)."""
        ...
