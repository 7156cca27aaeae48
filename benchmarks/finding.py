"""The faces that are found, missed and imagined: python -m benchmarks.finding DATA LARGE [--tuning]

It uses only what release 0.2.0 also has, so that `PYTHONPATH` can point it at that release for a comparison. The
search's limits are set with `--tuning`, which takes training faces in place of the ones that are scored on.
"""

import argparse
import math
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
import skimage.data

import mien
from mien.arrays import Array
from mien.geometry.mesh import MEAN_SHAPE
from mien.media.images import read_image
from mien.media.picture import ArrayPicture, Frame
from mien.occlusion.covers import Occluder, paint

SMALL, LARGE = (640, 360), (1920, 1080)
_SCENERY = ("brick", "chelsea", "coffee", "coins", "grass", "gravel", "hubble_deep_field", "page", "rocket", "text")
_FACE_SHARE_OF_CROP = 0.8  # how wide a FairFace face is, in its picture
_RATE = 25
# Where the landmarks lie in a frontal FairFace picture.
_TYPICAL_LANDMARKS = 1.86 * MEAN_SHAPE - 7


class Case(NamedTuple):
    """A picture and the place, x + iy, of the face that should be found in it. Scenery has none."""

    kind: str
    pixels: Array
    centre: complex | None = None
    width: float = 0
    race: str | None = None
    roll: float = 0  # degrees, anticlockwise


class Cases:
    """Makes `count` seeded pictures of each kind."""

    def __init__(self, data: Path, large: Path, count: int, *, tuning: bool) -> None:
        self._data, self._large, self._count, self._tuning = data, large, count, tuning
        self._rng = np.random.default_rng(int(tuning))
        self._races = pd.read_csv(large / "fairface/fairface_label_train.csv", index_col="file").race
        self._numbers = iter(range(1, 35001) if tuning else range(35001, 40001))
        self._london = sorted((data / "london/images").glob("*.jpg"))

    def photos(self) -> Iterator[Case]:
        masks = Occluder.named("mask", self._data / "occluders/masktheface")
        for _ in range(self._count):
            yield self._scenery()
            yield self._pasted("24 to 40 pixels wide", SMALL, self._rng.uniform(24, 40))
            yield self._pasted("40 to 200 pixels wide", SMALL, math.exp(self._rng.uniform(*np.log([40, 200]))))
            yield self._pasted("24 to 40, beside a large face", SMALL, self._rng.uniform(24, 40), has_host=True)
            yield self._pasted("faint, beside a large face", SMALL, self._rng.uniform(24, 60), True, contrast=0.35)
            grey = self._pasted("in grey", SMALL, self._rng.uniform(24, 80))
            yield grey._replace(pixels=cv2.cvtColor(grey.pixels, cv2.COLOR_RGB2GRAY))
            yield self._pasted("48 to 80, in 1080p", LARGE, self._rng.uniform(48, 80))
            yield self._pasted("any roll", SMALL, self._rng.uniform(40, 160), roll=self._rng.uniform(-180, 180))
            yield self._pasted("in a mask", SMALL, self._rng.uniform(30, 160), mask=masks)
            face, race = self._face()
            yield Case("filling the picture", face, 112 + 112j, 224 * _FACE_SHARE_OF_CROP, race)
        yield from self._profiles()

    def entries(self) -> Iterator[tuple[str, Array, Case]]:
        """Yield a kind, a picture, and the same picture after someone has come in."""
        for _ in range(self._count // 10):
            for has_host in (False, True):
                for low, high in ((24, 40), (40, 80), (80, 200)):
                    before = self._backdrop(SMALL, has_host)
                    kind = f"{low} to {high} pixels wide, {'joining someone' if has_host else 'alone'}"
                    yield kind, before, self._pasted(kind, SMALL, self._rng.uniform(low, high), has_host, onto=before)

    def _face(self) -> tuple[Array, str]:
        name = f"train/{next(self._numbers)}.jpg"
        return read_image(self._large / "fairface/fair_face" / name).rgb(), self._races[name]

    def _scenery(self) -> Case:
        return Case("no face", self._backdrop(SMALL, has_host=False))

    def _backdrop(self, size: tuple[int, int], has_host: bool) -> Array:
        """Return a piece of one of scikit-image's scenes, with a portrait at its left if `has_host`."""
        scene = ArrayPicture(getattr(skimage.data, self._rng.choice(_SCENERY))()).rgb()
        zoom = size[0] / scene.shape[1] * self._rng.uniform(0.7, 2)
        matrix = cv2.getRotationMatrix2D(self._rng.uniform(0, 300, 2), self._rng.uniform(-180, 180), zoom)
        pixels = cv2.warpAffine(scene, matrix, size, borderMode=cv2.BORDER_WRAP)
        if has_host:
            portrait = read_image(self._london[self._rng.integers(len(self._london))]).rgb()
            pixels[:, : size[1]] = cv2.resize(portrait, (size[1], size[1]), interpolation=cv2.INTER_AREA)
        return pixels

    def _pasted(
        self,
        kind: str,
        size: tuple[int, int],
        width: float,
        has_host: bool = False,
        *,
        roll: float = 0,
        contrast: float = 1,
        mask: Occluder | None = None,
        onto: Array | None = None,
    ) -> Case:
        """Paste a FairFace face of this width into a backdrop, with soft edges."""
        backdrop, (face, race) = self._backdrop(size, has_host) if onto is None else onto, self._face()
        if mask:
            face = paint(face, mask.cover(_TYPICAL_LANDMARKS, self._rng))
        face = cv2.convertScaleAbs(face, alpha=contrast, beta=(1 - contrast) * face.mean())
        side = round(width / _FACE_SHARE_OF_CROP)
        x = self._rng.uniform(min(size[1] * has_host + side / 2, size[0] - side / 2), size[0] - side / 2)
        y = self._rng.uniform(side / 2, size[1] - side / 2)
        ramp = (np.minimum(np.arange(side) + 1, side - np.arange(side)) / (0.1 * side)).clip(max=1)
        cut_out = np.dstack([cv2.resize(face, (side, side), interpolation=cv2.INTER_AREA), np.outer(ramp, ramp)])
        matrix = cv2.getRotationMatrix2D((side / 2, side / 2), roll, 1)
        matrix[:, 2] += x - side / 2, y - side / 2
        layer = cv2.warpAffine(cut_out.astype(np.float32), matrix, size)
        opacity = np.ascontiguousarray(layer[..., 3])
        pixels = cv2.blendLinear(cv2.convertScaleAbs(layer[..., :3]), backdrop, opacity, 1 - opacity)
        return Case(kind, pixels, complex(x, y), width, race, roll)

    def _profiles(self) -> Iterator[Case]:
        """Yield Pointing'04's heads that are turned by 75 degrees or more, and tilted by 30 at most."""
        for person in range(1, 7) if self._tuning else range(7, 11):
            for path in sorted((self._large / f"pointing/HPE/Prima_Dataset/Person{person:02}").glob("*.jpg")):
                tilt, pan = map(int, re.findall(r"[-+]\d+", path.stem))
                if abs(pan) >= 75 and abs(tilt) <= 30:
                    yield Case("in profile", read_image(path).rgb(), 192 + 144j, 384)


def is_found(case: Case, boxes: Array) -> bool:
    """Say whether one of the (n, 4) boxes is on the case's face."""
    centres = (boxes[:, :2] + boxes[:, 2:] / 2) @ [1, 1j]
    return case.centre is not None and bool((abs(centres - case.centre) < 0.5 * case.width).any())


def photos(analyzer: mien.Analyzer, cases: Cases) -> None:
    """Print the misses, the false faces and the CPU time for each kind of photo, and the misses by race."""
    rows = []
    for case in cases.photos():
        began = time.process_time()
        faces = analyzer(case.pixels)
        spent, boxes = time.process_time() - began, faces.boxes
        # A face that is fitted the wrong way up counts as missed. A small face has no pose, so its landmarks tell.
        down = (faces.landmarks[:, 8] - faces.landmarks[:, 27]) @ [1, 1j]
        found = is_found(case, boxes[(down * np.exp(1j * math.radians(case.roll))).imag > 0])
        # A FairFace picture may show someone else too, so only faces well away from it are false.
        centres = (boxes[:, :2] + boxes[:, 2:] / 2) @ [1, 1j]
        others = len(boxes) if case.centre is None else (abs(centres - case.centre) > case.width).sum()
        false = max(others - ("beside" in case.kind), 0)
        rows.append((case.kind, case.race, case.centre is not None and not found, false, 1000 * spent))
    table = pd.DataFrame(rows, columns=["kind", "race", "missed", "false", "ms"])
    counts = {"photos": ("missed", "size"), "missed": ("missed", "sum")}
    print(table.groupby("kind", sort=False).agg(**counts, false=("false", "sum"), ms=("ms", "median")).round(1))
    print(table.groupby("race").agg(**counts, share=("missed", "mean")).round(3))


def entries(analyzer: mien.Analyzer, cases: Cases) -> None:
    """Print how many seconds pass until someone who appears in a video is found, giving up after five."""
    rows, rng = [], np.random.default_rng(0)
    for kind, before, case in cases.entries():
        start = int(rng.integers(1, 5 * _RATE))
        pictures = [ArrayPicture(before)] * start + [ArrayPicture(case.pixels)] * 5 * _RATE
        results = analyzer.follow(Frame(number, number / _RATE, picture) for number, picture in enumerate(pictures))
        times = (one.time for one in results if one.frame >= start and is_found(case, one.faces.boxes))
        rows.append((kind, next(times, math.nan) - start / _RATE))
    waits = pd.DataFrame(rows, columns=["kind", "seconds"]).groupby("kind", sort=False).seconds
    print(waits.agg(entries="size", found="count", mean="mean", longest="max").round(2))


def real_photos(analyzer: mien.Analyzer, data: Path, large: Path) -> None:
    """Print the faces that are found in LFPW's photos, which have one labelled face each, and in a gallery of 49."""
    n_labelled = n_faces = 0
    paths = sorted((large / "lfpw/data/lfpw/testset").glob("*.png"))
    for path in paths:
        true = np.loadtxt(path.with_suffix(".pts"), skiprows=3, max_rows=68) @ [1, 1j]
        boxes = analyzer(path).boxes
        n_labelled += is_found(Case("", true, true.mean(), np.ptp(true.real)), boxes)
        n_faces += len(boxes)
    print(f"LFPW: {n_labelled} of {len(paths)} labelled faces, and {n_faces - n_labelled} others")
    print(f"gallery: {len(analyzer(data / 'cases/gallery_of_49.png'))} of 49")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("large", metavar="LARGE", type=Path)
    parser.add_argument("--count", type=int, default=400, help="photos of each kind, up to 500")
    parser.add_argument("--tuning", action="store_true", help="take training faces, and leave LFPW out")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    analyzer, cases = mien.Analyzer(), Cases(given.data, given.large, given.count, tuning=given.tuning)
    photos(analyzer, cases)
    entries(analyzer, cases)
    if not given.tuning:
        real_photos(analyzer, given.data, given.large)


if __name__ == "__main__":
    main()
