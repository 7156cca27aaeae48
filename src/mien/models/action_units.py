"""Action-unit (AU) heads: from scores on each side of the face to a unit's probability, intensity and confidence."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mien.arrays import Array, sigmoid
from mien.faces.aligned import AlignedFaces
from mien.facs import SIDES
from mien.geometry.anatomy import LOWER, UPPER, ZONES, unit_relevance
from mien.geometry.landmarks import PARTS
from mien.geometry.mesh import N_TRIANGLES, TRIANGLE_SIDES, triangle_confidence
from mien.models.fusion import action_unit_confidence, part_confidence
from mien.results.schema import HIDDEN_BELOW, PRESENT_FROM, Output, action_unit

# A graded head gives three logits for a unit: at least slight, at least clear, and strong.
N_GRADES = 3
# On the tuning faces, the logits of two halves are this far apart once in a hundred.
_PLAIN_GAP = 6
# The share of a much smaller gap that is taken for noise.
_NOISE_SHARE = 0.8


class RawUnitScores(NamedTuple):
    """What a head makes of faces, before it is known which side is hidden."""

    probability: Array  # (n, n_units)
    sides: Array | None = None  # (n, n_units, 2): each side's probability, right then left
    side_intensity: Array | None = None  # (n, n_units, 2), 0 to 5; at least 1 exactly where `sides` is at least 0.5


@dataclass(frozen=True, eq=False)
class ActionUnitScores:
    """Scores are given whatever their confidence. NaN marks what the model does not measure."""

    units: tuple[str, ...]
    probability: Array  # (n, n_units)
    confidence: Array  # (n, n_units)
    intensity: Array  # (n, n_units), 0 to 5
    sides: Array  # (n, n_units, 2), right then left
    side_intensity: Array  # (n, n_units, 2)
    side_confidence: Array  # (n, n_units, 2)

    def columns(self) -> dict[str, Array]:
        """Return each (n,) column by its name, such as `AU12_intensity`. Each side has a confidence too."""
        by_suffix = {"": self.probability, "_intensity": self.intensity, "_confidence": self.confidence}
        for number, side in enumerate(SIDES):
            by_suffix[f"_{side}"] = self.sides[..., number]
            by_suffix[f"_intensity_{side}"] = self.side_intensity[..., number]
            by_suffix[f"_{side}_confidence"] = self.side_confidence[..., number]
        rows = np.concatenate(list(by_suffix.values()), axis=1).T
        return dict(zip(_column_names(self.units, tuple(by_suffix)), rows, strict=True))


class ActionUnitHead(ABC):
    """The base of the stages that score AUs. A subclass supplies `units`, `relevance` and `score`."""

    units: tuple[str, ...]  # names such as "AU01"
    sided_units: tuple[str, ...] = ()  # those whose left and right scores are reported
    graded_units: tuple[str, ...] = ()  # those whose intensity is reported
    unmeasured_units: tuple[str, ...] = ()  # those whose columns stay empty

    if TYPE_CHECKING:  # a subclass may store it in a field, or compute it

        @property
        def relevance(self) -> Array:
            """How much each unit rests on each triangle: (n_units, 79), the N of Eq. 7."""

    @abstractmethod
    def score(self, faces: AlignedFaces) -> RawUnitScores:
        """Score every unit, whether or not its part of the face is in view."""

    @property
    def outputs(self) -> tuple[Output, ...]:
        kinds = [(unit, unit in self.graded_units, unit in self.sided_units) for unit in self.units]
        return tuple(
            action_unit(unit, graded=graded, sided=sided, graded_sides=graded and sided)
            for unit, graded, sided in kinds
        )

    def read(self, faces: AlignedFaces, visibility: Array) -> ActionUnitScores:
        """Score every unit, and give it a confidence from the (n, 49) confidence of the points."""
        confidence = action_unit_confidence(triangle_confidence(visibility), self.relevance)
        return self._from_sides(self.score(faces), confidence, self._side_confidence(visibility))

    def _side_confidence(self, visibility: Array) -> Array:
        """Apply Eq. 7 to each side's own triangles, giving (n, n_units, 2)."""
        confidence = action_unit_confidence(triangle_confidence(visibility), self._side_relevance)
        return confidence.reshape(len(visibility), len(self.units), 2)

    def _from_sides(self, raw: RawUnitScores, confidence: Array, side_confidence: Array) -> ActionUnitScores:
        """Give each unit the score of the stronger of its sides that count, and blank what is not reported."""
        counts = _sides_that_count(side_confidence)
        probability = raw.probability if raw.sides is None else (raw.sides * counts).max(axis=2)
        is_sided, is_graded = self._is_sided_and_graded
        unknown = np.full(counts.shape, np.nan)
        sides = unknown if raw.sides is None else np.where(is_sided, raw.sides, np.nan)
        side_intensity = unknown if raw.side_intensity is None else np.where(is_graded, raw.side_intensity, np.nan)
        intensity = (side_intensity * counts).max(axis=2)
        return ActionUnitScores(self.units, probability, confidence, intensity, sides, side_intensity, side_confidence)

    @cached_property
    def _side_relevance(self) -> Array:
        return np.asarray(self.relevance[:, None] * TRIANGLE_SIDES).reshape(-1, N_TRIANGLES)

    @cached_property
    def _is_sided_and_graded(self) -> tuple[Array, Array]:
        return np.isin(self.units, self.sided_units)[:, None], np.isin(self.units, self.graded_units)[:, None]


class GradedUnitHead(ActionUnitHead):
    """A head that reads upper units from the eyes and lower units from the mouth, by side and in `N_GRADES` grades.

    A subclass supplies `units`, with the upper ones first, `n_upper_units` and `logits`.
    """

    # Units that one part makes, the mouth or the nose, so that a small gap between their sides is mostly noise.
    joined_units: tuple[str, ...] = ()

    @property
    @abstractmethod
    def n_upper_units(self) -> int: ...

    @abstractmethod
    def logits(self, faces: AlignedFaces) -> Array:
        """Return (n, 2, n_units, N_GRADES) log odds: the subject's right side, and then the left."""

    @cached_property
    def relevance(self) -> Array:
        zones = ZONES[np.where(self._is_upper, UPPER, LOWER)]
        own = unit_relevance(self.units) * zones
        return np.where(own.any(axis=1, keepdims=True), own, zones)

    def score(self, faces: AlignedFaces) -> RawUnitScores:
        return self._graded(self.logits(faces))

    def read(self, faces: AlignedFaces, visibility: Array) -> ActionUnitScores:
        logits, side_confidence = self.logits(faces), self._side_confidence(visibility)
        # A hidden side must not reach the other one.
        is_joined = self._is_joined & _sides_that_count(side_confidence).all(axis=2)
        logits = np.where(is_joined[:, None, :, None], drawn_together(logits), logits)
        # One eye in view is enough for an upper unit. A lower one is hidden exactly when the mouth is.
        mouth = part_confidence(visibility)[:, list(PARTS).index("mouth"), None]
        confidence = np.where(self._is_upper, side_confidence.max(axis=2), mouth) + self._nan_if_unmeasured
        return self._from_sides(self._graded(logits), confidence, side_confidence)

    def _graded(self, logits: Array) -> RawUnitScores:
        slight, clear, strong = (sigmoid(logits) + self._nan_if_unmeasured[:, None]).transpose(3, 0, 2, 1)
        return RawUnitScores(slight.max(axis=2), slight, intensity_of(slight, clear, strong))

    @cached_property
    def _is_upper(self) -> Array:
        return np.arange(len(self.units)) < self.n_upper_units

    @cached_property
    def _is_joined(self) -> Array:
        return np.isin(self.units, self.joined_units)

    @cached_property
    def _nan_if_unmeasured(self) -> Array:
        return np.where(np.isin(self.units, self.unmeasured_units), np.float32("nan"), np.float32(0))


def drawn_together(logits: Array) -> Array:
    """Narrow a small gap between the two sides of (n, 2, ...) logits, which is mostly noise. A large gap is kept."""
    from_mean = logits - logits.mean(axis=1, keepdims=True)
    return np.asarray(logits - _NOISE_SHARE * from_mean * np.exp(-np.square(np.square(2 * from_mean / _PLAIN_GAP))))


def intensity_of(slight: Array, clear: Array, strong: Array) -> Array:
    """Turn the probabilities of the three grades into an intensity from 0 to 5, on which 1.5 is slight and 3 is clear.

    The intensity reaches 1 exactly where the unit counts as present.
    """
    above = slight - PRESENT_FROM
    further = (1.5 * clear + 2 * strong) * np.minimum(4 * above, 1)
    # Squared, as a small chance of a unit mostly means none of it.
    return np.where(above < 0, (slight / PRESENT_FROM) ** 2, 1 + above + further)


@cache  # the same few hundred names are wanted for every frame
def _column_names(units: tuple[str, ...], suffixes: tuple[str, ...]) -> list[str]:
    return [unit + suffix for suffix in suffixes for unit in units]


def _sides_that_count(side_confidence: Array) -> Array:
    """Return (n, n_units, 2) bool. A hidden side does not count, unless both sides are hidden."""
    seen = side_confidence >= HIDDEN_BELOW
    return np.asarray(seen | ~seen[..., ::-1])
