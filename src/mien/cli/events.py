"""`mien events` and `mien summary`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.analysis_options import Baseline, Force, parse_baseline
from mien.wording import say

Tables = Annotated[list[Path], typer.Argument(metavar="TABLE", help="Tables from `mien analyze`, or folders of them.")]


def events(
    tables: Tables,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="A .csv or .parquet table, or ELAN's .eaf.")
    ] = None,
    baseline: Baseline = None,
    force: Force = False,
) -> None:
    """Find when each expression and action unit begins, peaks and ends, with blinks and hidden stretches."""
    from mien.cli.study_output import StudyOutput, save_elan
    from mien.outputs import EVENTS
    from mien.series.events import events_in
    from mien.series.methods import record_of_events
    from mien.series.study import Study

    study = Study(tables, parse_baseline(baseline), say, goes_on=True)
    if output and output.suffix.lower() == ".eaf":
        save_elan(events_in(study), study, output, record_of_events(study), force=force)
    else:
        shown = ["source", "face", "kind", "name", "onset", "offset", "peak", "side"]
        StudyOutput(study, output, EVENTS, force=force).write(events_in(study), record_of_events(study), "event", shown)
    raise typer.Exit(1 if study.problems else 0)


def summary(
    tables: Tables,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="A .csv or .parquet table.")
    ] = None,
    trials: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="A row for each of these trials: source, start, end and your own columns."),
    ] = None,
    baseline: Baseline = None,
    force: Force = False,
) -> None:
    """Sum up each person in each video or trial: time seen and hidden, and means and rates over the visible time."""
    from mien.cli.study_output import StudyOutput
    from mien.outputs import SUMMARY
    from mien.series.methods import record_of_events
    from mien.series.study import Study
    from mien.series.summary import summary_of

    study = Study(tables, parse_baseline(baseline), say, goes_on=True)
    destination = StudyOutput(study, output, SUMMARY, force=force, trials=trials)
    shown = ["source", "face", "start", "end", "time_seen", "neutral_share", "happiness_share", "blink_per_minute"]
    destination.write(summary_of(study, trials), record_of_events(study), "row", shown)
    raise typer.Exit(1 if study.problems else 0)
