"""Tables as people type them, or as a spreadsheet or R saves them: workbooks, or text with any separator and titles."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from mien.errors import DataError

LINES_ABOVE_HEADER = 30
BLANKS = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_WITH_A_COMMA, _THOUSANDS = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?"), re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

Score = Callable[[list[str]], int]
Rows = list[tuple[int, list[str]]]


def squeezed(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.lower()))


def find_header(lines: Iterable[str], score: Score) -> tuple[int, str] | None:
    """The number of lines above the header, and the separator: those whose squeezed cells score most, if above 0."""
    top = list(islice(lines, LINES_ABOVE_HEADER))
    # R's `write.table` puts spaces between cells, but so does any title, so they are the last resort.
    for separators in ",;\t|", " ":
        layouts = [(above, separator) for above in range(len(top)) for separator in separators]
        scores = [score([squeezed(cell) for cell in top[above].split(separator)]) for above, separator in layouts]
        if any(scores):
            return layouts[scores.index(max(scores))]
    return None


def header_cells(header: str, first_row: str, separator: str) -> list[str]:
    """The names of the columns. R's `write.table` numbers its rows in a first column that the header leaves out."""
    names, cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in (header, first_row)
    )
    # Between commas, a bare number and one cell too many may as well be a decimal comma.
    is_numbered = re.match(r'"\d+",' if separator == "," else rf'"?\d+"?[{separator}]', first_row)
    has_row_names = bool(is_numbered) and len(cells) == len(names) + 1 and cells[-1] != ""
    return [""] * has_row_names + [name.strip() for name in names]


def with_decimal_points(rows: Rows) -> Rows:
    """Turn decimal commas into points, if any cell shows them to be that: 2,5 does, but 1,500 may be thousands."""
    if all(
        _THOUSANDS.fullmatch(cell) for _, row in rows for cell in row if "," in cell and _WITH_A_COMMA.fullmatch(cell)
    ):
        return rows
    return [(n, [cell.replace(",", ".") if _WITH_A_COMMA.fullmatch(cell) else cell for cell in row]) for n, row in rows]


def read_rows(path: Path, score: Score, wanted: str, max_mebibytes: int) -> Rows:
    """The header and the rows under it that are not blank, each with its number as a spreadsheet shows it.

    `score` is that of `find_header`, and `wanted` says what is wrong when no line has one. Of a workbook, the first
    sheet that has such a header is read.
    """
    if path.suffix.lower() == ".numbers":
        raise DataError(f"{path}: is a Numbers file; export it as Excel or CSV")
    try:
        if _unpacked_size(path) > max_mebibytes * 1024**2:
            raise DataError(f"{path}: over the limit of {max_mebibytes:,} MiB for such a table; split it")
        return (_workbook_rows if path.suffix.lower() in _WORKBOOKS else _text_rows)(path, score, wanted)
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or error}") from error
    except UnicodeDecodeError:
        raise DataError(f"{path}: is not UTF-8 text; save it as CSV UTF-8, or as .xlsx") from None


def refuse_twin_columns(what: object, names: list[str]) -> None:
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise DataError(f"{what}: two columns are named {twice[0]}; remove or rename one")


def fitted_rows(what: object, header: list[str], rows: list[tuple[int, list[Any]]]) -> Rows:
    """Each with a cell for each column, and without the header again, as where tables were pasted together."""
    for number, row in rows:
        if any(row[len(header) :]):
            cause = f"has {len(row)} cells, and so more cells than the header"
            raise DataError(f"{what}, row {number}: {cause}; quote any cell that holds the separator")
    return [(n, (row + [""] * len(header))[: len(header)]) for n, row in rows if list(map(str, row)) != header]


def _unpacked_size(path: Path) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:
        return path.stat().st_size


def _text_rows(path: Path, score: Score, wanted: str) -> Rows:
    text = path.read_text(encoding="utf-8-sig")
    if (header := find_header(io.StringIO(text), score)) is None:
        start = text.strip().partition("\n")[0][:80]
        raise DataError(f"{path}: {wanted}; " + (f"it starts {start!r}" if start else "it is empty"))
    above, separator = header
    lines, cells = list(io.StringIO(text))[above:], []
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            cells.append(row)
        if len(cells) > 1 and len(cells[1]) == len(cells[0]) + 1:
            cells[0] = header_cells(lines[0], lines[1], separator)
    except csv.Error as error:
        raise DataError(f"{path}, row {above + len(cells) + 1}: {error}; look for an unclosed quote") from None
    rows = list(_filled(cells, above))
    return rows if separator == "," else with_decimal_points(rows)


def _workbook_rows(path: Path, score: Score, wanted: str) -> Rows:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = [list(map(_as_typed, row)) for row in sheet.to_python(skip_empty_area=False)]
            scores = [score(list(map(squeezed, row))) for row in rows[:LINES_ABOVE_HEADER]]
            if any(scores):
                above = scores.index(max(scores))
                return list(_filled(rows[above:], above))
    except CalamineError as error:
        raise DataError(f"{path}: is damaged, locked by a password, or no workbook ({error})") from None
    raise DataError(f"{path}: {wanted}, in any of its sheets")


def _as_typed(cell: object) -> str:
    """A workbook holds 12 as 12.0, and the result of a formula with its binary error."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _filled(rows: Iterable[list[str]], above: int) -> Iterator[tuple[int, list[str]]]:
    for number, row in enumerate(rows, above + 1):
        cells = [cell.strip() for cell in row]
        if any(cells) and not (cells[0].startswith("# ") and not any(cells[1:])):
            yield number, cells
