"""Time `mien render`, `mien report` and `mien live`: `python -m benchmarks.views VIDEO [render] [report] [live]`.

VIDEO shows one face. It is scaled to 1280x720 and played at 30 frames a second. The last two need Chromium.
"""

import os
import queue
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

import mien
from mien.media.video import Video
from mien.media.video_writer import write_video
from mien.streaming.live import live
from mien.tables.columns import schema_of
from mien.tables.writing import write_table
from tests.browsers import open_browser, wait_for

RATE, SIZE = 30, (1280, 720)
# Chromium is busy for a while after it starts, and a user's browser is already running.
SETTLING_SECONDS = 5


def make_720p(source, path):
    with Video(source) as video:
        frames = ((frame.number / RATE, cv2.resize(frame.picture.rgb(), SIZE)) for frame in video.frames())
        write_video(frames, path, rate=RATE, sound_of=source)


def run_command(*arguments):
    """Wall and CPU seconds of a cold `mien` process that may use one core."""

    def pin():
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "mien", *map(str, arguments)], check=True, preexec_fn=pin, capture_output=True
    )
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_render(clip):
    with Video(clip) as video:
        seconds = video.duration
    wall, cpu = run_command("render", clip, "-o", clip.with_name("rendered.mp4"))
    print(f"render: {seconds:.1f} s of 720p in {wall:.1f} s ({cpu:.1f} s of CPU, {seconds / cpu:.1f} times real time)")


def time_report(clip):
    table, frames = mien.analyze(clip, largest=True, jobs=1), 3600 * RATE
    hour = table.iloc[np.arange(frames) % len(table)].reset_index(drop=True)
    hour["frame"], hour["time"] = np.arange(frames), np.arange(frames) / RATE
    # Repeats would compress far better than a real hour, so each score gets noise of its own.
    outputs = [output for output in schema_of(hour).outputs if output.range == (0, 1)]
    scores = [name for output in outputs for name in output.columns if "_intensity" not in name]
    noise = np.random.default_rng(0).normal(0, 0.02, (frames, len(scores)))
    hour[scores] = (hour[scores] + noise).clip(0, 1).round(4)
    write_table(hour, path := clip.with_name("hour.csv"))
    wall, cpu = run_command("report", path, "-o", page := clip.with_name("hour.html"))
    opened = []
    with open_browser() as browser:
        time.sleep(SETTLING_SECONDS)
        for _ in range(5):
            browser.get("about:blank")
            browser.get(page.as_uri())
            opened.append(wait_for(browser, "document.body.dataset.shown && performance.now()") / 1000)
    print(f"report: an hour is {page.stat().st_size / 1e6:.1f} MB, made in {wall:.1f} s ({cpu:.1f} s of CPU)")
    print(f"report: its timelines are drawn after {opened[0]:.2f} s the first time; median {np.median(opened):.2f} s")


def time_live(clip):
    addresses = queue.Queue()
    with open_browser() as browser, ThreadPoolExecutor(1) as pool:
        time.sleep(SETTLING_SECONDS)
        playing = pool.submit(live, clip, show=addresses.put)
        browser.get(addresses.get(timeout=60))
        browser.execute_script(
            "window.seen = []; addEventListener('frame', (e) => seen.push([e.detail.time, e.detail.delay]))"
        )
        playing.result()
        times, delays = np.array(browser.execute_script("return seen")).T
    median, high = 1000 * np.percentile(delays, [50, 95])
    print(f"live: frame to canvas takes {median:.0f} ms, and {high:.0f} ms at the 95th percentile")
    print(f"live: {(len(times) - 1) / np.ptp(times):.1f} of {RATE} frames a second are shown")


if __name__ == "__main__":
    parts = {"render": time_render, "report": time_report, "live": time_live}
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        make_720p(Path(sys.argv[1]), clip := Path(folder) / "720p.mp4")
        for name in sys.argv[2:] or parts:
            parts[name](clip)
