"""`mien demo`: one portrait, clear and then with its mouth covered."""

import tempfile
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.text import Text

from mien.arrays import Array
from mien.cli.overview import Overview
from mien.errors import OutputError, UsageError
from mien.media.picture import ArrayPicture
from mien.outputs import OutputFile
from mien.overlays.comparison import side_by_side
from mien.overlays.portrait import portrait, with_a_mask
from mien.overlays.render import save_picture
from mien.pipeline.analyzer import Analyzer
from mien.results.faces import FrameResult
from mien.tables.building import TableBuilder
from mien.wording import print_message

PICTURE_NAME = "mien-demo.png"


def demo(*, force: bool = False) -> None:
    """Analyse both portraits, print the results, and save a picture of them. `force` may replace any file."""
    analyzer, console = Analyzer(), Console(highlight=False)
    rows, overview = TableBuilder(analyzer.schema), Overview(analyzer.schema)
    clear = portrait()
    faces = analyzer(clear)
    covered = with_a_mask(clear, faces.landmarks[0])
    panels = {"clear": (clear, faces), "mouth covered": (covered, analyzer(covered))}
    for caption, (pixels, found) in panels.items():
        rows.add(FrameResult(f"Grace Hopper, {caption}", 0, np.nan, found, ArrayPicture(pixels)))
    overview.add(rows.take())
    console.print(overview)
    if path := _save(side_by_side(panels, "Grace Hopper; US Navy photo, public domain"), force):
        console.print(Text(f"Both are drawn in {path}"), soft_wrap=True)
    console.print("Next, on a file of your own: mien analyze VIDEO -o results.csv")


def _save(pixels: Array, force: bool) -> Path | None:
    """Save the picture in the current folder or, failing that, a temporary one. Return its path, if it has one."""

    def save_at(path: Path) -> Path:
        with OutputFile(path, "demo picture", force=force).written() as partial:
            save_picture(pixels, partial)
        return path

    try:
        return save_at(Path(PICTURE_NAME))
    except (OutputError, UsageError):
        try:
            return save_at(Path(tempfile.mkdtemp(prefix="mien-")) / PICTURE_NAME)
        except (OSError, OutputError):
            print_message(f"{PICTURE_NAME}: cannot be written, here or in a temporary folder")
            return None
