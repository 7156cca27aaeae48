"""What pictures and pages call things."""

from mien.facs import ACTION_UNITS
from mien.geometry.landmarks import PARTS

PART_LABELS = tuple(part.replace("_", " ") for part in PARTS)


def unit_label(unit: str) -> str:
    """Such as "AU12 lip corner puller"."""
    return f"{unit} {ACTION_UNITS.get(unit, '')}".strip()


def parts_label(hidden: list[bool]) -> str:
    """Such as "eyes, nose", from a flag for each part."""
    names = ", ".join(name for name, is_hidden in zip(PART_LABELS, hidden, strict=True) if is_hidden)
    return names.replace("right eye, left eye", "eyes")
