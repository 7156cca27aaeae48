"""The figures that a summary gives of one person, in any number of windows of time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mien.arrays import Array
from mien.geometry.landmarks import PARTS
from mien.results.schema import EYES_SHUT, HIDDEN_BELOW, LANDMARKS, Output, Schema
from mien.series.behaviour import Behaviour, event_measures
from mien.series.eyes import EYE_EVENTS
from mien.series.frame_rates import can_show
from mien.series.head import GESTURES, head_speed
from mien.series.movement import MOVEMENTS, movement
from mien.series.rules import Rules
from mien.series.windows import NOTHING_SEEN, Windows, per_second


class Figure(NamedTuple):
    """One statistic of one measure, such as the mean of `AU12_intensity`."""

    measure: str
    statistic: str

    @property
    def column(self) -> str:
        """Its name in a wide table."""
        if self.statistic == "time_hidden":
            return f"time_hidden_{self.measure}"
        return self.statistic if self in (DURATION, TIME_SEEN) else f"{self.measure}_{self.statistic}"

    @property
    def is_timeless(self) -> bool:
        """Whether a single photo has this figure too."""
        needs_time = self.measure in ("speech", "head_speed", *MOVEMENTS)
        return self.statistic in ("x", "y", "mean", "share") and not needs_time


DURATION, TIME_SEEN = Figure("time", "duration"), Figure("time", "time_seen")
_SPREAD = ("mean", "sd", "max")
_OF_EVENTS = ("count", "per_minute", "mean_duration")
# Speech, looks and the head's gestures have no score that rises.
_OF_RISING_EVENTS = (*_OF_EVENTS, "onset_speed")


def figures_in(schema: Schema, rules: Rules) -> list[Figure]:
    """Return the figures that results with this schema give, in the order of a summary's columns."""
    figures = [DURATION, TIME_SEEN, *_each(PARTS, ["time_hidden"]), *_each(["position"], ["x", "y"])]
    for output in schema.of_kind("level", "classes", "action"):
        figures += _each([output.name], ["time_visible"] * bool(output.seen_by))
        figures += _figures_of(output)
    figures += _each(rules.combinations, ["time_visible", "share", *_OF_RISING_EVENTS])
    figures += _each(rules.scores, ["time_visible", *_SPREAD, "share", *_OF_RISING_EVENTS])
    states = [name for name in ("speech", "gaze") if name in event_measures(schema, rules)]
    figures += _each(states, ["time_visible", "share", *_OF_EVENTS])
    figures += [Figure("head", "time_visible"), *_each(["head_speed"], _SPREAD), *_each(GESTURES, _OF_EVENTS)]
    return figures + movement_figures() * (LANDMARKS.name in schema.by_name)


def movement_figures() -> list[Figure]:
    """Return the figures that only a table with landmarks gives."""
    return _each(MOVEMENTS, ["time_visible", *_SPREAD])


def _figures_of(output: Output) -> Iterator[Figure]:
    name = output.name
    if output.kind == "level":
        yield from _each([name], _SPREAD)
    elif output.kind == "classes":
        yield from _each(output.members, ["mean", "share"])
        yield from _each(output.members, _OF_RISING_EVENTS)
    else:
        yield Figure(name, "mean")
        yield from _each([f"{name}_intensity"] * output.graded, _SPREAD)
        yield Figure(name, "share")
        yield from _each(EYE_EVENTS if name == EYES_SHUT else [name], _OF_RISING_EVENTS)
        yield from _each([name], ["asymmetry"] * output.sided + ["rest"] * bool(output.baseline))


def _each(measures: Iterable[str], statistics: Sequence[str]) -> list[Figure]:
    return [Figure(measure, statistic) for measure in measures for statistic in statistics]


class Figures:
    """Works out one person's figures in windows of time, whose `bounds` are (n, 2) seconds.

    Only what the figures that are asked for need is computed.
    """

    def __init__(self, behaviour: Behaviour, bounds: Array) -> None:
        self._behaviour, self._person, self._bounds = behaviour, behaviour.person, bounds
        self._windows = Windows(self._person, bounds)
        self._classes = {
            name: output for output in self._person.schema.of_kind("classes") for name in (output.name, *output.members)
        }
        self._series: tuple[str, Array] = "", np.empty(0)
        self._seconds: dict[str, Array] = {}

    def table(self, figures: Sequence[Figure]) -> Array:
        """Return (n, len(figures)). A figure is NaN in a window in which nothing that it needs was visible."""
        return np.reshape([self._figure(one) for one in figures], (len(figures), len(self._bounds))).T

    def _figure(self, figure: Figure) -> Array:
        name, person, windows = figure.measure, self._person, self._windows
        match figure.statistic:
            case "duration":
                return np.asarray(self._bounds[:, 1] - self._bounds[:, 0])
            case "time_seen":
                return windows.total(person.found)
            case "time_hidden":
                return windows.total(person[f"confidence_{name}"] < HIDDEN_BELOW)
            case "x" | "y" as axis:
                return windows.mean(person[f"box_{axis}"] + person["box_width" if axis == "x" else "box_height"] / 2)
            case "time_visible":
                return self._seconds_visible(name)
            case "mean":
                return windows.mean(self._values(name))
            case "sd":
                return self._deviation(self._values(name))
            case "max":
                return self._highest(self._values(name))
            case "share":
                return windows.mean(self._presence(name))
            case "count" | "per_minute":
                return self._count(name, per_minute=figure.statistic == "per_minute")
            case "rest":
                return np.full(len(self._bounds), person.resting.get(name, np.nan))
        return self._mean_over_events(name, figure.statistic)

    def _values(self, name: str) -> Array:
        """Return a measure's series. The last one is kept, as a measure's figures are asked for one after another."""
        if self._series[0] != name:
            if name in MOVEMENTS:
                # Speech moves the lip corners as it does their action unit.
                is_counted = self._behaviour.is_counted("AU12" if name.startswith("lip") else name)
                values = np.where(is_counted, movement(self._person, name), np.nan)
            else:
                values = head_speed(self._person) if name == "head_speed" else self._behaviour.values(name)
            if name in self._classes:
                values[self._behaviour.steady_classes(self._classes[name]) < 0] = np.nan
            self._series = name, values
        return self._series[1]

    def _presence(self, name: str) -> Array:
        if output := self._classes.get(name):
            path = self._behaviour.steady_classes(output)
            return np.where(self._behaviour.is_counted(name) & (path >= 0), path == output.members.index(name), np.nan)
        return self._behaviour.presence(name)

    def _seconds_visible(self, name: str) -> Array:
        if name in self._classes:
            name = self._classes[name].members[0]
        name = EYES_SHUT if name in EYE_EVENTS else "pitch" if name in ("head", *GESTURES) else name
        if name not in self._seconds:
            self._seconds[name] = self._windows.total(~np.isnan(self._values(name)))
        return self._seconds[name]

    def _deviation(self, values: Array) -> Array:
        """Return the standard deviation in each window, with each frame counting by how long it lasts."""
        # Near its own mean, a series loses little precision when it is squared.
        known = values[~np.isnan(values)]
        centred = values - (known.mean() if len(known) else 0)
        return np.asarray(np.sqrt((self._windows.mean(centred**2) - self._windows.mean(centred) ** 2).clip(0)))

    def _highest(self, values: Array) -> Array:
        """Return the highest value of the frames that lie in each window, wholly or in part."""
        firsts = self._person.end.searchsorted(self._bounds[:, 0] + NOTHING_SEEN)
        stops = self._person.start.searchsorted(self._bounds[:, 1] - NOTHING_SEEN)
        return np.array([np.fmax.reduce(values[a:b], initial=np.nan) for a, b in zip(firsts, stops, strict=True)])

    def _count(self, name: str, *, per_minute: bool) -> Array:
        """An event counts in the window in which it begins. Where none could have been seen, the count is empty."""
        onsets = np.array([event.onset for event in self._behaviour.events_of(name)])
        count = self._windows.sum_at(onsets, np.ones(len(onsets)))
        watched = self._seconds_visible(name) * can_show(self._person, name)
        return per_second(60 * count, watched) if per_minute else np.where(watched > NOTHING_SEEN, count, np.nan)

    def _mean_over_events(self, name: str, statistic: str) -> Array:
        """Return the mean duration, onset speed or asymmetry of the events that begin in each window and have one."""
        events = self._behaviour.events_of(name)
        if statistic == "mean_duration":
            pairs = [(event.onset, event.duration) for event in events if event.complete]
        else:
            pairs = [(event.onset, getattr(event, statistic)) for event in events]
        onsets, sizes = np.reshape([pair for pair in pairs if not np.isnan(pair[1])], (-1, 2)).T
        count = self._windows.sum_at(onsets, np.ones(len(sizes)))
        return np.asarray(self._windows.sum_at(onsets, sizes) / np.where(count > 0, count, np.nan))
