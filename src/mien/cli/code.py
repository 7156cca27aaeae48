"""`mien code`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli import analysis_options as shared


def code(
    tables: Annotated[
        list[str], typer.Argument(metavar="TABLE...", help="Tables from `mien analyze`, or folders of them.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.html", help="The page to write.")],
    frames: Annotated[int, typer.Option(help="How many frames to pick.")] = 200,
    units: Annotated[
        str | None, typer.Option(metavar="AU04,AU12", help="The action units to code.", show_default="all")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="One seed picks one sample.")] = 0,
    force: shared.Force = False,
) -> None:
    """Make one page on which your coders score a sample of a study's frames. It needs no network, and holds faces."""
    from mien.views.coding import code
    from mien.wording import say

    problems = code(tables, output, frames=frames, units=units, seed=seed, force=force)
    for problem in problems:
        say(problem)
    say(f"{output}: written; open it in a browser. It holds faces, so keep it as you keep the recordings")
    raise typer.Exit(int(bool(problems)))
