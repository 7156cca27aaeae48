"""`mien render`: a photo or a video with the overlay."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from PIL import Image

from mien.arrays import Array
from mien.errors import InputError, UsageError
from mien.files import AnyPath
from mien.media.kinds import is_image
from mien.outputs import OutputFile
from mien.pipeline.analyzer import Analyzer
from mien.progress import progress_bar
from mien.views.overlay import Overlay

_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")


def render(
    source: AnyPath,
    output: AnyPath,
    model: AnyPath = "default",
    *,
    force: bool = False,
    draw: str | Iterable[str] = (),
    legend: bool = True,
    max_side: int | None = None,
    threads: int = 0,
    **settings: Any,
) -> None:
    """Draw on a photo or a video. A picture's name as the `output` of a video takes its first frame, or `start`'s.

    `draw` adds any of "landmarks", "gaze", "sides" and "mesh". `max_side` shrinks larger pictures. `threads` is for the
    video codecs, where 0 takes every core, and `settings` are `Analyzer`'s. A video that is cut short is written as far
    as it goes, and then raises an `InputError`.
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
    analyzer, overlay = (
        Analyzer(model, threads=threads, **settings),
        Overlay(draw=draw, legend=legend, max_side=max_side),
    )
    if is_video:
        _render_video(source, file, analyzer, overlay, threads)
    elif result := next(analyzer.stream(source), None):
        with file.written() as partial:
            save_picture(overlay(result.picture, result.faces), partial)
    else:
        raise _no_frames(source)


def save_picture(pixels: Array, path: Path) -> None:
    Image.fromarray(pixels).save(path, quality=92, compress_level=1)


def _render_video(source: Path, output: OutputFile, analyzer: Analyzer, overlay: Overlay, threads: int) -> None:
    from mien.media.video import Video
    from mien.media.video_writer import write_video

    settings = analyzer.settings
    start, problem = max(settings.start or 0, 0), None

    def drawn() -> Iterator[tuple[float, Array]]:
        nonlocal problem
        length, result = min(video.duration, settings.span[1]) - start, None
        try:
            for result in analyzer.follow(video.frames(*settings.span, settings.fps)):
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
