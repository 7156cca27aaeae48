"""The rows of a workbook (.xlsx, .xls or .ods), as its user sees them."""

import re
import warnings
import zipfile
from contextlib import closing
from datetime import time, timedelta
from pathlib import Path
from typing import Any

import openpyxl  # type: ignore[import-untyped]
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from mien.errors import DataError
from mien.spreadsheets.headers import MAX_ROWS_ABOVE_HEADER, HeaderScore, NumberedRow, best_header


def workbook_rows(path: Path, score: HeaderScore, wanted: str) -> list[NumberedRow]:
    """Return the rows, from the header on, of the one visible sheet that holds the table.

    This raises a `DataError` if several sheets do, or one that says what was `wanted` if none does.
    """
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheet, above = _sheet_with_table(path, workbook, score, wanted)
        cells = sheet.to_python(skip_empty_area=False)
        _show_clock_times(path, sheet.name, cells)
        _fill_merged_cells(path, sheet, cells)
    except CalamineError as error:
        raise DataError(f"{path}: is damaged, locked by a password, or no workbook ({error})") from None
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or error}") from error
    return [(number, list(map(_as_text, row))) for number, row in enumerate(cells[above:], above + 1)]


def _sheet_with_table(
    path: Path, workbook: CalamineWorkbook, score: HeaderScore, wanted: str
) -> tuple[CalamineSheet, int]:
    """Return the sheet, and the number of rows above its header."""
    found = []
    for about in workbook.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet:
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=path.suffix.lower() != ".ods")
            top = sheet.to_python(skip_empty_area=False, nrows=MAX_ROWS_ABOVE_HEADER + 1)
            found.append((sheet, *best_header([list(map(_as_text, row)) for row in top], score)))
    best_score = max((points for _, points, _ in found), default=0)
    if not best_score:
        raise DataError(f"{path}: {wanted}, in any of its visible sheets")
    # A sheet of notes may well name one of the columns in passing.
    tables = [(sheet, above) for sheet, points, above in found if points >= min(best_score, 2)]
    if len(tables) > 1:
        # They may be the blocks of one study, but just as well a copy or a pilot, which must not be counted in.
        names = " and ".join(repr(sheet.name) for sheet, _ in tables)
        raise DataError(f"{path}: the sheets {names} each hold such a table; put all rows on one, and hide the others")
    return tables[0]


def _fill_merged_cells(path: Path, sheet: CalamineSheet, cells: list[list[Any]]) -> None:
    """Copy the value of each merged cell, which a workbook stores only at its top left, to all that it covers."""
    if path.suffix.lower() == ".ods":
        with zipfile.ZipFile(path) as archive:
            if re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
                raise DataError(f"{path}: has cells that are merged over rows; split them, or save it as .xlsx")
        return
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for row in cells[top : bottom + 1]:
            for column in range(left, min(right + 1, len(row))):
                row[column] = cells[top][left]


def _show_clock_times(path: Path, sheet_name: str, cells: list[list[Any]]) -> None:
    """Turn a time that Excel shows as `0:25` back into that text.

    Excel stores it as 25 minutes, exactly as it does `0:25:00`. Only the cell's format tells the two apart.
    """
    whole_minutes = {
        (row, column): round(seconds / 60)
        for row, values in enumerate(cells)
        for column, cell in enumerate(values)
        if isinstance(cell, time | timedelta) and (seconds := _seconds(cell)) and not seconds % 60
    }
    # LibreOffice, whose format .ods is, shows such a time with its seconds.
    if not whole_minutes or path.suffix.lower() == ".ods":
        return
    if not zipfile.is_zipfile(path):
        (row, _), minutes = next(iter(whole_minutes.items()))
        typed = f"{minutes // 60}:{minutes % 60:02}"
        raise DataError(f"{path}, row {row + 1}: has a time that may be {typed} or {typed}:00; save it as .xlsx")
    with (
        path.open("rb") as file,
        warnings.catch_warnings(action="ignore"),  # about parts of the workbook that openpyxl would not save again
        closing(openpyxl.load_workbook(file, read_only=True)) as workbook,
    ):
        sheet = workbook[sheet_name]
        sheet.reset_dimensions()  # some programs state them wrongly
        for row, formatted in enumerate(sheet.iter_rows()):
            for column, cell in enumerate(formatted):
                if (minutes := whole_minutes.get((row, column), 0)) and "s" not in cell.number_format.lower():
                    cells[row][column] = f"{minutes // 60}:{minutes % 60:02}"


def _seconds(cell: time | timedelta) -> float:
    if isinstance(cell, time):
        cell = timedelta(hours=cell.hour, minutes=cell.minute, seconds=cell.second, microseconds=cell.microsecond)
    return cell.total_seconds()


def _as_text(cell: object) -> str:
    if isinstance(cell, timedelta):  # Python would write 25 hours as "1 day, 1:00:00"
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        sign = "-" if cell < timedelta() else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    # A workbook holds 12 as 12.0, and the result of a formula with its binary error.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
