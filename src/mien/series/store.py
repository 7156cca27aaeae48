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

    @property
    def pieces(self) -> int:
        return len(self._firsts) - 1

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
        return {name: partial(self._read, name) for name in self._held}

    def piece(self, number: int, name: str) -> Array:
        """Return one column of one piece. The pieces are numbered from 0, as they were added."""
        if self._file is None or number == self.pieces - 1:
            return self._held[name]
        start, end = self._firsts[number : number + 2]
        self._file.seek(4 * (start * len(self._held) + list(self._held).index(name) * (end - start)))
        return np.frombuffer(self._file.read(4 * (end - start)), np.float32)

    def _read(self, name: str, rows: Array) -> Array:
        """Only the pieces that `rows` reach are read, so a person who is seen briefly costs little."""
        if not len(rows) or self._file is None:
            return self._held[name][rows]
        first, stop = bisect_right(self._firsts, rows.min()) - 1, bisect_right(self._firsts, rows.max())
        values = np.concatenate([self.piece(number, name) for number in range(first, stop)])
        return np.asarray(values[rows - self._firsts[first]])
