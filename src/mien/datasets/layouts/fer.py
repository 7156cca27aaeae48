"""FER2013, which keeps its pictures inside a CSV file, and the FER+ votes on them."""

import bz2
import gzip
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets.cache import cached_array, file_stamp
from mien.datasets.layouts.tree import Tree, class_of
from mien.errors import DataError
from mien.facs import EXPRESSIONS

PICTURES_FILE = r"(fer2013|icml_face_data)\.csv(\.bz2|\.gz)?"
VOTES_FILE = "fer2013new.csv"
ANY_FILE = rf"{PICTURES_FILE}|fer2013new\.csv"
VOTES = (*EXPRESSIONS, "contempt", "unknown", "NF")
_CLASSES = dict(enumerate(("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral")))
_SIDE = 48


def is_fer_file(path: str, pattern: str = PICTURES_FILE) -> bool:
    """Say whether a file has the name of FER2013's pictures or, with `ANY_FILE`, also that of the FER+ votes."""
    return bool(re.fullmatch(pattern, Path(path).name, re.IGNORECASE))


def read_folder(tree: Tree) -> pd.DataFrame:
    """Read the FER+ labels if its votes are there, or else FER2013's own."""
    pictures, votes = tree.find(PICTURES_FILE), tree.find(re.escape(VOTES_FILE))
    if not pictures:
        raise DataError(
            f"{votes[0].string}: holds only the votes; put fer2013.csv, which holds the pictures, beside it"
        )
    # Of a file and its compressed copy, the plain one comes first and is quicker to read.
    file = Path(pictures[0].string)
    return read_fer_plus(file, Path(votes[0].string)) if votes else read_fer2013(file)


def read_file(file: Path) -> pd.DataFrame:
    """Read FER2013's own labels from its file of pictures, or the FER+ labels from its file of votes."""
    return read_fer2013(file) if is_fer_file(file.name) else read_folder(Tree(file.parent))


def read_fer2013(pictures: Path) -> pd.DataFrame:
    """Return a labels table in which `frame` is each picture's row in the file, from 0."""
    rows = [
        (class_of(row["emotion"], _CLASSES, f"{pictures}, row {line}"), row["usage"])
        for line, row in enumerate(_rows(pictures), start=2)
    ]
    return _with_paths(pd.DataFrame(rows, columns=["expression", "split"]), pictures)


def read_fer_plus(pictures: Path, votes_file: Path) -> pd.DataFrame:
    """Return each class's votes in `votes_<class>`, and an expression where one of the seven has the most alone."""
    try:
        given = pd.read_csv(votes_file, skipinitialspace=True, usecols=["Usage", "Image name", *VOTES])
        votes = given[list(VOTES)].astype(int)
    except ValueError as error:
        raise DataError(f"{votes_file}: not the FER+ votes as published ({error})") from None
    top = votes.idxmax(axis=1)
    is_single = votes.eq(votes.max(axis=1), axis=0).sum(axis=1) == 1
    table = votes.add_prefix("votes_").assign(
        expression=top.where(is_single & top.isin(EXPRESSIONS)), split=given.Usage, image=given["Image name"]
    )
    return _with_paths(table, pictures)


def fer_pictures(path: Path) -> Array:
    """Return all pictures, (n, 48, 48) uint8. They are cached, as unpacking takes far longer than any use of them."""
    pictures = cached_array(f"FER2013 {file_stamp(str(path))}", lambda: _parsed_pictures(path))
    votes_file = path.with_name(VOTES_FILE)
    if votes_file.exists() and (n_votes := len(pd.read_csv(votes_file))) != len(pictures):
        raise DataError(
            f"{votes_file}: has {n_votes} rows and {path.name} has {len(pictures)}; they must match row for row"
        )
    return pictures


def _parsed_pictures(path: Path) -> Array:
    pictures = []
    for line, row in enumerate(_rows(path), start=2):
        try:
            pictures.append(np.fromstring(row["pixels"], np.uint8, sep=" ").reshape(_SIDE, _SIDE))
        except ValueError:
            raise DataError(f"{path}, row {line}: the pixels are not {_SIDE**2} numbers") from None
    return np.array(pictures, np.uint8)


def _rows(path: Path) -> Iterator[dict[str, str]]:
    opener: Any = {".bz2": bz2.open, ".gz": gzip.open}.get(path.suffix.lower(), open)
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            header = [name.strip().lower() for name in file.readline().split(",")]
            if missing := {"emotion", "pixels", "usage"} - set(header):
                raise DataError(f"{path}: has no {min(missing)!r} column, so it is not FER2013 as published")
            for line in filter(str.strip, file):
                # No cell holds a comma, and `csv` would take longer than the decompression does.
                cells = [cell.strip(' "\r\n') for cell in line.split(",")]
                yield dict(zip_longest(header, cells, fillvalue=""))
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise DataError(f"{path}: {error}") from error


def _with_paths(table: pd.DataFrame, pictures: Path) -> pd.DataFrame:
    origins = [f"{pictures}, row {number + 2}" for number in table.index]
    return table.assign(path=str(pictures.absolute()), frame=table.index, origin=origins)
