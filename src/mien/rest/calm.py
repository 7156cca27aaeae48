"""A person's automatic rest: their scores in the frames in which their whole face does least.

One set of frames serves every score. Each score's own lowest frames would not do, since actions push other scores below
their rest: a smile lowers AU17, and so a video of jokes would lower the bar for a pout.
"""

from dataclasses import dataclass

import numpy as np

from mien.arrays import Array
from mien.rest.scales import intensity_at

# Frames are sampled by time, so that the frame rate does not matter. A long recording's samples are thinned out.
_SAMPLES_A_SECOND, _MOST_SAMPLES = 10, 8192
# The search starts from the calmest second, or the calmest 10 s of each hour. In a very short clip, it is this share.
_SEED_SECONDS, _SEED_SHARE, _MOST_SEED_SHARE = 1.0, 10 / 3600, 0.2
# Calm frames are within this much intensity of their own median. A wider band lets slight actions pass for rest.
_BAND = 0.75
_MOST_STEPS = 20
# Calm frames still hold faint actions, so a score's rest is taken from a little below their middle.
_QUANTILE = 0.25


@dataclass
class Samples:
    """Every `stride`-th of the samples that were offered. The stride doubles whenever there would be too many."""

    recordings: list[list[Array]]  # the pieces of each; a row is a time, and then the levels
    n_offered: int = 0
    stride: int = 1  # the same for all recordings, so that each counts by its length

    def count(self, n_more: int) -> None:
        """Note that this many more samples were offered, and thin out those that are kept if need be."""
        self.n_offered += n_more
        while self.n_offered > self.stride * _MOST_SAMPLES:
            self.recordings, self.stride = [[rows[::2].copy()] for rows in self.joined()], 2 * self.stride

    def joined(self) -> list[Array]:
        """Return the samples of each recording as one array."""
        self.recordings = [[np.concatenate(pieces)] for pieces in self.recordings]
        return [rows for (rows,) in self.recordings]


class CalmFrames:
    """Collects one person's levels, as `Shifter.levels` gives them. Memory does not grow with the recording.

    The first `n_units` levels are those of action units, which say how calm a frame is. The result does not depend on
    the pieces in which the frames come.
    """

    def __init__(self, n_units: int) -> None:
        self._n_units = n_units
        self._last_slot = -np.inf
        self.samples = Samples([[]])

    def add(self, times: Array, levels: Array) -> None:
        """Take the person's next frames: (n,) rising seconds, and (n, m) levels."""
        samples, offered = self.samples, sampled_frames(times, self._last_slot)
        self._last_slot = _slots(times)[-1]
        if len(kept := offered[-samples.n_offered % samples.stride :: samples.stride]):
            samples.recordings[0].append(np.column_stack([times[kept], levels[kept]]))
        samples.count(len(offered))

    def rest(self) -> Array:
        """Return the (m,) resting levels so far, with NaN for a score that was never seen."""
        return _resting_levels(self.samples.joined(), self._n_units)


class PooledCalmFrames:
    """Collects one person's frames from several recordings, as if those were one long recording.

    The result does not depend on their order, and memory does not grow with their length.
    """

    def __init__(self, n_units: int) -> None:
        self._n_units = n_units
        self._samples = Samples([])

    def add(self, calm: CalmFrames) -> None:
        """Take the frames of one more recording."""
        self._samples.count(calm.samples.n_offered)
        (rows,) = calm.samples.joined()
        self._samples.recordings.append([rows[:: self._samples.stride // calm.samples.stride].copy()])

    def rest(self) -> Array:
        """Return the (m,) resting levels, with NaN for a score that was never seen."""
        return _resting_levels(self._samples.joined(), self._n_units)


def sampled_frames(times: Array, last_slot: float = -np.inf) -> Array:
    """Return the positions of the frames that `CalmFrames` looks at: the first of each slot after `last_slot`."""
    return np.flatnonzero(np.diff(_slots(times), prepend=last_slot) != 0)


def _slots(times: Array) -> Array:
    return np.asarray(np.floor(times * _SAMPLES_A_SECOND + 1e-3))


def _resting_levels(recordings: list[Array], n_units: int) -> Array:
    """Return the resting levels, given each recording's samples as rows of a time and then the levels."""
    levels = np.concatenate(recordings)[:, 1:]
    steps = np.concatenate([np.diff(samples[:, 0]) for samples in recordings])
    seconds_a_sample = float(np.median(steps)) if len(steps) else 0.0
    activity, is_seen = _activity(levels[:, :n_units]), ~np.isnan(levels)
    rest = np.full(levels.shape[1], np.nan)
    # Scores that were seen in the same frames, as those of one part are, share one search.
    by_frames: dict[bytes, list[int]] = {}
    for number in np.flatnonzero(is_seen.any(axis=0)).tolist():
        by_frames.setdefault(is_seen[:, number].tobytes(), []).append(number)
    for numbers in by_frames.values():
        rows = np.flatnonzero(is_seen[:, numbers[0]])
        calm = rows[_is_calm(activity[rows], len(rows) * seconds_a_sample)]
        rest[numbers] = np.quantile(levels[calm][:, numbers], _QUANTILE, axis=0)
    return rest


def _activity(unit_levels: Array) -> Array:
    """Return how much the face does in each frame: the root of the sum of its squared intensities."""
    intensities = intensity_at(unit_levels)
    is_hidden = np.isnan(intensities)
    # A hidden unit is taken to do what it usually does, or a hand over a smile would make the calmest frames of all.
    for unit in np.flatnonzero(is_hidden.any(axis=0) & ~is_hidden.all(axis=0)):
        intensities[is_hidden[:, unit], unit] = np.median(intensities[~is_hidden[:, unit], unit])
    return np.asarray(np.sqrt(np.nansum(np.square(intensities), axis=1)))


def _is_calm(activity: Array, seconds: float) -> Array:
    """Return which frames belong to the lowest cluster of activity.

    The search climbs from the calmest frames to that cluster's middle. It ends at the same place whether rest fills a
    hundredth of the recording or all of it, as no fixed percentile would.
    """
    share = max(_SEED_SECONDS / max(seconds, _SEED_SECONDS), _SEED_SHARE)
    ranked = np.sort(activity)
    middle = ranked[int(min(share, _MOST_SEED_SHARE) * (len(ranked) - 1))]
    for _ in range(_MOST_STEPS):
        count = int(np.searchsorted(ranked, middle + _BAND, "right"))
        middle = ranked[(count - 1) // 2]
    return np.asarray(activity <= middle + _BAND)
