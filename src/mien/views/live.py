"""`mien live`: a camera, or a file at its own pace, shown in the browser as it is analysed."""

import math
import os
import re
import threading
import webbrowser
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from mien.arrays import Array
from mien.batch.job import Outcome
from mien.drawing.colours import class_colours
from mien.drawing.labels import PART_LABELS, unit_label
from mien.drawing.raster import jpeg
from mien.errors import UsageError
from mien.media.kinds import is_image
from mien.media.live import LiveFrames, open_camera, open_player
from mien.pipeline.analyzer import Analyzer
from mien.results.faces import Faces
from mien.results.schema import HIDDEN_BELOW
from mien.views.live_server import LiveServer
from mien.views.overlay import Overlay
from mien.views.page import build_page
from mien.views.recorder import Recorder, live_output
from mien.wording import as_text, say

_CAMERA = re.compile(r"(?:/dev/video)?(\d{1,3})")
_SHOWN_PIXELS = 1280
# A file waits this long for the page, so that its start is not missed.
_BROWSER_SECONDS = 10.0


def live(
    source: int | str | os.PathLike[str] = 0,
    output: str | os.PathLike[str] | None = None,
    model: str | os.PathLike[str] = "default",
    *,
    force: bool = False,
    port: int = 0,
    show: Callable[[str], object] | None = webbrowser.open,
    **settings: Any,
) -> None:
    """Watch a camera, given by its number, or a video file, until it ends or Ctrl-C is pressed.

    `output` is a table that gets the rows of the frames that were analysed. `show` is given the page's address.
    """
    camera = _CAMERA.fullmatch(str(source))
    path = None if camera else Path(str(source))
    outcome = (
        Outcome(f"camera {camera[1]}") if camera else Outcome(as_text(str(source)), str(Path(str(source)).absolute()))
    )
    table = None if output is None else live_output(output, [model, *([path] if path else [])], force=force)
    with ExitStack() as stack:
        frames = stack.enter_context(open_camera(int(camera[1])) if camera else _open_file(Path(str(source))))
        analyzer, overlay = Analyzer(model, **settings), Overlay(max_side=_SHOWN_PIXELS)
        server = stack.enter_context(LiveServer(_page(outcome.source, analyzer), port))
        recorder = table and stack.enter_context(Recorder(table, analyzer, outcome, force=force))
        say(f"showing {outcome.source} at {server.url} (Ctrl-C stops)")
        with suppress(KeyboardInterrupt):
            analyzer(np.zeros((256, 256, 3), np.uint8))  # the first call is slow
            if show is not None:
                # Some browsers do not return until they are closed.
                threading.Thread(target=show, args=(server.url,), daemon=True).start()
                server.watched.wait(0 if camera else _BROWSER_SECONDS)
            for result in analyzer.follow(frames, outcome.source):
                scores = {"time": result.time, "arrived": frames.arrived_at, "faces": _scores(result.faces)}
                server.frames.put((jpeg(overlay(result.picture, result.faces)), scores))
                if recorder:
                    recorder.add(result)


def _open_file(path: Path) -> AbstractContextManager[LiveFrames]:
    if is_image(path) or path.is_dir():
        raise UsageError(f"{path}: is not a video; give one, or a camera's number")
    return open_player(path)


def _page(source: str, analyzer: Analyzer) -> str:
    classes, units = analyzer.layout.classes, list(map(unit_label, analyzer.layout.units))
    data = {
        "source": source,
        "classes": classes,
        "colours": class_colours(classes),
        "units": units,
        "parts": PART_LABELS,
    }
    return build_page("live", ("live",), data)


def _scores(faces: Faces) -> list[dict[str, Any]]:
    parts = np.where(faces.part_confidence >= HIDDEN_BELOW, faces.part_confidence, np.nan)
    columns = {
        "id": faces.ids.tolist(),
        "expression": faces.expressions,
        "classes": _with_nulls(faces.probabilities),
        "units": _with_nulls(faces.au_probability),
        "parts": _with_nulls(parts),
    }
    return [{name: values[row] for name, values in columns.items()} for row in range(len(faces))]


def _with_nulls(scores: Array) -> list[list[float | None]]:
    return [[None if math.isnan(score) else round(score, 5) for score in row] for row in scores.tolist()]
