"""Facial expressions and action units from photos and video, with how much of each face was seen."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mien.batch.api import analyze as analyze
    from mien.errors import MienError as MienError
    from mien.models.storage import load_model as load_model
    from mien.pipeline.analyzer import Analyzer as Analyzer
    from mien.results.faces import Faces as Faces
    from mien.series.epochs import epochs as epochs
    from mien.series.events import find_events as find_events
    from mien.series.smoothing import smooth as smooth
    from mien.series.summary import summarize as summarize
    from mien.series.synchrony import synchrony as synchrony
    from mien.tables.reading import read_table as read_table
    from mien.views.coding import code as code
    from mien.views.render import render as render
    from mien.views.report import report as report

# Each name's module is imported on first use, so that `import mien` and `mien --help` are quick.
_MODULES = {
    "Analyzer": "mien.pipeline.analyzer",
    "Faces": "mien.results.faces",
    "MienError": "mien.errors",
    "analyze": "mien.batch.api",
    "code": "mien.views.coding",
    "epochs": "mien.series.epochs",
    "find_events": "mien.series.events",
    "load_model": "mien.models.storage",
    "read_table": "mien.tables.reading",
    "render": "mien.views.render",
    "report": "mien.views.report",
    "smooth": "mien.series.smoothing",
    "summarize": "mien.series.summary",
    "synchrony": "mien.series.synchrony",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        globals()[name] = import_module("importlib.metadata").version("mien")
    elif name in _MODULES:
        globals()[name] = getattr(import_module(_MODULES[name]), name)
    else:
        raise AttributeError(f"module 'mien' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return [*_MODULES, "__version__"]
