"""`mien report`: one page, which needs no network, for checking a study by eye."""

import base64
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from mien.drawing.colours import SIDE_COLOURS
from mien.errors import DataError, InputError, UsageError
from mien.files import AnyPath
from mien.media.kinds import is_media
from mien.outputs import OutputFile, Record, read_record
from mien.progress import with_progress
from mien.results.schema import BOX, GAZE, Schema
from mien.series.recordings import Person, Recording, recordings_from
from mien.series.study import Tables, place_of, tables_named
from mien.tables.reading import read_pieces
from mien.tables.records import path_from
from mien.views.checks import check
from mien.views.excerpts import portraits, size_of, small_copy, stored_starts
from mien.views.lanes import lanes_as_json
from mien.views.packing import pack
from mien.views.page import PAGE_SUFFIXES, build_page
from mien.wording import as_text, counted

# Samples for one recording's people together: an hour of one person at 30 frames a second fits. A large study's
# tables share the second figure, which keeps its page to a few tens of megabytes.
_SAMPLES_IN_A_RECORDING, _SAMPLES_IN_A_STUDY = 110_000, 500_000
# Past this, a browser takes too long to open the page.
MAX_EMBEDDED_SECONDS = 2 * 3600
_NO_RECORD = "Some tables had no record beside them, so a file that was cut short may not be flagged."


def report(
    tables: Tables, output: AnyPath, *, force: bool = False, pictures: bool = False, embed_video: bool = False
) -> list[str]:
    """Write the page for a results table, for saved tables, or for folders of them.

    It links to each recording. Only `pictures`, for each person's face, and `embed_video`, for a small copy of each
    recording, put faces in it. Gives the problems that it got past, such as one unusable table among several.
    """
    paths = tables_named(tables)
    file = OutputFile(output, "report", inputs=paths, suffixes=PAGE_SUFFIXES, force=force)
    page = _Report(file, pictures=pictures, embed_video=embed_video)
    if isinstance(tables, pd.DataFrame):
        page.add_table([tables], None, _SAMPLES_IN_A_STUDY)
    else:
        page.add_files(paths)
    page.write()
    return page.problems


class _Report:
    def __init__(self, output: OutputFile, *, pictures: bool, embed_video: bool) -> None:
        self._output, self._pictures, self._embed_video = output, pictures, embed_video
        self._recordings: list[dict[str, Any]] = []
        self._layouts: dict[Schema, int] = {}
        self._methods: dict[str, None] = {}
        self._blobs: list[str] = []
        self._to_embed: list[tuple[int, Path, float]] = []
        self.problems: list[str] = []

    def add_files(self, paths: list[Path]) -> None:
        for path in with_progress(paths, f"Reading {counted(len(paths), 'table')}", len(paths)):
            try:
                self.add_table(read_pieces(path), path, _SAMPLES_IN_A_STUDY // len(paths))
            except DataError as error:
                self.problems.append(str(error))
                nothing = Recording(as_text(str(path)), np.full(1, np.nan), np.empty(0, int), [], Schema(()))
                self._add(nothing, 1, {"problem": as_text(str(error))}, {}, None)
        if paths and not self._layouts:  # no table could be used
            raise DataError(self.problems[0])

    def add_table(self, pieces: Iterable[pd.DataFrame], path: Path | None, samples: int) -> None:
        recordings = list(recordings_from(pieces, stills=True))
        if not recordings:
            raise DataError(f"{path or 'the table'}: has no rows")
        record = (read_record(path) if path else None) or {}
        inputs = {known.get("source"): known for known in record.get("inputs", ())}
        self._methods[str(record.get("methods", _NO_RECORD if path else ""))] = None
        self._layouts.setdefault(recordings[0].schema, len(self._layouts))
        sizes = [sum(len(person.rows) for person in recording.people) for recording in recordings]
        total = max(sum(sizes), 1)
        for recording, size in zip(recordings, sizes, strict=True):
            known = inputs.get(recording.source, {})
            share = min(max(samples * size // total, 1000), _SAMPLES_IN_A_RECORDING)
            place = place_of(recording.source, path, known.get("path"), record.get("path_from_here"))
            media = place if place and is_media(place) and place.is_file() else None
            self._add(recording, share, known, record.get("settings", {}), media)

    def _add(self, recording: Recording, samples: int, known: Record, settings: Record, media: Path | None) -> None:
        number, duration, frames = len(self._recordings), recording.end - recording.start, recording.n_frames
        self._recordings.append(
            {
                "number": number,
                "name": recording.source or "image",
                "layout": self._layouts.get(recording.schema),
                "duration": None if math.isnan(duration) else duration,
                "people": len(recording.people) if frames else None,
                "problem": known.get("problem"),
                "size": [known["width"], known["height"]] if known.get("width") else None,
                "bytes": known.get("bytes"),
                "is_whole": bool(known.get("bytes")) and not known.get("problem") and settings.get("end") is None,
                "mirrored": bool(settings.get("mirrored")),
                "starts": stored_starts(media) if media and len(recording.frames) else None,
                "link": _link(self._output.path.absolute(), media) if media else None,
                **check(recording, known.get("problem"))._asdict(),
            }
        )
        if frames and not media and (self._pictures or self._embed_video):
            self.problems.append(f"{recording.source}: was not found, so the report has no picture from it")
        if frames and media and self._embed_video:
            self._to_embed.append((number, media, recording.end))
        pictures = self._portraits(media, recording.people) if media and self._pictures and recording.people else {}
        self._blobs.append(_blob(f"scores-{number}", pack(recording, samples, pictures)))

    def _portraits(self, media: Path, people: list[Person]) -> dict[int, str]:
        try:
            return portraits(media, people)
        except InputError as error:
            self.problems.append(str(error))
            return {}

    def _embed(self) -> None:
        if (seconds := np.nansum([end for *_, end in self._to_embed])) > MAX_EMBEDDED_SECONDS:
            limit = f"{MAX_EMBEDDED_SECONDS / 3600:g} hours"
            raise UsageError(f"--embed-video takes {limit} at most, and these last {seconds / 3600:.1f}; give fewer")
        for number, media, end in with_progress(self._to_embed, "Copying the recordings", len(self._to_embed)):
            try:
                kind, content = small_copy(media, end)
                self._blobs.append(_blob(f"media-{number}", content, kind))
                # The boxes are in the original's pixels, which the page cannot learn from the copy.
                self._recordings[number]["size"] = self._recordings[number]["size"] or size_of(media)
            except InputError as error:
                self.problems.append(str(error))

    def write(self) -> None:
        if not self._recordings:
            raise UsageError("a report needs at least one table")
        self._embed()
        data = {
            "recordings": self._recordings,
            "layouts": list(map(lanes_as_json, self._layouts)),
            "box": BOX.members,
            "gaze": [angle.name for angle in GAZE[:2]],
            "sides": SIDE_COLOURS,
            "made": " ".join(self._methods).strip(),
        }
        with self._output.written() as partial:
            partial.write_text(build_page("report", data, blobs="\n".join(self._blobs)), "utf-8")


def _link(output: Path, media: Path) -> str:
    """Relative where it can be, so that the page and the recordings can move together."""
    way = Path(path_from(output, str(media)))
    return way.as_uri() if way.is_absolute() else quote(os.fsencode(way.as_posix()))


def _blob(name: str, content: bytes, kind: str = "application/gzip") -> str:
    return f'<script type="text/plain" id="{name}" data-type="{kind}">{base64.b64encode(content).decode()}</script>'
