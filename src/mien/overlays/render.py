"""`mien render`: a photo or a video with the overlay."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from mien.arrays import Array
from mien.batch.worker import declared_duration
from mien.errors import InputError, UsageError
from mien.files import AnyPath
from mien.media.kinds import is_image
from mien.outputs import OutputFile
from mien.overlays.overlay import Overlay
from mien.pipeline.analyzer import Analyzer
from mien.pipeline.settings import Settings
from mien.progress import progress_bar
from mien.rest.baseline import Baseline
from mien.rest.choice import AUTO, TypedBaseline
from mien.rest.results import against_rest, observe
from mien.rest.shifting import Shifter
from mien.results.faces import FrameResult
from mien.tables.records import Job
from mien.wording import print_message

_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")


def render(
    source: AnyPath,
    output: AnyPath,
    model: AnyPath = "default",
    *,
    baseline: TypedBaseline = AUTO,
    force: bool = False,
    draw: str | Iterable[str] = (),
    legend: bool = True,
    max_side: int | None = None,
    threads: int = 0,
    **settings: Any,
) -> None:
    """Save a copy of a photo or a video, with the results drawn on it.

    A video that is cut short is written as far as it goes, and then raises an `InputError`.

    Args:
        source: The photo or the video.
        output: The path of the copy. If it names a picture and the source is a video, the first frame is drawn, or the
            one at `start`.
        model, baseline: As in `analyze`, whose scores are the ones drawn.
        force: Whether to replace a file that mien did not write, or that has been changed.
        draw: Further marks: any of "landmarks", "gaze", "sides" and "mesh".
        legend: Whether to draw the key to the colours.
        max_side: The number of pixels to which the longer side of a larger picture is shrunk.
        threads: The number of threads for the video codecs. With 0, they take every core.
        **settings: As in `analyze`.
    """
    source, output = Path(source), Path(output)
    is_video = output.suffix.lower() == ".mp4"
    if source.is_dir():
        raise UsageError(f"{source}: is a folder; give one photo or video")
    if not is_video and output.suffix.lower() not in _PICTURE_SUFFIXES:
        raise UsageError(f"{output}: the output's name must end in .png, .jpg or .mp4")
    if is_video and is_image(source):
        raise UsageError(f"{output}: {source} is a photo, so the output's name must end in .png or .jpg")
    file = OutputFile(output, "render", inputs=[source, model], force=force)
    overlay, job = Overlay(draw=draw, legend=legend, max_side=max_side), Job(Settings(model, **settings))
    job = job.with_baseline(baseline)
    if is_image(source) and isinstance(job.baseline, tuple):
        raise UsageError(f"a baseline is a stretch of a video, and {source} is a photo")
    results = _results(source, job, threads)
    if is_video:
        _render_video(source, file, results, job.settings, overlay, threads)
    elif result := next(results, None):
        with file.written() as partial:
            save_picture(overlay(result.picture, result.faces), partial)
    else:
        raise _no_frames(source)


def save_picture(pixels: Array, path: Path) -> None:
    Image.fromarray(pixels).save(path, quality=92, compress_level=1)


def _results(source: Path, job: Job, threads: int) -> Iterator[FrameResult]:
    """Yield each frame with the scores that its table would have. With a baseline, that takes two passes."""
    analyzer, (start, end) = Analyzer(threads=threads, **vars(job.analyzer_settings)), job.settings.span
    if job.baseline is None or (job.baseline == AUTO and is_image(source)):
        yield from analyzer.stream(source)
        return
    baseline = Baseline(Shifter(analyzer.schema), job.baseline, job.recorded_rest)
    # The second pass meets an `InputError` too, after the frames that can be drawn.
    with suppress(InputError), progress_bar("Finding each face's rest") as advance:
        last = math.inf if is_image(source) else min(declared_duration(source), end)
        for result in analyzer.stream(source):
            observe(baseline, result)
            advance(result.time / last if result.time < last else 0)
    for result in analyzer.stream(source):
        if not (round(result.time, 6) < start or round(result.time, 6) >= end):
            yield against_rest(baseline, result, keep_hidden=job.settings.keep_hidden)
    if warning := baseline.warning(str(source)):
        print_message(warning)


def _render_video(
    source: Path, output: OutputFile, results: Iterator[FrameResult], settings: Settings, overlay: Overlay, threads: int
) -> None:
    # A photo is drawn in half the time without loading the video library.
    from mien.media.video import Video
    from mien.media.video_writer import write_video

    start, problem = max(settings.start or 0, 0), None

    def drawn() -> Iterator[tuple[float, Array]]:
        nonlocal problem
        length, result = min(video.duration, settings.span[1]) - start, None
        try:
            for result in results:
                yield result.time, overlay(result.picture, result.faces)
                advance((result.time - start) / length if length > 0 else 0)
        except InputError as error:
            problem = error
        if result is None:
            raise problem or _no_frames(source)

    with (
        Video(source, threads=threads) as video,
        output.written() as partial,
        progress_bar("Rendering") as advance,
    ):
        rate = min(video.rate, settings.fps or video.rate)
        write_video(drawn(), partial, rate=rate, sound_of=source, start=start, threads=threads)
    if problem:
        raise InputError(f"{problem}; {output.path} holds what could be read")


def _no_frames(source: Path) -> UsageError:
    return UsageError(f"{source}: has no frame between the start and the end that were given")
