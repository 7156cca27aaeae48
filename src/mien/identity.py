"""Is this the same video? The answer for two paths, for a file and a record, and for a name that someone typed.

A record lists each input with its `path`, `bytes`, `modified` and `fingerprint`. Here, one such item is an *entry*.
"""

from __future__ import annotations

import hashlib
import os
import unicodedata
from pathlib import Path, PurePosixPath
from typing import Any, Generic, TypeVar

from mien.files import AnyPath
from mien.media.kinds import is_media
from mien.record import Entry, Record

T = TypeVar("T")
_FileKey = tuple[str, int]

# Records hold fingerprints, so this cannot change.
_FINGERPRINT_BYTES = 2**16


class FileIndex(Generic[T]):
    """Values that are stored by file, and found again under any spelling of the file's path.

    A link and its target are one file. Two links to one target are two, as are hard links: data sets store equal
    files once, and each name must still get its rows.
    """

    def __init__(self) -> None:
        self._by_own_key: dict[_FileKey, T] = {}
        self._by_target_key: dict[_FileKey, T] = {}

    def __len__(self) -> int:
        return len(self._by_own_key)

    def add(self, path: AnyPath, value: T) -> bool:
        """Store the value and return True, unless the file already has one."""
        own, target = _own_and_target_keys(path)
        if self._find(own, target) is not None:
            return False
        self._by_own_key[own] = value
        self._by_target_key.setdefault(target, value)
        return True

    def get(self, path: AnyPath) -> T | None:
        return self._find(*_own_and_target_keys(path))

    def _find(self, own: _FileKey, target: _FileKey) -> T | None:
        found = self._by_own_key.get(own), self._by_own_key.get(target), self._by_target_key.get(own)
        return next((value for value in found if value is not None), None)


def fingerprint(path: AnyPath, size: int | None = None) -> str | None:
    """Return a digest of a file's first and last 64 KiB, which tells recordings apart without reading gigabytes.

    With `size`, the file is taken to end after that many bytes. An empty or unreadable file has no fingerprint.
    """
    try:
        size = Path(path).stat().st_size if size is None else size
        if not size:  # this includes a named pipe, which can be read only once
            return None
        with Path(path).open("rb") as file:
            start = file.read(min(size, _FINGERPRINT_BYTES))
            end_from = file.seek(max(size - _FINGERPRINT_BYTES, len(start)))
            return hashlib.sha256(start + file.read(size - end_from)).hexdigest()[:16]
    except (OSError, ValueError):
        return None


def has_recorded_contents(path: AnyPath, entry: Entry, *, may_have_grown: bool = False) -> bool:
    """Return whether the file at `path` is the recording that a record's entry describes, wherever it lies now.

    `may_have_grown` also accepts a file that was still being copied or recorded when the entry was made.
    """
    try:
        size = Path(path).stat().st_size
    except (OSError, ValueError):
        return False
    recorded_size = entry.get("bytes") or size  # a live recording's entry has no size
    if not entry.get("fingerprint"):  # release 0.1.0 recorded none
        return bool(size == recorded_size)
    fits = size >= recorded_size if may_have_grown else size == recorded_size
    return bool(fits and fingerprint(path, recorded_size) == entry["fingerprint"])


def locate_input(source: str, table: Path | None = None, record: Record | None = None) -> Path | None:
    """Return the absolute path of the file that one of a table's sources was analysed from.

    A study may have been moved or copied, so the file is sought relative to the table first, and then at its recorded
    path. If neither place has the recorded contents, the result is a place that has some file, or else the recorded
    path: check it with `has_recorded_contents` before showing its pixels. With no record and no file, it is None.
    """
    folder, record = table.parent if table else Path(), record or {}
    entry = next((entry for entry in record.get("inputs", ()) if entry["source"] == source), Entry())
    return _locate({**entry, "source": source}, folder, record.get("path_from_here"))


def locate_inputs(table: Path, record: Record) -> dict[str, Path | None]:
    """Return `locate_input` of every source in a record."""
    relative = record.get("path_from_here")
    return {entry["source"]: _locate(entry, table.parent, relative) for entry in record.get("inputs", ())}


class RecordedVideos(Generic[T]):
    """Notices when the entries of several records are of one video.

    They are if they lead to one file, now or when they were made, and their fingerprints do not differ. Two camera
    cards that were mounted in turn have the same paths, but other fingerprints.
    """

    def __init__(self) -> None:
        self._by_file: FileIndex[list[tuple[str | None, T]]] = FileIndex()

    def first_of(self, entry: Entry, place: Path | None, value: T) -> T:
        """Return the value that came with the first entry of this video. `place` is from `locate_input`."""
        own = entry.get("fingerprint")
        paths = [path for path in (place, entry.get("path")) if path]
        for path in paths:
            for other, earlier in self._by_file.get(path) or ():
                if own == other or not (own and other):
                    return earlier
        for path in paths:
            self._by_file.add(path, videos := self._by_file.get(path) or [])
            videos.append((own, value))
        return value


def name_fit(typed: str, source: str, place: Path | None) -> tuple[int, ...]:
    """Return how well a typed name fits a table's source, whose file is at `place`.

    The result is empty if they name different files, and otherwise compares higher for a closer fit. A name may leave
    out the suffix or any folders above, or add folders above.
    """
    source_parts, typed_parts, place_parts = name_parts(source), name_parts(typed), name_parts(str(place or source))
    typed_path, source_path = _portable_path(typed), _portable_path(source)
    if is_media(typed_path) and typed_path.suffix.lower() != source_path.suffix.lower():
        return ()
    if not may_be_same_file(source_parts, typed_parts):
        return ()
    # A study is often moved as a whole, so the folders further up may differ; the one that holds the video may not.
    if len(source_parts) == 1 and not may_be_same_file(place_parts[-2:-1], typed_parts[-2:-1]):
        return ()
    return (
        typed_path == source_path,
        source_parts == typed_parts,
        len(source_parts) >= len(typed_parts),
        count_shared_parts(place_parts, typed_parts),
    )


def name_parts(name: str) -> list[str]:
    """Split a path from any system into its folders and its stem, in one letter case and one form of accents."""
    path = _portable_path(name)
    parts = (path.with_suffix("") if is_media(path) else path).parts
    return [part.casefold() for part in parts if part != ".."] or [""]


def count_shared_parts(one: list[str], other: list[str]) -> int:
    """Return how many `name_parts` two paths share at their end."""
    same = [first == second for first, second in zip(reversed(one), reversed(other), strict=False)]
    return [*same, False].index(False)


def may_be_same_file(one: list[str], other: list[str]) -> bool:
    """Return whether the shorter of two lists of `name_parts` is the end of the longer."""
    return count_shared_parts(one, other) == min(len(one), len(other))


def _locate(entry: Entry, folder: Path, relative: str | None) -> Path | None:
    source, recorded = entry["source"], entry.get("path")
    usual = _absolute([relative and folder / relative, recorded] if recorded else [folder / source, source])
    # A table of many inputs does not record the way to each, but it mostly lies in the study's folder or just below.
    guessed = _absolute([folder / source, folder / ".." / source]) if entry.get("fingerprint") and not relative else []
    files = [place for place in dict.fromkeys(guessed + usual) if os.path.isfile(place)]  # noqa: PTH113
    fallback = next((place for place in usual if place in files), usual[-1] if recorded else None)
    if files == [fallback]:  # with no choice to make, a study of many photos is spared reading them all
        return fallback
    return next((file for file in files if has_recorded_contents(file, entry)), fallback)


def _absolute(names: list[Any]) -> list[Path]:
    return [Path(os.path.abspath(name)) for name in names if name]  # noqa: PTH100


def _portable_path(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")))


def _own_and_target_keys(path: AnyPath) -> tuple[_FileKey, _FileKey]:
    own = _file_key(path)
    return own, _file_key(os.path.realpath(path)) if os.path.islink(path) else own  # noqa: PTH114


def _file_key(path: AnyPath) -> _FileKey:
    folder, name = os.path.split(path)
    real = f"{os.path.realpath(folder)}{os.sep}{name}"
    try:
        inode = os.lstat(real).st_ino
    except (OSError, ValueError):
        inode = 0
    # Some file systems ignore letter case, and how accents are composed. On the others, the inodes differ.
    return unicodedata.normalize("NFC", real).casefold() if inode else real, inode
