"""A rerun's folder: its results as JSON and as Markdown, and its figures."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from mien.errors import UsageError
from mien.evaluation.saving import ReportFiles


class RerunFiles:
    """Make it before the work begins. It raises a `UsageError` if any of its files may not be written."""

    def __init__(
        self, folder: Path, rerun: str, figures: Iterable[str], *, inputs: Iterable[Path], force: bool
    ) -> None:
        if folder.suffix.lower() == ".json":
            raise UsageError(f"{folder}: name a folder, for the tables and the figures")
        names = ["report.md", *(f"{name}.png" for name in figures)]
        self._files = ReportFiles(folder, f"rerun of {rerun}", names, inputs=inputs, force=force)

    def write(self, results: dict[str, Any], tables: str, figures: Mapping[str, Figure]) -> None:
        self._files.write(results, {"report.md": tables, **{f"{name}.png": one for name, one in figures.items()}})
