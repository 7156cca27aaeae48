"""The options that commands share."""

import math
from typing import Annotated

import typer

from mien.errors import UsageError

_FACES, _TIME = "Faces", "Time"

Force = Annotated[
    bool,
    typer.Option("--force", help="Replace the output even if it is not mien's own, or was changed. Never an input."),
]
Model = Annotated[str, typer.Option(metavar="default|forest|PATH", help="A bundled model, or one that you trained.")]
Cropped = Annotated[
    bool,
    typer.Option("--cropped", help="Each image is one face crop, so do not search for it.", rich_help_panel=_FACES),
]
KeepHidden = Annotated[
    bool, typer.Option("--keep-hidden", help="Score action units in hidden parts too.", rich_help_panel=_FACES)
]
Mirrored = Annotated[
    bool,
    typer.Option(
        "--mirrored", help="The recording is a mirror image, as from a selfie camera.", rich_help_panel=_FACES
    ),
]
Largest = Annotated[
    bool, typer.Option("--largest", help="Keep only each frame's largest face.", rich_help_panel=_FACES)
]
Area = Annotated[
    str | None,
    typer.Option(metavar="X,Y,WIDTH,HEIGHT", help="Keep only faces centred in these pixels.", rich_help_panel=_FACES),
]
Start = Annotated[str | None, typer.Option(metavar="TIME", help="Begin here: seconds, or 1:30.", rich_help_panel=_TIME)]
End = Annotated[str | None, typer.Option(metavar="TIME", help="Stop here.", rich_help_panel=_TIME)]
Fps = Annotated[float | None, typer.Option(help="Analyse at most this many frames a second.", rich_help_panel=_TIME)]
Baseline = Annotated[
    str | None,
    typer.Option(
        metavar="START:END",
        help="Score each person against their own face at rest in these seconds.",
        rich_help_panel=_TIME,
    ),
]


def parse_time(flag: str, text: str | None) -> float | None:
    from mien.typed_times import seconds_in

    seconds = None if text is None else seconds_in(text)
    if seconds is not None and math.isnan(seconds):
        raise UsageError(f"{flag} must be seconds, such as 90, or minutes and seconds, such as 1:30; got {text!r}")
    return seconds


def parse_area(text: str | None) -> tuple[float, float, float, float] | None:
    if text is None:
        return None
    x, y, width, height = _numbers(text, ",", 4, "--area must be X,Y,WIDTH,HEIGHT in pixels, such as 0,0,640,720")
    return x, y, width, height


def parse_baseline(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    start, end = _numbers(text, ":", 2, "--baseline must be START:END in seconds, such as 0:5")
    return start, end


def _numbers(text: str, separator: str, count: int, wanted: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(separator)]
    except ValueError:
        numbers = []
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise UsageError(f"{wanted}; got {text!r}")
    return numbers
