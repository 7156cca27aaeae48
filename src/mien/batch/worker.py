"""One process's part of a run: inputs in, tables and outcomes out."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from mien.batch.identity import fingerprint
from mien.batch.inputs import Input
from mien.batch.job import Job, Outcome
from mien.batch.output_paths import OutputFolder
from mien.errors import InputError, MienError
from mien.media.picture import Frame
from mien.models.storage import model_path
from mien.pipeline.analyzer import Analyzer
from mien.series.baseline import against_baseline
from mien.tables.exports import convert
from mien.tables.layout import Rows
from mien.tables.writing import TableWriter, as_files, writing

# Rows are handed on when there are this many, or when they have waited this long.
_ROWS_AT_ONCE, _SECONDS_AT_MOST = 1024, 2.0
_kept = threading.local()


class Worker:
    """`advance` is told the effort spent so far, often; `finished` gets each input's outcome."""

    def __init__(
        self, job: Job, threads: int, advance: Callable[[float], None], finished: Callable[[Outcome], None]
    ) -> None:
        self._job, self._advance, self._finished = job, advance, finished
        self._analyzer = _analyzer_for(job, threads)
        self._spent = 0.0

    def tables(self, inputs: Iterable[Input], *, several_sources: bool) -> Iterator[pa.Table]:
        """The rows of all the inputs in order, as one table at least."""

        def batches() -> Iterator[Rows]:
            for source in inputs:
                outcome = outcome_of(source)
                yield from self._rows(source, outcome)
                self._finished(outcome)

        return self._joined(batches(), several_sources)

    def save(self, inputs: Sequence[Input], outputs: Sequence[Path], partial: Path, folder: OutputFolder) -> None:
        """Write each input's table and its record, by way of the file `partial`. Several inputs must be small."""
        outcomes = [outcome_of(source) for source in inputs]
        if len(inputs) == 1:
            with writing(outputs[0]), partial.open("wb") as file, TableWriter(file, outputs[0].suffix) as writer:
                for table in self._joined(self._rows(inputs[0], outcomes[0]), several_sources=False):
                    writer.write(table)
            self._publish(inputs[0], outputs[0], partial, outcomes[0], folder)
            return
        # Printing a table costs as much as analysing a photo, and hardly more for a hundred rows than for one.
        rows = [list(self._rows(source, outcome)) for source, outcome in zip(inputs, outcomes, strict=True)]
        table = self._table(list(chain.from_iterable(rows)), several_sources=False)
        contents = as_files(table, [sum(map(len, own)) for own in rows], outputs[0].suffix)
        for content, source, output, outcome in zip(contents, inputs, outputs, outcomes, strict=True):
            with writing(output):
                partial.write_bytes(content)
            self._publish(source, output, partial, outcome, folder)

    def _publish(self, source: Input, output: Path, partial: Path, outcome: Outcome, folder: OutputFolder) -> None:
        if not outcome.fault:
            folder.publish(source, output, partial, outcome)
        self._finished(outcome)

    def unreadable(self, source: Input, *, several_sources: bool) -> pa.Table:
        return self._table([self._analyzer.layout.unreadable(source.name)], several_sources)

    def _joined(self, batches: Iterable[Rows], several_sources: bool) -> Iterator[pa.Table]:
        held: list[Rows] = []
        count, since = 0, time.monotonic()
        try:
            for rows in batches:
                held.append(rows)
                count += len(rows)
                if count >= _ROWS_AT_ONCE or time.monotonic() - since > _SECONDS_AT_MOST:
                    yield self._table(held, several_sources)
                    held, count, since = [], 0, time.monotonic()
        except KeyboardInterrupt:
            yield self._table(held, several_sources)
            raise
        yield self._table(held, several_sources)

    def _table(self, batches: list[Rows], several_sources: bool) -> pa.Table:
        return convert(self._analyzer.layout.to_arrow(batches), self._job.format, several_sources=several_sources)

    def _rows(self, source: Input, outcome: Outcome) -> Iterator[Rows]:
        """One input's rows. Whatever goes wrong with it ends up in its outcome."""
        media = source.path if source.pixels is None else source.pixels
        batches = self._analyzer.rows(media, source.name, self._watcher(source, outcome))
        if self._job.baseline is not None and source.is_video:
            batches = self._against_baseline(batches, self._job.baseline, outcome)
        try:
            for rows in batches:
                _count(rows, outcome)
                yield rows
        except InputError as error:
            outcome.problem = str(error).replace(source.path, source.name, 1)
        except MienError:
            raise
        except Exception as error:
            if source.pixels is not None:  # the caller's own array, and the caller's to put right
                raise
            outcome.problem, outcome.fault = f"{source.name}: an error in mien: {error!r}", error
            if not outcome.frames:
                yield self._analyzer.layout.unreadable(source.name)
        if not outcome.frames and not outcome.problem:
            outcome.warning = f"{source.name}: has no frame between the start and the end that were asked for"
        self._spent += source.effort
        self._advance(self._spent)

    def _against_baseline(
        self, batches: Iterator[Rows], stretch: tuple[float, float], outcome: Outcome
    ) -> Iterator[Rows]:
        def warn(message: str) -> None:
            outcome.warning = message

        start, end = self._job.settings.span
        for rows in against_baseline(batches, self._analyzer.layout.measures, stretch, warn):
            # Frames that were read for the baseline alone are left out.
            if (wanted := ~((rows.time < start) | (rows.time >= end))).any():
                yield replace(rows, **{name: value[wanted] for name, value in vars(rows).items() if name != "source"})

    def _watcher(self, source: Input, outcome: Outcome) -> Callable[[Frame], None]:
        start, end = self._analyzer.settings.span
        start, effort = max(start, 0), source.effort

        def watch(frame: Frame) -> None:
            nonlocal end
            if outcome.width is None:
                outcome.width, outcome.height = frame.picture.width, frame.picture.height
                if source.is_video:
                    end = min(end, _declared_duration(source) or math.inf)
            if frame.time > start and end > start:
                self._advance(self._spent + effort * min((frame.time - start) / (end - start), 1))

        return watch


def outcome_of(source: Input) -> Outcome:
    return Outcome(source.name, source.path, source.bytes, source.modified, fingerprint(source))


def _count(rows: Rows, outcome: Outcome) -> None:
    if rows.frame[0] >= 0:
        outcome.frames += len(set(rows.frame.tolist()))
        outcome.frames_with_a_face += len(set(rows.frame[rows.face >= 0].tolist()))
        outcome.duration = None if np.isnan(rows.time[-1]) else float(rows.time[-1])


def _declared_duration(source: Input) -> float:
    from mien.media.video import Video

    if not source.bytes:  # a named pipe cannot be opened twice
        return 0
    with Video(Path(source.path)) as video:
        return video.duration


def _analyzer_for(job: Job, threads: int) -> Analyzer:
    """This thread's last analyzer, if it still fits: opening the models takes as long as many photos."""
    settings = job.analyzer_settings
    model = model_path(settings.model).absolute()
    key = (repr(settings), threads, model, model.exists() and model.stat().st_mtime_ns)
    if getattr(_kept, "key", None) != key:
        _kept.analyzer = Analyzer(threads=threads, **asdict(settings))
        _kept.key = key
    analyzer: Analyzer = _kept.analyzer
    return analyzer
