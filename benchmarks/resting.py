"""Whether a moment reads the same whatever else its recording holds: python -m benchmarks.resting CLIPS

CLIPS are those of `benchmarks/people.py`. Recordings are put together from each person's own frames. Every frame of the
clip is then scored against the rest of each recording, and compared with its score against a recording of rest alone.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import mien
from mien.rest.baseline import Baseline
from mien.rest.shifting import Shifter
from recipes.rest import FITTED_UNITS

WITHIN = 0.3  # of intensity
_FRAMES_A_SECOND, _FRAMES_AT_REST = 10, 7


def largest_changes(shifter: Shifter, values: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return, for each kind of recording, the most that each unit's intensity changes in any frame of one person."""
    places = shifter.schema.places
    intensities = [places[f"{unit}_intensity"] for unit in FITTED_UNITS]
    activity = np.nansum(values[:, [places[f"{unit.name}_intensity"] for unit in shifter.units]] ** 2, axis=1)
    calmest = np.convolve(activity, np.ones(_FRAMES_AT_REST), "valid").argmin()
    rest, active = values[calmest : calmest + _FRAMES_AT_REST], values[activity.argsort()[-len(values) // 5 :]]

    def scored_after(*parts: tuple[np.ndarray, int]) -> np.ndarray:
        rows = np.vstack([rng.choice(frames, seconds * _FRAMES_A_SECOND) for frames, seconds in parts])
        baseline = Baseline(shifter, "auto")
        baseline.observe(np.arange(len(rows)) / _FRAMES_A_SECOND, np.zeros(len(rows)), rows)
        return baseline.apply(np.zeros(len(values)), np.zeros(len(values)), values)[:, intensities]

    recordings = {
        "3 s of rest, 27 s of their most active frames": ((rest, 3), (active, 27)),
        "30 s of rest in an hour of those": ((rest, 30), (active, 3570)),
        "3 s of rest, 27 s of any of their frames": ((rest, 3), (values, 27)),
        "30 s of rest in an hour of any": ((rest, 30), (values, 3570)),
    }
    alone = scored_after((rest, 30))
    return {name: np.nan_to_num(abs(scored_after(*parts) - alone)).max(axis=0) for name, parts in recordings.items()}


def main(clips: Path) -> None:
    shifter, rng, changes = Shifter(mien.Analyzer().schema), np.random.default_rng(0), []
    for clip in sorted(clips.glob("*.mp4")):
        table = mien.analyze(clip, baseline=None, largest=True, progress=False)
        changes.append(
            largest_changes(shifter, table[list(shifter.schema.columns)].dropna(subset="yaw").to_numpy(), rng)
        )
    shares = {name: np.mean([one[name] <= WITHIN for one in changes], axis=0) for name in changes[0]}
    print(f"The share of people whose every frame is within {WITHIN}:")
    print(pd.DataFrame(shares, FITTED_UNITS).T.assign(mean=lambda table: table.mean(axis=1)).round(2).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
