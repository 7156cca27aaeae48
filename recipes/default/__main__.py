"""Rebuild the bundled `default` model.

    python -m recipes.default DATA LARGE WORK [STEP...]

LARGE holds `fairface/fair_face/train`, `grid/data` and `pointing/HPE/Prima_Dataset`, and WORK gets what each step
makes. Without a STEP, all but `sheets` and `codes` run in order. Training goes on from its checkpoints, and two steps
of one kind can run side by side. It needs the `train` and `recipes` extras.
"""

import argparse
from functools import partial
from pathlib import Path

import cv2

from mien.models.storage import BUNDLED, save_model
from mien.training.conv.weights import save_weights
from recipes.default import assembly, blends, mining, photos, students, teacher


def steps(data: Path, large: Path, work: Path) -> dict:
    def finish() -> None:
        save_model(assembly.assemble(data, work), BUNDLED["default"])
        save_weights(*(students.trained_network(name, work) for name in ("eye", "mouth")))

    def read_codes() -> None:
        for half in mining.UNITS:
            mining.read_codes(half, work).to_csv(work / f"model-labelled-{half}.csv", index=False, float_format="%g")

    return {
        **{f"photos-{name}": partial(photos.gather, name, data, large, work) for name in photos.SOURCES},
        "blends": partial(blends.blend_photos, data, large, work),
        **{f"teacher-{view}": partial(teacher.teach, view, data, work) for view in teacher.VIEWS},
        **{f"student-{name}": partial(students.study, name, data, large, work) for name in students.STUDENTS},
        "model": finish,
        "sheets": partial(mining.draw_sheets, data, large, work),
        "codes": read_codes,
    }


if __name__ == "__main__":
    names = list(steps(Path(), Path(), Path()))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for folder in ("data", "large", "work"):
        parser.add_argument(folder, type=Path)
    parser.add_argument("step", nargs="*", default=names[: names.index("model") + 1], help=", ".join(names))
    given = parser.parse_args()
    cv2.setNumThreads(1)
    given.work.mkdir(parents=True, exist_ok=True)
    for name in given.step:
        steps(given.data, given.large, given.work)[name]()
