"""The detector's trimmed input, the scout, and the tiles that the scout spares."""

import itertools

import cv2
import numpy as np
import pytest
from media_files import head, scene
from numpy.testing import assert_allclose

from mien.faces import scout
from mien.faces.detector import FAR, NEAR, whole
from mien.faces.searches import Search, in_turns, searches_of, tiles_of
from mien.media.picture import ArrayPicture, Frame
from mien.models.storage import load_model
from mien.pipeline.analyzer import Analyzer
from mien.pipeline.finding import FaceFinder


def small(person, share):
    return cv2.resize(head(person), None, fx=share, fy=share, interpolation=cv2.INTER_AREA)


@pytest.fixture
def searched(monkeypatch):
    """Every search that is run."""
    searches, run = [], Search.run
    monkeypatch.setattr(Search, "run", lambda search, picture: searches.append(search) or run(search, picture))
    return searches


@pytest.mark.parametrize("size", [(900, 300), (640, 360), (640, 480), (640, 640), (480, 640), (360, 640)])
def test_the_detector_places_a_face_alike_in_a_picture_of_any_shape(size):
    picture = ArrayPicture(scene((head(0), size[0] - 240, size[1] - 240), size=size))
    (alone, _), *_ = FAR(only := ArrayPicture(head(0)), whole(only, margin=2))
    (found, _), *_ = FAR(picture, whole(picture))
    assert abs(found.centre - alone.centre - complex(size[0] - 240, size[1] - 240)) < 0.08 * alone.side
    assert found.side == pytest.approx(alone.side, rel=0.2)


def test_a_block_holds_its_sixteen_pixels_row_by_row():
    pixels = np.random.default_rng(0).integers(0, 256, (16, 32), np.uint8)
    assert_allclose(scout.in_blocks(pixels)[0, 2, 5], pixels[8:12, 20:24].ravel() / 64 - 2)


@pytest.mark.parametrize("seed", range(6))
def test_the_scout_spares_no_tile_that_has_a_small_face(seed):
    rng = np.random.default_rng(seed)
    width, height = [(640, 360), (480, 640), (1280, 720)][seed % 3]
    face = small(seed % 2, rng.uniform(0.17, 0.3) * max(width, height) / 640)
    places = rng.integers([330, 0], [width - face.shape[1], height - face.shape[0]])
    picture = ArrayPicture(scene((cv2.resize(head(0), (330, 330)), 0, 0), (face, *places), size=(width, height)))
    (_, everywhere), (_, scouted) = (
        FaceFinder(load_model()).find(picture, thorough=True),
        FaceFinder(load_model()).find(picture),
    )
    assert scouted.is_at([everywhere.square])
    assert scouted.is_at([hint for hint, _ in scout.hints(picture, tiles_of(picture)[0].window.side)])


def test_a_portrait_needs_no_tile(searched):
    assert len(FaceFinder(load_model()).find(ArrayPicture(scene((head(0), 200, 60))))) == 1
    assert [search.detector for search in searched] == [NEAR, FAR]


@pytest.mark.parametrize("heads", [[], [(small(0, 0.3), 200, 60)]], ids=["nobody", "a small face"])
def test_every_tile_is_searched_in_what_is_no_portrait(searched, heads):
    assert len(FaceFinder(load_model()).find(picture := ArrayPicture(scene(*heads)))) == len(heads)
    assert set(tiles_of(picture)) <= set(searched)


def test_each_size_of_face_has_its_turn_in_video():
    picture = ArrayPicture(np.zeros((360, 640), np.uint8))
    turns, (near, far) = list(itertools.islice(in_turns(picture), 14)), searches_of(picture)
    assert turns[::2] == [far] * 7 and turns[1::2] == [near, *tiles_of(picture)]


def test_someone_small_who_comes_in_is_found_within_three_seconds():
    sitter = head(0), 20, 60
    pictures = [scene(sitter)] * 30 + [scene(sitter, (small(1, 0.18), 560, 290))] * 75
    frames = (Frame(number, number / 25, ArrayPicture(pixels)) for number, pixels in enumerate(pictures))
    assert [result.faces.ids.tolist() for result in Analyzer().follow(frames)][-1] == [0, 1]
