import numpy as np
import pandas as pd
import pytest
from pytest import approx
from results_tables import SCHEMA, apply_baseline, at_rest, during, mouth_hidden, showing, together

from mien.series.baseline import TableBaseline


def test_a_resting_frown_is_taken_away_and_a_deeper_one_stays():
    table = showing(during(at_rest(), 0, 10, AU04=0.8, AU04_intensity=1.5), 0, 10, "anger", 0.6)
    showing(during(table, 5, 6, AU04=0.999, AU04_intensity=4), 5, 6, "anger", 0.89)
    rest, frown = apply_baseline(table, (0, 2)).iloc[[0, 160]].itertuples()
    assert (rest.AU04, rest.AU04_intensity, rest.expression) == (approx(0.1), 0, "neutral")
    assert (frown.AU04_intensity, frown.expression) == (2.5, "anger")
    assert frown.AU04 > 0.9


def test_a_face_that_rests_neutral_is_unchanged_whatever_its_neighbour_does():
    own = during(at_rest(), 5, 6, AU12=0.9, AU43=0.9)
    adjusted = apply_baseline(together(own, during(at_rest(face=1), 0, 10, AU12=0.9)), (0, 2))
    numbers = list(own.select_dtypes(float))
    np.testing.assert_allclose(adjusted.query("face == 0")[numbers], own[numbers], atol=1e-4)
    assert adjusted.query("face == 1").AU12.max() == approx(0.1)


def test_resting_with_closed_eyes_erases_no_blink():
    table = during(during(at_rest(), 0, 2, AU43=0.99), 5, 5.2, AU43=0.8)
    assert apply_baseline(table, (0, 2)).AU43[152] == approx(0.8)


@pytest.mark.parametrize("seed", range(5))
def test_presence_intensity_and_sides_never_contradict(seed):
    rng = np.random.default_rng(seed)
    table = at_rest()
    table["AU12_left"], table["AU12_right"] = (rng.random((2, 300)) ** rng.uniform(0.1, 4)).round(4)
    table["AU12"] = np.maximum(table.AU12_left, table.AU12_right)
    table["AU12_intensity"] = np.where(table.AU12 >= 0.5, 1 + 4 * rng.random(300), 0.999 * rng.random(300))
    adjusted = apply_baseline(table, (0, 1))
    assert (adjusted.AU12 >= 0.5).equals(adjusted.AU12_intensity >= 1)
    assert (adjusted.AU12 >= 0.5).equals(np.maximum(adjusted.AU12_left, adjusted.AU12_right) >= 0.5)


def test_what_was_hidden_at_rest_has_no_baseline_and_is_empty():
    with pytest.warns(UserWarning, match="face 0 was not wholly seen"):
        adjusted = apply_baseline(mouth_hidden(at_rest(), 0, 3), (0, 2))
    assert adjusted[["AU12", "AU12_intensity", "AU12_left"]].isna().all(axis=None)
    assert adjusted.AU04.notna().all()


def test_pieces_give_what_the_whole_table_gives():
    table = during(during(at_rest(), 0, 10, AU12=0.7), 1, 2, AU12=0.95)
    table = together(table, during(at_rest(source="z.mp4"), 0, 10, AU04=0.8))
    pieces = [table[first : first + 70] for first in range(0, len(table), 70)]
    joined = pd.concat(map(TableBaseline(SCHEMA, (8, 10), pieces).apply, pieces))
    pd.testing.assert_frame_equal(joined, apply_baseline(table, (8, 10)))
    assert joined.AU12[0] == approx(0.1)


def test_a_photo_among_videos_keeps_its_scores():
    photo = during(at_rest(1, 1, source="a.jpg"), 0, 1, AU12=0.9).assign(time=np.nan)
    assert apply_baseline(together(photo, at_rest()), (0, 2)).AU12[0] == approx(0.9)
