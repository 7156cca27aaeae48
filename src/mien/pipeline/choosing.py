"""Which of a frame's faces the user asked for, by `--area` and `--largest`."""

from mien.pipeline.finding import Sighting

# Someone else takes the place of the largest face only by being this many times as large.
_CLEARLY_LARGER = 1.5


def sides_in_area(faces: dict[int, Sighting], area: tuple[float, float, float, float] | None) -> dict[int, float]:
    """Return the side of each face's square, by id, for the faces that are centred in the area."""
    if area is not None:
        x, y, width, height = area
        places = {id_: face.square.centre - complex(x, y) for id_, face in faces.items()}
        faces = {id_: faces[id_] for id_, at in places.items() if 0 <= at.real < width and 0 <= at.imag < height}
    return {id_: float(face.square.side) for id_, face in faces.items()}


def contenders(sides: dict[int, float]) -> list[int]:
    """Return the ids that `Largest` could choose, whatever it chose in earlier frames.

    All of them are scored, because a stretch of a video that is analysed apart does not know the earlier frames.
    """
    most = max(sides.values(), default=0)
    return [id_ for id_, side in sides.items() if most <= _CLEARLY_LARGER * side]


class Largest:
    """Chooses the largest face in each frame of one input.

    It stays with one person while people of similar size lean in and out.
    """

    def __init__(self) -> None:
        self._chosen, self._side = -1, 0.0
        self._others: set[int] = set()  # seen beside the chosen one, so surely someone else

    def __call__(self, sides: dict[int, float]) -> list[int]:
        """Take the next frame's face sizes by id.

        Return the chosen id in a list, which is empty while that person is away.
        """
        self._side = sides.get(self._chosen, self._side)
        if self._chosen in sides:
            self._others |= sides.keys()
        rivals = [id_ for id_, side in sides.items() if id_ not in self._others or side > _CLEARLY_LARGER * self._side]
        if rivals:
            large = contenders(sides)
            self._chosen = max([id_ for id_ in rivals if id_ in large] or large, key=sides.__getitem__)
            self._side, self._others = sides[self._chosen], set(sides)
        return [self._chosen] if self._chosen in sides else []
