"""Start the app by the icon that install.py made, have it analyse a photo, and quit. The argument is the icon."""

import configparser
import json
import os
import shlex
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

ADDRESS = Path("address.txt").absolute()
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_until(condition) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, "the app did not answer"
        time.sleep(0.5)


def ask(path: str, body: dict | None = None):
    request = urllib.request.Request(ADDRESS.read_text().strip() + path)
    if body is not None:
        request.data = json.dumps(body).encode()
        request.add_header("Content-Type", "application/json")
    with OPENER.open(request) as answer:
        return json.load(answer)


# This stands in for the user's browser, and only notes the address that it is given.
browser = Path("browser.cmd").absolute()
os.environ["BROWSER"] = str(browser)
if sys.platform == "win32":
    browser.write_text(f'@echo %1 >"{ADDRESS}"\n')
    os.startfile(sys.argv[1])
else:
    browser.write_text(f'#!/bin/sh\necho "$1" >"{ADDRESS}"\n')
    browser.chmod(0o755)
    entry = configparser.ConfigParser()
    entry.read(sys.argv[1], "utf-8")
    subprocess.Popen(shlex.split(entry["Desktop Entry"]["Exec"]))

wait_until(lambda: ADDRESS.exists() and ADDRESS.read_text().endswith("\n"))
try:
    Path("study").mkdir()
    Path("study/face.jpg").write_bytes((Path(__file__).parents[1] / "docs/pictures/clear-and-covered.jpg").read_bytes())
    study = ask("open", {"path": str(Path("study").absolute())})
    ask(f"studies/{study}/steps/analysis/start", {})
    wait_until(lambda: not any(one["is_busy"] for one in ask("activity")))
    assert ",ok," in Path("study/mien-results/face.csv").read_text("utf-8").replace('"', "")
finally:
    ask("quit", {})
