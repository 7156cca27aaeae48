"""Whether each score rests on its own part of the face: python -m benchmarks.locality DATA"""

import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import mien
from mien.geometry.similarity import Similarity
from mien.media.images import read_image
from mien.results.schema import PRESENT_FROM
from recipes.corpus import scored_london_people

UPPER_UNITS = ["AU01", "AU02", "AU04", "AU05", "AU06", "AU07", "AU09"]
WITHIN = 0.15
_ANCHORS = [36, 39, 42, 45, 27]


def joined(first: np.ndarray, second: np.ndarray, landmarks: np.ndarray, axis: int) -> np.ndarray:
    """`first` to the left of the nose's tip, or above it with `axis` 1, and `second` beyond."""
    blend = np.linalg.norm(landmarks[45] - landmarks[36]) / 12
    ramp = ((np.indices(first.shape[:2])[1 - axis] - landmarks[30, axis]) / blend + 0.5).clip(0, 1)[..., None]
    return np.rint(first * (1 - ramp) + second * ramp).astype(np.uint8)


def laid_together(analyzer: mien.Analyzer, neutral: Path, smiling: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The neutral photo, the smiling one laid on it by the eyes and the nose's bridge, and the first's landmarks."""
    rest, smile = (read_image(path).rgb() for path in (neutral, smiling))
    at_rest, smiles = (analyzer(photo).landmarks[0] for photo in (rest, smile))
    matrix = Similarity.fit(smiles[_ANCHORS], at_rest[_ANCHORS]).matrix
    return rest, cv2.warpAffine(smile, matrix, rest.shape[1::-1], borderMode=cv2.BORDER_REPLICATE), at_rest


def exchanged_halves(analyzer: mien.Analyzer, data: Path) -> None:
    photos = pd.read_csv(data / "london/labels.csv", dtype=str).pivot(
        index="subject", columns="expression", values="path"
    )
    leaks, one_sided, is_plain = [], [], []
    for _, own in photos.loc[scored_london_people(data)].iterrows():
        rest, smile, landmarks = laid_together(analyzer, data / "london" / own.neutral, data / "london" / own.smiling)
        is_plain += [analyzer(smile)["AU12"][0] >= PRESENT_FROM > analyzer(rest)["AU12"][0]] * 2
        for (first, second), (active, still) in (
            ((rest, smile), ("left", "right")),
            ((smile, rest), ("right", "left")),
        ):
            leaks.append(abs(analyzer(joined(first, second, landmarks, 1))["AU06"][0] - analyzer(first)["AU06"][0]))
            face = analyzer(joined(first, second, landmarks, 0))
            one_sided.append(face[f"AU12_{active}"][0] >= PRESENT_FROM > face[f"AU12_{still}"][0])
    print(
        f"Mouth exchanged, {len(leaks)} faces: AU06 moves {np.mean(leaks):.3f},",
        f"within {WITHIN} on {np.mean(np.less(leaks, WITHIN)):.1%}",
    )
    print(f"One-sided smiles read as one-sided: {np.mean(one_sided):.1%}")
    print(
        f"  of the {sum(is_plain)} made from a smile and a rest that read so: {np.mean(one_sided, where=is_plain):.1%}"
    )


def masked(pixels: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Everything below the nose, painted out."""
    across = landmarks[45] - landmarks[36]
    y, x = np.indices(pixels.shape[:2])
    is_below = (y - landmarks[33, 1]) * across[0] > (x - landmarks[33, 0]) * across[1]
    return np.where(is_below[..., None], np.array([170, 200, 220], np.uint8), pixels)


def under_a_mask(analyzer: mien.Analyzer, data: Path) -> None:
    labels, changes = pd.read_csv(data / "parts/validation.csv"), []
    for path in labels.path[labels.right_eye.isin(("open", "lowered")) & labels.left_eye.isin(("open", "lowered"))]:
        if len(clear := analyzer(pixels := read_image(data / "parts" / path).rgb())):
            face = analyzer(masked(pixels, clear.landmarks[0]))
            changes.append(abs(face.columns(UPPER_UNITS) - clear.columns(UPPER_UNITS))[0] if len(face) else np.ones(7))
    within = (np.max(changes, axis=1) < WITHIN).mean()
    print(
        f"Under a mask, {len(changes)} faces: upper AUs move {np.mean(changes):.3f},",
        f"all within {WITHIN} on {within:.1%}",
    )


if __name__ == "__main__":
    exchanged_halves(mien.Analyzer(keep_hidden=True), Path(sys.argv[1]))
    under_a_mask(mien.Analyzer(keep_hidden=True, cropped=True), Path(sys.argv[1]))
