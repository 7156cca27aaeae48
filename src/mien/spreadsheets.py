"""Tables as people type them, or as a spreadsheet saves them: any separator, with titles and blank rows."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from mien.errors import DataError

LINES_ABOVE_HEADER = 30
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


def squeezed(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.lower()))


def find_header(lines: Iterable[str], score: Callable[[list[str]], int]) -> tuple[int, str] | None:
    """The number of lines above the header, and the separator: those whose squeezed cells score most, if above 0."""
    best, most = None, 0
    for above, line in enumerate(islice(lines, LINES_ABOVE_HEADER)):
        for separator in ",;\t|":
            if (count := score([squeezed(cell) for cell in line.split(separator)])) > most:
                best, most = (above, separator), count
    return best


def read_rows(
    path: Path, score: Callable[[list[str]], int], wanted: str, max_mebibytes: int
) -> Iterator[tuple[int, list[str]]]:
    """The header and the rows under it that are not blank, each with its number as a spreadsheet shows it.

    `score` is that of `find_header`, and `wanted` says what is wrong when no line has one.
    """
    if path.suffix.lower() in _WORKBOOKS:
        raise DataError(f"{path}: is a workbook; save it as CSV UTF-8")
    try:
        if path.stat().st_size > max_mebibytes * 1024**2:
            raise DataError(f"{path}: over the limit of {max_mebibytes:,} MiB for such a table; split it")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError:
        raise DataError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from None
    if (header := find_header(io.StringIO(text), score)) is None:
        start = text.strip().partition("\n")[0][:80]
        raise DataError(f"{path}: {wanted}; " + (f"it starts {start!r}" if start else "it is empty"))
    line, separator = header
    lines = islice(io.StringIO(text), line, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            line += 1
            cells = [cell.strip() for cell in row]
            if any(cells) and not (cells[0].startswith("# ") and not any(cells[1:])):
                yield line, cells
    except csv.Error as error:
        raise DataError(f"{path}, row {line + 1}: {error}; look for an unclosed quote") from None
