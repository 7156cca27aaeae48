"""The Warsaw Set of Emotional Facial Expression Pictures (WSEFEP): posed photos, with FACS codes in its norms."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from mien.datasets.layouts.tree import IMAGE, Tree
from mien.datasets.names import plain
from mien.errors import DataError
from mien.spreadsheets.headers import name_key
from mien.spreadsheets.table import TypedTable, open_table

_PHOTO = rf"([a-z]+\d?_\d+){IMAGE}"
_TABLE = r"[^/]+\.(?:csv|tsv|xlsx?|ods)"
_COLUMNS = ("pictureid", "displayerid", "display", "facs")


def header_score(keys: list[str]) -> int:
    """Score a row as the header of the table of norms: 0 unless it has all the columns that are read."""
    return len(_COLUMNS) if set(_COLUMNS) <= set(keys) else 0


def find_norms(tree: Tree) -> tuple[Path, TypedTable, Tree] | None:
    """Return the arguments of `read_norms`, if a folder holds the set's photos and its table under any name."""
    for match in tree.find(_TABLE) if tree.find(_PHOTO) else ():
        with suppress(DataError):  # it is some other table
            return Path(match.string), open_table(Path(match.string), header_score, "is no table of norms"), tree
    return None


def read_norms(path: Path, norms: TypedTable, tree: Tree | None = None) -> pd.DataFrame:
    """Return a labels table with a `facs` column. The photos are anywhere in `tree`, or else below the table."""
    photos = {match[1].lower(): match.string for match in (tree or Tree(path.parent)).find(_PHOTO)}
    keys = [name_key(name) for name in norms.header]
    rows = []
    for number, row in norms.rows:
        picture, person, display, code = (row[keys.index(column)] for column in _COLUMNS)
        if not picture:
            raise DataError(f"{path}, row {number}: the Picture ID is blank")
        photo = photos.get(Path(picture).stem.lower(), str(path.absolute().parent / picture))
        expression = "happiness" if plain(display) == "joy" else display
        rows.append((photo, person or None, expression or None, code or None, f"{path}, row {number}"))
    return pd.DataFrame(rows, columns=["path", "subject", "expression", "facs", "origin"])
