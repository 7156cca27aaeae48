"""Gaze in degrees, and eye contact beside a smile: python -m benchmarks.gaze DATA LARGE [MODEL]

The rendered heads have other seeds than those that were trained on, but come from the same renderer and textures.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import mien
from benchmarks.following import SCORED_PEOPLE
from mien.results.schema import PRESENT_FROM
from recipes.default.photos import pointing_angles
from recipes.heads import Heads, strength_of

ANGLES, _N_HEADS = (0, 10, 15, 20, 30), 20
_COLUMNS = ["gaze_yaw", "gaze_pitch", "eye_contact"]


def rendered(data: Path, analyzer: mien.Analyzer) -> pd.DataFrame:
    """Return the median reading and error for each way of looking aside, with half of the heads turned each way."""
    heads, rows = Heads(data), []
    for axis, name in enumerate(("yaw", "pitch")):
        for by in ("eyes", "head"):
            for angle in ANGLES[: 5 - axis]:  # eyes do not turn 30 degrees up
                for seed in range(_N_HEADS):
                    direction = np.eye(2)[axis] * (-1) ** seed
                    gaze = angle * direction
                    faces = analyzer(heads.render_gaze(strength_of(), seed, gaze * (by == "head"), gaze))
                    *read, contact = faces.columns(_COLUMNS)[0] if len(faces) else [np.nan] * 3
                    along = np.dot(read, direction)
                    rows.append((name, by, angle, along, abs(along - angle), contact >= PRESENT_FROM))
    table = pd.DataFrame(rows, columns=["axis", "by", "angle", "read", "error", "contact"])
    return (
        table.groupby(["axis", "by", "angle"]).agg({"read": "median", "error": "median", "contact": "mean"}).unstack()
    )


def pointing(large: Path, model: str) -> pd.Series:
    """Return the median gaze of level heads at each stated turn."""
    folder = large / "pointing/HPE/Prima_Dataset"
    paths = [path for person in SCORED_PEOPLE for path in sorted(folder.glob(f"Person{person:02}/*.jpg"))]
    paths = [path for path in paths if pointing_angles(path)[1] == 0]
    yaw = np.array([pointing_angles(path)[0] for path in paths])
    read = mien.analyze(paths, model, largest=True, progress=False).gaze_yaw
    return (read * np.where(yaw < 0, -1, 1)).groupby(abs(yaw)).median()


def contact_by_smile(data: Path, model: str) -> pd.DataFrame:
    """Return how often candid faces are given eye contact, by their labels of gaze and of a smile."""
    labels = pd.read_csv(data / "parts/validation.csv").dropna(subset="gaze").reset_index()
    read = mien.analyze([data / "parts" / path for path in labels.path], model, cropped=True, progress=False)
    # Not all of these faces have labels for the mouth, so the smile is the model's own.
    groups = [labels.gaze.str.split().str[0], (read.AU12 >= PRESENT_FROM).rename("smiles")]
    return (read.eye_contact >= PRESENT_FROM).groupby(groups).agg(["mean", "size"]).unstack()


def main(data: Path, large: Path, model: str = "default") -> None:
    print(rendered(data, mien.Analyzer(model)).round(1).to_string())
    print("Pointing'04:", pointing(large, model).round(1).to_dict())
    print(contact_by_smile(data, model).round(2).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
