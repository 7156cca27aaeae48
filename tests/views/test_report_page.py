"""The report as a reviewer uses it. These tests look at what is on the screen."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from browsers import LAPTOP, TABLET, box_of, find, is_in_view, pixels_of, resize, texts, until, wait_for
from media_files import write_talkie
from numbered_frames import fitted, numbered_video
from report_pages import (
    BLINKS,
    RATE,
    assert_shows,
    blinking,
    choose_row,
    drag,
    figures,
    frame_shown,
    has_colour,
    person,
    pointer_at,
    press,
    stretch_shown,
)
from results_tables import SCHEMA, absent, during, mouth_hidden, together
from selenium.webdriver import ActionChains, Keys

import mien
from mien.drawing.colours import SIDE_COLOURS, person_colour
from mien.pages import packing
from mien.results import schema
from mien.series.events import events_of
from mien.tables.columns import as_attrs
from mien.tables.writing import write_table

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("embed_video", [False, True])
def test_a_blink_is_shown_at_its_apex_and_keys_step_by_frames_and_events(video, review, browser, embed_video):
    review(blinking(video), embed_video=embed_video)
    browser.execute_script("scrollTo(0, 1e4)")
    browser.find_elements("xpath", "//td[.='blink']")[1].click()
    assert is_in_view(browser, "#screen")
    assert_shows(browser, BLINKS[1])
    assert figures(browser, "AU43")[0] == "0.95"
    for keys, frame in [(Keys.RIGHT, 63), (Keys.LEFT * 2, 61), ("n", 92), ("pp", 31)]:
        press(browser, keys)
        assert_shows(browser, frame)


def shows_or_warns(browser, frame, read_frame):
    """Where a browser cannot find a file's frames, the page must say so."""
    until(browser, lambda: read_frame() == frame or "--embed-video is exact" in find(browser, "#wrong-frame").text)
    assert f"frame {frame}" in find(browser, "#moment").text and not find(browser, "#wrong-media").text


@pytest.mark.parametrize(
    ("name", "steps", "embed_video"),
    [("a.mp4", [0.017, 0.033, 0.04], False), ("a.mkv", [0.034, 0.04, 0.2], False), ("a.mkv", [0.017, 0.2], True)],
)
def test_frames_are_exact_in_a_file_with_uneven_times_that_starts_late(
    tmp_path, review, browser, name, steps, embed_video
):
    times = 1.5 + np.cumsum([0, *np.random.default_rng(0).choice(steps, 29)])
    review(mien.analyze(numbered_video(tmp_path / name, 30, times=times.tolist()), jobs=1), embed_video=embed_video)
    for frame in (7, 14, 21):
        press(browser, Keys.RIGHT * 7)
        if browser.name == "firefox" and not embed_video:
            shows_or_warns(browser, frame, lambda: frame_shown(browser))
        else:
            assert_shows(browser, frame)


def test_a_frame_that_the_browser_cannot_reach_is_not_passed_off_as_shown(tmp_path, review, browser):
    """This file says that each frame lasts 0.04 s, but they come every 0.02 s."""
    review(mien.analyze(numbered_video(tmp_path / "odd.mkv", 20, times=[0.02 * n for n in range(20)]), jobs=1))
    press(browser, Keys.RIGHT * 7)
    shows_or_warns(browser, 7, lambda: frame_shown(browser))


@pytest.mark.parametrize(
    ("starts", "embed_video"), [((0, 0), False), ((1.48, 1.48), False), ((1.48, 1), False), ((1.48, 1), True)]
)
def test_frames_are_exact_wherever_the_pictures_and_the_sound_start(tmp_path, review, browser, starts, embed_video):
    def count_shown():
        return round(fitted(pixels_of(browser, "#screen"), (96, 64))[40:80, 40:80, 1].mean() / 4)

    review(mien.analyze(write_talkie(tmp_path / "talk.mp4", starts=starts), jobs=1), embed_video=embed_video)
    press(browser, Keys.RIGHT * 9)
    shows_or_warns(browser, 9, count_shown)
    if browser.name != "firefox" or embed_video or starts == (0, 0):
        until(browser, lambda: count_shown() == 9 and not find(browser, "#wrong-frame").text)


def test_pausing_shows_the_frame_that_is_scored_with_nothing_over_it(video, review, browser):
    review(person(video))
    assert_shows(browser, 0)
    find(browser, "#play").click()
    wait_for(browser, "video.currentTime > 0.2")
    browser.execute_script("video.pause()")
    until(browser, lambda: find(browser, "#play").text == "Play")
    assert_shows(browser, int(find(browser, "#moment").text.split()[-1]))
    ActionChains(browser, duration=0).move_to_element(find(browser, "#screen")).perform()
    picture = fitted(pixels_of(browser, "#screen")).astype(int)
    assert np.abs(picture[round(0.78 * len(picture)) : -8, 8:-8] - 128).max() < 8


def test_a_click_on_a_timeline_moves_the_video(video, review, browser):
    review(absent(mouth_hidden(during(person(video), 1, 2, AU12=0.9), 2, 3), 3.3, 4))
    for frame, score in [(40, "0.90"), (70, "hidden"), (110, "")]:
        pointer_at(browser, (frame + 0.5) / 120).click().perform()
        assert_shows(browser, frame)
        assert figures(browser, "AU12")[0] == score
    assert "face not found" in find(browser, "#moment").text
    browser.execute_script("arguments[0].click()", browser.find_element("xpath", "//td[.='hidden: mouth']"))
    assert_shows(browser, 60)


def test_the_browsers_own_keys_work_after_a_click_on_a_row(video, review, browser):
    review(together(*(blinking(f"{number}.mp4") for number in range(30))))
    browser.execute_script("addEventListener('keydown', (press) => (window.taken ||= press.defaultPrevented))")
    find(browser, "#study td").click()
    press(browser, Keys.TAB)
    assert browser.switch_to.active_element == find(browser, "#study tbody tr:nth-child(2)")
    press(browser, Keys.PAGE_DOWN)
    wait_for(browser, "recordings.scrollTop > 50")
    ActionChains(browser).key_down(Keys.CONTROL).send_keys("c", "f").key_up(Keys.CONTROL).perform()
    assert browser.execute_script("return window.taken") is False


@pytest.mark.parametrize("size", [LAPTOP, TABLET], ids=["laptop", "tablet"])
def test_the_video_stays_in_view_beside_timelines_and_events(video, review, browser, size):
    names = [f"Interviews/participant_{number:02}/second_session_conversation.mp4" for number in range(20)]
    resize(browser, size)
    review(pd.concat([mouth_hidden(blinking(video), 0, 1), *map(person, names)]))
    assert is_in_view(browser, "#screen") and is_in_view(browser, "[data-lane=blink] canvas")
    assert browser.execute_script(
        "return [...document.querySelectorAll('.step')].every(e => e.getClientRects().length < 2)"
    )
    browser.execute_script("scrollTo(0, 1e4)")
    for selector in (
        "#screen",
        "#play",
        "#axis",
        "#events tbody tr",
        "[data-lane=AU43] canvas",
        "[data-lane=yaw] canvas",
    ):
        assert is_in_view(browser, selector), selector
    assert is_in_view(browser, "#key") and browser.execute_script(
        "return document.documentElement.scrollWidth <= innerWidth"
    )


def test_a_video_chosen_by_hand_is_kept_and_a_wrong_one_gets_a_warning(tmp_path, video, review, browser):
    review(together(person("moved/task.mp4"), person("other.mp4")))
    assert find(browser, "#no-media").is_displayed()
    find(browser, "#choose").send_keys(str(numbered_video(tmp_path / "rest.mp4", 10, rate=RATE)))
    warning = until(browser, lambda: find(browser, "#wrong-media").text)
    assert "it is named rest.mp4" in warning and "it lasts 0:00.3" in warning
    find(browser, "#choose").send_keys(str(video))
    wait_for(browser, "video.duration > 3")
    press(browser, Keys.RIGHT * 5)
    choose_row(browser, "other.mp4")
    assert find(browser, "#no-media").is_displayed()
    choose_row(browser, "moved/task.mp4")
    assert_shows(browser, 5)
    assert not find(browser, "#wrong-media").is_displayed() and find(browser, "#browse").is_displayed()


@pytest.mark.parametrize("is_saved", [False, True], ids=["DataFrame", "no record"])
def test_the_box_is_on_the_face_of_an_embedded_copy(tmp_path, video, review, browser, is_saved):
    table = person(video)
    write_table(table, tmp_path / "table.csv")
    review(tmp_path / "table.csv" if is_saved else table, embed_video=True)
    assert_shows(browser, 0)
    outline = has_colour(fitted(pixels_of(browser, "#screen")), person_colour(0))
    sides = [np.flatnonzero(outline.mean(axis=axis) > 0.15)[[0, -1]] * 640 / outline.shape[1] for axis in (0, 1)]
    np.testing.assert_allclose(sides, [[200, 320], [100, 240]], atol=4)


def test_outside_the_stretch_that_was_analysed_the_page_says_so(video, review, browser):
    review(person(video).query("1 <= time < 2"))
    assert_shows(browser, 30)
    for key, frame in ((Keys.HOME, 0), (Keys.END, 119)):
        find(browser, "#position").send_keys(key)
        until(browser, lambda frame=frame: frame_shown(browser) == frame)
        assert find(browser, "#moment").text.endswith("not analysed") and figures(browser, "AU12")[0] == ""
    press(browser, Keys.LEFT)
    assert_shows(browser, 59)


def test_a_large_study_sorts_to_its_top_and_can_be_searched(review, browser):
    one = person("", 0.1)
    review(pd.concat([one.assign(source=f"P{number}.mp4", box_width=50.0 + number) for number in range(230)]))
    browser.execute_script("recordings.scrollTop = 3000")
    browser.find_element("xpath", "//button[.='face width']").click()
    assert is_in_view(browser, "#study tbody tr") and texts(browser, "#study td")[0] == "P229.mp4"
    find(browser, "#search").send_keys("p7.")
    assert texts(browser, "#study td:first-child") == ["P7.mp4"] and "1 of 230" in find(browser, "#totals").text


def test_the_timelines_zoom_and_pan_and_a_reload_keeps_the_place(video, review, browser):
    review(together(mouth_hidden(person("/a.mp4"), 0, 2), person(video), person(video, face=1, box_x=400.0)))
    browser.find_element("xpath", "//button[.='people']").click()
    choose_row(browser, str(video))
    find(browser, "#people button:nth-child(2)").click()
    drag(browser, 0.25, 0.5)
    assert stretch_shown(browser) == pytest.approx([1, 2], abs=0.02)
    axis = find(browser, "#axis")
    ActionChains(browser, duration=0).drag_and_drop_by_offset(axis, -axis.size["width"] // 4, 0).perform()
    assert stretch_shown(browser) == pytest.approx([1.25, 2.25], abs=0.02)
    find(browser, "#pan").send_keys(Keys.END)
    assert stretch_shown(browser) == pytest.approx([3, 4], abs=0.02)
    pointer_at(browser, 0.52).click().perform()
    assert_shows(browser, 105)
    wait_for(browser, "location.hash.includes('time=3.5')")
    browser.refresh()
    wait_for(browser, "document.body.dataset.shown")
    assert_shows(browser, 105)
    assert texts(browser, "#study td")[0] == find(browser, "#name").text == str(video)
    assert texts(browser, "#people [aria-pressed=true] b") == ["#1"]
    assert stretch_shown(browser) == pytest.approx([3, 4], abs=0.02)


def test_a_flagged_recording_opens_on_the_trouble(video, review, browser):
    second = mouth_hidden(mouth_hidden(person(video, face=1, box_x=400.0), 0.5, 0.7), 2, 3)
    review(together(person(video), second))
    assert_shows(browser, 60)
    assert texts(browser, "#people [aria-pressed=true] b") == ["#1"] and figures(browser, "AU12")[0] == "hidden"
    ids = [text.text for text in browser.find_elements("css selector", "#marks text") if "#" in text.text]
    assert ids == ["#0", "#1"]
    actions = ActionChains(browser, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(*box_of(browser, "#marks rect").reshape(2, 2).mean(0).tolist())
    actions.click().perform()
    assert texts(browser, "#people [aria-pressed=true] b") == ["#0"]


def test_the_share_hidden_is_the_share_that_is_empty(review, browser):
    table = during(mouth_hidden(person("a.mp4", 5), 0, 1.1), 1.1, 1.4, AU12=np.nan, AU12_confidence=0.4)
    review(table)
    heading = texts(browser, "#study th").index("mouth hidden")
    assert texts(browser, "#study td")[heading] == f"{table.AU12.isna().mean():.0%}" == "28%"


def test_gaze_sides_new_outputs_and_new_kinds_of_event_are_shown(video, review, browser, monkeypatch):
    table = during(person(video), 0, 2, AU12=0.9, AU12_right=0.1)
    table = table.assign(gaze_yaw=30.0, gaze_pitch=0.0, pulse=72.0, yawn=0.8, yawn_confidence=1.0)
    outputs = (*schema.GAZE[:2], schema.Output("pulse", "level", range=None), schema.action_unit("yawn"))
    table.attrs = as_attrs(replace(SCHEMA, outputs=SCHEMA.outputs + outputs))

    def with_speech(person, _rules):
        events = events_of(person)
        return [*events, events[0]._replace(kind="speech", name="speech", onset=3.0, apex=np.nan, offset=3.5)]

    monkeypatch.setattr(packing, "events_of", with_speech)
    review(table)
    assert_shows(browser, 0)
    assert figures(browser, "AU12") == ["0.90", "1.8", "0.10", "0.90"]
    assert [figures(browser, lane)[0] for lane in ("gaze_yaw", "pulse", "yawn")] == ["30° left", "72", "0.80"]
    face, gaze, right = (box_of(browser, f"#marks {mark}") for mark in ("rect", ".gaze", ".right"))
    assert gaze[0] == pytest.approx(face[[0, 2]].mean(), abs=6) and gaze[2] > face[2] and right[2] < face[0] + 4
    assert has_colour(pixels_of(browser, "[data-lane=speech] canvas"), "#1c2128")[9].mean() == pytest.approx(
        1 / 8, abs=0.02
    )
    browser.execute_script("scrollTo(0, 1e4)")
    one_sided = has_colour(pixels_of(browser, "[data-lane=AU12] canvas"), SIDE_COLOURS["left"])[8]
    assert one_sided[5 : len(one_sided) // 2 - 5].all() and not one_sided[len(one_sided) // 2 + 5 :].any()
    assert "AU12 lip corner puller (left)" in texts(browser, "#events td")
    browser.find_element("xpath", "//td[.='speech']").click()
    assert_shows(browser, 90)


def test_the_close_up_fills_the_screen_with_the_face(video, review, browser):
    review(person(video))
    assert_shows(browser, 0)
    press(browser, "c")
    face, screen = box_of(browser, "#marks rect"), box_of(browser, "#screen")
    assert face[3] - face[1] > 0.6 * (screen[3] - screen[1]) and screen[1] < face[1] and face[3] < screen[3]
    assert face[[0, 2]].mean() == pytest.approx(screen[[0, 2]].mean(), abs=2)
