"""The words that pictures and pages use for action units and for parts of the face."""

from mien.facs import ACTION_UNITS
from mien.geometry.landmarks import PARTS

PART_LABELS = tuple(part.replace("_", " ") for part in PARTS)


def unit_label(unit: str) -> str:
    """Return an action unit with its FACS name, such as "AU12 lip corner puller"."""
    return f"{unit} {ACTION_UNITS.get(unit, '')}".strip()


def parts_label(hidden: list[bool]) -> str:
    """Return the names of the hidden parts, such as "eyes, nose". `hidden` has a flag for each of `PART_LABELS`."""
    names = ", ".join(name for name, is_hidden in zip(PART_LABELS, hidden, strict=True) if is_hidden)
    return names.replace("right eye, left eye", "eyes")


def unscored_label(is_too_small: bool) -> str:
    """Return the words that stand in place of an expression that could not be told."""
    return "face too small" if is_too_small else "too little seen"
