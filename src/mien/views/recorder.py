"""Keeping a live view's rows, which cannot be made again, through whatever ends it."""

import math
import os
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from mien.errors import InputError, OutputError, UsageError
from mien.files import AnyPath, writing
from mien.outputs import LIVE, OutputFile, Record, record_path, spare_name
from mien.pipeline.analyzer import Analyzer
from mien.results.faces import FrameResult
from mien.tables.building import TableBuilder
from mien.tables.records import Job, Outcome, describe, record_of
from mien.tables.writing import TABLE_SUFFIXES, TableWriter, write_table
from mien.wording import counted, say

_SAVE_EVERY_SECONDS = 1.0
# Held back on the disk until the end, so that the record still fits when the disk is full.
_RESERVED_BYTES = 2**15


def live_output(path: AnyPath, inputs: list[AnyPath], *, force: bool) -> OutputFile:
    if Path(path).suffix.lower() not in TABLE_SUFFIXES:
        raise UsageError(f"{path}: a table's name must end in .csv or .parquet")
    return OutputFile(path, LIVE, inputs=inputs, force=force, recorded=True)


class Recorder:
    """Use it in a `with` block. Rows go to a CSV every second, as a Parquet file is unreadable until it is closed.

    The writing is done in a thread, where no Ctrl-C can land between a write and its count.
    """

    def __init__(self, output: OutputFile, analyzer: Analyzer, outcome: Outcome, *, force: bool) -> None:
        self._output, self._force = output, force
        self._description = describe(Job(analyzer.settings))
        self._description["methods"] += " They were analysed live; frames that came too fast were passed over."
        self._csv = output
        if output.path.suffix.lower() != ".csv":
            self._csv = OutputFile(spare_name(output.path.with_suffix(".csv"), "unfinished"), LIVE, recorded=True)
        self.path = self._csv.path  # where the rows are
        self.saved = self._seen = outcome  # what is on the disk, and what is with the rows that are held
        self._saved_bytes, self._saved_at = 0, -math.inf
        self._held = TableBuilder(analyzer.schema)
        self._writer: TableWriter | None = None
        self._files = ExitStack()
        self._thread = ThreadPoolExecutor(1)
        self._last: Future[None] = self._thread.submit(lambda: None)

    def __enter__(self) -> "Recorder":
        return self

    def add(self, result: FrameResult) -> None:
        """Raises an `OutputError` if earlier rows could not be written."""
        self._last.result()
        self._last = self._thread.submit(self._add, result)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._thread:
            self._thread.submit(self._finish, error).result()

    def _add(self, result: FrameResult) -> None:
        seen, faces = self._seen, result.faces
        self._held.add(result)
        self._seen = replace(
            seen,
            width=result.picture.width,
            height=result.picture.height,
            duration=result.time,
            frames=seen.frames + 1,
            frames_with_a_face=seen.frames_with_a_face + bool(len(faces)),
        )
        if time.monotonic() - self._saved_at >= _SAVE_EVERY_SECONDS:
            self._save()

    def _save(self) -> None:
        with writing(self._csv.path):
            self._writer = self._writer or self._open()
            self._writer.write(self._held.take())
            self._saved_at = time.monotonic()
            self.saved, self._saved_bytes = self._seen, self._csv.path.stat().st_size

    def _open(self) -> TableWriter:
        path = self._csv.path
        path.parent.mkdir(parents=True, exist_ok=True)
        reserve = self._files.enter_context(tempfile.TemporaryFile(dir=path.parent, buffering=0))  # noqa: SIM115
        reserve.write(os.urandom(_RESERVED_BYTES))
        if path.exists() and (self._force or not path.stat().st_size):
            path.unlink()
        file = self._files.enter_context(path.open("xb"))
        self._csv.save_record(self._record(f"{path}: was not closed, and may lack its last second"))
        return TableWriter(file)

    def _finish(self, error: BaseException | None) -> None:
        failure = self._last.exception()
        try:
            if self._held and not failure:
                self._save()
        except OutputError as refusal:
            failure = refusal
        with suppress(OSError):  # closing tries a failed write again
            self._files.close()
        path, problem = self._csv.path, failure or (error if isinstance(error, InputError) else None)
        try:
            if self._writer:
                with writing(path):
                    os.truncate(path, self._saved_bytes)  # a failed write leaves part of a row
                self._csv.save_record(record := self._record(str(problem) if problem else None))
                if self._csv is not self._output and not failure:
                    self.path = self._as_parquet(record)
        finally:
            say(f"{self.path}: {counted(self.saved.frames, 'frame')} recorded")
        if failure:
            raise failure

    def _as_parquet(self, record: Record) -> Path:
        from mien.tables.reading import read_table

        with self._output.written(record) as partial:
            write_table(read_table(self._csv.path), partial)
        for path in (self._csv.path, record_path(self._csv.path)):
            path.unlink()
        return self._output.path

    def _record(self, problem: str | None) -> Record:
        return record_of(self._description, [replace(self.saved, problem=problem)])
