"""`mien analyze`."""

import os
from typing import Annotated

import typer

from mien.cli import analysis_options as shared

_OUTPUT, _RUN = "Output", "Run"


def analyze(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT", help="Images, videos and folders of them.")],
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="One table (.csv, .parquet), or a folder that gets one for each input and can be resumed. "
            "Without it, a terminal gets a summary and a pipe gets CSV.",
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
    force: shared.Force = False,
    format: Annotated[
        str, typer.Option(metavar="mien|openface|py-feat", help="Whose columns to write.", rich_help_panel=_OUTPUT)
    ] = "mien",
    landmarks: Annotated[
        bool, typer.Option("--landmarks", help="Add the 68 landmarks.", rich_help_panel=_OUTPUT)
    ] = False,
    parquet: Annotated[
        bool, typer.Option("--parquet", help="Fill an output folder with Parquet, not CSV.", rich_help_panel=_OUTPUT)
    ] = False,
    model: shared.Model = "default",
    cropped: shared.Cropped = False,
    keep_hidden: shared.KeepHidden = False,
    mirrored: shared.Mirrored = False,
    largest: shared.Largest = False,
    area: shared.Area = None,
    start: shared.Start = None,
    end: shared.End = None,
    fps: shared.Fps = None,
    baseline: shared.Baseline = None,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", min=1, help="Cores to use.", show_default="all", rich_help_panel=_RUN)
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.", rich_help_panel=_RUN)
    ] = None,
) -> None:
    """Read expressions and action units from images and videos: a row for each face in each frame."""
    from mien.batch.executors import ONE_THREAD

    # Before NumPy loads: its matrices here are too small for threads to pay.
    os.environ.update(ONE_THREAD)

    from mien.cli.batch_command import run
    from mien.pipeline.settings import Settings
    from mien.tables.records import Job

    settings = Settings(
        model,
        cropped=cropped,
        landmarks=landmarks,
        keep_hidden=keep_hidden,
        mirrored=mirrored,
        largest=largest,
        area=shared.parse_area(area),
        start=shared.parse_time("--start", start),
        end=shared.parse_time("--end", end),
        fps=fps,
    )
    job = Job(settings, format, shared.parse_baseline(baseline))
    raise typer.Exit(run(job, inputs, output, parquet=parquet, force=force, jobs=jobs, scheduler=scheduler))
