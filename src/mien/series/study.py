"""A study's results, from a DataFrame or from saved tables, as one run of recordings in which each video is once."""

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from mien.errors import DataError, UsageError
from mien.files import AnyPath
from mien.identity import FileIndex, RecordedVideos, locate_input, locate_inputs
from mien.outputs import Record, read_record
from mien.pipeline.settings import Settings
from mien.progress import with_progress
from mien.rest.choice import AUTO, TypedBaseline, as_setting, checked_baseline
from mien.series.baseline import TableBaseline
from mien.series.recordings import Recording, recordings_from
from mien.series.roster import Roster
from mien.series.study_table import StudyTable, read_study_table
from mien.series.user_tables import renamed_apart
from mien.tables.columns import check_columns, schema_of
from mien.tables.reading import find_tables, read_pieces
from mien.tables.rests import TableRests, rests_in_attrs, rests_in_record
from mien.wording import as_text, counted

Tables: TypeAlias = "pd.DataFrame | AnyPath | Iterable[AnyPath]"
_GIVEN = "with --baseline"


class Study:
    """The recordings of a DataFrame or of saved tables, which are read one at a time.

    `baseline` takes the place of the tables' automatic rests; without it, the scores stay as they are. With `goes_on`,
    a table that cannot be used is told to `warn` and left out. With `stills`, each photo of a face is a recording too.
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
    ) -> None:
        self.baseline, self.replaces_baseline = checked_baseline(baseline), baseline is not None
        self.warn, self._stills, self._landmarks = warn, stills, landmarks
        self._table = tables if isinstance(tables, pd.DataFrame) else None
        self.records = {path: read_record(path) or {} for path in tables_named(tables)}
        self._goes_on = goes_on and len(self.records) > 1
        self.problems: dict[Path, str] = {}
        self.videos: dict[str, Path | None] = {}  # each source that has been read, and where its video was
        self.origins: dict[str, tuple[Path, str]] = {}  # each source that has been read: its table, and its name there
        self._check_settings()
        # These are keyed by a table and one of its sources.
        self._entries = {
            (table, entry["source"]): entry
            for table, record in self.records.items()
            for entry in record.get("inputs", ())
            if entry.get("duration") is not None or (stills and entry.get("frames"))
        }
        self._recorded = {
            (table, source): place
            for table, record in self.records.items()
            for source, place in locate_inputs(table, record).items()
            if (table, source) in self._entries
        }
        self._repeated = self._find_repeats()
        self._names = self._tell_apart()
        self.study_path = None if study is None or isinstance(study, pd.DataFrame) else Path(study)
        self.roster = None if study is None else Roster(*read_study_table(study), self.places(), warn)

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
        """Return every source, and where its video was if that is known, with as little reading as possible."""
        if self._table is not None:
            check_columns(self._table.columns)
            return {source: locate_input(source) for source in map(str, self._table["source"].unique())}
        found: list[tuple[Path, str]] = []
        for table, record in self.records.items():
            if "interrupted" not in record and table.exists() and table.stat().st_size == record.get("output_bytes"):
                found += [(table, entry["source"]) for entry in record["inputs"]]
            else:
                with suppress(DataError):  # reported when its turn comes
                    found += [(table, source) for piece in read_pieces(table) for source in piece["source"].unique()]
        return {self._names.get(key, key[1]): self._place(*key) for key in found if key not in self._repeated}

    def recordings(self) -> Iterator[Recording]:
        """Yield each video once, under a name that no other has. With a study table, yield whom and what it keeps."""
        for recording in self._all_recordings():
            if self.roster is None:
                yield recording
            elif recording.source in self.roster.rows_of:
                width = self._entries.get(self.origins.get(recording.source, (Path(), "")), {}).get("width")
                yield self.roster.labelled(recording, self.roster.people_in(recording, width))

    def _all_recordings(self) -> Iterator[Recording]:
        if self._table is not None:
            yield from self._recordings_of(lambda: [self._table], {})
            return
        for problem in self.input_problems():
            self.warn(f"{problem}; only what could be read is counted")
        table_of_name: dict[str, Path] = {}
        table_of_file: FileIndex[Path] = FileIndex()
        for table in with_progress(self.records, f"Reading {counted(len(self.records), 'table')}", len(self.records)):
            for recording in self._read(table):
                key = table, recording.source
                if key in self._repeated:
                    continue
                name, place = self._names.get(key, recording.source), self._place(*key)
                if len(recording.frames) or (self._stills and recording.people):
                    owner: Path | None = table_of_name.setdefault(name, table)
                    if owner == table and place and key not in self._recorded and not table_of_file.add(place, table):
                        owner = table_of_file.get(place)
                    if owner != table:
                        raise DataError(f"{name}: is in both {owner} and {table}; give only one of them")
                    self.videos[name], self.origins[name] = place, key
                yield replace(recording, source=name)
        if not self.videos:
            cause = "no table could be used" if self.problems else "holds no frame of video, and stills have no time"
            cause = "holds no face" if self._stills and not self.problems else cause
            raise DataError(f"{next(iter(self.records), 'the study')}: {cause}")

    def input_problems(self) -> list[str]:
        """Return what the records say of videos that were damaged or cut short, and whose rows are still used."""
        return [
            entry["problem"]
            for key, entry in self._entries.items()
            if entry.get("problem") and key not in self._repeated
        ]

    def _read(self, table: Path) -> list[Recording]:
        try:
            return list(self._recordings_of(lambda: read_pieces(table, landmarks=self._landmarks), self.records[table]))
        except DataError as error:
            if not self._goes_on:
                raise
            self.problems[table] = str(error)
            self.warn(str(error))
            return []

    def _recordings_of(self, pieces: Callable[[], Iterable[pd.DataFrame]], record: Record) -> Iterator[Recording]:
        """`pieces` reads one table from its start, which a new baseline needs to do twice."""
        first = next(later := iter(pieces()))
        stored = rests_in_record(record) if record else rests_in_attrs(first.attrs)
        if not self.replaces_baseline or stored.baseline == as_setting(self.baseline) in (None, AUTO):
            yield from recordings_from(
                chain([first], later), stored.by_source, stills=self._stills, landmarks=self._landmarks
            )
            return
        _refuse_second_baseline(stored, "the table")
        rest = None
        if isinstance(self.baseline, Path):
            # Loading the networks would add a fifth to the time of every other command that reads tables.
            from mien.rest.recorded import recorded_rest

            mirrored = record.get("settings", {}).get("mirrored", False)
            rest = recorded_rest(self.baseline, Settings(record.get("model", "default"), mirrored=mirrored))
        baseline = TableBaseline(
            schema_of(first), self.baseline, chain([first], later), stored=stored, recorded_rest=rest
        )
        yield from recordings_from(
            map(baseline.apply, pieces()), baseline.rests(), stills=self._stills, landmarks=self._landmarks
        )
        for message in baseline.warnings():
            self.warn(message)

    def _place(self, table: Path, source: str) -> Path | None:
        return self._recorded.get((table, source)) or locate_input(source, table)

    def _check_settings(self) -> None:
        """Refuse tables whose scores mean different things."""
        records = {table: record for table, record in self.records.items() if "settings" in record}
        self._check_baselines(records)
        mirrored = {bool(record["settings"].get("mirrored")): table for table, record in reversed(records.items())}
        if len(mirrored) > 1:
            raise DataError(
                f"{mirrored[True]} was made with --mirrored and {mirrored[False]} without; "
                "analyse them alike or, if that is meant, give them in separate runs"
            )
        models = {str(record["models"]): table for table, record in self.records.items() if "models" in record}
        if len(models) > 1:
            self.warn("{} and {} were made by different models, whose scores may not compare".format(*models.values()))

    def _check_baselines(self, records: Mapping[Path, Record]) -> None:
        examples: dict[str, Path] = {}
        for table, record in records.items():
            stored = rests_in_record(record)
            if self.replaces_baseline:
                _refuse_second_baseline(stored, table)
            elif stored.baseline or any(entry.get("duration") is not None for entry in record["inputs"]):
                examples.setdefault(_kind_of(stored), table)
        if len(examples) > 1:
            (kind, table), (other_kind, other) = sorted(examples.items())[:2]
            remedy = "analyse them alike, or give them in separate runs"
            if _GIVEN not in examples:
                remedy += "; `events` and `summary` also treat them alike if you add --baseline auto, or none"
            raise DataError(
                f"{table} was made {kind} and {other} {other_kind}, so their scores do not compare; {remedy}"
            )

    def _find_repeats(self) -> set[tuple[Path, str]]:
        """Return the later ones of the tables that hold one video, however its path was spelt."""
        videos: RecordedVideos[tuple[Path, str]] = RecordedVideos()
        repeats = set()
        for key, place in self._recorded.items():
            if (earlier := videos.first_of(self._entries[key], place, key)) != key:
                both = f"{key[1]}: is in both {earlier[0]} and {key[0]}"
                if self._making_of(earlier) != self._making_of(key):
                    raise DataError(f"{both}, which were not made alike; give only one of them")
                self.warn(f"{both}, and is counted once")
                repeats.add(key)
        return repeats

    def _making_of(self, key: tuple[Path, str]) -> list[object]:
        record, entry = self.records[key[0]], self._entries[key]
        return [record.get("settings"), record.get("models"), entry.get("bytes"), entry.get("frames")]

    def _tell_apart(self) -> dict[tuple[Path, str], str]:
        """Return longer names for different videos of one name, such as each participant's `task.mp4`."""
        namesakes: dict[str, dict[tuple[Path, str], Path]] = defaultdict(dict)
        for key, place in self._recorded.items():
            if key not in self._repeated:
                namesakes[key[1]][key] = place or key[0].absolute()
        names: dict[tuple[Path, str], str] = {}
        for places in namesakes.values():
            if len(places) > 1:
                if len(set(places.values())) < len(places):  # recordings that were at one path in turn
                    places = {key: key[0].absolute() for key in places}
                folders = zip(*(place.parent.parts for place in places.values()), strict=False)
                shared = [*(len(set(names)) == 1 for names in folders), False].index(False)
                names |= {key: as_text("/".join(place.parts[shared:])) for key, place in places.items()}
        return names


def tables_named(tables: Tables) -> list[Path]:
    if isinstance(tables, pd.DataFrame):
        return []
    return find_tables([tables] if isinstance(tables, str | os.PathLike) else tables)


def _kind_of(stored: TableRests) -> str:
    if stored.baseline is None:
        return "without a baseline"
    return "with the automatic baseline" if stored.baseline == AUTO else _GIVEN


def _refuse_second_baseline(stored: TableRests, table: object) -> None:
    if _kind_of(stored) == _GIVEN:
        raise UsageError(f"{table}: was made with --baseline START:END or PATH, which must not be applied twice")
