"""The rows of a UTF-8 text table, whatever its separator."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from mien.errors import DataError
from mien.spreadsheets.headers import MAX_ROWS_ABOVE_HEADER, HeaderScore, NumberedRow, best_header


def text_rows(path: Path, score: HeaderScore, wanted: str) -> tuple[str, Iterator[NumberedRow]]:
    """Return the separator, and the rows from the header on. The file is read only as the rows are asked for.

    If no row has a `score`, this raises a `DataError` that says what was `wanted`.
    """
    lines = _lines(path)
    top = list(islice(lines, MAX_ROWS_ABOVE_HEADER + 1))
    # R's `write.table` puts spaces between cells, but so does any title, so spaces are the last resort.
    for separators in ",;\t|", " ":
        found = {mark: best_header([line.split(mark) for line in top], score) for mark in separators}
        separator = max(found, key=lambda mark: found[mark][0])
        best_score, above = found[separator]
        if best_score:
            if _has_row_names(top[above : above + 2], separator):
                top[above] = f'""{separator}{top[above]}'
            return separator, _rows(path, chain(top[above:], lines), separator, above)
    start = "".join(top).strip().partition("\n")[0][:80]
    raise DataError(f"{path}: {wanted}; " + (f"it starts {start!r}" if start else "it is empty"))


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from file
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or error}") from error
    except UnicodeDecodeError:
        raise DataError(f"{path}: is not UTF-8 text; save it as CSV UTF-8, or as .xlsx") from None


def _rows(path: Path, lines: Iterator[str], separator: str, above: int) -> Iterator[NumberedRow]:
    number = above
    try:
        for number, row in enumerate(
            csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), above + 1
        ):
            yield number, row
    except csv.Error as error:
        raise DataError(f"{path}, row {number + 1}: {error}; look for an unclosed quote") from None


def _has_row_names(header_and_row: list[str], separator: str) -> bool:
    """Say whether rows are numbered in a first column that the header leaves out, as by R's `write.table`."""
    # Between commas, a bare number and one cell too many may as well be a decimal comma.
    row_name = r'"\d+",' if separator == "," else rf'"?\d+"?[{separator}]'
    if len(header_and_row) < 2 or not re.match(row_name, header_and_row[1]):
        return False
    names, cells = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in header_and_row)
    return len(cells) == len(names) + 1 and cells[-1] != ""
