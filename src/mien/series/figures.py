"""What a summary says of one person, in any number of windows of time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.geometry.landmarks import PARTS
from mien.results.schema import BOX, EYES_SHUT, HIDDEN_BELOW, PART_COLUMNS, PRESENT_FROM, Output
from mien.series.event import Event, Rules
from mien.series.events import Behaviour
from mien.series.eyes import EYE_EVENTS, LID_UNITS
from mien.series.frame_rates import can_show
from mien.series.head import GESTURES, head_speed
from mien.series.recordings import Person
from mien.series.speech import disturbed_by_speech, shows_speech
from mien.series.windows import NOTHING_SEEN, Windows, per_second


class Figure(NamedTuple):
    measure: str
    statistic: str

    @property
    def column(self) -> str:
        """Its name in a wide table."""
        if self.statistic == "time_hidden":
            return f"time_hidden_{self.measure}"
        return self.statistic if self in (DURATION, TIME_SEEN) else f"{self.measure}_{self.statistic}"


DURATION, TIME_SEEN = Figure("time", "duration"), Figure("time", "time_seen")
Column = tuple[Figure, Array]


class Figures:
    """Iterating gives each figure, with a value for each of the (n, 2) `bounds`."""

    def __init__(self, person: Person, bounds: Array, rules: Rules, *, without_speech: bool) -> None:
        self._person, self._windows, self._behaviour = person, Windows(person, bounds), Behaviour(person, rules)
        self._is_silent = ~(without_speech & (self._behaviour.speech == 1))
        if without_speech and not can_show(person, "speech"):  # no moment is known to be silent
            self._is_silent[:] = False
        self._everywhere = np.ones(len(person.rows), bool)
        self._disturbed = disturbed_by_speech(person.schema)
        self._disturbed |= {name for name, units in rules.combinations.items() if self._disturbed & {*chain(*units)}}
        self._events: dict[str, list[Event]] = defaultdict(list)
        for event in self._behaviour.events:
            name = event.kind if event.kind in (*EYE_EVENTS, "gaze") else event.name
            if event.kind != "hidden" and self._is_kept(name)[np.searchsorted(person.start, event.onset)]:
                self._events[name].append(event)

    def __iter__(self) -> Iterator[Column]:
        person, windows, behaviour = self._person, self._windows, self._behaviour
        yield TIME_SEEN, windows.total(person.found)
        for part, column in zip(PARTS, PART_COLUMNS, strict=True):
            yield Figure(part, "time_hidden"), windows.total(person[column] < HIDDEN_BELOW)
        x, y, width, height = (person[name] for name in BOX.members)
        yield Figure("position", "x"), windows.mean(x + width / 2)
        yield Figure("position", "y"), windows.mean(y + height / 2)
        for output in person.schema.of_kind("level", "classes", "action"):
            yield from self._of_classes(output) if output.kind == "classes" else self._of_output(output)
        for name, combination in behaviour.rules.combinations.items():
            yield from self._of_state(name, behaviour.together(combination, smooth=False), behaviour.rules.threshold)
        if shows_speech(person.schema):
            yield from self._of_state("speech", behaviour.speech, 1)
        if behaviour.looking is not None:
            yield from self._of_state("gaze", behaviour.looking, PRESENT_FROM)
        yield Figure("head", "time_visible"), (seconds := windows.total(~np.isnan(person["pitch"])))
        yield Figure("head_speed", "mean"), windows.mean(head_speed(person))
        yield from self._counts(GESTURES, seconds)

    def _of_classes(self, output: Output) -> Iterator[Column]:
        path = self._behaviour.paths[output.name]
        visible = self._is_kept(output.name) & (path >= 0)
        yield Figure(output.name, "time_visible"), (seconds := self._windows.total(visible))
        for number, name in enumerate(output.members):
            yield Figure(name, "mean"), self._windows.mean(self._person.seen(name), visible)
            yield Figure(name, "share"), self._windows.mean(path == number, visible)
        yield from self._counts(output.members, seconds)

    def _of_output(self, output: Output) -> Iterator[Column]:
        name, windows = output.name, self._windows
        values = self._person.seen(name)
        visible = self._is_kept(name) & ~np.isnan(values)
        seconds = windows.total(visible)
        if output.seen_by:
            yield Figure(name, "time_visible"), seconds
        yield Figure(name, "mean"), windows.mean(values, visible)
        if output.kind == "level":
            return
        if graded := output.roles.get("_intensity"):
            yield Figure(graded, "mean"), windows.mean(self._person.seen(graded), visible)
        acted = self._behaviour.acting.seen(name) if name in LID_UNITS else values
        yield Figure(name, "share"), windows.mean(acted >= self._behaviour.rules.threshold, visible)
        counted = EYE_EVENTS if name == EYES_SHUT else (name,)
        yield from self._counts(counted, seconds)
        if output.sided:
            events = [event for kind in counted for event in self._events[kind] if not np.isnan(event.asymmetry)]
            onsets, sizes = np.array(sorted((event.onset, event.asymmetry) for event in events)).reshape(-1, 2).T
            count = windows.sum_at(onsets, np.ones(len(sizes)))
            yield Figure(name, "asymmetry"), windows.sum_at(onsets, sizes) / np.where(count > 0, count, np.nan)
        if output.baseline:
            yield Figure(name, "rest"), np.full(len(seconds), self._person.resting.get(name, np.nan))

    def _of_state(self, name: str, score: Array, threshold: float) -> Iterator[Column]:
        visible = self._is_kept(name) & ~np.isnan(score)
        yield Figure(name, "time_visible"), (seconds := self._windows.total(visible))
        yield Figure(name, "share"), self._windows.mean(score >= threshold, visible)
        yield from self._counts([name], seconds)

    def _counts(self, names: Iterable[str], seconds: Array) -> Iterator[Column]:
        """An event counts in the window in which it begins. Where it could not have been seen, the count is empty."""
        for name in names:
            onsets = np.array([event.onset for event in self._events[name]])
            count = self._windows.sum_at(onsets, np.ones(len(onsets)))
            watched = seconds * can_show(self._person, name)
            yield Figure(name, "count"), np.where(watched > NOTHING_SEEN, count, np.nan)
            yield Figure(name, "per_minute"), per_second(60 * count, watched)

    def _is_kept(self, name: str) -> Array:
        """(n,) the slots that count for a measure: without speech, only the silent ones for what speech disturbs."""
        return self._is_silent if name in self._disturbed else self._everywhere
