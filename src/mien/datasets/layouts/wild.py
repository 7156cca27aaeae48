"""Stills from films and the web: SFEW, RAF-DB and AffectNet."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from mien.datasets.layouts.tree import IMAGE, Tree, class_of
from mien.errors import DataError

SFEW_FRAME = (
    r"(train|val|test|set1|set2)[^/]*/(?:[^/]+/)*?(angry|disgust|fear|happy|neutral|sad|surprise)/"
    rf"([^/]+)_\d{{9}}_\d{{8}}{IMAGE}"
)
RAF_LABEL_FILE = r"list_patition_label\.txt"
AFFECTNET_FILE = rf"Manually_Annotated_Images/[^/]+/[^/]+{IMAGE}|annotations/\d+_exp\.npy"

_RAF_BASIC = ("surprise", "fear", "disgust", "happiness", "sadness", "anger", "neutral")
_RAF_COMPOUND = (
    *("happily surprised", "happily disgusted", "sadly fearful", "sadly angry", "sadly surprised", "sadly disgusted"),
    *("fearfully angry", "fearfully surprised", "angrily surprised", "angrily disgusted", "disgustedly surprised"),
)
# The last three are "none", "uncertain" and "no face".
_AFFECTNET_CLASSES = dict(
    enumerate(("neutral", "happiness", "sadness", "surprise", "fear", "disgust", "anger", "contempt", None, None, None))
)
_AFFECTNET_COLUMNS = (
    *("subDirectory_filePath", "face_x", "face_y", "face_width", "face_height", "facial_landmarks"),
    *("expression", "valence", "arousal"),
)


def read_sfew(tree: Tree) -> pd.DataFrame:
    """Read the aligned faces if they are there, or else the whole frames. Each film stands for a subject."""
    rows = []
    for match in tree.find(SFEW_FRAME):
        # The innermost folder that names a split: the ones above it may be the user's own.
        inner = match.string[: match.start(2)].lower()
        split, rest = re.findall(r"/(train|val|test|set1|set2)([^/]*)", inner)[-1]
        rows.append((match.string, f"{match[3]} ({split})", split, match[2], "aligned" in rest))
    table = pd.DataFrame(rows, columns=["path", "subject", "split", "expression", "cropped"])
    return table[table.cropped == table.groupby("split").cropped.transform("any")].assign(fold=table.split)


def read_raf_db(tree: Tree) -> pd.DataFrame:
    """Read the basic set, unless only the compound set is there. Aligned faces are preferred to the originals."""
    listing = Path(min((match.string for match in tree.find(RAF_LABEL_FILE)), key=_is_compound))
    lines = {n: line.split() for n, line in enumerate(listing.read_text("latin-1").splitlines(), 1) if line.strip()}
    is_compound = _is_compound(str(listing)) or any(cells[-1] in ("8", "9", "10", "11") for cells in lines.values())
    classes = dict(enumerate(_RAF_COMPOUND if is_compound else _RAF_BASIC, start=1))
    # The two sets use the same file names, so the images beside the list are the ones meant.
    found = tree.find(rf"((?:train|test)_\d+(?:_aligned)?){IMAGE}")
    home = listing.parent.parent.as_posix() + "/"
    found = [m for m in found if m.string.startswith(home) and (is_compound or not _is_compound(m.string))] or found
    images = {match[1].lower(): match.string for match in found}
    rows = []
    for number, cells in lines.items():
        origin = f"{listing}, row {number}"
        if len(cells) != 2:
            raise DataError(f"{origin}: needs a file name and a class number, and has {' '.join(cells)!r}")
        stem = Path(cells[0]).stem.lower()
        aligned = images.get(f"{stem}_aligned")
        path = aligned or images.get(stem, f"{home}Image/original/{cells[0]}")
        rows.append((path, stem.partition("_")[0], class_of(cells[1], classes, origin), bool(aligned), origin))
    return pd.DataFrame(rows, columns=["path", "split", "expression", "cropped", "origin"])


def _is_compound(path: str) -> bool:
    return "compound" in Path(path.lower()).parts[-4:]


def read_affectnet(tree: Tree) -> pd.DataFrame:
    """Read the full release from its CSV lists, or else the cropped release from its NumPy files."""
    lists = tree.find(r"(training|validation)\.csv")
    images = tree.find(rf"(Manually_Annotated_Images)/[^/]+/[^/]+{IMAGE}")
    if images and not lists:
        raise DataError(f"{tree.root}: has AffectNet's images, and neither training.csv nor validation.csv")
    if images:
        home = images[0].string[: images[0].end(1)]
        return pd.concat([_affectnet_list(match.string, home).assign(split=match[1]) for match in lists])
    rows = []
    for match in tree.find(r"annotations/(\d+)_exp\.npy"):
        home, stem = match.string[: match.start()], match.string[: match.end(1)]
        split = next((name for name in ("train", "val", "test") if Path(home).name.lower().startswith(name)), None)
        expression = class_of(_scalar(match.string), _AFFECTNET_CLASSES, match.string)
        affect = [_scalar(file) if Path(file).exists() else np.nan for file in (f"{stem}_val.npy", f"{stem}_aro.npy")]
        rows.append((f"{home}/images/{match[1]}.jpg", split, expression, *affect, match.string))
    table = pd.DataFrame(rows, columns=["path", "split", "expression", "valence", "arousal", "origin"])
    return _known_affect(table.assign(cropped=True))


def _affectnet_list(file: str, images: str) -> pd.DataFrame:
    try:
        given = pd.read_csv(file, names=_AFFECTNET_COLUMNS, dtype=str, usecols=[0, 6, 7, 8], index_col=False)
    except ValueError as error:
        raise DataError(f"{file}: not AffectNet's list as published ({error})") from None
    given = given[given.expression != "expression"]  # some copies have no header
    origins = [f"{file}, row {index + 1}" for index in given.index]
    classes = [class_of(code, _AFFECTNET_CLASSES, at) for code, at in zip(given.expression, origins, strict=True)]
    table = given[["valence", "arousal"]].apply(pd.to_numeric, errors="coerce")
    paths = f"{images}/" + given.subDirectory_filePath.fillna("")
    return _known_affect(table.assign(path=paths, expression=classes, origin=origins))


def _known_affect(table: pd.DataFrame) -> pd.DataFrame:
    """Replace -2, which AffectNet gives for an unknown valence or arousal, with NaN."""
    return table.replace({"valence": {-2: np.nan}, "arousal": {-2: np.nan}})


def _scalar(file: str) -> float:
    try:
        return float(np.load(file).item())
    except (OSError, ValueError, EOFError) as error:
        raise DataError(f"{file}: not a NumPy file of one number ({error})") from None
