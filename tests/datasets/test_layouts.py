"""Each database, as a miniature tree under a renamed and nested folder."""

import bz2
from pathlib import Path

import cv2
import numpy as np
import pytest
from labelled_faces import crop, write
from media_files import write_video
from numpy.testing import assert_array_equal

from mien.datasets import load_faces, read_labels
from mien.errors import DataError
from mien.faces.crops import PART_PATCHES

NAN = np.nan


@pytest.fixture
def root(tmp_path):
    return tmp_path / "my copy [1]" / "unpacked"


def read(root):
    return read_labels(root.parent)


def by_name(table, column="expression"):
    return {Path(path).name: value for path, value in zip(table.path, table[column].fillna(""), strict=True)}


def test_ck_plus(root):
    for clip in ("S901_001", "S902_002"):
        for frame in range(1, 8):
            write(root / "cohn-kanade-images" / clip.replace("_", "/") / f"{clip}_{frame:08}.png")
    write(root / "cohn-kanade-images/S901/001/.DS_Store")
    write(root / "Emotion_labels/Emotion/S901/001/S901_001_00000007_emotion.txt", "   2.0000000e+00\n")
    write(root / "FACS/S901/001/S901_001_00000007_facs.txt", "   6.0000000e+00   3.0000000e+00\n   1.2e+01   0.0e+00\n")
    write(root / "FACS/S902/002/S902_002_00000007_facs.txt", "   4.0000000e+00   0.0000000e+00\n\n")
    table = read(root)
    assert by_name(table) == {
        "S901_001_00000001.png": "neutral",
        **{f"S901_001_0000000{frame}.png": "contempt" for frame in (5, 6, 7)},
        "S902_002_00000007.png": "",
    }
    assert table.subject.tolist() == ["S901"] * 4 + ["S902"]
    assert_array_equal(table[["AU04", "AU06", "AU12"]], [[NAN] * 3] * 3 + [[0, 1, 1], [1, 0, 0]])
    assert_array_equal(table.loc[3, ["AU04_intensity", "AU06_intensity", "AU12_intensity"]].astype(float), [0, 3, NAN])
    write(root / "Emotion/S902/002/S902_002_00000007_emotion.txt", "9")
    with pytest.raises(DataError, match=r"S902_002_00000007_emotion\.txt: the class is 9"):
        read(root)


@pytest.mark.parametrize("given", ["folder", "table"])
def test_the_warsaw_set(root, given):
    for name in ("XY_0101.JPG", "XY_0240.jpg", "NA_0007.jpg"):
        write(root / "photos" / name[:2] / name)
    write(root / "key.csv", "number,meaning\n")
    norms = write(
        root / "norms and codes.csv",
        "Displayer ID,Picture ID,Male/ Female,Display,Agreement (%),FACS \n"
        "XY,XY_0101.jpg,F,joy,90,6C+12D+25C\nXY,XY_0240.jpg,F,surprise,85,1B+2C+5C+26D+58B\nNA,NA_0007,M,neutral,70,0\n",
    )
    table = read(root) if given == "folder" else read_labels(norms)
    assert by_name(table) == {"XY_0101.JPG": "happiness", "XY_0240.jpg": "surprise", "NA_0007.jpg": "neutral"}
    assert all(Path(path).is_file() for path in table.path) and table.subject.tolist() == ["XY", "XY", "NA"]
    assert_array_equal(table[["AU01", "AU12", "AU12_intensity", "AU58"]], [[0, 1, 4, 0], [1, 0, 0, 1], [0, 0, 0, 0]])


def test_a_cameras_photos_beside_some_table_are_not_the_warsaw_set(root):
    for file in ("happy/IMG_0001.jpg", "sad/IMG_0002.jpg", "notes.csv"):
        write(root / file)
    assert read(root).expression.tolist() == ["happiness", "sadness"]


def test_bu4dfe(root):
    for frame in range(11):
        write(root / f"F001/Angry/{frame:03}.jpg")
        write(root / f"F001/Angry/{frame:03}.wrl")
    table = read(root)
    assert by_name(table) == {"000.jpg": "neutral", "004.jpg": "anger", "005.jpg": "anger", "006.jpg": "anger"}
    assert set(table.subject) == {"F001"}


def test_sfew_prefers_aligned_faces_and_has_two_folds(tmp_path):
    root = tmp_path / "test of SFEW" / "unpacked"
    write(root / "Train/Train_Aligned_Faces/Angry/Some_Film_001204560_00000012.png")
    write(root / "Train/Angry/Some_Film_001204560_00000012.png")
    write(root / "Val/Happy/Other_010233040_00000031.png")
    write(root / "Test/Test_Aligned_Faces/Third_010233040_00000031.png")
    assert read(root)[["expression", "split", "fold", "cropped"]].to_numpy().tolist() == [
        ["anger", "train", "train", True],
        ["happiness", "validation", "validation", False],
    ]


def fer_files(root, votes):
    faces = [cv2.resize(crop(person)[..., 1], (48, 48), interpolation=cv2.INTER_AREA) for person in range(3)]
    usages = ("Training", "Training", "PublicTest")
    lines = [
        f"{code},{' '.join(map(str, face.ravel()))},{use}"
        for code, face, use in zip((3, 6, 0), faces, usages, strict=True)
    ]
    root.mkdir(parents=True)
    (root / "fer2013.csv.bz2").write_bytes(bz2.compress("\n".join(["emotion,pixels,Usage", *lines]).encode()))
    if votes:
        header = "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF\n"
        write(root / "fer2013new.csv", header + votes)


VOTES = "Training,a.png,5,5,0,0,0,0,0,0,0,0\nTraining,,0,1,0,0,0,0,0,0,0,9\nPublicTest,c.png,1,0,0,6,3,0,0,0,0,0\n"


def test_fer2013(root):
    fer_files(root, None)
    table = read(root)
    assert table.expression.tolist() == ["happiness", "neutral", "anger"]
    assert table.split.tolist() == ["train", "train", "validation"]
    assert table.subject.is_unique


def test_fer_plus_labels_only_a_single_top_vote_among_the_seven(root):
    fer_files(root, VOTES)
    assert read(root).expression.fillna("").tolist() == ["", "", "sadness"]
    data = load_faces(root, split="PublicTest")
    assert (len(data), data.table.votes_anger[0]) == (1, 3)
    assert_array_equal(data.faces.cut(PART_PATCHES)[0], load_faces(root).faces.cut(PART_PATCHES)[2])


def test_fer_plus_votes_must_match_row_for_row(root):
    fer_files(root, VOTES + VOTES)
    with pytest.raises(DataError, match="row for row"):
        load_faces(root)


def test_raf_db(root):
    write(root / "basic/EmoLabel/list_patition_label.txt", "train_00001.jpg 4\r\ntest_0001.jpg 7\r\n")
    write(root / "compound/EmoLabel/list_patition_label.txt", "train_00001.jpg 4\n")
    for file in ("aligned/train_00001_aligned.jpg", "original/train_00001.jpg", "original/test_0001.jpg"):
        write(root / "basic/Image" / file)
        write(root / "compound/Image" / file)
    table = read(root)
    assert by_name(table) == {"train_00001_aligned.jpg": "happiness", "test_0001.jpg": "neutral"}
    assert (table.split.tolist(), table.cropped.tolist()) == (["train", "test"], [True, False])
    assert table.path.str.contains("/basic/").all()
    assert by_name(read_labels(root / "compound")) == {"train_00001_aligned.jpg": "sadly angry"}


def test_affectnet_with_and_without_a_header(root):
    write(root / "Manually_Annotated_Images/12/a.jpg")
    header = "subDirectory_filePath,face_x,face_y,face_width,face_height,facial_landmarks,expression,valence,arousal\n"
    write(root / "lists/training.csv", header + "12/a.jpg,4,5,31,31,6.5;1.2,7,0.7,0.1\n8/b.png,1,1,9,9,2;6,10,-2,-2\n")
    write(root / "lists/validation.csv", "12/c.jpg,4,5,31,31,6.5;1.2,3,0.2,0.1\n")
    table = read(root)
    assert by_name(table) == {"a.jpg": "contempt", "b.png": "", "c.jpg": "surprise"}
    assert table.split.tolist() == ["train", "train", "validation"]
    assert_array_equal(table.valence, [0.7, NAN, 0.2])
    assert Path(table.path[0]).exists()


def test_affectnet_as_numpy_files(root):
    write(root / "val_set/images/17.jpg")
    (root / "val_set/annotations").mkdir()
    for name, value in {"exp": "6", "val": "-0.5", "aro": "0.25"}.items():
        np.save(root / f"val_set/annotations/17_{name}.npy", value)
    (row,) = read(root).itertuples()
    assert (row.expression, row.split, row.valence, row.arousal, row.cropped) == (
        "anger",
        "validation",
        -0.5,
        0.25,
        True,
    )
    assert Path(row.path).exists()


def codes(width, present):
    return [str(present.get(column, 0)) for column in range(width)]


def test_bp4d(root):
    rows = [
        list(map(str, range(100))),
        *(codes(100, row) for row in ({0: 7, 1: 1, 2: 9}, {0: 8, 99: 1}, {0: 9, 24: 1})),
    ]
    write(root / "AUCoding/F001_T1.csv", "\n".join(map(",".join, rows)))
    write(root / "AUCoding/AU_INT/AU06/F001_T1_AU06.csv", "7,0\n8,2\n9,9\n")
    write(root / "BP4D-training/F001/T1/0007.jpg")
    table = read(root)
    assert table.frame.tolist() == [7, 9]
    assert [Path(path).exists() for path in table.path] == [True, False]
    assert_array_equal(table[["AU01", "AU02", "AU24", "AU06_intensity"]], [[1, NAN, 0, 0], [0, 0, 1, NAN]])


def test_bp4d_plus_has_fewer_columns_which_its_header_names(root):
    units = [1, 2, 4, 5, 6, 7, *range(9, 21), 22, 23, 24, *range(27, 40)]
    rows = [[0, *units], *([frame, *(int(unit == frame) for unit in units)] for frame in (6, 10, 12, 39))]
    file = write(root / "AUCoding/AU_OCC/F001_T1.csv", "\n".join(",".join(map(str, row)) for row in rows))
    table = read(root)
    assert table.frame.tolist() == [6, 10, 12, 39]  # the last column is a unit, and no mark of occlusion
    assert_array_equal(table[["AU06", "AU10", "AU12"]], np.eye(4, 3))
    write(file, file.read_text().partition("\n")[2])
    with pytest.raises(DataError, match="header of AU numbers"):
        read(root)


@pytest.mark.parametrize(
    ("extracted", "first"),
    [
        ({"SN001": (0, 1, 2)}, 0),
        ({"SN001": (1, 2, 3)}, 1),
        ({"SN001": (1, 2)}, 1),
        ({"SN001": (1, 2), "SN002": (0, 1, 2)}, 0),
        ({"SN001": (1, 2, 3), "SN002": (0, 1, 2)}, 1),
    ],
)
def test_disfa_frames_may_be_extracted_from_zero_or_from_one(root, extracted, first):
    write(root / "ActionUnit_Labels/SN001/SN001_au12.txt", "1,0\n2,3\n3,0\n")
    for subject, numbers in extracted.items():
        for number in numbers:
            write(root / f"img/{subject}/{number:04}.png")
    table = read(root)
    assert [Path(path).name for path in table.path[table.AU12 == 1]] == [f"{first + 1:04}.png"]


def test_disfa_frames_that_do_not_show_where_they_count_from_are_refused(root):
    write(root / "ActionUnit_Labels/SN001/SN001_au12.txt", "1,0\n2,3\n3,0\n")
    write(root / "img/SN001/2.png")
    with pytest.raises(DataError, match="from 0 or from 1"):
        read(root)


def test_disfa_frames_count_from_one_and_may_outrun_the_video(root):
    face = cv2.resize(crop(), (128, 128))
    video = write(root / "Videos_LeftCamera/LeftVideoSN001_comp.avi")
    write_video(video, [np.zeros_like(face), face, np.zeros_like(face)], codec="mpeg4")
    write(root / "Video_RightCamera/RightVideoSN001_comp.avi")
    write(root / "ActionUnit_Labels/SN001/SN001_au1.txt", "1,0\n2,1\n3,4\n4,0\n")
    write(root / "ActionUnit_Labels/SN001/SN001_au12.txt", "1,0\n2,0\n3,2\n")
    assert_array_equal(read(root)[["AU01", "AU01_intensity", "AU12"]], [[0, 0, 0], [1, 1, 0], [1, 4, 1], [0, 0, NAN]])
    data = load_faces(root)
    assert data.table.AU01_intensity.tolist() == [1]
    assert data.missed.problem.tolist() == ["no face found", "no face found", "has no readable frame 3"]


def markers(number, *phases):
    inner = "".join(f'<Marker Type="{kind}" Frame="{frame}"/>' for kind, frame in phases)
    return f'<ActionUnit Number="{number}">{inner}</ActionUnit>'


def test_mmi_phases_emotions_and_a_video_on_its_side(root):
    face = cv2.resize(crop(), (128, 128))
    for number, frame in ((1, face), (2, np.ascontiguousarray(np.rot90(face))), (3, face)):
        write_video(write(root / f"Sessions/{number}/S901-00{number}.avi"), [frame] * 7, codec="mpeg4")
    write(root / "Sessions/1/S901-001.xml", '<a><Metatag Name="Emotion" Value="4"/></a>')
    smile = markers(12, (0, 1), (1, 2), (2, 3), (3, 5), (0, 7))
    write(root / "Sessions/1/S901-001-oao_aucs.xml", f"<a>{smile}</a>")
    write(root / "Sessions/2/S901-002.xml", '<a><Metatag Name="Emotion" Value="1"/></a>')
    write(root / "Sessions/3/S901-003.xml", '<a><Metatag Name="Emotion" Value="9"/></a>')
    write(root / "Sessions/3/S901-003-oao_aucs.xml", f"<a>{markers('30L', (2, 7))}{markers('30R', (2, 1), (0, 2))}</a>")
    first, second, third = (rows for _, rows in read(root).groupby("clip"))
    assert_array_equal(first[["AU12", "AU30"]].T, [[0, NAN, 1, 1, NAN, NAN, 0], [0] * 7])
    assert first.expression.fillna("").tolist() == ["neutral", "", "happiness", "happiness", "", "", ""]
    assert dict(zip(second.frame, second.expression, strict=True)) == {0: "neutral", 2: "anger", 3: "anger", 4: "anger"}
    assert second.AU12.isna().all() and third.expression.isna().all()
    assert third.AU30.tolist() == [1, 0, 0, 0, 0, 0, 1]
    data = load_faces(root)
    upright, turned = (data[data.table["clip"] == clip].picture_landmarks[0] for clip in ("S901-001", "S901-002"))
    assert np.abs(upright - turned)[:, :2].mean() < 1.5


def test_gemep_fera_ignores_the_lower_face_during_speech(root):
    for number in (18, 19):
        rows = [codes(50, {0: 1, 11: 1}), codes(50, {0: 1, 11: 1, 49: 1})]
        write(root / f"train_0{number}/train_0{number}-au.dat", "\n".join(map(" ".join, rows)))
    table = read(root)
    assert_array_equal(table[["frame", "AU01", "AU02", "AU12"]], [[0, 1, 0, 1], [1, 1, 0, NAN]] * 2)
    assert table.subject.tolist() == ["actor 1"] * 2 + ["actor 2"] * 2


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["Happy/a.JPG", "contempt/b.png"], [("happiness", "", ""), ("contempt", "", "")]),
        (["test/pain/a.jpg", "train/rest/b.jpg"], [("pain", "test", ""), ("rest", "train", "")]),
        (["P1/pain/a.jpg", "P2/rest/b.jpg"], [("pain", "", "P1"), ("rest", "", "P2")]),
        (["images/fear/ann/a.jpg", "images/sad/bo/b.jpg"], [("fear", "", "ann"), ("sadness", "", "bo")]),
        (["fear/S901_002_00000017.png", "sad/b.png"], [("fear", "", "S901"), ("sadness", "", "")]),
    ],
)
def test_class_folders(tmp_path, files, expected):
    for file in files:
        write(tmp_path / file)
        for litter in ("._x.jpg", ".DS_Store", "notes.txt"):
            write((tmp_path / file).with_name(litter))
    table = read_labels(tmp_path)
    table = table.assign(subject=table.subject.where(table.has_subject)).fillna({"split": "", "subject": ""})
    assert list(table[["expression", "split", "subject"]].itertuples(index=False, name=None)) == expected


def test_folders_that_cannot_be_read_say_why(tmp_path):
    write(tmp_path / "a.jpg")
    with pytest.raises(DataError, match=r"no labels\.csv"):
        read_labels(tmp_path)
    write(tmp_path / "x/SN001_au1.txt")
    write(tmp_path / "y/F001_T1.csv")
    with pytest.raises(DataError, match="holds BP4D and DISFA"):
        read_labels(tmp_path)
