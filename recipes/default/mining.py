"""More labels where the teacher is least sure: contact sheets of half faces, and their codes as a table.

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
from recipes.default.photos import Photos, older_people
from recipes.default.teacher import VIEWS, taught
from recipes.labels import all_passes

UNITS = {"upper": labels.UPPER_UNITS, "lower": labels.LOWER_UNITS}
# For each of these, so many new faces that are most in doubt, and so many that were labelled once and seem to show it.
_SOUGHT = {
    "upper": ("AU09", "shut", "AU02", "AU05", "AU01", "lowered", "contact", "AU07", "AU04", "hidden", "older"),
    "lower": ("AU28", "AU20", "AU24", "AU17", "AU15", "AU10", "AU18", "AU26", "hidden", "older"),
}
_NEW, _AGAIN = 270, 360
# A tile's width and height in pixels, the tiles in a row, its width in the face's units, and what it is centred on.
_TILES = {"upper": (296, 176, 5, 1.55, [36, 45], -0.02), "lower": (240, 190, 6, 1.3, [48, 54], 0.07)}
_TILES_A_SHEET = 30
_INTENSITIES = {"a": 1.5, "b": 3, "c": 4.5}
_EYE_STATES = {"o": "open", "h": "lowered", "s": "shut", "x": "hidden"}
_GAZE_WORDS = {"1": "near", "2": "far", "l": "left", "r": "right", "u": "up", "d": "down"}
# The picture's left is the subject's right.
_SIDES = {"<": "right", ">": "left"}


def draw_sheets(data: Path, large: Path, work: Path) -> None:
    photos, rng = Photos.load(work), np.random.default_rng(0)
    table = labels.labelled(photos, data)
    is_fit = table.dataset.isin(("fairface", "ferplus")).to_numpy() & photos.is_fitted
    for half, sought in _SOUGHT.items():
        odds, rows = _odds(half, len(table), work), []
        passes = table.image.map(all_passes().groupby("path")[f"{half}_usable"].count()).fillna(0).to_numpy()
        doubt = {name: np.minimum(own / 0.6, (1 - own) / 0.4) for name, own in odds.items()}
        # Age lines look like action units.
        odds["older"] = doubt["older"] = older_people(table, large) * sum(doubt[unit] for unit in UNITS[half])
        is_open = is_fit & table[f"{half}_usable"].ne(0).to_numpy()
        for name in sought:
            for before, (scores, count) in enumerate(((doubt[name], _NEW), (odds[name], _AGAIN))):
                rows += [*np.argsort(-np.where(is_open & (passes == before), scores, -1))[:count]]
                is_open[rows] = False
        rows = rng.permutation(rows)
        (folder := work / f"sheets-{half}").mkdir(exist_ok=True)
        table.image[rows].to_csv(folder / "faces.csv", index=False)
        for number, own in enumerate(rows.reshape(-1, _TILES_A_SHEET)):
            cv2.imwrite(str(folder / f"{number:03}.png"), sheet(half, photos, own, large))


def _odds(half: str, count: int, work: Path) -> dict[str, np.ndarray]:
    said, at = taught(half, work)[:count], VIEWS[half].layout.at
    seen = said[..., at["visible"]][..., :6].mean(axis=2)
    shown = dict(zip(UNITS[half], np.moveaxis(said[..., at["units"]][..., ::N_GRADES], 2, 0), strict=True))
    if half == "upper":
        shown["shut"], shown["lowered"] = np.moveaxis(said[..., at["lids"]], 2, 0)
        shown["contact"] = said[..., at["contact"].start]
    return {name: (own * (seen > 0.6)).max(axis=1) for name, own in shown.items()} | {"hidden": 1 - seen.min(axis=1)}


def sheet(half: str, photos: Photos, rows: np.ndarray, large: Path) -> np.ndarray:
    """The other half of each face is cut away, so that it gives nothing away."""
    (width, height, across, span, corners, drop), tiles = _TILES[half], []
    for number, row in enumerate(rows, 1):
        unit = face_unit(places := as_places(photos.landmarks[row])) * span
        matrix = patch_matrices(np.array([places[corners].mean() + 1j * drop * unit, unit, 1j * unit]), width)
        matrix[1, 2] -= (width - height) / 2
        dataset, _, image = photos.table.image[row].partition("/")
        in_colour = dataset == "fairface"
        photo = cv2.imread(large / "fairface/fair_face" / image) if in_colour else np.dstack([photos.pictures[row]] * 3)
        tile = cv2.warpAffine(photo, matrix, (width, height), flags=cv2.INTER_CUBIC)
        tile = cv2.convertScaleAbs(tile, alpha=min(2.5, 250 / (1 + np.quantile(tile, 0.995))))
        tile[:20, :30], tile[:, -3:], tile[-3:] = 0, 255, 255
        tiles.append(cv2.putText(tile, str(number), (2, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2))
    return np.vstack([np.hstack(tiles[start : start + across]) for start in range(0, len(tiles), across)])


def read_codes(half: str, work: Path) -> pd.DataFrame:
    paths, rows = pd.read_csv(work / f"sheets-{half}/faces.csv").image, []
    for file in sorted((work / f"sheets-{half}").glob("*.txt")):
        for tile, codes in re.findall(r"^\s*(\d+):(.*)$", file.read_text(), re.MULTILINE):
            rows.append({"path": paths[int(file.stem) * _TILES_A_SHEET + int(tile) - 1], **decoded(half, codes)})
    return pd.DataFrame(rows)


def decoded(half: str, codes: str) -> dict:
    """One tile's line, such as `12b> 25a c1` or `4a eoh gd1`, as the cells of its row."""
    if "x" in codes.split():
        return {f"{half}_usable": 0}
    row = {f"{half}_usable": 1}
    if half == "lower":
        row["mouth_cover"] = int(max(re.findall(r"\bc(\d)", codes), default=0))
    elif states := re.search(r"\be([ohsx])([ohsx])\b", codes):
        row |= {f"{side}_eye": _EYE_STATES[one] for side, one in zip(_SIDES.values(), states.groups(), strict=True)}
    if re.search(r"\bgc\b", codes):
        row["gaze"] = "camera"
    elif gaze := re.search(r"\bg([lrud]+)([12])\b", codes):
        row["gaze"] = " ".join(_GAZE_WORDS[letter] for letter in gaze[2] + gaze[1])
    if row.get("mouth_cover", 0) > 1:
        return row
    found = {f"AU{number:0>2}": rest for number, *rest in re.findall(r"\b(\d\d?)([abc?])([<>]?)", codes)}
    for unit in UNITS[half]:
        strength, _ = found.get(unit, ("", ""))
        if strength != "?":
            row |= {unit: int(bool(strength)), f"{unit}_intensity": _INTENSITIES.get(strength, 0)}
    return row | {f"{half}_one_sided": " ".join(f"{unit}_{_SIDES[side]}" for unit, (_, side) in found.items() if side)}
