"""What the report tells a reviewer about gaze, sides, baselines and empty scores, as it is on the screen."""

import json

import numpy as np
import pytest
from browsers import box_of, find, is_in_view, pixels_of, texts, wait_for
from media_files import head, scene, write_video
from numbered_frames import fitted
from report_pages import (
    RATE,
    assert_shows,
    blinking,
    figures,
    has_colour,
    person,
    pointer_at,
)
from results_tables import UNITS, during, mouth_hidden, showing, together, with_eyes
from selenium.webdriver.support.select import Select

import mien
from mien.drawing.colours import SIDE_COLOURS, person_colour
from mien.facs import EXPRESSIONS
from mien.pipeline.settings import Settings
from mien.tables.records import Job, Outcome, describe, record_of
from mien.tables.writing import write_table

pytestmark = pytest.mark.browser


def saved(table, path, **settings):
    """Saves a table beside a record with these settings."""
    write_table(table, path)
    record = record_of(describe(Job(Settings())), [Outcome(table.source[0], table.source[0])])
    record["settings"] |= settings
    del record["schema"]
    path.with_name(f"{path.name}.json").write_text(json.dumps(record))
    return path


def is_whole(browser, selector):
    """Whether no text of these elements is cut off, or runs out of its place."""
    script = "return [...document.querySelectorAll(arguments[0])].every(e => e.scrollWidth <= e.clientWidth)"
    return browser.execute_script(script, selector)


@pytest.mark.parametrize(
    ("roll", "mirrored", "their_right"), [(0, False, (-1, 0)), (0, True, (1, 0)), (90, False, (0, -1))]
)
def test_a_look_aside_is_an_arrow_clear_of_the_box_and_is_said_in_words(
    tmp_path, video, review, browser, roll, mirrored, their_right
):
    table = during(with_eyes(person(video, roll=float(roll))), 0, 1, gaze_yaw=-14.0)
    review(saved(during(table, 2, 3, gaze_yaw=20.0, gaze_pitch=-5.0), tmp_path / "a.csv", mirrored=mirrored))
    assert_shows(browser, 0)
    assert find(browser, "#gaze-words").text == "Gaze: 14° to their right" and is_in_view(browser, "#gaze")
    assert figures(browser, "gaze_yaw") == ["14° right"] and is_whole(browser, ".lane .figure")
    picture = fitted(pixels_of(browser, "#screen"))
    arrow = np.argwhere(has_colour(picture, "#5ff0ff"))[:, ::-1] * 640 / picture.shape[1] - (260, 170)
    along, aside = arrow @ their_right, arrow @ their_right[::-1]
    assert 35 < along.max() < 55 and along.min() > -5 and np.abs(aside).max() < 15
    face, letter = (box_of(browser, f"#marks {mark}").reshape(2, 2).mean(axis=0) for mark in ("rect", ".right"))
    assert (letter - face) @ their_right > 40
    for share, words in [(0.3, "straight at the camera"), (0.6, "20° to their left, 5° down")]:
        pointer_at(browser, share).click().perform()
        assert find(browser, "#gaze-words").text == f"Gaze: {words}"


def test_a_smirk_that_runs_into_an_even_smile_can_be_filtered_searched_and_seen(video, review, browser):
    table = during(
        during(blinking(video), 0.5, 1.5, AU12=0.9, AU12_right=0.1, AU12_intensity=2.5),
        1.5,
        3,
        AU12=0.95,
        AU12_intensity=3.5,
    )
    review(table)
    Select(find(browser, "#kind")).select_by_visible_text("one-sided")
    assert texts(browser, "#events td:first-child") == ["AU12 lip corner puller (left)"]
    Select(find(browser, "#kind")).select_by_visible_text("all kinds")
    find(browser, "#event-search").send_keys("left au12")
    assert texts(browser, "#events td:first-child") == ["AU12 lip corner puller (left)"]
    find(browser, "#events td").click()
    assert figures(browser, "AU12")[2:] == ["0.10", "0.90"]
    browser.execute_script("scrollTo(0, 1e4)")
    underline = has_colour(pixels_of(browser, "[data-lane=AU12] canvas"), SIDE_COLOURS["left"])[-2]
    assert underline[round(0.2 * len(underline))] and not underline[len(underline) // 2 :].any()


def test_the_baseline_is_said_in_words(tmp_path, review, browser):
    wanted = [
        ("auto", "relative to each person's face at rest, as mien found it in this video"),
        ([0, 1.5], "at rest, from 0 to 1.5 s"),
        ("rest/<b>.jpg", "at rest, as shown in rest/<b>.jpg"),
        ("none", "No baseline"),
        (None, "No baseline"),
    ]
    tables = [saved(person(f"{n}.mp4", 1), tmp_path / f"{n}.csv", baseline=one) for n, (one, _) in enumerate(wanted)]
    photo = saved(person("5.jpg", 1 / RATE, time=np.nan), tmp_path / "5.csv", baseline="auto")
    write_table(person("6.mp4", 1), tmp_path / "6.csv")
    review([*tables, photo, tmp_path / "6.csv"])
    for number, words in enumerate([*(words for _, words in wanted), "No baseline", "No baseline is stated"]):
        if number:
            find(browser, "#recording-on").click()
        wait_for(browser, f"document.body.dataset.shown === '{number}'")
        assert words in find(browser, "#baseline").text and is_in_view(browser, "#baseline")


def test_a_face_that_is_too_small_is_not_called_hidden(video, review, browser):
    empty = dict.fromkeys((*UNITS, *EXPRESSIONS, "gaze_yaw"), np.nan)
    review(during(with_eyes(person(video)), 1, 2, box_width=30.0, box_height=35.0, **empty))
    assert_shows(browser, 30)
    assert texts(browser, ".flag") == ["face too small"] and "too small" in find(browser, "#gaze-words").text
    assert [figures(browser, lane)[0] for lane in ("AU12", "neutral", "confidence_mouth")] == [
        *["too small"] * 2,
        "1.00",
    ]
    assert not any("hidden" in text for text in texts(browser, "#lanes, #events")) and is_whole(browser, ".figure")
    lane = pixels_of(browser, "[data-lane=happiness] canvas")[5].astype(int)
    keys = texts(browser, "#key > span")
    key = pixels_of(browser, f"#key > :nth-child({keys.index('in view, not scored') + 1}) .swatch")[5, 5]
    assert (np.abs(lane - key).max(axis=1) < 4).mean() == pytest.approx(0.25, abs=0.01)


def test_a_person_with_no_baseline_is_not_called_hidden(tmp_path, review, browser):
    video = write_video(tmp_path / "late.mp4", [scene()] * 3 + [scene((head(0), 200, 60))] * 9, rate=10)
    with pytest.warns(UserWarning, match="baseline stretch"):
        review(mien.analyze(video, baseline=(0, 0.2), jobs=1))
    pointer_at(browser, 0.95).click().perform()
    assert "at rest, from 0 to 0.2 s" in find(browser, "#baseline").text
    assert figures(browser, "AU12")[0] == "not scored" and is_whole(browser, ".lane .figure")


def test_the_current_expression_is_named_and_hidden_is_spelt_out(video, review, browser):
    review(mouth_hidden(showing(person(video, yaw=-0.2), 0, 4, "happiness"), 0, 2))
    assert figures(browser, "expression") == ["happiness"] and figures(browser, "yaw") == ["0°"]
    assert [figures(browser, lane)[0] for lane in ("AU12", "confidence_mouth")] == ["hidden"] * 2
    assert is_whole(browser, ".lane .figure")


def test_another_persons_box_stands_out(video, review, browser):
    review(together(person(video), person(video, face=1, box_x=400.0)))
    assert_shows(browser, 0)
    box = pixels_of(browser, "#marks [aria-current=false] rect")
    edge = box[15:-15, :6]
    assert (
        has_colour(edge, person_colour(1)).any(axis=1).mean() > 0.5 and (edge.max(axis=2) < 70).any(axis=1).mean() > 0.8
    )
