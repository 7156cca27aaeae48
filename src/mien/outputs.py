"""The one rule for every output: without `force`, mien replaces only its own unchanged output of the same kind.

What mien wrote is known by its SHA-256. That stands in the output's record, `NAME.json`, or for outputs that have none,
such as pictures and models, in one hidden list for each folder. If either is lost, the file counts as the user's.
"""

from __future__ import annotations

import itertools
import json
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from mien.errors import OutputError, UsageError
from mien.files import AnyPath, copy_permissions, digest_of, flush_to_disk, partial_beside, refuse_overwriting, writing
from mien.record import Record

Objection = Callable[[Record], str | None]

# A kind is any noun that says what a command writes. These are the ones that the rule itself must know.
RESULTS, LIVE, EVENTS, SUMMARY, ELAN = "results table", "live recording", "events table", "summary", "ELAN file"
LIST_NAME = ".mien-outputs"
# Some file systems keep times to two seconds.
_CLOCK_SLACK_SECONDS = 2


class OutputFile:
    """A file that a command is going to write.

    Make it before the work begins, since it raises a `UsageError` if what is at the path must be kept.

    `inputs` are the files that the command reads, which even `force` does not replace. `recorded` says that it will
    have a record, and `suffixes` what its name may end in. `objection` is given the record of an earlier output, and
    may return a further reason to keep that output.
    """

    def __init__(
        self,
        path: AnyPath,
        kind: str,
        *,
        inputs: Iterable[AnyPath] = (),
        suffixes: Sequence[str] = (),
        force: bool = False,
        recorded: bool = False,
        objection: Objection | None = None,
    ) -> None:
        if not os.fspath(path):
            raise UsageError("the output's name is empty")
        self.path, self.kind = Path(path), kind
        if suffixes and self.path.suffix.lower() not in suffixes:
            raise UsageError(f"{path}: the name of this {kind} must end in {' or '.join(suffixes)}")
        self._force, self._recorded, self._objection = force, recorded, objection
        inputs = list(inputs)
        with writing(self.path):
            for file in (self.path, record_path(self.path))[: 1 + recorded]:
                refuse_overwriting(file, inputs)
            _check_folder(self.path)
            self._check()

    @contextmanager
    def written(self, record: Record | None = None) -> Iterator[Path]:
        """Yield a hidden path to write to, which is moved into place if the block succeeds.

        `record` is read only at the end, so the block may still fill it in.
        """
        with writing(self.path), partial_beside(self.path) as partial:
            yield partial
            self.publish(partial, record)

    def publish(self, finished: Path, record: Record | None = None) -> None:
        """Move a finished file into place. If that is no longer allowed, keep it under another name and raise."""
        with writing(self.path):
            flush_to_disk(finished)
            try:
                self._check()
                if self._force and self.path.is_file() and _is_read_only(self.path) and not self.path.is_symlink():
                    self.path.chmod(self.path.stat().st_mode | stat.S_IWUSR)  # or Windows would not remove it
                move_into_place(finished, self.path, self.kind, record)
            except (UsageError, PermissionError) as error:
                spare = spare_name(self.path, "new")
                copy_permissions(self.path, finished)
                move_into_place(finished, spare, self.kind, record)
                in_use = f"{self.path}: cannot be replaced, perhaps because another program has it open"
                cause = str(error).rpartition("; ")[0] if isinstance(error, UsageError) else in_use
                raise OutputError(f"{cause}; the new {self.kind} is in {spare}") from error

    def save_record(self, record: Record) -> None:
        """Write the record of a file that is written in place, as a live recording is. Call it again as that grows."""
        with writing(self.path), partial_beside(self.path) as partial:
            partial.write_bytes(_as_json(record, self.kind, self.path))
            copy_permissions(record_path(self.path), partial)
            partial.replace(record_path(self.path))

    def _check(self) -> None:
        path = self.path
        if path.exists() and not path.is_file():
            raise UsageError(f"{path}: is {'a folder' if path.is_dir() else 'no ordinary file'}; name a file")
        if self._recorded and not is_record_free(path):
            raise UsageError(f"{record_path(path)}: is not mien's, and would be overwritten; name another output")
        if not self._force and (reason := reason_to_keep(path, self.kind, self._objection)):
            raise UsageError(f"{path}: {reason}; name another output, or replace it with --force")


def reason_to_keep(path: Path, kind: str, objection: Objection | None = None) -> str | None:
    """Say why the file at `path` must not be replaced by an output of this kind, or return None if it may be."""
    if not path.exists():
        return None
    if _is_read_only(path):
        return "is read-only"
    if not path.stat().st_size:  # an empty file holds nothing to lose
        return None
    earlier_kind, is_unchanged = _origin(path)
    if earlier_kind is None:
        return "exists, and mien has no note of having written it"
    if earlier_kind == LIVE:
        return "exists, and is a live recording, which cannot be made again"
    if earlier_kind != kind:
        return f"is mien's {earlier_kind}, and would become its {kind}"
    if not is_unchanged:
        return "was changed since mien wrote it"
    return objection(read_record(path) or {"inputs": []}) if objection else None


def move_into_place(finished: Path, path: Path, kind: str, record: Record | None, *, is_new: bool = False) -> None:
    """Move a flushed file to `path` and write its record, without checking what is there.

    The steps are ordered so that no output ever lies beside the record of another. Both keep their permissions.
    With `is_new`, the record is made exclusively: of runs that want one name, all but one get a `FileExistsError`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    copy_permissions(path, finished)
    if record is None:
        # Runs may share the folder, so lines are only ever added. One that is lost costs no more than a `--force`.
        with suppress(OSError), (path.parent / LIST_NAME).open("a", encoding="ascii") as listed:
            listed.write(json.dumps([path.name, kind, digest_of(finished)]) + "\n")
    else:
        with partial_beside(finished) as partial:
            partial.write_bytes(_as_json(record, kind, finished))
            if is_new:
                record_path(path).touch(exist_ok=False)
            else:
                copy_permissions(record_path(path), partial)
            path.unlink(missing_ok=True)
            partial.replace(record_path(path))
    finished.replace(path)


def spare_name(path: Path, word: str) -> Path:
    """Return the first of "out.WORD.csv", "out.WORD-2.csv" and so on that overwrites nothing."""
    names = (path.with_suffix(f".{word}{f'-{n}' * (n > 1)}{path.suffix}") for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name) and is_record_free(name))


def record_path(output: Path) -> Path:
    """Return where an output's record goes: "out.csv.json" for "out.csv"."""
    # The whole name is kept: "P01.json" is often the user's own, beside "P01.mp4".
    return output.with_name(f"{output.name}.json")


def read_record(output: Path) -> Record | None:
    """Return the record of an output, or None if mien wrote none."""
    try:
        record = json.loads(record_path(output).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    is_ours = isinstance(record, dict) and {"mien", "methods", "inputs"} <= record.keys()
    return cast(Record, record) if is_ours else None


def is_record_free(output: Path) -> bool:
    """Return whether a record can be written for this output without overwriting somebody's own file."""
    path = record_path(output)
    return not path.exists() or read_record(output) is not None or (path.is_file() and not path.stat().st_size)


def _origin(path: Path) -> tuple[str | None, bool]:
    """Return the kind of output that mien wrote here, or None, and whether the file is unchanged since."""
    record, digest = read_record(path) or {}, digest_of(path)
    notes = [(kind, known == digest) for name, kind, known in _listed(path.parent) if name == path.name]
    if "kind" in record:
        notes.append((record["kind"], record.get("output_sha256") == digest))
    elif path.suffix.lower() == ".eaf":
        # 0.1.0 listed the ELAN files of all a run's videos in one record.
        lists = [(read_record(file.with_suffix("")) or {}).get("written", {}) for file in path.parent.glob("*.json")]
        notes += [(ELAN, written[path.name] == digest) for written in lists if path.name in written]
    elif record:
        notes.append(_origin_in_first_release(path, record))
    return max(reversed(notes), key=lambda note: note[1], default=(None, False))


def _origin_in_first_release(table: Path, record: Record) -> tuple[str, bool]:
    """Return `_origin` for a table of release 0.1.0, which recorded no kind or digest, but wrote the record last."""
    status = table.stat()
    is_unchanged = status.st_mtime <= record_path(table).stat().st_mtime + _CLOCK_SLACK_SECONDS
    if "output_bytes" in record:
        return RESULTS, is_unchanged and status.st_size == record["output_bytes"]
    if "analyses" in record:
        return SUMMARY if b"time_seen" in table.read_bytes() else EVENTS, is_unchanged
    return LIVE, is_unchanged


def _listed(folder: Path) -> Iterator[tuple[str, str, str]]:
    """Yield the name, kind and digest of each output in a folder's hidden list."""
    with suppress(OSError):
        for line in (folder / LIST_NAME).read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # cut short by a full disk
                name, kind, digest = json.loads(line)
                yield name, kind, digest


def _as_json(record: Record, kind: str, file: Path) -> bytes:
    """Return the record of a file as JSON, with a line for each key, and for each item of a list.

    The `json` module's own `indent` is slow enough to show in a folder of photos.
    """

    def lines(value: Any) -> str:
        return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]" if isinstance(value, list) else json.dumps(value)

    whole = {**record, "kind": kind, "output_bytes": file.stat().st_size, "output_sha256": digest_of(file)}
    return (
        "{\n" + ",\n".join(f" {json.dumps(key)}: {lines(value)}" for key, value in whole.items()) + "\n}\n"
    ).encode()


def _is_read_only(path: Path) -> bool:
    # The superuser has access to everything, but the owner's wish still counts.
    return not (os.access(path, os.W_OK) and path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))


def _check_folder(path: Path) -> None:
    folder = next((parent for parent in path.absolute().parents if parent.exists()), path)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise OutputError(f"{path}: cannot be written: {folder} is {'read-only' if folder.is_dir() else 'no folder'}")
