"""Similarity transforms of the plane: a turn, a uniform scale and a shift."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.geometry.patches import as_places


class Similarity(NamedTuple):
    """Maps the point x + iy to `factor * point + shift`. Whole coordinates are pixel centres."""

    factor: complex
    shift: complex

    @classmethod
    def fit(cls, source: Array, target: Array) -> Similarity:
        """Return the least-squares (Procrustes) map from one (n, 2) set of points to another."""
        start, end = as_places(source.astype(float)), as_places(target.astype(float))
        centred = start - start.mean()
        factor = np.vdot(centred, end) / np.vdot(centred, centred).real
        return cls(complex(factor), complex(end.mean() - factor * start.mean()))

    @property
    def scale(self) -> float:
        return abs(self.factor)

    @property
    def matrix(self) -> Array:
        """The (2, 3) affine matrix."""
        a, b = self.factor.real, self.factor.imag
        return np.array([[a, -b, self.shift.real], [b, a, self.shift.imag]])

    def apply(self, points: Array) -> Array:
        """Map (..., 2) points, giving float32."""
        mapped = as_places(points.astype(float)) * self.factor + self.shift
        return mapped[..., None].view(np.float64).astype(np.float32)

    def inverse(self) -> Similarity:
        return Similarity(1 / self.factor, -self.shift / self.factor)

    def then(self, second: Similarity) -> Similarity:
        """Return the map that applies this one first, and `second` after it."""
        return Similarity(second.factor * self.factor, second.factor * self.shift + second.shift)
