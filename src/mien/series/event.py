"""One event, and the choices that decide which there are."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from mien.arrays import Array
from mien.errors import DataError, UsageError
from mien.results.schema import GAZE, PRESENT_FROM, Schema
from mien.series.recordings import Person

Combine: TypeAlias = "str | Iterable[str] | Mapping[str, str | Sequence[str]] | None"
GazeTarget: TypeAlias = "str | Sequence[float] | None"

# A combination's name begins summary columns and names a tier in ELAN, where these are in use.
_TAKEN = ("blink", "wink", "closure", "eyes", "speech", "gaze", "nod", "shake", "head_speed", "expression")


class Event(NamedTuple):
    kind: str
    name: str  # the class, the AU, the part, the combination or the gaze's target; or the kind again
    onset: float  # seconds: the start of its first frame
    apex: float
    offset: float  # the end of its last frame
    duration: float
    peak: float  # the highest score
    peak_intensity: float
    side: str | None  # left, right or both
    confidence: float  # the mean
    complete: bool  # its onset and its offset were both seen
    asymmetry: float = math.nan  # -1 for the right side alone, 1 for the left alone
    amplitude: float = math.nan  # degrees


def event_over(kind: str, name: str, person: Person, start: int, stop: int, score: Array, confidence: Array) -> Event:
    """An event in these slots. `score` is NaN wherever such an event could not have been seen."""
    onset, offset, apex = person.start[start], person.end[stop - 1], person.start[start + summit(score[start:stop])]
    is_complete = start > 0 and stop < len(score) and not math.isnan(score[start - 1] + score[stop])
    peak, seen = score[start:stop].max(), confidence[start:stop].mean()
    return Event(kind, name, onset, apex, offset, offset - onset, peak, math.nan, None, seen, is_complete)


def summit(values: Array) -> int:
    """The first frame at the top, to the table's precision."""
    return int(np.argmax(values >= values.max() - 1e-4))


def asymmetry(right: Array, left: Array) -> float:
    """(left - right) / (left + right) over an event; NaN unless both sides were in view for half of it."""
    known = ~np.isnan(right + left)
    total = (left + right)[known].sum()
    return float((left - right)[known].sum() / total) if total > 0 and 2 * known.sum() >= len(known) else math.nan


class Combination(NamedTuple):
    present: tuple[str, ...]
    absent: tuple[str, ...]

    def __str__(self) -> str:
        return "-".join(["+".join(self.present), *self.absent])


@dataclass(frozen=True)
class Rules:
    threshold: float = PRESENT_FROM  # the probability from which an action unit is present
    combinations: Mapping[str, Combination] = field(default_factory=dict)
    gaze_target: str | tuple[float, float] = "camera"  # or "usual", or a yaw and a pitch

    @classmethod
    def typed(cls, threshold: float | None, combine: Combine, gaze_target: GazeTarget) -> Rules:
        """From the options of a command, or of its Python function."""
        if threshold is not None and not 0 < threshold < 1:
            raise UsageError(f"threshold must be a probability between 0 and 1, such as 0.7; got {threshold:g}")
        return cls(threshold or PRESENT_FROM, _combinations(combine), _gaze_target(gaze_target))

    def check(self, schema: Schema, source: str) -> None:
        """Refuse what these results cannot answer."""
        for name, combination in self.combinations.items():
            if lacking := [unit for unit in (*combination.present, *combination.absent) if unit not in schema.units]:
                raise DataError(f"{source}: has no {lacking[0]} for {name}; it has {', '.join(schema.units)}")
            if name in schema.columns:
                raise UsageError(f"a combination cannot be named {name}, which is a column of the results")
        if self.gaze_target != "camera" and GAZE[0].name not in schema.columns:
            raise DataError(f"{source}: its results have no gaze; analyse it again with the default model")


def _combinations(combine: Combine) -> dict[str, Combination]:
    if isinstance(combine, Mapping):
        combine = [f"{name}={units if isinstance(units, str) else '+'.join(units)}" for name, units in combine.items()]
    found = {}
    for text in [combine] if isinstance(combine, str) else combine or ():
        if not (match := re.fullmatch(r"(?:(\w+)=)?(\w+(?:[-+]\w+)*)", "".join(text.split()))):
            raise UsageError(f"a combination is a name and its action units, such as duchenne=AU06+AU12; got {text!r}")
        terms = [(sign, _unit(word)) for sign, word in re.findall(r"([-+])(\w+)", f"+{match[2]}")]
        combination = Combination(*(tuple(unit for sign, unit in terms if sign == wanted) for wanted in "+-"))
        name = match[1] or str(combination).replace("+", "_").replace("-", "_not_")
        if name in found or name in _TAKEN:
            raise UsageError(f"a combination cannot be named {name}, which is in use")
        found[name] = combination
    return found


def _unit(word: str) -> str:
    """FACS is written as 6+12 or AU6+AU12 as often as with two digits."""
    return f"AU{int(number[1]):02}" if (number := re.fullmatch(r"(?i:au)?(\d+)", word)) else word


def _gaze_target(target: GazeTarget) -> str | tuple[float, float]:
    if target is None or (isinstance(target, str) and target.lower() in ("camera", "usual")):
        return str(target or "camera").lower()
    try:
        yaw, pitch = map(float, target.split(",") if isinstance(target, str) else target)
    except (TypeError, ValueError):
        yaw = pitch = math.nan
    if not (abs(yaw) <= 90 and abs(pitch) <= 90):
        raise UsageError(f"a gaze target is 'usual', or YAW,PITCH in degrees up to 90, such as 20,-5; got {target!r}")
    return yaw, pitch
