"""The commands that make something to look at: `mien app`, `demo`, `render`, `live`, `report` and `code`."""

from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from mien.cli.measure_options import Combine, GazeTarget, Score, Threshold, WithoutSpeech
from mien.cli.options import (
    FILE_SETTINGS,
    FRAME_SETTINGS,
    Baseline,
    Force,
    StudyFile,
    Tables,
    joined,
    parse_baseline,
    with_options,
)
from mien.wording import print_message

Draw = Annotated[
    list[str] | None, typer.Option(metavar="WHAT", help="Draw on the face too: any of landmarks,gaze,sides,mesh.")
]
Page = Annotated[Path, typer.Option("--output", "-o", metavar="OUT.html", help="The page to write.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The page's port.", show_default="any free one")]


def open_app(
    folder: Annotated[Path | None, typer.Argument(metavar="[FOLDER]", help="A folder of recordings to open.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    port: Port = 0,
) -> None:
    """Do a whole study in your browser, from a folder of recordings to figures. Only this computer sees the page."""
    import webbrowser

    from mien.app.starting import run_app

    run_app(folder, port, webbrowser.open if browser else None)


def demo(force: Force = False) -> None:
    """Analyse a sample portrait, clear and with its mouth covered, and draw both in mien-demo.png."""
    from mien.cli import demonstration

    demonstration.demo(force=force)


@with_options(FILE_SETTINGS)
def render(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A photo or a video.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="OUT", help="A .png, a .jpg or an .mp4. A video to a picture: one frame."
        ),
    ],
    force: Force = False,
    draw: Draw = None,
    legend: Annotated[bool, typer.Option(help="Put the key to the colours along the bottom.")] = True,
    max_side: Annotated[int | None, typer.Option(min=320, metavar="PIXELS", help="Shrink larger pictures.")] = None,
    baseline: Baseline = "auto",
    **settings: Any,
) -> None:
    """Draw each face's expression, hidden parts and active action units on a photo or a video."""
    from mien.overlays.render import render

    settings["baseline"] = parse_baseline(baseline)
    render(source, output, force=force, draw=",".join(draw or ()), legend=legend, max_side=max_side, **settings)


@with_options(FRAME_SETTINGS)
def live(
    source: Annotated[str, typer.Argument(metavar="[SOURCE]", help="A camera's number, or a video file.")] = "0",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="TABLE", help="Record the rows in a new .csv or .parquet.")
    ] = None,
    force: Force = False,
    draw: Draw = None,
    browser: Annotated[
        bool, typer.Option(help="Open the page in your browser. Without it, a file waits until you do.")
    ] = True,
    port: Port = 0,
    baseline: Baseline = "auto",
    **settings: Any,
) -> None:
    """Watch a camera, or a file at its own pace, with the overlay and moving bars. Only this computer sees the page."""
    import webbrowser

    from mien.streaming.live import live

    show = webbrowser.open if browser else None
    settings["baseline"] = parse_baseline(baseline)
    live(source, output, force=force, draw=",".join(draw or ()), port=port, show=show, **settings)


def report(
    tables: Tables,
    output: Page,
    study: StudyFile = None,
    combine: Combine = None,
    score: Score = None,
    gaze_target: GazeTarget = None,
    threshold: Threshold = None,
    without_speech: WithoutSpeech = False,
    force: Force = False,
    pictures: Annotated[
        bool, typer.Option("--pictures", help="Include a small picture of each person's face.")
    ] = False,
    embed_video: Annotated[
        bool, typer.Option("--embed-video", help="Include a small copy of each video or photo, not just a link to it.")
    ] = False,
) -> None:
    """Make one page for checking a study by eye. It needs no network, and holds no faces unless you ask."""
    from mien.pages.report import report

    problems = report(
        tables,
        output,
        study=study,
        combine=combine,
        score=score,
        gaze_target=gaze_target,
        threshold=threshold,
        without_speech=without_speech,
        force=force,
        pictures=pictures,
        embed_video=embed_video,
        warn=print_message,
    )
    _finish(problems, f"{output}: written; open it in a browser")


def code(
    tables: Tables,
    output: Page,
    study: StudyFile = None,
    frames: Annotated[int, typer.Option(help="How many frames to pick.")] = 200,
    units: Annotated[
        list[str] | None, typer.Option(metavar="AU04,AU12", help="The action units to code.", show_default="all")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="One seed picks one sample.")] = 0,
    force: Force = False,
) -> None:
    """Make one page on which your coders score a sample of a study's frames. It needs no network, and holds faces."""
    from mien.pages.coding import code

    problems = code(
        tables, output, study=study, frames=frames, units=joined(units), seed=seed, force=force, warn=print_message
    )
    _finish(problems, f"{output}: written; open it in a browser. It holds faces, so keep it as you keep the recordings")


def _finish(problems: list[str], ending: str) -> NoReturn:
    for line in *problems, ending:
        print_message(line)
    raise typer.Exit(1 if problems else 0)
