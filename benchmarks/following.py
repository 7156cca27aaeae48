"""Landmarks, steadiness and pose: python -m benchmarks.following DATA LARGE

LARGE holds `lfpw/data/lfpw/testset` and `pointing/HPE/Prima_Dataset`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import mien
from mien.media.images import read_image
from mien.media.picture import ArrayPicture, Frame
from mien.results.schema import PRESENT_FROM
from recipes.corpus import scored_london_people
from recipes.default.photos import pointing_angles

SCORED_PEOPLE = range(7, 11)
_NOISE, _NOISY_FRAMES = 4, 20


def lfpw(analyzer: mien.Analyzer, large: Path) -> str:
    """The 51 inner points' mean error, over the distance between the outer eye corners."""
    errors = []
    for path in sorted((large / "lfpw/data/lfpw/testset").glob("*.png")):
        true = np.loadtxt(path.with_suffix(".pts"), skiprows=3, max_rows=68) - 1
        apart = np.linalg.norm(analyzer(path).landmarks - true, axis=2)[:, 17:].mean(axis=1)
        errors.append(apart.min(initial=np.inf) / np.linalg.norm(true[45] - true[36]))
    found = np.array(errors)[np.less(errors, 0.5)]
    return f"LFPW error {found.mean():.2%}, on {len(found)} found of {len(errors)}"


def jitter(analyzer: mien.Analyzer, data: Path) -> str:
    """How far those points move between frames of one photo under fresh noise."""
    rng, moves = np.random.default_rng(0), []
    for person in scored_london_people(data)[:10]:
        pixels = read_image(data / f"london/images/{person}_03.jpg").rgb()[::2, ::2]
        noisy = (
            (pixels + rng.normal(0, _NOISE, pixels.shape)).clip(0, 255).astype(np.uint8) for _ in range(_NOISY_FRAMES)
        )
        results = analyzer.follow(Frame(n, n / 30, ArrayPicture(frame)) for n, frame in enumerate(noisy))
        points = np.array([result.faces.landmarks[0] for result in results])[3:]
        moves.append(
            np.linalg.norm(np.diff(points[:, 17:], axis=0), axis=2).mean()
            / np.linalg.norm(points[0, 45] - points[0, 36])
        )
    return f"jitter {np.mean(moves):.2%}"


def pointing(large: Path) -> None:
    folder = large / "pointing/HPE/Prima_Dataset"
    paths = [path for person in SCORED_PEOPLE for path in sorted(folder.glob(f"Person{person:02}/*.jpg"))]
    read, (yaw, pitch) = mien.analyze(paths, largest=True), pd.DataFrame(map(pointing_angles, paths)).T.to_numpy()
    level, has_no_unit = (
        abs(pitch) <= 30,
        read.face.notna() & ~(read.filter(regex=r"^AU\d\d$") >= PRESENT_FROM).any(axis=1),
    )
    for name, is_right, rows in (
        ("yaw within 10 degrees, up to 60", abs(read.yaw - yaw) <= 10, level & (abs(yaw) <= 60)),
        ("profiles read past 60", read.yaw * np.sign(yaw) > 60, level & (abs(yaw) == 90)),
        ("tilted by 30 degrees, with no AU", has_no_unit, (abs(pitch) == 30) & (abs(yaw) <= 30)),
        ("found", read.face.notna(), level),
    ):
        print(f"Pointing'04, {name}: {is_right[rows].mean():.1%} of {rows.sum()}")


if __name__ == "__main__":
    data, large = map(Path, sys.argv[1:])
    print(f"{lfpw(mien.Analyzer(), large)}; {jitter(mien.Analyzer(), data)}")
    pointing(large)
