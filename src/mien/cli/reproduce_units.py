"""`mien reproduce action-units` and `mien reproduce regions`."""

from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from mien.cli.analysis_options import Force
from mien.cli.train import Cropped, Data
from mien.cli.training_options import chosen_options, with_training_options
from mien.errors import UsageError
from mien.training.options import ActionUnitOptions, ExpressionOptions

Output = Annotated[Path, typer.Option("--output", "-o", help="The folder for the tables and figures.")]


@with_training_options(ActionUnitOptions)
def action_units(
    data: Data,
    output: Output,
    cropped: Cropped = False,
    expression_data: Annotated[
        list[Path] | None,
        typer.Option(help="Expressions to grow a first layer on. Repeat it for M1 and M2.", show_default="use --leps"),
    ] = None,
    lep_trees: Annotated[
        int, typer.Option(min=1, max=100_000, help="Trees in each first layer that is grown.")
    ] = ExpressionOptions.trees,
    covered_data: Annotated[
        list[Path] | None, typer.Option(help="Clear faces to cover, for AU confidence.", show_default="DATA")
    ] = None,
    force: Force = False,
    **typed: Any,
) -> None:
    """Sections 4.4 and 6.4 of the first paper: AUs from LEPs, SO and MO, M1 and M2, relevance and confidence."""
    for name in ("method", "local", "tied", "epochs"):
        if typed.get(name) is not None:
            raise UsageError(f"--{name} does not go with `mien reproduce action-units`, which runs lep-so and lep-mo")
    if expression_data and typed.get("leps"):
        raise UsageError("give --expression-data to grow first layers, or --leps to use trained ones, not both")
    options = chosen_options(ActionUnitOptions, typed)

    from mien.papers.reruns.action_units import rerun_action_units
    from mien.papers.reruns.saving import RerunFiles
    from mien.papers.reruns.unit_reports import ACTION_UNIT_FIGURES, action_unit_tables, save_action_units

    files = RerunFiles(output, "action units", ACTION_UNIT_FIGURES, inputs=data, force=force)
    results = rerun_action_units(
        data,
        options,
        expression_data=expression_data or (),
        lep_trees=lep_trees,
        covered_data=covered_data or None,
        cropped=cropped,
    )
    print(action_unit_tables(results))
    save_action_units(results, files)
    _finish(output, results["unreadable"] + results["unreadable_expressions"])


def regions(
    data: Data,
    output: Output,
    cropped: Cropped = False,
    initialisations: Annotated[int, typer.Option(min=1, max=1000, help="Runs to take the median of.")] = 10,
    wide_units: Annotated[int, typer.Option(min=28, max=10_000, help="Hidden units of the wide baseline.")] = 1000,
    wide_initialisations: Annotated[
        int | None,
        typer.Option(min=1, max=1000, help="Runs of that baseline, the slow one.", show_default="--initialisations"),
    ] = None,
    most_folds: Annotated[
        int, typer.Option(min=2, help="Table II leaves out one subject at a time, up to this many folds.")
    ] = 10,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="One seed gives one result.")] = 0,
    jobs: Annotated[int, typer.Option(min=0, max=1024, help="Threads; 0 for one per core.")] = 0,
    force: Force = False,
) -> None:
    """The second paper: the region network against fully connected ones and a vote, and its region maps."""
    from mien.papers.reruns.regions import RegionRerunOptions, rerun_regions
    from mien.papers.reruns.saving import RerunFiles
    from mien.papers.reruns.unit_reports import REGION_FIGURES, region_tables, save_regions

    files = RerunFiles(output, "regions", REGION_FIGURES, inputs=data, force=force)
    options = RegionRerunOptions(
        initialisations=initialisations,
        wide_units=wide_units,
        wide_initialisations=wide_initialisations or initialisations,
        most_folds=most_folds,
        seed=seed,
        jobs=jobs,
    )
    results = rerun_regions(data, options, cropped=cropped)
    print(region_tables(results))
    save_regions(results, files)
    _finish(output, results["unreadable"])


def _finish(output: Path, n_unreadable: int) -> NoReturn:
    typer.echo(f"Wrote the tables and figures in {output}", err=True)
    raise typer.Exit(1 if n_unreadable else 0)
