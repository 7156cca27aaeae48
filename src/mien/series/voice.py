"""What the loudness of the sound track says about one person's speech. It cannot say who makes the sound."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mien.arrays import Array
from mien.results.schema import LOUDNESS
from mien.series.recordings import Person, runs
from mien.series.signals import gaussian, seconds_of

# The threshold, the pause, the fringe and the reach were tuned on 40 clips of GRID's first speaker, whose names start
# with b, l or p.

# A voice is heard from this share of the way up from the background to its own peak, and no further below that peak
# than these decibels.
THRESHOLD_SHARE, RANGE_DECIBELS = 0.55, 25.0
# A shorter silence lies within a word or between two, and a shorter sound alone is a click of the lips.
PAUSE_SECONDS, SHORTEST_SECONDS = 0.3, 0.1
# Words begin and end with consonants that are too soft to be told from the background.
FRINGE_SECONDS = 0.08
# A voice must rise this far above the background, or else the track is silence, noise or loud music there.
LEAST_CONTRAST_DECIBELS = 10.0
# The background is measured this far around a stretch of speech.
_BACKGROUND_SECONDS = 3.0
# An end of the lips' speech moves outwards to that of the voice only if it is this near. If the sound goes on for
# longer, it may be somebody else's.
REACH_SECONDS = 0.8
# Syllables are what is left of a series between these two Gaussian windows.
_SYLLABLE_SECONDS = 0.03, 0.15
# The sound may be this much earlier or later than the lips.
_SLIP_SECONDS = 0.12


class Voice:
    """The sound track during one person's slots, beside the (n,) `opening` of their lips."""

    def __init__(self, person: Person, opening: Array) -> None:
        self._person, self._opening, self.loudness = person, opening, person[LOUDNESS.name]

    def heard(self, start: int, stop: int) -> list[tuple[int, int]] | None:
        """Return the stretches of sound that go with a movement of the lips in these slots.

        None means that the sound track cannot tell, because it is missing there or nothing stands out of it.
        """
        if np.isnan(own := self.loudness[start:stop]).mean() > 0.5:
            return None
        first, last = self._around(start, stop, _BACKGROUND_SECONDS)
        peak, background = _quantile(own, 0.9), _quantile(self.loudness[first:last], 0.1)
        if peak - background < LEAST_CONTRAST_DECIBELS:
            return None
        threshold = max(background + THRESHOLD_SHARE * (peak - background), peak - RANGE_DECIBELS)
        earliest, latest = self._around(start, stop, REACH_SECONDS)
        return [
            (begin if begin >= earliest else start, end if end <= latest else stop)
            for begin, end in self._sounds(first, self.loudness[first:last] > threshold)
            if begin < stop and end > start
        ]

    def agreement(self, during: Array) -> float:
        """Return the correlation of the lips' opening with the loudness, syllable by syllable, in the slots `during`.

        It is the highest within a small slip of the sound. Real speakers reach about 0.1 to 0.6.
        """
        known = during & ~np.isnan(self._opening + self.loudness)
        if not known.any():
            return 0.0
        # How deep a silence is says nothing about the lips.
        audible = np.maximum(self.loudness, _quantile(self.loudness[known], 0.9) - RANGE_DECIBELS)
        lips, sound = (np.where(known, values, 0) for values in (self._syllables_of_lips, self._syllables(audible)))
        reach = round(_SLIP_SECONDS * self._person.frames_a_second)
        products = np.correlate(np.pad(sound, reach), lips)
        return float(products.max() / max(np.linalg.norm(lips) * np.linalg.norm(sound), 1e-9))

    @cached_property
    def _syllables_of_lips(self) -> Array:
        return self._syllables(self._opening)

    def _syllables(self, values: Array) -> Array:
        quick, slow = (gaussian(self._person, values, seconds) for seconds in _SYLLABLE_SECONDS)
        return np.asarray(quick - slow)

    def _around(self, start: int, stop: int, seconds: float) -> tuple[int, int]:
        times = self._person.start
        first, last = times.searchsorted([times[start] - seconds, self._person.end[stop - 1] + seconds])
        return int(first), int(last)

    def _sounds(self, first: int, is_loud: Array) -> Iterator[tuple[int, int]]:
        """Yield the slots of each sound, through its short pauses. `is_loud` begins at the slot `first`."""
        joined: list[tuple[int, int]] = []
        for begin, end in ((first + begin, first + end) for begin, end in runs(is_loud)):
            if joined and seconds_of(self._person, joined[-1][1], begin) < PAUSE_SECONDS:
                begin = joined.pop()[0]
            joined.append((begin, end))
        fringe = round(FRINGE_SECONDS * self._person.frames_a_second)
        for begin, end in joined:
            if seconds_of(self._person, begin, end) >= SHORTEST_SECONDS:
                yield max(begin - fringe, 0), min(end + fringe, len(self.loudness))


def _quantile(values: Array, share: float) -> float:
    """Return a quantile of the values that are not NaN. NumPy's own takes ten times as long on so few."""
    known = np.sort(values[~np.isnan(values)])
    return float(known[round(share * (len(known) - 1))])
