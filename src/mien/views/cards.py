"""The card beside a face: who it is, the expression, what is hidden, and the active action units."""

import math
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.drawing.colours import HIDDEN, class_colours
from mien.drawing.labels import ACTIVE_FROM, parts_label, unit_label
from mien.drawing.raster import WHITE, darken, line_height, paint_box, paint_text, text_width
from mien.facs import ACTION_UNITS
from mien.results.faces import Faces
from mien.results.schema import HIDDEN_BELOW

MUTED, _TRACK = "#9aa0a8", "#3d4148"
_BAR_WIDTH = 2.2  # in text sizes


class Line(NamedTuple):
    text: str
    swatch: str | None = None  # a colour
    bar: float | None = None  # 0 to 1, or NaN for hidden
    is_title: bool = False
    colour: str = WHITE


class Card:
    def __init__(self, lines: list[Line], size: int) -> None:
        """`size` is the text's, in pixels."""
        self.lines, self._size = lines, size
        self._padding = round(size * (0.55 if len(lines) > 1 else 0.25))
        widest = max(self._indent(line) + text_width(line.text, size, line.is_title) for line in lines)
        # In steps, so that a card in a video does not shiver as its figures change.
        self.width = math.ceil(widest / size) * size + 2 * self._padding
        self.height = len(lines) * line_height(size) + 2 * self._padding

    def paint(self, pixels: Array, x: float, y: float) -> None:
        size = self._size
        darken(pixels, x, y, self.width, self.height)
        x, y = round(x) + self._padding, round(y) + self._padding
        for line in self.lines:
            if line.swatch is not None:
                paint_swatch(pixels, x, y, size, line.swatch)
            if line.bar is not None and math.isnan(line.bar):
                paint_text(pixels, "hidden", x, y + 0.25 * size, round(0.68 * size), MUTED)
            elif line.bar is not None:
                top, height = y + round(0.5 * size), round(0.4 * size)
                paint_box(pixels, x, top, _BAR_WIDTH * size, height, _TRACK)
                paint_box(pixels, x, top, _BAR_WIDTH * size * line.bar, height, line.colour)
            paint_text(pixels, line.text, x + self._indent(line), y, size, line.colour, line.is_title)
            y += line_height(size)

    def _indent(self, line: Line) -> int:
        return round(self._size * (_BAR_WIDTH + 0.5 if line.bar is not None else 1.3 if line.swatch else 0))


def paint_swatch(pixels: Array, x: int, y: int, size: int, colour: str) -> None:
    """Outlined, since the darkest colours would be lost on a dark ground."""
    top, side = y + round(0.25 * size), round(0.9 * size)
    paint_box(pixels, x, top, side, side, MUTED)
    paint_box(pixels, x + 1, top + 1, side - 2, side - 2, colour)


def active_units(faces: Faces, row: int) -> dict[str, float]:
    """In FACS order, which holds still from frame to frame where an order by score would not."""
    scores = zip(faces.units, faces.au_probability[row].tolist(), strict=True)
    return {unit: score for unit, score in scores if score >= ACTIVE_FROM}


def card_lines(faces: Faces, row: int) -> list[list[Line]]:
    """What a face's card can say, from everything down to the id alone, for where there is less room."""
    id_, scores = faces.ids[row], faces.probabilities[row]
    if np.isnan(scores[0]):
        name, share, colour = "too little seen", "", HIDDEN
    else:
        top = scores.argmax()
        name, share, colour = faces.classes[top], f" {scores[top]:.0%}", class_colours(faces.classes)[top]
    title = Line(f"#{id_} {name}{share}", colour, is_title=True)
    parts = parts_label((faces.part_confidence[row] < HIDDEN_BELOW).tolist())
    hidden = [Line(f"hidden: {parts}", HIDDEN)] if parts else []
    if parts:
        hidden.append(Line(f"{faces.expression_confidence[row]:.0%} of the evidence in view", colour=MUTED))
    active = active_units(faces, row)
    named = [Line(unit_label(unit), bar=score) for unit, score in active.items()]
    if unscored := int(np.isnan(faces.au_probability[row]).sum()):
        hidden.append(Line(f"{unscored} of {len(faces.units)} AUs not scored", colour=MUTED))
    plain = [Line(ACTION_UNITS.get(unit, unit)) for unit in active]
    short = title._replace(text=f"#{id_} {name}")
    return [[title, *named, *hidden], [short, *plain, *hidden[:1]], [short], [Line(f"#{id_}", is_title=True)]]
