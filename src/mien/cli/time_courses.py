"""`mien epochs`. It imports its work only when it runs, so that `mien --help` is quick."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.events import TableOutput
from mien.cli.measure_options import Combine, GazeTarget, Score, Threshold, WithoutSpeech
from mien.cli.options import Force, Measures, Plot, StudyFile, Tables, joined, parse_numbers
from mien.wording import print_message


def epochs(
    tables: Tables,
    trials: Annotated[
        Path, typer.Option(metavar="TABLE", help="A row for each trial: start, perhaps source, and your own columns.")
    ],
    study_table: StudyFile = None,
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
            help="Give means by these columns of the trials or the study: people first, with 95% intervals. "
            "Repeatable.",
        ),
    ] = None,
    measures: Measures = None,
    rate: Annotated[float | None, typer.Option(help="Times a second; usually the first video's frame rate.")] = None,
    combine: Combine = None,
    score: Score = None,
    gaze_target: GazeTarget = None,
    threshold: Threshold = None,
    without_speech: WithoutSpeech = False,
    plot: Plot = None,
    output: TableOutput = None,
    force: Force = False,
) -> None:
    """Time courses locked to the starts of trials, each against its own baseline before the stimulus."""
    from mien.cli.study_output import StudyOutput
    from mien.series.epochs import time_courses
    from mien.series.methods import record_of_epochs
    from mien.series.rules import Rules
    from mien.series.studies.study import Study

    wanted = "must be START:END in seconds from the trial's start, such as -0.5:3"
    span = parse_numbers(window, ":", 2, f"--window {wanted}")
    rest = None if str(baseline).lower() == "none" else parse_numbers(baseline, ":", 2, f"--baseline {wanted}")
    rules = Rules.typed(threshold, combine, gaze_target, score=score, without_speech=without_speech)
    study = Study(tables, warn=print_message, goes_on=True, landmarks=rules.needs_landmarks, study=study_table)
    destination = StudyOutput(study, output, "epochs table", force=force, trials=trials, plot=plot)
    courses = time_courses(study, trials, span, "before" if baseline is None else rest, joined(measures), rate, rules)
    columns = joined(by)
    averages = courses.averages(columns or []) if columns or plot else None
    if plot:
        from mien.views.study_plots import MAX_PANELS, plot_epochs

        own = [] if measures else [*rules.scores, *rules.combinations][:MAX_PANELS]
        destination.draw(partial(plot_epochs, measures=own or None), averages)
    shown = ["source", "face", "participant", "trial", "time", "measure", "value"]
    if columns and averages is not None:
        destination.write(averages, record_of_epochs(study, courses, columns, rules), "row", list(averages)[:-1])
    else:
        destination.write(courses.pieces(), record_of_epochs(study, courses, None, rules), "row", shown)
    raise typer.Exit(1 if study.problems else 0)
