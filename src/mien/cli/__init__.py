"""The `mien` command. Each command imports its work late, so that `--help` is quick."""

import atexit
import gc
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import mien
from mien.cli.analyze import analyze
from mien.cli.compare import compare
from mien.cli.endings import errors_in_one_line, print_any_text, stopping_cleanly
from mien.cli.evaluate import evaluate
from mien.cli.events import events, summary
from mien.cli.reproduce import reproduce
from mien.cli.synchrony import conversation, synchrony
from mien.cli.time_courses import epochs
from mien.cli.train import train
from mien.cli.views import code, demo, live, open_app, render, report


class _PlainHelp(TyperGroup):
    """Prints `mien --help` without Rich, whose import would double its time. Each command's help still uses Rich."""

    def format_help(self, *arguments: Any) -> None:
        self.rich_markup_mode = None
        super().format_help(*arguments)


app = typer.Typer(
    cls=_PlainHelp,
    help="Facial expressions and action units from photos and video, with how much of each face was seen.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("app", short_help="Do a whole study in your browser, step by step.")(open_app)
app.command(short_help="Try mien on a sample portrait, clear and covered.")(demo)
app.command(short_help="Read expressions and action units from images and videos.")(analyze)
app.command(short_help="Find when each expression and action unit begins and ends.")(events)
app.command(short_help="Sum up each person in each video or trial.")(summary)
app.command(short_help="Time courses locked to the starts of trials.")(epochs)
app.command(short_help="Test whether conditions or groups differ.")(compare)
app.command(short_help="How closely two people move together, and who follows.")(synchrony)
app.command(short_help="Sum up two people's turns, overlaps, pauses and shared smiles.")(conversation)
app.command(short_help="Draw the results on a photo or a video.")(render)
app.command(short_help="Make one page for checking a study by eye.")(report)
app.command(short_help="Watch a camera, with the results drawn on it.")(live)
app.command(short_help="Make one page on which your coders check mien.")(code)
app.command(short_help="Score a model or a training method on labelled faces.")(evaluate)
app.add_typer(train, name="train")
app.add_typer(reproduce, name="reproduce")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mien {mien.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_print_version)] = False,
) -> None:
    pass


def main() -> None:
    # On its way out Python would search all that the libraries loaded for garbage, which is an eighth of a short run.
    atexit.register(gc.freeze)
    # What is wrong with an image is said in one line of mien's own.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    print_any_text()
    with stopping_cleanly(), errors_in_one_line():
        app()
