"""Where each input's table goes in an output folder, and whether an earlier run has already written it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from mien.batch.inputs import Input
from mien.batch.job import Outcome
from mien.tables.records import DECISIVE, RECORDED, is_record_free, path_from, read_record

_OUR_HEADER = b"source,frame,time,face,status,"
# File systems allow 255 bytes, and the suffixes need some.
_LONGEST_NAME = 230
_LONGEST_LINE = 2**16


class Placed(NamedTuple):
    source: Input
    output: Path
    done: Outcome | None  # from an earlier run with the same input and settings


def place_tables(inputs: Sequence[Input], folder: Path, suffix: str, description: Mapping[str, Any]) -> list[Placed]:
    """An input keeps the table that it has. A new one takes its first name that overwrites nothing."""
    placed: dict[int, Placed] = {}
    taken: set[str] = set()  # in one letter case, which is all that some file systems know
    for number, source in enumerate(inputs):
        for output in _names(source, folder, suffix):
            record = read_record(output)
            if record and _is_about(record, source, output) and str(output).casefold() not in taken:
                placed[number] = Placed(source, output, _finished(record, source, output, description))
                taken.add(str(output).casefold())
                break
    for number, source in enumerate(inputs):
        if number not in placed:
            *plain, unique = _names(source, folder, suffix)
            output = next(
                (path for path in plain if str(path).casefold() not in taken and _is_free(path, source)), unique
            )
            placed[number] = Placed(source, output, None)
            taken.add(str(output).casefold())
    return [placed[number] for number in range(len(inputs))]


def _names(source: Input, folder: Path, suffix: str) -> Iterator[Path]:
    """For "a/clip.mp4": "a/clip.csv", "a/clip.mp4.csv", and a name that no other input can have."""
    place = PurePath(source.place or PurePath(source.path).name)
    parent = folder / place.parent
    if len(os.fsencode(place.name)) <= _LONGEST_NAME:
        yield parent / f"{place.stem}{suffix}"
        yield parent / f"{place.name}{suffix}"
    yield parent / f"{place.stem[:50]}-{hashlib.sha256(os.fsencode(source.path)).hexdigest()[:8]}{suffix}"


def _is_about(record: Mapping[str, Any], source: Input, output: Path) -> bool:
    """Whether a record is of this input, wherever the study has been moved or copied to since."""
    if len(record["inputs"]) != 1 or "output_bytes" not in record:
        return False
    (known,) = record["inputs"]
    if known["path"] == source.path:
        return True
    if known["bytes"] != source.bytes or PurePath(known["path"]).name != PurePath(source.path).name:
        return False
    if record.get("path_from_here") == path_from(output, source.path):
        return True
    return known["modified"] == source.modified and not Path(known["path"]).exists()


def _finished(record: Mapping[str, Any], source: Input, output: Path, description: Mapping[str, Any]) -> Outcome | None:
    (known,) = record["inputs"]
    if any(record.get(key) != description[key] for key in DECISIVE):
        return None
    if (known["bytes"], known["modified"]) != (source.bytes, source.modified):
        return None
    # An unreadable input is quick to try again, and the cause may have been a permission.
    if (
        (known["problem"] and not known["frames"])
        or not output.is_file()
        or output.stat().st_size != record["output_bytes"]
    ):
        return None
    return Outcome(**{name: known[name] for name in RECORDED}, skipped=True)


def _is_free(output: Path, source: Input) -> bool:
    if read_record(output) is not None:  # another input's
        return not output.exists()
    if not is_record_free(output):
        return False
    try:
        with output.open("rb") as file:
            # This input's own table, whose record was deleted.
            header, first = file.readline(_LONGEST_LINE), file.readline(_LONGEST_LINE)
            return header.startswith(_OUR_HEADER) and first.startswith(b'"%b",' % os.fsencode(source.name))
    except OSError:
        return not output.exists()
