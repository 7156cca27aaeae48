"""Chromium without a window, for the tests and the benchmark of the pages."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

_FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)


def open_chromium():
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        raise RuntimeError("chromium and chromedriver must be on PATH; Debian has them in chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*_FLAGS.split(), "window-size=1400,1300", *["no-sandbox"] * is_root]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    # Given a driver, Selenium downloads nothing.
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def wait_for(browser, expression):
    """The value of some JavaScript, once it is true."""
    return WebDriverWait(browser, 30, 0.02).until(lambda _: browser.execute_script(f"return {expression}"), expression)
