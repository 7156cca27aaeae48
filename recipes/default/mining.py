"""More labels for the lower face's rare action units: contact sheets of likely faces, and their codes as a table.

A vision model codes the sheets by `parts/schemes`, in a text file beside each. Every table in `mined/` is such a
model-labelled one, in the form of `parts/train.csv`.
"""

import re
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from mien.geometry.patches import as_places, face_unit, patch_matrices
from mien.models.patch_experts import N_GRADES
from recipes.default import labels
from recipes.default.photos import Photos
from recipes.default.teachers import taught
from recipes.pose import head_pose

# How many of each unit's likeliest faces are taken.
WANTED = {
    "AU14": 500,
    "AU28": 250,
    "AU23": 200,
    "AU24": 350,
    "AU15": 350,
    "AU17": 350,
    "AU10": 350,
    "AU20": 200,
    "AU18": 150,
}
_TILE_WIDTH, _TILE_HEIGHT, _ACROSS, _DOWN = 240, 190, 6, 5
_INTENSITIES = {"a": 1.5, "b": 3, "c": 4.5}
# The picture's left is the subject's right.
_SIDES = {"<": "right", ">": "left"}


def draw_sheets(data: Path, work: Path) -> None:
    photos, said = Photos.load(work), taught("mouth", work)
    table = labels.labelled(photos, data)
    is_open = (table.dataset.eq("fairface") & table.lower_usable.isna()).to_numpy() & photos.is_fitted
    is_open &= (abs(head_pose(photos.landmarks)[:, 0]) < 40) & (
        said[..., labels.MOUTH.at["visible"]].mean(axis=(1, 2)) > 0.6
    )
    present = said[..., labels.MOUTH.at["units"]][..., ::N_GRADES].max(axis=1)
    for unit, count in WANTED.items():
        likeliest = np.argsort(-present[:, labels.LOWER_UNITS.index(unit)] * is_open)[:count]
        table.loc[likeliest, "chosen"], is_open[likeliest] = True, False
    rows = np.random.default_rng(0).permutation(np.flatnonzero(table.chosen.notna()))
    (folder := work / "sheets").mkdir(exist_ok=True)
    table.image[rows].to_csv(folder / "faces.csv", index=False)
    for number, own in enumerate(rows.reshape(-1, _ACROSS * _DOWN)):
        tiles = [_tile(photos, row, place + 1) for place, row in enumerate(own)]
        sheet = np.vstack([np.hstack(tiles[start : start + _ACROSS]) for start in range(0, len(tiles), _ACROSS)])
        cv2.imwrite(str(folder / f"{number:03}.png"), sheet)


def _tile(photos: Photos, row: int, number: int) -> np.ndarray:
    """From the tip of the nose to the chin, so that the eyes give nothing away."""
    places = as_places(photos.landmarks[row])
    unit = face_unit(places) * 1.3
    patch = np.array([places[[48, 54]].mean() + 0.07j * unit, unit, 1j * unit])
    matrix = patch_matrices(patch, _TILE_WIDTH) - [[0, 0, 0], [0, 0, (_TILE_WIDTH - _TILE_HEIGHT) / 2]]
    tile = cv2.warpAffine(photos.pictures[row], matrix, (_TILE_WIDTH, _TILE_HEIGHT), flags=cv2.INTER_CUBIC)
    tile = cv2.normalize(tile, tile, 0, 255, cv2.NORM_MINMAX)
    tile[:22, :34], tile[:, -3:], tile[-3:] = 0, 255, 255
    return cv2.putText(tile, str(number), (2, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.65, (255,), 2)


def read_codes(work: Path) -> pd.DataFrame:
    paths, rows = pd.read_csv(work / "sheets/faces.csv").image, []
    for file in sorted((work / "sheets").glob("*.txt")):
        for tile, codes in re.findall(r"^\s*(\d+):(.*)$", file.read_text(), re.MULTILINE):
            rows.append({"path": paths[int(file.stem) * _ACROSS * _DOWN + int(tile) - 1], **decoded(codes)})
    units = [unit + suffix for unit in labels.LOWER_UNITS for suffix in ("", "_intensity")]
    return pd.DataFrame(rows, columns=["path", "lower_usable", *units, "lower_one_sided", "mouth_cover"])


def decoded(codes: str) -> dict:
    """One tile's line, such as `12b> 25a c1`, as the cells of its row."""
    tokens = codes.split()
    if "x" in tokens:
        return {"lower_usable": 0}
    row = {
        "lower_usable": 1,
        "mouth_cover": max((int(one[1]) for one in tokens if re.fullmatch(r"c\d", one)), default=0),
    }
    if row["mouth_cover"] > 1:
        return row
    found = {f"AU{number}": rest for number, *rest in re.findall(r"\b(\d\d)([abc?])([<>]?)", codes)}
    for unit in labels.LOWER_UNITS:
        strength, _ = found.get(unit, ("", ""))
        if strength != "?":
            row |= {unit: int(bool(strength)), f"{unit}_intensity": _INTENSITIES.get(strength, 0)}
    return row | {"lower_one_sided": " ".join(f"{unit}_{_SIDES[side]}" for unit, (_, side) in found.items() if side)}
