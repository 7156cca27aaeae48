"""Rebuild the `default` model, as WORK/default.mien and WORK/default-weights.npz.

DATA and LARGE hold the public data, laid out as recipes/datasets.toml says. A step runs after those that it needs, and
is skipped if nothing that it depends on has changed. It needs the `train` and `recipes` extras.
"""

import argparse
from pathlib import Path

import cv2

from recipes.datasets import Folders, add_recipe_options, require_match
from recipes.default.steps import DATASETS, FULL, TRIAL, default_recipe


def main(arguments: list[str] | None = None) -> None:
    names = list(default_recipe(Folders(Path(), Path()), Path(), FULL).steps)
    parser = argparse.ArgumentParser(
        "python -m recipes.default", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for folder in ("data", "large", "work"):
        parser.add_argument(folder, metavar=folder.upper(), type=Path)
    parser.add_argument("steps", metavar="STEP", nargs="*", default=["model"], help=", ".join(names))
    add_recipe_options(parser)
    given = parser.parse_intermixed_args(arguments)
    if unknown := [name for name in given.steps if name not in names]:
        parser.error(f"there is no step {unknown[0]!r}; the steps are {', '.join(names)}")
    folders = Folders(given.data, given.large)
    require_match(DATASETS, folders, accept_differences=given.accept_differences)
    cv2.setNumThreads(1)
    recipe = default_recipe(folders, given.work, TRIAL if given.trial else FULL)
    for name in given.steps:
        recipe.make(name)


if __name__ == "__main__":
    main()
