"""Speed of the `mien` command, beside the peers: python -m benchmarks.speed CLIP [PART...] [--peers PYTHON]

CLIP is a 640x360 video of one face. docs/figures.md uses WolfgangLanger_Pexels.mp4, by Wolfgang Langer on Pexels,
from py-feat's test data. PYTHON is that of the environment that benchmarks/peers.py describes.

Times are the CPU time of `--jobs 1`, with decoding and writing and without start-up, unless they say otherwise.
Each is the median of a few rounds, in which those that are compared take turns.
"""

import argparse
import itertools
import json
import math
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from PIL import Image

import mien

PEERS_SCRIPT = Path(__file__).with_name("peers.py")
RUN_ONCE = ("fer",)  # one run of it takes longer than all the others' rounds together
LONG_SECONDS = 360
SCENE_FRAMES = 240
N_PHOTOS, N_LARGE_PHOTOS, N_CROPS = 200, 20, 2000


class Run(NamedTuple):
    cpu: float
    wall: float


class Pace(NamedTuple):
    ms_a_frame: float
    faces_a_frame: float

    def __str__(self) -> str:
        return f"{self.ms_a_frame:.2f} ms, finding {self.faces_a_frame:.2f} faces"


def run_mien(*arguments: object) -> Run:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began = Run(cpu(), time.perf_counter())
    subprocess.run([sys.executable, "-m", "mien", *map(str, arguments)], check=True, capture_output=True)
    return Run(cpu() - began.cpu, time.perf_counter() - began.wall)


@dataclass
class Bench:
    clip: Path
    scratch: Path
    peers: Path | None
    rounds: int
    scale: float

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), 4)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def pictures(self, count: int) -> Iterator[np.ndarray]:
        with av.open(str(self.clip)) as container:
            yield from (f.to_ndarray(format="rgb24") for f in itertools.islice(container.decode(video=0), count))

    def scene(self, change: Callable[[np.ndarray], np.ndarray]) -> Path:
        """The start of the clip, with each picture changed."""
        height, width = change(next(self.pictures(1))).shape[:2]
        with av.open(str(path := self.new_folder() / "scene.mp4"), "w") as container:
            track = container.add_stream("libx264", 24, {"preset": "veryfast"}, width=width, height=height)
            for picture in self.pictures(self.scaled(SCENE_FRAMES)):
                container.mux(track.encode(av.VideoFrame.from_ndarray(change(picture), format="rgb24")))
            container.mux(track.encode())
        return path

    def scaled_clip(self) -> Path:
        return self.clip if self.scale >= 1 else self.scene(np.copy)

    def photos(self, count: int, change: Callable[[Image.Image], Image.Image] = Image.Image.copy) -> Path:
        folder = self.new_folder()
        for number, picture in zip(range(count), itertools.cycle(self.pictures(count))):
            change(Image.fromarray(picture)).save(folder / f"{number}.jpg", quality=92)
        return folder

    def analyze(self, source: Path, *options: object, jobs: int = 1) -> tuple[Run, Path]:
        table = self.new_folder() / "table.csv"
        return run_mien("analyze", source, "-o", table, "--jobs", jobs, *options), table

    def on_two_cores(self, title: str, video: Path) -> None:
        """By the clock and with start-up, so it needs two idle cores.

        Busy cores slow each other. Two separate runs at once show the most that this processor can gain.
        """

        def seconds(jobs: int) -> float:
            return self.analyze(video, jobs=jobs)[0].wall

        with ThreadPoolExecutor(2) as pool:
            rounds = [(seconds(1), seconds(2), max(pool.map(seconds, (1, 1)))) for _ in range(self.rounds)]
        one, two, both = np.median(rounds, axis=0)
        print(f"{title}: {one:.1f} s on one core, {two:.1f} s on two; {one / two:.2f} times", flush=True)
        print(f"    two separate runs at once: {both:.1f} s; {2 * one / both:.2f} times", flush=True)

    def our_pace(self, source: Path, *options: str) -> Pace:
        """For a video or a folder of photos. A run on only the first few pictures measures the start-up."""
        first = (min(source.iterdir()),) if source.is_dir() else (source, "--end", 0.1)
        self.analyze(*first, *options)  # fills the caches
        runs, paths = zip(self.analyze(*first, *options), self.analyze(source, *options), strict=True)
        tables = list(map(mien.read_table, paths))
        n_first, n_frames = (len(table.drop_duplicates(["source", "frame"])) for table in tables)
        return Pace(1000 * (runs[1].cpu - runs[0].cpu) / (n_frames - n_first), tables[1].face.notna().sum() / n_frames)

    def peer_pace(self, peer: str, video: Path, n_faces: int) -> Pace:
        command = [self.peers, PEERS_SCRIPT, "speed", peer, video, f"--faces={n_faces}"]
        return Pace(**json.loads(subprocess.run(command, check=True, capture_output=True).stdout.splitlines()[-1]))

    def compare(self, title: str, source: Path, *options: str, peers: tuple[str, ...] = (), n_faces: int = 1) -> None:
        peers = peers if self.peers else ()
        paces = defaultdict(list)
        for turn in range(self.rounds):
            paces["mien"].append(self.our_pace(source, *options))
            for peer in peers:
                if peer not in RUN_ONCE or not turn:
                    paces[peer].append(self.peer_pace(peer, source, n_faces))
        ours, *theirs = map(statistics.median_low, paces.values())
        print(f"{title}: {ours}", flush=True)
        for peer, pace in zip(peers, theirs, strict=True):
            print(f"    {peer}: {pace}; {pace.ms_a_frame / ours.ms_a_frame:.2f} times mien's", flush=True)


def one_face(bench: Bench) -> None:
    bench.compare("360p, one face", bench.scaled_clip(), peers=("mediapipe", "fer"))


def models(bench: Bench) -> None:
    for model in ("large", "forest"):
        bench.compare(f"360p, one face, --model {model}", bench.scaled_clip(), "--model", model)


def four_faces(bench: Bench) -> None:
    call = bench.scene(lambda picture: np.tile(cv2.resize(picture, (960, 540)), (2, 2, 1)))
    bench.compare("1080p, four faces", call, peers=("mediapipe",), n_faces=4)


def other_videos(bench: Bench) -> None:
    bench.compare("360p, no face", bench.scene(lambda picture: cv2.resize(picture[:90, :160], (640, 360))))
    for name, size in {"1080p": (1920, 1080), "4K": (3840, 2160)}.items():
        bench.compare(f"{name}, one face", bench.scene(lambda picture, size=size: cv2.resize(picture, size)))


def short_video(bench: Bench) -> None:
    bench.on_two_cores("One short clip at 1080p", bench.scene(lambda picture: cv2.resize(picture, (1920, 1080))))


def long_video(bench: Bench) -> None:
    path = bench.new_folder() / "long.mp4"
    with av.open(str(bench.clip)) as clip, av.open(str(path), "w") as looped:
        source = clip.streams.video[0]
        track, length = looped.add_stream_from_template(source), float(source.duration * source.time_base)
        for turn in range(turns := math.ceil(LONG_SECONDS * bench.scale / length)):
            clip.seek(0)
            for packet in clip.demux(source):
                if packet.size:
                    packet.pts, packet.dts = (stamp + turn * source.duration for stamp in (packet.pts, packet.dts))
                    packet.stream = track
                    looped.mux(packet)
    bench.on_two_cores(f"One video of {turns * length:.0f} s", path)


def photos(bench: Bench) -> None:
    x, y, width, height = mien.Analyzer()(next(bench.pictures(1))).boxes[0]
    box = (x, y - height / 5, x + width, y + height)
    bench.compare("A folder of 640x360 photos", bench.photos(bench.scaled(N_PHOTOS)))
    large = bench.photos(bench.scaled(N_LARGE_PHOTOS), lambda photo: photo.resize((4608, 2592)))
    bench.compare("A folder of 12-megapixel photos", large)
    crops = bench.photos(bench.scaled(N_CROPS), lambda photo: photo.crop(tuple(map(float, box))).resize((96, 96)))
    bench.compare("A folder of 96x96 crops", crops, "--cropped")


def cold_start(bench: Bench) -> None:
    photo = bench.photos(1) / "0.jpg"
    for title, run in {"A photo": lambda: bench.analyze(photo)[0], "mien --help": lambda: run_mien("--help")}.items():
        cpu, wall = np.median([run() for _ in range(bench.rounds)], axis=0)
        print(f"{title}, from a cold process: {cpu:.2f} s, and {wall:.2f} s by the clock")


PARTS = {
    part.__name__: part
    for part in (one_face, four_faces, models, other_videos, short_video, long_video, photos, cold_start)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--peers", type=Path, metavar="PYTHON")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="below 1, shrinks the inputs for a quick look")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.clip, Path(scratch), arguments.peers, arguments.rounds, arguments.scale)
        for name in arguments.parts or PARTS:
            PARTS[name](bench)


if __name__ == "__main__":
    main()
