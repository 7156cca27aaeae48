"""Following the faces of one video from frame to frame."""

import itertools
import math

from mien.faces.detector import Square
from mien.faces.people import ClearHead, People, TrackedPerson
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
        self._present: list[TrackedPerson] = []
        self._searched_at = self._lost_at = -math.inf
        self._turns, self._turned = itertools.cycle(_TURNS), itertools.cycle(TURNED)

    def update(self, picture: Picture, time: float) -> dict[int, Sighting]:
        """Return the faces of the next frame by their ids, in the order of those."""
        faces, followed = self._follow(picture)
        if len(faces) < len(self._present):
            self._lost_at = time
        missing = self.people.missing([person for people in followed for person in people], time)
        awaited = [one for one in missing if time - one.seen_at < _WAIT_SECONDS and not one.is_replaced]
        is_due = abs(time - self._searched_at) >= (_SEARCH_EVERY if faces else _SEARCH_EVERY_WHEN_EMPTY)
        if is_due:
            faces = [self._finder.right_way_up(face) for face in faces]
        last_places = [(person.square, ENOUGH_SCORE) for person in awaited]
        new = self._finder.confirm(picture, last_places, _squares(faces)) if awaited else []
        if is_due or time - self._lost_at < _EAGER_SECONDS:
            new += self._search(picture, _squares(faces + new))
        if is_due:
            self._searched_at = time
        followed += [_lost_near(face, awaited, faces) for face in new]
        faces += new
        squares = _squares(faces)
        places = squares + [person.square for person in awaited]
        is_crowded = any(_are_close(*pair) for pair in itertools.combinations(places, 2))
        # A tiny, covered or turned face, or one that touches another, cannot be judged by its look.
        heads = [
            ClearHead.of(picture, face.square) if face.is_plain and not (is_crowded and _touches(face, faces)) else None
            for face in faces
        ]
        is_in_doubt, after_cut = is_crowded or bool(new), []
        for index, (face, people, head) in enumerate(zip(faces, followed, heads, strict=True)):
            if face in new:
                # A clear face seldom vanishes in an instant, unless a cut takes it away.
                if head is not None and any(time - person.clear_at < _EAGER_SECONDS for person in missing):
                    after_cut.append(index)
            elif len(people) > 1:
                is_in_doubt = True
            elif head is None or not people[0].was_just_clear(time):
                is_in_doubt |= self.people.may_have_swapped(picture, face.square, people[0])
            elif people[0].changes_suddenly(head):
                after_cut.append(index)
        if is_in_doubt or after_cut:
            self._present = self.people.identify(picture, time, squares, followed, after_cut)
        else:
            self._present = [people[0] for people in followed]
        for person, face, head in zip(self._present, faces, heads, strict=True):
            person.square, person.seen_at = _next_square(person.square, face), time
            if head is not None:
                person.last_clear, person.clear_at = head, time
            if is_due and not is_crowded and face.is_certain:
                person.remember(picture)
        return dict(sorted((person.id, face) for person, face in zip(self._present, faces, strict=True)))

    def _follow(self, picture: Picture) -> tuple[list[Sighting], list[list[TrackedPerson]]]:
        """Fit each face from where it was, and return the faces with the people whose tracks led to each.

        Where two people cross, both tracks can lead to the face in front.
        """
        faces: list[Sighting] = []
        followed: list[list[TrackedPerson]] = []
        for person in self._present:
            face = self._finder.look(picture, person.square, tolerance=0.06)
            if person.clear_at == person.seen_at and not face.is_plain:  # after a cut, the fit starts far off
                second_try = self._finder.look(picture, face.square)
                face = second_try if second_try.is_plain else face
            if not face.shows(2):
                continue
            twin = next((index for index, other in enumerate(faces) if face.is_at([other.square])), None)
            if twin is None:
                faces.append(face)
                followed.append([person])
            else:
                faces[twin] = max(faces[twin], face, key=lambda candidate: candidate.presence)
                followed[twin].append(person)
        return faces, followed

    def _search(self, picture: Picture, known: list[Square]) -> list[Sighting]:
        """Return new faces, other than the `known`. The first frame gets every search; after that they take turns."""
        if self._searched_at == -math.inf:
            return self._finder.find(picture)
        upright = self._finder.search(picture, [next(self._turns)], known)
        return upright if upright or known else self._finder.search(picture, [next(self._turned)])


def _squares(faces: list[Sighting]) -> list[Square]:
    return [face.square for face in faces]


def _are_close(one: Square, other: Square) -> bool:
    return abs(one.centre - other.centre) < 0.6 * (one.side + other.side)


def _touches(face: Sighting, faces: list[Sighting]) -> bool:
    """Return whether a face is close to any other one of `faces`."""
    return any(_are_close(face.square, other.square) for other in faces if other is not face)


def _lost_near(face: Sighting, awaited: list[TrackedPerson], others: list[Sighting]) -> list[TrackedPerson]:
    """Return the lost people whom a new face may be, by its place alone.

    A face that comes back covered, turned or behind another does not look like itself, so its place must decide.
    """
    if _touches(face, others):
        return [one for one in awaited if abs(one.square.centre - face.square.centre) < 2.5 * face.square.side]
    return [] if face.is_plain else [one for one in awaited if face.is_at([one.square])]


def _next_square(last: Square, face: Sighting) -> Square:
    """Return where to fit next. A doubtful fit shrinks and turns from frame to frame, so only its centre counts."""
    return face.square if face.presence > 0 else last._replace(centre=(last.centre + face.square.centre) / 2)
