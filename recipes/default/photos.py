"""Prepare the pictures that `default` learns from: fit the teacher's landmarks to each.

Each source is saved as three files in the work folder: its pixels, its landmarks, and a table with a row for each
picture. The table has the `dataset`, the `image` (the name that the label tables use), the `split` ("train", or "tune"
for thresholds and calibration), the mesh's `presence` (the logit of a face) and its `look_right` and `look_up` (where
the eyes point), and any labels that came with the picture.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from mien.datasets.layouts.fer import fer_pictures
from mien.faces.fits import Fit
from mien.geometry.patches import as_places, head_patch
from mien.media.images import read_image
from mien.media.picture import ArrayPicture, Picture
from mien.media.video import Video
from recipes.corpus import TUNE_SHARE, corpus_table, lot_of
from recipes.datasets import Folders, manifest
from recipes.default.mesh import MeshTeacher
from recipes.heads import UNITS, Heads, random_strength

FAIRFACE_PHOTOS = manifest()["fairface"].highest_number
_GRID_EVERY_CLIPS, _GRID_EVERY_FRAMES = 6, 4
_N_RENDERS, _FIRST_TRAINING_SEED = 3500, 1_000_000  # the heads of lower seeds are for scoring
_CLOSING_EYES = 0.15  # the `eye_opening` below which a frame is always kept

# A source yields each picture's row of the table, the picture, and the landmarks fitted to it.
FittedPictures = Iterator[tuple[dict, Picture, Fit]]


@dataclass(frozen=True, eq=False)
class Photos:
    """The prepared pictures of all sources."""

    table: pd.DataFrame
    pictures: list[np.ndarray]  # RGB, each of its own size
    landmarks: np.ndarray  # (n, 68, 3): x, y and depth, in pixels
    # Once `placing.placed` has added them: the head network's (n, 68) places, and its (n, 2) yaw and pitch in degrees.
    rough_landmarks: np.ndarray | None = None
    head_angles: np.ndarray | None = None

    @property
    def is_fitted(self) -> np.ndarray:
        """(n,) whether the landmarks can be trusted.

        The mesh gives most profiles a low presence, though it fits them. In FairFace's tight crops a failed fit is
        small or tilted, so any other fit there is trusted too.
        """
        across = head_patch(as_places(self.landmarks))[:, 1]
        is_plausible = (abs(across) > 0.8 * self.table.width) & (abs(np.angle(across)) < 0.45)
        return ((self.table.presence > 0) | (is_plausible & (self.table.dataset == "fairface"))).to_numpy()

    @property
    def is_older(self) -> np.ndarray:
        """(n,) whether FairFace labels the person as 50 or older."""
        return self.table.age.isin(("50-59", "60-69", "more than 70")).to_numpy()

    @classmethod
    def load(cls, work: Path, *more: str) -> "Photos":
        """Open the photos in `work`, followed by any further sources, such as "blends". The pixels stay on disk."""
        tables, pictures, landmarks = [], [], []
        for source in (*SOURCES, *more):
            pixels_file, landmarks_file, table_file = (work / name for name in file_names(source))
            tables.append(table := pd.read_csv(table_file, low_memory=False))
            pixels = np.asarray(np.memmap(pixels_file, np.uint8, "r"))
            pieces = np.split(pixels, (3 * table.height * table.width).cumsum()[:-1])
            pictures += [piece.reshape(height, -1, 3) for piece, height in zip(pieces, table.height, strict=True)]
            landmarks.append(np.load(landmarks_file))
        return cls(pd.concat(tables, ignore_index=True), pictures, np.concatenate(landmarks))


def save(source: str, work: Path, photos: Iterable[tuple[dict, np.ndarray, np.ndarray]]) -> dict:
    """Write one source from each picture's row, RGB pixels and landmarks. Return how many each data set has."""
    pixels_file, landmarks_file, table_file = (work / name for name in file_names(source))
    rows, landmarks = [], []
    with pixels_file.open("wb") as file:
        for row, picture, points in photos:
            file.write(picture.tobytes())
            rows.append({"dataset": source, **row, "height": picture.shape[0], "width": picture.shape[1]})
            landmarks.append(points.astype(np.float32))
    np.save(landmarks_file, np.array(landmarks))
    (table := pd.DataFrame(rows)).to_csv(table_file, index=False, lineterminator="\n")
    return {"pictures": table.dataset.value_counts().to_dict()}


def file_names(source: str) -> tuple[str, str, str]:
    """Return the names of a source's pixels, landmarks and table."""
    return f"photos-{source}.rgb", f"landmarks-{source}.npy", f"photos-{source}.csv"


def prepare(source: str, folders: Folders, work: Path, most: int | None = None) -> dict:
    """Save one of `SOURCES` in `work`, or only `most` pictures of each of its data sets and splits."""
    teacher = MeshTeacher(folders)
    photos = (
        ({**row, "presence": fit.presence, **teacher.eye_look()}, picture.rgb(), fit.landmarks)
        for row, picture, fit in SOURCES[source](teacher, folders, most)
    )
    return save(source, work, photos)


def _fairface(teacher: MeshTeacher, folders: Folders, most: int | None) -> FittedPictures:
    """Candid faces, with their age band."""
    fairface = manifest()["fairface"]
    ages = pd.read_csv(fairface.location(folders) / "fairface_label_train.csv", index_col="file").age
    table = pd.DataFrame({"path": fairface.training_files(folders, ".jpg")})
    table["image"] = [f"fairface/train/{path.name}" for path in table.path]
    table["split"] = np.where(table.image.map(lot_of) < TUNE_SHARE, "tune", "train")
    table["age"] = table.image.str.removeprefix("fairface/").map(ages)
    for row in table.groupby("split").head(most or len(table)).to_dict("records"):
        picture = read_image(row.pop("path"))
        yield row, picture, teacher.main_face(picture)


def _corpus(teacher: MeshTeacher, folders: Folders, most: int | None) -> FittedPictures:
    """FER+, GENKI and the London Set, without the test faces or what half of FER+'s taggers called no face."""
    table = corpus_table(folders.data).query("split != 'test' and not votes_NF >= 5").drop(columns="origin")
    fer_pixels = fer_pictures(Path(table.path[table.dataset == "ferplus"].iloc[0]))
    for row in table.groupby(["dataset", "split"]).head(most or len(table)).to_dict("records"):
        path, frame = row.pop("path"), row.pop("frame")
        picture = ArrayPicture(fer_pixels[int(frame)]) if row["dataset"] == "ferplus" else read_image(Path(path))
        yield row | {"image": f"{row['dataset']}/{row['image']}"}, picture, teacher.main_face(picture)


def _pointing(teacher: MeshTeacher, folders: Folders, most: int | None) -> FittedPictures:
    """Faces at rest, turned and tilted by known angles."""
    for path in manifest()["pointing"].training_files(folders)[:most]:
        picture, (yaw, pitch) = read_image(path), pointing_angles(path)
        row = {"image": path.name, "split": "train", "stated_yaw": yaw, "stated_pitch": pitch}
        yield row, picture, teacher.main_face(picture)


def pointing_angles(path: Path) -> tuple[int, int]:
    """Return yaw and pitch in degrees, with mien's signs, from a Pointing'04 file name such as person01100-90+0.jpg."""
    tilt, pan = map(int, re.findall(r"[-+]\d+", path.stem))
    return -pan, tilt


def _grid(teacher: MeshTeacher, folders: Folders, most: int | None) -> FittedPictures:
    """One person who speaks and blinks."""
    clips = manifest()["grid"].training_files(folders)[::_GRID_EVERY_CLIPS]
    return islice((frame for clip in clips for frame in _grid_frames(teacher, clip)), most)


def _grid_frames(teacher: MeshTeacher, clip: Path) -> FittedPictures:
    """Evenly spaced frames of a clip, and all in which the eyes are closing."""
    fit = None
    with Video(clip) as video:
        for frame in video.frames():
            picture = frame.picture
            fit = teacher.mesh(picture, fit.square) if fit and fit.presence > 0 else teacher.main_face(picture)
            if frame.number % _GRID_EVERY_FRAMES == 0 or eye_opening(fit.landmarks).mean() < _CLOSING_EYES:
                yield {"image": f"{clip.stem}/{frame.number}", "split": "train"}, picture, fit


def _renders(teacher: MeshTeacher, folders: Folders, most: int | None) -> FittedPictures:
    """Rendered heads, whose gaze is known exactly and owes nothing to their expression."""
    heads, rng = Heads(folders.data), np.random.default_rng(0)
    for number in range(most or _N_RENDERS):
        head = rng.normal(0, (20, 10)).clip(-55, 55)
        # People mostly turn their eyes back towards the camera. Here they look ahead, or anywhere, as often.
        gaze = rng.choice([0 * head, head, head + rng.uniform(-1, 1, 2) * (35, 22)], p=[0.15, 0.15, 0.7])
        gaze = head + (gaze - head).clip(-38, 38)
        strength = random_strength(rng) * (rng.random() < 0.6)
        strength[UNITS.index("AU43")] *= 0.3
        picture = ArrayPicture(heads.render_gaze(strength, _FIRST_TRAINING_SEED + number, head, gaze))
        row = {"image": f"renders/{number}", "split": "train", "true_gaze_yaw": gaze[0], "true_gaze_pitch": gaze[1]}
        yield row, picture, teacher.main_face(picture)


def eye_opening(landmarks: np.ndarray) -> np.ndarray:
    """Return the gap between each eye's lids as a share of its width: (..., 68, 3) to (..., 2).

    The width includes depth, so that turning the head does not change it.
    """
    eyes = landmarks[..., 36:48, :].reshape(*landmarks.shape[:-2], 2, 6, 3)
    gap = np.linalg.norm((eyes[..., [1, 2], :2] - eyes[..., [5, 4], :2]).mean(axis=-2), axis=-1)
    return gap / np.linalg.norm(eyes[..., 0, :] - eyes[..., 3, :], axis=-1)


SOURCES = {"fairface": _fairface, "corpus": _corpus, "pointing": _pointing, "grid": _grid, "renders": _renders}
