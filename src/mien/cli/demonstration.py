"""`mien demo`: one portrait, clear and then with its mouth covered."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from rich.console import Console
from rich.text import Text

from mien.arrays import Array
from mien.cli.overview import Overview
from mien.drawing.raster import package_file
from mien.errors import OutputError, UsageError
from mien.geometry.landmarks import POINTS
from mien.geometry.mesh import MEAN_POINTS
from mien.geometry.similarity import Similarity
from mien.media.images import read_image
from mien.media.picture import ArrayPicture
from mien.occlusion.covers import box_cover, paint
from mien.outputs import OutputFile
from mien.overlays.comparison import side_by_side
from mien.overlays.render import save_picture
from mien.pipeline.analyzer import Analyzer
from mien.results.faces import FrameResult
from mien.tables.building import TableBuilder
from mien.wording import print_message

PICTURE_NAME = "mien-demo.png"
# Where the mask goes on the aligned face: its top left corner and its size, in pixels.
_MASK_CORNER, _MASK_SIZE = np.array([17.0, 54.0]), np.array([93.0, 68.0])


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


def portrait() -> Array:
    """Return the RGB pixels of the public-domain photo that comes with Matplotlib."""
    return read_image(package_file("matplotlib", "mpl-data/sample_data/grace_hopper.jpg")).rgb()


def with_a_mask(pixels: Array, landmarks: Array) -> Array:
    """Return the pixels with a mask drawn over the mouth of the face that has these (68, 2) landmarks."""
    to_picture = Similarity.fit(MEAN_POINTS, landmarks[POINTS])
    return paint(pixels, box_cover(_mask(), _MASK_CORNER, _MASK_SIZE).then(to_picture))


def _mask() -> Array:
    """Draw a pleated paper mask, as RGBA pixels."""
    y, x = np.mgrid[0:1:240j, -1:1:320j]
    top, bottom = 0.14 * (1 - np.exp(-5 * x**2)), 1 - 0.4 * np.abs(x) ** 2.4
    down = (y - top) / (bottom - top)
    inside = (down > 0) & (down < 1) & (np.abs(x) < 1 - 0.1 * y)
    pleats = np.where((down > 0.22) & (down < 0.82), 0.13 * ((down - 0.22) * 5 % 1 - 0.6), 0)
    light = 1 - 0.25 * x**4 - 0.14 * down + pleats
    colour = np.where(((down < 0.06) | (down > 0.95))[..., None], (236, 241, 245), (168, 208, 232)) * light[..., None]
    return cv2.GaussianBlur(np.dstack([colour, 255 * inside]).clip(0, 255).astype(np.uint8), (0, 0), 1)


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
