"""Each recipe, run whole as a newcomer would run it, for a few steps on a few faces."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from media_files import write_video
from PIL import Image

import mien
from mien.models.storage import BUNDLED, load_model
from recipes import corpus, forest, labels
from recipes.datasets import Folders
from recipes.provenance import digest

pytestmark = pytest.mark.shared

# Runs the recipes of `default` and `large`, and fails if it opens a bundled file to read or to write.
_WITHOUT_BUNDLED_MODELS = f"""
import runpy
import sys

def refuse_bundled(event, arguments):
    assert event != "open" or {str(BUNDLED["default"].parent)!r} not in str(arguments[0]), arguments[0]

sys.addaudithook(refuse_bundled)
runpy.run_module("recipes.large", run_name="__main__")
"""


def write_stand_ins(data, large):
    """Lay out London's training photos as a few files of FairFace, Pointing'04 and GRID."""
    names = corpus.read_split().query("dataset == 'london' and split == 'train'").image
    faces = [Image.open(data / "london" / name).crop((160, 180, 515, 535)).resize((224, 224)) for name in names[:32]]

    # These borrow the names, and so the labels, of FairFace photos that are trained on and tuned on.
    labelled = labels.first_round().query("upper_usable == 1 and lower_usable == 1 and path.str.startswith('fair')")
    paths = labelled.groupby(labelled.path.map(corpus.lot_of) < corpus.TUNE_SHARE).head(16).path
    files = paths.str.removeprefix("fairface/")
    (large / "fairface/fair_face/train").mkdir(parents=True)
    for face, file in zip(faces, files, strict=True):
        face.save(large / "fairface/fair_face" / file)
    ages = pd.DataFrame({"file": files, "age": ["20-29", "60-69"] * 16})
    ages.to_csv(large / "fairface/fairface_label_train.csv", index=False)

    for person, face in (("01", faces[0]), ("02", faces[1]), ("07", faces[2])):
        (folder := large / f"pointing/HPE/Prima_Dataset/Person{person}").mkdir(parents=True)
        face.save(folder / f"person{person}146+0+0.jpg")
    (large / "grid/data/s1").mkdir(parents=True)
    write_video(large / "grid/data/s1/bbaf2n.mpg", [np.asarray(faces[3])] * 6, codec="mpeg2video")


@pytest.fixture(scope="module")
def trial(data, tmp_path_factory):
    """The data folders and the work folder of one trial run of those recipes."""
    pytest.importorskip("torch")
    large, work = tmp_path_factory.mktemp("large"), tmp_path_factory.mktemp("work")
    write_stand_ins(data, large)
    command = [sys.executable, "-c", _WITHOUT_BUNDLED_MODELS, data.absolute(), large, work, "large", "sheets"]
    subprocess.run([*command, "--trial", "--accept-differences"], cwd=Path(corpus.__file__).parents[1], check=True)
    return Folders(data, large), work


def test_the_rebuilt_default_has_the_bundled_outputs_and_reads_a_face(trial, astronaut):
    _, work = trial
    rebuilt, bundled = load_model(work / "default.mien"), load_model("default")
    assert [output.members for output in rebuilt.outputs] == [output.members for output in bundled.outputs]
    # Its own head network has learned nothing, so the bundled one finds the face.
    faces = mien.Analyzer(model=work / "default.mien", keep_hidden=True)(astronaut)
    assert len(faces) == 1 and 0 <= faces["AU12"][0] <= 1
    with (
        np.load(work / "default-weights.npz") as own,
        np.load(BUNDLED["default"].with_name("default-weights.npz")) as theirs,
    ):
        assert {name: own[name].shape for name in own} == {name: theirs[name].shape for name in theirs}


def test_the_rebuilt_default_says_how_it_was_made(trial):
    folders, work = trial
    made = load_model(work / "default.mien").made
    assert made["data"] == ["fairface", "ferplus", "genki", "grid", "london", "pointing", "renders"]
    eye, teacher = made["steps"]["student-eye"], made["steps"]["teacher-upper"]
    assert eye["trained"] == [{"steps": 2, "resumed_at": 0}]
    assert eye["inputs"]["labels"] == digest(labels.table_files())
    files = [work / "teacher-upper.npy", work / "teacher-upper.npz"]
    assert eye["inputs"]["steps"]["teacher-upper"] == teacher["outputs"] == digest(files)
    assert list(teacher["inputs"]["pretrained"]) == ["timm/convnext_tiny.fb_in22k"]
    assert eye["versions"]["mien"] == mien.__version__ and "torch" in eye["versions"]
    assert not any(folder.name in json.dumps(made) for folder in (folders.large, work))


def test_no_scored_face_is_among_the_photos(trial):
    _, work = trial
    photos, split = pd.read_csv(work / "photos-corpus.csv"), corpus.read_split()
    assert set(split.split[(split.dataset + "/" + split.image).isin(photos.image)]) == {"train", "tune"}
    assert pd.read_csv(work / "photos-pointing.csv").image.str[:8].tolist() == ["person01", "person02"]


def test_a_second_run_trains_again_only_once_a_photo_has_changed(trial, tmp_path, capsys):
    from recipes.default.steps import TRIAL, default_recipe

    folders = Folders(trial[0].data, shutil.copytree(trial[0].large, tmp_path / "large"))
    work = shutil.copytree(trial[1], tmp_path / "work")
    default_recipe(folders, work, TRIAL).make("student-mouth")
    assert "running" not in capsys.readouterr().out
    photo = next(folders.large.glob("pointing/**/person01*.jpg"))
    Image.open(photo).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(photo)
    assert default_recipe(folders, work, TRIAL).make("student-head")["trained"] == [{"steps": 2, "resumed_at": 0}]
    assert len(list(work.glob("checkpoints/student-head-*"))) == 2


def test_the_codes_of_a_sheet_become_labels_of_its_faces(trial, tmp_path):
    from recipes.default import mining

    work = shutil.copytree(trial[1], tmp_path / "work")
    (work / "sheets-lower/000.txt").write_text("2: 12b 25a\n")
    mining.write_tables(work)
    [row] = pd.read_csv(work / "model-labelled-lower.csv").itertuples()
    assert (row.path, row.AU12_intensity) == (pd.read_csv(work / "sheets-lower/faces.csv").image[1], 3)
    with pytest.raises(SystemExit, match="holds codes"):
        mining.draw_sheets(work)


def test_the_rebuilt_large_reads_a_face_and_says_how_it_was_made(trial, astronaut):
    rebuilt = load_model(trial[1] / "large.mien")
    assert rebuilt.action_units.units == load_model("large").action_units.units
    assert rebuilt.made["steps"]["large-lower"]["trained"] == [{"steps": 1, "resumed_at": 0}]
    assert 0 <= mien.Analyzer(rebuilt)(astronaut)["AU12"][0] <= 1


def test_the_rebuilt_forest_reads_a_face_and_says_how_it_was_made(data, tmp_path, astronaut):
    before = digest(BUNDLED["forest"])
    forest.main([str(data), str(tmp_path), "--trial"])
    made = load_model(tmp_path / "forest.mien").made
    assert made["trees"] == 20 and made["inputs"]["labels"] == digest(labels.table_files())
    faces = mien.Analyzer(model=tmp_path / "forest.mien", keep_hidden=True)(astronaut)
    assert faces["happiness"][0] > 1 / 7
    assert digest(BUNDLED["forest"]) == before


def test_a_recipe_stops_on_data_that_differs(tmp_path):
    with pytest.raises(SystemExit, match="--accept-differences"):
        forest.main([str(tmp_path), str(tmp_path / "work")])
