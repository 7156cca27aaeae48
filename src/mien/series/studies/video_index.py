"""Which videos a study's saved tables hold, so that each is counted once and has a name of its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from mien.errors import DataError
from mien.identity import RecordedVideos, locate_input, locate_inputs
from mien.record import Record
from mien.tables.reading import read_pieces
from mien.wording import as_text

# A table, and one of the names in its `source` column.
Origin = tuple[Path, str]


class VideoIndex:
    """What the tables' `records` say of their videos and, with `stills`, of their photos.

    A video that is in two tables is told to `warn`, or raises a `DataError` if the two were not made alike.
    """

    def __init__(self, records: Mapping[Path, Record], warn: Callable[[str], None], *, stills: bool) -> None:
        self._records = records
        self.entries = {
            (table, entry["source"]): entry
            for table, record in records.items()
            for entry in record.get("inputs", ())
            if entry.get("duration") is not None or (stills and entry.get("frames"))
        }
        self._recorded_places = {
            (table, source): place
            for table, record in records.items()
            for source, place in locate_inputs(table, record).items()
            if (table, source) in self.entries
        }
        self.repeats = self._find_repeats(warn)
        self._longer_names = self._tell_apart()

    def name_of(self, origin: Origin) -> str:
        """Return the name that outputs give a video. It is longer than its table's where another video has that too."""
        return self._longer_names.get(origin, origin[1])

    def place_of(self, origin: Origin) -> Path | None:
        """Return where the video is, or was, if that is known."""
        return self._recorded_places.get(origin) or locate_input(origin[1], origin[0])

    @cached_property
    def origins(self) -> list[Origin]:
        """Every source of every table, but for repeats. Only a table whose record may not describe it is read."""
        found: list[Origin] = []
        for table, record in self._records.items():
            if "interrupted" not in record and table.exists() and table.stat().st_size == record.get("output_bytes"):
                found += [(table, entry["source"]) for entry in record["inputs"]]
            else:
                with suppress(DataError):  # reported when its turn comes
                    found += [(table, source) for piece in read_pieces(table) for source in piece["source"].unique()]
        return [origin for origin in dict.fromkeys(found) if origin not in self.repeats]

    def _find_repeats(self, warn: Callable[[str], None]) -> set[Origin]:
        """Return the later ones of the tables that hold one video, however its path was spelt."""
        videos: RecordedVideos[Origin] = RecordedVideos()
        repeats = set()
        for origin, place in self._recorded_places.items():
            if (earlier := videos.first_of(self.entries[origin], place, origin)) != origin:
                both = f"{origin[1]}: is in both {earlier[0]} and {origin[0]}"
                if self._making_of(earlier) != self._making_of(origin):
                    raise DataError(f"{both}, which were not made alike; give only one of them")
                warn(f"{both}, and is counted once")
                repeats.add(origin)
        return repeats

    def _making_of(self, origin: Origin) -> list[object]:
        record, entry = self._records[origin[0]], self.entries[origin]
        return [record.get("settings"), record.get("models"), entry.get("bytes"), entry.get("frames")]

    def _tell_apart(self) -> dict[Origin, str]:
        """Return longer names for different videos of one name, such as each participant's `task.mp4`."""
        namesakes: dict[str, dict[Origin, Path]] = defaultdict(dict)
        for origin, place in self._recorded_places.items():
            if origin not in self.repeats:
                namesakes[origin[1]][origin] = place or origin[0].absolute()
        names: dict[Origin, str] = {}
        for places in namesakes.values():
            if len(places) > 1:
                if len(set(places.values())) < len(places):  # recordings that were at one path in turn
                    places = {origin: origin[0].absolute() for origin in places}
                folders = zip(*(place.parent.parts for place in places.values()), strict=False)
                shared = [*(len(set(names)) == 1 for names in folders), False].index(False)
                names |= {origin: as_text("/".join(place.parts[shared:])) for origin, place in places.items()}
        return names
