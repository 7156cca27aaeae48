"""Take the screenshots of the app for the README and the docs: `python -m recipes.app_pictures [DATA]`.

It needs Chromium and its driver, as the browser tests do. The study is made up: each video fades between one person's
neutral and smiling photos from the London Set.
"""

import io
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import mien
from mien.drawing.raster import paint_text
from mien.media.images import read_image
from mien.media.video_writer import write_video
from mien.overlays.portrait import with_a_mask

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

from app_pages import go_to, press, running_app, wait_for_words  # noqa: E402
from browsers import open_browser, resize, wait_for  # noqa: E402

PICTURES = ROOT / "docs" / "pictures"
WINDOW = (1280, 680)
N_PEOPLE, MASKED = 8, 2
RATE, SECONDS = 10, 13
TRIALS = ((1, 4, "joke"), (4, 7, "news"), (7, 10, "joke"), (10, 13, "news"))
MADE_UP = "A made-up study. Faces: Face Research Lab London Set (DeBruine and Jones, CC BY 4.0)"


def write_study(folder, data):
    """Write the videos, the study table and the trials."""
    rng, analyzer = np.random.default_rng(0), mien.Analyzer()
    rows = ["source,participant,group"]
    for number, smiling in enumerate(sorted((data / "london" / "images").glob("*_08.jpg"))[::7][:N_PEOPLE], 1):
        paths = smiling.with_name(smiling.name.replace("_08", "_03")), smiling
        neutral, smile = (
            cv2.resize(read_image(path).rgb(), (320, 320), interpolation=cv2.INTER_AREA) for path in paths
        )
        masked = with_a_mask(neutral, analyzer(neutral).landmarks[0])
        peaks = [start + rng.uniform(1.1, 1.6) for start, _, condition in TRIALS if condition == "joke"]
        frames = []
        for time in np.arange(RATE * SECONDS) / RATE:
            amount = float(sum(np.exp(-(((time - peak) / 0.9) ** 2)) for peak in peaks))
            faded = cv2.addWeighted(neutral, 1 - amount, smile, amount, 0)
            frames.append((time, masked if number == MASKED and 4.3 < time < 6.2 else faded))
        write_video(frames, folder / f"P{number:02}.mp4", rate=RATE)
        rows.append(f"P{number:02}.mp4,P{number:02},{'AB'[number % 2 == 0]}")
    (folder / "study.csv").write_text("\n".join(rows))
    (folder / "trials.csv").write_text("\n".join(["start,end,condition", *(",".join(map(str, row)) for row in TRIALS)]))


def save_screenshot(browser, name):
    """Save what the window shows, with the credit under it, once its pictures have come."""
    wait_for(browser, "[...document.images].every((image) => image.complete)")
    window = np.asarray(Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("RGB"))
    pixels = np.pad(window, ((0, 26), (0, 0), (0, 0)), constant_values=80)
    paint_text(pixels, MADE_UP, 10, len(window) + 5, 13)
    Image.fromarray(np.pad(pixels, ((1, 1), (1, 1), (0, 0)), constant_values=200)).save(PICTURES / name, optimize=True)


def take_pictures(folder):
    with running_app(folder) as (_, address), open_browser() as browser:
        resize(browser, WINDOW)
        browser.get(address)
        go_to(browser, "Analyse")
        press(browser, "Analyse 8")
        wait_for_words(browser, "Check for changes", 600)
        go_to(browser, "People")
        wait_for(browser, "document.querySelectorAll('#people figure').length >= 6")
        save_screenshot(browser, "app-people.png")
        go_to(browser, "Review")
        wait_for_words(browser, "recordings flagged", 120)
        press(browser, "Show the unflagged")
        wait_for(browser, "document.querySelectorAll('#review figure').length >= 6")
        save_screenshot(browser, "app-review.png")
        go_to(browser, "Results")
        press(browser, "Time courses")
        press(browser, "AU04")
        for words in "AU04", "happiness", "Done", "Show the time courses":
            press(browser, words)
        wait_for_words(browser, "Save the figure", 120)
        save_screenshot(browser, "app-results.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch, "Jokes and news")
        study.mkdir()
        write_study(study, Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT.parent / "shared" / "data")
        take_pictures(study)
