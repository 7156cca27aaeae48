"""Running `mien analyze`: choosing where the rows go, reporting on the way, and giving the exit status."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from mien.batch.inputs import Input, find_inputs
from mien.batch.run import Batch
from mien.errors import UsageError
from mien.files import refuse_overwriting, writing
from mien.pipeline.scoring import schema_for
from mien.progress import progress_bar
from mien.tables.records import Outcome
from mien.tables.writing import TABLE_SUFFIXES, TableWriter
from mien.wording import counted, print_message

_INTERRUPTED = 130


def run(
    batch: Batch, names: Sequence[str], output: str | None, *, skip: Sequence[Path], parquet: bool, force: bool
) -> int:
    """Analyse the named files and folders, but for the folders in `skip`, and return the exit status."""
    began, job = time.monotonic(), batch.job
    target = None if output in (None, "-") else Path(output or "")
    is_folder = target is not None and _is_folder(output or "", [*names, os.fspath(job.settings.model_file)])
    if parquet and not is_folder and not (target and target.suffix.lower() == ".parquet"):
        raise UsageError("--parquet goes with a folder as -o; for one table, end its name in .parquet")
    inputs = _outside(skip, find_inputs(names))
    overview = None
    if output is None and job.format == "mien" and sys.stdout.isatty():
        from mien.cli.overview import Overview  # with Rich, it takes 5% of a run on one photo

        overview = Overview(schema_for(job.settings))
    batch.finished = _report
    try:
        rows_reach_the_screen = target is None and overview is None and sys.stdout.isatty()
        with progress_bar(
            f"Analysing {counted(len(inputs), 'input')}", shown=not rows_reach_the_screen
        ) as batch.advance:
            if target is None:
                with writing("standard output"):
                    batch.to_stream(inputs, overview.add if overview else TableWriter(sys.stdout.buffer).write)
            elif is_folder:
                batch.to_folder(inputs, target, ".parquet" if parquet else ".csv", force=force)
            else:
                batch.to_table(inputs, target, force=force)
    except KeyboardInterrupt:
        kept = f"; the rows so far are in {batch.unfinished}" if batch.unfinished else ""
        resumable = "; finished tables are kept, and the same command does the rest"
        print_message(f"interrupted{resumable if is_folder else kept}")
        return _INTERRUPTED
    if overview:
        from rich.console import Console

        Console().print(overview, "[dim]Add -o results.csv for the whole table.", highlight=False)
    elif target:
        print_message(f"{target}: {_totals(batch.outcomes)} ({time.monotonic() - began:.1f} s)")
    # An error in mien waits until every other input is done, and then shows its traceback.
    for outcome in batch.outcomes:
        if outcome.fault:
            raise outcome.fault
    return int(any(outcome.problem for outcome in batch.outcomes))


def _outside(folders: Sequence[Path], inputs: list[Input]) -> list[Input]:
    """Return the inputs that are in none of the folders."""
    for folder in map(os.path.abspath, folders):
        inputs = [source for source in inputs if not Path(source.path).is_relative_to(folder)]
        if not inputs:
            raise UsageError("--skip leaves no image or video to analyse")
    return inputs


def _is_folder(output: str, inputs: Sequence[str]) -> bool:
    """Return whether `-o` names a folder rather than one table, or raise a `UsageError` if it can be neither."""
    path = Path(output)
    if not output:
        raise UsageError("the name given to -o is empty")
    refuse_overwriting(path, inputs)
    if path.is_dir() or output.endswith(("/", os.sep)):
        return True
    if path.suffix.lower() in TABLE_SUFFIXES:
        return False
    if path.exists() or path.suffix[1:].isalpha() or path.suffix.lower() in (".mp4", ".h5"):
        raise UsageError(f"{output}: -o takes a .csv or .parquet table, or a folder, which may end in a slash")
    return True


def _report(outcome: Outcome) -> None:
    for message in filter(None, (outcome.problem, outcome.warning)):
        print_message(message)


def _totals(outcomes: Sequence[Outcome]) -> str:
    """Return the closing line's counts of inputs, problems and frames."""
    frames = sum(outcome.frames for outcome in outcomes)
    with_a_face = sum(outcome.frames_with_a_face for outcome in outcomes)
    notes = {
        "done before": sum(outcome.skipped for outcome in outcomes),
        "with no face": sum(bool(outcome.frames) and not outcome.frames_with_a_face for outcome in outcomes),
        "cut short or damaged": sum(bool(outcome.problem and outcome.frames) for outcome in outcomes),
        "not redone": sum(outcome.kept for outcome in outcomes),
        "unreadable": sum(bool(outcome.problem) and not (outcome.frames or outcome.kept) for outcome in outcomes),
    }
    inputs = ", ".join(
        [counted(len(outcomes), "input"), *(f"{count:,} {note}" for note, count in notes.items() if count)]
    )
    return f"{inputs}; a face in {with_a_face:,} of {counted(frames, 'frame')}"
