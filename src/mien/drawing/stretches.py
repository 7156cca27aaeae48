"""Where to shade a timeline."""

import numpy as np

from mien.arrays import Array


def stretches(times: Array, flagged: Array) -> Array:
    """The (n_runs, 2) starts and ends of the runs of flagged rows. A row lasts until the next one."""
    last_step = times[-1] - times[-2] if len(times) > 1 else 0
    edges = np.append(times, times[-1:] + last_step)
    return edges[np.flatnonzero(np.diff(flagged, prepend=False, append=False)).reshape(-1, 2)]
