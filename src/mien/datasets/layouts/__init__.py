"""Readers for the layouts in which known databases are published. Each gives a labels table."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from mien.datasets.layouts import coded_video, fer, sequences, warsaw, wild
from mien.datasets.layouts.class_folders import read_class_folders
from mien.datasets.layouts.tree import Tree
from mien.errors import DataError

# For each database: a pattern for a file that only it has, and its reader.
DATABASES: dict[str, tuple[str, Callable[[Tree], pd.DataFrame]]] = {
    "CK+": (sequences.CK_LABEL_FILE, sequences.read_ck_plus),
    "BU-4DFE": (sequences.BU4DFE_FRAME, sequences.read_bu4dfe),
    "SFEW": (wild.SFEW_FRAME, wild.read_sfew),
    "FER2013": (fer.ANY_FILE, fer.read_folder),
    "RAF-DB": (wild.RAF_LABEL_FILE, wild.read_raf_db),
    "AffectNet": (wild.AFFECTNET_FILE, wild.read_affectnet),
    "BP4D": (coded_video.BP4D_CODES, coded_video.read_bp4d),
    "DISFA": (coded_video.DISFA_CODES, coded_video.read_disfa),
    "MMI": (coded_video.MMI_CODES, coded_video.read_mmi),
    "GEMEP-FERA": (coded_video.GEMEP_CODES, coded_video.read_gemep_fera),
}


def read_layout(folder: Path) -> pd.DataFrame:
    """Read the labels of the database in a folder or, if it is no known one, take its folders for classes."""
    tree = Tree(folder)
    found = [name for name, (marker, _) in DATABASES.items() if tree.find(marker)]
    if len(found) > 1:
        raise DataError(f"{folder}: holds {' and '.join(found)}; name each database's own folder")
    if found:
        return DATABASES[found[0]][1](tree)
    # The Warsaw set's photos are named as a camera's are, so only the header of its table tells it.
    if norms := warsaw.find_norms(tree):
        return warsaw.read_norms(*norms)
    return read_class_folders(tree)
