"""Every face is found, the right way up, in photos and soon enough in video."""

import math

import cv2
import numpy as np
import pytest
from media_files import head, scene

from mien.faces.detector import Square
from mien.media.images import read_image
from mien.media.picture import ArrayPicture, Frame
from mien.models.storage import load_model
from mien.pipeline.analyzer import Analyzer
from mien.pipeline.finding import FaceFinder, Sighting, _without_ghosts


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer()


def sized(person, width):
    """A head whose face is this many pixels wide."""
    return cv2.resize(head(person), None, fx=width / 100, fy=width / 100, interpolation=cv2.INTER_AREA)


def follow(analyzer, pictures):
    frames = (Frame(number, number / 25, ArrayPicture(pixels)) for number, pixels in enumerate(pictures))
    return [result.faces for result in analyzer.follow(frames)]


@pytest.mark.parametrize("contrast", [1, 0.3], ids=["clear", "faint"])
@pytest.mark.parametrize("seed", range(6))
def test_a_small_face_beside_a_large_one_is_found(analyzer, seed, contrast):
    rng = np.random.default_rng(seed)
    size = [(640, 360), (480, 640), (1280, 720)][seed % 3]
    small = (110 + contrast * (sized(seed % 2, 24 * max(size) / 640) - 110.0)).astype(np.uint8)
    corner = rng.integers([330, 0], np.subtract(size, len(small)))
    _, bystander = analyzer(scene((sized(0, 150), 0, 0), (small, *corner), size=size))
    assert np.abs(bystander.landmarks[0, 30] - corner - len(small) / 2).max() < len(small) / 6


@pytest.mark.parametrize("width", [24, 60, 150, 300, 450, 600])
def test_a_face_of_any_size_is_found_once(analyzer, width):
    face = sized(0, width)
    assert len(analyzer(scene((face, 320 - len(face) // 2, 320 - len(face) // 2), size=(640, 640)))) == 1


@pytest.mark.parametrize("seed", range(8))
def test_a_faint_face_that_is_large_enough_to_score_is_found_in_1080p(analyzer, seed):
    corner = np.random.default_rng(seed).integers(0, [1800, 960])
    faint = (110 + 0.3 * (sized(seed % 2, 42) - 110.0)).astype(np.uint8)
    assert len(analyzer(scene((faint, *corner), size=(1920, 1080)))) == 1


@pytest.mark.shared
def test_a_forehead_is_no_second_face_upside_down(analyzer, data):
    for path in sorted((data / "london" / "images").glob("*.jpg")):
        portrait = cv2.resize(read_image(path).rgb(), (360, 360), interpolation=cv2.INTER_AREA)
        assert len(analyzer(scene((portrait, 0, 0)))) == 1, path.name


@pytest.mark.parametrize(("presence_above", "n_faces"), [(2, 2), (9, 1)])
def test_a_large_face_is_taken_for_a_print_on_a_shirt_only_below_a_better_face(presence_above, n_faces):
    above, below = (
        Sighting(load_model(), ArrayPicture(scene()), (None, square, presence, ()))
        for square, presence in [(Square(100 + 40j, 50), presence_above), (Square(100 + 140j, 100), 6)]
    )
    assert len(_without_ghosts([above, below])) == n_faces


def test_a_photo_gives_the_same_faces_whatever_shapes_came_before(analyzer):
    photos = [scene((head(0), 30, 20), size=size) for size in [(400, 300), (700, 260), (300, 500), (400, 300)]]
    first, *_, last = map(analyzer, photos)
    np.testing.assert_array_equal(first.values, last.values)


@pytest.mark.parametrize("degrees", range(0, 360, 30))
@pytest.mark.parametrize("person", [0, 1])
def test_a_face_is_found_at_any_roll(analyzer, person, degrees):
    turned = cv2.warpAffine(head(person), cv2.getRotationMatrix2D((110, 110), -degrees, 1), (220, 220))
    (roll,) = analyzer(scene((turned, 200, 60))).pose[:, 2]
    assert math.cos(math.radians(roll - degrees)) > 0.95


def test_a_gallery_is_found_whole_in_a_photo_and_in_video(analyzer):
    tiles = [(sized(n % 2, 46), 40 + 182 * (n % 7), 102 * (n // 7)) for n in range(49)]
    gallery = scene(*tiles, size=(1280, 720))
    assert len(analyzer(gallery)) == 49
    assert [faces.ids.tolist() for faces in follow(analyzer, [gallery] * 3)] == [list(range(49))] * 3


@pytest.mark.shared
def test_a_gallery_of_49_people_is_found_whole(analyzer, data):
    gallery = read_image(data / "cases" / "gallery_of_49.png").rgb()
    assert len(analyzer(gallery)) == 49
    assert [faces.ids.tolist() for faces in follow(analyzer, [gallery] * 12)] == [list(range(49))] * 12


@pytest.mark.shared
def test_a_face_behind_paper_is_upright_and_keeps_its_id(analyzer, data):
    results = [result.faces for result in analyzer.stream(data / "cases" / "behind_paper.mp4")]
    assert {tuple(faces.ids) for faces in results} == {(0,)}
    assert max(abs(faces.pose[0, 2]) for faces in results) < 15
    assert results[-1].expressions == ["happiness"]


@pytest.mark.parametrize("is_upside_down", [False, True])
def test_a_doubtful_fit_that_is_the_wrong_way_up_is_righted(is_upside_down):
    picture = ArrayPicture(np.ascontiguousarray(np.rot90(head(0), 2 * is_upside_down)))
    finder = FaceFinder(load_model())
    (face,) = finder.find(picture)
    wrong = Sighting(load_model(), picture, (face.landmarks, face.square._replace(angle=face.square.angle + 3), 3, ()))
    assert math.cos(finder.right_way_up(wrong).square.angle - math.pi * is_upside_down) > 0.95


@pytest.mark.parametrize(("width", "seconds"), [(120, 0.8), (50, 0.8), (24, 2.4), (18, 2.4)])
@pytest.mark.parametrize("start", [1, 20, 50])
def test_someone_who_comes_in_is_found_soon(analyzer, width, seconds, start):
    sitter = head(0), 20, 60
    pictures = [scene(sitter)] * start + [scene(sitter, (sized(1, width), 360, 80))] * round(25 * seconds)
    assert follow(analyzer, pictures)[-1].ids.tolist() == [0, 1]
