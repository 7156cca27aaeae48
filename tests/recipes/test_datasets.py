"""The command that checks a copy of the data against the manifest."""

import bz2

import pandas as pd
import pytest

from recipes import datasets
from recipes.datasets import Folders, check, data_digests, main, manifest


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """A made-up FairFace of eight photos and a FER+ of three faces, recorded as what is expected."""
    monkeypatch.setattr(datasets, "CHECKSUMS", tmp_path)
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path / "cache"))
    (photos := tmp_path / "fairface/fair_face/train").mkdir(parents=True)
    for number in (*range(5, 12), 35_000, 35_001):
        (photos / f"{number}.jpg").write_text(f"photo {number}")
    (tmp_path / "fairface/fairface_label_train.csv").write_bytes(b"file,age\n")
    write_fer(tmp_path / "ferplus", {"a.png": 1, "b.png": 2, "c.png": 3})
    for name in ("fairface", "ferplus"):
        main([str(tmp_path), str(tmp_path), "--record", name])
    return Folders(tmp_path, tmp_path)


def write_fer(folder, grey_levels):
    folder.mkdir(exist_ok=True)
    rows = [f"0,{' '.join([str(level)] * 48 * 48)},Training" for level in grey_levels.values()]
    (folder / "fer2013.csv").write_text("\n".join(["emotion,pixels,Usage", *rows]))
    classes = "neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF"
    rows = [f"Training,{name},10{',0' * 9}" for name in grey_levels]
    (folder / "fer2013new.csv").write_text("\n".join([f"Usage,Image name,{classes}", *rows]))


def test_photos_that_are_scored_on_are_no_training_files(copy):
    files = manifest()["fairface"].training_files(copy, ".jpg")
    assert [int(file.stem) for file in files] == [5, 6, 7, 8, 9, 10, 11, 35_000]


def test_each_kind_of_difference_is_named(copy, capsys):
    folder, before = copy.large / "fairface", data_digests(["fairface"], copy)
    (folder / "fairface_label_train.csv").write_bytes(b"file,age\r\n")
    (folder / "fair_face/train/._5.jpg").touch()
    assert check(["fairface"], copy) and data_digests(["fairface"], copy) == before
    for number in range(5, 11):
        (folder / f"fair_face/train/{number}.jpg").unlink()
    for number in (11, 12):
        (folder / f"fair_face/train/{number}.jpg").write_text("another photo")
    assert not check(["fairface"], copy) and data_digests(["fairface"], copy) != before
    source = manifest()["fairface"]
    missing = ", ".join(f"fair_face/train/{number}.jpg" for number in range(5, 10))
    assert capsys.readouterr().out.splitlines()[1:] == [
        "fairface: does not match",
        f"  6 missing in {folder}: {missing} and 1 more",
        f"  1 different in {folder}: fair_face/train/11.jpg",
        f"  1 not expected in {folder}: fair_face/train/12.jpg",
        f"  FairFace comes from {source.public_copy}, at commit {source.commit}.",
    ]


def test_fer_plus_is_checked_by_its_faces_whatever_their_order_or_compression(copy):
    fer, folder = manifest()["ferplus"], copy.data / "ferplus"
    write_fer(folder, {"c.png": 3, "more.png": 4, "a.png": 1, "b.png": 2})
    (folder / "fer2013.csv.bz2").write_bytes(bz2.compress((folder / "fer2013.csv").read_bytes()))
    (folder / "fer2013.csv").unlink()
    assert fer.problems(copy) == []
    write_fer(folder, {"a.png": 1, "b.png": 9})
    assert fer.problems(copy) == [f"1 missing in {folder}: c.png", f"1 different in {folder}: b.png"]
    (folder / "fer2013new.csv").unlink()
    assert "has no fer2013new.csv" in fer.problems(copy)[0]


def test_the_command_fails_and_says_where_an_absent_data_set_belongs(tmp_path, capsys):
    with pytest.raises(SystemExit, match="1"):
        main([str(tmp_path)])
    printed = capsys.readouterr().out
    assert f"there is no folder {tmp_path / 'genki'}; it should hold labels.csv and images/*.jpg" in printed
    assert "fairface" not in printed


def test_every_data_set_has_checksums():
    counts = {name: len(pd.read_csv(datasets.CHECKSUMS / f"{name}.csv")) for name in manifest()}
    assert min(counts.values()) > 0 and counts["fairface"] == 35_001


@pytest.mark.shared
def test_the_small_data_sets_match_the_manifest(data):
    with pytest.raises(SystemExit, match="0"):
        main([str(data)])
