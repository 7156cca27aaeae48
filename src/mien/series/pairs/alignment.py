"""Putting two recordings of one room on one clock, by how their loudness rises and falls together."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import fft

from mien.arrays import Array
from mien.errors import DataError
from mien.series.recordings import Recording

# Both tracks are resampled to this step, which is the precision of an offset.
STEP_SECONDS = 0.01
# A match is measured in standard errors of chance. It must be this many above the best that chance gives among so many
# offsets. No offset that is further away than these seconds may reach this share of it, as one does in a beat. These
# were set on the sound of 41 real talking clips and of GRID, with echo and noise added.
LEAST_MARGIN, _OWN_PEAK_SECONDS, MOST_RIVAL_SHARE = 2.0, 0.5, 0.7
# The shared time is checked in up to so many parts, each at least so long. A part supports the match from this value.
_MOST_PARTS, _PART_SECONDS, _LEAST_SUPPORT = 8, 8.0, 2.0
# A part is quiet if its loudness changes by less than this share of what it does in the parts that match.
_LIVELY_SHARE = 0.7
# Two cameras' clocks differ in speed by far less than this share.
_MOST_DRIFT = 0.002
# A frame's loudness is measured over this long. What lies further than these decibels below the peaks is background.
_WINDOW_SECONDS, _RANGE_DECIBELS = 0.04, 30.0
# Changes count up to these decibels, so that many small ones outweigh a few bangs.
_MOST_CHANGE = 3.0


class Placement(NamedTuple):
    """Where a recording lies on another clock."""

    start: float = 0.0  # the second on that clock at which the recording's time is 0
    speed: float = 1.0  # the seconds on that clock for each of its own

    def on_clock(self, times: Array | float) -> Array:
        return np.asarray(self.start + self.speed * times)

    def in_recording(self, times: Array) -> Array:
        return np.asarray((times - self.start) / self.speed)

    def within(self, outer: Placement) -> Placement:
        """Return the placement on a third clock, on which this one's clock lies at `outer`."""
        return Placement(float(outer.on_clock(self.start)), outer.speed * self.speed)


class _Match(NamedTuple):
    shift: int  # the steps by which the second track starts after the first
    is_strong: bool
    is_unique: bool


def place_by_sound(recording: Recording, reference: Recording) -> Placement:
    """Return where a recording lies on the reference's clock, to a frame, or raise a `DataError` that says why not."""
    frame = max(_frame_seconds(reference), _frame_seconds(recording))
    ours, theirs = _changes(reference, frame), _changes(recording, frame)
    whole = _best_match(ours, theirs, frame)
    if not whole.is_strong:
        raise DataError(f"its sound does not match that of {reference.source}, or they share too little of it")
    if not whole.is_unique:
        raise DataError(f"its sound matches that of {reference.source} at several offsets, as a steady beat does")
    first, stop = max(-whole.shift, 0), min(len(theirs), len(ours) - whole.shift)
    n_parts = int(np.clip((stop - first) * STEP_SECONDS // _PART_SECONDS, 1, _MOST_PARTS))
    parts = list(pairwise(np.linspace(first, stop, n_parts + 1).astype(int).tolist()))

    # Each part is also sought on its own, which shows a cut, or a clock that runs faster than the other.
    matches = [(begin, end, _best_match(ours, theirs[begin:end], frame)) for begin, end in parts]
    found = [((begin + end) / 2, one.shift - begin) for begin, end, one in matches if one.is_strong and one.is_unique]
    middles, shifts = np.reshape(found, (-1, 2)).T
    drift, shift = 0.0, float(whole.shift)
    if len(found) >= 3 and np.ptp(shifts) * STEP_SECONDS > min(frame, _WINDOW_SECONDS):
        drift, shift = np.polyfit(middles, shifts, 1)
    if abs(drift) > _MOST_DRIFT or (np.abs(shift + drift * middles - shifts) * STEP_SECONDS > 0.75 * frame).any():
        raise DataError(f"its sound slips against that of {reference.source}, as when one of them was cut or paused")

    # Two sessions may share a jingle or recorded instructions, and nothing else.
    placed = np.interp(shift + (1 + drift) * np.arange(len(theirs)), np.arange(len(ours)), ours, left=0, right=0)
    if not _matches_throughout([(placed[begin:end], theirs[begin:end]) for begin, end in parts], frame):
        raise DataError(f"only a part of its sound matches that of {reference.source}")
    speed = float(1 + drift)
    return Placement(float(reference.start + shift * STEP_SECONDS - speed * recording.start), speed)


def has_sound(recording: Recording) -> bool:
    """Return whether a recording's table holds a loudness that ever changes."""
    loudness = recording.loudness
    return loudness is not None and len(np.unique(loudness[~np.isnan(loudness)])) > 1


def _frame_seconds(recording: Recording) -> float:
    return float(np.median(np.diff(recording.edges)))


def _changes(recording: Recording, frame: float) -> Array:
    """Return the quick changes of loudness at each step from the recording's start, with 0 where they are unknown.

    Slow changes are taken out, since any two conversations have those in common somewhere.
    """
    assert recording.loudness is not None
    audible = np.maximum(recording.loudness, np.nanquantile(recording.loudness, 0.99) - _RANGE_DECIBELS)
    even = np.interp(np.arange(recording.start, recording.end, STEP_SECONDS), recording.edges[:-1], audible)
    reach = round(2 * max(frame, _WINDOW_SECONDS) / STEP_SECONDS)
    window = np.hanning(2 * reach + 3)
    slow = np.convolve(np.pad(even, reach + 1, mode="edge"), window / window.sum(), "valid")
    return np.asarray(np.nan_to_num(even - slow).clip(-_MOST_CHANGE, _MOST_CHANGE))


def _best_match(ours: Array, theirs: Array, frame: float) -> _Match:
    size = fft.next_fast_len(len(ours) + len(theirs), real=True)
    shifts = np.arange(1 - len(theirs), len(ours))
    products, squares = (
        fft.irfft(fft.rfft(ours**power, size) * fft.rfft(theirs**power, size).conj(), size)[shifts] for power in (1, 2)
    )
    matches = _in_standard_errors(products, squares, frame)
    distances = np.abs(shifts - shifts[matches.argmax()]) * STEP_SECONDS
    best, rival = matches.max(), matches[distances > max(_OWN_PEAK_SECONDS, 2 * frame)].max(initial=0)
    # In standard errors a peak is flat on top, so its exact place is taken from the plain sums.
    shift = shifts[np.where(distances <= max(frame, _WINDOW_SECONDS), products, -np.inf).argmax()]
    by_chance = np.sqrt(2 * np.log1p(len(shifts) * STEP_SECONDS / max(frame, _WINDOW_SECONDS)))
    return _Match(int(shift), bool(best >= by_chance + LEAST_MARGIN), bool(rival <= MOST_RIVAL_SHARE * best))


def _in_standard_errors(products: Array, squares: Array, frame: float) -> Array:
    """Divide sums of products by their own spread, so that one bang in each of two tracks makes no strong match."""
    steps_in_a_sample = max(frame, _WINDOW_SECONDS) / STEP_SECONDS
    return np.asarray(products / np.sqrt(steps_in_a_sample * (squares.clip(0) + 1)))


def _matches_throughout(parts: list[tuple[Array, Array]], frame: float) -> bool:
    """Return whether over twice as many aligned parts agree as disagree. Quiet parts count for neither."""
    agrees = np.array([_in_standard_errors(a @ b, a**2 @ b**2, frame) >= _LEAST_SUPPORT for a, b in parts])
    if not agrees.any():
        return False
    spreads = np.array([(ours.std(), theirs.std()) for ours, theirs in parts])
    is_lively = (spreads >= _LIVELY_SHARE * spreads[agrees].mean(axis=0)).all(axis=1)
    return bool(agrees.sum() > 2 * (is_lively & ~agrees).sum())
