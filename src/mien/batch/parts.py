"""A run's work in parts that need nothing from each other, and what another process does with one.

A worker only leaves files in the run's scratch folder. The run joins or publishes them, so a part can be stopped at
any moment, or done twice.
"""

from __future__ import annotations

import secrets
import shutil
import time
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import cv2

from mien.batch.inputs import Input
from mien.batch.stretches import analyse
from mien.batch.worker import Done, Worker, store_rows
from mien.errors import InputError, MienError
from mien.files import writing
from mien.pipeline.analyzer import Analyzer
from mien.record import Record
from mien.tables.records import Job, decisive, describe

_SCRATCH_PREFIX = ".mien-scratch-"
_ABANDONED_SECONDS = 24 * 3600
_EFFORT_PER_SECOND = 0.05  # of video


class Part(NamedTuple):
    """What one worker does at a time: a few consecutive inputs, or one stretch of a long video."""

    first: int  # the place of its first input in the run
    inputs: Sequence[Input]
    stretch: int | None = None  # if it is only this stretch of one video
    seconds: float = 0  # the stretch's length

    @property
    def effort(self) -> float:
        return self.seconds * _EFFORT_PER_SECOND or sum(source.effort for source in self.inputs)

    def split(self, effort: float = 0) -> Iterator[Part]:
        """Yield smaller parts, each of which has at most this effort or is a single input."""
        start, total = 0, 0.0
        for stop, source in enumerate(self.inputs):
            if stop > start and total + source.effort > effort:
                yield Part(self.first + start, self.inputs[start:stop])
                start, total = stop, 0.0
            total += source.effort
        yield self._replace(first=self.first + start, inputs=self.inputs[start:])


@dataclass(frozen=True)
class Assignment:
    """What is to be done with every part of a run."""

    job: Job
    description: Record
    scratch: Path
    suffix: str | None = None  # of a table for each input; without one, a part's rows go to one file, to be joined
    several_sources: bool = False

    def perform(self, part: Part) -> Done:
        """Analyse a part, in whatever process this is called, and return its outcomes and its files."""
        self._check_scratch()
        if decisive(describe(self.job)) != decisive(self.description):
            raise MienError(
                "a worker has another version of mien, OpenCV or the model; install the same one everywhere"
            )
        cv2.setNumThreads(1)
        warnings.filterwarnings("ignore", module=r"PIL\.")  # as in the command: the outcome says what is wrong
        if part.stretch is not None:
            return self.stretch(part)
        # A cluster cannot stop a running task, so this one gives up when the run has removed its folder.
        worker = Worker(self.job, 1, lambda _: self._check_scratch(), several_sources=self.several_sources)
        with writing(self.scratch.parent):
            if self.suffix:
                done = worker.own_tables(part.inputs, self.scratch, self.suffix)
            else:
                done = Done([], [self.scratch / secrets.token_hex(8)])
                with done.files[0].open("wb") as file:
                    store_rows(worker.tables(part.inputs, done.outcomes.append), file)
        for outcome in done.outcomes:
            if outcome.fault:  # its traceback does not travel with it
                outcome.fault.add_note("".join(traceback.format_exception(outcome.fault)))
        return done

    def stretch(self, part: Part) -> Done:
        """Analyse one stretch of a video into a file.

        If that fails there is no file. The run then reads the video straight through, and reports any problem.
        """
        assert part.stretch is not None
        analyzer = Analyzer(**asdict(self.job.analyzer_settings))
        try:
            stretch = analyse(analyzer, part.inputs[0], part.stretch, self._check_scratch)
        except Exception as error:
            if isinstance(error, MienError) and not isinstance(error, InputError):
                raise
            return Done([], [])
        with writing(self.scratch.parent):
            stretch.save(path := self.scratch / secrets.token_hex(8))
        return Done([], [path])

    def _check_scratch(self) -> None:
        if not self.scratch.is_dir():
            raise MienError(f"{self.scratch.parent}: a worker cannot see it; a cluster needs a shared file system")


@contextmanager
def scratch_folder(parent: Path, *, is_private: bool = False) -> Iterator[Path]:
    """Make a hidden folder for unfinished files, and remove it afterwards. None of them has a table's suffix."""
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
        # Renaming comes first, so that no worker adds a file while the folder is being emptied.
        with suppress(OSError):
            folder = folder.rename(folder.with_name(f"{folder.name}-ended"))
        shutil.rmtree(folder, ignore_errors=True)
