"""Integral channels of gradient orientation (Dollár et al. 2009), and the descriptor around each point.

The paper's ninth channel, the magnitude, is the sum of the eight orientations, so it is not stored. A face's channels
take half a megabyte: kernels make them for one face at a time, in a buffer that stays in the processor's cache.
"""

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.geometry.landmarks import POINTS, eye_distance
from mien.geometry.mesh import FACE_SIZE
from mien.models.face_mesh.crop import mesh_images, mesh_landmarks
from mien.papers.features.kernel import kernel

N_ORIENTATIONS = 8
N_CHANNELS = N_ORIENTATIONS + 1
CELLS = 5
DESCRIPTOR_SIZE = CELLS * CELLS * N_CHANNELS
# What a slope of one grey level a pixel adds to a channel.
GRADIENT_UNIT = 80.0

_MARGIN = 3
_PADDED = FACE_SIZE + 2 * _MARGIN
_ROW = (FACE_SIZE + 1) * N_ORIENTATIONS
# Grey levels a pixel that count as flat, so that noise on even skin is not stretched into a pattern.
_FLAT = 0.5


def kernel_inputs(faces: AlignedFaces) -> tuple[Array, Array, Array]:
    """Return the (n, 128, 128) images, (n, 49, 2) points and (n,) eye distances, in the types that kernels take."""
    landmarks = mesh_landmarks(faces)
    points = np.array(landmarks[:, POINTS], np.float32, order="C")
    spans = np.array(np.fmax(eye_distance(landmarks), 1), np.float32)
    return np.array(mesh_images(faces), np.uint8, order="C"), points, spans


@kernel
def empty_channels() -> Array:
    return np.empty((FACE_SIZE + 1, _ROW), np.int32)


@kernel
def _smoothed(image: Array) -> Array:
    """Eight times the image under a binomial blur, which brings sharp and soft photos closer. Margin: one pixel."""
    tall = np.empty(_PADDED, np.int32)
    smooth = np.empty((FACE_SIZE + 2, FACE_SIZE + 2), np.int32)
    last = FACE_SIZE - 1
    for y in range(-1, FACE_SIZE + 1):
        a, b, c = image[max(y - 2, 0)], image[max(y - 1, 0)], image[min(max(y, 0), last)]
        d, e = image[min(y + 1, last)], image[min(y + 2, last)]
        for x in range(FACE_SIZE):
            tall[x + _MARGIN] = np.int32(a[x]) + e[x] + 4 * (np.int32(b[x]) + d[x]) + 6 * np.int32(c[x])
        for x in range(_MARGIN):
            tall[x], tall[_PADDED - 1 - x] = tall[_MARGIN], tall[_MARGIN + last]
        row = smooth[y + 1]
        for x in range(FACE_SIZE + 2):
            row[x] = (tall[x] + tall[x + 4] + 4 * (tall[x + 1] + tall[x + 3]) + 6 * tall[x + 2]) >> 5
    return smooth


@kernel
def integrate(image: Array, channels: Array) -> None:
    """Set `channels[y, 8 * x + k]` to the gradient towards k eighths of a turn, summed above y and left of x.

    Each gradient is shared between the nearest axis and the nearest diagonal by the parallelogram rule, which needs
    no arctangent. The weights 5 and 7 stand for 1 and the root of 2.
    """
    smooth = _smoothed(image)
    amounts, slots = np.empty((2, FACE_SIZE), np.int32), np.empty((2, FACE_SIZE), np.uint32)
    columns = np.zeros(FACE_SIZE * N_ORIENTATIONS, np.int32)
    channels[0] = 0
    for y in range(FACE_SIZE):
        above, level, below = smooth[y], smooth[y + 1], smooth[y + 2]
        for x in range(FACE_SIZE):
            across, down = np.int32(level[x + 2] - level[x]), np.int32(below[x + 1] - above[x + 1])
            wide, tall = abs(across), abs(down)
            amounts[0, x], amounts[1, x] = 5 * abs(wide - tall), 7 * min(wide, tall)
            slots[0, x] = N_ORIENTATIONS * x + ((0 if across > 0 else 4) if wide > tall else (2 if down > 0 else 6))
            slots[1, x] = N_ORIENTATIONS * x + ((1 if across > 0 else 3) if down > 0 else (7 if across > 0 else 5))
        for x in range(FACE_SIZE):
            columns[slots[0, x]] += amounts[0, x]
            columns[slots[1, x]] += amounts[1, x]
        row = channels[y + 1]
        for k in range(N_ORIENTATIONS):
            row[k] = 0
        for i in range(FACE_SIZE * N_ORIENTATIONS):
            row[i + N_ORIENTATIONS] = row[i] + columns[i]


@kernel
def edge(position: float | np.floating) -> np.uint64:
    """Return the nearest line between pixels. It is inside the face whatever `position` is, even NaN."""
    line = position + np.float32(1)
    line = line if line > 0 else np.float32(0)
    return np.uint64(np.int32(line if line < FACE_SIZE else np.float32(FACE_SIZE)))


@kernel
def box_sum(channels: Array, left: np.uint64, top: np.uint64, right: np.uint64, bottom: np.uint64, k: int) -> float:
    """Sum the gradients of orientation k over a box, whose four sides come from `edge`."""
    step, first = np.uint64(N_ORIENTATIONS), np.uint64(k)
    near, far = left * step + first, right * step + first
    total = np.int32(channels[bottom, far] - channels[bottom, near] - channels[top, far] + channels[top, near])
    return np.float32(total)  # type: ignore[return-value]


def point_descriptors(faces: AlignedFaces, window: float) -> Array:
    """Describe a square of `window` eye distances around each point, giving (n, 49, 225) float32.

    A descriptor holds the gradient's magnitude and its orientations in each of 5x5 cells.
    """
    descriptors = np.empty((len(faces), len(POINTS), DESCRIPTOR_SIZE), np.float32)
    images, points, spans = kernel_inputs(faces)
    _describe(images, points, spans * np.float32(window / CELLS), descriptors)
    return descriptors


@kernel
def _describe(images: Array, points: Array, cell_sides: Array, descriptors: Array) -> None:
    channels = empty_channels()
    xs, ys = np.empty(CELLS + 1, np.uint64), np.empty(CELLS + 1, np.uint64)
    for face in range(len(images)):
        integrate(images[face], channels)
        side = max(np.rint(cell_sides[face]), np.float32(1))
        for point in range(points.shape[1]):
            for line in range(CELLS + 1):
                offset = np.float32(line - CELLS / 2) * side
                xs[line], ys[line] = edge(points[face, point, 0] + offset), edge(points[face, point, 1] + offset)
            descriptor, total = descriptors[face, point], np.float32(0)
            for row in range(CELLS):
                for column in range(CELLS):
                    start, magnitude = (row * CELLS + column) * N_CHANNELS, np.float32(0)
                    for k in range(N_ORIENTATIONS):
                        amount = box_sum(channels, xs[column], ys[row], xs[column + 1], ys[row + 1], k)
                        descriptor[start + 1 + k] = amount
                        magnitude += amount
                    descriptor[start] = magnitude / 2
                    total += magnitude
            scale = np.float32(1 / (total / CELLS**2 + _FLAT * GRADIENT_UNIT * side * side))
            for i in range(DESCRIPTOR_SIZE):
                descriptor[i] = np.sqrt(descriptor[i] * scale)
