"""What the text in a cell means: a blank, a number with either decimal mark, or the name of a person."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

# What spreadsheets, R and Python write for a missing value.
BLANKS = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")

_DECIMAL = re.compile(r"[-+]?(?:\d*|\d+(?::\d+)+)([.,])\d+(?:[eE][-+]?\d+)?")
# 1,500 is one and a half in Berlin and fifteen hundred in Boston, and 1.500 is the reverse.
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
# Thousands that can be nothing else: 1,250.5, 1.250,5, 1 250 or 1.250.000.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,\s'\u2019])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
# Leading zeros, or more digits than a float holds, make an id.
_PLAIN = re.compile(r"[-+]?(0|[1-9]\d{0,14})?(\.\d+)?(?<=\d)([eE][-+]\d{1,2})?")


class Marks(NamedTuple):
    """What the point and the comma are known to mean in a table. Each field holds none, one or both of them."""

    decimal: str = ""
    thousands: str = ""


# For a column whose numbers are too small to have thousands.
EITHER_MARK = Marks(decimal=".,")


class AmbiguousNumberError(ValueError):
    """A number such as 1,500, in a table that does not show what its mark means."""


def marks_shown(cells: Iterable[str], *, are_whole: bool = False) -> Marks:
    """Return what these cells prove: 2,5 proves a decimal comma, and 1,250.5 both marks, but 1,500 proves nothing.

    If the numbers `are_whole`, as frames are, 1,500 does prove a mark for thousands, and only 1,000 is left open.
    """
    decimal, thousands = set(), set()
    for cell in set(cells):
        if ambiguous := _AMBIGUOUS.fullmatch(cell):
            if are_whole and not cell.endswith("000"):
                thousands.add(ambiguous[1])
        elif number := _DECIMAL.fullmatch(cell):
            decimal.add(number[1])
        elif grouped := _GROUPED.fullmatch(cell):
            thousands.add(grouped[1])
            decimal.add(grouped[2] or "")
    return Marks("".join(sorted(decimal)), "".join(sorted(thousands)))


def with_decimal_point(text: str, marks: Marks) -> str:
    """Rewrite a typed number as Python spells it: with a decimal point, and nothing between its thousands.

    A number such as 1,500 raises an `AmbiguousNumberError` unless the table's `marks` give its mark one meaning.
    """
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED.fullmatch(text):
        mark, without_mark = grouped[1], text.replace(grouped[1], "")
        if not _AMBIGUOUS.fullmatch(text) or (mark in marks.thousands and mark not in marks.decimal):
            text = without_mark
        elif mark in marks.thousands or mark not in marks.decimal:
            raise AmbiguousNumberError(
                f"{text} may or may not be in thousands, as its {'comma' if mark == ',' else 'point'} may be a decimal "
                f"mark or a separator; write {without_mark}, or else {text}0"
            )
    return text.replace(",", ".")


def number_in(text: str, marks: Marks) -> float:
    """Return the number in a cell, or NaN if it holds none. `marks` is as for `with_decimal_point`."""
    text = with_decimal_point(text, marks)
    try:
        return math.nan if "_" in text else float(text)  # to Python, the id 1_2 is the number 12
    except ValueError:
        return math.nan


def tidy(text: str) -> str:
    """Return text with ordinary letters in place of look-alikes, single spaces, and no full stop at its end."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).removesuffix(".")


def person_name(text: str) -> str:
    """Return a participant's or coder's name, with 007 and 7.0 as 7: spreadsheets turn each into the others."""
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", text.strip())
    return number[1] if number else tidy(text)


def in_first_spelling(names: pd.Series) -> pd.Series:
    """Give names that differ only in letter case, as p01 and P01 do, the spelling that comes first."""
    known = names.dropna().astype(str)
    return known.groupby(known.str.upper()).transform("first").reindex(names.index)


def as_carried_column(cells: Sequence[str], marks: Marks) -> pd.Series:
    """Return a column of the user's own: as numbers if all its cells are and nothing is lost by that, else as text.

    Ids stay text: those with a leading zero, and those that would become one number, as the items 1.1 and 1.10 would.
    """
    numbers = {cell: _carried_number(cell, marks) for cell in set(cells).difference(BLANKS)}
    if numbers and None not in numbers.values() and len(set(numbers.values())) == len(numbers):
        column = pd.Series([numbers.get(cell, math.nan) for cell in cells], dtype=float)
        return column.astype("Int64") if all(cell.lstrip("-+").isdecimal() for cell in numbers) else column
    # An accent can be stored in two ways, which would make two conditions of one.
    return pd.Series([None if cell in ("", "NA") else cell for cell in cells], dtype="string").str.normalize("NFC")


def _carried_number(cell: str, marks: Marks) -> float | None:
    text = cell.replace(",", ".") if "," in marks.decimal else cell
    return float(text) if _PLAIN.fullmatch(text) else None
