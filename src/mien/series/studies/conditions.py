"""The user's columns by which trials or people are grouped, as in `--by condition`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from mien.errors import UsageError
from mien.spreadsheets.cells import tidy
from mien.spreadsheets.headers import name_key


def columns_named(typed: Sequence[str], columns: Iterable[str]) -> list[str]:
    """Return the columns that the typed names mean, whatever their case or spacing, or raise a `UsageError`."""
    columns = list(columns)
    known = {name_key(name): name for name in columns} | {name: name for name in columns}
    if unknown := [name for name in typed if name not in known and name_key(name) not in known]:
        raise UsageError(f"there is no column {unknown[0]!r} to group by; give one of {', '.join(columns)}")
    return list(dict.fromkeys(known.get(name) or known[name_key(name)] for name in typed))


def warn_of_look_alikes(conditions: pd.DataFrame, warn: Callable[[str], None]) -> None:
    """Name values such as `joke` and `Joke`. They are most likely a slip, but `f` and `F` may be two stimuli."""
    for name, column in conditions.items():
        first_spellings: dict[str, str] = {}
        for value in map(str, column.dropna().unique()):
            if (first := first_spellings.setdefault(tidy(value).casefold(), value)) != value:
                warn(f"{name} has both {first!r} and {value!r}, which are kept apart; is one a slip?")
