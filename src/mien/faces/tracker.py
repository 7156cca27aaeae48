"""Following the faces of one video from frame to frame."""

import itertools
import math
from collections.abc import Iterator

from mien.faces.detector import Square
from mien.faces.finder import ENOUGH_SCORE, FaceFinder, Search
from mien.faces.fitter import Fit, has_settled
from mien.faces.people import People, Person, look_of
from mien.media.picture import Picture

# Seconds between two looks for new faces. With nobody to follow there is time to look more often.
_SEARCH_EVERY = 0.33
_SEARCH_EVERY_WHEN_EMPTY = 0.1
# After a face is lost: look on every frame for this long, and try the place where it was for this long.
_EAGER_SECONDS = 0.5
_WAIT_SECONDS = 3.0


class Tracker:
    def __init__(self, finder: FaceFinder) -> None:
        self._finder = finder
        self._people = People()
        self._present: list[Person] = []
        self._searched_at = self._lost_at = -math.inf
        self._size = (0, 0)
        self._searches: Iterator[Search] = iter(())

    def update(self, picture: Picture, time: float) -> list[tuple[int, Fit]]:
        """The id and the fit of each face in the next frame, in order of id."""
        fits, followed = self._follow(picture)
        if len(fits) < len(self._present):
            self._lost_at = time
        awaited = [one for one in self._people.missing(self._present, time) if time - one.seen_at < _WAIT_SECONDS]
        since = abs(time - self._searched_at)
        is_due = since >= (_SEARCH_EVERY if fits else _SEARCH_EVERY_WHEN_EMPTY)
        new = self._returned(picture, awaited, fits)
        if is_due or time - self._lost_at < _EAGER_SECONDS:
            new += self._search(picture, [fit.square for fit in fits + new])
        if is_due:
            self._searched_at = time
        squares = [fit.square for fit in fits + new]
        places = squares + [person.square for person in awaited]
        is_crowded = any(_are_close(*pair) for pair in itertools.combinations(places, 2))
        if new or is_crowded or any(len(people) > 1 for people in followed):
            followed += [self._lost_near(fit, awaited, fits) for fit in new]
            self._present = self._people.identify(picture, time, squares, followed)
        else:
            self._present = [people[0] for people in followed]
        fits += new
        for person, fit in zip(self._present, fits, strict=True):
            person.square, person.seen_at = _next_square(person.square, fit), time
            if is_due and not is_crowded and self._finder.is_certain(fit):
                person.look += 0.3 * (look_of(picture, fit.square) - person.look)
        return sorted(zip((person.id for person in self._present), fits, strict=True), key=lambda pair: pair[0])

    def _follow(self, picture: Picture) -> tuple[list[Fit], list[list[Person]]]:
        """Fit each face from where it was. Where two people cross, both tracks can lead to the one in front."""
        fits: list[Fit] = []
        followed: list[list[Person]] = []
        for person in self._present:
            fit = self._finder.fitter(picture, person.square)
            if not has_settled(person.square, fit.square, tolerance=0.1):
                fit = self._finder.fitter.settle(picture, fit.square, passes=2)
            if not self._finder.is_still_a_face(picture, fit):
                continue
            twin = next((index for index, other in enumerate(fits) if fit.square.same_face_as(other.square)), None)
            if twin is None:
                fits.append(fit)
                followed.append([person])
            else:
                fits[twin] = max(fits[twin], fit, key=lambda candidate: candidate.presence)
                followed[twin].append(person)
        return fits, followed

    def _returned(self, picture: Picture, awaited: list[Person], fits: list[Fit]) -> list[Fit]:
        """Faces that are back where they were lost."""
        places = [(person.square, ENOUGH_SCORE) for person in awaited]
        return self._finder.confirm(picture, places, [fit.square for fit in fits])

    def _lost_near(self, fit: Fit, awaited: list[Person], others: list[Fit]) -> list[Person]:
        """A face that comes back covered, turned or behind another does not look like itself, so its place decides."""
        if any(_are_close(fit.square, other.square) for other in others):
            return [one for one in awaited if abs(one.square.centre - fit.square.centre) < 2.5 * fit.square.side]
        return [] if self._finder.is_certain(fit) else [one for one in awaited if one.square.same_face_as(fit.square)]

    def _search(self, picture: Picture, known: list[Square]) -> list[Fit]:
        searches = self._finder.searches(picture)
        if self._size != (picture.width, picture.height):
            # The first frame gets every search. After that they take turns, the most telling one every other time.
            self._size = (picture.width, picture.height)
            main = searches[min(1, len(searches) - 1)]
            others = [search for search in searches if search is not main] or [main]
            self._searches = itertools.cycle([search for other in others for search in (main, other)])
            return self._finder.search(picture, searches, known)
        turn = next(self._searches)
        # With nobody in view there is time to look for a close-up as often as for the rest.
        return self._finder.search(picture, searches[:2] if not known and turn in searches[:2] else [turn], known)


def _are_close(one: Square, other: Square) -> bool:
    return abs(one.centre - other.centre) < 0.6 * (one.side + other.side)


def _next_square(last: Square, fit: Fit) -> Square:
    """Where to fit next. On a covered face the mesh shrinks and turns with each fit, so only its centre counts."""
    return fit.square if fit.presence > 0 else last._replace(centre=(last.centre + fit.square.centre) / 2)
