import base64
import gzip
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from browsers import texts, wait_for
from made_up_results import made_up_table
from media_files import head
from PIL import Image

import mien
from mien.errors import UsageError
from mien.pages.packing import ABSENT, HIDDEN, columns_packed, pack
from mien.pipeline.settings import Settings
from mien.series.recordings import recordings_from
from mien.tables.records import Job, Outcome, describe, record_of
from mien.tables.writing import write_table

MARKUP = "</script><img src=x onerror=alert(1)> $data.mp4"


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text("utf-8"))[1])


def pictures_in(page):
    """How many portraits and copies of recordings it holds."""
    blobs = dict(re.findall(r'id="((?:scores|media)-\d+)" data-type="[^"]+">([^<]*)', page.read_text("utf-8")))
    scores = b"".join(gzip.decompress(base64.b64decode(blob)) for name, blob in blobs.items() if "scores" in name)
    return scores.count(b"data:image"), sum("media" in name for name in blobs)


@pytest.fixture
def study(tmp_path):
    tables = [
        made_up_table("fine.mp4", "nnnnnsssss"),
        made_up_table("=1+1.mp4", "sssssscccc"),
        made_up_table(MARKUP, "22222sssss"),
        made_up_table("small.mp4", "ssss", width=30),
        made_up_table("nobody.mp4", "...."),
        made_up_table("broken.mp4", ""),
        made_up_table("cut.mp4", "ssss"),
        made_up_table("photo.jpg", "2").assign(time=np.nan),
    ]
    write_table(pd.concat(tables), tmp_path / "all.csv")
    outcomes = [Outcome("cut.mp4", problem="cut.mp4: cut short")]
    (tmp_path / "all.csv.json").write_text(json.dumps(record_of(describe(Job(Settings())), outcomes)))
    assert mien.report(tmp_path / "all.csv", tmp_path / "report.html") == []
    return tmp_path / "report.html"


@pytest.fixture
def filmed(tmp_path, clip):
    """A table for a real video, whose name needs quoting in a link."""
    video = shutil.copy(clip, tmp_path / "a #1 100%.mp4")
    write_table(made_up_table(video.name, "nnnnnssscccccss.....", rate=10), tmp_path / "a.csv")
    return tmp_path / "a.csv"


def test_each_fault_is_flagged(study):
    recordings = {recording["name"]: recording for recording in data_of(study)["recordings"]}
    assert {name: [text for text, _ in recording["flags"]] for name, recording in recordings.items()} == {
        "fine.mp4": [],
        "=1+1.mp4": ["mouth hidden"],
        MARKUP: ["face lost"],
        "small.mp4": ["face too small"],
        "nobody.mp4": ["no face"],
        "broken.mp4": ["unreadable"],
        "cut.mp4": ["cut short or damaged"],
        "photo.jpg": [],
    }
    assert (recordings["=1+1.mp4"]["mouth"], recordings[MARKUP]["lost"], recordings["nobody.mp4"]["mouth"]) == (
        0.4,
        0.5,
        None,
    )


def test_averaged_frames_keep_hidden_and_absent_apart_from_zero():
    (recording,) = recordings_from([made_up_table("a.mp4", "nns" + "ccs" + "..s" + "ssc")])
    columns = columns_packed(recording.schema)
    codes = np.frombuffer(gzip.decompress(pack(recording, 4, {}))[-len(columns) * 8 :], "<i2").reshape(-1, 4)
    assert codes[columns.index("AU12")].tolist() == [33, HIDDEN, ABSENT, 90]


def test_faces_are_held_only_when_asked_for(filmed, tmp_path):
    page = tmp_path / "report.html"
    for options, wanted in [({}, (0, 0)), ({"pictures": True}, (1, 0)), ({"embed_video": True}, (0, 1))]:
        assert mien.report(filmed, page, **options) == []
        assert pictures_in(page) == wanted


def test_too_much_video_to_embed_is_refused(filmed, tmp_path):
    write_table(made_up_table("a #1 100%.mp4", "sss", rate=1 / 3600), filmed)
    with pytest.raises(UsageError, match="2 hours at most"):
        mien.report(filmed, tmp_path / "report.html", embed_video=True)


def test_a_table_that_is_not_ours_gets_one_line(filmed, tmp_path, command):
    (tmp_path / "other.csv").write_text("name,age\nA,3\n")
    status, _, (line,) = command("report", tmp_path / "other.csv", "-o", tmp_path / "report.html")
    assert status == 1 and "other.csv: is not a table from `mien analyze`" in line
    assert not (tmp_path / "report.html").exists()
    assert command("report", filmed, tmp_path / "other.csv", "-o", tmp_path / "report.html")[0] == 1
    assert [recording["people"] for recording in data_of(tmp_path / "report.html")["recordings"]] == [1, None]
    assert command("report", filmed, "-o", filmed)[0] == 2


def names_in(browser):
    return [cell.text for cell in browser.find_elements("css selector", "#study tbody td:first-child")]


@pytest.mark.browser
def test_the_study_is_listed_worst_first_and_sorts(study, browser):
    browser.get(study.as_uri())
    wait_for(browser, "document.body.dataset.shown")
    assert names_in(browser) == [
        "broken.mp4",
        "cut.mp4",
        "nobody.mp4",
        "small.mp4",
        MARKUP,
        "=1+1.mp4",
        "fine.mp4",
        "photo.jpg",
    ]
    browser.find_element("xpath", "//button[.='mouth hidden']").click()
    assert names_in(browser)[0] == "=1+1.mp4"
    numbers = {recording["name"]: recording["number"] for recording in data_of(study)["recordings"]}
    for name, row in zip(
        names_in(browser), browser.find_elements("css selector", "#study td:first-child"), strict=True
    ):
        browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", row)
        row.click()
        wait_for(browser, f"document.body.dataset.shown === '{numbers[name]}'")
        assert browser.find_element("id", "name").text == name
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


@pytest.mark.browser
def test_a_link_reaches_a_video_with_any_name_from_another_folder(filmed, tmp_path, browser):
    mien.report(filmed, page := tmp_path / "pages" / "report.html")
    browser.get(page.as_uri())
    assert wait_for(browser, "video.videoWidth") == 640


@pytest.mark.browser
def test_a_photo_is_shown_with_its_scores(tmp_path, browser):
    Image.fromarray(head(0)).save(tmp_path / "<b>.png")
    mien.report(mien.analyze(tmp_path / "<b>.png"), tmp_path / "report.html", pictures=True)
    browser.get((tmp_path / "report.html").as_uri())
    assert wait_for(browser, "document.body.dataset.shown && photo.naturalWidth") == 220
    assert "happiness" in texts(browser, ".present .label")


@pytest.mark.browser
def test_a_rendered_video_plays(tmp_path, clip, browser):
    mien.render(clip, tmp_path / "out.mp4", end=1)
    (tmp_path / "play.html").write_text("<video id=player src=out.mp4 autoplay muted></video>")
    browser.get((tmp_path / "play.html").as_uri())
    assert wait_for(browser, "player.ended && [player.videoWidth, player.duration]") == [640, pytest.approx(1)]
