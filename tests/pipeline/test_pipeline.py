"""The analyzer on pictures: which faces it finds, and what it says of them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data
from media_files import head, scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import mien
from mien.geometry.landmarks import MOUTH, POINTS, RIGHT_EYE
from mien.geometry.mesh import triangle_confidence
from mien.geometry.patches import MOUTH_HALVES
from mien.media.picture import ArrayPicture
from mien.models.locating import Locator
from mien.models.model import Model
from mien.models.patch_experts import TRIANGLE_PATCHES
from mien.models.storage import load_model
from mien.pipeline.analyzer import Analyzer
from mien.pipeline.finding import FaceFinder

UPPER_UNITS, MOUTH_UNITS = ("AU01", "AU02", "AU04", "AU05", "AU43"), ("AU12", "AU15", "AU20", "AU25", "AU26")


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer()


def units(faces, names):
    return faces.au_probability[0, [faces.units.index(name) for name in names]]


def covered(pixels, points, margin=8):
    (left, top), (right, bottom) = points.min(axis=0).astype(int) - margin, points.max(axis=0).astype(int) + margin
    return cv2.rectangle(pixels.copy(), (left, top), (right, bottom), (70, 120, 190), -1)


def resized(pixels, factor):
    return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("model", ["default", "forest"])
def test_a_clear_smile(astronaut, model):
    faces = Analyzer(model)(astronaut)
    assert faces.expressions == ["happiness"]
    assert faces.probabilities.sum() == pytest.approx(1, abs=1e-4)
    assert (faces.part_confidence > 0.5).all()
    assert (units(faces, ["AU12", "AU25"]) > 0.5).all()
    assert_allclose(faces.landmarks[0, RIGHT_EYE].mean(axis=0), (204, 101), atol=3)


def test_presence_intensity_and_sides_agree(analyzer):
    faces = analyzer(scene((head(0), 0, 0), (head(1), 300, 0)))
    graded, sided = ~np.isnan(faces.au_intensity), ~np.isnan(faces.au_sides).any(axis=2)
    assert graded.any() and sided.any()
    assert_array_equal(faces.au_intensity[graded] >= 1, faces.au_probability[graded] >= 0.5)
    assert_allclose(faces.au_sides[sided].max(axis=1), faces.au_probability[sided])


def test_a_covered_mouth_empties_its_units_and_leaves_the_others(analyzer):
    clear = analyzer(head(0))
    picture = covered(head(0), clear.landmarks[0, MOUTH])
    faces = analyzer(picture)
    assert_array_equal(faces.part_confidence[0, [0, 1, 3]] < 0.5, [False, False, True])
    assert np.isnan(units(faces, MOUTH_UNITS)).all()
    assert_allclose(units(faces, UPPER_UNITS), units(clear, UPPER_UNITS), atol=0.2)
    assert faces.expression_confidence < clear.expression_confidence - 0.2
    kept = Analyzer(keep_hidden=True)(picture)
    assert [unit for unit in kept.units if np.isnan(kept[unit])] == ["AU14", "AU23"]  # never measured


def test_no_triangle_shows_the_guess_of_a_hidden_patch(analyzer):
    (face,), seen = FaceFinder(load_model()).find(ArrayPicture(head(0))), 1.0 - np.isin(POINTS, MOUTH)[None]
    faces = replace(analyzer(head(0)), point_confidence=seen, leps=load_model().read(face.faces, seen).expression.leps)
    by_the_mouth = TRIANGLE_PATCHES[:, MOUTH_HALVES].any(axis=1)
    assert triangle_confidence(seen)[0, by_the_mouth].any()  # those of the nose
    assert_array_equal(faces.hidden_triangles[0], by_the_mouth | (triangle_confidence(seen)[0] == 0))
    assert not analyzer(head(0)).hidden_triangles.any()


def test_covered_eyes_empty_their_units(analyzer):
    faces = analyzer(covered(head(0), analyzer(head(0)).landmarks[0, 36:48]))
    assert_array_equal(faces.part_confidence[0, [0, 1, 3]] < 0.5, [True, True, False])
    assert np.isnan(units(faces, UPPER_UNITS)).all()
    assert units(faces, ["AU12"]) > 0.5


def test_a_mouth_outside_the_frame_is_hidden(analyzer):
    faces = analyzer(head(0)[:124])
    assert faces.part_confidence[0, 3] < 0.5 < faces.part_confidence[0, 0]


def test_a_mirrored_recording_keeps_the_subjects_sides(analyzer):
    picture = covered(head(0), analyzer(head(0)).landmarks[0, RIGHT_EYE])
    true, flipped, restored = analyzer(picture), analyzer(picture[:, ::-1]), Analyzer(mirrored=True)(picture[:, ::-1])
    assert true.part_confidence[0, 0] < 0.5 < true.part_confidence[0, 1]
    assert flipped.part_confidence[0, 1] < 0.5 < flipped.part_confidence[0, 0]
    assert_array_equal(restored.part_confidence < 0.5, true.part_confidence < 0.5)
    assert_allclose(restored.pose, true.pose, atol=6)


@pytest.mark.parametrize("cropped", [False, True])
def test_a_tight_48_pixel_crop_is_one_face(cropped):
    crop = Image.fromarray(head(0)[60:165, 57:162]).resize((48, 48)).convert("L")
    assert Analyzer(cropped=cropped)(crop).expressions == ["happiness"]


@pytest.mark.parametrize(("size", "face"), [((640, 480), 40), ((4000, 3000), 150)])
@pytest.mark.parametrize("place", [(0.05, 0.1), (0.45, 0.4), (0.8, 0.75)])
def test_a_small_face_in_a_large_picture_is_found(analyzer, size, face, place):
    corner = np.multiply(size, place)
    faces = analyzer(scene((resized(head(0), face / 100), *corner), size=size))
    assert len(faces) == 1
    assert_allclose(faces.landmarks[0, 30], corner + np.multiply((109, 115), face / 100), atol=face / 8)


def test_a_group_is_found_whole_and_can_be_narrowed(analyzer):
    heads = [(resized(head(n % 2), 0.6), 150 * (n % 5), 160 * (n // 5)) for n in range(10)]
    picture = scene(*heads, (head(1), 780, 40), size=(1000, 320))
    assert len(analyzer(picture)) == 11
    assert (Analyzer(largest=True)(picture).boxes[:, 0] > 780).tolist() == [True]
    assert len(Analyzer(area=(0, 0, 300, 320))(picture)) == 4


@pytest.mark.parametrize("name", ["coffee", "chelsea", "rocket", "text", "coins", "horse"])
def test_no_false_face(analyzer, name):
    assert len(analyzer(np.asarray(getattr(skimage.data, name)(), np.uint8))) == 0


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (64, 64), (480, 640)])
def test_a_blank_picture_is_one_row_with_nothing_measured(shape, cropped):
    row = mien.analyze(np.zeros(shape, np.uint8), cropped=cropped).squeeze()
    assert set(row.dropna().index) == {"source", "frame", "status"}
    assert row["status"] == "no_face"


def test_an_error_inside_a_stage_is_not_taken_for_no_face(monkeypatch):
    monkeypatch.setattr(Locator, "__call__", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        mien.analyze(ArrayPicture(head(0)))


@pytest.mark.shared
def test_sunglasses_in_a_group_photo(analyzer, data):
    faces = analyzer(data / "photos" / "multi_face.jpg")
    left_to_right = faces.part_confidence[faces.boxes[:, 0].argsort()]
    assert len(faces) == 5
    assert ((left_to_right[:, :2] < 0.5).all(axis=1)).sum() == 1
    assert (left_to_right[:, 3] > 0.5).all()


def test_faces_can_be_indexed_and_iterated(analyzer):
    faces = analyzer(scene((head(0), 0, 0), (head(1), 300, 0)))
    assert [one.ids.tolist() for one in faces] == [[0], [1]]
    assert faces[-1].expressions == faces.expressions[1:]
    assert_array_equal(faces[0]["AU12"], units(faces, ["AU12"]))


def test_one_analyzer_serves_four_threads(analyzer):
    pictures = [scene((head(n % 2), 30 * n, 20)) for n in range(12)]
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(analyzer, pictures))
    for picture, faces in zip(pictures, together, strict=True):
        assert_array_equal(faces.values, analyzer(picture).values)


def test_borrowed_outputs_go_by_the_chosen_models_visibility(monkeypatch):
    forest = load_model("forest")
    monkeypatch.setattr(type(forest.confidence), "point_confidence", lambda *_: np.where([POINTS >= 48], 0.2, 1))
    own = Model(forest.confidence, load_model().expression)
    faces = Analyzer(own)(head(0))
    assert faces["confidence_mouth"] == pytest.approx(0.2)
    assert np.isnan(units(faces, MOUTH_UNITS)).all() and not np.isnan(units(faces, UPPER_UNITS)).any()


def test_a_face_is_too_small_by_the_mean_of_its_boxs_sides(analyzer, monkeypatch):
    shorter, longer = sorted(analyzer(head(0)).boxes[0, 2:])
    assert longer - shorter > 1
    for share, is_scored in ((0.25, True), (0.75, False)):
        monkeypatch.setattr("mien.results.schema.MIN_FACE_PIXELS", shorter + share * (longer - shorter))
        assert np.isfinite(analyzer(head(0))["AU12"][0]) == is_scored
