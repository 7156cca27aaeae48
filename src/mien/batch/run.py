"""A run over many inputs: into one stream of rows, one table, or a folder of tables."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mien.batch.executors import cluster_workers, local_workers, usable_cores
from mien.batch.identity import KnownInputs
from mien.batch.inputs import Input
from mien.batch.job import Job, Outcome
from mien.batch.output_paths import OutputFolder
from mien.batch.tasks import Done, Task, run_tasks, scratch_folder, stop_workers
from mien.batch.worker import Worker, outcome_of
from mien.errors import UsageError
from mien.models.storage import BUNDLED, model_path
from mien.outputs import RESULTS, OutputFile, move_into_place, spare_name
from mien.tables.records import describe, record_of
from mien.tables.writing import TableWriter, writing

if TYPE_CHECKING:
    import pyarrow as pa

# A worker takes about a second to start, so each must have more than that to do.
EFFORT_PER_WORKER = 1.5


@dataclass
class Batch:
    """A run. `advance` is told the share that is done; `finished` gets each outcome, and `outcomes` holds them."""

    job: Job
    inputs: Sequence[Input]
    jobs: int | None = None  # cores; None takes them all
    scheduler: str | None = None  # the address of a Dask scheduler
    advance: Callable[[float], None] = lambda share: None
    finished: Callable[[Outcome], None] = lambda outcome: None
    outcomes: list[Outcome] = field(default_factory=list, init=False)
    unfinished: Path | None = field(default=None, init=False)  # where an interrupted table's rows were kept

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"jobs must be 1 or more, got {self.jobs}")
        if self.inputs:
            self._check_baseline(any(source.is_video for source in self.inputs))
        if self.job.settings.model not in BUNDLED:  # a worker may run in another folder
            self.job = replace(
                self.job, settings=replace(self.job.settings, model=Path(self.job.settings.model).absolute())
            )

    def to_stream(self, write: Callable[[pa.Table], None]) -> None:
        """Give `write` all the rows, in the order of the inputs."""
        if self._workers_for(self.inputs):
            # A cluster shares the working folder far more often than the temporary one.
            parent = Path.cwd() if self.scheduler else Path(tempfile.gettempdir())
            with writing(parent), scratch_folder(parent, is_private=not self.scheduler) as scratch:
                self._stream_from_workers(write, scratch, describe(self.job))
        else:
            self._stream_from_here(write)

    def from_memory(self, inputs: Iterable[Input], count: int, write: Callable[[pa.Table], None]) -> None:
        """`to_stream` for inputs that include pixels, and so stay in this process. `count` is 0 if it is not known."""
        if self.scheduler:
            raise UsageError("a scheduler takes files, not pixels in memory")
        worker = Worker(self.job, self.jobs or 0, lambda _: None, self._finish)
        for table in worker.tables(inputs, several_sources=count != 1):
            write(table)
            if count:
                self.advance(len(self.outcomes) / count)
        self._check_baseline(any(Input(outcome.source, outcome.path).is_video for outcome in self.outcomes))

    def to_table(self, output: Path, *, force: bool = False) -> None:
        """Write one table. If that is interrupted, the rows so far are kept under another name."""
        description = describe(self.job)
        read = [model_path(self.job.settings.model), *(source.path for source in self.inputs)]
        same = KnownInputs(self.inputs).are_those_of
        table = OutputFile(output, RESULTS, inputs=read, force=force, recorded=True, is_of_the_same_inputs=same)
        with writing(output), scratch_folder(output.parent) as scratch:
            partial, writer = scratch / "table", None
            try:
                with partial.open("wb") as file, TableWriter(file, output.suffix) as writer:
                    if self._workers_for(self.inputs):
                        self._stream_from_workers(writer.write, scratch, description)
                    else:
                        self._stream_from_here(writer.write)
            except KeyboardInterrupt:
                if writer and writer.rows:
                    self.unfinished = spare_name(output, "unfinished")
                    record = {**record_of(description, self.outcomes), "interrupted": True}
                    move_into_place(partial, self.unfinished, RESULTS, record)
                raise
            table.publish(partial, record_of(description, self.outcomes))

    def to_folder(self, folder: Path, suffix: str = ".csv", *, force: bool = False) -> None:
        """Write a table for each input, in a mirror of their folders, unless an earlier run already has."""
        description = describe(self.job)
        tables = OutputFolder(folder.absolute(), suffix, description, force)
        with writing(folder):
            settled, planned = tables.plan(self.inputs)
        for outcome in settled:
            self._finish(outcome)
        inputs, outputs = list(planned), list(planned.values())
        if not inputs:
            return
        with writing(folder), scratch_folder(folder) as scratch:
            tasks = Task(self.job, description, inputs, 0, outputs, scratch, folder=tables).split()
            if self._workers_for(inputs):
                # The longest go first, so that no worker is left alone with one at the end.
                with self._running(sorted(tasks, key=lambda task: -task.effort), inputs) as results:
                    for done in results:
                        self._finish_task(done)
            else:
                with self._worker_here(inputs) as worker:
                    for task in tasks:
                        worker.save(task.inputs, task.outputs or (), scratch / "table", tables)

    def _check_baseline(self, has_a_video: bool) -> None:
        if self.job.baseline is not None and not has_a_video:
            raise UsageError("a baseline is a stretch of a video, and no input is a video")

    def _stream_from_here(self, write: Callable[[pa.Table], None]) -> None:
        with self._worker_here(self.inputs) as worker:
            for table in worker.tables(self.inputs, several_sources=len(self.inputs) > 1):
                write(table)

    def _stream_from_workers(
        self, write: Callable[[pa.Table], None], scratch: Path, description: Mapping[str, Any]
    ) -> None:
        tasks = list(Task(self.job, description, self.inputs, 0, None, scratch, len(self.inputs) > 1).split())
        waiting: dict[int, Done] = {}
        place = 0
        try:
            with self._running(tasks, self.inputs) as results:
                for result in results:
                    waiting[result.task.first] = result
                    while done := waiting.pop(place, None):
                        self._hand_on(done, write)
                        place += len(done.task.inputs)
        except KeyboardInterrupt:
            for place in sorted(waiting):  # finished ahead of their turn
                self._hand_on(waiting[place], write)
            raise

    def _hand_on(self, done: Done, write: Callable[[pa.Table], None]) -> None:
        import pyarrow as pa

        if done.rows is None:
            with self._worker_here(done.task.inputs) as worker:
                write(worker.unreadable(done.task.inputs[0], several_sources=done.task.several_sources))
        else:
            with done.rows.open("rb") as file:
                for rows in pa.ipc.open_stream(file):
                    write(pa.Table.from_batches([rows]))
            done.rows.unlink()
        self._finish_task(done)

    def _workers_for(self, inputs: Sequence[Input]) -> int:
        """How many processes are worth starting; 0 if this one would be done sooner alone."""
        if self.scheduler:
            return len(inputs)
        efforts = [source.effort for source in inputs]
        if not efforts or self.jobs == 1:
            return 0
        worthwhile = min(len(efforts), 1 + int((sum(efforts) - max(efforts)) / EFFORT_PER_WORKER))
        count = min(worthwhile, self.jobs or usable_cores()) if worthwhile > 1 else 1
        return count if count > 1 else 0

    @contextmanager
    def _running(self, tasks: Sequence[Task], inputs: Sequence[Input]) -> Iterator[Iterator[Done]]:
        (tasks[0].scratch / "progress").mkdir()
        pool = cluster_workers(self.scheduler) if self.scheduler else local_workers(self._workers_for(inputs))
        with pool as workers:
            try:
                with closing(run_tasks(tasks, workers, self._share_of(inputs))) as results:
                    yield results
            finally:
                stop_workers(tasks[0].scratch)

    @contextmanager
    def _worker_here(self, inputs: Sequence[Input]) -> Iterator[Worker]:
        import cv2

        # The warps are too small to gain from OpenCV's threads; spare cores decode video instead.
        threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        try:
            yield Worker(self.job, self.jobs or 0, self._share_of(inputs), self._finish)
        finally:
            cv2.setNumThreads(threads)

    def _share_of(self, inputs: Sequence[Input]) -> Callable[[float], None]:
        total = sum(source.effort for source in inputs)
        return lambda spent: self.advance(spent / total)

    def _finish_task(self, done: Done) -> None:
        source = done.task.inputs[0]
        problem = f"{source.name}: each worker that read it died, perhaps for lack of memory"
        for outcome in done.outcomes or [replace(outcome_of(source), problem=problem)]:
            self._finish(outcome)

    def _finish(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        self.finished(outcome)
