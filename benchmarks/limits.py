"""At what face size and frame rate the readings still hold: python -m benchmarks.limits CLIPS

CLIPS are those of `benchmarks/people.py`. No labels are needed: each copy is compared with its own original.
"""

import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pandas as pd

import mien
from mien.media.video import Video
from mien.media.video_writer import write_video
from mien.results import schema
from mien.series import frame_rates

SIZES = (16, 24, 32, 40, 48, 64)  # pixels of the box's longer side
RATES = (3, 5, 6, 8, 10, 12, 15)
KINDS = ("blink", "wink", "speech", "nod", "shake")
_EVERY_CLIPS, _SECONDS = 3, 5


def smaller_copy(clip: Path, table: pd.DataFrame, size: int, path: Path) -> Path:
    """Write the face and as much again around it, shrunk and compressed, in a picture of a usual size."""
    side = table[["box_width", "box_height"]].max(axis=1).median()
    centre = (table.box_x + table.box_width / 2).median(), (table.box_y + table.box_height / 2).median()

    def shrunk(pixels: np.ndarray) -> np.ndarray:
        around = cv2.getRectSubPix(pixels, (int(3 * side),) * 2, tuple(map(float, centre)))
        small = cv2.resize(around, (3 * size,) * 2, interpolation=cv2.INTER_AREA)
        return np.pad(small, ((0, 192 - 3 * size), (0, 192 - 3 * size), (0, 0)), mode="edge")

    with Video(clip) as video:
        frames = ((frame.time, shrunk(frame.picture.rgb())) for frame in video.frames(0, _SECONDS))
        write_video(frames, path, rate=video.rate)
    return path


def agreement(original: pd.DataFrame, copy: pd.DataFrame) -> Counter:
    """Count, for AUs frame by frame and for each kind of event: those of the original, of the copy, and of both."""
    units = original.filter(regex=r"^AU[0-3]\d$").columns
    one, other = (table.set_index("frame")[units].reindex(copy.frame) >= 0.5 for table in (original, copy))
    counts = Counter({("AUs", "original"): one.sum().sum(), ("AUs", "copy"): other.sum().sum()})
    counts["AUs", "both"] = (one & other).sum().sum()
    events = [mien.find_events(table) for table in (original, copy)]
    for kind in KINDS:
        first, second = (found[found.kind == kind] for found in events)
        if kind == "speech":  # by its time, as bouts split and join
            ticks = np.arange(0, original.time.max(), 0.04)[:, None]
            first, second = (
                ((one.onset.to_numpy() <= ticks) & (ticks < one.offset.to_numpy())).any(axis=1)
                for one in (first, second)
            )
            found = first.sum(), second.sum(), (first & second).sum()
        else:
            overlaps = (first.onset.to_numpy()[:, None] < second.offset.to_numpy()) & (
                second.onset.to_numpy() < first.offset.to_numpy()[:, None]
            )
            found = len(first), len(second), min(overlaps.any(axis=0).sum(), overlaps.any(axis=1).sum())
        counts.update(dict(zip([(kind, "original"), (kind, "copy"), (kind, "both")], found, strict=True)))
    return counts


def report(title: str, counts: dict[int, Counter]) -> None:
    def cell(own: Counter, kind: str) -> str:
        return f"{own[kind, 'both']}/{own[kind, 'original']} +{own[kind, 'copy'] - own[kind, 'both']}"

    print(f"{title}: kept/in the original, +added")
    print(
        pd.DataFrame(
            {at: {kind: cell(own, kind) for kind in ("AUs", *KINDS)} for at, own in counts.items()}
        ).to_string()
    )


def main(clips: Path) -> None:
    by_size, by_rate = {size: Counter() for size in SIZES}, {rate: Counter() for rate in RATES}
    options = {"baseline": None, "largest": True, "jobs": 1, "progress": False}
    with tempfile.TemporaryDirectory() as folder:
        for number, clip in enumerate(sorted(clips.glob("*.mp4"))):
            table = mien.analyze(clip, **options)
            for rate in RATES:
                by_rate[rate] += agreement(table, table.loc[np.floor(table.time * rate + 1e-3).drop_duplicates().index])
            for size in SIZES if number % _EVERY_CLIPS == 0 else ():
                start = table[table.time < _SECONDS]
                copy = smaller_copy(clip, start, size, Path(folder, "copy.mp4"))
                by_size[size] += agreement(start, mien.analyze(copy, **options))
    report("Pixels", by_size)
    report("Frames a second", by_rate)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # The limits are lifted, to see what lies beyond them.
    with patch.object(schema, "MIN_FACE_PIXELS", 0), patch.dict(frame_rates.LOWEST_RATES, dict.fromkeys(KINDS, 0)):
        main(Path(sys.argv[1]))
