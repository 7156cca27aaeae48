"""Is this the same video?"""

import hashlib
import shutil
from pathlib import Path

import pytest

from mien.identity import RecordedVideos, fingerprint, has_recorded_contents, locate_input, name_fit


def entry_of(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)
    return {"source": path.name, "path": str(path), "bytes": len(contents), "fingerprint": fingerprint(path)}


@pytest.mark.parametrize("size", [1, 65_536, 100_000, 300_000])
def test_the_fingerprint_is_the_digest_that_stored_records_hold(tmp_path, size):
    contents = hashlib.shake_128().digest(size)
    ends = contents if size < 2**17 else contents[: 2**16] + contents[-(2**16) :]
    entry = entry_of(path := tmp_path / "a.mp4", contents)
    assert entry["fingerprint"] == hashlib.sha256(ends).hexdigest()[:16]
    assert has_recorded_contents(path, entry)
    path.write_bytes(contents + b"more")
    assert not has_recorded_contents(path, entry) and has_recorded_contents(path, entry, may_have_grown=True)
    path.write_bytes(contents[:-1] + b"?")
    assert not has_recorded_contents(path, entry, may_have_grown=True)


@pytest.mark.parametrize("relative", ["../a.mp4", None])
def test_a_copied_study_finds_the_video_beside_it_unless_that_was_replaced(tmp_path, relative):
    original, copy = tmp_path / "study" / "a.mp4", tmp_path / "copy" / "a.mp4"
    record = {"inputs": [entry_of(original, b"one")], "path_from_here": relative}
    shutil.copytree(original.parent, copy.parent)
    table = copy.parent / "results" / "a.csv"
    assert locate_input("a.mp4", table, record) == copy
    copy.write_bytes(b"two")
    assert locate_input("a.mp4", table, record) == original
    copy.unlink(), original.unlink()
    assert (locate_input("a.mp4", table, record), locate_input("a.mp4", table)) == (original, None)


def test_two_cards_at_one_path_are_two_videos_and_a_copied_table_is_of_the_same(tmp_path):
    videos, path = RecordedVideos(), tmp_path / "card" / "a.mp4"
    first, second = entry_of(path, b"one"), entry_of(path, b"two")
    assert [videos.first_of(entry, path, n) for n, entry in enumerate([first, second, second, first])] == [0, 1, 1, 0]
    assert videos.first_of(second, tmp_path / "copy" / "a.mp4", 4) == 1
    elsewhere = tmp_path / "b.mp4"
    assert videos.first_of(entry_of(elsewhere, b"one"), elsewhere, 5) == 5


def test_a_typed_name_fits_in_any_spelling_but_not_with_another_folder_or_suffix():
    place = Path("/lab/P01/task.mp4")
    fits = [name_fit(name, "P01/task.mp4", place) for name in ("P01/task.mp4", "p01\\TASK", "task")]
    assert fits[0] > fits[1] > fits[2] > ()
    assert not any(name_fit(name, "P01/task.mp4", place) for name in ("P02/task.mp4", "task.mov"))
