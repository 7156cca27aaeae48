"""A study table laid beside the results: each recording's rows, its people, and the columns that outputs carry."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mien.errors import DataError
from mien.series.recordings import Person, Recording
from mien.series.studies.seating import MOST_SHARED, ids_of_rows, joined
from mien.series.studies.source_names import match_sources
from mien.series.studies.study_table import StudyRow
from mien.wording import counted

_NAMES_IN_A_MESSAGE = 5


class Roster:
    """Says who is in each recording. `rows` and `labels` are as `read_study_table` gives them.

    `places` holds every source in the results, and where its recording was. What is in only one of the two is told to
    `warn`, and left out.
    """

    def __init__(
        self, rows: list[StudyRow], labels: pd.DataFrame, places: Mapping[str, Path | None], warn: Callable[[str], None]
    ) -> None:
        self.rows, self.labels, self._warn = rows, labels, warn
        self._label_rows = labels.to_dict("index")
        matches = match_sources([row for row in rows if row.source] or rows, places)
        listed: dict[str, list[StudyRow]] = defaultdict(list)
        for row in rows:
            if row.source in matches:
                listed[matches[row.source]].append(row)
        used = {
            source: _checked(source, own) for source, own in listed.items() if not all(row.is_excluded for row in own)
        }
        self.rows_of = _grouped(used)  # the recordings that are used, each with all its rows
        self.excluded = [source for source in listed if source not in self.rows_of]
        self.unlisted = sorted(source for source in places if source not in listed)
        # These two are by the source and face of each person in the recordings that have been read.
        self.row_of_face: dict[tuple[str, int], StudyRow] = {}
        self.ids: dict[tuple[str, int], list[int]] = {}
        if not self.rows_of:
            raise DataError(f"{rows[0].origin}: every recording that is both listed and in the results is excluded")
        self._warn_of_strays([row for row in rows if row.source not in matches and not row.is_excluded])

    def kept_rows(self, source: str) -> list[StudyRow]:
        """Return a recording's rows that are not excluded."""
        return [row for row in self.rows_of.get(source, ()) if not row.is_excluded]

    def people_in(self, recording: Recording, picture_width: float | None) -> list[tuple[Person, StudyRow]]:
        """Return the people whom the study table keeps, each with their row. A person's ids are joined into one."""
        people = []
        by_participant: dict[str, tuple[list[Person], StudyRow]] = {}
        for row, ids in ids_of_rows(recording, self.rows_of[recording.source], picture_width).items():
            if row.is_excluded or not ids:
                continue
            if row.participant is not None:
                by_participant.setdefault(row.participant, ([], row))[0].extend(ids)
            else:
                people += [(one, row) for one in (ids if row.face is None else [joined(ids, recording)])]
        for ids, row in by_participant.values():
            people.append((person := joined(ids, recording), row))
            if person.found.sum() < (1 - MOST_SHARED) * sum(one.found.sum() for one in ids):
                raise DataError(
                    f"{row.origin}: {row.participant} is given two faces that {recording.source} shows at once"
                )
        people.sort(key=lambda pair: pair[0].face)
        return [
            (replace(one, participant=row.participant, labels=self._label_rows[row.number]), row) for one, row in people
        ]

    def labelled(self, recording: Recording, people: list[tuple[Person, StudyRow]]) -> Recording:
        """Return the recording with these people alone, and with its session. Warn of who is missing or left out."""
        self.row_of_face |= {(recording.source, person.face): row for person, row in people}
        self.ids |= {(recording.source, person.face): person.ids for person, _ in people}
        self._warn_of_people(recording, people)
        row = self.rows_of[recording.source][0]
        return replace(recording, people=[person for person, _ in people], session=row.session, offset=row.offset)

    def labels_of(self, sources: Iterable[str], faces: Iterable[Any]) -> pd.DataFrame:
        """Return the carried columns for each source and face. Without a face, they hold what a source's rows share."""
        keys = pd.DataFrame({"source": sources, "face": faces})
        groups = keys.groupby(["source", "face"], sort=False, dropna=False).ngroup().to_numpy()
        distinct = keys.iloc[np.unique(groups, return_index=True)[1]]
        numbers, is_shared = [], np.ones((len(distinct), self.labels.shape[1]), bool)
        for place, (source, face) in enumerate(distinct.itertuples(index=False)):
            known = None if pd.isna(face) else self.row_of_face.get((source, face))
            rows = [known] if known else self._rows_for_nobody(source, face)
            numbers.append(rows[0].number if rows else -1)
            if len(rows) > 1:
                is_shared[place] = self.labels.iloc[[row.number for row in rows]].nunique(dropna=False) == 1
        labels = self.labels.reindex(numbers).reset_index(drop=True).where(is_shared)
        return labels.iloc[groups].reset_index(drop=True)

    def _rows_for_nobody(self, source: str, face: Any) -> list[StudyRow]:
        """Return the rows that an output's row may be about, when it is of no person who was seen."""
        rows = self.kept_rows(source) or [row for row in self.rows if row.source == source and not row.is_excluded]
        return [row for row in rows if pd.notna(face) and row.face == face] or rows

    def _warn_of_strays(self, unmatched: list[StudyRow]) -> None:
        if self.unlisted:
            self._warn(
                f"the study table has no row for {_some_of(self.unlisted)}, and what it does not list is left out; "
                "add a row, marked under 'exclude' if that is meant"
            )
        present = {row.participant for source in self.rows_of for row in self.kept_rows(source)}
        for row in unmatched[:_NAMES_IN_A_MESSAGE]:
            who = f", so {row.participant} is left out" if row.participant not in present else ""
            self._warn(f"{row.origin}: {row.source!r} is in no table of results{who}")
        if others := unmatched[_NAMES_IN_A_MESSAGE:]:
            missing = sorted({row.participant for row in others if row.participant and row.participant not in present})
            who = f", which leaves out {_some_of(missing)}" if missing else ""
            self._warn(f"the same holds for {counted(len(others), 'more row')} of the study table{who}")

    def _warn_of_people(self, recording: Recording, people: list[tuple[Person, StudyRow]]) -> None:
        found = {row.participant or row for _, row in people}
        for row in self.kept_rows(recording.source):
            if (row.participant or row) not in found and recording.n_frames:
                who = row.participant or "its person"
                where = (
                    f" with the id {row.face}" if isinstance(row.face, int) else f" at the {row.face}" * bool(row.face)
                )
                self._warn(f"{row.origin}: {recording.source} shows nobody{where}, so it has no results for {who}")
        if not any(row.is_excluded for row in self.rows_of[recording.source]):
            used = {face for person, _ in people for face in person.ids}
            if others := [str(person.face) for person in recording.people if person.face not in used]:
                self._warn(
                    f"{recording.source}: face {_some_of(others)} is in no row of the study table, and is left out"
                )


def _checked(source: str, rows: list[StudyRow]) -> list[StudyRow]:
    """Return one recording's rows, each with the session and offset that any of them gives."""
    first_with_face: dict[object, StudyRow] = {}
    for row in rows:
        if (first := first_with_face.setdefault(row.face, row)) is not row:
            raise DataError(
                f"{row.origin}: {source} is also in {first.origin.rpartition(', ')[2]}; "
                "for two people, give each another face: left, right or an id"
            )
    for column in ("session", "offset"):
        given = {getattr(row, column): row for row in rows if getattr(row, column) is not None}
        if len(given) > 1:
            first_value, value, *_ = given
            raise DataError(
                f"{given[value].origin}: gives {source} the {column} {value}, but it has {first_value} above"
            )
        changes: dict[str, Any] = {column: next(iter(given), None)}
        rows = [row._replace(**changes) for row in rows]
    return rows


def _grouped(rows_of: Mapping[str, list[StudyRow]]) -> dict[str, list[StudyRow]]:
    """Put together the recordings of one session, or else of one participant. Otherwise their order is kept."""
    groups: dict[object, list[str]] = defaultdict(list)
    for source, (row, *_) in rows_of.items():
        groups[(row.session,) if row.session else row.participant or row.number].append(source)
    return {source: rows_of[source] for sources in groups.values() for source in sources}


def _some_of(names: Collection[str]) -> str:
    shown = ", ".join(list(names)[:_NAMES_IN_A_MESSAGE])
    return shown + (f" and {len(names) - _NAMES_IN_A_MESSAGE:,} more" if len(names) > _NAMES_IN_A_MESSAGE else "")
