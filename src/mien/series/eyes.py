"""Blinks, winks and closures, from each eye's opening against the person's own."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np

from mien.arrays import Array
from mien.facs import SIDES
from mien.results.schema import EYE_OPENING, EYES_SHUT, PRESENT_FROM
from mien.series.event import Event, asymmetry, event_over, summit
from mien.series.recordings import Person, runs
from mien.series.signals import TICK_SECONDS, seconds_of

EYE_EVENTS = ("blink", "wink", "closure")
# Seconds rather than frames: phones lower their frame rate in dim light.
MAX_BLINK_SECONDS = 0.5

# An eye's usual opening is this quantile of its own. It is taken to be no less than the second figure, which is
# narrower than open eyes are, for someone whose eyes are shut throughout.
USUAL_QUANTILE, NARROWEST_USUAL = 0.75, 0.12
# Shares of the usual opening: an eye is shut up to the first, and open from the second.
SHUT_SHARE, OPEN_SHARE = 0.4, 0.55
# The lids' level is their opening with every dip shorter than this filled in, so it sinks with a look down.
LEVEL_SECONDS = 0.8
# Shares of that level which are lost: throughout a blink, by its deeper eye at the bottom, and by both on average.
DIP_DEPTH, BLINK_DEPTH, BLINK_MEAN_DEPTH = 0.3, 0.55, 0.4
# One eye is shut alone if it has lost this much more than the other. One lid may lag in a blink, but a wink is held.
WINK_LEAD, MIN_WINK_SECONDS = 0.4, 0.2

# Without eye opening: how far AU43 must rise, and fall again, in the time that a lid takes to move.
BLINK_RISE, _LID_SECONDS, _MIN_UNIT_WINK_SECONDS = 0.3, 0.3, 0.14


def has_eye_opening(person: Person) -> bool:
    return all(output.name in person.schema.by_name for output in EYE_OPENING)


def eye_events(person: Person) -> Iterator[Event]:
    opening = np.array([_share_of_usual(person.seen(output.name)) for output in EYE_OPENING])  # (2, n)
    confidence = np.fmax.reduce([person.confidence(output) for output in EYE_OPENING])
    shut = (1 - opening).clip(0, 1)

    def event(kind: str, start: int, stop: int, lost: Array, most: Array) -> Event:
        """`lost` is the share of its opening that each eye has lost, and `most` that of the more closed one."""
        deepest = lost[:, start:stop].max(axis=1)
        lead = float(deepest[1] - deepest[0])
        side = None if math.isnan(lead) else "both" if abs(lead) < WINK_LEAD else SIDES[lead > 0]
        found = event_over(kind, EYES_SHUT, person, start, stop, most, confidence)
        return found._replace(side=side, asymmetry=asymmetry(deepest[:1], deepest[1:]))

    most_shut, wider = np.fmax(*shut), np.fmax(*opening)
    is_taken = np.zeros(len(wider), bool)
    for eye in range(2):
        is_alone = (opening[eye] <= SHUT_SHARE) & (wider >= OPEN_SHARE) & (wider - opening[eye] >= WINK_LEAD)
        for start, stop in runs(is_alone):
            if seconds_of(person, start, stop) >= MIN_WINK_SECONDS:
                is_taken[start:stop] = True
                yield event("wink", start, stop, shut, most_shut)._replace(side=SIDES[eye])
    # Lids are as low in a look down as in a loose closure. The model tells those apart.
    is_lowered = person.seen(EYES_SHUT) < PRESENT_FROM
    for start, stop in runs(wider <= SHUT_SHARE):
        if (
            seconds_of(person, start, stop) > MAX_BLINK_SECONDS + 2 * TICK_SECONDS
            and is_lowered[start:stop].mean() < 0.5
        ):
            is_taken[start:stop] = True
            yield event("closure", start, stop, shut, most_shut)
    depth = np.array([_depth_of_dips(person, one) for one in opening])
    deeper = np.fmax(*depth)
    for start, stop in runs(deeper >= DIP_DEPTH):
        own = slice(start, stop)
        is_brief = seconds_of(person, start, stop) <= LEVEL_SECONDS and not is_taken[own].any()
        bottom = start + summit(deeper[own])
        is_deep = deeper[bottom] >= BLINK_DEPTH and np.nanmean(depth[:, bottom]) >= BLINK_MEAN_DEPTH
        # One that touches a gap may have been of any length.
        if is_brief and is_deep and (blink := event("blink", start, stop, depth, deeper)).complete:
            yield blink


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
        elif event.duration > MAX_BLINK_SECONDS + TICK_SECONDS:
            yield event._replace(kind="closure")
        elif event.complete and is_between_open_eyes:
            yield event._replace(kind="blink")


def _share_of_usual(opening: Array) -> Array:
    known = opening[~np.isnan(opening)]
    return opening / max(float(np.quantile(known, USUAL_QUANTILE)) if len(known) else 0, NARROWEST_USUAL)


def _depth_of_dips(person: Person, opening: Array) -> Array:
    """The share of the lids' level that is lost. Lids that are down already make no blink."""
    from scipy.ndimage import grey_closing

    frames = round(LEVEL_SECONDS / max(person.frame_seconds, TICK_SECONDS)) | 1
    level = grey_closing(np.nan_to_num(opening), size=max(frames, 3), mode="nearest")
    # Eyes that are opened wide and come back to their usual opening have not blinked.
    return np.asarray((level >= SHUT_SHARE) * (1 - opening / level.clip(SHUT_SHARE, 1)).clip(0, 1))
