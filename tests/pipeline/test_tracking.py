"""Faces followed through video: rows for every frame, and ids that stay with their person."""

import cv2
import numpy as np
import pytest
from media_files import head, scene, write_video
from numpy.testing import assert_allclose
from skimage.exposure import match_histograms

import mien
from mien.media.images import read_image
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


def test_ids_follow_people_when_a_call_swaps_their_tiles(analyzer):
    before, after = scene((head(0), 20, 60), (head(1), 380, 60)), scene((head(1), 20, 60), (head(0), 380, 60))
    results = follow(analyzer, [before] * 5 + [after] * 5)
    first = ids_left_to_right(results[0])
    assert [ids_left_to_right(faces) for faces in results] == [first] * 5 + [first[::-1]] * 5


@pytest.mark.parametrize("shift", [0, 70], ids=["in the same place", "a little aside"])
def test_a_cut_to_another_person_gives_another_id_and_a_cut_back_the_first(analyzer, shift):
    # In grey and on one backdrop, the two heads have much the same colours.
    first, second = (
        cv2.cvtColor(cv2.cvtColor(head(person)[55:170, 55:165], cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        for person in (0, 1)
    )
    shots = [scene((first, 200, 60))] * 10 + [scene((second, 200 + shift, 60))] * 10
    ids = [faces.ids.tolist() for faces in follow(analyzer, shots * 2)]
    assert [ids[number] for number in (0, 9, 12, 19, 22, 29, 32, 39)] == [[0], [0], [1], [1]] * 2
    assert not any(0 in shown for shown in ids[10:20] + ids[30:]) and not any(1 in shown for shown in ids[20:30])


def people_in(analyzer, shots, gap=0):
    """The ids in the last frame of each shot. `gap` black frames come between the shots."""
    results = follow(analyzer, [frame for shot in shots for frame in [BLACK] * gap + [shot] * 5])
    return [faces.ids.tolist() for faces in results[gap + 4 :: gap + 5]]


@pytest.mark.parametrize("gap", [0, 25], ids=["at once", "after a black second"])
def test_a_cut_to_someone_with_the_same_colours_gives_another_id(analyzer, gap):
    first, second = (head(person)[55:170, 55:165] for person in (0, 1))
    second = match_histograms(second, first, channel_axis=2).astype(np.uint8)
    shots = [scene((face, 200, 60)) for face in (first, second)]
    assert people_in(analyzer, shots * 2, gap) == [[0], [1]] * 2


@pytest.mark.shared
@pytest.mark.parametrize("gap", [0, 15])
def test_people_with_one_backdrop_and_one_light_share_no_id_across_cuts(analyzer, data, gap):
    paths = sorted((data / "london/images").glob("*_03.jpg"))[:24]
    shots = [scene((cv2.resize(read_image(path).rgb(), (270, 270)), 200, 40)) for path in paths]
    assert people_in(analyzer, shots, gap) == [[number] for number in range(len(shots))]


@pytest.mark.parametrize("seed", range(3))
def test_a_shaking_camera_with_repeated_frames_makes_no_cut(analyzer, seed):
    rng, pictures = np.random.default_rng(seed), []
    for _ in range(15):
        jolt = cv2.getRotationMatrix2D((310, 170), rng.uniform(-5, 5), rng.uniform(0.96, 1.04))
        jolt[:, 2] += rng.uniform(-5, 5, 2)
        light = rng.uniform(0.8, 1, 3)
        pictures += [(cv2.warpAffine(scene((head(1), 200, 60)), jolt, (640, 360)) * light).astype(np.uint8)] * 4
    assert [faces.ids.tolist() for faces in follow(analyzer, pictures)] == [[0]] * 60


def test_a_cover_that_jumps_onto_the_chin_is_no_cut(analyzer):
    face = scene((head(0), 200, 60))
    covered = cv2.rectangle(face.copy(), (200, 212), (420, 280), (10, 10, 10), -1)
    assert people_in(analyzer, [face, covered, face]) == [[0]] * 3


@pytest.mark.parametrize("light", [0.4, [0.6, 0.8, 1], np.linspace(0, 1.2, 640)[:, None]], ids=["dim", "blue", "side"])
def test_a_sudden_change_of_light_is_no_cut(analyzer, light):
    face = scene((head(0), 200, 60))
    relit = (face * np.asarray(light)).clip(0, 255).astype(np.uint8)
    assert [faces.ids.tolist() for faces in follow(analyzer, [face] * 5 + [relit] * 5 + [face] * 5)] == [[0]] * 15


@pytest.mark.shared
def test_a_calls_speaker_view_has_an_id_for_each_speaker(analyzer, data):
    ids = [result.faces.ids.tolist() for result in analyzer.stream(data / "cases" / "speaker_view.mp4")]
    assert ids == ([[0]] * 40 + [[1]] * 40) * 2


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
