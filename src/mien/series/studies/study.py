"""A study's results, from a DataFrame or from saved tables, as one run of recordings in which each video is once."""

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from mien.errors import DataError
from mien.files import AnyPath
from mien.identity import FileIndex, locate_input
from mien.outputs import read_record
from mien.progress import with_progress
from mien.record import Record
from mien.rest.choice import AUTO, TypedBaseline, as_setting, checked_baseline
from mien.series.baseline import GIVEN, TableBaseline, kind_of_baseline, refuse_second_baseline, rest_in_file
from mien.series.recordings import Recording, recordings_from
from mien.series.studies.roster import Roster
from mien.series.studies.shared_rest import SharedRests, Sighting
from mien.series.studies.study_table import StudyTable, read_study_table
from mien.series.studies.user_tables import renamed_apart
from mien.series.studies.video_index import Origin, VideoIndex
from mien.tables.columns import check_columns, schema_of
from mien.tables.reading import find_tables, read_pieces
from mien.tables.rests import TableRests, rests_in_attrs, rests_in_record
from mien.wording import counted

Tables: TypeAlias = "pd.DataFrame | AnyPath | Iterable[AnyPath]"
# A participant's rest needs all their tables. This many are kept until their turn, and any more are read twice.
_TABLES_HELD = 8


class _ReadTable(NamedTuple):
    recordings: dict[str, Recording]  # by their names in the study
    stored: TableRests


class Study:
    """The recordings of a DataFrame or of saved tables, which are read one at a time.

    `baseline` takes the place of the tables' automatic rests. `study` is the study table: with it, only the recordings
    and people that it lists are used, and each participant has one rest. Without either, the scores stay as they are.

    With `goes_on`, a table that cannot be used is told to `warn` and left out. `warn_of_study` takes the warnings about
    the study table, if they are to go elsewhere. With `stills`, each photo is a recording too, and with `landmarks`,
    those columns are read.
    """

    def __init__(
        self,
        tables: Tables,
        baseline: TypedBaseline = None,
        warn: Callable[[str], None] = warnings.warn,
        *,
        goes_on: bool = False,
        stills: bool = False,
        landmarks: bool = False,
        study: StudyTable = None,
        warn_of_study: Callable[[str], None] | None = None,
    ) -> None:
        self.baseline, self.replaces_baseline = checked_baseline(baseline), baseline is not None
        # A study may be read twice, as when cameras are aligned first, and must not say everything twice.
        self.warn, self._stills, self._landmarks = _once_each(warn), stills, landmarks
        self._table = tables if isinstance(tables, pd.DataFrame) else None
        self.records = {path: read_record(path) or {} for path in tables_named(tables)}
        self._goes_on = goes_on and len(self.records) > 1
        self.problems: dict[Path, str] = {}
        self.videos: dict[str, Path | None] = {}  # each source that has been read, and where its video was
        self.origins: dict[str, Origin] = {}  # each source that has been read: its table, and its name there
        self.study_path = None if study is None or isinstance(study, pd.DataFrame) else Path(study)
        self.roster: Roster | None = None
        self.rests: SharedRests | None = None
        self._held: dict[Path | None, _ReadTable] = {}
        if study is None:
            self._check_settings(self.records)
        self._index = VideoIndex(self.records, self.warn, stills=stills)
        if study is not None:
            warn_of_study = _once_each(warn_of_study or warn)
            rows, labels = read_study_table(study)
            self.roster = Roster(rows, labels, self.places(), warn_of_study)
            self._origin_of = {self._index.name_of(origin): origin for origin in self._index.origins}
            self._check_settings({table: self.records[table] for table in self._tables_in_order()})
            self.rests = SharedRests(self.roster, self._sightings, self.baseline, self.replaces_baseline, warn_of_study)

    @property
    def input_files(self) -> list[Path]:
        """The tables and the study table, which no output may replace."""
        return [*self.records, *filter(None, [self.study_path])]

    @property
    def labels(self) -> pd.DataFrame:
        """The columns that outputs carry, for each row of the study table that is not excluded, in its order.

        They are `participant` and `session`, if it has them, and then the user's own. Without one, this is empty.
        """
        return self.roster.labels[[not row.is_excluded for row in self.roster.rows]] if self.roster else pd.DataFrame()

    def with_labels(self, table: pd.DataFrame, taken: Collection[str] = (), *, prefix: str = "") -> pd.DataFrame:
        """Return an output with the study table's columns after its `source` and `face`, or as it is if there is none.

        Call it once the recordings have been read. A name that the output has, or that is `taken`, gets `study_` before
        it. With a `prefix` such as "other_", `other_source` and `other_face` give `other_participant` and so on.
        """
        if self.roster is None:
            return table
        sources = table[f"{prefix}source" if f"{prefix}source" in table else "source"]
        labels = self.roster.labels_of(sources.to_numpy(), table[f"{prefix}face"].to_numpy(float, na_value=np.nan))
        labels = renamed_apart(labels.add_prefix(prefix), {*table, *taken}, "study_").set_axis(table.index)
        after = list(table).index(f"{prefix}face") + 1
        return pd.concat([table.iloc[:, :after], labels, table.iloc[:, after:]], axis="columns")

    def places(self) -> dict[str, Path | None]:
        """Return every source in the results, and where its video was if that is known."""
        if self._table is not None:
            check_columns(self._table.columns)
            return {source: locate_input(source) for source in map(str, self._table["source"].unique())}
        return {self._index.name_of(origin): self._index.place_of(origin) for origin in self._index.origins}

    def recordings(self) -> Iterator[Recording]:
        """Yield each video once, under a name that no other has."""
        if self._table is not None:
            recordings = self._hold(None).recordings.values()
            yield from (self._with_study_table(one) for one in recordings if self._is_used(one.source))
            return
        for problem in self.input_problems():
            self.warn(f"{problem}; only what could be read is counted")
        table_of_name: dict[str, Path] = {}
        table_of_file: FileIndex[Path] = FileIndex()
        tables = self._tables_in_order()
        for table in with_progress(tables, f"Reading {counted(len(tables), 'table')}", len(tables)):
            for name, recording in self._hold(table).recordings.items():
                if not self._is_used(name):
                    continue
                origin = table, recording.source
                if len(recording.frames) or (self._stills and recording.people):
                    owner: Path | None = table_of_name.setdefault(name, table)
                    place, is_unrecorded = self._index.place_of(origin), origin not in self._index.entries
                    if owner == table and place and is_unrecorded and not table_of_file.add(place, table):
                        owner = table_of_file.get(place)
                    if owner != table:
                        raise DataError(f"{name}: is in both {owner} and {table}; give only one of them")
                    self.videos[name], self.origins[name] = place, origin
                yield self._with_study_table(replace(recording, source=name))
            del self._held[table]
        if not self.videos:
            cause = "no table could be used" if self.problems else "holds no frame of video, and stills have no time"
            cause = "holds no face" if self._stills and not self.problems else cause
            raise DataError(f"{next(iter(tables), 'the study')}: {cause}")

    def origin_of(self, name: str) -> Origin | None:
        """Return the table that holds one of the study table's recordings, and its name there; None for a DataFrame."""
        return self._origin_of.get(name)

    def input_problems(self) -> list[str]:
        """Return what the records say of videos that were damaged or cut short, and whose rows are still used."""
        return [
            str(entry["problem"])
            for origin, entry in self._index.entries.items()
            if entry.get("problem") and origin not in self._index.repeats and self._is_used(self._index.name_of(origin))
        ]

    def _is_used(self, name: str) -> bool:
        return self.roster is None or name in self.roster.rows_of

    def _tables_in_order(self) -> list[Path]:
        """Return the tables to be read. With a study table they are in its order, and those it leaves out are not."""
        if self.roster is None:
            return list(self.records)
        names = defaultdict(list)
        for origin in self._index.origins:
            names[origin[0]].append(self._index.name_of(origin))
        ranks = {name: rank for rank, name in enumerate(self.roster.rows_of)}
        firsts = {table: min(ranks.get(name, np.inf) for name in own) for table, own in names.items()}
        unreadable = [table for table in self.records if table not in names]  # so that each is reported
        return [*sorted((table for table in firsts if firsts[table] < np.inf), key=firsts.__getitem__), *unreadable]

    def _with_study_table(self, recording: Recording) -> Recording:
        """Return the recording with the people whom the study table keeps, each against their own rest."""
        if self.roster is None or self.rests is None:
            return recording
        people = [(self.rests.person_for(one), one.row) for one in self._sightings(recording.source)]
        return self.roster.labelled(recording, people)

    def _sightings(self, name: str) -> list[Sighting]:
        """Return the people whom the study table keeps in one recording, with their scores as they were stored."""
        assert self.roster is not None
        table, source = self.origin_of(name) or (None, name)
        read = self._hold(table) if len(self._held) < _TABLES_HELD or table in self._held else self._read(table)
        if name not in read.recordings:
            return []
        recording, record = replace(read.recordings[name], source=name), self.records[table] if table else {}
        width = self._index.entries.get((table, source), {}).get("width") if table else None
        stored = TableRests(read.stored.baseline, {name: read.stored.by_source.get(source, [])})
        people = self.roster.people_in(recording, width)
        return [Sighting(recording, person, row, stored, record) for person, row in people]

    def _hold(self, table: Path | None) -> _ReadTable:
        """Read a table, or with None the DataFrame, unless it is held already."""
        if table not in self._held:
            self._held[table] = self._read(table)
        return self._held[table]

    def _read(self, table: Path | None) -> _ReadTable:
        if table is None:
            whole = self._table
            assert whole is not None
            recordings, stored = self._recordings_of(lambda: [whole], {})
            return _ReadTable({recording.source: recording for recording in recordings}, stored)
        try:
            recordings, stored = self._recordings_of(
                lambda: read_pieces(table, landmarks=self._landmarks), self.records[table]
            )
        except DataError as error:
            if not self._goes_on:
                raise
            self.problems[table] = str(error)
            self.warn(str(error))
            return _ReadTable({}, TableRests())
        recordings = [one for one in recordings if (table, one.source) not in self._index.repeats]
        return _ReadTable({self._index.name_of((table, one.source)): one for one in recordings}, stored)

    def _recordings_of(
        self, pieces: Callable[[], Iterable[pd.DataFrame]], record: Record
    ) -> tuple[list[Recording], TableRests]:
        """Return one table's recordings, and the rests that it was made with.

        `pieces` reads the table from its start, which a new baseline needs to do twice. With a study table, a new
        baseline is left to `SharedRests`.
        """
        first = next(later := iter(pieces()))
        stored = rests_in_record(record) if record else rests_in_attrs(first.attrs)
        options = {"stills": self._stills, "landmarks": self._landmarks}
        if self.roster or not self.replaces_baseline or stored.baseline == as_setting(self.baseline) in (None, AUTO):
            return list(recordings_from(chain([first], later), stored.by_source, **options)), stored
        refuse_second_baseline(stored, "the table")
        rest = rest_in_file(self.baseline, record) if isinstance(self.baseline, Path) else None
        baseline = TableBaseline(
            schema_of(first), self.baseline, chain([first], later), stored=stored, recorded_rest=rest
        )
        recordings = list(recordings_from(map(baseline.apply, pieces()), baseline.rests(), **options))
        for message in baseline.warnings():
            self.warn(message)
        return recordings, stored

    def _check_settings(self, records: Mapping[Path, Record]) -> None:
        """Refuse tables whose scores mean different things."""
        models = {str(record["models"]): table for table, record in records.items() if "models" in record}
        records = {table: record for table, record in records.items() if "settings" in record}
        self._check_baselines(records)
        mirrored = {bool(record["settings"].get("mirrored")): table for table, record in reversed(records.items())}
        if len(mirrored) > 1:
            raise DataError(
                f"{mirrored[True]} was made with --mirrored and {mirrored[False]} without; "
                "analyse them alike or, if that is meant, give them in separate runs"
            )
        if len(models) > 1:
            self.warn("{} and {} were made by different models, whose scores may not compare".format(*models.values()))

    def _check_baselines(self, records: Mapping[Path, Record]) -> None:
        examples: dict[str, Path] = {}
        for table, record in records.items():
            stored = rests_in_record(record)
            if self.replaces_baseline:
                refuse_second_baseline(stored, table)
            elif self._has_rests_in_study_table(table, record):
                continue
            elif stored.baseline or any(entry.get("duration") is not None for entry in record["inputs"]):
                examples.setdefault(kind_of_baseline(stored.baseline), table)
        if len(examples) > 1:
            (kind, table), (other_kind, other) = sorted(examples.items())[:2]
            remedy = "analyse them alike, or give them in separate runs"
            if GIVEN not in examples:
                remedy += "; `events` and `summary` also treat them alike if you add --baseline auto, or none"
            raise DataError(
                f"{table} was made {kind} and {other} {other_kind}, so their scores do not compare; {remedy}"
            )

    def _has_rests_in_study_table(self, table: Path, record: Record) -> bool:
        """Say whether the study table gives everyone in a table a rest, so that the table's own does not matter."""
        if self.roster is None:
            return False
        names = [self._index.name_of((table, entry["source"])) for entry in record["inputs"]]
        return all(row.has_rest for name in names for row in self.roster.kept_rows(name))


def tables_named(tables: Tables) -> list[Path]:
    """Return the saved tables that are named, or that lie in the named folders. A DataFrame names none."""
    if isinstance(tables, pd.DataFrame):
        return []
    return find_tables([tables] if isinstance(tables, str | os.PathLike) else tables)


def _once_each(warn: Callable[[str], None]) -> Callable[[str], None]:
    given: set[str] = set()

    def warn_once(message: str) -> None:
        if message not in given:
            given.add(message)
            warn(message)

    return warn_once
