"""Keeping a live view's rows, which cannot be made again, through whatever ends it."""

import os
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import replace

from mien.errors import InputError, OutputError
from mien.files import writing
from mien.outputs import LIVE, OutputFile, Record, record_path, spare_name
from mien.pipeline.analyzer import Analyzer
from mien.results.faces import FrameResult
from mien.tables.building import TableBuilder
from mien.tables.records import Job, Outcome, describe, record_of
from mien.tables.writing import TableWriter, write_table
from mien.wording import counted, say

# Held back on the disk until the end, so that the record still fits when the disk is full.
_RESERVED_BYTES = 2**15


class Recorder:
    """Use it in a `with` block. Each frame goes to a CSV at once, as a Parquet file is unreadable until closed."""

    def __init__(self, output: OutputFile, analyzer: Analyzer, outcome: Outcome, *, force: bool) -> None:
        self._output, self._csv, self._force = output, output, force
        if output.path.suffix.lower() != ".csv":
            self._csv = OutputFile(spare_name(output.path.with_suffix(".csv"), "unfinished"), LIVE, recorded=True)
        self._description = describe(Job(analyzer.settings))
        self._description["methods"] += " They were analysed live; frames that came too fast were passed over."
        self.path = self._csv.path  # where the rows are
        self.saved, self._saved_bytes = outcome, 0
        self._rows = TableBuilder(analyzer.schema, keep_hidden=analyzer.settings.keep_hidden)
        self._files = ExitStack()
        self._writer: TableWriter | None = None

    def __enter__(self) -> "Recorder":
        return self

    def add(self, result: FrameResult) -> None:
        self._rows.add(result)
        seen = replace(self.saved, width=result.picture.width, height=result.picture.height, duration=result.time)
        seen.frames += 1
        seen.frames_with_a_face += bool(len(result.faces))
        with writing(self.path):
            self._writer = self._writer or self._open()
            self._writer.write(self._rows.take())
            self.saved, self._saved_bytes = seen, self.path.stat().st_size

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with suppress(OSError):  # closing tries a failed write again
            self._files.close()
        try:
            if self._writer:
                with writing(self.path):
                    os.truncate(self.path, self._saved_bytes)  # a full disk, or Ctrl-C, may leave an uncounted row
                record = self._record(str(error) if isinstance(error, InputError | OutputError) else None)
                self._csv.save_record(record)
                if self._csv is not self._output and self.saved.frames and not isinstance(error, OutputError):
                    self._convert_to_parquet(record)
        finally:
            say(f"{self.path}: {counted(self.saved.frames, 'frame')} recorded")

    def _open(self) -> TableWriter:
        path = self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        reserve = self._files.enter_context(tempfile.TemporaryFile(dir=path.parent, buffering=0))  # noqa: SIM115
        reserve.write(os.urandom(_RESERVED_BYTES))
        if path.exists() and (self._force or not path.stat().st_size):
            path.unlink()
        file = self._files.enter_context(path.open("xb"))
        self._csv.save_record(self._record(f"{path}: was not closed, and may lack its last frame"))
        return TableWriter(file)

    def _convert_to_parquet(self, record: Record) -> None:
        from mien.tables.reading import read_table

        with self._output.written(record) as partial:
            write_table(read_table(self.path), partial)
        for path in self.path, record_path(self.path):
            path.unlink()
        self.path = self._output.path

    def _record(self, problem: str | None) -> Record:
        return record_of(self._description, [replace(self.saved, problem=problem)])
