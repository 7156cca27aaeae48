"""Where each input's table goes in an output folder, and whether an earlier run has already written it."""

from __future__ import annotations

import hashlib
import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

from mien.batch.identity import KnownInputs, holds_another_recording, reason_to_keep_span
from mien.batch.inputs import Input
from mien.errors import UsageError
from mien.files import files_below, writing
from mien.identity import count_shared_parts, has_recorded_contents
from mien.outputs import LIVE, RESULTS, OutputFile, move_into_place, read_record, reason_to_keep, record_path
from mien.record import Record
from mien.tables.records import Outcome, decisive, path_from, record_of

_OUR_HEADER = b"source,frame,time,face,status,"
# File systems allow 255 bytes, and the suffixes need some.
_LONGEST_NAME = 230
_LONGEST_LINE = 2**16


@dataclass(frozen=True)
class OutputFolder:
    """A table for each input, in a mirror of their folders. Other runs may be filling it at the same time."""

    path: Path
    suffix: str
    description: Record
    force: bool = False  # also replace a table that was edited, or that holds rows which this run will not make

    def plan(self, inputs: Sequence[Input]) -> tuple[list[Outcome], dict[Input, Path]]:
        """Return the outcomes of the inputs that will not be analysed, and the path of each other input's table."""
        tables = self._earlier_tables(inputs)
        settled = [self._outcome_without_analysis(one, tables[one]) if one in tables else None for one in inputs]
        # Names are compared in one letter case, since some file systems ignore case.
        folders = {self.path / parent for source in inputs for parent in PurePath(source.place).parents}
        taken = {str(path).casefold() for path in folders}
        for source in inputs:
            if source not in tables:
                tables[source] = next(
                    path
                    for path in self._all_names(source)
                    if _is_vacant(path) and taken.isdisjoint(str(file).casefold() for file in (path, record_path(path)))
                )
                taken.add(str(tables[source]).casefold())
        to_do = {source: tables[source] for source, outcome in zip(inputs, settled, strict=True) if not outcome}
        return list(filter(None, settled)), to_do

    def publish(self, source: Input, planned: Path, finished: Path, outcome: Outcome) -> None:
        """Move a table to its planned name or, if another run has taken that since, to the next."""
        names: Iterator[Path] = itertools.chain([planned], self._all_names(source))
        with writing(planned):
            try:
                planned.parent.mkdir(parents=True, exist_ok=True)
            except (FileExistsError, NotADirectoryError):  # a file has the folder's name
                names = self._all_names(source._replace(place=""))
        for path in names:
            record = record_of(self.description, [outcome])
            record["path_from_here"] = path_from(path, source.path)
            with writing(path):
                if _is_vacant(path):
                    with suppress(FileExistsError):
                        return move_into_place(finished, path, RESULTS, record, is_new=True)
                if self._owner(path, KnownInputs([source])) or _has_lost_its_record(path, source):
                    # An input that has become unreadable, as on a drive that was unplugged, keeps its table.
                    if outcome.problem and not outcome.frames and path.exists():
                        return None
                    with suppress(UsageError):  # the user or another run has changed it during this run
                        table = OutputFile(path, RESULTS, force=self.force, objection=partial(self._objection, source))
                        return table.publish(finished, record)
        return None

    def _earlier_tables(self, inputs: Sequence[Input]) -> dict[Input, Path]:
        """Find the table that each input already has.

        The whole folder is searched, since a table's place depends on what else was named in its run.
        """
        known = KnownInputs(inputs)
        names = files_below(str(self.path)) if self.path.is_dir() else ()
        found = [Path(name.removesuffix(".json")) for name in names if name.endswith(f"{self.suffix}.json")]
        # A search passes over hidden names.
        hidden = [source for source in inputs if f"{os.sep}." in os.sep + source.place]
        found += [path for source in hidden for path in self._usual_names(source)]
        tables: dict[Input, Path] = {}
        for path in found:
            if (source := self._owner(path, known)) and (source not in tables or path in self._usual_names(source)):
                tables[source] = path
        for source in inputs:
            for path in () if source in tables else self._usual_names(source):
                if _has_lost_its_record(path, source):
                    tables[source] = path
        return tables

    def _owner(self, table: Path, inputs: KnownInputs) -> Input | None:
        """Return the input that a table belongs to, even if the study has been moved or copied since."""
        record = read_record(table)
        if not record or len(record["inputs"]) != 1 or "output_bytes" not in record or record.get("kind") == LIVE:
            return None
        (entry,) = record["inputs"]
        if "path" not in entry or not self._could_have_placed(table, entry["path"]):
            return None
        at_its_path = inputs.at(entry["path"])
        if at_its_path and not holds_another_recording(entry, at_its_path):
            return at_its_path
        copied = inputs.at(os.path.normpath(table.parent / record.get("path_from_here", "")))
        if copied and has_recorded_contents(copied.path, entry):
            return copied
        moved = inputs.moved_from(entry)
        in_place = [source for source in moved if table in self._usual_names(source)]
        # Failing all those, a file that has taken the input's place owns the table, and will be told that it is kept.
        owners = in_place or (moved if len(moved) == 1 and "fingerprint" in entry else ())
        return next(iter(owners), at_its_path or copied)

    def _could_have_placed(self, table: Path, path: str) -> bool:
        """Return whether a run into this folder could have given the input at `path` this table.

        It could not if the user chose the table's name, or put it in a subfolder of their own.
        """
        source = PurePath(path.replace(":", ""))
        # Where letter case is ignored, the folder "p01" may be mirrored in a "P01" that was already there.
        folders = [folder.casefold() for folder in table.relative_to(self.path).parent.parts]
        is_mirrored = count_shared_parts([name.casefold() for name in source.parent.parts], folders) == len(folders)
        return is_mirrored and (table.stem in (source.stem, source.name) or table.stem[:-8] == f"{source.stem[:50]}-")

    def _outcome_without_analysis(self, source: Input, table: Path) -> Outcome | None:
        """Return the outcome of an input that is done or whose table must be kept, or None if it must be analysed."""
        record = read_record(table)
        if record and table.is_file() and table.stat().st_size == record["output_bytes"]:
            (entry,) = record["inputs"]
            is_current = (entry["bytes"], entry["modified"]) == (source.bytes, source.modified)
            is_current &= decisive(record) == decisive(self.description)
            # Files from an archive or a camera with no clock can share their size and time.
            is_current = is_current and has_recorded_contents(source.path, entry)
            # An unreadable input is quick to try again, and the cause may have been a permission.
            if is_current and (entry["frames"] or not entry["problem"]):
                return Outcome.done_before(entry)
        if not self.force and (reason := reason_to_keep(table, RESULTS, partial(self._objection, source))):
            problem = f"{table}: {reason}, so it is kept; --force redoes it, and another output folder keeps both"
            return Outcome(source.name, problem=problem, kept=True)
        return None

    def _objection(self, source: Input, record: Record) -> str | None:
        """Say which rows of an input's earlier table this run would not make again, or return None."""
        # An input that cannot be found is reported as unreadable, which replaces no table.
        if source.bytes and any(holds_another_recording(entry, source) for entry in record["inputs"]):
            return f"holds another recording than the one now at {source.name}"
        return reason_to_keep_span(record, self.description)

    def _usual_names(self, source: Input) -> list[Path]:
        return list(itertools.islice(self._all_names(source), 3))

    def _all_names(self, source: Input) -> Iterator[Path]:
        """Yield the paths that an input's table may have, best first and without end.

        For "a/clip.mp4" they are "a/clip.csv", "a/clip.mp4.csv", and then names with a digest of the whole path.
        """
        place = PurePath(source.place or PurePath(source.path).name)
        parent = self.path / place.parent
        if len(os.fsencode(place.name)) <= _LONGEST_NAME:
            yield parent / f"{place.stem}{self.suffix}"
            yield parent / f"{place.name}{self.suffix}"
        for again in itertools.count():
            digest = hashlib.sha256(os.fsencode(source.path) + bytes(again)).hexdigest()
            yield parent / f"{place.stem[:50]}-{digest[:8]}{self.suffix}"


def _is_vacant(table: Path) -> bool:
    # A record with no table may be another run's, in the moment before its table arrives.
    return not os.path.lexists(table) and not os.path.lexists(record_path(table))


def _has_lost_its_record(table: Path, source: Input) -> bool:
    """Return whether this is the input's table without its record. A second table would count the input twice."""
    try:
        with table.open("rb") as file:
            header, first = file.readline(_LONGEST_LINE), file.readline(_LONGEST_LINE)
    except OSError:
        return False
    is_its_table = header.startswith(_OUR_HEADER) and first.startswith(b'"%b",' % source.name.encode())
    return is_its_table and not record_path(table).exists()
