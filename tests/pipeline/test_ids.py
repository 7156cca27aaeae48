"""Ids across cuts: another person gets another id, and nothing that happens to one person's picture changes theirs."""

import cv2
import numpy as np
import pytest
from media_files import head, scene
from skimage.exposure import match_histograms

from benchmarks.ids import look_alikes
from mien.faces.appearance import Head
from mien.media.images import read_image
from mien.media.picture import ArrayPicture, Frame
from mien.media.video import Video
from mien.pipeline import seams
from mien.pipeline.analyzer import Analyzer

BLACK = np.zeros((360, 640, 3), np.uint8)


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer()


def follow(analyzer, pictures, rate=25):
    frames = (Frame(number, number / rate, ArrayPicture(picture)) for number, picture in enumerate(pictures))
    return [result.faces for result in analyzer.follow(frames)]


def ids_in(analyzer, pictures, rate=25):
    return [faces.ids.tolist() for faces in follow(analyzer, pictures, rate)]


def ids_left_to_right(faces):
    return faces.ids[faces.boxes[:, 0].argsort()].tolist()


def masked(person):
    top = (112, 122)[person]
    return cv2.rectangle(head(person).copy(), (60, top), (160, top + 60), (200, 210, 230), -1)


def dissolve(count):
    """Person 0, `count` frames of a dissolve, and person 1, whose face is in the same place."""
    first, second = scene((head(0), 200, 60)), scene((head(1), 200, 55))
    blends = [cv2.addWeighted(first, 1 - share, second, share, 0) for share in np.linspace(0, 1, count)]
    return [first] * 15 + blends + [second] * 20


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
def test_of_24_people_with_one_backdrop_and_one_light_only_two_look_alikes_share_an_id(analyzer, data, gap):
    paths = sorted((data / "london/images").glob("*_03.jpg"))[:24]
    shots = [scene((cv2.resize(read_image(path).rgb(), (270, 270)), 200, 40)) for path in paths]
    ids = people_in(analyzer, shots, gap)
    del ids[6]  # who is taken for the person before. That must not open the id to anyone else.
    assert ids == [[number] for number in range(23)]


@pytest.mark.shared
def test_cuts_between_people_in_one_studio_seldom_share_an_id_or_split_one(analyzer, data):
    # A stricter limit trades one error for the other, so both are held.
    cuts = look_alikes(analyzer, data)
    assert len(cuts) == 272
    assert cuts.shares.sum() <= 9 and cuts.split.sum() <= 11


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


@pytest.mark.parametrize("rate", [0.5, 2, 25, 120])
def test_a_cut_is_noticed_on_its_first_frame_at_any_rate(analyzer, rate):
    shots = [scene((head(0), 200, 60))] * 3 + [scene((head(1), 200, 55))] * 3
    assert ids_in(analyzer, shots * 2, rate) == ([[0]] * 3 + [[1]] * 3) * 2


@pytest.mark.parametrize(
    "picture_of", [masked, lambda person: cv2.resize(head(person), (60, 60), interpolation=cv2.INTER_AREA)]
)
def test_a_cut_between_masked_or_tiny_faces_gives_another_id(analyzer, picture_of):
    shots = [scene((picture_of(person), 40, 10), size=(320, 240)) for person in (0, 1)]
    assert people_in(analyzer, shots * 2) == [[0], [1]] * 2


@pytest.mark.parametrize("count", [8, 50])
def test_a_dissolve_to_another_person_gives_another_id(analyzer, count):
    ids = ids_in(analyzer, dissolve(count))
    assert ids[:15] == [[0]] * 15 and ids[-5:] == [[1]] * 5


@pytest.mark.parametrize("seam", [0.7, 0.9, 1.1, 1.4, 1.7, 2.0])
def test_a_seam_within_a_dissolve_does_not_hide_it(analyzer, monkeypatch, seam):
    monkeypatch.setattr(seams, "stretch_at", lambda time: int(time > seam))
    monkeypatch.setattr(seams, "start_of", lambda stretch: stretch * seam)
    ids = ids_in(analyzer, dissolve(50))
    assert (ids[0], ids[-1]) == ([0], [1])


@pytest.mark.parametrize("person", [0, 1])
@pytest.mark.parametrize("gap", [0, 25])
def test_jump_cuts_within_one_persons_footage_keep_the_id(analyzer, person, gap):
    nearer, mirrored = cv2.resize(head(person), None, fx=1.4, fy=1.4), head(person)[:, ::-1].copy()
    shots = [scene((head(person), 200, 60)), scene((nearer, 160, 20)), scene((mirrored, 220, 70))]
    assert people_in(analyzer, shots, gap) == [[0]] * 3


@pytest.mark.parametrize("person", [0, 1])
def test_abrupt_and_blurred_movement_keeps_the_id(analyzer, person):
    pictures = []
    for x in (200, 230, 205, 240):
        still = scene((head(person), x, 60))
        pictures += [cv2.blur(still, (19, 3))] * 2 * bool(pictures) + [still] * 4
    assert ids_in(analyzer, pictures) == [[0]] * len(pictures)


@pytest.mark.shared
@pytest.mark.parametrize("step", [1, 12, 60])
def test_someone_who_cries_laughs_and_hides_her_face_keeps_her_id_through_jump_cuts(analyzer, data, step):
    with Video(data / "videos/WolfgangLanger_Pexels.mp4") as video:
        pictures = [frame.picture.rgb() for frame in video.frames()]
    takes = [pictures[start : start + 60 : step] for start in (0, 300, 120, 400, 200)]
    assert {id_ for ids in ids_in(analyzer, [one for take in takes for one in take], 24 / step) for id_ in ids} == {0}


def test_a_calm_face_is_checked_only_now_and_then(analyzer, monkeypatch):
    checked = []
    monkeypatch.setattr(Head.appearance, "func", lambda one, real=Head.appearance.func: checked.append(1) or real(one))
    follow(analyzer, [scene((head(0), 200 + number // 4, 60)) for number in range(200)])
    assert len(checked) == 8 + 4  # twice a second at first, and then once
