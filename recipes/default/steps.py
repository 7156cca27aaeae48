"""The steps that make `default`, what each depends on, and how long each trains.

    photos -> student-head -> places, blends -> teachers -> student-eye, student-mouth -> model

Large teacher networks learn from the labels, and then label every photo and blend. The small student networks that
ship learn from both (knowledge distillation).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from mien.training.conv.weights import WEIGHTS
from recipes import corpus
from recipes.datasets import Folders, data_digests
from recipes.default import assembly, blends, convnext, mining, photos, placing, students, teacher
from recipes.default.assembly import AssemblySettings
from recipes.default.students import Stage
from recipes.labels import table_files
from recipes.provenance import Recipe, Step, code_digest, digest, versions

_OCCLUDERS = ("masks", "hands")
# The data sets of each source of photos, where that is not the one of its own name.
_DATASETS_OF = {"corpus": corpus.DATASETS, "renders": ("makehuman", "facshuman")}
DATASETS = (*corpus.DATASETS, "fairface", "pointing", "grid", *_DATASETS_OF["renders"], *_OCCLUDERS, "face_landmarker")


@dataclass(frozen=True)
class Schedule:
    """How much there is of each kind of work."""

    n_blends: int
    n_overlays: int  # covers and decoys that are drawn once, and then pasted on the students' examples
    head_stage: Stage
    view_batch_size: int  # for the teachers and for `large`
    teacher_steps: dict[str, int]  # by view
    large_steps: int
    part_stages: tuple[Stage, ...]  # for the eye network, and for the mouth network
    assembly: AssemblySettings
    most_photos: int | None = None  # of each data set and split


FULL = Schedule(
    n_blends=150_000,
    n_overlays=12_000,
    head_stage=Stage(9600, 256, 3e-3),
    view_batch_size=128,
    teacher_steps={"upper": 1300, "eyes": 1100, "lower": 1500, "look": 1300},
    large_steps=3500,
    # This is for `from_bundled`. New networks need several times as many steps, with a larger share of blends at first.
    part_stages=(Stage(14_000, 512, 1e-3, blends_share=0.35, labelled_share=0.25, consistency=1.5, jitter=0.028),),
    assembly=AssemblySettings(quantisation_examples=300, fusion_examples=160_000, fusion_steps=5000),
)
# Goes through the same code, and makes a useless model.
TRIAL = Schedule(
    n_blends=16,
    n_overlays=60,
    head_stage=FULL.head_stage._replace(steps=2, batch_size=16),
    view_batch_size=8,
    teacher_steps=dict.fromkeys(FULL.teacher_steps, 1),
    large_steps=1,
    part_stages=tuple(stage._replace(steps=2, batch_size=32) for stage in FULL.part_stages),
    assembly=AssemblySettings(quantisation_examples=4, fusion_examples=200, fusion_steps=5),
    most_photos=8,
)


def default_recipe(folders: Folders, work: Path, schedule: Schedule, *, from_bundled: bool = False) -> Recipe:
    """Return the recipe, whose last step of training is "model". Nothing is read or run yet.

    `from_bundled` keeps the bundled head network, and starts the eye and mouth networks from the bundled weights.
    """
    steps: dict[str, Step] = {}
    recipe = Recipe(steps, work)
    overlays = {"n_overlays": schedule.n_overlays}
    start = {"from_bundled": digest(WEIGHTS) if from_bundled else None}

    for source in photos.SOURCES:
        data = [*_DATASETS_OF.get(source, [source]), "face_landmarker"]
        steps[f"photos-{source}"] = Step(
            lambda _, source=source: photos.prepare(source, folders, work, schedule.most_photos),
            outputs=photos.file_names(source),
            inputs=step_inputs(photos, {"most_photos": schedule.most_photos}, folders, data, labels=source == "corpus"),
        )
    photo_steps = list(steps)
    train_head = partial(students.train_head, schedule.head_stage, schedule.n_overlays, folders, work)
    steps["student-head"] = Step(
        (lambda _: students.keep_bundled_head(work)) if from_bundled else train_head,
        outputs=[placing.HEAD_FILE],
        needs=photo_steps,
        inputs=step_inputs(students, schedule.head_stage._asdict() | overlays | start, folders, _OCCLUDERS),
    )
    steps["places"] = Step(
        lambda _: placing.place(work),
        outputs=[placing.PLACES_FILE],
        needs=[*photo_steps, "student-head"],
        inputs=step_inputs(placing, {}, folders, labels=False),
    )
    steps["blends"] = Step(
        lambda _: blends.blend_photos(work, schedule.n_blends),
        outputs=photos.file_names("blends"),
        needs=photo_steps,
        inputs=step_inputs(blends, {"n_blends": schedule.n_blends}, folders),
    )
    picture_steps = list(steps)
    for view, n_steps in schedule.teacher_steps.items():
        settings = {"steps": n_steps, "batch_size": schedule.view_batch_size}
        steps[f"teacher-{view}"] = Step(
            partial(teacher.train_teacher, view, n_steps, schedule.view_batch_size, work),
            outputs=teacher.file_names(view),
            needs=picture_steps,
            inputs=step_inputs(teacher, settings, folders, pretrained=True),
        )
    stages = schedule.part_stages
    for name, views in (("eye", ("upper", "eyes", "look")), ("mouth", ("lower", "look"))):
        settings = {"stages": [stage._asdict() for stage in stages]} | overlays | start
        steps[f"student-{name}"] = Step(
            partial(students.train_part, name, stages, schedule.n_overlays, folders, work, from_bundled=from_bundled),
            outputs=[students.weights_name(name)],
            needs=[*picture_steps, *(f"teacher-{view}" for view in views)],
            inputs=step_inputs(students, settings, folders, _OCCLUDERS),
        )
    training_steps = list(steps)
    model_inputs = step_inputs(assembly, schedule.assembly._asdict() | overlays, folders, _OCCLUDERS)

    def write_model(_: str) -> None:
        records = {name: recipe.records[name] for name in training_steps}
        records["model"] = {"inputs": model_inputs(), "versions": versions()}
        assembly.write_model(schedule.assembly, schedule.n_overlays, folders, work, records)

    steps["model"] = Step(write_model, outputs=assembly.FILES, needs=training_steps, inputs=model_inputs)
    steps["sheets"] = Step(lambda _: mining.draw_sheets(work), needs=["teacher-upper", "teacher-lower"])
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
