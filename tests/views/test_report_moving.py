"""Moving about in the report, and giving it files. These tests look at what is on the screen."""

import shutil

import numpy as np
import pandas as pd
import pytest
from browsers import TABLET, box_of, find, is_in_view, resize, texts, until, wait_for
from commands import mien as run
from media_files import head, scene, write_video
from numbered_frames import numbered_video
from report_pages import (
    RATE,
    assert_shows,
    blinking,
    choose_row,
    drag,
    person,
    pointer_at,
    press,
    stretch_shown,
)
from results_tables import mouth_hidden, together
from selenium.webdriver import Keys

import mien

pytestmark = pytest.mark.browser


def play_to_the_end(browser):
    browser.execute_script("window.hasStopped = false; video.onpause = () => { window.hasStopped = true; }")
    press(browser, Keys.SPACE)
    wait_for(browser, "window.hasStopped")


def test_steps_and_playing_stay_in_a_stretch_that_was_dragged(video, review, browser):
    review(person(video))
    assert_shows(browser, 0)
    drag(browser, 60.5 / 120, 75.5 / 120)
    stretch = stretch_shown(browser)
    assert_shows(browser, 60)
    for keys, frame in [(Keys.LEFT, 60), (Keys.RIGHT * 2, 62), (Keys.RIGHT * 20, 75)]:
        press(browser, keys)
        assert_shows(browser, frame)
    play_to_the_end(browser)
    assert_shows(browser, 75)
    assert browser.execute_script("return video.played.start(0)") == pytest.approx(2, abs=0.05)
    assert stretch_shown(browser) == stretch == pytest.approx([2, 2.5], abs=0.03)


def test_an_arrow_key_goes_to_a_stretch_that_was_panned_to(video, review, browser):
    review(person(video))
    assert_shows(browser, 0)
    press(browser, "++")
    find(browser, "#pan").send_keys(Keys.END)
    find(browser, "#name").click()
    press(browser, Keys.RIGHT)
    assert_shows(browser, 90)
    assert stretch_shown(browser) == [3, 4]


def test_space_plays_after_a_click_on_a_button_but_presses_one_that_was_tabbed_to(video, review, browser):
    review(person(video))
    assert_shows(browser, 0)
    find(browser, "#close-up").click()
    press(browser, Keys.SPACE)
    wait_for(browser, "video.currentTime > 0.1")
    assert find(browser, "#close-up").get_attribute("aria-pressed") == "true"
    find(browser, "#close-up").click()
    press(browser, Keys.TAB, Keys.SPACE)
    assert find(browser, "#mute").get_attribute("aria-pressed") == "true"


def test_the_event_list_follows_a_click_far_along_a_long_video(review, browser):
    table = person("long.mp4", 600)
    review(table.assign(AU04=np.where(table.time % 2 < 1, 0.9, 0.02)))
    browser.execute_script("review.scrollIntoView()")
    for share in (0.9, 0.2):
        pointer_at(browser, share).click().perform()
        left, top, *_ = box_of(browser, "#event-list")
        onset = browser.execute_script(
            "return document.elementFromPoint(...arguments).closest('tr').cells[1].innerText", left + 20, top + 30
        )
        minutes, seconds = onset.split(":")
        assert 60 * int(minutes) + float(seconds) == pytest.approx(600 * share, abs=4)


def test_a_very_long_name_wraps_and_leaves_the_flags_in_view(review, browser):
    resize(browser, TABLET)
    review(mouth_hidden(person(f"{'participant_' * 8}.mp4"), 0, 2))
    assert is_in_view(browser, ".flag") and is_in_view(browser, "#study td:last-child")
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_a_large_study_shows_many_rows_and_a_click_brings_up_the_video(video, review, browser):
    one = person("", 0.1)
    review(pd.concat([person(video), *(one.assign(source=f"P{number}.mp4") for number in range(199))]))
    assert is_in_view(browser, "#study tbody tr:nth-child(20)")
    choose_row(browser, str(video))
    until(browser, lambda: is_in_view(browser, "#screen") and is_in_view(browser, "#events tbody tr"))
    assert_shows(browser, 0)


def test_a_saved_address_opened_in_the_same_tab_goes_there(video, review, browser):
    review(together(mouth_hidden(person("/a.mp4"), 0, 2), blinking(video), blinking(video).assign(face=1)))
    choose_row(browser, str(video))
    find(browser, "#people button:nth-child(2)").click()
    find(browser, "#event-search").send_keys("blink")
    pointer_at(browser, 70.5 / 120).click().perform()
    address = wait_for(browser, "location.hash.includes('time=2.33') && location.href")
    find(browser, "#event-search").send_keys("s")
    choose_row(browser, "/a.mp4")
    wait_for(browser, "location.hash.includes('a.mp4')")
    browser.execute_script("location.href = arguments[0]", address)
    until(browser, lambda: find(browser, "#name").text == str(video))
    assert_shows(browser, 70)
    assert texts(browser, "#people [aria-pressed=true] b") == ["#1"]
    assert texts(browser, "#events td:first-child") == ["blink"] * 3


def test_a_wrong_file_does_not_replace_the_embedded_copy(tmp_path, video, review, browser):
    review(person(video), embed_video=True)
    press(browser, Keys.RIGHT * 50)
    (tmp_path / "notes.mp4").write_text("not a video")
    for file in (tmp_path / "notes.mp4", numbered_video(tmp_path / "rest.mp4", 10, rate=RATE)):
        find(browser, "#choose").send_keys(str(file))
        until(browser, lambda file=file: f"{file.name} was not used" in find(browser, "#file-notice").text)
        assert_shows(browser, 50)
    find(browser, "#show-anyway").click()
    until(browser, lambda: "it is named rest.mp4" in find(browser, "#wrong-media").text)


def test_several_files_are_chosen_at_once_and_each_finds_its_recording(tmp_path, video, review, browser):
    review(together(person("moved/task.mp4"), person("moved/short.mp4", 1)))
    files = [video, *(numbered_video(tmp_path / name, RATE, rate=RATE) for name in ("short.mp4", "stray.mp4"))]
    find(browser, "#choose").send_keys("\n".join(map(str, files)))
    assert find(browser, "#file-notice").text == "2 of 3 files matched. No single recording matches stray.mp4."
    for name, seconds in [("moved/task.mp4", 4), ("moved/short.mp4", 1)]:
        choose_row(browser, name)
        wait_for(browser, f"Math.round(video.duration) === {seconds}")
        assert_shows(browser, 0)


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The current folder, with one short video in `videos`."""
    (folder := tmp_path / "study" / "videos").mkdir(parents=True)
    write_video(folder / "a.mp4", [scene((head(0), 200, 60))] * 3)
    monkeypatch.chdir(folder.parent)
    return folder.parent


@pytest.mark.parametrize("output", ["tables", "all.csv"])
def test_a_report_made_in_a_copy_of_a_study_plays_the_copys_videos(tmp_path, study, browser, output):
    assert run("analyze", "videos", "--jobs", 1, "-o", output)[0] == 0
    copy = shutil.copytree(study, tmp_path / "copy")
    assert mien.report(copy / output, copy / "report.html") == []
    browser.get((copy / "report.html").as_uri())
    assert wait_for(browser, "video.videoWidth && video.currentSrc") == (copy / "videos" / "a.mp4").as_uri()


@pytest.mark.parametrize("options", [[], ["--pictures", "--embed-video"]])
def test_a_video_that_was_replaced_is_flagged_and_not_shown(study, browser, options):
    assert run("analyze", "videos", "--jobs", 1, "-o", "tables")[0] == 0
    write_video(study / "videos" / "a.mp4", [scene((head(1), 200, 60))] * 3)
    status, _, errors = run("report", "tables", *options, "-o", "report.html")
    assert status == 1 and "a.mp4: has been replaced since it was analysed" in errors
    browser.get((study / "report.html").as_uri())
    wait_for(browser, "document.body.dataset.shown")
    assert texts(browser, ".flag") == ["file replaced"] and is_in_view(browser, "#replaced")
    assert not find(browser, "#screen").is_displayed() and not texts(browser, "#people img")
