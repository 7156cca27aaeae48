"""A study's results, from a DataFrame or from saved tables, as one run of recordings in which each video is once."""

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from mien.errors import DataError, UsageError
from mien.files import AnyPath
from mien.outputs import read_record
from mien.progress import with_progress
from mien.series.baseline import Baseline
from mien.series.recordings import Recording, recordings_from
from mien.tables.columns import check_columns, schema_of
from mien.tables.reading import find_tables, read_pieces
from mien.tables.records import check_baseline
from mien.wording import as_text, counted

Tables: TypeAlias = "pd.DataFrame | AnyPath | Iterable[AnyPath]"


class Study:
    """Saved tables are read one at a time. With `goes_on`, one that cannot be used is told to `warn` and left out.

    With `stills`, each photo that shows a face is a recording too.
    """

    def __init__(
        self,
        tables: Tables,
        baseline: tuple[float, float] | None = None,
        warn: Callable[[str], None] = warnings.warn,
        *,
        goes_on: bool = False,
        stills: bool = False,
    ) -> None:
        check_baseline(baseline)
        self.baseline, self.warn, self._stills = baseline, warn, stills
        self._table = tables if isinstance(tables, pd.DataFrame) else None
        self.records = {path: read_record(path) or {} for path in tables_named(tables)}
        self._goes_on = goes_on and len(self.records) > 1
        self.problems: dict[Path, str] = {}
        self.videos: dict[str, Path | None] = {}  # each source that has been read, and where its video was
        self._check_settings()
        self._recorded = {
            (table, known["source"]): place_of(known["source"], table, known.get("path"), record.get("path_from_here"))
            for table, record in self.records.items()
            for known in record.get("inputs", ())
            if known.get("duration") is not None or (stills and known.get("frames"))
        }
        self._repeated = self._find_repeats()
        self._names = self._tell_apart()

    def places(self) -> dict[str, Path | None]:
        """Every source, and where its video was if that is known, with as little reading as may be."""
        if self._table is not None:
            check_columns(self._table.columns)
            return {source: place_of(source) for source in map(str, self._table["source"].unique())}
        found: list[tuple[Path, str]] = []
        for table, record in self.records.items():
            if "interrupted" not in record and table.exists() and table.stat().st_size == record.get("output_bytes"):
                found += [(table, known["source"]) for known in record["inputs"]]
            else:
                with suppress(DataError):  # reported when its turn comes
                    found += [(table, source) for piece in read_pieces(table) for source in piece["source"].unique()]
        return {self._names.get(key, key[1]): self._place(*key) for key in found if key not in self._repeated}

    def recordings(self) -> Iterator[Recording]:
        if self._table is not None:
            yield from self._recordings_of(lambda: [self._table])
            return
        owners: dict[object, Path] = {}
        for table in with_progress(self.records, f"Reading {counted(len(self.records), 'table')}", len(self.records)):
            for recording in self._read(table):
                key = table, recording.source
                if key in self._repeated:
                    continue
                name, place = self._names.get(key, recording.source), self._place(*key)
                if len(recording.frames) or (self._stills and recording.people):
                    for identity in name, *([] if key in self._recorded or not place else [os.path.realpath(place)]):
                        if (owner := owners.setdefault(identity, table)) != table:
                            raise DataError(f"{name}: is in both {owner} and {table}; give only one of them")
                    self.videos[name] = place
                yield replace(recording, source=name)
        if not self.videos:
            cause = "no table could be used" if self.problems else "holds no frame of video, and stills have no time"
            cause = "holds no face" if self._stills and not self.problems else cause
            raise DataError(f"{next(iter(self.records), 'the study')}: {cause}")

    def _read(self, table: Path) -> list[Recording]:
        try:
            return list(self._recordings_of(lambda: read_pieces(table)))
        except DataError as error:
            if not self._goes_on:
                raise
            self.problems[table] = str(error)
            self.warn(str(error))
            return []

    def _recordings_of(self, pieces: Callable[[], Iterable[pd.DataFrame]]) -> Iterator[Recording]:
        if self.baseline is None:
            yield from recordings_from(pieces(), stills=self._stills)
            return
        first = next(rest := iter(pieces()))
        baseline = Baseline(schema_of(first), self.baseline, chain([first], rest))
        yield from recordings_from(map(baseline.apply, pieces()), stills=self._stills)
        for message in baseline.warnings().values():
            self.warn(message)

    def _place(self, table: Path, source: str) -> Path | None:
        return self._recorded.get((table, source)) or place_of(source, table)

    def _check_settings(self) -> None:
        settings = {table: record["settings"] for table, record in self.records.items() if "settings" in record}
        for name in "baseline", "mirrored":
            examples = {bool(own.get(name)): table for table, own in reversed(settings.items())}
            if name == "baseline" and self.baseline and True in examples:
                raise UsageError(f"{examples[True]}: was made with --baseline, which must not be applied twice")
            if len(examples) > 1:
                raise DataError(
                    f"{examples[True]} was made with --{name} and {examples[False]} without; "
                    "analyse them alike or, if that is meant, give them in separate runs"
                )
        models = {str(record["models"]): table for table, record in self.records.items() if "models" in record}
        if len(models) > 1:
            self.warn("{} and {} were made by different models, whose scores may not compare".format(*models.values()))

    def _find_repeats(self) -> set[tuple[Path, str]]:
        """The later ones of the tables that hold one input, however its path was spelt."""
        first: dict[str, tuple[Path, str]] = {}
        repeats = set()
        for key, place in self._recorded.items():
            if place and (earlier := first.setdefault(os.path.realpath(place), key)) != key:
                both = f"{key[1]}: is in both {earlier[0]} and {key[0]}"
                if _making_of(self.records[earlier[0]], earlier[1]) != _making_of(self.records[key[0]], key[1]):
                    raise DataError(f"{both}, which were not made alike; give only one of them")
                self.warn(f"{both}, and is counted once")
                repeats.add(key)
        return repeats

    def _tell_apart(self) -> dict[tuple[Path, str], str]:
        """Longer names for different videos of one name, such as each participant's `task.mp4`."""
        namesakes: dict[str, dict[tuple[Path, str], Path]] = defaultdict(dict)
        for key, place in self._recorded.items():
            if key not in self._repeated:
                namesakes[key[1]][key] = place or key[0].absolute()
        names: dict[tuple[Path, str], str] = {}
        for places in namesakes.values():
            if len(places) > 1:
                folders = zip(*(place.parent.parts for place in places.values()), strict=False)
                shared = [*(len(set(names)) == 1 for names in folders), False].index(False)
                names |= {key: as_text("/".join(place.parts[shared:])) for key, place in places.items()}
        return names


def tables_named(tables: Tables) -> list[Path]:
    if isinstance(tables, pd.DataFrame):
        return []
    return find_tables([tables] if isinstance(tables, str | os.PathLike) else tables)


def _making_of(record: Mapping[str, Any], source: str) -> list[object]:
    known = next(known for known in record["inputs"] if known["source"] == source)
    return [record.get("settings"), record.get("models"), known.get("bytes"), known.get("frames")]


def place_of(source: str, table: Path | None = None, path: str | None = None, way: str | None = None) -> Path | None:
    """Where a video is or, failing that, where its record says that it was."""
    folder = table.parent if table else Path()
    names: list[str | Path | None] = [path, way and folder / way] if path else [folder / source, source]
    places = [Path(os.path.abspath(name)) for name in names if name]  # noqa: PTH100
    return next((place for place in places if os.path.isfile(place)), places[0] if path else None)  # noqa: PTH113
