"""The app's page in Chromium and Firefox. These tests go by what is on the screen, and by the files that result."""

import re

import pandas as pd
import pytest
from app_pages import cell, go_to, press, running_app, screen_text, shown, wait_for_words
from app_studies import eventually, write_many
from browsers import find, is_in_view, pixels_of, texts, until, wait_for
from selenium.webdriver import ActionChains, Keys

from mien.app import routes

pytestmark = pytest.mark.browser


@pytest.fixture
def visit(app, browser):
    """Opens a study's page, on one of its steps."""

    def opened(folder, step="People"):
        browser.get(f"{app.url}#{app.open(folder).study}")
        go_to(browser, step)

    return opened


def saved(folder, name="study"):
    path = folder / f"{name}.csv"
    return pd.read_csv(path, dtype=str).fillna("").map(str.strip).to_dict("list") if path.exists() else {}


def type_keys(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def tab_to(browser, words):
    """Presses Tab until something with these words has the focus."""
    script = "const one = document.activeElement; return one === document.body ? '' : one.ariaLabel ?? one.innerText"
    for _ in range(40):
        if re.match(rf"(\d\s+)?{words}", browser.execute_script(script)):
            return
        type_keys(browser, Keys.TAB)
    raise AssertionError(f"Tab never reached {words!r}")


def test_a_whole_study_is_done_by_keyboard(app, browser, new_study):
    def enter_on(words):
        tab_to(browser, words)
        type_keys(browser, Keys.ENTER)

    browser.get(app.url)
    wait_for(browser, "document.getElementById('path').value")
    tab_to(browser, "The folder's path")
    type_keys(browser, str(new_study.parent), Keys.ENTER)
    wait_for(browser, "document.activeElement.innerText === 'study'")
    type_keys(browser, Keys.ENTER)
    wait_for_words(browser, "It holds 4 recordings")
    enter_on("Open this folder")
    wait_for_words(browser, "Say who is in each recording")
    enter_on("Fill from file names")
    wait_for_words(browser, "P1, P2, P3, …")
    enter_on("Fill$")
    wait_for_words(browser, "Saved in study.csv")
    tab_to(browser, "group, P1_a")
    type_keys(browser, *(word + Keys.ENTER for word in ("ill", "ill", "well", "well")))
    enter_on("Next: Analyse")
    wait_for_words(browser, "mien analyze . --skip mien-outputs -o mien-results/")
    enter_on("Analyse 4 recordings")
    wait_for_words(browser, "4 of 4 recordings analysed.*\n+For your methods section", 120)
    enter_on("Next: Review")
    wait_for_words(browser, r"1 of 4 recordings flagged[\s\S]*P4_a.mp4[\s\S]*face lost 25%", 120)
    enter_on("Next: Trials")
    wait_for_words(browser, "Add trials")
    tab_to(browser, "start, row 1")
    type_keys(browser, "0.5", Keys.TAB, "1.4", Keys.TAB, "joke", Keys.ESCAPE)
    enter_on("Results")
    wait_for_words(browser, "Summaries")
    enter_on("Comparisons")
    wait_for_words(browser, "--by group")
    enter_on("Compare$")
    wait_for_words(browser, r"For your results section[\s\S]*ill \(n = 2\) and well \(n = 2\)", 120)
    wait_for(browser, "document.querySelector('#comparison .plot').naturalWidth > 1000")
    assert is_in_view(browser, "#comparison .outcome .button") and pixels_of(browser, "#comparison .plot").min() < 50
    assert saved(new_study)["participant"] == ["P1", "P2", "P3", "P4"]
    assert saved(new_study, "trials") == {"start": ["0.5"], "end": ["1.4"], "condition": ["joke"]}
    workbook = shown(browser, "a", "Excel workbook").get_property("href").removeprefix(app.url)
    assert app.request(f"/{workbook}")[1] == (new_study / "mien-outputs" / "comparison-by-group.xlsx").read_bytes()
    cell_before = texts(browser, "#comparison .preview td")
    browser.refresh()
    until(browser, lambda: texts(browser, "#comparison .preview td") == cell_before)


def test_a_flagged_recording_plays_in_the_report_and_is_left_out(visit, browser, analysed_study):
    visit(analysed_study, "Review")
    wait_for_words(browser, "1 of 4 recordings flagged", 120)
    report = shown(browser, "a", "Look").get_property("href")
    press(browser, "Leave out P4_a")
    cell(browser, "reason, P4_a").send_keys("walked off")
    eventually(lambda: saved(analysed_study).get("reason") == ["", "", "", "walked off"])
    assert saved(analysed_study)["exclude"] == ["", "", "", "yes"] and "1 left out" in screen_text(browser)
    browser.get(report)
    wait_for(browser, "video.readyState >= 2 && video.seekable.end(0) > 1.5 && video.currentTime > 1.4")
    assert find(browser, "#name").text == "P4_a.mp4"


def test_a_closed_tab_and_a_second_tab_lose_nothing(visit, browser, new_study):
    visit(new_study)
    first_tab, address = browser.current_window_handle, browser.current_url
    cell(browser, "group, P1_a").send_keys("first")
    browser.switch_to.new_window("tab")
    try:
        browser.get(address)
        cell(browser, "participant, P1_a").send_keys("second")
    finally:
        browser.close()
        browser.switch_to.window(first_tab)
    until(browser, lambda: cell(browser, "participant, P1_a").get_property("value") == "second")
    assert (saved(new_study)["group"][0], saved(new_study)["participant"][0]) == ("first", "second")


def test_problems_stand_beside_the_thing_to_mend_and_text_stays_text(visit, browser, analysed_study):
    (analysed_study / "bad.mp4").write_text("not a video")
    visit(analysed_study)
    wait_for_words(browser, r"bad.mp4[\s\S]*This recording is new. Give it a participant, or leave it out. Not a video")
    go_to(browser, "Results")
    press(browser, "Show the summary")
    wait_for_words(browser, "study.csv, row 6: the participant is blank", 120)
    press(browser, "Go to that row")
    wait_for(browser, "document.activeElement.ariaLabel === 'participant, bad.mp4'")
    press(browser, "Leave out bad.mp4")
    markup = "<img src=x onerror=throw(1)>"
    cell(browser, "participant, P1_a").send_keys(markup)
    go_to(browser, "Results")
    press(browser, "Show the summary")
    wait_for_words(browser, "Save the table", 120)
    assert f"P1{markup}" in texts(browser, "#summary .preview td") and not texts(browser, "img[src=x]")
    go_to(browser, "Trials")
    cell(browser, "end, row 2").send_keys("x")
    wait_for_words(browser, "End is '1.7x'; give seconds")
    assert texts(browser, "#trials tbody:nth-of-type(2) .row-problem")[0].startswith("End is")
    (analysed_study / "trials.csv").write_text('start,end\n"1,2\n')
    wait_for_words(browser, "trials.csv, row 2: .* unclosed quote")
    press(browser, "Set it aside")
    assert cell(browser, "start, row 1").get_property("value") == ""


def test_pasting_filling_and_adding_a_person_can_be_undone(visit, browser, analysed_study):
    paste = """const event = new Event("paste", {bubbles: true, cancelable: true});
        arguments[0].dispatchEvent(Object.assign(event, {clipboardData: {getData: () => arguments[1]}}))"""
    visit(analysed_study)
    browser.execute_script(paste, cell(browser, "participant, P3_a"), "X\tx\r\nY\ty\r\nZ\tz\r\n")
    eventually(lambda: saved(analysed_study)["group"] == ["ill", "ill", "x", "y"])
    press(browser, "Undo")
    eventually(lambda: saved(analysed_study)["participant"] == ["P1", "P2", "P3", "P4"])
    press(browser, "Add a person")
    eventually(lambda: saved(analysed_study)["face"] == ["left", "right", "", "", ""])
    press(browser, "Remove the row")
    eventually(lambda: len(saved(analysed_study)["face"]) == 4)
    go_to(browser, "Trials")
    browser.execute_script(paste, cell(browser, "start, row 3"), "2\t3\ta\n4\t5\tb\n")
    eventually(lambda: saved(analysed_study, "trials")["condition"] == ["joke", "news", "a", "b"])


def test_500_recordings_are_paged_and_only_those_in_view_are_opened(visit, browser, tmp_path, recordings, monkeypatch):
    opened, who_is_in = [], routes.who_is_in
    monkeypatch.setattr(routes, "who_is_in", lambda recording: opened.append(recording) or who_is_in(recording))
    visit(folder := write_many(tmp_path / "many", 500, recordings / "P1_a.mp4"))
    wait_for_words(browser, "1 to 50 of 500")
    press(browser, "Fill from file names")
    shown(browser, "dialog button", "Fill").click()
    eventually(lambda: saved(folder).get("participant", [""])[-1] == "P500")
    shown(browser, "input", "Search the table").send_keys("p499")
    until(browser, lambda: texts(browser, "#people .recording") == ["P499_a.mp4"])
    shown(browser, "button", "Play P499")
    assert len(opened) < 40


def test_the_page_offers_the_sample_and_says_when_mien_has_quit_or_gone(browser, tmp_path):
    with running_app(home=tmp_path) as (process, address):
        browser.get(address)
        press(browser, "Try a sample study")
        wait_for_words(browser, r"This sample is made up[\s\S]*P08.mp4", 120)
        assert (tmp_path / "mien sample study" / "trials.csv").is_file()
        first_tab, address = browser.current_window_handle, browser.current_url
        browser.switch_to.new_window("tab")
        try:
            browser.get(address)
            go_to(browser, "Analyse")
            press(browser, "Analyse 8")
            shown(browser, "button", "Stop")
            press(browser, "Quit mien")
            press(browser, "Stop and quit")
            wait_for_words(browser, "mien has quit")
        finally:
            browser.close()
            browser.switch_to.window(first_tab)
        assert process.wait(60) == 0
    wait_for_words(browser, "mien is not running any more")
