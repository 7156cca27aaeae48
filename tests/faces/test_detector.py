"""The detector: where it puts a face, in any view of any picture."""

import cmath
import math

import cv2
import numpy as np
import pytest
from media_files import head, scene

from mien.faces.detector import View, detect
from mien.media.picture import ArrayPicture

# The middle of the face in `head(0)`, between the eyes and the mouth. The face is 100 pixels wide.
MIDDLE = 108 + 112j


@pytest.mark.parametrize("pixels", [256, 640])
@pytest.mark.parametrize("size", [(900, 300), (640, 360), (641, 479), (640, 640), (360, 640)])
def test_a_face_is_placed_alike_in_a_picture_of_any_shape(size, pixels):
    left, top = size[0] - 240, size[1] - 240
    (found, score), *_ = detect(ArrayPicture(scene((head(0), left, top), size=size)), View(pixels))
    assert abs(found.centre - MIDDLE - complex(left, top)) < 8
    assert found.side == pytest.approx(100, rel=0.15)
    assert score > 0.8


@pytest.mark.parametrize("turns", [1, -1, 2])
def test_a_turned_view_of_a_turned_picture_gives_the_same_face(turns):
    pixels = scene((head(0), 30, 10), size=(384, 256))
    turned = np.ascontiguousarray(np.rot90(pixels, -turns))
    (upright, score), *_ = detect(ArrayPicture(pixels), View(192))
    (found, turned_score), *_ = detect(ArrayPicture(turned), View(192, turns))
    middle, turned_middle = (complex(one.shape[1] - 1, one.shape[0] - 1) / 2 for one in (pixels, turned))
    assert found.centre - turned_middle == pytest.approx((upright.centre - middle) * 1j**turns, abs=0.1)
    assert cmath.rect(found.side, found.angle) == pytest.approx(cmath.rect(upright.side, upright.angle) * 1j**turns)
    assert turned_score == pytest.approx(score)


@pytest.mark.parametrize("degrees", [-25, 0, 25])
def test_the_angle_leans_with_the_faces_roll(degrees):
    turned = cv2.warpAffine(head(0), cv2.getRotationMatrix2D((110, 110), -degrees, 1), (220, 220))
    (found, _), *_ = detect(ArrayPicture(turned), View(256))
    assert math.degrees(found.angle) == pytest.approx(degrees / 2, abs=8)  # YuNet gives about half of it


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2), (48, 48)])
def test_a_blank_picture_of_any_shape_has_no_face(shape):
    assert detect(ArrayPicture(np.zeros(shape, np.uint8)), View(640)) == []
