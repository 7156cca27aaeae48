"""Which detector looks where, so that faces of any size are found."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mien.faces.detector import FAR, NEAR, Detection, Detector, Square, tiles, whole
from mien.media.picture import Picture

# A picture no larger than this is searched for a close-up only.
_CLOSE_UP_PIXELS = 128
# Tiles are sized for faces this many pixels wide or, if that is more, this share of the picture's longer side.
_SMALLEST_FACE_PIXELS = 14
_SMALLEST_FACE_SHARE = 1 / 40
_FACES_ACROSS_A_TILE = 16
_PORTRAIT_SHARE = 0.1  # of the longer side


class Search(NamedTuple):
    """One run of a detector, on one window of a picture."""

    detector: Detector
    window: Square

    def run(self, picture: Picture) -> list[Detection]:
        return self.detector(picture, self.window)


def searches_of(picture: Picture) -> list[Search]:
    """Return the searches of the whole picture, the one for large faces first.

    The far detector takes the eye of a close-up for a face, unless that close-up has been found already.
    """
    searches = [Search(NEAR, whole(picture, margin=1.5)), Search(FAR, whole(picture))]
    return searches if whole(picture).side > _CLOSE_UP_PIXELS else searches[:1]


def tiles_of(picture: Picture) -> list[Search]:
    """Return the searches for faces that are too small for `searches_of`. A small picture needs none."""
    side = whole(picture).side
    tile_side = _FACES_ACROSS_A_TILE * max(_SMALLEST_FACE_PIXELS, side * _SMALLEST_FACE_SHARE)
    return [Search(FAR, tile) for tile in tiles(picture, tile_side)] if side > 1.5 * tile_side else []


def sideways_searches(picture: Picture) -> list[Search]:
    """Return searches in turned windows, since the detectors miss faces that lie down or hang upside down."""
    upright = searches_of(picture)
    return [
        one._replace(window=one.window._replace(angle=turns * math.pi / 2)) for turns in (1, -1, 2) for one in upright
    ]


def in_turns(picture: Picture) -> Iterator[Search]:
    """Yield a video's searches in turn, without end. The one that finds most faces comes every other time."""
    untiled = searches_of(picture)
    return itertools.cycle([search for other in [untiled[0], *tiles_of(picture)] for search in (untiled[-1], other)])


def is_portrait(picture: Picture, faces: Sequence[Square]) -> bool:
    """Say whether there are faces and all are large. Small ones are then rare, and only the scout looks for them."""
    return min((face.side for face in faces), default=0) > _PORTRAIT_SHARE * whole(picture).side
