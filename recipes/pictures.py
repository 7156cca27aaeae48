"""Draw the pictures of the README and the docs with the bundled model: `python -m recipes.pictures [DATA]`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from PIL import Image
from scipy.spatial.transform import Rotation

import mien
from mien.drawing.mesh import draw_mesh_values
from mien.geometry.landmarks import JAW, LEFT_BROW, LEFT_EYE, NOSE, POINTS, RIGHT_BROW, RIGHT_EYE
from mien.geometry.mesh import MEAN_SHAPE_3D
from mien.media.images import read_image
from mien.occlusion.covers import box_cover, paint
from mien.overlays.comparison import side_by_side
from mien.overlays.render import save_picture
from recipes.pose import head_pose

ROOT = Path(__file__).parents[1]
PICTURES = ROOT / "docs" / "pictures"
FACE = "london/images/030_08.jpg"
MASK = "occluders/masktheface/surgical_blue.png"
CREDIT = "Face Research Lab London Set (DeBruine and Jones, CC BY 4.0); mask from MaskTheFace (MIT)"


def clear_and_covered(data):
    """Draw one face's results side by side, with and without a mask."""
    analyzer, clear = mien.Analyzer(), read_image(data / FACE).rgb()
    faces, mask = analyzer(clear), Image.open(data / MASK).convert("RGBA")
    # Worn low, from under the nose to under the chin, so that it hides the mouth alone.
    landmarks = faces.landmarks[0]
    corner, far_corner = (
        np.array([landmarks[3, 0] - 6, landmarks[33, 1]]),
        np.array([landmarks[13, 0] + 6, landmarks[8, 1] + 18]),
    )
    covered = paint(clear, box_cover(np.asarray(mask.crop(mask.getbbox())), corner, far_corner - corner))
    picture = side_by_side({"clear": (clear, faces), "mouth covered": (covered, analyzer(covered))}, CREDIT)
    save_picture(picture, PICTURES / "clear-and-covered.jpg")


def pose_signs():
    """Draw the mean face turned each way about each axis, labelled with the angle that `head_pose` reads from it."""
    figure = Figure((9, 2.3), layout="constrained")
    arc = np.linspace(0, np.pi, 20)[:, None]
    left, right = MEAN_SHAPE_3D[[16, 0]]
    crown = (left + right) / 2 + np.cos(arc) * (left - right) / 2 + np.sin(arc) * (0, -62, -22)
    centred = np.vstack([MEAN_SHAPE_3D, crown]) - MEAN_SHAPE_3D[JAW].mean(axis=0)
    pairs = zip(figure.subfigures(1, 3, wspace=0.1), ("yaw", "pitch", "roll"), "yxz", strict=True)
    for angle, (pair, name, axis) in enumerate(pairs):
        shapes = np.array([Rotation.from_euler(axis, turn, degrees=True).apply(centred) for turn in (-25, 25)])
        read = head_pose(shapes)[:, angle]
        for ax, shape, degrees in zip(pair.subplots(1, 2), shapes[read.argsort()], np.sort(read), strict=True):
            _draw_head(ax, shape)
            words = {
                "yaw": ("nose to the\npicture's left", "nose to the\npicture's right"),
                "pitch": ("nose down", "nose up"),
            }
            ax.set_title(f"{name} {degrees:+.0f}°", fontweight="bold")
            ax.text(0, 64, words.get(name, ("anticlockwise", "clockwise"))[int(degrees > 0)], ha="center", va="top")
    figure.savefig(PICTURES / "pose.png", dpi=130)


def _draw_head(ax, shape):
    draw_mesh_values(np.full(79, 0.25), ax, points=shape[POINTS, :2], limits=(0, 1), cmap="Blues")
    for line in (np.r_[JAW, 68 : len(shape)], RIGHT_BROW, LEFT_BROW, NOSE[:4], NOSE[4:], np.arange(60, 65)):
        ax.plot(*shape[line, :2].T, color="#1c2128", linewidth=1.2)
    for ring in (RIGHT_EYE, LEFT_EYE, np.arange(48, 60)):
        ax.fill(*shape[ring, :2].T, facecolor="white", edgecolor="#1c2128", linewidth=1.2)
    ax.set(xlim=(-68, 68), ylim=(90, -105))


def icon():
    """Draw the icon that install.py gives the app: two brows, two eyes and a slightly one-sided smile."""
    figure = Figure((4, 4))
    ax = figure.add_axes((0, 0, 1, 1), xlim=(-1, 1), ylim=(-1, 1))
    ax.axis("off")
    ax.add_patch(FancyBboxPatch((-0.52, -0.52), 1.04, 1.04, "round,pad=0.4", facecolor="#24578f", linewidth=0))
    across = np.linspace(-1, 1, 30)
    stroke = {"color": "white", "linewidth": 15, "solid_capstyle": "round"}
    for x, height in (-0.34, 0.42), (0.34, 0.5):
        ax.plot(x + 0.17 * across, height - 0.06 * across**2, **stroke)
        ax.plot(x, 0.13, "o", color="white", markersize=27)
    ax.plot(0.42 * across, -0.48 + 0.2 * across**2 + 0.04 * across, **stroke)
    for name, dpi in ("icon.png", 128), ("icon-small.png", 20):
        figure.savefig(PICTURES / name, dpi=dpi, transparent=True)


if __name__ == "__main__":
    clear_and_covered(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT.parent / "shared" / "data")
    pose_signs()
    icon()
