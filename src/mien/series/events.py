"""Events in time: expressions, action units, blinks, speech, looks, nods and hidden stretches. None spans a gap."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.facs import SIDES
from mien.geometry.landmarks import PARTS
from mien.rest.choice import TypedBaseline
from mien.results.schema import EYES_SHUT, HIDDEN_BELOW, PART_COLUMNS, PRESENT_FROM, Output
from mien.series import eyes, gaze, head, speech
from mien.series.event import Combination, Combine, Event, GazeTarget, Rules, asymmetry, event_over, summit
from mien.series.recordings import Person, runs
from mien.series.signals import seconds_of, stretches
from mien.series.smoothing import smoothed, steady_classes
from mien.series.study import Study, Tables

MIN_EVENT_SECONDS = 0.1
# How much one side's mean probability must lead by, for an event to be on that side alone.
SIDE_LEAD = 0.25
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
        self.speech = speech.speaking(person)
        self.paths = {one.name: steady_classes(person, one, self.speech) for one in person.schema.of_kind("classes")}

    @cached_property
    def events(self) -> list[Event]:
        schema = self.person.schema
        events = [event for output in schema.of_kind("classes") for event in self._classes(output)]
        events += self._hidden_stretches()
        for output in schema.of_kind("action"):
            events += self._eye_events if output.name == EYES_SHUT else self._activations(output)
        for name, combination in self.rules.combinations.items():
            events += self._combined(name, combination)
        events += [*self._speech(), *self._looks(), *head.gestures(self.person)]
        return sorted(events, key=lambda event: event.onset)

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
        person = self.person

        def scores(units: tuple[str, ...]) -> list[Array]:
            return [smoothed(person, person.schema.by_name[n], n) if smooth else person.seen(n) for n in units]

        allowed = [np.heaviside(self.rules.threshold - score, 0) for score in scores(combination.absent)]
        return np.asarray(np.min([*scores(combination.present), *allowed], axis=0))

    @cached_property
    def _eye_events(self) -> list[Event]:
        if eyes.has_eye_opening(self.person):
            return list(eyes.eye_events(self.person))
        output = self.person.schema.by_name.get(EYES_SHUT)
        return list(eyes.eye_events_from_unit(self.person, self._activations(output, shortest=0))) if output else []

    def _classes(self, output: Output) -> Iterator[Event]:
        person, path = self.person, self.paths[output.name]
        confidence = person.confidence(output)
        for number in np.unique(path[path >= 0]):
            name = output.members[number]
            probability = np.where(path >= 0, smoothed(person, output, name), np.nan)
            for start, stop in runs(path == number):
                yield event_over(output.name, name, person, start, stop, probability, confidence)

    def _present(self, score: Array, units: tuple[str, ...], shortest: float) -> list[tuple[int, int]]:
        found = stretches(self.person, score, self.rules.threshold, shortest)
        if speech.MOUTH_UNITS.isdisjoint(units):
            return list(found)
        return [slots for slots in found if not speech.is_of_speech(self.person, self.speech, *slots)]

    def _activations(self, output: Output, shortest: float = MIN_EVENT_SECONDS) -> Iterator[Event]:
        person, unit, threshold = self.person, output.name, self.rules.threshold
        if not (person.seen(unit) >= threshold).any():
            return
        probability, confidence = smoothed(person, output, unit), person.confidence(output)
        if not (found := self._present(probability, (unit,), shortest)):
            return
        intensity = smoothed(person, output, f"{unit}_intensity")
        sides = np.array([smoothed(person, output, f"{unit}_{side}") for side in SIDES])
        # An intensity still rises where both sides' probabilities have reached 1.
        strengths = (
            np.array([person.seen(f"{unit}_intensity_{side}") for side in SIDES]) if output.graded_sides else sides
        )
        for start, stop in found:
            event = event_over("action_unit", unit, person, start, stop, probability, confidence)
            if not np.isnan(grades := intensity[start:stop]).any():
                event = event._replace(apex=person.start[start + summit(grades)], peak_intensity=grades.max())
            present = start + np.flatnonzero(probability[start:stop] >= threshold)
            yield event._replace(side=_side(*sides[:, present]), asymmetry=asymmetry(*strengths[:, present]))

    def _combined(self, name: str, combination: Combination) -> Iterator[Event]:
        person, score = self.person, self.together(combination, smooth=True)
        confidence = np.min([person.confidence(person.schema.by_name[unit]) for unit in combination.present], axis=0)
        for start, stop in self._present(score, combination.present, MIN_EVENT_SECONDS):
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


def _side(right: Array, left: Array) -> str | None:
    """None where the sides are not measured, or were not both in view for at least half of the event."""
    known = (left - right)[~np.isnan(left - right)]
    if 2 * len(known) < len(left):
        return None
    lead = known.mean()
    return "both" if abs(lead) < SIDE_LEAD else "left" if lead > 0 else "right"
