"""Rebuild the `large` model, as WORK/large.mien.

It learns from `default`'s teachers and holds a copy of its eye and mouth networks, so the steps of `default` run first,
unless WORK has them already. It needs the `train` and `recipes` extras.
"""

from functools import partial
from pathlib import Path

from mien.models.half_faces import HALVES
from recipes.datasets import Folders
from recipes.default.__main__ import run
from recipes.default.steps import Schedule, default_recipe, step_inputs
from recipes.large import assembly, training
from recipes.provenance import Recipe, Step, versions


def large_recipe(folders: Folders, work: Path, schedule: Schedule, *, from_bundled: bool = False) -> Recipe:
    """Return `default`'s recipe with three more steps: "large-upper", "large-lower" and "large"."""
    recipe = default_recipe(folders, work, schedule, from_bundled=from_bundled)
    settings = {"steps": schedule.large_steps, "batch_size": schedule.view_batch_size}
    for half in HALVES:
        recipe.steps[f"large-{half}"] = Step(
            partial(training.train, half, schedule.large_steps, schedule.view_batch_size, work),
            outputs=[training.weights_name(half)],
            needs=[f"teacher-{view}" for view in schedule.teacher_steps],
            inputs=step_inputs(training, settings, folders),
        )
    recipe.steps["large"] = Step(
        lambda _: assembly.write_model(work, recipe.records | {"large": {"versions": versions()}}),
        needs=["model", *(f"large-{half}" for half in HALVES)],
    )
    return recipe


if __name__ == "__main__":
    run("python -m recipes.large", __doc__, large_recipe, "large", None)
