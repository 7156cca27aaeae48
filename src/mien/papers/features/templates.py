"""The paper's three feature templates: distances (Eq. 1), angles (Eq. 2) and gradient histograms.

A forest draws one large pool of their instances, and each node draws its candidates from the part of the pool that
lies in its tree's mask. A face then becomes one row of bytes, worked out once for all trees.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.geometry.landmarks import POINTS
from mien.geometry.mesh import N_TRIANGLES, TRIANGLES
from mien.papers.features.channels import (
    GRADIENT_UNIT,
    N_CHANNELS,
    N_ORIENTATIONS,
    box_sum,
    edge,
    empty_channels,
    integrate,
    kernel_inputs,
)
from mien.papers.features.checks import check_array
from mien.papers.features.kernel import kernel

N_CORNERS = 2048
WINDOWS_PER_TRIANGLE = 24
WINDOW_SIDES = (0.08, 0.6)  # eye distances

_PAIRS = np.array(np.triu_indices(len(POINTS), 1), np.uint8).T.copy()
_CORNERS_OF = (TRIANGLES[:, :, None] == np.arange(len(POINTS))).any(axis=1)  # (79, 49)
_FACES_AT_ONCE = 16
# Grey levels a pixel that count as flat.
_FLAT = 0.25


@dataclass(frozen=True, eq=False)
class FeaturePool:
    """In order: the distance of every pair of points, each corner's cosine and sine, each window's nine channels."""

    corners: Array  # (n_corners, 3) uint8: the points a, b and c of the angle at b
    triangles: Array  # (n_windows,) uint8: the triangle that holds each window's centre
    windows: Array  # (n_windows, 4) float32: the centre's barycentric coordinates, and the side in eye distances
    bounds: Array  # (2, n_features) float32: the values that become 0 and 255

    def __post_init__(self) -> None:
        check_array("corners", self.corners, np.uint8, (None, 3), below=len(POINTS))
        check_array("triangles", self.triangles, np.uint8, (None,), below=N_TRIANGLES)
        check_array("windows", self.windows, np.float32, (len(self.triangles), 4))
        check_array("bounds", self.bounds, np.float32, (2, len(self)))

    def __len__(self) -> int:
        return len(_PAIRS) + 2 * len(self.corners) + N_CHANNELS * len(self.triangles)

    @classmethod
    def draw(cls, masks: Array, faces: AlignedFaces, rng: np.random.Generator) -> FeaturePool:
        """Draw random features for trees with these (n_trees, 79) masks, and note the range of each on `faces`."""
        inside = _points_of(masks[np.arange(N_CORNERS) % len(masks)])
        corners = np.argsort(rng.random(inside.shape) - inside, axis=1)[:, :3]
        corners = np.unique(corners, axis=0).astype(np.uint8)
        triangles = np.repeat(np.arange(N_TRIANGLES, dtype=np.uint8), WINDOWS_PER_TRIANGLE)
        centres, sides = rng.dirichlet(np.ones(3), len(triangles)), rng.uniform(*WINDOW_SIDES, len(triangles))
        unbounded = np.zeros((2, len(_PAIRS) + 2 * len(corners) + N_CHANNELS * len(triangles)), np.float32)
        pool = cls(corners, triangles, np.c_[centres, sides].astype(np.float32), unbounded)
        # A few wild fits must not squeeze all other faces between two thresholds.
        ranked, wild = np.sort(pool.measure(faces), axis=0), len(faces) // 200
        return replace(pool, bounds=ranked[[wild, -1 - wild]])

    def within(self, mask: Array) -> tuple[Array, Array, Array]:
        """Return the numbers of the distances, of the angles and of the histograms that lie in a (79,) mask."""
        inside = _points_of(mask)
        distances = np.flatnonzero(inside[_PAIRS].all(axis=1))
        angles = len(_PAIRS) + np.flatnonzero(inside[self.corners].all(axis=1).repeat(2))
        histograms = len(_PAIRS) + 2 * len(self.corners) + np.flatnonzero(mask[self.triangles].repeat(N_CHANNELS))
        return distances, angles, histograms

    def places(self, features: Array) -> Array:
        """Mark the triangles that each feature reads, as (len(features), 79) bool.

        They are a window's own triangle, or those that meet at a distance's or an angle's points.
        """
        around = _CORNERS_OF.T
        angles = around[self.corners].any(axis=1).repeat(2, axis=0)
        histograms = np.eye(N_TRIANGLES, dtype=bool)[self.triangles].repeat(N_CHANNELS, axis=0)
        return np.asarray(np.vstack([around[_PAIRS].any(axis=1), angles, histograms])[features])

    def measure(self, faces: AlignedFaces) -> Array:
        """Measure every feature on every face, giving (n, n_features) float32."""
        measured = np.empty((len(faces), len(self)), np.float32)
        _measure(*kernel_inputs(faces), _PAIRS, self.corners, TRIANGLES[self.triangles], self.windows, measured)
        return measured

    def values(self, faces: AlignedFaces) -> Array:
        """Measure every feature, and round it to 256 steps between its bounds: (n, n_features) uint8."""
        values, (low, high) = np.empty((len(faces), len(self)), np.uint8), self.bounds
        for start in range(0, len(faces), _FACES_AT_ONCE):
            rows = slice(start, start + _FACES_AT_ONCE)
            with np.errstate(divide="ignore", invalid="ignore"):  # a feature that never varied
                values[rows] = np.fmin(np.fmax((self.measure(faces[rows]) - low) / (high - low) * 256, 0), 255)
        return values


def _points_of(masks: Array) -> Array:
    """Turn (..., 79) masks into (..., 49): whether each point is a corner of one of their triangles."""
    return np.asarray(masks @ _CORNERS_OF)


@kernel
def _measure(
    images: Array,
    points: Array,
    spans: Array,
    pairs: Array,
    corners: Array,
    vertices: Array,
    windows: Array,
    measured: Array,
) -> None:
    channels = empty_channels()
    first_histogram = len(pairs) + 2 * len(corners)
    for face in range(len(images)):
        _measure_shape(points[face], spans[face], pairs, corners, measured[face])
        integrate(images[face], channels)
        _measure_texture(channels, points[face], spans[face], vertices, windows, measured[face, first_histogram:])


@kernel
def _measure_shape(points: Array, span: float, pairs: Array, corners: Array, row: Array) -> None:
    for i in range(len(pairs)):
        a, b = pairs[i, 0], pairs[i, 1]
        row[i] = np.sqrt((points[a, 0] - points[b, 0]) ** 2 + (points[a, 1] - points[b, 1]) ** 2) / span
    angles = row[len(pairs) :]
    for i in range(len(corners)):
        a, b, c = corners[i, 0], corners[i, 1], corners[i, 2]
        ax, ay = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1]
        cx, cy = points[c, 0] - points[b, 0], points[c, 1] - points[b, 1]
        scale = np.float32(1) / np.sqrt((ax * ax + ay * ay) * (cx * cx + cy * cy) + np.float32(1e-12))
        angles[2 * i], angles[2 * i + 1] = (ax * cx + ay * cy) * scale, (ax * cy - ay * cx) * scale


@kernel
def _measure_texture(channels: Array, points: Array, span: float, vertices: Array, windows: Array, row: Array) -> None:
    """Each orientation as a share of its window's magnitude, and the magnitude as a share of the window around."""
    for i in range(len(windows)):
        x, y = np.float32(0), np.float32(0)
        for corner in range(3):
            x += windows[i, corner] * points[np.uint64(vertices[i, corner]), 0]
            y += windows[i, corner] * points[np.uint64(vertices[i, corner]), 1]
        side = max(np.rint(windows[i, 3] * span), np.float32(1))
        half, flat = side * np.float32(0.5), np.float32(_FLAT * GRADIENT_UNIT) * side * side
        left, top, right, bottom = edge(x - half), edge(y - half), edge(x + half), edge(y + half)
        outer_left, outer_top, outer_right, outer_bottom = (
            edge(x - side),
            edge(y - side),
            edge(x + side),
            edge(y + side),
        )
        magnitude, around = flat, np.float32(4) * flat
        for k in range(N_ORIENTATIONS):
            amount = box_sum(channels, left, top, right, bottom, k)
            row[N_CHANNELS * i + 1 + k] = amount
            magnitude += amount
            around += box_sum(channels, outer_left, outer_top, outer_right, outer_bottom, k)
        row[N_CHANNELS * i] = magnitude / around
        scale = np.float32(1) / magnitude
        for k in range(N_ORIENTATIONS):
            row[N_CHANNELS * i + 1 + k] *= scale
