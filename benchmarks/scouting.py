"""The faces missed by searching only the tiles that the scout names: python -m benchmarks.scouting FOLDER LARGE

FOLDER holds portraits. They are searched as they are, and again with small FairFace faces pasted beside their own.
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from mien.faces.searches import is_portrait, tiles_of
from mien.media.images import read_image
from mien.media.kinds import is_image
from mien.media.picture import ArrayPicture
from mien.models.storage import load_model
from mien.pipeline.finding import FaceFinder
from recipes.default.photos import FAIRFACE_PHOTOS

N_BYSTANDERS = 2000
_SIDES = 1 / 40, 1 / 9  # of a pasted crop, beside the photo's longer side


def compare(paths: Sequence[Path]) -> str:
    finder, n_faces, n_missed, seconds = FaceFinder(load_model()), 0, 0, {True: 0.0, False: 0.0}
    for path in paths:
        found = {}
        for thorough in seconds:
            picture, began = read_image(path), time.process_time()
            found[thorough] = finder.find(picture, thorough=thorough)
            seconds[thorough] += time.process_time() - began
        n_faces += len(found[True])
        n_missed += sum(not face.is_at([other.square for other in found[False]]) for face in found[True])
    everywhere, scouted = (1000 * spent / len(paths) for spent in seconds.values())
    return (
        f"{n_missed} of {n_faces} faces missed in {len(paths)} photos; {scouted:.1f} ms each, against {everywhere:.1f}"
    )


def bystanders(hosts: Sequence[Path], guests: Sequence[Path]) -> pd.DataFrame:
    """For each guest, pasted anywhere clear of a host's own faces: whether each kind of search finds it."""
    finder, rng, rows = FaceFinder(load_model()), np.random.default_rng(0), []
    portraits = [
        (picture, squares)
        for picture in map(read_image, hosts)
        if tiles_of(picture) and is_portrait(picture, squares := [face.square for face in finder.find(picture)])
    ]
    for guest in guests:
        while True:
            host, taken = portraits[rng.integers(len(portraits))]
            side = round(max(host.width, host.height) * np.exp(rng.uniform(*np.log(_SIDES))))
            x, y = rng.integers([host.width - side, host.height - side]).tolist()
            centre = complex(x + side / 2, y + side / 2)
            if all(abs(centre - own.centre) > 0.6 * (own.side + side) for own in taken):
                break
        pixels = host.rgb().copy()
        pixels[y : y + side, x : x + side] = cv2.resize(
            read_image(guest).rgb(), (side, side), interpolation=cv2.INTER_AREA
        )
        searches = (finder.find(ArrayPicture(pixels), thorough=thorough) for thorough in (True, False))
        rows.append([any(abs(face.square.centre - centre) < side / 2 for face in faces) for faces in searches])
    found = pd.DataFrame(rows, columns=["full search", "scouted"])
    return found.assign(lost=found["full search"] & ~found.scouted)


def main(folder: Path, large: Path) -> None:
    paths = sorted(filter(is_image, folder.rglob("*")))
    print(compare(paths))
    names = [f"train/{FAIRFACE_PHOTOS + 1 + number}.jpg" for number in range(N_BYSTANDERS)]
    found = bystanders(paths, [large / "fairface/fair_face" / name for name in names])
    races = pd.read_csv(large / "fairface/fairface_label_train.csv", index_col="file").race[names].to_numpy()
    print(found.groupby(races).sum(), found.sum().to_dict(), sep="\n")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    main(*map(Path, sys.argv[1:]))
