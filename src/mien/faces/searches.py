"""Which detector looks where, so that faces of any size are found."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from mien.faces.detector import FAR, NEAR, Detection, Detector, Square, tiles, whole
from mien.media.picture import Picture

# A picture no larger than this is searched for a close-up only.
_CLOSE_UP_PIXELS = 128
# Tiles are sized for faces this many pixels wide or, if that is more, this share of the picture's longer side.
_SMALLEST_FACE_PIXELS = 14
_SMALLEST_FACE_SHARE = 1 / 40
_FACES_ACROSS_A_TILE = 16


class Search(NamedTuple):
    detector: Detector
    window: Square

    def run(self, picture: Picture) -> list[Detection]:
        return self.detector(picture, self.window)


def searches_of(picture: Picture) -> list[Search]:
    """From large faces to small: the far detector takes the eye of a close-up for a face, unless that is known."""
    searches = [Search(NEAR, whole(picture, margin=1.5))]
    side = whole(picture).side
    if side > _CLOSE_UP_PIXELS:
        searches.append(Search(FAR, whole(picture)))
    tile_side = _FACES_ACROSS_A_TILE * max(_SMALLEST_FACE_PIXELS, side * _SMALLEST_FACE_SHARE)
    if side > 1.5 * tile_side:
        searches += [Search(FAR, tile) for tile in tiles(picture, tile_side)]
    return searches


def sideways_searches(picture: Picture) -> list[Search]:
    """For faces that lie down or hang upside down, which the detectors do not know."""
    upright = searches_of(picture)[:2]
    return [
        one._replace(window=one.window._replace(angle=turns * math.pi / 2)) for turns in (1, -1, 2) for one in upright
    ]


def in_turns(searches: list[Search]) -> Iterator[Search]:
    """Without end, and the most telling one every other time."""
    main = searches[min(1, len(searches) - 1)]
    others = [search for search in searches if search is not main] or [main]
    return itertools.cycle([search for other in others for search in (main, other)])
