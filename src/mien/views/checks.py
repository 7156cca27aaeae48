"""What needs a look first in a recording."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mien.results.schema import HIDDEN_BELOW
from mien.series.recordings import Track

# A recording is flagged from this share of its frames, and under this width of face.
FLAGGED_SHARE = 0.05
SMALL_FACE_PIXELS = 40
# Someone seen for less than this share of the most-seen person's frames is a passer-by, and is not checked.
_PASSER_BY_SHARE = 0.25
# These come before any sum of the other concerns, which are 1 at most each.
_UNREADABLE, _CUT_SHORT, _NO_FACE = 30, 20, 10


class Checks(NamedTuple):
    """Each figure is that of the person for whom it is worst; None where nobody was seen."""

    flags: list[tuple[str, bool]]  # the words, and whether it is grave
    concern: float  # higher needs a look sooner
    lost: float | None = None  # the share of the frames without the person
    mouth: float | None = None  # the share of the person's frames in which it was hidden
    eyes: float | None = None
    width: float | None = None  # the median, in pixels


def frames_with(track: Track) -> int:
    return int((track.rows >= 0).sum())


def check(tracks: Sequence[Track], frames: int, problem: str | None) -> Checks:
    """`frames` counts those in the table, and `problem` is what was wrong with the file."""
    if not frames:
        return Checks([("unreadable", True)], _UNREADABLE)
    flags, concern = ([("cut short or damaged", True)], float(_CUT_SHORT)) if problem else ([], 0.0)
    if not tracks:
        return Checks([*flags, ("no face", True)], concern + _NO_FACE, lost=1.0)
    most = max(map(frames_with, tracks))
    people = [track for track in tracks if frames_with(track) >= _PASSER_BY_SHARE * most]
    shares = {
        "face lost": 1 - min(map(frames_with, people)) / frames,
        "mouth hidden": max(_hidden_share(track, "mouth") for track in people),
        "eyes hidden": max(_hidden_share(track, "right_eye", "left_eye") for track in people),
    }
    widths = [np.median(known) for track in people if len(known := track["box_width"][track["box_width"] >= 0])]
    width = float(min(widths)) if widths else None
    concerns = {name: share for name, share in shares.items() if round(share, 6) >= FLAGGED_SHARE}
    if width is not None and width < SMALL_FACE_PIXELS:
        concerns["face too small"] = 1 - width / SMALL_FACE_PIXELS / 2
    flags += [(name, False) for name in concerns]
    lost, mouth, eyes = shares.values()
    return Checks(flags, concern + sum(concerns.values()), lost, mouth, eyes, width)


def _hidden_share(track: Track, *parts: str) -> float:
    hidden = np.any([track[f"confidence_{part}"] < HIDDEN_BELOW for part in parts], axis=0)
    return float(hidden.sum() / frames_with(track))
