"""Blinks, winks and closures, from each eye's opening against the person's own."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from mien.arrays import Array
from mien.facs import SIDES
from mien.results.schema import EYE_OPENING, EYES_SHUT, PRESENT_FROM
from mien.series.event import Event, asymmetry, event_over, onset_speed, summit
from mien.series.recordings import Person, runs
from mien.series.signals import TICK_SECONDS, seconds_of

EYE_EVENTS = ("blink", "wink", "closure")
LID_UNITS = ("AU06", "AU07")
# Seconds rather than frames: phones lower their frame rate in dim light. A blink is timed from when the lids start to
# fall until they are up again, and a closure by how long they stay shut.
MAX_BLINK_SECONDS, MIN_CLOSURE_SECONDS = 0.8, 0.5
# The skin around the eyes moves for this long before and after a lid does.
_SETTLING_SECONDS = 0.1
# Beyond this yaw the far eye is too foreshortened for its opening to be compared with the near one's.
_FAR_EYE_DEGREES = 40

# An eye's usual opening is this quantile of its own. It is taken to be no less than the second figure, which is
# narrower than open eyes are, for someone whose eyes are shut throughout.
USUAL_QUANTILE, NARROWEST_USUAL = 0.75, 0.12
# Shares of the usual opening: an eye is shut up to the first, and open from the second.
SHUT_SHARE, OPEN_SHARE = 0.4, 0.55
# The lids' level is their opening with every dip as short as a blink filled in, so it sinks with a look down.
# These are the shares of that level which are lost: throughout a blink, by its deeper eye at the bottom, and by
# both on average.
DIP_DEPTH, BLINK_DEPTH, BLINK_MEAN_DEPTH = 0.3, 0.55, 0.4
# One eye is shut alone if it has lost this much more than the other. One lid may lag in a blink, but a wink is held.
WINK_LEAD, MIN_WINK_SECONDS, MAX_WINK_SECONDS = 0.4, 0.2, 2.0

# Without eye opening: how far AU43 must rise, and fall again, in the time that a lid takes to move.
BLINK_RISE, _LID_SECONDS, _MIN_UNIT_WINK_SECONDS = 0.3, 0.3, 0.14


def has_eye_opening(person: Person) -> bool:
    return all(output.name in person.schema.by_name for output in EYE_OPENING)


class Lids:
    """One person's eyes over time, each as a share of its usual opening."""

    def __init__(self, person: Person) -> None:
        self._person = person
        self._opening = np.array([_share_of_usual(_opening_of(person, side)) for side in SIDES])  # (2, n)
        self._confidence = np.fmax.reduce([person.confidence(output) for output in EYE_OPENING])
        self._lost = (1 - self._opening).clip(0, 1)

    def events(self) -> Iterator[Event]:
        """Yield the winks, closures and blinks."""
        person, opening, most_lost = self._person, self._opening, np.fmax(*self._lost)
        depth = np.array([_depth_of_dips(person, one) for one in opening])
        is_taken = np.zeros(len(person.rows), bool)
        for eye, start, stop in self._one_eyed_closings():
            kind = "wink" if seconds_of(person, start, stop) <= MAX_WINK_SECONDS else "closure"
            yield self._event(kind, start, stop, self._lost, most_lost, is_held=kind != "wink")._replace(
                side=SIDES[eye]
            )
            if kind == "wink":
                is_taken[start:stop] = True
            else:  # the other eye goes on blinking, and this one says nothing of how
                depth[eye, start:stop] = np.nan
        # Lids are as low in a look down as in a loose closure. The model tells those apart.
        is_lowered = person.seen(EYES_SHUT) < PRESENT_FROM
        for start, stop in runs(np.fmax(*opening) <= SHUT_SHARE):
            is_long = seconds_of(person, start, stop) > MIN_CLOSURE_SECONDS + 2 * TICK_SECONDS
            if is_long and is_lowered[start:stop].mean() < 0.5:
                is_taken[start:stop] = True
                yield self._event("closure", start, stop, self._lost, most_lost)
        yield from self._blinks(depth, is_taken)

    def lopsided(self) -> Iterator[tuple[int, int]]:
        """Yield the start and stop of each brief stretch in which one eye closes far more than the other."""
        lead = np.abs(self._lost[0] - self._lost[1])
        for start, stop in runs(lead >= WINK_LEAD / 2):
            if lead[start:stop].max() >= WINK_LEAD and seconds_of(self._person, start, stop) <= MAX_WINK_SECONDS:
                yield start, stop

    def _one_eyed_closings(self) -> Iterator[tuple[int, int, int]]:
        """Yield the eye, start and stop whenever one eye is shut alone. A blink of the other does not end that."""
        person, wider = self._person, np.fmax(*self._opening)
        for eye, opening in enumerate(self._opening):
            is_shut = opening <= SHUT_SHARE
            is_alone = is_shut & (wider >= OPEN_SHARE) & (wider - opening >= WINK_LEAD)
            spans: list[list[int]] = []
            for start, stop in runs(is_alone):
                if seconds_of(person, start, stop) < MIN_WINK_SECONDS:
                    continue
                last = spans[-1][1] if spans else 0
                if spans and is_shut[last:start].all() and seconds_of(person, last, start) <= MAX_BLINK_SECONDS:
                    spans[-1][1] = stop
                else:
                    spans.append([start, stop])
            yield from ((eye, start, stop) for start, stop in spans)

    def _blinks(self, depth: Array, is_taken: Array) -> Iterator[Event]:
        deeper = np.fmax(*depth)
        for start, stop in runs(deeper >= DIP_DEPTH):
            is_brief = seconds_of(self._person, start, stop) <= MAX_BLINK_SECONDS and not is_taken[start:stop].any()
            bottom = start + summit(deeper[start:stop])
            is_deep = deeper[bottom] >= BLINK_DEPTH and np.nanmean(depth[:, bottom]) >= BLINK_MEAN_DEPTH
            # One that touches a gap may have been of any length.
            if is_brief and is_deep and (blink := self._event("blink", start, stop, depth, deeper)).complete:
                yield blink

    def _event(self, kind: str, start: int, stop: int, lost: Array, most: Array, *, is_held: bool = False) -> Event:
        """`lost` is (2, n), the share of its opening that each eye has lost, and `most` is the greater of the two.

        The sides are compared at their deepest or, for an eye that `is_held` shut through the other's blinks, at their
        medians.
        """
        deepest = (np.median if is_held else np.max)(lost[:, start:stop], axis=1)
        lead = float(deepest[1] - deepest[0])
        side = None if math.isnan(lead) else "both" if abs(lead) < WINK_LEAD else SIDES[lead > 0]
        found = event_over(kind, EYES_SHUT, self._person, start, stop, most, self._confidence)
        speed = onset_speed(self._person, most, start, stop)
        return found._replace(side=side, onset_speed=speed, asymmetry=asymmetry(deepest[:1], deepest[1:]))


def without_closing_lids(person: Person, closings: Iterable[tuple[int, int]], units: Collection[str]) -> Person:
    """Return the person with these units carried across these slots, at the lower of the values on either side.

    A lid that closes wrinkles the skin around it as AU06 and AU07 do. It must neither make nor end their events.
    """
    is_closing = np.zeros(len(person.rows), bool)
    for start, stop in closings:
        edges = [person.start[start] - _SETTLING_SECONDS, person.end[stop - 1] + _SETTLING_SECONDS - TICK_SECONDS]
        is_closing[slice(*np.searchsorted(person.start, edges))] = True
    starts, stops = np.array(runs(is_closing), int).reshape(-1, 2).T

    def carried_across(name: str, rows: Array) -> Array:
        values = person[name]
        padded = np.pad(values, 1, constant_values=np.nan)
        lower = np.repeat(np.fmin(padded[starts], padded[stops + 1]), stops - starts)
        values[is_closing] = np.where(np.isnan(values[is_closing] + lower), values[is_closing], lower)
        return np.asarray(values[person.found])

    outputs = [output for output in person.schema.of_kind("action") if output.name in units]
    columns = {name: partial(carried_across, name) for output in outputs for name in output.scores}
    return replace(person, columns={**person.columns, **columns}) if len(starts) else person


def eye_events_from_unit(person: Person, closings: Iterable[Event]) -> Iterator[Event]:
    """For a table that has no eye opening: AU43's events, sorted into kinds."""
    closed = person.seen(EYES_SHUT)
    for event in closings:
        low, first, stop, high = np.searchsorted(
            person.start, [event.onset - _LID_SECONDS, event.onset, event.offset, event.offset + _LID_SECONDS]
        )
        sides = closed[max(min(low, first - 1), 0) : first], closed[stop : max(high, stop + 1)]
        # Narrowed eyes hover about the threshold; the eyes of a blink are open before it and after it.
        is_between_open_eyes = all((side <= event.peak - BLINK_RISE).any() for side in sides)
        if event.side in SIDES and event.duration >= _MIN_UNIT_WINK_SECONDS:
            yield event._replace(kind="wink")
        elif event.duration > MIN_CLOSURE_SECONDS + TICK_SECONDS:
            yield event._replace(kind="closure")
        elif event.complete and is_between_open_eyes:
            yield event._replace(kind="blink")


def _opening_of(person: Person, side: str) -> Array:
    opening = person.seen(f"eye_opening_{side}")
    opening[person.is_turned_away(side, _FAR_EYE_DEGREES)] = np.nan
    return opening


def _share_of_usual(opening: Array) -> Array:
    known = opening[~np.isnan(opening)]
    return opening / max(float(np.quantile(known, USUAL_QUANTILE)) if len(known) else 0, NARROWEST_USUAL)


def _depth_of_dips(person: Person, opening: Array) -> Array:
    """The share of the lids' level that is lost. Lids that are down already make no blink."""
    from scipy.ndimage import grey_closing

    frames = round(MAX_BLINK_SECONDS / max(person.frame_seconds, TICK_SECONDS)) | 1
    level = grey_closing(np.nan_to_num(opening), size=max(frames, 3), mode="nearest")
    # Eyes that are opened wide and come back to their usual opening have not blinked.
    return np.asarray((level >= SHUT_SHARE) * (1 - opening / level.clip(SHUT_SHARE, 1)).clip(0, 1))
