"""The user's choices of what is measured over time: thresholds, combinations, scores, a gaze target and speech."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mien.errors import DataError, UsageError
from mien.results.schema import EYES_SHUT, GAZE, LANDMARKS, PRESENT_FROM, Schema
from mien.series.formulas import Formula
from mien.series.movement import MOVEMENTS
from mien.series.recordings import Person
from mien.series.speech import shows_speech
from mien.spreadsheets.headers import name_key
from mien.tables.columns import KEYS

Combine: TypeAlias = "str | Iterable[str] | Mapping[str, str | Sequence[str]] | None"
Score: TypeAlias = "str | Iterable[str] | Mapping[str, str] | None"
Threshold: TypeAlias = "float | str | Iterable[float | str] | Mapping[str, float] | None"
GazeTarget: TypeAlias = "str | Sequence[float] | None"

# Each of these events is also a measure, which is 1 during the event and 0 at other times.
EVENT_MEASURES = ("blink", "wink", "closure", "speech", "gaze", "nod", "shake")
# A score is present from here, unless it is given a threshold. A true comparison is 1, as is the faintest intensity.
SCORE_PRESENT_FROM = 1.0
MAX_SCORES = 100

# Prkachin and Solomon's pain intensity.
PAIN = (
    "AU04_intensity + max(AU06_intensity, AU07_intensity) + max(AU09_intensity, AU10_intensity)"
    f" + ({EYES_SHUT} >= {PRESENT_FROM})"
)
# Speaking and blinking make these all the time, so they say little of how expressive someone is.
_NOT_EXPRESSIVE = ("AU25", "AU26", EYES_SHUT)
_BUILT_IN = {
    "pain": "Prkachin and Solomon's pain intensity, " + PAIN,
    "expressiveness": "the sum of the action units' intensities, without AU25, AU26 and AU43",
}
# The name of a combination or a score begins summary columns and names a tier in ELAN, where these are in use.
_TAKEN = (*EVENT_MEASURES, "eyes", "head", "head_speed", "expression", *MOVEMENTS, *KEYS)


class Combination(NamedTuple):
    present: tuple[str, ...]
    absent: tuple[str, ...]

    def __str__(self) -> str:
        return "-".join(["+".join(self.present), *self.absent])


@dataclass(frozen=True)
class Rules:
    """What is measured, and from which value it counts as present. `Rules.typed` makes one from the user's options."""

    threshold: float = PRESENT_FROM  # the probability from which an action unit is present
    combinations: Mapping[str, Combination] = field(default_factory=dict)
    gaze_target: str | tuple[float, float] = "camera"  # or "usual", or a yaw and a pitch
    scores: Mapping[str, Formula | None] = field(default_factory=dict)  # None for one that is built in
    thresholds: Mapping[str, float] = field(default_factory=dict)  # of single action units and scores
    without_speech: bool = False

    @classmethod
    def typed(
        cls,
        threshold: Threshold = None,
        combine: Combine = None,
        gaze_target: GazeTarget = None,
        *,
        score: Score = None,
        without_speech: bool = False,
    ) -> Rules:
        """Read the options of a command, or of its Python function. One that is wrong raises a `UsageError`."""
        combinations = _combinations(combine)
        scores = _scores(score, combinations)
        thresholds = _thresholds(threshold, scores)
        common = thresholds.pop("", PRESENT_FROM)
        return cls(common, combinations, _gaze_target(gaze_target), scores, thresholds, without_speech)

    def threshold_of(self, name: str) -> float:
        """Return the value from which an action unit or a score is present."""
        typed = self.thresholds.get(name, SCORE_PRESENT_FROM if name in self.scores else self.threshold)
        # Tables hold scores in single precision, in which 0.7 is a little less than the 0.7 that is typed.
        return min(typed, float(np.float32(typed)))

    def formula_of(self, name: str, person: Person) -> Formula:
        """Return a score's formula. That of `expressiveness` depends on which intensities the model gives."""
        if formula := self.scores[name]:
            return formula
        if name == "pain":
            return Formula(PAIN)
        graded = [one for one in person.schema.of_kind("action") if one.graded and one.name not in _NOT_EXPRESSIVE]
        # A table may have columns for a unit that its model does not score. A hidden unit still has a confidence.
        units = [one.name for one in graded if not np.isnan(np.fmax(person[one.name], person.confidence(one))).all()]
        # If there is none, this one gives an empty score, or the message that the table lacks intensities.
        return Formula(" + ".join(f"{unit}_intensity" for unit in units or ["AU12"]))

    @property
    def needs_landmarks(self) -> bool:
        """Whether a formula names a landmark, so that the tables must be read with them."""
        names = {name.lower() for formula in self.scores.values() if formula for name in formula.names}
        return not names.isdisjoint(LANDMARKS.members)

    def check(self, schema: Schema, source: str) -> None:
        """Raise an error if results with this schema cannot answer what is asked."""
        wanted = {name: (*one.present, *one.absent) for name, one in self.combinations.items()}
        wanted["--threshold"] = tuple(name for name in self.thresholds if name not in self.scores)
        for purpose, units in wanted.items():
            if lacking := [unit for unit in units if unit not in schema.units]:
                raise DataError(f"{source}: has no {lacking[0]} for {purpose}; it has {', '.join(schema.units)}")
        for name in (*self.combinations, *self.scores):
            if name in schema.columns or name in schema.by_name:
                kind = "score" if name in self.scores else "combination"
                raise UsageError(f"a {kind} cannot be named {name}, which is a column of the results")
        if self.gaze_target != "camera" and GAZE[0].name not in schema.columns:
            raise DataError(f"{source}: its results have no gaze; analyse it again with the default model")
        if self.without_speech and not shows_speech(schema):
            raise DataError(f"{source}: its results have nothing to tell speech by; analyse it again")

    def settings(self) -> dict[str, Any]:
        """Return the choices as an output's record holds them."""
        return {
            "threshold": self.threshold,
            "thresholds": dict(self.thresholds),
            "combinations": {name: str(combination) for name, combination in self.combinations.items()},
            "scores": {name: formula.text if formula else _BUILT_IN[name] for name, formula in self.scores.items()},
            "gaze_target": self.gaze_target,
            "without_speech": self.without_speech,
        }

    def methods_clauses(self) -> list[str]:
        """Return a clause of a paper's methods sentence for each combination, score and single threshold."""
        settings = self.settings()
        clauses = [f"{name} was {text}" for name, text in (settings["combinations"] | settings["scores"]).items()]
        return clauses + [f"{name} was present from {value:g}" for name, value in self.thresholds.items()]


def unit_named(word: str) -> str:
    """Return an action unit's own spelling for `6`, `au6` or `AU06`, and any other word as it is."""
    return f"AU{int(number[1]):02}" if (number := re.fullmatch(r"(?i:au)?(\d{1,3})", word)) else word


def _combinations(combine: Combine) -> dict[str, Combination]:
    if isinstance(combine, Mapping):
        combine = [f"{name}={units if isinstance(units, str) else '+'.join(units)}" for name, units in combine.items()]
    found = {}
    for text in [combine] if isinstance(combine, str) else combine or ():
        if not (match := re.fullmatch(r"(?:(\w+)=)?(\w+(?:[-+]\w+)*)", "".join(text.split()))):
            raise UsageError(f"a combination is a name and its action units, such as duchenne=AU06+AU12; got {text!r}")
        terms = [(sign, unit_named(word)) for sign, word in re.findall(r"([-+])(\w+)", f"+{match[2]}")]
        combination = Combination(*(tuple(unit for sign, unit in terms if sign == wanted) for wanted in "+-"))
        name = match[1] or str(combination).replace("+", "_").replace("-", "_not_")
        if name in found or name in _TAKEN:
            raise UsageError(f"a combination cannot be named {name}, which is in use")
        found[name] = combination
    return found


def _scores(score: Score, combinations: Iterable[str]) -> dict[str, Formula | None]:
    if isinstance(score, Mapping):
        score = [f"{name}={formula}" if formula else name for name, formula in score.items()]
    found: dict[str, Formula | None] = {}
    for text in [score] if isinstance(score, str) else score or ():
        if (name := text.strip().lower()) in _BUILT_IN:
            formula = None
        elif match := re.fullmatch(r"\s*([^\W\d]\w*)\s*=(?!=)(.*)", text, re.DOTALL):
            name, formula = match[1], Formula(match[2])
        else:
            raise UsageError(
                "a score is pain, expressiveness, or a name of one word and its formula, such as "
                f"frown=AU04_intensity-AU12_intensity; got {text[:80]!r}"
            )
        if name in (*found, *combinations, *_TAKEN):
            raise UsageError(f"a score cannot be named {name}, which is in use")
        found[name] = formula
        if len(found) > MAX_SCORES:
            raise UsageError(f"one run can have {MAX_SCORES} scores at most")
    return found


def _thresholds(threshold: Threshold, scores: Iterable[str]) -> dict[str, float]:
    """Return the thresholds by action unit or score. The one for all other action units has the name ""."""
    if isinstance(threshold, Mapping):
        threshold = [f"{name}={value}" for name, value in threshold.items()]
    elif isinstance(threshold, str) or not isinstance(threshold, Iterable):
        threshold = [] if threshold is None else [threshold]
    found: dict[str, float] = {}
    score_names = {name_key(name): name for name in scores}
    # A comma parts two thresholds only before a name, so that 0,7 is refused whole.
    for text in (part for one in threshold for part in re.split(r",(?=\s*\w+\s*=)", str(one))):
        typed, _, number = (part.strip() for part in text.rpartition("="))
        name = score_names.get(name_key(typed)) or unit_named(typed)
        try:
            value = float(number)
        except ValueError:
            value = math.nan
        if name in scores:
            if not abs(value) < float(np.finfo(np.float32).max):
                raise UsageError(f"the threshold of {name} must be a number, such as 2.5; got {number!r}")
        elif not 0 < value < 1:
            raise UsageError(
                f"threshold must be a probability between 0 and 1, such as 0.7, or AU12=0.7 for one unit; got {text}"
            )
        if name in found:
            raise UsageError(f"{name or 'the action units'} can have only one threshold")
        found[name] = value
    return found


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
