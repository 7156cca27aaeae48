from dataclasses import replace

import numpy as np
import pytest
from made_up_results import MOUTH_UNITS, UNITS, made_up_faces
from rich.console import Console

from mien.cli.overview import Overview
from mien.drawing.colours import SIDE_COLOURS, as_rgb
from mien.errors import UsageError
from mien.facs import EXPRESSIONS, SIDES
from mien.geometry.landmarks import MIRROR
from mien.media.picture import ArrayPicture
from mien.overlays.cards import Card, card_lines
from mien.overlays.overlay import EXTRAS, Overlay
from mien.results.faces import FrameResult
from mien.results.schema import GAZE
from mien.tables.building import TableBuilder


def grey(width=1280, height=720):
    return ArrayPicture(np.full((height, width, 3), 128, np.uint8))


@pytest.fixture
def painted(monkeypatch):
    """The left, top, right and bottom of each card that is painted."""
    boxes = []
    monkeypatch.setattr(Card, "paint", lambda card, _, x, y: boxes.append((x, y, x + card.width, y + card.height)))
    return boxes


def overlap(one, other):
    return (np.minimum(one[2:], other[2:]) > np.maximum(one[:2], other[:2])).all()


def test_the_card_names_the_active_units_and_what_is_hidden():
    clear, covered = (card_lines(made_up_faces([(0, 0, 99)], covered=flag), 0)[0] for flag in (False, True))
    assert [line.text for line in clear] == ["#0 happiness 94%", "AU06 cheek raiser", "AU12 lip corner puller"]
    assert [line.text for line in covered[1:]] == [
        "AU06 cheek raiser",
        "hidden: mouth",
        "90% of the evidence in view",
        f"{len(MOUTH_UNITS)} of {len(UNITS)} AUs not scored",
    ]


def test_a_covered_mouth_is_grey_and_the_brow_keeps_its_colour():
    picture, faces = grey(), made_up_faces([(400, 100, 400)], covered=True)
    pixels = Overlay(draw="mesh")(picture, faces)
    (mouth_x, mouth_y), (brow_x, brow_y) = (
        faces.landmarks[0, at].mean(axis=0).astype(int) for at in ([62, 66], [21, 22, 27])
    )
    assert np.ptp(pixels[mouth_y, mouth_x]) == 0 and pixels[mouth_y, mouth_x, 0] != 128
    assert pixels[brow_y, brow_x, 0] > 128 > pixels[brow_y, brow_x, 2]
    assert (picture.pixels == 128).all()


def changed_among(landmarks, pixels):
    """The share of the pixels that were drawn on, in the box around some landmarks."""
    (left, top), (right, bottom) = landmarks.min(axis=0).astype(int), landmarks.max(axis=0).astype(int)
    return (pixels[top:bottom, left:right] != 128).any(axis=2).mean()


def test_the_face_is_left_bare_and_a_cover_shows_through_its_hatching():
    clear, covered = (made_up_faces([(400, 100, 400)], covered=flag) for flag in (False, True))
    assert changed_among(clear.landmarks[0], Overlay()(grey(), clear)) == 0
    pixels = Overlay()(grey(), covered)
    assert changed_among(covered.landmarks[0, 36:48], pixels) < 0.01
    assert 0.1 < changed_among(covered.landmarks[0, 48:68], pixels) < 0.5


def test_each_landmark_gets_a_dot_which_is_red_where_it_is_hidden():
    faces = made_up_faces([(400, 100, 400)], covered=True)
    x, y = np.rint(faces.points[0]).astype(int).T
    red, green, _ = Overlay(draw=["landmarks"])(grey(), faces)[y, x].T
    assert (np.maximum(red, green) == 255).all() and ((red > green) == (faces.point_confidence[0] < 0.5)).all()


def places_of(colour, pixels):
    """The x and the y of the pixels of a colour."""
    return np.nonzero(np.abs(pixels.astype(int) - as_rgb([colour])).max(axis=2) < 40)[::-1]


@pytest.mark.parametrize("mirrored", [False, True])
def test_gaze_and_sides_are_drawn_as_the_picture_has_them(painted, mirrored):
    faces = made_up_faces([(400, 200, 300)], more=GAZE, gaze_yaw=30, gaze_pitch=10)
    faces = replace(faces, landmarks=faces.landmarks[:, MIRROR]) if mirrored else faces
    pixels, towards = Overlay(draw="gaze, sides")(grey(), faces), -1 if mirrored else 1
    (x, y), (eyes_x, eyes_y) = places_of("#5ff0ff", pixels), faces.landmarks[0, 36:48].mean(axis=0)
    assert towards * (x.mean() - eyes_x) > 50 and 15 < eyes_y - y.mean() < 50
    right, left = (places_of(SIDE_COLOURS[side], pixels)[0].mean() for side in SIDES)
    assert towards * (left - right) > 250


def test_the_gaze_turns_with_a_face_that_lies_on_its_side(painted):
    faces = made_up_faces([(-150, -150, 300)], more=GAZE, gaze_yaw=30)
    faces = replace(faces, landmarks=faces.landmarks @ [[0, 1], [-1, 0]] + (600, 300))  # their left is now down
    (x, y), (eyes_x, eyes_y) = (
        places_of("#5ff0ff", Overlay(draw="gaze")(grey(), faces)),
        faces.landmarks[0, 36:48].mean(0),
    )
    assert y.mean() - eyes_y > 50 and abs(x.mean() - eyes_x) < 5


def test_a_face_that_is_too_small_is_called_so_and_not_hidden():
    faces = made_up_faces([(10, 10, 30)], **dict.fromkeys((*EXPRESSIONS, *UNITS), np.nan))
    faces = replace(faces, top_classes=np.array([-1]))
    rows, overview, console = TableBuilder(faces.schema), Overview(faces.schema), Console(record=True)
    for source, time in [("a.jpg", np.nan), ("b.mp4", 0.0)]:
        rows.add(FrameResult(source, 0, time, faces, grey()))
    overview.add(rows.take())
    console.print(overview)
    printed, (title, *_) = console.export_text(), card_lines(faces, 0)[0]
    assert printed.count("too small") == 2 and "too little" not in printed and "none" not in printed
    assert (title.text, title.swatch) == ("#0 face too small", None)
    assert "face too small" in faces._repr_html_() and "AU12" not in faces._repr_html_()
    assert not made_up_faces([(10, 10, 30)]).is_too_small.any()  # a cropped picture is scored at any size


def test_a_one_sided_unit_has_a_long_bar_and_a_short_one():
    (line,) = card_lines(made_up_faces([(0, 0, 99)], active=["AU12"], AU12_right=0.3), 0, sides=True)[0][1:]
    Card([line], 30).paint(pixels := np.zeros((60, 500, 3), np.uint8), 0, 0)
    right, left = (len(places_of(SIDE_COLOURS[side], pixels)[0]) for side in SIDES)
    assert left == pytest.approx(3 * right, rel=0.1)


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(UsageError, match="landmarks, gaze, sides, mesh; got 'hats'"):
        Overlay(draw="gaze,hats")
    with pytest.raises(UsageError, match="does not measure gaze"):
        Overlay(draw="gaze")(grey(), made_up_faces([]))


def test_cards_in_a_group_cover_no_face_and_no_other_card(painted):
    faces = made_up_faces([(60 + 200 * (at % 6), 120 + 330 * (at // 6), 80) for at in range(12)])
    Overlay()(grey(), faces)
    boxes = [*painted, *np.hstack([faces.boxes[:, :2], faces.boxes[:, :2] + faces.boxes[:, 2:]])]
    assert len(painted) == 12
    assert not any(overlap(one, other) for at, one in enumerate(boxes) for other in boxes[:at])


def test_a_card_does_not_flit_from_side_to_side(painted):
    overlay = Overlay()
    for x in (1000, 700, 1000, 700):
        overlay(grey(), made_up_faces([(x, 200, 200)]))
    assert [box[0] < x for box, x in zip(painted, (1000, 700, 1000, 700), strict=True)] == [True] * 4


@pytest.mark.parametrize("seed", range(10))
def test_any_size_of_picture_and_face_can_be_drawn(seed):
    rng = np.random.default_rng(seed)
    width, height = (2 ** rng.uniform(0, 10.5, 2)).astype(int)
    places = [(*rng.uniform(-0.3, 1, 2) * (width, height), 2 ** rng.uniform(2, 10)) for _ in range(seed % 4)]
    pixels = Overlay(draw=EXTRAS[: seed % 5])(grey(width, height), made_up_faces(places, covered=seed % 2, more=GAZE))
    assert max(pixels.shape) == (max(width, height) if max(width, height) >= 320 else 640)


def test_a_notebook_shows_names_as_text():
    faces = made_up_faces([(10, 10, 99)], covered=True, classes=("<b>", "calm"), expression="<b>")
    html = FrameResult("<i>.mp4", 3, 0.1, faces, grey())._repr_html_()
    assert "&lt;b&gt; 94%" in html and "&lt;i&gt;.mp4" in html and "<b>" not in html
    assert "AU06 cheek raiser 0.90" in html and "mouth" in html and "lip corner puller" not in html
    assert faces[:0]._repr_html_() == "<p>No face.</p>"
