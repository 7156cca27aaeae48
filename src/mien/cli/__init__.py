"""The `mien` command. Each command imports its work late, so that `--help` is quick."""

import sys

import typer

from mien.cli.train import train
from mien.errors import MienError, UsageError

app = typer.Typer(
    help="Facial expressions and action units from photos and video, with how much of each face was seen.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(train, name="train")


def main() -> None:
    try:
        app()
    except MienError as error:
        print(f"mien: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
