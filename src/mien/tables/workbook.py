"""Writing a table as an Excel workbook, in which text stays text."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import IO, Any

import pandas as pd
from openpyxl import Workbook  # type: ignore[import-untyped]
from openpyxl.cell import WriteOnlyCell  # type: ignore[import-untyped]
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE  # type: ignore[import-untyped]

from mien.errors import UsageError

# The size of a sheet in Excel, less the header.
MAX_ROWS, MAX_COLUMNS = 2**20 - 1, 2**14
# Excel keeps 15 digits, and would change a longer id.
_LARGEST_WHOLE_NUMBER = 10**15


def write_workbook(pieces: Iterable[pd.DataFrame], file: IO[bytes]) -> int:
    """Write tables with the same columns to one sheet, and return the number of rows.

    A table that is too large for a sheet raises a `UsageError`.
    """
    held, rows = [], 0
    for piece in pieces:
        held.append(piece)
        rows += len(piece)
        if rows > MAX_ROWS or piece.shape[1] > MAX_COLUMNS:
            raise UsageError(
                f"a workbook holds {MAX_ROWS:,} rows of {MAX_COLUMNS:,} columns, and this table is larger; "
                "write a .csv or .parquet file, or ask for less with --measures"
            )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("mien")
    sheet.freeze_panes = "A2"
    sheet.append([_cell(sheet, str(name)) for name in held[0]])
    for piece in held:
        # Widened directly, a single-precision 0.7 would show as 0.699999988.
        singles = piece.select_dtypes("float32")
        piece = piece.assign(**{name: singles[name].to_numpy().astype(str).astype(float) for name in singles})
        for row in piece.astype(object).itertuples(index=False):
            sheet.append([_cell(sheet, value) for value in row])
    book.save(file)
    return rows


def _cell(sheet: Any, value: Any) -> Any:
    if pd.isna(value):
        return None
    if isinstance(value, bool) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, int) and abs(value) < _LARGEST_WHOLE_NUMBER:
        return value
    # A workbook's XML cannot hold control characters, so they are written in the escape that Excel reads back.
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value)))
    # openpyxl would take "=1+1" for a formula and "#N/A" for an error. The format keeps 007 as text when it is edited.
    cell.data_type, cell.number_format = "s", "@"
    return cell
