"""Rebuild the `default` model, as WORK/default.mien and WORK/default-weights.npz.

DATA and LARGE hold the public data, laid out as recipes/datasets.toml says. A step runs after those that it needs, and
is skipped if nothing that it depends on has changed. It needs the `train` and `recipes` extras.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2

from recipes.datasets import Folders, add_recipe_options, require_match
from recipes.default.steps import DATASETS, FULL, TRIAL, default_recipe
from recipes.provenance import Recipe


def run(
    program: str, description: str, recipe_of: Callable[..., Recipe], last: str, arguments: list[str] | None
) -> None:
    """Make the steps that the command line names, or else `last`. `recipe_of` is called as `default_recipe` is."""
    names = list(recipe_of(Folders(Path(), Path()), Path(), FULL).steps)
    parser = argparse.ArgumentParser(program, description=description, formatter_class=argparse.RawTextHelpFormatter)
    for folder in ("data", "large", "work"):
        parser.add_argument(folder, metavar=folder.upper(), type=Path)
    parser.add_argument("steps", metavar="STEP", nargs="*", default=[last], help="\n".join(names))
    parser.add_argument("--from-bundled", action="store_true", help="go on from the bundled `default`'s networks")
    add_recipe_options(parser)
    given = parser.parse_intermixed_args(arguments)
    if unknown := [name for name in given.steps if name not in names]:
        parser.error(f"there is no step {unknown[0]!r}; the steps are {', '.join(names)}")
    folders = Folders(given.data, given.large)
    require_match(DATASETS, folders, accept_differences=given.accept_differences)
    cv2.setNumThreads(1)
    recipe = recipe_of(folders, given.work, TRIAL if given.trial else FULL, from_bundled=given.from_bundled)
    for name in given.steps:
        recipe.make(name)


def main(arguments: list[str] | None = None) -> None:
    run("python -m recipes.default", __doc__, default_recipe, "model", arguments)


if __name__ == "__main__":
    main()
