"""Colours that colour-blind people can tell apart. Grey is kept for what is hidden, which is hatched as well."""

import itertools
from collections.abc import Sequence

import numpy as np

from mien.arrays import Array

HIDDEN = "#5b5b5b"

# Mostly Okabe and Ito's set. A class has the same colour in every picture, whatever the model.
_EXPRESSIONS = {
    "neutral": "#7cc4ee",
    "happiness": "#f5c400",
    "surprise": "#cc79a7",
    "sadness": "#0a66d0",
    "anger": "#c8440a",
    "disgust": "#00785a",
    "fear": "#38187c",
}
_SPARE = ("#b4f0c0", "#661100", "#999933", "#8c8cff", "#ffd8e8")
# Of middling lightness, to show on a white page and on a dark picture.
_PEOPLE = ("#3d9be9", "#e69f00", "#00a878", "#d873b0", "#9a86f0", "#a8a020")
SIDE_COLOURS = {"right": "#f0762b", "left": "#b066f0"}


def class_colours(classes: Sequence[str]) -> list[str]:
    """Return a "#rrggbb" for each class. Names that mien does not know take the unused colours, which repeat."""
    unused = [colour for name, colour in _EXPRESSIONS.items() if name not in classes]
    others = itertools.cycle([*unused, *_SPARE])
    return [_EXPRESSIONS.get(name) or next(others) for name in classes]


def as_rgb(colours: Sequence[str]) -> Array:
    """Turn n colours from "#rrggbb" into an (n, 3) uint8 array."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


def lep_colours(leps: Array, classes: Sequence[str]) -> tuple[Array, Array]:
    """Return the colours for local expression predictions, which are (..., n_classes) probabilities.

    The result is the top class's colour, (..., 3) uint8, and that class's lead over chance, (...) from 0 to 1. Colours
    are not mixed, since a mixture of two would pass for a third.
    """
    chance = 1 / max(len(classes), 2)
    lead = (leps.max(axis=-1) - chance) / (1 - chance)
    return as_rgb(class_colours(classes))[leps.argmax(axis=-1)], lead.clip(0, 1)


def person_colour(id_: int) -> str:
    """Return an id's "#rrggbb", which is the same in every picture and page. Past six ids, the colours repeat."""
    return _PEOPLE[id_ % len(_PEOPLE)]
