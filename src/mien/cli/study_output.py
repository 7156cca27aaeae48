"""Where a table that is made from a study goes: a file, a pipe or the terminal."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mien.errors import UsageError
from mien.files import writing
from mien.outputs import ELAN, OutputFile, Record
from mien.series.study import Study
from mien.tables.elan import elan_paths, write_elan
from mien.tables.writing import TABLE_SUFFIXES, TableWriter, as_arrow, write_table
from mien.wording import counted, printable, say

_ROWS_SHOWN = 40


class StudyOutput:
    """Made before the work, so that an output which may not be written is refused at once."""

    def __init__(self, study: Study, path: Path | None, kind: str, *, force: bool, trials: Path | None = None) -> None:
        if path and path.suffix.lower() not in TABLE_SUFFIXES:
            raise UsageError(f"{path}: the name given to -o must end in {' or '.join(TABLE_SUFFIXES)}")
        self._study, self.inputs = study, [*study.records, *filter(None, [trials])]
        self._file = path and OutputFile(path, kind, inputs=self.inputs, force=force, recorded=True)

    def write(self, table: pd.DataFrame, record: Record, noun: str, shown: Sequence[str]) -> None:
        """A terminal gets only the first rows of the columns `shown`."""
        if self._file:
            with self._file.written(record) as partial:
                write_table(table, partial)
            say(f"{self._file.path}: {counted(len(table), noun)} from {counted(len(self._study.videos), 'video')}")
        elif sys.stdout.isatty():
            _show(table[[name for name in shown if name in table]], noun)
        else:
            with writing("standard output"):
                TableWriter(sys.stdout.buffer).write(as_arrow(table))


def save_elan(events: pd.DataFrame, study: Study, path: Path, record: Record, *, force: bool) -> None:
    """An ELAN file has one timeline, so several videos get one each."""
    paths = elan_paths(path, list(study.videos))
    files = [OutputFile(own, ELAN, inputs=study.records, force=force, recorded=True) for own in paths]
    for file, (source, video) in zip(files, study.videos.items(), strict=True):
        own = events[events["source"] == source]
        with file.written(record) as partial:
            write_elan(own, partial, video or Path(source))
        say(f"{file.path}: {counted(len(own), 'event')}")


def _show(table: pd.DataFrame, noun: str) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if table["source"].nunique() == 1:
        table = table.drop(columns="source")
    grid = Table(*table.columns, box=None)
    for row in table.head(_ROWS_SHOWN).itertuples(index=False):
        cells = ("" if pd.isna(cell) else f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        grid.add_row(*(Text(printable(cell)) for cell in cells))
    note = f"[dim]{counted(len(table), noun)}. Add -o NAME.csv for them all, with every column."
    Console().print(grid, note, highlight=False)
