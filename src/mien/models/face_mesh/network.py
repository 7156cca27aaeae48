"""MediaPipe's 468-point mesh, reduced to the usual 68. The papers' models and those of format 1 learned from it."""

import cmath
from pathlib import Path

import numpy as np

from mien.arrays import Array
from mien.faces.detector import Square
from mien.faces.fits import Fit
from mien.litert import Network
from mien.media.picture import Picture

# The build hook, hatch_build.py, puts it there.
_FILE = Path(__file__).parents[2] / "faces" / "networks" / "face_landmark.tflite"
# The network expects this much picture around the mesh.
MARGIN = 1.5
_FOREHEAD = 10
_VERTICES = np.array(
    [
        127, 234, 93, 132, 58, 136, 150, 176, 152, 400, 379, 365, 288, 361, 323, 454, 356,
        70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 168, 197, 5, 4, 98, 97, 2, 326, 327,
        33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
        61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91, 78, 81, 13, 311, 308, 402, 14, 178,
        _FOREHEAD,
    ]
)  # fmt: skip


class Mesh:
    """Fits MediaPipe's landmark network to a face."""

    def __init__(self, graph: bytes | None = None) -> None:
        """`graph` is the `.tflite` file of another mesh with the same vertices, to use in place of the bundled one."""
        self._network = Network(graph or _FILE.read_bytes())
        self._size = self._network.input_shape[1]

    def __call__(self, picture: Picture, square: Square) -> Fit:
        """Run the network once on `square`, and return its fit of the face there, with (68, 3) landmarks."""
        vertices, presence = self.vertices(picture, square)
        mesh = vertices[_VERTICES]
        return Fit(mesh[:68], square_around(mesh[:, 0] + 1j * mesh[:, 1]), presence)

    def vertices(self, picture: Picture, square: Square) -> tuple[Array, float]:
        """Return all the (n, 3) vertices of the mesh on `square`, in pixels, and the logit that it holds a face."""
        to_input = square._replace(side=square.side * MARGIN).onto(self._size)
        pixels = picture.sample_rgb(to_input, self._size)
        vertices, presence, *_ = self._network(pixels[None] * np.float32(1 / 255)).values()
        mesh = vertices.reshape(-1, 3)
        # The network counts from the corner of the first pixel, and mien from its centre.
        flat = mesh[:, 0] + 1j * mesh[:, 1] - (0.5 + 0.5j)
        to_picture = to_input.inverse()
        flat = flat * to_picture.factor + to_picture.shift
        mesh[:, 0], mesh[:, 1] = flat.real, flat.imag
        mesh[:, 2] *= to_picture.scale
        return mesh, presence.item()


def square_around(points: Array) -> Square:
    """Return the square around some points, turned with the eyes. They are x + iy, and begin with the 68 landmarks."""
    angle = cmath.phase(points[45] - points[36])
    turn = cmath.rect(1, angle)
    upright = points / turn
    left, right, top, bottom = upright.real.min(), upright.real.max(), upright.imag.min(), upright.imag.max()
    centre = complex(left + right, top + bottom) / 2 * turn
    return Square(centre, max(float(right - left), float(bottom - top), 1.0), angle)
