"""Reading the examples out of the README and the manual."""

import re
import shlex
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def commands(page):
    """The arguments of each `mien` command in the page's shell blocks, up to any pipe."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line.split(" | ")[0], comments=True)[1:] for line in lines if line.startswith("mien ")]


def table(page, first_heading):
    """The page's first table whose first column has this heading, as text."""
    found = re.search(rf"^\| {first_heading} \|.*?\n\n", text_of(page), re.DOTALL | re.MULTILINE)
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in found[0].strip().splitlines())
    return pd.DataFrame(rows, columns=header)
