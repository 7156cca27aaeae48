"""Every picture that `default` learns from, in grey, with the teacher's landmarks.

`photos.csv` has a row for each: its `dataset`, `image` (the name that labels tables use), `split` ("train", or "tune"
for thresholds and calibration), the mesh's `presence`, and whatever labels came with it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from mien.datasets.layouts.fer import fer_pictures
from mien.faces.fits import Fit
from mien.geometry.patches import as_places, head_patch
from mien.media.images import read_image
from mien.media.picture import ArrayPicture, Picture
from mien.media.video import Video
from recipes.corpus import TUNE_SHARE, load_corpus, lot_of
from recipes.default.mesh import MeshTeacher

FAIRFACE_PHOTOS = 35_000
POINTING_PEOPLE = range(1, 7)
# Clips whose name starts with "s" are kept for scoring.
GRID_CLIPS, GRID_EVERY_FRAMES = "[blp]*.mpg", 4
_GRID_EVERY_CLIPS = 6
_GRID_TICKS_A_FRAME = 1000

Found = Iterator[tuple[dict, Picture, Fit]]


@dataclass(frozen=True, eq=False)
class Photos:
    table: pd.DataFrame
    pictures: list[np.ndarray]  # grey
    landmarks: np.ndarray  # (n, 68, 3)

    @property
    def is_fitted(self) -> np.ndarray:
        """The mesh doubts most profiles, but fits them. In FairFace's crops, a failed fit is small or turned."""
        across = head_patch(as_places(self.landmarks))[:, 1]
        is_plausible = (abs(across) > 0.8 * self.table.width) & (abs(np.angle(across)) < 0.45)
        return ((self.table.presence > 0) | (is_plausible & (self.table.dataset == "fairface"))).to_numpy()

    @classmethod
    def load(cls, work: Path, *more: str) -> "Photos":
        tables, pictures, landmarks = [], [], []
        for name in (*SOURCES, *more):
            tables.append(table := pd.read_csv(work / f"photos-{name}.csv", low_memory=False))
            pixels = np.asarray(np.load(work / f"photos-{name}.npy", mmap_mode="r"))
            pieces = np.split(pixels, (table.height * table.width).cumsum()[:-1])
            pictures += [piece.reshape(height, -1) for piece, height in zip(pieces, table.height, strict=True)]
            landmarks.append(np.load(work / f"landmarks-{name}.npy"))
        return cls(pd.concat(tables, ignore_index=True), pictures, np.concatenate(landmarks))


def gather(name: str, data: Path, large: Path, work: Path) -> None:
    rows, pixels, landmarks = [], [], []
    for row, picture, fit in SOURCES[name](MeshTeacher(data), data, large):
        pixels.append(cv2.cvtColor(picture.rgb(), cv2.COLOR_RGB2GRAY).ravel())
        rows.append(
            {"dataset": name, **row, "height": picture.height, "width": picture.width, "presence": fit.presence}
        )
        landmarks.append(fit.landmarks)
    np.save(work / f"photos-{name}.npy", np.concatenate(pixels))
    np.save(work / f"landmarks-{name}.npy", np.array(landmarks, np.float32))
    pd.DataFrame(rows).to_csv(work / f"photos-{name}.csv", index=False)


def _fairface(teacher: MeshTeacher, data: Path, large: Path) -> Found:
    for number in range(1, FAIRFACE_PHOTOS + 1):
        picture, image = read_image(large / f"fairface/fair_face/train/{number}.jpg"), f"fairface/train/{number}.jpg"
        split = "tune" if lot_of(image) < TUNE_SHARE else "train"
        yield {"image": image, "split": split}, picture, teacher.main_face(picture)


def _corpus(teacher: MeshTeacher, data: Path, large: Path) -> Found:
    """FER+, GENKI and the London Set, with the split that the forest's recipe uses."""
    table = load_corpus(data).table.query("split != 'test' and not votes_NF >= 5")
    small = fer_pictures(data / "ferplus/fer2013.csv.bz2")
    for row in table.to_dict("records"):
        is_fer = row["dataset"] == "ferplus"
        picture = ArrayPicture(small[int(row["frame"])]) if is_fer else read_image(Path(row["path"]))
        yield row | {"image": f"{row['dataset']}/{row['image']}"}, picture, teacher.main_face(picture)


def _pointing(teacher: MeshTeacher, data: Path, large: Path) -> Found:
    for person in POINTING_PEOPLE:
        for path in sorted((large / f"pointing/HPE/Prima_Dataset/Person{person:02}").glob("*.jpg")):
            picture, (yaw, pitch) = read_image(path), pointing_angles(path)
            row = {"image": path.name, "split": "train", "stated_yaw": yaw, "stated_pitch": pitch}
            yield row, picture, teacher.main_face(picture)


def pointing_angles(path: Path) -> tuple[int, int]:
    """Yaw and pitch with mien's signs, from a name that ends in the tilt and the pan."""
    tilt, pan = map(int, re.findall(r"[-+]\d+", path.stem))
    return -pan, tilt


def _grid(teacher: MeshTeacher, data: Path, large: Path) -> Found:
    """Some frames of each clip, and all in which the eyes are closing."""
    for path in islice(sorted((large / "grid/data/s1").glob(GRID_CLIPS)), 0, None, _GRID_EVERY_CLIPS):
        words = [
            line.split() for line in (large / f"grid/data/alignments/s1/{path.stem}.align").read_text().splitlines()
        ]
        spoken = [(int(start), int(end)) for start, end, word in words if word not in ("sil", "sp")]
        fit = None
        with Video(path) as video:
            for frame in video.frames():
                picture = frame.picture
                fit = teacher.mesh(picture, fit.square) if fit and fit.presence > 0 else teacher.main_face(picture)
                if frame.number % GRID_EVERY_FRAMES == 0 or eye_opening(fit.landmarks).mean() < 0.15:
                    speaks = any(start <= frame.number * _GRID_TICKS_A_FRAME < end for start, end in spoken)
                    yield {"image": f"{path.stem}/{frame.number}", "split": "train", "speaks": speaks}, picture, fit


def eye_opening(landmarks: np.ndarray) -> np.ndarray:
    """(..., 68, 3) to (..., 2): the gap between the lids over the eye's width, in depth too so that yaw spares it."""
    eyes = landmarks[..., 36:48, :].reshape(*landmarks.shape[:-2], 2, 6, 3)
    gap = np.linalg.norm((eyes[..., [1, 2], :2] - eyes[..., [5, 4], :2]).mean(axis=-2), axis=-1)
    return gap / np.linalg.norm(eyes[..., 0, :] - eyes[..., 3, :], axis=-1)


SOURCES = {"fairface": _fairface, "corpus": _corpus, "pointing": _pointing, "grid": _grid}


def older_people(table: pd.DataFrame, large: Path) -> np.ndarray:
    """Those of 50 or more, by FairFace's labels."""
    ages = pd.read_csv(large / "fairface/fairface_label_train.csv", index_col="file").age
    return table.image.str.removeprefix("fairface/").map(ages).isin(("50-59", "60-69", "more than 70")).to_numpy()
