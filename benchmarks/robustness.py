"""Readings that are easily misled: python -m benchmarks.robustness DATA CLIPS WORK [MODEL]

It tries dark lipstick, glare on glasses, sad speech, grey faces, and compressed copies of the clips in CLIPS,
which it keeps in WORK.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import mien
from benchmarks.candid import unit_figures
from mien.media.images import read_image
from mien.media.video import Video
from mien.media.video_writer import write_video
from mien.results.schema import PRESENT_FROM
from recipes.corpus import scored_london_people
from recipes.rest import FITTED_UNITS, labelled_rows, read_labels

_PLUM, _SCREEN = (0.3, 0.15, 0.25), (200, 220, 255)
_CALL_FACE_WIDTH, _CALL_QUALITY, _CALL_SECONDS, _LARGE_MOVE = 110, 28, 10, 0.15


def painted(data: Path, model: str) -> pd.DataFrame:
    """Return how many resting London faces have each reading: bare, with plum lips, and with a screen on the irises."""
    analyzer, columns, rows = mien.Analyzer(model), ["AU25", "AU12", "AU05", "eye_contact", "gaze_yaw"], []
    for person in scored_london_people(data):
        bare = read_image(data / f"london/images/{person}_03.jpg").rgb()
        points = analyzer(bare).landmarks[0]
        lips = cv2.fillPoly(np.zeros(bare.shape[:2], np.uint8), [np.rint(points[48:60]).astype(np.int32)], 1)
        glare, reach = bare.copy(), 0.075 * np.linalg.norm(points[45] - points[36])
        for eye in (points[36:42], points[42:48]):
            centre = eye.mean(axis=0) + np.array([reach / 2, 0])
            cv2.rectangle(glare, *np.rint([centre - reach, centre + reach]).astype(int).tolist(), _SCREEN, cv2.FILLED)
        pictures = {
            "bare": bare,
            "plum lips": np.where(lips[..., None], bare * _PLUM, bare).astype(np.uint8),
            "glare": cv2.addWeighted(glare, 0.7, bare, 0.3, 0),
        }
        for name, picture in pictures.items():
            *scores, yaw = analyzer(picture).columns(columns)[0]
            rows.append((name, 1, *np.greater_equal(scores, PRESENT_FROM), abs(yaw) > 10))
    return pd.DataFrame(rows, columns=["picture", "faces", *columns[:-1], "gaze past 10"]).groupby("picture").sum()


def acted(data: Path, model: str) -> pd.DataFrame:
    """Return the share of RAVDESS's frames with each of a few AUs, and their median valence, by the acted emotion."""
    labels = pd.read_csv(data / "ravdess/labels.csv")
    read = mien.analyze([data / "ravdess" / path for path in labels.path], model, cropped=True, progress=False)
    shares = (read[["AU12", "AU15", "AU17", "AU20"]] >= PRESENT_FROM).groupby(labels.expression).mean()
    return shares.assign(valence=read.valence.groupby(labels.expression).median())


def grey_f1(data: Path, model: str) -> float:
    """Return the mean F1 of `benchmarks/candid.py` on grey copies of its faces."""
    labels, analyzer = pd.read_csv(data / "parts/validation.csv"), mien.Analyzer(model, cropped=True, keep_hidden=True)
    found = (
        analyzer(cv2.cvtColor(read_image(data / "parts" / path).rgb(), cv2.COLOR_RGB2GRAY)) for path in labels.path
    )
    rows = [dict(zip(faces.schema.columns, faces.values[0], strict=True)) if len(faces) else {} for faces in found]
    return unit_figures(labels, pd.DataFrame(rows)).F1.mean()


def call_copy(clip: Path, face: pd.DataFrame, path: Path) -> None:
    """Write the start of a clip as a video call would give it. `face` holds the rows of its main person."""
    side = face.box_width.median()
    centre = float((face.box_x + side / 2).median()), float((face.box_y + face.box_height / 2).median())
    size = 3 * _CALL_FACE_WIDTH

    def shrunk(pixels: np.ndarray) -> np.ndarray:
        around = cv2.getRectSubPix(pixels, (int(3 * side),) * 2, centre)
        return cv2.resize(around, (size, size), interpolation=cv2.INTER_AREA)

    with Video(clip) as video:
        frames = ((frame.time, shrunk(frame.picture.rgb())) for frame in video.frames(0, _CALL_SECONDS))
        write_video(frames, path, rate=video.rate, quality=_CALL_QUALITY)


def moved_by_a_call(data: Path, clips: Path, work: Path, model: str) -> pd.DataFrame:
    """Return, for each person and AU, how far its share of the frames differs between a clip and its `call_copy`."""
    moves = {}
    for clip, labels in read_labels(data).groupby("clip"):
        table = mien.analyze(clips / clip, model, end=_CALL_SECONDS, progress=False)
        face = table[table.face.isin(labelled_rows(table, labels).face.mode()[:1])]
        if not (copy := (work / clip).with_suffix(".mp4")).exists():
            call_copy(clips / clip, face, copy)
        both = [
            one.set_index("frame")[list(FITTED_UNITS)]
            for one in (face, mien.analyze(copy, model, largest=True, progress=False))
        ]
        moves[clip] = (np.subtract(*((one.reindex(face.frame) >= PRESENT_FROM).mean() for one in both))).abs()
    return pd.DataFrame(moves).T


def main(data: Path, clips: Path, work: Path, model: str = "default") -> None:
    print(painted(data, model).to_string(), acted(data, model).round(2).to_string(), sep="\n")
    print(f"Mean F1 on grey copies of the candid faces: {grey_f1(data, model):.3f}")
    work.mkdir(parents=True, exist_ok=True)
    is_moved = moved_by_a_call(data, clips, work, model) > _LARGE_MOVE
    print(f"People with an AU whose share moves by over {_LARGE_MOVE} in a call: {is_moved.any(axis=1).mean():.0%}")
    print(is_moved.sum().to_dict())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), *sys.argv[4:])
