"""The `mien` command. Each command imports its work late, so that `--help` is quick."""

import sys

import typer

from mien.cli.analyze import analyze
from mien.cli.demo import demo
from mien.cli.evaluate import evaluate
from mien.cli.events import events, summary
from mien.cli.live import live
from mien.cli.render import render
from mien.cli.report import report
from mien.cli.reproduce import reproduce
from mien.cli.reproduce_units import action_units, regions
from mien.cli.train import train
from mien.errors import MienError, UsageError

app = typer.Typer(
    help="Facial expressions and action units from photos and video, with how much of each face was seen.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(analyze)
app.command()(events)
app.command()(summary)
app.command()(render)
app.command()(report)
app.command()(live)
app.command()(evaluate)
app.add_typer(train, name="train")
reproduce.command()(action_units)
reproduce.command()(regions)
app.add_typer(reproduce, name="reproduce")


def main() -> None:
    try:
        app()
    except MienError as error:
        print(f"mien: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
