"""Faces followed through video: rows for every frame, and ids that stay with their person."""

import cv2
import numpy as np
import pytest
from media_files import head, scene, write_video
from numpy.testing import assert_allclose

import mien
from mien.media.picture import ArrayPicture, Frame
from mien.pipeline.analyzer import Analyzer

BLACK = np.zeros((360, 640, 3), np.uint8)


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer()


def follow(analyzer, pictures):
    frames = (Frame(number, number / 25, ArrayPicture(picture)) for number, picture in enumerate(pictures))
    return [result.faces for result in analyzer.follow(frames)]


def ids_left_to_right(faces):
    return faces.ids[faces.boxes[:, 0].argsort()].tolist()


def test_nothing_is_scored_in_a_gap_and_the_face_returns_at_once(analyzer):
    face = scene((head(0), 200, 60))
    results = follow(analyzer, [face] * 5 + [BLACK] * 30 + [face] * 5)
    assert [faces.ids.tolist() for faces in results] == [[0]] * 5 + [[]] * 30 + [[0]] * 5


def test_a_covered_face_is_not_a_lost_face(analyzer):
    face = scene((head(0), 200, 60))
    masked = cv2.rectangle(face.copy(), (255, 172), (365, 240), (200, 210, 230), -1)
    results = follow(analyzer, [face] * 3 + [masked] * 40 + [face] * 3)
    assert [faces.ids.tolist() for faces in results] == [[0]] * 46
    assert [faces.part_confidence[0, 3] < 0.5 for faces in results] == [False] * 3 + [True] * 40 + [False] * 3


@pytest.mark.parametrize("front", [0, 1])
@pytest.mark.parametrize("step", [6, 15])
def test_ids_survive_a_crossing(analyzer, front, step):
    heads = [head(person)[20:190, 40:180] for person in (1 - front, front)]
    results = follow(analyzer, [scene((heads[0], x, 70), (heads[1], 480 - x, 80)) for x in range(60, 420, step)])
    assert ids_left_to_right(results[-1]) == ids_left_to_right(results[0])[::-1]
    assert {int(number) for faces in results for number in faces.ids} == {0, 1}
    in_front = ids_left_to_right(results[0])[1]
    assert all(in_front in faces.ids for faces in results)


def test_people_who_swap_places_out_of_view_keep_their_ids(analyzer):
    before, after = scene((head(0), 20, 60), (head(1), 380, 60)), scene((head(1), 20, 60), (head(0), 380, 60))
    results = follow(analyzer, [before] * 3 + [BLACK] * 50 + [after] * 10)
    assert ids_left_to_right(results[-1]) == ids_left_to_right(results[0])[::-1]


def test_a_newcomer_is_found_soon_and_gets_a_new_id(analyzer):
    results = follow(analyzer, [scene((head(0), 20, 60))] * 3 + [scene((head(0), 20, 60), (head(1), 380, 60))] * 15)
    assert ids_left_to_right(results[-1]) == [0, 1]


def test_the_table_and_the_stream_agree_and_no_state_is_kept(analyzer, tmp_path):
    path = write_video(tmp_path / "a.mp4", [scene((head(0), 100 + 2 * n, 60)) for n in range(55)] + [BLACK] * 3)
    table = mien.analyze(path)
    assert table["frame"].tolist() == list(range(58))
    assert table["status"].tolist() == ["ok"] * 55 + ["no_face"] * 3
    streamed = [result.faces.probabilities[0, 1] for result in analyzer.stream(path) if len(result.faces)]
    assert_allclose(table["happiness"].tolist()[:55], streamed, atol=2e-4)
    assert min(table["AU12"].tolist()[:55]) > 0.5
    assert mien.analyze(path).equals(table)


@pytest.mark.shared
@pytest.mark.parametrize(
    ("clip", "people"),
    [
        ("no_face.mp4", 0),
        ("asl_again.mkv", 1),
        ("asl_thanks.mkv", 1),
        ("WolfgangLanger_Pexels.mp4", 1),
        ("head-pose-face-detection-female-and-male.gif", 2),
        ("face-demographics-walking-and-pause.gif", 3),
    ],
)
def test_real_clips_have_the_same_people_in_the_same_order_throughout(analyzer, data, clip, people):
    orders = {tuple(ids_left_to_right(result.faces)) for result in analyzer.stream(data / "videos" / clip)}
    assert [len(order) for order in orders] == [people]


@pytest.mark.shared
def test_four_tiny_faces_keep_their_seats(analyzer, data):
    results = [result.faces for result in analyzer.stream(data / "videos" / "classroom.gif")]
    assert len({number for faces in results for number in faces.ids}) == 4
    assert len({tuple(ids_left_to_right(faces)) for faces in results if len(faces) == 4}) == 1


def test_largest_stays_with_one_of_two_people_of_like_size():
    def pair(left, right):
        heads = [cv2.resize(head(0), None, fx=size, fy=size) for size in (left, right) if size]
        return scene(*zip(heads, (20, 380) if left else (380,), (60, 60), strict=False))

    results = follow(
        Analyzer(largest=True), [pair(1.1, 1)] * 3 + [pair(1, 1.1)] * 3 + [pair(0, 1.1)] * 2 + [pair(1, 1)] * 3
    )
    assert [(faces.boxes[:, 0] < 300).tolist() for faces in results] == [[True]] * 6 + [[]] * 2 + [[True]] * 3


def test_largest_turns_from_a_poster_to_the_person_who_comes_in():
    poster = (cv2.resize(head(1), None, fx=0.5, fy=0.5), 20, 60)
    results = follow(Analyzer(largest=True), [scene(poster)] * 2 + [scene(poster, (head(0), 380, 60))] * 20)
    assert results[0].boxes[0, 0] < 300 < results[-1].boxes[0, 0]
