"""The faces missed by searching only the tiles that the scout names: python -m benchmarks.scouting FOLDER..."""

import sys
import time
from pathlib import Path

import cv2

from mien.media.images import read_image
from mien.media.kinds import is_image
from mien.pipeline.finding import FaceFinder


def compare(folder: Path) -> str:
    finder, paths = FaceFinder(), sorted(filter(is_image, folder.rglob("*")))
    n_faces, n_missed, seconds = 0, 0, {True: 0.0, False: 0.0}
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


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for name in sys.argv[1:]:
        print(f"{name}: {compare(Path(name))}")
