import numpy as np
import pandas as pd
import pytest
from made_up_results import made_up_faces, made_up_table
from matplotlib.figure import Figure

from mien.errors import UsageError
from mien.geometry.mesh import TRIANGLE_CENTRES
from mien.media.picture import ArrayPicture
from mien.results.faces import FrameResult
from mien.views import plots


@pytest.fixture
def ax():
    return Figure().subplots()


def spans(collection):
    return [(path.vertices[:, 0].min(), path.vertices[:, 0].max()) for path in collection.get_paths()]


def test_a_line_breaks_where_its_person_is_missing(ax):
    assert plots.plot_expressions(made_up_table("a.mp4", "22s.22", rate=1), ax, face=1) is ax
    assert np.isnan(ax.lines[1].get_ydata()).tolist() == [False, False, True, True, False, False]
    assert spans(ax.collections[0]) == [(2, 4)]


def test_only_the_covered_units_are_shaded(ax):
    plots.plot_action_units(made_up_table("a.mp4", "sccs", rate=1), ax, units=["AU06", "AU12"], intensity=True)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["AU06 cheek raiser", "AU12 lip corner puller"]
    assert [spans(shade) for shade in ax.collections[1::2]] == [[], [(1, 3)]]


def test_only_the_covered_part_is_shaded(ax):
    plots.plot_visibility(made_up_table("a.mp4", "sccs", rate=1), ax)
    assert [spans(shade) for shade in ax.collections[1::2]] == [[], [], [], [(1, 3)]]


def test_an_unclear_choice_is_refused(ax):
    table = pd.concat([made_up_table("a.mp4", "ss"), made_up_table("b.mp4", "..")])
    for options, words in [
        ({}, "source must name"),
        ({"source": "b.mp4"}, "has no face"),
        ({"source": "a.mp4", "face": 3}, r"one of \[0\]"),
        ({"source": "a.mp4", "units": ["AU99"]}, "AU99"),
    ]:
        with pytest.raises(UsageError, match=words):
            plots.plot_action_units(table, ax, **options)


def test_a_face_is_chosen_by_id_and_drawn_where_it_is(ax):
    faces = made_up_faces([(10, 10, 90), (200, 50, 90)], covered=[False, True])
    result = FrameResult("", 0, np.nan, faces, ArrayPicture(np.zeros((200, 400), np.uint8)))
    _, dots, crosses = plots.plot_confidence(result, ax, face=1).collections
    np.testing.assert_allclose(dots.get_offsets(), faces.points[1])
    assert len(crosses.get_offsets()) == 18
    legend = plots.plot_lep_map(faces, Figure().subplots(), face=1).get_legend()
    assert [text.get_text() for text in legend.texts] == ["happiness", "hidden"]
    assert plots.plot_overlay(result, Figure().subplots()).images[0].get_size() == (200, 400)


def test_a_smile_rests_on_lower_triangles_than_a_frown():
    smile, frown = (
        plots.plot_relevance(unit, Figure().subplots()).collections[0].get_array() for unit in ("AU12", "AU04")
    )
    assert smile @ TRIANGLE_CENTRES[:, 1] > frown @ TRIANGLE_CENTRES[:, 1] + 20
