"""The report and the coding page with a study table, and the report with measures of the user's own."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from browsers import find, texts, until
from commands import mien
from report_pages import blinking, choose_row, figures, person, pointer_at
from resting_faces import RESTING, automatic, recording
from results_tables import during, mouth_hidden, together

from mien import code, report
from mien.datasets.table import read_labels_table
from mien.tables.writing import write_table


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text("utf-8"))[1])


@pytest.mark.browser
def test_the_report_names_people_and_finds_them_by_any_of_their_columns(review, browser):
    pair = person("pair.mp4", box_x=500.0), person("pair.mp4", face=1)[:60], person("pair.mp4", face=2)[60:]
    study = pd.DataFrame({"source": ["pair", "pair", "solo", "pilot"], "face": ["left", "right", None, None]})
    study = study.assign(
        participant=["<b>Ann", "Bo", "Cy", "Di"], group=["pain", "none", "pain", ""], exclude=[0, 0, 0, 1]
    )
    review(together(*pair, person("solo.mp4"), person("pilot.mp4")), study=study)
    assert texts(browser, "#study .who") == ["Bo, group: none", "<b>Ann, group: pain", "Cy, group: pain"]
    choose_row(browser, "pair.mp4")
    assert [text.split("\n") for text in texts(browser, "#people button")] == [
        ["#0", "Bo, group: none", "· in 100% of frames"],
        ["#1", "<b>Ann, group: pain", "· in 100% of frames"],
    ]
    find(browser, "#search").send_keys("cy")
    until(browser, lambda: texts(browser, "#study td:first-child") == ["solo.mp4"])


@pytest.mark.browser
def test_a_score_has_a_timeline_and_events_and_is_hidden_with_its_terms(video, review, browser):
    table = mouth_hidden(during(blinking(video), 0, 1, AU12=0.9, AU04=0.8), 3.2, 4)
    review(table, score="strain=AU04_intensity+AU12_intensity", combine="both=AU04+AU12")
    assert texts(browser, "#lanes h3")[:2] == ["Events", "Your measures"]
    pointer_at(browser, 0.1).click().perform()
    assert (figures(browser, "strain"), figures(browser, "both")) == (["3.40"], ["0.80"])
    assert {"strain", "both", "blink"} <= set(texts(browser, "#events td:first-child"))
    pointer_at(browser, 0.9).click().perform()
    assert figures(browser, "strain") == ["hidden"]
    assert "strain was AU04_intensity+AU12_intensity" in find(browser, "#methods").text


def test_the_report_says_which_rest_its_scores_are_against(tmp_path):
    own = recording((4, RESTING))
    table = together(own.assign(source="a.mp4"), own.assign(source="b.mp4"), own.assign(source="c.mp4"))
    table.attrs = own.attrs
    table = automatic(table)
    study = pd.DataFrame({"source": list("abc"), "participant": ["P1", "P1", "P2"]})
    for rest, first, last in [
        (None, "in their 2 recordings together", "as mien found it in this video"),
        ([None, "0:2", "1:2"], "from 0 to 2 s of b.mp4", "from 1 to 2 s"),
    ]:
        assert report(table, tmp_path / "report.html", study=study.assign(rest=rest)) == []
        sentences = [one["baseline"] for one in data_of(tmp_path / "report.html")["recordings"]]
        assert sentences[0].endswith(f"{first}.") and sentences[2].endswith(f"{last}.")


def test_an_unreadable_table_is_listed_and_a_mere_warning_is_no_failure(tmp_path):
    write_table(together(person("a.mp4"), person("stray.mp4")), tmp_path / "a.csv")
    (study := tmp_path / "study.csv").write_text("source,participant\na,P1\n")
    status, _, errors = mien("report", tmp_path / "a.csv", "--study", study, "-o", page := tmp_path / "report.html")
    assert (status, "no row for stray.mp4" in errors) == (0, True)
    (tmp_path / "b.parquet").write_text("cut")
    assert mien("report", tmp_path / "a.csv", tmp_path / "b.parquet", "--study", study, "-o", page)[0] == 1
    assert [(one["who"], one["people"]) for one in data_of(page)["recordings"]] == [(["P1"], 1), ([], None)]


def test_a_photo_has_the_users_scores_too(tmp_path):
    photo = person("face.jpg")[:1].assign(time=np.nan, AU12_intensity=2.0)
    study = pd.DataFrame({"source": ["face"], "participant": ["P1"]})
    assert report(photo, tmp_path / "report.html", study=study, score="twice=2*AU12_intensity") == []
    assert data_of(tmp_path / "report.html")["layouts"][0][0]["lanes"][0]["column"] == "twice"


def test_coders_see_only_the_studys_people_and_their_tables_know_the_subjects(video, tmp_path):
    study = pd.DataFrame(
        {"source": video.name, "face": ["left", "right"], "participant": ["P1", None], "exclude": [0, 1]}
    )
    study = study.assign(group="pain", weight=[71.5, 80], emotion=None)
    assert (
        code(together(person(video), person(video, face=1, box_x=400.0)), tmp_path / "page.html", study=study, frames=4)
        == []
    )
    cells = pd.DataFrame([frame["cells"] for frame in data_of(tmp_path / "page.html")["frames"]])
    cells.assign(coder="Ann", AU12=1).to_csv(tmp_path / "codes.csv", index=False)
    labels = read_labels_table(tmp_path / "codes.csv")
    assert labels[["face", "subject", "group", "study_weight"]].drop_duplicates().to_numpy().tolist() == [
        [0, "P1", "pain", 71.5]
    ]
    assert labels.weight.sum() == pytest.approx(120) and "expression" not in labels
