"""Where each input's table goes in an output folder, and whether an earlier run has already written it."""

from __future__ import annotations

import hashlib
import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from mien.batch.identity import KnownInputs
from mien.batch.inputs import Input
from mien.errors import UsageError
from mien.files import files_below, writing
from mien.outputs import LIVE, RESULTS, OutputFile, Record, move_into_place, read_record, reason_to_keep, record_path
from mien.tables.records import DECISIVE, RECORDED, Outcome, path_from, record_of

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
    force: bool = False  # also redo an input whose table was changed

    def plan(self, inputs: Sequence[Input]) -> tuple[list[Outcome], dict[Input, Path]]:
        """The outcomes of the inputs that are not to be analysed, and the table that each other one should get."""
        tables = self._earlier_tables(inputs)
        settled = [self._settled(source, tables[source]) if source in tables else None for source in inputs]
        # In one letter case, which is all that some file systems know.
        folders = {self.path / parent for source in inputs for parent in PurePath(source.place).parents}
        taken = {str(path).casefold() for path in folders}
        for source in inputs:
            if source not in tables:
                tables[source] = next(
                    path
                    for path in self._names(source)
                    if _is_vacant(path) and taken.isdisjoint(str(file).casefold() for file in (path, record_path(path)))
                )
                taken.add(str(tables[source]).casefold())
        to_do = {source: tables[source] for source, outcome in zip(inputs, settled, strict=True) if not outcome}
        return list(filter(None, settled)), to_do

    def publish(self, source: Input, planned: Path, finished: Path, outcome: Outcome) -> None:
        """Move a table to its planned name or, if another run has taken that since, to the next."""
        names: Iterator[Path] = itertools.chain([planned], self._names(source))
        with writing(planned):
            try:
                planned.parent.mkdir(parents=True, exist_ok=True)
            except (FileExistsError, NotADirectoryError):  # a file has the folder's name
                names = self._names(source._replace(place=""))
        for path in names:
            record = {**record_of(self.description, [outcome]), "path_from_here": path_from(path, source.path)}
            with writing(path):
                if _is_vacant(path):
                    with suppress(FileExistsError):
                        return move_into_place(finished, path, RESULTS, record, is_new=True)
                if self._owner(path, KnownInputs([source])) or _has_lost_its_record(path, source):
                    # An input that has become unreadable, as on a drive that was unplugged, keeps its table.
                    if outcome.problem and not outcome.frames and path.exists():
                        return None
                    with suppress(UsageError):  # changed during the run
                        return OutputFile(path, RESULTS, force=self.force).publish(finished, record)
        return None

    def _earlier_tables(self, inputs: Sequence[Input]) -> dict[Input, Path]:
        """The whole folder is searched, as a table's place depends on what else was named in its run."""
        known = KnownInputs(inputs)
        names = files_below(str(self.path)) if self.path.is_dir() else ()
        found = [Path(name.removesuffix(".json")) for name in names if name.endswith(f"{self.suffix}.json")]
        # A search passes over hidden names.
        found += [path for source in inputs if f"{os.sep}." in os.sep + source.place for path in self._usual(source)]
        tables: dict[Input, Path] = {}
        for path in found:
            if (source := self._owner(path, known)) and (source not in tables or path in self._usual(source)):
                tables[source] = path
        for source in inputs:
            for path in () if source in tables else self._usual(source):
                if _has_lost_its_record(path, source):
                    tables[source] = path
        return tables

    def _owner(self, table: Path, inputs: KnownInputs) -> Input | None:
        """The input that a table is of, wherever the study has been moved or copied to since."""
        record = read_record(table)
        if not record or len(record["inputs"]) != 1 or "output_bytes" not in record or record.get("kind") == LIVE:
            return None
        (known,) = record["inputs"]
        if "path" not in known or not self._could_have_placed(table, known["path"]):
            return None
        if source := inputs.at(known["path"]):
            return source
        copied = inputs.at(os.path.normpath(table.parent / record.get("path_from_here", "")))
        if copied and copied.bytes == known["bytes"]:
            return copied
        moved = inputs.moved_from(known)
        in_place = [source for source in moved if table in self._usual(source)]
        return next(iter(in_place or (moved if len(moved) == 1 and "fingerprint" in known else ())), None)

    def _could_have_placed(self, table: Path, path: str) -> bool:
        """Tables that the user put here under other names, or in a folder of their own, are not this folder's."""
        source, below = PurePath(path.replace(":", "")), table.relative_to(self.path).parent.parts
        is_mirrored = source.parent.parts[len(source.parent.parts) - len(below) :] == below
        return is_mirrored and (table.stem in (source.stem, source.name) or table.stem[:-8] == f"{source.stem[:50]}-")

    def _settled(self, source: Input, table: Path) -> Outcome | None:
        """The outcome of an input that is done, or whose table must not be replaced."""
        record = read_record(table)
        if record and table.is_file() and table.stat().st_size == record["output_bytes"]:
            (known,) = record["inputs"]
            is_current = (known["bytes"], known["modified"]) == (source.bytes, source.modified)
            is_current &= all(record.get(key) == self.description[key] for key in DECISIVE)
            # An unreadable input is quick to try again, and the cause may have been a permission.
            if is_current and (known["frames"] or not known["problem"]):
                return Outcome(**{name: known.get(name) for name in RECORDED}, skipped=True)
        if not self.force and (reason := reason_to_keep(table, RESULTS)):
            return Outcome(source.name, problem=f"{table}: {reason}, so it is kept; --force redoes it", kept=True)
        return None

    def _usual(self, source: Input) -> list[Path]:
        return list(itertools.islice(self._names(source), 3))

    def _names(self, source: Input) -> Iterator[Path]:
        """For "a/clip.mp4": "a/clip.csv", "a/clip.mp4.csv", and then names with a digest of the whole path."""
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
    """A second table beside such a one would count the input twice."""
    try:
        with table.open("rb") as file:
            header, first = file.readline(_LONGEST_LINE), file.readline(_LONGEST_LINE)
    except OSError:
        return False
    is_its_table = header.startswith(_OUR_HEADER) and first.startswith(b'"%b",' % source.name.encode())
    return is_its_table and not record_path(table).exists()
