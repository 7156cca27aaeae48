"""Make the files in this folder. It must run with release 0.1.0: see README.md."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from labelled_faces import crop, save, striped_study
from media_files import head, scene, write_video

FOREST = "--trees 12 --min-split 6 --distances 4 --angles 4 --histograms 8"
AUTOENCODER = "--autoencoder retrain --point-units 2 --part-units 1 --autoencoder-examples 640"
MODELS = {
    "forest": f"expression {FOREST} {AUTOENCODER}",
    "forest-units": "action-units --trees 12 --leps forest.mien --autoencoder forest.mien",
    "region-net": "action-units --method region-net --autoencoder forest.mien",
    "conv": "expression --method conv --epochs 3",
    "conv-units": "action-units --method conv --epochs 3",
}
TABLES = {"clip.csv": "", "clip.parquet": "--landmarks", "own-classes.csv": "--model conv.mien"}


def make_inputs(folder):
    labels = striped_study(folder / "study", takes=2)
    table = pd.read_csv(labels)
    table.assign(AU12_intensity=4 * table.AU12, AU24=1 - table.AU12).to_csv(labels, index=False)
    # Faces between the two classes keep the scores away from 0 and 1, where a change would not show.
    for number, share in enumerate(np.linspace(0, 1, 6)):
        plain, striped = crop(90 + number), crop(90 + number, striped=True)
        save(((1 - share) * plain + share * striped).astype(np.uint8), folder / "faces" / f"{number}.jpg")
    covered = head(0).copy()
    covered[125:175, 65:155] = np.random.default_rng(0).integers(256, size=(50, 90, 1))
    shots = [[head(0)], [covered], [], [head(0), head(1)]]
    frames = [scene(*((one, 220 * at, 0) for at, one in enumerate(shot)), size=(440, 220)) for shot in shots]
    write_video(folder / "clip.mp4", [frame for frame in frames for _ in range(6)], rate=10)


def main(here, scratch):
    def mien(arguments):
        subprocess.run([sys.executable, "-m", "mien", *shlex.split(arguments)], cwd=scratch, check=True)

    make_inputs(scratch)
    for name, options in MODELS.items():
        mien(f"train {options} study/labels.csv --cropped --jobs 1 -o {name}.mien")
        mien(f"analyze faces --cropped --keep-hidden --jobs 1 --model {name}.mien -o expected/{name}.csv")
    for name, options in TABLES.items():
        mien(f"analyze clip.mp4 --jobs 1 {options} -o {name}")
        for command in ("events", "summary"):
            mien(f"{command} {name} -o expected/{name}.{command}.csv")
        record = (scratch / f"{name}.json").read_text().replace(json.dumps(str(scratch))[1:-1], "/study")
        (here / f"{name}.json").write_text(record)
    for pattern in ("*.mien", "faces/*.jpg", "expected/*.csv", *TABLES):
        for file in scratch.glob(pattern):
            (copy := here / file.relative_to(scratch)).parent.mkdir(exist_ok=True)
            shutil.copyfile(file, copy)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(__file__).parent, Path(scratch).resolve())
