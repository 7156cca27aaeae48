"""What a model measures. Each output is declared once, and whatever writes or reads a table goes by that."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import groupby, product
from typing import Any, Literal

import numpy as np

from mien.arrays import Array
from mien.facs import SIDES
from mien.geometry.landmarks import PARTS

# A part, a point or an action unit whose confidence is below this is hidden.
HIDDEN_BELOW = 0.5
# Past this yaw, the far side of the face counts as hidden.
FAR_SIDE_DEGREES = 55
# An action unit is present from this probability, which is where its intensity reaches 1.
PRESENT_FROM = 0.5
# With less of the evidence than this in view, an expression would be a guess.
MIN_EXPRESSION_CONFIDENCE = 0.1

# On a face whose box is smaller than this many pixels, as the mean of its width and height,
# a score says more of the blur than of the face.
MIN_FACE_PIXELS = 40

EYES_SHUT = "AU43"
PART_COLUMNS = tuple(f"confidence_{part}" for part in PARTS)
# Standard deviations of a Gaussian window.
_QUICK_SECONDS, _SLOW_SECONDS = 0.06, 0.15


@dataclass(frozen=True)
class Output:
    """One thing that is measured, in one column or in several that belong together.

    | kind | `scores` | Over time it gives |
    |---|---|---|
    | place | pixels, such as the box | nothing |
    | visibility | the confidence of each part | hidden stretches, and the time hidden |
    | classes | probabilities that sum to 1; the text column `name` holds the top one | events, means, shares, rates |
    | action | a probability, and perhaps its intensity and sides | events, means, shares, rates |
    | level | one number | a mean |
    | sound | one number for the whole frame, and not for a face | nothing of its own |
    """

    name: str
    kind: Literal["place", "visibility", "classes", "action", "level", "sound"]
    members: tuple[str, ...] = ()  # the columns of a place, a visibility or classes
    range: tuple[float, float] | None = (0.0, 1.0)  # of the first score
    decimals: int = 4
    # The confidences of the face parts that it rests on. It is hidden where all are below `seen_from`.
    seen_by: tuple[str, ...] = ()
    seen_from: float = HIDDEN_BELOW
    smoothing_seconds: float = 0.0  # the standard deviation of a Gaussian window; 0 leaves it as it is
    baseline: Literal["odds", "difference"] | None = None  # how a person's own rest is taken out
    graded: bool = False  # an action has an intensity, 0 to 5
    sided: bool = False  # an action is scored on the right and on the left too
    graded_sides: bool = False
    settled_from: float = 0.0  # on a face with a hidden part, classes are named only from this probability
    # Fitted on labelled video, in log-odds: how much more than on a photo it takes to reach 0.5, at a usual rest, and
    # how far that rises with the person's own rest. See `mien.rest.shifting`.
    video_threshold: float = 0.0
    rest_weight: float = 0.0

    @cached_property
    def roles(self) -> dict[str, str]:
        """An action's columns, by the suffix that says what each holds."""
        suffixes = ["", *["_intensity"] * self.graded, "_confidence"]
        suffixes += [f"_{side}" for side in SIDES if self.sided]
        suffixes += [f"_intensity_{side}" for side in SIDES if self.graded_sides]
        return {suffix: self.name + suffix for suffix in suffixes}

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of its columns of numbers."""
        if self.kind == "action":
            return tuple(self.roles.values())
        return (*self.seen_by, *self.members) if self.kind == "classes" else self.members or (self.name,)

    @cached_property
    def scores(self) -> tuple[str, ...]:
        """The columns that are empty where it is hidden: all but its own confidence."""
        return tuple(column for column in self.columns if column not in self.seen_by)

    def top_class(self, probabilities: Array, parts: Array, *, keep_hidden: bool = False) -> Array:
        """Return each row's class, or -1 where the parts in view do not settle it. `parts` is (n, 4) confidences."""
        needed = 0 if keep_hidden else self.settled_from * (parts < HIDDEN_BELOW).any(axis=1)
        return np.where(probabilities.max(axis=1) >= needed, probabilities.argmax(axis=1), -1)


def expression(classes: Iterable[str], settled_from: float = 0.0) -> Output:
    return Output(
        "expression",
        "classes",
        tuple(classes),
        seen_by=("expression_confidence",),
        seen_from=MIN_EXPRESSION_CONFIDENCE,
        smoothing_seconds=_SLOW_SECONDS,
        baseline="odds",
        settled_from=settled_from,
    )


def action_unit(name: str, *, graded: bool = False, sided: bool = False, graded_sides: bool = False) -> Output:
    # Smoothing would erase a blink; and shut eyes are shut whoever has them, though people often rest that way.
    is_left_alone = name == EYES_SHUT
    return Output(
        name,
        "action",
        seen_by=(f"{name}_confidence",),
        smoothing_seconds=0.0 if is_left_alone else _QUICK_SECONDS,
        baseline=None if is_left_alone else "odds",
        graded=graded,
        sided=sided,
        graded_sides=graded_sides,
    )


def _angle(name: str, limit: float, *seen_by: str) -> Output:
    return Output(name, "level", range=(-limit, limit), decimals=2, seen_by=seen_by)


def _look(name: str, *seen_by: str) -> Output:
    return Output(
        name, "level", range=(-1.0, 1.0), seen_by=seen_by, smoothing_seconds=_SLOW_SECONDS, baseline="difference"
    )


BOX = Output("box", "place", ("box_x", "box_y", "box_width", "box_height"), range=None, decimals=2)
POSE = (_angle("yaw", 180.0), _angle("pitch", 90.0), _angle("roll", 180.0))
VISIBILITY = Output("visibility", "visibility", PART_COLUMNS)
LANDMARKS = Output("landmarks", "place", tuple(f"{axis}_{n}" for axis in "xy" for n in range(68)), None, decimals=2)
EYE_OPENING = tuple(Output(f"eye_opening_{side}", "level", seen_by=(f"confidence_{side}_eye",)) for side in SIDES)
MOUTH_OPENING = Output("mouth_opening", "level", seen_by=("confidence_mouth",))
EYE_CONTACT = Output("eye_contact", "level", seen_by=PART_COLUMNS[:2], smoothing_seconds=_QUICK_SECONDS)
GAZE = (_angle("gaze_yaw", 90.0, *PART_COLUMNS[:2]), _angle("gaze_pitch", 90.0, *PART_COLUMNS[:2]), EYE_CONTACT)
AFFECT = VALENCE, AROUSAL = _look("valence", "confidence_mouth"), _look("arousal", *PART_COLUMNS[:2])
# Decibels below full scale. No model gives it, so only a table's schema has it: see `Schema.with_loudness`.
LOUDNESS = Output("loudness", "sound", range=(-90.0, 0.0), decimals=0)


@dataclass(frozen=True)
class Schema:
    """A table's outputs, in the order of its columns."""

    outputs: tuple[Output, ...]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """Every column of numbers. Action units stand together: probabilities, intensities, confidences, sides."""
        columns: list[str] = []
        for kind, run in groupby(self.outputs, lambda output: output.kind):
            outputs = list(run)
            if kind == "action":
                for suffixes in ("",), ("_intensity",), ("_confidence",), *_SIDE_SUFFIXES:
                    columns += [one.roles[suffix] for one in outputs for suffix in suffixes if suffix in one.roles]
            else:
                columns += [column for output in outputs for column in output.columns]
        return tuple(columns)

    @cached_property
    def places(self) -> dict[str, int]:
        """Where each of `columns` is."""
        return {column: place for place, column in enumerate(self.columns)}

    @cached_property
    def by_name(self) -> dict[str, Output]:
        return {output.name: output for output in self.outputs}

    def with_loudness(self) -> Schema:
        """Return the schema of a table of these outputs, with the loudness of the sound track."""
        return self if LOUDNESS.name in self.by_name else Schema((*self.outputs, LOUDNESS))

    def of_kind(self, *kinds: str) -> tuple[Output, ...]:
        return tuple(output for output in self.outputs if output.kind in kinds)

    @property
    def expression(self) -> Output:
        return self.by_name["expression"]

    @property
    def classes(self) -> tuple[str, ...]:
        return self.expression.members

    @cached_property
    def units(self) -> tuple[str, ...]:
        return tuple(output.name for output in self.of_kind("action"))

    def hidden(self, confidences: Mapping[str, Array]) -> Array:
        """Return (n, len(columns)): which scores were not seen. A side goes by `AU12_right_confidence`."""
        names, limits, columns = self._needs
        best = np.array([[confidences[name] for name in any_of] for any_of in names]).max(axis=1)
        return np.asarray((limits > best.T) @ columns > 0)

    def cut_to_decimals(self, values: Array) -> Array:
        """Return rows of scores as a table holds them. A probability is rounded down, and so crosses no threshold."""
        scales, is_probability = self._precision
        scaled = values * scales
        return np.asarray(np.where(is_probability, np.floor(scaled), np.rint(scaled)) / scales + 0.0, np.float32)

    @cached_property
    def _precision(self) -> tuple[Array, Array]:
        by_column = {name: output for output in self.outputs for name in output.columns}
        outputs = [by_column[name] for name in self.columns]
        return np.array([10.0**one.decimals for one in outputs]), np.array([one.range == (0, 1) for one in outputs])

    def top_classes(self, output: Output, values: Array, *, keep_hidden: bool = False) -> Array:
        """Return each row's class of this output, or -1, given (n, len(columns)) rows of scores."""
        probabilities, parts = (
            values[:, [self.places[name] for name in one]] for one in (output.members, PART_COLUMNS)
        )
        return output.top_class(probabilities, parts, keep_hidden=keep_hidden)

    def too_small(self, face_sizes: Array) -> Array:
        """Return (n, len(columns)): which scores faces of these sizes, in pixels, are too small to give."""
        return np.asarray((face_sizes[:, None] < MIN_FACE_PIXELS) & self._is_score)

    @cached_property
    def _is_score(self) -> Array:
        """Every column but those that say where a face is and how much of it is in view."""
        scores = {name for output in self.of_kind("classes", "action", "level") for name in output.scores}
        return np.array([name in scores for name in self.columns])

    @cached_property
    def _needs(self) -> tuple[list[tuple[str, ...]], Array, Array]:
        """For each need: the confidences of which one must reach a limit; that limit; and the columns that have it."""
        needs = [(one.seen_by, one.seen_from, one.scores) for one in self.outputs if one.seen_by]
        for one, side in product((one for one in self.outputs if one.sided), SIDES):
            sided = f"{one.name}_{side}", f"{one.name}_intensity_{side}"
            needs.append(((f"{one.name}_{side}_confidence",), one.seen_from, sided))
        most = max(len(names) for names, _, _ in needs)
        return (
            [(names * most)[:most] for names, _, _ in needs],  # repeated to one length
            np.array([limit for _, limit, _ in needs], np.float32),
            np.array([[column in own for column in self.columns] for _, _, own in needs], np.float32),
        )

    def to_json(self) -> list[dict[str, Any]]:
        """Return only what differs from an `Output`'s defaults, which are therefore part of the format."""
        usual = asdict(Output("", "level")) | {"kind": None}
        return [{key: value for key, value in asdict(one).items() if value != usual[key]} for one in self.outputs]

    @classmethod
    def from_json(cls, described: Sequence[Mapping[str, Any]]) -> Schema:
        def restored(value: Any) -> Any:
            return tuple(value) if isinstance(value, list) else value

        return cls(tuple(Output(**{key: restored(value) for key, value in one.items()}) for one in described))


_SIDE_SUFFIXES = tuple(tuple(f"{measure}_{side}" for side in SIDES) for measure in ("", "_intensity"))
