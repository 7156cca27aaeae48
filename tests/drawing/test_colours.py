import numpy as np
import pytest
from skimage.color import deltaE_ciede2000, rgb2lab

from mien.drawing.colours import HIDDEN, as_rgb, class_colours, lep_colours
from mien.facs import EXPRESSIONS

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "typical": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("vision", VISIONS)
@pytest.mark.parametrize(("names", "least"), [(EXPRESSIONS, 10), (tuple("abcdefghijkl"), 8)])
def test_colours_stay_apart_for_colour_blind_people(vision, names, least):
    linear = (as_rgb(class_colours(names)) / 255) ** 2.2 @ np.transpose(VISIONS[vision])
    lab = rgb2lab(linear.clip(0, 1) ** (1 / 2.2))
    one, other = np.triu_indices(len(names), 1)
    assert deltaE_ciede2000(lab[one], lab[other]).min() > least


def test_a_class_keeps_its_colour_among_strangers():
    colours = class_colours(["pain", "happiness", "boredom"])
    assert colours[1] == class_colours(EXPRESSIONS)[1]
    assert len({*colours, HIDDEN}) == 4
    assert len(class_colours([str(number) for number in range(40)])) == 40


def test_a_triangle_takes_its_top_class_and_its_lead_over_chance():
    colours, lead = lep_colours(np.array([[0.5, 0.5], [0.25, 0.75], [1, 0]]), ["a", "b"])
    assert colours.tolist() == as_rgb(class_colours(["a", "b"]))[[0, 1, 0]].tolist()
    assert lead.tolist() == [0, 0.5, 1]
