"""Uniform local binary patterns (Ojala et al. 2002), counted in each of the 27 regions."""

import cv2
import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.geometry.landmarks import POINTS
from mien.geometry.mesh import FACE_SIZE, MEAN_POINTS, TRIANGLES
from mien.geometry.regions import N_REGIONS, REGION_OF_TRIANGLE, STABLE_POINTS
from mien.geometry.similarity import Similarity
from mien.models.face_mesh.crop import mesh_images, mesh_landmarks
from mien.papers.features.kernel import kernel

N_BINS = 59
RADIUS_PIXELS = 2

# Bit k of a pattern is set where the k-th neighbour, anticlockwise from the right, is at least as bright as the centre.
# Bins are numbered as in scikit-image: no bit, then each run of bits by length and turn, all bits, and the rest.
_UNIFORM = [0, *(sum(1 << (k - turn) % 8 for k in range(run)) for run in range(1, 8) for turn in range(8)), 255]
_BIN_OF_PATTERN = np.full(256, N_BINS - 1, np.uint8)
_BIN_OF_PATTERN[_UNIFORM] = np.arange(len(_UNIFORM))

# The bin that each one becomes in a mirror.
BIN_MIRROR = np.r_[
    _BIN_OF_PATTERN[[sum((pattern >> k & 1) << (4 - k) % 8 for k in range(8)) for pattern in _UNIFORM]], N_BINS - 1
]


def uniform_patterns(image: Array, radius: int = RADIUS_PIXELS) -> Array:
    """Return the bin of each pixel's local binary pattern, for a uint8 image whose edge is repeated."""
    patterns = np.empty(image.shape, np.uint8)
    _find_patterns(cv2.copyMakeBorder(image, radius, radius, radius, radius, cv2.BORDER_REPLICATE), radius, patterns)
    return np.asarray(cv2.LUT(patterns, _BIN_OF_PATTERN))


def register(image: Array, landmarks: Array) -> tuple[Array, Array]:
    """Move an aligned face so that its stable points best fit the mean shape. Return it with its 49 points."""
    points = landmarks[POINTS]
    onto_mean = Similarity.fit(points[STABLE_POINTS], MEAN_POINTS[STABLE_POINTS])
    moved = cv2.warpAffine(image, onto_mean.matrix, (FACE_SIZE, FACE_SIZE), borderMode=cv2.BORDER_REPLICATE)
    return moved, onto_mean.apply(points)


def region_histograms(faces: AlignedFaces) -> Array:
    """Count the pixels of each pattern in each region, giving (n, 27, 59) uint16.

    A region with no pixel, such as the opening of a shut mouth, has zeros.
    """
    counts = np.zeros((len(faces), N_REGIONS, N_BINS), np.uint16)
    for image, landmarks, histograms in zip(mesh_images(faces), mesh_landmarks(faces), counts, strict=True):
        registered, points = register(image, landmarks)
        _count(uniform_patterns(registered, RADIUS_PIXELS), points[TRIANGLES], REGION_OF_TRIANGLE, histograms)
    return counts


def root_shares(counts: Array) -> Array:
    """Return the square root of each bin's share of its region, which gives rare and common patterns a like spread."""
    totals = np.maximum(counts.sum(axis=-1, keepdims=True, dtype=np.float32), 1)
    return np.asarray(np.sqrt(counts / totals))


@kernel
def _find_patterns(padded: Array, radius: int, patterns: Array) -> None:
    near = int(radius * 0.5**0.5)
    far_share = radius * 0.5**0.5 - near
    # Whole-number bilinear weights keep a flat patch exactly flat.
    inner, mixed = int((1 - far_share) ** 2 * 2**22), int(far_share * (1 - far_share) * 2**22)
    outer = int(far_share**2 * 2**22)
    height, width = patterns.shape
    for row in range(height):
        y = row + radius
        centre, found = padded[y, radius:], patterns[row]
        found[:] = 0
        for k, (down, right) in enumerate(((0, 1), (-1, 0), (0, -1), (1, 0))):
            straight = padded[y + down * radius, radius + right * radius :]
            dy, dx = down - right, right + down  # the diagonal that follows
            y0, x0 = y + dy * near, radius + dx * near
            a, b, c, d = padded[y0, x0:], padded[y0, x0 + dx :], padded[y0 + dy, x0:], padded[y0 + dy, x0 + dx :]
            for x in range(width):
                diagonal = inner * np.int32(a[x]) + mixed * (np.int32(b[x]) + np.int32(c[x])) + outer * np.int32(d[x])
                brighter = diagonal >= (inner + 2 * mixed + outer) * np.int32(centre[x])
                found[x] |= ((straight[x] >= centre[x]) + 2 * brighter) << 2 * k


@kernel
def _count(bins: Array, triangles: Array, regions: Array, histograms: Array) -> None:
    """Add each pixel whose centre is in one of the (79, 3, 2) triangles to the histogram of that triangle's region."""
    height, width = bins.shape
    for triangle in range(len(triangles)):
        corners = triangles[triangle]
        top, bottom = corners[:, 1].min(), corners[:, 1].max()
        for y in range(max(int(np.ceil(top)), 0), min(int(np.ceil(bottom)), height)):
            left, right = np.inf, -np.inf
            for edge in range(3):
                start, end = corners[edge], corners[(edge + 1) % 3]
                # Always downwards, so that two triangles agree on the edge that they share.
                x0, y0, x1, y1 = start[0], start[1], end[0], end[1]
                if y0 > y1:
                    x0, y0, x1, y1 = x1, y1, x0, y0
                if y0 <= y < y1:
                    crossing = x0 + (y - y0) * (x1 - x0) / (y1 - y0)
                    left, right = min(left, crossing), max(right, crossing)
            if left < right:
                for x in range(max(int(np.ceil(left)), 0), min(int(np.ceil(right)), width)):
                    histograms[regions[triangle], bins[y, x]] += 1
