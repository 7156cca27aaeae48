"""The measures that the page offers, in plain words, and what the commands call each."""

from typing import NamedTuple

from mien.facs import ACTION_UNITS, EXPRESSIONS


class Measure(NamedTuple):
    name: str  # for `mien summary` and `mien compare`
    label: str
    group: str
    course: str | None  # its name in a time course, or None if it has none
    is_score: bool = False  # it needs `--score`
    needs_landmarks: bool = False


_UNITS, _EXPRESSIONS, _OTHERS = "Action units", "Expressions", "Other measures"
_EVERYDAY_WORDS = {"AU04": "frown", "AU12": "smile"}


def _unit(name: str) -> Measure:
    everyday = f" ({_EVERYDAY_WORDS[name]})" if name in _EVERYDAY_WORDS else ""
    return Measure(name, f"{name} {ACTION_UNITS[name]}{everyday}", _UNITS, f"{name}_intensity")


MEASURES = {
    measure.name: measure
    for measure in (
        *map(_unit, ACTION_UNITS),
        *(Measure(name, name, _EXPRESSIONS, name) for name in EXPRESSIONS),
        Measure("valence", "valence", _OTHERS, "valence"),
        Measure("arousal", "arousal", _OTHERS, "arousal"),
        Measure("pain", "pain score", _OTHERS, "pain", is_score=True),
        Measure("expressiveness", "expressiveness", _OTHERS, "expressiveness", is_score=True),
        Measure("blink", "blinks", _OTHERS, "blink"),
        Measure("speech", "speaking", _OTHERS, "speech"),
        Measure("gaze", "looking at the camera", _OTHERS, "eye_contact"),
        Measure("nod", "nods", _OTHERS, "nod"),
        Measure("head_speed", "head movement", _OTHERS, None),
        Measure("lip_corner", "lip corner movement, each side", _OTHERS, None, needs_landmarks=True),
        Measure("brow", "brow movement, each side", _OTHERS, None, needs_landmarks=True),
    )
}
