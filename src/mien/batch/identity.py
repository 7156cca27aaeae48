"""Whether two paths, or a path and an earlier run's record, mean the same input."""

from __future__ import annotations

import hashlib
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mien.batch.inputs import Input

_FINGERPRINT_BYTES = 2**16


class KnownInputs:
    """Inputs, to be found again under any spelling of their paths.

    A link and its target are one input. Two links to one target are two, as are hard links: data sets store equal
    files once, and each name must still get its rows.
    """

    def __init__(self, inputs: Iterable[Input] = ()) -> None:
        self._by_entry: dict[tuple[str, int], Input] = {}
        self._by_target: dict[tuple[str, int], Input] = {}
        self._by_name_and_size: dict[tuple[str, int], list[Input]] = defaultdict(list)
        for source in inputs:
            self.add(source)

    def add(self, source: Input) -> bool:
        """Whether it was new."""
        entry, target = _entry_and_target(source.path)
        if self._find(entry, target):
            return False
        self._by_entry[entry] = source
        self._by_target.setdefault(target, source)
        self._by_name_and_size[PurePath(source.path).name, source.bytes].append(source)
        return True

    def at(self, path: str) -> Input | None:
        return self._find(*_entry_and_target(path))

    def moved_from(self, known: Mapping[str, Any]) -> list[Input]:
        """The inputs that may be the one in a record, if that is no longer where it was."""
        if Path(known["path"]).exists():
            return []
        alike = self._by_name_and_size.get((PurePath(known["path"]).name, known["bytes"]), [])
        # Sizes and times are often equal: recordings of a fixed length, unpacked from one archive. 0.1.0 had no more.
        if "fingerprint" not in known:
            return [source for source in alike if source.modified == known["modified"]]
        return [source for source in alike if fingerprint(source) == known["fingerprint"]]

    def are_those_of(self, record: Mapping[str, Any]) -> bool:
        """Whether a record is of exactly these inputs."""
        matches = [
            [source] if (source := self.at(known["path"])) else self.moved_from(known) for known in record["inputs"]
        ]
        matched = {source.path for sources in matches for source in sources}
        return all(matches) and len(matches) == len(matched) == len(self._by_entry)

    def _find(self, entry: tuple[str, int], target: tuple[str, int]) -> Input | None:
        return self._by_entry.get(entry) or self._by_entry.get(target) or self._by_target.get(entry)


def fingerprint(source: Input) -> str | None:
    """A digest of a file's two ends: enough to tell recordings apart, without reading gigabytes."""
    if not source.bytes:  # a named pipe can be read only once
        return None
    try:
        with Path(source.path).open("rb") as file:
            start = file.read(_FINGERPRINT_BYTES)
            file.seek(max(source.bytes - _FINGERPRINT_BYTES, len(start)))
            return hashlib.sha256(start + file.read(_FINGERPRINT_BYTES)).hexdigest()[:16]
    except OSError:
        return None


def _entry_and_target(path: str) -> tuple[tuple[str, int], tuple[str, int]]:
    entry = _entry(path)
    return entry, _entry(os.path.realpath(path)) if os.path.islink(path) else entry  # noqa: PTH114


def _entry(path: str) -> tuple[str, int]:
    folder, name = os.path.split(path)
    real = f"{os.path.realpath(folder)}{os.sep}{name}"
    try:
        number = os.lstat(real).st_ino
    except (OSError, ValueError):
        number = 0
    # Some file systems ignore letter case, and how accents are composed. On the others, the numbers differ.
    return unicodedata.normalize("NFC", real).casefold() if number else real, number
