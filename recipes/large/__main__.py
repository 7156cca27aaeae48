"""Rebuild the `large` model, as WORK/large.mien. It holds a copy of the bundled `default`'s eye and mouth networks.

DATA and LARGE hold the public data, laid out as recipes/datasets.toml says. The steps are "faces", "upper", "lower" and
"model". Each runs after those that it needs, and the two halves can train side by side. It needs the `train` and
`recipes` extras.
"""

import argparse
from functools import partial
from pathlib import Path

import cv2

from mien.models.half_faces import HALVES
from recipes.datasets import Folders, add_recipe_options, require_match
from recipes.default.steps import step_inputs
from recipes.large import assembly, faces, training
from recipes.provenance import Recipe, Step, versions

STEPS = 2600
_TRIAL_STEPS, _TRIAL_FACES = 1, 32


def large_recipe(folders: Folders, work: Path, *, trial: bool = False) -> Recipe:
    n_steps, most = (_TRIAL_STEPS, _TRIAL_FACES) if trial else (STEPS, None)
    steps = {
        "faces": Step(
            lambda _: faces.prepare(folders, work, most),
            outputs=faces.FILES,
            inputs=step_inputs(faces, {"most": most}, folders, faces.DATASETS),
        )
    }
    for half in HALVES:
        steps[half] = Step(
            partial(training.train, half, n_steps, work),
            outputs=[training.weights_name(half)],
            needs=["faces"],
            inputs=step_inputs(training, {"steps": n_steps}, folders, pretrained=True),
        )
    recipe = Recipe(steps, work)
    steps["model"] = Step(
        lambda _: assembly.write_model(work, recipe.records | {"model": {"versions": versions()}}), needs=list(steps)
    )
    return recipe


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m recipes.large", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for folder in ("data", "large", "work"):
        parser.add_argument(folder, metavar=folder.upper(), type=Path)
    parser.add_argument("step", nargs="?", default="model", choices=("faces", *HALVES, "model"))
    add_recipe_options(parser)
    given = parser.parse_args(arguments)
    folders = Folders(given.data, given.large)
    require_match(faces.DATASETS, folders, accept_differences=given.accept_differences)
    cv2.setNumThreads(1)
    large_recipe(folders, given.work, trial=given.trial).make(given.step)


if __name__ == "__main__":
    main()
