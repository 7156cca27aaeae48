"""FER+, GENKI and the London Set as one table, with the split that every recipe and benchmark uses.

    python -m recipes.corpus        prints how many faces each split has

The split is stored in split.csv, so it depends on no model. Each face is "train"; "tune", for thresholds and
calibration; or "test", which no bundled model has been trained or tuned on. `split_by_lot` is the rule behind it.
"""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd

from mien.datasets import LabelledFaces, align_labels, read_labels
from recipes.labels import hidden_parts, whole_face_units

DATASETS = ("ferplus", "genki", "london")
SPLIT_FILE = Path(__file__).with_name("split.csv")
TUNE_SHARE = 0.07
TEST_LONDON_SHARE = 1 / 3
TEST_GENKI_PHOTOS = 600
TEST_HIDDEN_SHARE = 0.12
# The lots would test these subjects, but the bundled `forest` was trained on a photo of each.
_ALREADY_TRAINED_ON = [f"ferplus/fer{number:07}.png" for number in (879, 3291, 12598, 23944)]


def read_split() -> pd.DataFrame:
    """Return one row for each face of the corpus, with its `dataset`, `image`, `split` and `subject`.

    `image` is FER+'s `Image name`, or the photo's path within its data set. A `subject` is one person of the London
    Set, or one photo with its near copies. The file leaves it blank where the photo is its own subject.
    """
    table = pd.read_csv(SPLIT_FILE, dtype=str)
    return table.assign(subject=table.subject.fillna(table.dataset + "/" + table.image))


def corpus_table(data_folder: str | Path) -> pd.DataFrame:
    """Return the labels of each face that is both in `data_folder` and in the split. No picture is opened.

    Beside the columns of `read_labels` and `read_split`, the table has:
    - `votes_<class>` for FER+, and `smile`, `yaw`, `pitch` and `roll` (radians) for GENKI;
    - the model-labelled `AU01`..., `strong`, `mouth_hidden` and `eyes_hidden`;
    - `has_action_units`: the row was labelled for action units, so a blank unit is a hidden one.
    """
    folder = Path(data_folder)
    tables = [read_labels(folder / "ferplus").query("split == 'train'").assign(dataset="ferplus")]
    for name in ("genki", "london"):
        photos = read_labels(folder / name / "labels.csv")
        tables.append(photos.assign(dataset=name, image=[f"images/{Path(path).name}" for path in photos.path]))
    table = pd.concat(tables, ignore_index=True).replace({"expression": {"smiling": "happiness"}})
    table = table.drop(columns=["split", "subject"]).merge(read_split(), validate="many_to_one")
    for labels in (whole_face_units().assign(has_action_units=True), hidden_parts()):
        table = table.merge(labels.rename(columns={"source": "dataset"}), how="left", validate="many_to_one")
    return table.assign(
        has_subject=True, has_action_units=table.has_action_units.notna(), strong=table.strong.fillna("")
    )


def load_corpus(data_folder: str | Path) -> LabelledFaces:
    """Return the faces of `corpus_table`, found and aligned as `mien train` does it."""
    return align_labels(corpus_table(data_folder))


def scored_london_people(data_folder: Path) -> list[str]:
    """Return the London Set's people that no bundled model learns from, as its file names spell them ("002")."""
    photos = pd.read_csv(data_folder / "london" / "labels.csv", dtype=str)
    scored = read_split().query("dataset == 'london' and split == 'test'").image
    return sorted(set(photos.subject[photos.path.isin(scored)]))


def lot_of(name: str) -> float:
    """Return a number from 0 to 1 that looks random and depends only on `name`.

    A face that is assigned by its lot stays in its split when other faces are added or removed.
    """
    return int(hashlib.blake2b(name.encode(), digest_size=16).hexdigest()[:8], 16) / 16**8


def split_by_lot(table: pd.DataFrame) -> pd.Series:
    """Return the split of each row of a `corpus_table`, by the rule that made split.csv.

    Each subject draws one lot, so near copies stay together. The lowest lots are for testing: FER+ faces with a hidden
    part, twice as many that are labelled clear, GENKI photos (first those with no action-unit labels), and London
    people. FER+'s highest lots are for tuning.
    """
    hiddenness = table[["mouth_hidden", "eyes_hidden"]].max(axis=1)
    groups = table.assign(hiddenness=hiddenness).groupby("subject")
    groups = groups.agg({"dataset": "max", "hiddenness": "max", "has_action_units": "max"})
    groups["lot"] = groups.index.map(lot_of)
    groups = groups.sort_values("lot")
    fer, genki, london = (groups[groups.dataset == name] for name in DATASETS)
    hidden = fer[(fer.hiddenness == 1) & (fer.lot < TEST_HIDDEN_SHARE)]
    test = [
        *hidden.index,
        *fer.index[fer.hiddenness == 0][: 2 * len(hidden)],
        *genki.sort_values("has_action_units", kind="stable").index[:TEST_GENKI_PHOTOS],
        *london.index[: round(len(london) * TEST_LONDON_SHARE)],
    ]
    tune = fer.index[fer.lot > 1 - TUNE_SHARE]
    is_test = table.subject.isin(test) & ~table.subject.isin(_ALREADY_TRAINED_ON)
    return pd.Series(np.select([is_test, table.subject.isin(tune)], ["test", "tune"], "train"))


if __name__ == "__main__":
    split = read_split()
    print(pd.crosstab(split.dataset, split.split))
