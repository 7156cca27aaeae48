"""The data allowed in bundled models, with the split that every recipe uses.

Beside the usual columns, the table has:
- `dataset` ("ferplus", "genki" or "london") and `image`, the picture's name within it;
- `votes_<class>` for FER+, and `smile`, `yaw`, `pitch` and `roll` (radians) for GENKI;
- the model-labelled `AU01`..., `strong`, `mouth_hidden` and `eyes_hidden`;
- `has_action_units`: the row was labelled for action units, so a blank one is hidden;
- `subject`, shared by near copies and by each London person's photos;
- `split`: "train"; "tune", for tuning and calibration; and "test", never trained or tuned on.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from mien.arrays import Array
from mien.datasets import LabelledFaces, align_labels, read_labels
from mien.datasets.cache import cached_array, digest
from mien.datasets.copies import MIN_CORRELATION, near_copy_groups
from recipes.labels import hidden_parts, whole_face_units

TUNE_SHARE = 0.07
TEST_LONDON_SHARE = 1 / 3
TEST_GENKI_PHOTOS = 600
TEST_HIDDEN_SHARE = 0.12


def load_corpus(data_folder: str | Path) -> LabelledFaces:
    data = align_labels(_labels(Path(data_folder)))
    table = data.table.copy()
    first_of_copies = (table.dataset + "/" + table.image).groupby(_copy_groups(data)).transform("min")
    table["subject"] = first_of_copies.mask(table.dataset == "london", "london/" + table.subject)
    return data.with_table(table.assign(split=_splits(table), has_subject=True))


def scored_london_people(data_folder: Path) -> list[str]:
    """The London Set's people that no bundled model learns from."""
    people = set(pd.read_csv(data_folder / "london" / "labels.csv", dtype=str).subject)
    return sorted(people, key=lambda person: lot_of(f"london/{person}"))[: round(len(people) * TEST_LONDON_SHARE)]


def lot_of(name: str) -> float:
    """Lots are drawn by name, so a change to a few groups leaves the others where they were."""
    return int(digest(name)[:8], 16) / 16**8


def _labels(folder: Path) -> pd.DataFrame:
    fer = read_labels(folder / "ferplus").query("split == 'train'").assign(dataset="ferplus")
    fer["image"] = fer.image.fillna("row " + fer.frame.astype(str))
    photos = [read_labels(folder / name / "labels.csv").assign(dataset=name) for name in ("genki", "london")]
    photos = [table.assign(image=[f"images/{Path(path).name}" for path in table.path]) for table in photos]
    table = pd.concat([fer, *photos], ignore_index=True).replace({"expression": {"smiling": "happiness"}})
    units = whole_face_units().assign(has_action_units=True)
    for labels in (units, hidden_parts()):
        table = table.merge(labels.rename(columns={"source": "dataset"}), how="left", validate="many_to_one")
    return table.assign(has_action_units=table.has_action_units.notna(), strong=table.strong.fillna(""))


def _copy_groups(data: LabelledFaces) -> Array:
    """Comparing every pair takes a while, so the answer is kept beside the faces."""
    identity = f"copies {MIN_CORRELATION} {data.stored.shards.tolist()} {data.stored.rows.tolist()}"
    return cached_array(identity, lambda: near_copy_groups(data.faces))


def _splits(table: pd.DataFrame) -> pd.Series:
    hiddenness = table[["mouth_hidden", "eyes_hidden"]].max(axis=1)
    groups = table.assign(hiddenness=hiddenness).groupby("subject")
    groups = groups.agg({"dataset": "max", "hiddenness": "max", "has_action_units": "max"})
    groups["lot"] = groups.index.map(lot_of)
    groups = groups.sort_values("lot")
    fer, genki, london = (groups[groups.dataset == name] for name in ("ferplus", "genki", "london"))
    hidden = fer[(fer.hiddenness == 1) & (fer.lot < TEST_HIDDEN_SHARE)]
    test = [
        *hidden.index,
        *fer.index[fer.hiddenness == 0][: 2 * len(hidden)],
        *genki.sort_values("has_action_units", kind="stable").index[:TEST_GENKI_PHOTOS],
        *london.index[: round(len(london) * TEST_LONDON_SHARE)],
    ]
    tune = fer.index[fer.lot > 1 - TUNE_SHARE]
    return pd.Series(np.select([table.subject.isin(test), table.subject.isin(tune)], ["test", "tune"], "train"))


if __name__ == "__main__":
    corpus = load_corpus(sys.argv[1])
    print(pd.crosstab(corpus.table.dataset, corpus.table.split))
    print(f"{corpus.table.subject.nunique()} groups; no face in {len(corpus.missed)} pictures")
