"""Whole-study figures: two workers against one, memory over a long video, a restart, and steadiness of events.

    python benchmarks/study.py VIDEO [scaling] [memory] [restart] [events] [--scale 0.1]

VIDEO is a short clip with one face. Scaling needs two idle cores. `--scale` shrinks the inputs for a quick look.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import groupby
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self):
        return f"{self.wall:.2f} s ({self.cpu:.2f} s of the main process's CPU), {self.megabytes:.0f} MB"


def run(*arguments):
    """Time a Python command from a cold process, with its output going to a pipe that is drained."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        while process.stdout.read(2**16):
            pass
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit)


def mien(*arguments):
    return run("-m", "mien", *arguments)


def looped(video, seconds, path):
    """The clip over and over, without encoding it again."""
    import av

    with av.open(str(video)) as source, av.open(str(path), "w") as target:
        stream = source.streams.video[0]
        copy = target.add_stream_from_template(stream)
        for repeat in range(max(round(seconds / (stream.duration * stream.time_base)), 1)):
            source.seek(0)
            for packet in source.demux(stream):
                if packet.size:
                    packet.pts += repeat * stream.duration
                    packet.dts += repeat * stream.duration
                    packet.stream = copy
                    target.mux(packet)
    return path


def scaling(video, folder, scale):
    (folder / "videos").mkdir()
    first = looped(video, 120 * scale, folder / "videos" / "0.mp4")
    for number in range(1, 4):
        shutil.copy(first, folder / "videos" / f"{number}.mp4")
    one, two = (mien("analyze", folder / "videos", "-o", folder / f"by-{jobs}", "--jobs", jobs).wall for jobs in (1, 2))
    print(f"Four videos of {120 * scale:g} s: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f} times as fast")


def memory(video, folder, scale):
    costs = []
    for minutes in (6 * scale, 60 * scale):
        long = looped(video, 60 * minutes, folder / "long.mp4")
        costs.append(mien("analyze", long, "-o", folder / "long.csv", "--jobs", 1))
        print(f"{minutes:g} minutes of video: {costs[-1]}")
    print(f"The longer takes {costs[1].megabytes / costs[0].megabytes - 1:+.1%} memory")
    print(f"Its events: {mien('events', folder / 'long.csv')}")


def restart(video, folder, scale):
    import av

    with av.open(str(video)) as source:
        picture = next(source.decode(video=0)).to_image()
    left = (picture.width - picture.height) // 2
    picture.crop((left, 0, left + picture.height, picture.height)).resize((96, 96)).save(folder / "crop.jpg")
    count = round(10_000 * scale)
    for number in range(count):
        (folder / "crops" / f"{number // 100}").mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "crop.jpg", folder / "crops" / f"{number // 100}" / f"{number}.jpg")
    command = ["analyze", folder / "crops", "--cropped", "--jobs", 1]
    print(f"{count:,} crops to a pipe: {mien(*command)}")
    print(f"To a folder: {mien(*command, '-o', folder / 'tables')}")
    print(f"Again, with nothing to do: {mien(*command, '-o', folder / 'tables')}")


def events(video, *_):
    import mien

    table = mien.analyze(video, largest=True)
    labels, steady = table.expression.dropna(), mien.find_events(table).query("kind == 'expression'").name
    changes = [len(list(groupby(names))) - 1 for names in (labels, steady)]
    print("The top expression changes {} times frame by frame, and {} times in the events".format(*changes))


def main():
    # Events come last: a child's peak memory starts from its parent's, and they load the models here.
    parts = {part.__name__: part for part in (scaling, memory, restart, events)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {unknown.pop()}")
    for name, part in parts.items():
        if name in (options.parts or parts):
            with tempfile.TemporaryDirectory() as folder:
                part(options.video, Path(folder), options.scale)


if __name__ == "__main__":
    main()
