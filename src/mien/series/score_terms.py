"""Finding the column that each name in a formula stands for."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.errors import DataError
from mien.results.schema import LANDMARKS
from mien.series.recordings import Person
from mien.series.rules import Rules
from mien.spreadsheets.headers import name_key
from mien.tables.columns import KEYS


class Term(NamedTuple):
    name: str  # of a column, a combination, an earlier score or an event, as mien spells it
    added: Array | None = None  # (n,) the values, if it is a column that the user added


def terms_of(person: Person, rules: Rules, events: Collection[str], source: str) -> dict[str, dict[str, Term]]:
    """Return, for each score, what each name in its formula stands for.

    `events` are the kinds of event that may be named. An unknown name raises a `DataError` that begins with `source`.
    """
    if not rules.scores:
        return {}
    measured = [name for name in (*person.schema.columns, *KEYS) if name in person.columns]
    added = [name for name in person.columns if name not in measured]
    made = list(rules.combinations)
    terms: dict[str, dict[str, Term]] = {}
    for score in rules.scores:
        terms[score] = own = {}
        for typed in rules.formula_of(score, person).names:
            known = [*made, *measured, *added, *events]
            if len(names := _names_like(typed, known)) != 1:
                raise DataError(f"{source}: the score {score} {_why_unknown(typed, names, known, person, rules)}")
            is_added = names[0] in added and names[0] not in made
            own[typed] = Term(names[0], _added_numbers(person, names[0], source) if is_added else None)
        made.append(score)
    return terms


def spelling_key(name: str) -> str:
    """Return a `name_key` in which an action unit has two digits, so that `au4_intensity` is `AU04_intensity`."""
    return name_key(re.sub(r"(?i)^\s*au\s*(\d)(?!\d)", r"au0\1", name))


def _names_like(typed: str, known: Sequence[str]) -> list[str]:
    if typed in known:
        return [typed]
    return [name for name in dict.fromkeys(known) if spelling_key(name) == spelling_key(typed)]


def _why_unknown(typed: str, alike: Sequence[str], known: Sequence[str], person: Person, rules: Rules) -> str:
    schema = person.schema
    if alike:
        return f"names {typed!r}, which could be {' or '.join(map(repr, alike))}; spell it as the table does"
    if typed in rules.scores:
        return f"names the score {typed}, which must be given before it"
    if typed.lower() in LANDMARKS.members:
        return f"needs the landmark {typed}, which the table lacks; analyse again with --landmarks"
    if typed.lower() in ("source", "status", *(output.name for output in schema.of_kind("classes"))):
        return f"names {typed!r}, which holds text; a formula takes numbers, such as {schema.classes[-1]}"
    if unit := re.match(r"au\d+", spelling_key(typed)):
        output = schema.by_name.get(unit[0].upper())
        has = output.columns if output else schema.units
        return f"needs {typed}, which the table lacks; it has {', '.join(has) or 'no action units'}"
    close = get_close_matches(typed, known, n=1)
    return f"names {typed!r}, which is no column of the table" + (f"; do you mean {close[0]!r}?" if close else "")


def _added_numbers(person: Person, name: str, source: str) -> Array:
    cells = pd.Series(person.columns[name](person.rows[person.found]))
    # Dates would otherwise pass for numbers of nanoseconds.
    numbers = pd.to_numeric(cells.astype(object) if cells.dtype.kind in "mM" else cells, errors="coerce")
    if len(wrong := cells[numbers.isna() & cells.notna() & (cells != "")]):
        raise DataError(f"{source}: the column {name!r} holds {wrong.iloc[0]!r}, and a formula takes only numbers")
    values = np.full(len(person.rows), np.nan)
    values[person.found] = numbers.to_numpy(float, na_value=np.nan)
    return values
