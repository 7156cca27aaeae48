"""The forests' cost, as CPU time on one thread: python -m benchmarks.training DATA_FOLDER"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from mien.models.storage import load_model
from mien.papers.training.action_units import train_action_units
from mien.papers.training.autoencoder import train_autoencoder
from mien.papers.training.expression import train_expression
from mien.training.options import ActionUnitOptions, ExpressionOptions
from recipes.corpus import load_corpus

FACES = 8000
# FER+ has so little disgust and fear that balancing would leave each tree a few hundred faces.
ALL_FACES = 1000


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main(folder: Path) -> None:
    corpus = load_corpus(folder)
    labelled = corpus[corpus.table.expression.notna()]
    train_expression(labelled[:800], ExpressionOptions(trees=2))  # compiles the kernels
    options = ExpressionOptions(class_ratio=ALL_FACES, jobs=1)
    few, many = (seconds(train_expression, labelled[:count], options) for count in (FACES // 10, FACES))
    print(f"1,000 trees: {many:.0f} s on {FACES} faces, {many / few:.1f} times as long as on a tenth of them")
    print(f"The autoencoder: {seconds(train_autoencoder, labelled[:FACES]):.0f} s")
    coded = corpus[corpus.table.has_action_units]
    print(f"The AU layer, on {len(coded)} faces: {seconds(train_action_units, coded, ActionUnitOptions(jobs=1)):.0f} s")

    model, batches = load_model("forest"), [labelled[start : start + 48].faces for start in range(0, 960, 48)]
    stages = {
        "confidence": model.confidence.point_confidence,
        "LEPs": lambda faces: faces.derived(model.expression.expert.local_predictions),
        "the AU layer": model.action_units.score,
    }
    model.read(labelled[:2].faces)
    for name, stage in stages.items():
        print(f"forest, {name}: {1000 * sum(seconds(stage, faces) for faces in batches) / 960:.2f} ms a face")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]))
