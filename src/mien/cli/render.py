"""`mien render`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli import analysis_options as shared

Draw = Annotated[
    list[str] | None, typer.Option(metavar="WHAT", help="Draw on the face too: any of landmarks,gaze,sides,mesh.")
]


def render(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A photo or a video.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="OUT", help="A .png, a .jpg or an .mp4. A video to a picture: one frame."
        ),
    ],
    force: shared.Force = False,
    draw: Draw = None,
    legend: Annotated[bool, typer.Option(help="Put the key to the colours along the bottom.")] = True,
    max_side: Annotated[int | None, typer.Option(min=320, metavar="PIXELS", help="Shrink larger pictures.")] = None,
    model: shared.Model = "default",
    cropped: shared.Cropped = False,
    keep_hidden: shared.KeepHidden = False,
    mirrored: shared.Mirrored = False,
    largest: shared.Largest = False,
    area: shared.Area = None,
    start: shared.Start = None,
    end: shared.End = None,
    fps: shared.Fps = None,
) -> None:
    """Draw each face's expression, hidden parts and active action units on a photo or a video."""
    from mien.views.render import render

    render(
        source,
        output,
        model,
        force=force,
        draw=",".join(draw or ()),
        legend=legend,
        max_side=max_side,
        cropped=cropped,
        keep_hidden=keep_hidden,
        mirrored=mirrored,
        largest=largest,
        area=shared.parse_area(area),
        start=shared.parse_time("--start", start),
        end=shared.parse_time("--end", end),
        fps=fps,
    )
