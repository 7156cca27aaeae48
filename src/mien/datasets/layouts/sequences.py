"""Posed sequences kept as numbered images: CK+ and BU-4DFE."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from mien.datasets.layouts.tree import APEX_FRAMES, IMAGE, Tree, class_of, middle_frames, read_numbers
from mien.datasets.names import unit_name

CK_LABEL_FILE = r"(S\d{3}_\d{3})_(\d{8})_(emotion|facs)\.txt"
BU4DFE_FRAME = rf"([FM]\d{{3}})/(angry|anger|disgust|fear|happy|happiness|sad|sadness|surprise)/(\d+){IMAGE}"
_CK_CLASSES = dict(enumerate(("neutral", "anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise")))


def read_ck_plus(tree: Tree) -> pd.DataFrame:
    """Label each first frame as neutral and the last three as the emotion. Only the last frame has FACS codes."""
    images = {(m[1].upper(), int(m[2])): m.string for m in tree.find(rf"(S\d{{3}}_\d{{3}})_(\d{{8}}){IMAGE}")}
    files = [(m[1].upper(), int(m[2]), m[3].lower(), m.string) for m in tree.find(CK_LABEL_FILE)]
    codes = {file: dict(read_numbers(file, 2)[:, :2].tolist()) for _, _, kind, file in files if kind == "facs"}
    # The coders listed every unit that they saw, so a unit listed for any sequence is absent from the others.
    units = sorted({int(number) for listed in codes.values() for number in listed if 0 < number < 100})
    rows: dict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
    for clip, last, kind, file in files:
        if kind == "facs":
            rows[clip, last] |= {"origin": file, **_ck_units(codes[file], units)}
        elif len(numbers := read_numbers(file, 1)):
            emotion = class_of(numbers[0, 0], _CK_CLASSES, file)
            apex = dict.fromkeys(range(max(last - APEX_FRAMES + 1, 2), last + 1), emotion)
            for frame, expression in {1: "neutral", **apex}.items():
                rows[clip, frame] |= {"origin": file, "expression": expression}
    expected = f"{tree.root}/cohn-kanade-images/{{0}}/{{1}}/{{0}}_{{1}}_{{2:08}}.png"
    return pd.DataFrame(
        {"path": images.get((clip, frame), expected.format(*clip.split("_"), frame)), "subject": clip[:4], "clip": clip}
        | row
        for (clip, frame), row in sorted(rows.items())
    )


def _ck_units(listed: dict[float, float], units: list[int]) -> dict[str, float]:
    """Return the AU columns of one frame, from the intensity of each unit that its FACS file lists."""
    row = {}
    for unit in units:
        row[unit_name(unit)] = float(unit in listed)
        # A listed intensity of 0 means that none was given.
        grade = 0 if unit not in listed else listed[unit] if 1 <= listed[unit] <= 5 else np.nan
        row[f"{unit_name(unit)}_intensity"] = grade
    return row


def read_bu4dfe(tree: Tree) -> pd.DataFrame:
    """Label each first frame as neutral and the middle three as the emotion, where the paper chose them by eye."""
    sequences: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for match in tree.find(BU4DFE_FRAME):
        sequences[match[1], match[2]][int(match[3])] = match.string
    rows = []
    for (subject, emotion), frames in sequences.items():
        paths = [frames[number] for number in sorted(frames)]
        for position, expression in {0: "neutral", **dict.fromkeys(middle_frames(len(paths)), emotion)}.items():
            rows.append((paths[position], subject, f"{subject}/{emotion}", expression))
    return pd.DataFrame(rows, columns=["path", "subject", "clip", "expression"])
