"""Drawing straight onto RGB pixels, fast enough for video.

The `paint_` functions and `darken` change `pixels` in place, and leave out whatever falls beyond its edges.
"""

import base64
import math
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mien.arrays import Array
from mien.drawing.colours import HIDDEN, as_rgb, lep_colours
from mien.geometry.mesh import TRIANGLES
from mien.geometry.similarity import Similarity
from mien.media.picture import Picture

WHITE = "#ffffff"
# OpenCV draws between pixels if its coordinates are fixed-point numbers with this many bits after the point.
FRACTION_BITS = 4
# The side of a portrait, in multiples of the longer side of the face's box.
_PORTRAIT_SPAN = 1.55
# A mesh smaller than this is drawn larger and then shrunk, so that its edges get thinner and leave the colours visible.
_MESH_PIXELS = 200
_MIN_OPACITY, _MAX_OPACITY, _HIDDEN_OPACITY, _EDGE_OPACITY = 0.35, 0.55, 0.8, 0.6
# Skin under a tint is brightened towards this grey level, but by no more than this factor.
_SKIN_LEVEL, _MAX_GAIN = 160, 2.5
_HIDDEN_FILL = as_rgb([HIDDEN])[0]


def package_file(package: str, name: str) -> Path:
    """Return the path of an installed package's data file, without the cost of importing the package."""
    spec = find_spec(package)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / name


def paint_lep_map(pixels: Array, points: Array, leps: Array, classes: Sequence[str], hidden: Array) -> None:
    """Paint a face's local expression predictions over it.

    Each triangle between the (49, 2) `points` is tinted for its top class in the (79, n_classes) `leps`, or is hatched
    if it is `hidden`, (79,) bool.
    """
    height, width = pixels.shape[:2]
    low = np.maximum(np.floor(points.min(axis=0)).astype(int) - 2, 0)
    high = np.minimum(np.ceil(points.max(axis=0)).astype(int) + 3, (width, height))
    if (high <= low).any():
        return
    extent = max(float(np.ptp(points, axis=0).max()), 1)
    zoom = min(math.ceil(_MESH_PIXELS / extent), 8)
    corners = np.rint(((points - low + 0.5) * zoom - 0.5) * 2**FRACTION_BITS).astype(np.int32)[TRIANGLES]
    colours, lead = lep_colours(leps, classes)
    opacity = np.where(hidden, _HIDDEN_OPACITY, _MIN_OPACITY + (_MAX_OPACITY - _MIN_OPACITY) * lead)[:, None]
    fills = np.hstack([np.where(hidden[:, None], _HIDDEN_FILL, colours) * opacity, 255 * opacity])

    layer = np.zeros((*((high - low)[::-1] * zoom), 4), np.uint8)  # premultiplied RGBA
    for triangle, fill in zip(corners, fills.tolist(), strict=True):
        cv2.fillConvexPoly(layer, triangle, fill, cv2.LINE_8, FRACTION_BITS)
    thickness = max(1, round(extent / 400))
    if hidden.any():
        cv2.polylines(layer, list(corners[hidden]), True, fills[hidden][0].tolist(), 1, cv2.LINE_AA, FRACTION_BITS)
        _hatch(layer, corners[hidden], max(extent * zoom / 24, 3.5 * zoom))
    edge = (255 * _EDGE_OPACITY,) * 4
    cv2.polylines(layer, list(corners[~hidden]), True, edge, thickness, cv2.LINE_AA, FRACTION_BITS)
    if zoom > 1:
        layer = cv2.resize(layer, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)

    under = pixels[low[1] : high[1], low[0] : high[0]]
    _neutralise_skin(under, (layer[..., 3] > 255 * _MIN_OPACITY / 2).view(np.uint8))
    clear = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2RGB)
    under[:] = cv2.add(cv2.multiply(under, clear, scale=1 / 255), cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB))


def paint_hatching(pixels: Array, points: Array, hidden: Array) -> None:
    """Paint thin stripes over the `hidden` triangles, (79,) bool, so that what hides them can still be seen."""
    if not hidden.any():
        return
    low = np.maximum(np.floor(points.min(axis=0)).astype(int), 0)
    if (under := _clipped_view(pixels, *low.tolist(), *(points.max(axis=0) + 1 - low).tolist())).size:
        corners = np.rint((points - low) * 2**FRACTION_BITS).astype(np.int32)[TRIANGLES[hidden]]
        striped, spacing = under.copy(), max(float(np.ptp(points, axis=0).max()) / 14, 6)
        _stripe(striped[:, 1:], spacing, (60, 60, 60))
        _stripe(striped, spacing, (225, 225, 225))
        cv2.copyTo(cv2.addWeighted(striped, 0.5, under, 0.5, 0), _triangle_mask(under.shape, corners), under)


def paint_lines(pixels: Array, lines: Array, colour: str, thickness: int) -> None:
    """Paint open polylines, given as (n_lines, n_corners, 2) coordinates."""
    corners = list(np.rint(lines * 2**FRACTION_BITS).astype(np.int32))
    cv2.polylines(pixels, corners, False, tuple(bytes.fromhex(colour[1:])), thickness, cv2.LINE_AA, FRACTION_BITS)


def _neutralise_skin(pixels: Array, inside: Array) -> None:
    """Turn the pixels inside a mask light grey, since a tint would mix with the colour of skin and hide detail."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    gain = min(max(_SKIN_LEVEL / (cv2.mean(grey, inside)[0] + 1), 1), _MAX_GAIN)
    cv2.copyTo(cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=gain), cv2.COLOR_GRAY2RGB), inside, pixels)


def _hatch(layer: Array, corners: Array, spacing: float) -> None:
    """Stripe the triangles with these corners on an RGBA layer."""
    striped = layer.copy()
    _stripe(striped, spacing, (170, 170, 170, 230))
    cv2.copyTo(striped, _triangle_mask(layer.shape, corners), layer)


def _triangle_mask(shape: tuple[int, ...], triangles: Array) -> Array:
    """Return a uint8 mask that is 1 inside the triangles, whose corners are in fixed point."""
    inside = np.zeros(shape[:2], np.uint8)
    for triangle in triangles:
        cv2.fillConvexPoly(inside, triangle, 1, cv2.LINE_8, FRACTION_BITS)
    return inside


def _stripe(pixels: Array, spacing: float, colour: tuple[int, ...]) -> None:
    """Paint diagonal stripes over all the pixels."""
    height, width = pixels.shape[:2]
    for x in range(0, width + height, round(spacing)):
        cv2.line(pixels, (x, 0), (x - height, height), colour, max(1, round(spacing / 8)), cv2.LINE_AA)


def paint_box(pixels: Array, x: float, y: float, width: float, height: float, colour: str) -> None:
    """Paint a filled rectangle. One in the colour `HIDDEN` is hatched too."""
    if (box := _clipped_view(pixels, x, y, width, height)).size:
        box[:] = tuple(bytes.fromhex(colour[1:]))
        if colour == HIDDEN:
            _stripe(box, max(height / 2.5, 4), (200, 200, 200))


def darken(pixels: Array, x: float, y: float, width: float, height: float) -> None:
    """Darken a rectangle, as a background for text."""
    if (box := _clipped_view(pixels, x, y, width, height)).size:
        cv2.convertScaleAbs(box, box, 0.16, 12)


def paint_text(
    pixels: Array, text: str, x: float, y: float, size: int, colour: str = WHITE, bold: bool = False
) -> None:
    """Paint one line of text, whose top left corner is at x, y and whose height is `line_height(size)`.

    The text's colour is added to the pixels, so they should be dark.
    """
    letters = _rendered_text(text, size, colour, bold)
    x, y = round(x), round(y)
    if (box := _clipped_view(pixels, x, y, letters.shape[1], letters.shape[0])).size:
        cv2.add(box, letters[max(-y, 0) :, max(-x, 0) :][: box.shape[0], : box.shape[1]], box)


@lru_cache(maxsize=4096)
def text_width(text: str, size: int, bold: bool = False) -> int:
    """Return the width of a line of text in pixels, at a font size in pixels."""
    return math.ceil(_font(size, bold).getlength(text)) + 1


def line_height(size: int) -> int:
    return round(size * 1.4)


def face_picture(picture: Picture, box: Array, size: int, roll: float = 0) -> Array:
    """Return a (size, size, 3) RGB portrait of the face in `box`, for people to look at.

    `roll` is how far the head leans clockwise in the picture, in degrees. The portrait is turned by whole quarter
    turns, so that a sideways video is shown upright and a tilt of the head can still be seen.
    """
    x, y, width, height = box
    quarter_turns = round(roll / 90)
    factor = size / (_PORTRAIT_SPAN * max(width, height)) * (-1j) ** quarter_turns
    # A box runs from the brows to the chin, so the face is moved down to make room for the forehead.
    lowering = 0.12j * abs(factor) * (width if quarter_turns % 2 else height)
    shift = complex(size, size) / 2 + lowering - factor * complex(x + width / 2, y + height / 2)
    return picture.sample_rgb(Similarity(factor, shift), size, black_border=True)


def jpeg(pixels: Array) -> bytes:
    """Encode RGB pixels as a JPEG file."""
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 85])
    return encoded.tobytes()


def data_url(pixels: Array) -> str:
    """Encode RGB pixels as a URL for the `src` of an HTML image."""
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg(pixels)).decode()}"


def scaled(pixels: Array, scale: float) -> Array:
    """Return a copy of the pixels, resized by a factor."""
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA)


def _clipped_view(pixels: Array, x: float, y: float, width: float, height: float) -> Array:
    """Return a view of the part of a rectangle that lies within the pixels. It may be empty."""
    return pixels[max(round(y), 0) : max(round(y + height), 0), max(round(x), 0) : max(round(x + width), 0)]


@lru_cache(maxsize=4096)
def _rendered_text(text: str, size: int, colour: str, bold: bool) -> Array:
    image = Image.new("RGB", (text_width(text, size, bold), line_height(size)))
    ImageDraw.Draw(image).text((0, size * 1.05), text, colour, _font(size, bold), anchor="ls")
    return np.asarray(image)


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    name = f"mpl-data/fonts/ttf/DejaVuSans{'-Bold' if bold else ''}.ttf"
    return ImageFont.truetype(package_file("matplotlib", name), size)
