"""Which of a frame's faces the user asked for."""

from mien.pipeline.finding import Sighting
from mien.pipeline.settings import Settings

# Someone else takes the place of the largest face only by being this many times as large.
_CLEARLY_LARGER = 1.5


class Chooser:
    """Serves one input. `--largest` stays with one person, though people of like size lean in and out."""

    def __init__(self, settings: Settings) -> None:
        self._area, self._largest = settings.area, settings.largest
        self._chosen, self._side = -1, 0.0
        self._others: set[int] = set()  # seen beside the chosen one, so surely someone else

    def __call__(self, faces: dict[int, Sighting]) -> dict[int, Sighting]:
        if self._area is not None:
            x, y, width, height = self._area
            places = {id_: face.square.centre - complex(x, y) for id_, face in faces.items()}
            faces = {id_: faces[id_] for id_, at in places.items() if 0 <= at.real < width and 0 <= at.imag < height}
        return self._the_largest(faces) if self._largest and faces else faces

    def _the_largest(self, faces: dict[int, Sighting]) -> dict[int, Sighting]:
        sides = {id_: face.square.side for id_, face in faces.items()}
        self._side = sides.get(self._chosen, self._side)
        if self._chosen in sides:
            self._others |= sides.keys()
        rivals = [id_ for id_, side in sides.items() if id_ not in self._others or side > _CLEARLY_LARGER * self._side]
        if rivals:
            self._chosen = max(rivals, key=sides.__getitem__)
            self._side, self._others = sides[self._chosen], set(sides)
        return {id_: face for id_, face in faces.items() if id_ == self._chosen}
