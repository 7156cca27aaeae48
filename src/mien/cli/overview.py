"""The short account of the results that `mien analyze` and `mien demo` print in a terminal."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from mien.drawing.labels import PART_LABELS, unit_label
from mien.results.lanes import shown_decimals, words_for
from mien.results.schema import HIDDEN_BELOW, MIN_FACE_PIXELS, PART_COLUMNS, PRESENT_FROM, Schema
from mien.wording import counted, printable

if TYPE_CHECKING:
    import pyarrow as pa

_SOURCES_SHOWN, _FACES_SHOWN, _UNITS_SHOWN = 10, 8, 6
# An expression or an action unit with a smaller share than this is not listed.
_MIN_SHARE = 0.05


@dataclass
class _FaceTally:
    """Running counts and totals over the rows of one face, or of all faces. `first` is the first of those rows."""

    rows: int = 0
    too_small: int = 0
    first: dict[str, Any] = field(default_factory=dict)
    expressions: Counter[str] = field(default_factory=Counter)
    hidden: Counter[str] = field(default_factory=Counter)
    scored: Counter[str] = field(default_factory=Counter)
    present: Counter[str] = field(default_factory=Counter)
    totals: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, row: dict[str, Any], schema: Schema) -> None:
        self.rows += 1
        self.first = self.first or row
        size = (row["box_width"] + row["box_height"]) / 2
        self.too_small += size < MIN_FACE_PIXELS and row[schema.classes[0]] is None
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
class _SourceTally:
    """Running counts for one input, with a tally for each id in it."""

    frames: int = 0
    last_frame: int | None = None
    times: list[float] = field(default_factory=list)  # the first and the last
    faces: dict[int, _FaceTally] = field(default_factory=dict)


class Overview:
    """Takes a results table a few rows at a time, and keeps only counts. Print it with Rich."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._sources: dict[str, _SourceTally] = {}
        self._all = _FaceTally()
        self._count, self._last = 0, None

    def add(self, table: pa.Table) -> None:
        for row in table.to_pylist():
            if row["source"] != self._last:
                self._count, self._last = self._count + 1, row["source"]
                if self._count <= _SOURCES_SHOWN:
                    self._sources[row["source"]] = _SourceTally()
            if row["face"] is not None:
                self._all.add(row, self._schema)
            if source := self._sources.get(row["source"]):
                source.frames += row["frame"] != source.last_frame
                source.last_frame = row["frame"]
                if row["time"] is not None:
                    source.times = [*(source.times[:1] or [row["time"]]), row["time"]]
                if row["face"] is not None:
                    source.faces.setdefault(row["face"], _FaceTally()).add(row, self._schema)

    def __rich__(self) -> RenderableType:
        parts = [part for name, source in self._sources.items() for part in self._describe_source(name, source)]
        if self._count > _SOURCES_SHOWN:
            parts.append(Text(f"... and {counted(self._count - _SOURCES_SHOWN, 'more input')}\n", style="dim"))
            parts.append(Text(f"All {self._count:,} inputs", style="bold"))
            parts.append(_grid("", self._describe_frames(self._all) if self._all.rows else [("", "no face")]))
        return Group(*parts)

    def _describe_source(self, name: str, source: _SourceTally) -> Iterator[RenderableType]:
        facts = [counted(source.frames, "frame"), f"{source.times[1] - source.times[0]:.1f} s"] if source.times else []
        facts.append(
            counted(len(source.faces), "face") if source.faces else "no face" if source.frames else "unreadable"
        )
        yield Text.assemble((printable(name) or "image", "bold"), "  ", (", ".join(facts), "dim"))
        longest = sorted(source.faces, key=lambda face: -source.faces[face].rows)[:_FACES_SHOWN]
        for face in sorted(longest):
            tally = source.faces[face]
            if source.times:
                lines = [("found in", f"{tally.rows / source.frames:.0%} of frames"), *self._describe_frames(tally)]
            else:
                lines = self._describe_photo(tally)
            yield _grid(f"face {face}", lines)
        if more := len(source.faces) - len(longest):
            yield Text(f"  ... and {counted(more, 'more face')}", style="dim")
        yield Text()

    def _describe_photo(self, tally: _FaceTally) -> list[tuple[str, str]]:
        """Return a label and a text for each line about a face in a photo."""
        row = tally.first
        if tally.too_small:
            return [("not scored", f"the face is too small: under {MIN_FACE_PIXELS} pixels")]
        scores = sorted(((name, row[name] or 0) for name in self._schema.classes), key=lambda pair: -pair[1])
        units = [_format_unit(unit, row) for unit in self._schema.units if tally.present[unit]]
        # A unit that the model cannot measure has no confidence either.
        unscored = " ".join(
            unit for unit in self._schema.units if row[unit] is None and row[f"{unit}_confidence"] is not None
        )
        lines = [
            ("expression", _format_shares(scores) if row["expression"] else "too little was seen"),
            ("action units", "\n".join(units) or "none present"),
            ("levels", self._levels(tally)),
            ("hidden", ", ".join(tally.hidden) or "nothing"),
        ]
        return [*lines, ("not scored", unscored)] if unscored else lines

    def _describe_frames(self, tally: _FaceTally) -> list[tuple[str, str]]:
        """Return a label and a text for each line about many rows: a person in a video, or all the inputs together."""
        expressions = [(name, count / tally.expressions.total()) for name, count in tally.expressions.most_common()]
        units = sorted(((count / tally.scored[unit], unit) for unit, count in tally.present.items()), reverse=True)
        often = [f"{unit_label(unit)} {share:.0%}" for share, unit in units[:_UNITS_SHOWN] if share >= _MIN_SHARE]
        hidden = [f"{part} {_format_percent(count / tally.rows)}" for part, count in tally.hidden.items()]
        share_small = _format_percent(tally.too_small / tally.rows)
        small = [("not scored", f"too small in {share_small}: under {MIN_FACE_PIXELS} pixels")] * bool(tally.too_small)
        if tally.too_small == tally.rows:
            return small
        return [
            ("expression", _format_shares(expressions) or "too little was seen"),
            ("action units", "\n".join(often) or f"none in {_MIN_SHARE:.0%} or more"),
            ("mean levels", self._levels(tally)),
            ("hidden", ", ".join(hidden) or "nothing"),
            *small,
        ]

    def _levels(self, tally: _FaceTally) -> str:
        seen = [level for level in self._schema.of_kind("level") if tally.scored[level.name]]
        means = {one: tally.totals[one.name] / tally.scored[one.name] for one in seen}
        return ", ".join(f"{words_for(one.name)} {mean:z.{shown_decimals(one)}f}" for one, mean in means.items())


def _format_percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _format_shares(shares: Iterable[tuple[str, float]]) -> str:
    return ", ".join(f"{name} {share:.0%}" for name, share in shares if share >= _MIN_SHARE)


def _format_unit(unit: str, row: dict[str, Any]) -> str:
    intensity = row.get(f"{unit}_intensity")
    return f"{unit_label(unit)} {row[unit]:.0%}" + (f", intensity {intensity:.1f}" if intensity else "")


def _grid(title: str, lines: list[tuple[str, str]]) -> Table:
    """Lay out labelled lines in columns, with a title beside the first."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="cyan", min_width=9, no_wrap=True)
    grid.add_column(style="dim", no_wrap=True)
    for number, (label, text) in enumerate(lines):
        grid.add_row("" if number else f"  {title}", label, Text(text))
    return grid
