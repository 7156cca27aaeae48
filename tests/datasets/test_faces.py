import os
import stat
import subprocess
import sys

import cv2
import numpy as np
import pytest
from labelled_faces import crop, save, striped_study, write
from numpy.testing import assert_array_equal

from mien.datasets import cache, load_faces, load_for_training, store
from mien.datasets.copies import near_copy_groups
from mien.errors import DataError, UsageError
from mien.faces.crops import PART_PATCHES
from mien.media.picture import ArrayPicture
from mien.models.face_mesh.crop import MESH_FACE, mesh_images
from mien.models.storage import load_model
from mien.pipeline.finding import FaceFinder


@pytest.fixture
def searches(monkeypatch):
    """The pictures that are searched for a face."""
    seen, search = [], FaceFinder.main_face
    monkeypatch.setattr(FaceFinder, "main_face", lambda *a, **k: seen.append(a[1]) or search(*a, **k))
    return seen


def test_a_cached_face_is_the_one_that_analysis_would_cut(tmp_path):
    data = load_faces(striped_study(tmp_path, 2, 1), cropped=True)
    picture = ArrayPicture(crop(1, 0))
    expected = FaceFinder(load_model()).fit_crop(picture).faces
    chosen = data[(data.table.subject == "P1") & (data.table.expression == "plain")]
    for kind in (PART_PATCHES, MESH_FACE):
        assert_array_equal(chosen.faces.cut(kind), expected.cut(kind))
    assert_array_equal(chosen.faces.in_view, expected.in_view)
    assert mesh_images(data[:0].faces).shape == (0, 128, 128)


def test_only_changed_pictures_are_aligned_again(tmp_path, searches, monkeypatch):
    labels = striped_study(tmp_path, 2, 1)
    before = load_faces(labels, cropped=True).faces.cut(PART_PATCHES)
    file = tmp_path / "0-plain-0.png"
    old = file.stat()
    os.utime(save(crop(7), file), ns=(old.st_atime_ns, old.st_mtime_ns))
    after = load_faces(labels, cropped=True).faces.cut(PART_PATCHES)
    assert len(searches) == 5
    assert (before == after).all(axis=(1, 2, 3)).tolist() == [False, True, True, True]
    load_faces(labels)
    monkeypatch.setattr(store, "_finder_id", lambda _: "another")
    load_faces(labels)
    assert len(searches) == 13


def test_threads_shards_and_memory_mapping_change_nothing(tmp_path, monkeypatch):
    labels = striped_study(tmp_path, 2, 2)
    plain = load_faces(labels, cropped=True, jobs=1).faces.cut(PART_PATCHES)
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path / "second"))
    monkeypatch.setattr(cache, "_ROWS_PER_SHARD", 3)
    monkeypatch.setattr(cache, "_MAX_BYTES_IN_MEMORY", 0)
    order = np.random.default_rng(0).permutation(8)
    mapped = load_faces(labels, cropped=True, jobs=2)[order].faces.cut(PART_PATCHES)
    assert isinstance(mapped, np.memmap)
    assert_array_equal(mapped, plain[order])


def test_the_cache_is_private_and_a_damaged_shard_is_made_again(tmp_path):
    labels = striped_study(tmp_path, 1, 1)
    before = load_faces(labels, cropped=True).faces.cut(PART_PATCHES)
    assert os.name == "nt" or stat.S_IMODE(cache.cache_folder().stat().st_mode) == 0o700
    locations, patches = sorted(cache.cache_folder().rglob("faces-*.npy"), key=lambda file: len(file.parts))
    for shard in (patches, locations):
        shard.write_bytes(shard.read_bytes()[:1000])
        assert_array_equal(load_faces(labels, cropped=True).faces.cut(PART_PATCHES), before)


@pytest.mark.parametrize("command", [["evaluate"], ["train", "action-units", "-o", "lab.mien"]])
def test_no_face_stays_on_disk_unless_a_cache_was_asked_for(tmp_path, command):
    labels, home = striped_study(tmp_path / "study", 2, 1), tmp_path / "home"
    home.mkdir()
    folders = ("HOME", "USERPROFILE", "LOCALAPPDATA", "XDG_CACHE_HOME", "TMPDIR", "TEMP")
    environment = os.environ | dict.fromkeys(folders, str(home)) | {"MIEN_CACHE": ""}
    subprocess.run(
        [sys.executable, "-m", "mien", *command, labels, "--cropped"], cwd=tmp_path, env=environment, check=True
    )
    assert not [file for file in home.rglob("*") if file.is_file()]


def test_a_home_that_cannot_be_written_to(tmp_path, monkeypatch):
    monkeypatch.delenv("MIEN_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(write(tmp_path / "a file")))
    assert len(load_faces(striped_study(tmp_path, 1, 1), cropped=True).faces) == 2


def test_an_error_inside_a_stage_is_not_a_missed_face(tmp_path, monkeypatch):
    monkeypatch.setattr(FaceFinder, "main_face", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        load_faces(striped_study(tmp_path, 1, 1))


def test_the_listing_before_training(tmp_path, capsys):
    labels = striped_study(tmp_path, 2, 2)
    for file in tmp_path.glob("*.png"):
        save(crop(), file)
    (tmp_path / "0-plain-0.png").unlink()
    write(tmp_path / "0-striped-0.png", "text")
    save(np.zeros((64, 64), np.uint8), tmp_path / "1-plain-1.png")
    data = load_for_training(labels, "expression")
    told = capsys.readouterr().err.splitlines()
    text = "\n".join(told)
    assert len(data) == 5
    assert f"Missing files: 1\n  {labels}, row 2: " in text
    assert "row 4: 0-striped-0.png: not an image" in text and "row 7: 1-plain-1.png: no face found" in text
    assert "5 faces of 2 subjects" in text and "P0 (2), P1 (3)" in text
    assert [line.split() for line in told if line.startswith("  plain")] == [["plain", "2", "2"]]


def test_training_leaves_out_the_held_out_rows_unless_asked(tmp_path):
    striped_study(tmp_path, 2, 2)
    rows = [
        f"{file.name},{file.name.split('-')[1]},{('Train', 'val')[int(file.name[0])]}"
        for file in tmp_path.glob("*.png")
    ]
    labels = write(tmp_path / "labels.csv", "\n".join(["path,expression,split", *rows]))
    assert set(load_for_training(labels, "expression", cropped=True).table.split) == {"train"}
    assert set(load_for_training(labels, "expression", cropped=True, split=["val"]).table.split) == {"validation"}
    with pytest.raises(UsageError, match="no split 'test'; it has train, validation"):
        load_faces(labels, split="test")


@pytest.mark.parametrize(
    ("text", "task", "message"),
    [
        ("path,expression\na.png,fear\nb.png,fear\nc.png,faer\n", "expression", "row 4: the only example of 'faer'"),
        ("path,expression\na.png,fear\nb.png,fear\n", "expression", "two classes"),
        ("path,AU01\na.png,1\n", "expression", "needs an 'expression' column"),
        ("path,expression\na.png,fear\n", "action_units", "columns such as 'AU12'"),
        ("path,AU01\na.png,1\nb.png,\n", "action_units", "both a present and an absent"),
        ("path,AU01\nx.png,1\ny.png,0\n", "action_units", "row 2: .*a relative path starts at the table"),
    ],
)
def test_what_cannot_train_is_refused_before_any_face_is_aligned(tmp_path, searches, text, task, message):
    save(crop(), tmp_path / "a.png")
    with pytest.raises(DataError, match=message):
        load_for_training(write(tmp_path / "labels.csv", text), task)
    assert not searches


def test_near_copies_may_be_mirrored_smaller_or_darker(tmp_path, monkeypatch):
    monkeypatch.setattr("mien.datasets.copies._BLOCK", 2)
    face = crop(1)
    for name, pixels in enumerate(
        [face, crop(2, striped=True) // 2 + crop(3)[::-1] // 2, face[:, ::-1], cv2.resize(face, (80, 80)), face // 2]
    ):
        save(np.ascontiguousarray(pixels), tmp_path / f"{name}.png")
    labels = write(tmp_path / "labels.csv", "path\n" + "\n".join(f"{name}.png" for name in range(5)))
    assert near_copy_groups(load_faces(labels, cropped=True).faces).tolist() == [0, 1, 0, 0, 0]
