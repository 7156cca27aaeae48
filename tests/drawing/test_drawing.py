import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from mien.drawing.colours import as_rgb, class_colours
from mien.drawing.mesh import draw_lep_map, draw_mesh_values
from mien.drawing.raster import darken, paint_box, paint_lep_map, paint_text
from mien.drawing.timelines import draw_lanes, draw_timeline, stretches
from mien.geometry.mesh import MEAN_POINTS, TRIANGLE_AREAS, TRIANGLE_CENTRES

CLASSES = ("neutral", "happiness")
LARGE = np.argsort(TRIANGLE_AREAS)[-10:]


def colours_at(ax, places):
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    x, y = ax.transData.transform(places).astype(int).T
    return np.asarray(canvas.buffer_rgba())[::-1][y, x, :3].astype(int)


def test_both_drawers_put_each_class_in_its_own_triangle():
    top = np.random.default_rng(0).integers(2, size=79)
    leps, wanted = np.eye(2)[top], as_rgb(class_colours(CLASSES))[top[LARGE]]
    ax = draw_lep_map(leps, CLASSES, Figure((9, 9)).subplots())
    assert np.abs(colours_at(ax, TRIANGLE_CENTRES[LARGE]) - wanted).max() <= 2
    pixels = np.zeros((1280, 1280, 3), np.uint8)
    paint_lep_map(pixels, 10 * MEAN_POINTS, leps, CLASSES, np.zeros(79, bool))
    x, y = np.rint(10 * TRIANGLE_CENTRES[LARGE]).astype(int).T
    assert np.abs(pixels[y, x] - 0.55 * wanted).max() <= 2


def test_the_highest_value_is_the_brightest():
    ax = draw_mesh_values(np.eye(79)[LARGE[3]], Figure((9, 9)).subplots())
    assert colours_at(ax, TRIANGLE_CENTRES[LARGE]).sum(axis=1).argmax() == 3


def test_a_hidden_mesh_has_no_colour_and_no_class_in_its_legend():
    leps, hidden = np.tile([0.0, 1.0], (79, 1)), np.ones(79, bool)
    pixels = np.zeros((128, 128, 3), np.uint8)
    paint_lep_map(pixels, MEAN_POINTS, leps, CLASSES, hidden)
    assert pixels.any() and not np.ptp(pixels, axis=2).any()
    ax = draw_lep_map(leps, CLASSES, Figure().subplots(), hidden=hidden)
    assert [text.get_text() for text in ax.get_legend().texts] == ["hidden"]


@pytest.mark.parametrize("seed", range(8))
def test_painting_over_an_edge_is_painting_and_then_cutting(seed):
    x, y = np.random.default_rng(seed).integers(-150, 120, 2)
    whole, cut = np.full((500, 500, 3), 90, np.uint8), np.full((100, 100, 3), 90, np.uint8)
    for pixels, shift in ((whole, 200), (cut, 0)):
        paint_lep_map(pixels, MEAN_POINTS + np.add((x, y), shift), np.eye(2)[[1] * 79], CLASSES, np.zeros(79, bool))
        darken(pixels, x + shift, y + shift, 160, 160)
        paint_box(pixels, x + shift, y + shift + 60, 150, 20, "#ff0000")
        paint_text(pixels, "lip corner puller", x + shift, y + shift + 100, 30)
    assert np.abs(whole[200:300, 200:300].astype(int) - cut).mean() < 0.5


def test_a_stretch_lasts_until_the_next_row():
    flagged = np.array([True, False, True, True])
    assert stretches(np.array([0.0, 1, 2, 4]), flagged).tolist() == [[0, 1], [2, 6]]
    assert stretches(np.empty(0), np.empty(0, bool)).shape == (0, 2)


@pytest.mark.parametrize("draw", [draw_lanes, draw_timeline])
def test_names_are_not_formulas(draw):
    ax = draw(np.arange(3.0), np.array([[0.1, 0], [np.nan, 0], [1, 0]]), ["$\\bad$", "_under"], Figure().subplots())
    FigureCanvasAgg(ax.figure).draw()
    texts = ax.get_legend().texts if ax.get_legend() else ax.get_yticklabels()
    assert [text.get_text() for text in texts] == ["\\$\\bad\\$", "_under"]
