"""The faces that `large` learns from, in colour, with the landmarks by which they are cut."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

import mien
from mien.datasets import read_labels
from mien.datasets.layouts.fer import fer_pictures
from mien.geometry.patches import as_places
from mien.media.images import read_image
from mien.media.video import Video
from recipes.corpus import TUNE_SHARE, lot_of, read_split
from recipes.datasets import Folders, manifest
from recipes.labels import all_passes

DATASETS = ("fairface", "ferplus", "london", "pointing", "grid")
FILES = TABLE, PIXELS, LANDMARKS = "faces.csv", "faces.rgb", "landmarks.npy"
_GRID_EVERY_CLIPS, _GRID_EVERY_FRAMES = 12, 6
# Of the space between the landmarks, how much is kept on each side of a face that does not fill its picture.
_MARGIN = 0.35

Found = Iterator[tuple[dict, np.ndarray]]


@dataclass(frozen=True, eq=False)
class TrainingFaces:
    table: pd.DataFrame  # `dataset`, `image`, `split` ("train" or "tune"), `yaw`, and London's `expression_whole`
    pictures: list[np.ndarray]  # RGB
    landmarks: np.ndarray  # (n, 68) places

    @classmethod
    def load(cls, work: Path) -> "TrainingFaces":
        table = pd.read_csv(work / TABLE, low_memory=False)
        pixels = np.asarray(np.memmap(work / PIXELS, np.uint8, "r"))
        pieces = np.split(pixels, (3 * table.height * table.width).cumsum()[:-1])
        pictures = [piece.reshape(height, -1, 3) for piece, height in zip(pieces, table.height, strict=True)]
        return cls(table, pictures, as_places(np.load(work / LANDMARKS)))


def prepare(folders: Folders, work: Path, most: int | None = None) -> None:
    """Find each face with `default`, as it will be found in use, and save it. `most` limits each data set."""
    analyzers = {cropped: mien.Analyzer(cropped=cropped, keep_hidden=True) for cropped in (False, True)}
    rows, landmarks = [], []
    with (work / PIXELS).open("wb") as file:
        for dataset, read in zip(DATASETS, (_fairface, _ferplus, _london, _pointing, _grid), strict=True):
            for row, picture in islice(read(folders), most):
                if len(faces := analyzers[dataset in ("fairface", "ferplus")](picture)):
                    kept, points = _around_the_face(picture, faces.landmarks[0])
                    file.write(kept.tobytes())
                    shape = {"height": kept.shape[0], "width": kept.shape[1], "yaw": faces["yaw"][0]}
                    rows.append({"dataset": dataset, **row, **shape})
                    landmarks.append(points)
    np.save(work / LANDMARKS, np.array(landmarks, np.float32))
    pd.DataFrame(rows).to_csv(work / TABLE, index=False)


def _around_the_face(picture: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the part of the picture that training can reach, and the landmarks within it."""
    margin = _MARGIN * np.ptp(points, axis=0).max()
    left, top = (points.min(axis=0) - margin).clip(0).astype(int)
    right, bottom = (points.max(axis=0) + margin).astype(int)
    return picture[top:bottom, left:right], points - (left, top)


def _fairface(folders: Folders) -> Found:
    labelled = set(_labelled_halves())
    for path in manifest()["fairface"].training_files(folders, ".jpg"):
        if (image := f"fairface/train/{path.name}") in labelled:
            yield {"image": image, "split": "tune" if lot_of(image) < TUNE_SHARE else "train"}, read_image(path).rgb()


def _ferplus(folders: Folders) -> Found:
    folder = manifest()["ferplus"].location(folders)
    pictures = fer_pictures(folder / "fer2013.csv.bz2")
    faces = read_labels(folder).merge(_training_split("ferplus"), on="image")
    for face in faces[("ferplus/" + faces.image).isin(_labelled_halves())].itertuples():
        yield {"image": f"ferplus/{face.image}", "split": "train"}, np.dstack([pictures[int(face.frame)]] * 3)


def _london(folders: Folders) -> Found:
    """Sharp faces, at rest and smiling."""
    folder = manifest()["london"].location(folders)
    photos = pd.read_csv(folder / "labels.csv", dtype=str).replace({"expression": {"smiling": "happiness"}})
    for photo in photos[photos.path.isin(_training_split("london").image)].itertuples():
        row = {"image": photo.path, "split": "train", "expression_whole": photo.expression}
        yield row, read_image(folder / photo.path).rgb()


def _pointing(folders: Folders) -> Found:
    """Resting faces that are turned and tilted."""
    for path in manifest()["pointing"].training_files(folders, ".jpg"):
        yield {"image": path.name, "split": "train"}, read_image(path).rgb()


def _grid(folders: Folders) -> Found:
    """Speech, which is no smile."""
    for path in manifest()["grid"].training_files(folders, ".mpg")[::_GRID_EVERY_CLIPS]:
        with Video(path) as video:
            for frame in islice(video.frames(), 0, None, _GRID_EVERY_FRAMES):
                yield {"image": f"{path.stem}/{frame.number}", "split": "train"}, frame.picture.rgb()


def _labelled_halves() -> pd.Series:
    return all_passes().query("upper_usable == 1 or lower_usable == 1").path


def _training_split(dataset: str) -> pd.DataFrame:
    split = read_split()
    return split.loc[(split.dataset == dataset) & (split.split == "train"), ["image"]]
