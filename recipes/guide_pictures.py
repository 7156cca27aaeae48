"""Draw the pictures of docs/guide with the bundled model: `python -m recipes.guide_pictures DATA`.

It needs Chromium, and also prints the table of docs/guide/palsy.md.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

import mien
from benchmarks.palsy import MEASURES, RATE, VISITS, VOLUNTEER, Smile
from mien.app.sample import write_sample
from mien.drawing.colours import SIDE_COLOURS
from mien.media.images import read_image
from mien.media.video_writer import write_video
from recipes.pictures import FACE, PICTURES
from tests.browsers import open_browser, wait_for
from tests.manual_pages import commands

CREDIT = "Face Research Lab London Set (DeBruine and Jones, CC BY 4.0), altered"
_BLUE, _GREEN, _RED = "#24578f", "#1a7f4b", "#b3261e"
# Each label's landmark, how far from it the line ends in pixels, and the height of its text.
_LEFT_LABELS = {
    "AU01 inner brow raiser": (21, (-6, -14), 150),
    "AU02 outer brow raiser": (18, (0, -12), 215),
    "AU05 upper lid raiser": (37, (0, -4), 280),
    "AU06 cheek raiser": (41, (-14, 38), 345),
    "AU12 lip corner puller": (48, (-3, -3), 410),
    "AU15 lip corner depressor": (48, (2, 22), 475),
    "AU17 chin raiser": (57, (0, 36), 540),
}
_RIGHT_LABELS = {
    "AU04 brow lowerer": (22, (-14, 4), 150),
    "AU43 eyes closed": (44, (0, -4), 215),
    "AU07 lid tightener": (46, (0, 6), 280),
    "AU09 nose wrinkler": (29, (16, 0), 345),
    "AU10 upper lip raiser": (52, (8, -8), 410),
    "AU25 lips part": (65, (0, -3), 475),
    "AU26 jaw drop": (9, (0, -6), 540),
}


def _save(figure: Figure, name: str) -> None:
    figure.supxlabel(CREDIT, x=0.995, ha="right", fontsize=7, color="#666666")
    figure.savefig(PICTURES / name, dpi=130, pil_kwargs={"quality": 88})


def recording(data: Path) -> None:
    """Draw one good camera picture beside three that lose something."""
    portrait = read_image(data / FACE).rgb()

    def framed(size, top):
        small = cv2.resize(portrait, (size, size), interpolation=cv2.INTER_AREA)
        shift = np.float32([[1, 0, (900 - size) // 2], [0, 1, top]])
        return cv2.warpAffine(small, shift, (900, 675), borderMode=cv2.BORDER_REPLICATE)

    shade = np.interp(np.arange(900), (380, 520), (1, 0.22))[:, None]
    panels = {
        "Good: from the front,\nclose and evenly lit": framed(675, 0),
        "Too far: a face under\n40 pixels is not scored": framed(90, 585),
        "Side light can pass\nfor asymmetry": (framed(675, 0) * shade).astype(np.uint8),
        "Outside the picture,\nthe mouth is not scored": framed(675, 290),
    }
    figure = Figure((9, 2.4), layout="compressed")
    for ax, (title, pixels) in zip(figure.subplots(1, 4), panels.items(), strict=True):
        ax.imshow(pixels)
        ax.set_title(title, fontsize=11, color=_GREEN if title.startswith("Good") else _RED)
        ax.axis("off")
    _save(figure, "recording.jpg")


def action_units(data: Path) -> None:
    """Draw a face at rest, with a line to the place where each common action unit shows."""
    pixels = read_image(data / FACE.replace("_08", "_03")).rgb()
    landmarks = mien.Analyzer()(pixels).landmarks[0]
    figure = Figure((9, 4.4), layout="constrained")
    ax = figure.subplots()
    ax.imshow(pixels[:, 150:525], extent=(150, 525, len(pixels), 0))
    for labels, x, side in (_LEFT_LABELS, 135, 1), (_RIGHT_LABELS, 540, 0):
        for text, (landmark, offset, y) in labels.items():
            place = landmarks[landmark] + offset
            line = {"arrowstyle": "-", "color": _BLUE, "relpos": (side, 0.5), "shrinkB": 0}
            ax.annotate(text, place, (x, y), ha=("left", "right")[side], va="center", fontsize=11, arrowprops=line)
            ax.plot(*place, "o", color=_BLUE, markeredgecolor="white", markersize=6)
    ax.set(xlim=(-170, 845), ylim=(590, 100))
    ax.axis("off")
    _save(figure, "action-units.jpg")


def one_smile(data: Path) -> None:
    """Draw the score of a simulated smile over time. The mouth is covered in the middle of a second smile."""
    smile = Smile(data, VOLUNTEER)
    seconds = np.arange(10 * RATE) / RATE
    stages = np.interp(seconds, (2, 2.7, 4, 4.7, 6, 6.7), (0, 1, 1, 0, 0, 1))
    frames = [smile.picture(stage, 1) for stage in stages]
    for number in np.flatnonzero((seconds >= 7.5) & (seconds < 9)):
        frames[number][405:540, 230:470] = (168, 208, 232)
    with tempfile.TemporaryDirectory() as folder:
        write_video(zip(seconds, frames, strict=True), Path(folder, "smile.mp4"), rate=RATE)
        table = mien.analyze(folder, progress=False)
    figure = Figure((9, 3.9), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(2, 3))
    for ax, second in zip(top.subplots(1, 4), (1, 3.5, 5.5, 8), strict=True):
        ax.imshow(frames[round(second * RATE)][170:560, 150:545])
        ax.set_title(f"at {second} s", fontsize=10)
        ax.axis("off")
    ax = bottom.subplots()
    ax.plot(table["time"], table["AU12"], color=_BLUE, linewidth=2)
    ax.axhline(0.5, color="grey", linestyle=":")
    ax.text(0.1, 0.54, "present from 0.5", color="#555555")
    first, *_ = mien.find_events(table).query("name == 'AU12'").itertuples()
    ax.axvspan(first.onset, first.offset, color=_BLUE, alpha=0.1)
    ax.text((first.onset + first.offset) / 2, 0.1, "one event", ha="center", color=_BLUE)
    ax.text(8.25, 0.1, "hidden: empty,\nand not zero", ha="center", color=_RED)
    ax.set(xlabel="seconds", ylabel="AU12, the smile", xlim=(0, 10), ylim=(-0.03, 1.03))
    ax.spines[["top", "right"]].set_visible(False)
    _save(figure, "one-smile.jpg")


def palsy(data: Path) -> None:
    """Draw the three simulated visits, each with the smile of both sides over time, and print their summary."""
    smile = Smile(data, VOLUNTEER)
    with tempfile.TemporaryDirectory() as folder:
        smile.record_visits(Path(folder))
        table = mien.analyze(folder, landmarks=True, progress=False)
    print(mien.summarize(table, measures=MEASURES)[MEASURES].round(2).to_string())
    figure = Figure((9, 4.8), layout="constrained")
    faces, courses = figure.subplots(2, 3, height_ratios=(3, 2), sharey="row")
    titles = ("the left side is still", "it moves half as far", "both sides move fully")
    for number, ((visit, left), (_, rows)) in enumerate(zip(VISITS.items(), table.groupby("source"), strict=True)):
        faces[number].imshow(smile.picture(1, left)[170:560, 150:545])
        faces[number].set_title(f"{visit}: {titles[number]}", fontsize=11)
        faces[number].axis("off")
        for side, x in ("right", 0.06), ("left", 0.94):
            style = {"color": SIDE_COLOURS[side]}
            faces[number].text(
                x, 0.05, side[0].upper(), transform=faces[number].transAxes, ha="center", size=14, **style
            )
            courses[number].plot(rows["time"], rows[f"AU12_intensity_{side}"], label=f"their {side}", **style)
        courses[number].set(xlabel="seconds", ylim=(-0.1, 5))
        courses[number].spines[["top", "right"]].set_visible(False)
    courses[0].set_ylabel("intensity of AU12")
    courses[0].legend(frameon=False, ncols=2, loc="upper left")
    _save(figure, "palsy.jpg")


def sample_study() -> None:
    """Run the commands of docs/guide/study.md on the app's sample, and keep two plots and a view of the report."""
    with tempfile.TemporaryDirectory() as scratch:
        write_sample(folder := Path(scratch, "sample"))
        for arguments in commands("docs/guide/study.md"):
            with_png = [argument.replace(".pdf", ".png") for argument in arguments]
            subprocess.run([sys.executable, "-m", "mien", *with_png], cwd=folder, check=True)
        for name in "responses.png", "conditions.png":
            shutil.copyfile(folder / name, PICTURES / name)
        photograph_report(folder / "report.html")


def photograph_report(page: Path) -> None:
    """Save what a browser shows of the report's first recording, during its first joke."""
    with open_browser() as browser:
        browser.get(f"{page.as_uri()}#recording=P08.mp4&time=3.3")
        wait_for(browser, "document.body.dataset.shown && video.readyState >= 2 && !video.seeking")
        browser.save_screenshot(PICTURES / "report.png")


if __name__ == "__main__":
    for draw in recording, action_units, one_smile, palsy:
        draw(Path(sys.argv[1]))
    sample_study()
