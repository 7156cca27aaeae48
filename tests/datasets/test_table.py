import numpy as np
import pandas as pd
import pytest
from labelled_faces import write

from mien.datasets import read_labels
from mien.errors import DataError

CLEAN = "path,subject,expression,AU01,AU12_intensity\nimg/a é.jpg,01,happiness,1,2.5\nimg/b.jpg,02,sadness,,0\n"
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("2.5", "2,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "other spellings": CLEAN.replace("happiness", "Happy").replace("sadness", " SAD ").replace("AU01", "au1"),
    "other headers": CLEAN.replace("path,subject,expression", "File name,Participant,Emotion"),
    "blank rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "title rows": "Labels, by subject and path of study 2\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "backslashes": CLEAN.replace("/", "\\"),
    "subjects as numbers": CLEAN.replace(",01,", ",1.0,").replace(",02,", ",2,"),
    "NA for blank": CLEAN.replace(",,", ",NA,"),
    "TRUE for 1": CLEAN.replace(",1,", ",TRUE,"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "pasted twice": CLEAN + CLEAN,
}


def read(folder, text):
    return read_labels(write(folder / "labels.csv", text)).drop(columns="origin")


def test_a_clean_table(tmp_path):
    table = read(tmp_path, CLEAN)
    assert table.path.tolist() == [str(tmp_path / "img" / "a é.jpg"), str(tmp_path / "img" / "b.jpg")]
    assert table.expression.tolist() == ["happiness", "sadness"]
    np.testing.assert_array_equal(table[["AU01", "AU12", "AU12_intensity"]], [[1, 1, 2.5], [np.nan, 0, 0]])


@pytest.mark.parametrize("how", SAVED)
def test_a_table_as_spreadsheets_save_it_reads_as_the_clean_one(tmp_path, how):
    pd.testing.assert_frame_equal(read(tmp_path, SAVED[how]), read(tmp_path, CLEAN))


def test_any_class_names_and_other_columns_are_kept(tmp_path):
    table = read(tmp_path, "path,expression,age,note\na.jpg,Happily  surprised,31,=1+1\nb.jpg,None,,x\n")
    assert table.expression.tolist() == ["happily surprised", "none"]
    assert (table.age[0], table.note[0]) == (31, "=1+1")


@pytest.mark.parametrize("name", ["NA", "Nan"])
def test_a_coder_may_have_a_name_that_is_elsewhere_a_blank(tmp_path, name):
    assert read(tmp_path, f"path,coder,AU01\na.jpg,{name},1\n").coder.tolist() == [name]


@pytest.mark.parametrize("header", ["BOX_X;BOX_Y;BOX_WIDTH;BOX_HEIGHT", "Box X;Box Y;Box width;Box height"])
def test_a_box_is_read_in_any_spelling(tmp_path, header):
    table = read(tmp_path, f"path;{header}\na.jpg;1.250,5;-2;30,5;40\n")
    assert table[["box_x", "box_y", "box_width", "box_height"]].to_numpy().tolist() == [[1250.5, -2, 30.5, 40]]


@pytest.mark.parametrize("frames", [("1,200", "2,000"), ("1.200", "2.000"), ("1200.0", "2000.000")])
def test_frames_are_whole_so_a_mark_among_their_digits_is_for_thousands(tmp_path, frames):
    assert read(tmp_path, "path;frame\nv.mp4;{}\nv.mp4;{}\n".format(*frames)).frame.tolist() == [1200, 2000]


def test_a_picture_is_found_whichever_way_its_accents_are_stored(tmp_path):
    picture = write(tmp_path / "\u00e9.jpg")
    assert picture.samefile(read(tmp_path, "path\ne\u0301.jpg\n").path[0])


def test_a_column_of_the_users_own_keeps_its_ids_and_reads_decimal_commas(tmp_path):
    table = read(tmp_path, "path;item;rating\na.jpg;007;2,5\nb.jpg;12;\n")
    assert (table["item"].tolist(), table.rating[0]) == (["007", "12"], 2.5)


@pytest.mark.parametrize("code", ["1B+2C+L12A+25", "1b + 2c + 12aL + 25", "AU1B, AU 2C, R12A, AU25", "25 L12A 2C 01B"])
def test_a_facs_code_gives_its_units_and_leaves_the_others_absent(tmp_path, code):
    table = read(tmp_path, f"path;FACS\na.jpg;{code}\nb.jpg;0\nc.jpg;\n")
    units = ["AU01", "AU02", "AU04", "AU12", "AU25"]
    np.testing.assert_array_equal(table[units], [[1, 1, 0, 1, 1], [0] * 5, [np.nan] * 5])
    grades = table[[f"{unit}_intensity" for unit in units]]
    np.testing.assert_array_equal(grades, [[2, 3, 0, 1, np.nan], [0] * 5, [np.nan] * 5])


def test_a_facs_code_gives_the_stronger_side_and_nothing_for_a_part_that_was_not_visible(tmp_path):
    table = read(tmp_path, "path,facs\na.jpg,R12D+L12B+70\nb.jpg,4C+72\n")
    np.testing.assert_array_equal(table[["AU04", "AU06", "AU12_intensity"]], [[np.nan, 0, 4], [1, 0, np.nan]])


def test_a_unit_that_only_one_coder_lists_is_absent_for_the_other(tmp_path):
    tables = [
        write(tmp_path / f"{name}.csv", f"path,coder,facs\na.jpg,{name},{code}\n")
        for name, code in (("Ann", "12+38"), ("Bo", "12"))
    ]
    assert read_labels(tables, by_coder=True).AU38.tolist() == [1, 0]


def test_a_subject_keeps_its_first_spelling_and_is_one_person_in_any_letter_case(tmp_path):
    table = read(tmp_path, "path,subject\na.jpg,sub-01\nb.jpg,McKay\nc.jpg,SUB-01\nD.jpg,\nd.jpg,\n")
    assert table.subject[:3].tolist() == ["sub-01", "McKay", "sub-01"]
    assert table.subject.nunique() == 4


def test_splits_have_one_spelling(tmp_path):
    typed = ["Training", "train_set", "Val.", "PublicTest", "Test set", "hold-out", "Set1"]
    table = read(tmp_path, "path,split\n" + "".join(f"{n}.jpg,{name}\n" for n, name in enumerate(typed)))
    assert table.split.tolist() == ["train", "train", "validation", "validation", "test", "test", "set1"]


def test_without_subjects_a_video_or_clip_is_one_subject(tmp_path):
    table = read(tmp_path, "path,frame,clip\nv.mp4,0,\nv.mp4,9,\na.jpg,,1\nb.jpg,,1\nc.jpg,,\n")
    assert pd.factorize(table.subject)[0].tolist() == [0, 0, 1, 1, 2]
    assert not table.has_subject.any()


def test_two_tables_about_one_picture_are_merged(tmp_path):
    first = write(tmp_path / "a.csv", "path,expression\nx.jpg,fear\n")
    second = write(tmp_path / "b.csv", "path,subject,AU04\nx.jpg,S1,1\n")
    assert read_labels([first, second])[["expression", "subject", "AU04"]].to_numpy().tolist() == [["fear", "S1", 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("name,expression\na.jpg,fear\n", "no column is named 'path'"),
        ("path,expression\n", "no rows"),
        ("title\npath,AU01\na.jpg,1\n\nb.jpg,maybe\n", "row 5: AU01 is 'maybe'"),
        ("path,AU01\na.jpg,3\n", "row 2: .*AU01_intensity"),
        ("path,AU01_intensity\na.jpg,9\n", "row 2: .*from 0 to 5"),
        ("path,AU01,au1\na.jpg,1,0\n", "two columns are named AU01"),
        ("path,expression\n,fear\n", "row 2: the path is blank"),
        ("path,expression\na,b.jpg,fear\n", "row 2: has 3 cells"),
        ('path,expression\na.jpg,"fear\nb.jpg,anger\n', "row 2: .*unclosed quote"),
        ("path,expression\nv.mp4,fear\n", "row 2: the path is a video"),
        ("path;frame\nv.mp4;2.000\n", "row 2: frame 2.000 may or may not be in thousands"),
        ("path,coder,AU01\na.jpg,Ann,1\nb.jpg,,0\n", "row 3: the coder is blank, though other rows name Ann"),
        ("path,coder,AU01\na.jpg,Ann,1\na.jpg,Ann,0\n", "both are by the coder Ann.*two saves"),
        ("path,box_x,box_y,width,height\na.jpg,1,2,3,4\n", "row 2: has a box_x and no box_width"),
        ("path,facs\na.jpg,6+smile\n", "row 2: 'SMILE' in the FACS code '6\\+smile' is no action unit"),
        ("path,facs\na.jpg,4.00E+12\n", "formatted as text"),  # what Excel makes of 4E+12
        ("path,facs,AU12\na.jpg,6+12,0\n", "row 2: its AU12 contradicts its FACS code"),
        ("path,frame\nv.mp4,1.5\n", "whole number"),
        ("path,expression\nphoto1,fear\n", "row 2: 'photo1' does not end as an image"),
        ("path,expression\na.jpg,fear\n./a.jpg,anger\n", "row 3: .*anger, and .*row 2 gives it fear"),
    ],
)
def test_a_bad_table_is_refused_with_its_row_and_cause(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, text)


def test_files_that_are_not_tables_say_what_to_do(tmp_path):
    (tmp_path / "old.csv").write_bytes("path\né.jpg".encode("cp1252"))
    for name, message in {"old.csv": "CSV UTF-8", "book.xlsx": "workbook", "a.jpg": "is a picture"}.items():
        (tmp_path / name).touch()
        with pytest.raises(DataError, match=message):
            read_labels(tmp_path / name)
    with pytest.raises(DataError, match=r"absent\.csv: (No such file|.*(not|cannot) f(ou|i)nd)"):
        read_labels(tmp_path / "absent.csv")
