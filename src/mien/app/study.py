"""A study that is open in the app: its tables, its steps, and how things stand. Every tab shares it."""

import hashlib
import re
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from mien.app.commands import ANALYSIS_SETTINGS, CODES, Choices, Commands, coders_tables
from mien.app.folder import Recording, Result, StudyFolder, is_unchanged, version_of
from mien.app.notes import Note, read_note, write_note
from mien.app.running import RunningCommand
from mien.app.sample import is_sample
from mien.app.user_tables import StudyFile, TableFile, TrialsFile
from mien.errors import MienError, UsageError
from mien.files import writing, written_atomically
from mien.outputs import spare_name
from mien.wording import as_text

_INTERRUPTED = 130


class OpenStudy:
    """Holds nothing but the commands that are running. All else is read from the folder when it is asked for."""

    def __init__(self, folder: StudyFolder) -> None:
        self.folder = folder
        self._study_table, trials = StudyFile(folder), TrialsFile(folder)
        self.tables: dict[str, TableFile] = {"study": self._study_table, "trials": trials}
        self.commands = Commands(folder, self._study_table, trials).steps
        self.running: dict[str, RunningCommand] = {}
        # Windows cannot replace a note while it is being read.
        self._lock = threading.Lock()

    def state(self) -> dict[str, Any]:
        """Return what the page asks for every second: the recordings, each step's last run, the tables' versions."""
        with self._lock:
            running, notes = dict(self.running), {step: read_note(self.folder, step) for step in self.commands}
        recordings, results = self.folder.recordings(), self.folder.results()
        last_used = notes["analysis"].choices if notes["analysis"] else next((one.settings for one in results), {})
        settings = {name: last_used.get(name, default) for name, default in ANALYSIS_SETTINGS.items()}
        steps = {}
        for step, note in notes.items():
            if note:
                steps[step] = asdict(note) | {"is_stale": note.inputs != self._inputs(step, results, note.tables)}
                if command := running.get(step):
                    steps[step] |= {"ending": None, "is_stopping": command.is_stopping, **command.progress()}
        return {
            "name": as_text(self.folder.root.name or str(self.folder.root)),
            "folder": as_text(str(self.folder.root)),
            "recordings": [_described(recording, settings) for recording in recordings.values()],
            "is_sample": is_sample(self.folder.root),
            "has_results": bool(results),
            "settings": settings,
            "methods": " ".join(dict.fromkeys(result.methods for result in results)),
            "steps": steps,
            "versions": {name: _digest(table.version(), list(recordings)) for name, table in self.tables.items()},
            "codes": [as_text(name) for name in coders_tables(self.folder)],
        }

    def start(self, step: str, choices: Choices) -> None:
        """Run a step, unless it is already running, as when a second tab asks for it too."""
        with self._lock:
            if step in self.running:
                return
            if "study" in self.commands[step](choices).tables:
                self._study_table.save_all_rows()
            command = self.commands[step](choices)  # only now is it known which file the study table is in
            if step == "coding":
                self._study_table.save_for_coders()
            inputs = self._inputs(step, self.folder.results(), command.tables)
            note = Note(command.as_typed(), dict(choices), [*command.files], [*command.tables], inputs, time.time())
            write_note(self.folder, step, note)
            ended = partial(self._end, step, note, self._version_of_output(note))
            self.running[step] = RunningCommand(command.arguments, self.folder.root, ended)

    def stop(self, step: str) -> None:
        if command := self.running.get(step):
            command.stop()

    def close(self) -> None:
        """Stop every command, and wait until they have tidied up."""
        commands = list(self.running.values())
        for command in commands:
            command.stop()
        for command in commands:
            command.wait()

    def add_codes(self, file_name: str, content: bytes) -> None:
        """Keep a table that a coder saved. One of the same name is set aside, where it no longer counts."""
        name = re.sub(r"[^\w. -]", "_", PureWindowsPath(file_name).name).lstrip(". ")
        if not name.endswith(".csv"):
            raise UsageError(f"{file_name}: is not a coder's table, whose name ends in .csv")
        self.remove_codes(f"{CODES}/{name}")
        path = self.folder.inside(f"{CODES}/{name}")
        with writing(path), written_atomically(path) as partial_file:
            partial_file.write_bytes(content)

    def remove_codes(self, name: str) -> None:
        """Move a coder's table to the folder `earlier` beside it."""
        if name in coders_tables(self.folder):
            path = self.folder.root / name
            with writing(path):
                (path.parent / "earlier").mkdir(exist_ok=True)
                path.rename(spare_name(path.parent / "earlier" / path.name, "earlier"))

    def _end(self, step: str, note: Note, output_before: object, status: int, lines: list[str]) -> None:
        with self._lock:
            was_stopped = self.running.pop(step).is_stopping or status == _INTERRUPTED
            messages = [self.folder.in_own_words(line[6:]) for line in lines if line.startswith("mien: ")]
            details = "\n".join(line for line in lines if not line.startswith("mien: "))
            # The status is 1 also when the work was done and some file had a problem.
            has_output = self._version_of_output(note) != output_before or _has_totals(step, messages)
            if status == 0 or (status == 1 and has_output and "Traceback" not in details):
                # A comparison ends with its sentence for a paper, which the page shows apart.
                messages = messages[:-1] if step == "comparison" else messages
                note = replace(note, ending="done", messages=_warnings(messages, note.files))
            elif not was_stopped:
                note = replace(note, ending="failed", messages=_warnings(messages, ()), details=details)
            with suppress(MienError):  # on a full disk the step stays "stopped", and starting it again names the cause
                write_note(self.folder, step, note)

    def _version_of_output(self, note: Note) -> object:
        return [version_of(self.folder.root / name) for name in note.files[:1]]

    def _inputs(self, step: str, results: Iterable[Result], tables: Iterable[str]) -> str:
        """Return a digest that changes when anything does that a step reads."""
        if step == "agreement":
            return _digest([(name, version_of(self.folder.root / name)) for name in coders_tables(self.folder)])
        versions = [table.version() for name, table in self.tables.items() if name in tables]
        return _digest([(result.table.name, result.version) for result in results], versions)


def _described(recording: Recording, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a recording for the page. Its `status` is "waiting", "changed", "unreadable" or "done"."""
    result = recording.result
    if not result or any(result.settings.get(name) != value for name, value in settings.items()):
        return {"name": recording.name, "status": "waiting"}
    if not is_unchanged(recording):
        return {"name": recording.name, "status": "changed"}
    status = "done" if result.entry.get("frames") else "unreadable"
    notes = [note for note in (result.entry.get("problem"), result.entry.get("warning")) if note]
    return {"name": recording.name, "status": status, "notes": notes}


def _has_totals(step: str, messages: Sequence[str]) -> bool:
    """Return whether the analysis got as far as its closing line."""
    return step == "analysis" and bool(messages and re.match(r"\S+: [\d,]+ inputs?\b", messages[-1]))


def _warnings(messages: Iterable[str], files: Iterable[str]) -> list[str]:
    """Return the messages without those that only say that one of these files was written."""
    written = "|".join(re.escape(str(Path(name))) for name in files)
    is_news = re.compile(rf"({written}): ([\d,]+ \w+ from |drawn|written)|\S+: [\d,]+ inputs?\b")
    return [message for message in messages if not is_news.match(message)]


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]
