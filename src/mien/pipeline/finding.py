"""Finding the faces of one picture: the detectors propose places, and a model's head network judges each."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.faces.crops import LocatedFaces
from mien.faces.detector import Square, whole
from mien.faces.fits import Fit, settled
from mien.faces.scout import hints
from mien.faces.searches import Search, is_portrait, searches_of, sideways_searches, tiles_of
from mien.media.picture import Picture
from mien.models.fusion import part_confidence
from mien.models.model import Model
from mien.results.schema import HIDDEN_BELOW

# The head network's presence is its logit that it was shown a face. These are limits on it.
_CERTAIN_PRESENCE = 4.0  # above this, a face needs no second opinion
_LEAST_PRESENCE = -1.0  # below this, no second opinion helps
_PLAIN_PRESENCE = 6.5  # reached by clear faces, and seldom by covered, turned or tiny ones
_LEAST_PRESENCE_IN_A_CROP = -4.0  # a crop is said to hold a face, and so gets more benefit of the doubt
_HOPELESS_PRESENCE = -5.0  # at a first, rough look

# The evidence for a new face is the detector's score, plus its presence divided by this.
_PRESENCE_PER_SCORE = 15
# Nearly all covered faces reach this much evidence, and few other things do.
ENOUGH_SCORE = 0.68
# With this much, one visible part of the face is enough. With less, two must show.
_CERTAIN_SCORE = 0.85

# The head patch is this many times as wide as the detector's box.
_HEAD_PER_DETECTION = 1.15
_MOST_PASSES = 5
# The scout takes some faces for far smaller than they are, so its hints are tried at two sizes.
_HEADS_PER_HINT = (1, 1.7)
# Hints below this score are too many to try at both.
_FAINT_HINT = 0.075


class Sighting:
    """One face in one picture, as the head network of the model `finder` has fitted it.

    `detection` is the box that the search started from. A face that is followed from the last frame has none.
    """

    def __init__(self, finder: Model, picture: Picture, fit: Fit, detection: Square | None = None) -> None:
        self._finder, self.picture, self.detection = finder, picture, detection
        self.landmarks, self.square, self.presence, self.pose = fit
        self.is_certain, self.is_plain = self.presence > _CERTAIN_PRESENCE, self.presence > _PLAIN_PRESENCE

    @cached_property
    def faces(self) -> AlignedFaces:
        """This face as a batch of one, ready for any model to score."""
        return aligned_faces([self])

    def shows(self, parts: int) -> bool:
        """Say whether a face that was expected here is here. A doubtful one must show this many of its four parts."""
        if self.is_certain or self.presence < _LEAST_PRESENCE:
            return self.is_certain
        return int((part_confidence(self._finder.visibility(self.faces)) >= HIDDEN_BELOW).sum()) >= parts

    def is_at(self, squares: Sequence[Square]) -> bool:
        """Say whether any of the squares is around this same face."""
        return any(self.square.same_face_as(square) for square in squares)


def aligned_faces(sightings: Sequence[Sighting]) -> AlignedFaces:
    """Gather faces, from any pictures, into one batch. Scoring many at once costs much less than one at a time."""
    located = LocatedFaces(
        [face.picture for face in sightings], _rough_landmarks(sightings), [face.detection for face in sightings]
    )
    return AlignedFaces.from_pictures(
        located, np.array([face.pose[:2] for face in sightings], np.float32).reshape(-1, 2)
    )


def refined_landmarks(finder: Model, sightings: Sequence[Sighting], faces: AlignedFaces) -> Array:
    """Return the (n, 68, 2) landmarks that results report. `faces` is `aligned_faces(sightings)`."""
    assert finder.locator is not None
    return finder.locator.refined(faces, _rough_landmarks(sightings), finder.visibility(faces))


def _rough_landmarks(sightings: Sequence[Sighting]) -> Array:
    return np.array([face.landmarks for face in sightings], float).reshape(-1, 68, 2)


class FaceFinder:
    """Searches pictures for faces, with the head network and the visibility of `model`."""

    def __init__(self, model: Model) -> None:
        if model.locator is None:
            raise ValueError("this model has no network that finds faces")
        self._model, self._locator = model, model.locator

    def find(self, picture: Picture, *, thorough: bool = False) -> list[Sighting]:
        """Return every face, largest first. `thorough` searches all the tiles, whatever the scout would say."""
        searches, tiles = searches_of(picture), tiles_of(picture)
        upright = self.search(picture, searches + tiles) if thorough else self.search(picture, searches, (), tiles)
        return upright or self.search_sideways(picture, sideways_searches(picture))

    def find_in_crop(self, picture: Picture) -> list[Sighting]:
        """Return the face of a picture that is one face crop, or none if nothing of a face shows."""
        face = self.fit_crop(picture)
        return [face] if face.presence > _LEAST_PRESENCE_IN_A_CROP else []

    def main_face(self, picture: Picture, *, cropped: bool = False) -> Sighting | None:
        """Return the face that a labelled picture is about: the crop itself, or else the largest face."""
        return next(iter(self.find_in_crop(picture) if cropped else self.find(picture)), None)

    def fit_crop(self, picture: Picture) -> Sighting:
        """Return the best fit to a picture that is one face crop, whatever it shows."""
        face = self.look(picture, whole(picture), whole(picture))
        if face.is_certain:
            return face
        # A loose or covered crop: the detector may know better where to start.
        detected = searches_of(picture)[0].run(picture)[:1]
        retried = [self.look(picture, _head_at(found.square), whole(picture)) for found in detected]
        return max([face, *retried], key=lambda candidate: candidate.presence)

    def look(
        self, picture: Picture, square: Square, detection: Square | None = None, *, tolerance: float = 0.025
    ) -> Sighting:
        """Fit landmarks to whatever is at about `square`, which need not be a face."""
        fit = settled(self._locator, picture, square, _MOST_PASSES, tolerance)
        return Sighting(self._model, picture, fit, detection)

    def search_sideways(self, picture: Picture, searches: Sequence[Search]) -> list[Sighting]:
        """Run searches for turned faces. A picture with no upright face mostly has none, so only certain ones count."""
        return [face for face in self.search(picture, searches) if face.is_certain]

    def search(
        self, picture: Picture, searches: Sequence[Search], known: Sequence[Square] = (), tiles: Sequence[Search] = ()
    ) -> list[Sighting]:
        """Run `searches`, and those of `tiles` that seem to hold a face. Return all but the `known`, largest first."""
        faces: list[Sighting] = []
        everyone = list(known)
        for search in itertools.chain(searches, self._promising(picture, tiles, everyone)):
            new = self.confirm(picture, [(_head_at(square), score) for square, score in search.run(picture)], everyone)
            faces += new
            everyone += [face.square for face in new]
        real = [face for face in faces if not any(_is_worn_by(face, other) for other in everyone)]
        return sorted(real, key=lambda face: -face.square.side)

    def confirm(
        self, picture: Picture, places: Sequence[tuple[Square, float]], known: Sequence[Square]
    ) -> list[Sighting]:
        """Look at each place, given with its detector score, and return the faces that are real and new."""
        faces, taken = [], list(known)
        for square, score in places:
            if not any(square.same_face_as(other) for other in taken):
                face = self.look(picture, square, square._replace(side=square.side / _HEAD_PER_DETECTION))
                evidence = score + face.presence / _PRESENCE_PER_SCORE
                parts_needed = 1 if evidence > _CERTAIN_SCORE else 2
                if not face.is_at(taken) and evidence > ENOUGH_SCORE and face.shows(parts_needed):
                    faces.append(face)
                    taken.append(face.square)
        return faces

    def _promising(self, picture: Picture, tiles: Sequence[Search], everyone: list[Square]) -> Iterator[Search]:
        """Yield all the tiles, but in a portrait only those in which the scout sees someone.

        The caller adds its finds to `everyone` between tiles. A small face among them ends the portrait.
        """
        left = list(tiles)
        for hint, score in hints(picture, tiles[0].window.side) if tiles and is_portrait(picture, everyone) else ():
            around = [tile for tile in left if tile.window.holds(hint.centre)]
            is_new = all(abs(hint.centre - other.centre) > 0.35 * other.side for other in everyone)
            if around and is_new and self._may_be_a_face(picture, hint, score):
                yield from around
                left = [tile for tile in left if tile not in around]
        if not is_portrait(picture, everyone):
            yield from left

    def _may_be_a_face(self, picture: Picture, hint: Square, score: float) -> bool:
        """Check one of the scout's hints with at most two passes of the head network at each size."""
        factors = _HEADS_PER_HINT if score > _FAINT_HINT else _HEADS_PER_HINT[:1]
        firsts = (self._locator(picture, hint._replace(side=hint.side * factor)) for factor in factors)
        hopeful = (first.square for first in firsts if first.presence > _HOPELESS_PRESENCE)
        return any(self._locator(picture, square).presence > _LEAST_PRESENCE for square in hopeful)


def _head_at(detected: Square) -> Square:
    return detected._replace(side=detected.side * _HEAD_PER_DETECTION)


def _is_worn_by(face: Sighting, wearer: Square) -> bool:
    """Say whether a face is a print on someone's shirt: larger than life, on the chest, and not plainly a face.

    To every network, such a print looks like a face in a mask.
    """
    place, is_large = (face.square.centre - wearer.centre) / wearer.side, face.square.side > 1.5 * wearer.side
    return is_large and abs(place.real) < 1 and 1 < place.imag < 4 and not face.is_plain
