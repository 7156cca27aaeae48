"""The baseline that a table was made with, and each person's rest, as a record or a DataFrame's `attrs` hold them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from mien.record import Record, Rest

# As JSON text, which pandas copies far faster than lists whenever it makes a new DataFrame.
REST_KEY = "mien_rest"


class TableRests(NamedTuple):
    baseline: str | list[float] | None = None  # as `mien.rest.choice.as_setting` gives it
    by_source: Mapping[str, list[Rest]] = {}


def rests_in_record(record: Record) -> TableRests:
    """A table of photos alone has no baseline, whatever was asked, unless a recording at rest was given."""
    entries = record.get("inputs", ())
    by_source = {entry["source"]: entry["rest"] for entry in entries if entry.get("rest")}
    applies = by_source or any(entry.get("duration") is not None for entry in entries)
    return TableRests(record.get("settings", {}).get("baseline") if applies else None, by_source)


def rest_attrs(record: Record) -> dict[str, str]:
    """Return what a DataFrame's `attrs` must hold of its record's rests."""
    rests = rests_in_record(record)
    return {REST_KEY: json.dumps(rests._asdict())} if rests.baseline else {}


def rests_in_attrs(attrs: Mapping[Any, Any]) -> TableRests:
    return TableRests(**json.loads(attrs.get(REST_KEY, "{}")))
