"""Read the project's own label tables. All are model-labelled; README.md in this folder describes their columns."""

from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parent


def table_files() -> list[Path]:
    """Return the path of every label table, in a fixed order."""
    return sorted(FOLDER.rglob("*.csv"), key=Path.as_posix)


def all_passes() -> pd.DataFrame:
    """Return one row for each time that a face, or half of one, was labelled, with the oldest first.

    `path` names the picture, and repeats where it was labelled again.
    """
    mined = [pd.read_csv(file, low_memory=False) for file in sorted((FOLDER / "mined").glob("*.csv"))]
    return pd.concat([first_round(), *mined], ignore_index=True)


def first_round() -> pd.DataFrame:
    """Return the labels of half faces that were made before any mining, with one row for each `path`."""
    return pd.read_csv(FOLDER / "model-labelled-parts.csv", low_memory=False)


def whole_face_units() -> pd.DataFrame:
    """Return the action units that were labelled with the whole face in view, by `source` and `image`."""
    return pd.read_csv(FOLDER / "model-labelled-action-units.csv")


def hidden_parts() -> pd.DataFrame:
    """Return `mouth_hidden` and `eyes_hidden`, by `source` and `image`."""
    return pd.read_csv(FOLDER / "model-labelled-hidden-parts.csv")
