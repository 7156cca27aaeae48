"""The results as a person wants to read them in a terminal."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from mien.drawing.labels import PART_LABELS, unit_label
from mien.results.schema import HIDDEN_BELOW, PART_COLUMNS, PRESENT_FROM, Schema
from mien.views.lanes import shown_decimals, words_for
from mien.wording import counted, printable

if TYPE_CHECKING:
    import pyarrow as pa

_SOURCES_SHOWN, _FACES_SHOWN, _UNITS_SHOWN = 10, 8, 6
_LEAST_SHARE = 0.05


@dataclass
class _Tally:
    """Counts over rows with a face."""

    rows: int = 0
    first: dict[str, Any] = field(default_factory=dict)
    expressions: Counter[str] = field(default_factory=Counter)
    hidden: Counter[str] = field(default_factory=Counter)
    scored: Counter[str] = field(default_factory=Counter)
    present: Counter[str] = field(default_factory=Counter)
    totals: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, row: dict[str, Any], schema: Schema) -> None:
        self.rows += 1
        self.first = self.first or row
        self.expressions.update([row["expression"]] if row["expression"] else [])
        self.hidden.update(
            part for part, name in zip(PART_LABELS, PART_COLUMNS, strict=True) if row[name] < HIDDEN_BELOW
        )
        self.present.update(unit for unit in schema.units if (row[unit] or 0) >= PRESENT_FROM)
        for output in schema.of_kind("action", "level"):
            if (score := row[output.name]) is not None:
                self.scored[output.name] += 1
                self.totals[output.name] += score


@dataclass
class _Source:
    frames: int = 0
    last_frame: int | None = None
    times: list[float] = field(default_factory=list)  # the first and the last
    faces: dict[int, _Tally] = field(default_factory=dict)


class Overview:
    """Takes tables a few rows at a time, and keeps only counts. Print it with Rich."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._sources: dict[str, _Source] = {}
        self._all = _Tally()
        self._count, self._last = 0, None

    def add(self, table: pa.Table) -> None:
        for row in table.to_pylist():
            if row["source"] != self._last:
                self._count, self._last = self._count + 1, row["source"]
                if self._count <= _SOURCES_SHOWN:
                    self._sources[row["source"]] = _Source()
            if row["face"] is not None:
                self._all.add(row, self._schema)
            if source := self._sources.get(row["source"]):
                source.frames += row["frame"] != source.last_frame
                source.last_frame = row["frame"]
                if row["time"] is not None:
                    source.times = [*(source.times[:1] or [row["time"]]), row["time"]]
                if row["face"] is not None:
                    source.faces.setdefault(row["face"], _Tally()).add(row, self._schema)

    def __rich__(self) -> RenderableType:
        parts = [part for name, source in self._sources.items() for part in self._of_source(name, source)]
        if self._count > _SOURCES_SHOWN:
            parts.append(Text(f"... and {counted(self._count - _SOURCES_SHOWN, 'more input')}\n", style="dim"))
            parts.append(Text(f"All {self._count:,} inputs", style="bold"))
            parts.append(_lines("", self._of_many(self._all) if self._all.rows else [("", "no face")]))
        return Group(*parts)

    def _of_source(self, name: str, source: _Source) -> Iterator[RenderableType]:
        facts = [counted(source.frames, "frame"), f"{source.times[1] - source.times[0]:.1f} s"] if source.times else []
        facts.append(
            counted(len(source.faces), "face") if source.faces else "no face" if source.frames else "unreadable"
        )
        yield Text.assemble((printable(name) or "image", "bold"), "  ", (", ".join(facts), "dim"))
        longest = sorted(source.faces, key=lambda face: -source.faces[face].rows)[:_FACES_SHOWN]
        for face in sorted(longest):
            tally = source.faces[face]
            if source.times:
                lines = [("found in", f"{tally.rows / source.frames:.0%} of frames"), *self._of_many(tally)]
            else:
                lines = self._of_one(tally)
            yield _lines(f"face {face}", lines)
        if more := len(source.faces) - len(longest):
            yield Text(f"  ... and {counted(more, 'more face')}", style="dim")
        yield Text()

    def _of_one(self, tally: _Tally) -> list[tuple[str, str]]:
        row = tally.first
        scores = sorted(((name, row[name] or 0) for name in self._schema.classes), key=lambda pair: -pair[1])
        units = [_unit(unit, row) for unit in self._schema.units if tally.present[unit]]
        # A unit that the model cannot measure has no confidence either.
        unscored = " ".join(
            unit for unit in self._schema.units if row[unit] is None and row[f"{unit}_confidence"] is not None
        )
        lines = [
            ("expression", _shares(scores) if row["expression"] else "too little was seen"),
            ("action units", "\n".join(units) or "none present"),
            ("levels", self._levels(tally)),
            ("hidden", ", ".join(tally.hidden) or "nothing"),
        ]
        return [*lines, ("not scored", unscored)] if unscored else lines

    def _of_many(self, tally: _Tally) -> list[tuple[str, str]]:
        expressions = [(name, count / tally.expressions.total()) for name, count in tally.expressions.most_common()]
        units = sorted(((count / tally.scored[unit], unit) for unit, count in tally.present.items()), reverse=True)
        often = [f"{unit_label(unit)} {share:.0%}" for share, unit in units[:_UNITS_SHOWN] if share >= _LEAST_SHARE]
        hidden = [f"{part} {_percent(count / tally.rows)}" for part, count in tally.hidden.items()]
        return [
            ("expression", _shares(expressions) or "too little was seen"),
            ("action units", "\n".join(often) or f"none in {_LEAST_SHARE:.0%} or more"),
            ("mean levels", self._levels(tally)),
            ("hidden", ", ".join(hidden) or "nothing"),
        ]

    def _levels(self, tally: _Tally) -> str:
        seen = [level for level in self._schema.of_kind("level") if tally.scored[level.name]]
        means = {one: tally.totals[one.name] / tally.scored[one.name] for one in seen}
        return ", ".join(f"{words_for(one.name)} {mean:z.{shown_decimals(one)}f}" for one, mean in means.items())


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _shares(shares: Iterable[tuple[str, float]]) -> str:
    return ", ".join(f"{name} {share:.0%}" for name, share in shares if share >= _LEAST_SHARE)


def _unit(unit: str, row: dict[str, Any]) -> str:
    intensity = row.get(f"{unit}_intensity")
    return f"{unit_label(unit)} {row[unit]:.0%}" + (f", intensity {intensity:.1f}" if intensity else "")


def _lines(title: str, lines: list[tuple[str, str]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="cyan", min_width=9, no_wrap=True)
    grid.add_column(style="dim", no_wrap=True)
    for number, (label, text) in enumerate(lines):
        grid.add_row("" if number else f"  {title}", label, Text(text))
    return grid
