"""Real faces that an earlier release read wrongly."""

import cv2
import numpy as np
import pandas as pd
import pytest
from media_files import head
from numpy.testing import assert_allclose

import mien
from benchmarks.locality import UPPER_UNITS, joined, laid_together
from mien.overlays.portrait import portrait, with_a_mask

# London people that the bundled models were not trained on.
PEOPLE = ("092", "036", "011", "039")


@pytest.fixture(scope="module")
def analyzer():
    return mien.Analyzer()


@pytest.fixture(scope="module")
def pairs(analyzer, data):
    images = data / "london/images"
    return [laid_together(analyzer, images / f"{person}_03.jpg", images / f"{person}_08.jpg") for person in PEOPLE]


def case(analyzer, data, name):
    (face,) = analyzer(data / "cases" / f"{name}.png")
    return face


@pytest.mark.parametrize("picture", [portrait(), head(0)], ids=["the demo's", "smiling"])
def test_a_mask_moves_no_upper_unit_and_makes_up_no_class(analyzer, picture):
    clear = analyzer(picture)
    covered = analyzer(with_a_mask(picture, clear.landmarks[0]))
    assert covered["confidence_mouth"] < 0.5 and np.isnan(covered["AU12"]) and np.isnan(covered["valence"])
    assert_allclose(covered.columns(UPPER_UNITS), clear.columns(UPPER_UNITS), atol=0.15)
    assert ((covered.columns(UPPER_UNITS) >= 0.5) == (clear.columns(UPPER_UNITS) >= 0.5)).all()
    assert covered.expressions[0] in (None, clear.expressions[0])


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_face_on_its_side_or_upside_down_reads_as_the_upright_one(analyzer, turns):
    upright, turned = analyzer(head(0)), analyzer(np.rot90(head(0), -turns))
    assert turned.expressions == upright.expressions
    assert abs((turned["roll"] - upright["roll"] - 90 * turns + 180) % 360 - 180) < 3
    assert_allclose(turned.au_probability, upright.au_probability, atol=0.15)


@pytest.mark.shared
def test_fingers_on_the_lips_hide_the_mouth(data):
    table = mien.analyze(data / "videos/WolfgangLanger_Pexels.mp4", end=4).set_index("frame").loc[70:87]
    assert (table.confidence_mouth < 0.5).all()
    assert table[["AU10", "AU25"]].isna().all(axis=None)


@pytest.mark.shared
def test_au06_follows_the_eyes_and_not_the_mouth(analyzer, pairs):
    changes = []
    for rest, smile, landmarks in pairs:
        for eyes, mouth in ((rest, smile), (smile, rest)):
            changes.append(abs(analyzer(joined(eyes, mouth, landmarks, 1))["AU06"] - analyzer(eyes)["AU06"]))
        assert analyzer(joined(rest, smile, landmarks, 1))["AU06"] < 0.5
    assert np.mean(changes) < 0.1


@pytest.mark.shared
def test_a_one_sided_smile_is_on_one_side_and_its_mirror_image_on_the_other(analyzer, pairs):
    n_smiling_at_rest = 0
    for rest, smile, landmarks in pairs:
        picture = joined(smile, rest, landmarks, 0)
        at_rest, face, mirrored = analyzer(rest), analyzer(picture), analyzer(picture[:, ::-1])
        if at_rest["AU12"] >= 0.5:  # then only the change from rest can tell the side
            n_smiling_at_rest += 1
            assert face["AU12_right"] - at_rest["AU12_right"] > 0.2 > 2 * (face["AU12_left"] - at_rest["AU12_left"])
            continue
        assert face["AU12_right"] >= 0.5 > face["AU12_left"]
        assert mirrored["AU12_left"] >= 0.5 > mirrored["AU12_right"]
        assert face["AU12_intensity_right"] > face["AU12_intensity_left"] + 1
    assert n_smiling_at_rest <= 1


@pytest.mark.shared
@pytest.mark.parametrize(("clip", "roll"), [("upside_down", 180), ("sideways", 90)])
def test_a_turned_video_has_its_true_roll_and_no_anger(data, clip, roll):
    table = mien.analyze(data / "cases" / f"{clip}.mp4")
    assert (table.status == "ok").all() and table.face.nunique() == 1
    assert (abs(table.roll.abs() - roll) < 15).all()
    assert "anger" not in set(table.expression)


@pytest.mark.shared
@pytest.mark.parametrize("angle", [75, 90])
def test_a_profile_has_its_yaw_and_a_hidden_far_side(analyzer, data, angle):
    face = case(analyzer, data, f"turned_{angle}")
    near, far = ("right", "left") if face["yaw"] > 0 else ("left", "right")
    assert abs(face["yaw"]) == pytest.approx(angle, abs=15)
    assert face[f"confidence_{far}_eye"] < 0.5 < face[f"confidence_{near}_eye"]
    assert np.isnan(face[f"AU12_{far}"])


@pytest.mark.shared
@pytest.mark.parametrize("change", ["side_light", "microphone", "chin_cut"])
def test_a_slight_smile_survives_what_is_around_it(analyzer, data, change):
    plain = case(analyzer, data, "slight_smile")["AU12"]
    assert case(analyzer, data, f"slight_smile_{change}")["AU12"] == pytest.approx(plain, abs=0.2)


@pytest.mark.shared
def test_a_mouth_corner_is_followed_and_the_other_stays(analyzer, data):
    level, lowered = (
        case(analyzer, data, name).landmarks[0, [48, 54], 1] for name in ("corner_level", "corner_down_8px")
    )
    still, moved = sorted(abs(lowered - level))
    assert moved >= 6 and still <= 1


def test_a_smile_looks_pleasant_and_a_face_that_looks_at_the_camera_makes_eye_contact(analyzer):
    smiling, at_rest = analyzer(head(0)), analyzer(head(1))
    assert smiling["valence"] > 0.4 > abs(at_rest["valence"]) and smiling["arousal"] > at_rest["arousal"]
    assert at_rest["eye_contact"] > 0.5 and abs(at_rest["gaze_yaw"]) < 8


def test_a_mirror_image_exchanges_the_eyes_and_reverses_the_gaze(analyzer):
    face, mirrored = analyzer(head(0)), analyzer(head(0)[:, ::-1])
    assert mirrored["gaze_yaw"] == pytest.approx(-face["gaze_yaw"], abs=2)
    assert mirrored["eye_opening_left"] == pytest.approx(face["eye_opening_right"], abs=0.03)


@pytest.mark.shared
@pytest.mark.parametrize("by", ["head", "eyes"])
def test_a_look_20_degrees_aside_reads_so_and_is_no_eye_contact(analyzer, data, by):
    face = case(analyzer, data, f"looks_20_aside_by_{by}")
    assert face["gaze_yaw"] == pytest.approx(20, abs=5) and face["eye_contact"] < 0.5


@pytest.mark.shared
def test_the_gaze_of_a_profile_is_about_the_heads_angle(analyzer, data):
    face = case(analyzer, data, "turned_75")
    assert face["gaze_yaw"] == pytest.approx(face["yaw"], abs=12) and face["eye_contact"] < 0.01


@pytest.mark.shared
def test_a_screen_reflected_on_the_irises_neither_moves_the_gaze_nor_widens_the_eyes(analyzer, data):
    face = case(analyzer, data, "glare")
    assert abs(face["gaze_yaw"]) < 7 and face["eye_contact"] >= 0.5 and face["AU05"] < 0.5


@pytest.mark.shared
def test_shut_lips_in_dark_lipstick_read_as_bare_lips(analyzer, pairs):
    for rest, _, landmarks in pairs:
        lips = cv2.fillPoly(np.zeros(rest.shape[:2], np.uint8), [np.rint(landmarks[48:60]).astype(np.int32)], 1)
        painted = analyzer(np.where(lips[..., None], rest * (0.3, 0.15, 0.25), rest).astype(np.uint8))
        assert painted["AU25"] < 0.5 < painted["confidence_mouth"]
        assert painted["AU12"] == pytest.approx(analyzer(rest)["AU12"], abs=0.3)


def test_a_grey_copy_reads_as_the_colour_picture(analyzer):
    for picture in (head(0), head(1)):
        colour, grey = analyzer(picture), analyzer(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
        assert grey.expressions == colour.expressions
        assert_allclose(grey.columns(["AU12", "AU25"]), colour.columns(["AU12", "AU25"]), atol=0.2)


@pytest.mark.shared
def test_a_slow_blink_is_no_wink(data):
    events = mien.find_events(mien.analyze(data / "cases/slow_blink.mp4")).query("name == 'AU43'")
    assert events[["kind", "side"]].to_numpy().tolist() == [["blink", "both"]]


@pytest.mark.shared
def test_on_candid_faces_lowered_lids_are_not_shut_and_a_closed_smile_parts_no_lips(data):
    labels = pd.read_csv(data / "parts/validation.csv")

    def read(rows):
        return mien.analyze(
            [data / "parts" / path for path in labels.path[rows]], cropped=True, keep_hidden=True, jobs=1
        )

    down = read(labels.right_eye.eq("lowered") & labels.left_eye.eq("lowered") & labels.gaze.str.contains("down"))
    assert (down.AU43 < 0.5).mean() > 0.75 and down.gaze_pitch.median() < -10
    assert (read((labels.AU12_intensity >= 3) & (labels.AU25 == 0)).AU25 < 0.5).mean() > 0.75
