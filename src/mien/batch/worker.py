"""From inputs to the rows of their tables, and to how each one went."""

from __future__ import annotations

import math
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

import pyarrow as pa

from mien.batch.against_rest import ROWS_AT_ONCE, against_rest
from mien.batch.identity import change_during_run
from mien.batch.inputs import Input
from mien.batch.stretches import Stretch, results_of
from mien.errors import InputError, MienError
from mien.files import flush_to_disk
from mien.identity import fingerprint
from mien.pipeline.analyzer import Analyzer
from mien.rest.shifting import Shifter
from mien.results.schema import MIN_FACE_PIXELS, POSE
from mien.tables.building import ScoredFrame, TableBuilder
from mien.tables.exports import convert
from mien.tables.records import Job, Outcome
from mien.tables.writing import TableWriter, as_files
from mien.wording import counted

if TYPE_CHECKING:
    from mien.media.loudness import LoudnessMeter

# Rows that need no baseline are handed on at the latest when they have waited this long.
_SECONDS_AT_MOST = 2.0
_FLUSHES_AT_ONCE = 16

Finished = Callable[[Outcome], None]


class Done(NamedTuple):
    outcomes: list[Outcome]
    files: list[Path]


class Worker:
    """Analyses inputs in this process, and gives their rows.

    `advance` is told the effort spent so far, often. `threads` is for decoding video.
    """

    def __init__(self, job: Job, threads: int, advance: Callable[[float], None], *, several_sources: bool) -> None:
        self._job, self._advance, self._several_sources = job, advance, several_sources
        self._analyzer = Analyzer(threads=threads, **asdict(job.analyzer_settings))
        self._rows = TableBuilder(self._analyzer.schema, keep_hidden=job.settings.keep_hidden)
        self._shifter = Shifter(self._analyzer.schema)
        self._spent = 0.0
        self._sizes: dict[str, tuple[int, int]] = {}
        self._fetch: dict[str, Callable[[int], Stretch | None]] = {}

    def take_in_stretches(self, source: Input, fetch: Callable[[int], Stretch | None]) -> None:
        """Have this video's rows joined from stretches, which `fetch` gives by their numbers."""
        self._fetch[source.path] = fetch

    def tables(self, inputs: Iterable[Input], finished: Finished) -> Iterator[pa.Table]:
        """Yield the rows of all the inputs, in order and in the job's format."""
        return map(self._formatted, self._pieces(inputs, finished))

    def own_tables(self, inputs: Sequence[Input], scratch: Path, suffix: str) -> Done:
        """Write each input's table to a file in `scratch`, and flush it. Several inputs must fit in memory together."""
        outcomes: list[Outcome] = []
        paths = [scratch / secrets.token_hex(8) for _ in inputs]
        if len(inputs) == 1 or len({source.name for source in inputs}) < len(inputs):
            for source, path in zip(inputs, paths, strict=True):
                with path.open("wb") as file, TableWriter(file, suffix) as writer:
                    for piece in self.tables([source], outcomes.append):
                        writer.write(piece)
        else:
            # Building a table costs hardly more for a hundred photos than for one.
            rows = pa.concat_tables(self._pieces(inputs, outcomes.append))
            counts = Counter(rows["source"].to_pylist())
            files = as_files(self._formatted(rows), [counts[source.name] for source in inputs], suffix)
            for path, contents in zip(paths, files, strict=True):
                path.write_bytes(contents)
        # Waiting for the disk takes longer than analysing a photo, and a file system serves many such waits at once.
        with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as pool:
            list(pool.map(flush_to_disk, paths))
        return Done(outcomes, paths)

    def unreadable(self, source: Input) -> pa.Table:
        self._rows.add_unreadable(source.name)
        return self._formatted(self._rows.take())

    def _formatted(self, piece: pa.Table) -> pa.Table:
        job = self._job
        return convert(
            piece, job.format, several_sources=self._several_sources, sizes=self._sizes, mirrored=job.settings.mirrored
        )

    def _pieces(self, inputs: Iterable[Input], finished: Finished) -> Iterator[pa.Table]:
        """Yield the rows in mien's own columns, as one piece at least."""
        rows, since, baseline = self._rows, time.monotonic(), self._job.baseline
        meter, loudness_at = None, None
        try:
            for source in inputs:
                outcome = outcome_of(source)
                needs_rest = isinstance(baseline, Path) or (baseline and source.is_video)
                if len(rows) and (needs_rest or source.is_video or meter):  # a video's rows are never mixed with others
                    yield rows.take(loudness_at)
                meter = self._loudness_meter(source)
                results, loudness_at = self._results(source, outcome, meter), meter.decibels if meter else None
                if needs_rest:
                    yield from against_rest(results, self._job, self._shifter, outcome, loudness_at)
                else:
                    for result in results:
                        rows.add(result)
                        if len(rows) >= ROWS_AT_ONCE or time.monotonic() - since > _SECONDS_AT_MOST:
                            yield rows.take(loudness_at)
                            since = time.monotonic()
                if outcome.problem and not outcome.frames:
                    rows.add_unreadable(source.name)
                finished(outcome)
        except KeyboardInterrupt:
            yield rows.take(loudness_at)
            raise
        yield rows.take(loudness_at)

    def _loudness_meter(self, source: Input) -> LoudnessMeter | None:
        if not source.is_video:
            return None
        # A photo is analysed in half the time without loading the video library.
        from mien.media.loudness import LoudnessMeter

        return LoudnessMeter(Path(source.path), self._job.settings.span[0])

    def _results(self, source: Input, outcome: Outcome, meter: LoudnessMeter | None) -> Iterator[ScoredFrame]:
        """Yield one input's frames. Whatever goes wrong with it ends up in its outcome."""
        (start, end), effort = self._job.settings.span, source.effort
        if fetch := self._fetch.get(source.path):
            results = results_of(self._analyzer, source, partial(_noting_processor, fetch, outcome))
        else:
            results = self._analyzer.stream(source.path if source.pixels is None else source.pixels, source.name)
        too_small, yaw = 0, self._analyzer.schema.places[POSE[0].name]
        try:
            for result in results:
                if outcome.width is None:
                    outcome.width, outcome.height = self._sizes[source.name] = result.size
                    duration = declared_duration(Path(source.path)) if source.is_video else 0
                    first, last = result.time, min(self._analyzer.settings.span[1], duration)
                moment = round(result.time, 6)  # as in the table
                if not (moment < start or moment >= end):
                    outcome.frames += 1
                    outcome.frames_with_a_face += bool(len(result.faces.ids))
                    # Nothing but its size leaves a face without a pose.
                    too_small += any(map(math.isnan, result.faces.values[:, yaw].tolist()))
                    outcome.duration = None if math.isnan(moment) else moment
                if meter:
                    meter.read_until(moment)
                if first < moment < last:
                    self._advance(self._spent + effort * (moment - first) / (last - first))
                yield result
        except InputError as error:
            outcome.problem = str(error).replace(source.path, source.name, 1)
        except MienError:
            raise
        except Exception as error:
            if source.pixels is not None:  # the caller's own array, and the caller's to put right
                raise
            outcome.problem, outcome.fault = f"{source.name}: an error in mien: {error!r}", error
        finally:
            if meter:
                meter.close()
        outcome.problem = change_during_run(source, outcome.fingerprint) or outcome.problem
        if not outcome.frames and not outcome.problem:
            outcome.warn(f"{source.name}: has no frame between the start and the end that were asked for")
        if too_small:
            outcome.warn(
                f"{source.name}: a face is under {MIN_FACE_PIXELS} pixels in {counted(too_small, 'frame')}, "
                "which is too small to read, so its scores are empty there"
            )
        self._spent += effort
        self._advance(self._spent)


def outcome_of(source: Input) -> Outcome:
    return Outcome(source.name, source.path, source.bytes, source.modified, fingerprint(source.path, source.bytes))


def _noting_processor(fetch: Callable[[int], Stretch | None], outcome: Outcome, number: int) -> Stretch | None:
    if stretch := fetch(number):
        outcome.processors.add(stretch.processor)
    return stretch


def store_rows(pieces: Iterator[pa.Table], file: IO[bytes]) -> None:
    first = next(pieces)
    with pa.ipc.new_stream(file, first.schema) as stream:
        stream.write_table(first)
        for piece in pieces:
            stream.write_table(piece)


def stored_rows(file: IO[bytes]) -> Iterator[pa.Table]:
    """Yield what `store_rows` wrote. An empty piece comes first, so that a table of no rows has its columns."""
    file.seek(0)
    stream = pa.ipc.open_stream(file)
    yield pa.Table.from_batches([], stream.schema)
    yield from (pa.Table.from_batches([rows]) for rows in stream)


def declared_duration(path: Path) -> float:
    """Return the seconds that a video says it lasts, for a progress bar. It is 0 for what cannot be opened twice."""
    if not path.is_file():  # such as a named pipe
        return 0
    # A photo is analysed in half the time without loading the video library.
    from mien.media.video import Video

    with Video(path) as video:
        return video.duration
