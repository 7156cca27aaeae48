"""Finding the faces in one picture, whatever their size."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mien.faces.detector import FAR, NEAR, Detector, Square, tiles, whole
from mien.faces.fitter import Fit, Fitter
from mien.media.picture import Picture

# A picture no larger than this is searched for a close-up only.
_CLOSE_UP_PIXELS = 128
# Tiles are sized for faces this many pixels wide or, if that is more, this share of the picture's longer side.
_SMALLEST_FACE_PIXELS = 14
_SMALLEST_FACE_SHARE = 1 / 40
_FACES_ACROSS_A_TILE = 16
# The landmark network's presence logit, and the detector's score, that need no second opinion.
_CERTAIN_PRESENCE = 8.0
_CERTAIN_SCORE = 0.75
# Below those, the two are added up. On GENKI photos, nearly all covered faces reach this and few other things do.
_PRESENCE_PER_SCORE = 40
ENOUGH_SCORE = 0.58


class Search(NamedTuple):
    detector: Detector
    window: Square


class FaceFinder:
    """Holds the detectors and the landmark network. An instance serves one thread at a time."""

    def __init__(self, parts_seen: Callable[[Picture, Fit], int] | None = None) -> None:
        """`parts_seen` counts a fit's visible eyes, nose and mouth: a second opinion where the landmarks are unsure."""
        self.fitter = Fitter()
        self._parts_seen = parts_seen
        self._near, self._far = NEAR, FAR

    def find(self, picture: Picture) -> list[Fit]:
        """Every face, largest first."""
        return self.search(picture, self.searches(picture))

    def main_face(self, picture: Picture, *, cropped: bool = False) -> Fit | None:
        """The face that a labelled picture is about: the crop itself, or the largest."""
        return self.fit_crop(picture) if cropped else next(iter(self.find(picture)), None)

    def fit_crop(self, picture: Picture) -> Fit:
        """The landmarks of a picture that is one face crop."""
        fit = self.fitter.settle(picture, whole(picture))
        if fit.presence > 0:
            return fit
        # A loose, tilted or covered crop: the detector may know better where to start.
        detections = self._near(picture, whole(picture, margin=1.5))[:1]
        retried = [self.fitter.settle(picture, detection.square) for detection in detections]
        return max([fit, *retried], key=lambda candidate: candidate.presence)

    def searches(self, picture: Picture) -> list[Search]:
        """From large faces to small: the far detector takes the eye of a close-up for a face, unless that is known."""
        searches = [Search(self._near, whole(picture, margin=1.5))]
        side = whole(picture).side
        if side > _CLOSE_UP_PIXELS:
            searches.append(Search(self._far, whole(picture)))
        tile_side = _FACES_ACROSS_A_TILE * max(_SMALLEST_FACE_PIXELS, side * _SMALLEST_FACE_SHARE)
        if side > 1.5 * tile_side:
            searches += [Search(self._far, tile) for tile in tiles(picture, tile_side)]
        return searches

    def search(self, picture: Picture, searches: Sequence[Search], known: Sequence[Square] = ()) -> list[Fit]:
        """The faces that these searches find, other than the known ones, largest first."""
        fits: list[Fit] = []
        for detector, window in searches:
            fits += self.confirm(picture, detector(picture, window), [*known, *(fit.square for fit in fits)])
        others = [*known, *(fit.square for fit in fits)]
        real = [fit for fit in fits if self.is_certain(fit) or not any(_is_worn_by(fit.square, one) for one in others)]
        return sorted(real, key=lambda fit: -fit.square.side)

    def confirm(self, picture: Picture, places: Sequence[tuple[Square, float]], known: Sequence[Square]) -> list[Fit]:
        """Fit at each place, given with its detector score, and keep the faces that are real and new."""
        fits: list[Fit] = []
        taken = list(known)
        for square, score in places:
            if any(square.same_face_as(other) for other in taken):
                continue
            fit = self.fitter.settle(picture, square)
            if not any(fit.square.same_face_as(other) for other in taken) and self._is_a_face(picture, fit, score):
                fits.append(fit)
                taken.append(fit.square)
        return fits

    @staticmethod
    def is_certain(fit: Fit) -> bool:
        return fit.presence > _CERTAIN_PRESENCE

    def is_still_a_face(self, picture: Picture, fit: Fit, parts: int = 2) -> bool:
        """Whether a face that was expected here is here, if only `parts` of it."""
        if self._parts_seen is None:
            return fit.presence > 0
        return self.is_certain(fit) or self._parts_seen(picture, fit) >= parts

    def _is_a_face(self, picture: Picture, fit: Fit, score: float) -> bool:
        if self._parts_seen is None:
            return fit.presence > 0 or score > _CERTAIN_SCORE
        evidence = score + fit.presence / _PRESENCE_PER_SCORE
        return evidence > ENOUGH_SCORE and self.is_still_a_face(picture, fit, 1 if evidence > _CERTAIN_SCORE else 2)


def _is_worn_by(square: Square, wearer: Square) -> bool:
    """Larger than life, and on someone's chest. A print on a shirt looks to every network like a face in a mask."""
    place = (square.centre - wearer.centre) / wearer.side
    return square.side > 1.5 * wearer.side and abs(place.real) < 1 and 1 < place.imag < 4
