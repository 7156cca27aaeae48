"""The HTML that a notebook shows for `Faces` and for a `FrameResult`, which hand their values over as `FaceRow`s."""

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.drawing.colours import class_colours
from mien.drawing.labels import parts_label, unit_label, unscored_label
from mien.drawing.raster import data_url, paint_lep_map, scaled
from mien.geometry.mesh import MEAN_POINTS
from mien.media.picture import Picture
from mien.results.schema import PRESENT_FROM

_MAP_ZOOM = 2.5
_PICTURE_PIXELS = 720
# A class that is less likely than this is not listed.
_MIN_PROBABILITY = 0.05
_CELL_STYLE = '"text-align:left;padding:2px 10px;max-width:18em"'
_HEADINGS = ("face", "local expressions", "expression", "active action units", "hidden")


class FaceRow(NamedTuple):
    """What is shown of one face. The arrays are as in `Faces`, without the first axis."""

    id: int
    classes: dict[str, float]  # each expression's probability; NaN if it was not scored
    units: dict[str, float]  # the same for each action unit
    hidden_parts: list[bool]
    is_too_small: bool
    points: Array
    leps: Array
    hidden_triangles: Array


def faces_html(faces: Sequence[FaceRow]) -> str:
    """Return a table with a row for each face. Its maps are drawn on the mean shape, so it shows nobody's picture."""
    if not faces:
        return "<p>No face.</p>"
    rows = [_html_row("th", _HEADINGS), *(_html_row("td", _cells(face)) for face in faces)]
    return f"<table>{''.join(rows)}</table>"


def frame_html(caption: str, picture: Picture, faces: Sequence[FaceRow]) -> str:
    """Return a caption, the picture with each face's map of local expressions on it, and the table of the faces."""
    scale = min(_PICTURE_PIXELS / max(picture.width, picture.height), 1)
    pixels = scaled(picture.rgb(), scale)
    for face in faces:
        paint_lep_map(pixels, face.points * scale, face.leps, list(face.classes), face.hidden_triangles)
    return f'<p>{escape(caption)}</p><img alt="" src="{data_url(pixels)}">{faces_html(faces)}'


def _cells(face: FaceRow) -> tuple[str, ...]:
    """Return the HTML of one face's cells, in the order of the headings."""
    names = list(face.classes)
    points = (MEAN_POINTS - MEAN_POINTS.min(axis=0) + 1) * _MAP_ZOOM
    pixels = np.full((*np.ceil(points.max(axis=0)[::-1] + _MAP_ZOOM).astype(int), 3), 255, np.uint8)
    paint_lep_map(pixels, points, face.leps, names, face.hidden_triangles)
    classes = [
        f'<span style="color:{colour}">■</span> {escape(name)} {score:.0%}'
        for score, name, colour in sorted(zip(face.classes.values(), names, class_colours(names), strict=True))[::-1]
        if score >= _MIN_PROBABILITY
    ]
    active = [f"{escape(unit_label(unit))} {score:.2f}" for unit, score in face.units.items() if score >= PRESENT_FROM]
    hidden_units = [] if face.is_too_small else [unit for unit, score in face.units.items() if math.isnan(score)]
    return (
        f"#{face.id}",
        f'<img alt="" width="100" src="{data_url(pixels)}">',
        "<br>".join(classes) or unscored_label(face.is_too_small),
        "<br>".join(active),
        "<br>".join(filter(None, [parts_label(face.hidden_parts), escape(" ".join(hidden_units))])),
    )


def _html_row(tag: str, cells: tuple[str, ...]) -> str:
    return f"<tr>{''.join(f'<{tag} style={_CELL_STYLE}>{cell}</{tag}>' for cell in cells)}</tr>"
