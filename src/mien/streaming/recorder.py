"""Keeping a live view's rows, which cannot be made again, through whatever ends it."""

import os
import stat
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import replace

from mien.errors import InputError, OutputError
from mien.files import flush_to_disk, partial_beside, writing
from mien.outputs import LIVE, OutputFile, record_path, spare_name
from mien.record import Record
from mien.results.faces import FrameResult
from mien.results.schema import Schema
from mien.tables.building import TableBuilder
from mien.tables.records import Job, Outcome, describe, record_of
from mien.tables.writing import TableWriter
from mien.wording import counted, print_message

# Held back on the disk until the end, so that the record still fits when the disk is full.
_RESERVED_BYTES = 2**15


class Recorder:
    """Use it in a `with` block. Each frame goes to a CSV at once, as a Parquet file is unreadable until closed.

    A rest is known only at the end. The CSV therefore holds each frame's own scores, and its record says so, until the
    finished table takes its place.
    """

    def __init__(self, output: OutputFile, job: Job, schema: Schema, outcome: Outcome, *, force: bool) -> None:
        self._output, self._csv, self._force = output, output, force
        if output.path.suffix.lower() != ".csv":
            self._csv = OutputFile(spare_name(output.path.with_suffix(".csv"), "unfinished"), LIVE, recorded=True)
        self._job, self._schema = job, schema
        self._description, self._finished_description = _description(job.with_baseline(None)), _description(job)
        self.path = self._csv.path  # where the rows are
        self.saved, self._saved_bytes = outcome, 0
        self._rows = TableBuilder(schema, keep_hidden=job.settings.keep_hidden)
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
                problem = str(error) if isinstance(error, InputError | OutputError) else None
                self._csv.save_record(self._record(problem))
                is_finished = self._csv is self._output and self._job.baseline is None
                if not is_finished and self.saved.frames and not isinstance(error, OutputError):
                    self._finish(replace(self.saved, problem=problem))
        finally:
            print_message(f"{self.path}: {counted(self.saved.frames, 'frame')} recorded")

    def _open(self) -> TableWriter:
        path = self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        reserve = self._files.enter_context(tempfile.TemporaryFile(dir=path.parent, buffering=0))  # noqa: SIM115
        reserve.write(os.urandom(_RESERVED_BYTES))
        is_replaced = path.exists() and (self._force or not path.stat().st_size)
        mode = path.stat().st_mode if is_replaced else None
        if is_replaced:
            path.unlink()
        file = self._files.enter_context(path.open("xb"))
        if mode is not None:
            path.chmod(mode | stat.S_IWUSR)
        self._csv.save_record(self._record(f"{path}: was not closed, and may lack its last frame"))
        return TableWriter(file)

    def _finish(self, outcome: Outcome) -> None:
        """Write the table again, in the format and with the baseline that were asked for."""
        # pandas is loaded only now, so that the view starts sooner.
        from mien.series.baseline import TableBaseline
        from mien.tables.reading import read_pieces

        job, output = self._job, self._output
        baseline = TableBaseline(
            self._schema,
            job.baseline,
            read_pieces(self.path),
            recorded_rest=job.recorded_rest,
            keep_hidden=job.settings.keep_hidden,
        )
        outcome.rest = [rest for rests in baseline.rests().values() for rest in rests]
        record = record_of(self._finished_description, [outcome])
        with writing(output.path), partial_beside(output.path) as partial:
            with partial.open("wb") as file, TableWriter(file, output.path.suffix) as writer:
                for piece in read_pieces(self.path, landmarks=True):
                    writer.write(baseline.apply(piece))
            if output is self._csv:
                flush_to_disk(partial)
                partial.replace(output.path)  # in one step, so that there is no moment without the rows
                output.save_record(record)
            else:
                output.publish(partial, record)
                for path in self.path, record_path(self.path):
                    path.unlink()
        self.path = output.path
        for warning in baseline.warnings():
            print_message(warning)

    def _record(self, problem: str | None) -> Record:
        return record_of(self._description, [replace(self.saved, problem=problem)])


def _description(job: Job) -> Record:
    description = describe(job)
    description["methods"] += " They were analysed live; frames that came too fast were passed over."
    return description
