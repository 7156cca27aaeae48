"""Codes in FACS notation, such as `1B+2C+L12A`, as a column for each action unit."""

import math
import re
from collections.abc import Collection

import pandas as pd

from mien.datasets.names import plain, unit_name, units_among
from mien.errors import DataError
from mien.facs import ACTION_UNITS

# Before the number may stand a side (left, right, unilateral or asymmetric), a lip (top or bottom), or the mark of a
# head or eye movement. After it may stand an intensity, and in some labs the side.
_TERM = re.compile(r"[lruatbm]?(?:a[ud][lr]?)?(\d{1,2})(?:\.0)?([a-e])?[lr]?")
_INTENSITIES = "abcde"
_AT_REST = "neutral"  # also written 0

# FACS has codes for what the coder could not see. The units in those parts are unknown, and not absent.
_ALL = range(1, 70)
_UNITS_HIDDEN_BY: dict[int, Collection[int]] = {
    70: (1, 2, 4),  # the brows and forehead
    71: (5, 6, 7, *range(41, 47), *range(61, 70)),  # the eyes
    72: range(8, 40),  # the lower face
    73: _ALL,  # the whole face
    74: _ALL,  # unscorable
}


def with_facs_units(table: pd.DataFrame) -> pd.DataFrame:
    """Fill the AU columns of each row that has a code in `facs`. A unit that a code leaves out is absent.

    The columns are those of mien's own units, and of any other that a code lists or the table has. A row with a blank
    code is left as it is, and so is each cell that is already filled.
    """
    if "facs" not in table or table.facs.isna().all():
        return table
    first_rows = table.dropna(subset="facs").drop_duplicates("facs")
    codes = {row.facs: parse_code(row.facs, row.origin) for row in first_rows.itertuples()}
    numbers = {int(unit[2:]) for unit in (*ACTION_UNITS, *units_among(table.columns))}
    numbers = numbers.union(*codes.values()).difference(_UNITS_HIDDEN_BY)
    columns = {}
    for number in sorted(numbers):
        unit = unit_name(number)
        labels = {code: _label(listed, number) for code, listed in codes.items()}
        presence = table.facs.map({code: label[0] for code, label in labels.items()}).astype(float)
        intensity = table.facs.map({code: label[1] for code, label in labels.items()}).astype(float)
        if unit in table:
            for row in table[(table[unit] - presence).abs() > 0.5].head(1).itertuples():
                raise DataError(f"{row.origin}: its {unit} contradicts its FACS code {row.facs!r}; correct one of them")
        for name, values in (unit, presence), (f"{unit}_intensity", intensity):
            columns[name] = table[name].fillna(values) if name in table else values
    return pd.concat([table.drop(columns=list(columns), errors="ignore"), pd.DataFrame(columns)], axis=1)


def parse_code(code: str, origin: str) -> dict[int, float]:
    """Return the intensity, 1 to 5, of each unit that a code lists, or NaN where the code gives none.

    A unit that is listed for both sides gets the stronger one's. `origin` names the row, for the message.
    """
    listed: dict[int, float] = {}
    text = re.sub(r"\b(a[ud]) ", r"\1", plain(code))
    for term in re.findall(r"[^+,; ]+", "0" if text == _AT_REST else text) or [text]:
        if not (match := _TERM.fullmatch(term)):
            raise DataError(
                f"{origin}: {term.upper()!r} in the FACS code {code!r} is no action unit; write a code such as "
                "1B+2C+L12A, or 0 for a face at rest, in a cell that is formatted as text"
            )
        number, intensity = int(match[1]), _INTENSITIES.index(match[2]) + 1 if match[2] else math.nan
        if number and (math.isnan(listed.get(number, math.nan)) or intensity > listed[number]):
            listed[number] = intensity
    return listed


def _label(listed: dict[int, float], number: int) -> tuple[float, float]:
    """Return a unit's presence and intensity under one code."""
    if number in listed:
        return 1, listed[number]
    is_hidden = any(number in _UNITS_HIDDEN_BY.get(other, ()) for other in listed)
    return (math.nan, math.nan) if is_hidden else (0, 0)
