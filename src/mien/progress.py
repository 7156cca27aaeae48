"""The progress bar of every command. It is drawn on standard error, and only if that is a terminal."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

# Work that is over sooner than this shows no bar, and does not pay for importing one.
_QUIET_SECONDS = 0.4
_REFRESH_SECONDS = 0.1

T = TypeVar("T")
# A program that runs a command sets this to be told each bar's label and share, in place of the bar being drawn.
listener: Callable[[str, float], None] | None = None


@contextmanager
def progress_bar(label: str, *, shown: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done, 0 to 1. It is cheap enough to call for every frame."""
    if listener:
        listener(label, 0.0)
        yield partial(listener, label)
        return
    if not (shown and sys.stderr.isatty()):
        yield lambda share: None
        return
    due = time.monotonic() + _QUIET_SECONDS
    bar: Any = None

    def show(share: float) -> None:
        nonlocal bar, due
        if time.monotonic() >= due:
            due = time.monotonic() + _REFRESH_SECONDS
            bar = bar or stack.enter_context(_bar(label))
            bar.update(bar.task_ids[0], completed=share, refresh=True)

    with ExitStack() as stack:
        yield show


def with_progress(steps: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Yield the steps, and move a progress bar as each of the `total` is finished."""
    with progress_bar(label) as show:
        for done, step in enumerate(steps, 1):
            yield step
            show(done / max(total, 1))


def _bar(label: str) -> Any:
    # Importing these takes 5% of a run on one photo, which shows no bar.
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn

    # The spinner shows life while long videos are with other processes, which report only when they are done.
    columns = [SpinnerColumn("line"), TextColumn("{task.description}", markup=False), BarColumn()]
    columns += [TaskProgressColumn(), TimeRemainingColumn()]
    # Standard output may be carrying the table, so it is left alone.
    bar = Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)
    bar.add_task(label, total=1)
    return bar
