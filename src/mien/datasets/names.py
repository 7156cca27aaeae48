"""The one spelling of each column, class, split and subject, however it was typed."""

import re
import unicodedata
from collections.abc import Iterable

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
    """Lower case, with ordinary letters, single spaces and no full stop."""
    return _tidy(text).lower()


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split()).removesuffix(".")


def class_name(text: str) -> str:
    return _CLASSES.get(plain(text), plain(text))


def split_name(text: str) -> str:
    word = re.sub(r"[ _-]|(set|data|split)$", "", plain(text))
    return _SPLITS.get(word, word if word in _SPLITS.values() else plain(text))


def subject_name(text: str) -> str:
    """Spreadsheets drop leading zeros and add decimals, and one person must not become two."""
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", text.strip())
    return number[1] if number else _tidy(text)


def unit_name(number: int) -> str:
    return f"AU{number:02}"


def unit_column(text: str) -> str | None:
    """ "AU01" or "AU01_intensity" for any spelling of them."""
    match = _ACTION_UNIT.fullmatch(plain(text))
    return match and unit_name(int(match[1])) + ("_intensity" if match[2] else "")


def units_among(columns: Iterable[str]) -> list[str]:
    """The presence columns, in order."""
    return sorted(column for column in columns if re.fullmatch(r"AU\d\d", column))
