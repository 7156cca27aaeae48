"""How mien reads a smile that is weak on one side: python -m benchmarks.palsy DATA

No patient's face is used. Each examination is simulated from a healthy person's neutral and smiling photos, by
morphing one into the other, with the person's left side going only a part of the way.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import mien
from benchmarks.locality import laid_together
from mien.media.video_writer import write_video
from recipes.corpus import scored_london_people

RATE = 30
VOLUNTEER = "002"  # the first of the people, whom docs/guide/palsy.md shows
# The share of its full movement that the left side makes at each visit.
VISITS = {"visit1": 0.0, "visit2": 0.5, "visit3": 1.0}
# How far the smile has come at each of these seconds: 3 s at rest, and then three smiles.
_SECONDS = (0, 3, 3.5, 5, 5.5, 7, 7.5, 9, 9.5, 11, 11.5, 13, 13.5, 15)
_SMILE = (0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0)
MEASURES = [
    "AU12_asymmetry",
    "AU12_intensity_max",
    "lip_corner_movement_right_max",
    "lip_corner_movement_left_max",
]


class Smile:
    """One person of the London Set, whose smile can be drawn at any stage, and weaker on their left."""

    def __init__(self, data: Path, person: str) -> None:
        photos = pd.read_csv(data / "london/labels.csv", dtype=str).set_index(["subject", "expression"]).path[person]
        paths = (data / "london" / photos[name] for name in ("neutral", "smiling"))
        self._rest, self._smile, landmarks = laid_together(mien.Analyzer(), *paths)
        greys = [cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY) for photo in (self._rest, self._smile)]
        self._flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(*greys, None)
        self._pixels = np.dstack(np.indices(greys[0].shape, np.float32)[::-1])
        mouth_width = np.linalg.norm(landmarks[54] - landmarks[48])
        self._is_left = ((self._pixels[..., :1] - landmarks[33, 0]) / (0.6 * mouth_width) + 0.5).clip(0, 1)

    def picture(self, stage: float, left: float) -> np.ndarray:
        """Return RGB pixels, with the right side `stage` of the way to the smile, and the left `left` times that."""
        way = (stage * (1 - (1 - left) * self._is_left)).astype(np.float32)
        rest, smile = (
            cv2.remap(photo, self._pixels + share * self._flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for photo, share in ((self._rest, -way), (self._smile, 1 - way))
        )
        return np.rint(rest * (1 - way) + smile * way).astype(np.uint8)

    def record_visits(self, folder: Path) -> None:
        """Write a video of 15 s into `folder` for each of the `VISITS`."""
        stages = np.interp(np.arange(_SECONDS[-1] * RATE) / RATE, _SECONDS, _SMILE).round(3)
        for visit, left in VISITS.items():
            pictures = {stage: self.picture(stage, left) for stage in set(stages)}
            frames = ((number / RATE, pictures[stage]) for number, stage in enumerate(stages))
            write_video(frames, folder / f"{visit}.mp4", rate=RATE, threads=1)


def examine(smile: Smile) -> pd.DataFrame:
    """Return the summary of a person's three visits, with one row for each."""
    with tempfile.TemporaryDirectory() as folder:
        smile.record_visits(Path(folder))
        table = mien.analyze(folder, landmarks=True, jobs=1, progress=False)
    return mien.summarize(table, measures=MEASURES).assign(left=VISITS.values())


def main(data: Path) -> None:
    people = scored_london_people(data)
    visits = pd.concat([examine(Smile(data, person)) for person in people], keys=people, names=["person"])
    visits["movement_ratio"] = visits.lip_corner_movement_left_max / visits.lip_corner_movement_right_max
    for measure in "AU12_asymmetry", "movement_ratio":
        values = visits.reset_index().pivot(index="person", columns="left", values=measure)
        print(f"\n{measure}, by the share of its movement that the left side makes")
        print(values.describe(percentiles=[0.05, 0.5, 0.95]).round(2))
        in_order = (values.diff(axis=1).iloc[:, 1:] > 0).all(axis=1)
        print(f"The three visits are in the right order for {in_order.sum()} of {len(values.dropna())} with all three")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
