"""`mien events` and `mien summary`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.analysis_options import Baseline, parse_baseline

Tables = Annotated[list[Path], typer.Argument(metavar="TABLE", help="Tables from `mien analyze`, or folders of them.")]


def events(
    tables: Tables,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="A .csv or .parquet table, or ELAN's .eaf.")
    ] = None,
    baseline: Baseline = None,
) -> None:
    """Find when each expression and action unit begins, peaks and ends, with blinks and hidden stretches."""
    from mien.series.study import Study

    raise typer.Exit(Study(tables, output, parse_baseline(baseline)).write_events())


def summary(
    tables: Tables,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="A .csv or .parquet table.")
    ] = None,
    trials: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="A row for each of these trials: source, start, end and your own columns."),
    ] = None,
    baseline: Baseline = None,
) -> None:
    """Sum up each person in each video or trial: time seen and hidden, and means and rates over the visible time."""
    from mien.series.study import Study

    raise typer.Exit(Study(tables, output, parse_baseline(baseline)).write_summary(trials))
