"""How a head looks: enough to tell the few people of one video apart. It is only ever held in memory."""

from __future__ import annotations

import math
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np

from mien.arrays import Array
from mien.faces.detector import Square
from mien.geometry.patches import standardised
from mien.litert import Network
from mien.media.picture import Picture

# `recipes/likeness.py` trains this network. It reads a head's square as three planes, Y, Cr and Cb, of `SIZE` pixels
# a side. It gives a direction that is alike for pictures of one face, and says how clear this picture is.
FILE, SIZE, N_DIRECTION = Path(__file__).with_name("likeness.tflite"), 48, 64
_THUMBNAIL_SIDE, _N_BINS = 16, 16

# An appearance is one record, so that all of a person's are compared with a new one at once. Its vectors have a
# length of 1, so the product of two of a kind is their likeness, which is 1 at most.
APPEARANCE = np.dtype(
    [
        ("face", np.float32, N_DIRECTION),  # the network's direction
        ("figure", np.float32, 3 * 3 * _N_BINS),  # the colours of the hair, the face and the clothes
        ("scene", np.float32, 3 * _N_BINS),  # the colours of all that is around the head
        ("clarity", np.float32),  # from 0 to 1; it is low for a blurred or covered face, and for a doubtful fit
        ("pose", np.complex64),  # how far the head is turned to either side, plus i times its pitch, in degrees
    ]
)

# These numbers were set on `benchmarks/ids.py --tuning`.
_CLEAR_PRESENCE = 7.0  # a fit with less presence than this has less clarity
_POSE_REACH = 50.0  # degrees; between poses this far apart, a face is trusted about a third as much
_EXPECTED_LIKENESS, _FIGURE_WEIGHT = 1.2, 0.9
_VARIETY_WEIGHT, _MOST_FOR_VARIETY = 10.0, 0.12
_RECOGNISED_FACE, _SCENE_WEIGHT = 0.6, 0.5
_ANOTHER_SCENE = 0.1  # scenes whose likeness falls this far short of 1 are plainly different ones

# Colours are read from a picture of 22x22 pixels. The head's square is 8 wide there, from column 7 and row 5.
_AROUND_SIDE, _HEAD_SIDE, _HEAD_CORNER, _FIGURE_COLUMNS = 22, 8, (7, 5), slice(6, 16)
# How much each row of it counts for the hair, the face and the clothes.
_BANDS = np.exp(-0.5 * ((np.arange(_AROUND_SIDE) - np.array([[3], [9], [18]])) / 3.5) ** 2, dtype=np.float32)
_LOG_OF_LEVEL = np.log((np.arange(256, dtype=np.float32) + 8) / 55)
# From the logarithms of red, green and blue to brightness, redness and blueness, which spread about equally.
_TO_OPPONENTS = np.array([[1 / 3, 4, 0], [1 / 3, -4, -4], [1 / 3, 0, 4]], np.float32)
_BIN_CENTRES, _BIN_WIDTH = np.linspace(-2.2, 2.2, _N_BINS, dtype=np.float32), 0.2


class Head:
    """A head in one frame. `pose` starts with yaw and pitch, and `presence` is the head network's logit of a face."""

    def __init__(self, picture: Picture, square: Square, pose: tuple[float, ...], presence: float) -> None:
        self._picture, self.square, self._pose, self.presence = picture, square, pose, presence
        self.thumbnail = picture.sample_grey(square.onto(_THUMBNAIL_SIDE).matrix, _THUMBNAIL_SIDE)

    @cached_property
    def appearance(self) -> Array:
        """How it looks, as one `APPEARANCE`. This takes far longer than the thumbnail, so most frames go without."""
        pixels = cv2.cvtColor(self._picture.sample_colour(self.square.onto(SIZE).matrix, SIZE), cv2.COLOR_RGB2YCrCb)
        outputs = _network()(standardised(np.array(cv2.split(pixels)))[None])
        clarity = outputs["clarity"][0] * min(max(self.presence / _CLEAR_PRESENCE, 0), 1)
        pose = complex(abs(self._pose[0]), self._pose[1])
        figure, scene = _colours(self._picture, self.square)
        return np.array((_unit(outputs["direction"][0]), figure, scene, clarity, pose), APPEARANCE)


def unlikeness(new: Array, known: Array) -> float:
    """Return the evidence that an appearance is not of the person who had the `known` ones, oldest first.

    It is about 0.2 or less for the same person, and 0.5 or more for another one whose face is clear.
    """
    face, figure = (float((known[name] @ new[name]).max()) for name in ("face", "figure"))
    # Two pictures of one face are only as alike as they are clear, and as their poses are close.
    turns = np.abs(known["pose"] - new["pose"]) / _POSE_REACH
    trust = float((known["clarity"] * np.exp(-(turns**2))).max() * new["clarity"])
    by_face = trust * (_EXPECTED_LIKENESS * trust - face)
    by_figure = _FIGURE_WEIGHT * math.sqrt(max(1 - figure, 0))
    # Another scene may be only another light or another camera, so it counts unless the face is recognised.
    by_scene = _SCENE_WEIGHT * change_of_scene(new, known) * max(_RECOGNISED_FACE - face, 0)
    # Someone whose face has varied much is likelier to show yet another one.
    return by_face + by_figure + by_scene - min(_VARIETY_WEIGHT * _variety(known["face"]), _MOST_FOR_VARIETY)


def change_of_scene(new: Array, known: Array) -> float:
    """Return how far the scene around a head differs from all the `known` ones, from 0 (the same) to 1 (another)."""
    return min((1 - float((known["scene"] @ new["scene"]).max())) / _ANOTHER_SCENE, 1)


def _variety(faces: Array) -> float:
    """Return how much a face usually changes from one of its (n, 64) directions to the next.

    This is a median, so that one look-alike who was taken for the person does not open their id to others.
    """
    steps = (1 - np.vecdot(faces[1:], faces[:-1])).tolist()
    return float(sorted([0, *steps])[len(steps) // 2])  # with the 0, a single step counts for nothing


def _colours(picture: Picture, square: Square) -> tuple[Array, Array]:
    """Return histograms of the colours of a head's figure, and of the scene around it.

    The figure's are relative to their mean, so the strength and the colour of the light do not change them.
    """
    matrix = square.onto(_HEAD_SIDE).matrix
    matrix[:, 2] += _HEAD_CORNER
    scene = _LOG_OF_LEVEL.take(picture.sample_colour(matrix, _AROUND_SIDE)) @ _TO_OPPONENTS
    figure = scene[:, _FIGURE_COLUMNS]
    in_bands = _BANDS @ _histograms_of_rows(figure - figure.mean(axis=(0, 1)))
    return _unit(np.sqrt(in_bands).ravel()), _unit(np.sqrt(_histograms_of_rows(scene[::2, ::2]).sum(axis=0)))


def _histograms_of_rows(colours: Array) -> Array:
    """Turn (rows, columns, 3) colours into (rows, 3 * 16) histograms, in which a colour counts for the bins near it."""
    apart = (colours.clip(_BIN_CENTRES[0], _BIN_CENTRES[-1])[..., None] - _BIN_CENTRES) / _BIN_WIDTH
    # The cap keeps the weights out of the range of tiny floats, which are slow.
    return np.asarray(np.exp(-0.5 * np.minimum(apart**2, 40)).sum(axis=1).reshape(len(colours), -1))


def _unit(vector: Array) -> Array:
    return np.asarray(vector / np.sqrt(vector @ vector + 1e-12))


@cache
def _network() -> Network:
    return Network(FILE.read_bytes())
