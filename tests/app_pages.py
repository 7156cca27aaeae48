"""Starting `mien app` as a user does, and working its page by the words on the screen."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

from browsers import until
from selenium.common.exceptions import StaleElementReferenceException, TimeoutException
from selenium.webdriver.support.wait import WebDriverWait


@contextmanager
def running_app(*arguments, home=None):
    """Yields the process and the address that it printed. `home` stands in for the user's home folder."""
    homes = dict.fromkeys(("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "LOCALAPPDATA"), str(home)) if home else {}
    command = [sys.executable, "-m", "mien", "app", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", env=os.environ | homes) as process:
        try:
            said = process.stderr.readline()
            assert "http://" in said, said + process.stderr.read()
            yield process, re.search(r"http://\S+", said)[0]
        finally:
            process.terminate()


def shown(browser, selector, words=""):
    """The first element on the screen that fits the selector and starts with these words, once there is one."""
    script = """return [...document.querySelectorAll(arguments[0])].find((one) => one.checkVisibility()
        && !one.closest("body:has(dialog[open]) > :not(dialog)") && !one.disabled
        && [one.innerText, one.ariaLabel].some((text) => text?.trim().startsWith(arguments[1])))"""
    found = until(browser, lambda: browser.execute_script(script, selector, words), f"no {selector} with {words!r}")
    browser.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", found)
    return found


def press(browser, words):
    """Clicks the button, link or label with these words."""

    def click():
        try:
            shown(browser, "button, a, summary, label:not(.field), input[type=checkbox]", words).click()
        except StaleElementReferenceException:
            return False
        return True

    until(browser, click)


def go_to(browser, step):
    shown(browser, "#steps span", step).click()
    until(browser, lambda: browser.title.startswith(step))


def cell(browser, label):
    return shown(browser, "input", label)


def screen_text(browser):
    return browser.execute_script("return document.body.innerText")


def wait_for_words(browser, pattern, seconds=30):
    """Returns the match, once the page shows words that fit the pattern."""
    try:
        return WebDriverWait(browser, seconds, 0.2).until(lambda _: re.search(pattern, screen_text(browser)))
    except TimeoutException as error:
        raise AssertionError(f"the page never said {pattern!r}, but:\n{screen_text(browser)}") from error
