"""`mien analyze`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from mien.cli.options import FILE_SETTINGS, Baseline, Force, parse_baseline, with_options

_OUTPUT, _RUN = "Output", "Run"


@with_options(FILE_SETTINGS)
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
    force: Force = False,
    format: Annotated[
        str, typer.Option(metavar="mien|openface|py-feat", help="Whose columns to write.", rich_help_panel=_OUTPUT)
    ] = "mien",
    landmarks: Annotated[
        bool, typer.Option("--landmarks", help="Add the 68 landmarks.", rich_help_panel=_OUTPUT)
    ] = False,
    parquet: Annotated[
        bool, typer.Option("--parquet", help="Fill an output folder with Parquet, not CSV.", rich_help_panel=_OUTPUT)
    ] = False,
    baseline: Baseline = "auto",
    skip: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", help="Leave out what is in this folder. Repeatable.", rich_help_panel=_RUN),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", min=1, help="Cores to use.", show_default="all", rich_help_panel=_RUN)
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.", rich_help_panel=_RUN)
    ] = None,
    **settings: Any,
) -> None:
    """Read expressions and action units from images and videos: a row for each face in each frame."""
    from mien.batch.executors import ONE_THREAD

    # Before NumPy loads: its matrices here are too small for threads to pay.
    os.environ.update(ONE_THREAD)

    from mien.batch.run import Batch
    from mien.cli.batch_command import run
    from mien.pipeline.settings import Settings
    from mien.tables.records import Job

    job = Job(Settings(landmarks=landmarks, **settings), format).with_baseline(parse_baseline(baseline))
    raise typer.Exit(run(Batch(job, jobs, scheduler), inputs, output, skip=skip or (), parquet=parquet, force=force))
