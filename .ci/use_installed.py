"""Use an installed mien as a new user would, in an empty folder: the demo, then a video to analyse and to render."""

import csv
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
from PIL import Image

FRAMES = 12
FACE = Path(__file__).parents[1] / "docs/pictures/clear-and-covered.jpg"


def mien(*arguments: str) -> None:
    subprocess.run([Path(sys.executable).with_name("mien"), *arguments], check=True)


mien("demo")
assert Path("mien-demo.png").stat().st_size

pixels = np.asarray(Image.open(FACE).convert("RGB"))
with av.open("clip.mp4", "w") as clip:
    track = clip.add_stream("libx264", 25, width=640, height=640 * len(pixels) // pixels.shape[1] // 2 * 2)
    for number in range(FRAMES):
        clip.mux(track.encode(av.VideoFrame.from_ndarray(np.roll(pixels, number, axis=1), format="rgb24")))
    clip.mux(track.encode())

mien("analyze", "clip.mp4", "-o", "clip.csv")
with Path("clip.csv").open(encoding="utf-8-sig", newline="") as table:
    assert {int(row["frame"]) for row in csv.DictReader(table) if row["status"] == "ok"} == set(range(FRAMES))

mien("render", "clip.mp4", "-o", "drawn.mp4")
with av.open("drawn.mp4") as drawn:
    assert sum(1 for _ in drawn.decode(video=0)) == FRAMES
