"""Events in time: expressions, action units, blinks, speech, looks, nods and hidden stretches. None spans a gap."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.facs import LOWER_FACE_UNITS, SIDES
from mien.geometry.landmarks import PARTS
from mien.rest.choice import TypedBaseline
from mien.results.schema import EYES_SHUT, HIDDEN_BELOW, PART_COLUMNS, PRESENT_FROM, Output
from mien.series import eyes, gaze, head, speech
from mien.series.event import Combination, Combine, Event, GazeTarget, Rules, asymmetry, event_over, summit
from mien.series.frame_rates import can_show, too_slow_warning
from mien.series.recordings import Person, runs
from mien.series.signals import HOLD_SHARE, seconds_of, stretches
from mien.series.smoothing import smoothed, steady_classes
from mien.series.study import Study, Tables

MIN_EVENT_SECONDS = 0.1
# How much one side's mean probability must lead by, for an event to be on that side alone.
SIDE_LEAD = 0.25
# Only an action of this intensity is clear enough for its sides to be compared. On a face at rest, two small numbers
# can differ as much as they do in a palsy. Without intensities, it takes the probability that goes with it.
CLEAR_INTENSITY, CLEAR_PROBABILITY = 2.0, 0.85
# A clear action on one side alone is an event of its own, if it and the even action beside it each last this long.
MIN_ONE_SIDED_SECONDS = 0.3
# Speech gives the lips brief shapes, but none this strong, and none on one side alone.
BEYOND_SPEECH_INTENSITY = 2.5
_USUAL_RULES = Rules()


def find_events(
    table: Tables,
    *,
    combine: Combine = None,
    gaze_target: GazeTarget = None,
    threshold: float | None = None,
    baseline: TypedBaseline = None,
) -> pd.DataFrame:
    """A row for each event of each person in each video, by onset. `table` is a DataFrame, or tables and folders.

    `combine` names action units that count together, as in "duchenne=AU06+AU12". `gaze_target` is "usual", or a yaw
    and a pitch; without it, gaze events are looks at the camera. `threshold` is the probability from which an action
    unit is present, and `baseline` takes the place of the automatic rest: "none", "auto", a start and an end in
    seconds, or a recording at rest.
    """
    return events_in(Study(table, baseline), Rules.typed(threshold, combine, gaze_target))


def events_in(study: Study, rules: Rules) -> pd.DataFrame:
    rows = []
    for recording in study.recordings():
        rules.check(recording.schema, recording.source)
        if warning := too_slow_warning(recording):
            study.warn(warning)
        rows += [(recording.source, one.face, *event) for one in recording.people for event in events_of(one, rules)]
    events = pd.DataFrame(rows, columns=["source", "face", *Event._fields])
    kinds = {"face": int, "complete": bool, **dict.fromkeys(("source", "kind", "name", "side"), "string")}
    return events.astype({name: kinds.get(name, float) for name in events}).round(4)


def events_of(person: Person, rules: Rules = _USUAL_RULES) -> list[Event]:
    return Behaviour(person, rules).events


class Behaviour:
    """One person's events, and the series that they are cut from, which a summary needs too."""

    def __init__(self, person: Person, rules: Rules) -> None:
        self.person, self.rules = person, rules
        self._lids = eyes.Lids(person) if eyes.has_eye_opening(person) else None
        self.speech = speech.speaking(person)
        self.paths = {one.name: steady_classes(person, one, self.speech) for one in person.schema.of_kind("classes")}

    @cached_property
    def events(self) -> list[Event]:
        schema = self.person.schema
        events = [event for output in schema.of_kind("classes") for event in self._classes(output)]
        events += self._hidden_stretches()
        for output in schema.of_kind("action"):
            if output.name == EYES_SHUT:
                events += [event for event in self._eye_events if can_show(self.person, event.kind)]
            else:
                events += self._activations(self.acting, output)
        for name, combination in self.rules.combinations.items():
            events += self._combined(name, combination)
        events += [*self._speech(), *self._looks(), *head.gestures(self.person)]
        return sorted(events, key=lambda event: event.onset)

    @cached_property
    def acting(self) -> Person:
        """The person, without the action units that a blink or a wink only seems to make."""
        blinks = [(event.onset, event.offset) for event in self._eye_events if event.kind != "closure"]
        slots = np.searchsorted(self.person.start, np.reshape(blinks, (-1, 2))).tolist()
        return eyes.without_closing_lids(self.person, [*slots, *(self._lids.lopsided() if self._lids else ())])

    @cached_property
    def looking(self) -> Array | None:
        """None for results that have no gaze."""
        needed = gaze.EYE_CONTACT if self.rules.gaze_target == "camera" else gaze.YAW
        if needed.name not in self.person.schema.places:
            return None
        return gaze.looking(
            self.person, self.rules.gaze_target, (one for one in self._eye_events if one.kind == "blink")
        )

    def together(self, combination: Combination, *, smooth: bool) -> Array:
        """The probability of the weakest of its units; 0 where a unit that must be absent is there."""
        person = self.acting

        def scores(units: tuple[str, ...]) -> list[Array]:
            return [smoothed(person, person.schema.by_name[n], n) if smooth else person.seen(n) for n in units]

        allowed = [np.heaviside(self.rules.threshold - score, 0) for score in scores(combination.absent)]
        return np.asarray(np.min([*scores(combination.present), *allowed], axis=0))

    @cached_property
    def _eye_events(self) -> list[Event]:
        if self._lids:
            return list(self._lids.events())
        person, output = self.person, self.person.schema.by_name.get(EYES_SHUT)
        return list(eyes.eye_events_from_unit(person, self._activations(person, output, shortest=0))) if output else []

    def _classes(self, output: Output) -> Iterator[Event]:
        person, path = self.person, self.paths[output.name]
        confidence = person.confidence(output)
        for number in np.unique(path[path >= 0]):
            name = output.members[number]
            probability = np.where(path >= 0, smoothed(person, output, name), np.nan)
            for start, stop in runs(path == number):
                yield event_over(output.name, name, person, start, stop, probability, confidence)

    def _is_of_speech(self, units: tuple[str, ...], start: int, stop: int) -> bool:
        return not LOWER_FACE_UNITS.isdisjoint(units) and speech.is_of_speech(self.person, self.speech, start, stop)

    def _activations(self, person: Person, output: Output, shortest: float = MIN_EVENT_SECONDS) -> Iterator[Event]:
        unit, threshold = output.name, self.rules.threshold
        if not (person.seen(unit) >= threshold).any():
            return
        probability, confidence = smoothed(person, output, unit), person.confidence(output)
        if not (found := list(stretches(person, probability, threshold, shortest))):
            return
        intensity = smoothed(person, output, f"{unit}_intensity")
        sides = np.array([smoothed(person, output, f"{unit}_{side}") for side in SIDES])
        # An intensity still rises where both sides' probabilities have reached 1.
        strengths, is_clear = sides, sides >= CLEAR_PROBABILITY
        if output.graded_sides:
            strengths = np.array([person.seen(f"{unit}_intensity_{side}") for side in SIDES])
            is_clear = strengths >= CLEAR_INTENSITY
        for whole in found:
            for start, stop in _split_by_side(person, sides, is_clear, threshold, *whole):
                event = event_over("action_unit", unit, person, start, stop, probability, confidence)
                if not np.isnan(grades := intensity[start:stop]).any():
                    event = event._replace(apex=person.start[start + summit(grades)], peak_intensity=grades.max())
                present = start + np.flatnonzero(probability[start:stop] >= threshold)
                event = event._replace(side=_side(*sides[:, present]))
                if has_sides := is_clear[:, present].any():
                    event = event._replace(asymmetry=asymmetry(*strengths[:, present]))
                is_beyond = event.peak_intensity >= BEYOND_SPEECH_INTENSITY or (has_sides and event.side in SIDES)
                if is_beyond or not self._is_of_speech((unit,), *whole):
                    yield event

    def _combined(self, name: str, combination: Combination) -> Iterator[Event]:
        person, score = self.person, self.together(combination, smooth=True)
        confidence = np.min([person.confidence(person.schema.by_name[unit]) for unit in combination.present], axis=0)
        for start, stop in stretches(person, score, self.rules.threshold, MIN_EVENT_SECONDS):
            if not self._is_of_speech(combination.present, start, stop):
                yield event_over("combination", name, person, start, stop, score, confidence)

    def _speech(self) -> Iterator[Event]:
        confidence = self.person["confidence_mouth"]
        for start, stop in runs(self.speech == 1):
            yield _with_no_peak(event_over("speech", "speech", self.person, start, stop, self.speech, confidence))

    def _looks(self) -> Iterator[Event]:
        if self.looking is not None:
            target, confidence = self.rules.gaze_target, self.person.confidence(gaze.YAW)
            name = target if isinstance(target, str) else "target"
            for start, stop in stretches(self.person, self.looking, PRESENT_FROM, gaze.MIN_LOOK_SECONDS):
                yield event_over("gaze", name, self.person, start, stop, self.looking, confidence)

    def _hidden_stretches(self) -> Iterator[Event]:
        for part, column in zip(PARTS, PART_COLUMNS, strict=True):
            confidence = self.person[column]
            for start, stop in runs(confidence < HIDDEN_BELOW):
                if seconds_of(self.person, start, stop) >= MIN_EVENT_SECONDS:
                    yield _with_no_peak(event_over("hidden", part, self.person, start, stop, confidence, confidence))


def _with_no_peak(event: Event) -> Event:
    return event._replace(apex=math.nan, peak=math.nan)


def _split_by_side(
    person: Person, sides: Array, is_clear: Array, threshold: float, start: int, stop: int
) -> list[tuple[int, int]]:
    """Return the slots of an event, in parts where a smirk runs into an even smile or out of one.

    `sides` are the (2, n) probabilities, and `is_clear` says where each side's action is clear.
    """
    own = slice(start, stop)
    is_one_sided = (is_clear[:, own] & (sides[::-1, own] < HOLD_SHARE * threshold)).any(axis=0)
    is_even = is_clear[:, own].all(axis=0)
    phases = sorted(
        (start + first, start + last, is_lone)
        for is_lone, holds in ((True, is_one_sided), (False, is_even))
        for first, last in runs(holds)
        if seconds_of(person, start + first, start + last) >= MIN_ONE_SIDED_SECONDS
    )
    cuts = [(one[1] + other[0]) // 2 for one, other in pairwise(phases) if one[2] != other[2]]
    return list(pairwise([start, *cuts, stop]))


def _side(right: Array, left: Array) -> str | None:
    """None where the sides are not measured, or were not both in view for at least half of the event."""
    known = (left - right)[~np.isnan(left - right)]
    if 2 * len(known) < len(left):
        return None
    lead = known.mean()
    return "both" if abs(lead) < SIDE_LEAD else "left" if lead > 0 else "right"
