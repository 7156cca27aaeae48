"""A small made-up study, for someone who has no recordings yet.

Every video is the public-domain portrait that comes with Matplotlib, warped to smile after each joke. The people of
one group smile more than those of the other, and one participant puts on a mask, so each step has something to show.
"""

import csv
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from mien.arrays import Array
from mien.files import writing
from mien.media.video_writer import write_video
from mien.outputs import spare_name
from mien.overlays.portrait import portrait, with_a_mask
from mien.pipeline.analyzer import Analyzer

_NAME, _ABOUT = "mien sample study", "about this sample.txt"
_RATE, _SECONDS, _SCALE = 15, 14, 0.5
_TRIALS = ((2, 4.5, "joke"), (5, 7.5, "news"), (8, 10.5, "joke"), (11, 13.5, "news"))
# Each participant's group, and how far they smile at a joke, from 0 to 1.
_PEOPLE = {
    "P01": ("control", 1.0),
    "P02": ("control", 0.85),
    "P03": ("control", 0.92),
    "P04": ("control", 0.78),
    "P05": ("patient", 0.55),
    "P06": ("patient", 0.68),
    "P07": ("patient", 0.48),
    "P08": ("patient", 0.6),
}
_MASKED, _MASKED_FROM = "P08", 7.6
_LIP_CORNERS = [48, 54]
_DESCRIPTION = """This study is made up, to try mien on. Its results mean nothing.

Every video is one portrait of Grace Hopper (US Navy photo, public domain), warped to smile after each joke.
You may delete this folder. The app makes it again when you ask for the sample.
"""


def sample_study() -> Path:
    """Return the sample's folder, among the user's documents. It is made the first time, and later left as it is."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    parent = next((place for place in (home / "Documents", home) if os.access(place, os.W_OK)), None)
    folder = (parent or Path(tempfile.mkdtemp(prefix="mien-"))) / _NAME
    if is_sample(folder) and any(folder.glob("*.mp4")):
        return folder
    folder = spare_name(folder, "new") if folder.exists() else folder
    # It is moved into place when it is whole, so a killed app leaves no half of a sample.
    with writing(folder), tempfile.TemporaryDirectory(prefix=".mien-", dir=folder.parent) as scratch:
        write_sample(Path(scratch, _NAME))
        Path(scratch, _NAME).rename(folder)
    return folder


def is_sample(folder: Path) -> bool:
    return (folder / _ABOUT).exists()


def write_sample(folder: Path) -> None:
    """Write the videos, the study table and the trials into a new folder."""
    folder.mkdir()
    face = cv2.resize(portrait(), None, fx=_SCALE, fy=_SCALE, interpolation=cv2.INTER_AREA)
    landmarks = Analyzer()(face).landmarks[0]
    for seed, (name, (_, strength)) in enumerate(_PEOPLE.items()):
        frames = _frames(face, landmarks, strength, np.random.default_rng(seed), is_masked=name == _MASKED)
        write_video(frames, folder / f"{name}.mp4", rate=_RATE)
    people = [(f"{name}.mp4", name, group) for name, (group, _) in _PEOPLE.items()]
    _write_table(folder / "study.csv", [("source", "participant", "group"), *people])
    _write_table(folder / "trials.csv", [("start", "end", "condition"), *_TRIALS])
    (folder / _ABOUT).write_text(_DESCRIPTION, "utf-8")


def _frames(
    face: Array, landmarks: Array, strength: float, rng: np.random.Generator, *, is_masked: bool
) -> Iterator[tuple[float, Array]]:
    """Yield each frame's time and pixels. The head sways a little, and smiles soon after each joke begins."""
    places = np.dstack(np.meshgrid(np.arange(face.shape[1]), np.arange(face.shape[0]))).astype(np.float32)
    smile, masked = _smile(places, landmarks), with_a_mask(face, landmarks)
    peaks = [start + rng.uniform(1.1, 1.5) for start, _, condition in _TRIALS if condition == "joke"]
    phases = rng.uniform(0, 2 * np.pi, 2)
    for time in np.arange(_RATE * _SECONDS) / _RATE:
        sway = 2 * np.sin(np.array([0.9, 0.6]) * time + phases)
        amount = strength * sum(np.exp(-(abs((time - peak) / 0.9) ** 3)) for peak in peaks)
        is_covered = is_masked and time >= _MASKED_FROM
        x, y = cv2.split((places - sway - smile * amount * (not is_covered)).astype(np.float32))
        pixels = masked if is_covered else face
        yield float(time), cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _smile(places: Array, landmarks: Array) -> Array:
    """Return how far each pixel moves in a full smile, (height, width, 2): the lip corners go up and outwards."""
    corners = landmarks[_LIP_CORNERS]
    width = np.linalg.norm(corners[1] - corners[0])
    moves = width * np.array([[-0.17, -0.27], [0.17, -0.27]])
    distances = np.linalg.norm(places[:, :, None] - (corners + moves), axis=-1)
    return np.asarray(np.exp(-((distances / (0.42 * width)) ** 2)) @ moves)


def _write_table(path: Path, rows: Sequence[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
