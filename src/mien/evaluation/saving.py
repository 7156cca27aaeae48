"""A report's files, written by the one rule for outputs."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from mien.evaluation.intervals import Estimate
from mien.files import AnyPath, refuse_overwriting
from mien.outputs import OutputFile, reason_to_keep
from mien.tables.writing import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

JSON_NAME = "report.json"


class ReportFiles:
    """The files that a report may have: in a folder, or beside a `.json` file under its name.

    Make it before the work begins. It raises a `UsageError` if any of them may not be written.
    """

    def __init__(
        self, output: AnyPath, kind: str, names: Iterable[str], *, inputs: Iterable[AnyPath] = (), force: bool = False
    ) -> None:
        output, inputs = Path(output), list(inputs)
        if output.is_file():
            refuse_overwriting(output, inputs)
        if output.suffix.lower() == ".json":
            paths = {JSON_NAME: output} | {name: output.with_name(f"{output.stem}-{name}") for name in names}
        else:
            paths = {name: output / name for name in (JSON_NAME, *names)}
        self._outputs = {name: OutputFile(path, kind, inputs=inputs, force=force) for name, path in paths.items()}

    def write(self, results: Any, others: Mapping[str, str | pd.DataFrame | Figure]) -> list[Path]:
        """Write the results as JSON, and the other texts, tables and figures under their names. Return the paths."""
        contents = {JSON_NAME: as_json(results), **others}
        for name, content in contents.items():
            with self._outputs[name].written() as partial:
                if isinstance(content, str):
                    partial.write_text(content + "\n", encoding="utf-8", errors="replace")
                elif isinstance(content, pd.DataFrame):
                    write_table(content, partial)
                else:
                    content.savefig(partial, dpi=200)
        # An earlier report's figure would be taken for this one's.
        for name, output in self._outputs.items():
            if name not in contents and not reason_to_keep(output.path, output.kind):
                output.path.unlink(missing_ok=True)
        return [self._outputs[name].path for name in contents]


def as_json(value: Any) -> str:
    """Return plain JSON, in which an estimate is an object and what is undefined is null."""
    return json.dumps(_plain(value), indent=2, ensure_ascii=False, allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, Estimate):
        return None if math.isnan(value.value) else _plain(value._asdict())
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return (None if math.isnan(value) else round(value, 6)) if isinstance(value, float) else value
