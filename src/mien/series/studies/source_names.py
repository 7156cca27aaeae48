"""Which of the results' recordings a name means, as a user typed it in the trials or in the study table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from mien.errors import DataError
from mien.identity import count_shared_parts, may_be_same_file, name_fit, name_parts


class Mention(Protocol):
    """A row of a user's table that names a recording."""

    @property
    def origin(self) -> str: ...  # the file and row, for messages

    @property
    def source(self) -> str: ...  # as it was typed


def match_sources(rows: Sequence[Mention], places: Mapping[str, Path | None]) -> dict[str, str]:
    """Map each typed name to the source in the results that it means. `places` says where each recording was.

    A name may leave out the suffix or any folders above, or add folders above, as long as that leaves one recording.
    If no name fits any, this raises a `DataError`.
    """
    # A study may have hundreds of `task.mp4`, so a name that has a folder is tried only on those in that folder.
    by_stem, by_ending = defaultdict(list), defaultdict(list)
    for source in places:
        by_stem[name_parts(source)[-1]].append(source)
        by_ending[tuple(name_parts(source)[-2:])].append(source)
    claims = defaultdict(list)
    for typed, row in {row.source: row for row in reversed(rows)}.items():
        *folder, stem = name_parts(typed)[-2:]
        candidates = by_ending[*folder, stem] + by_ending[stem,] if folder else by_stem[stem]
        fits = {source: name_fit(typed, source, places[source]) for source in candidates}
        best_fit = max(fits.values(), default=())
        best = [source for source, fit in fits.items() if fit and fit == best_fit]
        if len(best) > 1:
            raise DataError(f"{row.origin}: {typed!r} could be {best[0]} or {best[1]}; give more of its path")
        if best:
            claims[best[0]].append(row)
    if not claims:
        source, place = next(iter(places.items()), ("nothing", None))
        raise DataError(
            f"{rows[0].origin}: {rows[0].source!r} is not in the results, and nor is any other source; "
            f"they begin with {place or source}"
        )
    return {
        name: source for source, rivals in claims.items() for name in _names_that_mean(rivals, source, places[source])
    }


def _names_that_mean(rivals: list[Mention], source: str, place: Path | None) -> list[str]:
    """Of the typed names that fit one source, return those that mean it: P01/task.mp4 and P02/task.mp4 cannot both."""
    names = {row.source: name_parts(row.source) for row in rivals}
    whole = name_parts(str(place or source))
    shared = {name: count_shared_parts(parts, whole) for name, parts in names.items()}
    best = max(names, key=lambda name: (shared[name], len(names[name])))
    for row in rivals:
        if not may_be_same_file(names[row.source], names[best]) and shared[row.source] == shared[best]:
            raise DataError(
                f"{row.origin}: {row.source!r} and {best!r} both fit {source}, and nothing says where that was; "
                "give the saved table beside its record, or analyse from a folder further up"
            )
    return [name for name in names if may_be_same_file(names[name], names[best])]
