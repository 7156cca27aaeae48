"""How results display in a notebook."""

from __future__ import annotations

import math
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from mien.drawing.colours import class_colours
from mien.drawing.labels import parts_label, unit_label
from mien.drawing.raster import data_url, paint_lep_map, scaled
from mien.geometry.mesh import MEAN_POINTS
from mien.results.schema import HIDDEN_BELOW, PRESENT_FROM

if TYPE_CHECKING:
    from mien.results.faces import Faces, FrameResult

_MAP_ZOOM = 2.5
_PICTURE_PIXELS = 720
_CELL_STYLE = '"text-align:left;padding:2px 10px;max-width:18em"'
_HEADINGS = ("face", "local expressions", "expression", "active action units", "hidden")


def faces_html(faces: Faces) -> str:
    """A row for each face. The map is drawn on the mean shape, so this holds no picture of anyone."""
    if not len(faces):
        return "<p>No face.</p>"
    rows = [_row("th", _HEADINGS), *(_row("td", _cells(faces, row)) for row in range(len(faces)))]
    return f"<table>{''.join(rows)}</table>"


def frame_html(result: FrameResult) -> str:
    faces, picture = result.faces, result.picture
    scale = min(_PICTURE_PIXELS / max(picture.width, picture.height), 1)
    pixels = scaled(picture.rgb(), scale)
    for points, leps, hidden in zip(faces.points * scale, faces.leps, faces.hidden_triangles, strict=True):
        paint_lep_map(pixels, points, leps, faces.classes, hidden)
    moment = "" if math.isnan(result.time) else f"frame {result.frame}, {result.time:.2f} s"
    return f'<p>{escape(result.source)} {moment}</p><img alt="" src="{data_url(pixels)}">{faces_html(faces)}'


def _cells(faces: Faces, row: int) -> tuple[str, ...]:
    points = (MEAN_POINTS - MEAN_POINTS.min(axis=0) + 1) * _MAP_ZOOM
    pixels = np.full((*np.ceil(points.max(axis=0)[::-1] + _MAP_ZOOM).astype(int), 3), 255, np.uint8)
    paint_lep_map(pixels, points, faces.leps[row], faces.classes, faces.hidden_triangles[row])
    ranked = sorted(zip(faces.probabilities[row], faces.classes, class_colours(faces.classes), strict=True))[::-1]
    classes = [
        f'<span style="color:{colour}">■</span> {escape(name)} {score:.0%}'
        for score, name, colour in ranked
        if score >= 0.05
    ]
    units = list(zip(faces.units, faces.au_probability[row], strict=True))
    hidden = [parts_label((faces.part_confidence[row] < HIDDEN_BELOW).tolist())]
    hidden += [escape(" ".join(unit for unit, score in units if math.isnan(score)))]
    return (
        f"#{faces.ids[row]}",
        f'<img alt="" width="100" src="{data_url(pixels)}">',
        "<br>".join(classes) or "too little seen",
        "<br>".join(f"{escape(unit_label(unit))} {score:.2f}" for unit, score in units if score >= PRESENT_FROM),
        "<br>".join(filter(None, hidden)),
    )


def _row(tag: str, cells: tuple[str, ...]) -> str:
    return f"<tr>{''.join(f'<{tag} style={_CELL_STYLE}>{cell}</{tag}>' for cell in cells)}</tr>"
