"""Tables for the tests of the report's page, and ways to work the page and to read what is on the screen."""

import re

import numpy as np
from browsers import box_of, find, pixels_of, texts, until, wait_for
from numbered_frames import number_in
from results_tables import at_rest, during
from selenium.webdriver import ActionChains

from mien.drawing.colours import as_rgb

RATE, BLINKS = 30, (31, 62, 92)
BOX = {"box_x": 200.0, "box_y": 100.0, "box_width": 120.0, "box_height": 140.0}


def person(source, seconds=4, *, face=0, **values):
    return at_rest(seconds, RATE, source=str(source), face=face).assign(**BOX | values)


def blinking(source):
    """Each of `BLINKS` is the apex of a blink of three frames."""
    table = person(source)
    for apex in BLINKS:
        during(table, (apex - 1) / RATE, (apex + 2) / RATE, AU43=0.7)
        during(table, apex / RATE, (apex + 1) / RATE, AU43=0.95)
    return table


def frame_shown(browser):
    wait_for(browser, "video.readyState >= 2 && !video.seeking")
    browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
    return number_in(pixels_of(browser, "#screen"))


def assert_shows(browser, frame):
    """The picture is that frame, and the page says so."""
    until(browser, lambda: frame_shown(browser) == frame, f"frame {frame} is not on the screen")
    assert f"frame {frame}" in find(browser, "#moment").text.split(" · ")
    until(browser, lambda: not find(browser, "#wrong-frame").text)


def press(browser, *keys):
    ActionChains(browser, duration=0).send_keys(*keys).perform()


def pointer_at(browser, share):
    """A share of the way along the timelines."""
    left, top, right, _ = box_of(browser, "#field")
    actions = ActionChains(browser, duration=0)
    below_the_axis = max(top, box_of(browser, "#axis")[3] + 10) + 10
    actions.w3c_actions.pointer_action.move_to_location(round(left + share * (right - left)), round(below_the_axis))
    return actions


def figures(browser, lane):
    return texts(browser, f"[data-lane='{lane}'] .figure")


def drag(browser, start, end):
    pointer_at(browser, start).click_and_hold().perform()
    pointer_at(browser, end).release().perform()


def stretch_shown(browser):
    return [
        60 * int(m) + float(s) for m, s in re.findall(r"(\d+):([\d.]+)", find(browser, "#axis").get_attribute("title"))
    ]


def choose_row(browser, name):
    find(browser, f"#study tbody tr:nth-child({texts(browser, '#study td:first-child').index(name) + 1}) td").click()
    until(browser, lambda: find(browser, "#name").text == name)


def has_colour(pixels, colour):
    return np.abs(pixels.astype(int) - as_rgb([colour])[0]).max(axis=-1) < 30
