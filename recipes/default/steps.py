"""The steps that make `default`, what each depends on, and how long each trains.

    photos -> blends -> teachers -> students -> model

Large teacher networks learn from the labels, and then label every photo and blend. The small student networks that
ship learn from both (knowledge distillation).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from recipes import corpus
from recipes.datasets import Folders, data_digests
from recipes.default import assembly, blends, convnext, mining, photos, students, teacher
from recipes.default.assembly import AssemblySettings
from recipes.default.students import Stage
from recipes.labels import table_files
from recipes.provenance import Recipe, Step, code_digest, digest, versions

_OCCLUDERS = ("masks", "hands")
DATASETS = (*corpus.DATASETS, "fairface", "pointing", "grid", *_OCCLUDERS, "face_landmarker")


@dataclass(frozen=True)
class Schedule:
    """How much there is of each kind of work."""

    n_blends: int
    n_overlays: int  # covers and decoys that are drawn once, and then pasted on the students' examples
    teacher_steps: dict[str, int]
    student_stages: dict[str, tuple[Stage, ...]]
    assembly: AssemblySettings
    most_photos: int | None = None  # of each data set and split


# Blends and the consistency loss keep a long run from overfitting the photos, but cost accuracy, which the second stage
# wins back. The third shifts the patches more again: a cover moves the patches, and must not move the scores.
_PART_STAGES = (
    Stage(45_000, 2e-3, blends_share=0.37, labelled_share=0.19, consistency=2, jitter=0.03),
    Stage(20_000, 1e-3, blends_share=0.08, labelled_share=0.32),
    Stage(3500, 3e-4, blends_share=0.08, labelled_share=0.32, consistency=1.7, jitter=0.033),
)
FULL = Schedule(
    n_blends=140_000,
    n_overlays=12_000,
    teacher_steps={"upper": 1500, "eyes": 1000, "lower": 1500, "look": 3000},
    student_stages={"head": (Stage(9600, 3e-3),), "eye": _PART_STAGES, "mouth": _PART_STAGES},
    assembly=AssemblySettings(quantisation_examples=300, fusion_examples=160_000, fusion_steps=5000),
)
# Goes through the same code, and makes a useless model.
TRIAL = Schedule(
    n_blends=16,
    n_overlays=60,
    teacher_steps=dict.fromkeys(FULL.teacher_steps, 1),
    student_stages={name: tuple(one._replace(steps=2) for one in own) for name, own in FULL.student_stages.items()},
    assembly=AssemblySettings(quantisation_examples=4, fusion_examples=200, fusion_steps=5),
    most_photos=16,
)


def default_recipe(folders: Folders, work: Path, schedule: Schedule) -> Recipe:
    """Return the recipe, whose last step of training is "model". Nothing is read or run yet."""
    steps: dict[str, Step] = {}
    recipe = Recipe(steps, work)
    overlays = {"n_overlays": schedule.n_overlays}

    for source in photos.SOURCES:
        is_corpus, settings = source == "corpus", {"most_photos": schedule.most_photos}
        data = [*(corpus.DATASETS if is_corpus else [source]), "face_landmarker"]
        steps[f"photos-{source}"] = Step(
            lambda _, source=source: photos.prepare(source, folders, work, schedule.most_photos),
            outputs=photos.file_names(source),
            inputs=step_inputs(photos, settings, folders, data, labels=is_corpus),
        )
    photo_steps = list(steps)
    steps["blends"] = Step(
        lambda _: blends.blend_photos(work, schedule.n_blends),
        outputs=photos.file_names("blends"),
        needs=photo_steps,
        inputs=step_inputs(blends, {"n_blends": schedule.n_blends}, folders),
    )
    picture_steps = list(steps)
    for view, n_steps in schedule.teacher_steps.items():
        steps[f"teacher-{view}"] = Step(
            partial(teacher.train_teacher, view, n_steps, work),
            outputs=[teacher.outputs_name(view)],
            needs=picture_steps,
            inputs=step_inputs(teacher, {"steps": n_steps}, folders, pretrained=True),
        )
    for name, stages in schedule.student_stages.items():
        teachers = [f"teacher-{view}" for view in students.TEACHERS[name]]
        steps[f"student-{name}"] = Step(
            partial(students.train_student, name, stages, schedule.n_overlays, folders, work),
            outputs=[students.weights_name(name)],
            needs=picture_steps if name == "head" else [*picture_steps, *teachers, "student-head"],
            inputs=step_inputs(
                students, {"stages": [one._asdict() for one in stages], **overlays}, folders, _OCCLUDERS
            ),
        )
    training_steps = list(steps)
    model_inputs = step_inputs(assembly, schedule.assembly._asdict() | overlays, folders, _OCCLUDERS)

    def write_model(_: str) -> None:
        records = {name: recipe.records[name] for name in training_steps}
        records["model"] = {"inputs": model_inputs(), "versions": versions()}
        assembly.write_model(schedule.assembly, schedule.n_overlays, folders, work, records)

    steps["model"] = Step(write_model, needs=training_steps, inputs=model_inputs)
    steps["sheets"] = Step(lambda _: mining.draw_sheets(folders, work), needs=["teacher-upper", "teacher-lower"])
    steps["codes"] = Step(lambda _: mining.write_tables(work))
    return recipe


def step_inputs(
    module: ModuleType,
    settings: dict[str, Any],
    folders: Folders,
    datasets: Sequence[str] = (),
    *,
    labels: bool = True,
    pretrained: bool = False,
) -> Callable[[], dict[str, Any]]:
    """Return a `Step.inputs` for a step that runs `module` and reads these data sets, the labels and the weights."""

    @cache
    def inputs() -> dict[str, Any]:
        found = {"settings": settings, "code": code_digest(module.__name__), "data": data_digests(datasets, folders)}
        if labels:
            found |= {"labels": digest(table_files()), "split": digest(corpus.SPLIT_FILE)}
        if pretrained:
            found["pretrained"] = {convnext.PRETRAINED: digest(convnext.pretrained_file())}
        return found

    return inputs
