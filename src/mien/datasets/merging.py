"""Several rows about one face. They are merged, so that it counts once and cannot fall on both sides of a split."""

from pathlib import Path

import pandas as pd

from mien.datasets.names import unit_column
from mien.datasets.pictures import face_boxes, is_still
from mien.errors import DataError

_FACTS = ("subject", "split", "fold")


def in_first_spelling(names: pd.Series) -> pd.Series:
    """ "p01" and "P01" are one person, who keeps the spelling that comes first."""
    known = names.dropna().astype(str)
    return known.groupby(known.str.upper()).transform("first").reindex(names.index)


def face_numbers(table: pd.DataFrame) -> pd.Series:
    """The face that each row is about, numbered in the order in which they first come."""
    frames = pd.to_numeric(table.frame.mask(table.path.map(is_still)))
    return table.groupby([table.path, frames, *face_boxes(table).T], sort=False, dropna=False).ngroup()


def once_for_each_coder(table: pd.DataFrame) -> pd.DataFrame:
    """Only different coders may disagree, and only about labels."""
    face = face_numbers(table)
    if face.is_unique:
        return table
    judgement = table.groupby([face, table.coder], sort=False, dropna=False).ngroup() if "coder" in table else face
    known = table.assign(subject=table.subject.where(table.has_subject))
    for column in table.columns:
        if column in _FACTS:
            _refuse_disputes(known, column, face, "keep one")
            known[column] = known[column].groupby(face).transform("first")
        elif column == "expression" or unit_column(column):
            _refuse_disputes(known, column, judgement, "keep one, or name who coded each in a column 'coder'")
    subjects = known.subject.fillna(table.subject.groupby(face).transform("first"))
    known = known.assign(has_subject=known.subject.notna(), subject=subjects)
    return known.groupby(judgement).first().reset_index(drop=True)


def agreed(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each of `face_numbers`. Units get the coders' mean, so a tie is borderline; a disputed class, none."""
    if "coder" not in table:
        return table
    faces = table.groupby(face_numbers(table))
    units = faces[[column for column in table if unit_column(column)]].mean()
    merged = faces.first().assign(**units, expression=faces.expression.first().where(faces.expression.nunique() == 1))
    coders = faces.coder.agg(lambda names: " + ".join(names.dropna()) or None)
    return merged.assign(coder=coders).reset_index(drop=True)


def _refuse_disputes(table: pd.DataFrame, column: str, groups: pd.Series, remedy: str) -> None:
    disputed = table[table[column].groupby(groups).transform("nunique") > 1].dropna(subset=column)
    if len(disputed):
        rows = disputed[groups[disputed.index] == groups[disputed.index[0]]].drop_duplicates(column)
        first, second = rows.iloc[0], rows.iloc[1]
        raise DataError(
            f"{second.origin}: gives {Path(second.path).name} the {column} {second[column]}, "
            f"and {first.origin} gives it {first[column]}; {remedy}"
        )
