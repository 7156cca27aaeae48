"""Comparing a run's inputs with what earlier runs recorded, and with what they were when this run began."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath

from mien.batch.inputs import Input
from mien.identity import FileIndex, fingerprint, has_recorded_contents
from mien.record import Entry, Record


class KnownInputs:
    """The inputs of a run, to be looked up by a path or by an entry of an earlier record."""

    def __init__(self, inputs: Iterable[Input]) -> None:
        self._by_file: FileIndex[Input] = FileIndex()
        self._by_name_and_size: dict[tuple[str, int], list[Input]] = defaultdict(list)
        for source in inputs:
            if self._by_file.add(source.path, source):
                self._by_name_and_size[PurePath(source.path).name, source.bytes].append(source)

    def at(self, path: str) -> Input | None:
        """Return the input that is at this path, however the path is spelt."""
        return self._by_file.get(path)

    def moved_from(self, entry: Entry) -> list[Input]:
        """Return the inputs that may be the entry's file, if that is no longer where it was."""
        alike = self._by_name_and_size.get((PurePath(entry["path"]).name, entry["bytes"]), [])
        if not alike or has_recorded_contents(entry["path"], entry):
            return []
        if "fingerprint" not in entry:  # release 0.1.0 recorded only sizes and times
            return [source for source in alike if source.modified == entry["modified"]]
        return [source for source in alike if has_recorded_contents(source.path, entry)]

    def reason_to_keep(self, record: Record, description: Record) -> str | None:
        """Say why an earlier table of several inputs must not be replaced by this run's, or return None if it may.

        `record` is the earlier table's, and `description` is this run's part of a record.
        """
        if not self.are_those_of(record):
            return "holds the results of other inputs"
        return reason_to_keep_span(record, description)

    def are_those_of(self, record: Record) -> bool:
        """Return whether a record is of exactly these inputs."""
        matches = [self._matches(entry) for entry in record["inputs"]]
        matched = {source.path for sources in matches for source in sources}
        return all(matches) and len(matches) == len(matched) == len(self._by_file)

    def _matches(self, entry: Entry) -> list[Input]:
        source = self.at(entry["path"])
        return [source] if source and not holds_another_recording(entry, source) else self.moved_from(entry)


def holds_another_recording(entry: Entry, source: Input) -> bool:
    """Return whether an entry's rows came from other contents than the input has now, and so cannot be made again."""
    return bool(entry.get("frames")) and not has_recorded_contents(source.path, entry, may_have_grown=True)


def reason_to_keep_span(record: Record, description: Record) -> str | None:
    """Say so if an earlier table has rows outside the `start` and `end` of this run, or else return None."""
    last_times = [time for entry in record["inputs"] if (time := entry.get("duration")) is not None]
    if not last_times:  # photos have no time
        return None
    earlier, settings = record.get("settings", {}), description["settings"]
    first, last = max(earlier.get("start") or 0, 0), max(last_times)
    start, end = settings.get("start") or 0, math.inf if settings.get("end") is None else settings["end"]
    if start <= first and last < end:
        return None
    return f"holds {first:g} to {last:g} s, and this run would leave out some of that"


def change_during_run(source: Input, first_fingerprint: str | None) -> str | None:
    """Return the problem to report if a video that has just been read is not the file that the run began with.

    A long video is opened once for each minute, so its rows may then come from two recordings.
    """
    if not (source.is_video and source.bytes):
        return None
    try:
        status = Path(source.path).stat()
    except OSError:  # it was removed, and any reading that failed has said so
        return None
    before = source.bytes, source.modified, first_fingerprint
    if (status.st_size, status.st_mtime_ns, fingerprint(source.path)) == before:
        return None
    return f"{source.name}: was changed or replaced during the run, so its rows may be of two videos; analyse it again"
