"""Sharing a run's parts among processes, and keeping finished stretches for a run that resumes."""

from __future__ import annotations

import hashlib
import json
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from mien.batch.executors import run_parts
from mien.batch.inputs import Input
from mien.batch.parts import Assignment, Part
from mien.batch.stretches import Stretch, stretches_of
from mien.batch.worker import Done
from mien.errors import InputError
from mien.files import writing
from mien.identity import fingerprint
from mien.pipeline.seams import start_of
from mien.pipeline.settings import Settings
from mien.record import Record
from mien.tables.records import decisive

_KEPT_PREFIX = ".mien-stretches-"

Result = tuple[Part, Done | None]
Advance = Callable[[float], None]


def divided(inputs: Sequence[Input], settings: Settings, effort: float) -> list[Part]:
    """Return the parts in order: each stretch of a long video, and the other inputs in groups of about this effort."""
    parts: list[Part] = []
    first = 0
    for place, source in enumerate(inputs):
        if stretches := stretches_of(source, settings):
            parts += Part(first, inputs[first:place]).split(effort) if first < place else ()
            parts += [Part(place, [source], number, seconds) for number, seconds in stretches.items()]
            first = place + 1
    return parts + list(Part(first, inputs[first:]).split(effort) if first < len(inputs) else ())


def worker_death_message(source: Input) -> str:
    return f"{source.name}: each worker that read it died, perhaps for lack of memory"


class StretchCache:
    """Keeps finished stretches in a hidden folder for each video, named after all that decides their values."""

    def __init__(self, parent: Path, description: Record) -> None:
        self._parent, self._decisive = parent, [start_of(1), *decisive(description)]

    def path(self, source: Input, number: int) -> Path:
        state = _digest([source.bytes, source.modified, fingerprint(source.path, source.bytes), self._decisive])
        return self._parent / f"{_KEPT_PREFIX}{_digest(source.path)}-{state}" / str(number)

    def has(self, source: Input, number: int) -> bool:
        return self.path(source, number).exists()

    def put(self, source: Input, number: int, file: Path) -> None:
        path = self.path(source, number)
        with writing(self._parent):
            path.parent.mkdir(exist_ok=True)
            file.replace(path)

    def clear(self, source: Input) -> None:
        """Delete this video's stretches, including any that were made with other settings."""
        for folder in self._parent.glob(f"{_KEPT_PREFIX}{_digest(source.path)}-*"):
            shutil.rmtree(folder, ignore_errors=True)


class Arrivals:
    """Has `workers` do the parts, and gives out their results as they are needed. `advance` is told the share done."""

    def __init__(
        self,
        parts: Sequence[Part],
        assignment: Assignment,
        stretch_cache: StretchCache,
        workers: int | str,
        advance: Advance,
    ) -> None:
        self._assignment, self._stretch_cache = assignment, stretch_cache
        self._spent, total = 0.0, sum(part.effort for part in parts)
        self._show: Callable[[], None] = lambda: advance(self._spent / total)
        # While a long video is analysed, this process has little else to do. Taking stretches spares it a worker.
        takes_part = isinstance(workers, int) and all(part.stretch is not None for part in parts)
        here = assignment.stretch if takes_part else None
        self._results = run_parts(assignment.perform, parts, workers, self._show, here)
        self.close = self._results.close
        self._awaited = {(part.first, part.stretch) for part in parts if part.stretch is not None}
        # Counted in inputs, as a part comes back as several if a worker died.
        self._others = sum(len(part.inputs) for part in parts if part.stretch is None)
        self._current: float = 0  # the place of the long video that is being joined
        self._deadly: set[tuple[int, int]] = set()
        self.early: dict[int, Result] = {}  # parts other than stretches, by the place of their first input
        self.lost: set[int] = set()  # the places of the videos that ended at a stretch that kills its workers

    def part(self, first: int) -> Result:
        """Wait for the part whose first input is at this place in the run, and return its result."""
        self._wait(lambda: first not in self.early)
        return self.early.pop(first)

    def other_parts(self) -> Iterator[Result]:
        """Yield the results of all parts other than stretches, as they arrive."""
        self._current = math.inf
        while self._others or self.early:
            self._wait(lambda: not self.early)
            yield self.early.pop(next(iter(self.early)))

    def stretch(self, first: int, source: Input, number: int) -> Stretch | None:
        """Wait for one stretch of a video and return it, or None if it failed.

        A stretch that no other process was given, or whose file is damaged, is analysed in this process.
        """
        self._current = first
        self._wait(lambda: (first, number) in self._awaited)
        if (first, number) in self._deadly:
            self.lost.add(first)
            raise InputError(worker_death_message(source))
        path = self._stretch_cache.path(source, number)
        if (stretch := Stretch.load(path)) is None:
            for file in self._assignment.stretch(Part(first, [source], number)).files:
                self._stretch_cache.put(source, number, file)
        return stretch or Stretch.load(path)

    def _wait(self, must_wait: Callable[[], bool]) -> None:
        while must_wait():
            part, done = next(self._results)
            self._spent += part.effort
            self._show()
            if part.stretch is None:
                self.early[part.first] = part, done
                self._others -= len(part.inputs)
                continue
            self._awaited.remove((part.first, part.stretch))
            if done is None:
                self._deadly.add((part.first, part.stretch))
            elif done.files and part.first >= self._current:
                self._stretch_cache.put(part.inputs[0], part.stretch, done.files[0])
            elif done.files:  # its video did not need it, and is finished
                done.files[0].unlink()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
