"""The photos and videos that a table was made from, as the pages need to know them before they show one."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from mien.arrays import Array
from mien.identity import has_recorded_contents, locate_inputs
from mien.record import Entry, Record
from mien.series.recordings import Person


@dataclass(frozen=True)
class Original:
    """One input of a table. For a table that has no record, `entry` is empty and the file cannot be checked."""

    path: Path | None  # where the file is now or, if it is missing, where it was
    entry: Entry = field(default_factory=Entry)  # what the table's record says of it
    is_mirrored: bool = False  # it was analysed with --mirrored

    @cached_property
    def is_replaced(self) -> bool:
        """Whether another file has taken its place, whose pictures would not belong with the scores."""
        if not (self.path and self.path.is_file()):
            return False
        return not has_recorded_contents(self.path, self.entry, may_have_grown=True)


def originals_of(table: Path, record: Record) -> dict[str, Original]:
    """Return the inputs that a table's record lists, by their names in the `source` column."""
    paths, is_mirrored = locate_inputs(table, record), bool(record.get("settings", {}).get("mirrored"))
    return {entry["source"]: Original(paths[entry["source"]], entry, is_mirrored) for entry in record.get("inputs", ())}


def picture_roll(person: Person, is_mirrored: bool) -> Array:
    """Return how far the head leans clockwise in the file's own pixels, (n,) degrees. It is 0 where it is not known."""
    return np.asarray(np.nan_to_num(person["roll"]) * (-1 if is_mirrored else 1))
