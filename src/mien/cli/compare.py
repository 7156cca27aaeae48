"""`mien compare`. It imports its work only when it runs, so that `mien --help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.events import TableOutput
from mien.cli.measure_options import Combine, GazeTarget, Score, Threshold, WithoutSpeech
from mien.cli.options import Force, Plot, StudyFile, Tables, joined, parse_numbers
from mien.wording import print_message

_SHOWN = ("measure", "first", "second", "start", "end", "difference", "effect_size", "p_adjusted")


def compare(
    tables: Tables,
    by: Annotated[
        list[str],
        typer.Option(metavar="COLUMN", help="The column of the study table or the trials that names the levels."),
    ],
    study: StudyFile = None,
    trials: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="A row for each trial: source, start, end and your own columns."),
    ] = None,
    measures: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AU12_share,...",
            help="A summary's columns, or with --window an epoch's; usually one for each action unit and expression. "
            "Fewer make each test stronger. Repeatable.",
        ),
    ] = None,
    window: Annotated[
        str | None,
        typer.Option(metavar="START:END", help="Test the time course in these seconds from each trial's start."),
    ] = None,
    score: Score = None,
    combine: Combine = None,
    gaze_target: GazeTarget = None,
    threshold: Threshold = None,
    without_speech: WithoutSpeech = False,
    plot: Plot = None,
    output: TableOutput = None,
    force: Force = False,
) -> None:
    """Test whether conditions differ within people, or groups between them, and give a sentence for a paper."""
    from mien.cli.study_output import StudyOutput
    from mien.series.comparing.compare import comparison_of
    from mien.series.figure_choice import FigureChoice
    from mien.series.rules import Rules
    from mien.series.studies.study import Study

    span = parse_numbers(window, ":", 2, "--window must be START:END in seconds from the trial's start, such as -0.5:3")
    rules = Rules.typed(threshold, combine, gaze_target, score=score, without_speech=without_speech)
    choice = FigureChoice(joined(measures))
    landmarks = rules.needs_landmarks or choice.needs_landmarks
    results = Study(tables, warn=print_message, goes_on=True, stills=trials is None, landmarks=landmarks, study=study)
    destination = StudyOutput(results, output, "comparison", force=force, trials=trials, plot=plot)
    comparison = comparison_of(results, ",".join(by), trials, choice.names, span, rules)
    if plot:
        from mien.views.comparison_plots import plot_comparison

        destination.draw(plot_comparison, comparison.for_python())
    destination.write(comparison.table, comparison.record, "row", _SHOWN)
    print_message(comparison.sentence)
    raise typer.Exit(1 if results.problems else 0)
