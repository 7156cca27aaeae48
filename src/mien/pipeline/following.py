"""Following the faces of one video from frame to frame."""

import itertools
import math

from mien.faces.appearance import Head
from mien.faces.detector import Square
from mien.faces.people import People
from mien.media.picture import Picture
from mien.pipeline.finding import COARSE, ENOUGH_SCORE, FINE, TURNED, FaceFinder, Sighting

# Seconds between two looks for new faces. With nobody to follow there is time to look more often.
_SEARCH_EVERY = 0.66
_SEARCH_EVERY_WHEN_EMPTY = 0.1
# After a face is lost: look on every frame for this long, and try the place where it was for this long.
_EAGER_SECONDS = 0.5
_WAIT_SECONDS = 3.0
# The views that take turns. Only the fine one shows small faces, and it costs five times as much.
_TURNS = (COARSE, COARSE, FINE)


class Follower:
    """Follows the faces of one video, searches now and then for new ones, and gives each face its person's id."""

    def __init__(self, finder: FaceFinder) -> None:
        self._finder = finder
        self.people = People()
        self._plain: set[int] = set()  # the ids of the faces that were plain in the last frame
        self._searched_at = self._lost_at = -math.inf
        self._turns, self._turned = itertools.cycle(_TURNS), itertools.cycle(TURNED)

    def update(self, picture: Picture, time: float) -> dict[int, Sighting]:
        """Return the faces of the next frame by their ids, in the order of those."""
        faces, present = self._follow(picture), self.people.present
        if len(faces) < len(present):
            self._lost_at = time
        is_due = abs(time - self._searched_at) >= (_SEARCH_EVERY if faces else _SEARCH_EVERY_WHEN_EMPTY)
        if is_due:
            faces = [self._finder.right_way_up(face) for face in faces]
        if len(faces) < len(self.people.known):
            awaited = [one for one in self.people.known if time - one.seen_at < _WAIT_SECONDS and not one.is_replaced]
            faces += self._finder.confirm(picture, [(one.square, ENOUGH_SCORE) for one in awaited], _squares(faces))
        if is_due or time - self._lost_at < _EAGER_SECONDS:
            faces += self._search(picture, _squares(faces))
        if is_due:
            self._searched_at = time
        ids = self.people.identify([Head(picture, face.square, face.pose, face.presence) for face in faces], time)
        self._plain = {id_ for id_, face in zip(ids, faces, strict=True) if face.is_plain}
        return dict(sorted(zip(ids, faces, strict=True)))

    def _follow(self, picture: Picture) -> list[Sighting]:
        """Fit each face from where it was. Where two people cross, both fits can lead to the face in front."""
        faces: list[Sighting] = []
        for person in self.people.present:
            face = self._finder.look(picture, person.square, tolerance=0.06)
            if person.id in self._plain and not face.is_plain:  # after a cut, the fit starts far off
                second_try = self._finder.look(picture, face.square)
                face = second_try if second_try.is_plain else face
            if not face.shows(2):
                continue
            twin = next((index for index, other in enumerate(faces) if face.is_at([other.square])), None)
            if twin is None:
                faces.append(face)
            else:
                faces[twin] = max(faces[twin], face, key=lambda candidate: candidate.presence)
        return faces

    def _search(self, picture: Picture, known: list[Square]) -> list[Sighting]:
        """Return new faces, other than the `known`. The first frame gets every search; after that they take turns."""
        if self._searched_at == -math.inf:
            return self._finder.find(picture)
        upright = self._finder.search(picture, [next(self._turns)], known)
        return upright if upright or known else self._finder.search(picture, [next(self._turned)])


def _squares(faces: list[Sighting]) -> list[Square]:
    return [face.square for face in faces]
