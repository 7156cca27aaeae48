"""Sharing inputs out among workers, and outliving the workers that die.

Workers and the run talk through a scratch folder, which works the same on one machine and on a cluster: a worker
leaves its progress and its rows there, and stops when it finds no place for its progress.
"""

from __future__ import annotations

import secrets
import shutil
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from mien.batch.executors import Workers
from mien.batch.inputs import Input
from mien.batch.job import Job, Outcome
from mien.batch.output_paths import OutputFolder
from mien.errors import MienError
from mien.tables.records import DECISIVE, describe

_SCRATCH_PREFIX = ".mien-scratch-"
_ABANDONED_SECONDS = 24 * 3600
_REPORT_SECONDS = 0.25
# Images are handed out in groups of about this effort, to spread the cost of a task.
_TASK_EFFORT = 0.5
_ATTEMPTS = 3
_checked_runs: set[Path] = set()


@dataclass(frozen=True)
class Task:
    job: Job
    description: Mapping[str, Any]
    inputs: Sequence[Input]
    first: int  # the place of its first input in the run
    outputs: Sequence[Path] | None  # a table for each input, or else the rows go to the scratch folder
    scratch: Path
    several_sources: bool = False
    attempt: int = 1
    folder: OutputFolder | None = None

    @property
    def effort(self) -> float:
        return sum(source.effort for source in self.inputs)

    def part(self, start: int, stop: int) -> Task:
        outputs = self.outputs and self.outputs[start:stop]
        return replace(self, inputs=self.inputs[start:stop], first=self.first + start, outputs=outputs)

    def split(self) -> Iterator[Task]:
        start, effort = 0, 0.0
        for stop, source in enumerate(self.inputs):
            is_alone = source.is_video or self.inputs[start].is_video
            if stop > start and (is_alone or effort + source.effort > _TASK_EFFORT):
                yield self.part(start, stop)
                start, effort = stop, 0.0
            effort += source.effort
        yield self.part(start, len(self.inputs))


class Done(NamedTuple):
    task: Task
    outcomes: list[Outcome] | None  # None if it killed every worker that tried it
    rows: Path | None  # an Arrow stream


@contextmanager
def scratch_folder(parent: Path, *, is_private: bool = False) -> Iterator[Path]:
    """A hidden folder for unfinished files. None of them has a table's suffix, so no search for tables finds one."""
    parent.mkdir(parents=True, exist_ok=True)
    for old in parent.glob(f"{_SCRATCH_PREFIX}*"):  # left by a run that was killed outright
        with suppress(OSError):
            if time.time() - max(path.stat().st_mtime for path in [old, *old.iterdir()]) > _ABANDONED_SECONDS:
                shutil.rmtree(old)
    folder = parent.absolute() / f"{_SCRATCH_PREFIX}{secrets.token_hex(8)}"
    # On Windows, a file keeps the rights of the folder that it was made in.
    folder.mkdir(mode=0o700 if is_private else 0o777)
    try:
        yield folder
    finally:
        _remove(folder)


def run_tasks(tasks: Sequence[Task], workers: Workers, advance: Callable[[float], None]) -> Generator[Done]:
    """Each task's result as it comes. A task whose worker dies is tried again, one input at a time."""
    running: dict[Future[Done], Task] = {}
    ended: SimpleQueue[Future[Done]] = SimpleQueue()
    scratch, spent, reported = tasks[0].scratch, 0.0, 0.0

    def submit(task: Task) -> None:
        running[future := workers.executor.submit(_perform, task)] = task
        future.add_done_callback(ended.put)

    try:
        for task in tasks:
            submit(task)
        while running:
            if time.monotonic() - reported > _REPORT_SECONDS:
                advance(spent + _effort_in_progress(scratch))
                reported = time.monotonic()
            try:
                future = ended.get(timeout=_REPORT_SECONDS)
            except Empty:
                continue
            task = running.pop(future)
            _progress_file(task).unlink(missing_ok=True)
            try:
                done = future.result()
            except CancelledError:
                raise MienError("the scheduler went away, or cancelled the work; run the command again") from None
            except workers.died:
                if task.attempt < _ATTEMPTS:
                    for place in range(len(task.inputs)):
                        submit(replace(task.part(place, place + 1), attempt=task.attempt + 1))
                    continue
                done = Done(task, None, None)
            spent += task.effort
            yield done
    finally:
        for future in running:
            future.cancel()


def stop_workers(scratch: Path) -> None:
    _remove(scratch / "progress")


def _remove(folder: Path) -> None:
    # Renaming comes first, so that no worker adds a file while the folder is being emptied.
    with suppress(OSError):
        folder = folder.rename(folder.with_name(f"{folder.name}-ended"))
    shutil.rmtree(folder, ignore_errors=True)


def _progress_file(task: Task) -> Path:
    return task.scratch / "progress" / str(task.first)


def _effort_in_progress(scratch: Path) -> float:
    spent = 0.0
    for path in (scratch / "progress").iterdir():
        with suppress(OSError, ValueError):  # caught between two writes
            spent += float(path.read_text())
    return spent


def _perform(task: Task) -> Done:
    import cv2
    import pyarrow as pa

    from mien.batch.worker import Worker
    from mien.tables.writing import writing

    if not task.scratch.is_dir():
        raise MienError(f"{task.scratch.parent}: a worker cannot see it; inputs and outputs need a shared file system")
    if task.scratch not in _checked_runs:
        own = describe(task.job)
        if any(own[key] != task.description[key] for key in DECISIVE):
            raise MienError("a worker has another version of mien or of the model; install the same one everywhere")
        _checked_runs.add(task.scratch)
    cv2.setNumThreads(1)
    outcomes: list[Outcome] = []
    reported = time.monotonic()

    def advance(effort: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > _REPORT_SECONDS:
            reported = time.monotonic()
            with writing(task.scratch.parent):
                _progress_file(task).write_text(str(effort))

    def finished(outcome: Outcome) -> None:
        if outcome.fault:  # its traceback does not travel with it
            outcome.fault.add_note("".join(traceback.format_exception(outcome.fault)))
        outcomes.append(outcome)

    worker = Worker(task.job, 1, advance, finished)
    # A cluster may run a task twice at once, if it wrongly gives a worker up.
    partial = task.scratch / secrets.token_hex(8)
    if task.outputs and task.folder:
        worker.save(task.inputs, task.outputs, partial, task.folder)
        return Done(task, outcomes, None)
    with writing(task.scratch.parent), partial.open("wb") as file:
        stream = None
        for table in worker.tables(task.inputs, several_sources=task.several_sources):
            stream = stream or pa.ipc.new_stream(file, table.schema)
            stream.write_batch(
                pa.record_batch([column.combine_chunks() for column in table.columns], schema=table.schema)
            )
    return Done(task, outcomes, partial)
