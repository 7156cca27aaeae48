"""A typed table: its header, and rows of text that fit it, from a text file or a workbook."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mien.errors import DataError
from mien.spreadsheets.cells import Marks, marks_shown
from mien.spreadsheets.headers import HeaderScore, NumberedRow
from mien.spreadsheets.text import text_rows

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
# A workbook is read whole, and a small file can unpack to more than there is memory for.
MAX_WORKBOOK_MEBIBYTES = 1024


@dataclass(frozen=True)
class TypedTable:
    header: list[str]
    rows: Iterator[NumberedRow]  # can be read once; none is blank, and each has a cell for each column
    separator: str | None  # None for a workbook

    def marks(self, rows: Sequence[NumberedRow], number_columns: Iterable[int]) -> Marks:
        """Return what these rows show of the marks in numbers. Where they show nothing, the point is the decimal one.

        Between commas, and in a workbook, "6,12" is more often a list than a number. There, only the columns that
        must hold numbers count.
        """
        columns = list(number_columns if self.separator in (",", None) else range(len(self.header)))
        shown = marks_shown(row[column] for _, row in rows for column in columns)
        return shown if shown.decimal or "." in shown.thousands else shown._replace(decimal=".")


def open_table(path: Path, score: HeaderScore, wanted: str, max_mebibytes: int | None = None) -> TypedTable:
    """Find the header of a table, which is the row with the highest `score`, and start to read the rows under it.

    Whatever is wrong with the file raises a `DataError`. If it has no header, the message says what was `wanted`.
    """
    suffix = path.suffix.lower()
    if suffix == ".numbers":
        raise DataError(f"{path}: is a Numbers file; export it as Excel or CSV")
    if suffix in WORKBOOK_SUFFIXES:
        # Its libraries would add more than 3% to a short run on text files.
        from mien.spreadsheets.workbooks import workbook_rows

        _check_size(path, max_mebibytes or MAX_WORKBOOK_MEBIBYTES)
        separator, rows = None, iter(workbook_rows(path, score, wanted))
    else:
        if max_mebibytes:
            _check_size(path, max_mebibytes)
        separator, rows = text_rows(path, score, wanted)
    header = [name.strip() for name in next(rows)[1]]
    return TypedTable(header, _fitted(path, header, rows), separator)


def _check_size(path: Path, max_mebibytes: int) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:
        size = path.stat().st_size
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or error}") from error
    if size > max_mebibytes * 1024**2:
        raise DataError(f"{path}: over the limit of {max_mebibytes:,} MiB for such a table; split it")


def _fitted(path: Path, header: list[str], rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    """Give each row the header's length. Leave out blank rows, comments, and the header where it is repeated."""
    for number, row in rows:
        cells = list(map(str.strip, row))
        if len(cells) != len(header):
            if any(cells[len(header) :]):
                cause = f"has {len(cells)} cells, and so more cells than the header"
                raise DataError(f"{path}, row {number}: {cause}; quote any cell that holds the separator")
            cells = (cells + [""] * len(header))[: len(header)]
        is_comment = cells[0].startswith("# ") and not any(cells[1:])
        if any(cells) and not is_comment and cells != header:
            yield number, cells
