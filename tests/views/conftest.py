import shutil
import subprocess
import sys
from contextlib import closing

import pytest
from app_studies import STUDY_TABLE, TRIALS, Client, write_recordings
from browsers import LAPTOP, open_browser, resize, wait_for
from media_files import head, scene, write_video
from numbered_frames import numbered_video
from report_pages import RATE

import mien
from mien.app.routes import App
from mien.cli import main
from mien.streaming.local_server import LocalServer


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Two seconds at 10 frames a second; the face leaves for the last half second."""
    frames = [scene((head(0), 100 + 3 * number, 60)) for number in range(15)] + [scene()] * 5
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", frames, rate=10)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `mien`, and gives its exit status, what it printed, and its lines on standard error."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mien", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        return stop.value.code, printed.out, printed.err.splitlines()

    return run


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def any_browser(request):
    with open_browser(request.param) as browser:
        yield browser


@pytest.fixture
def browser(any_browser):
    """Each of the two in turn, at a laptop's size. It fails the test if the page had an uncaught error."""
    yield any_browser
    errors = any_browser.execute_script("return window.pageErrors")
    any_browser.get("about:blank")
    resize(any_browser, LAPTOP)
    assert not errors


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Four seconds of frames that show their own numbers."""
    return numbered_video(tmp_path_factory.mktemp("video") / "task.mp4", 4 * RATE, rate=RATE)


@pytest.fixture
def review(tmp_path, browser):
    """Opens the report of a table."""

    def open_report(table, **options):
        mien.report(table, tmp_path / "report.html", **options)
        browser.get((tmp_path / "report.html").as_uri())
        wait_for(browser, "document.body.dataset.shown")

    return open_report


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    return write_recordings(tmp_path_factory.mktemp("recordings"))


@pytest.fixture
def new_study(tmp_path, recordings):
    """A folder with four recordings and nothing else."""
    return shutil.copytree(recordings, tmp_path / "study")


@pytest.fixture(scope="session")
def analysed_original(tmp_path_factory, recordings):
    folder = shutil.copytree(recordings, tmp_path_factory.mktemp("analysed") / "study")
    subprocess.run([sys.executable, "-m", "mien", "analyze", ".", "-o", "mien-results/", "-j1"], cwd=folder, check=True)
    (folder / "study.csv").write_text(STUDY_TABLE)
    (folder / "trials.csv").write_text(TRIALS)
    return folder


@pytest.fixture
def analysed_study(tmp_path, analysed_original):
    """A copy of a study that was analysed from a terminal, with its study table and trials."""
    return shutil.copytree(analysed_original, tmp_path / "study")


@pytest.fixture
def app():
    """The app, served by this process. Its `url` is the page's."""
    with closing(App()) as served, LocalServer(served.page(), served.routes()) as server:
        client = Client(server.url)
        client.url, client.quitting = server.url, served.quitting
        yield client
