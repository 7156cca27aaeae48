"""Results drawn over the picture that they came from."""

from collections.abc import Iterable

import numpy as np

from mien.arrays import Array
from mien.drawing.colours import HIDDEN, class_colours, person_colour
from mien.drawing.raster import darken, line_height, paint_hatching, paint_lep_map, paint_text, scaled, text_width
from mien.errors import UsageError
from mien.geometry.landmarks import POINTS
from mien.media.picture import Picture
from mien.overlays.cards import Card, card_lines, level_lines, map_lines, paint_swatch
from mien.overlays.marks import paint_corners, paint_gaze, paint_landmarks, paint_leader_line, paint_sides
from mien.results.faces import Faces
from mien.results.schema import GAZE, HIDDEN_BELOW

# The marks that `draw` can add. Without them, nothing is drawn on the visible parts of a face.
EXTRAS = ("landmarks", "gaze", "sides", "mesh")
# The gap between a face's box and the corners that mark it, in widths of the box.
_MARGIN = 0.06
# A picture whose longer side is under the first is enlarged to the second, to make room for text.
_TOO_SMALL_PIXELS, _ENLARGED_PIXELS = 320, 640
_MIN_TEXT_PIXELS = 10
# A card goes where it costs least. Each step down in its detail costs 1, and these are the other costs.
_COVERED_FACE_COST, _COVERED_CARD_COST, _MOVING_COST, _SMALLER_TEXT_COST = 5.0, 12.0, 0.45, 0.4


class Overlay:
    """Draws the frames of one video, or one photo. It remembers where each card was, so that cards stay put."""

    def __init__(self, *, draw: str | Iterable[str] = (), legend: bool = True, max_side: int | None = None) -> None:
        """`draw` names some of `EXTRAS`. A picture whose longer side is over `max_side` pixels is shrunk to that."""
        self._extras = {name.strip().lower() for name in (draw.split(",") if isinstance(draw, str) else draw)} - {""}
        if unknown := sorted(self._extras - set(EXTRAS)):
            raise UsageError(f"draw must be some of {', '.join(EXTRAS)}; got {unknown[0]!r}")
        self._legend, self._max_side = legend, max_side
        self._places: dict[int, tuple[int, int]] = {}  # by id: which card, and on which side, the last frame had

    def __call__(self, picture: Picture, faces: Faces) -> Array:
        """Return new RGB pixels: the picture, with each face's marks and card, and the legend."""
        if "gaze" in self._extras and GAZE[0].name not in faces.schema.by_name:
            raise UsageError("this model does not measure gaze, so it cannot be drawn")
        side = max(picture.width, picture.height)
        scale = (_ENLARGED_PIXELS if side < _TOO_SMALL_PIXELS else min(side, self._max_side or side)) / side
        pixels = picture.rgb().copy() if scale == 1 else scaled(picture.rgb(), scale)
        height, width = pixels.shape[:2]
        size = max(round((width * height) ** 0.5 / 52), _MIN_TEXT_PIXELS + 2)
        landmarks = crop_and_scale_points(faces.landmarks, scale)
        boxes = scale * np.hstack([faces.boxes[:, :2], faces.boxes[:, :2] + faces.boxes[:, 2:]])  # to right and bottom
        boxes += _MARGIN * (boxes[:, 2:3] - boxes[:, :1]) * (-1, -1, 1, 1)
        for row in range(len(faces)):
            self._paint_face(pixels, faces, row, landmarks[row], size)
            paint_corners(pixels, boxes[row], person_colour(faces.ids[row]), size)
        if self._legend:
            height -= paint_legend(pixels, faces.classes, max(round(0.85 * size), _MIN_TEXT_PIXELS))
        boxes += size * ("sides" in self._extras) * np.array([-1, 0, 1, 0])
        self._paint_cards(pixels[:height], faces, boxes, landmarks, size)
        return pixels

    def _paint_face(self, pixels: Array, faces: Faces, row: int, landmarks: Array, size: int) -> None:
        if "mesh" in self._extras:
            paint_lep_map(pixels, landmarks[POINTS], faces.leps[row], faces.classes, faces.hidden_triangles[row])
        else:
            paint_hatching(pixels, landmarks[POINTS], faces.hidden_triangles[row])
        if "landmarks" in self._extras:
            paint_landmarks(pixels, landmarks, faces.point_confidence[row] < HIDDEN_BELOW)
        if "gaze" in self._extras:
            yaw, pitch = (float(faces[angle.name][row]) for angle in GAZE[:2])
            paint_gaze(pixels, landmarks, yaw, pitch, faces.part_confidence[row, :2] >= HIDDEN_BELOW, size)
        if "sides" in self._extras:
            paint_sides(pixels, landmarks, size)

    def _paint_cards(self, pixels: Array, faces: Faces, boxes: Array, landmarks: Array, size: int) -> None:
        """Place a card by each face in turn, clear of the faces and of the cards before it, and paint them all."""
        taken, costs = boxes, np.full(len(boxes), _COVERED_FACE_COST)
        placed, places = [], {}
        for row, id_ in enumerate(faces.ids.tolist()):
            cards = self._cards(faces, row, size)
            card, box, places[id_] = self._place(id_, cards, boxes[row], taken, costs, pixels.shape)
            taken, costs = np.vstack([taken, box]), np.append(costs, _COVERED_CARD_COST)
            placed.append((card, box))
            if len(faces) > 1:
                paint_leader_line(pixels, box, landmarks[row], size)
        for card, box in placed:
            card.paint(pixels, box[0], box[1])
        self._places = places

    def _cards(self, faces: Faces, row: int, size: int) -> list[tuple[float, Card]]:
        """Return each card that a face could have, with the cost of choosing it."""
        sizes = ((0.0, size), (_SMALLER_TEXT_COST, max(round(0.7 * size), _MIN_TEXT_PIXELS)))
        full, *shorter = card_lines(faces, row, sides="sides" in self._extras)
        # Where the face is left bare, its map of local expressions goes on the card.
        title, *rest = full if "mesh" in self._extras else [full[0], *map_lines(faces, row), *full[1:]]
        choices = enumerate([[title, *rest, *level_lines(faces, row)], full, *shorter])
        edge = person_colour(faces.ids[row])
        return [(step + price, Card(lines, text, edge)) for step, lines in choices for price, text in sizes]

    def _place(
        self, id_: int, cards: list[tuple[float, Card]], face: Array, taken: Array, costs: Array, shape: tuple[int, ...]
    ) -> tuple[Card, Array, tuple[int, int]]:
        """Choose the fullest of `cards` that can sit beside the box `face` and cover little.

        `taken` holds the (n, 4) boxes that are already in the picture, and `costs` what covering each one costs.
        Returns the card, its box, and the indices of that card and of its side of the face.
        """
        sizes = np.array([(card.width, card.height) for _, card in cards])[:, None]
        corners = _corners_around(face, sizes)
        corners = np.maximum(np.minimum(corners, np.array(shape[1::-1]) - sizes), 0)
        boxes = np.concatenate([corners, corners + sizes], axis=2)  # (cards, sides, 4)
        near, far = np.maximum(boxes[:, :, None, :2], taken[:, :2]), np.minimum(boxes[:, :, None, 2:], taken[:, 2:])
        smaller = np.minimum(sizes.prod(axis=2, keepdims=True), (taken[:, 2:] - taken[:, :2]).prod(axis=1) + 1)
        cost = (far - near).clip(0).prod(axis=3) / smaller @ costs
        cost += _COVERED_CARD_COST * (boxes[..., 2:] > shape[1::-1]).any(axis=2)
        cost += np.array([[price] for price, _ in cards]) + 0.02 * np.arange(cost.shape[1])
        if id_ in self._places:
            cost[self._places[id_]] -= _MOVING_COST
        which, side = divmod(int(cost.argmin()), cost.shape[1])
        return cards[which][1], boxes[which, side], (which, side)


def crop_and_scale_points(landmarks: Array, scale: float, left: float = 0, top: float = 0) -> Array:
    """Return where landmarks lie once their picture has been cropped at `left` and `top`, and then scaled."""
    return np.asarray((landmarks - (left, top) + 0.5) * scale - 0.5)


def paint_legend(pixels: Array, classes: tuple[str, ...], size: int) -> int:
    """Paint the key to the colours along the bottom. Return its height, which is 0 if there is no room for it."""
    height, width = pixels.shape[:2]
    margin, keys = size // 2, []
    x, y = margin, 0
    for name, colour in zip([*classes, "hidden"], [*class_colours(classes), HIDDEN], strict=True):
        key_width = round(1.2 * size) + text_width(name, size)
        if x > margin and x + key_width > width:
            x, y = margin, y + line_height(size)
        keys.append((name, colour, x, y))
        x += key_width + round(0.7 * size)
    strip = y + line_height(size) + margin
    if strip > height / 4:
        return 0
    top = height - strip + margin // 2
    darken(pixels, 0, height - strip, width, strip)
    for name, colour, x, y in keys:
        paint_swatch(pixels, x, top + y, size, colour)
        paint_text(pixels, name, x + 1.2 * size, top + y, size)
    return strip


def _corners_around(face: Array, sizes: Array) -> Array:
    """Return (n, 8, 2) top left corners for cards of (n, 1, 2) sizes: beside, below, above, then diagonally."""
    gap = 0.03 * (face[2] - face[0]) + 3
    left, top, right, bottom = face + gap * np.array([-1, -1, 1, 1])
    middle = (left + right) / 2
    anchors = [(right, top), (left, top), (middle, bottom), (middle, top)]
    anchors += [(right, bottom), (left, bottom), (right, top), (left, top)]
    shifts = [(0, 0), (1, 0), (0.5, 0), (0.5, 1), (0, 0), (1, 0), (0, 1), (1, 1)]
    return np.asarray(np.array(anchors) - np.array(shifts) * sizes)
