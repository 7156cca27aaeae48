"""How much of one person could be scored: in which frames, and for which action units."""

from functools import cache

import numpy as np

from mien.arrays import Array
from mien.facs import ACTION_UNITS
from mien.geometry.anatomy import unit_relevance
from mien.geometry.landmarks import PARTS
from mien.geometry.mesh import TRIANGLES
from mien.results.schema import HIDDEN_BELOW, MIN_FACE_PIXELS
from mien.series.recordings import Person


def count_frames(person: Person) -> int:
    """Return the number of frames in which the person was found."""
    return int(person.found.sum())


def measured_units(person: Person) -> list[str]:
    """Return the action units that the model measures. The others have neither a score nor a confidence."""
    units = person.schema.units
    return [unit for unit in units if not np.isnan(np.fmax(person[unit], person[f"{unit}_confidence"])).all()]


def is_hidden(person: Person, *parts: str) -> Array:
    """Return (n,) bool: whether any of these parts of the face, or any action unit that lies within them, is hidden.

    The units count because some models lose them sooner than the part, and the report must not understate that loss.
    """
    columns = [*(f"confidence_{part}" for part in parts), *(f"{unit}_confidence" for unit in _units_within(parts))]
    return np.asarray(np.any([person[column] < HIDDEN_BELOW for column in columns], axis=0))


def is_too_small(person: Person) -> Array:
    """Return (n,) bool: whether the face was found, but is too small to be scored."""
    return np.asarray((person["box_width"] + person["box_height"]) / 2 < MIN_FACE_PIXELS)


@cache
def _units_within(parts: tuple[str, ...]) -> list[str]:
    """Return the action units whose triangles all lie within these parts."""
    outside = ~np.isin(TRIANGLES, np.concatenate([PARTS[part] for part in parts])).all(axis=1)
    return [unit for unit in ACTION_UNITS if not unit_relevance([unit])[0, outside].any()]
