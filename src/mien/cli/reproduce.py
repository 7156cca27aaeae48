"""`mien reproduce`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mien.cli.analysis_options import Force
from mien.cli.train import Cropped, Data
from mien.cli.training_options import chosen_options, with_training_options
from mien.errors import UsageError
from mien.training.options import ExpressionOptions

reproduce = typer.Typer(help="Rerun the papers' experiments on your own data.", no_args_is_help=True)


@reproduce.command()
@with_training_options(ExpressionOptions)
def expression(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the tables and figures.")],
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
    if typed.get("method") is not None:
        raise UsageError("--method does not go with `mien reproduce`, which runs all three forests")
    options = chosen_options(ExpressionOptions, typed)

    from mien.papers.reruns.expression import SWEEP, rerun_expression
    from mien.papers.reruns.expression_report import EXPRESSION_FIGURES, save_rerun, tables
    from mien.papers.reruns.saving import RerunFiles

    files = RerunFiles(output, "expressions", EXPRESSION_FIGURES, inputs=data, force=force)
    rerun = rerun_expression(
        data, options, cropped=cropped, other_data=other_data, sweep=sweep or SWEEP, occluders=occluders
    )
    print(tables(rerun.results))
    save_rerun(rerun, files)
    typer.echo(f"Wrote the tables and figures in {output}", err=True)
    raise typer.Exit(1 if rerun.results["unreadable"] else 0)
