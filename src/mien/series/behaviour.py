"""One person's events, and the series that they are cut from. No event spans a gap."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from mien.arrays import Array
from mien.facs import LOWER_FACE_UNITS, SIDES
from mien.geometry.landmarks import PARTS
from mien.results.schema import EYES_SHUT, HIDDEN_BELOW, PART_COLUMNS, PRESENT_FROM, Output, Schema
from mien.series import eyes, gaze, head, speech
from mien.series.event import Event, asymmetry, event_over, onset_speed, summit
from mien.series.frame_rates import can_show
from mien.series.recordings import Person, runs
from mien.series.rules import Combination, Rules
from mien.series.score_terms import terms_of
from mien.series.signals import HOLD_SHARE, TICK_SECONDS, gaussian, seconds_of, stretches
from mien.series.smoothing import smoothed, steady_classes

MIN_EVENT_SECONDS = 0.1
# How much one side's mean probability must lead by, for an event to be on that side alone.
SIDE_LEAD = 0.25
# Only an action of this intensity is clear enough for its sides to be compared. On a face at rest, two small numbers
# can differ as much as they do in a palsy. Without intensities, it takes the probability that goes with it.
CLEAR_INTENSITY, CLEAR_PROBABILITY = 2.0, 0.85
# A clear action on one side alone is an event of its own, if it and the even action beside it each last this long.
MIN_ONE_SIDED_SECONDS = 0.3
# Smoothing carries an action this far into its neighbour: three standard deviations of its window.
_CARRIED_SECONDS = 0.18
# Speech gives the lips brief shapes, but none this strong, and none on one side alone.
BEYOND_SPEECH_INTENSITY = 2.5


def event_measures(schema: Schema, rules: Rules) -> list[str]:
    """Return those of `EVENT_MEASURES` that results with this schema can give."""
    needed_for_gaze = gaze.EYE_CONTACT if rules.gaze_target == "camera" else gaze.YAW
    return [
        *(eyes.EYE_EVENTS if EYES_SHUT in schema.units else ()),
        *["speech"] * speech.shows_speech(schema),
        *["gaze"] * (needed_for_gaze.name in schema.places),
        *head.GESTURES,
    ]


class Behaviour:
    """What one person does over time, by the user's rules. Each part is worked out only when it is first asked for.

    `source` is the recording's name, for the message about a formula that names an unknown column.
    """

    def __init__(self, person: Person, rules: Rules, source: str = "the table") -> None:
        self.person, self.rules = person, rules
        self.event_measures = event_measures(person.schema, rules)
        self._terms = terms_of(person, rules, self.event_measures, source)
        self._outputs = {name: output for output in person.schema.outputs for name in output.columns}
        self._paths: dict[str, Array] = {}
        self._scores: dict[tuple[str, Person, bool], Array] = {}
        self._found: dict[str, list[Event]] = {}

    @property
    def events(self) -> list[Event]:
        """Every event, by onset."""
        schema, rules = self.person.schema, self.rules
        events = [event for output in schema.of_kind("classes") for event in self.events_of(output.name)]
        events += self._hidden_stretches()
        others = [name for name in self.event_measures if name not in eyes.EYE_EVENTS]
        events += chain(*map(self.events_of, [*schema.units, *rules.combinations, *rules.scores, *others]))
        return sorted(events, key=lambda event: event.onset)

    def events_of(self, name: str) -> list[Event]:
        """Return the events of an output, a class, a combination, a score or one of `event_measures`, by onset."""
        if name not in self._found:
            found = sorted(self._find(name), key=lambda event: event.onset)
            first_slots = np.searchsorted(self.person.start, [event.onset for event in found])
            is_counted = self.is_counted(name)[first_slots]
            self._found[name] = [event for event, counts in zip(found, is_counted, strict=True) if counts]
        return self._found[name]

    def values(self, name: str) -> Array:
        """Return (n,) the frames' own values of a column, a combination, a score or one of `event_measures`.

        They are NaN where the measure was hidden, and where speech is left out of it.
        """
        values = self._series(name, self.person)
        return np.where(self.is_counted(name), values, np.nan) if self.rules.without_speech else values

    def presence(self, name: str) -> Array:
        """Return (n,) 1 where an action unit, a combination, a score or an event is present, 0 where not, or NaN."""
        if name in self.rules.combinations:
            values = np.heaviside(self._weakest(self.rules.combinations[name], smooth=False, by_thresholds=True) - 1, 1)
        elif name in self.event_measures:
            values = self._during(name)
        else:
            person = self._unblinking if name in self.rules.scores else self.person
            person = self._acting if name in eyes.LID_UNITS else person
            values = np.heaviside(self._series(name, person) - self.rules.threshold_of(name), 1)
        return np.where(self.is_counted(name), values, np.nan)

    def is_counted(self, name: str) -> Array:
        """Return (n,) the slots that count for a measure. Without speech, only silent ones do for what it disturbs."""
        if self.rules.without_speech and name in self.disturbed_by_speech:
            # If the frames are too few to show speech, no moment is known to be silent.
            return np.asarray((self.speech != 1) & can_show(self.person, "speech"))
        return np.ones(len(self.person.rows), bool)

    def steady_classes(self, output: Output) -> Array:
        """Return (n,) the number of each slot's steady class, or -1 where there is none."""
        if output.name not in self._paths:
            self._paths[output.name] = steady_classes(self.person, output, self.speech)
        return self._paths[output.name]

    @cached_property
    def speech(self) -> Array:
        return speech.speaking(self.person)

    @cached_property
    def disturbed_by_speech(self) -> set[str]:
        """The outputs, columns, combinations and scores that are read from the mouth, wholly or in part."""
        names = speech.disturbed_by_speech(self.person.schema)
        names |= {name for output in self.person.schema.outputs if output.name in names for name in output.scores}
        return names | {name for name, columns in self._columns_under.items() if names & columns}

    @cached_property
    def _columns_under(self) -> dict[str, set[str]]:
        """The columns that each combination and score rests on, also by way of the others that it names."""
        found = {name: {*chain(*units)} for name, units in self.rules.combinations.items()}
        for name, terms in self._terms.items():
            own = [term.name for term in terms.values() if term.added is None]
            found[name] = {column for term in own for column in found.get(term, [term])}
        return found

    @cached_property
    def _lids(self) -> eyes.Lids | None:
        return eyes.Lids(self.person) if eyes.has_eye_opening(self.person) else None

    @cached_property
    def _eye_events(self) -> list[Event]:
        if self._lids:
            return list(self._lids.events())
        person, output = self.person, self.person.schema.by_name.get(EYES_SHUT)
        return list(eyes.eye_events_from_unit(person, self._activations(person, output, shortest=0))) if output else []

    @cached_property
    def _closings(self) -> list[tuple[int, int]]:
        """The slots of each blink and wink, and of each brief closing of one eye more than the other."""
        blinks = [(event.onset, event.offset) for event in self._eye_events if event.kind != "closure"]
        slots = np.searchsorted(self.person.start, np.reshape(blinks, (-1, 2))).tolist()
        return [*slots, *(self._lids.lopsided() if self._lids else ())]

    @cached_property
    def _acting(self) -> Person:
        """The person, without the action units that a blink or a wink only seems to make."""
        return eyes.without_closing_lids(self.person, self._closings, eyes.LID_UNITS)

    @cached_property
    def _unblinking(self) -> Person:
        """The same without AU43's blinks either, each of which would otherwise be a moment of pain."""
        return eyes.without_closing_lids(self.person, self._closings, (*eyes.LID_UNITS, EYES_SHUT))

    @cached_property
    def _looking(self) -> Array:
        blinks = (event for event in self._eye_events if event.kind == "blink")
        return gaze.looking(self.person, self.rules.gaze_target, blinks)

    @cached_property
    def _gestures(self) -> list[Event]:
        return list(head.gestures(self.person))

    def _series(self, name: str, person: Person, *, smooth: bool = False) -> Array:
        """Return any measure's values, with speech left in. The table's own columns are read from `person`."""
        if name in self.rules.scores:
            if (key := (name, person, smooth)) not in self._scores:
                self._scores[key] = self._score(name, person, smooth)
            return self._scores[key].copy()
        if name in self.rules.combinations:
            return self._weakest(self.rules.combinations[name], smooth=smooth)
        if name in self.event_measures:
            return self._during(name)
        if smooth and name in self._outputs:
            # Rounding as the table does keeps a steady score at the very value that a threshold may name.
            return smoothed(person, self._outputs[name], name).astype(np.float32).astype(float)
        return person.seen(name)

    def _score(self, name: str, person: Person, smooth: bool) -> Array:
        columns = {
            typed: self._series(term.name, person, smooth=smooth) if term.added is None else term.added
            for typed, term in self._terms[name].items()
        }
        values = self.rules.formula_of(name, self.person).evaluate(columns, len(person.rows))
        return np.where(person.found, values, np.nan)

    def _weakest(self, combination: Combination, *, smooth: bool, by_thresholds: bool = False) -> Array:
        """Return the probability of a combination's weakest unit, or 0 where a unit that must be absent is there.

        With `by_thresholds`, each probability is first divided by its unit's threshold, so that 1 or more is present.
        """
        limit = self.rules.threshold_of
        scores = {unit: self._series(unit, self._acting, smooth=smooth) for unit in chain(*combination)}
        present = [scores[unit] / (limit(unit) if by_thresholds else 1) for unit in combination.present]
        allowed = [np.heaviside(limit(unit) - scores[unit], 0) for unit in combination.absent]
        return np.asarray(np.min([*present, *allowed], axis=0))

    def _during(self, kind: str) -> Array:
        """Return (n,) 1 during the events of this kind, 0 at other times, and NaN where none could have been seen."""
        person = self.person
        if kind == "speech":
            return self.speech.copy()
        if kind == "gaze":
            return np.asarray(np.heaviside(self._looking - PRESENT_FROM, 1))
        values = np.zeros(len(person.rows))
        for event in self.events_of(kind):
            values[slice(*np.searchsorted(person.start, [event.onset, event.offset]))] = 1
        is_hidden = np.isnan(person.seen(EYES_SHUT if kind in eyes.EYE_EVENTS else "pitch"))
        return np.where(is_hidden | (not can_show(person, kind)), np.nan, values)

    def _find(self, name: str) -> Iterable[Event]:
        if name in self.rules.scores:
            return self._score_events(name)
        if name in self.rules.combinations:
            return self._combined(name, self.rules.combinations[name])
        if name == EYES_SHUT:
            return [event for event in self._eye_events if can_show(self.person, event.kind)]
        if name in (*eyes.EYE_EVENTS, *head.GESTURES):
            found = self._gestures if name in head.GESTURES else self.events_of(EYES_SHUT)
            return [event for event in found if event.kind == name]
        if name in ("speech", "gaze"):
            return self._speech() if name == "speech" else self._looks()
        output = self.person.schema.by_name.get(name) or self._outputs[name]
        if output.kind == "action":
            return self._activations(self._acting if name in eyes.LID_UNITS else self.person, output)
        if name == output.name:
            return chain(*map(self.events_of, output.members))
        return self._class_events(output, name)

    def _class_events(self, output: Output, name: str) -> Iterator[Event]:
        person, path = self.person, self.steady_classes(output)
        if found := runs(path == output.members.index(name)):
            confidence = person.confidence(output)
            probability = np.where(path >= 0, smoothed(person, output, name), np.nan)
            for start, stop in found:
                yield _rising_event(output.name, name, person, start, stop, probability, confidence)

    def _is_of_speech(self, units: tuple[str, ...], start: int, stop: int) -> bool:
        return not LOWER_FACE_UNITS.isdisjoint(units) and speech.is_of_speech(self.person, self.speech, start, stop)

    def _activations(self, person: Person, output: Output, shortest: float = MIN_EVENT_SECONDS) -> Iterator[Event]:
        unit, threshold = output.name, self.rules.threshold_of(output.name)
        if not (person.seen(unit) >= threshold).any():
            return
        probability, confidence = smoothed(person, output, unit), person.confidence(output)
        if not (found := list(stretches(person, probability, threshold, shortest))):
            return
        intensity = smoothed(person, output, f"{unit}_intensity")
        # `smoothed` keeps an intensity on its probability's side of the threshold, which can make it jump there.
        rising = person.seen(f"{unit}_intensity" if output.graded else unit)
        rising = gaussian(person, rising, output.smoothing_seconds or TICK_SECONDS, confidence)
        sides = np.array([smoothed(person, output, f"{unit}_{side}") for side in SIDES])
        # An intensity still rises where both sides' probabilities have reached 1.
        strengths, is_clear = sides, sides >= CLEAR_PROBABILITY
        if output.graded_sides:
            strengths = np.array([person.seen(f"{unit}_intensity_{side}") for side in SIDES])
            is_clear = strengths >= CLEAR_INTENSITY
        for whole in found:
            for start, stop, own in _split_by_side(person, sides, is_clear, threshold, *whole):
                event = event_over("action_unit", unit, person, start, stop, probability, confidence)
                event = event._replace(apex=person.start[own[summit(probability[own])]], peak=probability[own].max())
                if not np.isnan(grades := intensity[own]).any():
                    event = event._replace(apex=person.start[own[summit(grades)]], peak_intensity=grades.max())
                # The later parts of an event that was split by side have no onset of their own.
                if start == whole[0]:
                    event = event._replace(onset_speed=onset_speed(person, rising, start, stop))
                present = start + np.flatnonzero(probability[start:stop] >= threshold)
                event = event._replace(side=_side(*sides[:, present]))
                if has_sides := is_clear[:, present].any():
                    event = event._replace(asymmetry=asymmetry(*strengths[:, present]))
                is_beyond = event.peak_intensity >= BEYOND_SPEECH_INTENSITY or (has_sides and event.side in SIDES)
                if is_beyond or not self._is_of_speech((unit,), *whole):
                    yield event

    def _combined(self, name: str, combination: Combination) -> Iterator[Event]:
        person, probability = self.person, self._weakest(combination, smooth=True)
        nearness = self._weakest(combination, smooth=True, by_thresholds=True)
        confidence = self._confidence_of(combination.present)
        for start, stop in stretches(person, nearness, 1, MIN_EVENT_SECONDS):
            if not self._is_of_speech(combination.present, start, stop):
                yield _rising_event("combination", name, person, start, stop, probability, confidence)

    def _score_events(self, name: str) -> Iterator[Event]:
        person, score = self.person, self._series(name, self._unblinking, smooth=True)
        confidence = self._confidence_of(self._columns_under[name])
        for start, stop in stretches(person, score, self.rules.threshold_of(name), MIN_EVENT_SECONDS):
            yield _rising_event("score", name, person, start, stop, score, confidence)

    def _confidence_of(self, columns: Iterable[str]) -> Array:
        """Return (n,) the lowest confidence of these columns, or NaN if none of them has one."""
        outputs = {self._outputs[name] for name in columns if name in self._outputs}
        confidences = [self.person.confidence(output) for output in outputs]
        return np.asarray(np.fmin.reduce([np.full(len(self.person.rows), np.nan), *confidences]))

    def _speech(self) -> Iterator[Event]:
        confidence = self.person["confidence_mouth"]
        for start, stop in runs(self.speech == 1):
            yield _with_no_peak(event_over("speech", "speech", self.person, start, stop, self.speech, confidence))

    def _looks(self) -> Iterator[Event]:
        target, confidence = self.rules.gaze_target, self.person.confidence(gaze.YAW)
        name = target if isinstance(target, str) else "target"
        for start, stop in stretches(self.person, self._looking, PRESENT_FROM, gaze.MIN_LOOK_SECONDS):
            yield event_over("gaze", name, self.person, start, stop, self._looking, confidence)

    def _hidden_stretches(self) -> Iterator[Event]:
        for part, column in zip(PARTS, PART_COLUMNS, strict=True):
            confidence = self.person[column]
            for start, stop in runs(confidence < HIDDEN_BELOW):
                if seconds_of(self.person, start, stop) >= MIN_EVENT_SECONDS:
                    yield _with_no_peak(event_over("hidden", part, self.person, start, stop, confidence, confidence))


def _rising_event(
    kind: str, name: str, person: Person, start: int, stop: int, score: Array, confidence: Array
) -> Event:
    event = event_over(kind, name, person, start, stop, score, confidence)
    return event._replace(onset_speed=onset_speed(person, score, start, stop))


def _with_no_peak(event: Event) -> Event:
    return event._replace(apex=math.nan, peak=math.nan)


def _split_by_side(
    person: Person, sides: Array, is_clear: Array, threshold: float, start: int, stop: int
) -> Iterator[tuple[int, int, Array]]:
    """Yield an event in parts, where a smirk runs into an even smile or out of one.

    Each part is a start, a stop, and the slots in which its peak is sought. A smirk's are its one-sided ones, away from
    the smile, which smoothing carries into it.

    `sides` are the (2, n) probabilities, and `is_clear` says where each side's action is clear.
    """
    own = slice(start, stop)
    is_one_sided = np.asarray((is_clear[:, own] & (sides[::-1, own] < HOLD_SHARE * threshold)).any(axis=0))
    is_even = is_clear[:, own].all(axis=0)
    phases = sorted(
        (start + first, start + last, is_lone)
        for is_lone, holds in ((True, is_one_sided), (False, is_even))
        for first, last in runs(np.asarray(holds))
        if seconds_of(person, start + first, start + last) >= MIN_ONE_SIDED_SECONDS
    )
    cuts = [(one[1] + other[0]) // 2 for one, other in pairwise(phases) if one[2] != other[2]]
    for first, last in pairwise([start, *cuts, stop]):
        slots = np.arange(first, last)
        is_own = is_one_sided[slots - start] & bool(cuts)
        for cut in cuts:
            is_own &= np.abs(person.start[slots] - person.start[cut]) >= _CARRIED_SECONDS
        is_smirk = any(is_lone and first <= begins < last for begins, _, is_lone in phases)
        yield first, last, slots[is_own] if is_smirk and is_own.any() else slots


def _side(right: Array, left: Array) -> str | None:
    """None where the sides are not measured, or were not both in view for at least half of the event."""
    known = (left - right)[~np.isnan(left - right)]
    if 2 * len(known) < len(left):
        return None
    lead = known.mean()
    return "both" if abs(lead) < SIDE_LEAD else "left" if lead > 0 else "right"
