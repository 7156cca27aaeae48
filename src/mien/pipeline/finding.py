"""Which of the detector's candidates are faces. `default` judges for every model, so that all find the same ones."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from mien.faces.aligned import AlignedFaces, cut_patches, with_image
from mien.faces.detector import Square, whole
from mien.faces.fits import Fit, settled
from mien.faces.mesh import Mesh
from mien.faces.scout import hints
from mien.faces.searches import Search, is_portrait, searches_of, sideways_searches, tiles_of
from mien.media.picture import Picture
from mien.models.fusion import part_confidence
from mien.models.locating import Locator
from mien.models.storage import load_model
from mien.results.schema import HIDDEN_BELOW

# The head network's presence is a logit. Above the first no second opinion is needed; below the second, none helps.
_CERTAIN_PRESENCE, _LEAST_PRESENCE = 4.0, -1.0
_PLAIN_PRESENCE = 6.5  # reached by clear faces, and seldom by covered, turned or tiny ones
# A crop is said to hold a face, and so is given more benefit of the doubt.
_LEAST_PRESENCE_IN_A_CROP = -4.0
# For a new face it is added to the detector's score. Nearly all covered faces reach this, and few other things do.
_PRESENCE_PER_SCORE = 15
ENOUGH_SCORE, _CERTAIN_SCORE = 0.68, 0.85
# The head patch's side beside the detector's square, and beside the mesh's.
_HEAD_PER_DETECTION, _HEAD_PER_MESH = 1.15, 1.08
_MOST_PASSES = 5
_HOPELESS_PRESENCE = -5.0  # at a first, rough look
# The scout takes some faces for far smaller than they are. Its faintest hints are too many to try at both sizes.
_HEADS_PER_HINT, _FAINT_HINT = (1, 1.7), 0.075
_mesh = cache(Mesh)


def locator() -> Locator:
    found = load_model().locator
    assert found is not None
    return found


class Sighting:
    """One face in one picture."""

    def __init__(self, picture: Picture, fit: Fit, mesh_square: Square | None = None) -> None:
        """`mesh_square` is where the mesh would start: the crop, the detector's square, or its own last fit."""
        self.picture, self._fit, self.mesh_square = picture, fit, mesh_square
        self.landmarks, self.square, self.presence, self.pose = fit
        self.is_certain, self.is_plain = self.presence > _CERTAIN_PRESENCE, self.presence > _PLAIN_PRESENCE

    @cached_property
    def faces(self) -> AlignedFaces:
        """It alone, as a model takes it."""
        return cut_patches(self.picture, self._fit)

    def on_mesh(self, before: Sighting | None = None) -> Sighting:
        """With the mesh's landmarks and the whole aligned image. `before` is this face on the mesh, a frame earlier.

        Where the mesh starts moves its points a little, so it starts where it did when its models were trained.
        """
        start, fit = (before or self).mesh_square, None
        if start is not None:
            fit = settled(_mesh(), self.picture, start, tolerance=0.1 if before else 0.05)
        if (
            fit is None
            or fit.presence < 0
            or not self.is_at([fit.square])
            or math.cos(fit.square.angle - self.square.angle) < 0.8
        ):
            fit = settled(_mesh(), self.picture, self.square._replace(side=self.square.side / _HEAD_PER_MESH))
        meshed = Sighting(self.picture, self._fit._replace(landmarks=fit.landmarks[:, :2]), fit.square)
        meshed.faces = with_image(self.faces, self.picture, meshed.landmarks)
        return meshed

    def shows(self, parts: int) -> bool:
        """Whether a face that was expected here is here, if only this many of its eyes, nose and mouth."""
        if self.is_certain or self.presence < _LEAST_PRESENCE:
            return self.is_certain
        return int((part_confidence(load_model().visibility(self.faces)) >= HIDDEN_BELOW).sum()) >= parts

    def is_at(self, squares: Sequence[Square]) -> bool:
        return any(self.square.same_face_as(square) for square in squares)


class FaceFinder:
    def find(self, picture: Picture, *, thorough: bool = False) -> list[Sighting]:
        """Every face, largest first. `thorough` searches all the tiles, whatever the scout would say."""
        searches, tiles = searches_of(picture), tiles_of(picture)
        upright = self.search(picture, searches + tiles) if thorough else self.search(picture, searches, (), tiles)
        return upright or self.search_sideways(picture, sideways_searches(picture))

    def find_in_crop(self, picture: Picture) -> list[Sighting]:
        """The face of a picture that is one face crop, unless nothing of one shows."""
        face = self._best_in_crop(picture)
        return [face] if face.presence > _LEAST_PRESENCE_IN_A_CROP else []

    def main_face(self, picture: Picture, *, cropped: bool = False) -> Sighting | None:
        """The face that a labelled picture is about, ready for any model: the crop itself, or the largest."""
        return next((face.on_mesh() for face in (self.find_in_crop if cropped else self.find)(picture)), None)

    def fit_crop(self, picture: Picture) -> Sighting:
        """The best fit to a crop, whatever it shows, ready for any model."""
        return self._best_in_crop(picture).on_mesh()

    def _best_in_crop(self, picture: Picture) -> Sighting:
        face = self.look(picture, whole(picture), whole(picture))
        if face.is_certain:
            return face
        # A loose or covered crop: the detector may know better where to start.
        detected = searches_of(picture)[0].run(picture)[:1]
        retried = [self.look(picture, _head_at(found.square), whole(picture)) for found in detected]
        return max([face, *retried], key=lambda candidate: candidate.presence)

    def look(
        self, picture: Picture, square: Square, mesh_square: Square | None = None, *, tolerance: float = 0.025
    ) -> Sighting:
        """Fit whatever is about at `square`."""
        return Sighting(picture, settled(locator(), picture, square, _MOST_PASSES, tolerance), mesh_square)

    def search_sideways(self, picture: Picture, searches: Sequence[Search]) -> list[Sighting]:
        """A picture with no upright face mostly has none at all, so only certain ones count."""
        return [face for face in self.search(picture, searches) if face.is_certain]

    def search(
        self, picture: Picture, searches: Sequence[Search], known: Sequence[Square] = (), tiles: Sequence[Search] = ()
    ) -> list[Sighting]:
        """The faces that the searches find, and the tiles that seem to hold one: all but the known, largest first."""
        faces: list[Sighting] = []
        everyone = list(known)
        for search in itertools.chain(searches, _promising(picture, tiles, everyone)):
            new = self.confirm(picture, [(_head_at(square), score) for square, score in search.run(picture)], everyone)
            faces += new
            everyone += [face.square for face in new]
        real = [face for face in faces if not any(_is_worn_by(face, other) for other in everyone)]
        return sorted(real, key=lambda face: -face.square.side)

    def confirm(
        self, picture: Picture, places: Sequence[tuple[Square, float]], known: Sequence[Square]
    ) -> list[Sighting]:
        """Look at each place, given with its detector score, and keep the faces that are real and new."""
        faces, taken = [], list(known)
        for square, score in places:
            if not any(square.same_face_as(other) for other in taken):
                face = self.look(picture, square, square._replace(side=square.side / _HEAD_PER_DETECTION))
                evidence = score + face.presence / _PRESENCE_PER_SCORE
                if not face.is_at(taken) and evidence > ENOUGH_SCORE and face.shows(1 + (evidence <= _CERTAIN_SCORE)):
                    faces.append(face)
                    taken.append(face.square)
        return faces


def _promising(picture: Picture, tiles: Sequence[Search], everyone: list[Square]) -> Iterator[Search]:
    """All the tiles, but in a portrait only where the scout sees someone. The caller adds its finds to `everyone`."""
    left = list(tiles)
    for hint, score in hints(picture, tiles[0].window.side) if tiles and is_portrait(picture, everyone) else ():
        around = [tile for tile in left if tile.window.holds(hint.centre)]
        is_new = all(abs(hint.centre - other.centre) > 0.35 * other.side for other in everyone)
        if around and is_new and _may_be_a_face(picture, hint, score):
            yield from around
            left = [tile for tile in left if tile not in around]
    if not is_portrait(picture, everyone):
        yield from left


def _may_be_a_face(picture: Picture, hint: Square, score: float) -> bool:
    factors = _HEADS_PER_HINT[: 1 + (score > _FAINT_HINT)]
    firsts = (locator()(picture, hint._replace(side=hint.side * factor)) for factor in factors)
    hopeful = (first.square for first in firsts if first.presence > _HOPELESS_PRESENCE)
    return any(locator()(picture, square).presence > _LEAST_PRESENCE for square in hopeful)


def _head_at(detected: Square) -> Square:
    return detected._replace(side=detected.side * _HEAD_PER_DETECTION)


def _is_worn_by(face: Sighting, wearer: Square) -> bool:
    """Larger than life, and on someone's chest. A print on a shirt looks to every network like a face in a mask."""
    place, is_large = (face.square.centre - wearer.centre) / wearer.side, face.square.side > 1.5 * wearer.side
    return is_large and abs(place.real) < 1 and 1 < place.imag < 4 and not face.is_plain
