"""Reading any labelled data into one table."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from mien.datasets import names
from mien.datasets.facs_notation import with_facs_units
from mien.datasets.layouts import fer, read_layout
from mien.datasets.merging import agreed, once_for_each_coder
from mien.datasets.pictures import is_still
from mien.datasets.table import read_labels_table
from mien.errors import DataError, UsageError
from mien.files import AnyPath
from mien.media.kinds import is_media
from mien.spreadsheets.cells import in_first_spelling, person_name

Paths = AnyPath | Iterable[AnyPath]

_TABLE_NAMES = ("labels.csv", "labels.xlsx")
_SPELLINGS = {
    "subject": person_name,
    "coder": person_name,
    "split": names.split_name,
    "fold": names.split_name,
    "expression": names.class_name,
}


def read_labels(paths: Paths, *, cropped: bool = False, by_coder: bool = False) -> pd.DataFrame:
    """Read labels tables, class folders and databases into one table, without opening a picture.

    It always has `path` (absolute), `frame` (of a video, from 0), `dataset`, `origin` (the file and row, for
    messages), `cropped`, `split`, `expression` and `subject`. Where `has_subject` is false, nothing says who the
    person is, and the subject is the picture or video itself. NaN is unknown.

    Each face has one row, with what its coders agree on. `by_coder` gives a row for each of them instead.
    """
    sources = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if not sources:
        raise UsageError("name at least one labels table or folder")
    tables = [_with_standard_columns(_read(source), source, cropped) for source in sources]
    table = with_facs_units(pd.concat(tables, ignore_index=True))
    table["subject"] = table.subject.mask(table.has_subject, in_first_spelling(table.subject[table.has_subject]))
    if "coder" in table:
        table["coder"] = in_first_spelling(table.coder)
    table = once_for_each_coder(table)
    return table if by_coder else agreed(table)


def table_in(folder: Path) -> Path | None:
    """Return the labels table that a folder stands for, if it holds one."""
    return next((file for file in sorted(folder.glob("*")) if file.name.lower() in _TABLE_NAMES), None)


def label_files(sources: Iterable[Path]) -> list[Path]:
    """Return the files that the labels are read from, so that no output replaces one."""
    return [table_in(source) or source for source in sources]


def _read(source: Path) -> pd.DataFrame:
    try:
        if source.is_dir():
            return read_labels_table(table) if (table := table_in(source)) else read_layout(source)
        source.stat()
        if is_media(source):
            raise DataError(f"{source}: is a picture or video; give a labels table, or a folder for each class")
        return fer.read_file(source) if fer.is_fer_file(source.name, fer.ANY_FILE) else read_labels_table(source)
    except OSError as error:
        raise DataError(f"{error.filename or source}: {error.strerror or error}") from error


def _with_standard_columns(table: pd.DataFrame, source: Path, cropped: bool) -> pd.DataFrame:
    """Add the columns that `read_labels` promises, and give names their one spelling."""
    if table.empty:
        raise DataError(f"{source}: holds no labelled picture")
    table = table.reset_index(drop=True)
    named = source.resolve()
    dataset = named.name if named.is_dir() else named.parent.name if named.stem.lower() == "labels" else named.stem
    defaults = {"origin": table.path, "frame": np.nan, "subject": None, "split": None, "expression": None}
    table = table.assign(**{column: value for column, value in defaults.items() if column not in table})
    for column, spelled in _SPELLINGS.items():
        if column in table:
            table[column] = table[column].map({cell: spelled(str(cell)) for cell in table[column].dropna().unique()})
            table[column] = table[column].astype("str").mask(table[column].isna())
    is_whole_file = table.path.map(is_still)
    _check_frames(table[~is_whole_file])
    # FER2013's rows are unrelated photos; a video's frames show one person.
    holds_photos = table.path.isin([path for path in table.path[~is_whole_file].unique() if fer.is_fer_file(path)])
    stand_in_subject = table.origin.where(holds_photos, table.path)
    if "clip" in table:
        stand_in_subject = stand_in_subject.mask(table["clip"].notna(), f"{dataset} clip " + table["clip"].astype(str))
    return _presence_from_intensity(table).assign(
        dataset=dataset,
        cropped=table.get("cropped", False) | holds_photos | cropped,
        has_subject=table.subject.notna(),
        subject=table.subject.fillna(stand_in_subject),
    )


def _check_frames(videos: pd.DataFrame) -> None:
    frames = pd.to_numeric(videos.frame, errors="coerce")
    for row in videos[~((frames >= 0) & (frames < 2**31) & (frames % 1 == 0))].head(1).itertuples():
        if not is_media(Path(row.path)):
            raise DataError(f"{row.origin}: {Path(row.path).name!r} does not end as an image or a video does")
        given = "blank" if pd.isna(row.frame) else row.frame
        raise DataError(f"{row.origin}: the path is a video, so `frame` must be a whole number from 0; it is {given}")


def _presence_from_intensity(table: pd.DataFrame) -> pd.DataFrame:
    """Mark a unit as present from intensity 1, as FACS does, unless its own column says otherwise."""
    filled = {}
    for column in table.columns:
        if names.unit_column(column) == column and column.endswith("_intensity"):
            unit, implied = column.removesuffix("_intensity"), (table[column] >= 1).where(table[column].notna())
            filled[unit] = table[unit].fillna(implied.astype(float)) if unit in table else implied.astype(float)
    return table.assign(**filled)
