"""`mien epochs` and `mien synchrony`. Each imports its work only when it runs, so that `mien --help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.events import TableOutput
from mien.cli.options import Force, Tables, parse_numbers
from mien.errors import UsageError
from mien.wording import say

Measures = Annotated[
    list[str] | None,
    typer.Option(metavar="AU12,AU04_intensity", help="Only these columns of the results; usually all. Repeatable."),
]
Plot = Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw a figure too: .png, .pdf or .svg.")]


def _joined(repeats: list[str] | None) -> str | None:
    """Join the values of an option that takes a list with commas, and may also be repeated."""
    return ",".join(repeats) if repeats else None


def epochs(
    tables: Tables,
    trials: Annotated[
        Path, typer.Option(metavar="TABLE", help="A row for each trial: source, start and your own columns.")
    ],
    window: Annotated[str, typer.Option(metavar="START:END", help="Seconds from each trial's start.")] = "-0.5:3",
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="START:END|none",
            help="Subtract each trial's mean in these seconds; usually the window's part before 0.",
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Give means by these columns of the trials: people first, with 95% intervals. Repeatable.",
        ),
    ] = None,
    measures: Measures = None,
    rate: Annotated[float | None, typer.Option(help="Times a second; usually the first video's frame rate.")] = None,
    plot: Plot = None,
    output: TableOutput = None,
    force: Force = False,
) -> None:
    """Time courses locked to the starts of trials, each against its own baseline before the stimulus."""
    from mien.cli.study_output import StudyOutput
    from mien.series.epochs import time_courses
    from mien.series.methods import record_of_epochs
    from mien.series.study import Study

    wanted = "must be START:END in seconds from the trial's start, such as -0.5:3"
    span = parse_numbers(window, ":", 2, f"--window {wanted}")
    rest = None if str(baseline).lower() == "none" else parse_numbers(baseline, ":", 2, f"--baseline {wanted}")
    study = Study(tables, warn=say, goes_on=True)
    destination = StudyOutput(study, output, "epochs table", force=force, trials=trials, plot=plot)
    courses = time_courses(study, trials, span, "before" if baseline is None else rest, _joined(measures), rate)
    columns = _joined(by)
    averages = courses.averages(columns or []) if columns or plot else None
    if plot:
        from mien.views.study_plots import plot_epochs

        destination.draw(plot_epochs, averages)
    shown = ["source", "face", "trial", "time", "measure", "value"]
    if columns and averages is not None:
        destination.write(averages, record_of_epochs(study, courses, columns), "row", list(averages)[:-1])
    else:
        destination.write(courses.pieces(), record_of_epochs(study, courses, None), "row", shown)
    raise typer.Exit(1 if study.problems else 0)


def synchrony(
    tables: Tables,
    max_lag: Annotated[
        float, typer.Option(metavar="SECONDS", help="The longest that one may follow the other by.")
    ] = 2,
    all_lags: Annotated[bool, typer.Option("--all-lags", help="A row for every lag, and not only the best.")] = False,
    measures: Measures = None,
    plot: Plot = None,
    output: TableOutput = None,
    force: Force = False,
) -> None:
    """How closely two people in a video move together, and who follows, beside what chance gives."""
    from mien.cli.study_output import StudyOutput
    from mien.series.methods import record_of_synchrony
    from mien.series.study import Study
    from mien.series.synchrony import synchrony_in

    if plot and max_lag == 0:
        raise UsageError("--plot draws the correlation against the lag, so it needs a --max-lag above 0")
    study = Study(tables, warn=say, goes_on=True)
    destination = StudyOutput(study, output, "synchrony table", force=force, plot=plot)
    best, every = synchrony_in(study, max_lag, _joined(measures))
    shown = ["source", "face", "other_face", "measure", "lag", "correlation", "chance_high"]
    if plot:
        from mien.views.study_plots import plot_synchrony

        destination.draw(plot_synchrony, every)
    destination.write(every if all_lags else best, record_of_synchrony(study, max_lag), "row", shown)
    raise typer.Exit(1 if study.problems else 0)
