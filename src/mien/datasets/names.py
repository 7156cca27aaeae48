"""The one spelling of each AU column, class and split, however it was typed."""

import re
from collections.abc import Iterable

from mien.spreadsheets.cells import tidy

_CLASSES = {
    "happy": "happiness",
    "surprised": "surprise",
    "sad": "sadness",
    "angry": "anger",
    "disgusted": "disgust",
    "fearful": "fear",
    "afraid": "fear",
    "contemptuous": "contempt",
}
_SPLITS = {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "publictest": "validation",
    "testing": "test",
    "holdout": "test",
    "heldout": "test",
    "privatetest": "test",
}
HELD_OUT_SPLITS = ("test", "validation")
_ACTION_UNIT = re.compile(r"au[ ._-]?0*(\d{1,2})([ ._-]?int(?:ensity)?)?")


def plain(text: str) -> str:
    """Return text in lower case, with ordinary letters, single spaces and no full stop at its end."""
    return tidy(text).lower()


def class_name(text: str) -> str:
    """Return mien's name for an expression, such as "happiness" for "Happy". Other classes keep their own."""
    return _CLASSES.get(plain(text), plain(text))


def split_name(text: str) -> str:
    """Return "train", "validation" or "test" for any usual spelling of them. Other splits keep their own name."""
    word = re.sub(r"[ _-]|(set|data|split)$", "", plain(text))
    return _SPLITS.get(word, word if word in _SPLITS.values() else plain(text))


def unit_name(number: int) -> str:
    """Return the name of an action unit's column, such as "AU01"."""
    return f"AU{number:02}"


def unit_column(text: str) -> str | None:
    """Return "AU01" or "AU01_intensity" for any spelling of them, and None for a name that is no action unit's."""
    match = _ACTION_UNIT.fullmatch(plain(text))
    return match and unit_name(int(match[1])) + ("_intensity" if match[2] else "")


def units_among(columns: Iterable[str]) -> list[str]:
    """Return the columns that hold an action unit's presence, in the order of their numbers."""
    return sorted(column for column in columns if re.fullmatch(r"AU\d\d", column))
