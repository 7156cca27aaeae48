"""The app is closed to other sites, to anyone without its secret, and to files outside the opened folders."""

import json
import os
import stat
import subprocess
import sys
import threading
from urllib.parse import quote

import pytest
from app_pages import running_app
from app_studies import Client, eventually
from systems import needs_links

from mien.app import starting
from mien.errors import UsageError

OTHER_SITES = [
    {"Host": "other.example"},
    {"Origin": "http://other.example"},
    {"Origin": "null"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
]


@pytest.mark.parametrize("headers", OTHER_SITES, ids=str)
def test_other_sites_can_neither_read_nor_change_anything(app, new_study, headers):
    app.open(new_study)
    requests = [("state", None), ("files/P1_a.mp4", None), ("tables/study", {"add_column": "x"}), ("/quit", {})]
    assert [app.request(address, body, headers)[0] for address, body in requests] == [403] * 4
    assert not (new_study / "study.csv").exists() and not app.quitting.is_set()


def test_nothing_is_answered_without_the_secret(app, new_study):
    stranger = Client(f"http://{app.host}/guess/")
    stranger.study = app.open(new_study).study
    assert [stranger.request(address)[0] for address in ("/", "/activity", "state", "files/P1_a.mp4")] == [403] * 4
    assert app.host.startswith("127.0.0.1:")


def test_a_recording_is_sent_in_ranges(app, new_study):
    whole = (new_study / "P1_a.mp4").read_bytes()
    status, part, headers = app.open(new_study).request("files/P1_a.mp4", headers={"Range": "bytes=100-199"})
    assert (status, part, headers["Content-Range"]) == (206, whole[100:200], f"bytes 100-199/{len(whole)}")
    assert (headers["Content-Type"], headers["Cache-Control"]) == ("video/mp4", "no-store")
    assert app.request("files/P1_a.mp4", headers={"Range": f"bytes={len(whole)}-"})[0] == 416


def test_only_recordings_and_outputs_inside_the_folder_are_sent(app, new_study):
    outside = new_study.with_name("study-other")
    outside.mkdir()
    (outside / "private.mp4").write_bytes(b"private")
    (new_study / "consent.txt").write_text("private")
    app.open(new_study)
    names = ["../study-other/private.mp4", "..\\study-other\\private.mp4", str(outside / "private.mp4"), "a\0.mp4"]
    for name in [*names, "consent.txt", "mien-outputs/../consent.txt", "x" * 5000 + ".mp4"]:
        for address in f"files/{quote(name)}", f"files/{quote(name, safe='')}", f"who?recording={quote(name)}":
            status, body, _ = app.request(address)
            assert status in (403, 404, 409) and body != b"private", address


@needs_links
def test_a_link_does_not_lead_out_of_the_folder(app, new_study, recordings):
    (new_study / "linked.mp4").symlink_to(recordings / "P1_a.mp4")
    assert app.open(new_study).request("files/linked.mp4")[0] == 404
    assert "leads out of the study's folder" in app.ask("who?recording=linked.mp4")["error"]


def test_no_script_is_served_from_a_file_in_the_folder(app, analysed_study):
    app.open(analysed_study).run("report")
    report = analysed_study / "mien-outputs" / "report.html"
    as_made = report.read_text("utf-8")
    report.write_text(as_made + "<script>planted()</script>", "utf-8")
    assert app.request("files/mien-outputs/report.html")[1].decode() == as_made
    report.write_text("<script>planted()</script>")
    headers = app.request("files/mien-outputs/report.html")[2]
    assert headers["Content-Disposition"].startswith("attachment") and "sandbox" in headers["Content-Security-Policy"]


def test_choosing_a_folder_names_no_file_and_writes_nothing(app, new_study):
    before = sorted(new_study.iterdir())
    listing = app.ask("/folders", {"path": f'"{new_study}"'})
    assert listing["recordings"] == 4 and "P1_a" not in json.dumps(listing)
    assert [folder["name"] for folder in app.ask("/folders", {"path": listing["parent"]})["folders"]] == ["study"]
    assert len(app.open(new_study).ask("tables/study")["rows"]) == 4 and sorted(new_study.iterdir()) == before


@pytest.mark.parametrize(
    ("name", "cause"), [("gone", "no such folder"), ("P1_a.mp4", "is a file"), ("empty", "holds no videos")]
)
def test_a_folder_that_is_no_study_is_refused_with_the_cause(app, new_study, name, cause):
    (new_study / "empty").mkdir()
    assert cause in app.ask("/open", {"path": str(new_study / name)})["error"]


def test_the_command_prints_its_address_and_quits_when_asked(new_study):
    with running_app(new_study) as (process, address):
        client = Client(address)
        assert client.ask("/activity")[0]["folder"] == str(new_study.resolve())
        client.request("/quit", {})
        assert process.wait(60) == 0


def test_a_second_start_goes_to_the_running_app(tmp_path, monkeypatch, new_study):
    note, shown = tmp_path / "user" / "running-app.json", []
    monkeypatch.setattr(starting, "_announcement", lambda: note)
    note.parent.mkdir()
    note.write_text(json.dumps(["0.3.0", os.getpid(), 0, "left by an app that was killed"]))
    first = threading.Thread(target=starting.run_app, args=(None, 0, shown.append))
    first.start()
    client = Client(eventually(lambda: shown)[0])
    try:
        assert sys.platform == "win32" or stat.S_IMODE(note.stat().st_mode) == 0o600
        starting.run_app(new_study, 0, shown.append)
        assert shown[1] == f"{shown[0]}#{client.ask('/activity')[0]['id']}"
        with pytest.raises(UsageError, match="no such folder"):
            starting.run_app(tmp_path / "gone", 0, shown.append)
    finally:
        client.request("/quit", {})
        first.join()
    assert not note.exists()


def test_other_commands_do_not_import_the_server_and_need_no_console():
    script = """import sys, mien.cli, mien.pages.report, mien.batch.run
sys.stdout = sys.stderr = None
sys.argv = ["mien", "--version"]
assert "aiohttp" not in sys.modules
mien.cli.main()"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_folder_that_has_gone_is_named_and_not_made_again(app, new_study):
    app.open(new_study)
    new_study.rename(new_study.with_name("moved"))
    assert "is no longer there" in app.ask("tables/trials", {"add_column": "x"})["error"] and not new_study.exists()
