"""A run over many inputs: into one stream of rows, one table, or a folder of tables."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import cv2
import pyarrow as pa

from mien.batch.executors import usable_cores
from mien.batch.identity import KnownInputs
from mien.batch.inputs import Input
from mien.batch.output_paths import OutputFolder
from mien.batch.parts import Assignment, Part, scratch_folder
from mien.batch.sharing import Arrivals, StretchCache, divided, worker_death_message
from mien.batch.worker import Done, Worker, outcome_of, stored_rows
from mien.errors import UsageError
from mien.files import flush_to_disk, writing
from mien.models.storage import BUNDLED, model_path
from mien.outputs import RESULTS, OutputFile, move_into_place, spare_name
from mien.record import Record
from mien.tables.records import Job, Outcome, describe, record_of
from mien.tables.writing import TableWriter

# A worker takes about a second to start, so each must have more than that to do.
EFFORT_PER_WORKER = 1.5
# Small inputs go together in parts of this effort, as each part opens the models and builds a table.
EFFORT_PER_PART = 1.0

Write = Callable[[pa.Table], None]


@dataclass
class Batch:
    """Runs one job over many inputs, in this process or in several.

    `advance` is told the share that is done. `finished` gets each input's outcome, and `outcomes` collects them.
    """

    job: Job
    jobs: int | None = None  # cores; None takes them all
    scheduler: str | None = None  # the address of a Dask scheduler
    advance: Callable[[float], None] = lambda share: None
    finished: Callable[[Outcome], None] = lambda outcome: None
    outcomes: list[Outcome] = field(default_factory=list, init=False)
    unfinished: Path | None = field(default=None, init=False)  # where an interrupted table's rows were kept

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"jobs must be 1 or more, got {self.jobs}")
        if (model := self.job.settings.model_file) not in BUNDLED:  # a worker may run in another folder
            self.job = replace(self.job, settings=replace(self.job.settings, model=Path(model).absolute()))

    def to_stream(self, inputs: Sequence[Input], write: Write, scratch: Path | None = None) -> None:
        """Give `write` all the rows, in the order of the inputs. Those of other processes pass through `scratch`."""
        self._check_for_video(inputs)
        parts = [] if self.jobs == 1 and not self.scheduler else self._divided(inputs)
        if not self._workers_for(parts):
            with self._worker_here(inputs, several_sources=len(inputs) > 1) as worker:
                for table in worker.tables(inputs, self._finish):
                    write(table)
            return
        with ExitStack() as stack:
            if scratch is None:
                # A cluster shares the working folder far more often than the temporary one.
                parent = Path.cwd() if self.scheduler else Path(tempfile.gettempdir())
                stack.enter_context(writing(parent))
                scratch = stack.enter_context(scratch_folder(parent, is_private=not self.scheduler))
            self._join(parts, Assignment(self.job, describe(self.job), scratch, None, len(inputs) > 1), write)

    def from_memory(self, inputs: Iterable[Input], count: int, write: Write) -> None:
        """Do what `to_stream` does for inputs that include pixels, and so stay in this process.

        `count` is their number, for the progress bar, or 0 if that is not known.
        """
        if self.scheduler:
            raise UsageError("a scheduler takes files, not pixels in memory")
        with self._worker_here((), several_sources=count != 1) as worker:
            for table in worker.tables(inputs, self._finish):
                write(table)
                if count:
                    self.advance(len(self.outcomes) / count)
        self._check_for_video(Input(outcome.source, outcome.path) for outcome in self.outcomes)

    def to_table(self, inputs: Sequence[Input], output: Path, *, force: bool = False) -> None:
        """Write one table. If that is interrupted, the rows so far are kept under another name."""
        description = describe(self.job)
        read = [str(model_path(self.job.settings.model_file)), *(source.path for source in inputs)]
        objection = partial(KnownInputs(inputs).reason_to_keep, description=description)
        table = OutputFile(output, RESULTS, inputs=read, force=force, recorded=True, objection=objection)
        with writing(output), scratch_folder(output.parent) as scratch:
            unfinished, writer = scratch / "table", None
            try:
                with unfinished.open("wb") as file, TableWriter(file, output.suffix) as writer:
                    self.to_stream(inputs, writer.write, scratch)
            except KeyboardInterrupt:
                if writer and writer.rows:
                    self.unfinished = spare_name(output, "unfinished")
                    record: Record = {**record_of(description, self.outcomes), "interrupted": True}
                    flush_to_disk(unfinished)
                    move_into_place(unfinished, self.unfinished, RESULTS, record)
                raise
            table.publish(unfinished, record_of(description, self.outcomes))

    def to_folder(self, inputs: Sequence[Input], path: Path, suffix: str = ".csv", *, force: bool = False) -> None:
        """Write a table for each input, in a mirror of their folders, unless an earlier run already has."""
        self._check_for_video(inputs)
        folder = OutputFolder(path.absolute(), suffix, describe(self.job), force)
        with writing(path):
            settled, planned = folder.plan(inputs)
        for outcome in settled:
            self._finish(outcome)
        if not planned:
            return
        with writing(path), scratch_folder(path) as scratch:
            assignment = Assignment(self.job, folder.description, scratch, suffix)
            with closing(self._own_tables(list(planned), assignment, suffix)) as tables:
                for source, outcome, table in tables:
                    if table and not outcome.fault:
                        folder.publish(source, planned[source], table, outcome)
                    self._finish(outcome)

    def _own_tables(
        self, inputs: Sequence[Input], assignment: Assignment, suffix: str
    ) -> Generator[tuple[Input, Outcome, Path | None]]:
        """Yield each input, its outcome and the file of its finished table, which is None if its workers died.

        Long videos are analysed in stretches even with no workers, as those are what a stopped run resumes from.
        """
        stretch_cache, parts = StretchCache(assignment.scratch.parent, assignment.description), self._divided(inputs)
        others = [part for part in parts if part.stretch is None]
        # With no order to keep, the longest go first, so that none is left to run alone.
        to_do = [
            part for part in parts if part.stretch is not None and not stretch_cache.has(part.inputs[0], part.stretch)
        ]
        to_do += sorted(others, key=lambda part: -part.effort)
        shared = to_do if self._workers_for(to_do) else []
        with (
            self._arrivals(shared, assignment, stretch_cache) as arrivals,
            self._worker_here(() if shared else inputs, several_sources=False) as worker,
        ):
            for place, source in _long_videos(parts).items():
                worker.take_in_stretches(source, partial(arrivals.stretch, place, source))
                (outcome,), (table,) = worker.own_tables([source], assignment.scratch, suffix)
                yield source, outcome, None if place in arrivals.lost else table
                if place not in arrivals.lost:
                    stretch_cache.clear(source)
            done_here = ((part, worker.own_tables(part.inputs, assignment.scratch, suffix)) for part in others)
            for part, done in arrivals.other_parts() if shared else done_here:
                if done:
                    yield from zip(part.inputs, done.outcomes, done.files, strict=True)
                else:
                    yield part.inputs[0], _outcome_of_deadly(part.inputs[0]), None

    def _join(self, parts: Sequence[Part], assignment: Assignment, write: Write) -> None:
        """Have workers do the parts, and give `write` their rows in the order of the inputs."""

        def hand_on(part: Part, done: Done | None) -> None:
            if done:
                with done.files[0].open("rb") as file:
                    for table in stored_rows(file):
                        write(table)
                done.files[0].unlink()
            else:
                write(worker.unreadable(part.inputs[0]))
            for outcome in done.outcomes if done else [_outcome_of_deadly(part.inputs[0])]:
                self._finish(outcome)

        stretch_cache = StretchCache(assignment.scratch, assignment.description)
        long = _long_videos(parts)
        with (
            self._arrivals(parts, assignment, stretch_cache) as arrivals,
            self._worker_here((), several_sources=assignment.several_sources) as worker,
        ):
            try:
                while (place := len(self.outcomes)) < parts[-1].first + len(parts[-1].inputs):
                    if source := long.get(place):
                        worker.take_in_stretches(source, partial(arrivals.stretch, place, source))
                        for table in worker.tables([source], self._finish):
                            write(table)
                        stretch_cache.clear(source)
                    else:
                        hand_on(*arrivals.part(place))
            except KeyboardInterrupt:
                for place in sorted(arrivals.early):
                    hand_on(*arrivals.early[place])
                raise

    def _arrivals(
        self, parts: Sequence[Part], assignment: Assignment, stretch_cache: StretchCache
    ) -> closing[Arrivals]:
        return closing(Arrivals(parts, assignment, stretch_cache, self._workers_for(parts), self.advance))

    def _divided(self, inputs: Sequence[Input]) -> list[Part]:
        return divided(inputs, self.job.analyzer_settings, EFFORT_PER_PART)

    def _workers_for(self, parts: Sequence[Part]) -> int | str:
        """Return the scheduler's address, or how many processes are worth starting: 0 if this one is quicker alone."""
        efforts = [single.effort for part in parts for single in part.split()]
        if self.scheduler and parts:
            return self.scheduler
        worthwhile = min(len(efforts), 1 + int((sum(efforts) - max(efforts, default=0)) / EFFORT_PER_WORKER))
        count = min(worthwhile, self.jobs or usable_cores()) if worthwhile > 1 else 1
        return count if count > 1 else 0

    @contextmanager
    def _worker_here(self, inputs: Sequence[Input], *, several_sources: bool) -> Iterator[Worker]:
        def advance(spent: float) -> None:
            if total:
                self.advance(spent / total)

        total, threads = Part(0, inputs).effort, cv2.getNumThreads()
        # The warps are too small to gain from OpenCV's threads; spare cores decode video instead.
        cv2.setNumThreads(1)
        try:
            yield Worker(self.job, self.jobs or 0, advance, several_sources=several_sources)
        finally:
            cv2.setNumThreads(threads)

    def _check_for_video(self, inputs: Iterable[Input]) -> None:
        if isinstance(self.job.baseline, tuple) and not any(source.is_video for source in inputs):
            raise UsageError("a baseline is a stretch of a video, and no input is a video")

    def _finish(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        self.finished(outcome)


def _long_videos(parts: Iterable[Part]) -> dict[int, Input]:
    return {part.first: part.inputs[0] for part in parts if part.stretch is not None}


def _outcome_of_deadly(source: Input) -> Outcome:
    return replace(outcome_of(source), problem=worker_death_message(source))
