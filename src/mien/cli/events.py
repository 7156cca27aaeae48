"""`mien events` and `mien summary`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.measure_options import Combine, GazeTarget, Score, Threshold, WithoutSpeech
from mien.cli.options import Force, OtherBaseline, Plot, StudyFile, Tables, joined, parse_baseline
from mien.errors import UsageError
from mien.wording import print_message

_COLUMNS_SHOWN = 5  # of those asked for, in a terminal
TableOutput = Annotated[
    list[Path] | None, typer.Option("--output", "-o", metavar="OUT", help="A .csv, .parquet or .xlsx file. Repeatable.")
]


def events(
    tables: Tables,
    output: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", metavar="OUT", help="A .csv, .parquet or .xlsx, or ELAN's .eaf. Repeatable."),
    ] = None,
    study_table: StudyFile = None,
    combine: Combine = None,
    score: Score = None,
    gaze_target: GazeTarget = None,
    threshold: Threshold = None,
    baseline: OtherBaseline = None,
    force: Force = False,
) -> None:
    """Find when expressions, action units, blinks, speech, looks, nods and hidden stretches begin and end."""
    from mien.cli.study_output import StudyOutput, save_elan
    from mien.outputs import EVENTS
    from mien.series.events import events_in
    from mien.series.methods import record_of_events
    from mien.series.rules import Rules
    from mien.series.studies.study import Study

    rules = Rules.typed(threshold, combine, gaze_target, score=score)
    study = Study(
        tables,
        parse_baseline(baseline),
        print_message,
        goes_on=True,
        landmarks=rules.needs_landmarks,
        study=study_table,
    )
    for_elan = [path for path in output or () if path.suffix.lower() == ".eaf"]
    others = [path for path in output or () if path not in for_elan]
    destination = StudyOutput(study, others, EVENTS, force=force)
    found, record = events_in(study, rules), record_of_events(study, rules)
    for path in for_elan:
        save_elan(found, study, path, record, force=force)
    if others or not for_elan:
        destination.write(found, record, "event", ["source", "face", "kind", "name", "onset", "offset", "peak", "side"])
    raise typer.Exit(1 if study.problems else 0)


def summary(
    tables: Tables,
    output: TableOutput = None,
    trials: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="A row for each of these trials: source, start, end and your own columns."),
    ] = None,
    measures: Annotated[
        list[str] | None,
        typer.Option(metavar="AU12,blink_count", help="Only these measures or columns; usually all. Repeatable."),
    ] = None,
    study_table: StudyFile = None,
    combine: Combine = None,
    score: Score = None,
    gaze_target: GazeTarget = None,
    threshold: Threshold = None,
    baseline: OtherBaseline = None,
    without_speech: WithoutSpeech = False,
    long: Annotated[bool, typer.Option("--long", help="A row for each figure, as R's models and plots want.")] = False,
    plot: Plot = None,
    plot_by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Give the plot a bar for each value here; usually for each participant."),
    ] = None,
    force: Force = False,
) -> None:
    """Sum up each person in each video, trial or photo: time seen and hidden, and means, peaks and rates."""
    from mien.cli.study_output import StudyOutput
    from mien.outputs import SUMMARY
    from mien.series.figure_choice import FigureChoice
    from mien.series.methods import record_of_events
    from mien.series.rules import Rules
    from mien.series.studies.study import Study
    from mien.series.summary import Summary

    if (plot and long) or (plot_by and not plot):
        raise UsageError("--plot does not go with --long" if plot else "--plot-by needs --plot")
    rules = Rules.typed(threshold, combine, gaze_target, score=score, without_speech=without_speech)
    choice = FigureChoice(joined(measures))
    landmarks = rules.needs_landmarks or choice.needs_landmarks
    study = Study(
        tables,
        parse_baseline(baseline),
        print_message,
        goes_on=True,
        stills=not trials,
        landmarks=landmarks,
        study=study_table,
    )
    destination = StudyOutput(study, output, SUMMARY, force=force, trials=trials, plot=plot)
    shown = ["source", "face", "start", "end", "time_seen", "neutral_share", "happiness_share", "blink_per_minute"]
    table = Summary(rules, choice).of(study, trials, long=long)
    record = record_of_events(study, rules)
    if plot:
        from mien.views.summary_plots import plot_summary

        drawn = choice.names or [*rules.scores, *rules.combinations]
        destination.draw(partial(plot_summary, measures=drawn or None, by=plot_by), table)
    if choice.names or score or combine:
        asked = [name for name in table if choice.names or name.startswith((*rules.scores, *rules.combinations))]
        shown = [*shown[:5], *[name for name in asked if name not in (*shown[:5], "duration")][:_COLUMNS_SHOWN]]
    destination.write(table, record, "row", [*shown, "participant", "measure", "statistic", "value"])
    raise typer.Exit(1 if study.problems else 0)
