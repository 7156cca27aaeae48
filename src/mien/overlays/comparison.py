"""Faces side by side, each with every action unit listed: the demo's picture, and the README's."""

from collections.abc import Mapping

import numpy as np

from mien.arrays import Array
from mien.drawing.labels import unit_label
from mien.drawing.raster import WHITE, line_height, paint_lep_map, paint_text, scaled, text_width
from mien.overlays.cards import MUTED, Card, Line, card_lines, unit_scores
from mien.overlays.overlay import crop_and_scale_points, paint_legend
from mien.results.faces import Faces
from mien.results.schema import PRESENT_FROM

_TEXT_PIXELS = 21
_PORTRAIT_SIZE = np.array([510, 650])
_LIST_PIXELS = 380
# The portrait's width, in face widths.
_PORTRAIT_SPAN = 1.5
# `darken` leaves this grey as it is, so cards and the legend merge with the background.
_BACKGROUND = 14


def side_by_side(panels: Mapping[str, tuple[Array, Faces]], credit: str = "") -> Array:
    """Return RGB pixels with a panel for each caption, which shows its RGB picture and its first face.

    All the pictures are cropped where the first is, so they must be of one scene. `credit` goes in a corner.
    """
    first_pixels, first_faces = next(iter(panels.values()))
    window = _window(first_pixels, first_faces.boxes[0])
    row = np.hstack([_panel(caption, pixels, faces[:1], window) for caption, (pixels, faces) in panels.items()])
    pixels = np.pad(row, ((0, 2 * _TEXT_PIXELS), (0, 0), (0, 0)), constant_values=_BACKGROUND)
    paint_legend(pixels, first_faces.classes, _TEXT_PIXELS - 2)
    size = _TEXT_PIXELS * 2 // 3
    paint_text(pixels, credit, pixels.shape[1] - text_width(credit, size) - size, len(pixels) - 2 * size, size, MUTED)
    return pixels


def _window(pixels: Array, box: Array) -> tuple[int, int, int, int]:
    """Return the left, top, width and height of a portrait around a face's box."""
    limits = np.array(pixels.shape[1::-1])
    size = _PORTRAIT_SIZE * min(_PORTRAIT_SPAN * box[2] / _PORTRAIT_SIZE[0], *(limits / _PORTRAIT_SIZE))
    corner = (box[:2] + box[2:] / 2 - size * (0.5, 0.58)).clip(0, limits - size)
    left, top, width, height = np.r_[corner, size].astype(int).tolist()
    return left, top, width, height


def _panel(caption: str, pixels: Array, faces: Faces, window: tuple[int, int, int, int]) -> Array:
    """Return one panel: the portrait with its map of local expressions, and the scores beside it."""
    left, top, width, height = window
    scale = min(_PORTRAIT_SIZE / (width, height))
    portrait = scaled(pixels[top : top + height, left : left + width], scale)
    for points, leps, hidden in zip(faces.points, faces.leps, faces.hidden_triangles, strict=True):
        paint_lep_map(portrait, crop_and_scale_points(points, scale, left, top), leps, faces.classes, hidden)
    Card([Line(caption, is_title=True)], _TEXT_PIXELS).paint(portrait, 0, 0)
    panel = np.full((_PORTRAIT_SIZE[1], _PORTRAIT_SIZE[0] + _LIST_PIXELS, 3), _BACKGROUND, np.uint8)
    panel[: portrait.shape[0], : portrait.shape[1]] = portrait
    lines = _lines(faces) if len(faces) else [Line("no face found", is_title=True)]
    size = min(_TEXT_PIXELS, _TEXT_PIXELS * len(panel) // (line_height(_TEXT_PIXELS) * (len(lines) + 1)))
    Card(lines, size).paint(panel, _PORTRAIT_SIZE[0] + size // 2, size // 2)
    return panel


def _lines(faces: Faces) -> list[Line]:
    """Return the lines of a panel's list: the expression, what is hidden, and every action unit."""
    title, *details = card_lines(faces, 0)[0]
    hidden = [line for line in details if line.bar is None][:2]
    seen = [*(hidden or [Line("all in view", colour=MUTED)]), Line("")][:2]
    scores = unit_scores(faces, 0).items()
    units = [
        Line(unit_label(unit), bar=score, colour=WHITE if score >= PRESENT_FROM else MUTED) for unit, score in scores
    ]
    return [title._replace(text=title.text.partition(" ")[2]), *seen, Line(""), *units]
