"""What the page shows of a finished step. It is all read from the files that the step's command wrote."""

import csv
import json
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from mien.app.folder import StudyFolder
from mien.app.notes import Note
from mien.errors import DataError
from mien.outputs import read_record
from mien.pages.page import build_page, data_in

_ROWS_SHOWN, _COLUMNS_SHOWN = 100, 60
_BLOB = re.compile(r'<script type="text/plain" id="[\w-]+" data-type="[\w/]+">[\w+/=]*</script>')
_FLAG_FIELDS = ("name", "number", "flags", "concern", "lost", "mouth", "eyes", "people", "opening_face", "opening_time")


def outcome_of(folder: StudyFolder, step: str, note: Note) -> dict[str, Any]:
    """Return the files that a step made, and what there is to show of the first."""
    files = [name for name in note.files if folder.inside(name).is_file()]
    outcome: dict[str, Any] = {"files": files}
    if not note.files:
        return outcome
    first = folder.inside(note.files[0])
    try:
        if step == "report":
            recordings = data_in(first.read_text("utf-8"))["recordings"]
            return outcome | {"recordings": [{name: one[name] for name in _FLAG_FIELDS} for one in recordings]}
        if step == "agreement":
            return outcome | _agreement_in(json.loads(first.read_bytes()))
        if first.suffix == ".csv":
            record = read_record(first) or {}
            return outcome | {"methods": record.get("methods"), "sentence": record.get("sentence"), **_start_of(first)}
        first.stat()
    except (OSError, ValueError, KeyError, csv.Error) as error:
        raise DataError(f"{note.files[0]}: has been removed or changed; make it again") from error
    return outcome


def report_page(path: Path) -> str | None:
    """Return a saved report, built again from its data alone, or None if the file is no report.

    A study's folder may come from anyone, and a page that the app serves can do whatever the app's own page can.
    So no script is ever served from a file.
    """
    with suppress(OSError, ValueError):
        saved = path.read_text("utf-8")
        if "recordings" in (data := data_in(saved)):
            return build_page("report", data, blobs="\n".join(_BLOB.findall(saved)))
    return None


def _agreement_in(report: dict[str, Any]) -> dict[str, Any]:
    """Return the sentence of `mien evaluate`, and a row for each action unit and each pair of raters."""

    def as_words(estimate: dict[str, float | None] | None) -> str:
        if not estimate:
            return ""
        has_interval = estimate["low"] is not None and estimate["high"] is not None
        return ("{value:.2f} ({low:.2f} to {high:.2f})" if has_interval else "{value:.2f}").format(**estimate)

    rows = [
        [" and ".join(pair["raters"]), unit, as_words(figures.get("kappa")), as_words(figures.get("icc"))]
        for pair in report.get("agreement", {}).get("pairs", ())
        for unit, figures in pair["labels"].items()
    ]
    header = ["between", "action unit", "kappa for presence (95% interval)", "ICC for intensity (95% interval)"]
    return {"methods": report.get("methods"), "header": header, "rows": rows, "is_whole": True}


def _start_of(table: Path) -> dict[str, Any]:
    """Return the first rows and columns of a CSV file, and whether it has more."""
    with table.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = islice(csv.reader(file), _ROWS_SHOWN + 2)
    # In the file, an apostrophe keeps a spreadsheet from taking text for a formula.
    shown = [[re.sub(r"^'(?=\s*[-+=@])", "", cell) for cell in row[:_COLUMNS_SHOWN]] for row in rows[:_ROWS_SHOWN]]
    is_whole = len(rows) <= _ROWS_SHOWN and len(header) <= _COLUMNS_SHOWN
    return {"header": header[:_COLUMNS_SHOWN], "rows": shown, "is_whole": is_whole}
