"""Which recordings each row of the trials is for."""

from __future__ import annotations

import pandas as pd

from mien.series.study import Study
from mien.series.trials import Trial, Trials, read_trials


def trials_of(study: Study, trials: Trials, *, needs_end: bool = True) -> tuple[list[Trial], pd.DataFrame]:
    """Return the trials of a study's recordings, and the user's own columns with a row for each."""
    return read_trials(trials, needs_end=needs_end)
