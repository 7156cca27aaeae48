import http.client
import json
from contextlib import closing
from urllib.parse import urlsplit

import pytest

import mien
from mien.errors import UsageError
from mien.outputs import read_record
from mien.streaming import live as live_view
from mien.streaming.live import live
from mien.streaming.live_server import LiveServer


@pytest.fixture
def server():
    with LiveServer("the page") as server:
        server.frames.put((b"old", {}))
        server.frames.put((b"new", {"time": 2}))
        yield server


def get(server, path, headers=None):
    connection = http.client.HTTPConnection(*server.address, timeout=10)
    try:
        connection.request("GET", path.format(secret=server.secret), headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read(), response.headers
    finally:
        connection.close()


def ask_for_a_frame(address):
    """Stands in for a browser."""
    parts = urlsplit(address)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=10)) as connection:
        connection.request("GET", f"{parts.path}frame?after=0")
        connection.getresponse().read()


def test_the_page_gets_the_newest_frame_on_loopback(server):
    assert server.address[0] == "127.0.0.1"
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
    with pytest.raises(UsageError, match=f"port {server.address[1]}"):
        LiveServer("", server.address[1])


def test_the_recorded_table_is_one_of_ours(tmp_path, clip):
    live(clip, tmp_path / "live.csv", show=ask_for_a_frame)
    table = mien.read_table(tmp_path / "live.csv")
    assert table.frame.is_monotonic_increasing and table.frame.iloc[-1] == 19
    assert table.time.tolist() == pytest.approx((table.frame / 10).tolist())
    assert (table.status == "ok").tolist() == (table.frame < 15).tolist()
    assert read_record(tmp_path / "live.csv")["inputs"][0]["frames"] == len(table)
    with pytest.raises(UsageError, match="exists"):
        live(clip, tmp_path / "live.csv", show=ask_for_a_frame)


@pytest.mark.parametrize("name", ["live.csv", "live.parquet"])
def test_ctrl_c_keeps_the_rows(tmp_path, clip, monkeypatch, name):
    calls = iter([b"", b"", None])

    def interrupt_the_third(_):
        if next(calls) is None:
            raise KeyboardInterrupt
        return b""

    monkeypatch.setattr(live_view, "jpeg", interrupt_the_third)
    live(clip, tmp_path / name, show=ask_for_a_frame)
    assert len(mien.read_table(tmp_path / name)) == 2


def test_a_file_waits_for_a_browser_only_so_long(tmp_path, clip, monkeypatch):
    monkeypatch.setattr(live_view, "_BROWSER_SECONDS", 0.1)
    live(clip, tmp_path / "live.csv", show=lambda _: None)
    assert mien.read_table(tmp_path / "live.csv").frame.iloc[-1] == 19


def test_a_missing_file_gets_one_line(tmp_path, command):
    status, _, (line,) = command("live", tmp_path / "gone.mp4", "-o", tmp_path / "live.csv", "--no-browser")
    assert status == 1 and "gone.mp4: No such file" in line and not list(tmp_path.iterdir())
