"""`mien synchrony` and `mien conversation`. Each imports its work only when it runs, so that `mien --help` is quick."""

from typing import Annotated

import typer

from mien.cli.events import TableOutput
from mien.cli.measure_options import Combine, GazeTarget, Score, Threshold, WithoutSpeech
from mien.cli.options import Force, Measures, Plot, StudyFile, Tables, joined
from mien.errors import UsageError
from mien.wording import print_message

_WHO = ["source", "face", "other_face"]
_NAMED = ["session", "participant", "other_participant"]


def synchrony(
    tables: Tables,
    study: StudyFile = None,
    max_lag: Annotated[
        float, typer.Option(metavar="SECONDS", help="The longest that one may follow the other by.")
    ] = 2,
    all_lags: Annotated[bool, typer.Option("--all-lags", help="A row for every lag, and not only the best.")] = False,
    window: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Follow it over time, in sliding windows of this length.")
    ] = None,
    step: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="From one window to the next; usually half a window.")
    ] = None,
    measures: Measures = None,
    score: Score = None,
    combine: Combine = None,
    threshold: Threshold = None,
    gaze_target: GazeTarget = None,
    without_speech: WithoutSpeech = False,
    plot: Plot = None,
    output: TableOutput = None,
    force: Force = False,
) -> None:
    """How closely two people move together, and who follows, beside what chance gives. Two cameras need --study."""
    from mien.cli.study_output import StudyOutput
    from mien.series.pairs.synchrony import Lags, Synchrony
    from mien.series.rules import Rules
    from mien.series.studies.study import Study

    lags = Lags(max_lag, window, step)
    if plot and max_lag == 0 and window is None:
        raise UsageError("--plot draws the correlation against the lag, so it needs a --max-lag above 0")
    rules = Rules.typed(threshold, combine, gaze_target, score=score, without_speech=without_speech)
    results = Study(tables, warn=print_message, goes_on=True, study=study, landmarks=rules.needs_landmarks)
    destination = StudyOutput(results, output, "synchrony table", force=force, plot=plot)
    found = Synchrony(results, lags, rules, joined(measures))
    if plot:
        from mien.views.study_plots import plot_synchrony

        destination.draw(plot_synchrony, found.table(all_lags=window is None))
    who = _NAMED if "participant" in results.labels else _WHO
    shown = [*who, "measure", "start", "lag", "correlation", "chance_high"]
    destination.write(found.table(all_lags=all_lags), found.record(), "row", shown)
    raise typer.Exit(1 if results.problems or found.problems else 0)


def conversation(
    tables: Tables,
    study: StudyFile = None,
    timeline: Annotated[
        bool, typer.Option("--timeline", help="A row for each turn, overlap, pause and smile, and not for each pair.")
    ] = False,
    threshold: Threshold = None,
    plot: Plot = None,
    output: TableOutput = None,
    force: Force = False,
) -> None:
    """Sum up each two people's turns, overlaps, pauses and shared smiles. Two cameras need --study."""
    from mien.cli.study_output import StudyOutput
    from mien.series.pairs.conversation import Conversations
    from mien.series.rules import Rules
    from mien.series.studies.study import Study

    rules, results = Rules.typed(threshold), Study(tables, warn=print_message, goes_on=True, study=study)
    kind = "conversation timeline" if timeline else "conversation table"
    destination = StudyOutput(results, output, kind, force=force, plot=plot)
    found = Conversations(results, rules)
    if plot:
        from mien.views.study_plots import plot_conversation

        destination.draw(plot_conversation, found.table(timeline=True))
    counts = ["turn_count", "other_turn_count", "overlap_count", "pause_count", "shared_smile_count"]
    shown = [
        *(_NAMED if "participant" in results.labels else _WHO),
        *(["kind", "who", "start", "end"] if timeline else counts),
    ]
    destination.write(found.table(timeline=timeline), found.record(), "row", shown)
    raise typer.Exit(1 if results.problems or found.problems else 0)
