"""Whether each person has one id, and each id one person: python -m benchmarks.ids DATA LARGE

It counts the ids of the main person in each clip of LARGE/people. Then it edits those clips: it joins two people's,
with both faces in the same place, and it disturbs one person's. `--tuning` edits other footage instead, in which most
people share a room or a backdrop. The numbers in `mien.faces.people` and `appearance` were set on that. Last, it cuts
between the portraits of the London Set, which are among that footage.
"""

import argparse
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

import mien
from mien.batch.api import InputWarning
from mien.media.images import read_image
from mien.media.picture import ArrayPicture, Frame, Picture
from mien.media.video import Video
from recipes.rest import labelled_rows

RATE, SHOT_FRAMES = 25, 50
_SIZE, _FACE_WIDTH = (320, 240), 80
_MIDDLE = np.array([160, 110])  # where the face is at the start of a shot
_STUDIOS = ("london", "pointing")
_PORTRAIT_SIDE, _PORTRAIT_FRAMES = 270, 5


class Shot(NamedTuple):
    """Two seconds of one person: RGB frames, and the landmarks in each."""

    pixels: list[np.ndarray]
    landmarks: list[np.ndarray]


class Person(NamedTuple):
    """Two shots from different moments of one recording."""

    source: str
    early: Shot
    late: Shot


# A film is its frames, each with its time and the place of the face that counts.
Film = list[tuple[float, np.ndarray, np.ndarray]]


def shot_of(analyzer: mien.Analyzer, pictures: list[Picture], place: Iterable[float] | None = None) -> Shot:
    """Frame the face that is at `place` in the first picture, or the largest, as in every other shot."""
    found = [result.faces for result in analyzer.follow(Frame(n, n / RATE, one) for n, one in enumerate(pictures))]
    first = next(faces for faces in found if len(faces))
    face = first[0 if place is None else _nearest(first, np.array(place))]
    scale, points = _FACE_WIDTH / face.boxes[0, 2:].mean(), [face.landmarks[0]]
    matrix = np.column_stack([scale * np.eye(2), _MIDDLE - scale * points[0].mean(axis=0)])
    for faces in found:
        points.append(faces.landmarks[_nearest(faces, points[-1].mean(axis=0))] if len(faces) else points[-1])
    pixels = [cv2.resize(_sharp_copy(one, matrix), _SIZE, interpolation=cv2.INTER_AREA) for one in pictures]
    back_and_forth = np.resize(np.r_[: len(pixels), len(pixels) - 1 : 0 : -1], SHOT_FRAMES)
    return Shot([pixels[n] for n in back_and_forth], [scale * points[n + 1] + matrix[:, 2] for n in back_and_forth])


def _sharp_copy(picture: Picture, matrix: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(picture.rgb(), 2 * matrix, (2 * _SIZE[0], 2 * _SIZE[1]), borderMode=cv2.BORDER_REPLICATE)


def _nearest(faces: mien.Faces, place: np.ndarray) -> int:
    return int(np.linalg.norm(faces.landmarks.mean(axis=1) - place, axis=1).argmin())


def pictures_of(path: Path, first: int = 0) -> list[Picture]:
    """Return up to a shot's worth of a video's pictures, from the frame of this number."""
    with Video(path) as video:
        return [frame.picture for frame in islice(video.frames(), first, first + SHOT_FRAMES)]


def scored_people(analyzer: mien.Analyzer, data: Path, large: Path) -> Iterator[Person]:
    """Yield the main person of each clip, from its first labelled frame and from one three quarters through."""
    for clip, labels in pd.read_csv(data / "people/labels.csv").groupby("clip"):
        starts = labels.iloc[[0, len(labels) * 3 // 4]].itertuples()
        shots = [shot_of(analyzer, pictures_of(large / "people" / clip, at.frame), (at.x, at.y)) for at in starts]
        yield Person("people", *shots)


def tuning_people(analyzer: mien.Analyzer, data: Path, large: Path) -> Iterator[Person]:
    """Yield the people of the sample videos, GRID, Pointing'04 and the London Set."""
    videos = [*sorted((data / "videos").glob("[Wahs]*")), *(data / "videos").glob("face-*")]
    for path in [*videos, large / "grid/data/s1/bbaf2n.mpg"]:
        for first in range(0, 400, 100) if path.stem.startswith("Wolfgang") else [0]:
            early, late = pictures_of(path, first), pictures_of(path, first + 30)[::-1]
            for place in analyzer(early[0]).landmarks.mean(axis=1):
                yield Person(path.stem, shot_of(analyzer, early, place), shot_of(analyzer, late, place))
    rng = np.random.default_rng(0)
    for series in (1, 2) * 3:
        for number in range(1, 7):
            paths = sorted(large.glob(f"pointing/HPE/Prima_Dataset/Person0{number}/person0{number}{series}*.jpg"))
            # Each row of 13 photos is a turn of the head in steps of 15 degrees. A step is held for five frames.
            rows = [paths[start : start + 13][1:-1] for start in 14 + 13 * rng.integers(1, 4, 2)]
            turns = [[*row, *row[::-1]][rng.integers(11) :][:10] for row in rows]
            held = ([picture for picture in map(read_image, turn) for _ in range(5)] for turn in turns)
            yield Person("pointing", *(shot_of(analyzer, pictures) for pictures in held))
    for photos in london_portraits(data):
        yield Person("london", *(shot_of(analyzer, [photo]) for photo in photos))


def london_portraits(data: Path) -> Iterator[tuple[Picture, Picture]]:
    """Yield the neutral and the smiling photo of each person of the London Set."""
    for path in sorted((data / "london/images").glob("*_03.jpg")):
        yield read_image(path), read_image(path.with_name(path.name.replace("_03", "_08")))


def film(*shots: Shot) -> Film:
    frames = (frame for shot in shots for frame in zip(*shot, strict=True))
    return [(number / RATE, pixels, points.mean(axis=0)) for number, (pixels, points) in enumerate(frames)]


def dissolved(one: Shot, other: Shot, seconds: float) -> Film:
    """Return one shot, a dissolve, and the other shot."""
    shares = np.linspace(0, 1, round(seconds * RATE))
    pixels = [
        cv2.addWeighted(one.pixels[-1 - n], 1 - share, other.pixels[len(shares) - 1 - n], share, 0)
        for n, share in enumerate(shares)
    ]
    return film(one, Shot(pixels, [other.landmarks[0]] * len(pixels)), other)


def at_two_a_second(frames: Film) -> Film:
    return frames[:: RATE // 2]


def zoomed(shot: Shot, scale: float, shift: float = 0) -> Shot:
    """Return a shot from nearer or further, with the face moved aside by `shift` pixels."""
    matrix = np.column_stack([scale * np.eye(2), _MIDDLE * (1 - scale) + (shift, 0)])
    pixels = [ArrayPicture(one).sample_colour(matrix, _SIZE) for one in shot.pixels]
    return Shot(pixels, [scale * points + matrix[:, 2] for points in shot.landmarks])


def shrunk(shot: Shot) -> Shot:
    """Return a shot in which the face is 27 pixels wide."""
    pixels = [cv2.resize(one, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA) for one in shot.pixels]
    return Shot(pixels, [points / 3 for points in shot.landmarks])


def masked(shot: Shot) -> Shot:
    """Return a shot with a pale blue mask from the nose to the chin."""
    outlines = (np.int32(points[[*range(2, 15), 29]]) for points in shot.landmarks)
    pixels = [
        cv2.fillPoly(one.copy(), [mask], (170, 200, 225)) for one, mask in zip(shot.pixels, outlines, strict=True)
    ]
    return shot._replace(pixels=pixels)


def relit(shot: Shot) -> Shot:
    """Return a shot in a dim, warm light from one side."""
    light = np.linspace(0.2, 0.9, _SIZE[0], dtype=np.float32)[:, None] * np.float32([1.1, 0.95, 0.75])
    return shot._replace(pixels=[(one * light).astype(np.uint8) for one in shot.pixels])


def shaken(shot: Shot) -> Shot:
    """Return a shot in which the camera jerks in a third of the frames, and blurs them."""
    rng, shift, pixels, landmarks = np.random.default_rng(0), np.zeros(2), [], []
    for one, points in zip(*shot, strict=True):
        before, shift = shift, (rng.uniform(-16, 16, 2) if rng.random() < 1 / 3 else shift)
        matrices = (np.column_stack([np.eye(2), at]) for at in np.linspace(shift, (before + shift) / 2, 6))
        pixels.append(np.mean([ArrayPicture(one).sample_colour(at, _SIZE) for at in matrices], axis=0).astype(np.uint8))
        landmarks.append(points + shift)
    return Shot(pixels, landmarks)


def blank(shot: Shot) -> Shot:
    """Return a black second."""
    return Shot([0 * shot.pixels[0]] * RATE, shot.landmarks[:RATE])


JOINS: dict[str, Callable[[Shot, Shot], Film]] = {
    "cut": film,
    "cut through a black second": lambda one, other: film(one, blank(one), other),
    "dissolve of half a second": lambda one, other: dissolved(one, other, 0.5),
    "dissolve of two seconds": lambda one, other: dissolved(one, other, 2),
    "cut at 2 frames a second": lambda one, other: at_two_a_second(film(one, other)),
    "cut between small faces": lambda one, other: film(shrunk(one), shrunk(other)),
    "cut between masked faces": lambda one, other: film(masked(one), masked(other)),
}
DISTURBANCES: dict[str, Callable[[Shot, Shot], Film]] = {
    "jump cut": film,
    "jump cut, nearer and aside": lambda early, late: film(early, zoomed(late, 1.3, 50)),
    "jump cut through a black second": lambda early, late: film(early, blank(early), late),
    "jump cut at 2 frames a second": lambda early, late: at_two_a_second(film(early, late)),
    "jump cut between small faces": lambda early, late: film(shrunk(early), shrunk(late)),
    "shaking and blur": lambda early, _: film(early, shaken(_backwards(early))),
    "sudden change of light": lambda early, _: film(early, relit(_backwards(early))),
    "sudden mask": lambda early, _: film(early, masked(_backwards(early))),
}


def _backwards(shot: Shot) -> Shot:
    return Shot(shot.pixels[::-1], shot.landmarks[::-1])


def films(people: list[Person]) -> Iterator[tuple[str, str, Film]]:
    """Yield each edit's kind, the source of its people, and the film. Each is joined to the fourth person on."""
    for person, other in zip(people, people[4:] + people[:4], strict=True):
        source = person.source if person.source in (*_STUDIOS, "people") else "videos"
        for kind, join in JOINS.items():
            yield kind, source, join(person.early, other.early)
        yield "cut away and back", source, film(person.early, other.early, person.late)
        for kind, disturb in DISTURBANCES.items():
            yield kind, source, disturb(person.early, person.late)


def ids_in(analyzer: mien.Analyzer, frames: Film) -> list[int]:
    """Return the id of the face that counts, for each frame in which it is found."""
    results = analyzer.follow(Frame(n, time, ArrayPicture(pixels)) for n, (time, pixels, _) in enumerate(frames))
    ids = []
    for result, (_, _, place) in zip(results, frames, strict=True):
        if len(result.faces):
            face = result.faces[_nearest(result.faces, place)]
            ids += face.ids[np.linalg.norm(face.landmarks.mean(axis=1) - place, axis=1) < face.boxes[:, 2] / 2].tolist()
    return ids


def is_wrong(kind: str, ids: list[int]) -> bool:
    """Say whether two people share an id, or one person has several."""
    if kind in JOINS:
        return bool(ids) and ids[0] == ids[-1]
    return len(set(ids if kind in DISTURBANCES else ids[:1] + ids[-1:])) > 1


def edited(analyzer: mien.Analyzer, people: list[Person]) -> None:
    """Print the share of each kind of edit that goes wrong, and how soon a cut is noticed."""
    rows = []
    for kind, source, frames in films(people):
        ids = ids_in(analyzer, frames)
        is_late = kind == "cut" and not is_wrong(kind, ids) and ids.count(ids[0]) > SHOT_FRAMES
        rows.append((kind, source, is_wrong(kind, ids), is_late))
    table = pd.DataFrame(rows, columns=["kind", "source", "wrong", "late"])
    print(f"Edits that go wrong, of {table.source[table.kind == 'cut'].value_counts().to_dict()}")
    print(table.pivot_table("wrong", "kind", "source", "sum", sort=False))
    print(f"Cuts that are noticed, but not on their first frame: {table.late.sum()}")


def look_alikes(analyzer: mien.Analyzer, data: Path) -> pd.DataFrame:
    """Cut from each London portrait to each of the next four, and back to the first person, who now smiles.

    A row says whether the other person `shares` the first one's id, and whether the first is `split` on coming back.
    """
    size, rows = (_PORTRAIT_SIDE, _PORTRAIT_SIDE), []
    people = [
        [cv2.resize(photo.rgb(), size, interpolation=cv2.INTER_AREA) for photo in photos]
        for photos in london_portraits(data)
    ]
    for number, (neutral, smiling) in enumerate(people):
        for other, _ in (people * 2)[number + 1 : number + 5]:
            pictures = [one for one in (neutral, other, smiling) for _ in range(_PORTRAIT_FRAMES)]
            ids = ids_in(analyzer, [(n / RATE, pixels, np.divide(size, 2)) for n, pixels in enumerate(pictures)])
            first, second, third = ids[_PORTRAIT_FRAMES - 1 :: _PORTRAIT_FRAMES]
            rows.append((first == second, first != third))
    return pd.DataFrame(rows, columns=["shares", "split"])


def unedited(data: Path, large: Path) -> None:
    """Print the clips whose main person has several ids: in the labelled frames, or in that place between them."""
    labels, split = pd.read_csv(data / "people/labels.csv"), {}
    for clip, own in labels.groupby("clip"):
        table = mien.analyze(large / "people" / clip, jobs=1)
        frames = np.arange(own.frame.min(), own.frame.max() + 1)
        path = pd.DataFrame({"frame": frames} | {axis: np.interp(frames, own.frame, own[axis]) for axis in "xy"})
        if (count := labelled_rows(table, path).face.nunique()) > 1:
            split[clip] = count
    print(f"{len(split)} of {labels['clip'].nunique()} clips give their main person several ids: {split}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("large", metavar="LARGE", type=Path)
    parser.add_argument("--tuning", action="store_true", help="edit the footage that the limits were set on")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    warnings.simplefilter("ignore", InputWarning)
    analyzer = mien.Analyzer()
    if not given.tuning:
        unedited(given.data, given.large)
    edited(analyzer, list((tuning_people if given.tuning else scored_people)(analyzer, given.data, given.large)))
    cuts = look_alikes(analyzer, given.data)
    print(f"Of {len(cuts)} cuts between London portraits and back: {cuts.sum().to_dict()}")


if __name__ == "__main__":
    main()
