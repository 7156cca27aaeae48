"""`mien train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mien.cli.options import Force
from mien.cli.training_options import given_options, with_training_options
from mien.training.methods import METHODS, options_for
from mien.training.options import AutoencoderOptions, Task

train = typer.Typer(help="Train a model on your own faces.", no_args_is_help=True)

Data = Annotated[
    list[Path], typer.Argument(help="Labels tables, folders with a folder for each class, or known databases.")
]
Output = Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")]
Cropped = Annotated[bool, typer.Option("--cropped", help="Each image is one face crop, so do not search for it.")]
Split = Annotated[
    list[str] | None, typer.Option(help="Train on this split; repeatable.", show_default="all but validation and test")
]


def _add_command(name: str, task: Task, model: str) -> None:
    choose_method = typer.Option(
        help=" | ".join(METHODS[task]),
        show_default="heads, or else the first of these that has the options given",
        rich_help_panel="Method",
    )

    @train.command(name, help=f"Train {model}. Several data sets are merged.")
    @with_training_options(*(method.options for method in METHODS[task].values()))
    def command(
        data: Data,
        output: Output,
        cropped: Cropped = False,
        split: Split = None,
        force: Force = False,
        method: Annotated[str | None, choose_method] = None,
        **typed: Any,
    ) -> None:
        options = options_for(task, method, **given_options(typed))
        from mien.training.runs import run_training

        run_training(data, output, options, cropped=cropped, split=split, force=force)


_add_command("expression", "expression", "an expression model")
_add_command("action-units", "action_units", "an action-unit model")


@train.command()
@with_training_options(AutoencoderOptions)
def autoencoder(
    data: Annotated[list[Path], typer.Argument(help="Tables, folders, photos or videos of uncovered faces.")],
    output: Output,
    model: Annotated[str, typer.Option(help="The model whose confidence is replaced in the copy.")] = "forest",
    tune: Annotated[
        bool, typer.Option("--tune", help="Start from that model's autoencoder, as for one person.")
    ] = False,
    cropped: Cropped = False,
    force: Force = False,
    **typed: Any,
) -> None:
    """Learn what uncovered faces look like in your recordings. They need no labels."""
    options = AutoencoderOptions(**given_options(typed))
    from mien.papers.training.unlabelled import run_autoencoder

    run_autoencoder(data, output, options, model=model, tune=tune, cropped=cropped, force=force)
