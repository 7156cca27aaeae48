"""A study's folder: where the app's files go in it, which recordings it holds, and which have been analysed."""

import os
from functools import lru_cache
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from mien.errors import UsageError
from mien.files import files_below
from mien.identity import fingerprint
from mien.media.kinds import is_media
from mien.outputs import read_record
from mien.record import Entry
from mien.wording import as_text

# The results of `mien analyze`, and everything that is made from them.
RESULTS, OUTPUTS = "mien-results", "mien-outputs"
# A folder with more files than this is a whole disk or a home folder, which would take minutes to list.
_MOST_FILES = 100_000


class Result(NamedTuple):
    """One table of results, with what its record says."""

    table: Path
    version: tuple[int, int]  # the record's size and modification time
    entry: Entry  # of its recording
    recording: str  # where that was, as an absolute path
    settings: dict[str, Any]
    methods: str


class Recording(NamedTuple):
    name: str  # its path from the study's folder, with forward slashes
    path: Path
    result: Result | None


class StudyFolder:
    """A folder that the user has opened. Nothing is written in it until they change or run something."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise UsageError(f"{path}: {'is a file; choose its folder' if path.exists() else 'no such folder'}")
        self.root = path.resolve()

    def inside(self, name: str | Path) -> Path:
        """Return the real path of a name in the folder. One that leads out of it, even by a link, is refused."""
        # The first test needs no disk, so a name such as \\server\share is never looked up.
        path = Path(os.path.normpath(self.root / name))
        if "\0" not in str(name) and path.is_relative_to(self.root):
            path = Path(os.path.realpath(path))
            if path.is_relative_to(self.root):
                return path
        raise UsageError(f"{name}: leads out of the study's folder, so the app does not show it")

    def in_own_words(self, message: str) -> str:
        """Return a message with its paths starting from the study's folder."""
        return as_text(message.replace(f"{self.root}{os.sep}", ""))

    def recordings(self) -> dict[str, Recording]:
        """Return the videos and photos that `mien analyze` would find here, by name."""
        files = list(islice(files_below(str(self.root)), _MOST_FILES + 1))
        if len(files) > _MOST_FILES:
            raise UsageError(f"{self.root}: holds over {_MOST_FILES:,} files; choose the folder of one study")
        results = self.results()
        by_path = {result.recording: result for result in results}
        # `mien analyze` knows a recording again after it has moved to another folder.
        by_name = {PurePath(one.recording).name: one for one in results if not os.path.lexists(one.recording)}
        found = {}
        for file in files:
            name = as_text(file.removeprefix(str(self.root)).lstrip(os.sep).replace(os.sep, "/"))
            if not name.startswith(f"{OUTPUTS}/") and is_media(path := Path(file)):
                found[name] = Recording(name, path, by_path.get(file) or by_name.get(path.name))
        return found

    def results(self) -> list[Result]:
        """Return the tables of results, also those of recordings that have since been removed."""
        records = [name for name in files_below(str(self.root / RESULTS)) if name.endswith(".csv.json")]
        tables = [Path(name.removesuffix(".json")) for name in records]
        found = [
            _result(table, version_of(name)) for table, name in zip(tables, records, strict=True) if table.exists()
        ]
        return list(filter(None, found))


def is_unchanged(recording: Recording) -> bool:
    """Return whether a recording is still the file that its table of results was made from."""
    entry, (size, modified) = recording.result.entry if recording.result else Entry(), version_of(recording.path)
    if size != entry.get("bytes"):
        return False
    # Copying a study gives its files new times.
    return modified == entry.get("modified") or _fingerprint(recording.path, modified) == entry.get("fingerprint")


def version_of(path: str | Path) -> tuple[int, int]:
    """Return a file's size and modification time, which change when it does. A missing file has zeros."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


# The page asks about the folder every second, so each file is read again only when it has changed.
@lru_cache(_MOST_FILES)
def _result(table: Path, version: tuple[int, int]) -> Result | None:
    record = read_record(table)
    if not record or "path_from_here" not in record or len(record["inputs"]) != 1:
        return None
    recording = os.path.normpath(table.parent / record["path_from_here"])
    settings = {**record.get("settings", {}), "model": record.get("model")}
    return Result(table, version, record["inputs"][0], recording, settings, record["methods"])


@lru_cache(_MOST_FILES)
def _fingerprint(path: Path, modified: int) -> str | None:
    return fingerprint(path)
