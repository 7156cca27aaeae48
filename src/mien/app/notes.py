"""The note that each step leaves in the study's folder, so that the page shows the same after a restart."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from mien.app.folder import OUTPUTS, StudyFolder
from mien.errors import UsageError
from mien.files import writing, written_atomically


@dataclass
class Note:
    """One run of a step. Nothing is ever run from a note: `command` is only shown."""

    command: str
    choices: dict[str, Any]  # as the page gave them
    files: list[str]  # what it wrote, from the study's folder
    tables: list[str]  # which of the user's tables it read
    inputs: str  # a digest of the versions of all that it read
    began: float  # seconds since 1970
    ending: str = "stopped"  # or "done" or "failed". It stays so if the app is killed
    messages: list[str] = field(default_factory=list)  # warnings, or the cause of a failure
    details: str = ""  # whatever else a failed command printed, such as a traceback


def read_note(folder: StudyFolder, step: str) -> Note | None:
    """Return a step's note, or None if it has none that can be read."""
    try:
        note = Note(**json.loads(folder.inside(_name(step)).read_bytes()))
        # A note that someone has edited may hold anything.
        files, tables, messages = (list(map(str, texts)) for texts in (note.files, note.tables, note.messages))
        return replace(note, choices=dict(note.choices), files=files, tables=tables, messages=messages)
    except (OSError, ValueError, TypeError, UsageError):
        return None


def write_note(folder: StudyFolder, step: str, note: Note) -> None:
    path = folder.inside(_name(step))
    with writing(path), written_atomically(path) as partial:
        partial.write_text(json.dumps(asdict(note), indent=1), "utf-8")


def _name(step: str) -> Path:
    return Path(OUTPUTS, "steps", f"{step}.json")
