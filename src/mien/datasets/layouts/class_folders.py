"""A folder per class, which may stand above or below folders for splits and for subjects."""

import re

import pandas as pd

from mien.datasets.layouts.tree import IMAGE, Tree
from mien.datasets.names import HELD_OUT_SPLITS, class_name, split_name
from mien.errors import DataError
from mien.facs import EXPRESSIONS

_SUBJECT_LIKE = re.compile(r"(s|p|sub|subj|subject|participant|actor|person|id)?[ _-]?\d+", re.IGNORECASE)


def read_class_folders(tree: Tree) -> pd.DataFrame:
    """Return a labels table in which each picture's class, split and subject come from the folders above it."""
    rows: list[dict[str | int, str | None]] = []
    for match in tree.find(rf"[^/]+{IMAGE}"):
        *folders, _ = match.string.removeprefix(f"{tree.root.as_posix()}/").split("/")
        splits = [folder for folder in folders if split_name(folder) in ("train", *HELD_OUT_SPLITS)]
        if levels := [folder for folder in folders if folder not in splits]:
            rows.append(dict([*enumerate(levels), ("path", match.string), ("split", next(iter(splits), None))]))
    if not rows:
        raise DataError(f"{tree.root}: holds no labels.csv, no folder of images for each class, and no known database")
    table = pd.DataFrame(rows)
    levels_table = table.drop(columns=["path", "split"])
    classes = levels_table.pop(_class_level(levels_table, tree))
    # Repackaged copies of CK+ keep the subject in the file name.
    subjects = table.path.str.extract(r"/(S\d{3})_\d{3}_\d{8}[^/]*$", expand=False)
    for _, folders_here in levels_table.items():
        if folders_here.nunique() > 1:
            subjects = subjects.fillna(folders_here)
    return table[["path", "split"]].assign(expression=classes, subject=subjects).dropna(subset="expression")


def _class_level(levels: pd.DataFrame, tree: Tree) -> int:
    """Return the depth of the folders that name the classes.

    It is the one with the most names of expressions or, if none has any, the first whose names vary and do not look
    like those of subjects.
    """
    names = {int(depth): {class_name(name) for name in levels[depth].dropna().unique()} for depth in levels}
    known = max(names, key=lambda depth: len(names[depth] & set(EXPRESSIONS)))
    if names[known] & set(EXPRESSIONS):
        return known
    varied = [depth for depth in names if len(names[depth]) > 1]
    if not varied:
        raise DataError(
            f"{tree.root}: has all its images in one folder; give a labels table, or a folder for each class"
        )
    return min(varied, key=lambda depth: all(map(_SUBJECT_LIKE.fullmatch, names[depth])))
