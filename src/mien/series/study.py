"""`mien events` and `mien summary`: from a study's saved tables, one at a time, to one file."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

import mien
from mien.batch.inputs import refuse_overwriting
from mien.errors import DataError, UsageError
from mien.progress import progress_bar
from mien.results.schema import PRESENT_FROM, action_unit
from mien.series import events, smoothing
from mien.series.baseline import apply_baseline
from mien.series.summary import summarize_trials, summarize_videos
from mien.series.trials import read_trials
from mien.tables.elan import elan_paths, write_elan
from mien.tables.reading import find_tables, read_table
from mien.tables.records import digest_of, read_record, refuse_foreign_record, save_record
from mien.tables.writing import TABLE_SUFFIXES, TableWriter, as_arrow, write_table, writing
from mien.wording import counted, printable, say

_ROWS_SHOWN = 40
_UNIT_SECONDS = action_unit("").smoothing_seconds


class Study:
    """A table that cannot be used is reported and left out, and makes the exit status 1."""

    def __init__(self, names: Sequence[Path], output: Path | None, baseline: tuple[float, float] | None) -> None:
        self._paths, self._output, self._baseline = find_tables(names), output, baseline
        self._records = {path: read_record(path) or {} for path in self._paths}
        self._videos: dict[str, Path] = {}  # each source, and where its video was
        self._problems: dict[Path, str] = {}
        if output is not None:
            refuse_overwriting(output, self._paths)
            refuse_foreign_record(output)

    def write_events(self) -> int:
        self._check_suffix((*TABLE_SUFFIXES, ".eaf"))
        found = pd.concat([events.find_events(table) for table in self._tables()], ignore_index=True)
        if self._output is not None and self._output.suffix.lower() == ".eaf":
            self._write_elan(found, self._output)
        else:
            self._write(found, "event", ["source", "face", "kind", "name", "onset", "offset", "peak", "side"])
        return int(bool(self._problems))

    def write_summary(self, trials: Path | None) -> int:
        self._check_suffix(TABLE_SUFFIXES)
        if trials is None:
            summary = summarize_videos(self._tables())
        else:
            if self._output is not None:
                refuse_overwriting(self._output, [trials])
            summary = summarize_trials(self._tables(), self._sources(), read_trials(trials), say)
        shown = ["source", "face", "start", "end", "time_seen", "neutral_share", "happiness_share", "blink_per_minute"]
        self._write(summary, "row", [name for name in shown if name in summary])
        return int(bool(self._problems))

    def _check_suffix(self, suffixes: Sequence[str]) -> None:
        if self._output is not None and self._output.suffix.lower() not in suffixes:
            raise UsageError(f"{self._output}: the name given to -o must end in {' or '.join(suffixes)}")

    def _tables(self) -> Iterator[pd.DataFrame]:
        """Each usable table that holds video."""
        owners: dict[str, Path] = {}
        with progress_bar(f"Reading {counted(len(self._paths), 'table')}") as advance:
            for number, path in enumerate(self._paths):
                advance(number / len(self._paths))
                try:
                    table = read_table(path, landmarks=False)
                except DataError as error:
                    if len(self._paths) == 1:
                        raise
                    self._problems[path] = str(error)
                    say(str(error))
                    continue
                for source in table["source"][table["time"].notna()].unique():
                    if owners.setdefault(source, path) != path:
                        raise DataError(f"{source}: is in both {owners[source]} and {path}; give only one of them")
                    self._videos[source] = self._video_of(source, path)
                yield self._with_baseline(table, path)
        if not owners:
            raise DataError(f"{self._paths[0]}: holds no frame of video, and stills have no time")

    def _sources(self) -> Iterator[str]:
        for path, record in self._records.items():
            if (
                "output_bytes" in record
                and path.stat().st_size == record["output_bytes"]
                and "interrupted" not in record
            ):
                yield from (known["source"] for known in record["inputs"])
            else:
                with suppress(DataError):  # reported when its turn comes
                    yield from read_table(path, landmarks=False)["source"].unique()

    def _with_baseline(self, table: pd.DataFrame, path: Path) -> pd.DataFrame:
        if self._baseline is None:
            return table
        if self._records[path].get("settings", {}).get("baseline"):
            raise UsageError(f"{path}: was made with --baseline, which must not be applied twice")
        return apply_baseline(table, self._baseline, say)

    def _video_of(self, source: str, table: Path) -> Path:
        record = self._records[table]
        places = [Path(known["path"]) for known in record.get("inputs", ()) if known.get("source") == source]
        if "path_from_here" in record:
            places.append((table.parent / record["path_from_here"]).resolve())
        places.append(Path(source))
        return next((place for place in places if place.exists()), places[0])

    def _write_elan(self, found: pd.DataFrame, output: Path) -> None:
        """An ELAN file has one timeline, so several videos get one each."""
        paths = elan_paths(output, list(self._videos))
        written = dict((read_record(output) or {}).get("written", {}))
        for path in paths:
            # People add their own annotations to these files.
            if path.is_file() and path.stat().st_size and digest_of(path) != written.get(path.name):
                raise UsageError(f"{path}: was changed since mien wrote it, or is not mien's; move it, or change -o")
        try:
            for path, (source, video) in zip(paths, self._videos.items(), strict=True):
                own = found[found["source"] == source]
                write_elan(own, path, video)
                written[path.name] = digest_of(path)
                say(f"{path}: {counted(len(own), 'event')}")
        finally:
            self._save_record(output, written=written)

    def _write(self, table: pd.DataFrame, noun: str, shown: list[str]) -> None:
        if self._output is not None:
            write_table(table, self._output)
            self._save_record(self._output)
            say(f"{self._output}: {counted(len(table), noun)} from {counted(len(self._videos), 'video')}")
        elif sys.stdout.isatty():
            _show(table[shown], noun)
        else:
            with writing("standard output"):
                TableWriter(sys.stdout.buffer).write(as_arrow(table))

    def _save_record(self, output: Path, **more: Any) -> None:
        made = {str(record.get("methods")): record for record in self._records.values() if record}
        settings = {
            "baseline": self._baseline,
            "unit_smoothing_seconds": _UNIT_SECONDS,
            "expression_switch_cost": smoothing.SWITCH_COST,
            "hold_above": events.HOLD_ABOVE,
            "min_event_seconds": events.MIN_EVENT_SECONDS,
            "max_blink_seconds": events.MAX_BLINK_SECONDS,
        }
        methods = (
            f"Events were at least {events.MIN_EVENT_SECONDS:g} s with an action unit's probability at "
            f"{PRESENT_FROM:g} or more after confidence-weighted Gaussian smoothing (SD {_UNIT_SECONDS:g} s), "
            "blinks were eye "
            f"closures of at most {events.MAX_BLINK_SECONDS:g} s, and means and rates were taken over visible time only"
        )
        if self._baseline:
            methods += ", relative to each person's median from {:g} to {:g} s".format(*self._baseline)
        record: dict[str, Any] = {
            "mien": mien.__version__,
            "settings": settings,
            "methods": " ".join([*made, f"{methods}."]),
            "analyses": [
                {key: record.get(key) for key in ("mien", "model", "models", "settings")} for record in made.values()
            ],
            "inputs": [{"table": str(path), "problem": self._problems.get(path)} for path in self._paths],
        }
        with writing(output):
            save_record(output, record | more)


def _show(table: pd.DataFrame, noun: str) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if table["source"].nunique() == 1:
        table = table.drop(columns="source")
    grid = Table(*table.columns, box=None)
    for row in table.head(_ROWS_SHOWN).itertuples(index=False):
        cells = ("" if pd.isna(cell) else f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        grid.add_row(*(Text(printable(cell)) for cell in cells))
    note = f"[dim]{counted(len(table), noun)}. Add -o NAME.csv for them all, with every column."
    Console().print(grid, note, highlight=False)
