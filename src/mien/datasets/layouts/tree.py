"""What the databases' readers share: finding files by name wherever unpacking put them, and reading their codes."""

import os
import re
import warnings
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path

import numpy as np

from mien.arrays import Array
from mien.errors import DataError
from mien.files import files_below
from mien.media.kinds import IMAGE_SUFFIXES

IMAGE = "(?:" + "|".join(map(re.escape, sorted(IMAGE_SUFFIXES))) + ")"
# This many frames of a posed sequence are taken to show its emotion.
APEX_FRAMES = 3


class Tree:
    """All the files below a folder, as absolute paths with forward slashes."""

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.normpath(root.absolute()))
        self.files = sorted(_files_once(self.root))

    def find(self, pattern: str) -> list[re.Match[str]]:
        """Match a pattern against the end of each path, in any letter case. A match's `string` is the whole path."""
        search = re.compile(f"/(?:{pattern})$", re.IGNORECASE).search
        return [match for file in self.files if (match := search(file))]


def _files_once(root: Path) -> Iterator[str]:
    """Yield each file below a folder once, even if a link leads to its folder too."""
    names: dict[str, str] = {}
    for folder, files in groupby(files_below(str(root)), os.path.dirname):
        if names.setdefault(os.path.realpath(folder), folder) == folder:
            yield from (file.replace(os.sep, "/") for file in files)


def read_numbers(file: str, columns: int, separator: str | None = None) -> Array:
    """Read a text file of numbers as an array with a row for each line. Each must have `columns` numbers or more."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about an empty file
            numbers = np.loadtxt(file, delimiter=separator, ndmin=2, encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise DataError(f"{file}: not a table of numbers ({str(error).partition(';')[0]})") from None
    if not numbers.size:
        return np.empty((0, columns))
    if numbers.shape[1] < columns or not np.isfinite(numbers).all():
        raise DataError(f"{file}: needs {columns} numbers on each line")
    return numbers


def class_of(code: object, classes: Mapping[int, str | None], origin: str) -> str | None:
    """Return the class that a database's number stands for. `origin` names the file and row, for the message."""
    try:
        return classes[float(str(code))]  # type: ignore[index]
    except (KeyError, ValueError):
        raise DataError(f"{origin}: the class is {code}, not a number from {min(classes)} to {max(classes)}") from None


def check_codes(codes: Array, allowed: tuple[int, ...], file: str, first_row: int = 1) -> None:
    """Raise a `DataError` that names the first row with a code that is not allowed."""
    if len(wrong := np.argwhere(~np.isin(codes, allowed))):
        value, row = codes[tuple(wrong[0])], wrong[0, 0] + first_row
        raise DataError(f"{file}, row {row}: has {value:g}, and the codes are {', '.join(map(str, allowed))}")


def middle_frames(count: int) -> range:
    """Return the frames that stand for the apex of a sequence that starts and ends at rest, and marks none."""
    first = max((count - APEX_FRAMES + 1) // 2, 1)
    return range(first, min(first + APEX_FRAMES, count))
