"""The two tables that a user fills in, the study table and the trials: their files, and what is wrong with them."""

import re
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from mien.app.folder import OUTPUTS, StudyFolder, version_of
from mien.app.sheets import Sheet
from mien.errors import DataError, MienError
from mien.files import writing
from mien.outputs import spare_name
from mien.series.studies.roster import Roster
from mien.series.studies.source_names import match_sources
from mien.series.studies.study_table import open_study_table, read_study_table, says_exclude
from mien.series.studies.trials import open_trials, read_trials
from mien.series.studies.user_tables import UserTable

_NEW = "This recording is new. Give it a participant, or leave it out."
_MISSING = "This file is not in the folder. Any results that it has still count, unless you leave it out."


class TableFile(ABC):
    """A table in the study's folder. It is read afresh for each change, so other tabs and programs may edit it too.

    The app writes `NAME.csv`. Until there is one, it reads a `NAME.xlsx` of the user's, which it never changes.
    """

    name: str

    def __init__(self, folder: StudyFolder) -> None:
        self._folder, self._lock = folder, threading.RLock()
        self._text, self._workbook = (folder.root / f"{self.name}{suffix}" for suffix in (".csv", ".xlsx"))

    @property
    def path(self) -> Path:
        return self._workbook if self._workbook.exists() and not self._text.exists() else self._text

    def version(self) -> list[tuple[int, int]]:
        return [version_of(self._text), version_of(self._workbook)]

    def sheet(self) -> Sheet:
        """Return the cells that the page shows. A file that cannot be read raises a `MienError`."""
        return Sheet.read(self._folder.inside(self.path), self._open) if self.path.exists() else self._new_sheet()

    def edit(self, change: Mapping[str, Any]) -> None:
        with self._lock:
            sheet = self.sheet()
            sheet.edit(change)
            sheet.write(self._text)

    def replace_with(self, file_name: str, content: bytes) -> None:
        """Take a table that the user chose. If it can be read, it replaces this one, which is kept as a copy."""
        with tempfile.TemporaryDirectory() as scratch:
            chosen = Path(scratch, f"table{re.sub(r'[^.a-zA-Z]', '', PurePath(file_name).suffix)}")
            chosen.write_bytes(content)
            try:
                sheet = Sheet.read(chosen, self._open)
            except DataError as error:
                raise DataError(str(error).replace(str(chosen), file_name)) from None
        with self._lock:
            if self._text.exists():
                with writing(self._text):
                    self._text.rename(spare_name(self._text, "earlier"))
            sheet.write(self._text)

    def start_again(self) -> None:
        """Begin a new table, and keep this one as a copy."""
        self.replace_with(self._text.name, ",".join(self._new_sheet().header).encode())

    def view(self) -> dict[str, Any]:
        """Return the table for the page, with each problem and the row that it is about, if any."""
        with self._lock:
            view = {"file": self.path.name, "is_saved": self.path.exists(), "problems": []}
            try:
                sheet = self.sheet()
            except MienError as error:
                return view | {"error": self._folder.in_own_words(str(error))}
            view |= {"header": sheet.header, "rows": sheet.rows, "roles": sheet.roles, "numbers": sheet.numbers}
            problems = []
            try:
                if sheet.numbers:
                    self._check()
            except MienError as error:
                problems.append(self._beside_its_row(str(error), sheet))
        if self._text.exists() and version_of(self._workbook)[1] > version_of(self._text)[1]:
            text = f"{self._workbook.name} is newer than {self._text.name}, which is in use. Load it to use it instead."
            problems.append({"row": None, "text": text})
        return self._completed(view | {"problems": problems}, sheet)

    def _beside_its_row(self, message: str, sheet: Sheet) -> dict[str, Any]:
        message = self._folder.in_own_words(message)
        found = re.fullmatch(rf"{re.escape(self.path.name)}, row (\d+): (.*)", message, re.DOTALL)
        if found and int(found[1]) in sheet.numbers:
            return {"row": sheet.numbers.index(int(found[1])), "text": found[2]}
        return {"row": None, "text": message}

    def _completed(self, view: dict[str, Any], sheet: Sheet) -> dict[str, Any]:
        """Return the view with whatever else this kind of table shows."""
        return view

    @abstractmethod
    def _open(self, path: Path) -> UserTable:
        """Read a file's cells as the commands do."""

    @abstractmethod
    def _new_sheet(self) -> Sheet:
        """Return the table of a study that has none yet."""

    @abstractmethod
    def _check(self) -> None:
        """Read the saved file's meaning as the commands do, and raise what they would."""


class TrialsFile(TableFile):
    name = "trials"

    def _open(self, path: Path) -> UserTable:
        return open_trials(path)

    def _new_sheet(self) -> Sheet:
        return Sheet(["start", "end", "condition"], roles={"start": "start", "end": "end"})

    def _check(self) -> None:
        read_trials(self.path, needs_end="end" in self._open(self.path).positions)


class _Mention(NamedTuple):
    origin: str
    source: str


class StudyFile(TableFile):
    """The study table. Each recording that its file does not list gets a row at the end."""

    name = "study"

    def sheet(self) -> Sheet:
        sheet = super().sheet()
        for role in "source", "participant", "face", "exclude":
            sheet.add_role(role)
        places = self._places()
        listed = set(self._recordings_of(sheet, places))
        for name in places:
            if name not in listed:
                # A row that starts with a hash or a space would not be read back as it is.
                sheet.insert_row(len(sheet.rows), {sheet.roles["source"]: f"./{name}" if name[0] in "# " else name})
        return sheet

    def save_all_rows(self) -> None:
        """Give every recording a row in the file, as the commands leave out any that has none."""
        with self._lock:
            sheet = self.sheet()
            if len(sheet.rows) > len(sheet.numbers):
                sheet.write(self._text)

    def save_for_coders(self) -> Path:
        """Write a copy that says only who is who, so that the coding page holds no group or diagnosis."""
        sheet, roles = self.sheet(), ["source", "participant", "face", "exclude"]
        path = self._folder.root / OUTPUTS / "study-for-coders.csv"
        with writing(path):
            path.unlink(missing_ok=True)
        Sheet(roles, [[sheet.cell(row, role) for role in roles] for row in sheet.rows]).write(path)
        return path

    def _open(self, path: Path) -> UserTable:
        return open_study_table(path)

    def _new_sheet(self) -> Sheet:
        header = ["source", "participant", "group", "face", "exclude"]
        return Sheet(header, roles={name: name for name in header if name != "group"})

    def _check(self) -> None:
        Roster(*read_study_table(self.path), self._places(), warn=lambda message: None)

    def _completed(self, view: dict[str, Any], sheet: Sheet) -> dict[str, Any]:
        """Add each row's recording, and whether the row is left out."""
        recordings = self._recordings_of(sheet, self._places())
        left_out = [says_exclude(sheet.cell(row, "exclude")) for row in sheet.rows]
        missing = [at for at, name in enumerate(recordings) if not (name or left_out[at])]
        problems = view["problems"] + [{"row": at, "text": _MISSING} for at in missing]
        if any(sheet.cell(row, "participant") for row in sheet.rows):
            problems += [{"row": at, "text": _NEW} for at in range(len(sheet.numbers), len(sheet.rows))]
        return view | {"recordings": recordings, "left_out": left_out, "problems": problems}

    def _places(self) -> dict[str, Path | None]:
        return {name: recording.path for name, recording in self._folder.recordings().items()}

    def _recordings_of(self, sheet: Sheet, places: Mapping[str, Path | None]) -> list[str | None]:
        """Return the recording that each row means, or None. A name may be shortened, as the commands allow."""
        typed = [sheet.cell(row, "source").removeprefix("./") for row in sheet.rows]
        matches = {name: name for name in typed if name in places}
        if others := [_Mention("", name) for name in typed if name and name not in places]:
            with suppress(DataError):  # `_check` reports a name that fits two
                matches |= match_sources(others, places)
        return [matches.get(name) for name in typed]
