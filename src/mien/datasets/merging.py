"""Several rows about one face. They are merged, so that it counts once and cannot fall on both sides of a split."""

from pathlib import Path

import pandas as pd

from mien.datasets.names import unit_column
from mien.datasets.pictures import face_boxes, is_still
from mien.errors import DataError

# All rows about one face must agree on these, whoever coded them.
_FACTS = ("subject", "split", "fold")


def face_numbers(table: pd.DataFrame) -> pd.Series:
    """Number the faces in the order in which they first come, and return the number of each row's face."""
    frames = pd.to_numeric(table.frame.mask(table.path.map(is_still)))
    return table.groupby([table.path, frames, *face_boxes(table).T], sort=False, dropna=False).ngroup()


def once_for_each_coder(table: pd.DataFrame) -> pd.DataFrame:
    """Merge the rows that one coder gave for one face, and raise a `DataError` if they contradict each other.

    Different coders may disagree about a face's labels, but not about its subject, split or fold.
    """
    face = face_numbers(table)
    if face.is_unique:
        return table
    judgement = table.groupby([face, table.coder], sort=False, dropna=False).ngroup() if "coder" in table else face
    known = table.assign(subject=table.subject.where(table.has_subject))
    for column in table.columns:
        if column in _FACTS:
            _refuse_disputes(known, column, face)
            known[column] = known[column].groupby(face).transform("first")
        elif column == "expression" or unit_column(column):
            _refuse_disputes(known, column, judgement)
    subjects = known.subject.fillna(table.subject.groupby(face).transform("first"))
    known = known.assign(has_subject=known.subject.notna(), subject=subjects)
    return known.groupby(judgement).first().reset_index(drop=True)


def agreed(table: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each face, in the order of `face_numbers`, with what its coders agree on.

    An action unit gets the coders' mean, so that a tie is borderline. A disputed expression becomes unknown.
    """
    if "coder" not in table:
        return table
    faces = table.groupby(face_numbers(table))
    units = faces[[column for column in table if unit_column(column)]].mean()
    merged = faces.first().assign(**units, expression=faces.expression.first().where(faces.expression.nunique() == 1))
    coders = faces.coder.agg(lambda names: " + ".join(names.dropna()) or None)
    return merged.assign(coder=coders).reset_index(drop=True)


def _refuse_disputes(table: pd.DataFrame, column: str, groups: pd.Series) -> None:
    disputed = table[table[column].groupby(groups).transform("nunique") > 1].dropna(subset=column)
    if len(disputed):
        rows = disputed[groups[disputed.index] == groups[disputed.index[0]]].drop_duplicates(column)
        first, second = rows.iloc[0], rows.iloc[1]
        if column in _FACTS:
            remedy = "keep one"
        elif pd.notna(coder := first.get("coder")):
            remedy = f"both are by the coder {coder}, so keep one. Of two saves of a coding page, give only the later"
        else:
            remedy = "keep one, or name who coded each in a column 'coder'"
        raise DataError(
            f"{second.origin}: gives {Path(second.path).name} the {column} {second[column]}, "
            f"and {first.origin} gives it {first[column]}; {remedy}"
        )
