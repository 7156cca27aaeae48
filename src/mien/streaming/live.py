"""`mien live`: a camera, or a file at its own pace, shown in the browser as it is analysed."""

import math
import re
import threading
import time
import webbrowser
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from mien.drawing.colours import person_colour
from mien.drawing.raster import jpeg
from mien.errors import UsageError
from mien.faces.people import FORGET_AFTER_SECONDS
from mien.files import AnyPath
from mien.media.kinds import is_image
from mien.media.live import LiveFrames, open_camera, open_player
from mien.media.picture import ArrayPicture
from mien.outputs import LIVE, OutputFile
from mien.overlays.cards import unit_scores
from mien.overlays.overlay import Overlay
from mien.pages.page import build_page
from mien.pipeline.analyzer import Analyzer
from mien.pipeline.settings import Settings
from mien.rest.baseline import Baseline
from mien.rest.choice import AUTO, TypedBaseline
from mien.rest.results import against_rest_so_far
from mien.rest.shifting import Shifter
from mien.results.faces import Faces
from mien.results.lanes import lanes_as_json, lanes_of
from mien.results.schema import HIDDEN_BELOW, PART_COLUMNS, Schema
from mien.streaming.live_server import LiveServer
from mien.streaming.recorder import Recorder
from mien.tables.records import Job, Outcome
from mien.tables.writing import TABLE_SUFFIXES
from mien.wording import as_text, print_message

_CAMERA = re.compile(r"(?:/dev/video)?(\d{1,3})")
_SHOWN_PIXELS = 1280
# A file waits this long for a browser to open the page, so that its start is not missed.
_BROWSER_SECONDS = 5.0
# A camera that gives nothing for this long has stalled. A file may hold one frame for as long as it likes.
_STALL_SECONDS = 1.0


def live(
    source: int | AnyPath = 0,
    output: AnyPath | None = None,
    model: AnyPath = "default",
    *,
    baseline: TypedBaseline = AUTO,
    force: bool = False,
    draw: str | Iterable[str] = (),
    port: int = 0,
    show: Callable[[str], object] | None = webbrowser.open,
    **settings: Any,
) -> None:
    """Watch a camera, given by its number, or a video file, until it ends or Ctrl-C is pressed.

    `output` is a table that gets the rows of the frames that were analysed. `show` is given the page's address; without
    it, a file waits until the page is opened. `draw` is as for `render`.

    `baseline` is as for `mien.analyze`. The page shows scores against each person's rest so far, and the table gets
    them against the rest of the whole recording.
    """
    camera, path = _CAMERA.fullmatch(str(source)), Path(str(source))
    outcome = Outcome(f"camera {camera[1]}") if camera else Outcome(as_text(str(source)), str(path.absolute()))
    table = None
    if output is not None:
        table = OutputFile(output, LIVE, inputs=[model, path], suffixes=TABLE_SUFFIXES, force=force, recorded=True)
    overlay, job = Overlay(draw=draw, max_side=_SHOWN_PIXELS), Job(Settings(model, **settings)).with_baseline(baseline)
    with ExitStack() as stack:
        frames = stack.enter_context(open_camera(int(camera[1])) if camera else _open_file(path))
        analyzer, state = Analyzer(model, **settings), _State(frames, is_camera=bool(camera))
        blank = ArrayPicture(np.zeros((256, 256, 3), np.uint8))
        overlay(blank, analyzer(blank))  # the first call is slow
        server = stack.enter_context(LiveServer(_page(outcome.source, analyzer.schema), port, state.status))
        stack.enter_context(state)
        if table:
            state.recorder = stack.enter_context(Recorder(table, job, analyzer.schema, outcome, force=force))
        waiting = "; it plays once you open that" * (show is None and not camera)
        print_message(f"showing {outcome.source} at {server.url} (Ctrl-C stops){waiting}")
        if show is not None:
            # Some browsers do not return until they are closed.
            threading.Thread(target=show, args=(server.url,), daemon=True).start()
        if not camera:
            _wait_for(server.watched, math.inf if show is None else _BROWSER_SECONDS)
        columns = [analyzer.schema.places[lane.column] for lane in lanes_of(analyzer.schema)]
        rest = Baseline(Shifter(analyzer.schema), job.baseline, job.recorded_rest)
        results = analyzer.follow(frames, outcome.source)
        for own, result in against_rest_so_far(rest, results, keep_hidden=job.settings.keep_hidden):
            scores = {"time": result.time, "happened": frames.happened_at, "faces": _scores(result.faces, columns)}
            server.frames.put((jpeg(overlay(result.picture, result.faces)), scores))
            if state.recorder:
                state.recorder.add(own)


class _State:
    """What the page is told. As a context manager it learns how the view ended, and takes Ctrl-C for a proper end."""

    def __init__(self, frames: LiveFrames, *, is_camera: bool) -> None:
        self._frames, self._is_camera = frames, is_camera
        self._ending: tuple[str, str] | None = None
        self.recorder: Recorder | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if is_stopped := isinstance(error, KeyboardInterrupt):
            self._ending = "ended", "Stopped"
        else:
            self._ending = ("failed", f"Stopped. {as_text(str(error))}") if error else ("ended", "The video has ended")
        return is_stopped

    def status(self) -> dict[str, Any]:
        state, words = self._ending or self._going()
        recording = self.recorder and {"name": as_text(self.recorder.path.name), "frames": self.recorder.saved.frames}
        return {"state": state, "words": words, "recording": recording}

    def _going(self) -> tuple[str, str]:
        if self._frames.heard_at is None:
            return "starting", "Waiting for the first picture"
        if self._is_camera and (silence := time.perf_counter() - self._frames.heard_at) > _STALL_SECONDS:
            return "stalled", f"The camera has stalled: no picture for {silence:.0f} s"
        return "live", "Live" if self._is_camera else "Playing"


def _open_file(path: Path) -> AbstractContextManager[LiveFrames]:
    if is_image(path) or path.is_dir():
        raise UsageError(f"{path}: is not a video; give one, or a camera's number")
    return open_player(path)


def _wait_for(event: threading.Event, seconds: float) -> None:
    """In steps, since Ctrl-C cannot interrupt a wait on Windows."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and not event.wait(0.1):
        pass


def _page(source: str, schema: Schema) -> str:
    data = {"source": source, "groups": lanes_as_json(schema), "remembered_seconds": FORGET_AFTER_SECONDS}
    return build_page("live", data)


def _scores(faces: Faces, columns: list[int]) -> list[dict[str, Any]]:
    """For each face, a score for each lane, which is None where it is hidden."""
    values = faces.values.astype(float)
    parts = [faces.schema.places[name] for name in PART_COLUMNS]
    values[:, parts] = np.where(values[:, parts] >= HIDDEN_BELOW, values[:, parts], np.nan)
    # Cut and not rounded, so that none is carried over a threshold.
    rows = (np.trunc(values[:, columns] * 1e4) / 1e4).tolist()
    return [
        {
            "id": id_,
            "colour": person_colour(id_),
            "expression": expression or "too little seen",
            "is_too_small": bool(faces.is_too_small[at]),
            "units": list(unit_scores(faces, at)),
            "scores": [score if math.isfinite(score) else None for score in row],
        }
        for at, (id_, expression, row) in enumerate(zip(faces.ids.tolist(), faces.expressions, rows, strict=True))
    ]
