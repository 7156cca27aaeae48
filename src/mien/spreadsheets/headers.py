"""Finding a table's header among its first rows, and comparing the names of columns."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from mien.errors import DataError

# Titles and notes may take up this many rows before the header.
MAX_ROWS_ABOVE_HEADER = 30

# Takes the `name_key` of each cell of a row, and says how much the row looks like the wanted header: 0 for not at all.
HeaderScore: TypeAlias = Callable[[list[str]], int]
# A row's number, from 1 as a spreadsheet shows it, and its cells.
NumberedRow: TypeAlias = tuple[int, list[str]]


def name_key(name: str) -> str:
    """Return a name without its letter case, spaces and punctuation, so that `Box X` matches `box_x`."""
    return "".join(filter(str.isalnum, name.lower()))


def best_header(rows: Sequence[Sequence[str]], score: HeaderScore) -> tuple[int, int]:
    """Return the highest score of any of these rows, and the position of the first row that has it."""
    scores = [score([name_key(cell) for cell in row]) for row in rows] or [0]
    return max(scores), scores.index(max(scores))


def refuse_duplicate_columns(table_name: object, names: list[str]) -> None:
    """Raise a `DataError` if two columns have one name. Columns with no name are ignored."""
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise DataError(f"{table_name}: two columns are named {twice[0]}; remove or rename one")
