"""The region network's accuracy, its speed, and what tying does for one-sided faces.

python -m benchmarks.regions DATA_FOLDER
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from mien.datasets import LabelledFaces, load_faces
from mien.evaluation.scoring import ENOUGH_POSITIVES
from mien.faces.aligned import AlignedFaces
from mien.papers.models.region_net import RegionHead
from mien.papers.training.regions import train_region_head
from recipes.corpus import load_corpus
from recipes.heads import MIDLINE_UNITS, UNITS, rendered_faces

KINDS = {
    "region-net": {},
    "region-net, tied": {"tied": True},
    "dense-net": {"method": "dense-net"},
    "region-vote": {"method": "region-vote"},
}
RENDERED_FACES = 4000
CLEARLY_PRESENT = 0.4
FALSE_ALARMS = 0.05


def train(data: LabelledFaces, columns: list[str], **kind) -> RegionHead:
    labels, subjects = data.table[columns].to_numpy(float), data.table.subject.to_numpy(object)
    return train_region_head(data.faces, labels, columns, subjects, jobs=1, **kind)


def smiles(corpus: LabelledFaces) -> None:
    learned, scored = (corpus[corpus.table.smile.notna() & (corpus.table.split == name)] for name in ("train", "test"))
    for name, kind in KINDS.items():
        probability = train(learned, ["smile"], **kind).score(scored.faces).probability[:, 0]
        auc = roc_auc_score(scored.table.smile, probability)
        print(f"GENKI smiles, {name}: AUC {auc:.3f} ({len(learned)} photos to train, {len(scored)} scored)")


def all_units(coded: LabelledFaces, validation: LabelledFaces, name: str) -> RegionHead:
    start = time.process_time()
    head = train(coded, UNITS, **KINDS[name])
    trained = time.process_time()
    probability = np.concatenate([head.score(validation.faces[n : n + 1]).probability for n in range(len(validation))])
    milliseconds = 1000 * (time.process_time() - trained) / len(validation)
    areas = [
        roc_auc_score(labels.dropna(), probability[labels.notna(), number])
        for number, (_, labels) in enumerate(validation.table[UNITS].items())
        if labels.sum() >= ENOUGH_POSITIVES
    ]
    print(
        f"{name}: {len(UNITS)} units on {len(coded)} faces in {trained - start:.0f} s; {milliseconds:.2f} ms a face; "
        f"validation AUC {np.mean(areas):.3f} over {len(areas)} units"
    )
    return head


def sidedness(head: RegionHead, faces: AlignedFaces, strength: np.ndarray) -> pd.Series:
    """Means over the units that have sides. Each face is also read in a mirror, so both sides get the same faces."""
    scores, mirrored = (head.score(view).probability for view in (faces, faces.mirrored()))
    rows = []
    for number, unit in enumerate(UNITS):
        if unit not in MIDLINE_UNITS:
            right, left = strength[:, number].T

            def either_way(as_it_is: np.ndarray, in_a_mirror: np.ndarray, number: int = number) -> np.ndarray:
                return np.r_[scores[as_it_is, number], mirrored[in_a_mirror, number]]

            none, both = (right == 0) & (left == 0), np.minimum(right, left) > CLEARLY_PRESENT
            on_right, on_left = (right > CLEARLY_PRESENT) & (left == 0), (left > CLEARLY_PRESENT) & (right == 0)
            absent = either_way(none, none)
            kinds = either_way(both, both), either_way(on_right, on_left), either_way(on_left, on_right)
            areas = [roc_auc_score([0] * len(absent) + [1] * len(one), np.r_[absent, one]) for one in kinds]
            found = [np.mean(one > np.quantile(absent, 1 - FALSE_ALARMS)) for one in kinds]
            rows.append([value for each in (areas, found) for value in (each[0], max(each[1:]), min(each[1:]))])
    return pd.DataFrame(
        rows, columns=pd.MultiIndex.from_product([["AUC", "found"], ["both", "better", "worse"]])
    ).mean()


def one_sided(folder: Path, from_photos: list[RegionHead]) -> None:
    faces, strength = rendered_faces(folder, RENDERED_FACES, seed=1)
    # As in real data, the units that are learned from are on both sides.
    labels = np.select([strength.min(axis=2) > CLEARLY_PRESENT, strength.max(axis=2) == 0], [1, 0], np.nan)
    rows = np.arange(RENDERED_FACES // 2)
    from_renders = [
        train_region_head(faces[rows], labels[rows], UNITS, rows, tied=tied, jobs=1) for tied in (False, True)
    ]
    unseen = slice(len(rows), None)
    results = {
        (source, name): sidedness(head, faces[unseen], strength[unseen])
        for source, (untied, tied) in {"photos": from_photos, "renders": from_renders}.items()
        for name, head in {"untied": untied, "tied, whole face": replace(tied, tied=False), "tied": tied}.items()
    }
    print(pd.DataFrame(results).T.round(3).to_string())


def main(folder: Path) -> None:
    corpus, validation = load_corpus(folder), load_faces(folder / "action-units" / "validation")
    smiles(corpus)
    coded = corpus[corpus.table.has_action_units]
    one_sided(folder, [all_units(coded, validation, name) for name in ("region-net", "region-net, tied")])


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]))
