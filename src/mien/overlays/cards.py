"""The card beside a face: who it is, the expression, what is hidden, and the active action units."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.drawing.colours import HIDDEN, SIDE_COLOURS, class_colours
from mien.drawing.labels import parts_label, unit_label, unscored_label
from mien.drawing.raster import WHITE, darken, line_height, paint_box, paint_lep_map, paint_text, text_width
from mien.facs import ACTION_UNITS, SIDES
from mien.geometry.mesh import MEAN_POINTS
from mien.results.faces import Faces
from mien.results.lanes import shown_decimals, words_for
from mien.results.schema import HIDDEN_BELOW, POSE, PRESENT_FROM

MUTED, _TRACK = "#9aa0a8", "#3d4148"
_BAR_WIDTH = 2.2  # in font sizes
_MAP_LINES, _LETTERS_IN_A_LINE = 4, 30
_MAP_POINTS = (MEAN_POINTS - MEAN_POINTS.min(axis=0)) / np.ptp(MEAN_POINTS, axis=0).max()


class Line(NamedTuple):
    """One line of a card: its text, and what is drawn before it."""

    text: str
    swatch: str | None = None  # the colour of a square before the text
    bar: float | None = None  # 0 to 1, or NaN for hidden
    is_title: bool = False
    colour: str = WHITE
    sides: tuple[float, ...] = ()  # the right's and the left's, which split the bar
    picture: Callable[[Array], None] | None = None  # paints a square that reaches over the next lines


class Card:
    """Lines of text on a dark panel. Its `width` and `height` are known before it is painted."""

    def __init__(self, lines: list[Line], size: int, edge: str | None = None) -> None:
        """`size` is the font size in pixels. `edge` is the colour of a stripe down its left side."""
        self.lines, self._size, self._edge = lines, size, edge
        self._padding = round(size * (0.55 if len(lines) > 1 else 0.25))
        widest = max(self._indent(line) + text_width(line.text, size, line.is_title) for line in lines)
        # In steps, so that a card in a video does not shiver as its figures change.
        self.width = math.ceil(widest / size) * size + 2 * self._padding
        self.height = len(lines) * line_height(size) + 2 * self._padding

    def paint(self, pixels: Array, x: float, y: float) -> None:
        """Paint the card with its top left corner at x, y."""
        size = self._size
        darken(pixels, x, y, self.width, self.height)
        if self._edge:
            paint_box(pixels, x, y, max(size // 6, 2), self.height, self._edge)
        x, y = round(x) + self._padding, round(y) + self._padding
        for line in self.lines:
            if line.swatch is not None:
                paint_swatch(pixels, x, y, size, line.swatch)
            if line.bar is not None:
                _paint_bars(pixels, line, line.bar, x, y, size)
            if line.picture and (square := pixels[y:, x:][: (side := _MAP_LINES * line_height(size) - 2), :side]).size:
                line.picture(square)
            paint_text(pixels, line.text, x + self._indent(line), y, size, line.colour, line.is_title)
            y += line_height(size)

    def _indent(self, line: Line) -> int:
        return round(self._size * (_BAR_WIDTH + 0.5 if line.bar is not None else 1.3 if line.swatch else 0))


def paint_swatch(pixels: Array, x: int, y: int, size: int, colour: str) -> None:
    """Paint a square of colour before a line of text. It is outlined, or the darkest colours would not show."""
    top, side = y + round(0.25 * size), round(0.9 * size)
    paint_box(pixels, x, top, side, side, MUTED)
    paint_box(pixels, x + 1, top + 1, side - 2, side - 2, colour)


def _paint_bars(pixels: Array, line: Line, score: float, x: int, y: int, size: int) -> None:
    """Paint a score as a bar, or as one bar for each side if the line has sides."""
    if math.isnan(score):
        paint_text(pixels, "hidden", x, y + 0.25 * size, round(0.68 * size), MUTED)
        return
    bars = list(zip(line.sides, SIDE_COLOURS.values(), strict=False)) or [(score, line.colour)]
    height = round(0.4 * size)
    for place, (share, colour) in enumerate(bars):
        top = y + round(0.7 * size + (place - len(bars) / 2) * height)
        paint_box(pixels, x, top, _BAR_WIDTH * size, height, HIDDEN if math.isnan(share) else _TRACK)
        paint_box(pixels, x, top, _BAR_WIDTH * size * np.nan_to_num(share), height, colour)


def unit_scores(faces: Faces, row: int) -> dict[str, float]:
    """Return one face's probability of each action unit that the model measures, with NaN if it was not scored.

    They are in the schema's order, so that a list of them holds still from frame to frame.
    """
    scores = zip(faces.units, faces.au_probability[row].tolist(), faces.au_confidence[row], strict=True)
    return {unit: score for unit, score, confidence in scores if confidence >= 0}


def map_lines(faces: Faces, row: int) -> list[Line]:
    """Return the lines that hold a small map of each triangle's own expression, on the mean shape."""

    def paint(square: Array) -> None:
        square[:] = 190
        points = (0.06 + 0.88 * _MAP_POINTS) * max(square.shape)
        paint_lep_map(square, points, faces.leps[row], faces.classes, faces.hidden_triangles[row])

    return [Line("", picture=paint), *[Line("")] * (_MAP_LINES - 1)]


def level_lines(faces: Faces, row: int) -> list[Line]:
    """Return the lines that list levels such as valence, several to a line.

    Where a line breaks depends on the names alone, so that the numbers keep their places from frame to frame.
    """
    lines: list[list[str]] = [[]]
    room = _LETTERS_IN_A_LINE
    # The head's pose can be seen in the picture.
    for level in (level for level in faces.schema.of_kind("level") if level not in POSE):
        if (room := room - len(level.name) - 6) < 0:
            lines, room = [*lines, []], _LETTERS_IN_A_LINE - len(level.name) - 6
        value = float(faces[level.name][row])
        lines[-1].append(
            f"{words_for(level.name)} {'?' if math.isnan(value) else f'{value:z.{shown_decimals(level)}f}'}"
        )
    return [Line(", ".join(line), colour=MUTED) for line in lines if line]


def card_lines(faces: Faces, row: int, *, sides: bool = False) -> list[list[Line]]:
    """Return four versions of a face's card, from the fullest down to the id alone, to fit the room that there is.

    With `sides`, an action unit's bar is split into its right and left sides.
    """
    id_, scores = faces.ids[row], faces.probabilities[row]
    if (top := faces.top_classes[row]) < 0:
        name, share, colour = unscored_label(faces.is_too_small[row]), "", None if faces.is_too_small[row] else HIDDEN
    else:
        name, share, colour = faces.classes[top], f" {scores[top]:.0%}", class_colours(faces.classes)[top]
    title = Line(f"#{id_} {name}{share}", colour, is_title=True)
    parts = parts_label((faces.part_confidence[row] < HIDDEN_BELOW).tolist())
    hidden = [Line(f"hidden: {parts}", HIDDEN)] if parts else []
    if parts:
        hidden.append(Line(f"{faces.expression_confidence[row]:.0%} of the evidence in view", colour=MUTED))
    units = unit_scores(faces, row)
    active = {unit: score for unit, score in units.items() if score >= PRESENT_FROM}
    named = [
        Line(unit_label(unit), bar=score, sides=_sides(faces, row, unit) * sides) for unit, score in active.items()
    ]
    if unscored := sum(map(math.isnan, units.values())):
        hidden.append(Line(f"{unscored} of {len(units)} AUs not scored", colour=MUTED))
    plain = [Line(ACTION_UNITS.get(unit, unit)) for unit in active]
    short = title._replace(text=f"#{id_} {name}")
    return [[title, *named, *hidden], [short, *plain, *hidden[:1]], [short], [Line(f"#{id_}", is_title=True)]]


def _sides(faces: Faces, row: int, unit: str) -> tuple[float, ...]:
    output = faces.schema.by_name[unit]
    return tuple(float(faces[output.roles[f"_{side}"]][row]) for side in SIDES if output.sided)
