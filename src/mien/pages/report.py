"""`mien report`: one page, which needs no network, for checking a study by eye."""

import base64
import math
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from mien.drawing.colours import SIDE_COLOURS
from mien.errors import DataError, InputError, UsageError
from mien.files import AnyPath
from mien.identity import locate_input
from mien.media.kinds import is_media
from mien.outputs import OutputFile, read_record
from mien.pages.checks import check_recording
from mien.pages.excerpts import picture_size, portraits, small_copy, track_starts
from mien.pages.originals import Original, originals_of
from mien.pages.packing import describe_person, pack, with_shown_measures
from mien.pages.page import PAGE_SUFFIXES, build_page
from mien.progress import with_progress
from mien.rest.choice import AUTO, NONE, as_setting
from mien.results.lanes import lanes_as_json
from mien.results.schema import BOX, GAZE, Schema
from mien.series.methods import study_table_sentences
from mien.series.recordings import Recording, recordings_from
from mien.series.rules import Combine, GazeTarget, Rules, Score, Threshold
from mien.series.studies.shared_rest import UsedRest
from mien.series.studies.study import Study, Tables, tables_named
from mien.series.studies.study_table import StudyTable
from mien.tables.reading import read_pieces
from mien.tables.records import path_from
from mien.tables.rests import rests_in_attrs
from mien.wording import as_text, counted

# The most samples of each score that the page holds. The first is for one recording's people together: an hour of
# one person at 30 frames a second fits. All tables share the second, which keeps the page to a few tens of megabytes.
_SAMPLES_IN_A_RECORDING, _SAMPLES_IN_A_STUDY = 110_000, 500_000
# Past this, a browser takes too long to open the page.
MAX_EMBEDDED_SECONDS = 2 * 3600
_WITHOUT_SPEECH = "what is read from the mouth is left out while a person speaks"
_NO_RECORD = "Some tables had no record beside them, so a file that was cut short or replaced may not be flagged."


def report(
    tables: Tables,
    output: AnyPath,
    *,
    study: StudyTable = None,
    combine: Combine = None,
    score: Score = None,
    gaze_target: GazeTarget = None,
    threshold: Threshold = None,
    without_speech: bool = False,
    force: bool = False,
    pictures: bool = False,
    embed_video: bool = False,
    warn: Callable[[str], None] = warnings.warn,
) -> list[str]:
    """Write one HTML page on which a study can be checked by eye.

    The page links to each recording. It holds no face unless `pictures` or `embed_video` adds them.

    Args:
        tables: A DataFrame from `analyze`, or the path of a saved table or of a folder of them, or a list of those.
        output: The path of the page.
        study: A study table. The page then shows the people whom it keeps, by name and against their shared rest.
        combine, score, gaze_target, threshold: As in `find_events`. Each score and combination gets a timeline and
            events.
        without_speech: Whether to leave out what is read from the mouth while a person speaks.
        force: Whether to replace a file that mien did not write, or that has been changed.
        pictures: Whether to add a portrait of each person.
        embed_video: Whether to add a small copy of each recording.
        warn: A function that is given each warning about the study table.

    Returns:
        A message for each problem that did not stop the work, such as one unusable table among several, or a video that
        has been replaced since it was analysed.
    """
    rules = Rules.typed(threshold, combine, gaze_target, score=score, without_speech=without_speech)
    results = None
    if study is not None:
        results = Study(tables, warn=warn, goes_on=True, stills=True, landmarks=rules.needs_landmarks, study=study)
    paths = results.input_files if results else tables_named(tables)
    file = OutputFile(output, "report", inputs=paths, suffixes=PAGE_SUFFIXES, force=force)
    page = _ReportBuilder(file, rules, pictures=pictures, embed_video=embed_video)
    if results:
        page.add_study(results, rests_in_attrs(tables.attrs).baseline if isinstance(tables, pd.DataFrame) else None)
    elif isinstance(tables, pd.DataFrame):
        page.add_table([tables], None, _SAMPLES_IN_A_STUDY, rests_in_attrs(tables.attrs).baseline)
    else:
        page.add_files(paths)
    page.write()
    return page.problems


class _ReportBuilder:
    """Collects the page's data one table at a time, so that a study need not fit in memory."""

    def __init__(self, output: OutputFile, rules: Rules, *, pictures: bool, embed_video: bool) -> None:
        self._rules = rules
        self._output, self._pictures, self._embed_video = output, pictures, embed_video
        self._recordings: list[dict[str, Any]] = []
        self._layouts: dict[Schema, int] = {}  # each different schema, and its number in the page
        self._methods: dict[str, None] = {}  # each different methods sentence, in order
        self._blobs: list[str] = []
        self._to_embed: list[tuple[int, Path, float]] = []  # a recording's number, its file, and where its scores end
        self.problems: list[str] = []

    def add_files(self, paths: list[Path]) -> None:
        """Add saved tables. One that cannot be used is listed as unreadable, unless none can be."""
        for path in with_progress(paths, f"Reading {counted(len(paths), 'table')}", len(paths)):
            try:
                pieces = read_pieces(path, landmarks=self._rules.needs_landmarks)
                self.add_table(pieces, path, _SAMPLES_IN_A_STUDY // len(paths))
            except DataError as error:
                self._add_unreadable(path, str(error))
        if paths and not self._layouts:
            raise DataError(self.problems[0])

    def add_study(self, study: Study, baseline: Any) -> None:
        """Add the recordings that a study table keeps. `baseline` is the one that a DataFrame states."""
        assert study.roster is not None and study.rests is not None
        share = min(max(_SAMPLES_IN_A_STUDY // len(study.roster.rows_of), 1000), _SAMPLES_IN_A_RECORDING)
        originals = {table: originals_of(table, record) for table, record in study.records.items()}
        for recording in study.recordings():
            table, source = study.origin_of(recording.source) or (None, recording.source)
            record = study.records[table] if table else {}
            self._methods[str(record.get("methods", _NO_RECORD if table else ""))] = None
            original = (table and originals[table].get(source)) or Original(locate_input(source, table))
            rests = [study.rests.used.get((recording.source, person.face)) for person in recording.people]
            settings = record.get("settings", {"baseline": baseline} if baseline else {})
            self._add_recording(recording, share, original, settings, rests)
        for table, problem in study.problems.items():
            self._add_unreadable(table, problem)
        self._methods |= dict.fromkeys(study_table_sentences(study))

    def add_table(
        self, pieces: Iterable[pd.DataFrame], path: Path | None, max_samples: int, baseline: Any = None
    ) -> None:
        """Add one table's recordings, which share `max_samples` by their lengths.

        A DataFrame has no `path`, and so no record. Give the `baseline` that it states instead.
        """
        recordings = list(recordings_from(pieces, stills=True, landmarks=self._rules.needs_landmarks))
        if not recordings:
            raise DataError(f"{path or 'the table'}: has no rows")
        record = (read_record(path) if path else None) or {}
        originals = originals_of(path, record) if path else {}
        self._methods[str(record.get("methods", _NO_RECORD if path else ""))] = None
        sizes = [sum(len(person.rows) for person in recording.people) for recording in recordings]
        total = max(sum(sizes), 1)
        for recording, size in zip(recordings, sizes, strict=True):
            original = originals.get(recording.source) or Original(locate_input(recording.source, path))
            share = min(max(max_samples * size // total, 1000), _SAMPLES_IN_A_RECORDING)
            self._add_recording(
                recording, share, original, record.get("settings", {"baseline": baseline} if baseline else {})
            )

    def _add_unreadable(self, table: Path, problem: str) -> None:
        self.problems.append(problem)
        empty = Recording(as_text(str(table)), np.full(1, np.nan), np.empty(0, int), [], Schema(()))
        self._add_recording(empty, 1, Original(None, {"problem": as_text(problem)}), {})

    def _add_recording(
        self,
        recording: Recording,
        max_samples: int,
        original: Original,
        settings: Mapping[str, Any],
        rests: Sequence[UsedRest | None] = (),
    ) -> None:
        """Add one recording. `rests` holds, for each person, any rest that a study table gave in place of their own."""
        layout = None
        if recording.schema.outputs:  # an unreadable table has none
            layout = self._layouts.setdefault(with_shown_measures(recording, self._rules).schema, len(self._layouts))
        number, duration, entry = len(self._recordings), recording.end - recording.start, original.entry
        path, problem, is_replaced = original.path, entry.get("problem"), original.is_replaced
        media = path if path and is_media(path) and path.is_file() and not is_replaced else None
        self._recordings.append(
            {
                "number": number,
                "name": recording.source or "image",
                "layout": layout,
                "who": list(filter(None, map(describe_person, recording.people))),
                "duration": None if math.isnan(duration) else duration,
                "people": len(recording.people) if recording.n_frames else None,
                "problem": problem,
                "baseline": _describe_rests(recording, settings, rests),
                "warning": entry.get("warning"),
                "size": [entry["width"], entry["height"]] if entry.get("width") else None,
                "bytes": entry.get("bytes"),
                "is_whole": bool(entry.get("bytes")) and not problem and settings.get("end") is None,
                "is_replaced": is_replaced,
                "mirrored": original.is_mirrored,
                "starts": track_starts(media) if media and len(recording.frames) else None,
                "link": _link(self._output.path.absolute(), media) if media else None,
                **check_recording(recording, is_damaged=bool(problem), is_replaced=is_replaced)._asdict(),
            }
        )
        if is_replaced:
            self.problems.append(f"{path}: has been replaced since it was analysed, so the report does not show it")
        elif recording.n_frames and not media and (self._pictures or self._embed_video):
            self.problems.append(f"{recording.source}: was not found, so the report has no picture from it")
        if recording.n_frames and media and self._embed_video:
            self._to_embed.append((number, media, recording.end))
        pictures = {}
        if media and self._pictures and recording.people:
            try:
                pictures = portraits(media, recording.people, original.is_mirrored)
            except InputError as error:
                self.problems.append(str(error))
        self._blobs.append(_blob_element(f"scores-{number}", pack(recording, max_samples, pictures, self._rules)))

    def _embed_copies(self) -> None:
        if (seconds := np.nansum([end for *_, end in self._to_embed])) > MAX_EMBEDDED_SECONDS:
            limit = f"{MAX_EMBEDDED_SECONDS / 3600:g} hours"
            raise UsageError(f"--embed-video takes {limit} at most, and these last {seconds / 3600:.1f}; give fewer")
        for number, media, end in with_progress(self._to_embed, "Copying the recordings", len(self._to_embed)):
            try:
                media_type, content = small_copy(media, end)
                self._blobs.append(_blob_element(f"media-{number}", content, media_type))
                # The boxes are in the original's pixels, which the page cannot learn from the copy.
                self._recordings[number]["size"] = self._recordings[number]["size"] or picture_size(media)
            except InputError as error:
                self.problems.append(str(error))

    def write(self) -> None:
        if not self._recordings:
            raise UsageError("a report needs at least one table")
        self._embed_copies()
        own_measures = {
            name: self._rules.threshold_of(name) for name in (*self._rules.scores, *self._rules.combinations)
        }
        clauses = [*self._rules.methods_clauses(), *[_WITHOUT_SPEECH] * self._rules.without_speech]
        self._methods[f"In this report, {'; '.join(clauses)}." if clauses else ""] = None
        data = {
            "recordings": self._recordings,
            "layouts": [lanes_as_json(schema, own_measures) for schema in self._layouts],
            "box": BOX.members,
            "gaze": [angle.name for angle in GAZE[:2]],
            "sides": SIDE_COLOURS,
            "methods": " ".join(filter(None, self._methods)),
        }
        with self._output.written() as partial:
            partial.write_text(build_page("report", data, blobs="\n".join(self._blobs)), "utf-8")


def _describe_rests(recording: Recording, settings: Mapping[str, Any], rests: Sequence[UsedRest | None]) -> str:
    """Say what each person's scores are relative to: the rest that a study table gave them, or else their table's."""
    usual = _describe_baseline(settings, is_video=len(recording.frames) > 0)

    def describe(rest: UsedRest | None) -> str:
        if rest is None:
            return usual
        if rest.choice == AUTO and len(rest.sources) > 1:
            where = f"as mien found it in their {len(rest.sources)} recordings together"
            return f"Baseline: scores are relative to each person's face at rest, {where}."
        sentence = _describe_baseline({"baseline": as_setting(rest.choice)}, is_video=True)
        is_from_here = rest.sources in ((), (recording.source,))
        return sentence if is_from_here else f"{sentence[:-1]} of {' and '.join(rest.sources)}."

    sentences = list(map(describe, rests)) or [usual]
    if len(set(sentences)) == 1:
        return sentences[0]
    return " ".join(f"#{person.face}: {text}" for person, text in zip(recording.people, sentences, strict=True))


def _describe_baseline(settings: Mapping[str, Any], *, is_video: bool) -> str:
    """Say what a recording's scores are relative to, from the `settings` of its table's record."""
    if not settings:
        return "No baseline is stated for this table."
    baseline = settings.get("baseline")
    is_path = isinstance(baseline, str) and baseline not in (AUTO, NONE)
    if baseline is None or baseline == NONE or not (is_video or is_path):
        return "No baseline: scores are not relative to the person's face at rest."
    if isinstance(baseline, str):
        where = f"as shown in {as_text(baseline)}" if is_path else "as mien found it in this video"
    else:
        where = "from {:g} to {:g} s".format(*baseline)
    return f"Baseline: scores are relative to each person's face at rest, {where}."


def _link(output: Path, media: Path) -> str:
    """Return the URL of a recording. It is relative where it can be, so that the two files can move together."""
    path = Path(path_from(output, str(media)))
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))


def _blob_element(element_id: str, content: bytes, media_type: str = "application/gzip") -> str:
    """Return an HTML element that carries bytes, for `blobOf` in web/report/scores.js to read."""
    encoded = base64.b64encode(content).decode()
    return f'<script type="text/plain" id="{element_id}" data-type="{media_type}">{encoded}</script>'
