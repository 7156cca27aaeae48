"""Any labelled data to one table."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from mien.datasets import names
from mien.datasets.layouts import fer
from mien.datasets.table import read_table

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def read_labels(paths: Paths, *, cropped: bool = False) -> pd.DataFrame:
    sources = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    return pd.concat([_completed(_read(source), source, cropped) for source in sources], ignore_index=True)


def _read(source: Path) -> pd.DataFrame:
    if source.is_file():
        return read_table(source)
    for file in source.iterdir():
        if re.fullmatch(fer.PICTURES_FILE, file.name):
            return fer.read_fer_plus(file, source / fer.VOTES_FILE)
    return read_table(source / "labels.csv")


def _completed(table: pd.DataFrame, source: Path, cropped: bool) -> pd.DataFrame:
    table = table.assign(dataset=source.name, cropped=table.get("cropped", False) | cropped)
    spellings = {"subject": names.subject_name, "split": names.split_name, "expression": names.class_name}
    for column, spelled in spellings.items():
        table[column] = table[column].map(spelled, na_action="ignore") if column in table else None
    table["subject"] = table.subject.astype(object).fillna(table.origin)
    return table
