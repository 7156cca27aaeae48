"""`mien reproduce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from mien.cli.options import Force
from mien.cli.train import Cropped, Data
from mien.cli.training_options import given_options, with_training_options
from mien.errors import UsageError
from mien.training.options import ActionUnitOptions, ExpressionOptions, RegionRerunOptions

if TYPE_CHECKING:
    from mien.evaluation.saving import ReportFiles

reproduce = typer.Typer(help="Rerun the papers' experiments on your own data.", no_args_is_help=True)

Output = Annotated[Path, typer.Option("--output", "-o", help="The folder for the tables and figures.")]


@reproduce.command()
@with_training_options(ExpressionOptions)
def expression(
    data: Data,
    output: Output,
    cropped: Cropped = False,
    other_data: Annotated[
        list[Path] | None,
        typer.Option(help="Uncovered faces to train the second autoencoder on.", show_default="that of --autoencoder"),
    ] = None,
    sweep: Annotated[
        list[float] | None,
        typer.Option(help="A value of R for the accuracy curve; repeatable.", show_default="0.05, 0.2, 0.5, 0.8"),
    ] = None,
    occluders: Annotated[Path | None, typer.Option(help="Also cover with the masks and hands in this folder.")] = None,
    force: Force = False,
    **typed: Any,
) -> None:
    """Section 6.3 of the first paper: RS-RF, LS-RF and WLS-RF, on clear and covered faces."""
    options = ExpressionOptions(**given_options(typed))

    from mien.papers.reruns.expression import SWEEP, rerun_expression
    from mien.papers.reruns.expression_report import EXPRESSION_FIGURES, expression_figures, expression_tables

    files = _files(output, "expressions", EXPRESSION_FIGURES, data, force)
    rerun = rerun_expression(
        data, options, cropped=cropped, other_data=other_data, sweep=sweep or SWEEP, occluders=occluders
    )
    _finish(files, rerun.results, expression_tables(rerun.results), expression_figures(rerun))


@reproduce.command()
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
    if typed.get("local") is not None:
        raise UsageError("--local does not go with `mien reproduce action-units`, which grows the paper's trees")
    if expression_data and typed.get("leps"):
        raise UsageError("give --expression-data to grow first layers, or --leps to use trained ones, not both")
    options = ActionUnitOptions(**given_options(typed))

    from mien.papers.reruns.action_units import rerun_action_units
    from mien.papers.reruns.unit_reports import ACTION_UNIT_FIGURES, action_unit_figures, action_unit_tables

    files = _files(output, "action units", ACTION_UNIT_FIGURES, data, force)
    results = rerun_action_units(
        data,
        options,
        expression_data=expression_data or (),
        lep_trees=lep_trees,
        covered_data=covered_data or None,
        cropped=cropped,
    )
    _finish(files, results, action_unit_tables(results), action_unit_figures(results))


@reproduce.command()
@with_training_options(RegionRerunOptions)
def regions(data: Data, output: Output, cropped: Cropped = False, force: Force = False, **typed: Any) -> None:
    """The second paper: the region network against fully connected ones and a vote, and its region maps."""
    options = RegionRerunOptions(**given_options(typed))

    from mien.papers.reruns.regions import rerun_regions
    from mien.papers.reruns.unit_reports import REGION_FIGURES, region_figures, region_tables

    files = _files(output, "regions", REGION_FIGURES, data, force)
    results = rerun_regions(data, options, cropped=cropped)
    _finish(files, results, region_tables(results), region_figures(results))


def _files(folder: Path, rerun: str, figures: tuple[str, ...], data: list[Path], force: bool) -> "ReportFiles":
    from mien.evaluation.saving import ReportFiles

    if folder.suffix.lower() == ".json":
        raise UsageError(f"{folder}: name a folder, for the tables and the figures")
    names = ["report.md", *(f"{name}.png" for name in figures)]
    return ReportFiles(folder, f"rerun of {rerun}", names, inputs=data, force=force)


def _finish(files: "ReportFiles", results: dict[str, Any], tables: str, figures: dict[str, Any]) -> NoReturn:
    print(tables)
    written = files.write(results, {"report.md": tables, **{f"{name}.png": one for name, one in figures.items()}})
    typer.echo(f"Wrote the tables and figures in {written[0].parent}", err=True)
    raise typer.Exit(1 if results["unreadable"] or results.get("unreadable_expressions") else 0)
