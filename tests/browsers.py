"""Chromium and Firefox without a window, for the tests and the benchmark of the pages."""

import io
import os
import shutil

import numpy as np
from PIL import Image
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

# The sizes of the page, without the browser's own bars.
LAPTOP, TABLET = (1366, 650), (768, 1024)
_CHROMIUM_FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)
_FIREFOX_SETTINGS = {
    "media.autoplay.default": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "media.gmp-manager.updateEnabled": False,
}
_NOTE_ERRORS = """() => {
    window.pageErrors = [];
    addEventListener("error", (event) => pageErrors.push(`${event.message} at ${event.filename}:${event.lineno}`));
    addEventListener("unhandledrejection", (event) => pageErrors.push(`${event.reason} ${event.reason.stack}`));
    addEventListener("securitypolicyviolation", (event) => pageErrors.push(`blocked: ${event.blockedURI}`));
}"""


def _found(*names):
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        raise RuntimeError(f"{names[0]} must be on PATH; .ci/run shows where to get it")
    return path


def open_browser(name="chromium"):
    """Each page that it opens lists its uncaught errors in `pageErrors`. Given a driver, Selenium downloads nothing."""
    if name == "chromium":
        options, start, service = webdriver.ChromeOptions(), webdriver.Chrome, webdriver.ChromeService
        options.binary_location, driver = _found("chromium"), _found("chromedriver")
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        for flag in [*_CHROMIUM_FLAGS.split(), *["no-sandbox"] * is_root]:
            options.add_argument(f"--{flag}")
    else:
        options, start, service = webdriver.FirefoxOptions(), webdriver.Firefox, webdriver.FirefoxService
        options.binary_location, driver = _found("firefox-esr", "firefox"), _found("geckodriver")
        options.add_argument("--headless")
        for setting, value in _FIREFOX_SETTINGS.items():
            options.set_preference(setting, value)
    options.enable_bidi = True
    browser = start(options=options, service=service(driver))
    browser.script.pin(_NOTE_ERRORS)
    resize(browser, LAPTOP)
    return browser


def resize(browser, size):
    bars = browser.execute_script("return [outerWidth - innerWidth, outerHeight - innerHeight]")
    browser.set_window_size(size[0] + bars[0], size[1] + bars[1])
    wait_for(browser, f"innerWidth === {size[0]} && innerHeight === {size[1]}")


def until(browser, condition, what=""):
    return WebDriverWait(browser, 30, 0.05).until(lambda _: condition(), what)


def wait_for(browser, expression):
    """The value of some JavaScript, once it is true."""
    return until(browser, lambda: browser.execute_script(f"return {expression}"), expression)


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    return browser.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector)


def box_of(browser, selector):
    """Left, top, right and bottom, in the window."""
    box = browser.execute_script("return arguments[0].getBoundingClientRect().toJSON()", find(browser, selector))
    return np.array([box[edge] for edge in ("left", "top", "right", "bottom")])


def is_in_view(browser, selector):
    """Whether it is wholly in the window, with nothing over its middle but the timelines' cursor or the marks."""
    left, top, right, bottom = box_of(browser, selector)
    script = """const over = document.elementFromPoint(arguments[1], arguments[2]);
        return [innerWidth, innerHeight, arguments[0].contains(over) || Boolean(over?.closest("#field, #marks"))]"""
    width, height, is_bare = browser.execute_script(
        script, find(browser, selector), (left + right) / 2, (top + bottom) / 2
    )
    return is_bare and 0 <= left < right <= width and -1 <= top < bottom <= height + 1


def pixels_of(browser, selector):
    """What the window shows of it, as RGB. An element's own screenshot would scroll to it."""
    with Image.open(io.BytesIO(browser.get_screenshot_as_png())) as window:
        return np.asarray(window.convert("RGB").crop(tuple(box_of(browser, selector).round())))
