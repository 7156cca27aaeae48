"""Checking labelled data before any long work, and telling the user of bad rows, missed faces and counts."""

import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import pandas as pd

from mien.datasets.labelled import LabelledFaces, align_labels, rows_of_split
from mien.datasets.names import HELD_OUT_SPLITS, units_among
from mien.datasets.reading import Paths, read_labels
from mien.errors import DataError
from mien.models.model_set import ModelSet
from mien.results.schema import LANDMARKS
from mien.tables.columns import REQUIRED, USUAL_OUTPUTS

Task = Literal["expression", "action_units"]
Tell = Callable[[str], None]

_ROWS_LISTED = 10
_SUBJECTS_LISTED = 24
_OWN_COLUMNS = {*REQUIRED, *(column for output in (*USUAL_OUTPUTS, LANDMARKS) for column in output.columns)}


def tell(line: str) -> None:
    print(line, file=sys.stderr)


def load_for_training(
    paths: Paths, task: Task, *, cropped: bool = False, split: list[str] | None = None, jobs: int | None = None
) -> LabelledFaces:
    """Check, align and list the faces with labels for `task`: those of `split`, or else all but the held-out."""
    table = labelled_rows(read_labels(paths, cropped=cropped), task)
    if split:
        table = rows_of_split(table, split)
    elif (held_out := table.split.isin(HELD_OUT_SPLITS)).any():
        if held_out.all():
            raise DataError(
                f"every row is in a validation or test split; to train on one, give --split {table.split.iloc[0]}"
            )
        tell(f"Left out: {held_out.sum():,} rows of the {' and '.join(table.split[held_out].unique())} split.")
        table = table[~held_out]
    check_trainable(table, task)
    data = align_and_list(table, task, jobs=jobs)
    check_trainable(data.table, task)
    return data


def labelled_rows(table: pd.DataFrame, task: Task) -> pd.DataFrame:
    """Return the rows with a label for `task`. Every data set must have some."""
    columns = ["expression"] if task == "expression" else units_among(table.columns)
    is_labelled = table[columns].notna().any(axis=1)
    for dataset in table.dataset[~is_labelled.groupby(table.dataset).transform("any")].head(1):
        wanted = "an 'expression' column" if task == "expression" else "action units, in columns such as 'AU12'"
        raise DataError(f"{dataset}: has no labels to use; it needs {wanted}")
    return table[is_labelled]


def check_trainable(table: pd.DataFrame, task: Task) -> None:
    """Raise a `DataError` that names the cause if no model for `task` can be trained on these labels."""
    if task == "action_units":
        labels = table[units_among(table.columns)]
        if not ((labels > 0.5).any() & (labels < 0.5).any()).any():
            raise DataError(f"{table.dataset.iloc[0]}: no action unit has both a present and an absent example")
        return
    for row in table[table.expression.map(_is_column_name, na_action="ignore").eq(True)].head(1).itertuples():
        raise DataError(f"{row.origin}: the class {row.expression!r} has the name of a column of mien's; rename it")
    counts = table.expression.value_counts()
    for row in table[table.expression.map(counts) == 1].head(1).itertuples():
        raise DataError(
            f"{row.origin}: the only example of {row.expression!r}; correct its spelling, or add or remove it"
        )
    if len(counts) < 2:
        raise DataError(f"{table.dataset.iloc[0]}: every face is {counts.index[0]!r}; training needs two classes")


def _is_column_name(name: str) -> bool:
    """Say whether a class of this name would clash with another column of a results table, in any letter case."""
    return name.lower() in _OWN_COLUMNS or re.fullmatch(r"au\d\d(_.*)?", name.lower()) is not None


def align_and_list(
    table: pd.DataFrame, task: Task, *, jobs: int | None, models: ModelSet | None = None, tell: Tell = tell
) -> LabelledFaces:
    """Align the faces of a table. Missing files are reported first, and missed faces and counts afterwards."""
    absent = [path for path in table.path.unique() if not Path(path).is_file()]
    missing = table[table.path.isin(absent)].drop_duplicates("path")
    if len(missing) == table.path.nunique():
        first = missing.iloc[0]
        raise DataError(
            f"{first.origin}: {first.path} does not exist, nor does any other file that is named; "
            "if the recordings have moved, correct the column 'path', "
            "in which a relative path starts at the table's folder"
        )
    _list("Missing files", [f"{row.origin}: {row.path}" for row in missing.itertuples()], tell)
    data = align_labels(table, models=models, jobs=jobs)
    missed = data.missed[~data.missed.path.isin(absent)]
    problems = [f"{row.origin}: {Path(row.path).name}: {row.problem}" for row in missed.itertuples()]
    _list("Pictures that gave no face", problems, tell)
    if not len(data):
        raise DataError(f"{table.dataset.iloc[0]}: no face was found; if the images are face crops, give --cropped")
    for line in counts(data.table, task):
        tell(line)
    return data


def counts(table: pd.DataFrame, task: Task) -> Iterator[str]:
    """Yield the lines that say how many faces there are of each class or unit, and of each subject."""
    subjects = table.subject[table.has_subject]
    yield f"{len(table):,} faces of " + (f"{subjects.nunique():,} subjects" if len(subjects) else "unnamed subjects")
    if task == "expression":
        rows = table.groupby("expression").agg(faces=("path", "size"), subjects=("subject", "nunique"))
        rows = rows if len(subjects) else rows[["faces"]]
    else:
        labels = table[units_among(table.columns)]
        rows = pd.DataFrame({"present": (labels > 0.5).sum(), "absent": (labels < 0.5).sum()})
        rows["unknown or borderline"] = len(table) - rows.sum(axis=1)
    yield from (f"  {line}" for line in rows.rename_axis(None).to_string().splitlines())
    each = subjects.value_counts(sort=False)
    if len(each) > _SUBJECTS_LISTED:
        span = f"{each.min()} ({each.idxmin()}) to {each.max()} ({each.idxmax()})"
        yield f"  Faces per subject: {span}, median {each.median():g}"
    elif len(each):
        yield "  Faces per subject: " + ", ".join(f"{subject} ({count})" for subject, count in each.items())


def _list(title: str, lines: list[str], tell: Tell) -> None:
    if lines:
        more = [f"and {len(lines) - _ROWS_LISTED:,} more"] * (len(lines) > _ROWS_LISTED)
        tell("\n  ".join([f"{title}: {len(lines):,}", *lines[:_ROWS_LISTED], *more]))
