"""Active learning: draw contact sheets of the half faces that most need labels, and read their codes into a table.

A vision model codes each sheet by recipes/labels/schemes, in a text file beside it: 000.txt for 000.png. The resulting
tables belong in recipes/labels/mined.
"""

import re
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from mien.geometry.patches import as_places, face_unit, patch_matrices
from mien.models.action_units import N_GRADES
from recipes.default import labels
from recipes.default.photos import Photos
from recipes.default.teacher import teacher_outputs
from recipes.default.views import VIEWS
from recipes.labels import all_passes


class _Tile(NamedTuple):
    """How half a face is shown on a sheet."""

    width: int  # pixels
    height: int
    in_a_row: int
    span: float  # its width, in distances between the outer eye corners
    around: list[int]  # the landmarks that it is centred on
    drop: float  # how far below them its centre lies, as a share of its width


_TILES = {"upper": _Tile(296, 176, 5, 1.55, [36, 45], -0.02), "lower": _Tile(240, 190, 6, 1.3, [48, 54], 0.07)}
UNITS = {"upper": labels.UPPER_UNITS, "lower": labels.LOWER_UNITS}
# For each of these, the sheets get the `_NEW` unlabelled faces on which the teacher is most in doubt, and the `_AGAIN`
# faces that were labelled once and most seem to show it.
_SOUGHT = {
    "upper": ("AU09", "shut", "AU02", "AU05", "AU01", "lowered", "contact", "AU07", "AU04", "hidden", "older"),
    "lower": ("AU28", "AU20", "AU24", "AU17", "AU15", "AU10", "AU18", "AU26", "hidden", "older", "unhappy smile"),
}
_NEW, _AGAIN = 270, 360
_TILES_A_SHEET = 30
_INTENSITIES = {"a": 1.5, "b": 3, "c": 4.5}
_EYE_STATES = {"o": "open", "h": "lowered", "s": "shut", "x": "hidden"}
_GAZE_WORDS = {"1": "near", "2": "far", "l": "left", "r": "right", "u": "up", "d": "down"}
# The picture's left is the subject's right.
_SIDES = {"<": "right", ">": "left"}


def draw_sheets(work: Path) -> None:
    """Write the sheets of each half into work/sheets-HALF, with faces.csv, which names their tiles in order."""
    if coded := sorted(work.glob("sheets-*/*.txt")):
        raise SystemExit(f"{coded[0].parent} holds codes, which new sheets would not match. Move that folder away.")
    photos, rng = Photos.load(work), np.random.default_rng(0)
    for half in _SOUGHT:
        rows = rng.permutation(_chosen_faces(half, photos, work))
        (folder := work / f"sheets-{half}").mkdir(exist_ok=True)
        for earlier in folder.glob("*.png"):
            earlier.unlink()
        photos.table.image[rows].to_csv(folder / "faces.csv", index=False)
        for number, start in enumerate(range(0, len(rows), _TILES_A_SHEET)):
            pixels = sheet(half, photos, rows[start : start + _TILES_A_SHEET])
            Image.fromarray(pixels).save(folder / f"{number:03}.png")


def _chosen_faces(half: str, photos: Photos, work: Path) -> list[int]:
    """Return the rows of the FairFace and FER+ photos whose upper or lower half should be labelled next."""
    table, rows = labels.labelled(photos), []
    probabilities = _teacher_probabilities(half, len(table), work)
    n_passes = table.image.map(all_passes().groupby("path")[f"{half}_usable"].count()).fillna(0).to_numpy()
    doubt = {name: np.minimum(own / 0.6, (1 - own) / 0.4) for name, own in probabilities.items()}
    # Age lines look like action units.
    probabilities["older"] = doubt["older"] = photos.is_older * sum(doubt[unit] for unit in UNITS[half])
    if half == "lower":  # crying and grimaces look like smiles
        is_unhappy = table.votes_happiness < table.filter(like="votes_").sum(axis=1) / 4
        probabilities["unhappy smile"] = doubt["unhappy smile"] = probabilities["AU12"] * is_unhappy.to_numpy()
    is_usable = table.dataset.isin(("fairface", "ferplus")) & table[f"{half}_usable"].ne(0)
    is_free = is_usable.to_numpy() & photos.is_fitted
    for name in _SOUGHT[half]:
        for passes, scores, count in ((0, doubt[name], _NEW), (1, probabilities[name], _AGAIN)):
            candidates = np.flatnonzero(is_free & (n_passes == passes))
            rows += candidates[np.argsort(-scores[candidates])[:count]].tolist()
            is_free[rows] = False
    return rows


def _teacher_probabilities(half: str, count: int, work: Path) -> dict[str, np.ndarray]:
    """Return, for each unit or state, its probability on the stronger visible side of the first `count` faces."""
    outputs, at = teacher_outputs(half, work)[:count], VIEWS[half].layout.at
    seen = outputs[..., at["visible"]][..., :6].mean(axis=2)
    shown = dict(zip(UNITS[half], np.moveaxis(outputs[..., at["units"]][..., ::N_GRADES], 2, 0), strict=True))
    if half == "upper":
        shown["shut"], shown["lowered"] = np.moveaxis(outputs[..., at["lids"]], 2, 0)
        shown["contact"] = outputs[..., at["contact"].start]
    return {name: (own * (seen > 0.6)).max(axis=1) for name, own in shown.items()} | {"hidden": 1 - seen.min(axis=1)}


def sheet(half: str, photos: Photos, rows: np.ndarray) -> np.ndarray:
    """Return an RGB sheet of numbered tiles. The other half of each face is cut away, so it cannot sway the labels."""
    (width, height, across, span, corners, drop), tiles = _TILES[half], []
    for number, row in enumerate(rows, 1):
        unit = face_unit(places := as_places(photos.landmarks[row])) * span
        matrix = patch_matrices(np.array([places[corners].mean() + 1j * drop * unit, unit, 1j * unit]), width)
        matrix[1, 2] -= (width - height) / 2
        tile = cv2.warpAffine(photos.pictures[row], matrix, (width, height), flags=cv2.INTER_CUBIC)
        tile = cv2.convertScaleAbs(tile, alpha=min(2.5, 250 / (1 + np.quantile(tile, 0.995))))
        tile[:20, :30], tile[:, -3:], tile[-3:] = 0, 255, 255
        tiles.append(cv2.putText(tile, str(number), (2, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2))
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % across)
    return np.vstack([np.hstack(tiles[start : start + across]) for start in range(0, len(tiles), across)])


def write_tables(work: Path) -> None:
    """Write the codes of each half's sheets as work/model-labelled-HALF.csv."""
    for half in UNITS:
        if not any(work.glob(f"sheets-{half}/*.txt")):
            print(f"There are no codes in {work / f'sheets-{half}'}.")
            continue
        table = read_codes(half, work)
        table.to_csv(work / f"model-labelled-{half}.csv", index=False, float_format="%g", lineterminator="\n")


def read_codes(half: str, work: Path) -> pd.DataFrame:
    """Return a row of labels for each coded tile of one half's sheets."""
    paths, rows = pd.read_csv(work / f"sheets-{half}/faces.csv").image, []
    for file in sorted((work / f"sheets-{half}").glob("*.txt")):
        for tile, codes in re.findall(r"^\s*(\d+):(.*)$", file.read_text(), re.MULTILINE):
            rows.append({"path": paths[int(file.stem) * _TILES_A_SHEET + int(tile) - 1], **decoded(half, codes)})
    return pd.DataFrame(rows)


def decoded(half: str, codes: str) -> dict:
    """Turn one tile's codes, such as `12b> 25a c1` or `4a eoh gd1`, into the cells of its row of labels."""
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
