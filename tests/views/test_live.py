import http.client
import json
import queue
from concurrent.futures import ThreadPoolExecutor

import pytest
from chromium import wait_for
from media_files import head, scene, write_video

import mien
from mien.errors import UsageError
from mien.tables.records import read_record
from mien.views import live as live_view
from mien.views.live import live
from mien.views.live_server import LiveServer


@pytest.fixture
def server():
    with LiveServer("the page") as server:
        server.frames.put((b"old", {}))
        server.frames.put((b"new", {"time": 2}))
        yield server


def get(server, path, headers=None):
    connection = http.client.HTTPConnection(*server.server_address, timeout=10)
    try:
        connection.request("GET", path.format(secret=server.secret), headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read(), response.headers
    finally:
        connection.close()


def test_the_page_gets_the_newest_frame_on_loopback(server):
    assert server.server_address[0] == "127.0.0.1"
    assert get(server, "/{secret}/")[:2] == (200, b"the page")
    status, body, headers = get(server, "/{secret}/frame?after=0", {"Sec-Fetch-Site": "same-origin"})
    assert (status, body, json.loads(headers["Mien-Frame"])) == (200, b"new", {"time": 2, "count": 2})
    assert "Access-Control-Allow-Origin" not in headers and headers["Cache-Control"] == "no-store"
    server.frames.close()
    assert get(server, "/{secret}/frame?after=2")[0] == 204


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/", {}),
        ("/wrong/frame?after=0", {}),
        ("/{secret}/frame?after=0", {"Host": "other.example"}),
        ("/{secret}/frame?after=0", {"Origin": "http://other.example"}),
        ("/{secret}/frame?after=0", {"Sec-Fetch-Site": "cross-site"}),
        ("/{secret}/frame?after=0", {"Sec-Fetch-Site": "same-site"}),
    ],
)
def test_other_pages_get_nothing(server, path, headers):
    assert get(server, path, headers)[0] == 403


def test_a_port_in_use_is_named(server):
    with pytest.raises(UsageError, match=f"port {server.server_address[1]}"):
        LiveServer("", server.server_address[1])


def test_the_recorded_table_is_one_of_ours(tmp_path, clip):
    live(clip, tmp_path / "live.csv", show=None)
    table = mien.read_table(tmp_path / "live.csv")
    assert table.frame.is_monotonic_increasing and table.frame.iloc[-1] == 19
    assert table.time.tolist() == pytest.approx((table.frame / 10).tolist())
    assert (table.status == "ok").tolist() == (table.frame < 15).tolist()
    assert read_record(tmp_path / "live.csv")["inputs"][0]["frames"] == len(table)
    with pytest.raises(UsageError, match="exists"):
        live(clip, tmp_path / "live.csv", show=None)


@pytest.mark.parametrize("name", ["live.csv", "live.parquet"])
def test_ctrl_c_keeps_the_rows(tmp_path, clip, monkeypatch, name):
    calls = iter([b"", b"", None])

    def interrupt_the_third(_):
        if next(calls) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(live_view, "jpeg", interrupt_the_third)
    live(clip, tmp_path / name, show=None)
    assert len(mien.read_table(tmp_path / name)) == 2


def test_a_missing_file_gets_one_line(tmp_path, command):
    status, _, (line,) = command("live", tmp_path / "gone.mp4", "-o", tmp_path / "live.csv", "--no-browser")
    assert status == 1 and "gone.mp4: No such file" in line and not list(tmp_path.iterdir())


@pytest.mark.browser
def test_the_page_shows_the_picture_and_the_bars(tmp_path, browser):
    video = write_video(tmp_path / "<b>.mp4", [scene((head(0), 100, 60))] * 15, rate=10)
    addresses = queue.Queue()
    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(live, video, show=addresses.put)
        browser.get(addresses.get(timeout=30))
        wait_for(browser, "byId('status').textContent === 'ended'")
        playing.result()
    assert browser.find_element("id", "source").text == str(video)
    assert browser.find_element("id", "picture").get_property("width") == 640
    active = [bar.text for bar in browser.find_elements("css selector", ".bar.active > :first-child")]
    assert {"AU12 lip corner puller", "happiness", "mouth"} <= set(active) and "AU43 eyes closed" not in active
