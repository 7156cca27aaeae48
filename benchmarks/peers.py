"""Run fer and MediaPipe, to set beside mien. They need an older NumPy, so this runs in their own environment:

    python3.11 -m venv .peers
    .peers/bin/pip install -r benchmarks/peers-requirements.txt
    .peers/bin/pip install --no-deps fer==25.10.3 mediapipe==0.10.21    # or they bring PyTorch and JAX, unused

    .peers/bin/python benchmarks/peers.py speed mediapipe VIDEO [--faces 4]     # benchmarks/speed.py calls this
    .peers/bin/python benchmarks/peers.py accuracy LABELS.csv                   # fer, on a labels table of crops
    .peers/bin/python benchmarks/peers.py crops FOLDER OUT.csv                  # fer's expression for each crop

Each is imported late, so that the limit of one thread is set first.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTEROP_THREADS", "TF_NUM_INTRAOP_THREADS")
OUR_NAMES = {"angry": "anger", "happy": "happiness", "sad": "sadness"}

# Does a peer's whole work on a BGR frame, and says how many faces it found.
Peer = Callable[[Any], int]


def face_mesh(n_faces: int) -> Peer:
    """At its fastest: no irises, and told how many faces there are, so that it tracks them without its detector."""
    import cv2
    from mediapipe.python.solutions.face_mesh import FaceMesh

    mesh = FaceMesh(static_image_mode=False, max_num_faces=n_faces, refine_landmarks=False)

    def count(bgr: Any) -> int:
        rgb = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
        rgb.flags.writeable = False  # which spares MediaPipe a copy
        return len(mesh.process(rgb).multi_face_landmarks or ())

    return count


def fer(_n_faces: int) -> Peer:
    """With its default detector, the quicker of its two."""
    from fer.fer import FER

    reader = FER()
    return lambda bgr: len(reader.detect_emotions(bgr))


PEERS = {"mediapipe": face_mesh, "fer": fer}


def speed(peer: str, video: Path, faces: int) -> None:
    """CPU time with decoding. The first frame, which loads the networks, is left out, as it is for mien."""
    import cv2

    cv2.setNumThreads(1)
    count_faces = PEERS[peer](faces)
    capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    is_read, bgr = capture.read()
    if not is_read:
        raise SystemExit(f"{video}: holds no readable frame")
    count_faces(bgr)
    counts, began = [], time.process_time()
    while capture.grab():
        counts.append(count_faces(capture.retrieve()[1]))
    seconds = time.process_time() - began
    print(json.dumps({"ms_a_frame": 1000 * seconds / len(counts), "faces_a_frame": sum(counts) / len(counts)}))


def expressions_of(paths: list[Path]) -> list[str]:
    """Each picture is given to fer as the face's box, so that its detector misses none."""
    import cv2
    from fer.fer import FER

    reader = FER(offsets=(0, 0))

    def expression(path: Path) -> str:
        bgr = cv2.imread(str(path))
        side = max(bgr.shape)
        (face,) = reader.detect_emotions(cv2.resize(bgr, (side, side)), face_rectangles=[(0, 0, side, side)])
        _, name = max((score, name) for name, score in face["emotions"].items())
        return OUR_NAMES.get(name, name)

    return [expression(path) for path in paths]


def accuracy(labels: Path) -> None:
    import pandas as pd

    table = pd.read_csv(labels)
    is_right = table.expression == expressions_of([labels.parent / path for path in table.path])
    over_classes = is_right.groupby(table.expression).mean().mean()
    print(f"fer on {len(table)} faces: {is_right.mean():.1%}, mean over classes {over_classes:.1%}")


def crops(folder: Path, output: Path) -> None:
    import pandas as pd

    paths = sorted(folder.iterdir())
    table = pd.DataFrame({"file": [path.name for path in paths], "expression": expressions_of(paths)})
    table.to_csv(output, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    tasks = parser.add_subparsers(required=True)
    for task, paths in [(speed, ["video"]), (accuracy, ["labels"]), (crops, ["folder", "output"])]:
        command = tasks.add_parser(task.__name__)
        command.set_defaults(task=task)
        if task is speed:
            command.add_argument("peer", choices=PEERS)
            command.add_argument("--faces", type=int, default=1, help="how many the video shows")
        for name in paths:
            command.add_argument(name, type=Path)
    arguments = vars(parser.parse_args())
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"), MPLBACKEND="Agg")
    arguments.pop("task")(**arguments)


if __name__ == "__main__":
    main()
