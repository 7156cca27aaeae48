"""The options that commands share."""

import inspect
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from mien.errors import UsageError
from mien.typed_times import seconds_in

F = TypeVar("F", bound=Callable[..., Any])
# In the order in which `--help` shows them.
_PANELS = (None, "Output", "Faces", "Time", "Method", "Forest", "Network", "Autoencoder", "Run")

Tables = Annotated[list[str], typer.Argument(metavar="TABLE", help="Tables from `mien analyze`, or folders of them.")]
Force = Annotated[
    bool,
    typer.Option("--force", help="Replace the output even if it is not mien's own, or was changed. Never an input."),
]
StudyFile = Annotated[
    Path | None,
    typer.Option(
        "--study",
        metavar="TABLE",
        help="Who is in each recording: a row with source, participant and your own columns, such as group. "
        "A participant's recordings share one rest.",
    ),
]
Measures = Annotated[
    list[str] | None,
    typer.Option(metavar="AU12,AU04_intensity", help="Only these columns of the results; usually all. Repeatable."),
]
Plot = Annotated[
    list[Path] | None, typer.Option(metavar="OUT.png", help="Draw a figure too: .png, .pdf or .svg. Repeatable.")
]
_BASELINES = "auto|none|START:END|PATH"
Baseline = Annotated[
    str,
    typer.Option(
        metavar=_BASELINES,
        help="Each person's face at rest, which their scores are relative to. auto finds it in each video, and none "
        "gives each frame's own scores. Or give the seconds in which they rest, or a photo, video or folder of them.",
        rich_help_panel="Time",
    ),
]
OtherBaseline = Annotated[
    str | None,
    typer.Option(
        metavar=_BASELINES,
        help="Use this face at rest, as `mien analyze` would, in place of the automatic one.",
        rich_help_panel="Time",
    ),
]


def option(name: str, kind: Any, default: Any, *flags: str, **settings: Any) -> inspect.Parameter:
    annotation = Annotated[kind, typer.Option(*flags, **settings)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_options(options: Iterable[inspect.Parameter]) -> Callable[[F], F]:
    """Put options in place of a command's `**keywords`, but for those that it declares itself."""

    def decorate(command: F) -> F:
        signature = inspect.signature(command)
        own = {name: one for name, one in signature.parameters.items() if one.kind is not one.VAR_KEYWORD}
        parameters = [*own.values(), *(one for one in options if one.name not in own)]
        parameters.sort(key=lambda one: _PANELS.index(one.annotation.__metadata__[0].rich_help_panel))
        parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in parameters]
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def parse_numbers(text: str | None, separator: str, count: int, wanted: str) -> Any:
    """A tuple of `count` numbers; None for an option that was not given."""
    if text is None:
        return None
    try:
        numbers = tuple(map(float, text.replace("\N{MINUS SIGN}", "-").split(separator)))
    except ValueError:
        numbers = ()
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise UsageError(f"{wanted}; got {text!r}")
    return numbers


def joined(repeats: list[str] | None) -> str | None:
    """Join the values of an option that takes a list with commas, and may also be repeated."""
    return ",".join(repeats) if repeats else None


def parse_baseline(text: str | None) -> Any:
    """Return two numbers for START:END, and anything else as it was typed, for `checked_baseline` to judge."""
    with suppress(UsageError):
        return parse_numbers(text, ":", 2, "")
    return text


def _parse_area(text: str | None) -> Any:
    return parse_numbers(text, ",", 4, "--area must be X,Y,WIDTH,HEIGHT in pixels, such as 0,0,640,720")


def _parse_time(given: typer.CallbackParam, text: str | None) -> float | None:
    seconds = None if text is None else seconds_in(text)
    if seconds is not None and math.isnan(seconds):
        wanted = "seconds, such as 90, or minutes and seconds, such as 1:30"
        raise UsageError(f"--{given.name} must be {wanted}; got {text!r}")
    return seconds


_of_faces, _of_time = partial(option, rich_help_panel="Faces"), partial(option, rich_help_panel="Time")
# The fields of `Settings` that go with any frames, a camera's included; and then those that go with files.
FRAME_SETTINGS = (
    option(
        "model", str, "default", metavar="default|large|forest|PATH", help="A bundled model, or one that you trained."
    ),
    _of_faces("keep_hidden", bool, False, "--keep-hidden", help="Score action units in hidden parts too."),
    _of_faces("mirrored", bool, False, "--mirrored", help="The recording is a mirror image, as from a selfie camera."),
    _of_faces("largest", bool, False, "--largest", help="Keep only each frame's largest face."),
    _of_faces(
        "area",
        str | None,
        None,
        metavar="X,Y,WIDTH,HEIGHT",
        callback=_parse_area,
        help="Keep only faces centred in these pixels.",
    ),
)
FILE_SETTINGS = (
    *FRAME_SETTINGS,
    _of_faces("cropped", bool, False, "--cropped", help="Each image is one face crop, so do not search for it."),
    _of_time("start", str | None, None, metavar="TIME", callback=_parse_time, help="Begin here: seconds, or 1:30."),
    _of_time("end", str | None, None, metavar="TIME", callback=_parse_time, help="Stop here."),
    _of_time("fps", float | None, None, help="Analyse at most this many frames a second."),
)
