"""`mien live`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli import analysis_options as shared
from mien.cli.render import Draw


def live(
    source: Annotated[str, typer.Argument(metavar="[SOURCE]", help="A camera's number, or a video file.")] = "0",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="TABLE", help="Record the rows in a new .csv or .parquet.")
    ] = None,
    force: shared.Force = False,
    draw: Draw = None,
    browser: Annotated[
        bool, typer.Option(help="Open the page in your browser. Without it, a file waits until you do.")
    ] = True,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The page's port.", show_default="any free one")] = 0,
    model: shared.Model = "default",
    keep_hidden: shared.KeepHidden = False,
    mirrored: shared.Mirrored = False,
    largest: shared.Largest = False,
    area: shared.Area = None,
) -> None:
    """Watch a camera, or a file at its own pace, with the overlay and moving bars. Only this computer sees the page."""
    import webbrowser

    from mien.views.live import live

    live(
        source,
        output,
        model,
        force=force,
        draw=",".join(draw or ()),
        port=port,
        show=webbrowser.open if browser else None,
        keep_hidden=keep_hidden,
        mirrored=mirrored,
        largest=largest,
        area=shared.parse_area(area),
    )
