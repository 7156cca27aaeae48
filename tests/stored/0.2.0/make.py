"""Make the files in this folder. It must run with release 0.2.0: see ../README.md."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from labelled_faces import pulled, pulled_study, save
from media_files import head, scene, write_video

MODELS = {"heads": "expression", "heads-units": "action-units"}
TABLES = {
    "clip.csv": "",
    "baseline.csv": "--baseline 0:0.5",
    "baseline.parquet": "--baseline 0:0.5 --landmarks",
    "own-classes.csv": "--model heads.mien",
}


def make_inputs(folder):
    pulled_study(folder / "study")
    # Faces between the classes keep the scores away from 0 and 1, where a change would not show.
    for number, pull in enumerate(np.linspace(0, 7, 6)):
        save(pulled(90 + number, brows=7 - pull, mouth=pull), folder / "faces" / f"{number}.jpg")
    covered, frowning = head(0).copy(), head(0).copy()
    covered[125:175, 65:155] = (70, 110, 160)
    frowning[45:175, 45:175] = pulled(brows=7, mouth=10)
    shots = [[frowning], [head(0)], [covered], [], [head(0), head(1)]]
    frames = [scene(*((one, 220 * at, 0) for at, one in enumerate(shot)), size=(440, 220)) for shot in shots]
    write_video(folder / "clip.mp4", [frame for frame in frames for _ in range(6)], rate=10)


def main(here, scratch):
    def mien(arguments):
        subprocess.run([sys.executable, "-m", "mien", *shlex.split(arguments)], cwd=scratch, check=True)

    make_inputs(scratch)
    for name, task in MODELS.items():
        mien(f"train {task} study/labels.csv --cropped --jobs 1 -o {name}.mien")
        mien(f"analyze faces --cropped --keep-hidden --jobs 1 --model {name}.mien -o expected/{name}.csv")
    for name, options in TABLES.items():
        mien(f"analyze clip.mp4 --jobs 1 {options} -o {name}")
        for command in ("events", "summary"):
            mien(f"{command} {name} -o expected/{name}.{command}.csv")
        record = (scratch / f"{name}.json").read_text().replace(json.dumps(str(scratch))[1:-1], "/study")
        (here / f"{name}.json").write_text(record)
    (scratch / "baseline.csv.json").unlink()
    for command in ("events", "summary"):
        mien(f"{command} baseline.csv -o expected/without-record/baseline.csv.{command}.csv")
    for pattern in ("*.mien", "faces/*.jpg", "expected/**/*.csv", *TABLES):
        for file in scratch.glob(pattern):
            (copy := here / file.relative_to(scratch)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(__file__).parent, Path(scratch).resolve())
