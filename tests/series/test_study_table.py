"""The study table: who is who, what is left out, and the columns that outputs carry."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from results_tables import absent, at_rest, together

from mien.errors import DataError
from mien.series.studies.seating import ids_of_rows
from mien.series.studies.study import Study
from mien.series.studies.study_table import read_study_table


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def seen(face, x, start=0, end=10, source="clip.mp4", y=100.0):
    """A face 100 pixels wide, from `start` to `end` seconds."""
    table = at_rest(10, 10, source=source, face=face).assign(box_x=x, box_y=y, box_width=100.0, box_height=100.0)
    return table[round(start * 10) : round(end * 10)]


def who(*tables, warn=pytest.fail, source="clip", **columns):
    """Return each participant's id in the outputs, and all the ids that were joined into it."""
    rows = pd.DataFrame({**columns, "source": source})
    return {
        person.participant: (person.face, set(person["face"][person.found]))
        for recording in Study(together(*tables), warn=warn, study=rows).recordings()
        for person in recording.people
    }


def read(text):
    Path("study.csv").write_text(text, "utf-8")
    return read_study_table("study.csv")


PAIR = {"participant": ["A", "B"], "face": ["left", "right"]}


def test_left_and_right_are_the_pictures_whatever_the_ids():
    assert who(seen(0, 500), seen(1, 100), **PAIR) == {"B": (0, {0}), "A": (1, {1})}


def test_later_ids_in_a_place_are_the_same_person():
    left = seen(0, 100, 0, 2), seen(2, 280, 3, 6), seen(4, 90, 7, 10)
    assert who(*left, seen(1, 700, 0, 5), seen(3, 650, 5, 10), **PAIR) == {"A": (0, {0, 2, 4}), "B": (1, {1, 3})}
    assert who(*left[::2], seen(1, 700), participant=["A", "B"], face=[0, 1]) == {"A": (0, {0, 4}), "B": (1, {1})}


@pytest.mark.parametrize("x", [0, 110, 400, 900])
def test_a_passer_by_is_nobody_wherever_they_stand(x):
    said = []
    assert who(seen(0, 100), seen(1, 700), seen(2, x, 4, 5), warn=said.append, **PAIR) == {"A": (0, {0}), "B": (1, {1})}
    assert said == ["clip.mp4: face 2 is in no row of the study table, and is left out"]


def test_of_three_in_a_row_the_middle_one_takes_an_id_or_no_face():
    people, expected = (seen(0, 400), seen(1, 100), seen(2, 700)), {"M": (0, {0}), "A": (1, {1}), "B": (2, {2})}
    for face in "0", None:
        assert who(*people, participant=["A", "B", "M"], face=["L", "Right", face]) == expected


def test_without_a_face_the_participant_is_the_one_person_in_view():
    said = []
    found = who(seen(0, 100, 0, 4), seen(1, 500, 1, 2), seen(2, 600, 5, 10), warn=said.append, participant=["A"])
    assert (found, len(said)) == ({"A": (0, {0, 2})}, 1)


@pytest.mark.parametrize(
    "people",
    [
        (seen(0, 100), seen(1, 700)),
        (seen(0, 100, 0, 3), seen(1, 100, 3, 7), seen(0, 100, 7, 10)),  # a call's speaker view
    ],
)
def test_two_people_and_no_face_is_refused(people):
    with pytest.raises(DataError, match="faces 0 and 1, and nothing says which is A"):
        who(*people, participant=["A"])


def test_rows_with_no_participant_label_everyone():
    rows = pd.DataFrame({"source": ["clip"], "group": ["x"]})
    (recording,) = Study(together(seen(0, 100), seen(1, 700)), warn=pytest.fail, study=rows).recordings()
    assert [(one.face, one.participant, one.labels) for one in recording.people] == [
        (face, None, {"group": "x"}) for face in (0, 1)
    ]


@pytest.mark.parametrize(("x", "found"), [(100, [[0], []]), (600, [[], [0]])])
def test_someone_alone_is_at_the_side_of_the_picture_that_they_are_in(x, found):
    rows, _ = read("source,participant,face\nclip,A,left\nclip,B,right")
    (recording,) = Study(seen(0, x)).recordings()
    assert [[one.face for one in ids] for ids in ids_of_rows(recording, rows, 1000).values()] == found


@pytest.mark.parametrize(
    ("people", "columns", "cause"),
    [
        ([seen(0, 100)], PAIR, "shows one person, and its table has no record"),
        ([seen(0, 100), seen(1, 110, y=500)], PAIR, "not side by side"),
        ([seen(0, np.nan), seen(1, np.nan)], PAIR, "lost its boxes"),
        ([seen(0, 100), seen(1, 700)], PAIR | {"face": ["left", 0]}, "the face at the left is 0"),
        ([seen(0, 100), seen(1, 700)], PAIR | {"participant": "A"}, "A is given two faces"),
        ([seen(0, 100)], {"participant": ["A", "B"]}, "row 2: clip.mp4 is also in row 1"),
        ([seen(0, 100), seen(1, 700)], PAIR | {"session": [1, 2]}, "the session 2, but it has 1"),
        ([seen(0, 100)], {"participant": ["A"], "source": "other"}, "'other' is not in the results"),
        ([seen(0, 100)], {"exclude": [True]}, "is excluded"),
    ],
)
def test_what_is_ambiguous_is_refused(people, columns, cause):
    with pytest.raises(DataError, match=cause):
        who(*people, **columns)


def test_excluded_people_and_recordings_go_in_silence():
    tables = seen(0, 100), seen(1, 700), seen(0, 100, source="b.mp4")
    columns = {"source": ["clip", "clip", "b", "never made"], "exclude": ["no", "x", "TRUE", "1"]}
    assert who(*tables, **columns, participant=["A", None, "C", "D"], face=[None, "left", None, None]) == {
        "A": (1, {1})
    }


def test_what_is_in_only_one_of_the_two_is_named_and_left_out():
    said, tables = [], (seen(0, 100), seen(0, 100, source="b.mp4"), absent(seen(0, 100, source="c.mp4").copy(), 0, 10))
    assert list(who(*tables, warn=said.append, source=["clip", "lost", "c"], participant=list("ABC"))) == ["A"]
    assert "has no row for b.mp4" in said[0]
    assert said[1:] == [
        "the study table, row 2: 'lost' is in no table of results, so B is left out",
        "the study table, row 3: c.mp4 shows nobody, so it has no results for C",
    ]


def test_a_typed_table_gives_names_offsets_and_the_users_columns():
    rows, labels = read(
        "Study 4\n\nVideo;Subject ID;Session;Offset;Group;Age;Code\n"
        "a.mp4;007;s1;;pain;41,5;01\nb.mp4;7;S1;-2,5;pain;41,5;02\nc.mp4;P2;2;Sound;NA;;03\nd.mp4;p2;2;1:30;x;3;04\n"
    )
    assert [(row.participant, row.session, row.offset) for row in rows] == [
        ("007", "s1", None),
        ("007", "s1", -2.5),
        ("P2", "2", "sound"),
        ("P2", "2", 90),
    ]
    assert labels.iloc[0].to_dict() == {
        "participant": "007",
        "session": "s1",
        "Group": "pain",
        "Age": 41.5,
        "Code": "01",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("participant,group\nP1,x", "needs a column source"),
        ("source,participant\n", "no recordings"),
        ("source,participant\na,P1\nb,", "row 3: the participant is blank"),
        ("source,participant\n,P1", "row 2: the source is blank"),
        ("source,face\na,middle", "face is 'middle'"),
        ("source,exclude\na,glasses", "exclude is 'glasses'"),
        ("source,session,offset\na,1,late", "offset is 'late'"),
        ('source,session,offset\na,1,"1,500"', "may or may not be in thousands"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(text, cause):
    with pytest.raises(DataError, match=cause):
        read(text)


def test_any_output_gets_the_columns_after_its_face():
    rows = pd.DataFrame(PAIR | {"source": "clip", "room": "blue", "kind": [1, 2]})
    study = Study(together(seen(0, 700), seen(1, 100)), study=rows)
    list(study.recordings())
    output = pd.DataFrame({"source": "clip.mp4", "face": pd.array([0, 1, None]), "kind": "blink"}, index=[5, 6, 7])
    found = study.with_labels(output).astype(object).fillna("")
    assert list(found) == ["source", "face", "participant", "room", "study_kind", "kind"]
    assert found.to_numpy()[:, 2:5].tolist() == [["B", "blue", 2], ["A", "blue", 1], ["", "blue", ""]]
    assert list(study.with_labels(output[:2].assign(other_face=[1, 0]), prefix="other_").other_participant) == [
        "A",
        "B",
    ]
