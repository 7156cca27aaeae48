"""The second paper's 27 regions: the mesh's triangles, merged by the muscles that move them."""

import numpy as np

from mien.geometry.landmarks import POINTS, as_points
from mien.geometry.mesh import N_TRIANGLES, TRIANGLE_MIRROR, TRIANGLES

# The points that expressions hardly move, as indices into the 49: the nose and the corners of the eyes.
STABLE_POINTS = as_points(np.r_[27:36, 36, 39, 42, 45])

# The triangles of the right half, in landmark numbers.
_PAIRED = {
    "outer brow": [(17, 18, 36), (18, 19, 37), (18, 36, 37)],  # frontalis, outer part
    "inner brow": [(19, 20, 37), (20, 21, 38), (20, 37, 38), (21, 38, 39)],  # frontalis, inner part; corrugator
    "eye": [(36, 37, 41), (37, 38, 41), (38, 39, 40), (38, 40, 41)],  # levator palpebrae; orbicularis oculi, lids
    "nose root": [(21, 27, 39), (27, 28, 39), (28, 29, 39)],  # depressor supercilii; nasalis
    "nose side": [(29, 31, 40), (29, 39, 40)],  # levator labii superioris alaeque nasi
    "under eye": [(31, 36, 41), (31, 40, 41)],  # orbicularis oculi, orbit
    "cheek": [(17, 36, 48), (31, 36, 48)],  # zygomaticus major
    "nostril": [(29, 30, 31), (30, 31, 32), (30, 32, 33)],  # nasalis
    "nasolabial": [(31, 32, 50), (31, 48, 49), (31, 49, 50)],  # levator labii superioris; zygomaticus minor
    "mouth corner": [(48, 49, 59), (49, 59, 67), (49, 61, 67)],  # buccinator; risorius; depressor anguli oris
    "upper lip": [(49, 50, 61), (50, 51, 62), (50, 61, 62)],  # orbicularis oris
    "lower lip": [(57, 58, 66), (58, 59, 67), (58, 66, 67)],  # mentalis; depressor labii inferioris
}
_MIDLINE = {
    "glabella": [(21, 22, 27)],  # procerus
    "philtrum": [(32, 33, 50), (33, 50, 51)],  # orbicularis oris
    "mouth opening": [(61, 62, 66), (61, 66, 67)],  # the jaw's muscles
}

# The right regions, then the left ones in the same order, then those on the midline.
REGIONS = (*(f"{side} {name}" for side in ("right", "left") for name in _PAIRED), *_MIDLINE)
N_REGIONS = len(REGIONS)
REGION_MIRROR = np.r_[len(_PAIRED) : 2 * len(_PAIRED), : len(_PAIRED), 2 * len(_PAIRED) : N_REGIONS]
# (2, 27): whether a region is on the right, and on the left. Those on the midline are on both.
REGION_SIDES = np.array([np.arange(N_REGIONS) <= REGION_MIRROR, np.arange(N_REGIONS) >= REGION_MIRROR])

REGION_OF_TRIANGLE = np.full(N_TRIANGLES, -1)
for _name, _corners in (_PAIRED | _MIDLINE).items():
    _region = REGIONS.index(_name if _name in _MIDLINE else f"right {_name}")
    _triangles = [POINTS[TRIANGLES].tolist().index(list(corners)) for corners in _corners]
    REGION_OF_TRIANGLE[_triangles] = _region
    REGION_OF_TRIANGLE[TRIANGLE_MIRROR[_triangles]] = REGION_MIRROR[_region]
