"""A results table's columns, and the way from a table back to its schema."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import pyarrow as pa

from mien.errors import DataError
from mien.facs import EXPRESSIONS
from mien.results import schema as known
from mien.results.schema import Output, Schema

if TYPE_CHECKING:
    import pandas as pd

KEYS = ("source", "frame", "time", "face", "status")
NUMBER_TYPES = {"frame": pa.int64(), "time": pa.float64(), "face": pa.int64()}  # scores are float32
REQUIRED = (*KEYS, "expression", "expression_confidence", *known.PART_COLUMNS)
# A DataFrame holds its schema, as JSON text, under this key of `attrs`. pandas keeps `attrs` in Parquet's metadata
# under the second key, so mien's files and those of `to_parquet` carry it in the same way.
SCHEMA_KEY, PARQUET_KEY = "mien_schema", b"PANDAS_ATTRS"
# What a table with no schema may hold besides action units and classes.
USUAL_OUTPUTS = (
    known.BOX,
    *known.POSE,
    known.VISIBILITY,
    known.MOUTH_OPENING,
    *known.EYE_OPENING,
    *known.GAZE,
    *known.AFFECT,
    known.LOUDNESS,
)
# A spreadsheet may have rounded the probabilities.
_SUM_SLACK = 0.05


def table_columns(schema: Schema) -> list[str]:
    """Return every column in order: the keys, then the numbers, with each top class before its probabilities."""
    columns = [*KEYS, *schema.columns]
    for output in schema.of_kind("classes"):
        columns.insert(columns.index(output.columns[0]), output.name)
    if known.LANDMARKS.name in schema.by_name and known.LOUDNESS.name in columns:  # the 136 landmarks end a row
        columns.insert(columns.index(known.LANDMARKS.members[0]), columns.pop(columns.index(known.LOUDNESS.name)))
    return columns


def as_attrs(schema: Schema) -> dict[str, str]:
    return {SCHEMA_KEY: _as_text(schema)}


# A study's tables state one schema hundreds of times.
@lru_cache
def _as_text(schema: Schema) -> str:
    return json.dumps(schema.to_json())


def parsed_schema(text: str, what: object) -> Schema:
    try:
        return _from_text(text)
    except (TypeError, ValueError):
        raise DataError(f"{what}: its schema is damaged, or is that of a newer release; upgrade mien") from None


@lru_cache
def _from_text(text: str) -> Schema:
    return Schema.from_json(json.loads(text))


def check_columns(names: Collection[str], what: object = "the table") -> None:
    if missing := [name for name in REQUIRED if name not in names]:
        if {"timestamp", "success"} <= set(names) or "FaceRectX" in names:
            raise DataError(f"{what}: is in OpenFace's or py-feat's format; run `mien analyze` without --format")
        raise DataError(f"{what}: is not a table from `mien analyze`, as it has no column {missing[0]!r}")


def schema_of(table: pd.DataFrame, what: object = "the table") -> Schema:
    """Return the schema that a table states, or else the one that its names show, without columns that are gone."""
    names = frozenset(table.columns.tolist())
    check_columns(names, what)
    outputs = parsed_schema(table.attrs.get(SCHEMA_KEY, "[]"), what).outputs
    if not any(output.name == "expression" and names.issuperset(output.members) for output in outputs):
        outputs = tuple(_outputs_shown(table, what))
    return _as_far_as_present(outputs, names)


def _outputs_shown(table: pd.DataFrame, what: object) -> Iterator[Output]:
    """Yield the outputs of a table with no schema. This is the only place where names say what columns mean."""
    units = [name for name in map(str, table) if re.fullmatch(r"AU\d+", name)]
    actions = [known.action_unit(unit, graded=True, sided=True, graded_sides=True) for unit in units]
    others = Schema((*USUAL_OUTPUTS, *actions, known.LANDMARKS))
    classes = _classes_shown(table.drop(columns=[*others.columns, *KEYS, "expression_confidence"], errors="ignore"))
    if not classes:
        raise DataError(f"{what}: has lost its expression columns")
    place = others.outputs.index(known.VISIBILITY)
    yield from (*others.outputs[:place], known.expression(classes), *others.outputs[place:])


def _classes_shown(table: pd.DataFrame) -> list[str]:
    """Return the columns of probabilities that sum to 1. A user's own column of numbers does not fit into that sum."""
    numbers, named = table.select_dtypes("number"), {*EXPRESSIONS, *table["expression"].dropna().unique()}
    scored = numbers[table["expression"].notna()].astype(float)
    if scored.empty:
        return [name for name in numbers if name in named or numbers[name].isna().all()]
    classes = [name for name in scored if name in named]
    rest = 1 - scored[classes].sum(axis=1)
    for name in scored.drop(columns=classes).mean().sort_values(ascending=False).index:
        if scored[name].between(0, rest + _SUM_SLACK).all() and (rest - scored[name]).abs().sum() < rest.abs().sum():
            classes.append(name)
            rest -= scored[name]
    return [name for name in scored if name in classes]


@lru_cache
def _as_far_as_present(outputs: tuple[Output, ...], names: frozenset[str]) -> Schema:
    def present(output: Output) -> Output:
        graded, sided, graded_sides = (
            all(output.roles.get(suffix) in names for suffix in suffixes)
            for suffixes in (["_intensity"], ["_right", "_left"], ["_intensity_right", "_intensity_left"])
        )
        return replace(output, graded=graded, sided=sided, graded_sides=sided and graded_sides)

    return Schema(tuple(present(output) for output in outputs if names & set(output.scores[:1])))
