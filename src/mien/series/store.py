"""A table's numbers by column. Those of a long table wait in a temporary file, so that memory holds only a few."""

from __future__ import annotations

import tempfile
import weakref
from bisect import bisect_right
from collections.abc import Callable, Mapping
from functools import partial
from typing import IO

import numpy as np

from mien.arrays import Array
from mien.files import writing

ColumnReader = Callable[[Array], Array]  # takes positions in a table, and returns one column's values there


class ColumnStore:
    """Takes pieces of the same float32 columns. A table of one piece stays in memory."""

    def __init__(self) -> None:
        self._firsts = [0]  # each piece's first row, and then the number of rows
        self._held: Mapping[str, Array] = {}
        self._file: IO[bytes] | None = None

    @property
    def rows(self) -> int:
        return self._firsts[-1]

    def add(self, piece: Mapping[str, Array]) -> None:
        if self._held:
            with writing(tempfile.gettempdir()):
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                self._file.writelines(values.tobytes() for values in self._held.values())
                self._file.flush()
        self._held = piece
        self._firsts.append(self.rows + len(next(iter(piece.values()))))

    def columns(self) -> Mapping[str, ColumnReader]:
        return {name: partial(self._read, name, place) for place, name in enumerate(self._held)}

    def _read(self, name: str, place: int, rows: Array) -> Array:
        """Only the pieces that `rows` reach are read, so a person who is seen briefly costs little."""
        if not len(rows) or self._file is None:
            return self._held[name][rows]
        first, stop = bisect_right(self._firsts, rows.min()) - 1, bisect_right(self._firsts, rows.max())
        parts = []
        for start, end in zip(self._firsts[first:stop], self._firsts[first + 1 :], strict=False):
            if end == self.rows and end - start == len(self._held[name]):
                parts.append(self._held[name])
            else:
                self._file.seek(4 * (start * len(self._held) + place * (end - start)))
                parts.append(np.frombuffer(self._file.read(4 * (end - start)), np.float32))
        return np.asarray(np.concatenate(parts)[rows - self._firsts[first]])
