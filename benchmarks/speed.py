"""Speed, stage by stage and beside the peers: python -m benchmarks.speed CLIP [--peer PYTHON SCRIPT]

CLIP is a video of one face. Everything runs on one thread, and times are CPU time unless they say otherwise.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import av
import cv2
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

import mien
from mien.faces.detector import Detector
from mien.faces.fitter import Fitter
from mien.litert import Network
from mien.media.video import Video
from mien.pipeline import analyzer as pipeline
from mien.pipeline.scoring import Reader
from mien.tables.layout import Layout

REPEATS = 3
STAGES = {
    "detector": (Detector, "__call__"),
    "landmarks": (Fitter, "__call__"),
    "alignment": (pipeline, "align"),
    "model": (Reader, "read"),
    "rows": (Layout, "rows"),
    "the networks within those": (Network, "run"),
}


def cpu_seconds(work: Callable[[], object]) -> float:
    """The best of a few runs, with any processes that they start."""

    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    times = []
    for _ in range(REPEATS):
        start = now()
        work()
        times.append(now() - start)
    return min(times)


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "mien", *map(str, arguments)], check=True, capture_output=True)


def decode(path: Path) -> int:
    with Video(path) as video:
        return sum(1 for _ in video.frames())


def pictures_of(path: Path, count: int) -> Iterator[np.ndarray]:
    with Video(path) as video:
        for _, frame in zip(range(count), video.frames(), strict=False):
            yield frame.picture.rgb()


def write_clip(path: Path, pictures: Iterable[np.ndarray]) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=24, options={"preset": "veryfast"})
        for number, picture in enumerate(pictures):
            if not number:
                stream.height, stream.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    return path


def through_the_command(clip: Path, scratch: Path, model: str) -> float:
    """Milliseconds a frame, decoding and writing included. Like the peers' figures, it leaves out start-up."""
    arguments = ("analyze", clip, "-o", scratch / "out.csv", "--jobs", 1, "--model", model)
    command(*arguments)
    whole, start_up = cpu_seconds(lambda: command(*arguments)), cpu_seconds(lambda: command(*arguments, "--end", 0.01))
    per_frame = 1000 * (whole - start_up) / (decode(clip) - 1)
    print(f"mien analyze --model {model}: {per_frame:.2f} ms a frame, after {start_up:.2f} s of start-up")
    return per_frame


def stages(clip: Path, model: str) -> None:
    analyzer, spent, frames = mien.Analyzer(model, threads=1), Counter(), decode(clip)
    list(analyzer.rows(clip))

    def timed(name: str, function: Callable) -> Callable:
        def wrapper(*arguments: object) -> object:
            start = time.thread_time()
            result = function(*arguments)
            spent[name] += time.thread_time() - start
            return result

        return wrapper

    with ExitStack() as patches:
        for name, (owner, attribute) in STAGES.items():
            patches.enter_context(patch.object(owner, attribute, timed(name, getattr(owner, attribute))))
        list(analyzer.rows(clip))
    spent["decoding"] = cpu_seconds(lambda: decode(clip))
    spent["floor (decoding and networks)"] = spent["decoding"] + spent["the networks within those"]
    spent["mien.analyze"] = cpu_seconds(lambda: analyzer.layout.to_arrow(list(analyzer.rows(clip))))
    spent["Analyzer.stream"] = cpu_seconds(lambda: sum(1 for _ in analyzer.stream(clip)))
    print(f"{model}:", ", ".join(f"{name} {1000 * seconds / frames:.2f}" for name, seconds in spent.items()))


def other_videos(clip: Path, scratch: Path) -> None:
    analyzer = mien.Analyzer(threads=1)
    x, _, width, _ = analyzer(next(pictures_of(clip, 1))).boxes[0]

    def crowd(picture: np.ndarray) -> np.ndarray:
        left = max(int(x + width / 2) - 192, 0)
        return np.pad(np.tile(picture[:360, left : left + 384], (2, 5, 1)), ((180, 180), (0, 0), (0, 0)))

    scenes = {
        "1080p": lambda picture: cv2.resize(picture, (1920, 1080)),
        "4K": lambda picture: cv2.resize(picture, (3840, 2160)),
        "1080p, ten faces": crowd,
        "360p, no face": lambda picture: cv2.resize(picture[:90, :160], (640, 360)),
    }
    for name, make in scenes.items():
        path = write_clip(scratch / "scene.mp4", map(make, pictures_of(clip, 120)))
        found = sum((rows.face >= 0).sum() for rows in analyzer.rows(path)) / 120
        whole = cpu_seconds(lambda path=path: list(analyzer.rows(path))) / 0.12
        decoding = cpu_seconds(lambda path=path: decode(path)) / 0.12
        print(f"{name}: {whole:.2f} ms a frame, of which decoding {decoding:.2f}; {found:.1f} faces a frame")


def photos(clip: Path, scratch: Path, n_crops: int) -> None:
    analyzer, pictures = mien.Analyzer(threads=1), list(pictures_of(clip, 100))
    Image.fromarray(pictures[0]).save(scratch / "photo.jpg")
    Image.fromarray(pictures[0]).resize((4000, 3000)).save(scratch / "large.jpg", quality=92)
    for name in ("photo.jpg", "large.jpg"):
        print(f"{name} in Python: {1000 * cpu_seconds(lambda name=name: analyzer(scratch / name)):.0f} ms")
    for arguments in (["--help"], ["analyze", scratch / "photo.jpg"], ["analyze", scratch / "large.jpg"]):
        start = time.perf_counter()
        seconds = cpu_seconds(lambda arguments=arguments: command(*arguments))
        wall = (time.perf_counter() - start) / REPEATS
        print(f"cold mien {arguments[0]} {Path(arguments[-1]).name}: {seconds:.2f} s, {wall:.2f} s on the clock")
    boxes = [analyzer(picture).boxes[0] for picture in pictures]
    crops = [
        Image.fromarray(p).crop((x, y - h / 5, x + w, y + h)) for p, (x, y, w, h) in zip(pictures, boxes, strict=True)
    ]
    (folder := scratch / "crops").mkdir()
    for number in range(n_crops):
        crops[number % len(crops)].resize((96, 96)).save(folder / f"{number}.jpg")
    start = os.times().children_user + os.times().children_system
    command("analyze", folder, "--cropped", "-o", scratch / "crops.csv", "--jobs", 1)
    seconds = os.times().children_user + os.times().children_system - start
    print(f"{n_crops} crops: {1000 * seconds / n_crops:.2f} ms each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--peer", nargs=2, metavar=("PYTHON", "SCRIPT"), help="the peers' environment and runner")
    parser.add_argument("--crops", type=int, default=10_000)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        ours = {model: through_the_command(arguments.clip, Path(folder), model) for model in ("default", "forest")}
        for peer in ("mediapipe", "fer") if arguments.peer else ():
            run = [*arguments.peer, "video", peer, arguments.clip]
            outputs = [subprocess.run(run, check=True, capture_output=True).stdout for _ in range(REPEATS)]
            theirs = min(json.loads(output.splitlines()[-1])["cpu_ms_per_frame"] for output in outputs)
            ratios = ", ".join(f"{theirs / per_frame:.1f} times {model}'s" for model, per_frame in ours.items())
            print(f"{peer}: {theirs:.2f} ms a frame, {ratios}")
        for model in ours:
            stages(arguments.clip, model)
        other_videos(arguments.clip, Path(folder))
        photos(arguments.clip, Path(folder), arguments.crops)


if __name__ == "__main__":
    main()
