"""`mien report`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli import analysis_options as shared


def report(
    tables: Annotated[
        list[str], typer.Argument(metavar="TABLE...", help="Tables from `mien analyze`, or folders of them.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.html", help="The page to write.")],
    force: shared.Force = False,
    pictures: Annotated[
        bool, typer.Option("--pictures", help="Include a small picture of each person's face.")
    ] = False,
    embed_video: Annotated[
        bool, typer.Option("--embed-video", help="Include a small copy of each video or photo, not just a link to it.")
    ] = False,
) -> None:
    """Make one page for checking a study by eye. It needs no network, and holds no faces unless you ask."""
    from mien.views.report import report
    from mien.wording import say

    problems = report(tables, output, force=force, pictures=pictures, embed_video=embed_video)
    for problem in problems:
        say(problem)
    say(f"{output}: written; open it in a browser")
    raise typer.Exit(int(bool(problems)))
