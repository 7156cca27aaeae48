"""Where a table that is made from a study goes: a file, a pipe or the terminal."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING

import pandas as pd

from mien.files import writing
from mien.media.kinds import is_image
from mien.outputs import ELAN, OutputFile
from mien.record import Record
from mien.series.studies.study import Study
from mien.tables.elan import elan_paths, write_elan
from mien.tables.writing import TABLE_SUFFIXES, TableWriter
from mien.wording import counted, print_message, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS_SHOWN = 40
_SUFFIXES = (*TABLE_SUFFIXES, ".xlsx")
_P_VALUES = ("p", "p_adjusted")
_PLOT_SUFFIXES = (".png", ".pdf", ".svg")


class StudyOutput:
    """A command's table and its plot, each of which may go to several files.

    Make it before the work begins, so that an output which may not be written is refused at once. Then call `draw` if
    there is a plot, and `write`, which saves both.
    """

    def __init__(
        self,
        study: Study,
        paths: Sequence[Path] | None,
        kind: str,
        *,
        force: bool,
        trials: Path | None = None,
        plot: Sequence[Path] | None = None,
    ) -> None:
        self._study, inputs = study, [*study.input_files, *filter(None, [trials])]
        self._files = [
            OutputFile(path, kind, inputs=inputs, suffixes=_SUFFIXES, force=force, recorded=True)
            for path in paths or ()
        ]
        self._plots = [
            OutputFile(path, "plot", inputs=inputs, suffixes=_PLOT_SUFFIXES, force=force) for path in plot or ()
        ]
        self._pictures: dict[OutputFile, bytes] = {}

    def write(
        self, table: pd.DataFrame | Iterable[pd.DataFrame], record: Record, noun: str, shown: Sequence[str]
    ) -> None:
        """Write the table, which may come in pieces, and then any plot that was drawn.

        A terminal gets only the first rows of the columns `shown`. `noun` is what a row is called in messages.
        """
        pieces = iter([table] if isinstance(table, pd.DataFrame) else table)
        if self._files:
            # One file takes the pieces as they come, so that a large table need not fit in memory.
            held = pieces if len(self._files) == 1 else list(pieces)
            for output in self._files:
                with output.written(record) as partial, partial.open("wb") as file:
                    rows = _write(held, file, partial.suffix)
                print_message(f"{output.path}: {counted(rows, noun)} from {self._sources()}")
        elif sys.stdout.isatty():
            first = next(pieces)
            _show(first[[name for name in first if name in shown]], counted(len(first) + sum(map(len, pieces)), noun))
        else:
            with writing("standard output"):
                _write(pieces, sys.stdout.buffer, ".csv")
        for output, picture in self._pictures.items():
            with output.written() as partial:
                partial.write_bytes(picture)
            print_message(f"{output.path}: drawn")

    def _sources(self) -> str:
        """Return how many recordings were read, as in "3 videos"."""
        n_photos = sum(is_image(PurePath(source)) for source in self._study.videos)
        counts = {"video": len(self._study.videos) - n_photos, "photo": n_photos}
        return " and ".join(counted(count, noun) for noun, count in counts.items() if count)

    def draw(self, plot: Callable[..., Figure], table: pd.DataFrame) -> None:
        """Draw the plot in memory, so that one which cannot be drawn is refused before anything is written."""
        from matplotlib.figure import Figure

        figure = plot(table, figure=Figure())
        for output in self._plots:
            # Given a file on a full disk, Matplotlib's PDF writer would also hide that error under one of its own.
            picture = io.BytesIO()
            figure.savefig(picture, format=output.path.suffix[1:], dpi=150)
            self._pictures[output] = picture.getvalue()


def _write(pieces: Iterable[pd.DataFrame], file: IO[bytes], suffix: str) -> int:
    if suffix.lower() == ".xlsx":
        # Importing openpyxl takes longer than a small summary does.
        from mien.tables.workbook import write_workbook

        return write_workbook(pieces, file)
    with TableWriter(file, suffix) as writer:
        for piece in pieces:
            writer.write(piece)
    return writer.rows


def save_elan(events: pd.DataFrame, study: Study, path: Path, record: Record, *, force: bool) -> None:
    """Write events for ELAN. Its files have one timeline, so each video gets a file of its own."""
    paths = elan_paths(path, list(study.videos))
    files = [OutputFile(own, ELAN, inputs=study.input_files, force=force, recorded=True) for own in paths]
    for file, (source, video) in zip(files, study.videos.items(), strict=True):
        own = events[events["source"] == source]
        with file.written(record) as partial:
            write_elan(own, partial, video or Path(source))
        print_message(f"{file.path}: {counted(len(own), 'event')}")


def _as_shown(cell: object, column: str) -> str:
    if pd.isna(cell):
        return ""
    if not isinstance(cell, float):
        return str(cell)
    if column in _P_VALUES:
        return f"{cell:.4f}" if cell >= 0.0001 else "<0.0001"
    return f"{cell:.2f}"


def _show(table: pd.DataFrame, count: str) -> None:
    # Only a terminal needs Rich, which is slow to import.
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    if "source" in table and table["source"].nunique() == 1:
        table = table.drop(columns="source")
    grid = Table(*(Column(Text(name)) for name in table), box=None)
    for row in table.head(_ROWS_SHOWN).itertuples(index=False):
        grid.add_row(*(Text(printable(_as_shown(cell, name))) for cell, name in zip(row, table, strict=True)))
    note = f"[dim]{count}. Add -o NAME.csv for them all, with every column."
    Console().print(grid, note, highlight=False)
