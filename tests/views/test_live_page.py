"""The live page, with a stand-in for the camera. These tests look at what is on the screen."""

import queue
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from browsers import LAPTOP, TABLET, box_of, find, is_in_view, pixels_of, resize, texts, until, wait_for
from made_up_results import made_up_faces
from media_files import head, scene, write_video
from numbered_frames import number_in, numbered_video
from PIL import Image
from report_pages import has_colour

import mien
from mien.drawing.colours import as_rgb, class_colours, person_colour
from mien.drawing.raster import jpeg
from mien.errors import InputError
from mien.media import live as sources
from mien.media import video as videos
from mien.results.lanes import lanes_of
from mien.streaming import live as live_view
from mien.streaming.live_server import LiveServer

pytestmark = pytest.mark.browser
FIRST, SECOND = (head(0), 40, 60), (head(1), 360, 60)


class StandInCamera:
    """Gives `picture` ten times a second while it is `awake`. With no picture it is unplugged."""

    def __init__(self):
        self.picture, self.awake = scene(FIRST), threading.Event()

    def read(self):
        time.sleep(0.1)
        self.awake.wait()
        picture = self.picture
        return picture is not None, None if picture is None else picture[..., ::-1].copy()

    def unplug(self):
        self.picture = None
        self.awake.set()

    def isOpened(self):
        return True

    def set(self, *_):
        return True

    def release(self):
        pass


@pytest.fixture
def start(monkeypatch):
    """Starts a live view, and gives the address that it printed and its future."""
    said = queue.Queue()
    monkeypatch.setattr(live_view, "print_message", said.put)
    with ThreadPoolExecutor(1) as pool:

        def started(*arguments, **options):
            running = pool.submit(live_view.live, *arguments, show=None, **options)
            return re.search(r"http://\S+", said.get(timeout=30))[0], running

        yield started


@pytest.fixture
def camera(monkeypatch, start):
    camera = StandInCamera()
    monkeypatch.setattr(sources.cv2, "VideoCapture", lambda _: camera)
    yield camera
    camera.unplug()


def wait_for_words(browser, selector, words):
    return until(browser, lambda: re.search(words, " ".join(texts(browser, selector))), f"{selector}: no {words!r}")


def test_a_short_file_waits_for_its_page_and_then_says_that_it_ended(tmp_path, start, browser):
    video = write_video(tmp_path / "<b>.mp4", [scene(FIRST)] * 3, rate=10)
    address, running = start(video)
    with pytest.raises(TimeoutError):
        running.result(1)
    browser.get(address.removesuffix("/"))
    wait_for_words(browser, "#state", "The video has ended")
    running.result()
    assert find(browser, "#source").text == str(video) and find(browser, "#pace").text == "last picture at 0:00.2"
    assert find(browser, "#recording").text == "Not recorded"
    assert find(browser, "#picture").get_property("width") == 640
    present = set(texts(browser, ".lane:has(.present) .label"))
    assert {"AU12 lip corner puller", "happiness"} <= present and "AU43 eyes closed" not in present
    assert float(texts(browser, "[data-lane=confidence_mouth] .figure")[0]) >= 0.5
    assert abs(float(texts(browser, "[data-lane=yaw] .figure")[0].removesuffix("°"))) < 20


def test_the_page_says_when_a_camera_starts_stalls_and_is_unplugged(tmp_path, camera, start, browser):
    address, running = start(0, tmp_path / "session.csv")
    browser.get(address)
    wait_for_words(browser, "#state", "Waiting for the first picture")
    camera.awake.set()
    wait_for_words(browser, "#pace", r"frames? a second · \d+ ms behind")
    wait_for_words(browser, "#recording", r"● Recording session.csv: \d+ frames")
    assert np.ptp(pixels_of(browser, "#picture")[100:200, 50:150], axis=2).max() > 50
    camera.awake.clear()
    wait_for_words(browser, "#state", "The camera has stalled")
    assert "behind" not in find(browser, "#pace").text and is_in_view(browser, "#state")
    assert np.ptp(pixels_of(browser, "#picture")[100:200, 50:150], axis=2).max() < 10  # greyed
    camera.awake.set()
    wait_for_words(browser, "#state", "Live")
    camera.unplug()
    wait_for_words(browser, "#state", "Stopped. camera 0: gives no picture; is it unplugged")
    assert isinstance(running.exception(), InputError)
    frames = mien.read_table(tmp_path / "session.csv").frame.nunique()
    assert find(browser, "#recording").text == f"Recorded session.csv: {frames} frames"


def test_after_a_failed_request_the_page_says_so_and_tries_again(camera, start, browser):
    camera.awake.set()
    browser.get(start(0)[0])
    wait_for_words(browser, "#state", "Live")
    browser.execute_script("window.working = fetch; window.fetch = () => Promise.reject(new TypeError('failed'))")
    wait_for_words(browser, "#state", "No answer from mien")
    assert "behind" not in find(browser, "#pace").text
    browser.execute_script("window.fetch = working")
    wait_for_words(browser, "#state", "Live")


def test_two_people_fit_and_each_keeps_their_place_and_colour(camera, start, browser):
    def bar(place):
        return f"[data-lane=confidence_nose] .cell:nth-child({place + 2}) .track"

    def has_its_colour(place):
        return np.abs(pixels_of(browser, bar(place))[4, 3].astype(int) - as_rgb([person_colour(place)])).max() < 5

    resize(browser, (1200, 650))
    camera.awake.set()
    browser.get(start(0)[0])
    wait_for_words(browser, "#people", "#0 happiness")
    camera.picture = scene(FIRST, SECOND)
    wait_for_words(browser, "#people", r"#0 happiness\s+#1 \w")
    assert wait_for(
        browser, "[document.documentElement.scrollWidth <= 1200, document.documentElement.scrollHeight]"
    ) == [True, 650]
    until(browser, lambda: has_its_colour(0) and has_its_colour(1))
    place = box_of(browser, bar(1))
    camera.picture = scene(SECOND)
    wait_for_words(browser, "#people", "#0 not in view")
    assert (box_of(browser, bar(1)) == place).all()
    until(browser, lambda: has_its_colour(1) and not has_its_colour(0))


def test_a_face_that_is_too_small_is_not_called_hidden(camera, start, browser):
    camera.picture = scene((np.asarray(Image.fromarray(head(0)).resize((70, 70))), 200, 100))
    camera.awake.set()
    browser.get(start(0)[0])
    wait_for_words(browser, "#people", "#0 face too small")
    assert texts(browser, "[data-lane=AU12] .figure") == ["too small"] and not texts(browser, ".hatched")


def test_every_tab_learns_of_the_end_and_of_what_was_recorded(tmp_path, camera, start, browser):
    """The second tab is slow to ask."""
    camera.awake.set()
    address, running = start(0, tmp_path / "session.csv")
    browser.get(address)
    wait_for_words(browser, "#state", "Live")
    first_tab = browser.current_window_handle
    browser.switch_to.new_window("tab")
    try:
        browser.get(address)
        wait_for_words(browser, "#state", "Live")
        browser.execute_script("""
            const working = fetch;
            const delay = () => new Promise((resume) => setTimeout(resume, 600));
            window.fetch = (...request) => delay().then(() => working(...request));""")
        camera.unplug()
        running.exception()
        wait_for_words(browser, "#state", "Stopped")
        second_tab_says = find(browser, "#recording").text
    finally:
        browser.close()
        browser.switch_to.window(first_tab)
    wait_for_words(browser, "#state", "Stopped")
    frames = mien.read_table(tmp_path / "session.csv").frame.nunique()
    assert find(browser, "#recording").text == second_tab_says == f"Recorded session.csv: {frames} frames"


@pytest.mark.parametrize("size", [LAPTOP, TABLET], ids=["laptop", "tablet"])
def test_six_people_have_their_headings_over_their_bars(browser, size):
    faces = made_up_faces([(100 * place, 50, 80) for place in range(6)], yaw=-0.2, roll=-0.001)
    columns = [faces.schema.places[lane.column] for lane in lanes_of(faces.schema)]
    status = {"state": "live", "words": "Live", "recording": None}
    resize(browser, size)
    with LiveServer(live_view._page("six", faces.schema), status=lambda: status) as server:
        frame = {"time": 0, "happened": time.perf_counter(), "faces": live_view._scores(faces, columns)}
        server.frames.put((jpeg(scene()), frame))
        browser.get(server.url)
        wait_for_words(browser, "#people", "#5 happiness")
        for child in range(2, 8):
            heading, bar = (box_of(browser, f".lane:{row} > :nth-child({child})") for row in ("has(h3)", "has(.track)"))
            assert heading[[0, 2]] == pytest.approx(bar[[0, 2]], abs=1) and bar[2] - bar[0] > 30
        script = "return [...document.querySelectorAll('.lane .person')].every(e => e.scrollWidth <= e.clientWidth)"
        assert browser.execute_script(script) and is_in_view(browser, "[data-lane=AU12] > :last-child")
        assert texts(browser, "[data-lane=yaw] .figure, [data-lane=roll] .figure") == ["0°"] * 12
        # As on the cards in the picture, a square has the expression's colour and a line has the person's.
        square, label = (pixels_of(browser, f"#people > :nth-child(3) {part}") for part in (".swatch", ".person"))
        assert has_colour(square[5, 5], class_colours(["happiness"])[0]) and has_colour(label[-2, 5], person_colour(2))
        assert not texts(browser, "#scores .swatch")


def test_a_file_too_heavy_to_decode_drops_frames_and_says_its_true_delay(tmp_path, monkeypatch, start, browser):
    """It has a key frame every 2 s, and each frame takes six times as long to decode as to play."""
    decoded, convert = {}, videos.picture_from_frame

    def slowly(frame, *others):
        decoded[frame.time] = time.sleep(0.6 * bool(decoded)) or time.perf_counter()
        return convert(frame, *others)

    def sparse_key_frames(stream):
        stream.codec_context.options = {"g": "20", "sc_threshold": "0", "preset": "ultrafast"}

    monkeypatch.setattr(videos, "picture_from_frame", slowly)
    address, running = start(numbered_video(tmp_path / "heavy.mp4", 44, rate=10, prepare=sparse_key_frames))
    browser.get(address)
    browser.execute_script("window.seen = []; addEventListener('frame', ({ detail }) => seen.push(detail))")
    wait_for_words(browser, "#state", r"\d\.\d s late")
    running.result()
    wait_for_words(browser, "#state", "ended")
    assert len(decoded) < 30 and max(decoded) == pytest.approx(4.3)
    for frame in browser.execute_script("return seen"):
        assert frame["delay"] >= decoded[frame["time"]] - decoded[0] - frame["time"] - 0.05
    browser.execute_script("picture.style.cssText = 'opacity: 1'")
    assert number_in(pixels_of(browser, "#picture")) == 43
