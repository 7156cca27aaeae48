import numpy as np
from scipy.sparse.csgraph import connected_components

from mien.geometry.mesh import NEIGHBOURS, TRIANGLE_CENTRES, TRIANGLE_MIRROR
from mien.geometry.regions import REGION_MIRROR, REGION_OF_TRIANGLE, REGIONS


def test_every_triangle_is_in_one_of_27_regions():
    assert len(set(REGIONS)) == 27
    assert set(REGION_OF_TRIANGLE) == set(range(27))


def test_regions_are_mirror_symmetric():
    assert (REGION_OF_TRIANGLE[TRIANGLE_MIRROR] == REGION_MIRROR[REGION_OF_TRIANGLE]).all()
    assert REGIONS[REGION_MIRROR[REGIONS.index("right cheek")]] == "left cheek"


def test_each_region_is_in_one_piece():
    for region, name in enumerate(REGIONS):
        inside = region == REGION_OF_TRIANGLE
        assert connected_components(NEIGHBOURS[np.ix_(inside, inside)])[0] == 1, name


def test_the_subjects_right_is_on_the_pictures_left():
    for (x, _), region in zip(TRIANGLE_CENTRES, REGION_OF_TRIANGLE, strict=True):
        assert not REGIONS[region].startswith("right" if x > 63.5 else "left")
