"""When fitting a face again and again stops."""

import math

import pytest

from mien.faces.detector import Square
from mien.faces.fits import Fit, settled


@pytest.mark.parametrize(("presence", "n_passes"), [(-7, 1), (-5, 4), (-math.inf, 4)])
def test_a_fit_that_keeps_moving_is_given_up_only_if_it_was_judged_hopeless(presence, n_passes):
    def moving_on(_picture, square):
        return Fit(None, square._replace(centre=square.centre + 50), presence)

    assert settled(moving_on, None, Square(0j, 100), passes=4, hopeless=-6).square.centre == 50 * n_passes
