"""What a model is built from. A stage is a frozen dataclass of arrays, listed in `mien.models.storage`."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.results.schema import Output


class LocalPredictions(NamedTuple):
    """The first paper's local expression predictions (LEPs)."""

    leps: Array  # (n, 79, n_classes): each triangle's probabilities, Eq. 5
    weights: Array  # (n, 79): each triangle's Z


class ActionUnitScores(NamedTuple):
    probability: Array  # (n, n_units)
    sides: Array | None = None  # (n, n_units, 2): each side's probability, right then left
    side_intensity: Array | None = None  # (n, n_units, 2), 0 to 5; at least 1 exactly where `sides` is at least 0.5


class Expert(Protocol):
    @property
    def classes(self) -> tuple[str, ...]: ...

    def local_predictions(self, faces: AlignedFaces) -> LocalPredictions: ...


class Confidence(Protocol):
    def point_confidence(self, faces: AlignedFaces) -> Array:
        """(n, 49), 0 to 1; below 0.5 means hidden."""
        ...


class ActionUnitHead(Protocol):
    @property
    def units(self) -> tuple[str, ...]:
        """Names such as "AU01"."""
        ...

    @property
    def sided_units(self) -> tuple[str, ...]:
        """The units whose left and right scores are reported."""
        ...

    @property
    def graded_units(self) -> tuple[str, ...]:
        """The units whose intensity is reported."""
        ...

    @property
    def relevance(self) -> Array:
        """(n_units, 79): how much each unit rests on each triangle, the N of Eq. 7."""
        ...

    def score(self, faces: AlignedFaces) -> ActionUnitScores: ...


class Measure(Protocol):
    """Any further outputs. The table, smoothing, events, summaries and the report follow from their declarations."""

    @property
    def outputs(self) -> tuple[Output, ...]: ...

    def measure(self, faces: AlignedFaces, visibility: Array) -> Mapping[str, Array]:
        """An (n,) array for each of their columns, hidden or not. `visibility` is each point's confidence, (n, 49)."""
        ...
