"""Which of the detector's candidates are faces. `default` judges for every model, so that all find the same ones."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from mien.faces.aligned import AlignedFaces, align
from mien.faces.detector import Square, whole
from mien.faces.fitter import Fit, Fitter
from mien.faces.pose import head_pose
from mien.faces.searches import Search, searches_of
from mien.media.picture import Picture
from mien.models.fusion import part_confidence
from mien.models.storage import load_model
from mien.results.schema import HIDDEN_BELOW

# The landmark network's presence logit, and the detector's score, that need no second opinion.
_CERTAIN_PRESENCE = 8.0
_CERTAIN_SCORE = 0.75
# Below those, the two are added up. On GENKI photos, nearly all covered faces reach this and few other things do.
_PRESENCE_PER_SCORE = 40
ENOUGH_SCORE = 0.58


class Sighting:
    """One face in one picture."""

    def __init__(self, picture: Picture, fit: Fit) -> None:
        self.picture, (self.landmarks, self.square, self.presence) = picture, fit
        self.pose = head_pose(self.landmarks[None])[0]
        self.is_certain = self.presence > _CERTAIN_PRESENCE

    @cached_property
    def faces(self) -> AlignedFaces:
        """It alone, as a model takes it."""
        return align(self.picture, self.landmarks)

    def shows(self, parts: int) -> bool:
        """Whether a face that was expected here is here, if only this many of its eyes, nose and mouth."""
        return self.is_certain or (part_confidence(load_model().visibility(self.faces)) >= HIDDEN_BELOW).sum() >= parts

    def is_at(self, squares: Sequence[Square]) -> bool:
        return any(self.square.same_face_as(square) for square in squares)


class FaceFinder:
    def __init__(self) -> None:
        self._fitter = Fitter()

    def find(self, picture: Picture) -> list[Sighting]:
        """Every face, largest first."""
        return self.search(picture, searches_of(picture))

    def find_in_crop(self, picture: Picture) -> list[Sighting]:
        """The face of a picture that is one face crop, unless nothing of one shows."""
        face = self.fit_crop(picture)
        return [face] if face.presence > 0 or face.shows(1) else []

    def main_face(self, picture: Picture, *, cropped: bool = False) -> Sighting | None:
        """The face that a labelled picture is about: the crop itself, or the largest."""
        return next(iter(self.find_in_crop(picture) if cropped else self.find(picture)), None)

    def fit_crop(self, picture: Picture) -> Sighting:
        """The best fit to a crop, whatever it shows."""
        face = self.look(picture, whole(picture))
        if face.presence > 0:
            return face
        # A loose, tilted or covered crop: the detector may know better where to start.
        retried = [self.look(picture, found.square) for found in searches_of(picture)[0].run(picture)[:1]]
        return max([face, *retried], key=lambda candidate: candidate.presence)

    def look(self, picture: Picture, square: Square, *, tolerance: float = 0.05) -> Sighting:
        """Fit whatever is about at `square`."""
        return Sighting(picture, self._fitter.settle(picture, square, tolerance=tolerance))

    def search(self, picture: Picture, searches: Sequence[Search], known: Sequence[Square] = ()) -> list[Sighting]:
        """The faces that these searches find, other than the known ones, largest first."""
        faces: list[Sighting] = []
        for search in searches:
            faces += self.confirm(picture, search.run(picture), [*known, *(face.square for face in faces)])
        everyone = [*known, *(face.square for face in faces)]
        real = [face for face in faces if face.is_certain or not any(_is_worn_by(face.square, one) for one in everyone)]
        return sorted(real, key=lambda face: -face.square.side)

    def confirm(
        self, picture: Picture, places: Sequence[tuple[Square, float]], known: Sequence[Square]
    ) -> list[Sighting]:
        """Look at each place, given with its detector score, and keep the faces that are real and new."""
        faces, taken = [], list(known)
        for square, score in places:
            if not any(square.same_face_as(other) for other in taken):
                face = self.look(picture, square)
                evidence = score + face.presence / _PRESENCE_PER_SCORE
                if not face.is_at(taken) and evidence > ENOUGH_SCORE and face.shows(1 + (evidence <= _CERTAIN_SCORE)):
                    faces.append(face)
                    taken.append(face.square)
        return faces


def _is_worn_by(square: Square, wearer: Square) -> bool:
    """Larger than life, and on someone's chest. A print on a shirt looks to every network like a face in a mask."""
    place = (square.centre - wearer.centre) / wearer.side
    return square.side > 1.5 * wearer.side and abs(place.real) < 1 and 1 < place.imag < 4
