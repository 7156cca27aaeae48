"""`mien train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mien.cli.options import Force
from mien.cli.training_options import chosen_options, with_training_options
from mien.training.options import ActionUnitOptions, AutoencoderOptions, ExpressionOptions, Options

train = typer.Typer(help="Train a model on your own faces.", no_args_is_help=True)

Data = Annotated[
    list[Path], typer.Argument(help="Labels tables, folders with a folder for each class, or known databases.")
]
Output = Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")]
Cropped = Annotated[bool, typer.Option("--cropped", help="Each image is one face crop, so do not search for it.")]
Split = Annotated[
    list[str] | None, typer.Option(help="Train on this split; repeatable.", show_default="all but validation and test")
]


def _add_command(name: str, kind: type[Options], model: str) -> None:
    @train.command(name, help=f"Train {model}. Several data sets are merged.")
    @with_training_options(kind)
    def command(
        data: Data, output: Output, cropped: Cropped = False, split: Split = None, force: Force = False, **typed: Any
    ) -> None:
        options = chosen_options(kind, typed)
        from mien.training.runs import run_training

        run_training(data, output, options, cropped=cropped, split=split, force=force)


_add_command("expression", ExpressionOptions, "an expression model")
_add_command("action-units", ActionUnitOptions, "an action-unit model")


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
    options = chosen_options(AutoencoderOptions, typed)
    from mien.papers.training.unlabelled import run_autoencoder

    run_autoencoder(data, output, options, model=model, tune=tune, cropped=cropped, force=force)
