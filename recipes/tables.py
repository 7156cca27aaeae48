"""Write the corpus as plain labels tables, for `mien train`, `mien evaluate` and `mien reproduce`.

    python -m recipes.tables DATA_FOLDER OUTPUT_FOLDER

`action-units.csv` has the model-labelled faces, and `ferplus.csv` the expressions of others.
Near copies share a subject.
"""

import sys
from pathlib import Path

from recipes.corpus import load_corpus

MOST_FACES_OF_A_CLASS = 1000


def write_tables(data_folder: Path, output: Path) -> None:
    """Write both tables into `output`, with the faces of every split."""
    corpus = load_corpus(data_folder)
    table = corpus.table.astype({"frame": "Int64"})
    coded = table[table.has_action_units]
    others = table[(table.dataset == "ferplus") & ~table.subject.isin(coded.subject)].dropna(subset="expression")
    others = others.sample(frac=1, random_state=0).groupby("expression").head(MOST_FACES_OF_A_CLASS).sort_index()
    output.mkdir(parents=True, exist_ok=True)
    coded[["path", "frame", "subject", *corpus.units]].to_csv(output / "action-units.csv", index=False)
    others[["path", "frame", "subject", "expression"]].to_csv(output / "ferplus.csv", index=False)


if __name__ == "__main__":
    write_tables(Path(sys.argv[1]), Path(sys.argv[2]))
