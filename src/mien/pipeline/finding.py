"""Finding the faces of one picture: the detector proposes places, and a model's head network judges each."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from mien.arrays import Array
from mien.faces.aligned import AlignedFaces
from mien.faces.crops import LocatedFaces
from mien.faces.detector import Square, View, detect, whole
from mien.faces.fits import Fit, settled
from mien.media.picture import Picture
from mien.models.fusion import part_confidence
from mien.models.model import Model
from mien.results.schema import HIDDEN_BELOW

# The head network's presence is its logit that it was shown a face. These are limits on it.
_CERTAIN_PRESENCE = 4.0  # above this, a face needs no second opinion
_LEAST_PRESENCE_IF_ROLLED = 2.5  # for a new face that is not upright, as few real ones are
_LEAST_PRESENCE = -1.0  # below this, no second opinion helps
_PLAIN_PRESENCE = 6.5  # reached by clear faces, and seldom by covered, turned or tiny ones
_LEAST_PRESENCE_IN_A_CROP = -4.0  # a crop is said to hold a face, and so gets more benefit of the doubt

# The evidence for a new face is the detector's score, plus its presence divided by this. This and the next two
# were set on the pictures of `benchmarks/finding.py --tuning`, as was the least presence of a rolled face.
_PRESENCE_PER_SCORE = 10
# Nearly all covered faces reach this much evidence, and few other things do.
ENOUGH_SCORE = 0.7
# With this much, one visible part of the face is enough. With less, two must show.
_CERTAIN_SCORE = 0.87

# The head patch is this many times as wide as the detector's box.
_HEAD_PER_DETECTION = 1.12
_MOST_PASSES = 5

# The detector finds faces from about 20 to 300 pixels wide in what it is shown. The first view is for close-ups, the
# second for all but small faces, and the third for those down to a fiftieth of the picture's longer side. Their
# sizes were set by `benchmarks/finding.py --tuning`.
CLOSE_UP, COARSE, FINE = View(64), View(256), View(960)
# It misses many faces that lie down or hang upside down.
TURNED = tuple(View(384, turns) for turns in (1, -1, 2))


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

    @property
    def is_upright(self) -> bool:
        """Whether the face is rolled by less than 60 degrees."""
        return math.cos(self.square.angle) > 0.5

    def shows(self, parts: int) -> bool:
        """Say whether a face that was expected here is here. A doubtful one must show this many of its four parts."""
        if self.is_certain or self.presence < _LEAST_PRESENCE:
            return self.is_certain
        return int((part_confidence(self._finder.visibility(self.faces)) >= HIDDEN_BELOW).sum()) >= parts

    def is_at(self, squares: Sequence[Square]) -> bool:
        """Say whether any of the squares is around this same face."""
        return any(self.square.same_face_as(square) for square in squares)

    def lies_on(self, squares: Sequence[Square]) -> bool:
        """Say whether the middle of this face is on the head in any of the squares."""
        return any(abs(self.square.centre - square.centre) < square.side / 2 for square in squares)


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

    def find(self, picture: Picture) -> list[Sighting]:
        """Return every face, largest first. The picture is also searched turned, unless it has a certain face."""
        faces = self.search(picture, [CLOSE_UP, FINE])
        if any(face.is_certain for face in faces):
            return faces
        return _without_ghosts(faces + self.search(picture, TURNED))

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
        detected = detect(picture, CLOSE_UP)[:1]
        retried = [self.look(picture, _head_at(found.square), whole(picture)) for found in detected]
        return max([face, *retried], key=lambda candidate: candidate.presence)

    def look(
        self, picture: Picture, square: Square, detection: Square | None = None, *, tolerance: float = 0.025
    ) -> Sighting:
        """Fit landmarks to whatever is at about `square`, which need not be a face."""
        fit = settled(self._locator, picture, square, _MOST_PASSES, tolerance)
        return Sighting(self._model, picture, fit, detection)

    def right_way_up(self, face: Sighting) -> Sighting:
        """Return this face, or its fit the other way up if that is clearly better.

        The head network can settle on a covered face upside down, and does not leave that fit when the cover goes.
        """
        if face.is_plain or (face.is_certain and face.is_upright):
            return face
        other = self.look(face.picture, face.square._replace(angle=face.square.angle + math.pi), face.detection)
        is_better = other.is_certain and other.presence > face.presence + 1
        return other if is_better and other.lies_on([face.square]) else face

    def search(self, picture: Picture, views: Iterable[View], known: Sequence[Square] = ()) -> list[Sighting]:
        """Run the detector on each view, and return the faces that are not among the `known`, largest first."""
        detections = sorted((one for view in views for one in detect(picture, view)), key=lambda one: -one.score)
        confirmed = self.confirm(picture, [(_head_at(square), score) for square, score in detections], known)
        likely = [face for face in confirmed if face.is_upright or face.presence > _LEAST_PRESENCE_IF_ROLLED]
        return _without_ghosts(likely, known)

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
                if evidence > ENOUGH_SCORE and face.shows(parts_needed):
                    face = self.right_way_up(face)
                    if not face.is_at(taken):
                        faces.append(face)
                        taken.append(face.square)
        return faces


def _without_ghosts(candidates: list[Sighting], known: Sequence[Square] = ()) -> list[Sighting]:
    """Return the candidates, largest first, without the false fits that belong to a better one or to a `known` face."""
    faces, everyone = [], list(known)
    for face in sorted(candidates, key=lambda face: -face.presence):
        if not any(_is_ghost_of(face, other) or _is_worn_by(face, other) for other in everyone):
            faces.append(face)
            everyone.append(face.square)
    return sorted(faces, key=lambda face: -face.square.side)


def _is_ghost_of(face: Sighting, other: Square) -> bool:
    """Say whether a fit is made of parts of another face, and is not someone who is partly behind that face.

    Upside down, a person's eyes and forehead look like a face in a mask, and the head network can be certain of it.
    """
    is_opposite = math.cos(face.square.angle - other.angle) < 0
    return face.lies_on([other]) and (not face.is_certain or (is_opposite and not face.is_plain))


def _head_at(detected: Square) -> Square:
    return detected._replace(side=detected.side * _HEAD_PER_DETECTION)


def _is_worn_by(face: Sighting, wearer: Square) -> bool:
    """Say whether a face is a print on someone's shirt: larger than life, on the chest, and not plainly a face.

    To every network, such a print looks like a face in a mask.
    """
    place, is_large = (face.square.centre - wearer.centre) / wearer.side, face.square.side > 1.5 * wearer.side
    return is_large and abs(place.real) < 1 and 1 < place.imag < 4 and not face.is_plain
